"""A session of the Unity Experiment Framework: `trial_results.csv`, and tracker files."""

import re
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from motorlearn.errors import InputError, listing, unknown_name
from motorlearn.trials.cells import Cells
from motorlearn.trials.io.per_trial import read_per_trial
from motorlearn.trials.io.programs.wanted import Rules, Wanted
from motorlearn.trials.names import natural

RESULTS = "trial_results.csv"
SIGNATURE = ("ppid", "session_num", "trial_num", "start_time")
TRACKER_FILE = re.compile(r"([^/\\]+)_T\d{3,}\.csv$")


def sessions_in(folder: Path) -> list[str]:
    """Below a session's, a person's or an experiment's folder, or one that holds experiments."""
    found = [file for depth in range(4) for file in folder.glob("*/" * depth + RESULTS)]
    depths = {len(file.parent.relative_to(folder).parts) for file in found} - {0}
    beside = {path for depth in depths for path in folder.glob("*/" * depth)}
    others = [path for path in beside if not any(path in file.parents for file in found)]
    if lacking := sorted((str(path) for path in others if _is_session(path)), key=natural):
        raise InputError(
            f"{listing(lacking)}: a session has no {RESULTS}, which UXF writes when a session "
            f"ends, so its trials cannot be read. Restore that file, or move the session out of "
            f"{folder} to go on without it."
        )
    return sorted(map(str, found), key=natural)


def _is_session(folder: Path) -> bool:
    """It has files and UXF's name for a session, or it has trackers that are no other's."""
    files = [path.name for place in ("*.*", "*/*.*") for path in folder.glob(place)]
    if re.fullmatch(r"S\d{3,}", folder.name):
        return bool(files)
    return not (folder.parent / RESULTS).exists() and any(map(TRACKER_FILE.search, files))


def wrote(cells: Cells, wanted: Wanted) -> bool:
    if not all(name in cells.frame for name in SIGNATURE):
        return False
    # A lab may have joined the trackers itself.
    return not (wanted.samples and cells.frame.duplicated(list(SIGNATURE)).any())


def read(cells: Cells, wanted: Wanted) -> tuple[Cells, Rules]:
    rules: Rules = {"trial": "trial_num", "session": "session_num"}
    if wanted.samples:
        files = _tracker_files(cells, wanted.mapping.file.tracker)
        cells = _with_samples(_with_trackers_named(cells.without("x", "y"), files), files)
        if "pos_x" in cells.frame and wanted.lacks("gaze_x", cells):
            rules["x"] = "pos_x"
            rules |= {"y": _forward_axis(cells)} if wanted.lacks("y", cells) else {}
    else:
        rules["time"] = "start_time"
    return cells, {name: rule for name, rule in rules.items() if wanted.lacks(name, cells)}


def _tracker_files(cells: Cells, chosen: str | None) -> pd.Series:
    """Each trial's file, by its name alone: the folders in the table are the lab computer's."""
    trackers = {}
    for column in cells.frame.select_dtypes("str"):
        found = [TRACKER_FILE.search(cell) for cell in cells.text(column)]
        if name := next((match[1] for match in found if match), None):
            trackers[name] = pd.Series([match[0] if match else "" for match in found])
    if not trackers:
        raise InputError(
            f"{cells.source}: it names no tracker files, so there are no samples to measure. "
            "If it holds each trial's hand angle, fit it as it is."
        )
    files = pd.DataFrame(trackers)
    is_on = files != ""
    named = [name for name in trackers if fnmatchcase(name, f"{chosen}_movement")]
    named = named or [name for name in trackers if fnmatchcase(name, chosen or "*")]
    if not named:
        raise InputError(f"{cells.source}: {unknown_name('tracker', str(chosen), trackers)}")
    # A tracker that is never on together with these takes their place, as the other hand's does.
    used = [*named, *is_on.columns[~is_on[is_on[named].any(axis=1)].any()]]
    if (is_on[used].sum(axis=1) > 1).any():
        raise InputError(
            f"{cells.source}: there are several trackers ({listing(used)}). Name the hand's in a "
            f'mapping, as tracker = "{used[0]}" under [file]. If the hands take turns, * stands '
            'for any text, as in "*_hand".'
        )
    return files[used].max(axis=1)


def _with_trackers_named(cells: Cells, files: pd.Series) -> Cells:
    names = files.str.extract(TRACKER_FILE.pattern)[0].str.removesuffix("_movement")
    if names.nunique() < 2:
        return cells
    note = (
        f"The trackers {listing(names.dropna().unique())} take turns, and all were measured. "
        "'tracker' says which recorded each trial."
    )
    return cells.assign(note, tracker=names.fillna("").array)


def trackers_of(results: str) -> list[Path]:
    """The files that a session's table may name."""
    return [path for place in ("*/*.csv", "*.csv") for path in Path(results).parent.glob(place)]


def _with_samples(results: Cells, names: pd.Series) -> Cells:
    on_disk = {path.name: str(path) for path in trackers_of(results.source)}
    files = [on_disk.get(name) for name in names]
    if not any(files):
        raise InputError(
            f"{results.source}: its tracker files, such as {names.max()}, are not in its folder. "
            "Keep each session's folder whole."
        )
    samples, trial = read_per_trial(files, results.source)
    own = results.frame.drop(columns=samples.frame.columns, errors="ignore")
    own = own.drop(columns=[c for c in own if re.search(r"_(location_\d+|filename)$", c)])
    frame = pd.concat([own.iloc[trial].reset_index(drop=True), samples.frame], axis=1)

    def locate(row: int, column: str) -> str:
        return results.place(trial[row], column) if column in own else samples.locate(row, column)

    notes, read = (*results.notes, *samples.notes), tuple(filter(None, files))
    return replace(results, frame=frame, locator=locate, notes=notes, files=read)


def _forward_axis(cells: Cells) -> str:
    """Unity's y is up and its z is forward. A reach is on a table, or on an upright screen."""
    axes = cells.frame.columns.intersection(["pos_y", "pos_z"])
    places = pd.DataFrame({axis: cells.numbers(axis) for axis in axes})
    spread = places.groupby(cells.numbers("trial_num")).std().median().sort_values()
    if len(spread) == 1 or (len(spread) and spread.iloc[1] > 2 * np.nan_to_num(spread.iloc[0])):
        return str(spread.index[-1])
    raise InputError(
        f"{cells.source}: the hand moves about as far along 'pos_y' as along 'pos_z', so the plane "
        'of the reaches is not clear. Give a mapping with y = "pos_z" under [columns] for reaches '
        'over a table, or y = "pos_y" for an upright screen.'
    )
