"""Whether a fit needs a factor between the perturbation's unit and that of the measurements."""

import pandas as pd

from motorlearn.errors import InputError
from motorlearn.fitting.options import FitOptions
from motorlearn.models import Model, Output
from motorlearn.models.wrappers.unit_factor import UNIT_FACTOR, with_unit_factor
from motorlearn.record import add_notes
from motorlearn.trials import describe_source, is_direct
from motorlearn.trials.unit_factor import TWO_UNITS, Units, assumed_factor, may_need_factor


def with_factors(models: list[Model], table: pd.DataFrame, options: FitOptions) -> list[Model]:
    """With the factor, if the user names it or the two columns clearly cannot share a unit."""
    is_named = UNIT_FACTOR in options.mentioned
    if not (is_named or (all(map(_is_of_responses, models)) and may_need_factor(table))):
        return models
    units = Units.of(table)
    if not (is_named or units.is_needed):
        return models
    has_seen_direct = (is_direct(table) & (table["feedback"] == "normal")).any()
    for model in models:
        reads_sizes = {"perturbation", "clamp_error", "target_jump"} & set(model.reads)
        if reads_sizes or model.is_random or has_seen_direct or not _is_of_responses(model):
            raise InputError(
                f"{describe_source(table)}: the perturbation and the responses have units of their "
                f"own, and '{model.name}' cannot fit the {UNIT_FACTOR} between them here. Scale "
                "one of the two in a mapping, or choose another model."
            )
    if not is_named and units.plateau is not None:
        factor, note = assumed_factor(table, units.plateau)
        add_notes(table, note)
        return [with_unit_factor(model, factor, False, held=True) for model in models]
    if not is_named:
        add_notes(table, f"{TWO_UNITS}, so the {UNIT_FACTOR} between the two was fitted.")
    guess = options.fix.get(UNIT_FACTOR) or max(options.bounds.get(UNIT_FACTOR, (0,))) / 5
    guess = abs(guess) or _rounded(units.guess)
    return [with_unit_factor(model, guess, units.from_errors) for model in models]


def _is_of_responses(model: Model) -> bool:
    return model.measures[0] == Output("response") and not model.explores


def _rounded(size: float) -> float:
    """So that like tables share their compiled code."""
    return float(f"{size:.1g}") or 1.0
