"""Do a command's work with the user's rules for exclusion, and ask what it finds without them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from motorlearn.errors import InputError, listing
from motorlearn.record import table_hash
from motorlearn.result import Result
from motorlearn.trials.exclusions.counts import describe_onsets, describe_rules, rule_counts
from motorlearn.trials.exclusions.marks import (
    included,
    is_left_out,
    rules_by_eye,
    rules_of,
    without_rules,
)
from motorlearn.words import counted

R = TypeVar("R", bound=Result)
NOT_TESTED, NOT_SHOWN = "not tested", "not shown"
MOST_NAMED = 4
UNKNOWN = (
    "The responses without them are not known: either they were edited after the table was read, "
    "or the excluded people's could not be prepared like the others'."
)


def with_rules_judged(
    table: pd.DataFrame,
    work: Callable[[pd.DataFrame], R],
    verdicts: Callable[[R], pd.DataFrame],
    what: str,
    again: bool = True,
) -> R:
    """The result of `work` on the included people, with what the rules did to it.

    Args:
        table: As it was read.
        work: It gives a result with `methods`, `rule_counts`, `without_rules` and `rules_verdict`.
        verdicts: A row for each of a result's findings, with its name in `finding`, its numbers,
            and its `verdict`.
        what: The work's name in a sentence.
        again: Whether to do the work again without the rules.
    """
    result: Any = work(included(table))
    if moved := describe_onsets(included(table)):
        result = replace(result, methods=(result.methods[0], *moved, *result.methods[1:]))
    if not rules_of(table):
        return result
    counts, (first, *rest) = rule_counts(table), result.methods
    result = replace(
        result,
        run=replace(result.run, table_hash=table_hash(table)),
        methods=(first, *describe_rules(counts), *rest),
        rule_counts=counts,
    )
    if not counts[["trials", "people"]].any(axis=None):
        return result
    by_eye = rules_by_eye(table)
    what_did = (
        "rules" if not by_eye else "marks" if by_eye == rules_of(table) else "rules and marks"
    )
    lead, found = f"The {what_did} excluded {_removed(table, counts)}", verdicts(result)
    if not again or found.empty:
        rest = f"the {what} was not repeated with those data put back"
        return replace(result, rules_verdict=(f"{lead}; {rest}.",))
    try:
        if (plain := without_rules(table)) is None:
            raise InputError(UNKNOWN)
        if (others := verdicts(work(plain))).empty:
            raise InputError("It gave no finding that can be trusted.")
        compared = side_by_side(found, others)
    except InputError as mistake:
        sentence = f"{lead}, and the {what} could not be repeated without them."
        return replace(result, rules_verdict=(sentence, str(mistake)))
    return replace(
        result,
        methods=(*result.methods, f"The {what} was repeated without the {what_did} for exclusion."),
        without_rules=compared,
        rules_verdict=(f"{lead}; without them, {_changes(compared, what)}.",),
    )


def verdict_of(holds: pd.Series, estimate: pd.Series) -> pd.Series:
    """With its direction, since an effect that turns round has not survived."""
    shown = pd.Series("shown", holds.index, dtype="str")
    shown = shown.mask(estimate > 0, "positive").mask(estimate < 0, "negative")
    return shown.where(holds.astype(bool), NOT_SHOWN)


def side_by_side(found: pd.DataFrame, plain: pd.DataFrame) -> pd.DataFrame:
    """Findings are paired by name. One that only one of the runs could test is kept too."""
    own, other = (
        rows.set_index(["finding", rows.groupby("finding").cumcount().rename("turn")])
        for rows in (found, plain)
    )
    both = pd.concat([own, other.add_suffix("_without")], axis=1, sort=False)
    verdicts = both[["verdict", "verdict_without"]].fillna(NOT_TESTED)
    claims = verdicts.replace(NOT_TESTED, NOT_SHOWN)
    both = both.assign(**verdicts, changes=claims["verdict"] != claims["verdict_without"])
    return both.reset_index().drop(columns="turn")


def _removed(table: pd.DataFrame, counts: pd.DataFrame) -> str:
    trials, people = counts["trials"].sum(), table["subject"][is_left_out(table)].nunique()
    parts = {counted(trials, "trial"): trials, counted(people, "person", "people"): people}
    return " and ".join(text for text, count in parts.items() if count)


def _changes(compared: pd.DataFrame, what: str) -> str:
    changed = compared[compared["changes"]]
    if changed.empty:
        return f"no finding of the {what} changes its verdict"
    named = (
        f'"{row.finding}" (from {row.verdict} to {row.verdict_without})'
        for row in changed.itertuples()
    )
    return f"the verdict changes for {listing(named, MOST_NAMED)}"
