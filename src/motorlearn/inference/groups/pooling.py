"""Fit many people at once, each on their own schedule: pooled, or with parameters that vary.

People differ, so the pooled likelihood alone would give intervals that are far too narrow. They
come from resampling the people instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import Cohort, TrialArrays
from motorlearn.engine.likelihood import Scorer, cohort_size
from motorlearn.engine.noise import least_squares_loglik, mse_from
from motorlearn.errors import InputError
from motorlearn.inference.each_person import Estimates, Fitted, estimate, predictions_without_errors
from motorlearn.inference.executor import Executor
from motorlearn.inference.groups.contrasts import Differences
from motorlearn.inference.groups.design import Design, design_of
from motorlearn.inference.groups.mixed import fit_centres, in_own_units, understatement
from motorlearn.inference.habits.drift import drifts_in
from motorlearn.inference.habits.shapes import Shapes, in_own_unit, widened, with_shapes
from motorlearn.inference.intervals import bootstrap, profile
from motorlearn.inference.intervals.uncertainty import NOT_IDENTIFIED, named_flags
from motorlearn.inference.optimize.maximize import maximize
from motorlearn.inference.optimize.objective import Objective, neighbours
from motorlearn.inference.spec import FitSpec
from motorlearn.inference.tables import (
    criteria,
    mean_squared_errors,
    parameters_table,
    predictions_table,
)
from motorlearn.models import Layout
from motorlearn.trials import describe_source

EVERYONE = "all"
LANES_AT_ONCE = 50_000
# Pooled, unlike people pass for noise, and the profile is several times too wide for a change
# within them. It is needed only along a ridge. So it counts in full if it spans this share of the
# stretched range, and in proportion below that.
RIDGE = 0.15
Score = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, ...]]


@dataclass(frozen=True)
class PooledScorer:
    """Sums of people's log-likelihoods; `who` picks a row of weights, such as one resample."""

    scorer: Scorer
    weights: np.ndarray
    # Under least squares, each person's number of measured trials.
    counts: np.ndarray | None

    def logliks(self, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self._summed(lambda *lanes: (self.scorer.logliks(*lanes),), who, values)[0]

    def differences(self, who: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        return self._summed(self.scorer.differences, who, values)

    def _summed(self, score: Score, who: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        parts = []
        at_once = max(1, LANES_AT_ONCE // self.weights.shape[1])
        for first in range(0, len(who), at_once):
            weights = self.weights[who[first : first + at_once]]
            row, person = np.nonzero(weights)
            starts = np.flatnonzero(np.diff(row, prepend=-1))
            scores, weight = score(person, values[first + row]), weights[row, person]
            if self.counts is None:
                parts.append([np.add.reduceat((s.T * weight).T, starts) for s in scores])
            else:
                parts.append(_with_one_variance(scores, weight, self.counts[person], starts))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _with_one_variance(
    scores: tuple[np.ndarray, ...], weight: np.ndarray, count: np.ndarray, starts: np.ndarray
) -> list[np.ndarray]:
    """Least squares adds people's squared errors; their own scores each have their own variance."""
    loglik, *derivatives = (score.T for score in scores)
    own = mse_from(loglik, count)
    total = np.add.reduceat(weight * count, starts)
    mse = np.add.reduceat(weight * count * own, starts, axis=-1) / total
    pooled = [np.add.reduceat(part * weight * own, starts, axis=-1) / mse for part in derivatives]
    return [part.T for part in (least_squares_loglik(total, mse), *pooled)]


class Solution(NamedTuple):
    """The last axis of each array is the parameter."""

    values: np.ndarray
    ends: np.ndarray  # of the profile likelihood's intervals
    flags: np.ndarray
    replicates: np.ndarray
    converged: bool


def fit_pooled(
    table: pd.DataFrame,
    layout: Layout,
    spec: FitSpec,
    executor: Executor,
    resamples: int = bootstrap.RESAMPLES,
    design: Design | None = None,
    plain: FitSpec | None = None,
    shapes: Shapes | None = None,
) -> Fitted:
    """The pooled fit of a model, which may be the `plain` one made to vary with a `design`.

    The `shapes` of its noise are found here, unless they were before it was made to vary.
    """
    if shapes is None:
        table, spec, shapes = with_shapes(table, layout, spec, executor)
    design, cohort = design or design_of(table), Cohort.of(spec.model, table, layout)
    if spec.model.is_random:
        return executor.map(f"Fitting {spec.model.name}", _by_runs, [(spec, cohort)])[0]
    people, strata = cohort.people, design.strata
    enough = np.bincount(strata).min() >= bootstrap.FEWEST_PEOPLE
    if not enough and (len(strata) > 1 or spec.method != "likelihood"):
        raise InputError(
            f"{describe_source(table)}: a pooled fit resamples people, and needs "
            f"{bootstrap.FEWEST_PEOPLE} in each group. Or fit one subject alone, by likelihood."
        )
    objective = _objective(spec, people, np.ones((1, len(strata))))
    weights, names = bootstrap.resample(strata, resamples, spec.seed), spec.model.parameter_names
    is_varying = {"[" in names[column] for column in objective.space.free}
    is_mixed = enough and any(is_varying)
    if not is_mixed:
        found = _shared(spec, people, weights, executor)
    elif plain and design.is_groups and all(is_varying):
        found = _groups_apart(spec, plain, people, weights, design, executor)
    else:
        task = (spec, people, np.ones(len(strata)), weights, design)
        [found] = executor.map(f"Fitting {spec.model.name}", _mixed, [task])

    parameters = parameters_table(spec, [EVERYONE], *(part[None] for part in found[:3]))
    replicates = pd.DataFrame(found.replicates, columns=names)
    differences = Differences(
        spec.model.name, parameters.set_index("parameter"), replicates, own_intervals=True
    )
    space, shifts = objective.space, shapes.shifts_of_centres(table, design, names)
    differences = differences._replace(
        shifts=pd.DataFrame(in_own_unit(space, found.values, shifts), names)
    )
    if enough:
        count, lost = design.sample
        differences = differences._replace(
            wider=bootstrap.widening(count, lost), freedom=count - lost
        )
        parameters = bootstrap.with_resampled_intervals(
            parameters, found.replicates, space, count, lost, is_mixed
        )
    if shapes.groups:
        ends = parameters[["lower", "upper"]].to_numpy().T[None]
        lower, upper = widened(
            space, found.values[None], ends, shifts[None], shapes.leans(spec.model)
        )[0]
        parameters = parameters.assign(lower=lower, upper=upper)
    return Fitted(
        parameters,
        *_fits_and_predictions(spec, cohort, objective, found),
        differences.contrasts(design),
        differences.slopes(design),
        noise=shapes.table(spec.model),
        shares=_shares(spec, cohort, found.values),
    )


def pooled_shares(
    table: pd.DataFrame, layout: Layout, spec: FitSpec, executor: Executor
) -> pd.DataFrame:
    """The `shares` of a pooled fit, without its intervals."""
    table, spec, _ = with_shapes(table, layout, replace(spec, intervals=False), executor)
    cohort = Cohort.of(spec.model, table, layout)
    [found] = executor.map(f"Fitting {spec.model.name}", estimate_pooled, [(spec, cohort.people)])
    return _shares(spec, cohort, found.values[0])


def _shares(spec: FitSpec, cohort: Cohort, values: np.ndarray) -> pd.DataFrame:
    """Each person's likelihood at the pooled values. Their criteria add up to the pooled ones."""
    n, everyone = cohort.people.counts, np.arange(len(cohort.subjects))
    scorer = Scorer(spec.model, cohort.people, spec.method)
    loglik = scorer.logliks(everyone, np.tile(values, (len(n), 1, 1)))[:, 0]
    fits = criteria(cohort.subjects, spec.model.name, n, spec.k, loglik, np.nan, True)
    penalties = criteria([EVERYONE], spec.model.name, n.sum(), spec.k, 0.0, np.nan, True).iloc[0]
    own = {c: penalties[c] * n / n.sum() - 2 * fits["loglik"] for c in ("aic", "aicc", "bic")}
    return fits.assign(**own)


@np.errstate(all="ignore")
def _by_runs(task: tuple[FitSpec, Cohort]) -> Fitted:
    """A learner that must be simulated has no intervals here: each resample would take minutes."""
    spec, cohort = replace(task[0], intervals=False), task[1]
    objective = spec.objective(cohort.people)
    best = estimate(spec, objective)
    assert objective.afresh
    loglik, error, settled = objective.afresh(best.values)
    predictions = predictions_without_errors(
        spec, cohort, best.values.repeat(len(cohort.subjects), 0)
    )
    errors, n = mean_squared_errors(cohort, predictions), int(cohort.people.measured.sum())
    mse = np.average(errors["mse"], weights=errors["count"])
    fits = criteria([EVERYONE], spec.model.name, n, spec.k, loglik, mse, best.converged & settled)
    parameters = parameters_table(spec, [EVERYONE], best.values, best.ends, best.flags)
    return Fitted(parameters, fits.assign(loglik_se=error), predictions)


def _shared(
    spec: FitSpec, people: TrialArrays, weights: np.ndarray, executor: Executor
) -> Solution:
    """One set of values for everyone, refitted to each resample of `weights`."""
    model, objective = spec.model, _objective(spec, people, np.ones((1, len(people.real))))
    [pooled] = executor.map(f"Fitting {model.name}", estimate_pooled, [(spec, people)])
    space, unit, count = objective.space, pooled.unit, len(weights)
    if not space.free:
        places = np.repeat(unit, count, axis=0)
    elif len(people.real) > 1:
        size = 2 * cohort_size(model)
        parts = [(spec, people, weights[n : n + size], unit) for n in range(0, count, size)]
        places = np.concatenate(executor.map(f"Resampling {model.name}", _refit, parts))
    else:  # one subject: the only uncertainty is that of their own trials
        # Levels soak up the slow drift that they are judged against, so its estimate is too low.
        is_drift = [parameter.family == "planning_sd" for parameter in model.parameters]
        cautious = space.unit(np.where(is_drift, pooled.ends[:, 1], pooled.values)[:, None])[:, 0]
        spread = profile.spread_at(objective, cautious).covariance()[0]
        generator = np.random.default_rng(spec.seed)
        places = np.clip(generator.multivariate_normal(unit[0], spread, 10 * count), 0, 1)
    replicates, converged = space.values(places[None])[0], bool(pooled.converged.all())
    return Solution(pooled.values[0], pooled.ends[0], pooled.flags[0], replicates, converged)


@np.errstate(all="ignore")
def _mixed(task: tuple[FitSpec, TrialArrays, np.ndarray, np.ndarray, Design]) -> Solution:
    """The mixed-effects fit of the `members`, which starts from their pooled fit."""
    spec, people, members, weights, design = task
    objective, who = _objective(spec, people, members[None]), np.flatnonzero(members)
    pooled, free = estimate(spec, objective), list(objective.space.free)
    space = objective.space if design.is_groups else in_own_units(objective.space)
    each = Objective(Scorer(spec.model, people, spec.method), who, space.take(0 * who))
    drifts = drifts_in(space) if spec.model.spread else []
    start = space.unit(pooled.values[None])[0, 0]
    drift_axes = list(map(free.index, drifts))
    centres = fit_centres(each, start, bool(design.within), drift_axes)
    values = space.values(centres.unit[None, None])[0, 0]
    # What the pooled trials do not identify stays so. Other intervals move with the estimate.
    flags = pooled.flags[0].copy()
    is_unknown = np.array([NOT_IDENTIFIED in flag for flag in flags])
    flags[free] = named_flags(space, centres.unit[None], is_unknown[None, free])[0]
    reach = pooled.ends[0] - pooled.values
    if design.within:
        lower, upper = objective.space.unordered().unit(pooled.ends)[0]
        share = np.where(flags[free] == "", np.minimum((upper - lower) / RIDGE, 1), 1)
        # The centres may lie elsewhere on the ridge, so the longer side counts on both.
        reach[:, free] = np.outer([-1, 1], share * np.abs(reach[:, free]).max(axis=0))
    moved = np.clip(values + reach, space.lower, space.upper)
    # A drift's interval moves as a variance does. As an SD it would shrink on its way to 0.
    squares = pooled.ends[0] ** 2 - pooled.values**2 + values**2
    moved[:, drifts] = np.sqrt(np.maximum(squares[:, drifts], 0))
    places = centres.reweighted(weights[:, who])
    if spec.model.spread and not design.within:
        further = understatement(each, centres, weights[:, who], drift_axes)
        places = np.clip(centres.unit + further * (places - centres.unit), 0, 1)
    replicates = space.values(places[None])[0]
    ends = np.where(is_unknown, pooled.ends[0], moved)
    return Solution(values, ends, flags, replicates, centres.converged)


def _groups_apart(
    spec: FitSpec,
    plain: FitSpec,
    people: TrialArrays,
    weights: np.ndarray,
    design: Design,
    executor: Executor,
) -> Solution:
    """Groups that share no parameter are each fitted by the plain model: quicker, and surer."""
    tasks = [
        (plain, people, row, weights, design)
        for row in np.eye(len(design.anchors))[:, design.strata]
    ]
    *parts, converged = zip(*executor.map(f"Fitting {spec.model.name}", _mixed, tasks), strict=True)
    families = pd.Series([parameter.family for parameter in spec.model.parameters])
    column = pd.Index(plain.model.parameter_names).get_indexer(families)
    group = families.groupby(families).cumcount().to_numpy()
    values, ends, flags, replicates = (np.stack(part, -1)[..., column, group] for part in parts)
    return Solution(values, ends, flags, replicates, all(converged))


def _fits_and_predictions(
    spec: FitSpec, cohort: Cohort, objective: Objective, found: Solution
) -> tuple[pd.DataFrame, pd.DataFrame]:
    space, everyone = objective.space, np.zeros(len(cohort.subjects), dtype=int)
    values = np.vstack([found.values, found.replicates])
    places = space.unit(values[None])[0] if space.free else values[:, :0]
    nearby, steps = neighbours(places[:1])
    per_step = np.atleast_2d(np.cov(places[1:].T)) / steps / steps.T
    predictions = predictions_table(
        spec, cohort, space.values(nearby)[everyone], per_step[None][everyone]
    )
    n, loglik = int(cohort.people.measured.sum()), objective.logliks(places[:1, None])[0]
    errors = mean_squared_errors(cohort, predictions)
    mse = np.average(errors["mse"], weights=errors["count"])
    fits = criteria([EVERYONE], spec.model.name, n, spec.k, loglik, mse, found.converged)
    return fits, predictions


def _objective(spec: FitSpec, people: TrialArrays, weights: np.ndarray) -> Objective:
    scatter = np.tile(np.median(people.scatter(), axis=0), (len(weights), 1))
    space = spec.constraints.space(spec.model, spec.method, scatter)
    counts = people.counts if spec.method == "least-squares" else None
    scorer = PooledScorer(Scorer(spec.model, people, spec.method), weights, counts)
    return Objective(scorer, np.arange(len(weights)), space)


@np.errstate(all="ignore")
def estimate_pooled(task: tuple[FitSpec, TrialArrays]) -> Estimates:
    spec, people = task
    return estimate(spec, _objective(spec, people, np.ones((1, len(people.real)))))


@np.errstate(all="ignore")
def _refit(task: tuple[FitSpec, TrialArrays, np.ndarray, np.ndarray]) -> np.ndarray:
    spec, people, weights, unit = task
    start = np.repeat(unit, len(weights), axis=0)
    return maximize(_objective(spec, people, weights), start, 0.01, warm_start=True).unit
