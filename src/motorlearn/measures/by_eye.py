"""What `measure` does for someone who checks it by eye: it keeps paths, and takes their marks."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from motorlearn.errors import InputError
from motorlearn.trials.exclusions.corrections import (
    MOVE,
    Fingerprints,
    require_matching,
    with_marks,
)
from motorlearn.trials.names import ONSET_MOVED

FINGERPRINT, MOVED_TO = "fingerprint", "onset moved to"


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
        keys = zip(moved["subject"], map(str.lower, moved[FINGERPRINT]), strict=True)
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
    """A person has that of their first recorded trial."""
    known = measures[measures[FINGERPRINT].notna()]
    of_trials = known.set_index(["subject", "trial"])[FINGERPRINT].to_dict()
    of_people = known.groupby("subject")[FINGERPRINT].first().to_dict()
    return lambda who, trial: of_people.get(who) if trial is None else of_trials.get((who, trial))


def with_corrections(table: pd.DataFrame, looking: Looking, source: str) -> pd.DataFrame:
    """Before anything is estimated from several trials, such as a baseline's gain."""
    # A trial without samples has nothing else to be known by.
    table = table.fillna({FINGERPRINT: "no samples"})
    is_moved, table = table[MOVED_TO].notna(), table.drop(columns=MOVED_TO)
    if len(looking.marks):
        require_matching(looking.marks, sample_fingerprints(table), source)
        own = table.reindex(columns=["excluded", "exclusion_reason"])
        is_own = own["excluded"].eq(True)
        is_lost = table["problem"] != ""
        reason = own["exclusion_reason"].astype("str").fillna("")
        table = with_marks(
            table.assign(excluded=is_own | is_lost, exclusion_reason=reason), looking.marks
        )
        table["excluded"] &= is_own | ~is_lost
    table = table.assign(**{ONSET_MOVED: is_moved.astype(int)}) if is_moved.any() else table
    return table if looking.paths == "all" else table.drop(columns=FINGERPRINT)
