"""A claim, whose verdict is computed and never written down."""

from typing import NamedTuple

from motorlearn.papers.result import (
    MODEL,
    NEEDS_DATA,
    NOT_REPRODUCED,
    RECORDINGS,
    REPRODUCED,
    Drawing,
)


class Claim(NamedTuple):
    claim: str
    published: str
    ours: str
    verdict: str
    where: str
    criterion: str
    kind: str


class Part(NamedTuple):
    """What one simulation or experiment gives."""

    claims: list[Claim]
    drawings: list[Drawing]


def judged(
    where: str,
    claim: str,
    *,
    published: str = "",
    ours: str,
    criterion: str,
    holds: object,
    kind: str = MODEL,
) -> Claim:
    verdict = REPRODUCED if holds else NOT_REPRODUCED
    return Claim(claim, published or "no number given", ours, verdict, where, criterion, kind)


def about_recordings(
    where: str, claim: str, *, published: str, simulated: str, criterion: str = ""
) -> Claim:
    """With a `criterion`, the conclusion also says how the simulation compares."""
    ours = f"simulated: {simulated}"
    return Claim(claim, published, ours, NEEDS_DATA, where, criterion, RECORDINGS)


def joined(parts: list[Part]) -> Part:
    claims = [claim for part in parts for claim in part.claims]
    return Part(claims, [drawing for part in parts for drawing in part.drawings])
