"""Any learner, where the perturbation is a code or has another unit than what was measured.

error = unit_factor·perturbation - the learner's output

If the table gave errors, its responses are perturbation - error. Those are the learner's output
plus (1 - unit_factor)·perturbation, and the error that the engine finds is right as it is.
"""

from dataclasses import replace
from functools import lru_cache

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.trial import DRIVE_FACTOR, Trial

UNIT_FACTOR = "unit_factor"


def assumes_factor(model: Model) -> bool:
    return any(p.held and p.name == UNIT_FACTOR for p in model.parameters)


@lru_cache(maxsize=64)
def with_unit_factor(model: Model, guess: float, from_errors: bool, held: bool = False) -> Model:
    """`guess` sets the range of the search, since units can be of any size, or is `held`."""
    factor = Parameter(
        UNIT_FACTOR,
        guess / 20,
        guess * 50,
        (guess, 2 * guess),
        "log",
        default=guess if held else None,
        held=held,
        meaning="one unit of perturbation, in the unit of the measurements",
    )

    def on_trial(p: Values, trial: Trial) -> Values:
        return {**p, **model.in_force(p, trial), DRIVE_FACTOR: p[UNIT_FACTOR]}

    def output(p: Values, state: Values, trial: Trial) -> Values:
        outputs = model.outputs_of(p, state, trial)
        rest = (1 - p[UNIT_FACTOR]) * trial.perturbation
        return {**outputs, "response": outputs["response"] + rest}

    scaled = replace(model, parameters=(*model.parameters, factor), for_layout=None)
    if from_errors:
        return replace(scaled, output=output, reads=(*model.reads, "perturbation"))
    return replace(scaled, on_trial=on_trial)
