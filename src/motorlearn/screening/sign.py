"""Detect responses whose sign opposes the perturbation, and never mistake a non-learner for it.

Each person's responses are regressed on a few curves that learning could follow, with a bias at
each target and noise that may drift. The evidence is how much better the best falling curve fits
than the best rising one.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from motorlearn.errors import listing, option
from motorlearn.screening.doubt import Doubt, Evidence, those

# The weights of the last trial: in the curves, and in the level to which the noise has drifted.
RATES, DRIFTS = (1.0, 0.3, 0.1, 0.03), (0.03, 0.1, 0.3, 0.8)
# In log-likelihood. Someone who does not learn gains 1 or 2 by chance, with either sign.
CLEAR_GAIN, CHANCE_GAIN = 10.0, 2.0
FEWEST_TRIALS, FEWEST_PEOPLE = 10, 6
RARE = 0.01
CONVENTION = (
    "Here error = perturbation - response, so learning moves the response towards the perturbation "
    "(or the way of a clamp's error). It must be the hand's movement, and not the cursor's."
)


def reversed_responses(seen: Evidence) -> Iterator[Doubt]:
    gain = gain_by_reversing(seen).dropna()
    is_reversed = gain - CHANCE_GAIN > CLEAR_GAIN
    if seen.units == "people":  # anyone may have one bad day
        is_reversed |= _mirrors_the_others(seen, those(is_reversed))[gain.index]
    groups = []
    for own in seen.cohorts(gain):
        if (own > 0).mean() > 1 / 2 and (own.clip(-CLEAR_GAIN) - CHANCE_GAIN).sum() > CLEAR_GAIN:
            # Those who barely learn were reversed with the rest, unless they clearly were not.
            is_reversed[own.index[own > -CHANCE_GAIN]] = True
    is_reversed &= ~_began_on_the_right_side(seen)[gain.index]
    if not (people := those(is_reversed)):
        return
    if "group" in seen.table:
        group = seen.each(seen.table["group"]).first()[gain.index]
        groups = list(those(is_reversed.groupby(group).mean() > 1 / 2))
    whose = f" in group {listing(groups)}" if groups and not is_reversed.all() else ""
    if seen.goal[seen.subject.isin(people)].abs().max() > 180:
        remedy = f"If the perturbation runs from 0 to 360, say {option('wrap', True, of='read')}."
    elif (gain[~is_reversed] < -CHANCE_GAIN).any():
        remedy = (
            "If directions were counterbalanced, only one of the two columns has been flipped for "
            "these people: flip the other too, for them alone. To leave someone out, mark their "
            "trials in 'excluded'."
        )
    else:
        remedy = (
            f"Reverse the responses with {option('flip', True, of='read')}; or, if "
            "'perturbation' is the cursor's rotation, rename it to 'rotation'."
        )
    cause = (
        f"its sign seems to be reversed{whose}: the responses of {len(people)} of {len(gain)} "
        f"{seen.units} move against the perturbation"
    )
    yield Doubt("sign", "response", people, cause, f"{CONVENTION} {remedy}")


def _began_on_the_right_side(seen: Evidence) -> pd.Series:
    """Without a baseline, someone may start far to the side of learning, and only drift back."""
    level = seen.each((seen.response * np.sign(seen.goal))[seen.goal != 0]).mean()
    baseline = seen.each(seen.response.where(seen.is_naive)).count()
    return (level > 2 * seen.sd) & (baseline < FEWEST_TRIALS)


def _mirrors_the_others(seen: Evidence, reversed_: tuple[str, ...]) -> pd.Series:
    """Slow learning looks like drift, but not if it is the very opposite of everyone else's."""
    # A probe shows what the trial before it taught.
    way = np.sign(seen.goal.mask(seen.goal == 0, seen.each(seen.goal).shift(fill_value=0)))
    along = (seen.learned * way).where(way != 0)
    learned, count = seen.each(along).mean(), seen.each(along).count()
    # A bias opposes one direction of perturbation, and a reversed sign opposes both.
    sides = [seen.each(along.where(way == side)) for side in (-1, 1)]
    low, high = ((side.mean() > 0) & (side.count() > count / 4) for side in sides)
    mirrors, follows_one = pd.Series(False, learned.index), low | high
    # Turned back, those who are clearly reversed show what is usual like anyone else.
    for own in seen.cohorts(learned.mask(learned.index.astype(str).isin(reversed_), -learned)):
        if len(own) >= FEWEST_PEOPLE and own.median() > seen.sd[own.index].median():
            is_opposite = (own < -own.median() / 2) & ~follows_one[own.index]
            if is_opposite.any():
                mirrors[own.index] |= is_opposite & (_chance_of_one_as_low(own, is_opposite) < RARE)
    return mirrors


def _chance_of_one_as_low(values: pd.Series, is_suspect: pd.Series) -> pd.Series:
    """Among so many people, if they vary as the unsuspected do."""
    from scipy.special import stdtr  # slow to import, and few tables have a suspect

    rest = values[~is_suspect]
    t = (values - rest.mean()) / (rest.std() * np.sqrt(1 + 1 / len(rest)))
    return len(values) * stdtr(len(rest) - 1, t)


@np.errstate(all="ignore")
def gain_by_reversing(seen: Evidence) -> pd.Series:
    """Per person, in log-likelihood; empty for someone with too few trials or no perturbation."""
    names, known = seen.subject.cat.categories, seen.response.notna().to_numpy()
    if not known.any():
        return pd.Series(np.nan, names)
    person = seen.subject.cat.codes.to_numpy(int)[known]
    series = np.stack([seen.response, *_curves(seen)]).compress(known, axis=1)
    starts = np.flatnonzero(np.diff(person, prepend=-1))
    count = np.diff(starts, append=len(person))

    def total(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts, axis=-1)

    series = _less_biases(
        series, person, seen.table["target"][known] if "target" in seen.table else None
    )
    squares, best = total(series**2), np.full((2, len(starts)), -np.inf)
    for drift in (0, *DRIFTS):
        # What the level so far leaves unexplained. The bias is where that level begins.
        news = series - _earlier_mean(series, person, drift) if drift else series
        fading = _fading(count, drift)
        weight = total(fading**2)
        begins = total(news * fading) / np.sqrt(weight)
        size = total(news**2) - begins**2
        shared = total(news[0] * news[1:]) - begins[0] * begins[1:]
        along = np.nan_to_num(shared / np.sqrt(size[1:] + 1e-9 * squares[1:] + 1e-12))
        for way, explained in enumerate((along.min(axis=0).clip(max=0), along.max(axis=0).clip(0))):
            left = np.maximum(size[0] - explained**2, 1e-9 * squares[0])
            fit = -(count - 1) / 2 * np.log(left) - np.log(weight / count) / 2
            best[way] = np.fmax(best[way], fit)
    is_judged = (count >= FEWEST_TRIALS) & (squares[1:].sum(axis=0) > 0)
    return pd.Series(best[0] - best[1], names[person[starts]]).where(is_judged).reindex(names)


def _less_biases(series: np.ndarray, person: np.ndarray, target: pd.Series | None) -> np.ndarray:
    """Less each person's mean at each target. Their rare targets share one."""
    place = person
    if target is not None:
        own = pd.factorize(target, use_na_sentinel=False)[0]
        place = pd.factorize(person * (own.max() + 1) + own)[0]
        place = np.where(np.bincount(place)[place] < FEWEST_TRIALS, person + len(place), place)
    count = np.bincount(place)[place]
    return np.stack([row - np.bincount(place, row)[place] / count for row in series])


def _curves(seen: Evidence) -> list[np.ndarray]:
    """The perturbation itself, its running means, and the last one with this cue and target."""
    goal, person = seen.goal.to_numpy(), seen.subject.cat.codes.to_numpy(int)
    curves = [goal, *(_earlier_mean(goal[None], person, rate)[0] for rate in RATES)]
    labels = [name for name in ("cue", "target") if name in seen.table]
    if labels := [name for name in labels if seen.table[name].nunique() > 1]:
        context = seen.table.groupby([person, *labels], dropna=False).ngroup().to_numpy()
        order = np.argsort(context, kind="stable")
        # Only the last one, since a slower curve could follow the hand's drift at that target.
        curves.append(np.empty(len(goal)))
        curves[-1][order] = _earlier_mean(goal[None, order], context[order], 1.0)[0]
    return curves


def _earlier_mean(series: np.ndarray, run: np.ndarray, weight: float) -> np.ndarray:
    """In each series, a running mean of the values before, which begins at 0 in each run."""
    padded = pd.DataFrame(np.pad(series[:, :-1], ((0, 0), (1, 0))).T, copy=False)
    running = padded.ewm(alpha=weight, adjust=False).mean().to_numpy().T
    # One mean over the table, less what it carries over from the run before.
    starts = np.flatnonzero(np.diff(run, prepend=-1))
    count = np.diff(starts, append=len(run))
    return running - np.repeat(running[:, starts], count, axis=1) * _fading(count, weight)


def _fading(count: np.ndarray, weight: float) -> np.ndarray:
    """Along runs of these lengths, what a running mean keeps of the level at which it began."""
    kept = (1 - weight) ** np.arange(count.max())
    kept[kept < 1e-30] = 0  # tiny numbers are slow
    return kept[np.arange(count.sum()) - np.repeat(np.cumsum(count) - count, count)]
