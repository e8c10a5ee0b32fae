"""Savings, overnight retention and spontaneous recovery, each beyond what a plain learner shows.

Each finds its windows of trials once, and reads them from the people and from the plain learner.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.analysis import levels, statistics
from motorlearn.analysis.levels import mean
from motorlearn.analysis.outcome import Outcome, Skipped
from motorlearn.analysis.phases import BASELINE, MIXED, PERTURBED, PROBE, WASHOUT
from motorlearn.analysis.statistics import TestRow
from motorlearn.analysis.study import Person, PersonPhase, Plain, Study
from motorlearn.errors import listing

# Early learning is the mean of this many measured trials, rounded up to whole cycles of targets.
EARLY = 10
SAVINGS = ("start", "restart", "error", "second_error", "learning", "relearning", "savings")
# Recovery is read from these trials of the probe phase, and its start from the first two.
RECOVERY_TRIALS, START = (10, 50), 2


class Reading(NamedTuple):
    """A row of a table: its labels, and how to get its values from the column `learned`."""

    labels: dict[str, object]
    values: Callable[[np.ndarray], dict[str, float]]


class Judged(NamedTuple):
    table: pd.DataFrame
    tests: list[TestRow]
    raw_tests: list[TestRow]
    learner: str

    def comparison(self, column: str) -> str:
        """The raw value beside the plain learner's, and the test of their difference."""
        each = self.table.groupby("subject")[[column, f"plain_{column}"]].mean()
        if not self.tests:
            return f"{each[column].mean():.3g} ({levels.NO_TEST})"
        (raw, plain), test = each.dropna().mean(), self.tests[0]
        return (
            f"{raw:.3g}, where a {self.learner} learner shows {plain:.3g} on the same trials; "
            f"the excess is {test.estimate:.3g} ({test.interval}; {test})"
        )

    def verdict(self, above: str, below: str, neither: str) -> str:
        if not (self.tests and self.tests[0].holds):
            return neither
        return above if self.tests[0].estimate > 0 else below

    def outcome(self, sentence: str, method: str) -> Outcome:
        trials = f" (trials {levels.usual(self.table['trials'])})."
        against = f" It was tested less the same value of a {self.learner} learner."
        methods = [levels.LEVEL, method + trials + against * bool(self.tests)]
        sentences = [sentence, *levels.differences(self.tests)]
        return Outcome(self.table, self.tests, sentences, self.raw_tests, methods)


def savings(study: Study, plain: Plain) -> Outcome:
    need = (
        "the same steady perturbation twice, with a washout or reversal between, measured early "
        "on and with any catch trials in the same places"
    )
    found = _judged(study, _savings, lambda: plain("one rate"), "savings", need)
    verdict = found.verdict(
        "There is savings", "Relearning is attenuated", "No change in relearning is shown"
    )
    first, second = found.table[["learning", "relearning"]].mean()
    return found.outcome(
        f"{verdict}. Early learning is {first:.2f} the first time and {second:.2f} the second, "
        f"a change of {found.comparison('savings')}.",
        "Savings was early learning the second time less the first, each the mean change of level "
        "as a share of the first error",
    )


def overnight(study: Study, plain: Plain) -> Outcome:
    need = "a night after a perturbation: a gap of 4 hours or more, or a 'day' column"
    unknown = study.trials["gap_before"].isna() & study.trials["subject"].duplicated()
    if unknown.any() and not unknown.mean() > 0.5:
        trials = listing(study.trials["trial"][unknown].unique())
        need += f" (the gap before trial {trials} is empty)"
    found = _judged(study, _nights, lambda: plain("ignores time"), "change", need)
    verdict = found.verdict(
        "A night adds to the memory", "A night costs memory", "No effect of a night is shown"
    )
    evening, morning = found.table.groupby("subject")[["evening", "morning"]].mean().mean()
    share = f" ({morning / evening:.0%} of it)" if evening > 0 else ""
    return found.outcome(
        f"{verdict}. The level is {evening:.3g} before it and {morning:.3g} after{share}, "
        f"a change of {found.comparison('change')}.",
        "The overnight change was the level after a night, until feedback had taught each target, "
        "less the level before it",
    )


def spontaneous_recovery(study: Study, plain: Plain) -> Outcome:
    """One memory can only fade towards zero, so recovery is what lies above zero and the start."""
    need = (
        "an adaptation, then a reversal or washout, and directly after it at least "
        f"{2 * RECOVERY_TRIALS[0]} measured channel or no-feedback trials"
    )
    found = _judged(study, _recovery, lambda: plain("one rate"), "recovery", need, one_tailed=True)
    tests = _above_zero_too(found.tests, found.raw_tests)
    found = found._replace(tests=_not_by_noise(tests, found.table))
    none = "No spontaneous recovery is shown"
    start, later = found.table[["start", "later"]].mean()
    return found.outcome(
        f"{found.verdict('There is spontaneous recovery', none, none)}. Once the adaptation is "
        f"undone, the level goes from {start:.3g} to {later:.3g} without any error to learn from. "
        f"Its rise above both zero and the start is {found.comparison('recovery')}.",
        "Spontaneous recovery was the later level in the probes less the larger of zero and their "
        "first level, and had to exceed zero as well",
    )


def _above_zero_too(tests: list[TestRow], raw_tests: list[TestRow]) -> list[TestRow]:
    """Fading back to zero faster than the plain learner is no recovery, so both tests must hold.

    Groups can then differ in recovery only if there is some.
    """
    raw = {test.group: test.p_corrected for test in raw_tests if test.effect == "recovery"}
    within = [
        replace(test, p_corrected=max(test.p_corrected, raw.get(test.group, 1.0)))
        for test in tests
        if test.effect == "recovery"
    ]
    least = min((test.p_corrected for test in within), default=1.0)
    between = [test for test in tests if test.effect == "group"]
    return within + [replace(test, p_corrected=max(test.p, least)) for test in between]


def _not_by_noise(tests: list[TestRow], table: pd.DataFrame) -> list[TestRow]:
    """A start counts whenever noise lifts it above zero, so noisy people seem to recover less.

    Groups must therefore also differ when the start counts in everyone, or in no one.
    """
    rise = table["later"] - table["start"] * (table["start"].mean() > 0)
    least = max((t.p for t in statistics.between_groups("", rise, table["group"])), default=1.0)
    return [
        replace(test, p_corrected=max(test.p_corrected, least)) if test.effect == "group" else test
        for test in tests
    ]


def _judged(
    study: Study,
    find: Callable[[Person], Iterator[Reading]],
    plain: Callable[[], Study],
    column: str,
    need: str,
    one_tailed: bool = False,
) -> Judged:
    readings = [reading for person in study.people for reading in find(person)]

    def read(answers: Study) -> pd.DataFrame:
        learned = answers.trials["learned"].to_numpy()
        return pd.DataFrame(reading.values(learned) for reading in readings)

    raw = read(study)
    if raw.empty or raw[column].isna().all():
        raise Skipped(f"it needs {need}")
    learner = plain()
    expected = read(learner)
    labels = pd.DataFrame(reading.labels for reading in readings)
    table = pd.concat([labels, raw, expected.add_prefix("plain_")], axis=1)
    table["corrected"] = (
        _excess_savings(table) if column == "savings" else raw[column] - expected[column]
    )
    table = table.dropna(subset=column).reset_index(drop=True)
    raw_tests, tests = (
        levels.tests_of(table, c, column, one_tailed) for c in (column, "corrected")
    )
    tests = statistics.judged(tests, learner.learner, raw_tests)
    return Judged(table, tests, raw_tests, learner.learner)


def _excess_savings(table: pd.DataFrame) -> pd.Series:
    """Savings less the plain learner's, weighted so that its mean is a ratio of means.

    Each person's first error is noisy, which would bias a mean of ratios towards attenuation.
    """

    def excess(share: str, error: str) -> pd.Series:
        difference = table[share] - table[f"plain_{share}"]
        weight = (table[error] / table[f"plain_{error}"]).where(difference.notna())
        return difference * weight / weight.groupby(table["group"]).transform("mean")

    return excess("relearning", "second_error") - excess("learning", "error")


def _savings(person: Person) -> Iterator[Reading]:
    steady = [phase for phase in person.phases if phase.is_steady_drive]
    for first, second in combinations(steady, 2):
        between = person.phases[first.number : second.number - 1]
        is_undone = any(p.kind == WASHOUT or p.direction == -first.direction for p in between)
        is_same = np.isclose(first.size, second.size, rtol=0.1)
        is_same &= np.array_equal(first.targets, second.targets)
        if first.is_adaptation and is_undone and is_same:
            break
    else:
        return
    measured, cycle = first.trials["response"].notna().mean(), len(first.targets)
    wanted = cycle * np.ceil(EARLY / max(measured, 0.25) / cycle)
    count = int(min(wanted, len(first.trials), len(second.trials)))
    # Catch trials in other places would make the two differ in any learner.
    if not np.array_equal(*(p.trials["catch"].head(count) for p in (first, second))):
        return
    windows = [(phase, *_early_windows(person, phase, count)) for phase in (first, second)]

    def values(learned: np.ndarray) -> dict[str, float]:
        start, error, learning = _early(learned, *windows[0])
        restart, second_error, relearning = _early(learned, *windows[1])
        found = (start, restart, error, second_error, learning, relearning, relearning - learning)
        return dict(zip(SAVINGS, found, strict=True))

    yield Reading(person.row(trials=levels.spans(person, *(w[-1] for w in windows))), values)


def _early_windows(
    person: Person, phase: PersonPhase, count: int
) -> tuple[np.ndarray | None, np.ndarray]:
    """The rows that give the level at the start (None if that is the baseline), and early on."""
    early, earlier = phase.at_its_targets(phase.trials)[:count], person.phases[: phase.number - 1]
    if all(other.kind == BASELINE for other in earlier):
        return None, early
    if earlier[-1].direction:  # a reversal is still moving the level
        return early[:1], early
    return phase.at_its_targets(person.before(phase))[-max(phase.window, count // 3) :], early


def _early(
    learned: np.ndarray, phase: PersonPhase, before: np.ndarray | None, early: np.ndarray
) -> tuple[float, float, float]:
    """The level at the start, the first error, and the early change as a share of that."""
    start = 0.0 if before is None else mean(learned[before]) * phase.direction
    error = abs(phase.size) - start * ("normal" in phase.feedback)
    change = mean(learned[early]) * phase.direction - start
    return start, error, change / error if error > abs(phase.size) / 4 else np.nan


def _nights(person: Person) -> Iterator[Reading]:
    trained = None
    for phase in person.phases:
        if trained and phase.trials["night"].iloc[0]:
            yield _night(person, trained, phase)
        if phase.kind in (PERTURBED, WASHOUT, MIXED):
            trained = phase if phase.is_adaptation else None


def _night(person: Person, trained: PersonPhase, next_day: PersonPhase) -> Reading:
    trials = next_day.trials
    last = trained.at_its_targets(person.before(next_day))[-trained.window :]
    first = trained.at_its_targets(trials)[: trained.window]
    # With feedback, only the first visit to each target shows what the night left.
    taught = trials["teaches"].groupby(trials["target"]).cumsum() - trials["teaches"]
    first = first[taught.loc[first].to_numpy() == 0]

    def values(learned: np.ndarray) -> dict[str, float]:
        evening, morning = (mean(learned[rows]) * trained.direction for rows in (last, first))
        return {"evening": evening, "morning": morning, "change": morning - evening}

    labels = person.row(trial=trials["trial"].iloc[0], trials=levels.spans(person, last, first))
    return Reading(labels, values)


def _recovery(person: Person) -> Iterator[Reading]:
    phases, (first, last) = person.phases, RECOVERY_TRIALS
    for trained, undone, probe in zip(phases, phases[1:], phases[2:], strict=False):
        is_undone = undone.kind == WASHOUT or undone.direction == -trained.direction
        if trained.is_adaptation and is_undone and probe.kind == PROBE:
            rows = trained.at_its_targets(probe.trials)
            if probe.trials["response"].loc[rows].count() >= 2 * first:
                break
    else:
        return
    windows = rows[:START], rows[first:last]

    def values(learned: np.ndarray) -> dict[str, float]:
        start, later = (mean(learned[rows]) * trained.direction for rows in windows)
        return {"start": start, "later": later, "recovery": later - np.maximum(start, 0)}

    yield Reading(person.row(trials=levels.spans(person, *windows)), values)
