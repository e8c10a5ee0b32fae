"""What the errors in a table can say of a learner. Only they identify learning; noise does not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import cohorts
from motorlearn.fitting.tables import EVERYONE, Fitted
from motorlearn.inference.intervals.uncertainty import FIXED, NOT_IDENTIFIED
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.inference.optimize.search import spread_points
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Layout, Model
from motorlearn.models.parameter import BIAS

PLACES, AT_ONCE = 3, 32
# Less information than this is rounding error: about a parameter, and relative to the others.
NOTHING, NOTHING_NEW = 1e-12, 1e-9


@np.errstate(all="ignore")
def errors_tell(
    table: pd.DataFrame, layout: Layout, spec: FitSpec
) -> tuple[pd.DataFrame, float, float]:
    """From the noise-free curve of a learner without habits, at a few spread values.

    Gives, by subject and parameter, whether it has no effect on the curve. And gives how many
    numbers the errors identify, in the best-placed person and in all together; NaN if unknown.
    """
    model, spec = spec.model, replace(spec, method="least-squares")
    free = [p.name for p in model.parameters if spec.constraints.is_free(p, spec.method)]
    learning = [n for n, name in enumerate(free) if name != BIAS.name]
    if model.explores or model.is_random or not learning:  # they have no such curve
        return pd.DataFrame(), np.nan, np.nan
    subjects, parts = [], []
    for cohort in cohorts(model, table, layout, AT_ONCE):
        objective = spec.objective(cohort.people)
        places = spread_points(objective.space, PLACES, 0).clip(0.05, 0.95).swapaxes(0, 1)
        parts.append([objective.local(place).information for place in places])
        subjects += cohort.subjects
    information = np.concatenate(parts, axis=1)[..., learning, :][..., learning]
    is_idle = np.einsum("prii->pri", information).max(axis=0) < NOTHING
    idle = pd.DataFrame(is_idle, subjects, [free[n] for n in learning])
    return idle, _highest_rank(information), _highest_rank(information.sum(axis=1))


def _highest_rank(information: np.ndarray) -> float:
    diagonal = np.einsum("...ii->...i", information)
    scale = np.where(diagonal < NOTHING, 0, diagonal**-0.5)
    correlation = information * scale[..., None] * scale[..., None, :]
    return np.linalg.matrix_rank(correlation, tol=NOTHING_NEW, hermitian=True).max()


def as_unidentified(rows: pd.DataFrame, is_idle: np.ndarray, spec: FitSpec) -> pd.DataFrame:
    """Estimates, of which the idle ones came from noise alone, and so may lie anywhere."""
    is_idle = is_idle & (rows["flag"] != FIXED).to_numpy()
    limits = {
        p.family: (np.nan, np.nan) if p.in_response_units else (p.lower, p.upper)
        for p in spec.model.parameters
    } | dict(spec.constraints.bounds)
    rows = rows.copy()
    for row, name in zip(np.flatnonzero(is_idle), rows["parameter"][is_idle], strict=True):
        columns = rows.columns.get_indexer(["lower", "upper", "flag"])
        rows.iloc[row, columns] = [*limits[name.partition("[")[0]], NOT_IDENTIFIED]
    return rows


class Evidence(NamedTuple):
    """By model: the parameters that no error reaches, and how many numbers the errors identify."""

    is_idle: dict[str, pd.DataFrame]  # by subject, or by label of a split, and parameter
    in_one: pd.Series  # in the best-placed person
    in_all: pd.Series

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        layout: Layout,
        learners: Sequence[Model],
        constraints: Constraints,
        by: str | None = None,
    ) -> "Evidence":
        idle, in_one, in_all = {}, {}, {}
        for model in learners:
            spec = FitSpec(model, constraints=constraints)
            own, in_one[model.name], in_all[model.name] = errors_tell(table, layout, spec)
            parts = [own, own.all().to_frame(EVERYONE).T]
            if by and len(own):
                labels = table[["subject", by]].astype("str").drop_duplicates()
                of_label = own.loc[labels["subject"]].set_axis("[" + labels[by] + "]")
                parts.append(of_label.groupby(level=0).all())
            idle[model.name] = pd.concat(parts)
        return cls(idle, pd.Series(in_one), pd.Series(in_all))

    def applied(self, spec: FitSpec, fitted: Fitted) -> Fitted:
        """The fit, with what only noise decided marked as not identified."""
        idle = self.is_idle[spec.model.name].stack()
        known = set(idle.index[idle.astype(bool)])

        def is_idle(subject: str, name: str) -> bool:
            family, bracket, anchor = name.partition("[")
            return bool({(subject, family), (bracket + anchor, family)} & known)

        def marked(rows: pd.DataFrame | None) -> pd.DataFrame | None:
            if rows is None:
                return None
            subjects = rows.get("subject", [EVERYONE] * len(rows))
            found = np.array(list(map(is_idle, subjects, rows["parameter"])), dtype=bool)
            return as_unidentified(rows, found, spec)

        def untested(rows: pd.DataFrame | None) -> pd.DataFrame | None:
            if rows is None or rows.empty:
                return rows
            ends = (rows["parameter"] + "[" + rows.get(c, "") + "]" for c in ("level", "reference"))
            found = np.any([[is_idle(EVERYONE, name) for name in end] for end in ends], axis=0)
            rows = rows.copy()
            rows.loc[found, ["lower", "upper", "differs", "flag"]] = (
                np.nan,
                np.nan,
                False,
                NOT_IDENTIFIED,
            )
            return rows

        if not known:
            return fitted
        return fitted._replace(
            parameters=marked(fitted.parameters),
            population=marked(fitted.population),
            contrasts=untested(fitted.contrasts),
            slopes=untested(fitted.slopes),
        )
