"""What `measure` does for someone who checks it by eye: it keeps paths, and takes their marks."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from motorlearn.errors import InputError
from motorlearn.trials.exclusions.corrections import (
    MOVE,
    NOTHING_MEASURED,
    Fingerprints,
    matching,
    with_marks,
)
from motorlearn.trials.names import ONSET_MOVED

# Names that no column of a user's samples would have.
FINGERPRINT, MOVED_TO = "fingerprint of the samples", "onset moved to"


@dataclass(frozen=True)
class Looking:
    paths: Literal["none", "some", "all"]
    marks: pd.DataFrame

    @property
    def needs_fingerprints(self) -> bool:
        return self.paths == "all" or len(self.marks) > 0

    def most(self, usual: int) -> int:
        """Of paths."""
        return {"none": 0, "some": usual, "all": sys.maxsize}[self.paths]

    def onset(self, subject: str, fingerprint: str) -> float:
        """Seconds from the trial's first sample; NaN if it was not moved.

        Trials get their final numbers only once all files are measured, so these are checked later.
        """
        return self._onsets.get((subject, fingerprint), np.nan)

    @cached_property
    def _onsets(self) -> dict[tuple[str, str], float]:
        """The latest of each trial."""
        moved = self.marks[self.marks["action"] == MOVE]
        keys = zip(moved["subject"], map(str.lower, moved["fingerprint"]), strict=True)
        return dict(zip(keys, moved["onset"], strict=True))


def refuse_outside(
    onsets: np.ndarray, spans: np.ndarray, trials: pd.DataFrame, source: str
) -> None:
    if (is_late := ~np.isnan(onsets) & ~(onsets < spans)).any():
        subject, trial = trials.iloc[is_late.argmax()][["subject", "trial"]]
        raise InputError(
            f"{source}: the onset of trial {trial} of subject '{subject}' was moved to "
            f"{onsets[is_late][0]:g} s, which is after its last sample. Remove that mark."
        )


def sample_fingerprints(measures: pd.DataFrame) -> Fingerprints:
    """A person has that of their first trial."""
    of_trials = measures.set_index(["subject", "trial"])[FINGERPRINT].to_dict()
    of_people: dict[Any, str] = measures.groupby("subject")[FINGERPRINT].first().to_dict()

    def of(subject: str, trial: int | None) -> str | None:
        return of_people.get(subject) if trial is None else of_trials.get((subject, trial))

    return Fingerprints(of_people.keys(), of)


def with_corrections(
    table: pd.DataFrame, looking: Looking, source: str
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The table, the files whose marks it took, and notes.

    This comes before anything is estimated from several trials, such as a baseline's gain.
    """
    table, marks, notes = table.fillna({FINGERPRINT: NOTHING_MEASURED}), looking.marks, list[str]()
    is_moved, table = table[MOVED_TO].notna(), table.drop(columns=MOVED_TO)
    if len(marks):
        marks, notes = matching(marks, sample_fingerprints(table), source)
    if len(marks):
        # A trial that cannot be measured keeps that reason.
        own = table.reindex(columns=["excluded", "exclusion_reason"])
        is_own, is_lost = own["excluded"].eq(True), table["problem"] != ""
        reason = own["exclusion_reason"].astype("str").fillna("")
        table = with_marks(table.assign(excluded=is_own | is_lost, exclusion_reason=reason), marks)
        table["excluded"] &= is_own | ~is_lost
    table = table.assign(**{ONSET_MOVED: is_moved.astype(int)}) if is_moved.any() else table
    table = table if looking.paths == "all" else table.drop(columns=FINGERPRINT)
    return table, marks["file"].unique().tolist(), notes
