"""Each memory also fades with the seconds until the next trial, at its own pace.

memory' = exp(-gap/tau)·(the learner's own next memory, without noise) + noise

A memory that does not start at 0 fades back to where it started.
"""

from typing import Any

import jax.numpy as jnp

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.part import Part, Stage, extended, memories_of
from motorlearn.models.trial import Trial

BRIEF, LASTING, BETWEEN = (15, 60), (500, 5000), (30, 120)
TYPICAL = {"fast": BRIEF, "slow": LASTING, "explicit": LASTING}
MEANING = "time constant of fading"


def timed(model: Model) -> Model:
    memories = memories_of(model)
    taus = {name: f"tau_{name}" if len(memories) > 1 else "tau" for name in memories}

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        following, first = dict(model.update(p, state, error, trial, noise)), model.start(p)
        quiet = model.update(p, state, error, trial, {n: 0.0 * x for n, x in noise.items()})
        for name, tau in taus.items():
            lost = 1 - jnp.exp(-trial.gap_after / p[tau])
            following[name] -= lost * (quiet[name] - first[name])
        return following

    times = (
        Parameter(tau, 1, 1e6, TYPICAL.get(name, BETWEEN), "decay time", "s", meaning=MEANING)
        for name, tau in taus.items()
    )
    return extended(model, *times, update=update, needs=(*model.needs, "iti"), fades=True)


PARTS = [
    Part(
        "timed",
        "forgetting with time",
        Stage.MEMORY,
        timed,
        "Each memory also fades with the seconds between trials.",
        needs_errors=False,
    )
]
