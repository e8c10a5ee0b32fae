"""The result of testing papers' claims."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from motorlearn.result import Result
from motorlearn.words import counted

REPRODUCED, NOT_REPRODUCED, NEEDS_DATA = "reproduced", "not reproduced", "needs original data"
# What a row of the claims tests. A recovery check simulates an effect and finds it again, which
# tests the analysis and is no evidence for the paper.
MODEL, RECOVERY, ARITHMETIC, RECORDINGS = "model", "recovery", "arithmetic", "recordings"
# A claim put to the public data of other people, and its verdicts.
PEOPLE = "people"
SUPPORTED, NOT_SUPPORTED, CANNOT_TELL = "supported", "not supported", "cannot tell"


@dataclass(frozen=True)
class Drawing:
    """A paper's figure: our numbers, and the function that makes a matplotlib figure of them."""

    name: str
    table: pd.DataFrame
    draw: Callable[[pd.DataFrame], Any] | None  # None once loaded, as code is never saved
    caption: str
    simulated: bool = True


@dataclass(frozen=True)
class Paper:
    """What a report shows of one paper, beside its claims."""

    title: str
    reference: str
    drawings: Sequence[Drawing]
    misprints: Sequence[str]
    assumed: Sequence[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction(Result):
    """Papers' claims with their verdicts, and their figures redrawn.

    Attributes:
        claims: A row per claim: what was published, what we get, the criterion and the verdict.
            `kind` is "model" for what a learner is claimed to do, "recovery" for a check that an
            analysis finds what was simulated, "arithmetic" for a check of printed numbers, and
            "recordings" for a claim about the paper's people or monkeys. "people" is for a claim
            that was put to other labs' public data.
        papers: Each paper's figures and misprints, by the name in `claims["paper"]`.
    """

    claims: pd.DataFrame
    papers: Mapping[str, Paper]

    def other_files(self) -> dict[str, str | bytes]:
        return {
            f"figures/{drawing.name}.csv": drawing.table.assign(simulated=drawing.simulated).to_csv(
                index=False, float_format="%.6g", lineterminator="\n"
            )
            for paper in self.papers.values()
            for drawing in paper.drawings
        }

    @property
    def label(self) -> str:
        is_real = self.claims.get("kind", pd.Series()) == PEOPLE
        return (
            "All but the real people's results are simulated." if is_real.any() else super().label
        )

    def summary(self) -> pd.DataFrame:
        keys = [key for key in ("paper", "kind", "verdict") if key in self.claims]
        counts = self.claims.groupby(keys, sort=False).size()
        return counts.rename("claims").reset_index()

    def findings(self) -> list[str]:
        sentences = []
        for name, claims in self.claims.groupby("paper", sort=False):
            if (claims["kind"] == PEOPLE).all():
                sentences += _of_people(claims)
                continue
            sentences.append(f"{self.papers[str(name)].title}: {_counts(claims)}")
            sentences += [
                f"{'Not recovered' if row.kind == RECOVERY else 'Not reproduced'} ({row.where}): "
                f"{row.claim} We get: {row.ours}."
                for row in claims[claims["verdict"] == NOT_REPRODUCED].itertuples()
            ]
            compared = claims[(claims["kind"] == RECORDINGS) & (claims["criterion"] != "")]
            sentences += list(compared["claim"] + " Our learner, " + compared["ours"] + ".")
        return sentences


def _of_people(claims: pd.DataFrame) -> list[str]:
    is_lacking = claims["verdict"] == NEEDS_DATA
    sentences = []
    for question, own in claims[~is_lacking].groupby("claim", sort=False):
        studies = own.groupby("verdict", sort=False)["where"].agg(", ".join)
        answers = (f"{str(verdict).capitalize()} in {where}." for verdict, where in studies.items())
        sentences.append(" ".join([str(question), *answers]))
    lacking = claims[is_lacking]
    return [
        *sentences,
        *("The real people of " + lacking["where"] + " are missing. " + lacking["ours"]),
    ]


def _counts(claims: pd.DataFrame) -> str:
    def share(kind: str, noun: str) -> str:
        verdicts = claims.loc[claims["kind"] == kind, "verdict"]
        return f"{(verdicts == REPRODUCED).sum()} of {counted(len(verdicts), noun)}"

    untested = (claims["kind"] == RECORDINGS).sum()
    text = (
        f"{share(MODEL, 'claim')} about the models are reproduced, and {untested} claims about "
        "behaviour need the original data."
    )
    if (claims["kind"] == RECOVERY).any():
        text += (
            f" The analyses find what was simulated in {share(RECOVERY, 'recovery check')}; "
            "these test the methods, and are no evidence for the theory."
        )
    return text
