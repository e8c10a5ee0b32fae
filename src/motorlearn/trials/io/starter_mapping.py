"""A mapping to complete, which offers only columns whose names and values both fit."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from motorlearn.errors import InputError
from motorlearn.trials.cells import Cells
from motorlearn.trials.io.mapping import FORMAT_VERSION
from motorlearn.trials.io.unread_columns import inline, quoted, suggested_recode

Rule = dict[str, Any]
# Our column, what its name often contains in other tables (the likeliest first), and its meaning.
HINTS = {
    "subject": ([r"subj|partic|person|^id$|_id$|partid|^pp|^sn$"], "who"),
    "trial": ([r"trial|^tn$"], "the order of the trials"),
    "perturbation": (
        [r"pert|rot|distort|^ri$", r"field|shift|turn"],
        "the response that cancels the error",
    ),
    "response": (
        [r"hand.*(ang|theta|dir)|theta|^ha$|adapt|deviat", r"resp|hand|reach|angle|gain"],
        "what the person did",
    ),
    "feedback": ([r"feedback|fb|^vf|cursor", r"type"], "each is normal, clamp or none"),
}
# With fewer rows than these, values say too little to rule a column out.
FEWEST_ROWS, MOST_ROWS = 20, 20_000


def numbered_stems(columns: Collection[str]) -> list[str]:
    """For runs of numbered columns, such as the p of p1, p2, p3; the longest first."""
    stems = Counter(found[1] for c in columns if (found := re.fullmatch(r"([^\d*?[]*)\d+", c)))
    return [stem for stem, count in stems.most_common() if count >= 3]


def starter_mapping(cells: Cells, present: Collection[str]) -> str:
    """Every guess is a comment: a wrong column or sign must never be taken on trust."""
    lines = [f"format_version = {FORMAT_VERSION}", ""]
    for stem in filter(None, numbered_stems(cells.frame.columns)[:1]):
        wide = f"# columns = {quoted(stem + '*')}"
        lines += ["# [wide]  # if there is a column per person", wide, ""]
    lines.append("[columns]  # remove the # before each line that is right")
    rules = guessed_rules(cells, present)
    for name in (name for name in HINTS if name not in present):
        lines.append(f"# {name} = {inline(rules.get(name, {'from': '?'}))}  # {HINTS[name][1]}")
    return "\n".join([*lines, "# A cursor's rotation needs scale = -1 to become the perturbation."])


def guessed_rules(cells: Cells, present: Collection[str]) -> dict[str, Rule]:
    """For those of our columns that are not `present`, and that some column may stand for."""
    cells, rules = cells.holding(cells.frame.head(MOST_ROWS)), {}
    for name in (name for name in HINTS if name not in present):
        named = [c for hint in HINTS[name][0] for c in cells.frame if re.search(hint, c, re.I)]
        if rule := next(filter(None, (_rule(name, cells, column) for column in named)), None):
            rules[name] = rule
    return rules


def _rule(name: str, cells: Cells, column: str) -> Rule | None:
    """One that makes `name` from the column, if its values fit."""
    text, source = cells.text(column), {"from": column}
    kinds, is_short = text[text != ""].unique(), len(text) < FEWEST_ROWS
    if name == "subject":
        return source if (text != "").all() and (is_short or len(kinds) <= len(text) / 2) else None
    if name == "feedback":
        return {**source, "recode": suggested_recode(kinds)} if 1 < len(kinds) <= 4 else None
    numbers = numbers_or_none(cells, column).dropna()
    if name == "trial":
        steps = numbers.diff().dropna()
        counts = is_short or (steps.abs() == 1).mean() > 0.5 or numbers.nunique() >= FEWEST_ROWS
        return source if len(numbers) and (numbers % 1 == 0).all() and counts else None
    if name == "perturbation":
        is_planned = is_short or numbers.nunique() <= len(numbers) / 4
        return {**source, "scale": 1} if numbers.any() and is_planned else None
    return _response_rule(cells, column, numbers, is_short)


def _response_rule(cells: Cells, column: str, numbers: pd.Series, is_short: bool) -> Rule | None:
    if numbers.empty or not (is_short or numbers.nunique() >= FEWEST_ROWS / 2):
        return None
    for target in (c for c in cells.frame if c != column and re.search("t(ar)?ge?t", c, re.I)):
        apart = np.radians(numbers - numbers_or_none(cells, target))
        if np.cos(apart).mean() > max(0.7, np.cos(np.radians(numbers)).mean() + 0.2):
            return {"from": column, "minus": target, "wrap": True}
    # A response begins near 0, so it has both signs. A time, a distance or a speed has one.
    return {"from": column, "scale": 1} if is_short or numbers.min() < 0 < numbers.max() else None


def numbers_or_none(cells: Cells, column: str) -> pd.Series:
    with suppress(InputError):
        return pd.Series(cells.numbers(column))
    return pd.Series(dtype=float)
