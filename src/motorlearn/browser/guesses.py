"""A first mapping for a file that is not understood as it is. The user then corrects it."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from motorlearn.errors import InputError
from motorlearn.measures.gaze import GAZE_COLUMNS
from motorlearn.measures.recordings import COLUMNS, SLOWEST_SAMPLING
from motorlearn.trials import Cells, load_mapping
from motorlearn.trials.io.apply_mapping import codes_of
from motorlearn.trials.io.formats.dispatch import WORKBOOKS, parse
from motorlearn.trials.io.formats.lists import holds_lists
from motorlearn.trials.io.missing_columns import has_samples
from motorlearn.trials.io.starter_mapping import guessed_rules, numbered_stems, numbers_or_none
from motorlearn.trials.io.unread_columns import CLAMP_NAME, FEEDBACK_NAME, OFF, ON
from motorlearn.trials.names import SYNONYMS, TRIAL_COLUMNS, key

ROTATION = re.compile("rot|distort|^ri$|turn", re.IGNORECASE)
TARGET = "^ti$|t(ar)?ge?t.*(ang|deg|dir|theta)|theta.*target"
POSITION = "^(hand|pos|position|mouse|stylus|pen|robot|handle)*{0}(pos|position)?(mm|cm|m|px)?$"
SAMPLE_HINTS = {"time": "^t$|^t(ms|s)$|time", "x": POSITION.format("x"), "y": POSITION.format("y")}
STANDS_FOR = {
    "response": ("hand_angle", "error"),
    "perturbation": ("rotation", "clamp"),
    **SYNONYMS,
}


def cells_of(file: str, layout: dict[str, Any], are_samples: bool = False) -> Cells:
    names = (*COLUMNS, *GAZE_COLUMNS) if are_samples else TRIAL_COLUMNS
    return parse(file, load_mapping({"file": layout}), names)


def parts_of(file: str) -> tuple[str, list[str]]:
    """The key of `[file]` that chooses a part of this file, and the parts."""
    ending = Path(file).suffix.lower()
    with suppress(Exception):  # reading it says what is wrong
        if ending in WORKBOOKS:
            from python_calamine import CalamineWorkbook

            return "sheet", CalamineWorkbook.from_path(file).sheet_names
        if ending == ".mat":
            from motorlearn.trials.io.formats.matlab import containers_in

            return "variable", containers_in(file)
    return "", []


def column_for(name: str, columns: Collection[str]) -> str | None:
    """The one that is taken for ours without a rule."""
    keys = {key(other) for other in (name, *SYNONYMS.get(name, ()))}
    return next((column for column in columns if key(column) in keys), None)


def wide_patterns(columns: Collection[str]) -> list[str]:
    return [f"{stem}[0-9]*" for stem in numbered_stems(columns)]


def pattern_of(files: Sequence[str], name: str) -> str:
    """A `path` in which the part that differs between the files is called `name`."""
    top = os.path.commonpath([Path(file).parent for file in files])
    words = [
        re.findall(r"\d+|[^\W\d_]+|.", Path(file).relative_to(top).as_posix()) for file in files
    ]
    first = _shared(words)
    last = _shared([own[first:][::-1] for own in words])
    return "".join([*words[0][:first], f"{{{name}}}", *words[0][len(words[0]) - last :]])


def _shared(lists: list[list[str]]) -> int:
    """How many entries all of them begin with."""
    return len([*takewhile(lambda each: len({*each}) == 1, zip(*lists, strict=False))])


def guessed(file: str) -> dict[str, Any]:
    """The sections `mapping` and `measure` of a study file."""
    if file.lower().endswith((".asc", ".asc.gz")):
        return {"measure": {}}
    layout, cells = _laid_out(file)
    columns = cells.frame.columns
    present = [
        name
        for name in ("subject", "trial", "perturbation", "response", "feedback", "target")
        if any(column_for(other, columns) for other in (name, *STANDS_FOR.get(name, ())))
    ]
    rules = _tidied(guessed_rules(cells, present), cells)
    if "target" not in present and (target := _named(TARGET, columns)):
        rules["target"] = {"from": target}
    mapping, found = {"file": layout, "columns": rules}, dict[str, Any]()
    of_samples = _of_samples(cells)
    if has_samples(cells) or column_for("gaze_x", columns) or len(of_samples) == len(SAMPLE_HINTS):
        rules.pop("response", None)
        if lists := _of_lists(cells):  # then a row is a trial, and needs no number
            rules.pop("trial", None)
            of_samples = lists
        rules |= {n: r for n, r in of_samples.items() if r != {"from": column_for(n, columns)}}
        found["measure"] = {}
    elif "response" not in (*present, *rules) and (patterns := wide_patterns(columns)):
        mapping["wide"] = _wide(patterns[0], has_people="subject" in (*present, *rules))
    return found | {"mapping": {name: section for name, section in mapping.items() if section}}


def _laid_out(file: str) -> tuple[dict[str, Any], Cells]:
    """MATLAB's and NumPy's arrays do not say what their dimensions are. Trials outnumber people."""
    name, parts = parts_of(file)
    layout: dict[str, Any] = {name: parts[0]} if name == "variable" and len(parts) > 1 else {}
    if Path(file).suffix.lower() not in (".mat", ".npz"):
        return layout, cells_of(file, layout)
    try:
        cells = cells_of(file, layout)
        if cells.runs_together:
            layout["elements"] = ["subject", "trial"]
            return layout, cells_of(file, layout)
        if "response" in guessed_rules(cells, []) and len(wide_patterns(cells.frame.columns)) < 2:
            return layout, cells
    except InputError:
        pass
    for axes in (["trial", "subject"], ["subject", "trial"]):
        with suppress(InputError):
            cells = cells_of(file, layout | {"axes": axes})
            if "trial" in cells.frame and cells.frame["trial"].max() > cells.frame["subject"].max():
                return layout | {"axes": axes}, cells
    return layout, cells_of(file, layout)


def _named(pattern: str, columns: Collection[str]) -> str | None:
    return next((column for column in columns if re.search(pattern, key(column))), None)


def _tidied(rules: dict[str, Any], cells: Cells) -> dict[str, Any]:
    """With a guess wherever the starter mapping leaves the choice to the user."""
    rules = {n: {k: v for k, v in r.items() if (k, v) != ("scale", 1)} for n, r in rules.items()}
    if ROTATION.search(rules.get("perturbation", {}).get("from", "")):
        rules["rotation"] = rules.pop("perturbation")
    flags = [c for c in cells.frame if CLAMP_NAME.fullmatch(key(c)) and key(c) != "clamp"]
    flag = next((c for c in flags if {*codes_of(cells.frame[c])} == {"0", "1"}), None)
    if flag and "rotation" in rules:
        rules["clamp"] = rules["rotation"] | {"where": {flag: [1]}}
        rules["rotation"] |= {"where": {flag: [0]}, "otherwise": 0}
    if feedback := rules.pop("feedback", None):
        is_named = FEEDBACK_NAME.fullmatch(key(feedback["from"]))
        off = ON if re.match("no|hide", key(feedback["from"])) else OFF
        normal = "" if "clamp" in rules else "normal"
        codes = {
            code: kind if kind != "?" else "none" if is_named and code.lower() in off else normal
            for code, kind in feedback["recode"].items()
        }
        if {*codes.values()} != {normal}:
            rules["feedback"] = feedback | {"recode": codes}
    return rules


def _wide(pattern: str, has_people: bool) -> dict[str, Any]:
    if has_people or re.match(r"t(rial)?[\W_]*\[", pattern, re.IGNORECASE):
        return {"columns": [pattern.replace("[0-9]*", "{}")], "names": "trial"}
    return {"columns": [pattern]}


def _of_lists(cells: Cells) -> dict[str, dict[str, Any]]:
    """PsychoPy's own mouse is found without a rule, and a script's lists are not."""
    lists = [str(name) for name, column in cells.frame.items() if holds_lists(column, fewest=8)]
    hints = {"time": "time|^t$", "x": "x(rel|pos|px)?$", "y": "y(rel|pos|px)?$"}
    found = {name: _named(hint, lists) for name, hint in hints.items()}
    return {
        name: {"from": column} for name, column in found.items() if column and "." not in column
    }


def _of_samples(cells: Cells) -> dict[str, dict[str, Any]]:
    """Times and positions, with the factors that make them seconds and metres."""
    first, columns = cells.holding(cells.frame.head(20_000)), cells.frame.columns
    names = {n: column_for(n, columns) or _named(hint, columns) for n, hint in SAMPLE_HINTS.items()}
    values = {n: numbers_or_none(first, c).dropna() for n, c in names.items() if c}
    rules: dict[str, Any] = {n: {"from": names[n]} for n in values if len(values[n]) > 1}
    if "time" in rules and values["time"].diff().median() > SLOWEST_SAMPLING:
        rules["time"]["scale"] = 0.001
    if {"x", "y"} <= {*rules} and (span := max(np.ptp(values[axis]) for axis in "xy")) > 2:
        for axis in "xy":
            rules[axis]["scale"] = 0.01 if span < 60 else 0.001
    return rules
