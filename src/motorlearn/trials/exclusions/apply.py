"""Mark the trials and the people that rules exclude."""

import operator
import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from motorlearn.errors import InputError, listing, option, unknown_name
from motorlearn.trials.cells import FALSE, TRUE, Cells
from motorlearn.trials.exclusions.marks import AVERAGING, MEASURES, is_by_eye, with_people_excluded
from motorlearn.trials.exclusions.rules import (
    FORMS,
    NUMBER,
    ByEye,
    Comparison,
    Deviation,
    Lost,
    Rule,
    refusal,
)
from motorlearn.trials.history import has_been_read_with
from motorlearn.trials.names import READ_WITH, TRIAL_RULE, matches
from motorlearn.trials.numerals import MISSING
from motorlearn.trials.table import describe_source, is_direct, numbers_in

COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NEARLY_ALL = 0.9
MOST_LABELS = 30
TRUTHS = dict.fromkeys(TRUE, 1.0) | dict.fromkeys(FALSE, 0.0)


def with_rules(table: pd.DataFrame, rules: Sequence[Rule]) -> pd.DataFrame:
    """`rules` are in the order of their stages. Those of one stage all see the same trials.

    A trial belongs to the first rule that meets it, and a person to the one that leaves them none.
    """
    try:
        return _marked(table, rules)
    except InputError as mistake:
        raise InputError(f"{describe_source(table)}, {mistake}") from None


def _marked(table: pd.DataFrame, rules: Sequence[Rule]) -> pd.DataFrame:
    person, is_marked = pd.factorize(table["subject"])[0], is_by_eye(table)
    by_eye = table["exclusion_reason"].where(is_marked, "")
    table = table.assign(
        excluded=table["excluded"] & ~is_marked,
        exclusion_reason=table["exclusion_reason"].mask(is_marked, ""),
    )
    measured = np.any([numbers_in(table, name).notna() for name in MEASURES], axis=0)
    is_open = ~table["excluded"].to_numpy()
    usable = measured & is_open
    of_trial, of_person = np.full(len(table), -1), np.full(person.max() + 1, -1)
    for _, stage in groupby(enumerate(rules), key=lambda item: item[1].stage):
        seen = is_open
        for number, rule in stage:
            if isinstance(rule, ByEye):
                met = (by_eye == str(rule)).to_numpy()
            else:
                met = _met(rule, table, person, seen, measured)
            _refuse_nearly_all(rule, table, met, usable)
            is_new = met & is_open
            is_open = is_open & ~met
            left, spared = np.bincount(person, is_open & measured), np.bincount(person, ~met)
            is_emptied = (np.bincount(person, is_new & measured) > 0) & (left == 0)
            of_person[(is_emptied | (spared == 0)) & (of_person < 0)] = number
            of_trial[is_new] = number
            _refuse_empty(rule, table, of_person[person] < 0, is_open & measured, usable)
    of_trial[of_person[person] >= 0] = -1
    if (of_trial >= 0).any() and (earlier := _averaged_by(table)):
        raise refusal(rules[of_trial.max()], _too_late(earlier))
    texts = pd.array([*map(str, rules), ""], dtype="str")
    by_trial = pd.Series(texts.take(of_trial), table.index)
    marked = table.assign(
        excluded=table["excluded"] | (of_trial >= 0),
        exclusion_reason=table["exclusion_reason"].mask(of_trial >= 0, by_trial),
        **{TRIAL_RULE: by_trial},
    )
    return with_people_excluded(marked, pd.Series(texts.take(of_person[person]), table.index))


def _averaged_by(table: pd.DataFrame) -> list[str]:
    return [name for name in AVERAGING if has_been_read_with(table, name).any()]


def _too_late(options: list[str]) -> str:
    return (
        f"the table was already read with {options[0]}, and trials must be excluded before that. "
        f"Read the original again, with the rules and {option(options[0], of='read')}."
    )


def _met(
    rule: Comparison | Deviation | Lost,
    table: pd.DataFrame,
    person: np.ndarray,
    seen: np.ndarray,
    measured: np.ndarray,
) -> np.ndarray:
    """The rows that meet a rule. `seen` are those that the earlier stages left."""
    if isinstance(rule, Lost):
        if "cycle_means" in _averaged_by(table):
            raise refusal(rule, _too_late(["cycle_means"]))
        # Some studies measure only one kind of trial, such as channels.
        is_due = table["feedback"].isin(table["feedback"][measured].unique()).to_numpy()
        lost, due = np.bincount(person, is_due & ~(seen & measured)), np.bincount(person, is_due)
        return COMPARE[rule.sign](100 * lost / np.maximum(due, 1), rule.percent)[person]
    column = table[_column(rule, table)]
    if isinstance(rule, Deviation):
        return _deviates(rule, _numbers(rule, column).where(seen), 2 * person + is_direct(table))
    met = _compares(rule, column)
    if not rule.of_people:
        return met
    labels = _words(column)
    if (many := labels.mask(labels.isin(MISSING)).groupby(table["subject"]).nunique() > 1).any():
        raise refusal(
            rule,
            f"subject '{many.idxmax()}' has several values in '{column.name}'. Name a column with "
            "one value a person, or leave out 'people with' to exclude single trials.",
        )
    return np.bincount(person, met)[person] > 0


def _column(rule: Comparison | Deviation, table: pd.DataFrame) -> str:
    # Loose matching drops punctuation, and would take -response for response.
    is_plain = not re.search(r"^[-+~]|[-+~]$|[*/^|]", rule.column)
    found = [name for name in matches(rule.column, table) if is_plain or name == rule.column]
    if len(found) == 1:
        return found[0]
    if found:
        raise refusal(rule, f"it may mean {listing(found)}. Spell the column exactly.")
    if rule.column.casefold() == "lost":
        raise refusal(rule, "give the share of lost trials as a percentage, as in 'lost > 20%'.")
    if not is_plain or re.search(r"\w[(\[]|[+;]| - ", rule.column):
        raise refusal(rule, f"'{rule.column}' is no column, and a rule computes nothing. {FORMS}")
    columns = [str(name) for name in table if name != READ_WITH]
    raise refusal(rule, unknown_name("column", rule.column, columns))


def _words(column: pd.Series) -> pd.Series:
    return Cells(column.to_frame("cells"), "").words("cells")


def _numbers(rule: Comparison | Deviation, column: pd.Series) -> pd.Series:
    try:
        return pd.Series(Cells(column.to_frame("cells"), "").numbers("cells"), column.index)
    except InputError:
        words = pd.Series(_words(column).unique())
        odd = words[~words.isin(MISSING) & ~words.str.fullmatch(NUMBER)]
        raise refusal(
            rule,
            f"the column '{column.name}' holds text ({listing(odd, 3)}), and a limit needs "
            "numbers. Correct those cells, or name a label with ==.",
        ) from None


def _compares(rule: Comparison, column: pd.Series) -> np.ndarray:
    """An empty cell meets no rule."""
    wanted: list[float] | list[str]
    if rule.is_limit or rule.is_size or pd.api.types.is_numeric_dtype(column):
        cells = _numbers(rule, column).abs() if rule.is_size else _numbers(rule, column)
        wanted = [_number(rule, value, cells) for value in rule.values]
    else:
        cells, wanted = _labels(rule, column)
    if rule.is_limit:
        return COMPARE[rule.sign](cells, wanted[0]).to_numpy()
    return ((cells.isin(wanted) == (rule.sign == "==")) & cells.notna()).to_numpy()


def _number(rule: Comparison, value: str, cells: pd.Series) -> float:
    if re.fullmatch(NUMBER, value, re.IGNORECASE):
        return float(value)
    if value.lower() in TRUTHS and cells.dropna().isin([0, 1]).all():
        return TRUTHS[value.lower()]
    raise refusal(rule, f"the column '{rule.column}' holds numbers, and '{value}' is none.")


def _labels(rule: Comparison, column: pd.Series) -> tuple[pd.Series, list[float] | list[str]]:
    """The cells, and the labels of the rule as the cells spell them. A misspelt one is refused."""
    cells = Cells(column.to_frame("cells"), "").labels("cells")
    known = [label for label in cells.unique() if label]
    # True and False become text in a file, and mean what yes and no do.
    truths = {label: TRUTHS.get(label.lower()) for label in known if label.lower() not in MISSING}
    if None not in truths.values() and all(value.lower() in TRUTHS for value in rule.values):
        return cells.map(truths).astype(float), [TRUTHS[value.lower()] for value in rule.values]
    wanted: list[str] = []
    for value in rule.values:
        alike = [label for label in known if label.casefold() == value.casefold()]
        if not alike:
            problem = unknown_name(str(column.name), value, known)
            if len(known) > MOST_LABELS:
                problem = f"There is no {column.name} '{value}'. It has {listing(known)}."
            raise refusal(rule, problem)
        # Two people may differ only in the case of their names.
        wanted += [value] if str(column.name) == "subject" and value in alike else alike
    is_empty = cells.isin([label for label in ["", *known] if label.lower() in MISSING])
    return cells.mask(is_empty & ~cells.isin(wanted)), wanted


def _deviates(rule: Deviation, values: pd.Series, series: pd.Series) -> np.ndarray:
    """`series` parts people, and their direct trials, which have a level of their own."""
    known = values.dropna()
    each = known.groupby(series[known.index])
    if not (varies := each.transform("max") > each.transform("min")).any():
        raise refusal(
            rule, f"'{rule.column}' varies within nobody, so it has no SD. Give a plain limit."
        )
    if rule.window:
        windows = each.rolling(rule.window, min_periods=1, center=True)
        centre = windows.agg(rule.centre).droplevel(0).sort_index()
    else:
        centre = each.transform("mean")
    away = known - centre
    sd = away.groupby(series[known.index]).transform("std")
    is_far = varies & (away.abs() > rule.limit * sd)
    return is_far.reindex(values.index, fill_value=False).to_numpy()


def _refuse_nearly_all(
    rule: Rule, table: pd.DataFrame, met: np.ndarray, usable: np.ndarray
) -> None:
    """A limit in the wrong unit. It is judged where its column has a value."""
    if not (isinstance(rule, Comparison) and rule.is_limit):
        return
    values = _numbers(rule, table[_column(rule, table)])[usable].dropna()
    share = pd.Series(met, table.index)[values.index].mean()
    if share > NEARLY_ALL and values.nunique() > 2:  # fewer are flags
        low, median, high = values.quantile([0.05, 0.5, 0.95])
        raise refusal(
            rule,
            f"it would exclude {share:.0%} of the trials. Most values of '{rule.column}' lie from "
            f"{low:.4g} to {high:.4g}, with a median of {median:.4g}. Give the limit in that "
            "unit, and let the rule say what to exclude, not what to keep.",
        )


def _refuse_empty(
    rule: Rule, table: pd.DataFrame, is_in: np.ndarray, left: np.ndarray, usable: np.ndarray
) -> None:
    if not is_in.any() or left.sum() < (1 - NEARLY_ALL) * usable.sum():
        raise refusal(
            rule,
            f"only {left.sum():,} of {usable.sum():,} measured trials would be left. Loosen the "
            "rules, and let each say what to exclude, not what to keep.",
        )
    if "group" in table:
        groups = table["group"]
        if emptied := sorted({*groups[usable].unique()} - {*groups[left].unique(), ""}):
            raise refusal(
                rule,
                f"nobody would be left in the group '{emptied[0]}'. Loosen the rules. To do "
                "without a whole group, take its rows out of the table.",
            )
