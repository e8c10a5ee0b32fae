"""The trials in a table of gaze samples, from any tracker."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from motorlearn.errors import InputError, listing, option
from motorlearn.measures.by_eye import Looking
from motorlearn.measures.detection import LONGEST_INTERVAL
from motorlearn.measures.eye_trial import EyeTrial, Shown
from motorlearn.measures.recordings import Recordings, carried_columns, trials_of_samples
from motorlearn.measures.saccades import (
    SMALLEST_STEP,
    measure_trials,
    on_the_steps_axis,
    with_task_names,
)
from motorlearn.trials import Cells

POINTS = ("gaze", "target", "fixation", "second")
GAZE_COLUMNS = tuple(f"{point}_{axis}" for point in POINTS for axis in "xy")
REQUIRED = ("trial", "time", "gaze_x", "target_x")
OF_SAMPLES = ("time", "gaze_x", "gaze_y", "target_x", "target_y")
# Columns of the samples that mean what they mean in a trial table.
CONDITIONS = ("session", "clamp_error", "iti", "excluded", "exclusion_reason", "simulated")
MOST_TARGET_CHANGES = 20  # in a trial
AS_GAZE = "If these are eye movements, name the positions 'gaze_x' and 'gaze_y'."
FASTEST_HAND = 0.035  # seconds from a fifth to four fifths of the way


def holds_gaze(cells: Cells) -> bool:
    """A recording of reaches may have the gaze beside the hand, and is still one of reaches."""
    columns = set(cells.frame)
    return bool({"gaze_x", "gaze_y"} & columns) and not {"x", "y"} <= columns


def moves_like_an_eye(found: Recordings) -> bool:
    """Whether the first trials cover most of their way faster than a hand does."""
    times = []
    for first, last in pairwise(found.bounds[:40]):
        away = np.abs(found.position[first:last] - found.position[first : first + 1])
        if away.max(initial=0) > 0:
            farthest = np.maximum.accumulate(away) / away.max()
            times.append(np.ptp(np.interp([0.2, 0.8], farthest, found.time[first:last])))
    return bool(times) and bool(np.median(times) < FASTEST_HAND)


def measure_gaze(
    cells: Cells, y_axis: str | None, looking: Looking
) -> tuple[pd.DataFrame, list[pd.DataFrame], list[str]]:
    """A row per trial, the paths of each subject's first trials for drawing, and notes."""
    _check_header(cells)
    which, keys, notes = trials_of_samples(cells)
    known, varying = carried_columns(cells.without(*OF_SAMPLES), which, keys)
    if needed := [name for name in varying if name in GAZE_COLUMNS]:
        raise InputError(
            f"{cells.source}, column '{needed[0]}': it changes within a trial. Give one value a "
            "trial. Only the gaze and 'target_x' and 'target_y' may change from sample to sample."
        )
    if varying:
        notes.append(f"Not carried over, since they change within a trial: {listing(varying)}.")
    trials = list(_eye_trials(cells, which, known, y_axis))

    parts, paths = [], []
    for subject, own in known.groupby("subject", sort=False):
        numbered = [(number, trials[row]) for row, number in own["trial"].items()]
        place = f"{cells.source}, subject '{subject}'"
        table, drawn, remarks = measure_trials(numbered, subject, place, looking)
        table = table.set_axis(own.index)
        # A trial's clock may start again, which the times of the target's steps would hide.
        table["first_time"] = [trial.samples()[0].min(initial=np.inf) for _, trial in numbered]
        table["first_time"] = table["first_time"].replace(np.inf, np.nan)
        if y_axis is None:
            _check_horizontal(table, cells.source)
        table, of_axis = on_the_steps_axis(_with_own_feedback(table, own, place), place)
        table, own, of_steps = _with_own_perturbation(table, own, place)
        own = own.drop(columns=["subject", "trial", "feedback", *GAZE_COLUMNS], errors="ignore")
        parts.append(table.join(with_task_names(own, CONDITIONS)))
        paths += drawn
        notes += remarks + of_axis + of_steps
    return pd.concat(parts), paths, [*cells.notes, *notes]


def _check_header(cells: Cells) -> None:
    columns = cells.frame.columns
    points = [point for point in POINTS if {f"{point}_x", f"{point}_y"} & set(columns)]
    # A tracker of horizontal movements has no y at all.
    axes = "xy" if any(f"{point}_y" in columns for point in points) else "x"
    needed = dict.fromkeys([*REQUIRED, *(f"{point}_{axis}" for point in points for axis in axes)])
    if missing := [name for name in needed if name not in columns]:
        raise InputError(
            f"{cells.source}, header: these samples of gaze need the columns {', '.join(needed)}, "
            f"but there is no {' and no '.join(map(repr, missing))}. The columns are: "
            f"{listing(columns, 30)}. Rename them, or say which is which with {option('mapping')}."
        )
    if cells.frame.empty:
        raise InputError(f"{cells.source}: there are no samples below the header. Add a row each.")


def _eye_trials(
    cells: Cells, which: np.ndarray, known: pd.DataFrame, y_axis: str | None
) -> Iterator[EyeTrial]:
    time = cells.numbers("time")
    order = np.lexsort((time, which))
    order = order[~np.isnan(time[order])]
    time, which = time[order], which[order]
    _check_rate(time, which, cells.source)
    bounds = np.searchsorted(which, np.arange(len(known) + 1))

    def point(name: str) -> np.ndarray:
        if f"{name}_x" not in cells.frame:
            return np.broadcast_to(complex(np.nan), len(order))
        y = cells.numbers(f"{name}_y") if f"{name}_y" in cells.frame else 0.0
        return (cells.numbers(f"{name}_x") + (-1j if y_axis == "down" else 1j) * y)[order]

    def each_trial(values: np.ndarray) -> np.ndarray:
        given = np.flatnonzero(~np.isnan(values))
        found = np.full(len(known), complex(np.nan))
        found[which[given]] = values[given]
        return found

    gaze, target = point("gaze"), point("target")
    fixations, seconds, lasts = map(each_trial, (point("fixation"), point("second"), target))
    spans = [slice(first, last) for first, last in pairwise(bounds)]
    moves = (np.abs(target - lasts[which]) > 0).any()
    if moves or "go_time" not in known:
        targets = _targets_of_samples(cells, known, time, target, spans, fixations)
    else:
        targets = _targets_of_trials(cells, known, time, spans, [fixations, lasts, seconds])
    for span, shown in zip(spans, targets, strict=True):
        yield EyeTrial(lambda span=span: (time[span], gaze[span]), shown)  # type: ignore[misc]


def _targets_of_trials(
    cells: Cells, known: pd.DataFrame, time: np.ndarray, spans: list[slice], places: list
) -> list[list[Shown]]:
    """The fixation point, the target from `go_time` on, and where the saccade then finds it."""
    if "fixation_x" not in cells.frame:
        raise InputError(
            f"{cells.source}, header: the target has one position a trial, so the point from which "
            "it steps is unknown. Add 'fixation_x' and 'fixation_y'."
        )
    targets, outside = [], []
    for span, go, *points in zip(spans, known["go_time"], *places, strict=True):
        times = zip((-np.inf, go, go), points, strict=True)
        shown = [Shown("target", at, point, True) for at, point in times if not np.isnan(point)]
        targets.append([] if np.isnan([go, *points[:2]]).any() else shown)
        outside.append(
            go < time[span].min(initial=np.inf) - 0.2 or go > time[span].max(initial=-np.inf)
        )
    if np.mean(outside) > 0.25:
        trial = known.iloc[int(np.argmax(outside))]
        raise InputError(
            f"{cells.source}, column 'go_time': {trial['go_time']:g} lies outside the samples of "
            f"trial {trial['trial']} of subject '{trial['subject']}', as on many others. Give it "
            "in seconds on the same clock as 'time'."
        )
    return targets


def _targets_of_samples(
    cells: Cells,
    known: pd.DataFrame,
    time: np.ndarray,
    target: np.ndarray,
    spans: list[slice],
    fixations: np.ndarray,
) -> list[list[Shown]]:
    """Each change of the target. An empty cell hides it, unless only changes are written."""
    given = ~np.isnan(target)
    only_changes = not (np.diff(target) == 0).any()
    targets = []
    for trial, span, fixation in zip(known["trial"], spans, fixations, strict=True):
        kept = given[span] | (not only_changes)
        shown = _changes(time[span][kept], target[span][kept])
        if len(shown) > MOST_TARGET_CHANGES:
            raise InputError(
                f"{cells.source}, trial {trial}: the target changes {len(shown)} times. Give the "
                "position of a target that steps, on every sample on which it was shown."
            )
        if not np.isnan(fixation):
            # A recording may begin while the last trial's target is still shown.
            back = next((n for n, each in enumerate(shown[:2]) if each.position == fixation), 0)
            shown = [Shown("target", -np.inf, fixation, True), *shown[back:]]
        targets.append(shown)
    _check_steps(cells, targets, [time[span].min(initial=np.inf) for span in spans])
    return targets


def _changes(time: np.ndarray, target: np.ndarray) -> list[Shown]:
    hidden = np.isnan(target)
    differs = np.diff(target, prepend=np.nan) != 0
    differs &= ~(hidden & np.append(True, hidden)[:-1])
    return [
        Shown("target", time[n], target[n - hidden[n]], not hidden[n])
        for n in np.flatnonzero(differs)
    ]


def _check_steps(cells: Cells, targets: list[list[Shown]], first_times: list[float]) -> None:
    steps = []
    for shown, first_time in zip(targets, first_times, strict=True):
        away = [each for each in shown if each.position != shown[0].position]
        if away and away[0].time > first_time:
            steps.append((shown[0].position, away[0].position))
    if "second_x" in cells.frame or len(steps) < len(targets) / 4:
        raise InputError(
            f"{cells.source}: the samples do not tell when and from where the target steps. Either "
            "give its position on every sample, from the fixation point on, or give one value a "
            "trial of 'target_x', 'fixation_x', 'second_x', their y, and 'go_time'."
        )
    origins, goals = (
        np.unique(places, return_counts=True)[1] for places in zip(*steps, strict=True)
    )
    if "fixation_x" not in cells.frame and origins.max() < 0.9 * len(steps) <= goals.max():
        raise InputError(
            f"{cells.source}: the target first steps to the same place from different ones, so "
            "recordings may begin with the way back. Add 'fixation_x' and 'fixation_y'."
        )


def _check_rate(time: np.ndarray, which: np.ndarray, source: str) -> None:
    intervals = np.diff(time)[np.diff(which) == 0]
    if not intervals.any():
        raise InputError(
            f"{source}: no trial has samples at two times. Give a row for each sample."
        )
    interval = np.median(intervals[intervals > 0])
    if interval > LONGEST_INTERVAL:
        raise InputError(
            f"{source}, column 'time': samples are {interval:.3g} s apart, and saccades need at "
            "least 50 a second. If these are milliseconds or frames, scale them to seconds, for "
            f"example with {option('mapping')}."
        )
    if np.mean(intervals == 0) > 0.25 and interval > 0.0015:
        raise InputError(
            f"{source}, column 'time': many samples of a trial share their time. Give times with "
            "more digits, keep the rows of one eye, or add 'subject' or 'block' if different "
            "trials share a number."
        )


def _check_horizontal(table: pd.DataFrame, source: str) -> None:
    rises = np.abs(np.sin(np.radians(table["target"]))) > SMALLEST_STEP
    if (rises | (table["step_across"].abs() > SMALLEST_STEP)).any():
        raise InputError(
            f"{source}: the target also steps vertically, so directions depend on which way y "
            f"points. Say {option('y_axis', 'down')}, as is usual for pixels, or "
            f"{option('y_axis', 'up')}."
        )


def _with_own_feedback(table: pd.DataFrame, own: pd.DataFrame, place: str) -> pd.DataFrame:
    if "feedback" not in own:
        return table
    words = own["feedback"].astype("str").fillna("").str.lower()
    if len(unknown := words[~words.isin(["normal", "clamp", "none", ""])]):
        raise InputError(
            f"{place}, column 'feedback': '{unknown.iloc[0]}' is not normal, clamp or none. "
            f"Recode it with {option('mapping')}."
        )
    return table.assign(feedback=words.where(words != "", table["feedback"]))


def _with_own_perturbation(
    table: pd.DataFrame, own: pd.DataFrame, place: str
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The samples' own column serves where the target's positions agree with it, or say nothing."""
    seen = (table["feedback"] == "normal") & (table["problem"] == "")
    steps = table["perturbation"].mask(table["feedback"] == "clamp", 0.0)
    if (steps[seen].abs() >= 1).mean() > 0.02:
        raise InputError(
            f"{place}: the target's second step would be {steps[seen].abs().max():.3g} times its "
            "first. If a code stands for a hidden target, list it under 'missing' in a mapping."
        )
    table, has_steps = table.assign(perturbation=steps), (steps[seen].abs() > 0).any()
    if "perturbation" not in own:
        note = (
            "The target's positions show no second step. One from a schedule is taken to lie "
            "along the saccade."
        )
        return table, own, [] if has_steps or not seen.any() else [note]
    stated, notes = own["perturbation"].fillna(steps), []
    if has_steps and ((stated - steps)[seen].abs() > SMALLEST_STEP).mean() > 0.02:
        note = (
            "The samples' own 'perturbation' is not the second step over the first that the "
            "target's positions show, and is now 'task_perturbation'."
        )
        return table, own.rename(columns={"perturbation": "task_perturbation"}), [note]
    if not has_steps and (stated[seen].abs() > 0).any():
        if stated.abs().max() >= 1:
            raise InputError(
                f"{place}, column 'perturbation': {stated[stated.abs().idxmax()]:g} is too large "
                "for a share of the target's first step. Give -0.3 for a step back by 30%, or "
                "give the target's second position as 'second_x' and 'second_y'."
            )
        notes.append(
            "'perturbation' was taken to lie along the saccade. If the target steps across it, "
            "give 'second_x' and 'second_y'."
        )
    return table.assign(perturbation=stated), own.drop(columns="perturbation"), notes
