"""A global search that needs no starting values, and stops for each person once it is sure."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from motorlearn.inference.optimize.maximize import Optimum, from_starts, maximize
from motorlearn.inference.optimize.objective import Objective
from motorlearn.inference.optimize.space import Space

# Tolerances, in log-likelihood.
ROUGH, FINE = 1e-3, 1e-7
SAME_OPTIMUM = 0.03
STARTS_FOR_ONE, STARTS_FOR_WEIGHTS, MOST_RESTARTS = 4, 16, 5
SETTLING_STEPS = 7


class Found(NamedTuple):
    """A row per problem: the best optimum, and all that were found (padded with -inf)."""

    best: Optimum
    places: np.ndarray
    logliks: np.ndarray


def search(objective: Objective, seed: int) -> Found:
    """Maximise from spread starts; then restart from the bounds until that finds nothing better."""
    count, size = len(objective.who), len(objective.space.free)
    rows = np.arange(count)
    if size == 0:
        nowhere = np.zeros((count, 1, 0))
        logliks = objective.logliks(nowhere)
        return Found(
            Optimum(nowhere[:, 0], logliks[:, 0], logliks[:, 0] > -np.inf), nowhere, logliks
        )

    # Optima multiply with the parameters that shape the curve: 12 starts for four, 43 for six.
    starts = int(np.clip(len(objective.space.shaping) ** 3 // 5, 8, 64))
    starts = STARTS_FOR_WEIGHTS if objective.space.is_mostly_weights else starts
    starts = STARTS_FOR_ONE if objective.space.has_one_shape else starts
    optima = from_starts(objective, spread_points(objective.space, starts, seed), ROUGH)
    places, logliks = optima.unit.reshape(count, -1, size), optima.loglik.reshape(count, -1)

    for _ in range(MOST_RESTARTS if objective.space.shaping else 0):
        highest = logliks.max(axis=1)
        best_places = places[rows, logliks[rows].argmax(axis=1)]
        restarted = _from_bounds(objective.take(rows), best_places, highest[rows])
        added = len(restarted.loglik) // len(rows)
        places = np.pad(places, ((0, 0), (0, added), (0, 0)))
        logliks = np.pad(logliks, ((0, 0), (0, added)), constant_values=-np.inf)
        places[rows, -added:] = restarted.unit.reshape(-1, added, size)
        logliks[rows, -added:] = restarted.loglik.reshape(-1, added)
        rows = np.flatnonzero(logliks.max(axis=1) > highest + SAME_OPTIMUM)
        if not len(rows):
            break
    best = maximize(
        objective, places[np.arange(count), logliks.argmax(axis=1)], FINE, warm_start=True
    )
    return Found(best, places, logliks)


def _from_bounds(objective: Objective, best: np.ndarray, highest: np.ndarray) -> Optimum:
    """From the best place, put each parameter on each of its bounds, fit the rest, and free it.

    The optima that spread starts miss are narrow ones at a bound, such as a retention of 1.
    """
    space = objective.space
    columns = space.shaping
    rows = np.repeat(np.arange(len(best)), 2 * len(columns))
    bounds = np.stack([space.lower[:, columns], space.upper[:, columns]], axis=-1).ravel()
    lanes = objective.take(rows)
    held = lanes.space.holding(np.tile(np.repeat(columns, 2), len(best)), bounds)
    start = held.unit(lanes.space.values(best[rows, None]))[:, 0]
    settled = maximize(replace(lanes, space=held), start, 0.1, most_steps=SETTLING_STEPS).unit
    start = lanes.space.unit(held.values(settled[:, None]))[:, 0]
    incumbents = Optimum(best[rows], highest[rows], np.False_)
    return maximize(lanes, start, ROUGH, incumbents=incumbents)


def spread_points(space: Space, starts: int, seed: int) -> np.ndarray:
    """A Latin hypercube as (row, start, axis), in three spreads that find other optima.

    One is even over the box. One favours the bounds, where real people's best fits often lie.
    One keeps to where people typically are.
    """
    order, jitter = np.random.default_rng(seed).random((2, starts, len(space.free)))
    points = np.tile((order.argsort(axis=0) + jitter) / starts, (len(space.lower), 1, 1))
    typical = np.array([parameter.typical for parameter in space.parameters]).T
    # The bounds in response units are only safeguards, far beyond any real value.
    open_ended = [parameter.in_response_units for parameter in space.parameters]
    bounds = np.array([(parameter.lower, parameter.upper) for parameter in space.parameters]).T
    wide = np.where(open_ended, np.sort([*(typical / 4), *(typical * 4)], axis=0)[[0, -1]], bounds)

    def inside(limits: np.ndarray, points: np.ndarray) -> np.ndarray:
        return space.unit(space.within(limits).values(points))

    even, edges = inside(wide, points), inside(wide, np.clip(1.5 * (points - 0.5) + 0.5, 0, 1))
    spreads = [even, edges, inside(typical, points), edges, even, edges]
    if space.is_mostly_weights:  # anywhere else, such a learner explodes
        spreads = [inside(np.where(open_ended, wide, typical), points)] * 6
    return np.stack([spreads[start % 6][:, start] for start in range(starts)], axis=1)
