"""A learner that grows more sensitive to errors that tend to persist (Herzfeld et al. 2014).

With g(e) the activity of Gaussian bases over the size of the error:

sensitivity = rate + weights·g(error), kept within 0 and 1
memory' = retention·memory + sensitivity·error + noise
weights' = weights + meta_rate·sign(previous·error)·g(previous)/|g(previous)|²

Only the paper's abstract was at hand, so the equations are not checked against it. The bases are
our choice: nine, over twice the table's largest perturbation either way, one spacing wide.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import jax.numpy as jnp
import numpy as np

from motorlearn.models.learners.single_rate import output
from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter, rate, retention
from motorlearn.models.trial import Layout, Trial

CENTRES = np.arange(-4.0, 5.0)
# Beyond this share of unseen errors, the Kalman filter misses a person's BIC by more than 1.
MOST_UNSEEN = 0.1
META_RATE = Parameter(
    "meta_rate", 0, 0.5, (0.002, 0.01), "rate", meaning="change of sensitivity per pair of errors"
)


def start(p: Values) -> Values:
    # The sign is a state of its own: after an unseen error, its mean is not the mean's sign.
    return {
        "memory": 0.0,
        "previous": 0.0,
        "previous_sign": 0.0,
        "weights": jnp.zeros(len(CENTRES)),
    }


def noise_like(p: Values) -> Values:
    return {"memory": 0.0}


def show(p: Values, state: Values, trial: Trial) -> Values:
    return {"memory": state["memory"]}


@lru_cache(maxsize=16)
def _over(largest_drive: float, filter: str = "kalman") -> Model:
    def bases(error: Any) -> Any:
        place = jnp.clip(2 * error / largest_drive, CENTRES[0], CENTRES[-1])
        return jnp.exp(-0.5 * (place - CENTRES) ** 2)

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        sensitivity = jnp.clip(p["rate"] + (state["weights"] * bases(error)).sum(), 0, 1)
        before = bases(state["previous"])
        agreement = state["previous_sign"] * jnp.sign(error)
        return {
            "memory": p["retention"] * state["memory"] + sensitivity * error + noise["memory"],
            "previous": jnp.where(trial.feedback, error, state["previous"]),
            "previous_sign": jnp.where(trial.feedback, jnp.sign(error), state["previous_sign"]),
            "weights": state["weights"] + p["meta_rate"] * agreement * before / (before**2).sum(),
        }

    return Model(
        "memory-of-errors",
        (retention(), replace(rate(typical=(0.03, 0.1)), meaning="first sensitivity"), META_RATE),
        start,
        output,
        update,
        noise_like=noise_like,
        show=show,
        memories=("memory",),
        filter=filter,
        summary="Sensitivity to an error size rises when errors repeat, and falls when they flip.",
        source="Herzfeld DJ, Vaswani PA, Marko MK, Shadmehr R (2014). A memory of errors in "
        "sensorimotor learning. Science 345:1349-1353.",
    )


def for_layout(layout: Layout) -> Model:
    return _over(layout.largest_drive, "particles" if layout.unseen > MOST_UNSEEN else "kalman")


memory_of_errors = replace(_over(1.0), for_layout=for_layout)
