"""The group's mean response and mean predictions, trial by trial."""

import numpy as np
import pandas as pd

from motorlearn.engine.columns import outputs_in
from motorlearn.models import Model
from motorlearn.trials import is_direct
from motorlearn.trials.curves import MeanCurves, direct_responses

# The trials are cut into this many stretches, to see where a curve misses.
STRETCHES = 12


def mean_curves(
    table: pd.DataFrame, like: Model, predictions: dict[Model, pd.DataFrame]
) -> pd.DataFrame:
    """A row per group, trial and `series`, with its `mean` and the `margin` of a 95% band.

    The series are the outputs of `like`, `direct` (the response on such trials), the schedule
    (`drive`, and the shares that are `clamp` and `none`), and each model's curves, states and
    `misfit`. Bands are over people, or one's own fit.
    """
    outputs = outputs_in(like, table).mask(is_direct(table), axis=0)
    curves = MeanCurves(table, outputs)
    series, summary, sign, signs = curves.series, curves.summary, curves.sign, curves.signs

    def column(name: str, model: Model) -> np.ndarray:
        values = predictions[model][name].reindex(table.index)
        if name == "curve" and model.predicts_direct:
            # The curve of the ordinary trials, which bridges a lone direct trial among them.
            values = values.mask(is_direct(table)).groupby(table["subject"]).bfill(limit=1)
        return values.to_numpy()

    if like.predicts_direct and (direct := direct_responses(table)) is not None:
        rest = outputs["response"].groupby(table["subject"]).shift(-1) - direct
        series["", "response - direct"] = summary(rest * sign)
    if {"response", "aim"} <= set(outputs):
        series["", "response - aim"] = summary((outputs["response"] - outputs["aim"]) * sign)
    first = outputs.iloc[:, 0].to_numpy()
    for model, predicted in predictions.items():
        for name in (name for name in predicted if f"{name}_se" in predicted):
            own_sign = signs.get(name.removeprefix("curve_"), signs[like.outputs[0]])
            own_sign = 1.0 if name.startswith("state_p_") else own_sign  # a probability has no side
            mean, margin, people = summary(column(name, model) * own_sign)
            own = 1.96 * np.bincount(curves.cell, column(f"{name}_se", model))
            series[model.name, name] = mean, np.where(people == 1, own, margin), people
        misfit = (first - column("curve", model)) * signs[like.outputs[0]]
        series[model.name, "misfit"] = summary(misfit)
    return curves.as_table()
