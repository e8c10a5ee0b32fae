"""Fit a family to some of each person's trials, and predict the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import TrialArrays
from motorlearn.families.family import Combination, Family, Member
from motorlearn.inference.executor import Executor
from motorlearn.inference.optimize.objective import Objective
from motorlearn.inference.optimize.search import spread_points
from motorlearn.inference.optimize.shared import fit_shared

# Trials are dealt into folds in runs of this many, since neighbours have much in common.
FOLDS, RUN = 3, 4
SPREAD_STARTS = 5


class Fit(NamedTuple):
    values: pd.DataFrame  # a row per person, and a column per parameter
    loglik: float  # of the trials that were fitted
    held_out: np.ndarray  # each person's log-likelihood on the others
    converged: bool


@dataclass(frozen=True)
class Task:
    """One fit. It sets out from the `known` values of other combinations, the likeliest first."""

    combination: Combination
    people: TrialArrays
    is_fitted: np.ndarray
    scatter: np.ndarray
    known: Sequence[pd.DataFrame] = ()
    held: Mapping[str, float] = field(default_factory=dict)

    def objective(self, is_scored: np.ndarray) -> Objective:
        return self.combination.objective(self.people, is_scored, self.scatter)

    @np.errstate(all="ignore")
    def run(self) -> Fit:
        objective, names = self.objective(self.is_fitted), self.combination.model.parameter_names
        space, count = objective.space, len(objective.who)
        for name, value in self.held.items():
            space = space.holding(np.full(count, names.index(name)), np.full(count, value))
        typical = pd.DataFrame(space.typical_values()[:, 0], columns=names)
        values = [own.reindex(columns=names).fillna(typical) for own in self.known or [typical]]
        starts = space.unit(np.stack(values, axis=1))
        if not self.known:
            spread = spread_points(space, SPREAD_STARTS, self.combination.spec.seed)
            starts = np.concatenate([starts, spread], axis=1)
        spreads = self.combination.spreads(objective.space)
        best = fit_shared(replace(objective, space=space), spreads, starts)
        found = pd.DataFrame(space.values(best.unit[:, None])[:, 0], columns=names)
        # The slopes are not needed, but a program without them would have to be compiled too.
        unit = objective.space.unit(found.to_numpy()[:, None])[:, 0]
        held_out = self.objective(~self.is_fitted).local(unit).loglik
        return Fit(found, best.loglik, held_out, best.converged)


def dealt(people: TrialArrays, seed: int) -> np.ndarray:
    """The fold of each trial, as (person, trial). Each fold gets one of every few runs.

    The first run is in none, and so is always fitted. Before any drift there is only execution
    noise, which a fit to the later trials alone may put at 0.
    """
    run = (people.measured.any(axis=2).cumsum(axis=1) - 1).clip(0) // RUN
    turns = np.random.default_rng(seed).random((len(run), run.max() // FOLDS + 1, FOLDS))
    folds = np.take_along_axis(turns.argsort().reshape(len(run), -1), run, axis=1)
    return np.where(run > 0, folds, -1)


def cross_validate(family: Family, seed: int, executor: Executor) -> dict[Member, list[Fit]]:
    """A fit for each fold. No fit sets out from one that has seen its held-out trials."""
    whole = {member: on_all_trials(family, member) for member in family.combinations}
    fullest, fold = family.fullest, dealt(whole[family.fullest].people, seed)
    fits: dict[tuple[Member, int], Fit] = {}

    def fit_from(label: str, sources: Mapping[Member, Sequence[Member]]) -> None:
        cells = [(member, n) for n in range(FOLDS) for member in sources]
        tasks = [
            replace(whole[m], is_fitted=fold != n, known=_likeliest(fits, sources[m], n))
            for m, n in cells
        ]
        for cell, fit in zip(cells, executor.map(label, Task.run, tasks), strict=True):
            fits[cell] = max(fit, fits.get(cell, fit), key=lambda one: one.loglik)

    for size, members in groupby(whole, key=lambda member: len(member.parts)):
        parents = {member: [*map(member.without, member.parts)] for member in members}
        fit_from(f"Fitting with {size} of the parts", parents)
    # A better optimum that only the fullest had found would pass for the work of a part.
    lacking = [*map(fullest.without, fullest.parts)]
    fit_from("Fitting without each part", {member: [fullest, member] for member in lacking})
    return {member: [fits[member, n] for n in range(FOLDS)] for member in whole}


def on_all_trials(family: Family, member: Member, known: Sequence[Fit] = ()) -> Task:
    combination = family.combinations[member]
    people = combination.people(family.table)
    # One scatter for everyone, so that a parameter in the responses' unit has one range.
    scatter = np.median(people.scatter(), axis=0)
    return Task(combination, people, people.real, scatter, [fit.values for fit in known])


def _likeliest(
    fits: Mapping[tuple[Member, int], Fit], members: Sequence[Member], fold: int
) -> list[pd.DataFrame]:
    known = sorted((fits[member, fold] for member in members), key=lambda fit: -fit.loglik)
    return [fit.values for fit in known[:2]]
