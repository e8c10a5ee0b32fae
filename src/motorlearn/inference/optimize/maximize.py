"""Maximise many log-likelihoods at once, by damped Fisher scoring inside the unit box.

SciPy's optimisers take one problem at a time, and Python's overhead would then be most of the cost.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from motorlearn.inference.optimize.objective import Local, Objective

MOST_STEPS = 200
# Less than the information of an even spread over the box, so it cannot hide a real gain.
SLIGHT_DAMPING = 3.0
# Near the optimum, the data's own curvature matters more than the expected one.
NEAR_OPTIMUM = 0.3
# A row is bound for its incumbent when this near to it, in log-likelihood and in the box.
NEAR_IN_LOGLIK, NEAR_IN_BOX = 3.0, 0.15


class Optimum(NamedTuple):
    unit: np.ndarray
    loglik: np.ndarray
    converged: np.ndarray | np.bool_


class Problems(Protocol):
    """What `maximize` needs of an `Objective`."""

    def take(self, rows: np.ndarray) -> "Problems": ...

    def local(self, unit: np.ndarray) -> Local: ...


def maximize(
    objective: Problems,
    start: np.ndarray,
    tolerance: float,
    *,
    warm_start: bool = False,
    most_steps: int = MOST_STEPS,
    incumbents: Optimum | Callable[[np.ndarray, np.ndarray], Optimum] | None = None,
    trusts_last_step: bool = False,
) -> Optimum:
    """Go on until a step promises less than `tolerance`. If trusted, that step is taken unseen.

    `warm_start` suits starts near their optima. `incumbents` has the best place known for each
    row's problem, or finds it from `unit` and `loglik`. A row that comes close to it stops, since
    it would only end there.
    """
    unit = start.copy()
    loglik, slope, curvature = objective.local(unit)
    # A short first step, of an eighth of the box at most, stays in the basin where it began.
    damping = 1 + (0.02 if warm_start else 8) * np.linalg.norm(slope, axis=1)
    converged = np.zeros(len(unit), dtype=bool)
    rows = np.flatnonzero(np.isfinite(loglik))
    for _ in range(most_steps):
        step = newton_step(unit[rows], slope[rows], curvature[rows], damping[rows])
        bend = np.einsum("rij,rj->ri", curvature[rows], step)
        promised = ((slope[rows] - bend / 2) * step).sum(axis=1)
        done = (np.abs(promised) < tolerance) & (damping[rows] <= SLIGHT_DAMPING)
        converged[rows[done]] = True
        if trusts_last_step:
            unit[rows[done]] = np.clip(unit[rows] + step, 0, 1)[done]
            loglik[rows[done]] += promised[done]
        if incumbents:
            ahead = incumbents(unit, loglik) if callable(incumbents) else incumbents
            way, behind = ahead.unit[rows] - unit[rows], ahead.loglik[rows] - loglik[rows]
            fall = np.einsum("ri,rij,rj->r", way, curvature[rows], way) / 2
            done |= (behind > 0) & (fall < NEAR_IN_LOGLIK) & (np.abs(way).max(axis=1) < NEAR_IN_BOX)
        rows, step, bend, promised = rows[~done], step[~done], bend[~done], promised[~done]
        if not len(rows):
            break

        there = np.clip(unit[rows] + step, 0, 1)
        new = objective.take(rows).local(there)
        gain = new.loglik - loglik[rows]
        better = gain > 0
        kept_promise = np.clip(gain / np.maximum(promised, 1e-300), 0, 1)
        easing = np.maximum(0.1, 1 - (2 * kept_promise - 1) ** 3)
        stiffness = (bend * step).sum(axis=1) / np.maximum((step**2).sum(axis=1), 1e-300)
        stiffened = np.maximum(4 * damping[rows], 0.1 * stiffness)
        damping[rows] = np.maximum(np.where(better, easing * damping[rows], stiffened), 1e-3)

        learned = _secant_update(curvature[rows], step, bend, slope[rows] - new.slope)
        following = np.where((gain < NEAR_OPTIMUM)[:, None, None], learned, new.information)
        moved = rows[better]
        unit[moved], loglik[moved] = there[better], new.loglik[better]
        slope[moved], curvature[moved] = new.slope[better], following[better]

        # Where even a short step keeps no promise, nothing is left to gain.
        done = (np.abs(promised) < tolerance) & (gain < tolerance) & (kept_promise < 0.75)
        converged[rows[done]] = True
        rows = rows[~done]
    return Optimum(unit, loglik, converged)


def best_from(objective: Objective, starts: np.ndarray, tolerance: float, **how: Any) -> Optimum:
    """Each row's best optimum."""
    found, count = from_starts(objective, starts, tolerance, **how), starts.shape[1]
    best = best_of_each(count, found.unit, found.loglik)
    return Optimum(best.unit[::count], best.loglik[::count], np.False_)


def best_of_each(size: int, unit: np.ndarray, loglik: np.ndarray) -> Optimum:
    """For each row, the best in its run of `size` rows."""
    best = np.repeat(np.arange(0, len(unit), size) + loglik.reshape(-1, size).argmax(axis=1), size)
    return Optimum(unit[best], loglik[best], np.False_)


def newton_step(
    unit: np.ndarray, slope: np.ndarray, curvature: np.ndarray, damping: np.ndarray
) -> np.ndarray:
    """The damped Newton step. An axis that would leave the box stops at its bound."""
    eye = np.eye(unit.shape[1])
    damped = curvature * (1 + 1e-10 * eye) + damping[:, None, None] * eye
    stopped = ((unit <= 0) & (slope <= 0)) | ((unit >= 1) & (slope >= 0))
    steps, rows = np.zeros_like(unit), np.arange(len(unit))
    for _ in range(len(eye) + 1):
        step = steps[rows]
        system = np.where(stopped[:, :, None], eye, damped)
        wanted = np.linalg.solve(system, np.where(stopped, step, slope)[..., None])[..., 0]
        change = np.where(stopped, 0.0, wanted - step)
        room = np.where(change > 0, 1 - unit - step, -unit - step)
        reach = np.divide(room, change, out=np.full_like(room, np.inf), where=change != 0)
        share = np.minimum(reach.min(axis=1, keepdims=True), 1)
        step = step + share * change
        hit = (reach <= share) & (share < 1)
        steps[rows] = np.where(hit, (change > 0) - unit, step)
        again = np.flatnonzero(share < 1)
        if not len(again):
            break
        rows, unit, slope, damped = rows[again], unit[again], slope[again], damped[again]
        stopped = (stopped | hit)[again]
    return steps


def _secant_update(
    curvature: np.ndarray, step: np.ndarray, bend: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """Powell's damped BFGS update, from the change of slope that was `seen` along a step."""
    expected = np.maximum((bend * step).sum(axis=1, keepdims=True), 1e-100)
    found = (seen * step).sum(axis=1, keepdims=True)
    trust = 0.8 * expected / np.maximum(expected - found, 0.8 * expected)
    seen = trust * seen + (1 - trust) * bend
    found = trust * found + (1 - trust) * expected
    return (
        curvature
        + seen[:, None] * (seen / found)[..., None]
        - bend[:, None] * (bend / expected)[..., None]
    )


def from_starts(objective: Objective, starts: np.ndarray, tolerance: float, **how: Any) -> Optimum:
    """An optimum for each of the starts of (row, start, axis). Those that trail are given up."""
    rows, count, size = starts.shape
    lanes = objective.take(np.arange(rows).repeat(count))
    how = {"incumbents": partial(best_of_each, count)} | how
    return maximize(lanes, starts.reshape(rows * count, size), tolerance, **how)
