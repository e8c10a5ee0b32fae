"""A prior that draws a person's slow noises towards those of their group.

A fitted learning curve soaks up some of a person's drift. So their own trials show too little of
it, often none, and the intervals of the slow learning parameters would be far too narrow.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from motorlearn.engine.habits import WANDER_SD
from motorlearn.inference.optimize.objective import Objective, Scores
from motorlearn.inference.optimize.space import STRETCHES, Space
from motorlearn.models.parameter import PLANNING_SD


class Prior(NamedTuple):
    """Normal in each drift's `level`. Arrays are (person, drift), or broadcast to that."""

    centre: np.ndarray
    precision: np.ndarray


def drifts_in(space: Space) -> list[int]:
    """The columns of the free parameters that have the prior."""
    names = (PLANNING_SD.name, WANDER_SD.name)
    return [column for column in space.free if space.parameters[column].family in names]


def level(sd: np.ndarray | float) -> np.ndarray:
    """Nearly the logarithm of a variance, from an SD in multiples of the person's scatter."""
    return STRETCHES["sd"][0](np, sd)


def with_prior(objective: Objective, prior: Prior | None) -> Objective:
    """The objective of a cohort, with the log density of the prior added."""
    if prior is None or not (columns := drifts_in(objective.space)):
        return objective
    scale = objective.space.scale[:, columns]
    everyone = Prior(*(np.broadcast_to(part, scale.shape) for part in prior))
    return replace(objective, scorer=_WithPrior(objective.scorer, everyone, columns, scale))


@dataclass(frozen=True)
class _WithPrior:
    scorer: Scores
    prior: Prior
    columns: list[int]
    scale: np.ndarray

    def logliks(self, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self.scorer.logliks(who, values) - (self._scores(who, values) ** 2).sum(axis=2) / 2

    def differences(self, who: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        loglik, slope, information = self.scorer.differences(who, values)
        scores = self._scores(who, values)
        first, moved = scores[:, 0], scores[:, 1:] - scores[:, :1]
        slope = slope - np.einsum("rid,rd->ri", moved, first)
        return loglik - (first**2).sum(axis=1) / 2, slope, information + moved @ moved.mT

    def _scores(self, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        levels = level(values[..., self.columns] / self.scale[who, None])
        return (levels - self.prior.centre[who, None]) * self.prior.precision[who, None] ** 0.5
