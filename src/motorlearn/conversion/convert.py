"""`convert`."""

from typing import Any

import pandas as pd

from motorlearn.conversion.result import Conversion
from motorlearn.record import Run
from motorlearn.screening.check import doubts_about
from motorlearn.trials import Source, measured_response, read
from motorlearn.trials.curves import MeanCurves, direct_responses
from motorlearn.trials.design.stated import MIXED
from motorlearn.trials.design.study_design import StudyDesign
from motorlearn.trials.drives import first_push, goal
from motorlearn.trials.exclusions.counts import describe_rules, rule_counts
from motorlearn.trials.exclusions.marks import MARKS, included, rules_of
from motorlearn.trials.names import OWN


def convert(source: Source, **options: Any) -> Conversion:
    """Read a lab's own files, and describe what was understood.

    Args:
        source: Anything that `read` takes.
        **options: Those of `read`: a mapping, a schedule, and the preparation.

    Returns:
        The table, as `.trials`, with its people and phases. `save` also draws it.
    """
    whole = read(source, **options)
    table, rules = included(whole), describe_rules(rule_counts(whole)) if rules_of(whole) else []
    design, doubts = StudyDesign.of(table), doubts_about(table)
    return Conversion(
        Run.on(whole, "convert", {}),
        trials=whole,
        people=_people(table),
        phases=_phases(design),
        design=design.phase_table(),
        description=[*rules, *design.sentences()],
        curves=mean_curves(table),
        carried=carried_columns(table),
        sign_doubt=" ".join(str(doubt) for doubt in doubts if doubt.kind in ("sign", "frame")),
        doubts=doubts,
    )


def mean_curves(table: pd.DataFrame) -> pd.DataFrame:
    return MeanCurves(table, measured_response(table).to_frame("response")).as_table()


def carried_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in table if column not in (*OWN, *MARKS, "cycle")]


def _people(table: pd.DataFrame) -> pd.DataFrame:
    measured, direct = measured_response(table), direct_responses(table)
    measured = measured if direct is None else measured.fillna(direct)
    rows = table.assign(measured=measured, first_push=first_push(table))
    wanted = {
        "group": ("group", "first"),
        "trials": ("trial", "size"),
        "measured": ("measured", "count"),
        "excluded": ("excluded", "sum"),
        "first_push": ("first_push", "first"),
        "median_gap": ("iti", "median"),
    }
    rows["excluded"] = rows.get("excluded", False)
    known = {name: how for name, how in wanted.items() if how[0] in rows}
    return rows.groupby("subject", sort=False).agg(**known).reset_index()


def _phases(design: StudyDesign) -> pd.DataFrame:
    """The first person's phases, as `analyze` finds them, with the signs of the table."""
    table = design.table
    trials = design.trials.assign(push=goal(table), response=measured_response(table))
    trials = trials[table["subject"] == table["subject"].iloc[0]]
    return pd.DataFrame(_phase(rows) for _, rows in trials.groupby("phase"))


def _phase(rows: pd.DataFrame) -> dict[str, object]:
    kind, is_pushed = rows["kind"].iloc[0], rows["direction"] != 0
    own = rows[is_pushed] if is_pushed.any() else rows
    low, high = own["push"].min() + 0.0, own["push"].max() + 0.0
    feedback = own["feedback"].mode().iloc[0]
    return {
        "subject": rows["subject"].iloc[0],
        "phase": rows["phase"].iloc[0],
        "kind": kind,
        "trials": f"{rows['trial'].iloc[0]}-{rows['trial'].iloc[-1]}",
        "feedback": feedback,
        "push": float("nan")
        if low < 0 < high or kind == MIXED
        else low
        if low == high
        else own["push"].mean(),
        "push_range": f"{low:.4g} to {high:.4g}" if low < high else "",
        "other_trials": len(rows) - (own["feedback"] == feedback).sum(),
        "late_response": rows["response"].iloc[len(rows) // 2 :].mean(),
    }
