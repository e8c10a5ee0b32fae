"""Measured trials, with some of their paths for checking by eye."""

from dataclasses import dataclass

import pandas as pd

from motorlearn.result import Result
from motorlearn.trials.exclusions.counts import describe_onsets
from motorlearn.words import counted

SUMMARISED = ["hand_angle", "peak_speed", "duration", "adaptation", "gain", "latency"]


@dataclass(frozen=True, eq=False, repr=False)
class Trajectories(Result):
    """What `trajectories` returns.

    Attributes:
        measures: A row per trial, as from `measure`.
        paths: Smoothed samples of some trials. `point` marks the onset, the peak and the end.
    """

    measures: pd.DataFrame
    paths: pd.DataFrame

    def findings(self) -> list[str]:
        return describe(self.measures)

    def summary(self) -> pd.DataFrame:
        return by_subject(self.measures)


def describe(measures: pd.DataFrame) -> list[str]:
    """How many trials were measured, and why the others were not."""
    reasons = measures["exclusion_reason"][measures["excluded"]].replace("", "no reason given")
    people = counted(measures["subject"].nunique(), "subject")
    return [
        f"{counted(len(measures), 'trial')} of {people}, of which {len(reasons):,} excluded.",
        *describe_onsets(measures),
        *(f"{counted(n, 'trial')} excluded: {why}." for why, n in reasons.value_counts().items()),
    ]


def by_subject(measures: pd.DataFrame) -> pd.DataFrame:
    """Each subject's counts, and the medians of the trials that were kept."""
    people = measures.groupby("subject", sort=False)["excluded"]
    columns = [name for name in SUMMARISED if name in measures and measures[name].notna().any()]
    medians = measures[~measures["excluded"]].groupby("subject")[columns].median()
    counts = pd.DataFrame({"trials": people.size(), "excluded": people.sum()})
    return counts.join(medians.add_prefix("median_")).reset_index()
