"""Where two curves differ, by the cluster-based permutation test of Maris & Oostenveld (2007).

Neighbouring bins whose t passes the usual threshold with one sign form a cluster, whose mass is
the sum of their t. Chance is the largest mass when the signs of people's differences are shuffled.

Two groups are shuffled in two ways, and the larger p counts. Permuting people's groups finds too
much if the smaller group is the noisier. Shuffling the signs of people's deviations from the common
mean allows for that, but needs more people.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from motorlearn.analysis.shared.statistics import FEWEST_PEOPLE, LEVEL
from motorlearn.distributions import t_critical

PERMUTATIONS = 9_999
CELLS_AT_ONCE = 500_000
LEAST_SCATTER = 1e-3  # as a share of the values
# The critical t, to look up: computing it for every permutation would take minutes.
INVERSE_DF = np.linspace(1e-9, 1, 501)
CRITICAL = t_critical(LEVEL / 2, 1 / INVERSE_DF)


class Clusters(NamedTuple):
    """Per bin: the difference, its standard error and degrees of freedom. Then the clusters."""

    difference: np.ndarray
    se: np.ndarray
    df: np.ndarray
    spans: list[slice]
    masses: np.ndarray
    p: np.ndarray


def least_p(people: int, in_first: int | None = None) -> float:
    """The smallest p that so few people can give, paired or in two groups."""
    if in_first is None:
        return 2.0 ** (1 - people)
    return (1 + (2 * in_first == people)) / special.comb(people, in_first)


def testable(values: np.ndarray, is_first: np.ndarray | None = None) -> np.ndarray:
    """True for each bin of (person, bin) that enough people have, in each group."""
    parts = [values] if is_first is None else [values[is_first], values[~is_first]]
    return np.all([np.isfinite(part).sum(axis=0) >= FEWEST_PEOPLE for part in parts], axis=0)


def cluster_test(values: np.ndarray, is_first: np.ndarray | None, seed: int) -> Clusters:
    """`values` is (person, bin), and may have gaps: paired differences, or two groups' curves."""
    people, rng = len(values), np.random.default_rng(seed)
    df = np.isfinite(values).sum(axis=0) - (1 if is_first is None else 2)
    threshold = t_critical(LEVEL / 2, df)
    if is_first is not None:
        values = values - np.nanmean(values, axis=0)
    own = np.ones((1, people)), None if is_first is None else is_first[None]
    difference, se, own_df = (x[0] for x in _compared(values, *own))
    t = _t(difference, se, own_df, threshold)
    side = np.sign(t) * (np.abs(t) > threshold)
    edges = np.flatnonzero(np.diff(side, prepend=np.nan, append=np.nan))
    spans = [slice(a, b) for a, b in pairwise(edges) if side[a]]
    masses = np.array([t[span].sum() for span in spans])

    beyond, step = np.zeros((2, len(masses))), max(1, CELLS_AT_ONCE // max(values.shape))
    for start in range(0, PERMUTATIONS if spans else 0, step):
        shape = min(step, PERMUTATIONS - start), people
        shuffles = [(rng.choice([-1.0, 1.0], shape), own[1])]
        if is_first is not None:
            shuffles.append((own[0], rng.permuted(np.broadcast_to(is_first, shape), axis=1)))
        for count, shuffle in zip(beyond, shuffles, strict=False):
            shuffled = _t(*_compared(values, *shuffle), threshold)
            largest = np.maximum(*(_largest_mass(way * shuffled, threshold) for way in (1, -1)))
            count += (largest >= np.abs(masses)[:, None] * (1 - 1e-9)).sum(axis=1)
    p = (1 + beyond.max(axis=0)) / (1 + PERMUTATIONS)
    return Clusters(difference, se, own_df, spans, masses, p)


@np.errstate(invalid="ignore", divide="ignore")
def _compared(
    values: np.ndarray, signs: np.ndarray, is_first: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The difference, its SE and its df, for each row of people's signs and groups."""
    known, x = 1.0 * np.isfinite(values), np.nan_to_num(values)
    # People who all give one value, as aims may, have no scatter. Their t is large and not absent.
    least = LEAST_SCATTER**2 * np.mean(x**2, axis=0)

    def moments(members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count = members @ known
        mean = (members * signs) @ x / count
        return mean, np.maximum(members @ x**2 / count - mean**2, least) / (count - 1), count - 1

    if is_first is None:
        mean, variance, df = moments(np.ones((1, len(x))))
        return mean, np.sqrt(variance), df
    (mean, variance, df), (other, its_variance, its_df) = (
        moments(1.0 * is_first),
        moments(1.0 * ~is_first),
    )
    total = variance + its_variance
    return mean - other, np.sqrt(total), total**2 / (variance**2 / df + its_variance**2 / its_df)


@np.errstate(invalid="ignore", divide="ignore")
def _t(difference: np.ndarray, se: np.ndarray, df: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Welch's t is scaled down, so that it passes the threshold where it passes its own."""
    own = np.interp(1 / df, INVERSE_DF, CRITICAL)
    return np.nan_to_num(difference / se * threshold / own, posinf=0, neginf=0)


def _largest_mass(t: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    above = t > threshold
    so_far = np.cumsum(t * above, axis=1)
    return (so_far - np.maximum.accumulate(so_far * ~above, axis=1)).max(axis=1)
