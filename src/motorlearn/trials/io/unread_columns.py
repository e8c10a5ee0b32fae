"""A column that tells clamps or trials without feedback from others is never just carried along.

Those trials would be fitted as if their feedback were normal.
"""

import json
import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

import pandas as pd

from motorlearn.errors import InputError, listing
from motorlearn.trials.cells import Cells
from motorlearn.trials.io.apply_mapping import code, codes_of
from motorlearn.trials.names import OWN, key

MOST_KINDS, MOST_WORDS = 12, 4
# Labels, in lower case, without digits and with spaces between their words.
CLAMP = re.compile(r"\b(error|zero)?(clamp(ed|s)?|channels?)\b|^ec$")
UNSEEN = re.compile(
    r"\b(no|without|zero) ?(visual )?(fb|vf|vis|feedback|cursor|vision)\b"
    r"|\b(cursor|feedback) (off|hidden)\b|^(invisible|open loop)$"
)
NOT_ITSELF = re.compile(r"\b(pre|post|before|after|vs|control|(no|not|non) (clamp|channel)\w*)\b")
# Headers of columns that hold codes, or a clamp's angle.
BEFORE = "(is|has|show|hide|use|with|no|online|endpoint|endpt|vis|visual|cursor|error|force|trial)*"
AFTER = (
    "(i|type|mode|on|off|vis|visible|visibility|opacity|shown|given|present|flag|trial|cond"
    "|condition|code|fb|feedback)*"
)
CLAMP_NAME = re.compile(f"{BEFORE}(clamp|clamped|channel){AFTER}")
FEEDBACK_NAME = re.compile(f"{BEFORE}(fb|vf|feedback|cursor|vision){AFTER}")
ANGLE_NAME = re.compile(f"{BEFORE}clamp(angle|ang|deg|size|offset|dir|direction|rot|rotation)+")
OFF = {"0", "no", "n", "f", "off", "none", "hidden", "invisible"}
ON = {"1", "yes", "y", "t", "on"}
NOT_KINDS = {*OWN, "fb_mode", "clamp"} - {"block", "group", "cue"}


def refuse_unread_kinds(
    cells: Cells, feedback: pd.Series, used: Collection[str], given: bool
) -> None:
    """`used` are the columns that the mapping read, and `given` says that 'feedback' was."""
    used = {*map(key, used)}
    unread = [c for c in cells.frame if c not in NOT_KINDS and key(c) not in used]
    for column in unread if "clamp_error" not in cells.frame else []:
        if ANGLE_NAME.fullmatch(key(column)):
            cells.refuse(
                ~codes_of(cells.frame[column]).isin(["", "0"]),
                column,
                "{cell} seems to be a clamp's angle, but only the column 'clamp' is read. Give a "
                f"mapping with clamp = {{ from = {quoted(column)}, missing = 0 }} under [columns], "
                "or ignore the column under [file].",
            )
    sought: list[type[Unseen]] = [] if (feedback == "clamp").any() else [Clamps]
    sought += [] if given else [Unseen]
    is_normal, is_clamp = (feedback == "normal").to_numpy(), (feedback == "clamp").to_numpy()
    for column in _without_complements(cells, unread):
        name, values = key(column), cells.frame[column]
        is_numeric = pd.api.types.is_numeric_dtype(values)
        possible = [kind for kind in sought if kind.is_named(name) or not is_numeric]
        if not possible or values.head(10 * MOST_KINDS).astype("str").nunique() > 3 * MOST_KINDS:
            continue
        kinds, of_clamps = _kinds(values[is_normal]), _kinds(values[is_clamp])
        if Unseen in sought and (dark := _dark_beside_clamps(name, kinds, of_clamps)):
            raise InputError(
                f"{cells.source}, column '{column}': {dark!r} seems to mark trials without "
                "feedback, but only the column 'feedback' is read, so people would count as having "
                "seen an error there. Say so in a mapping, under [columns]:\n\n"
                f'feedback = {{ value = "none", where = {{ {quoted(column)} = {quoted(dark)} }} }}'
                f"\n\nIf the column means something else, give ignore = [{quoted(column)}] under "
                "[file]."
            )
        if any(kind.is_in(name, kinds) for kind in sought):
            raise InputError(_message(cells.source, column, kinds[: 2 * MOST_KINDS], given))


def _kinds(values: pd.Series) -> list[str]:
    return [kind for kind in values.astype("str").unique() if code(kind)]


def _dark_beside_clamps(name: str, normal: list[str], clamps: list[str]) -> str | None:
    """The value that says that nothing was seen, in a table whose clamps are known.

    One that all clamps have, and no other trial, may only say that the cursor was not the hand's.
    """
    suspects = [*normal, *(clamps if len(clamps) > 1 else [])]
    if not clamps or not Unseen.is_in(name, [*dict.fromkeys([*suspects, *clamps])]):
        return None
    off = ON if re.match("no|hide", name) else OFF
    return next((k for k in suspects if code(k) in off or UNSEEN.search(_words(k))), None)


class Unseen:
    """Trials without feedback, as a column may tell them: by its labels, or its name and codes."""

    label = UNSEEN

    @staticmethod
    def is_named(name: str) -> bool:
        return bool(
            FEEDBACK_NAME.fullmatch(name) or get_close_matches(name, ["feedback"], cutoff=0.8)
        )

    @staticmethod
    def is_coded(name: str, kinds: list[str]) -> bool:
        codes = {*map(code, kinds)}
        return 1 < len(codes) <= MOST_KINDS and bool(_are_codes(kinds) or codes & OFF)

    @classmethod
    def is_in(cls, name: str, kinds: list[str]) -> bool:
        labels = {*map(_words, kinds[:1000])}
        # A label that all trials share may be the study's title.
        most_words = MOST_WORDS if len(kinds) > 1 else 2
        short = [w for w in labels if len(w.split()) <= most_words and not NOT_ITSELF.search(w)]
        return len(labels) <= MOST_KINDS and (
            any(map(cls.label.search, short)) or (cls.is_named(name) and cls.is_coded(name, kinds))
        )


class Clamps(Unseen):
    """The same for clamps."""

    label = CLAMP

    @staticmethod
    def is_named(name: str) -> bool:
        return bool(CLAMP_NAME.fullmatch(name))

    @staticmethod
    def is_coded(name: str, kinds: list[str]) -> bool:
        codes = {*map(code, kinds)}
        varies = 1 < len(codes) <= MOST_KINDS
        return _are_codes(kinds) and bool(codes - OFF) and (varies or "clamp" in name)


def _without_complements(cells: Cells, unread: list[str]) -> list[str]:
    """Feedback that is not shown on the way may be shown at the end."""
    both = [
        c for c in unread if re.match("online|endp", key(c)) and FEEDBACK_NAME.fullmatch(key(c))
    ]
    if len(both) == 2 and not cells.frame[both].apply(codes_of).isin(OFF).all(axis=1).any():
        return [column for column in unread if column not in both]
    return unread


def suggested_recode(kinds: Collection[str]) -> dict[str, str]:
    """For the user to complete. Only a label's own words are taken as a guess."""

    def guess(words: str) -> str:
        if CLAMP.search(words):
            return "clamp"
        return "none" if UNSEEN.search(words) or words == "none" else "?"

    return {kind: guess(_words(kind)) for kind in kinds}


def inline(rule: dict[str, Any]) -> str:
    """As a mapping file has it, on one line."""

    def written(value: Any) -> str:
        if not isinstance(value, dict):
            return json.dumps(value, ensure_ascii=False)
        return f"{{ {', '.join(f'{quoted(old)} = {quoted(new)}' for old, new in value.items())} }}"

    return f"{{ {', '.join(f'{name} = {written(value)}' for name, value in rule.items())} }}"


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _words(label: str) -> str:
    return re.sub(r"[\W\d_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", label)).lower().strip()


def _are_codes(kinds: list[str]) -> bool:
    return all(re.fullmatch(r"-?\d|yes|no|on|off|[yntf]", code(kind)) for kind in kinds)


def _message(source: str, column: str, kinds: list[str], given: bool) -> str:
    return (
        f"{source}, column '{column}': it seems to hold kinds of feedback ({listing(kinds)}), "
        "but only the column 'feedback' is read, so these trials would all count as normal. Say "
        "what each is (normal, clamp or none) in a mapping, under [columns]:\n\n"
        f"feedback = {inline({'from': column, 'recode': suggested_recode(kinds)})}\n\n"
        "A clamp that does not go straight to the target also needs its angle, as 'clamp'. If the "
        f"column means something else, give ignore = [{quoted(column)}] under [file]"
        + ("." if given else ", or a column 'feedback'.")
    )
