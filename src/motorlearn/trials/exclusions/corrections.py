"""`corrections.csv`: what was excluded or moved by eye, kept apart from the data.

A *mark* is a row of it. Its fingerprint comes from the data that it was made on, so that it is
never applied to another trial.
"""

import os
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from motorlearn.errors import InputError, listing, option
from motorlearn.record import as_read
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
NOTHING_MEASURED = "none"
# So many measured trials make a fingerprint, which must tell one study from another.
TRIALS_IN_FINGERPRINT = 8
# Of each set of marks, so many are looked for under other people's names.
MOST_SOUGHT = 10

Corrections: TypeAlias = bool | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Fingerprints(NamedTuple):
    """`of(subject, trial)` is None if there is no such trial. A trial of None is the person."""

    subjects: Collection[str]
    of: Callable[[str, int | None], str | None]


def fingerprint(values: Iterable[float]) -> str:
    """It outlasts a change of sign, and a spreadsheet, which would take 1e5 for a number."""
    text = " ".join(f"{abs(value):.6g}" for value in values)
    return f"x{zlib.crc32(text.encode()):08x}"


def table_fingerprints(table: pd.DataFrame) -> Fingerprints:
    """For trials as they are read, before any preparation."""
    people: dict[Any, Any] = table.groupby("subject").indices
    numbers = table["trial"].to_numpy()
    measures = np.column_stack([numbers_in(table, name) for name in MEASURES])
    is_measured = ~np.isnan(measures).all(axis=1)

    def of(subject: str, trial: int | None) -> str | None:
        rows = people.get(subject, np.arange(0))
        own = rows[:1] if trial is None else rows[numbers[rows] == trial]
        if not len(own):
            return None
        # Those before it, since a file may grow; and for the first trials, the first ones.
        measured = rows[is_measured[rows]]
        end = max(measured.searchsorted(own[0]), TRIALS_IN_FINGERPRINT)
        near = measured[end - TRIALS_IN_FINGERPRINT : end]
        return fingerprint(measures[[own[0], *near]].ravel()) if len(near) else NOTHING_MEASURED

    return Fingerprints(people.keys(), of)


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


def marks_in(corrections: Corrections, data: Sequence[str]) -> pd.DataFrame:
    """Those that may be for these files, or for this public study.

    The columns `file` and `row` say where each stands, and `is_named` whether it names the data.
    """
    if isinstance(corrections, bool):
        files = files_near([f for f in data if not names_dataset(f)]) if corrections else []
    else:
        given = [corrections] if isinstance(corrections, str | os.PathLike) else corrections
        files = [os.fspath(file) for file in given]
    parts, ours = [], {*map(_identity, data)} if files else set()
    for file in as_read(files):  # hashed now, since the page may add marks during a long run
        # Marks that are asked for by name may be for a copy of the data in another folder.
        beside = [] if corrections is True else [Path(own).parent for own in data[:1]]
        for names, own in read_marks(file).groupby("data", sort=False):
            theirs = (_files_named(str(names), folder) for folder in (Path(file).parent, *beside))
            is_named = not ours or any(ours & named for named in theirs)
            hashed = pd.Series([file] * len(own), own.index, dtype=object)
            parts.append(own.assign(file=hashed, row=own.index, is_named=is_named))
    empty = pd.DataFrame(columns=[*COLUMNS, "file", "row", "is_named"])
    return pd.concat(parts, ignore_index=True) if parts else empty


def _identity(file: str) -> str:
    return file.lower() if names_dataset(file) else os.path.realpath(file)


def _files_named(names: str, folder: Path) -> set[str]:
    """A pattern does not name the tables that were made from its files, and saved beside them."""
    if names_dataset(names) and not (folder / names).exists():
        return {_identity(names)}
    files = expand([folder / name for name in names.split(BETWEEN_FILES)])
    is_saved = ("*" in names and Path(file).with_suffix(".run.json").exists() for file in files)
    return {_identity(file) for file, saved in zip(files, is_saved, strict=True) if not saved}


def judged(marks: pd.DataFrame, fingerprints: Fingerprints) -> pd.DataFrame:
    """The marks that are for these data: by name, or by a fingerprint, since files get moved.

    One is `stale` if its trial has changed, or now has another person's name. One is `absent` if
    its person is not among these data, which may be only some of the files or rows.
    """

    def matches(mark: Any, subject: str) -> bool:
        trial = None if pd.isna(mark.trial) else int(mark.trial)
        return fingerprints.of(subject, trial) == mark.fingerprint.lower()

    def is_anyones(marks: pd.DataFrame) -> bool:
        sought = marks[marks["fingerprint"] != NOTHING_MEASURED].head(MOST_SOUGHT).itertuples()
        return any(matches(mark, subject) for mark in sought for subject in fingerprints.subjects)

    is_same = pd.Series(
        [matches(m, m.subject) for m in marks.itertuples()], marks.index, dtype=bool
    )
    is_found, is_absent = is_same & (marks["fingerprint"] != NOTHING_MEASURED), ~is_same
    is_absent &= ~marks["subject"].isin(fingerprints.subjects)
    for _, own in marks[is_absent].groupby(["data", "subject"]):
        if is_anyones(own):
            is_found[own.index], is_absent[own.index] = True, False
    is_ours = is_found.groupby([marks["file"], marks["data"]]).transform("any")
    is_ours |= marks["is_named"].astype(bool)
    return marks.assign(stale=~is_same & ~is_absent, absent=is_absent)[is_ours]


def matching(
    marks: pd.DataFrame, fingerprints: Fingerprints, source: str
) -> tuple[pd.DataFrame, list[str]]:
    """The marks to apply, and a note on any that are not. A stale one is refused."""
    marks = judged(marks, fingerprints)
    if len(stale := marks[marks["stale"]]):
        mark = stale.iloc[0]
        what = "" if pd.isna(mark["trial"]) else f"trial {mark['trial']} of "
        raise InputError(
            f"{mark['file']}, row {mark['row']}: {what}subject '{mark['subject']}' is not in "
            f"{source} as it was when this mark was made ({len(stale):,} of {len(marks):,} marks "
            "do not match). The data, or the way of reading them, have changed. Read them as "
            f"before, with all the files of {mark['data']}; or remove those marks with `motorlearn "
            "open`, and mark the trials again. To do without any marks, say "
            f"{option('corrections', False)}."
        )
    absent = marks["subject"][marks["absent"]].unique()
    note = f"Marks for {listing(absent)} were not applied, since these data have no such subject."
    return marks[~marks["absent"]], [note] if len(absent) else []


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
