"""Check each column of a trial table, and give it its type."""

from contextlib import suppress

import numpy as np
import pandas as pd

from motorlearn.errors import InputError
from motorlearn.trials.cells import Cells
from motorlearn.trials.io.missing_columns import require_subjects
from motorlearn.trials.io.vocabularies import feedback_of
from motorlearn.trials.names import (
    FORCE_FIELD,
    LABELS,
    ONE_OR_ZERO,
    OPTIONAL_NUMBERS,
    RESERVED,
    matches,
)
from motorlearn.trials.numerals import MISSING, NO_NUMBER
from motorlearn.trials.times import seconds

NUMBERS = ("trial", "perturbation", "response", "clamp_error", "target", *FORCE_FIELD)
# Such digits are a name, which would not survive as a number.
IDENTIFIER = r"\s*(?:0\d+|\d{16,})\s*"
LIKE_A_NUMBER = r"[+\-−]?[\d.,]*\d[\d.,]*(?:e[+-]?\d+)?"
YES_OR_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def check_columns(cells: Cells, time_unit: str | None) -> Cells:
    """One file's cells as numbers, labels and truth values, with the defaults filled in."""
    require_subjects(cells)
    if cells.frame.empty:
        raise InputError(f"{cells.source}: there are no trials below the header. Add a row each.")
    table = cells.frame.copy(deep=False)
    for column in table.columns.intersection(NUMBERS):
        table[column] = cells.numbers(column)
    for column in table.columns.intersection(["time", "iti"]):
        table[column] = seconds(cells, column, time_unit)
    for column in table.columns.intersection(LABELS):
        table[column] = cells.labels(column)
    cells.refuse(table["subject"] == "", "subject", "the cell is empty. Name each row's subject.")

    table["feedback"] = feedback_of(cells)
    cells.refuse(
        table["perturbation"].isna() & (table["feedback"] == "normal"),
        "perturbation",
        "the cell is empty on a trial with normal feedback. Write 0 for no perturbation, "
        "or set 'feedback' to clamp or none.",
    )
    table["clamp_error"] = _clamp_error(cells, table)
    if "response" in table:
        table["excluded"] = cells.truths("excluded") if "excluded" in table else False
        if "exclusion_reason" not in table:
            table["exclusion_reason"] = ""
    if "simulated" in table:
        table["simulated"] = cells.truths("simulated")
    if "report_aim" in table:
        with suppress(InputError):  # a table may use the name for something else
            table["report_aim"] = cells.truths("report_aim")
    cells = cells.holding(table)
    for name in OPTIONAL_NUMBERS:
        if len(found := matches(name, table.columns)) == 1:
            cells = _with_optional(cells, found[0], name)
    return cells


def carry_along(cells: Cells) -> Cells:
    """Other columns of text become numbers where every cell is one."""
    table = cells.frame.copy(deep=False)
    for column in table.select_dtypes("str").columns.difference(RESERVED):
        numbers = _as_numbers(cells, column)
        table[column] = cells.labels(column) if numbers is None else numbers
    # A copy joins the columns in one block. Pandas warns of a hundred separate ones at every step.
    return cells.holding(table.copy())


def _with_optional(cells: Cells, column: str, name: str) -> Cells:
    """Numbers under our name. Text means something else, unless it is a slip among numbers."""
    try:
        numbers = cells.numbers(column)
    except InputError as error:
        words = cells.words(column)
        given = words[~words.isin(NO_NUMBER)]
        if given.str.fullmatch(LIKE_A_NUMBER).mean() >= 0.9:
            raise InputError(f"{error} If this is not the trial's {name}, rename it.") from error
        if name not in ONE_OR_ZERO or not given.isin(YES_OR_NO).all():
            note = f"The column '{column}' holds text, so it is only carried along."
            return cells.holding(cells.frame, note)
        numbers = words.map(YES_OR_NO).to_numpy(dtype=float)
    notes = []
    if name in ONE_OR_ZERO and not np.isin(numbers[~np.isnan(numbers)], [0, 1]).all():
        notes = [f"The column '{column}' holds other numbers than 1 and 0, which were kept."]
    frame = cells.frame.rename(columns={column: name}).assign(**{name: numbers})
    return cells.holding(frame, *notes).derived(frame, {name: column})


def _as_numbers(cells: Cells, column: str) -> np.ndarray | None:
    text = cells.frame[column]
    spread = cells.holding(text.iloc[:: 1 + len(text) // 1000].to_frame())
    try:
        spread.numbers(column)  # most columns of words are found out at once
        numbers = cells.numbers(column)
    except InputError:
        return None
    known = ~np.isnan(numbers)
    if not known.any():
        return numbers if (spread.text(column) == "").all() else None
    if (known & (numbers != np.floor(numbers))).any():
        return numbers
    if pd.Series(text.unique()).str.fullmatch(IDENTIFIER).any():
        return None
    return numbers.astype(np.int64) if known.all() and np.abs(numbers).max() < 1e15 else numbers


def _clamp_error(cells: Cells, table: pd.DataFrame) -> pd.Series:
    imposed = table["clamp_error"] if "clamp_error" in table else pd.Series(0.0, table.index)
    imposed, is_clamp = imposed.fillna(0.0), table["feedback"] == "clamp"
    if (unexplained := (imposed != 0) & ~is_clamp).any():
        cells.refuse(
            unexplained
            & (cells.words("feedback").isin(MISSING) if "feedback" in cells.frame else True),
            "clamp_error",
            "{cell} is an imposed error, but nothing says whether this trial is a clamp. "
            "Write normal, clamp or none in a 'feedback' column.",
        )
    return imposed.where(is_clamp)
