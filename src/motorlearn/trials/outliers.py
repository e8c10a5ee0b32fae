"""Find wild reaches and lapses, by one rule that fits no learner.

An honest response lies near the level of the trials just before it or just after it, once the
person's usual answer to recent perturbations is allowed for. A wild one lies far from both.
"""

import numpy as np
import pandas as pd

from motorlearn.trials.means import drive
from motorlearn.trials.table import is_direct

NEIGHBOURS = 5
MARGIN_IN_SDS = 4
# After a gap this many times the median, anything may have been forgotten.
BREAK = 2
# Someone who is missing the target is exploring if so many reaches, so near together, stray.
EXPLORING_REACHES, EXPLORING_WITHIN, STRAY_IN_SDS = 4, 10, 3
# The weights of the last trial in running means of the perturbation: of all trials, and by target.
RECENCY, RECENCY_AT_TARGET = (1.0, 0.4, 0.1), (1.0, 0.3)
REASON = "wild reach"
RULE = (
    "A response was excluded as a wild reach if it lay outside the range spanned by the medians "
    f"of the {NEIGHBOURS} measured responses before and after it (among all trials, and among "
    "trials of its own kind, adjusted for recent perturbations, and with zero after a break), by "
    f"more than {MARGIN_IN_SDS} robust SDs and more than half the size of the person's adaptation. "
    f"It was kept as exploration if the person was missing the target and {EXPLORING_REACHES} "
    f"reaches within {EXPLORING_WITHIN} trials of it strayed."
)


def exclude_wild_reaches(table: pd.DataFrame) -> pd.DataFrame:
    """The table with wild reaches marked as excluded."""
    wild = wild_reaches(table)
    return table.assign(
        excluded=table["excluded"] | wild,
        exclusion_reason=table["exclusion_reason"].mask(wild, REASON),
    )


def wild_reaches(table: pd.DataFrame, errors: pd.Series | None = None) -> pd.Series:
    """True for each wild response; or for each wild one of `errors`, such as displacements."""
    values = (table["response"] if errors is None else errors).mask(table["excluded"])
    rows = np.flatnonzero(values.notna())
    wild = np.zeros(len(table), dtype=bool)
    if not len(rows):
        return pd.Series(wild, table.index)
    person = pd.factorize(table["subject"])[0]
    # Direct trials have a level and a scatter of their own.
    who = pd.factorize(2 * person + is_direct(table).to_numpy())[0]
    rows = rows[np.argsort(who[rows], kind="stable")]
    y, who = values.to_numpy(dtype=float)[rows], pd.factorize(who[rows])[0]
    pushes = drive(table).to_numpy()
    labels = [table[name] for name in table.columns.intersection(["feedback", "target", "cue"])]
    labels += [] if errors is None else [np.sign(pushes)]
    kind = table.groupby([person, is_direct(table), *labels], sort=False, dropna=False).ngroup()

    size = _per_person(y, who, 0.9)
    recent = _recent_pushes(table, person, with_present=errors is not None)[rows]
    expected = _explained(y, recent * size[:, None], who)
    sd = scatter(pd.Series(y - expected), pd.Series(who)).to_numpy()
    breaks = _follows_break(table, person).cumsum()[rows]
    levels = [
        level
        for among in (who, kind.to_numpy()[rows])
        for level in _levels(y - expected, expected, among, breaks)
    ]
    beyond = np.maximum(y - np.fmax.reduce(levels), np.fmin.reduce(levels) - y)
    margin = np.maximum(MARGIN_IN_SDS * sd, size / 2)
    is_far = (beyond > margin) & (margin > 0)
    if errors is None:
        is_normal = (table["feedback"] == "normal").to_numpy()[rows]
        missed = np.where(is_normal, np.abs(pushes[rows] - y), 0.0)
        strays = (beyond > STRAY_IN_SDS * sd) & (np.abs(y) > STRAY_IN_SDS * sd)  # no lapse to zero
        limit = np.maximum(STRAY_IN_SDS * sd, np.abs(pushes[rows]) / 3)
        is_far &= ~(is_normal & _explores(strays, missed > limit, who))
    wild[rows] = is_far
    return pd.Series(wild, table.index)


def scatter(values: pd.Series, subject: pd.Series) -> pd.Series:
    """Per known value, its person's robust SD, from the differences between successive ones."""
    known = values.dropna()
    steps = known.groupby(subject).diff().abs()
    # The median absolute difference of two normal draws is 0.954 SD.
    return steps.groupby(subject).transform("median") / 0.954


def _recent_pushes(table: pd.DataFrame, person: np.ndarray, with_present: bool) -> np.ndarray:
    """Running means of the earlier pushes, as (trial, mean), with the largest push as 1."""
    pushes = drive(table).reset_index(drop=True)
    pushes /= pushes.abs().groupby(person).transform("max").replace(0, 1)
    groupings = [(person, RECENCY)]
    if "target" in table and table["target"].nunique() > 1:
        visits = table.groupby([person, "target"], sort=False, dropna=False).ngroup()
        groupings.append((visits.to_numpy(), RECENCY_AT_TARGET))
    means = [pushes] * with_present
    for group, weights in groupings:
        earlier = pushes.groupby(group).shift(fill_value=0.0).groupby(group)
        means += [earlier.ewm(alpha=w, adjust=False).mean().droplevel(0) for w in weights]
    return np.column_stack([mean.sort_index() for mean in means])


def _explained(y: np.ndarray, recent: np.ndarray, who: np.ndarray) -> np.ndarray:
    """The part of `y` that follows `recent`, by a robust regression of each person's changes."""
    is_first = np.diff(who, prepend=-1) != 0
    starts = np.flatnonzero(is_first)
    dy = np.where(is_first, 0.0, np.diff(y, prepend=0))
    dx = np.where(is_first[:, None], 0.0, np.diff(recent, axis=0, prepend=0))
    slopes = np.zeros((len(starts), recent.shape[1]))
    floor = 1e-3 * _per_person(y, who, 0.9) + 1e-100
    for _ in range(3):
        left = dy - (dx * slopes[who]).sum(axis=1)
        variance = np.maximum(_per_person(left, who, 0.5) / 0.674, floor) ** 2
        weighted = dx / (variance + left**2 / 4)[:, None]  # Cauchy's weights
        # A prior SD of about 0.5 keeps a lone wild reach from being explained by its own slope.
        normal = np.stack([np.add.reduceat(weighted * x[:, None], starts) for x in dx.T], axis=1)
        normal += 4 * np.eye(recent.shape[1])
        target = np.add.reduceat(weighted * dy[:, None], starts)
        slopes = np.linalg.solve(normal, target[..., None])[..., 0]
    return (recent * slopes[who]).sum(axis=1)


def _follows_break(table: pd.DataFrame, person: np.ndarray) -> np.ndarray:
    follows = np.diff(person, prepend=-1) != 0
    if "iti" in table and table["iti"].notna().any():
        gaps = table["iti"]
        usual = gaps.groupby(person).transform("median")
        return follows | ((gaps > BREAK * usual) | (gaps.isna() & usual.notna())).to_numpy()
    for name in table.columns.intersection(["block", "day", "session"]):
        follows |= np.diff(pd.factorize(table[name])[0], prepend=0) != 0
    return follows


def _levels(
    left: np.ndarray, expected: np.ndarray, among: np.ndarray, breaks: np.ndarray
) -> list[np.ndarray]:
    """Each trial's level by its neighbours before it and after it; and 0, just after a break."""
    order = np.argsort(among, kind="stable")
    group, levels = among[order], np.empty((3, len(left)))
    for row, direction in enumerate((-1, 1)):
        levels[row, order] = _median_beside(left[order], group, direction) + expected[order]
    # The second trial as well, since the first may have been too few to learn again from.
    levels[2, order] = np.where(_shifted(breaks[order], group, -2) == breaks[order], np.nan, 0.0)
    return list(levels)


def _explores(strays: np.ndarray, misses: np.ndarray, who: np.ndarray) -> np.ndarray:
    def count(flags: np.ndarray, offsets: range) -> np.ndarray:
        return np.add.reduce([_shifted(flags, who, offset) == 1 for offset in offsets])

    before, after = (count(misses, range(way, way * (NEIGHBOURS + 1), way)) for way in (-1, 1))
    near = count(strays, range(-EXPLORING_WITHIN, EXPLORING_WITHIN + 1))
    return (2 * np.maximum(before, after) > NEIGHBOURS) & (near >= EXPLORING_REACHES)


def _per_person(values: np.ndarray, who: np.ndarray, quantile: float) -> np.ndarray:
    return pd.Series(np.abs(values)).groupby(who).transform("quantile", quantile).to_numpy()


def _shifted(values: np.ndarray, group: np.ndarray, offset: int) -> np.ndarray:
    """The value `offset` places on, or NaN where that belongs to another group."""
    there = np.arange(len(values)) + offset
    clipped = np.clip(there, 0, len(values) - 1)
    return np.where((there == clipped) & (group[clipped] == group), values[clipped], np.nan)


def _median_beside(values: np.ndarray, group: np.ndarray, direction: int) -> np.ndarray:
    beside = [_shifted(values, group, direction * step) for step in range(1, NEIGHBOURS + 1)]
    ranked = np.sort(np.stack(beside, axis=1), axis=1)  # NaN goes last
    count = np.isfinite(ranked).sum(axis=1)
    rows = np.arange(len(values))
    lower, upper = ranked[rows, (count - 1) // 2], ranked[rows, count // 2]
    # Of two middle values, the one nearer zero: a mean would let one wild reach shelter another.
    return np.where(np.abs(lower) < np.abs(upper), lower, upper)
