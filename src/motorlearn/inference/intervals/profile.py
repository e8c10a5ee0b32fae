"""Profile-likelihood intervals: how far a parameter can move while the others make up for it.

Distances are measured in the space's unordered box, where each axis is one stretched parameter.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from motorlearn.inference.optimize.maximize import Optimum, maximize
from motorlearn.inference.optimize.objective import Curvature, Objective
from motorlearn.inference.optimize.search import Found

MOST_PROBES, MOST_BRANCHES = 25, 4
TOLERANCE = 0.02  # in log-likelihood; it moves an end by half a percent
# The rest of the way is interpolated once it is this short: in standard errors, and as a share of
# the way from the estimate. On a flat stretch, the first alone would leave a long way.
CLOSE_ENOUGH, PRECISION = 0.08, 0.02
SAME_START = 0.02  # in the box
SAME_BRANCH = 0.03  # in standard errors; it moves an end by under 1% of the width


class Walks(NamedTuple):
    """A lane for each end of each interval."""

    lanes: Objective
    axis: np.ndarray
    side: np.ndarray  # 0 for a lower end, and 1 for an upper one
    estimate: np.ndarray  # on this axis
    top: np.ndarray  # the best log-likelihood
    goal: np.ndarray  # the fall at which the interval ends
    covariance: np.ndarray  # of this axis with each axis

    def take(self, rows: np.ndarray) -> "Walks":
        return Walks(self.lanes.take(rows), *(array[rows] for array in self[1:]))

    @property
    def outwards(self) -> np.ndarray:
        return 2.0 * self.side - 1

    def outermost(self, places: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Which of each lane's places lies furthest in the direction of its walk."""
        along = self.outwards[:, None] * places[np.arange(len(places)), :, self.axis]
        return np.where(among, along, -np.inf).argmax(axis=1)

    def fall(self, loglik: np.ndarray) -> np.ndarray:
        """In standard errors, if the log-likelihood were quadratic."""
        return np.sqrt(2 * np.maximum(self.top - loglik, 0))


def intervals(
    objective: Objective, found: Found, reach: np.ndarray, spread: Curvature
) -> np.ndarray:
    """The ends as (row, side, free parameter): where the log-likelihood has fallen by reach²/2.

    A walk follows one branch of the likelihood, and another may reach further. So each end is
    fitted again from other starts, and the walk goes on from any that lands inside the cut-off.
    """
    count, size = found.best.unit.shape
    row, side, axis = (index.ravel() for index in np.indices((count, 2, size)))
    covariance = spread.unordered(spread.covariance())[row, axis]
    top, goal = found.best.loglik[row], reach[row, axis]
    lanes, lane = objective.take(row), np.arange(len(row))
    box = lanes.space.unordered()
    units = np.concatenate([found.best.unit[:, None], found.places], axis=1)[row]
    optima = box.unit(lanes.space.values(units))
    walks = Walks(lanes, axis, side, optima[lane, 0, axis], top, goal, covariance)
    falls = walks.fall(np.c_[found.best.loglik, found.logliks][row].T).T
    # A second optimum that fits nearly as well belongs inside, so the walk starts from there.
    is_inside = falls < goal[:, None]
    first = walks.outermost(optima, is_inside)
    end, inner = _walk(walks, optima[lane, first], falls[lane, first])

    is_other = np.arange(2 * size) != (side * size + axis)[:, None]
    going, tried = np.flatnonzero(end != side), np.full((len(lane), 4, size), np.inf)
    for _ in range(MOST_BRANCHES):
        if not len(going):
            break
        # Besides the walk's last place and the best fit, two starts may lie on another branch: the
        # optimum furthest from this walk, and the outermost stop of the row's other walks.
        distance = np.linalg.norm(optima - inner[:, None], axis=2)
        furthest = optima[lane, np.where(is_inside, distance, -1).argmax(axis=1)]
        stops = inner.reshape(count, 2 * size, size)[row]
        outermost = stops[lane, walks.outermost(stops, is_other)]
        starts = np.stack([inner, optima[:, 0], furthest, outermost], axis=1)
        place, fall = _refit_ends(walks.take(going), end[going], starts[going], tried[going])
        tried[going] = starts[going]
        is_short = fall < goal[going] - SAME_BRANCH
        short = going[is_short]
        if not len(short):
            break
        end[short], inner[short] = _walk(walks.take(short), place[is_short], fall[is_short])
        tried[short] = np.inf
        going = np.flatnonzero(np.isin(row, row[short]) & (end != side))

    ends = box.values(np.repeat(end[:, None, None], size, axis=2))[:, 0]
    return ends[lane, np.array(box.free)[axis]].reshape(count, 2, size)


def _walk(walks: Walks, start: np.ndarray, fall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Outwards from a start inside the cut-off. Gives the end, and the last place inside."""
    axis, side, outwards, goal = walks.axis, walks.side, walks.outwards, walks.goal
    lane = np.arange(len(axis))
    inner, inner_fall = start.copy(), fall.copy()
    outer, outer_fall = start.copy(), np.full(len(lane), np.nan)
    variance = np.maximum(walks.covariance[lane, axis], 1e-20)
    heading = walks.covariance / variance[:, None]  # how the others follow, per unit of this axis
    heading[lane, axis] = 1
    stride = np.sqrt(variance) * np.maximum(goal - inner_fall, 0.3)
    end = inner[lane, axis].copy()

    going = np.flatnonzero(end != side)
    for probe in range(MOST_PROBES):
        if not len(going):
            break
        on = axis[going]
        here = np.clip(inner[going, on] + outwards[going] * stride[going], 0, 1)
        moved = here - inner[going, on]
        guess = np.clip(inner[going] + heading[going] * moved[:, None], 0, 1)
        guess[np.arange(len(going)), on] = here
        place, fall = _settle(walks.take(going), guess)

        inside = fall <= goal[going]
        advanced, overshot = going[inside], going[~inside]
        rise = (fall - inner_fall[going]) / np.maximum(np.abs(moved), 1e-300)
        heading[advanced] = ((place - inner[going]) / np.where(moved, moved, 1)[:, None])[inside]
        inner[advanced], inner_fall[advanced] = place[inside], fall[inside]
        outer[overshot], outer_fall[overshot] = place[~inside], fall[~inside]

        # The fall is nearly linear in the distance, so aim along the line through what is known.
        short = goal[going] - inner_fall[going]
        bracketed = ~np.isnan(outer_fall[going])
        width = np.abs(outer[going, on] - inner[going, on])
        share = short / (outer_fall[going] - inner_fall[going])
        beyond = np.minimum(short / np.maximum(rise, 1e-300), 3 * np.abs(moved))
        aim = np.where(bracketed, share * width, beyond)
        end[going] = np.clip(inner[going, on] + outwards[going] * aim, 0, 1)
        guarded = np.clip(share, 0.02, 0.98) if probe < 4 else np.clip(share, 0.35, 0.65)
        stride[going] = np.where(bracketed, guarded * width, beyond)
        precision = PRECISION * np.abs(end[going] - walks.estimate[going])
        close = np.abs(fall - goal[going]) < CLOSE_ENOUGH
        # Where the fall has been levelling off, the line understates the way that is left.
        levelling = np.maximum(1 / np.maximum(rise * np.sqrt(variance[going]), 1e-9), 1)
        close &= np.abs(end[going] - here) * levelling < precision
        narrow = bracketed & (width < precision / 4)
        going = going[~(close | narrow | (inside & (here == side[going])))]
    return end, inner


def _refit_ends(
    walks: Walks, end: np.ndarray, starts: np.ndarray, tried: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best place at each end and its fall, from starts of (lane, any, axis).

    The first start is the walk's own. One that was `tried` at this end is left out, and one that
    already lies beyond the end stays there.
    """
    lane, outwards = np.arange(len(end)), walks.outwards[:, None]
    beyond = np.maximum(outwards * (starts[lane, :, walks.axis] - end[:, None]), 0)
    guess = starts.copy()
    guess[lane, :, walks.axis] = end[:, None] + outwards * beyond
    is_near = np.abs(guess[:, :, None] - guess[:, None]).max(axis=3) < SAME_START
    is_new = ~np.tril(is_near, -1).any(axis=2) & (starts != tried).any(axis=2)
    fall, whose = np.full(is_new.shape, np.inf), is_new.nonzero()[0]
    if len(whose):
        guess[is_new], fall[is_new] = _settle(walks.take(whose), guess[is_new], guess[whose, 0])
    best = fall.argmin(axis=1)
    return guess[lane, best], fall[lane, best]


def _settle(
    walks: Walks, guess: np.ndarray, end: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The best place and its fall, with each walk's parameter held where `guess` has it.

    Given the place at which a walk ended, a row that is bound for it stops early.
    """
    box = walks.lanes.space.unordered()
    values, columns = box.values(guess[:, None]), np.array(box.free)[walks.axis]
    held = walks.lanes.space.holding(columns, values[np.arange(len(columns)), 0, columns])
    lanes, start = replace(walks.lanes, space=held), held.unit(values)[:, 0]
    ends = None
    if end is not None:
        place = held.unit(box.values(end[:, None]))[:, 0]
        ends = Optimum(place, walks.top - walks.goal**2 / 2, np.False_)
    optimum = maximize(
        lanes, start, TOLERANCE, warm_start=True, incumbents=ends, trusts_last_step=True
    )
    return box.unit(held.values(optimum.unit[:, None]))[:, 0], walks.fall(optimum.loglik)
