"""Cut people's trials into phases: as the user states them, and otherwise from the schedule."""

from itertools import pairwise

import numpy as np
import pandas as pd

from motorlearn.trials.design.contexts import context_signs
from motorlearn.trials.design.random_stretches import LEAST_SHARE, random_stretches, runs
from motorlearn.trials.design.stated import (
    BASELINE,
    MIXED,
    PERTURBED,
    PROBE,
    RANDOM,
    WASHOUT,
    stated_kinds,
)
from motorlearn.trials.design.visits import (
    after_break,
    later_baselines,
    starts_night,
    visit_numbers,
)
from motorlearn.trials.drives import LASTING, goal, is_taught_by_reward, orientation
from motorlearn.trials.table import gaps_before, target_of

# Up to this many unperturbed trials in a row, inside a perturbation, are catch trials.
LONGEST_CATCH = 6
# This many trials in a row with nothing to learn from are a phase of their own.
SHORTEST_PROBE = 8
# This many perturbations in a row that do not last are mixed.
FEWEST_CHANGES = 4

# Someone never driven is a control for those whose schedule matches on this share of trials.
ALIKE = 0.8
# More targets than this are hardly ever repeated, so they are rounded to so many degrees.
MOST_TARGETS, FEWEST_VISITS, SECTOR = 72, 4, 15

_MIXED, _PROBE = 2.0, 3.0
# All that decides a person's phases, besides the sign of the drive.
OF_PHASES = ["feedback", "direction", "teaches", "is_mixed", "after_break"]
OF_PHASES += ["stated", "later_baseline", "called_catch"]


def phased(table: pd.DataFrame) -> pd.DataFrame:
    """The schedule of a trial table, with each trial's `phase` and that phase's `kind`.

    `drive` is the perturbation or imposed error times the person's `sign`, and `direction` is the
    way in which a trial drives, or would have driven a control. `teaches` is false for probes.
    `target` is from 0 to 360, or -1 where it is empty. `is_random` marks stretches in which the
    perturbation comes and goes at random, and `lasts` the perturbed phases that can be learned.
    Where a person `is_dual`, each trial has the `sign` of its cue or target.
    """
    subject, gap, visit = table["subject"], gaps_before(table), visit_numbers(table)
    target = target_of(table.get("target", pd.Series(0.0, table.index)))
    each = target.groupby(subject)
    # People may each have a few targets of their own, which must keep their angles.
    if (each.nunique() > np.minimum(MOST_TARGETS, each.count() / FEWEST_VISITS)).any():
        target = in_sectors(target, MOST_TARGETS, SECTOR)
    by_context = context_signs(table, target.fillna(-1))
    sign = by_context.fillna(orientation(table))
    group = (
        table["group"].groupby(subject).transform("first") if "group" in table else subject.str[:0]
    )
    trials = table[["subject", "trial", "feedback"]].assign(
        group=group.replace("", "no group") if group.any() else group,
        sign=sign,
        is_dual=by_context.notna(),
        target=target.fillna(-1),
        drive=goal(table) * sign + 0.0,
        gap_before=gap,
        gap_after=gap.shift(-1),
        night=starts_night(table),
        after_break=after_break(table),
        visit=visit,
        stated=stated_kinds(table),
        later_baseline=later_baselines(table, visit),
        called_catch=table["kind"] == "catch" if "kind" in table else False,
    )
    trials["direction"] = np.sign(trials["drive"]).mask(_is_sham(trials), 1.0)
    has_feedback = (trials["feedback"] == "normal") | is_taught_by_reward(table)
    trials["teaches"] = has_feedback | (trials["direction"] != 0)
    trials = _with_random_stretches(trials)
    found = _phases_of_each(trials)
    trials["phase"], trials["kind"], trials["catch"] = map(np.concatenate, zip(*found, strict=True))
    trials = _with_controls(trials)
    return trials.assign(lasts=_lasts(trials))


def _phases_of_each(trials: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """People who share a schedule share its phases, which are found once."""
    schedule = trials[OF_PHASES].assign(drive=np.sign(trials["drive"]))
    hashes = pd.util.hash_pandas_object(schedule, index=False).to_numpy()
    people = trials.groupby("subject", sort=False).indices
    rows = {hashes[own].tobytes(): own for own in people.values()}
    found = {key: find_phases(schedule.iloc[own]) for key, own in rows.items()}
    return [found[hashes[people[name]].tobytes()] for name in trials["subject"].unique()]


def _is_sham(trials: pd.DataFrame) -> pd.Series:
    """True where a phase is stated to be perturbed, but drives nobody, as under a 0° clamp."""
    is_stated = trials["stated"] == PERTURBED
    if not is_stated.any():
        return is_stated
    is_driven = (trials["drive"] != 0).groupby([trials["subject"], runs(is_stated.to_numpy())])
    return is_stated & ~is_driven.transform("any") & (trials["feedback"] != "none")


def _with_random_stretches(trials: pd.DataFrame) -> pd.DataFrame:
    """There an error of 0 is one of the errors. If most others go one way, so does the stretch."""
    direction, is_random = trials["direction"].to_numpy(copy=True), np.zeros(len(trials), bool)
    is_mixed, feedback = is_random.copy(), trials["feedback"].to_numpy(dtype="U6")
    stated = trials["stated"].to_numpy(dtype="U9")
    for rows in trials.groupby("subject", sort=False).indices.values():
        guessed = rows[stated[rows] == ""]
        stretches = [
            guessed[own] for own in random_stretches(direction[guessed], feedback[guessed])
        ]
        parts = np.split(rows, np.flatnonzero(np.diff(runs(stated[rows]))) + 1)
        stretches += [own[feedback[own] != "none"] for own in parts if stated[own[0]] == RANDOM]
        for own in stretches:
            ways, is_random[own] = direction[own][direction[own] != 0], True
            if len(set(ways)) == 1 and len(ways) >= LEAST_SHARE * len(own):
                direction[own] = ways[0]
            else:
                is_mixed[own] = True
    teaches = trials["teaches"] | is_random
    return trials.assign(
        direction=direction, teaches=teaches, is_random=is_random, is_mixed=is_mixed
    )


def _lasts(trials: pd.DataFrame) -> pd.Series:
    """A shorter phase counts too if it is its visit's only one, and they add up to enough."""
    subject, is_perturbed = trials["subject"], trials["kind"] == PERTURBED
    phase = is_perturbed.groupby([subject, trials["phase"]]).transform("sum")
    visit = is_perturbed.groupby([subject, trials["visit"]]).transform("sum")
    is_alone = is_perturbed & (phase == visit)
    adds_up = is_alone & (is_alone.groupby(subject).transform("sum") >= LASTING)
    is_stated = (trials["stated"] == PERTURBED).groupby([subject, trials["phase"]]).transform("any")
    return (phase >= LASTING) | adds_up | (is_stated & is_perturbed)


def exposures(trials: pd.DataFrame) -> pd.Series:
    """For the rows of `phased`: the number of the person's exposure, from 1; or 0 outside one.

    An exposure is one or more adaptations in one direction. It goes on over nights and probes, and
    ends with a washout, a reversal or a mixed phase.
    """
    by_phase = trials.groupby(["subject", "phase"], sort=False)
    phases = by_phase.agg(
        kind=("kind", "first"),
        way=("direction", "sum"),
        size=("kind", "size"),
        lasts=("lasts", "any"),
    )
    way = np.sign(phases["way"]).where(phases["kind"] == PERTURBED, 0).mask(phases["kind"] == PROBE)
    each = way.groupby("subject", sort=False)
    earlier, later = each.ffill(), each.bfill()
    way = earlier.where(earlier == later, 0)
    run = (way != way.groupby("subject", sort=False).shift()).cumsum()
    taught = phases["size"].where(phases["kind"] == PERTURBED, 0).groupby(run).transform("sum")
    is_exposure = (taught >= LASTING) | phases["lasts"].groupby(run).transform("any")
    number = (is_exposure & ~run.duplicated()).groupby("subject", sort=False).cumsum() * is_exposure
    exposure = pd.Series(number.to_numpy()[by_phase.ngroup()], trials.index)
    # A few probes at its end belong to its phase, but come after the exposure.
    is_driven = (trials["direction"] != 0)[::-1]
    return exposure * is_driven.groupby([trials["subject"], exposure]).cummax()


def from_nearest(targets: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """The signed angle to each target from the nearest trained one."""
    angles = (np.subtract.outer(targets, trained) + 180) % 360 - 180
    return angles[np.arange(len(angles)), np.abs(angles).argmin(axis=1)]


def in_sectors(direction: pd.Series, most: int, width: float) -> pd.Series:
    """The directions; or, with more than `most` of them, the middles of their sectors."""
    return np.round(direction / width) * width % 360 if direction.nunique() > most else direction


def _with_controls(trials: pd.DataFrame) -> pd.DataFrame:
    """People who were never driven, as under a 0° clamp, get the phases of those most like them."""
    people = list(trials.groupby("subject", sort=False).indices.values())
    direction, feedback = trials["direction"].to_numpy(), trials["feedback"].to_numpy(dtype="U6")
    driven = {feedback[rows].tobytes(): rows for rows in people[::-1] if direction[rows].any()}
    controls = [rows for rows in people if driven and not direction[rows].any()]
    if not controls:
        return trials
    is_dark, source = feedback == "none", np.arange(len(trials))

    def agreement(values: np.ndarray, rows: np.ndarray, others: np.ndarray) -> float:
        both = min(len(rows), len(others))
        return (values[rows[:both]] == values[others[:both]]).sum() / max(len(rows), len(others))

    for rows in controls:
        like = driven.get(feedback[rows].tobytes())
        if like is None:
            like = max(driven.values(), key=lambda others: agreement(feedback, rows, others))
        if agreement(is_dark, rows, like) >= ALIKE:
            source[rows] = like[np.minimum(np.arange(len(rows)), len(like) - 1)]
    borrowed = trials[["phase", "kind", "direction"]].iloc[source].set_axis(trials.index)
    borrowed["direction"] = borrowed["direction"].mask(is_dark, 0.0)
    return trials.assign(**borrowed, teaches=trials["teaches"] | (borrowed["direction"] != 0))


def find_phases(trials: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per trial: the number of its phase, from 1; that phase's kind; and whether it is a catch.

    `trials` are one person's rows of `phased`. Each baseline begins a part that is read on its own.
    """
    is_later = trials["later_baseline"].to_numpy()
    edges = np.flatnonzero(is_later[1:] & ~is_later[:-1]) + 1
    parts = [trials.iloc[a:b] for a, b in pairwise([0, *edges, len(trials)])]
    starts, kind, catch = map(np.concatenate, zip(*map(_after_one_baseline, parts), strict=True))
    return np.cumsum(starts), kind, catch


def _after_one_baseline(trials: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    teaches, direction = trials["teaches"].to_numpy(), trials["direction"].to_numpy()
    label, catch = np.full(len(trials), np.nan), np.zeros(len(trials), dtype=bool)
    if teaches.any():
        called_catch = trials["called_catch"].to_numpy()[teaches]
        label[teaches], catch[teaches] = _directions(direction[teaches], called_catch)
    is_mixed, is_normal = trials["is_mixed"].to_numpy(), (trials["feedback"] == "normal").to_numpy()
    label[is_mixed] = _MIXED
    catch = (catch | (is_normal & (direction != 0) & (trials["drive"].to_numpy() == 0))) & ~is_mixed
    label[~teaches & (_lengths(runs(teaches)) >= SHORTEST_PROBE)] = _PROBE
    # A lone probe shows what the trials before it taught, so it belongs with them.
    label = pd.Series(label).ffill().bfill().fillna(_PROBE).to_numpy()
    begins = (label != 0) & (label != _PROBE)
    if (is_stated := ~trials["stated"].isin(["", RANDOM]).to_numpy()).any():
        own, stated = _stated_labels(trials), trials["stated"].to_numpy()
        label, begins = (
            np.where(is_stated, own, label),
            np.where(is_stated, stated != BASELINE, begins),
        )
        catch = np.where(is_stated, (stated == PERTURBED) & is_normal & (direction == 0), catch)
    has_begun = np.logical_or.accumulate(begins)
    kind = np.select(
        [~has_begun, label == _MIXED, label == _PROBE, label == 0],
        [BASELINE, MIXED, PROBE, WASHOUT],
        PERTURBED,
    )
    starts = np.diff(np.where(has_begun, label, 0), prepend=np.nan) != 0
    return starts | (trials["after_break"].to_numpy() & has_begun), kind, catch


def _stated_labels(trials: pd.DataFrame) -> np.ndarray:
    """A perturbed phase has the direction of its latest perturbation, and needs one."""
    stated, direction = trials["stated"], trials["direction"]
    each = direction.mask(direction == 0).groupby(runs(stated.to_numpy()))
    way = each.ffill().fillna(each.bfill()).fillna(0.0)
    return np.select([stated == PERTURBED, stated == MIXED, stated == PROBE], [way, _MIXED, _PROBE])


def _directions(sign: np.ndarray, called_catch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each teaching trial's lasting direction (-1, 0 or 1) or `_MIXED`, and the catch trials."""
    driven = pd.Series(np.where(sign != 0, sign, np.nan))
    earlier, later = driven.ffill().to_numpy(), driven.bfill().to_numpy()
    brief = _lengths(runs(sign)) <= LONGEST_CATCH
    catch = (sign == 0) & ((brief & (earlier == later)) | called_catch)
    # A catch at the edge of a perturbation goes with the nearer one.
    place = pd.Series(np.where(sign != 0, np.arange(len(sign)), np.nan))
    behind, ahead = (place.index - place.ffill()).fillna(np.inf), place.bfill() - place.index
    label = np.nan_to_num(np.where(catch, np.where(ahead < behind, later, earlier), sign))

    run = runs(label)
    length = np.bincount(run)
    short = length < LASTING
    mixed = short & (_lengths(runs(short)) >= FEWEST_CHANGES)
    mixed |= np.bincount(run, catch) >= length / 2
    return np.where(mixed[run], _MIXED, label), catch & ~mixed[run] & (label != 0)


def _lengths(run: np.ndarray) -> np.ndarray:
    return np.bincount(run)[run]
