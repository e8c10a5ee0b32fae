"""Fit one model to every person of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import Cohort, TrialArrays, cohorts
from motorlearn.engine.likelihood import cohort_size
from motorlearn.inference.executor import Executor
from motorlearn.inference.habits.drift import Prior, with_prior
from motorlearn.inference.habits.shapes import widened, with_shapes
from motorlearn.inference.intervals import profile, uncertainty
from motorlearn.inference.optimize.objective import Objective, neighbours
from motorlearn.inference.optimize.search import search
from motorlearn.inference.spec import FitSpec
from motorlearn.inference.tables import (
    criteria,
    mean_squared_errors,
    parameters_table,
    predictions_table,
)
from motorlearn.models import Layout

SHORT = 384  # trials a person


class Estimates(NamedTuple):
    """Arrays with a row per problem."""

    unit: np.ndarray
    loglik: np.ndarray
    converged: np.ndarray | np.bool_
    values: np.ndarray
    ends: np.ndarray  # (row, side, parameter)
    flags: np.ndarray
    covariance: np.ndarray  # of `unit`


class Fitted(NamedTuple):
    """The tables of `FitResult`. `predictions` is indexed by the rows of the trial table."""

    parameters: pd.DataFrame
    fits: pd.DataFrame
    predictions: pd.DataFrame
    contrasts: pd.DataFrame | None = None
    slopes: pd.DataFrame | None = None
    gaps: pd.DataFrame | None = None
    population: pd.DataFrame | None = None
    diagnostics: pd.DataFrame | None = None
    posterior: Any = None
    noise: pd.DataFrame | None = None
    shares: pd.DataFrame | None = None  # of a pooled fit: each person's part of `fits`

    @classmethod
    def joined(cls, parts: Sequence["Fitted"]) -> "Fitted":
        """The fits of different people to one model, as one."""
        return cls(*(pd.concat(tables) for tables in zip(*(p[:3] for p in parts), strict=True)))


def fit_people(table: pd.DataFrame, layout: Layout, spec: FitSpec, executor: Executor) -> Fitted:
    """Everyone in the table must have `spec.fewest_trials` measured trials."""
    noisy = replace(spec, model=spec.person, method="likelihood") if spec.person else spec
    table, noisy, shapes = with_shapes(table, layout, noisy, executor)
    spec = replace(spec, person=noisy.model) if spec.person else noisy
    size = cohort_size(spec.model, are_short=len(table) <= SHORT * table["subject"].nunique())
    tasks = []
    for cohort in cohorts(noisy.model, table, layout, size):
        groups = shapes.membership(cohort.subjects)
        shifts = shapes.shifts(spec.model.parameter_names, groups[:, None])
        tasks.append((spec, cohort, shapes.prior(groups), shifts, shapes.leans(spec.model)))
    fitted = Fitted.joined(executor.map(f"Fitting {spec.model.name}", _fit_cohort, tasks))
    return fitted._replace(noise=shapes.table(spec.model))


def estimate(spec: FitSpec, objective: Objective, people: TrialArrays | None = None) -> Estimates:
    """Search, then find intervals. Least squares needs the rows' `people` to get them right."""
    found = search(objective, spec.seed)
    unit, free = found.best.unit, list(objective.space.free)
    values = objective.space.values(unit[:, None])[:, 0]
    ends = np.stack([values, values], axis=1)
    flags = np.full(values.shape, uncertainty.FIXED, dtype=object)
    ends[..., free], flags[:, free] = np.nan, ""
    covariance = np.full((*unit.shape, len(free)), np.nan)
    if spec.intervals and free and objective.has_intervals:
        spread = profile.spread_at(objective, unit)
        covariance, reach = spread.covariance(), np.full(unit.shape, np.sqrt(spec.cut_off))
        if spec.method == "least-squares" and people is not None:
            naive = spread.unordered(covariance)
            covariance = uncertainty.least_squares_covariance(
                spec.model, spec.person or spec.model, people, objective, unit, spread, spec.seed
            )
            widening = np.einsum("rii->ri", spread.unordered(covariance) / naive)
            reach *= np.sqrt(np.nan_to_num(widening, nan=1.0))
        ends[..., free] = profile.intervals(objective, found, reach, spread)
        flags[:, free] = uncertainty.flags(objective, found, ends[..., free], spread)
    return Estimates(*found.best, values, ends, flags, covariance)


def predictions_without_errors(spec: FitSpec, cohort: Cohort, values: np.ndarray) -> pd.DataFrame:
    """The mean of random runs has no slopes, from which its standard error could follow."""
    table = predictions_table(spec, cohort, values[:, None], np.zeros((len(values), 0, 0)))
    return table.assign(**{name: np.nan for name in table if str(name).endswith("_se")})


# A learner that explodes somewhere in its range gives infinities there, which the search avoids.
@np.errstate(all="ignore")
def _fit_cohort(task: tuple[FitSpec, Cohort, Prior | None, np.ndarray, np.ndarray]) -> Fitted:
    spec, cohort, prior, shifts, leans = task
    objective = spec.objective(cohort.people)
    if spec.method == "likelihood" and prior:
        best = estimate(spec, with_prior(objective, prior))
        best = best._replace(
            loglik=objective.logliks(best.unit[:, None])[:, 0],
            ends=widened(objective.space, best.values, best.ends, shifts, leans),
        )
    else:
        best = estimate(spec, objective, cohort.people)
    nearby, steps = neighbours(best.unit)
    per_step = uncertainty.BARTLETT * best.covariance / steps[:, None] / steps[:, :, None]
    if spec.model.is_random:
        predictions = predictions_without_errors(spec, cohort, best.values)
    else:
        predictions = predictions_table(spec, cohort, objective.space.values(nearby), per_step)
    n = cohort.people.counts
    mse = mean_squared_errors(cohort, predictions)["mse"]
    afresh = objective.afresh
    loglik, error, settled = afresh(best.values) if afresh else (best.loglik, 0, True)
    converged = best.converged & settled
    fits = criteria(cohort.subjects, spec.model.name, n, spec.k, loglik, mse, converged)
    parameters = parameters_table(spec, cohort.subjects, best.values, best.ends, best.flags)
    return Fitted(
        parameters[parameters["subject"].isin(fits["subject"][fits["loglik"].notna()])],
        fits.assign(loglik_se=error) if afresh else fits,
        predictions if spec.predictions else predictions.iloc[:0].copy(),
    )
