"""Learning goes on from a fading trace of the last error (Huang & Shadmehr, equation 10).

What an error teaches is multiplied by 1 - exp(-gap/trace_time), with the gap after the trial. The
next movement replaces the trace. A Bayesian learner's uncertainty is unchanged: Huang & Shadmehr
propose that combination in their discussion, and the equation is ours.
"""

from typing import Any

import jax.numpy as jnp

from motorlearn.models.model import Values
from motorlearn.models.parameter import TRACE_TIME
from motorlearn.models.part import Part, Stage, taught_by_gap
from motorlearn.models.sources import HUANG_SHADMEHR
from motorlearn.models.trial import Trial


def absorbed(p: Values, trial: Trial) -> Any:
    """The share of a trace that is used up before the next trial."""
    return 1 - jnp.exp(-trial.gap_after / p["trace_time"])


PARTS = [
    Part(
        "trace",
        "a trace",
        Stage.TEACHING,
        lambda model: taught_by_gap(model, absorbed, TRACE_TIME),
        "An error leaves a fading trace that teaches until the next movement replaces it.",
        HUANG_SHADMEHR,
    )
]
