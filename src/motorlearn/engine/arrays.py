"""A trial table as arrays: a row per person, padded to a common length."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from motorlearn.engine.columns import input_of, outputs_in
from motorlearn.models import Layout, Model, Trial
from motorlearn.models.trial import SCORED, UNKNOWN_TARGET
from motorlearn.trials import drive, is_direct
from motorlearn.trials.table import gaps_before, target_of

# Lengths are multiples of the first, and standard lengths are at least the second.
GRAIN, SHORTEST = 16, 128
ALWAYS_READ = ("gap_before", "gap_after", "median_gap", "feedback", "target", "cue", SCORED)


class TrialArrays(NamedTuple):
    """Arrays of (person, trial). Padding is trials that are unmeasured and give no feedback."""

    trial: Trial
    normal: Any  # 1 where the error depends on the response
    drive: Any  # the perturbation on normal trials and the imposed error on clamps
    observed: Any  # (person, trial, output); 0 where not measured
    measured: Any  # (person, trial, output); 1 or 0
    real: Any  # False on padding

    def take(self, who: Any) -> "TrialArrays":
        return jax.tree.map(lambda array: array[who], self)

    def for_model(self, model: Model) -> "TrialArrays":
        """Without the columns of other models, for each of which it would be compiled again."""
        read = {*ALWAYS_READ, *model.reads}
        columns = {name: column for name, column in self.trial.columns.items() if name in read}
        return self._replace(trial=Trial(columns))

    def in_standard_length(self) -> "TrialArrays":
        """Padded to a power of two, so that one compiled program serves many studies."""
        length = self.real.shape[-1]
        added = max(SHORTEST, 1 << (length - 1).bit_length()) - length
        ends = [(0, 0)] * (self.real.ndim - 1) + [(0, added)]

        def padded(array: Any, mode: Any = "constant") -> Any:
            return np.pad(array, ends + [(0, 0)] * (array.ndim - len(ends)), mode)

        trial = jax.tree.map(lambda column: padded(column, "edge"), self.trial)
        trial = trial.with_columns({"feedback": padded(self.trial.feedback)})
        return TrialArrays(trial, *map(padded, self[1:]))

    def with_prepared(self, prepared: Any) -> "TrialArrays":
        return self._replace(trial=self.trial.with_prepared(prepared))

    def error(self, response: Any, factor: Any = 1.0) -> Any:
        return factor * self.drive - self.normal * response

    @property
    def counts(self) -> Any:
        """How many values were measured, per person."""
        return self.measured.sum(axis=(-2, -1)).astype(int)

    def scatter(self) -> np.ndarray:
        """From trial to trial, as (person, output): the yardstick for parameters in its unit."""
        scatter = np.ones(self.observed.shape[::2])
        for person, output in np.ndindex(scatter.shape):
            steps = np.diff(self.observed[person, self.measured[person, :, output] > 0, output])
            if steps.any():
                scatter[person, output] = np.sqrt(np.mean(steps**2) / 2)
        return scatter


class Cohort(NamedTuple):
    """A few people who are worked on together."""

    subjects: list[str]
    rows: np.ndarray  # the table's index, in the order of `array[people.real]`
    people: TrialArrays

    @classmethod
    def of(cls, model: Model, table: pd.DataFrame, layout: Layout, longest: int = 0) -> "Cohort":
        people = to_arrays(model, table, layout, longest)
        return cls(list(table["subject"].unique()), table.index.to_numpy(), people)


def to_arrays(model: Model, table: pd.DataFrame, layout: Layout, longest: int = 0) -> TrialArrays:
    """What the model takes from a checked table. `array[real]` is in the order of its rows."""
    person = pd.factorize(table["subject"])[0]
    lengths = np.bincount(person)
    real = np.arange(padded_length(max(lengths.max(), longest))) < lengths[:, None]

    def spread(column: Any, padding: float = 0.0) -> np.ndarray:
        array = np.full(real.shape + np.shape(column)[1:], padding)
        array[real] = column
        return array

    gaps = gaps_before(table)
    median_gap = gaps.groupby(person).transform("median").fillna(layout.median_gap)
    # A direct reach is not the learner's, but the error that it made was seen, as in a clamp.
    is_normal = table["feedback"] == "normal"
    told = table.get("response", gaps * np.nan).where(
        is_normal & is_direct(table) & (not model.predicts_direct)
    )
    told = told.mask(table.get("excluded", told.isna()))
    cue = pd.Index(layout.cues).get_indexer(table["cue"]) if "cue" in table else 0
    target = (
        np.nan_to_num(target_of(table["target"].to_numpy()), nan=UNKNOWN_TARGET)
        if "target" in table
        else 0.0
    )
    columns = {
        "gap_before": spread(gaps.fillna(median_gap), 1.0),
        "gap_after": spread(gaps.shift(-1).fillna(median_gap), 1.0),
        "median_gap": spread(median_gap, 1.0),
        "feedback": spread(table["feedback"] != "none"),
        "target": spread(target),
        "cue": spread(cue),
    }
    for key in model.reads:
        # Padding repeats the last trial, since a model may divide by the column.
        columns[key] = input_of(model, table, key)[real.cumsum().reshape(real.shape) - 1]
    outputs = outputs_in(model, table)
    return TrialArrays(
        Trial(columns),
        normal=spread(is_normal & told.isna()),
        drive=spread(drive(table) - told.fillna(0.0)),
        observed=spread(outputs.fillna(0.0)),
        measured=spread(outputs.notna()),
        real=real,
    )


def cohorts(model: Model, table: pd.DataFrame, layout: Layout, size: int) -> Iterator[Cohort]:
    """The table in parts of at most `size` people, whose lengths are within a factor of two."""
    person = pd.factorize(table["subject"])[0]
    lengths = np.bincount(person)
    halvings = pd.Series(np.log2(lengths.max() / lengths).astype(int))
    alike = halvings.groupby(halvings)
    count = alike.transform("size")
    part = alike.cumcount() * -(-count // size) // count
    for (halved, _), rows in table.groupby([halvings.to_numpy()[person], part.to_numpy()[person]]):
        yield Cohort.of(model, rows, layout, lengths.max() >> halved)


def padded_length(length: int) -> int:
    """One of eight lengths per doubling, because each new length compiles again."""
    grain = max(GRAIN, 2 ** (int(length).bit_length() - 4))
    return int(-(-length // grain) * grain)
