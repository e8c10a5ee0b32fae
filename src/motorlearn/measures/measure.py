"""`measure` and `trajectories`."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, TypeAlias

import pandas as pd

from motorlearn.errors import InputError, listing, option
from motorlearn.measures.baseline import from_own_baseline
from motorlearn.measures.by_eye import Looking, with_corrections
from motorlearn.measures.conditions import with_targets
from motorlearn.measures.gaze import (
    AS_GAZE,
    GAZE_COLUMNS,
    holds_gaze,
    measure_gaze,
    moves_like_an_eye,
)
from motorlearn.measures.reaches import measure_reaches
from motorlearn.measures.recordings import COLUMNS, recordings
from motorlearn.measures.result import Trajectories
from motorlearn.measures.saccades import measure_eyelink
from motorlearn.measures.settings import MeasureSettings
from motorlearn.measures.table import (
    count_through_sessions,
    finished,
    together,
    with_reach_outcomes,
)
from motorlearn.options import takes
from motorlearn.record import Run, add_step, as_read, stamps_of
from motorlearn.trials import (
    Cells,
    MappingSource,
    Source,
    expand,
    load_mapping,
    mapping_files,
    read,
    subject_names,
)
from motorlearn.trials.exclusions.corrections import Corrections, marks_in
from motorlearn.trials.io.mapping import as_written
from motorlearn.trials.io.samples import sample_tables

PATH_COLUMNS = ["subject", "trial", "time", "x", "y", "speed", "point"]
# A row per trial, the paths of some trials for drawing, and notes.
Measured: TypeAlias = tuple[pd.DataFrame, list[pd.DataFrame], list[str]]


@takes(MeasureSettings)
def measure(
    samples: Source,
    mapping: MappingSource = None,
    *,
    schedule: Source | None = None,
    corrections: Corrections = True,
    **settings: Any,
) -> pd.DataFrame:
    """Measure each trial from its raw samples.

    Args:
        samples: PsychoPy's files, a folder of UXF sessions, or files or a DataFrame with a row
            per sample: `subject, trial, target, time, x, y`
            in degrees, seconds and metres, and optionally the robot's force on the hand as
            `force_x, force_y` in newtons. Columns that are constant within trials are carried over.
            For a double-step saccade task: `subject, trial, time, gaze_x, gaze_y, target_x,
            target_y` in seconds and degrees or pixels, or EyeLink ASC files.
        mapping: How other columns and units become these.
        schedule: A trial table to join by subject and trial. One subject's serves everyone.
        corrections: What was excluded or moved by eye in `motorlearn open`, as in `read`.
        **settings: Those of `MeasureSettings`.

    Returns:
        A row per trial. One that cannot be measured is `excluded`, with its `exclusion_reason`.
        `attrs["notes"]` says what was inferred.
    """
    looking = Looking("none", marks_in(corrections, _files_of(samples)))
    return _measured(samples, mapping, schedule, MeasureSettings(**settings), looking)[0]


@takes(MeasureSettings)
def trajectories(
    samples: Source,
    mapping: MappingSource = None,
    *,
    schedule: Source | None = None,
    corrections: Corrections = True,
    every_trial: bool = False,
    **settings: Any,
) -> Trajectories:
    """Like `measure`, and keep some paths: `save` draws them with the points that were chosen.

    With `every_trial`, all paths are kept, and each trial has the fingerprint that a mark needs.
    """
    looking = Looking("all" if every_trial else "some", marks_in(corrections, _files_of(samples)))
    table, paths = _measured(samples, mapping, schedule, MeasureSettings(**settings), looking)
    drawn = pd.concat(paths, ignore_index=True) if paths else pd.DataFrame(columns=PATH_COLUMNS)
    return Trajectories(Run.on(table, "measure", {}), table, drawn)


def _files_of(samples: Source) -> list[str]:
    if isinstance(samples, pd.DataFrame):
        return []
    return expand([samples] if isinstance(samples, str | os.PathLike) else samples)


def _measured(
    samples: Source,
    mapping: MappingSource,
    schedule: Source | None,
    settings: MeasureSettings,
    looking: Looking,
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    planned = None if schedule is None else read(schedule, needs_response=False)
    sources: list[tuple[Any, str | None]]
    if isinstance(samples, pd.DataFrame):
        sources, earlier = [(samples, None)], samples.attrs
    else:
        files = _files_of(samples)
        sources, earlier = list(zip(files, subject_names(files), strict=True)), {"files": files}

    stamps = stamps_of(source for source, _ in sources if isinstance(source, str))
    parts, names, paths, notes = [], [], [], []
    of_eyelink = [(source, subject) for source, subject in sources if _is_eyelink(source)]
    tables = [(source, subject) for source, subject in sources if not _is_eyelink(source)]
    read_too: list[str] = []

    def each() -> Iterator[tuple[str, Measured]]:
        for file, subject in of_eyelink:
            yield file, _of_eyelink(file, subject, mapping, settings, looking)
        for cells in sample_tables(tables, load_mapping(mapping), (*COLUMNS, *GAZE_COLUMNS)):
            read_too.extend(cells.files)
            yield cells.source, _of_samples(with_targets(cells, planned), settings, looking)
            del cells  # before the next file is read

    for name, (part, drawn, remarks) in each():
        names.append(name)
        parts.append(part)
        paths.append(drawn)
        notes += remarks
    count_through_sessions(parts, paths)
    are_reaches, name = _are_reaches(parts, names), listing(names, 3)
    if not are_reaches and planned is not None:
        # The lab's own schedule knows the conditions better than pixels do.
        known = planned.columns.intersection(["perturbation", "target"])
        parts = [part.drop(columns=known) for part in parts]
    table, marked_in, of_marks = with_corrections(together(parts, names, planned), looking, name)
    if are_reaches:
        table, remarks = with_reach_outcomes(table, name, settings)
    else:
        table, remarks = from_own_baseline(table)
    table, of_onsets = finished(table, settings)

    joined = [] if planned is None else planned.attrs["files"]
    given = {
        "mapping": None if mapping is None else as_written(load_mapping(mapping)),
        "schedule": ["a table in memory"] if isinstance(schedule, pd.DataFrame) else joined,
    }
    given |= {"trackers": read_too} if read_too else {}
    given |= {"corrections": marked_in} if marked_in else {}
    options = {"measure": asdict(settings), "measured_with": given}
    record = {
        "source": f"the measures of {name}",
        "files": as_read(
            [*earlier.get("files", []), *read_too, *mapping_files(mapping), *joined, *marked_in],
            stamps,
        ),
        "notes": list(dict.fromkeys(notes + of_marks + remarks + of_onsets)),
    }
    add_step(table, "measure", earlier | record, options)
    return table, [path for drawn in paths for path in drawn]


def _of_eyelink(
    file: str,
    subject: str | None,
    mapping: MappingSource,
    settings: MeasureSettings,
    looking: Looking,
) -> Measured:
    if mapping is not None or settings.are_for_reaches or settings.y_axis == "up":
        raise InputError(
            "EyeLink files are measured on their own, with y pointing down. "
            "Leave out the mapping and the settings for reaches."
        )
    return measure_eyelink(file, subject or "1", looking)


def _of_samples(cells: Cells, settings: MeasureSettings, looking: Looking) -> Measured:
    if holds_gaze(cells):
        if settings.are_for_reaches:
            raise InputError(f"{cells.source} holds gaze. Leave out the settings for reaches.")
        return measure_gaze(cells, settings.y_axis, looking)
    if settings.y_axis:
        raise InputError(
            f"{cells.source} would be measured as reaches, and {option('y_axis')} is for gaze. "
            f"{AS_GAZE} Otherwise leave it out."
        )
    may_be_gaze = "target_x" in cells.frame and "target" not in cells.frame
    try:
        found = recordings(cells)
        may_be_gaze = moves_like_an_eye(found)
        table, paths, notes = measure_reaches(found, settings, looking)
    except InputError as mistake:
        if not may_be_gaze:
            raise
        raise InputError(f"{mistake} {AS_GAZE}") from mistake
    if may_be_gaze:
        notes.append(f"These were measured as reaches, but are as fast as saccades. {AS_GAZE}")
    if "gaze_x" in cells.frame:
        notes.append("The hand was measured. For the gaze, ignore 'x' and 'y' in a mapping.")
    return table, paths, notes


def _are_reaches(parts: list[pd.DataFrame], names: list[str]) -> bool:
    of_hands = ["extent" in part and "hand_angle" in part for part in parts]
    if any(of_hands) and not all(of_hands):
        raise InputError(
            f"{names[of_hands.index(False)]} holds saccades, and {names[of_hands.index(True)]} "
            "reaches. Measure each kind on its own."
        )
    return all(of_hands)


def _is_eyelink(source: Any) -> bool:
    return isinstance(source, str) and source.lower().endswith((".asc", ".asc.gz"))
