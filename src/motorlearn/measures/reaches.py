"""The measures of reaches. Sideways, counter-clockwise of the line to the target is positive."""

import numpy as np
import pandas as pd

from motorlearn.errors import InputError, option
from motorlearn.measures.by_eye import FINGERPRINT, MOVED_TO, Looking, refuse_outside
from motorlearn.measures.landmarks import (
    SHORTEST_REACH,
    Landmarks,
    at,
    between,
    find,
    first_where,
    last_departure,
    last_where,
)
from motorlearn.measures.recordings import Recordings
from motorlearn.measures.settings import USUAL_CUTOFF, MeasureSettings
from motorlearn.measures.smoothing import Tracks, highest_cutoff, sampling, sharper_velocity, tracks
from motorlearn.trials.exclusions.corrections import fingerprint

KINEMATIC = ["hand_angle", "distance_angle", "end_angle", "reaction_time", "duration"]
KINEMATIC += ["peak_speed", "peak_velocity_to_target", "path_length", "extent"]
KINEMATIC += ["displacement", "error_x", "error_y"]
FORCES = ["force", "force_x", "force_y", "force_gain", "force_linearity"]
NO_ONSET = ["no movement", "the position jumps"]
LONGEST_REACH = 1.0  # metres
LONGEST_REACTION = 5.0  # seconds
# A filter keeps a reach's duration if its cutoff has so many cycles within the reach.
CYCLES = 4.5
# The noise that a higher cutoff may let into the velocity, as a share of the threshold's speed.
MOST_NOISE = 0.25
PATHS_A_SUBJECT = 80
PATHS_IN_ALL = 4000
POINTS_A_PATH = 150


def measure_reaches(
    found: Recordings, settings: MeasureSettings, looking: Looking
) -> tuple[pd.DataFrame, list[pd.DataFrame], list[str]]:
    """A row per trial, the paths of some trials for drawing, and notes."""
    timing = sampling(found)
    usable = timing[timing["problem"] == ""]
    targets = np.exp(1j * np.radians(found.trials["target"].to_numpy()))
    home, notes = _homes(found, usable, targets, settings)
    parts = []
    paths: list[pd.DataFrame] = []
    drawn, room = _to_draw(found.trials) | (looking.paths == "all"), looking.most(PATHS_IN_ALL)
    prints = _fingerprints(found) if looking.needs_fingerprints else [""] * len(targets)
    by_eye = np.array([*map(looking.onset, found.trials["subject"], prints)])
    refuse_outside(by_eye, timing["span"].to_numpy(), found.trials, found.source)
    for batch in tracks(found, usable, settings.path_cutoff):
        target = targets[batch.trials]
        marks = find(
            batch, target, home[batch.trials], by_eye[batch.trials] / batch.interval, settings
        )
        if "start_x" in found.trials:
            given = home[batch.trials]
            marks = marks._replace(start=np.where(np.isnan(given), marks.start, given))
        part = _kinematics(batch, marks, target, settings) | _forces(batch, marks, target, settings)
        moved = part["reaction_time"]  # still counted from the first sample
        part["onset_time"] = np.where(np.isnan(moved), marks.onset * batch.interval, moved)
        parts.append(pd.DataFrame(part, index=batch.trials).assign(problem=marks.problem))
        if len(rows := np.flatnonzero(drawn[batch.trials] | (marks.problem != ""))[:room]):
            paths.append(_paths(found, batch, marks, rows))
            room -= len(rows)

    columns = KINEMATIC + (FORCES if found.force is not None else [])
    table = pd.concat(parts) if parts else pd.DataFrame(columns=[*columns, "onset_time", "problem"])
    table = table.reindex(timing.index)
    _check_size(table["extent"], found.source)
    problem = table["problem"].fillna(timing["problem"]).astype("str")
    onset = timing["first"] + table["onset_time"].astype(float).mask(problem.isin(NO_ONSET))
    table = table[columns].astype(float).where(problem == "")
    if "go_time" in found.trials:
        _check_go_times(found, timing)
        table["reaction_time"] += timing["first"] - found.trials["go_time"]
    if len(usable):
        notes.append(
            f"The time stamps give {1 / usable['interval'].median():.0f} samples a second."
        )
    table = table.assign(first_time=timing["first"], onset_time=onset, problem=problem)
    table = table.assign(**{FINGERPRINT: prints, MOVED_TO: by_eye})
    known = found.trials.drop(columns=table.columns, errors="ignore")
    return known.join(table), paths, found.notes + notes


def _kinematics(
    batch: Tracks, marks: Landmarks, target: np.ndarray, settings: MeasureSettings
) -> dict[str, np.ndarray]:
    # Turned so that the target lies along the real axis.
    path = (batch.position - marks.start[:, None]) * target.conj()[:, None]
    velocity = _timing_velocity(batch, marks, settings) * target.conj()[:, None]
    moving = between(batch, marks.onset, marks.end)
    at_peak, whole = at(path, marks.peak), marks.from_rest & marks.to_rest
    error = 1j * target * at_peak.imag
    strides = np.abs(np.diff(path, prepend=0)) * between(batch, marks.onset + 1, marks.end)
    speed = np.abs(velocity)
    onset, end = _crossings(speed, moving, marks, settings.threshold)
    onset = np.where(np.isnan(marks.moved), onset, marks.moved)
    return {
        "hand_angle": np.angle(at_peak, deg=True),
        "distance_angle": _angle_at_distance(path, moving, settings.distance),
        "end_angle": np.angle(at(path, marks.end), deg=True),
        "reaction_time": np.where(marks.from_rest, onset * batch.interval, np.nan),
        "duration": np.where(whole, (end - onset) * batch.interval, np.nan),
        "peak_speed": (speed * between(batch, marks.onset, np.ceil(marks.peak))).max(axis=1),
        "peak_velocity_to_target": np.where(moving, velocity.real, -np.inf).max(axis=1),
        "path_length": np.where(marks.to_rest, strides.sum(axis=1), np.nan),
        "extent": marks.extent,
        "displacement": at_peak.imag,
        "error_x": error.real,
        "error_y": error.imag,
    }


def _timing_velocity(batch: Tracks, marks: Landmarks, settings: MeasureSettings) -> np.ndarray:
    """The usual filter draws out a quick reach, so its cutoff rises as far as the noise allows."""
    if settings.cutoff is not None:
        return batch.velocity
    peak_speed = at(np.abs(batch.velocity), marks.peak)
    # A minimum-jerk reach lasts 1.875 times its length over its peak speed.
    wanted = CYCLES * peak_speed / (1.875 * np.maximum(marks.extent, SHORTEST_REACH))
    moving = between(batch, marks.onset, marks.end)
    allowed = highest_cutoff(batch, moving, MOST_NOISE * settings.threshold * peak_speed)
    ratio = np.maximum(np.minimum(wanted, allowed) / USUAL_CUTOFF, 1)
    # In quarters of an octave, so that trials can be filtered together.
    octaves, velocity = np.round(4 * np.log2(ratio)) / 4, batch.velocity.copy()
    for rise in np.unique(octaves[octaves > 0]):
        rows = octaves == rise
        velocity[rows] = sharper_velocity(batch, rows, USUAL_CUTOFF * 2**rise)
    return velocity


def _crossings(
    speed: np.ndarray, moving: np.ndarray, marks: Landmarks, threshold: float
) -> list[np.ndarray]:
    """Onset and end between samples, so that durations do not depend on the sampling rate."""
    level = threshold * at(speed, marks.peak)
    is_fast = moving & (speed >= level[:, None])
    before = np.maximum(first_where(is_fast, 0) - 1, marks.onset)
    after = np.minimum(last_where(is_fast, marks.end) + 1, marks.end)
    crossings = []
    for outside, inwards in ((before, 1), (after, -1)):
        slow = at(speed, outside)
        fast = at(speed, np.clip(outside + inwards, 0, speed.shape[1] - 1))
        crosses = (slow < level) & (level <= fast)
        share = crosses * (level - slow) / np.where(crosses, fast - slow, 1)
        crossings.append(outside + inwards * share)
    return crossings


def _angle_at_distance(path: np.ndarray, moving: np.ndarray, distance: float) -> np.ndarray:
    away = np.abs(path)
    beyond = first_where((away >= distance) & moving, 0)
    inner, outer = at(away, np.maximum(beyond - 1, 0)), at(away, beyond)
    crosses = (inner < distance) & (distance <= outer)
    place = beyond - crosses * (outer - distance) / np.where(crosses, outer - inner, 1)
    return np.where(crosses, np.angle(at(path, place), deg=True), np.nan)


def _forces(
    batch: Tracks, marks: Landmarks, target: np.ndarray, settings: MeasureSettings
) -> dict[str, np.ndarray]:
    if batch.force is None:
        return {}
    moving = between(batch, marks.onset, marks.end)
    # By the hand, on the handle.
    across = np.where(moving, -(batch.force * target.conj()[:, None]).imag, 0.0)
    along = (batch.velocity * target.conj()[:, None]).real * moving
    both, speeds = (across * along).sum(axis=1), (along**2).sum(axis=1)
    on_hand = at(batch.force, marks.peak)
    with np.errstate(divide="ignore", invalid="ignore"):
        gains = {
            "regression": both / speeds,
            "peak": at(across, marks.peak) / at(along, marks.peak),
            "integral": across.sum(axis=1) / along.sum(axis=1),
        }
        linearity = both**2 / (speeds * (across**2).sum(axis=1))
    return {
        "force": at(across, marks.peak),
        "force_x": on_hand.real,
        "force_y": on_hand.imag,
        "force_gain": np.where(np.isinf(gains[settings.index]), np.nan, gains[settings.index]),
        "force_linearity": linearity,
    }


def _homes(
    found: Recordings, usable: pd.DataFrame, targets: np.ndarray, settings: MeasureSettings
) -> tuple[np.ndarray, list[str]]:
    """Where each reach sets out from; NaN for "wherever its recording begins".

    Some recordings begin at the previous target, with the way back. Then a subject's first
    positions scatter, while their movements to the targets all leave from one place.
    """
    trials = found.trials
    if "start_x" in trials:
        return (trials["start_x"] + 1j * trials["start_y"]).to_numpy(), []
    some = usable[_spread_over(trials["subject"][usable.index], 40)]
    home = np.full(len(trials), np.nan + 0j)
    first, departure, size = home.copy(), home.copy(), np.zeros(len(trials))
    for batch in tracks(found, some, settings.path_cutoff):
        first[batch.trials] = batch.position[:, 0]
        departure[batch.trials] = last_departure(batch, targets[batch.trials])
        away = np.abs(batch.position - departure[batch.trials, None])
        size[batch.trials] = (away * between(batch, 0, batch.last)).max(axis=1)
    homes = {}
    for subject, rows in some.groupby(trials["subject"]).groups.items():
        centre = np.median(departure[rows].real) + 1j * np.median(departure[rows].imag)
        near = 0.2 * np.median(size[rows])
        gathered = np.mean(np.abs(departure[rows] - centre) < near) > 0.8
        scattered = np.mean(np.abs(first[rows, None] - first[rows]) > near) > 0.3
        if len(rows) >= 5 and gathered and scattered:
            homes[subject] = centre
    if not homes:
        return home, []
    note = "Recordings begin away from the start, so the way to it was passed over."
    return np.array([homes.get(subject, np.nan) for subject in trials["subject"]]), [note]


def _spread_over(subjects: pd.Series, most: int) -> np.ndarray:
    """At most so many trials of each subject, from all over their session."""
    # Not every nth trial, which could fall in step with a cycle of targets.
    scrambled = subjects.groupby(subjects).cumcount() * (np.sqrt(5) - 1) / 2 % 1
    return (scrambled.groupby(subjects).rank() <= most).to_numpy()


def _to_draw(trials: pd.DataFrame) -> np.ndarray:
    most = min(PATHS_A_SUBJECT, max(1, PATHS_IN_ALL // (2 * trials["subject"].nunique())))
    return _spread_over(trials["subject"], most)


def _fingerprints(found: Recordings) -> list[str]:
    """Of the samples alone, so that no setting and no moved onset changes them."""
    sizes = np.abs([found.position.real, found.position.imag, found.time])
    each = zip(found.trials["trial"], np.split(sizes, found.bounds[1:-1], axis=1), strict=True)
    return [fingerprint([trial, *own.sum(axis=1)]) for trial, own in each]


def _paths(found: Recordings, batch: Tracks, marks: Landmarks, rows: np.ndarray) -> pd.DataFrame:
    last = batch.last[rows, None]
    points = {"peak": marks.peak.round(), "onset": marks.onset, "end": marks.end}
    point = np.select([batch.steps == at[rows, None] for at in points.values()], [1, 2, 3])
    is_drawn = (batch.steps % (last // POINTS_A_PATH + 1) == 0) & (batch.steps <= last)
    which, steps = np.nonzero(is_drawn | (point > 0))
    row, trials = rows[which], found.trials[["subject", "trial"]].iloc[batch.trials[rows[which]]]
    return trials.reset_index(drop=True).assign(
        time=steps * batch.interval,
        x=batch.position[row, steps].real,
        y=batch.position[row, steps].imag,
        speed=np.abs(batch.velocity[row, steps]),
        point=pd.array(["", *points], dtype="str").take(point[which, steps]),
    )


def _check_go_times(found: Recordings, timing: pd.DataFrame) -> None:
    go = found.trials["go_time"] - timing["first"]
    outside = ((go < -LONGEST_REACTION) | (go > timing["span"]))[go.notna()]
    if outside.mean() > 0.25:
        trial = found.trials.loc[outside.idxmax()]
        raise InputError(
            f"{found.source}, column 'go_time': {trial['go_time']:g} lies outside the samples of "
            f"trial {trial['trial']} of subject '{trial['subject']}', as on many others. Give it "
            "in seconds on the same clock as 'time'."
        )


def _check_size(extent: pd.Series, source: str) -> None:
    if extent.notna().any() and extent.median() > LONGEST_REACH:
        raise InputError(
            f"{source}, columns 'x' and 'y': the usual reach would be {extent.median():.3g} m "
            "long. If these are centimetres, millimetres or pixels, scale them to metres, for "
            f"example with {option('mapping')}."
        )
