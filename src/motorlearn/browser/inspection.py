"""Every trial as it was recorded, before any baseline or exclusion, ready to be looked up."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from motorlearn.browser.marking import Marking
from motorlearn.browser.study import Study
from motorlearn.conversion.convert import mean_curves
from motorlearn.errors import InputError
from motorlearn.measures.by_eye import sample_fingerprints
from motorlearn.measures.measure import trajectories
from motorlearn.runs.studies.file import StudyFile
from motorlearn.runs.studies.steps import measuring, trials_of
from motorlearn.trials import orientation, read
from motorlearn.trials.exclusions.corrections import (
    Fingerprints,
    judged,
    marks_in,
    table_fingerprints,
    with_marks,
)
from motorlearn.trials.exclusions.marks import AVERAGING, is_by_eye, rules_of
from motorlearn.trials.history import has_been_read_with
from motorlearn.trials.names import READ_WITH

BEFORE_MARKS = ("files", "mapping", "join_schedule", "time_unit")
SHOWN = ("flip", "wrap", "time_unit", "response_unit")
UPWARDS = 90.0  # degrees


@dataclass(frozen=True)
class Inspection:
    study: Study
    table: pd.DataFrame
    paths: pd.DataFrame | None
    fingerprints: Fingerprints
    marking: Marking

    @classmethod
    def of(cls, study: Study) -> "Inspection":
        checked, paths = study.checked(), None
        if checked.measure is None:
            reading = {key: checked.read[key] for key in BEFORE_MARKS if key in checked.read}
            table = trials_of(replace(checked, read=reading | {"corrections": False}), study.path)
            fingerprints = table_fingerprints(table)
        else:
            table, paths = _measured(checked)
            fingerprints = sample_fingerprints(table)
        if (shown := {k: checked.read[k] for k in SHOWN if k in checked.read}) or paths is not None:
            table = read(table, **shown)
        return cls(study, table, paths, fingerprints, Marking.of(study))

    def marks(self) -> pd.DataFrame:
        """As they are on the disk now. Those that are `stale` no longer match the data."""
        reading = self.study.checked().read
        marks = marks_in(reading.get("corrections", True), reading["files"])
        return judged(marks, self.fingerprints)

    @cached_property
    def is_prepared(self) -> bool:
        """Then it is too late to exclude anything, as it is for a rule."""
        return bool(rules_of(self.table) or has_been_read_with(self.table, *AVERAGING).any())

    def marked(self, marks: pd.DataFrame, others: pd.DataFrame | None) -> pd.DataFrame:
        """With the exclusions of the marks, and the `others` that have an `exclusion_reason`."""
        table = self.table.drop(columns=READ_WITH, errors="ignore")
        table = with_marks(table, marks[~marks["stale"]])
        if others is None or others.empty:
            return table
        found = table[["subject", "trial"]].merge(others, "left")["exclusion_reason"]
        is_new = found.notna() & ~table["excluded"]
        reason = table["exclusion_reason"].mask(is_new, found)
        return table.assign(excluded=table["excluded"] | is_new, exclusion_reason=reason)

    def curves(self, marked: pd.DataFrame, is_blind: bool) -> pd.DataFrame:
        return mean_curves(marked.drop(columns=["group"] * is_blind, errors="ignore"))

    def names(self, is_blind: bool) -> dict[str, str]:
        """What to call each subject. A name, or a place in the order, may tell the group."""
        if is_blind:
            people = sorted(self.rows, key=lambda name: zlib.crc32(name[::-1].encode() * 3))
            return {name: f"Person {number}" for number, name in enumerate(people, 1)}
        groups = self.table.get("group", pd.Series("", self.table.index))
        return {
            name: f"{name} ({group})" if (group := groups.iloc[rows[0]]) else name
            for name, rows in self.rows.items()
        }

    def path(self, row: int, is_blind: bool) -> tuple[pd.DataFrame | None, float]:
        """A trial's samples, and the direction of its target if it is a reach.

        A target, or the side to which a path bends, may tell the group. So blind reaches go upwards
        from where they began, and are mirrored as the responses are in the mean curves.
        """
        trial = self.table.iloc[row]
        rows = self._samples.get((trial["subject"], trial["trial"]))
        if rows is None or self.paths is None:
            return None, np.nan
        path, target = self.paths.iloc[rows], trial["target"] if "extent" in trial else np.nan
        if not is_blind or np.isnan(target):
            return path, target
        way = (path["x"] + 1j * path["y"]).to_numpy()
        way = (way - way[np.isfinite(way).argmax()]) * np.exp(1j * np.radians(UPWARDS - target))
        return path.assign(x=way.real * self._signs[row], y=way.imag), UPWARDS

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        rows = self.table.groupby("subject", sort=False).indices
        return {str(name): np.asarray(rows[name]) for name in self.table["subject"].unique()}

    @cached_property
    def turned(self) -> np.ndarray:
        """The responses, with the signs that they have in the mean curves."""
        return self.table["response"].to_numpy() * self._signs

    @cached_property
    def _signs(self) -> np.ndarray:
        return orientation(self.table).to_numpy()

    @cached_property
    def _samples(self) -> dict:
        return {} if self.paths is None else self.paths.groupby(["subject", "trial"]).indices


def _measured(study: StudyFile) -> tuple[pd.DataFrame, pd.DataFrame]:
    """With the moved onsets. If marks are refused, the trials are still shown, to mend those."""
    given = measuring(study)
    try:
        found = trajectories(**given, every_trial=True)
    except InputError:
        given["corrections"] = False
        found = trajectories(**given, every_trial=True)
    table, by_eye = found.measures, is_by_eye(found.measures)
    reason = table["exclusion_reason"].mask(by_eye, "")
    return table.assign(excluded=table["excluded"] & ~by_eye, exclusion_reason=reason), found.paths
