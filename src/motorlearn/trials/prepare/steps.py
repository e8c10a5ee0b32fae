"""What studies do to responses before fitting. Each step gives the table and a sentence."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from motorlearn.errors import InputError, listing, option, unknown_name
from motorlearn.notes import Note
from motorlearn.trials.design.cycles import places
from motorlearn.trials.design.stated import BASELINE, stated_kinds
from motorlearn.trials.design.visits import baseline_numbers, later_baselines, visit_numbers
from motorlearn.trials.drives import drive, first_push, goal
from motorlearn.trials.exclusions import marks
from motorlearn.trials.exclusions.apply import with_rules
from motorlearn.trials.exclusions.rules import parse_rules
from motorlearn.trials.history import SEPARATOR, has_been_read_with
from motorlearn.trials.io.vocabularies import check_error_sign
from motorlearn.trials.names import FORCE_FIELD, PERSON_RULE, READ_WITH, matches
from motorlearn.trials.prepare.means import DRIVES, SIGNED
from motorlearn.trials.prepare.outliers import BEYOND, wild_reaches
from motorlearn.trials.sessions import session_columns, starts_session
from motorlearn.trials.table import describe_source, is_direct, target_of
from motorlearn.trials.trial_numbers import PER_CYCLE

Prepared = tuple[pd.DataFrame, str]
Baseline = str | tuple[int, int]
Take = Callable[[pd.DataFrame, Sequence[str]], tuple[pd.DataFrame, list[str]]]
# The order of the steps. The user's rules for exclusion act between the two lists.
BEFORE_RULES = ("flip", "wrap", "wild_limit")
AFTER_RULES = ("subtract_baseline", "align_signs", "missing_gap", "session_gap", "cycle_means")


def flipped(table: pd.DataFrame, from_error: bool) -> Prepared:
    if from_error:
        response = 2 * table["perturbation"] - table["response"]
        return table.assign(response=response), "The sign of every error was reversed."
    turned = 0.0 - _numbers(table, "response", "aim", "target_jump")
    return table.assign(**turned), f"The sign of every {' and '.join(turned)} was reversed."


def _numbers(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Those of these columns that the table has. One that holds text means something else."""
    found = [column for name in names for column in matches(name, table)]
    return table[found].select_dtypes("number")


def wrapped(table: pd.DataFrame) -> Prepared:
    angles = _numbers(table, "perturbation", "response", "clamp_error", "aim")
    outside = (angles > 180) | (angles <= -180)
    count = outside.sum(axis=None)
    note = f"{count:,} angles were wrapped into the range from -180 to 180 degrees."
    return table.assign(**angles.mask(outside, 180 - (180 - angles) % 360)), note


def aligned(table: pd.DataFrame) -> Prepared:
    sign = first_push(table).fillna(1.0)
    sideways = ["force"] if "displacement" in table else []  # a robot's two sideways measures
    signed = _numbers(table, *DRIVES, *SIGNED, *sideways)
    people = table.loc[sign < 0, "subject"].unique()
    note = (
        f"The signs of {len(people):,} of {table['subject'].nunique():,} people were reversed, so "
        "that everyone's first perturbation or imposed error is positive."
    )
    return table.assign(**(signed.mul(sign, axis=0) + 0.0)), note


def within_limit(table: pd.DataFrame, limit: float) -> Prepared:
    if not 0 < limit < np.inf:
        raise InputError(f"The limit for wild reaches cannot be {limit}. Give a size above 0.")
    wild = (table["response"].abs() > limit) & (~table["excluded"] | marks.is_by_eye(table))
    reason = table["exclusion_reason"].mask(wild, f"{BEYOND}{limit:g}")
    marked = table.assign(excluded=table["excluded"] | wild, exclusion_reason=reason)
    return marked, f"Responses beyond ±{limit:g} were excluded, and no others counted as wild."


def with_gaps(table: pd.DataFrame, gap: float, between_sessions: bool) -> Prepared:
    """Fill the unknown gaps between sessions, or else those within them."""
    if not 0 < gap < np.inf:
        kind = "session" if between_sessions else "missing"
        raise InputError(f"The {kind} gap cannot be {gap}. Give seconds above 0.")
    iti = table["iti"] if "iti" in table else pd.Series(np.nan, table.index)
    is_between = starts_session(table, runs_count=False)
    if between_sessions and not starts_session(table).any():
        raise InputError(
            f"{describe_source(table)}: nobody has a second session, so "
            f"{option('session_gap', of='read')} has nothing to fill. Name each trial's session "
            "in a 'session' column."
        )
    unknown = iti.isna() & table["subject"].duplicated() & (is_between == between_sessions)
    note = f"{unknown.sum():,} unknown gaps {'between' if between_sessions else 'within'} sessions"
    note += f" were taken to be {gap:g} s"
    if unknown.any():
        note += f", before trial {listing(np.unique(table['trial'][unknown]))}"
    return table.assign(iti=iti.mask(unknown, gap)), f"{note}."


def less_baseline(table: pd.DataFrame, baseline: Baseline, keep_outliers: bool) -> Prepared:
    """Subtract each person's mean ordinary response in the baseline, for each target apart."""
    chosen, which = _baseline_trials(table, baseline)
    subject, direct = table["subject"], is_direct(table)
    response = table["response"].mask(table["excluded"])
    target = target_of(table["target"]) if "target" in table else pd.Series(0.0, table.index)
    wild = _wild(table, keep_outliers) & chosen
    visit = baseline_numbers(table, visit_numbers(table), chosen)

    def mean_of(trials: pd.Series) -> pd.Series:
        values = response.where(trials & chosen & ~wild)
        own, of_all = (
            values.groupby([*keys, target], dropna=False).transform("mean")
            for keys in ([subject, visit], [subject])
        )
        return own.fillna(of_all)

    # Some targets are only ever probed, and so have no ordinary baseline.
    level = mean_of(~direct).fillna(mean_of(direct).where(direct))
    lacking = level.isna() & response.notna()
    if lacking.any():
        at = lacking.idxmax()
        to = f" to target {table['target'][at]:g}" if "target" in table else ""
        raise InputError(
            f"{describe_source(table)}: subject '{subject[at]}' has no measured response{to} in "
            f"the baseline ({which}). Choose a baseline that covers every person and target."
        )
    each = " to each target" if "target" in table else ""
    which += ", for each visit that has one" if visit.nunique() > 1 else ""
    note = f"Each person's mean response{each} in the baseline ({which}) was subtracted"
    return table.assign(response=table["response"] - level), note + _leaving_out(wild)


def subtracted_trials(table: pd.DataFrame) -> pd.Series:
    """True for the rows of a baseline that `read` subtracted, if the table still has them."""
    chosen = pd.Series(False, table.index)
    for history, rows in table.groupby(READ_WITH) if READ_WITH in table else ():
        options = dict(entry.partition("=")[::2] for entry in str(history).split(SEPARATOR))
        if "subtract_baseline" not in options:
            continue
        if "cycle_means" in list(options)[list(options).index("subtract_baseline") :]:
            # The baseline was named in single trials, so a cycle goes by its last one.
            rows = rows.assign(trial=rows["trial"] * int(options["cycle_means"]))
        with suppress(InputError):
            chosen[rows.index] = _baseline_trials(rows, options["subtract_baseline"])[0]
    return chosen


def cycle_means(table: pd.DataFrame, size: int, keep_outliers: bool) -> Prepared:
    """A row for every `size` trials, with their mean response and the time of the first."""
    if size != int(size) or size < 2:
        raise InputError(f"A cycle cannot have {size} trials. Give a whole number from 2 up.")
    if table.columns.intersection(FORCE_FIELD).size == len(FORCE_FIELD):
        asked = option("cycle_means", of="read")
        raise InputError(f"Errors and forces in x and y cannot be averaged. Leave out {asked}.")
    subject = table["subject"]
    place, follows = places(table), subject.duplicated()
    starts = ((place % size == 0) | ~follows).to_numpy()
    cycle = pd.Series(np.cumsum(starts) - 1, table.index)
    firsts = table[starts].reset_index(drop=True)

    def varies(column: pd.Series) -> pd.Series:
        first = column[starts].iloc[cycle].set_axis(table.index)
        return (column != first) & (column.notna() | first.notna())

    mixed = varies(drive(table)) | varies(table["feedback"])
    if mixed.any():
        at = mixed.idxmax()
        raise InputError(
            f"{describe_source(table)}: subject '{subject[at]}' changes perturbation or feedback "
            f"at trial {table['trial'][at]}, inside a cycle of {size}, so the cycle's mean belongs "
            "to neither. Choose a length that divides every phase, or fit the single trials."
        )
    of_first = ["time", "perturbation", "instruction", READ_WITH, *session_columns(table)]
    steady = [name for name in table if name in of_first or not varies(table[name]).any()]
    number = place[starts].to_numpy() // int(size) + 1
    means = firsts[steady].assign(trial=number, cycle=number, **marks.of_cycles(table, cycle))
    note = f"Responses were averaged over cycles of {size} trials"
    direct = is_direct(table)
    among_free = direct & ~direct.groupby(cycle).transform("all")
    if among_free.any():
        means["instruction"] = np.where(direct.groupby(cycle).all(), "direct", "free")
        note += f", without the {among_free.sum():,} direct trials in cycles of ordinary ones"
    if "response" in table:
        wild = _wild(table, keep_outliers)
        mean = table["response"].mask(table["excluded"] | wild | among_free).groupby(cycle).mean()
        means = means.assign(response=mean, excluded=False, exclusion_reason="")
        note += _leaving_out(wild)[:-1]
        aims = _numbers(table, "aim").mask(direct | table["excluded"], axis=0)
        means = means.assign(**aims.groupby(cycle).mean())
    if "iti" in table:
        leads_to = (cycle + ~starts).where(follows)  # the cycle whose onset a gap lies before
        same_person = leads_to.map(firsts["subject"]) == subject
        gaps = table["iti"].groupby(leads_to.where(same_person))
        means["iti"] = gaps.sum(min_count=int(size))
    if dropped := [name for name in table if name not in means and name not in marks.MARKS]:
        note += f". What varies within a cycle was left out: {', '.join(map(str, dropped))}"
    return means, Note(f"{note}. {PER_CYCLE}", PER_CYCLE.kind)


def _baseline_trials(table: pd.DataFrame, baseline: Baseline) -> tuple[pd.Series, str]:
    text = baseline if isinstance(baseline, str) else ":".join(map(str, np.ravel(baseline)))
    blocks = list(table["block"].unique()) if "block" in table else []
    if text in blocks:
        return table["block"] == text, f"block '{text}'"
    if found := re.fullmatch(r"\s*(\d+)\s*[:-]\s*(\d+)\s*", text):
        first, last = map(int, found.groups())
        return table["trial"].between(first, last), f"trials {first} to {last}"
    if text == "auto":
        later = later_baselines(table, visit_numbers(table))
        first, which = (stated_kinds(table) == BASELINE) & ~later, "as stated in the table"
        if not first.any():
            first, which = _before_perturbation(table)
        return first | later, which
    problem = unknown_name("baseline", text, ["auto", *blocks[:20]])
    raise InputError(f"{describe_source(table)}: {problem} Or give trials, as in 1:40.")


def _before_perturbation(table: pd.DataFrame) -> tuple[pd.Series, str]:
    """Controls who are never perturbed have the others' baseline, not their whole session."""
    subject, which = table["subject"], "the trials before the first perturbation"
    has_begun = (goal(table) != 0).groupby(subject).cummax()
    is_control = ~has_begun.groupby(subject).transform("any")
    starts = table["trial"][has_begun].groupby(subject).first()
    if starts.nunique() != 1 and not is_control.any():
        return ~has_begun, which
    if starts.nunique() != 1:
        raise InputError(
            f"{describe_source(table)}: subject '{subject[is_control].iloc[0]}' is never "
            "perturbed, so it is unknown where their baseline ends. Give its trials, as in 1:40, "
            "or its block."
        )
    start = starts.iloc[0]
    return table["trial"] < start, f"the trials before the first perturbation, at trial {start}"


def _wild(table: pd.DataFrame, keep_outliers: bool) -> pd.Series:
    """A mean of a few reaches has no defence against a wild one, and hides it from `fit`."""
    return pd.Series(False, table.index) if keep_outliers else wild_reaches(table)


def _leaving_out(wild: pd.Series) -> str:
    return f", leaving out {wild.sum():,} wild reaches." if wild.any() else "."


def _take(
    table: pd.DataFrame,
    names: Sequence[str],
    options: dict[str, Any],
    from_error: bool,
    keep_outliers: bool,
) -> tuple[pd.DataFrame, list[str]]:
    """Those of the steps `names` that `options` asks for."""
    steps = {
        "flip": lambda _: flipped(table, from_error),
        "wrap": lambda _: wrapped(table),
        "wild_limit": lambda limit: within_limit(table, limit),
        "subtract_baseline": lambda which: less_baseline(table, which, keep_outliers),
        "align_signs": lambda _: aligned(table),
        "missing_gap": lambda gap: with_gaps(table, gap, between_sessions=False),
        "session_gap": lambda gap: with_gaps(table, gap, between_sessions=True),
        "cycle_means": lambda size: cycle_means(table, size, keep_outliers),
    }
    notes = []
    for name in names:
        if name in options:
            table, note = steps[name](options[name])
            notes.append(note)
        if name == "flip" and from_error:
            check_error_sign(table, describe_source(table))
    return table, notes


def _with_and_without_rules(
    table: pd.DataFrame, names: Sequence[str], options: dict[str, Any], take: Take
) -> tuple[pd.DataFrame, list[str]]:
    """Under rules for exclusion, each step is also taken without them, to compare later."""
    if PERSON_RULE not in table:
        return take(table, names)
    was_averaged = bool(has_been_read_with(table, *marks.AVERAGING).any())
    if "exclude" in options and was_averaged:  # only people can go now, and no response changes
        table = marks.rejoined(marks.included(table), marks.unruled(table), table, True)
    if not options.keys() & {*names}:
        return table, []
    kept, notes = take(marks.included(table), names)
    try:
        plain = marks.without_rules(table)
        plain = None if plain is None else take(plain, names)[0]
    except InputError:  # someone may have been excluded for just that, such as having no baseline
        plain = None
    is_averaged = was_averaged or bool(options.keys() & {*marks.AVERAGING})
    return marks.rejoined(kept, plain, table, is_averaged), notes


def prepare(
    table: pd.DataFrame, options: dict[str, Any], from_error: bool, keep_outliers: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Take the steps that `options` names, in a fixed order; gives the table and the sentences."""
    source = describe_source(table)
    has_response = "response" in table and table["response"].notna().any()
    for name in ("flip", "wild_limit", "subtract_baseline"):
        if name in options and not has_response:
            what = " but x and y" if table.columns.intersection(FORCE_FIELD).size else ""
            asked = option(name, of="read")
            raise InputError(f"{source}: it has no responses{what}. Leave out {asked}.")
    if "exclude" in options and "response" not in table:
        asked = option("exclude", of="read")
        raise InputError(f"{source}: it has no responses. Leave out {asked}.")
    if "wild_limit" in options and PERSON_RULE in table:
        raise InputError(
            f"{source}: it was already read with rules for exclusion, which follow "
            f"{option('wild_limit', of='read')}. Read the original again, with both."
        )
    keep_outliers |= "wild_limit" in options

    def take(table: pd.DataFrame, names: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
        return _take(table, names, options, from_error, keep_outliers)

    if PERSON_RULE in table:  # it was read with rules before
        table, notes = _with_and_without_rules(table, (*BEFORE_RULES, *AFTER_RULES), options, take)
    else:
        table, notes = take(table, BEFORE_RULES)
        if "exclude" in options:
            table = with_rules(table, parse_rules(json.loads(options["exclude"])))
        table, later = _with_and_without_rules(table, AFTER_RULES, options, take)
        notes += later
    is_timed = "iti" in table and table["iti"].notna().any()
    if is_timed and table["iti"][starts_session(table, runs_count=False)].hasnans:
        text = (
            "The table does not say how long it was between sessions. Learners that forget with "
            f"time need that: give it in seconds with {option('session_gap', of='read')}, or write "
            "dates in 'time'."
        )
        notes.append(Note(text, "unknown_nights"))
    return table, notes
