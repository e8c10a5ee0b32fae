"""The result of `parts`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from motorlearn.conclusion import Outline, cautions_of, cautions_of_rules
from motorlearn.errors import listing
from motorlearn.result import Result

YES, NO, CANNOT_TELL = "yes", "no", "cannot tell"
ENOUGH_POWER = 0.8
# In log-likelihood, over all people. Two searches for one optimum can differ by less.
LEAST_GAIN = 2.0


def judged(evidence: pd.DataFrame, people: int) -> np.ndarray:
    gains = evidence["gain"] * people >= LEAST_GAIN
    is_ruled_out = (evidence["power"] >= ENOUGH_POWER) & (
        evidence["upper"] < evidence["usual_gain"]
    )
    return np.select(
        [gains & (evidence["lower"] > 0), ~gains & is_ruled_out], [YES, NO], CANNOT_TELL
    )


@dataclass(frozen=True, eq=False, repr=False)
class PartsResult(Result):
    """What each part adds to the others. Gains are held-out log-likelihoods per person.

    Attributes:
        evidence: A row per part: its `verdict`, and its `gain` with a 95% interval over people.
            `power` is the chance that this design shows it at its `usual_size`, where it would
            gain `usual_gain`. `why_not` says why a part could not be tried.
        combinations: Each combination's gain over the plainest one, with its interval.
        people: Each person's gain from each part.
    """

    evidence: pd.DataFrame
    combinations: pd.DataFrame
    people: pd.DataFrame
    methods: Sequence[str]
    references: Sequence[str]
    rule_counts: pd.DataFrame | None = None
    without_rules: pd.DataFrame | None = None
    rules_verdict: Sequence[str] = ()

    def summary(self) -> pd.DataFrame:
        table = self.evidence[["part", "power", "verdict", "gain", "lower", "upper"]]
        return table.round(2)

    def outline(self) -> Outline:
        cautions = cautions_of(self.run) + cautions_of_rules(self.rule_counts, self.without_rules)
        if not self.combinations["converged"].all():
            cautions.append("a search did not converge")
        return Outline([self._design(), self._verdicts()], (), cautions)

    def findings(self) -> list[str]:
        sentences = [self._design(), self._verdicts(), *map(_about, self.evidence.itertuples())]
        if len(failed := self.combinations["model"][~self.combinations["converged"]]):
            sentences.append(f"The search did not converge for {listing(failed)}.")
        return [*sentences, *self.rules_verdict, *self.run.notes]

    def _design(self) -> str:
        titles, is_able = self.evidence["title"], self.evidence["power"] >= ENOUGH_POWER
        able, unable = _either(titles[is_able], "and"), _either(titles[~is_able], "or")
        if not able:
            return f"At their usual sizes, this design would be too weak to show {unable}."
        rest = f", but is too weak for {unable}" if unable else ""
        return f"At their usual sizes, this design could have shown {able}{rest}."

    def _verdicts(self) -> str:
        said = self.evidence["verdict"].replace(CANNOT_TELL, "these data cannot tell")
        text = "; ".join(self.evidence["title"] + ": " + said)
        return f"{text[0].upper()}{text[1:]}."


def _either(titles: pd.Series, word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(titles[:-1]), *titles[-1:]]))


def _about(row: Any) -> str:
    if pd.isna(row.gain):
        return f"+{row.part} was not tried: {row.why_not}"
    return (
        f"Over the other parts, the gain from {row.title} is {row.gain:.1f} a person (95% "
        f"interval {row.lower:.1f} to {row.upper:.1f}). With {row.usual_size or 'usual values'}, "
        f"it would be {row.usual_gain:.1f}, which this design would show in {row.power:.0%} of "
        "studies."
    )
