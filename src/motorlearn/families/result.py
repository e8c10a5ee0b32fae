"""The result of `parts`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from motorlearn.conclusion import Outline, cautions_of, cautions_of_rules
from motorlearn.errors import listing
from motorlearn.result import Result

YES, NO, CANNOT_TELL = "yes", "no", "cannot tell"
ENOUGH_POWER = 0.8
# In log-likelihood, over all people. Two searches for one optimum can differ by less.
LEAST_GAIN = 2.0
# A part that a design can hardly show may only repeat a parameter, as a trace does the rate when
# gaps are equal. Being shared, it then draws people together, which gains up to this much each.
HARDLY_ANY_POWER, GAIN_OF_POOLING = 0.2, 0.5


def mean_gains(gains: pd.DataFrame) -> pd.DataFrame:
    """A row for each column of people's gains, with its 95% t interval."""
    mean, margin = gains.mean(), special.stdtrit(len(gains) - 1, 0.975) * gains.sem()
    return pd.DataFrame({"gain": mean, "lower": mean - margin, "upper": mean + margin})


def is_shown(means: pd.DataFrame, people: int) -> pd.Series:
    return (means["lower"] > 0) & (means["gain"] * people >= LEAST_GAIN)


def judged(evidence: pd.DataFrame, people: int) -> np.ndarray:
    is_absent = (
        (evidence["power"] >= ENOUGH_POWER)
        & (evidence["gain"] * people < LEAST_GAIN)
        & (evidence["upper"] < evidence["usual_gain"])
    )
    may_be_pooling = (evidence["power"] < HARDLY_ANY_POWER) & (evidence["lower"] < GAIN_OF_POOLING)
    return np.select(
        [is_shown(evidence, people) & ~may_be_pooling, is_absent], [YES, NO], CANNOT_TELL
    )


@dataclass(frozen=True, eq=False, repr=False)
class PartsResult(Result):
    """What each part adds to the others. Gains are held-out log-likelihoods per person.

    Attributes:
        evidence: A row per part: its `verdict`, and its `gain` with a 95% interval over people.
            `power` is the chance that this design shows it at its `usual_size`, where the median
            person would gain `usual_gain`. `why_not` says why a part could not be tried.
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
        rows = self.evidence
        is_able = (rows["power"] >= ENOUGH_POWER) | (rows["verdict"] == YES)
        is_tried = rows["why_not"].isna()
        clauses = {
            "could show {}": _either(rows["title"][is_able], "and"),
            "is too weak for {} of the usual size": _either(
                rows["title"][is_tried & ~is_able], "or"
            ),
            "lacks what is needed for {}": _either(rows["title"][~is_tried], "or"),
        }
        said = (clause.format(titles) for clause, titles in clauses.items() if titles)
        return f"This design {'; it '.join(said)}."

    def _verdicts(self) -> str:
        said = self.evidence["verdict"].replace(CANNOT_TELL, "these data cannot tell")
        text = "; ".join(self.evidence["title"] + ": " + said)
        return f"{text[0].upper()}{text[1:]}."


def _either(titles: pd.Series, word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(titles[:-1]), *titles[-1:]]))


def _about(row: Any) -> str:
    if pd.notna(row.why_not):
        return f"+{row.part} was not tried: {row.why_not}"
    return (
        f"Over the other parts, the gain from {row.title} is {row.gain:.1f} a person (95% "
        f"interval {row.lower:.1f} to {row.upper:.1f}). With {row.usual_size or 'usual values'}, "
        f"the median person would gain {row.usual_gain:.1f}, and this design would show the part "
        f"in about {row.power:.0%} of studies."
    )
