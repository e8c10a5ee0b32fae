"""What a learner without an effect would have done on each person's very trials.

Fits are by least squares, since only the noise-free curve is wanted: it is the mean response of a
linear learner whatever its noises are. Each person also has a constant bias at each target.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.evaluate import simulated
from motorlearn.engine.simulate import Draws, draw_noise
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.inference.optimize.maximize import best_from, maximize
from motorlearn.inference.optimize.objective import Objective
from motorlearn.inference.optimize.pooling import pooled
from motorlearn.inference.optimize.space import Space
from motorlearn.models import Model
from motorlearn.models.combinations import relevance, saturating
from motorlearn.models.learners.single_rate import single_rate
from motorlearn.models.learners.two_rate import two_rate
from motorlearn.models.wrappers.generalisation import generalising
from motorlearn.models.wrappers.visits import with_carry_over
from motorlearn.trials.design.phases import in_sectors
from motorlearn.trials.design.visits import starts_visit

ONE_RATE = (single_rate, saturating, relevance)
IGNORE_TIME = (*ONE_RATE, two_rate)
FEWEST_MEASURED = 10
# More targets than this are rounded to so many directions.
MOST_TARGETS = 24
# Tolerances in log-likelihood: to choose a learner, and to finish the chosen one.
ROUGH, FINE = 0.1, 1e-3
WARM: dict[str, Any] = {"warm_start": True, "most_steps": 40}
# A bias that the trials say little about stays within a few times the noise of a response.
BIAS_IN_SDS = 3
# A curve that misses by less than this share of the responses differs only by the search's error.
EXACT = 1e-3


class Curve(NamedTuple):
    """A response per row of the table; empty for people with too few measured trials."""

    learner: str
    response: np.ndarray


class Fit(NamedTuple):
    """Arrays with a row per person."""

    unit: np.ndarray
    loglik: np.ndarray
    biases: np.ndarray  # (person, target)


class PlainLearners:
    """The plain learners of one trial table. Each is fitted when it is first needed."""

    def __init__(self, table: pd.DataFrame) -> None:
        target = in_sectors(table["target"], MOST_TARGETS, 360 / MOST_TARGETS)
        table = table.assign(target=target)
        self._layout = layout_of(table)
        # These stand in for people who save nothing, and such people may still forget overnight.
        has_visits = starts_visit(table).any()
        self.one_rate = [with_carry_over(m, held=False) if has_visits else m for m in ONE_RATE]
        self._people = to_arrays(self.one_rate[0], table, self._layout)
        self._target = np.zeros(self._people.real.shape, dtype=int)
        self._target[self._people.real] = pd.factorize(target)[0]
        self._scatter = self._people.scatter()
        self._who = np.arange(len(self._scatter))
        self._is_fitted = self._people.counts >= FEWEST_MEASURED
        self._rough: dict[Model, Fit] = {}
        self._fine: dict[Model, Fit] = {}

    def each(self, learners: Sequence[Model]) -> Curve:
        """The learner that suits the people best by BIC, with each person's own parameters."""
        model, fit = self._best(learners)
        values = self._space(model).values(fit.unit[:, None])[:, 0]
        return self._curve(model, values, fit.biases)

    @np.errstate(all="ignore")
    def common(self, learners: Sequence[Model]) -> Curve:
        """That learner with one set of parameters, which absorbs no difference between people."""
        model, fit = self._best(learners)
        who = self._who[self._is_fitted] if self._is_fitted.any() else self._who
        space = Constraints().space(model, "least-squares", np.median(self._scatter, axis=0)[None])
        weights = 1.0 * np.isin(self._who, who)[None]
        unbiased = self._unbiased(fit.biases)
        everyone = pooled(model, unbiased, weights, space, "least-squares", one_variance=False)
        start = np.median(fit.unit[who], axis=0)[None]
        unit = maximize(everyone, start, FINE, **WARM).unit
        values = np.repeat(space.values(unit[:, None])[0], len(self._who), axis=0)
        return self._curve(model, values, fit.biases)

    @np.errstate(all="ignore")
    def _best(self, learners: Sequence[Model]) -> tuple[Model, Fit]:
        counts = self._people.counts[self._is_fitted]

        def bic(model: Model) -> float:
            if model not in self._rough:
                self._rough[model] = self._fit(model, self._first.biases, self._starts(model))
            fit = self._rough[model]
            return (fit.unit.shape[1] * np.log(counts) - 2 * fit.loglik[self._is_fitted]).sum()

        model = min(map(self._suited, learners), key=bic)
        if model not in self._fine:
            rough = self._rough[model]
            self._fine[model] = self._fit(
                model, self._biases(model, rough), rough.unit[:, None], FINE
            )
        return model, self._fine[model]

    def _suited(self, learner: Model) -> Model:
        spreads = len(self._layout.targets) > 1
        return (generalising(learner) if spreads else learner).on(self._layout)

    def _space(self, model: Model) -> Space:
        return Constraints().space(model, "least-squares", self._scatter)

    @cached_property
    def _first(self) -> Fit:
        """The simplest learner, with the biases that it leaves. The others start from these."""
        model = self._suited(single_rate)
        space = self._space(model)
        typical = np.array([parameter.typical for parameter in model.parameters]).T
        starts = space.unit(typical * space.scale[:, None])
        fit = self._fit(model, np.zeros((len(self._who), self._target.max() + 1)), starts)
        return fit._replace(biases=self._biases(model, fit))

    def _starts(self, model: Model) -> np.ndarray:
        """Typical values, but for the parameters that the simplest learner has too."""
        simplest, space = self._suited(single_rate), self._space(model)
        found = self._space(simplest).values(self._first.unit[:, None])[:, 0]
        values = space.scale * [np.mean(parameter.typical) for parameter in model.parameters]
        for name, column in zip(simplest.parameter_names, found.T, strict=True):
            if name in model.parameter_names:
                values[:, model.parameter_names.index(name)] = column
        return space.unit(values[:, None])

    def _unbiased(self, biases: np.ndarray) -> TrialArrays:
        """A bias adds to the response, and so takes as much from the error."""
        people, bias = self._people, np.take_along_axis(biases, self._target, axis=1)
        return people._replace(
            observed=people.observed - people.measured * bias[..., None],
            drive=people.drive - people.normal * bias,
        )

    def _fit(
        self, model: Model, biases: np.ndarray, starts: np.ndarray, tolerance: float = ROUGH
    ) -> Fit:
        """The best optimum from starts of (person, start, free parameter)."""
        objective = Objective.of(model, self._unbiased(biases), self._space(model), "least-squares")
        best = best_from(objective, starts, tolerance, incumbents=None, **WARM)
        return Fit(best.unit, best.loglik, biases)

    def _responses(
        self, model: Model, values: np.ndarray, person: int, biases: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One person's noise-free responses, and their slopes in each bias as (trial, target)."""
        step = 1e-4 * self._scatter[person, 0]
        nearby = biases + step * np.eye(len(biases) + 1, len(biases), k=-1)
        # The biases take the place of the execution noise, which the learner sees as error.
        planning, _ = draw_noise(model, 0, len(nearby), self._target.shape[1])
        named = dict(zip(model.parameter_names, values, strict=True))
        named |= {"planning_sd": 0.0, "execution_sd": 1.0}
        draws = Draws(planning, nearby[:, self._target[person], None])
        runs = simulated(model, np.array(list(named.values())), self._people.take(person), draws)
        return runs[0, :, 0], (runs[1:] - runs[0])[..., 0].T / step

    def _biases(self, model: Model, fit: Fit) -> np.ndarray:
        """Each person's bias at each target, given their learner.

        The mean over the trained targets comes from the baseline alone. From all trials it would
        take a lasting memory for a bias.
        """
        values = self._space(model).values(fit.unit[:, None])[:, 0]
        biases, ridge = np.zeros_like(fit.biases), BIAS_IN_SDS**-2.0
        for person in np.flatnonzero(self._is_fitted).tolist():
            trials, before = self._people.take(person), fit.biases[person]
            curve, slopes = self._responses(model, values[person], person, before)
            slopes = slopes * trials.measured
            left = trials.observed[:, 0] - curve + slopes @ before
            found = np.linalg.solve(
                slopes.T @ slopes + ridge * np.eye(len(before)), slopes.T @ left
            )
            is_driven = trials.drive != 0
            trained = np.isin(np.arange(len(before)), self._target[person][is_driven])
            if trained.any():
                found -= found[trained].mean() * trained
                slope = (slopes @ trained) * (is_driven.cumsum() == 0)
                found += slope @ (left - slopes @ found) / (slope @ slope + ridge) * trained
            biases[person] = np.nan_to_num(found)
        return biases

    def _curve(self, model: Model, values: np.ndarray, biases: np.ndarray) -> Curve:
        people = self._people
        curves = np.full(people.real.shape, np.nan)
        for person in np.flatnonzero(self._is_fitted).tolist():
            curves[person] = self._responses(model, values[person], person, biases[person])[0]
        response, measured = people.observed[..., 0], people.measured[..., 0]
        misses = np.linalg.norm((response - curves) * measured, axis=1)
        is_exact = misses <= EXACT * np.linalg.norm(response, axis=1)
        curves = np.where(is_exact[:, None] & (measured > 0), response, curves)
        return Curve(model.name, curves[people.real])
