"""Column names, which match whatever their letter case, spaces and punctuation."""

import functools
import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

NUMBERS = ("trial", "perturbation", "response", "clamp_error", "time", "iti", "target")
FORCE_FIELD = ("error_x", "error_y", "force_x", "force_y")
READ_WITH = "read_with"
PHASE_KIND = "phase_kind"
TRIAL_RULE, PERSON_RULE = "trial_excluded_by", "person_excluded_by"
ONSET_MOVED = "onset_moved"  # 1 where it was moved by eye
RECORDS = ("exclusion_reason", TRIAL_RULE, PERSON_RULE, READ_WITH)
LABELS = ("subject", "session", "block", "group", "cue", PHASE_KIND, *RECORDS)
RESERVED = (*NUMBERS, *FORCE_FIELD, *LABELS, "feedback", "excluded", "simulated")
# A table may use these names for something else, so they are ours only if they hold numbers.
OPTIONAL_NUMBERS = ("aim", "target_jump", "sensory_uncertainty", "reward")
ONE_OR_ZERO = ("reward",)
OWN = (*RESERVED, *OPTIONAL_NUMBERS)
BORROWED = ("rotation", "hand_angle", "clamp", "error", "cycle", "gap_before_s", "duration")
TRIAL_COLUMNS = (*RESERVED, *BORROWED, "onset", "fb_mode", "instruction")
# Exported names say their unit, and avoid PsychoPy's routines `trial` and `feedback`.
EXPORTED = {
    "trial": "trial_index",
    "block": "block_name",
    "group": "group_name",
    "cue": "cue_name",
    "kind": "trial_type",
    "feedback": "feedback_mode",
    "target": "target_deg",
    "iti": "gap_s",
    "time": "onset_s",
}
# Other names that can mean only one thing. They count where the column's own name is absent.
SYNONYMS = {
    "subject": ("subject_id", "participant", "participant_id", "subj", "ppid"),
    "trial": ("trial_number", "trial_no"),
    "block": ("block_number", "block_num"),
    "target": ("target_angle",),
}
# A header may name a unit that needs no conversion: "Time (s)", but not "Time (ms)".
OUR_UNIT = re.compile(r"[(\[]\s*(s|sec|seconds|deg|degrees|°|m|n)\s*[)\]]\s*$")
DIGITS = re.compile(r"\d+")
SUBDIVISION = re.compile(r"(?<=\d)(\.\d+)+$")
DAY_OR_MONTH_FIRST = re.compile(r"\d\d?[./-]\d\d?[./-]\d\d")


@functools.lru_cache(maxsize=100_000)
def key(name: str) -> str:
    """The same for 'hand_angle', ' Hand Angle (deg)' and 'HandAngle'."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\W_]", "", OUR_UNIT.sub("", text)) or text


def matches(name: str, columns: Iterable[str]) -> list[str]:
    """The columns that `name` may mean. An exact match leaves no doubt."""
    columns, wanted = list(columns), key(name)
    return [c for c in columns if c == name] or [c for c in columns if key(c) == wanted]


def natural(name: str) -> tuple[str, str]:
    """A key that sorts p2 before p10."""
    return DIGITS.sub(lambda digits: digits[0].zfill(20), name), name


def natural_rank(labels: pd.Series) -> pd.Series:
    """Each label's place among the distinct ones, from 0, with p2 before p10."""
    return labels.map({name: n for n, name in enumerate(sorted(labels.unique(), key=natural))})


def are_numbered(labels: list[str]) -> bool:
    """True for day1, day2, whose order is plain; False for pre, post. 2.1 comes between 2 and 3."""
    if any(DAY_OR_MONTH_FIRST.match(label) for label in labels):
        return False
    stems = {DIGITS.sub("#", SUBDIVISION.sub("", label)) for label in labels}
    return len(stems) == 1 and len(set(labels)) == len(labels)
