"""How often does the product report an effect that is absent, and find one that is there?

    PYTHONPATH=benchmarks python -m false_findings [PART ...] [--studies N] [--only TEXT]

A part is a module of this folder with a list `CELLS`. Every study is simulated, but for those of
`real_people`.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple


class Cell(NamedTuple):
    """A world, and the tests that its studies go through.

    `study(seed)` simulates one study, and says for each test whether the product called its
    effect. The effects are absent from the world, unless `present`. If successive seeds take
    several kinds of study in turn, `turns` names them.
    """

    world: str
    study: Callable[[int], Mapping[str, bool]]
    present: bool = False
    turns: tuple[str, ...] = ()
