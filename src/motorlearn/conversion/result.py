"""What `convert` understood."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from motorlearn.errors import listing
from motorlearn.result import Result
from motorlearn.screening.doubt import Doubt
from motorlearn.trials.exclusions.marks import included
from motorlearn.words import counted, number

MOST_PHASES = 15


@dataclass(frozen=True, eq=False, repr=False)
class Conversion(Result):
    """A trial table, and a description by which to check it.

    Attributes:
        trials: The trial table.
        people: Per subject: trials, measured, excluded, the first push's sign, the median gap.
        phases: The first subject's phases, as `analyze` finds them, with their responses.
        design: Everyone's phases, with their visits.
        description: The design in a few sentences.
        curves: Each group's mean response and schedule, trial by trial.
        carried: The columns that no learner reads.
        sign_doubt: The doubts about signs and directions, as text.
        doubts: The likely slips, for which the other commands would stop.
    """

    trials: pd.DataFrame
    people: pd.DataFrame
    phases: pd.DataFrame
    curves: pd.DataFrame
    carried: Sequence[str]
    sign_doubt: str
    doubts: Sequence[Doubt] = field(default_factory=list)
    design: pd.DataFrame | None = None
    description: Sequence[str] = ()

    def findings(self) -> list[str]:
        carried = [f"Also carried along: {listing(self.carried, 15)}."] if self.carried else []
        doubts = [f"Check {doubt}" for doubt in self.doubts]
        read = [*self._counts(), *self.description, self._gaps(), *carried]
        return [*doubts, *read, *self.run.notes]

    def summary(self) -> pd.DataFrame:
        return self.phases.head(MOST_PHASES)

    def _counts(self) -> list[str]:
        people, total = self.people, self.people["trials"].sum()
        fewest, most = people["trials"].min(), people["trials"].max()
        each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        kinds = included(self.trials)["feedback"].value_counts()
        measured, excluded = people["measured"].sum(), people["excluded"].sum()
        sentences = [
            f"{counted(len(people), 'person', 'people')} ({listing(people['subject'], 4)}), "
            f"with {each} trials each.",
            f"Of {total:,} trials, {measured:,} are measured, {excluded:,} excluded and "
            f"{total - measured - excluded:,} have no response.",
            "Feedback: " + ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) + ".",
        ]
        if "group" in people:
            sizes = people["group"].value_counts(sort=False)
            sentences.append(f"Groups: {listing(f'{name} ({n})' for name, n in sizes.items())}.")
        negative, positive = ((people["first_push"] == sign).sum() for sign in (-1, 1))
        if negative and positive:
            sentences.append(
                f"Counterbalanced: the first push is positive for {positive:,} and negative for "
                f"{negative:,}. Mean curves reverse the latter, so they do not cancel."
            )
        if len(self.phases) > MOST_PHASES:
            sentences.append(f"The first person has {len(self.phases):,} phases.")
        return sentences

    def _gaps(self) -> str:
        if "iti" not in self.trials or self.trials["iti"].isna().all():
            return "There are no times, so learners that need gaps cannot be fitted."
        gaps = self.trials.loc[self.trials["subject"].duplicated(), "iti"]
        return (
            f"Gaps between onsets: median {number(gaps.median())} s, from {number(gaps.min())} to "
            f"{number(gaps.max())} s; {gaps.isna().sum():,} unknown."
        )
