"""Estimate one group's shapes of noise, and the prior of its people's drifts.

They maximise the sum of the people's likelihoods, in which everyone has parameters of their own.
Those parameters soak up some noise. So the sum is restricted (REML): it gains half the
log-determinant of the learning parameters' covariance (Cox & Reid 1987). That term is taken as
linear in the shapes, and `drift` has its form in the drifts.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.filters import with_slopes
from motorlearn.engine.habits import FIELD_SKEW, WANDER_WIDTH, column_of, given_shapes, shapes_of
from motorlearn.inference.habits.drift import Prior, drifts_in, level, power_of, with_prior
from motorlearn.inference.intervals import uncertainty
from motorlearn.inference.optimize.maximize import best_from, maximize
from motorlearn.inference.optimize.objective import FLAT, Local, Objective
from motorlearn.inference.optimize.search import spread_points
from motorlearn.inference.optimize.shared import (
    OF_GROUP,
    OF_PERSON,
    STEPS_OF_PERSON,
    profiled,
)
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Model
from motorlearn.models.wrappers.unit_factor import assumes_factor
from motorlearn.trials.unit_factor import FIELD_RANGE

SPREAD_STARTS, STEPS_OF_GROUP = 3, 20
WIDE_WANDER = 180.0  # degrees
# The REML term and the prior's spread are found anew so many times, the first from so few people.
ROUNDS, FEW_PEOPLE = 3, 3
# Steps in the box for that term's slopes. A shape's is long, since it stands for the whole range.
SHAPE_STEP, DRIFT_STEP = 0.1, 0.005
# The prior's centre lies between no drift and three times the scatter.
LOWEST, SPAN = level(0.0), level(3.0) - level(0.0)
# Its variance is at least this, and begins at 1, which counts for so many people.
LEAST_VARIANCE, PRIOR_PEOPLE = 0.25, 2
# With no more information than this, a 95% interval spans a shape's range from either end.
UNKNOWN = 4.0
# A shape with a larger standard error, as a share of its range, is not identified.
WIDEST = 0.25
# A channel's wall gives way, and may show only this share of the force that was prepared. From
# channels alone that cannot be told from forgetting.
LEAST_CHANNEL_GAIN = 0.9
Z = special.ndtri(0.975)


class GroupNoise(NamedTuple):
    shapes: pd.DataFrame  # by name: the estimate, its interval and its flag
    prior: Prior
    errors: pd.Series  # by parameter: the SE that the doubt about all that adds, in the box
    leans: pd.DataFrame  # by parameter: how far down and up it may move, in the box, on channels
    wander: float  # the z of a score test for a wander that was left out


@np.errstate(all="ignore")
def fit_group(task: tuple[FitSpec, TrialArrays, bool, Model | None]) -> GroupNoise:
    """A task also says if channels alone are fitted, and gives any model with a left-out wander."""
    spec, people, is_channels, wandering = task
    felt = people.drive * people.normal
    if not ((felt.min(axis=1) < 0) & (felt.max(axis=1) > 0)).any():
        # In a field of one sign, a skew would be another rate.
        fix = {FIELD_SKEW.name: 0.0, **spec.constraints.fix}
        spec = replace(spec, constraints=replace(spec.constraints, fix=fix))
    group = _fitted(replace(spec, model=with_slopes(spec.model)), people)

    best, space, size = group.best, group.whole.space.take(np.arange(1)), group.size
    # Here nobody counts as pinned to a bound, since their true value may lie well inside it.
    everyone = group.of_people(best.places, best.shared)
    (_, _, information), headings, _ = profiled(everyone, 0.5 + 0 * best.places)
    covariance = np.linalg.inv(information.sum(axis=0) + UNKNOWN * np.eye(len(best.shared)))
    # People may differ in a shape, and then the spread of their own slopes is the larger error.
    pulls = (best.slopes - best.slopes.mean(axis=0)) @ covariance
    errors = np.sqrt(np.maximum(np.diag(covariance), (pulls**2).sum(axis=0)))
    ends = group.values(np.clip(best.shared + Z * errors * [[0], [-1], [1]], 0, 1))
    shapes = pd.DataFrame(ends.T, [s.name for s in group.shapes], ["estimate", "lower", "upper"])
    names = [space.parameters[column].name for column in space.free]
    place = np.r_[best.places[0], best.shared][None, : len(names)]
    is_unknown = np.r_[np.zeros(size), errors][None, : len(names)] > WIDEST
    flags = pd.Series(uncertainty.named_flags(space, place, is_unknown)[0], names)
    shapes["flag"] = flags.reindex(shapes.index, fill_value=uncertainty.FIXED)
    heading = headings.mean(axis=0)
    expected = np.einsum("ij,jk,ik->i", heading, covariance, heading)
    added = np.sqrt(np.maximum(expected, ((pulls @ heading.T) ** 2).sum(axis=0)))
    wander = group.score_for(wandering) if wandering else 0.0
    leans = group.leans() if is_channels and size else np.zeros((2, size))
    added, leans = pd.Series(added, names[:size]), pd.DataFrame(leans.T, names[:size])
    return GroupNoise(shapes, group.prior(best.shared), added, leans, wander)


def _fitted(spec: FitSpec, people: TrialArrays) -> "_Group":
    """A hand that wanders at each target, and one that wanders as a whole, are separate optima."""
    space = spec.space(people.scatter())
    starts = [space.typical_values()]
    for column in space.free:
        if space.parameters[column].name == WANDER_WIDTH.name:
            starts.append(starts[0].copy())
            starts[-1][..., column] = WIDE_WANDER
    groups = [_Group(spec, people, start) for start in starts]
    for group in groups:
        group.improve()
    best = max(groups, key=_Group.loglik) if len(groups) > 1 else groups[0]
    for _ in range(ROUNDS - 1):
        best.improve()
    return best


class _Best(NamedTuple):
    """`shared` is the group's place: the free shapes, and then the prior's centres."""

    total: float
    shared: np.ndarray
    slopes: np.ndarray  # (person, shared)
    places: np.ndarray  # (person, axis)
    headings: np.ndarray  # (person, axis, shared): how a person's place follows the group's
    variances: np.ndarray  # (person, axis)


class _Group:
    """The group's log-likelihood as a function of what it shares, with each person refitted."""

    def __init__(self, spec: FitSpec, people: TrialArrays, start: np.ndarray) -> None:
        self.spec, self.people = replace(spec, model=given_shapes(spec.model)), people
        self.whole, self.shapes = spec.objective(people), shapes_of(spec.model)
        space, count = self.whole.space, len(people.real)
        # The shapes are the last parameters.
        self.size = size = sum(space.parameters[c] not in self.shapes for c in space.free)
        drifts = drifts_in(space)
        self.axes = [space.free.index(column) for column in drifts]
        low, high = (level((side / space.scale)[:, drifts]) for side in (space.lower, space.upper))
        self.low, self.span, self.precision = low, high - low, np.ones(len(drifts))
        self.weight = np.zeros(len(drifts))

        typical = space.unit(start)[:, 0]
        shared = np.r_[typical[0, size:], (self._levels(typical)[0] - LOWEST) / SPAN].clip(0, 1)
        places, self.tilt = typical[:, :size], np.zeros(len(shared))
        if size:
            each = self._each(shared)
            starts = spread_points(each.space, SPREAD_STARTS, spec.seed)
            starts = np.concatenate([places[:, None], starts], axis=1)
            places = best_from(each, starts, 10 * OF_PERSON).unit
        slopes, headings = np.zeros((count, len(shared))), np.zeros((count, size, len(shared)))
        self.best = _Best(-np.inf, shared, slopes, places, headings, 0 * places)

    def values(self, shared: np.ndarray) -> np.ndarray:
        """From places of (any, shared) to values of (any, shape)."""
        space = self.whole.space.take(np.arange(1))
        unit = np.hstack([np.zeros((len(shared), self.size)), shared])[:, : len(space.free)]
        return space.values(unit[None])[0, :, -len(self.shapes) :]

    def prior(self, shared: np.ndarray) -> Prior:
        return Prior(
            LOWEST + SPAN * shared[len(shared) - len(self.axes) :], self.precision, self.weight
        )

    def improve(self) -> None:
        if len(shared := self.best.shared):
            self._renew()
            maximize(self, shared[None], OF_GROUP, warm_start=True, most_steps=STEPS_OF_GROUP)

    def loglik(self) -> float:
        """Without the prior and the REML term, which differ from one start to another."""
        objective = self.spec.objective(self._people_at(self.best.shared))
        return np.maximum(objective.local(self.best.places).loglik, -1e9).sum()

    def _renew(self) -> None:
        """Find the REML term's slopes, and the prior's spread, at the best place so far."""
        best, (tilt, self.weight) = self.best, self._restriction()
        if best.total > -np.inf:
            # MacKay's update: the squared distances, over the number that the data decide.
            levels = self._levels(best.places)
            decided = 1 - best.variances[:, self.axes] * self.span**2 * self.precision
            squares = ((levels - levels.mean(axis=0)) ** 2).sum(axis=0)
            variance = (squares + PRIOR_PEOPLE) / (decided.clip(0).sum(axis=0) + PRIOR_PEOPLE)
            self.precision, tilt = 1 / np.maximum(variance, LEAST_VARIANCE), (self.tilt + tilt) / 2
        self.tilt, self.best = tilt, best._replace(total=-np.inf)

    def take(self, rows: np.ndarray) -> "_Group":
        return self

    def local(self, unit: np.ndarray) -> Local:
        shared, best = unit[0].copy(), self.best
        places = np.clip(best.places + best.headings @ (shared - best.shared), 0, 1)
        if self.size:
            each = self._each(shared)
            places = maximize(
                each, places, OF_PERSON, warm_start=True, most_steps=STEPS_OF_PERSON
            ).unit
        everyone = self.of_people(places, shared)
        (loglik, slopes, information), headings, variances = profiled(everyone, places)
        slopes, curvature = slopes + self.tilt, information.sum(axis=0)
        # Someone whom the learner cannot follow at all says nothing of the noise.
        total = np.where(np.isfinite(loglik), loglik + self.tilt @ shared, -1e9).sum()
        if total > best.total:
            self.best = _Best(total, shared, slopes, places, headings, variances)
        return Local(np.array([total]), slopes.sum(axis=0)[None], curvature[None])

    def score_for(self, wandering: Model) -> float:
        """Of a model with one more noise, at its last axis, which is 0 so far."""
        best, spec = self.best, replace(self.spec, model=with_slopes(given_shapes(wandering)))
        prior = self.prior(best.shared)
        extra = (0.0, 0.0, prior.weight.sum())  # it soaks up as planning noise does
        both = Prior(*map(np.append, prior, extra))
        objective = with_prior(spec.objective(self._people_at(best.shared)), both)
        local = objective.local(np.pad(best.places, ((0, 0), (0, 1))))
        _, slopes, information = profiled(
            self._with_centres(local, best.places, prior), best.places
        )[0]
        covariance = np.linalg.inv(information.sum(axis=0) + FLAT * np.eye(slopes.shape[1]))
        return covariance[0] @ slopes.sum(axis=0) / np.sqrt(covariance[0, 0])

    def leans(self) -> np.ndarray:
        """How far down and up people's learning moves, if channels misstate what they make up."""
        best, people = self.best, self._people_at(self.best.shared)
        space, scales = self._each(best.shared).space, [1 / LEAST_CHANNEL_GAIN]
        if assumes_factor(self.spec.model):
            scales = [1 / size for size in FIELD_RANGE]

        def places(scale: float) -> np.ndarray:
            scaled = self.spec.objective(people._replace(observed=people.observed * scale))
            each = with_prior(scaled, self.prior(best.shared))
            unit = maximize(each, best.places, OF_PERSON, warm_start=True).unit
            return space.unordered().unit(space.values(unit[:, None]))[:, 0]

        moves = np.median(np.array([*map(places, scales)]) - places(1), axis=1)
        learns = [not space.parameters[column].is_noise for column in space.free]
        return np.array([(-moves).max(axis=0), moves.max(axis=0)]).clip(0) * learns

    def of_people(self, places: np.ndarray, shared: np.ndarray) -> Local:
        """Each person's log density, over their own axes and then the group's."""
        shapes = np.tile(shared[: len(shared) - len(self.axes)], (len(places), 1))
        local = with_prior(self.whole, self.prior(shared)).local(np.hstack([places, shapes]))
        return self._with_centres(local, places, self.prior(shared))

    def _with_centres(self, local: Local, places: np.ndarray, prior: Prior) -> Local:
        """With the prior's centres as the last axes."""
        (loglik, slope, information), drifts = local, len(self.axes)
        # The prior is quadratic in a person's level and its centre.
        pulls = (self._levels(places) - prior.centre) * prior.precision
        information = np.pad(information, ((0, 0), (0, drifts), (0, drifts)))
        centres = slope.shape[1] + np.arange(drifts)
        information[:, centres, centres] = prior.precision * SPAN**2
        cross = -prior.precision * SPAN * self.span
        information[:, centres, self.axes] = information[:, self.axes, centres] = cross
        return Local(loglik, np.hstack([slope, pulls * SPAN]), information)

    def _restriction(self) -> tuple[np.ndarray, np.ndarray]:
        """The REML term's slopes in what is shared, and its weights in the prior.

        Both are medians over a few people, at their own learning and the group's mean drift.
        """
        best, space, count = self.best, self.whole.space, len(self.best.places)
        few, shapes = (
            np.unique(np.arange(FEW_PEOPLE) * count // FEW_PEOPLE),
            len(space.free) - self.size,
        )
        places = np.hstack([best.places, np.tile(best.shared[:shapes], (count, 1))])
        places[:, self.axes] = places[:, self.axes].mean(axis=0)
        axes = [*range(self.size, len(space.free)), *self.axes]
        steps = np.r_[[SHAPE_STEP] * shapes, [DRIFT_STEP] * len(self.axes)]
        steps = np.where(places[0, axes] > 0.5, -steps, steps)
        moves = np.vstack([0 * places[0], np.eye(len(space.free))[axes] * steps[:, None]])
        nearby = np.concatenate(places[few] + moves[:, None])
        information = self.whole.take(np.tile(few, len(moves))).local(nearby).information
        learns = np.flatnonzero([not space.parameters[column].is_noise for column in space.free])
        information = information[:, learns][:, :, learns] + FLAT * np.eye(len(learns))
        terms = -0.5 * np.linalg.slogdet(information)[1].reshape(len(moves), -1)
        tilt, of_drifts = np.split(np.median(terms[1:] - terms[0], axis=1) / steps, [shapes])

        stretched = np.exp(self._levels(places)[0])
        per_variance = np.maximum(of_drifts / self.span[0] / stretched, 0)
        power, variances = power_of(space), stretched - np.exp(LOWEST)
        left = max(power - per_variance @ variances, 0.1 * power, 1e-9)
        return np.pad(tilt, (0, len(self.axes))), per_variance / left

    def _levels(self, places: np.ndarray) -> np.ndarray:
        return self.low + self.span * places[:, self.axes]

    def _each(self, shared: np.ndarray) -> Objective:
        return with_prior(self.spec.objective(self._people_at(shared)), self.prior(shared))

    def _people_at(self, shared: np.ndarray) -> TrialArrays:
        values, ones = self.values(shared[None])[0], np.ones(self.people.real.shape)
        columns = {column_of(s): x * ones for s, x in zip(self.shapes, values, strict=True)}
        return self.people._replace(trial=self.people.trial.with_columns(columns))
