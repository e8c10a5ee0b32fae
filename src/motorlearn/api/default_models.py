"""The learners that `fit` tries when the user names none."""

import pandas as pd

from motorlearn.engine.columns import directions_of, has_parts, layout_of, obstacle
from motorlearn.models import Model, generalising
from motorlearn.models.catalogue import USUAL
from motorlearn.models.learners.error_trace import error_trace
from motorlearn.models.learners.explicit_implicit import explicit_implicit
from motorlearn.models.learners.two_rate_timed import two_rate_timed
from motorlearn.trials import measured_response
from motorlearn.trials.prepare.means import shares_gaps

# A gap differs if it is this many times a person's median, or as much shorter. Groups' do likewise.
DIFFERENT = 1.5
# One long break shows forgetting. A trace needs this share of the gaps to differ.
SHARE_FOR_TRACE = 0.1
# Time grows with the square of the number of targets.
MOST_TARGETS = 24
FEWEST_TRIALS = 40


def default_models(
    table: pd.DataFrame, for_mean: bool, may_differ: bool = False
) -> tuple[list[str], list[str]]:
    """One and two rates, and their timed and generalising forms where the table can show those.

    Models that `may_differ` in what they predict include one for aims and direct trials. Also
    gives a sentence for each kind that the table calls for but does not allow.
    """
    usual = [model.name for model in USUAL]
    if measured_response(table).groupby(table["subject"]).count().median() < FEWEST_TRIALS:
        return usual, []
    notes = []
    usual += [explicit_implicit.name] * (may_differ and has_parts(table))
    timed = [model.name for model in _timed(table)]
    if timed and (problem := _why_no_time(table, for_mean)):
        notes.append(f"The gaps vary, but no timed learner was tried: {problem}")
        timed = []
    if layout_of(table).one_target_each:
        return usual + timed, notes
    if problem := _why_no_generalisation(table, for_mean):
        notes.append(f"There are several targets, but no generalising learner was tried: {problem}")
        return usual + timed, notes
    return usual + [f"{name}+gaussian" for name in usual + timed], notes


def shares_targets(table: pd.DataFrame) -> bool:
    """Does everyone in a group have the same target on each trial?"""
    keys = [table[name] for name in table.columns.intersection(["group", "trial"])]
    return bool(_directions(table).groupby(keys).nunique().max() <= 1)


def _directions(table: pd.DataFrame) -> pd.Series:
    return pd.Series(directions_of(table), table.index)


def _timed(table: pd.DataFrame) -> list[Model]:
    if "iti" not in table:
        return []
    gaps = table["iti"].where(table["subject"].duplicated())
    ratio = gaps / gaps.groupby(table["subject"]).transform("median")
    differs = ((ratio >= DIFFERENT) | (ratio <= 1 / DIFFERENT)).groupby(table["subject"]).mean()
    by_group = gaps.groupby(table.get("group", pd.Series("", table.index))).median()
    if differs.median() >= SHARE_FOR_TRACE or by_group.max() >= DIFFERENT * by_group.min():
        return [two_rate_timed, error_trace]
    return [two_rate_timed] if differs.median() > 0 else []


def _why_no_time(table: pd.DataFrame, for_mean: bool) -> str | None:
    if for_mean and not shares_gaps(table):
        return "people met them in different orders, which a mean curve hides."
    return obstacle(two_rate_timed, table)


def _why_no_generalisation(table: pd.DataFrame, for_mean: bool) -> str | None:
    if (count := len(layout_of(table).targets)) > MOST_TARGETS:
        return (
            f"with {count:,} of them it is slow. Round 'target' to {MOST_TARGETS} directions, or "
            "ask for one, such as two-rate+gaussian."
        )
    if for_mean and not shares_targets(table):
        return "people met them in different orders, which a mean curve hides."
    return obstacle(generalising(USUAL[0]), table)
