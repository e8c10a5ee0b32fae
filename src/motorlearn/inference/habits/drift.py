"""A prior for a person's slow noises, or drifts: `planning_sd` and `wander_sd`.

A fitted learning curve soaks up some of a person's drift. So their own trials show too little of
it, often none, and the intervals of the slow learning parameters would be far too narrow. The
prior's log density has two terms, in which v is a drift's variance over the person's scatter:

- -precision·(log(v + 0.01) - centre)²/2 draws each drift towards that of the group.
- power·log(1 + Σ weight·v) stands for half the log-determinant of the learning parameters'
  covariance, which restricted maximum likelihood (REML) adds for what the curve soaked up.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from motorlearn.engine.habits import WANDER_SD
from motorlearn.inference.optimize.objective import Objective, Scores
from motorlearn.inference.optimize.space import STRETCHES, Space
from motorlearn.models.parameter import PLANNING_SD


class Prior(NamedTuple):
    """Arrays are (person, drift), or broadcast to that."""

    centre: np.ndarray
    precision: np.ndarray
    weight: np.ndarray


def drifts_in(space: Space) -> list[int]:
    """The columns of the free parameters that have the prior."""
    names = (PLANNING_SD.name, WANDER_SD.name)
    return [column for column in space.free if space.parameters[column].family in names]


def level(sd: np.ndarray | float) -> np.ndarray:
    """log(v + 0.01), from an SD in multiples of the person's scatter."""
    return STRETCHES["sd"][0](np, sd)


def power_of(space: Space) -> float:
    """Each learning parameter's variance grows, at most, in proportion to a drift's."""
    return sum(not space.parameters[column].is_noise for column in space.free) / 2


def with_prior(objective: Objective, prior: Prior | None) -> Objective:
    """The objective of a cohort, with the log density of the prior added."""
    if prior is None or not (columns := drifts_in(space := objective.space)):
        return objective
    scale = space.scale[:, columns]
    everyone = Prior(*(np.broadcast_to(part, scale.shape) for part in prior))
    scorer = _WithPrior(objective.scorer, everyone, power_of(space), columns, scale)
    return replace(objective, scorer=scorer)


@dataclass(frozen=True)
class _WithPrior:
    scorer: Scores
    prior: Prior
    power: float
    columns: list[int]
    scale: np.ndarray

    def logliks(self, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        scores, restricted = self._terms(who, values)
        return self.scorer.logliks(who, values) + restricted - (scores**2).sum(axis=2) / 2

    def differences(self, who: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        loglik, slope, information = self.scorer.differences(who, values)
        scores, restricted = self._terms(who, values)
        first, moved = scores[:, 0], scores[:, 1:] - scores[:, :1]
        return (
            loglik + restricted[:, 0] - (first**2).sum(axis=1) / 2,
            slope + restricted[:, 1:] - restricted[:, :1] - np.einsum("rid,rd->ri", moved, first),
            information + moved @ moved.mT,
        )

    def _terms(self, who: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The standard scores of the first term, and the second term."""
        centre, precision, weight = (part[who, None] for part in self.prior)
        sds = values[..., self.columns] / self.scale[who, None]
        restricted = self.power * np.log1p((weight * sds**2).sum(axis=2))
        return (level(sds) - centre) * precision**0.5, restricted
