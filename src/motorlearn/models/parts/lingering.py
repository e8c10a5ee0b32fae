"""An error trace that the next movement adds to and does not erase (Huang & Shadmehr, discussion).

With w = exp(-gap/trace_time), the learner gets (1 - w)·(trace + error) in place of the error, and
trace' = w·(trace + error).
"""

from typing import Any

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import TRACE_TIME
from motorlearn.models.part import (
    Part,
    Stage,
    extended,
    reading_gaps,
    require_usual_error,
    with_state,
    without,
)
from motorlearn.models.parts.trace import absorbed
from motorlearn.models.sources import HUANG_SHADMEHR
from motorlearn.models.trial import Trial


def lingering(model: Model) -> Model:
    require_usual_error(model)

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        own, trace = without(state, "trace"), state["trace"] + error
        used = absorbed(p, trial) * trace
        return {**model.update(p, own, used, trial, without(noise, "trace")), "trace": trace - used}

    def noise_like(p: Values) -> Values:
        """The trace has a draw that it ignores, on which the people of each seed depend."""
        return {**(model.noise_like or model.start)(p), "trace": 0.0}

    grown = with_state(reading_gaps(model), "trace")
    return extended(grown, TRACE_TIME, update=update, noise_like=noise_like)


PARTS = [
    Part(
        "lingering",
        "a lingering trace",
        Stage.STATES,
        lingering,
        "Errors add up in a fading trace that keeps teaching beyond the next movement.",
        HUANG_SHADMEHR,
        rivals=("trace",),
    )
]
