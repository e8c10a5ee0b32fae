"""Means over people, for each group and trial."""

import numpy as np
import pandas as pd

from motorlearn.distributions import t_critical
from motorlearn.trials import drive, is_direct, orientation
from motorlearn.trials.prepare.means import SIGNED

# For each cell: the mean of the known values, its 95% margin, and their number.
Summary = tuple[np.ndarray, np.ndarray, np.ndarray]


class MeanCurves:
    """Series by model and name. It begins with the measured `outputs` and the schedule."""

    def __init__(self, table: pd.DataFrame, outputs: pd.DataFrame) -> None:
        self.sign = sign = orientation(table).to_numpy()
        group = table["group"] if "group" in table else pd.Series("", table.index, name="group")
        by_cell = table.groupby([group, "trial"])
        self.cell, self.cells = by_cell.ngroup().to_numpy(), by_cell.size().index.to_frame(False)
        # What is never negative, such as a reaction time, has no side.
        self.signs = {n: sign if n in SIGNED or (outputs[n] < 0).any() else 1.0 for n in outputs}
        measured = {name: outputs[name] * self.signs[name] for name in outputs}
        measured["drive"] = drive(table) * sign
        measured |= {kind: table["feedback"] == kind for kind in ("clamp", "none")}
        if (direct := direct_responses(table)) is not None:
            measured["direct"] = direct * sign
        self.series = {("", name): self.summary(values) for name, values in measured.items()}

    @np.errstate(invalid="ignore", divide="ignore")
    def summary(self, values: np.ndarray | pd.Series) -> Summary:
        cell, values = self.cell, np.asarray(values, dtype=float)
        known = np.isfinite(values)
        count = np.bincount(cell, known).astype(int)
        mean = np.bincount(cell, np.where(known, values, 0)) / count
        squares = np.bincount(cell, np.where(known, values - mean[cell], 0) ** 2)
        quantile = t_critical(0.025, np.arange(count.max() + 1) - 1)[count]
        return mean, quantile * np.sqrt(squares / (count - 1) / count), count

    def as_table(self) -> pd.DataFrame:
        cells, series = self.cells, self.series
        models, names = np.repeat(list(series), len(cells), axis=0).T
        mean, margin, people = map(np.concatenate, zip(*series.values(), strict=True))
        curves = cells.iloc[np.tile(cells.index, len(series))].reset_index(drop=True)
        return curves.assign(model=models, series=names, mean=mean, margin=margin, people=people)


def direct_responses(table: pd.DataFrame) -> pd.Series | None:
    if "response" not in table or not is_direct(table).any():
        return None
    return table["response"].where(is_direct(table) & ~table["excluded"])
