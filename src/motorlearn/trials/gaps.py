"""The few nominal gaps that an experiment used, found among gaps that jitter and include breaks."""

import numpy as np
from numpy.typing import ArrayLike

# Gaps are smoothed over 4% of their length, in steps of 1%.
STEP, SMOOTHING = 0.01, 4
# Two nominal gaps are apart if gaps between them are this much rarer than either.
VALLEY = 0.25
# A rarer kind of gap is a break.
LEAST_SHARE, LEAST_COUNT = 0.02, 4
# One kind of gap whose ninth decile is this many times its first is split into quarters.
WIDE = 2.0


def nominal_gaps(gaps: ArrayLike) -> np.ndarray:
    """The median of each common kind of gap, in seconds, shortest first."""
    seconds = np.asarray(gaps, dtype=float)
    seconds = np.sort(seconds[seconds > 0])
    if not len(seconds):
        return seconds
    kinds = np.split(seconds, np.searchsorted(seconds, _valleys(seconds)))
    common = [kind for kind in kinds if len(kind) >= max(LEAST_SHARE * len(seconds), LEAST_COUNT)]
    if len(common) <= 1:
        usual = common[0] if common else seconds
        low, high = np.quantile(usual, [0.1, 0.9])
        is_wide = high > WIDE * low and len(usual) >= 4 * LEAST_COUNT
        common = np.array_split(usual, 4) if is_wide else [usual]
    return np.unique([np.median(kind) for kind in common])


def nearest_gap(gaps: ArrayLike, nominal: np.ndarray) -> np.ndarray:
    """The position in `nominal` of the nearest gap, by ratio. An unknown gap gets the last."""
    return np.searchsorted(np.sqrt(nominal[1:] * nominal[:-1]), gaps)


def is_break(gaps: ArrayLike, nominal: np.ndarray) -> np.ndarray:
    """True for gaps that are far longer than the longest nominal one."""
    return np.asarray(gaps) > WIDE * nominal[-1]


def _valleys(seconds: np.ndarray) -> np.ndarray:
    """SciPy's `find_peaks` would do, but takes longer to import than most analyses take."""
    steps = np.round(np.log(seconds / seconds[0]) / STEP).astype(int)
    reach = np.arange(-4 * SMOOTHING, 4 * SMOOTHING + 1)
    density = np.convolve(np.bincount(steps), np.exp(-0.5 * (reach / SMOOTHING) ** 2))
    valleys, peak, lowest = [], 0, 0
    for here, height in enumerate(density):
        if density[lowest] < VALLEY * min(height, density[peak]):
            valleys.append(lowest)
            peak = lowest = here
        elif height > density[peak]:
            peak = lowest = here
        elif height < density[lowest]:
            lowest = here
    return seconds[0] * np.exp(STEP * (np.array(valleys) + reach[0]))
