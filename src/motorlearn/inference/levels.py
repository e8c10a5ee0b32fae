"""The groups or conditions of a split, and which parameters may differ between them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from motorlearn.engine.people import LEVEL
from motorlearn.errors import InputError, unknown_name
from motorlearn.inference.recipe import Recipe
from motorlearn.models.parameter import TARGET_BIAS_SD
from motorlearn.models.splitting import sets_first_state
from motorlearn.trials import describe_source

MOST_LEVELS = 12


def with_levels(table: pd.DataFrame, by: str) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The table with each trial's level of the column `by`, and the levels as they appear."""
    source = describe_source(table)
    if by not in table:
        raise InputError(f"{source}: {unknown_name('column', by, table.columns)}")
    labels = table[by].astype("str").fillna("")
    if (labels == "").any():
        first = table[labels == ""].iloc[0]
        raise InputError(
            f"{source}, column '{by}': empty for subject '{first['subject']}' on trial "
            f"{first['trial']}. Label every trial."
        )
    codes, levels = pd.factorize(labels)
    if not 2 <= len(levels) <= MOST_LEVELS:
        raise InputError(
            f"{source}, column '{by}': there are {len(levels)} labels. "
            f"Split by a column with 2 to {MOST_LEVELS}."
        )
    return table.assign(**{LEVEL: codes}), tuple(levels)


def strata_of(table: pd.DataFrame) -> np.ndarray:
    """Each person's level if it is theirs throughout, as a group is; otherwise 0 for everyone."""
    levels = table.get(LEVEL, pd.Series(0, table.index)).groupby(table["subject"], sort=False)
    return levels.first().to_numpy() * (levels.nunique() == 1).all()


def differing(
    recipe: Recipe, asked: Sequence[str], shared: Sequence[str], between_people: bool
) -> tuple[str, ...]:
    """Every fitted parameter that is not `shared`.

    One that was tied but really differed would push its difference into those that were `asked`.
    """
    # A person keeps their biases, and starts only once, whatever the condition.
    kept = [*shared, *([] if between_people else [TARGET_BIAS_SD.name])]
    return tuple(
        p.name
        for p in recipe.model.parameters
        if p.name in asked
        or (
            recipe.constraints.is_free(p, recipe.method)
            and p.name not in kept
            and not sets_first_state(recipe.model, p.name)
        )
    )
