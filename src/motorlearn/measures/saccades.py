"""The gain of each trial's primary saccade, in a double-step task."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from motorlearn.errors import InputError
from motorlearn.measures.by_eye import FINGERPRINT, MOVED_TO, Looking, refuse_outside
from motorlearn.measures.detection import SHORTEST_FIXATION, with_saccades
from motorlearn.measures.eye_trial import EyeTrial, Saccade, Shown
from motorlearn.measures.eyelink import eye_trials
from motorlearn.measures.reaches import PATHS_A_SUBJECT
from motorlearn.trials.exclusions.corrections import fingerprint
from motorlearn.trials.names import TRIAL_COLUMNS, key

MEASURES = ["target", "perturbation", "response", "feedback", "gain", "latency", "duration"]
MEASURES += ["first_time", "onset_time", "problem", FINGERPRINT, MOVED_TO]
# Before it is known along which axis the targets step: the second step, and the landing's miss.
SIDEWAYS = ["step_across", "across"]
SMALLEST_PRIMARY = 0.3  # of the target's step
SHORTEST_LATENCY = 0.06  # seconds
WIDEST_MISS = 45.0  # degrees
# The target as shown this long after the landing is the one that the eye finds there.
SETTLING = 0.05  # seconds
USUAL_LANDING = 0.4  # seconds after the target's step, by which most saccades have ended
SMALLEST_STEP = 0.03  # of the first
LONGEST_SACCADE = 0.15  # seconds
TOO_SLOW = "too slow for a saccade"
USUAL_GAINS = (0.7, 1.2)
DRAWN_INTERVAL = 0.005  # seconds
BETTER_EYE = 0.1  # of the trials, which the right eye must gain over the left
LEFT_EYE = "Where both eyes were tracked, the left was measured."


def measure_eyelink(
    file: str, subject: str, looking: Looking
) -> tuple[pd.DataFrame, list[pd.DataFrame], list[str]]:
    """A row per trial, the paths of the first trials for drawing, and notes."""
    variables, has_both_eyes = {}, False

    def numbered(eye: str) -> Iterator[tuple[int, EyeTrial]]:
        nonlocal has_both_eyes
        for number, trial in enumerate(eye_trials(file, eye), 1):
            variables[number] = trial.variables
            has_both_eyes |= trial.has_both_eyes
            yield number, trial

    # One eye serves for the whole file, since each has its own error of calibration.
    of_eye = LEFT_EYE
    table, paths, notes = measure_trials(numbered("L"), subject, file, looking)
    if has_both_eyes and (lost := table["gain"].isna().mean()) > BETTER_EYE:
        right = measure_trials(numbered("R"), subject, file, looking)
        if right[0]["gain"].isna().mean() < lost - BETTER_EYE:
            table, paths, notes = right
            of_eye = f"{file}: the right eye was measured, since the left gives fewer saccades."
    if table["target"].isna().all():
        raise InputError(
            f"{file}: no trial has messages '!V TARGET_POS name (x, y)' for both the fixation "
            "point and the target, so the gain is unknown. Have the task write them."
        )
    table, of_axis = on_the_steps_axis(table, file)
    if has_both_eyes:
        notes.append(of_eye)
    of_task = with_task_names(pd.DataFrame([*variables.values()]))
    return table.join(of_task), paths, of_axis + notes


def measure_trials(
    trials: Iterable[tuple[int, EyeTrial]], subject: str, place: str, looking: Looking
) -> tuple[pd.DataFrame, list[pd.DataFrame], list[str]]:
    """One subject's numbered trials, measured both along and across the saccade."""
    rows, from_samples = [], False
    paths: list[pd.DataFrame] = []
    for number, trial in trials:
        known = {"subject": subject, "trial": number}
        own = _fingerprint(number, trial) if looking.needs_fingerprints else ""
        if not np.isnan(onset := looking.onset(subject, own)):
            span = np.ptp(trial.gaze()[0]) if len(trial.gaze()[0]) else 0.0
            refuse_outside(np.array([onset]), np.array([span]), pd.DataFrame([known]), place)
        row, primary = _measured(trial, onset)
        rows.append({**known, **row, FINGERPRINT: own, MOVED_TO: onset})
        from_samples |= not trial.has_events
        is_drawn = (primary or looking.paths == "all") and len(paths) < looking.most(
            PATHS_A_SUBJECT
        )
        if is_drawn and (path := _path(trial, primary)) is not None:
            paths.append(path.assign(subject=subject, trial=number))
    table = pd.DataFrame(rows).reindex(columns=["subject", "trial", *MEASURES, *SIDEWAYS])
    return table, paths, _checked(table, place) if from_samples else []


def with_task_names(variables: pd.DataFrame, kept: Collection[str] = ()) -> pd.DataFrame:
    """A task's own columns, renamed where they would be taken for ours."""
    ours = {key(name) for name in (*TRIAL_COLUMNS, *MEASURES, *SIDEWAYS, "baseline_gain")}
    ours -= {"block", "group", "cue", "instruction", *map(key, kept)}
    return variables.rename(columns=lambda name: f"task_{name}" if key(name) in ours else name)


def _checked(table: pd.DataFrame, place: str) -> list[str]:
    """Notes on saccades that were found in samples, which may not be what they were said to be."""
    if (table["problem"] == TOO_SLOW).sum() > (table["problem"] == "").sum():
        raise InputError(
            f"{place}: most movements take over {LONGEST_SACCADE} s, which is too slow for "
            "saccades. If these are reaches, name the positions 'x' and 'y'. If not, give the "
            "gaze unsmoothed, and its time in seconds."
        )
    notes = ["Saccades were found in the samples, by Engbert and Kliegl's velocity threshold."]
    gain = table["gain"].dropna().head(20)
    if table["gain"].isna().mean() > 0.5 or not USUAL_GAINS[0] < gain.median() < USUAL_GAINS[1]:
        found = "most trials could not be measured"
        if table["gain"].isna().mean() <= 0.5:
            found = f"the first saccades have a gain of {gain.median():.2f}"
        notes.append(
            f"{place}: {found}. Check that the gaze and the target have the same unit, origin and "
            "direction of y."
        )
    return notes


def on_the_steps_axis(table: pd.DataFrame, file: str) -> tuple[pd.DataFrame, list[str]]:
    """A second step along the first adapts the gain, and one across it the direction."""
    both = table[["perturbation", "step_across"]]
    steps = both[table["feedback"] == "normal"].abs()
    if not (steps > SMALLEST_STEP).any(axis=None):
        # A clamp steps to wherever the eye lands, so only the error that it leaves has an axis.
        errors = (both - table[["response", "across"]].to_numpy())[table["feedback"] == "clamp"]
        errors = errors.abs().dropna()
        steps = errors[errors.max(axis=1) > 2 * SMALLEST_STEP]
    steps = steps[steps.max(axis=1) > SMALLEST_STEP]
    is_along = steps["perturbation"] > 2 * steps["step_across"]
    is_across = steps["step_across"] > 2 * steps["perturbation"]
    if steps.empty or is_along.mean() >= 0.9:
        note = (
            "'response' is the change of gain, and 'perturbation' the second step over the first."
        )
        return table.drop(columns=SIDEWAYS), [note]
    if is_across.mean() >= 0.9:
        note = (
            "The target steps across the saccade. So 'perturbation' and 'response' are taken "
            "across it too, counter-clockwise, as shares of the first step."
        )
        table = table.assign(perturbation=table["step_across"], response=table["across"])
        return table.drop(columns="step_across"), [note]
    raise InputError(
        f"{file}, trial {table['trial'][(~is_along).idxmax()]}: the target's second step is not "
        "along its first, and the file's steps are not all across it either, so no single response "
        "describes them. Measure steps along and across the saccade from separate files."
    )


def _target_of(trial: EyeTrial) -> tuple[complex, Shown | None, list[Shown]]:
    """The fixation point, the target's first step, and the messages that follow the target.

    A task may move one stimulus, or give the fixation point and each step a name of its own.
    """
    visible = [shown for shown in trial.targets if shown.visible]
    away = [shown for shown in visible if shown.position != visible[0].position]
    if not away:
        return 0j, None, []
    cue = next((shown for shown in away if shown.name == visible[0].name), away[0])
    rivals = {s.position for s in away if s.time == cue.time and cue.name != visible[0].name}
    if len(rivals) > 1:
        return 0j, None, []
    bystanders = {shown.name for shown in visible if shown.time <= cue.time} - {cue.name}
    return visible[0].position, cue, [s for s in trial.targets if s.name not in bystanders]


def _fingerprint(number: int, trial: EyeTrial) -> str:
    """A tracker's clock tells its trials apart, and saves parsing their samples."""
    if trial.has_events:
        return fingerprint([number, *(shown.time % 100 for shown in trial.targets)])
    return fingerprint([number, *np.nansum(np.abs(trial.samples()), axis=1)])


def _primary(trial: EyeTrial, cue: Shown, step: complex, moved: float) -> Saccade | None:
    """The first large saccade that ends after the target's step, or after the `moved` onset."""
    after = cue.time
    if not np.isnan(moved):
        time, gaze = trial.gaze()
        after = time[0] + moved
    later = [saccade for saccade in trial.saccades if saccade.end > after]
    small = SMALLEST_PRIMARY * abs(step)
    primary = next((s for s in later if not abs(s.landing - s.start) < small), None)
    if primary is None or np.isnan(moved):
        return primary
    return primary._replace(onset=after, start=complex(np.interp(after, time, gaze)))


def _measured(trial: EyeTrial, moved: float) -> tuple[dict[str, Any], Saccade | None]:
    fixation, cue, targets = _target_of(trial)
    if cue is None:
        several = len({shown.position for shown in trial.targets if shown.visible}) > 1
        problem = "several targets appeared at once" if several else "the target never stepped"
        return {"feedback": "none", "problem": problem}, None
    step = cue.position - fixation
    if not trial.has_events:
        trial = with_saccades(trial, cue.time, fixation, abs(step))
    primary = _primary(trial, cue, step, moved)

    # Where only the tracker failed, the person will have made the saccade and seen the target.
    landed = primary.end if primary else cue.time + USUAL_LANDING if trial.problem else np.inf
    found = _shown_at(targets, cue, landed + SETTLING)
    second_step = (found.position - cue.position) / step
    problem = _problem(trial, primary, cue, fixation)
    row = {
        "target": round(np.angle(step, deg=True), 3) % 360,
        "perturbation": round(second_step.real, 6) + 0.0,
        "step_across": round(second_step.imag, 6) + 0.0,
        "feedback": "normal" if found.visible and landed < np.inf else "none",
        "first_time": cue.time,
        "onset_time": cue.time,
        "problem": problem,
    }
    if primary and not problem:
        way = (primary.landing - primary.start) / (cue.position - primary.start)
        row |= {"gain": way.real, "response": way.real - 1, "across": way.imag}
        row |= {"latency": round(primary.onset - cue.time, 4)}
        row |= {"duration": round(primary.end - primary.onset, 4)}
    return row, primary


def _shown_at(targets: list[Shown], cue: Shown, time: float) -> Shown:
    """The target at this time: the cued stimulus, or one that has taken its place."""
    states = {shown.name: shown for shown in targets if shown.time <= time}
    own = states.get(cue.name, cue)
    visible = [shown for shown in states.values() if shown.visible]
    # A task that moves one stimulus from the fixation point on would move it for this step too.
    if own.visible and targets[0].visible and targets[0].name == cue.name and targets[0] != cue:
        return own
    return max(visible, key=lambda shown: shown.time, default=own)


def _problem(trial: EyeTrial, primary: Saccade | None, cue: Shown, fixation: complex) -> str:
    if primary is None:
        return trial.problem or "no saccade to the target"
    way = primary.landing - primary.start
    blinked = any(
        eye == primary.eye and first <= primary.end and last >= primary.onset
        for eye, first, last in trial.blinks
    )
    if not blinked and primary.end + SHORTEST_FIXATION > trial.last_time:
        return "the recording ends before the eye has landed"
    if blinked or np.isnan(way):
        return "a blink"
    if not trial.has_events and primary.end - primary.onset > LONGEST_SACCADE:
        return TOO_SLOW
    if primary.onset - cue.time < SHORTEST_LATENCY:
        return "the saccade anticipated the target"
    if abs(primary.start - fixation) > SMALLEST_PRIMARY * abs(cue.position - fixation):
        return "the eye was not at the fixation point"
    if abs(np.angle(way / (cue.position - primary.start), deg=True)) > WIDEST_MISS:
        return "the saccade went elsewhere"
    return ""


def _path(trial: EyeTrial, primary: Saccade | None) -> pd.DataFrame | None:
    time, gaze = trial.gaze()
    if len(time) < 3:
        return None
    stride = max(1, round(DRAWN_INTERVAL / np.median(np.diff(time))))
    moments = {"onset": primary.onset, "end": primary.end} if primary else {}
    points = {np.abs(time - moment).argmin(): name for name, moment in reversed(moments.items())}
    drawn = np.union1d(np.arange(0, len(time), stride), np.array([*points], dtype=int))
    before, after = (drawn - stride).clip(min=0), (drawn + stride).clip(max=len(time) - 1)
    path = {"time": time[drawn] - time[0], "x": gaze[drawn].real, "y": gaze[drawn].imag}
    path["speed"] = np.abs(gaze[after] - gaze[before]) / (time[after] - time[before])
    path["point"] = [points.get(step, "") for step in drawn]
    return pd.DataFrame(path)
