"""The Bayesian learner of Körding, Tenenbaum & Shadmehr, with many timescales.

It takes the perturbation for a sum of disturbances. The one with timescale τ has retention
1 - 1/τ and drift variance c²/τ per step. `belief` has the filter with which it tracks them.

The paper prints both σ = c/τ, which hardly learns, and Q = diag(1/τ), which learns half of an
error at once. The variance c²/τ is what gives the paper's figures.
"""

from functools import cache

import jax.numpy as jnp
import numpy as np

from motorlearn.models.learners import belief
from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.sources import KORDING
from motorlearn.models.trial import Trial

# Hidden states are reported in three bands, by timescale in steps.
BANDS = {"fast": (0, 30), "medium": (30, 1000), "slow": (1000, np.inf)}


@cache
def bayesian_learner(
    name: str = "bayesian",
    *,
    shortest: float = 1,
    longest: float = 33_333,
    count: int = 30,
    exponent: float = 1,
    c: float = 0.002,
) -> Model:
    """A Bayesian learner with `count` log-spaced timescales τ and drift variances c²/τ^exponent.

    `shortest` and `longest` are in steps, and at least 1. `c` is the default in simulations.
    """
    if not 1 <= shortest <= longest or count < 1:
        raise ValueError("Timescales need 1 <= shortest <= longest, and a count of at least 1.")
    # Disturbances that never drift fill the last vector register: 32 run twice as fast as 30.
    idle = -count % 8 if count > 8 else 0
    timescales = np.pad(np.geomspace(shortest, longest, count), (0, idle), "edge")
    drifts = np.arange(count + idle) < count

    def start(p: Values) -> Values:
        return {"estimates": jnp.zeros(len(timescales))}

    def prepare(p: Values, trials: Trial) -> Values:
        drift = p["c"] ** 2 * (drifts / timescales**exponent)
        return belief.follow(p, 1 - 1 / timescales, drift, trials)[0]

    def show(p: Values, state: Values, trial: Trial) -> Values:
        return {
            band: (state["estimates"] * ((low < timescales) & (timescales <= high))).sum()
            for band, (low, high) in BANDS.items()
        }

    # At the default sensory_sd, the bounds are 0.001 to 100 times it.
    drift = Parameter("c", 5e-5, 5, (0.002, 0.02), "log", default=c, meaning="size of the drift")
    return belief.believer(
        name,
        (drift, belief.sensory_sd(0.05)),
        start,
        prepare,
        show=show,
        summary=f"A Kalman filter tracks {count} drifting disturbances, with timescales from "
        f"{shortest:g} to {longest:g} steps and drift variances c²/τ"
        + ("." if exponent == 1 else f"^{exponent:g}."),
        source=KORDING,
    )


bayesian = bayesian_learner()
# The constants of the authors' later journal version.
bayesian_2007 = bayesian_learner("bayesian-2007", shortest=2, longest=333_333, c=0.001)
