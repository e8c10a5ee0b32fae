"""The controls that say what each column is. They write a mapping's `[columns]`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from motorlearn.browser.guesses import column_for
from motorlearn.browser.views import widgets
from motorlearn.browser.views.tab import Tab
from motorlearn.options import names
from motorlearn.trials import FEEDBACK, Cells
from motorlearn.trials.io.apply_mapping import code, codes_of
from motorlearn.trials.io.unread_columns import suggested_recode
from motorlearn.trials.names import LABELS, natural

CONDITIONS = {
    "subject": "Person",
    "trial": "Trial number",
    "rotation": "Cursor's rotation",
    "perturbation": "Perturbation: the response that cancels it",
    "feedback": "Kind of feedback",
    "clamp": "Angle of a clamped cursor",
    "clamp_error": "Error that a clamp imposes",
    "instruction": "Instruction: free, or straight to the target",
    "aim": "Reported aim",
    "cue": "Cue",
    "target": "Target's direction (°)",
    "group": "Group",
    "block": "Block",
    "session": "Session",
}
OF_TRIALS = {"response": "Response, such as the hand's angle", **CONDITIONS} | {
    "time": "Time of the trial's onset",
    "iti": "Time since the last onset",
    "reward": "Reward (1 or 0)",
    "excluded": "Excluded (true or false)",
}
OF_SAMPLES = {"time": "Time (s)", "x": "Hand's x (m)", "y": "Hand's y (m)", **CONDITIONS} | {
    "go_time": "Time of the go signal (s)",
    **{f"force_{axis}": f"Force on the hand, {axis} (N)" for axis in "xy"},
    **{
        f"{what}_{axis}": f"{what.title()}'s {axis}" for what in ("gaze", "target") for axis in "xy"
    },
}
OF_REACHES = ("time", "x", "y", "target")
USUAL = ("response", "subject", "trial", "rotation", "perturbation", "feedback")
FACTORS = {
    1.0: "as it is",
    -1.0: "reversed",
    57.29577951308232: "rad to °",
    0.1: "a tenth",
    0.01: "cm to m",
    0.001: "mm or ms",
}
# For the columns that hold codes, what a code may mean.
MEANINGS = {
    "feedback": {kind: kind for kind in FEEDBACK} | {"": "normal, or any clamp"},
    "instruction": {"free": "free", "direct": "straight to the target"},
}
MOST_CODES, MOST_VALUES = 12, 200


def controls_for(message: str, are_samples: bool) -> str:
    """Messages call the columns by their names in a mapping, which the page does not show."""
    roles = OF_SAMPLES if are_samples else OF_TRIALS
    named = [f"'{name}' is “{label}”" for name, label in roles.items() if f"'{name}'" in message]
    if not named:
        return ""
    return (
        f"Among the controls, {' and '.join(named)}. Once you choose a column there, you can give "
        "its sign or unit, or say what its codes and empty cells mean."
    )


class Columns:
    def __init__(self, tab: Tab, cells: Cells, changed: Callable[[], Any]) -> None:
        self.tab, self.cells, self.changed = tab, cells, changed
        self.columns = [*dict.fromkeys(map(str, cells.frame.columns))]
        self.roles = OF_TRIALS if tab.study.get("measure") is None else OF_SAMPLES
        made = tab.study.get("mapping", "columns", default={})
        self.roles = self.roles | {name: name for name in made if name not in self.roles}
        is_reaching = "x" in self.roles and not (self._found("gaze_x") or "gaze_x" in made)
        needed = (*USUAL, *made, *(OF_REACHES if is_reaching else ()))
        shown = [name for name in self.roles if name in needed or self._found(name)]
        self.refresh: dict[str, Callable[[], None]] = {}
        self.rows = ui.column().classes("w-full gap-2")
        for name in shown:
            self._add(name)
        others = {name: label for name, label in self.roles.items() if name not in shown}
        with widgets.row():
            self.adding = widgets.choice("Another column is the…", others, None, self._add_chosen)

    def _found(self, name: str) -> str | None:
        """The column that serves without a rule."""
        study = self.tab.study
        wide = {"names": "subject", "values": "response"} | study.get("mapping", "wide", default={})
        if "columns" in wide and name in (wide["names"], wide["values"]):
            return "the stacked columns"
        ignored = study.get("mapping", "file", "ignore", default=[])
        columns = [column for column in self.columns if column not in ignored]
        also = column_for("hand_angle", columns) if name == "response" else None
        return column_for(name, columns) or also

    def _rule(self, name: str) -> dict[str, Any]:
        return self.tab.study.get("mapping", "columns", name, default={})

    def _set(self, name: str, key: str, value: Any) -> None:
        rule = {
            k: v for k, v in (self._rule(name) | {key: value}).items() if v not in (None, [], {})
        }
        if not rule.keys() & {"from", "value"}:
            rule["from"] = found if (found := self._found(name)) in self.columns else name
        if not (rule.get("where") or rule.get("recode")):
            rule.pop("otherwise", None)
        self.tab.choose("mapping", "columns", name, rule)
        self.changed()

    def _set_factor(self, name: str, factor: float | None) -> None:
        """In two units, x and y would give wrong angles that look right. Each has its own sign."""
        self._set(name, "scale", None if factor == 1 else factor)
        other = {"x": "y", "y": "x"}.get(name)
        if other and (self._rule(other) or self._found(other)):
            same = math.copysign(factor or 1, self._rule(other).get("scale", 1))
            self._set(other, "scale", None if same == 1 else same)
            self.refresh[other]()

    def _add_chosen(self, name: str | None) -> None:
        if name:
            self._add(name)
            self.adding.set_options(
                {n: v for n, v in dict(self.adding.options).items() if n != name}
            )

    def _add(self, name: str) -> None:
        def chosen(column: str | None) -> None:
            rule: dict[str, Any] | None = {"from": column} if column else None
            if rule and name in MEANINGS:
                rule |= self._first_codes(name, str(column))
            self.tab.choose("mapping", "columns", name, rule)
            show_rest()
            self.changed()

        def show_rest() -> None:
            rule = self._rule(name)
            is_used = bool(rule or self._found(name))
            more.visible = is_used and name not in (*LABELS, *MEANINGS, "trial", "excluded")
            more.props(**{"remove" if rule.keys() - {"from", "scale"} else "add": "outline"})
            with beside.clear():
                if more.visible:
                    self._factor(name, rule)
            with below.clear():
                if name in MEANINGS and rule.get("from") in self.columns:
                    self._codes(name, rule)
                elif other := {key: x for key, x in rule.items() if key in ("value", "recode")}:
                    widgets.hint(f"From the study file: {other}")

        nothing = "each file's name" if name == "subject" else "no such column"
        source, found = self._rule(name).get("from"), self._found(name)
        options = {"": f"{found} (found)" if found else nothing} | {c: c for c in self.columns}
        with self.rows, ui.column().classes("w-full gap-1"):
            with widgets.row().classes("no-wrap"):
                value = " and ".join(source) if isinstance(source, list) else source or ""
                widgets.choice(self.roles[name], options, value, chosen, with_input=True)
                beside = ui.row().classes("items-center gap-1 no-wrap empty:hidden")
                more = self._more(name)
            below = ui.row().classes("w-full gap-1 pl-6 empty:hidden")
        self.refresh[name] = show_rest
        show_rest()

    def _factor(self, name: str, rule: dict[str, Any]) -> None:
        chosen = partial(self._set_factor, name)
        control = widgets.choice("Sign or unit", FACTORS, float(rule.get("scale", 1)), chosen)
        control.classes("w-28", remove="flex-1").props["aria-label"] = f"Sign or unit of {name}"

    def _more(self, name: str) -> ui.button:
        def fill() -> None:
            rule, to = self._rule(name), partial(partial, self._set, name)
            with inside.clear():
                widgets.heading(self.roles[name])
                for key, label in (
                    ("minus", "Less these columns"),
                    ("times", "Times these columns"),
                ):
                    value = names(rule.get(key, []))
                    with widgets.row():
                        widgets.choice(label, self.columns, value, to(key))
                with widgets.row():
                    widgets.figure("Times", rule.get("scale"), partial(self._set_factor, name))
                    widgets.figure("Plus", rule.get("offset"), to("offset"))
                    widgets.figure("Empty cells are", _number(rule.get("empty")), to("empty"))
                with widgets.row():
                    widgets.tick("Wrap to ±180°", rule.get("wrap"), to("wrap"))
                    widgets.tick("Drop the sign", rule.get("absolute"), to("absolute"))
                condition(self.cells, "Only where", rule.get("where", {}), to("where"))
                with widgets.row():
                    widgets.figure(
                        "Elsewhere it is", _number(rule.get("otherwise")), to("otherwise")
                    )
                    widgets.button("Done", dialog.close)
            dialog.open()

        with ui.dialog().props("transition-duration=0 position=left") as dialog:
            inside = ui.card().classes("w-[28rem]")
        dialog.on("hide", lambda: self.refresh[name]())
        more = widgets.button("More", fill, is_main=True)
        more.props["aria-label"] = f"More about {name}"
        return more

    def _first_codes(self, name: str, column: str) -> dict[str, Any]:
        codes = [*codes_of(self.cells.frame[column]).value_counts().index]
        commonest = sorted(codes[:MOST_CODES], key=natural)
        normal, kinds = "free", {old: old if old == "direct" else "?" for old in commonest}
        if name == "feedback":
            normal, kinds = "" if self._rule("clamp") else "normal", suggested_recode(commonest)
        recode = {old or "NA": normal if new == "?" else new for old, new in kinds.items()}
        return {"recode": recode} | ({"otherwise": normal} if len(codes) > MOST_CODES else {})

    def _codes(self, name: str, rule: dict[str, Any]) -> None:
        def chosen(old: str, new: str) -> None:
            self._set(name, "recode", self._rule(name).get("recode", {}) | {old: new})

        known = {code(old): old for old in rule.get("recode", {})}
        for old, usual in self._first_codes(name, rule["from"])["recode"].items():
            key, label = known.get(code(old), old), "An empty cell" if old == "NA" else old
            kind = rule.get("recode", {}).get(key, rule.get("otherwise", usual))
            control = widgets.choice(f"{label} means", MEANINGS[name], kind, partial(chosen, key))
            control.classes("min-w-40")


def condition(cells: Cells, label: str, now: dict[str, Any], changed: Callable[[Any], Any]) -> None:
    """One column, and the values that it must have. A study file's other conditions stay."""
    plain = {c: v for c, v in now.items() if not any(isinstance(one, dict) for one in v)}
    column = next((name for name in plain if name in cells.frame), None)
    others = {name: wanted for name, wanted in now.items() if name != column}

    def show_values(column: str | None, values: list[Any]) -> None:
        def chosen(values: list[str]) -> None:
            changed(others | ({column: values} if values else {}) or None)

        with place.clear():
            if column:
                codes = sorted(codes_of(cells.frame[column]).unique()[:MOST_VALUES], key=natural)
                options = {one: one or "(empty)" for one in codes}
                widgets.choice("is", options, [*map(code, values)], chosen)

    def chosen_column(column: str | None) -> None:
        show_values(column, [])
        changed(others or None)

    with widgets.row():
        columns = [*dict.fromkeys(cells.frame.columns)]
        widgets.choice(label, columns, column, chosen_column, with_input=True, clearable=True)
        place = ui.row().classes("flex-1")
    show_values(column, plain.get(column or "", []))


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) else None
