"""Errors too large to be one's own are discounted (Wei & Körding 2009).

With N = exp(-error²/(2·relevance_sd²)), the learner gets error·N/(N + irrelevance).

N is not normalised: it is 1 at no error, so `irrelevance` has no unit. The weight was checked
against a public script adapted from Körding's code for the CoSMo 2017 summer school, which
normalises alike, and not against the paper. That script predicts one trial's correction; adding
the corrections up in a memory with a retention is ours.
"""

from typing import Any

import jax.numpy as jnp
from jax.nn import sigmoid

from motorlearn.models.model import Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.part import Part, Stage, sensing

SD = Parameter("relevance_sd", 0.3, 300, (4, 9), "log", "response", meaning="size of own errors")
ODDS = Parameter("irrelevance", 1e-3, 10, (0.1, 1), "log", meaning="odds against a tiny error")


def discounted(p: Values, error: Any) -> Any:
    return error * sigmoid(-0.5 * (error / p["relevance_sd"]) ** 2 - jnp.log(p["irrelevance"]))


PARTS = [
    Part(
        "relevance",
        "discounting of large errors",
        Stage.ERROR,
        lambda model: sensing(model, discounted, SD, ODDS),
        "Each error counts in proportion to the chance that it was self-made.",
        "Wei K, Körding K (2009). Relevance of error: what drives motor adaptation? "
        "J Neurophysiol 101:655-664.",
    )
]
