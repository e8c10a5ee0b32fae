"""Find wild reaches and lapses, by one rule that fits no learner.

An honest response lies near the level of the trials just before it or just after it, once the
person's usual answer to recent perturbations is allowed for. A wild one lies far from both.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from motorlearn.trials.drives import drive
from motorlearn.trials.history import has_been_read_with
from motorlearn.trials.rewards import follows_miss
from motorlearn.trials.table import is_direct

NEIGHBOURS = 5
# How far is far: in robust SDs, and as a share of the person's adaptation. Lapses towards zero are
# common, so for them it is less.
MARGIN, LAPSE_MARGIN = (5, 1 / 2), (4, 1 / 3)
# A gap this many times the usual one is long. Someone who keeps this share over those is unharmed.
BREAK, KEPT = 2, 0.85
# Where the nearest trials scatter this many times more than usual, so does the margin.
LOCAL_TRIALS, NOISIER = 25, 2
# People explore in the trials after a change of perturbation: several reaches stray, near together.
EXPLORING_TRIALS, FEWEST_STRAYS, STRAYS_WITHIN, STRAY_IN_SDS = 60, 3, 10, 3
# The weights of the last trial in running means of the perturbation: of all trials, and by target.
RECENCY, RECENCY_AT_TARGET = (1.0, 0.4, 0.1), (1.0, 0.3)
FEWEST_CHANGES = 20
REASON, BEYOND = "wild reach", "response beyond ±"
RULE = (
    "A response was excluded as a wild reach if it lay outside the range spanned by the medians "
    f"of the {NEIGHBOURS} measured responses before and after it (among all trials and among "
    "trials of its own kind, adjusted for recent perturbations, and with zero after a break), by "
    f"more than {MARGIN[0]} robust SDs and half the size of the person's adaptation; or, "
    f"towards zero, by more than {LAPSE_MARGIN[0]} SDs and a third. The SD counted "
    "double in a scattered stretch. A reach was kept as exploration if the person was missing the "
    "target, soon after a change or in a scattered stretch, and it hit the target or was one of "
    f"{FEWEST_STRAYS} stray reaches close together."
)
RULE_AFTER_MISS = (
    "A response that followed a missed reward was always kept if the miss had no other feedback, "
    f"and otherwise within {MARGIN[0]} robust SDs of the person's changes after a miss."
)


def exclude_wild_reaches(table: pd.DataFrame, also: pd.Series | bool = False) -> pd.DataFrame:
    """The table with wild reaches marked as excluded, and `also` those wild in another measure."""
    wild = wild_reaches(table) | also
    return table.assign(
        excluded=table["excluded"] | wild,
        exclusion_reason=table["exclusion_reason"].mask(wild, REASON),
    )


def wild_reaches(table: pd.DataFrame, errors: pd.Series | None = None) -> pd.Series:
    """True for each wild response; or for each wild one of `errors`, such as displacements."""
    values = (table["response"] if errors is None else errors).mask(table["excluded"])
    if errors is None:  # a lab's own limit takes the place of this rule
        values = values.mask(has_been_read_with(table, "wild_limit"))
    rows = np.flatnonzero(values.notna())
    if not len(rows):
        return pd.Series(False, table.index)
    # Direct trials have a level and a scatter of their own.
    person = pd.factorize(table["subject"])[0]
    who = pd.factorize(2 * person + is_direct(table).to_numpy())[0]
    rows = rows[np.argsort(who[rows], kind="stable")]
    y, who = values.to_numpy(dtype=float)[rows], pd.factorize(who[rows])[0]
    trials = _circumstances(table, person, values, are_errors=errors is not None).iloc[rows]

    size = _per_person(y, who, 0.9)
    expected = _explained(y, trials.filter(like="recent").to_numpy() * size[:, None], who)
    levels = _honest_levels(y, expected, who, trials, are_errors=errors is not None)
    beyond = np.maximum(y - np.fmax.reduce(levels), np.fmin.reduce(levels) - y)

    sd = scatter(pd.Series(y - expected), pd.Series(who)).to_numpy()
    usual = np.nanmean(levels[:2], axis=0)
    may_be_lapse = (np.abs(y) < np.abs(usual)) & (y * np.sign(usual) > -STRAY_IN_SDS * sd)
    in_sds, share = np.where(may_be_lapse[:, None], LAPSE_MARGIN, MARGIN).T
    is_noisy = _local_scatter(y - expected, who) > NOISIER * sd
    margin = np.maximum(in_sds * sd * np.where(is_noisy, NOISIER, 1), share * size)
    if errors is None:
        margin = np.fmax(margin, _margin_after_miss(table).to_numpy()[rows])
    is_far = (beyond > margin) & (margin > 0)
    if errors is None:
        may_explore = is_noisy | (trials["since_goal"].to_numpy() < EXPLORING_TRIALS)
        goal = trials["goal"].to_numpy()
        is_far &= ~(may_explore & _explores(y, goal, beyond, STRAY_IN_SDS * sd, who))
    return pd.Series(np.isin(np.arange(len(table)), rows[is_far]), table.index)


def scatter(values: pd.Series, subject: pd.Series) -> pd.Series:
    """Per known value, its person's robust SD, from the differences between successive ones."""
    known = values.dropna()
    steps = known.groupby(subject).diff().abs()
    # The median absolute difference of two normal draws is 0.954 SD.
    return steps.groupby(subject).transform("median") / 0.954


def _margin_after_miss(table: pd.DataFrame) -> pd.Series:
    """People search after a missed reward, and without any limit if they saw no cursor."""
    if not (after := follows_miss(table)).any():
        return pd.Series(np.nan, table.index)
    by_person = table.groupby("subject")
    steps = by_person["response"].diff().abs().where(after)
    sd = steps.groupby(table["subject"]).transform("median") / 0.674
    return (MARGIN[0] * sd).mask(by_person["feedback"].shift() == "none", np.inf).where(after)


def _circumstances(
    table: pd.DataFrame, person: np.ndarray, values: pd.Series, are_errors: bool
) -> pd.DataFrame:
    """What the rule needs to know of each trial, measured or not."""
    drives = drive(table).to_numpy()
    labels = [table[name] for name in table.columns.intersection(["feedback", "target", "cue"])]
    if are_errors:
        labels.append(np.sign(drives))
    kind = table.groupby([person, is_direct(table), *labels], sort=False, dropna=False).ngroup()
    goal = np.where(table["feedback"] == "normal", drives, np.nan)
    since_change = _since_change(drives, person)
    return _recent_drives(table, person, with_present=are_errors).assign(
        kind=kind.to_numpy(),
        drive=drives,
        last_drive=_shifted(drives, person, -1),
        since_change=since_change,
        changes_rarely=np.bincount(person, since_change == 0)[person] < FEWEST_CHANGES,
        goal=goal,
        since_goal=_since_change(goal, person),
        breaks=_follows_break(table, person, values).cumsum(),
    )


def _honest_levels(
    y: np.ndarray, expected: np.ndarray, who: np.ndarray, trials: pd.DataFrame, are_errors: bool
) -> list[np.ndarray]:
    """The levels near which each value may lie. The first two are those before it and after it."""
    breaks, is_rare = trials["breaks"].to_numpy(), trials["changes_rarely"].to_numpy()
    just_changed = is_rare & (trials["since_change"] <= 2) & (not are_errors)
    levels = [
        *_levels(y - expected, expected, who),
        *_levels(y - expected, expected, trials["kind"].to_numpy()),
        # After a break, until most of the neighbours before a trial come after the break too.
        np.where(_shifted(breaks, who, -(NEIGHBOURS // 2 + 1)) == breaks, np.nan, 0.0),
        # Rare changes of perturbation are too few to allow for, and a quick learner overshoots.
        *np.where(is_rare, _levels(y, 0 * y, who), np.nan),
        *np.where(just_changed, [trials["drive"], trials["last_drive"]], np.nan),
        # Frequent changes are allowed for on average, and one of them may teach twice as much.
        *np.where(is_rare, np.nan, _levels(y - 2 * expected, 2 * expected, who)),
    ]
    # An arm yields to a force twice as far in some directions as in others.
    return [*levels, 2 * levels[0], 2 * levels[1], 0 * y] if are_errors else levels


def _recent_drives(table: pd.DataFrame, person: np.ndarray, with_present: bool) -> pd.DataFrame:
    """A column for each running mean of the earlier drives, with the largest drive as 1."""
    drives = drive(table).reset_index(drop=True)
    drives /= drives.abs().groupby(person).transform("max").replace(0, 1)
    groupings: list[tuple[np.ndarray, tuple[float, ...]]] = [(person, RECENCY)]
    if "target" in table and table["target"].nunique() > 1:
        visits = table.groupby([person, "target"], sort=False, dropna=False).ngroup()
        groupings.append((visits.to_numpy(), RECENCY_AT_TARGET))
    means = [drives] if with_present else []
    for group, weights in groupings:
        earlier = drives.groupby(group).shift(fill_value=0.0).groupby(group)
        means += [earlier.ewm(alpha=w, adjust=False).mean().droplevel(0) for w in weights]
    return pd.DataFrame({f"recent_{n}": mean.sort_index() for n, mean in enumerate(means)})


def _explained(y: np.ndarray, recent: np.ndarray, who: np.ndarray) -> np.ndarray:
    """The part of `y` that follows `recent`, by a robust regression of each person's changes."""
    is_first = np.diff(who, prepend=-1) != 0
    starts = np.flatnonzero(is_first)
    dy = np.where(is_first, 0.0, np.diff(y, prepend=0))
    dx = np.where(is_first[:, None], 0.0, np.diff(recent, axis=0, prepend=0))
    slopes = np.zeros((len(starts), recent.shape[1]))
    floor = _per_person(y, who, 0.9) / 20 + 1e-100  # without noise, most changes are exactly 0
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


def _follows_break(table: pd.DataFrame, person: np.ndarray, values: pd.Series) -> np.ndarray:
    """True after a rare long gap; and after a common one, for people who forget over those."""
    follows = np.diff(person, prepend=-1) != 0
    if "iti" in table and table["iti"].notna().any():
        gaps = table["iti"]
        usual, longer = (gaps.groupby(person).transform("quantile", q) for q in (0.5, 0.9))
        is_long = gaps > BREAK * usual
        last = values.groupby(person).ffill().groupby(person).shift()
        is_adapted = last.abs() > values.abs().groupby(person).transform("quantile", 0.9) / 2
        kept = (values / last).where(is_long & is_adapted).groupby(person).transform("median")
        is_break = (gaps > BREAK * longer) | (is_long & ~(kept > KEPT))
        return follows | (is_break | (gaps.isna() & usual.notna())).to_numpy()
    for name in table.columns.intersection(["block", "day", "session"]):
        follows |= np.diff(pd.factorize(table[name])[0], prepend=0) != 0
    return follows


def _levels(left: np.ndarray, expected: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each trial's level by its neighbours before it, or 0 if it is the first; and after it."""
    order = np.argsort(among, kind="stable")
    levels = np.empty((2, len(left)))
    for row, direction in enumerate((-1, 1)):
        levels[row, order] = _median_beside(left[order], among[order], direction) + expected[order]
    return np.stack([np.nan_to_num(levels[0]), levels[1]])


def _local_scatter(values: np.ndarray, who: np.ndarray) -> np.ndarray:
    steps = pd.Series(np.abs(values - _shifted(values, who, -1))).groupby(who)
    return steps.rolling(LOCAL_TRIALS, LOCAL_TRIALS // 2, center=True).median().to_numpy() / 0.954


def _since_change(goal: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Trials since the known values of `goal` last changed; NaN before it has."""
    known = pd.Series(goal).groupby(person).ffill().fillna(0.0)
    changed = known != known.groupby(person).shift(fill_value=0.0)
    place = pd.Series(np.arange(len(goal)))
    return (place - place.where(changed).groupby(person).ffill()).to_numpy()


def _explores(
    y: np.ndarray, goal: np.ndarray, beyond: np.ndarray, noise: np.ndarray, who: np.ndarray
) -> np.ndarray:
    """True where someone who has been missing `goal` hits it, or strays among other strays."""
    missed = np.abs(goal - y)
    lately, next_ = (_median_beside(np.nan_to_num(missed), who, way) for way in (-1, 1))
    is_missing = np.fmax(lately, next_) > np.maximum(noise, np.abs(goal) / 3)
    is_attempt = np.abs(y) > noise  # a lapse to zero is none
    offsets = range(-STRAYS_WITHIN, STRAYS_WITHIN + 1)
    strays = sum(_shifted(is_attempt & (beyond > noise), who, n) == 1 for n in offsets)
    return is_missing & ((strays >= FEWEST_STRAYS) | (is_attempt & (missed < noise)))


def _per_person(values: np.ndarray, who: np.ndarray, quantile: float) -> np.ndarray:
    return pd.Series(np.abs(values)).groupby(who).transform("quantile", quantile).to_numpy()


def _shifted(values: np.ndarray, group: np.ndarray, offset: int) -> np.ndarray:
    """The value `offset` places on, or NaN where that belongs to another group."""
    shifted, count = np.full(len(values), np.nan), max(len(values) - abs(offset), 0)
    here, there = (slice(max(n, 0), max(n, 0) + count) for n in (-offset, offset))
    np.copyto(shifted[here], values[there], where=group[here] == group[there])
    return shifted


def _median_beside(values: np.ndarray, group: np.ndarray, direction: int) -> np.ndarray:
    ranked = [_shifted(values, group, direction * step) for step in range(1, NEIGHBOURS + 1)]
    count = sum(np.isfinite(each).astype(np.int8) for each in ranked)
    # Sorted by exchanges, with NaN last, since `np.sort` is slow on so many short rows.
    for a, b in combinations(range(NEIGHBOURS), 2):
        ranked[a], ranked[b] = np.fmin(ranked[a], ranked[b]), np.maximum(ranked[a], ranked[b])
    lower, upper = (np.choose(n // 2, ranked, mode="clip") for n in (count - 1, count))
    # Of two middle values, the one nearer zero: a mean would let one wild reach shelter another.
    return np.where(np.abs(lower) < np.abs(upper), lower, upper)
