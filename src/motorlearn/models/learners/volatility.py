"""Two learners that also learn how fast the world drifts, as Körding et al. proposed.

Both are Kalman filters for one disturbance. With the uncertainty w of the estimate and the drift
variance v, both over the variance that it puts down to noise, and starting at 1 and `first_drift`:

k = (w + v)/(w + v + 1), or 0 without feedback
memory' = retention·memory + k·error + noise
w' = (1 - k)·(w + v)

With z = error/outcome_sd, `volatility` is the volatile Kalman filter of Piray & Daw:

v' = v + drift_rate·((k·z)² + w' + w - 2·(1 - k)·w - v)

With a retention of 1 it reproduces the authors' running code (payampiray/VKF on GitHub). The
retention and the rule without feedback are ours. Large errors speed it up even if they alternate,
and even without errors its gain tends to a half.

`consistency` is our own, so there was nothing to check it against. A filter with the right gain
makes uncorrelated errors. So it raises v if an error has the sign of the one before, and otherwise
lowers it. Errors within its own noise count for less:

log v' = log v + drift_rate·2·error·previous/(error² + previous² + 2·execution_sd²)

A jump of the target says nothing about the disturbance, and teaches neither of them.
"""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp

from motorlearn.models.learners.memory_of_errors import MOST_UNSEEN, noise_like
from motorlearn.models.learners.single_rate import output
from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter, rate, retention
from motorlearn.models.part import NEEDS_FEEDBACK
from motorlearn.models.trial import Layout, Trial

# Beyond these the gain is as good as 0 or 1, and a drift that went on would never come back.
LEAST_DRIFT, MOST_DRIFT = 1e-6, 100.0


def start(p: Values) -> Values:
    return {"memory": 0.0, "uncertainty": 1.0, "drift": p["first_drift"]}


def gain(state: Values) -> Any:
    return 1 - 1 / (state["uncertainty"] + jnp.maximum(state["drift"], 0) + 1)


def show(p: Values, state: Values, trial: Trial) -> Values:
    # The gain is left out, since states are drawn and averaged in the response's unit and sign.
    return {"memory": state["memory"]}


def track(p: Values, state: Values, error: Any, k: Any, noise: Values) -> Values:
    return {
        "memory": p["retention"] * state["memory"] + k * error + noise["memory"],
        "uncertainty": (1 - k) * (state["uncertainty"] + jnp.maximum(state["drift"], 0)),
    }


def update_by_size(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    k, w, v = trial.feedback * gain(state), state["uncertainty"], state["drift"]
    following = track(p, state, error, k, noise)
    moved = (k * error / p["outcome_sd"]) ** 2 + following["uncertainty"] + w - 2 * (1 - k) * w
    return {**following, "drift": v + p["drift_rate"] * (moved - v)}


def start_with_previous(p: Values) -> Values:
    return {**start(p), "previous": 0.0}


def update_by_sign(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    previous = state["previous"]
    # The last term is for a learner without noise, before its first error.
    agreement = 2 * error * previous / (error**2 + previous**2 + 2 * p["execution_sd"] ** 2 + 1e-30)
    drift = state["drift"] * jnp.exp(p["drift_rate"] * agreement)
    return {
        **track(p, state, error, trial.feedback * gain(state), noise),
        "drift": jnp.clip(drift, LEAST_DRIFT, MOST_DRIFT),
        "previous": jnp.where(trial.feedback, error, previous),
    }


def _with_particles_if_unseen(model: Model) -> Model:
    """An error that was not measured changes the gain too, which is far from normal."""
    sampled = replace(model, filter="particles")

    def for_layout(layout: Layout) -> Model:
        return sampled if layout.unseen > MOST_UNSEEN else model

    return replace(model, for_layout=for_layout)


FIRST_DRIFT = Parameter(
    "first_drift",
    LEAST_DRIFT,
    MOST_DRIFT,
    (0.003, 0.05),
    "log",
    meaning="drift variance expected at first, over that of noise",
)
DRIFT_RATE = replace(rate("drift_rate"), meaning="how fast the expected drift is revised")
OUTCOME_SD = Parameter(
    "outcome_sd", 0.1, 300, (3, 8), "log", "response", meaning="error that it puts down to noise"
)

volatility = _with_particles_if_unseen(
    Model(
        "volatility",
        (retention(), FIRST_DRIFT, replace(DRIFT_RATE, typical=(0.005, 0.05)), OUTCOME_SD),
        start,
        output,
        update_by_size,
        noise_like=noise_like,
        show=show,
        memories=("memory",),
        refuses=NEEDS_FEEDBACK,
        summary="A Kalman filter expects more drift, and so learns faster, after large errors.",
        source="Piray P, Daw ND (2019). A simple model for learning in uncertain environments. "
        "bioRxiv 701466.",
    )
)
consistency = _with_particles_if_unseen(
    Model(
        "consistency",
        (retention(), FIRST_DRIFT, DRIFT_RATE),
        start_with_previous,
        output,
        update_by_sign,
        noise_like=noise_like,
        show=show,
        memories=("memory",),
        refuses=NEEDS_FEEDBACK,
        summary="A Kalman filter expects more drift if errors repeat, and less if they flip.",
    )
)
