"""How much memory a fit carries from one visit to the next: by the times, as stated, or fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from motorlearn.errors import option
from motorlearn.fitting.options import FitOptions, has_habits
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Model
from motorlearn.models.learners.belief import NIGHT, NIGHT_STEPS
from motorlearn.models.wrappers.visits import CARRY_OVER, ENDS_VISIT, with_carry_over
from motorlearn.trials.design.visits import ends_visit
from motorlearn.trials.table import gaps_before

ACROSS_VISITS = (CARRY_OVER.name, NIGHT_STEPS.name)


def with_visit_ends(table: pd.DataFrame) -> pd.DataFrame:
    """As a column, which lasts through steps that drop the labels, such as taking a mean."""
    ends = ends_visit(table)
    return table.assign(**{ENDS_VISIT: ends}) if ends.any() else table


def over_visits(model: Model, table: pd.DataFrame, options: FitOptions) -> Model:
    """The learner for a table from `with_visit_ends`.

    The textbook's forgets nothing between visits, or counts a night by its seconds.
    """
    if ENDS_VISIT not in table or model.is_random or model.gap_effect:
        return model
    is_fitted = has_habits(options.noise)
    if not follows_time(model, table):
        if is_fitted or CARRY_OVER.name in options.mentioned:
            return with_carry_over(model, held=not is_fitted)
    elif NIGHT_STEPS.name in model.parameter_names and (gaps_before(table) >= NIGHT).any():
        change: dict[str, Any] = {"held": False} if is_fitted else {"default": NIGHT_STEPS.upper}
        own = (replace(p, **change) if p.name == NIGHT_STEPS.name else p for p in model.parameters)
        return replace(model, parameters=tuple(own), for_layout=None)
    return model


def follows_time(model: Model, table: pd.DataFrame) -> bool:
    return model.forgets_with_time and bool(gaps_before(table).notna().any())


def describe_visits(specs: Sequence[FitSpec], table: pd.DataFrame) -> list[str]:
    """For Methods: what each learner kept between visits, unless the user fixed it."""
    if ENDS_VISIT not in table:
        return []
    whose: dict[str, list[str]] = {}
    for spec in specs:
        model = spec.model
        own = [p for p in model.parameters if p.family in ACROSS_VISITS]
        fitted = [p.family for p in own if spec.constraints.is_free(p, spec.method)]
        if fitted:
            how = f"was fitted, as {fitted[0]}"
        elif any(p.family in spec.constraints.fix for p in own):
            how = "was fixed"
        elif follows_time(model, table):
            how = "followed from the seconds between them"
        else:
            how = "was taken to be all of it"
        whose.setdefault(how, []).append(model.name)
    return [
        f"For {', '.join(names)}, the memory that lasts from one visit to the next {how}."
        for how, names in whose.items()
    ]


def advise_on_visits(table: pd.DataFrame, options: FitOptions) -> list[str]:
    if (
        ENDS_VISIT not in table
        or has_habits(options.noise)
        or options.mentioned & set(ACROSS_VISITS)
    ):
        return []
    return [
        "With simple noise, a learner that ignores time forgets nothing between visits, and a "
        f"Bayesian one forgets most. Say {option('free', CARRY_OVER.name)} or "
        f"{option('free', NIGHT_STEPS.name)} to let the data decide."
    ]
