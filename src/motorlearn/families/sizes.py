"""How large each part is in a group, from all trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from motorlearn.families.family import Family
from motorlearn.families.fits import Task, on_all_trials
from motorlearn.fitting.options import FitOptions
from motorlearn.inference.optimize.shared import centres


def sizes_of(table: pd.DataFrame, model: str, parts: Sequence[str], seed: int = 0) -> pd.DataFrame:
    """The table `sizes` of `parts`, without the longer work on held-out trials."""
    family = Family.of(table, model, parts, FitOptions(seed=seed))
    return sizes_in(on_all_trials(family, family.fullest))


@np.errstate(all="ignore")
def sizes_in(task: Task) -> pd.DataFrame:
    """A row for each of the parts' parameters, with its 95% interval over people."""
    values, combination = task.run().values.to_numpy(), task.combination
    objective = task.objective(task.is_fitted)
    unit = objective.space.unit(values[:, None])[:, 0]
    places = centres(objective, combination.spreads(objective.space), unit)
    ends = objective.space.take(np.arange(1)).values(places[None])[0]
    table = pd.DataFrame(ends.T, combination.model.parameter_names, ["estimate", "lower", "upper"])
    table["unit"] = [parameter.unit for parameter in combination.model.parameters]
    return table.loc[[*combination.of_parts]].rename_axis("parameter").reset_index()
