"""The Bayesian learner with two free timescales (Huang & Shadmehr, equations 3 to 8).

Each of two disturbances has its own retention and drift SD per step; `belief` has the filter.
The defaults are those of the paper's figure 3.
"""

from dataclasses import replace

import jax.numpy as jnp

from motorlearn.models.learners import belief
from motorlearn.models.model import Values
from motorlearn.models.parameter import Parameter, retention
from motorlearn.models.sources import HUANG_SHADMEHR
from motorlearn.models.trial import Trial


def start(p: Values) -> Values:
    return {"estimates": jnp.zeros(2)}


def prepare(p: Values, trials: Trial) -> Values:
    retentions = jnp.stack([p["retention_fast"], p["retention_slow"]])
    drift_sds = jnp.stack([p["drift_sd_fast"], p["drift_sd_slow"]])
    return belief.follow(p, retentions, drift_sds**2, trials)[0]


def show(p: Values, state: Values, trial: Trial) -> Values:
    return {"fast": state["estimates"][0], "slow": state["estimates"][1]}


def _retention(parameter: Parameter, default: float) -> Parameter:
    # A disturbance that never fades has no steady uncertainty.
    return replace(parameter, upper=1 - 1e-6, default=default, meaning="share kept per step")


def _drift_sd(name: str, typical: tuple[float, float], variance: float) -> Parameter:
    meaning = "drift per step, on the scale of sensory_sd"
    return Parameter(name, 2e-5, 20, typical, "log", default=variance**0.5, meaning=meaning)


bayesian_two_state = belief.believer(
    "bayesian-two-state",
    (
        _retention(retention("retention_fast", (0.4, 0.85), at_most="retention_slow"), 0.4),
        _retention(retention("retention_slow", (0.985, 0.999)), 0.999),
        _drift_sd("drift_sd_fast", (0.08, 0.35), 0.1),
        _drift_sd("drift_sd_slow", (0.008, 0.03), 0.00008),
        belief.sensory_sd(0.2),
    ),
    start,
    prepare,
    show=show,
    summary="A Kalman filter tracks a fast and a slow drifting disturbance.",
    source=HUANG_SHADMEHR,
)
