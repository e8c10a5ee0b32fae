"""An error teaches more, or less, when the gap after it or before it is long. These are our own.

What it teaches is multiplied by factor^d, where d is how often the person's median gap must be
doubled to give this one. A trace predicts an `after_factor` above 1, and growing uncertainty a
`before_factor` above 1. Unlike those theories, these parts can also find the opposite.
"""

from typing import Any

import jax.numpy as jnp

from motorlearn.models.model import Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.part import Part, Stage, taught_by_gap
from motorlearn.models.trial import Trial

# Both theories level off, and a few long breaks would otherwise decide the factor.
MOST_DOUBLINGS = 2


def _part(side: str) -> Part:
    meaning = f"growth of what an error teaches, per doubling of the gap {side} it"
    factor = Parameter(f"{side}_factor", 0.25, 4, (1.1, 1.5), "log", meaning=meaning)

    def share(p: Values, trial: Trial) -> Any:
        doublings = jnp.log2(trial.columns[f"gap_{side}"] / trial.median_gap)
        return jnp.exp(jnp.log(p[factor.name]) * doublings.clip(-MOST_DOUBLINGS, MOST_DOUBLINGS))

    return Part(
        side,
        f"an effect of the gap {side} an error",
        Stage.TEACHING,
        lambda model: taught_by_gap(model, share, factor),
        f"What an error teaches depends on the gap {side} it.",
    )


PARTS = [_part("after"), _part("before")]
