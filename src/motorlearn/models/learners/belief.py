"""A Bayesian learner's own Kalman filter over drifting disturbances.

This filter is part of the learner, and is not the one that scores it. Each disturbance keeps a
share a of itself per step and drifts with variance q. With covariance P, a trial with feedback does

gain = P·1/(1ᵀ·P·1 + (u·sensory_sd)²);  P -= gain·1ᵀ·P;  estimates += gain·(error + u·noise)

and a gap of m steps, any positive number, does

estimates *= aᵐ;  P_ij *= a_iᵐ·a_jᵐ;  P_ii += q·(1 - a²ᵐ)/(1 - a²)

A gap has its seconds over `step` steps, and a night at most `night_steps`.

u is the trial's `sensory_uncertainty`, or 1 where the table has none. The first P is for u = 1.

P never depends on the responses, so all gains are known before the first trial.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import PLANNING_SD, Parameter
from motorlearn.models.part import NEEDS_FEEDBACK, SENSED
from motorlearn.models.trial import UNCERTAINTY, Layout, Trial

# For the first covariance. Each at least halves the error, so these leave only rounding.
ITERATIONS = 60

SENSED_NOISE = replace(PLANNING_SD, typical=(1.0, 4.0), meaning="noise in the sensed error")
STEP = Parameter(
    "step",
    1e-3,
    1e5,
    (1, 10),
    "log",
    "s",
    held=True,
    meaning="length of one step of drift; by default the table's median gap",
)
# A gap of this many seconds or more is a night.
NIGHT = 4 * 3600
# At face value, a night would outlast the slowest timescale. The default is that of KTS's code.
NIGHT_STEPS = Parameter(
    "night_steps",
    1,
    1e9,  # no limit
    (500, 5000),
    "log",
    default=1500,
    held=True,
    meaning="the most steps that a gap of 4 hours or more counts as",
)


def sensory_sd(default: float) -> Parameter:
    """Only the drift relative to this shapes behaviour, so fits hold it."""
    meaning = "the sensory noise that the learner assumes"
    typical = (default / 2, default * 2)
    return Parameter(
        "sensory_sd", 1e-6, 1e3, typical, "log", default=default, held=True, meaning=meaning
    )


def uncertainty(trial: Trial) -> Any:
    """The column is read only from tables that have it, so that others pay nothing for it."""
    return trial.columns.get(UNCERTAINTY, 1.0)


def steps_in(p: Values, seconds: Any) -> Any:
    steps = seconds / p["step"]
    return jnp.where(seconds >= NIGHT, jnp.minimum(steps, p["night_steps"]), steps)


def across_gap(retention: Any, drift: Any, steps: Any) -> tuple[Any, Any]:
    """The share of each estimate that is kept over a gap, and the variance that each gains."""
    # The inner `where` keeps the gradient finite at a retention of 0.
    log_retention = jnp.log(jnp.where(retention > 0, retention, 1.0))
    kept = jnp.where(retention > 0, jnp.exp(steps * log_retention), 0.0)
    return kept, drift * (1 - kept**2) / (1 - retention**2)


def steady_covariance(kept: Any, gained: Any, sensory_variance: Any) -> Any:
    """The covariance just before an observation, after observing for ever at equal gaps.

    With t = P·1/sd, where sd is that of the observation, P_ij = (q_i·δ_ij - a_i·a_j·t_i·t_j)/(1 -
    a_i·a_j). Summing over j gives an equation for t alone, which is solved by iteration.
    """
    both = kept[:, None] * kept
    shared, unobserved = both / (1 - both), gained / (1 - kept**2)

    def improve(_: int, share: Any) -> Any:
        t = share * unobserved
        sd = t.sum() / 2 + jnp.sqrt(t.sum() ** 2 / 4 + sensory_variance)
        # The plain iteration would oscillate, so go halfway in the logarithm.
        return jnp.sqrt(share / (sd + shared @ t))

    t = jax.lax.fori_loop(0, ITERATIONS, improve, jnp.ones_like(unobserved)) * unobserved
    return jnp.diag(unobserved) - shared * t[:, None] * t


def follow(p: Values, retention: Any, drift: Any, trials: Trial) -> tuple[Values, Any]:
    """Each trial's `gain` and the share `kept` until the next; and the covariance before each."""
    sensory_variance = p["sensory_sd"] ** 2
    kept, gained = across_gap(retention, drift, steps_in(p, trials.gap_after)[:, None])

    def observe_and_wait(covariance: Any, inputs: tuple[Trial, Any, Any]) -> tuple[Any, Any]:
        trial, kept, gained = inputs
        # Without the barrier, XLA would add up the whole matrix again for the variance, slowly.
        with_sum = jax.lax.optimization_barrier(covariance.sum(axis=0))
        variance = with_sum.sum() + sensory_variance * uncertainty(trial) ** 2
        gain = trial.feedback * with_sum / variance
        observed = covariance - gain[:, None] * with_sum
        waited = kept[:, None] * kept * observed + jnp.eye(len(kept)) * gained
        return waited, (gain, covariance)

    usual_gap = across_gap(retention, drift, steps_in(p, trials.median_gap[0]))
    first = steady_covariance(*usual_gap, sensory_variance)
    _, (gain, covariance) = jax.lax.scan(observe_and_wait, first, (trials, kept, gained))
    return {"gain": gain, "kept": kept}, covariance


def output(p: Values, state: Values, trial: Trial) -> Any:
    return state["estimates"].sum()


def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    change = trial.prepared["gain"] * (error + uncertainty(trial) * noise[SENSED])
    return {"estimates": trial.prepared["kept"] * (state["estimates"] + change)}


def noise_like(p: Values) -> Values:
    return {SENSED: 0.0}


def believer(
    name: str,
    parameters: tuple[Parameter, ...],
    start: Callable[[Values], Values],
    prepare: Callable[[Values, Trial], Values],
    **details: Any,
) -> Model:
    """A Bayesian learner whose `step` is, by default, the median gap of the table that it meets."""

    def with_step(step: Parameter) -> Model:
        every = (*parameters, step, NIGHT_STEPS, SENSED_NOISE)
        return Model(
            name,
            every,
            start,
            output,
            update,
            prepare,
            noise_like,
            linear=True,
            uses_time=True,
            memories=("estimates",),
            refuses={"timed": "its memories already fade with time", **NEEDS_FEEDBACK},
            **details,
        )

    def for_layout(layout: Layout) -> Model:
        model = with_step(replace(STEP, default=layout.median_gap))
        if layout.has_uncertainty:
            return replace(model, reads=(UNCERTAINTY,), optional={UNCERTAINTY: 1})
        return model

    return replace(with_step(STEP), for_layout=for_layout)
