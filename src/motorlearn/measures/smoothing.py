"""Even, smooth samples of many trials at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal

from motorlearn.measures.recordings import FEWEST_SAMPLES, SLOWEST_SAMPLING, Recordings

BATCH = 250_000  # samples
FASTEST_SAMPLING = 0.0002  # seconds
LONGEST_TRIAL = 300.0  # seconds
# Samples that are missing for longer than this are a gap, which hides what the hand did.
LONGEST_PAUSE = 0.06


class Tracks(NamedTuple):
    """Arrays of (trial, sample). Sample k is `k * interval` after the trial's first."""

    trials: np.ndarray
    interval: float
    last: np.ndarray  # each trial's last real sample; padding follows
    unsmoothed: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    force: np.ndarray | None
    roughness: np.ndarray  # how far smoothing moved the position
    unseen: np.ndarray  # within a gap, how far the hand moved during it

    @property
    def steps(self) -> np.ndarray:
        return np.arange(self.position.shape[1])


def sampling(found: Recordings) -> pd.DataFrame:
    """Per trial: its first time, its span, its usual interval, and why it is of no use."""
    counts = np.diff(found.bounds)
    enough = np.flatnonzero(counts >= FEWEST_SAMPLES)
    table = pd.DataFrame(np.nan, index=range(len(counts)), columns=["first", "span", "interval"])
    first, last = found.bounds[enough], found.bounds[enough + 1] - 1
    table.loc[enough, "first"] = found.time[first]
    table.loc[enough, "span"] = found.time[last] - found.time[first]
    # Spans of several samples are not fooled by a clock that is rounded to the millisecond.
    spots = first[:, None] + (np.linspace(0, 1, 31) * (last - first - 4)[:, None]).astype(int)
    spans = found.time[spots + 4] - found.time[spots]
    table.loc[enough, "interval"] = np.median(spans, axis=1) / 4
    problems = {
        "no samples": counts == 0,
        "too few samples": counts < FEWEST_SAMPLES,
        "no target": found.trials["target"].isna(),
        "samples too far apart": table["interval"] > SLOWEST_SAMPLING,
        f"longer than {LONGEST_TRIAL:g} s": table["span"] > LONGEST_TRIAL,
        "most samples are missing": table["span"] > 100 * counts * table["interval"],
    }
    return table.assign(problem=np.select(list(problems.values()), list(problems), ""))


def tracks(found: Recordings, usable: pd.DataFrame, cutoff: float) -> Iterator[Tracks]:
    """Batches of trials with the same interval and about the same length.

    Both are decided by the trial alone, so no trial's measures depend on the others.
    """
    interval = usable["interval"].clip(lower=FASTEST_SAMPLING).map(lambda dt: float(f"{dt:.2g}"))
    last = (usable["span"] / interval + 1e-3).astype(int).clip(lower=2)
    grain = 2 ** np.maximum(np.log2(last).astype(int) - 2, 3)
    for (step, width), rows in last.groupby([interval, (last // grain + 1) * grain]):
        for start in range(0, len(rows), size := max(1, BATCH // width)):
            part = rows.iloc[start : start + size]
            yield _smoothed(found, part.index.to_numpy(), part.to_numpy(), step, width, cutoff)


def _smoothed(
    found: Recordings,
    trials: np.ndarray,
    last: np.ndarray,
    interval: float,
    width: int,
    cutoff: float,
) -> Tracks:
    first, counts = found.bounds[trials], found.bounds[trials + 1] - found.bounds[trials]
    # Lay the trials end to end on one clock, so that one interpolation serves them all.
    lane = np.arange(len(trials)) * (width + 2) * interval
    rows = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    clock = found.time[rows] - np.repeat(found.time[first], counts) + np.repeat(lane, counts)
    grid = lane[:, None] + np.minimum(np.arange(width), last[:, None]) * interval
    grid = np.minimum(grid, clock[np.cumsum(counts) - 1, None])
    place = np.interp(grid, clock, np.arange(len(rows)))
    below = place.astype(int)
    above = np.ceil(place).astype(int)

    def resampled(values: np.ndarray) -> np.ndarray:
        return values[below] + (values[above] - values[below]) * (place - below)

    raw = found.position[rows]
    is_gap = clock[above] - clock[below] > max(LONGEST_PAUSE, 2.5 * interval)
    even = resampled(raw)
    padded = _low_pass(even, last, interval, cutoff)
    force = None
    if found.force is not None:
        bridged, lost = _filled(found.force[rows], clock)
        force = _low_pass(resampled(bridged), last, interval, cutoff)[:, 1:-1]
        force[resampled(lost) > 0.5] = complex(np.nan, np.nan)
    return Tracks(
        trials,
        interval,
        last,
        unsmoothed=even,
        position=padded[:, 1:-1],
        velocity=_velocity(padded, interval),
        force=force,
        roughness=np.abs(even - padded[:, 1:-1]),
        unseen=np.abs(raw[above] - raw[below]) * is_gap,
    )


def sharper_velocity(batch: Tracks, rows: np.ndarray, cutoff: float) -> np.ndarray:
    """Of these trials, at a higher cutoff than the batch's."""
    padded = _low_pass(batch.unsmoothed[rows], batch.last[rows], batch.interval, cutoff)
    velocity = _velocity(padded, batch.interval)
    # A difference over two intervals blurs too, if samples are few. This makes it a five-point one.
    velocity[:, 1:-1] -= np.diff(velocity, 2) / 6
    return velocity


def highest_cutoff(batch: Tracks, within: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The cutoff at which each trial's sensor noise would give its velocity the `allowed` SD."""
    # Fourth differences leave next to nothing of a movement, and 70 times the variance of noise.
    # The largest is taken, so that one glitch counts too. For even noise it is about 4 variances.
    squares = np.abs(np.diff(batch.unsmoothed, 4)) ** 2 * within[:, 2:-2]
    variance = squares.max(axis=1) / (4 * 70)
    # The integral of (2πf)² times the filter's squared gain, over both signs of f, is 22·cutoff³.
    return np.cbrt(allowed**2 / np.maximum(22 * batch.interval * variance, 1e-30))


def _velocity(padded: np.ndarray, interval: float) -> np.ndarray:
    return (padded[:, 2:] - padded[:, :-2]) / (2 * interval)


def _filled(force: np.ndarray, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The force with its losses bridged, and where a loss was too long for that to be trusted."""
    known = ~np.isnan(force)
    if known.all() or not known.any():
        return force, np.zeros(len(force))
    times = pd.Series(clock).where(known)
    short = (times.bfill() - times.ffill()).to_numpy() <= LONGEST_PAUSE
    return np.interp(clock, clock[known], force[known]), 1.0 * ~short


def _low_pass(values: np.ndarray, last: np.ndarray, interval: float, cutoff: float) -> np.ndarray:
    """A Butterworth filter run forwards and back, with one more sample at either end.

    Each trial is continued by its point reflection, so a hand that is still moving when the
    recording ends keeps its velocity.
    """
    filters = 0 < cutoff < 0.5 / interval
    margin = int(np.ceil(2 / (cutoff * interval))) if filters else 1
    steps, last = np.arange(-margin, values.shape[1] + margin), last[:, None]
    edge = np.clip(steps, 0, last)
    mirror = np.clip(2 * edge - steps, 0, last)
    longer = 2 * np.take_along_axis(values, edge, 1) - np.take_along_axis(values, mirror, 1)
    if not filters:
        return longer
    sections = signal.butter(2, cutoff, fs=1 / interval, output="sos")
    smooth = signal.sosfiltfilt(sections, longer, padlen=0)
    return smooth[:, margin - 1 : len(steps) - margin + 1]
