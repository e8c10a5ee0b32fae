"""A trial table made ready for the analyses: signs aligned, phases found, baselines known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from motorlearn.analysis.shared import robot
from motorlearn.screening.robot import robot_measures
from motorlearn.trials import is_direct, measured_response
from motorlearn.trials.design.phases import from_nearest
from motorlearn.trials.design.stated import BASELINE, PERTURBED
from motorlearn.trials.design.study_design import StudyDesign
from motorlearn.trials.gaps import is_break, nearest_gap, nominal_gaps
from motorlearn.trials.table import numbers_in
from motorlearn.trials.unit import unit_of
from motorlearn.words import in_order

# A level is the mean of this many trials, or of one per trained target if that is more.
WINDOW = 3
# Where no trained target is measured, the nearest within this many degrees stand in.
NEAR = 30
MEASURED = ("response", "direct", "displacement", "force")


@dataclass(frozen=True)
class PersonPhase:
    """A stretch of one person's trials. `trials` holds its rows of `Study.trials`."""

    number: int
    kind: str
    trials: pd.DataFrame

    def _when_driven(self, column: str) -> np.ndarray:
        return self.trials[column].to_numpy()[self.trials["direction"].to_numpy() != 0]

    @cached_property
    def targets(self) -> np.ndarray:
        """The targets that were trained."""
        return np.unique(self._when_driven("target"))

    @cached_property
    def feedback(self) -> set[str]:
        """The kinds of feedback under which it drives."""
        return set(self._when_driven("feedback"))

    @cached_property
    def direction(self) -> float:
        """-1 or 1 in a perturbed phase, and otherwise 0."""
        return float(np.sign(self._when_driven("direction").sum())) * (self.kind == PERTURBED)

    @cached_property
    def size(self) -> float:
        """The perturbation or the clamp's error, with its sign; NaN unless it is steady."""
        if not self.direction or len(self.feedback) > 1:
            return np.nan
        sizes = self._when_driven("drive")
        return float(np.median(sizes)) if sizes.std() <= 0.1 * abs(sizes.mean()) else np.nan

    @property
    def is_steady_drive(self) -> bool:
        return abs(self.size) > 0

    @property
    def is_adaptation(self) -> bool:
        return bool(self.trials["lasts"].iloc[0])

    @property
    def follows_break(self) -> bool:
        return bool(self.trials["after_break"].iloc[0])

    @property
    def window(self) -> int:
        return max(WINDOW, len(self.targets))

    def at_its_targets(self, trials: pd.DataFrame) -> np.ndarray:
        """The rows of those of `trials` that show what was trained in this phase."""
        return trials.index.to_numpy()[at_trained(trials, self.targets)]


@dataclass(frozen=True)
class Person:
    subject: str
    group: str
    trials: pd.DataFrame
    phases: list[PersonPhase]

    def row(self, **values: object) -> dict[str, object]:
        return {"subject": self.subject, "group": self.group, **values}

    def before(self, phase: PersonPhase) -> pd.DataFrame:
        return self.trials.loc[: phase.trials.index[0] - 1]


@dataclass(frozen=True)
class Study:
    """Everyone's trials.

    Attributes:
        trials: A row per trial, numbered from 0, with the design's columns. `response`,
            `displacement` and `force` are sign-aligned, and empty on direct trials, whose
            responses are in `direct`. `learned` and `learned_direct` are less their baselines,
            and `since_first` is the response less the first visit's.
            `error` is the displacement where there is one, and otherwise perturbation - response.
            `aim` and `target_jump` are sign-aligned too, and empty where the table has none.
        is_implied: The table had no responses, so they were inferred from displacements.
        table: The trial table as it was read, with the same rows and all the user's columns.
        unit: Of the responses, for sentences.
        order: The groups that the user wants first.
        learner: The plain learner whose responses these are; empty for the people's own.
    """

    trials: pd.DataFrame
    is_implied: bool
    table: pd.DataFrame
    unit: str = ""
    order: tuple[str, ...] = ()
    learner: str = ""

    @cached_property
    def people(self) -> list[Person]:
        return [
            Person(str(subject), rows["group"].iloc[0], rows, list(_phases(rows)))
            for subject, rows in self.trials.groupby("subject", sort=False)
        ]

    @cached_property
    def groups(self) -> list[str]:
        """In the user's order, or else the natural one."""
        return in_order(self.trials["group"].unique(), self.order)

    @cached_property
    def cycle_length(self) -> int | None:
        sizes = self.trials.groupby(["subject", "cycle"]).size()
        return int(sizes.median()) if len(sizes) else None

    @cached_property
    def group_of(self) -> pd.Series:
        return self.trials.groupby("subject", sort=False)["group"].first()

    @cached_property
    def latest_exposure(self) -> pd.Series:
        """Per trial, the exposure that it lies in or after."""
        return self.trials.groupby("subject")["exposure"].cummax()

    @cached_property
    def latest_direction(self) -> pd.Series:
        """Per trial, the direction of that exposure; but in a baseline, that of the next one."""
        trials = self.trials
        own = trials["direction"].where((trials["exposure"] > 0) & (trials["direction"] != 0))
        each = own.groupby(trials["subject"])
        return each.ffill().mask(trials["kind"] == BASELINE, each.bfill())

    @cached_property
    def lasting_exposure(self) -> pd.Series:
        """Per trial, its exposure, which here lasts through the probes that directly follow."""
        trials = self.trials
        own = trials["exposure"].where(trials["teaches"] | (trials["exposure"] > 0))
        return own.groupby(trials["subject"]).ffill().fillna(0).astype(int)

    def has(self, column: str) -> bool:
        return bool(self.trials[column].notna().any())

    def phase_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            person.row(
                phase=phase.number,
                kind=phase.kind,
                first_trial=phase.trials["trial"].iloc[0],
                trials=len(phase.trials),
                size=phase.size * phase.trials["sign"].iloc[0] + 0.0,
                catch_trials=phase.trials["catch"].sum(),
            )
            for person in self.people
            for phase in person.phases
        )

    def as_table(self) -> pd.DataFrame:
        """The sign-aligned trial table, without times, to which plain learners are fitted."""
        trials = self.trials
        return trials[["subject", "trial", "feedback", "target"]].assign(
            perturbation=trials["drive"],
            clamp_error=trials["drive"].where(trials["feedback"] == "clamp"),
            response=trials["response"].fillna(trials["direct"]),
            instruction=np.where(trials["is_direct"], "direct", "free"),
            excluded=False,
            visit=trials["visit"],
        )

    def answered_by(self, learner: str, curve: np.ndarray, is_common: bool) -> "Study":
        """The same trials, measured where the people were, with a plain learner's responses."""
        response = pd.Series(curve, self.trials.index)
        trials = self.trials.assign(
            response=response.where(self.trials["response"].notna()),
            **robot.expected_measures(self.trials, response, is_common),
        )
        name = f"one {learner} learner for everyone" if is_common else learner
        return replace(self, trials=_with_errors(trials), learner=name)


def study_of(
    table: pd.DataFrame, cycle_length: int | None = None, order: Sequence[str] = ()
) -> Study:
    table = table.reset_index(drop=True)
    trials = StudyDesign.of(table, cycle_length).trials
    measures, told = robot_measures(table), is_direct(table)
    response, sign = measured_response(table), trials["sign"]
    is_implied = bool(response.isna().all() and measures["displacement"].notna().any())
    if is_implied:
        response = robot.implied_response(table, measures["displacement"])
    trials = trials.join(measures).assign(
        response=response * sign,
        is_direct=told,
        direct=table["response"].where(told & ~table["excluded"]) * sign,
        displacement=measures["displacement"] * sign,
        force=measures["force"] * sign,
        aim=numbers_in(table, "aim").mask(table["excluded"] | told) * sign,
        target_jump=numbers_in(table, "target_jump") * sign + 0.0,
    )
    trials = _with_errors(trials)
    baseline = _baseline(trials, "direct", WINDOW).fillna(trials["baseline"])
    trials = trials.assign(learned_direct=trials["direct"] - baseline)
    return Study(trials, is_implied, table, unit_of(table), tuple(order))


def nominal(gaps: pd.Series) -> pd.Series:
    """The nominal gap that each of these stands for; empty for a break or an unknown gap."""
    kinds = nominal_gaps(gaps)
    if not len(kinds):
        return gaps * np.nan
    nearest = pd.Series(kinds[nearest_gap(gaps, kinds)], gaps.index)
    return nearest.mask(gaps.isna() | is_break(gaps, kinds))


def _phases(rows: pd.DataFrame) -> Iterator[PersonPhase]:
    numbers, starts, counts = np.unique(rows["phase"], return_index=True, return_counts=True)
    for number, start, count in zip(numbers, starts, counts, strict=True):
        yield PersonPhase(int(number), rows["kind"].iloc[start], rows.iloc[start : start + count])


def _with_errors(trials: pd.DataFrame) -> pd.DataFrame:
    has_displacement = trials["displacement"].notna().any()
    error = trials["displacement"] if has_displacement else trials["drive"] - trials["response"]
    baseline = _baseline(trials, "response").fillna(0.0)
    first = baseline
    if (is_later := trials["baseline_number"] > 1).any():
        one = trials.assign(baseline_number=1, response=trials["response"].mask(is_later))
        first = _baseline(one.assign(kind=one["kind"].mask(is_later, "")), "response").fillna(0.0)
    return trials.assign(
        since_first=trials["response"] - first,
        error=error.where(trials["feedback"] == "normal"),
        baseline=baseline,
        learned=trials["response"] - baseline,
    )


def _baseline(trials: pd.DataFrame, column: str, fewest: int = 1) -> pd.Series:
    """The mean at this target in the baseline's second half, or else in all of it, or at any.

    A visit may have its own. It is empty if fewer than `fewest` of its trials were measured.
    """
    person = trials.groupby(["subject", "baseline_number"], sort=False).ngroup()
    in_baseline = trials["kind"] == BASELINE
    so_far = in_baseline.groupby(person)
    # In the table's own signs, since dual adaptation turns one person's trials both ways.
    whole = trials[column].where(in_baseline) * trials["sign"]
    late = whole.where(2 * so_far.cumsum() > so_far.transform("sum"))
    both = pd.DataFrame({"late": late, "whole": whole})
    means = [both.groupby(keys).transform("mean") for keys in ([person, trials["target"]], person)]
    in_any = whole.groupby([trials["subject"], trials["target"]]).transform("mean")
    level = means[0]["late"].fillna(means[0]["whole"]).fillna(in_any).fillna(means[1]["late"])
    level = level.fillna(means[1]["whole"]) * trials["sign"]
    return level.where(whole.groupby(person).transform("count") >= fewest)


def at_trained(
    trials: pd.DataFrame, trained: np.ndarray, among: np.ndarray | slice = np.s_[:]
) -> np.ndarray:
    """True for the trials at these targets; or at the nearest ones, if only such were measured."""
    target = trials["target"].to_numpy()[among]
    is_trained = np.isin(target, trained)
    if is_trained.all() or not len(trained):
        return is_trained
    apart = np.abs(from_nearest(target, trained))
    least = apart[trials[[*MEASURED]].notna().any(axis=1).to_numpy()[among]].min(initial=np.inf)
    return apart < least + 1 if 0 < least <= NEAR else is_trained
