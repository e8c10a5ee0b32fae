"""What a learner may know of a trial, and of the table as a whole."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax

# `trial.target` where the table has none for a trial.
UNKNOWN_TARGET = -1.0
# Joins a column and a label in the key of `Trial.equals`.
EQUALS = " == "
# A model that reads this predicts the responses of direct trials too.
DIRECT = f"instruction{EQUALS}direct"
# The column with the SD of each trial's sensed error, as a multiple of the usual one.
UNCERTAINTY = "sensory_uncertainty"
# Columns that the engine adds. The first is 1 where the error depends on the response. The second
# is 1 if planning noise is the same at every target.
NORMAL, SHARED_NOISE = "error follows the response", "planning noise is shared"
# Where a fit adds this column, only the trials on which it is 1 count in the likelihood.
SCORED = "is scored"
# The column behind `Trial.teaches`.
TAUGHT = "is taught"
# Among the parameters in force, the size of one unit of perturbation in the responses' unit.
DRIVE_FACTOR = "factor of the drive"


class UnknownColumn(AttributeError):
    """A model asked a trial for this key. That is how the columns that it reads are found."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Trial:
    """One trial. Any column of numbers in the table is an attribute, such as `trial.reward`.

    In `prepare`, each attribute is an array over all trials. In `error` and `update`, the model's
    outputs are attributes too: `trial.response` is what the person did on this trial.

    These attributes are always there:

    - `gap_before`, `gap_after` and the person's `median_gap`, in seconds; 1 without times.
    - `feedback`: 1 if there was an error to learn from, and 0 if not.
    - `target`, in degrees, and `cue`, the position of this trial's cue in `Layout.cues`.
    - `prepared`: this trial's entry of whatever `prepare` returned.
    """

    columns: dict[str, Any]
    prepared: Any = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self.columns:
            raise UnknownColumn(name)
        return self.columns[name]

    @property
    def teaches(self) -> Any:
        """1; but 0 when a part asks what the learner does if it learns nothing.

        Multiply by it whatever `update` learns in other ways than through the error.
        """
        return self.columns.get(TAUGHT, 1.0)

    def equals(self, column: str, label: str) -> Any:
        """1 if a column of text has this label, in any letter case, and 0 if not."""
        return getattr(self, f"{column}{EQUALS}{label}")

    def with_prepared(self, prepared: Any) -> "Trial":
        return replace(self, prepared=prepared)

    def with_columns(self, columns: dict[str, Any]) -> "Trial":
        return replace(self, columns=self.columns | columns)


class Layout(NamedTuple):
    """The facts about a whole table that may decide a learner's shape or defaults."""

    median_gap: float
    largest_drive: float  # the largest perturbation or clamped error; 1 if there is none
    targets: tuple[float, ...]
    cues: tuple[str, ...]
    gaps: tuple[float, ...] = ()  # the few nominal ones, shortest first
    has_clamps: bool = False
    unseen: float = 0.0  # the share of trials with normal feedback whose response is unmeasured
    # The sizes of a robot's measures: their 99th percentiles, or 0 without them.
    displacement: float = 0.0
    force: float = 0.0
    has_aims: bool = True  # some were reported, or the schedule asks for them
    one_target_each: bool = False  # nobody moves to a second target, though people may differ
    has_uncertainty: bool = False  # the column `UNCERTAINTY` holds numbers
    channels_alone: bool = False  # it is a force field, in which only the channels are measured
    both_signs: bool = False  # someone meets perturbations of both signs
