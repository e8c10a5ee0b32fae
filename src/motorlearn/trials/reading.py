"""The door: files or a DataFrame in, a checked trial table out."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from motorlearn.errors import InputError, listing, unknown_name
from motorlearn.notes import kind_of
from motorlearn.record import as_read, stamps_of
from motorlearn.trials.exclusions.corrections import (
    Corrections,
    marks_in,
    matching,
    table_fingerprints,
    with_marks,
)
from motorlearn.trials.exclusions.marks import as_entry, rules_by_eye, rules_of, with_sound_marks
from motorlearn.trials.exclusions.rules import parse_rules
from motorlearn.trials.history import OF_ERRORS, not_yet_applied, with_history
from motorlearn.trials.io.combine import gather
from motorlearn.trials.io.formats.dispatch import OneTable
from motorlearn.trials.io.mapping import MappingSource, as_written, load_mapping, mapping_files
from motorlearn.trials.io.parse import expand
from motorlearn.trials.io.vocabularies import FROM_ERROR
from motorlearn.trials.names import READ_WITH
from motorlearn.trials.order import put_in_order
from motorlearn.trials.prepare.steps import Baseline, prepare
from motorlearn.trials.public.catalogue import Dataset
from motorlearn.trials.public.lookup import credits_of, find_dataset, names_dataset
from motorlearn.trials.table import in_standard_order
from motorlearn.trials.times import SECONDS_IN, check_pace
from motorlearn.trials.unit import given_unit, with_unit_given

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read(
    source: Source,
    *,
    mapping: MappingSource = None,
    join_schedule: OneTable | None = None,
    flip: bool = False,
    wrap: bool = False,
    wild_limit: float | None = None,
    exclude: str | Sequence[str] | None = None,
    corrections: Corrections = True,
    subtract_baseline: Baseline | None = None,
    align_signs: bool = False,
    time_unit: str | None = None,
    missing_gap: float | None = None,
    session_gap: float | None = None,
    cycle_means: int | None = None,
    keep_outliers: bool = False,
    response_unit: str | None = None,
    needs_response: bool = True,
) -> pd.DataFrame:
    """Read, check and prepare a trial table.

    The column `read_with` lists the options that a row has been through, and none of them is
    applied to it again.

    Args:
        source: A file, several files, a pattern with *, the name of a public study, or a
            DataFrame, which is left unchanged.
        mapping: A TOML file, or a dictionary of the same shape, for a table in a lab's own form.
        join_schedule: A table of conditions, joined by trial (and by subject, if it has several).
        flip: Reverse the sign of every response.
        wrap: Bring angles into the range from -180 to 180.
        wild_limit: Exclude responses beyond plus or minus this size, in place of the usual rule
            for wild reaches.
        exclude: Rules for the trials and people to exclude, such as "rt > 1", "hit == no",
            "response > 3 SD from moving median of 5", "lost > 20%" or "subject == s3, s7". Their
            rows stay, marked as `excluded`.
        corrections: What was excluded by eye in `motorlearn open`. By default, the marks for these
            files in any `corrections.csv` beside or above them. Or name that file, or say False.
        subtract_baseline: The trials whose mean, per person and target, is subtracted: (first,
            last), a block's name, or "auto" for those before the first perturbation.
        align_signs: Reverse people whose first perturbation or imposed error is negative.
        time_unit: The unit of `time` and `iti`: "ms", "s", "min", "h" or "days".
        missing_gap: Seconds to put where a gap within a session is unknown.
        session_gap: Seconds to put where the gap between two sessions is unknown.
        cycle_means: Average every so many trials into one row.
        keep_outliers: Let wild reaches count in the means of a baseline or a cycle.
        response_unit: For axes and sentences; it converts nothing. By default it is the one that a
            header such as "hand (deg)" or "hand_angle" gives, or else numbers are printed bare.
        needs_response: False accepts a schedule, which has no `response` column.

    Returns:
        One row per trial, sorted by subject and trial. Its `attrs` hold `source` (for messages),
        `files` (what was read), `steps` and `options` (how), and `notes` (what was inferred or
        changed).
    """
    if time_unit not in (None, *SECONDS_IN):
        raise InputError(unknown_name("time unit", str(time_unit), SECONDS_IN))
    excluding = [str(rule) for rule in parse_rules(exclude or ())]
    steps = {
        "flip": bool(flip) or None,
        "wrap": bool(wrap) or None,
        "wild_limit": wild_limit,
        "exclude": None,
        "subtract_baseline": subtract_baseline,
        "align_signs": bool(align_signs) or None,
        "time_unit": time_unit,
        "missing_gap": missing_gap,
        "session_gap": session_gap,
        "cycle_means": cycle_means,
    }
    # `attrs` serve only messages and the record. What is done depends on the rows alone.
    source, files, named = _files_of(source)
    marks = marks_in(corrections if needs_response or corrections is not True else False, named)
    stamps = stamps_of(files)
    before = source.attrs if isinstance(source, pd.DataFrame) else {}
    rules = load_mapping(mapping, files)
    name = listing(files, 3) or before.get("source", "the table")
    tables = [source] if isinstance(source, pd.DataFrame) else files

    cells = put_in_order(gather(tables, name, rules, join_schedule, time_unit, needs_response))
    cells.frame.attrs = {"source": name}
    if not time_unit:
        check_pace(cells.frame, name)
    if len(marks):
        marks, remarks = matching(marks, table_fingerprints(cells.frame), name)
        cells = cells.holding(with_marks(cells.frame, marks), *remarks)
    marked_in = marks["file"].unique().tolist()
    steps = _given(**steps | {"exclude": _entry_of_rules(cells.frame, excluding)})
    new = not_yet_applied(cells, steps)
    from_error = FROM_ERROR in cells.notes
    table, done = prepare(with_sound_marks(cells.frame), new, from_error, keep_outliers)
    table = with_history(table, new | ({OF_ERRORS: True} if from_error else {}))
    table = in_standard_order(with_unit_given(table, response_unit))

    options, sources = _of_sources(rules if mapping is not None else None, join_schedule)
    files += [*mapping_files(mapping, files), *sources, *marked_in]
    asked = {"response_unit": response_unit, "corrections": marked_in or None}
    options |= _given(**steps | asked | {"exclude": excluding or None})
    if keep_outliers and new.keys() & {"subtract_baseline", "cycle_means"}:
        options["keep_outliers_in_means"] = True
    notes = _notes(before, cells.notes, passed_over=steps.keys() - new.keys())
    earlier = before.get("options", {})
    is_step = bool(files) or earlier | options != earlier
    table.attrs = {
        "source": name,
        "files": as_read([*before.get("files", []), *files], stamps),
        "notes": list(dict.fromkeys([*credits_of(table), *notes, *done])),
        "options": earlier | options,
        "steps": [*before.get("steps", []), *(["read"] if is_step else [])],
    }
    return table


def _entry_of_rules(table: pd.DataFrame, excluding: list[str]) -> str | None:
    """Marks that were made by eye count as rules, which act before the user's own."""
    if not excluding and rules_of(table):
        return None
    rules = [*dict.fromkeys([*rules_by_eye(table), *excluding])]
    return as_entry(rules) if rules else None


def _of_sources(rules: Any, schedule: OneTable | None) -> tuple[dict[str, Any], list[str]]:
    """A mapping and a joined schedule as the record has them, and the schedule's file."""
    options: dict[str, Any] = {} if rules is None else {"mapping": as_written(rules)}
    if schedule is None:
        return options, []
    if isinstance(schedule, pd.DataFrame):
        return options | {"join_schedule": schedule.attrs.get("source", "a table in memory")}, []
    return options | {"join_schedule": os.fspath(schedule)}, [os.fspath(schedule)]


def read_dataset(name: str) -> pd.DataFrame:
    """A public study. The record has its name and files, since the catalogue has its mapping."""
    dataset = find_dataset(name)
    files = dataset.fetch()
    if isinstance(dataset, Dataset):
        # By their whole paths, or a file of that name in the working folder would be joined.
        paths = {Path(file).name: file for file in files}
        joins = [own | {"file": paths[own["file"]]} for own in dataset.mapping.get("join", [])]
        tables = [file for file in files if all(file != join["file"] for join in joins)]
        mapping = dataset.mapping | {"join": joins}
        published = read(tables, mapping=mapping, response_unit=dataset.unit, corrections=False)
        table, notes = dataset.renamed(published), published.attrs["notes"]
    else:
        table = published = read(files, corrections=False)
        notes = [*dataset.notes(), *published.attrs["notes"]]
    # The name replaces the mapping's mark, which holds paths and so differs between machines.
    named = {"dataset": dataset.name}
    table = with_history(table.drop(columns=READ_WITH, errors="ignore"), named)
    table = with_unit_given(table, given_unit(published))
    options = {key: value for key, value in published.attrs["options"].items() if key != "mapping"}
    table.attrs = {
        "source": dataset.name,
        "files": files,
        "notes": notes,
        "options": options | named,
        "steps": ["read"],
    }
    return read(table)


def _files_of(source: Source) -> tuple[Source, list[str], list[str]]:
    """The source, its files, and what it names. The name of a public study becomes its table."""
    if isinstance(source, pd.DataFrame):
        return source, [], []
    files = expand([source] if isinstance(source, str | os.PathLike) else source)
    if not (studies := list(filter(names_dataset, files))):
        return source, files, files
    if len(files) > 1:
        raise InputError(
            f"'{find_dataset(studies[0]).name}' is a public study, and is read on its own, since "
            f"its people's names may recur in other tables. Give one of {listing(files)}."
        )
    return read_dataset(studies[0]), [], studies


def _notes(before: Mapping[Any, Any], new: Sequence[str], passed_over: set[str]) -> list[str]:
    # The gaps between sessions may be known by now.
    notes = [note for note in before.get("notes", []) if kind_of(note) != "unknown_nights"]
    notes += new
    if unknown := sorted(passed_over - before.get("options", {}).keys()):
        notes.append(f"The table had been read with {listing(unknown)}, which was not repeated.")
    return notes


def _given(**options: Any) -> dict[str, Any]:
    return {option: value for option, value in options.items() if value is not None}
