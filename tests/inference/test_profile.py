"""Profile intervals of likelihoods whose ends are known in closed form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

from motorlearn.inference.intervals import profile
from motorlearn.inference.optimize.objective import Objective, curvature_at
from motorlearn.inference.optimize.search import search
from motorlearn.inference.optimize.space import Space
from motorlearn.models import Parameter

REACH = 2.0


@dataclass
class Squares:
    """The likelihood of residuals with an SD of 1, which are a function of two parameters."""

    residuals: Callable

    def logliks(self, who, values):
        return -0.5 * (np.array(self.residuals(*values.T)) ** 2).sum(axis=0).T

    def differences(self, who, values):
        residuals = np.array(self.residuals(*values.T)).T
        changes = residuals[:, 1:] - residuals[:, :1]
        slope = -(changes * residuals[:, :1]).sum(axis=2)
        return self.logliks(who, values)[:, 0], slope, changes @ changes.mT


def interval_of_y(residuals, seed):
    parameters = (
        Parameter("x", 0, 1, (0.2, 0.8), "rate"),
        Parameter("y", 0, 1, (0.2, 0.8), "linear"),
    )
    space = Space(parameters, (0, 1), np.zeros((1, 2)), np.ones((1, 2)), np.ones((1, 2)))
    objective = Objective(Squares(residuals), np.zeros(1, int), space)
    found = search(objective, seed)
    spread = curvature_at(objective, found.best.unit)
    return profile.intervals(objective, found, np.full((1, 2), REACH), spread)[0, :, 1]


def assert_ends(residuals, ends):
    for seed in range(20):
        assert interval_of_y(residuals, seed) == pytest.approx(ends, abs=0.01 * np.ptp(ends))


def test_a_walk_does_not_stay_on_a_plateau():
    def residuals(x, y):
        effect = 50 * np.exp(-30 * x)  # none at the best fit, where x has no slope to follow
        return effect, (y - 0.5 + 0.03 * effect) / 0.02

    # In terms of the effect, what fits well is half of an ellipse.
    assert_ends(residuals, [0.5 - REACH * np.hypot(0.02, 0.03), 0.5 + REACH * 0.02])


def test_a_walk_finds_a_branch_beyond_a_dip():
    def residuals(x, y):
        # Two optima in x. The second is the worse, but it lets y go further.
        second = 1 / (1 + np.exp(-200 * (x - 0.5)))
        dip = 3 * np.sin(np.pi * (x - 0.25) / 0.5)
        return dip, 1.0 * second, (y - 0.5) / (0.02 + 0.04 * second)

    assert_ends(residuals, 0.5 + np.array([-1, 1]) * 0.06 * np.sqrt(REACH**2 - 1))


def test_an_end_on_a_flat_stretch_is_not_guessed_from_afar():
    def residuals(x, y):
        return (x - 0.5) / 0.02, 2.05 * np.tanh((y - 0.5) / 0.05)

    assert_ends(residuals, 0.5 + np.array([-1, 1]) * 0.05 * np.arctanh(REACH / 2.05))
