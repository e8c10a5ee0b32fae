"""The learners that `fit` tries when the user names none."""

import pandas as pd

from motorlearn.engine.columns import layout_of
from motorlearn.fitting.choice import why_left_out
from motorlearn.fitting.estimators.base import Estimator
from motorlearn.models import Model, generalising
from motorlearn.models.catalogue import USUAL
from motorlearn.models.combinations import error_trace, two_rate_timed
from motorlearn.models.learners.explicit_implicit import explicit_implicit
from motorlearn.notes import Note
from motorlearn.record import add_notes
from motorlearn.trials import measured_response

# A gap differs if it is this many times a person's median, or as much shorter. Groups' do likewise.
DIFFERENT = 1.5
# One long break shows forgetting. A trace needs this share of the gaps to differ.
SHARE_FOR_TRACE = 0.1
# Time grows with the square of the number of targets.
MOST_TARGETS = 24
FEWEST_TRIALS = 40


def default_models(table: pd.DataFrame, estimator: Estimator) -> list[Model]:
    """One and two rates, and their timed and generalising forms where the table can show those.

    The table's notes gain a sentence for each kind that it calls for but does not allow.
    """
    usual = list(USUAL)
    if measured_response(table).groupby(table["subject"]).count().median() < FEWEST_TRIALS:
        return usual
    if estimator.tries_parts and not why_left_out(explicit_implicit, table, estimator):
        usual.append(explicit_implicit)
    timed = _timed(table)
    if timed and (problem := why_left_out(two_rate_timed, table, estimator)):
        text = f"The gaps vary, but no timed learner was tried: {problem}"
        add_notes(table, Note(text, "advice"))
        timed = []
    layout = layout_of(table)
    if layout.one_target_each:
        return usual + timed
    problem = why_left_out(generalising(USUAL[0]), table, estimator)
    if len(layout.targets) > MOST_TARGETS:
        problem = (
            f"with {len(layout.targets):,} of them it is slow. Round 'target' to {MOST_TARGETS} "
            "directions, or ask for one, such as two-rate+gaussian."
        )
    if problem:
        text = f"There are several targets, but no generalising learner was tried: {problem}"
        add_notes(table, Note(text, "advice"))
        return usual + timed
    return usual + [generalising(model) for model in usual + timed]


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
