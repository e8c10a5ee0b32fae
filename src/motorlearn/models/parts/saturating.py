"""Corrections level off for large errors: the learner gets cap·tanh(error/cap).

Small errors are learned from as before. This is a generic form, not one paper's, so there was
nothing to check it against.
"""

from typing import Any

import jax.numpy as jnp

from motorlearn.models.model import Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.part import Part, Stage, sensing

CAP = Parameter(
    "cap", 0.1, 300, (1.5, 5), "log", "response", meaning="error at which it levels off"
)


def capped(p: Values, error: Any) -> Any:
    return p["cap"] * jnp.tanh(error / p["cap"])


PARTS = [
    Part(
        "saturating",
        "saturation",
        Stage.ERROR,
        lambda model: sensing(model, capped, CAP),
        "Each error is capped smoothly before it is learned from.",
    )
]
