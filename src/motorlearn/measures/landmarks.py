"""Find the reach in each trial: its onset, its peak and its end."""

from typing import Any, NamedTuple

import numpy as np

from motorlearn.measures.settings import MeasureSettings
from motorlearn.measures.smoothing import Tracks

SHORTEST_REACH = 0.01  # metres
REST = 0.1  # seconds before the onset, whose mean position is the start


class Landmarks(NamedTuple):
    """One value per trial. Onset, peak and end are in samples; the peak lies between two."""

    start: np.ndarray
    onset: np.ndarray
    peak: np.ndarray
    end: np.ndarray
    extent: np.ndarray  # the farthest that the hand got from home
    from_rest: np.ndarray  # False if the recording began after the movement did
    to_rest: np.ndarray  # False if it ended before the movement did
    problem: np.ndarray
    moved: np.ndarray  # the onset that was set by eye, between samples; NaN without one


def first_where(holds: np.ndarray, otherwise: Any) -> np.ndarray:
    return np.where(holds.any(axis=1), holds.argmax(axis=1), otherwise)


def last_where(holds: np.ndarray, otherwise: Any) -> np.ndarray:
    return np.where(holds.any(axis=1), holds.shape[1] - 1 - holds[:, ::-1].argmax(1), otherwise)


def at(values: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Each trial's value at a sample, or between two."""
    rows, below, above = np.arange(len(values)), place.astype(int), np.ceil(place).astype(int)
    return values[rows, below] + (values[rows, above] - values[rows, below]) * (place - below)


def between(tracks: Tracks, first: Any, last: Any) -> np.ndarray:
    return (tracks.steps >= np.reshape(first, (-1, 1))) & (tracks.steps <= last[:, None])


def find(
    tracks: Tracks,
    target: np.ndarray,
    home: np.ndarray,
    moved: np.ndarray,
    settings: MeasureSettings,
) -> Landmarks:
    """The reach is the first excursion from home to over half of the farthest distance.

    `target` is a unit vector. Where `home` is NaN, it is the trial's first position. Where
    the onset was `moved`, the reach is looked for from there on.
    """
    last, speed = tracks.last, np.abs(tracks.velocity)
    is_moved, first = ~np.isnan(moved), np.minimum(np.nan_to_num(moved).astype(int), last)
    origin = np.where(np.isnan(home), at(tracks.position, first), home)
    away, real = np.abs(tracks.position - origin[:, None]), between(tracks, first, last)
    nearest, farthest = np.where(real, away, np.inf).min(axis=1), (away * real).max(axis=1)
    at_home = first_where((away <= (0.75 * nearest + 0.25 * farthest)[:, None]) & real, first)
    extent = (away * between(tracks, at_home, last)).max(axis=1)
    half = away > extent[:, None] / 2
    out = first_where(half & between(tracks, at_home, last), last)
    left = last_where((away < extent[:, None] / 10) & between(tracks, at_home, out), at_home)
    back = first_where(~half & between(tracks, out, last), last)
    # The search for the peak stops once the hand slows or turns: a correction may be faster.
    slows = speed < 0.7 * np.maximum.accumulate(speed * between(tracks, left, last), axis=1)
    turn = first_where((slows | (np.diff(away, append=0) < 0)) & between(tracks, out, back), back)
    outward = between(tracks, left, turn)
    top = (speed * outward).argmax(axis=1)
    toward = (tracks.velocity * target.conj()[:, None]).real
    peak = _vertex(speed if settings.peak == "speed" else toward, outward)

    still = speed < settings.threshold * at(speed, top)[:, None]
    before = still & between(tracks, 0, np.minimum(top, out))
    after = still & between(tracks, np.maximum(top, out), back)
    # A hand that turns round without stopping ends its reach where it is farthest out.
    returns = back < last
    apex = np.where(returns, (away * between(tracks, out, back)).argmax(axis=1), last)
    slowest = np.where(between(tracks, at_home, top), speed, np.inf).argmin(axis=1)
    onset, end = last_where(before, slowest), first_where(after, apex)

    # After a hesitation on the way out, the start is still where the hand left home.
    settled = np.minimum(onset, last_where(still & between(tracks, 0, left), onset))
    settled = np.where(is_moved, first, settled)
    resting = between(tracks, settled - int(REST / tracks.interval), settled)
    resting &= still | (tracks.steps == settled[:, None])
    start = (tracks.position * resting).sum(axis=1) / resting.sum(axis=1)
    from_rest = before.any(axis=1) | (onset > 0) | is_moved
    moving = between(tracks, settled, end)
    began_fast = ~from_rest & np.isnan(home) & (speed[:, 0] > 0.5 * at(speed, top))
    problems = {
        "no movement": extent < SHORTEST_REACH,
        "the position jumps": (tracks.roughness * moving).max(axis=1) > 0.15 * extent,
        "samples are missing during the reach": (tracks.unseen * moving).max(axis=1) > 0.1 * extent,
        "the recording starts in mid-movement": began_fast,
        "the recording ends before peak speed": top == last,
    }
    problem = np.select(list(problems.values()), list(problems), "")
    to_rest = after.any(axis=1) | returns
    return Landmarks(start, settled, peak, end, extent, from_rest, to_rest, problem, moved)


def last_departure(tracks: Tracks, target: np.ndarray) -> np.ndarray:
    """Where the hand rested before its last brisk movement towards the target."""
    toward = (tracks.velocity * target.conj()[:, None]).real * between(tracks, 0, tracks.last)
    fastest = toward.max(axis=1, keepdims=True)
    brisk = last_where(toward > 0.3 * fastest, 0)
    still = np.abs(tracks.velocity) < 0.1 * fastest
    return at(tracks.position, last_where(still & between(tracks, 0, brisk), 0))


def _vertex(values: np.ndarray, within: np.ndarray) -> np.ndarray:
    """The maximum, placed between samples by the parabola through its neighbours."""
    top = np.where(within, values, -np.inf).argmax(axis=1)
    sides = np.maximum(top - 1, 0), np.minimum(top + 1, values.shape[1] - 1)
    before, middle, after = at(values, sides[0]), at(values, top), at(values, sides[1])
    is_peak = (middle > before) & (middle > after)
    bend = np.where(is_peak, 4 * middle - 2 * (before + after), 1)
    return top + is_peak * (after - before) / bend
