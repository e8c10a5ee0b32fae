"""How large each part is in a group, from all trials."""

import numpy as np
import pandas as pd

from motorlearn.families.fits import Task
from motorlearn.inference.optimize.shared import centres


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
