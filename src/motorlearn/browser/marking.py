"""Write marks to `corrections.csv`, each as it is made.

Every change reads the file again under a lock, so that none undoes another tab's or server's.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from motorlearn.browser.study import Study
from motorlearn.csv_files import csv_chunks
from motorlearn.errors import InputError
from motorlearn.runs.lock import locked
from motorlearn.trials import names_dataset
from motorlearn.trials.exclusions.corrections import BETWEEN_FILES, COLUMNS, read_marks
from motorlearn.trials.io.files import CORRECTIONS, holds_corrections
from motorlearn.whole_files import written_whole

Mark = dict[str, Any]
PLACE = ["data", "subject", "trial", "action"]


@dataclass(frozen=True)
class Marking:
    """New marks go to `file`, where they name their `data`."""

    file: Path
    data: str

    @classmethod
    def of(cls, study: Study) -> "Marking":
        files, names = study.checked().read["files"], study.get("read", "files")
        if names_dataset(files[0]):
            return cls(study.folder.inside(study.path.with_name(CORRECTIONS)), files[0])
        place = Path(os.path.commonpath([Path(os.path.normpath(file)).parent for file in files]))
        names = [Path(os.path.relpath(study.path.parent / n, place)).as_posix() for n in names]
        return cls(study.folder.inside(place / CORRECTIONS), BETWEEN_FILES.join(names))

    def add(self, mark: Mark, seen: pd.DataFrame) -> Mark:
        """`seen` are the marks that the tab shows. One that it has yet to show is not overruled."""
        mark = mark | {"data": self.data}

        def with_mark(marks: pd.DataFrame) -> pd.DataFrame:
            if _are_like(marks, mark, PLACE).sum() > _are_like(seen, mark, PLACE).sum():
                raise InputError("Another tab has just marked this. Its mark is now in the list.")
            return pd.DataFrame([*marks.to_dict("records"), mark], columns=marks.columns)

        written = _change(self.file, with_mark)
        return {**written.iloc[-1], "file": str(self.file)}


def remove(mark: Mark) -> None:
    """The latest one like it, if it is still there."""
    _change(
        Path(mark["file"]),
        lambda marks: marks.drop(marks.index[_are_like(marks, mark, COLUMNS)][-1:]),
    )


def is_same(one: Mark, other: Mark) -> bool:
    return bool(_are_like(pd.DataFrame([one]), other, COLUMNS).all())


def _are_like(marks: pd.DataFrame, mark: Mark, columns: list[str]) -> pd.Series:
    same = pd.Series(True, marks.index)
    for name in columns:
        value, column = mark[name], marks[name]
        same &= column.isna() if pd.isna(value) else (column == value).fillna(False).astype(bool)
    return same


def _change(file: Path, change: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """Gives the marks as they are then read."""
    try:
        with locked(file.parent):
            if file.exists() and not holds_corrections(file):
                raise InputError(
                    f"{file} was not written by motorlearn, and is left as it is. Give it another "
                    "name, so that the marks can be kept here."
                )
            marks = change(read_marks(file) if file.exists() else pd.DataFrame(columns=COLUMNS))
            with written_whole(file) as written:
                written.writelines(csv_chunks(marks.astype({"trial": "Int64", "onset": float})))
            return read_marks(file)
    except OSError as error:
        raise InputError(
            f"{file} cannot be written ({error.strerror}), so nothing was marked. If it is open "
            "in another program, close it there."
        ) from error
