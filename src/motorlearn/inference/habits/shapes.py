"""Give every group of a table its shapes of noise, and allow for their error afterwards."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.habits import (
    WANDER_RETENTION,
    WANDER_SD,
    WANDER_WIDTH,
    column_of,
    given_shapes,
    shapes_of,
    without_wander,
)
from motorlearn.inference.design_matrix import DesignMatrix
from motorlearn.inference.executor import Executor
from motorlearn.inference.habits.drift import Prior
from motorlearn.inference.habits.group import GroupNoise, Z, fit_group
from motorlearn.inference.optimize.space import Space
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Layout, Model

# More people than this would tell little more of a group's noise.
MOST_PEOPLE = 128
# The z beyond which a group shows that its hands wander.
WANDER_SHOWN = 2.0


class Shapes(NamedTuple):
    """Each group's noise, by its label. A fit without habits has none."""

    groups: dict[str, GroupNoise] = {}  # noqa: RUF012
    labels: pd.Series | None = None  # by subject

    def table(self, model: Model) -> pd.DataFrame | None:
        if not self.groups:
            return None
        shapes = {label: group.shapes for label, group in self.groups.items()}
        table = pd.concat(shapes, names=["group", "parameter"]).reset_index()
        return table.assign(model=model.name)[["model", *table]]

    def membership(self, subjects: Sequence[str] | pd.Series) -> np.ndarray:
        """As (subject, group)."""
        if self.labels is None:
            return np.zeros((len(subjects), 0))
        return 1.0 * (self.labels.loc[subjects].to_numpy()[:, None] == list(self.groups))

    def prior(self, membership: np.ndarray) -> Prior | None:
        priors = zip(*(group.prior for group in self.groups.values()), strict=True)
        return Prior(*(membership @ np.array(part) for part in priors)) if self.groups else None

    def shifts(self, names: Sequence[str], shares: np.ndarray) -> np.ndarray:
        """How far one SE of each group's noise moves estimates, as (row, parameter, group).

        `shares` broadcasts to that shape, and is each group's weight in an estimate. Distances
        are in the unordered box.
        """
        families = [name.partition("[")[0] for name in names]
        errors = [group.errors.reindex(families, fill_value=0.0) for group in self.groups.values()]
        return shares * np.reshape(errors, (-1, len(families))).T

    def leans(self, model: Model) -> np.ndarray:
        """As (side, parameter). All groups had one robot, so this widens no contrast."""
        families = [parameter.family for parameter in model.parameters]
        leans = [group.leans.reindex(families, fill_value=0.0) for group in self.groups.values()]
        return np.mean(leans or [np.zeros((len(families), 2))], axis=0).T

    def shifts_of_centres(
        self, table: pd.DataFrame, design: DesignMatrix, names: Sequence[str]
    ) -> np.ndarray:
        """As (name, group), for the model's parameters or their values at the design's anchors."""
        groups = self.membership(table["subject"])
        by_anchor = dict(
            zip(design.anchors, np.linalg.lstsq(design.weights, groups)[0], strict=True)
        )
        shares = [by_anchor.get(name.partition("[")[2][:-1], groups.mean(axis=0)) for name in names]
        return self.shifts(names, np.array(shares))


Shaped = tuple[pd.DataFrame, FitSpec, Shapes]
Hiding = Callable[[TrialArrays], TrialArrays]


def with_shapes(
    table: pd.DataFrame,
    layout: Layout,
    spec: FitSpec,
    executor: Executor,
    by: Sequence[str] = (),
    known: Hiding | None = None,
) -> Shaped:
    """The table with a column for each shape, and the specification that reads those.

    Each `group`, and each label between people in the columns `by`, has shapes of its own. `known`
    hides the trials that they may not come from. Without habits, nothing changes.
    """
    return each_with_shapes(table, layout, [spec], executor, by, known)[0]


def each_with_shapes(
    table: pd.DataFrame,
    layout: Layout,
    specs: Sequence[FitSpec],
    executor: Executor,
    by: Sequence[str] = (),
    known: Hiding | None = None,
) -> list[Shaped]:
    """As `with_shapes`, for several learners at once, so that no core stands idle."""
    noisy = {n: spec for n, spec in enumerate(specs) if shapes_of(spec.model)}
    labels = _labels(table, ["group", *by]) if noisy else pd.Series()
    samples = {n: _samples(table, layout, spec.model, labels, known) for n, spec in noisy.items()}

    def fitted(models: dict[int, Model], tries_wander: bool) -> dict[int, list[GroupNoise]]:
        tasks = [
            (
                replace(specs[n], model=model),
                samples[n][group],
                layout.channels_alone and model.outputs == ("response",),
                specs[n].model if tries_wander else None,
            )
            for group in range(labels.nunique())
            for n, model in models.items()
        ]
        found = executor.map("Finding people's noise", fit_group, tasks) if tasks else []
        return {n: found[place :: len(models)] for place, n in enumerate(models)}

    steady = {n: without_wander(s.model) for n, s in noisy.items() if _must_show_wander(s)}
    tried = fitted(steady, tries_wander=True).items()
    groups = {n: own for n, own in tried if max(group.wander for group in own) < WANDER_SHOWN}
    models = {n: steady[n] if n in groups else spec.model for n, spec in noisy.items()}
    groups |= fitted({n: models[n] for n in noisy if n not in groups}, tries_wander=False)

    def shaped(n: int) -> Shaped:
        codes, names = pd.factorize(table["subject"].map(labels))
        values = np.array([group.shapes["estimate"] for group in groups[n]])[codes].T
        columns = dict(zip(map(column_of, shapes_of(models[n])), values, strict=True))
        given = replace(specs[n], model=given_shapes(models[n]))
        own = table.assign(**_typical(specs[n].model) | columns)
        return own, given, Shapes(dict(zip(names, groups[n], strict=True)), labels)

    return [shaped(n) if n in noisy else (table, spec, Shapes()) for n, spec in enumerate(specs)]


def _typical(model: Model) -> dict[str, Any]:
    return {column_of(shape): np.mean(shape.typical) for shape in shapes_of(model)}


def _samples(
    table: pd.DataFrame, layout: Layout, model: Model, labels: pd.Series, known: Hiding | None
) -> list[TrialArrays]:
    """Some people of each group."""
    table, longest = table.assign(**_typical(model)), table["subject"].value_counts().max()
    samples = []
    for members in (labels.index[labels == name] for name in labels.unique()):
        some = members[np.arange(MOST_PEOPLE) * len(members) // MOST_PEOPLE]
        people = to_arrays(given_shapes(model), table[table["subject"].isin(some)], layout, longest)
        samples.append(known(people) if known else people)
    return samples


def _must_show_wander(spec: FitSpec) -> bool:
    """At a single target, wander is so like planning noise that it would take some of that."""
    constraints, parameters = spec.constraints, spec.model.parameters
    named = {*constraints.fix, *constraints.free, *constraints.bounds}
    is_asked = named & {WANDER_SD.name, WANDER_RETENTION.name}
    return WANDER_SD in parameters and WANDER_WIDTH not in parameters and not is_asked


def widened(
    space: Space, values: np.ndarray, ends: np.ndarray, shifts: np.ndarray, leans: np.ndarray
) -> np.ndarray:
    """The `ends`, as (row, side, parameter), with the error of the `shifts` added to each side.

    Each side then moves on by the `leans`.
    """
    box, free, sides = space.unordered(), list(space.free), np.array([[-1], [1]])
    errors = np.linalg.norm(shifts, axis=-1)[:, None, free]
    if not (errors.any() or leans.any()):
        return ends
    centre = box.unit(values[:, None])
    reach = np.hypot(box.unit(ends) - centre, Z * errors) + leans[:, free]
    wider = box.values(np.clip(np.nan_to_num(centre + sides * reach), 0, 1))
    return np.where(np.isnan(ends), np.nan, wider)


def in_own_unit(space: Space, values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The `shifts` of one row of `values`, as changes in those: (parameter, group)."""
    box, steps = space.unordered(), shifts[list(space.free)].T
    if not steps.any():
        return 0 * shifts
    centre = box.unit(values[None, None])
    up, down = (box.values(np.clip(centre + step, 0, 1))[0] for step in (steps, -steps))
    return (up - down).T / 2


def _labels(table: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """By subject: their labels in those columns that differ between people, and not within."""
    labels = table[table.columns.intersection(columns)].astype("str").fillna("")
    by_person = labels.groupby(table["subject"], sort=False)
    between = by_person.first().loc[:, by_person.nunique().max() == 1]
    return pd.Series([", ".join(row) for row in between.to_numpy()], between.index, dtype="str")
