"""Any supported file and a mapping in, raw cells out."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from motorlearn.errors import InputError, listing
from motorlearn.trials.cells import Cells
from motorlearn.trials.history import not_yet_applied
from motorlearn.trials.io import apply_mapping, join
from motorlearn.trials.io.alternate import interleave
from motorlearn.trials.io.files import CORRECTIONS, UNPACKERS, holds_corrections
from motorlearn.trials.io.formats.dispatch import OneTable, known_keys, parse
from motorlearn.trials.io.mapping import Join, Mapping, MappingSource, load_mapping, refuse_misspelt
from motorlearn.trials.io.programs import recognised, uxf
from motorlearn.trials.names import SYNONYMS, TRIAL_COLUMNS, key, natural

BIDS_NAME = re.compile(r"(sub-[^_]+)_(.*_)?(events|beh)\.tsv(\.gz)?", re.IGNORECASE)


def read_cells(
    source: OneTable,
    mapping: MappingSource = None,
    *,
    names: Collection[str] = TRIAL_COLUMNS,
    subject: str | None = None,
) -> Cells:
    """One table's cells, after the mapping and before any check of what they mean.

    Args:
        source: A file in any format that `parse` knows, or a DataFrame.
        mapping: A TOML file, a dictionary of the same shape, or what `load_mapping` gave. Arrays
            in a struct's fields or a table's cells become long rows: `[file] variable = "FC"`
            with `elements = ["subject", "trial"]` reads a people × trials struct array of samples.
        names: The columns that the caller looks for. They get this spelling whatever their letter
            case in the file, and help to find the header, the sheet and the arrays.
        subject: Fills `subject` if there is no such column; by default, the file's name.

    Returns:
        Cells with a `subject` column. Take columns with `numbers`, `labels` and `truths`, since
        `frame` may hold text. `refuse` names a cell's place in the user's file, and `notes` says
        what was left out. `mapping_files` lists the other files that were read.
    """
    mapping = load_mapping(mapping)
    names = [*names, "subject"]
    refuse_misspelt(mapping, names)
    cells = parse(source, mapping, names)
    if not_yet_applied(cells, mapping.as_option()) != mapping.as_option():
        return read_cells(source, names=names, subject=subject)
    if isinstance(source, pd.DataFrame):
        return mapped(cells, mapping, names, subject or "1")
    if mapping.file.path:
        values = apply_mapping.values_in_path(mapping.file.path, os.fspath(source))
        cells = cells.without(*values).assign(**values)
    return mapped(cells, mapping, names, subject or subject_names([os.fspath(source)])[0])


def mapped(cells: Cells, mapping: Mapping, names: Collection[str], subject: str) -> Cells:
    """Parsed cells after the mapping. `subject` serves if they have no such column."""
    cells, mapping = recognised(cells.without(*mapping.file.ignore), mapping, names)
    for each in (each for each in mapping.join if each.by_row):
        cells = join.side_by_side(cells, _read_joined(each, mapping.inputs()))
    if mapping.wide:
        cells = apply_mapping.lengthen(cells, mapping.wide, known_keys(mapping, names))
    if mapping.only:
        cells = apply_mapping.only(cells, mapping.only)

    # Rules that need a joined file's columns wait for it.
    waiting = {
        name: rule
        for name, rule in mapping.columns.items()
        if (mapping.join or mapping.phases) and not all(map(cells.find, rule.inputs()))
    }
    needed = [name for rule in waiting.values() for name in rule.inputs()]
    needed += mapping.alternate
    ready = {name: rule for name, rule in mapping.columns.items() if name not in waiting}
    cells = _respelt(apply_mapping.apply_rules(cells, ready, needed), names, needed)
    if "subject" not in cells.frame:
        if cells.runs_together:  # they may be several people's, or one person's blocks
            raise InputError(
                f"{cells.source}: it has several elements, and nothing says whose they are. Give a "
                'mapping with elements = ["subject"] under [file], or with a subject under '
                "[columns]."
            )
        cells = replace(cells.assign(subject=subject), subject_is_assumed=True)
    if mapping.per_trial:
        cells = apply_mapping.one_row_per_trial(cells, mapping.per_trial.keep)
    cells = _with_conditions(cells, mapping, needed)
    if mapping.join or mapping.phases:
        cells = _respelt(apply_mapping.apply_rules(cells, waiting), names)
    return cells


def _with_conditions(cells: Cells, mapping: Mapping, needed: Sequence[str]) -> Cells:
    """Whatever meets the rows by their trials: joined files, files that take turns, and phases."""
    for each in (each for each in mapping.join if not each.by_row):
        other = _read_joined(each, [*each.on.values(), *needed])
        cells = join.join(cells, other, each.on, adds_rows=not mapping.alternate)
    if mapping.alternate:
        cells = interleave(cells, mapping.alternate)
    if mapping.phases:
        cells = join.join(
            cells, join.phase_table(mapping.phases), {}, adds_rows=not mapping.alternate
        )
    return cells


def read_plain(source: OneTable) -> Cells:
    """A schedule to be joined."""
    return _respelt(parse(source, load_mapping(None), TRIAL_COLUMNS), TRIAL_COLUMNS)


def _read_joined(joined: Join, kept: Sequence[str]) -> Cells:
    """The `kept` columns stay under their own names."""
    layout = joined.as_file()
    cells = parse(joined.file, load_mapping({"file": layout}), [*TRIAL_COLUMNS, *kept])
    cells = cells.without(*layout.ignore)
    cells = apply_mapping.with_names(cells, joined.names) if joined.names else cells
    return _respelt(cells, TRIAL_COLUMNS, kept)


def expand(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """The files, with * filled in, which Python and the shells of Windows leave as it is.

    A folder of UXF sessions stands for each session's table of trials. The marks that lie
    among the data are no table of trials, though *.csv finds them.
    """
    files = []
    for path in [os.fspath(path) for path in paths]:
        found = _matching(path) if "*" in path and not Path(path).exists() else []
        for each in sorted(found, key=natural) or [path]:
            files += (uxf.sessions_in(Path(each)) if Path(each).is_dir() else []) or [each]
    if not files:
        raise InputError("No file was given. Give at least one table.")
    return [f for f in files if Path(f).name != CORRECTIONS or not holds_corrections(f)] or files


def _matching(pattern: str) -> list[str]:
    """Brackets are first taken as part of a name. The ending matches in any letter case."""
    stem, ending = os.path.splitext(pattern)  # noqa: PTH122 (the path stays as it was typed)
    if not ending[1:].isalnum():
        stem, ending = pattern, ""
    any_case = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in ending)
    literal = "*".join(map(glob.escape, stem.split("*")))
    return glob.glob(literal + any_case) or glob.glob(stem + any_case)  # noqa: PTH207


def passed_over(files: Sequence[str]) -> list[str]:
    """A note on the files that a shell's *.csv misses, such as B.CSV."""
    given = {*map(Path, files)}
    missed: list[str] = []
    for folder, ending in sorted({(path.parent, path.suffix) for path in given}):
        with suppress(OSError):  # a folder may allow reading but not listing
            alike = [path for path in folder.iterdir() if path.suffix.lower() == ending.lower()]
            others = [path for path in alike if path not in given and path.name[0] != "."]
            if all(path.suffix != ending for path in others):
                missed += map(str, others)
    note = (
        "These files were not read, and their endings differ only in letter case from those that "
        f"were: {listing(sorted({*missed}))}. To include them, put the pattern with * in quotes."
    )
    return [note] if missed else []


def subject_names(files: Sequence[str]) -> list[str]:
    """Each file's name; with the folders that tell them apart, if two have the same name."""
    paths = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100 (links keep their names)
    bids = [BIDS_NAME.fullmatch(path.name) for path in paths]
    stems = [Path(p.stem).stem if p.suffix.lower() in UNPACKERS else p.stem for p in paths]
    if len(set(stems)) < len(stems) and len({path.parent for path in paths}) > 1:
        shared = os.path.commonpath([path.parent for path in paths])
        stems = [
            (path.parent.relative_to(shared) / (stem if len(set(stems)) > 1 else "")).as_posix()
            for path, stem in zip(paths, stems, strict=True)
        ]
    return [found[1] if found else stem for found, stem in zip(bids, stems, strict=True)]


def _respelt(cells: Cells, names: Collection[str], kept: Sequence[str] = ()) -> Cells:
    """The caller's columns under the caller's spelling, and no header twice."""
    origins = {}
    for name in names:
        found = cells.find(name) or next(
            filter(None, map(cells.find, SYNONYMS.get(name, ()))), None
        )
        if found and (key(found) == key(name) or key(found) not in map(key, kept)):
            origins[name] = found
    frame = cells.frame.rename(columns={found: name for name, found in origins.items()})
    repeat = frame.columns.to_series().groupby(level=0).cumcount()
    frame.columns = [f"{name}.{count}" if count else name for name, count in repeat.items()]
    return cells.derived(frame, origins)
