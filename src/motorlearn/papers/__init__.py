"""Two papers, reproduced with the public functions, and their question put to real people."""

from collections.abc import Callable, Sequence

import pandas as pd

from motorlearn import Executor, InputError
from motorlearn.errors import unknown_name
from motorlearn.papers import huang, kording, real_people
from motorlearn.papers.claims import Claim
from motorlearn.papers.result import NEEDS_DATA, Paper, Reproduction
from motorlearn.record import Run

REAL = "real-people"
PAPERS: dict[str, Callable[[int, Executor], tuple[list[Claim], Paper]]] = {
    "kording-2006": kording.reproduce,
    "huang-shadmehr-2007": huang.reproduce,
    REAL: real_people.reproduce,
}


def reproduce(
    name: str | Sequence[str] | None = None, *, seed: int = 0, executor: Executor | None = None
) -> Reproduction:
    """Test a paper's claims and redraw its figures.

    Args:
        name: "kording-2006", "huang-shadmehr-2007" or "real-people", or several; by default all.
            The last puts the papers' question to public studies, which it downloads.
        seed: For the simulated people.
        executor: Where to run the bootstraps.
    """
    asked = [*PAPERS] if name is None else [name] if isinstance(name, str) else name
    for unknown in (one for one in asked if one.lower() not in PAPERS):
        raise InputError(unknown_name("paper", unknown, PAPERS))
    rows, papers = [], {}
    for paper in dict.fromkeys(map(str.lower, asked)):
        claims, papers[paper] = PAPERS[paper](seed, executor or Executor())
        rows += [{"paper": paper, **claim._asdict()} for claim in claims]
    if all(row["verdict"] == NEEDS_DATA for row in rows):
        raise InputError(" ".join(row["ours"] for row in rows) or "Name a paper.")
    run = Run("reproduce", {"papers": list(papers)}, seed, simulated=[*papers] != [REAL])
    return Reproduction(run, pd.DataFrame(rows), papers)
