"""`corrections.csv`: what was excluded or moved by eye, kept apart from the data.

A *mark* is a row of it. Its fingerprint comes from the data that it was made on, so that it is
never applied to another trial.
"""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from motorlearn.errors import InputError, option
from motorlearn.trials.exclusions.marks import MEASURES, rules_of
from motorlearn.trials.exclusions.rules import ByEye
from motorlearn.trials.io.files import CORRECTIONS, holds_corrections
from motorlearn.trials.io.formats.dispatch import parse
from motorlearn.trials.io.mapping import load_mapping
from motorlearn.trials.io.parse import expand
from motorlearn.trials.public.lookup import names_dataset
from motorlearn.trials.table import describe_source, numbers_in

COLUMNS = ["data", "subject", "trial", "action", "onset", "reason", "blind", "fingerprint"]
EXCLUDE, MOVE = "exclude", "move onset"
BETWEEN_FILES = " | "
# So many measures make the fingerprint of a trial, with those before it, and of a person.
OF_TRIAL, OF_PERSON = 5, 20

Corrections: TypeAlias = bool | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
# Of a subject's trial, or of the person if that is None; None if there is no such trial.
Fingerprints: TypeAlias = Callable[[str, int | None], str | None]


def fingerprint(values: Iterable[float]) -> str:
    """It outlasts a change of sign, and a spreadsheet, which would take 1e5 for a number."""
    text = " ".join(f"{abs(value):.6g}" for value in values)
    return f"x{zlib.crc32(text.encode()):08x}"


def table_fingerprints(table: pd.DataFrame) -> Fingerprints:
    """For trials as they are read, before any preparation."""
    people, numbers = table.groupby("subject").indices, table["trial"].to_numpy()
    measures = np.column_stack([numbers_in(table, name) for name in MEASURES])

    def of(subject: str, trial: int | None) -> str | None:
        if (rows := people.get(subject)) is None:
            return None
        if trial is not None:
            if not len(place := np.flatnonzero(numbers[rows] == trial)):
                return None
            return fingerprint(measures[rows[: place[0] + 1][-OF_TRIAL:]].ravel())
        return fingerprint(measures[rows][~np.isnan(measures[rows])][:OF_PERSON])

    return of


def read_marks(file: str | os.PathLike[str]) -> pd.DataFrame:
    """With any columns that the user has added. The index has the rows as the user counts them."""
    if not holds_corrections(file):
        raise InputError(
            f"{file}: this is not a file of corrections from `motorlearn open`, or it is missing."
        )
    if len(Path(file).read_bytes().rstrip(b"\0\r\n\t ,;").splitlines()) == 1:  # all were removed
        return pd.DataFrame(columns=COLUMNS)
    cells = parse(os.fspath(file), load_mapping(None), COLUMNS)
    names = {name: cells.find(name) or "" for name in COLUMNS}
    if lacking := [name for name, found in names.items() if not found]:
        raise InputError(f"{file}, header: the column '{lacking[0]}' is missing. Put it back.")
    cells = cells.holding(cells.frame.rename(columns={old: new for new, old in names.items()}))
    marks = pd.DataFrame({name: cells.labels(name) for name in cells.frame}).assign(
        trial=cells.numbers("trial"),
        onset=cells.numbers("onset"),
        action=cells.words("action"),
        blind=cells.truths("blind"),
    )
    actions = f"{{cell}} is no action. Write {EXCLUDE} or {MOVE}."
    cells.refuse(~marks["action"].isin([EXCLUDE, MOVE]), "action", actions)
    cells.refuse(marks["trial"] % 1 > 0, "trial", "{cell} is not a whole number.")
    cells.refuse(
        (marks["action"] == MOVE) & ~((marks["onset"] >= 0) & marks["trial"].notna()),
        "onset",
        "an onset needs its trial, and the seconds from that trial's first sample.",
    )
    return marks.astype({"trial": "Int64"})


def files_near(data: Sequence[str], top: Path | None = None) -> list[str]:
    """The files of corrections in the data's folders and above them, as far as `top`."""
    own = dict.fromkeys(Path(os.path.abspath(file)).parent for file in data)  # noqa: PTH100
    folders = dict.fromkeys(above for folder in own for above in (folder, *folder.parents))
    files = (f / CORRECTIONS for f in folders if top is None or f.is_relative_to(top))
    as_given = os.fspath if any(map(os.path.isabs, data)) else os.path.relpath
    return [as_given(file) for file in files if holds_corrections(file)]


def marks_for(corrections: Corrections, data: Sequence[str]) -> pd.DataFrame:
    """The marks that were made on these files, or on this public study; all, if there is neither.

    The columns `file` and `row` say where each stands. With `may_be_absent`, its person may be
    in a file that is not being read.
    """
    if isinstance(corrections, bool):
        files = files_near([f for f in data if not names_dataset(f)]) if corrections else []
    else:
        given = [corrections] if isinstance(corrections, str | os.PathLike) else corrections
        files = [os.fspath(file) for file in given]
    parts, ours = [], {*map(_identity, data)} if files else set()
    for file in files:
        marks, folder = read_marks(file), Path(file).parent
        is_near = corrections is not True or any(Path(f).parent == folder.resolve() for f in ours)
        for names, own in marks.groupby("data", sort=False):
            theirs = _files_named(str(names), folder)
            # Files that are gone may have been renamed, and then the fingerprints decide.
            if not ours or theirs & ours or (is_near and not theirs):
                may_be_absent = bool(ours) and not (theirs and theirs <= ours)
                parts.append(own.assign(file=file, row=own.index, may_be_absent=may_be_absent))
    empty = pd.DataFrame(columns=[*COLUMNS, "file", "row", "may_be_absent"])
    return pd.concat(parts, ignore_index=True) if parts else empty


def _identity(file: str) -> str:
    return file.lower() if names_dataset(file) else os.path.realpath(file)


def _files_named(names: str, folder: Path) -> set[str]:
    if names_dataset(names) and not (folder / names).exists():
        return {_identity(names)}
    files = expand([folder / name for name in names.split(BETWEEN_FILES)])
    return {_identity(file) for file in files if os.path.isfile(file)}  # noqa: PTH113


def is_stale(marks: pd.DataFrame, fingerprints: Fingerprints) -> pd.Series:
    """True for a mark whose trial or person is not what it was when the mark was made."""

    def differs(mark: Any) -> bool:
        if mark.may_be_absent and fingerprints(mark.subject, None) is None:
            return False
        trial = None if pd.isna(mark.trial) else int(mark.trial)
        return fingerprints(mark.subject, trial) != mark.fingerprint.lower()

    return pd.Series([*map(differs, marks.itertuples())], marks.index, dtype=bool)


def require_matching(marks: pd.DataFrame, fingerprints: Fingerprints, source: str) -> None:
    if len(stale := marks[is_stale(marks, fingerprints)]):
        mark = stale.iloc[0]
        what = "" if pd.isna(mark["trial"]) else f"trial {mark['trial']} of "
        raise InputError(
            f"{mark['file']}, row {mark['row']}: {what}subject '{mark['subject']}' is not in "
            f"{source} as it was when this mark was made ({len(stale):,} of {len(marks):,} marks "
            "do not match). The data, or the way of reading them, have changed. Read them as "
            "before; or remove those marks with `motorlearn open`, and mark the trials again. To "
            f"do without any marks, say {option('corrections', False)}."
        )


def with_marks(table: pd.DataFrame, marks: pd.DataFrame) -> pd.DataFrame:
    """The marked rows that were not excluded already get a `ByEye` as their reason."""
    marks = marks[marks["action"] == EXCLUDE]
    if marks.empty or "excluded" not in table:  # a schedule has nothing to exclude
        return table
    rules = [str(ByEye.of(*pair)) for pair in zip(marks["reason"], marks["blind"], strict=True)]
    marks, rows = marks.assign(rule=rules), table[["subject", "trial"]]
    of_people = marks[marks["trial"].isna()].groupby("subject")["rule"].first()
    of_trials = marks.dropna(subset="trial").groupby(["subject", "trial"])["rule"].first()
    by_trial = rows.join(of_trials, on=["subject", "trial"])["rule"]
    rule = rows["subject"].map(of_people).astype("str").fillna(by_trial)
    is_new = rule.notna() & ~table["excluded"]
    if is_new.any() and rules_of(table):
        raise InputError(
            f"{describe_source(table)}: it was already read with exclusions, so the marks in "
            f"{marks['file'].iloc[0]} cannot be added to them. Remove those marks, and make them "
            "on the original file."
        )
    reason = table["exclusion_reason"].mask(is_new, rule)
    return table.assign(excluded=table["excluded"] | is_new, exclusion_reason=reason)
