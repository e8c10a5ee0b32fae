"""The message for a table that is not understood: what was found, and a mapping to start from."""

import re

from motorlearn.errors import InputError, listing, option
from motorlearn.trials.cells import Cells
from motorlearn.trials.io.formats.lists import holds_lists
from motorlearn.trials.io.programs.uxf import TRACKER_FILE
from motorlearn.trials.io.starter_mapping import starter_mapping
from motorlearn.trials.io.unread_columns import quoted
from motorlearn.trials.names import key

PERSON = re.compile(r"id|[ps]id|partid|pp|sub|subj.*|particip.*|person.*|name|animal|monkey")


def require_columns(cells: Cells, required: list[str], as_given: Cells) -> None:
    """`as_given` has the columns under the user's own names, before any was translated."""
    absent = [name for name in required if name not in cells.frame]
    if not absent:
        return
    shown = as_given.holding(as_given.frame[_own_columns(as_given)])
    problem = f"{cells.source}, header: the required column '{absent[0]}' is missing."
    if "response" in absent and has_samples(shown):
        problem += " If the file holds samples, `measure` makes a trial table of them."
    raise InputError(
        f"{problem} The columns are: {listing(shown.frame.columns, 30)}. Rename the one that holds "
        f"it, join a schedule with {option('join_schedule', of='read')}, or complete this mapping, "
        f"save it as mapping.toml and give {option('mapping', 'mapping.toml', of='read')}:\n\n"
        + starter_mapping(shown, {*cells.frame} - {"subject"} | {*shown.frame})
    )


def require_subjects(cells: Cells) -> None:
    """Without `subject`, several people would be taken for one who did all their trials."""
    for column in _own_columns(cells) if cells.subject_is_assumed else []:
        people = cells.text(column).unique() if PERSON.fullmatch(key(column)) else []
        if 1 < len(people) <= len(cells.frame) / 2:
            raise InputError(
                f"{cells.source}, header: there is no 'subject' column, but '{column}' seems to "
                f"name people ({listing(people, 3)}). Rename it to 'subject', or give a mapping "
                f"with subject = {quoted(column)} under [columns]. If this is one person, add a "
                "'subject' column that says so."
            )


def has_samples(cells: Cells) -> bool:
    return (
        {"x", "y"} <= {*map(key, cells.frame)}
        or any(holds_lists(column, fewest=8) for _, column in cells.frame.items())
        or any(TRACKER_FILE.search(str(cell)) for cell in cells.frame.head(1).to_numpy().flat)
    )


def _own_columns(cells: Cells) -> list[str]:
    return [c for c in cells.frame if c != "subject" or not cells.subject_is_assumed]
