"""What rules leave in a table, from which it can be had both with them and without them.

All of it is in columns, and so outlasts a CSV file. An excluded person's rows stay for that reason,
and whatever analyses a table takes `included` of it first.
"""

import json

import numpy as np
import pandas as pd

from motorlearn.errors import InputError
from motorlearn.trials.exclusions.rules import BY_EYE
from motorlearn.trials.history import SEPARATOR, entries_of, has_been_read_with
from motorlearn.trials.names import ONSET_MOVED, PERSON_RULE, READ_WITH, TRIAL_RULE
from motorlearn.trials.table import describe_source, numbers_in

ENTRY = "exclude"
MEASURES = ("response", "displacement", "force", "error_x")
# The options of `read` that take means, through which an excluded trial changes the others.
AVERAGING = ("subtract_baseline", "cycle_means")
# The measures that those change. Each is then kept as it is without the rules, and as it is with
# them, which shows whether it has been edited since.
WITHOUT = {name: f"{name}_without_rules" for name in ("response", "aim")}
WITH = {name: f"{name}_with_rules" for name in WITHOUT}
# The trials that a row stands for, once cycles are averaged.
TRIALS = "trials_in_cycle"
MARKS = [TRIAL_RULE, PERSON_RULE, TRIALS, *WITHOUT.values(), *WITH.values()]


def as_entry(rules: list[str]) -> str:
    return json.dumps(rules, ensure_ascii=False)


def rules_of(table: pd.DataFrame) -> list[str]:
    """The rules that its rows were read with."""
    histories = table[READ_WITH].dropna().unique() if READ_WITH in table else []
    try:
        entries = [json.loads(entries_of(history).get(ENTRY, "[]")) for history in histories]
        return list(dict.fromkeys(str(rule) for entry in entries for rule in entry))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{describe_source(table)}, column '{READ_WITH}': its rules for exclusion were "
            "edited. Read the original again, with the rules that you want."
        ) from error


def is_by_eye(table: pd.DataFrame) -> pd.Series:
    """The rows that a mark in `corrections.csv` excluded."""
    if not {"excluded", "exclusion_reason"} <= {*table}:
        return pd.Series(False, table.index)
    reasons = table["exclusion_reason"][table["excluded"].eq(True)].dropna().astype("str")
    found = reasons.isin([reason for reason in reasons.unique() if BY_EYE.fullmatch(reason)])
    return found.reindex(table.index, fill_value=False)


def rules_by_eye(table: pd.DataFrame) -> list[str]:
    """Those that it was read with; or else those of its marked rows, which are yet to count."""
    if earlier := rules_of(table):
        return [rule for rule in earlier if BY_EYE.fullmatch(rule)]
    is_marked = is_by_eye(table) & ("response" in table)
    return sorted(table["exclusion_reason"][is_marked].unique()) if is_marked.any() else []


def with_sound_marks(table: pd.DataFrame) -> pd.DataFrame:
    """Marks count only beside their rules, and not where they came along with a schedule."""
    if not rules_of(table):
        return unmarked(table) if PERSON_RULE in table else table
    for name in (TRIAL_RULE, PERSON_RULE):
        if name not in table:
            raise InputError(
                f"{describe_source(table)}: it was read with rules for exclusion, but has lost "
                f"the column '{name}'. Keep that column, or read the original again."
            )
    return table.fillna({TRIAL_RULE: "", PERSON_RULE: ""})


def unmarked(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=MARKS, errors="ignore")


def is_left_out(table: pd.DataFrame) -> pd.Series:
    """True on every row of a person whom a rule excluded."""
    if PERSON_RULE not in table:
        return pd.Series(False, table.index)
    return table["subject"].isin(table["subject"][table[PERSON_RULE] != ""].unique())


def included(table: pd.DataFrame) -> pd.DataFrame:
    """The table without the people whom a rule excluded."""
    left_out = is_left_out(table)
    if left_out.all() and len(table):
        raise InputError(f"{describe_source(table)}: everyone in it was excluded by a rule.")
    return table[~left_out].reset_index(drop=True) if left_out.any() else table


def with_people_excluded(table: pd.DataFrame, rule: pd.Series) -> pd.DataFrame:
    """`rule` has, on each row, the one that excludes its person, or empty text."""
    is_new = (rule != "") & ~table["excluded"]
    return table.assign(
        excluded=table["excluded"] | is_new,
        exclusion_reason=table["exclusion_reason"].mask(is_new, rule),
        **{PERSON_RULE: rule},
    )


def unruled(table: pd.DataFrame) -> pd.DataFrame:
    """With no row excluded by a rule, and the responses as they are."""
    reason = table["exclusion_reason"]
    by_rule = (reason != "") & ((reason == table[TRIAL_RULE]) | (reason == table[PERSON_RULE]))
    plain = table.assign(
        excluded=table["excluded"] & ~by_rule, exclusion_reason=reason.mask(by_rule, "")
    )
    if READ_WITH in table:
        rest = {history: _without_entry(history) for history in table[READ_WITH].unique()}
        plain[READ_WITH] = table[READ_WITH].map(rest).astype("str")
    return unmarked(plain)


def without_rules(table: pd.DataFrame) -> pd.DataFrame | None:
    """The table as `read` gives it without the rules, or None if that is no longer known."""
    plain = unruled(table)
    if has_been_read_with(table, *AVERAGING).any():
        for name in _measures(table):
            if {WITH[name], WITHOUT[name]} - {*table.select_dtypes("number")}:
                return None
            # A spreadsheet keeps fewer digits.
            if not np.allclose(table[name], table[WITH[name]], rtol=1e-6, equal_nan=True):
                return None
            plain[name] = table[WITHOUT[name]]
    return plain


def rejoined(
    kept: pd.DataFrame, plain: pd.DataFrame | None, before: pd.DataFrame, is_averaged: bool
) -> pd.DataFrame:
    """One table from those that were prepared apart, from the table `before` that.

    `kept` has the included people, with the rules. `plain` has everyone, without them.
    """
    rule_of = before[before[PERSON_RULE] != ""].groupby("subject")[PERSON_RULE].first()
    kept = kept.drop(columns=[*WITH.values(), *WITHOUT.values()], errors="ignore")
    if plain is not None and not _has_same_rows(kept, plain, rule_of.index):
        plain = None
    # Where they could not be prepared, excluded people keep their rows only for their names.
    everyone = before.assign(**dict.fromkeys(_measures(before), np.nan)) if plain is None else plain
    others = everyone[everyone["subject"].isin(rule_of.index)].filter(kept.columns)
    others = with_people_excluded(others, others["subject"].map(rule_of).astype("str"))
    table = pd.concat([kept, others.assign(**{TRIAL_RULE: ""})]) if len(others) else kept
    place = pd.Index(before["subject"].unique()).get_indexer(table["subject"])
    table = table.iloc[np.argsort(place, kind="stable")].reset_index(drop=True)
    table.attrs = before.attrs
    if plain is None or not is_averaged:
        return table
    for name in _measures(table):
        table = table.assign(**{WITH[name]: table[name], WITHOUT[name]: plain[name].to_numpy()})
    return table


def _has_same_rows(kept: pd.DataFrame, plain: pd.DataFrame, left_out: pd.Index) -> bool:
    """Cycles are numbered, and their columns chosen, over everyone in the table."""
    trials = plain["trial"][~plain["subject"].isin(left_out)]
    return np.array_equal(trials, kept["trial"]) and {*unmarked(kept)} == {*plain}


def _measures(table: pd.DataFrame) -> list[str]:
    return list(table.filter(list(WITHOUT)).select_dtypes("number"))


def _without_entry(history: str) -> str:
    return SEPARATOR.join(e for e in history.split(SEPARATOR) if not e.startswith(f"{ENTRY}="))


def of_cycles(table: pd.DataFrame, cycle: pd.Series) -> dict[str, pd.Series]:
    """The marks of each cycle: a rule for each trial that it lost, and how many it had."""
    moved = {
        name: numbers_in(table, name).groupby(cycle).sum() for name in {ONSET_MOVED} & {*table}
    }
    if TRIAL_RULE not in table:
        return moved
    sizes = cycle.groupby(cycle).size()
    rules = (table[TRIAL_RULE] + SEPARATOR)[table[TRIAL_RULE] != ""].groupby(cycle).sum()
    rules = rules.astype("str").str.removesuffix(SEPARATOR)
    return {TRIAL_RULE: rules.reindex(sizes.index, fill_value=""), TRIALS: sizes} | moved
