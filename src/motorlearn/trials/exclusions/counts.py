"""What each rule removed in each group, as a table and as sentences for Methods."""

import pandas as pd

from motorlearn.trials.exclusions.marks import TRIALS, is_left_out, rules_of
from motorlearn.trials.exclusions.rules import ByEye, Deviation, Lost, parse_rule
from motorlearn.trials.history import SEPARATOR
from motorlearn.trials.names import ONSET_MOVED, PERSON_RULE, TRIAL_RULE
from motorlearn.trials.table import numbers_in
from motorlearn.words import counted, in_order

COLUMNS = ["rule", "group", "trials", "of_trials", "share", "people", "of_people", "subjects"]
MOVING = (
    "A moving window was centred on its trial and held the person's trials that no plain limit or "
    "label had excluded, and the SD was that of the person's deviations from it."
)
OWN_MEAN = (
    "A person's own mean and SD were of the trials that no plain limit or label had excluded."
)
LOST = "Lost trials were those that were unmeasured or excluded, not counting wild reaches."


def rule_counts(table: pd.DataFrame) -> pd.DataFrame:
    """A row per rule and group. Trials are counted among the people who stayed."""
    rows = table.filter(["subject", "group", TRIAL_RULE, PERSON_RULE, TRIALS])
    rows = rows.assign(group=rows.get("group", ""), size=rows.get(TRIALS, 1))
    kept = rows[~is_left_out(rows)]
    totals = kept["size"].fillna(1).groupby(kept["group"]).sum()
    marked = kept[kept[TRIAL_RULE] != ""]
    each = marked.assign(rule=marked[TRIAL_RULE].str.split(SEPARATOR)).explode("rule")
    trials = each.groupby(["rule", "group"]).size()
    people = rows.drop_duplicates(["subject", "group"])
    counts = []
    for rule in rules_of(table):
        for group in in_order(people["group"].fillna("")):
            own, total = people[people["group"] == group], int(totals.get(group, 0))
            gone, lost = own["subject"][own[PERSON_RULE] == rule], trials.get((rule, group), 0)
            of_trials = lost, total, lost / max(total, 1)
            counts.append((rule, group, *of_trials, len(gone), len(own), ", ".join(gone)))
    return pd.DataFrame(counts, columns=COLUMNS)


def describe_rules(counts: pd.DataFrame) -> list[str]:
    sentences = [_described(str(rule), own) for rule, own in counts.groupby("rule", sort=False)]
    for rule in map(parse_rule, counts["rule"].unique()):
        if isinstance(rule, Deviation):
            sentences.append(MOVING if rule.window else OWN_MEAN)
        elif isinstance(rule, Lost):
            sentences.append(LOST)
    if counts["people"].any():
        sentences.append("Excluded people are in no other count or result.")
    return list(dict.fromkeys(sentences))


def describe_onsets(table: pd.DataFrame) -> list[str]:
    count = int(numbers_in(table, ONSET_MOVED).sum())
    return [f"The onset of {counted(count, 'movement')} was moved by eye."] if count else []


def _described(text: str, counts: pd.DataFrame) -> str:
    if not isinstance(rule := parse_rule(text), ByEye):
        return f'The rule "{text}" excluded {_removed(counts)}.'
    how = ", with the groups hidden," if rule.is_blind else ""
    return f'Inspection by eye{how} excluded {_removed(counts)}, for the reason "{rule.reason}".'


def _removed(counts: pd.DataFrame) -> str:
    """A rule that removed something in one group has its count in every group."""
    parts = []
    for row in counts.to_dict("records"):
        what = []
        if counts["trials"].any():
            what.append(
                f"{row['trials']:,} of {row['of_trials']:,} trials ({_percent(row['share'])})"
            )
        if counts["people"].any():
            names = f" ({row['subjects']})" if row["people"] else ""
            what.append(
                f"{row['people']:,} of {counted(row['of_people'], 'person', 'people')}{names}"
            )
        if what:
            parts.append(
                " and ".join(what) + (f" in the group {row['group']}" if row["group"] else "")
            )
    return "; ".join(parts) or "nothing"


def _percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
