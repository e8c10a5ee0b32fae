"""Maximise the sum of people's log-likelihoods, where they have some parameters in common.

Each axis of the box has a *spread*. At 0 everyone shares one place on it, and at infinity each has
their own. In between, people's places have a normal prior with that SD, around a shared centre.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from motorlearn.inference.optimize.maximize import best_of_each, maximize
from motorlearn.inference.optimize.objective import FLAT, Local, Objective

# Tolerances in log-likelihood, and limits on the steps, for each person and for the group.
OF_PERSON, OF_GROUP, STEPS_OF_PERSON, MOST_STEPS = 0.03, 0.1, 4, 50


class SharedFit(NamedTuple):
    unit: np.ndarray  # (person, axis)
    loglik: float  # with the prior's
    converged: bool


def fit_shared(objective: Objective, spreads: np.ndarray, starts: np.ndarray) -> SharedFit:
    """`starts` are (person, start, axis), and what is shared sets out from the first.

    Everyone must have the same bounds on those axes. Each step along them refits every person.
    """
    (people, count, size), everyone = starts.shape, _WithCentres(objective, spreads)
    is_shared, starts = everyone.is_shared, everyone.extended(starts)
    shared = starts[0, 0, is_shared]
    found = maximize(
        _Own(everyone.take(np.arange(people).repeat(count)), shared),
        starts[..., ~is_shared].reshape(people * count, -1),
        10 * OF_PERSON,
        warm_start=count == 1,
        incumbents=lambda unit, loglik: best_of_each(count, unit, loglik),
    )
    group = _Group(everyone, best_of_each(count, *found[:2]).unit[::count], shared)
    best = maximize(group, shared[None], OF_GROUP, warm_start=True, most_steps=MOST_STEPS)
    unit = _joined(is_shared, group.own, group.shared)[:, :size]
    return SharedFit(unit, group.total, bool(best.converged.all()))


def profiled(local: Local, places: np.ndarray) -> tuple[Local, np.ndarray, np.ndarray]:
    """Over the later axes alone, if each person's first ones, at `places`, move to make up.

    Also gives how the first follow the later ones, and their variances.
    """
    size, (loglik, slope, information) = places.shape[1], local
    own, cross = slope[:, :size], information[:, :size, size:]
    is_pinned = ((places <= 0) & (own <= 0)) | ((places >= 1) & (own >= 0))
    added = np.where(is_pinned, 1e12, FLAT)[:, None] * np.eye(size)
    covariance = np.linalg.inv(information[:, :size, :size] * (1 + 1e-12 * np.eye(size)) + added)
    headings = -covariance @ cross
    slope = slope[:, size:] + np.einsum("ri,rij->rj", own, headings)
    later = Local(loglik, slope, information[:, size:, size:] + cross.mT @ headings)
    return later, headings, np.einsum("rii->ri", covariance)


@dataclass(frozen=True)
class _WithCentres:
    """Each person's log density, over the objective's axes and then the priors' centres."""

    objective: Objective
    spreads: np.ndarray

    @property
    def axes(self) -> np.ndarray:
        return np.flatnonzero((self.spreads > 0) & (self.spreads < np.inf))

    @property
    def is_shared(self) -> np.ndarray:
        return np.r_[self.spreads == 0, np.ones(len(self.axes), dtype=bool)]

    def extended(self, unit: np.ndarray) -> np.ndarray:
        places = unit[..., self.axes]
        return np.concatenate([unit, 0 * places + places.mean(axis=0)], axis=-1)

    def take(self, rows: np.ndarray) -> "_WithCentres":
        return replace(self, objective=self.objective.take(rows))

    def local(self, unit: np.ndarray) -> Local:
        size, eye = len(self.spreads), np.eye(unit.shape[1])
        loglik, slope, information = self.objective.local(unit[:, :size])
        to_scores = (eye[self.axes] - eye[size:]) / self.spreads[self.axes, None]
        scores, ours = unit @ to_scores.T, eye[:size]
        return Local(
            loglik - (scores**2).sum(axis=1) / 2,
            slope @ ours - scores @ to_scores,
            ours.T @ information @ ours + to_scores.T @ to_scores,
        )


@dataclass(frozen=True)
class _Own:
    """Each person's problem, while what is shared stands still."""

    everyone: _WithCentres
    shared: np.ndarray

    def take(self, rows: np.ndarray) -> "_Own":
        return replace(self, everyone=self.everyone.take(rows))

    def local(self, unit: np.ndarray) -> Local:
        is_shared = self.everyone.is_shared
        local = self.everyone.local(_joined(is_shared, unit, self.shared))
        return _along(local, np.flatnonzero(~is_shared))


@dataclass
class _Group:
    """The summed log density over what is shared. Its fields follow the best place so far."""

    everyone: _WithCentres
    own: np.ndarray
    shared: np.ndarray
    total: float = -np.inf
    headings: np.ndarray | float = 0.0

    def take(self, rows: np.ndarray) -> "_Group":
        return self

    def local(self, unit: np.ndarray) -> Local:
        shared, is_shared = unit[0].copy(), self.everyone.is_shared
        own = np.clip(self.own + (self.headings * (shared - self.shared)).sum(axis=-1), 0, 1)
        each = _Own(self.everyone, shared)
        own = maximize(each, own, OF_PERSON, warm_start=True, most_steps=STEPS_OF_PERSON).unit
        local = _own_first(self.everyone.local(_joined(is_shared, own, shared)), is_shared)
        (loglik, slopes, information), headings, _ = profiled(local, own)
        if (total := loglik.sum()) > self.total:
            self.own, self.shared, self.total, self.headings = own, shared, total, headings
        return Local(np.array([total]), slopes.sum(axis=0)[None], information.sum(axis=0)[None])


def _joined(is_shared: np.ndarray, own: np.ndarray, shared: np.ndarray) -> np.ndarray:
    unit = np.empty((len(own), len(is_shared)))
    unit[:, ~is_shared], unit[:, is_shared] = own, shared
    return unit


def _own_first(local: Local, is_shared: np.ndarray) -> Local:
    return _along(local, np.argsort(is_shared, kind="stable"))


def _along(local: Local, axes: np.ndarray) -> Local:
    return Local(local.loglik, local.slope[:, axes], local.information[:, axes][:, :, axes])
