"""The report of reproduced papers."""

from collections.abc import Iterator

import pandas as pd

from motorlearn.papers.result import (
    ARITHMETIC,
    MODEL,
    PEOPLE,
    RECORDINGS,
    RECOVERY,
    Paper,
    Reproduction,
)
from motorlearn.report.page import Page, Part, Picture, Table

# A longer table would scroll, and hide verdicts.
ROWS = 6
INTRODUCTIONS = {
    MODEL: "Claims about the models. Each says what a learner does, and needs no recordings. "
    "The verdict is computed from our criterion.",
    RECOVERY: "Recovery checks. Each simulates people and asks whether an analysis finds what was "
    "put in. They test the paper's methods, and are no evidence for its theory.",
    ARITHMETIC: "A check of the printed numbers against each other.",
    RECORDINGS: "Claims about behaviour. These need the original recordings, which are not public. "
    "The simulations show what the analysis gives if the theory is true, and are no evidence "
    "that it is.",
    PEOPLE: "The papers' question, put to public data of other labs. The next reach is regressed "
    "on an error that the person did not cause, and on its products with the gaps after it and "
    "before it. Earlier errors may fade with those gaps too, which allows for forgetting. Groups "
    "with massed and spaced trials are compared by Welch's t-test.",
}


def page(result: Reproduction) -> Page:
    return Page(
        "Do the papers' claims hold?",
        {
            paper.title: _paper(paper, result.claims[result.claims["paper"] == name])
            for name, paper in result.papers.items()
        },
    )


def _tables(claims: pd.DataFrame) -> Iterator[Table]:
    for first in range(0, len(claims), ROWS):
        yield Table(claims.iloc[first : first + ROWS])


def _paper(paper: Paper, claims: pd.DataFrame) -> Iterator[Part]:
    yield from paper.reference.splitlines()
    for kind, introduction in INTRODUCTIONS.items():
        rows = claims[claims["kind"] == kind]
        if len(rows):
            yield introduction
            judgement = [] if kind == RECORDINGS else ["criterion", "verdict"]
            yield from _tables(rows[["where", "claim", "published", "ours", *judgement]])
    for drawing in paper.drawings:
        if drawing.draw:
            figure = drawing.draw(drawing.table)
            yield Picture(drawing.name, figure, drawing.caption, is_real=not drawing.simulated)
    lists = {"Misprints, and how we read them": paper.misprints, "What we assume": paper.assumed}
    yield from (Table(pd.DataFrame({title: items})) for title, items in lists.items() if items)
