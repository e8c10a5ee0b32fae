"""The controls of the view Read, other than those for single columns."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from nicegui import ui

from motorlearn.browser.guesses import column_for, pattern_of, wide_patterns
from motorlearn.browser.views import widgets
from motorlearn.browser.views.columns import condition
from motorlearn.browser.views.tab import Tab
from motorlearn.browser.views.widgets import LABELS
from motorlearn.measures.settings import CHOICES
from motorlearn.options import names
from motorlearn.trials import FEEDBACK, Cells
from motorlearn.trials.times import SECONDS_IN

ARRAYS = {
    "a table, or vectors": {},
    "matrices of trials × people": {"axes": ["trial", "subject"]},
    "matrices of people × trials": {"axes": ["subject", "trial"]},
    "an element for each person": {"elements": ["subject"]},
    "an element for each person and trial": {"elements": ["subject", "trial"]},
}
SIZES = {"rotation": "the cursor's rotation", "perturbation": "the response that cancels it"}
IN_NAMES = {"subject": "person", "group": "group", "session": "session", "block": "block"}


class ReadingOptions:
    """A choice calls `changed`; or `reshaped`, if the other controls depend on it."""

    def __init__(self, tab: Tab, changed: Callable[[], Any], reshaped: Callable[[], Any]) -> None:
        self.tab, self.study, self.changed, self.reshaped = tab, tab.study, changed, reshaped

    def bound(self, *keys: str, reshapes: bool = False) -> tuple[Any, Callable[[Any], None]]:
        """The value at these keys, and the function that sets it."""

        def chosen(value: Any) -> None:
            self.tab.choose(*keys, None if value in ("", []) else value)
            (self.reshaped if reshapes else self.changed)()

        return self.study.get(*keys), chosen

    def layout(self, cells: Cells | None, part: tuple[str, list[str]]) -> None:
        of_file = partial(self.bound, "mapping", "file", reshapes=True)
        _, set_measure = self.bound("measure", reshapes=True)
        with widgets.row():
            kinds = {False: "a trial", True: "a sample of a movement"}
            are_samples = self.study.get("measure") is not None
            widgets.choice(
                "Each row is", kinds, are_samples, lambda x: set_measure({} if x else None)
            )
            if part[0]:
                key, choices = part
                widgets.choice(key.title(), choices, *of_file(key), typed=True, clearable=True)
        if part[0] == "variable" or self.study.get("read", "files")[0].endswith((".npy", ".npz")):
            self._arrays()
        if cells is not None and not are_samples:
            self._wide(cells)

    def names_of_files(self, files: list[str], cells: Cells | None) -> None:
        """In a file for each group, people's numbers may begin again."""
        path, set_path = self.bound("mapping", "file", "path", reshapes=True)

        def chosen(name: str | None) -> None:
            rule = self.study.get("mapping", "columns", "subject", "from")
            own = rule[-1] if isinstance(rule, list) else rule
            if not own and cells is not None and "{subject}" not in (path or ""):
                own = column_for("subject", cells.frame.columns)
            person = {"from": ["group", own] if name == "group" else own}
            is_in_rows = own and name != "subject"
            self.study.set("mapping", "columns", "subject", person if is_in_rows else None)
            set_path(pattern_of(files, name) if name else None)

        if len(files) > 1:
            now = next((name for name in IN_NAMES if pattern_of(files, name) == path), None)
            with widgets.row():
                widgets.choice("There is a file for each", IN_NAMES, now, chosen, clearable=True)

    def _arrays(self) -> None:
        layout, set_layout = self.bound("mapping", "file", reshapes=True)
        others = {k: v for k, v in (layout or {}).items() if k not in ("axes", "elements")}
        now = next((name for name, own in ARRAYS.items() if others | own == (layout or {})), None)
        with widgets.row():
            widgets.choice(
                "The arrays are", [*ARRAYS], now, lambda x: set_layout(others | ARRAYS[x])
            )

    def _wide(self, cells: Cells) -> None:
        wide, set_wide = self.bound("mapping", "wide")
        wide, columns = wide or {}, [*map(str, cells.frame.columns)]
        options = {p: f"{p.removesuffix('[0-9]*')}1, 2, 3…" for p in wide_patterns(columns)}
        options |= {"*": "all the others"} | {column: column for column in columns}

        def chosen(columns: list[str]) -> None:
            set_wide(wide | {"columns": columns} if columns else None)
            if not stacked.is_showing_popup:
                self.reshaped()

        def closed() -> None:
            if stacked.value != wide.get("columns", []):
                self.reshaped()

        with widgets.row():
            label = "Columns to stack, in a wide table"
            stacked = widgets.choice(label, options, wide.get("columns", []), chosen)
            stacked.on("popup-hide", closed)
            if wide:
                kinds = {"subject": "a person", "trial": "a trial"}
                _, set_names = self.bound("mapping", "wide", "names", reshapes=True)
                each = widgets.choice("Each is", kinds, wide.get("names", "subject"), set_names)
                each.classes("w-32", remove="flex-1")

    def rows_and_files(self, cells: Cells | None) -> None:
        with widgets.folded("Rows, columns and files to read"):
            if cells is not None:
                only, set_only = self.bound("mapping", "only")
                condition(cells, "Only the rows where", only or {}, set_only)
                ignored, set_ignored = self.bound("mapping", "file", "ignore")
                with widgets.row():
                    widgets.choice(
                        "Leave out these columns", cells.frame, ignored or [], set_ignored
                    )
            with widgets.row():
                header = self.bound("mapping", "file", "header_row", reshapes=True)
                widgets.figure("Row of the header", *header, kind=int)
                example = "{group}/P{subject}_day{session}.csv"
                widgets.text(
                    "The files' names say", *self.bound("mapping", "file", "path"), example
                )

    def schedule(self, tables: list[str]) -> None:
        is_used = self.study.get("mapping", "phases") or self.study.get("read", "join_schedule")
        with widgets.folded("The schedule, if the data do not hold it", bool(is_used)):
            paths = [self.study.relative(self.tab.folder.root / name) for name in tables]
            with widgets.row():
                joined = self.bound("read", "join_schedule")
                widgets.choice(LABELS["join_schedule"], paths, *joined, clearable=True)
            self._phases(ui.column().classes("w-full gap-2"))

    def _phases(self, place: ui.column) -> None:
        phases, set_phases = self.bound("mapping", "phases")
        phases = phases or []
        size = "perturbation" if any("perturbation" in phase for phase in phases) else "rotation"

        def changed(phase: dict[str, Any], key: str, value: Any) -> None:
            phase[key] = value or 0.0
            set_phases(phases)

        def ends(at: int, last: int | None) -> None:
            """Each phase begins where the one before it has ended."""
            phases[at]["trials"][1] = last or 1
            for number, (before, phase) in enumerate(pairwise(phases), 1):
                first = before["trials"][1] + 1
                phase["trials"][0], starts[number].text = first, f"From {first}"
            set_phases(phases)

        def replace_all(others: list[dict[str, Any]]) -> None:
            set_phases(others)
            self._phases(place)

        def renamed(new: str) -> None:
            replace_all([{new if key == size else key: x for key, x in p.items()} for p in phases])

        first, starts = phases[-1]["trials"][1] + 1 if phases else 1, []
        new = {"trials": [first, first + 39], size: 0.0, "feedback": "normal"}
        with place.clear():
            if phases:
                with widgets.row():
                    widgets.choice("The sizes are", SIZES, size, renamed)
            for at, phase in enumerate(phases):
                group = f"role=group aria-label='Phase {at + 1}'"
                with widgets.row().classes("no-wrap gap-1").props(group):
                    starts.append(ui.label(f"From {phase['trials'][0]}").classes("w-20"))
                    widgets.figure("To trial", phase["trials"][1], partial(ends, at), int)
                    widgets.figure("Size", phase.get(size), partial(changed, phase, size))
                    kind = partial(changed, phase, "feedback")
                    widgets.choice("Feedback", FEEDBACK, phase.get("feedback"), kind)
            with widgets.row():
                widgets.button("Add a phase", lambda: replace_all([*phases, new]))
                if phases:
                    widgets.button("Remove the last", lambda: replace_all(phases[:-1]))

    def reverse_phases(self) -> None:
        phases, set_phases = self.bound("mapping", "phases", reshapes=True)
        set_phases([{key: 0.0 - x if key in SIZES else x for key, x in p.items()} for p in phases])

    def measuring(self) -> None:
        with widgets.folded("How the movements are measured"):
            with widgets.row():
                for key, options in (("response", CHOICES["response"]), ("y_axis", ["up", "down"])):
                    widgets.choice(
                        LABELS[key], options, *self.bound("measure", key), clearable=True
                    )
            for key in ("cutoff", "threshold", "field"):
                with widgets.row():
                    widgets.figure(LABELS[key], *self.bound("measure", key))

    def preparation(self) -> None:
        of = partial(self.bound, "read")
        widgets.heading("Prepare")
        for key in ("flip", "wrap", "align_signs"):
            widgets.tick(LABELS[key], *of(key))
        widgets.tick(LABELS["trust_data"], self.study.get("analyze", "trust_data"), self.trust)
        baseline, set_baseline = of("subtract_baseline")
        baseline = ":".join(map(str, baseline)) if isinstance(baseline, list) else baseline
        with widgets.row():
            widgets.text(LABELS["subtract_baseline"], baseline, set_baseline, "auto, or 1:40")
            widgets.text(LABELS["response_unit"], *of("response_unit"), "°")
        rules, set_rules = of("exclude")
        examples = ["response > 3 SD from moving median of 5", "lost > 20%"]
        with widgets.row():
            rules = names(rules or [])
            widgets.choice(LABELS["exclude"], examples, rules, set_rules, typed=True)
        if isinstance(marks := self.study.get("read", "corrections"), list) and marks:
            with widgets.row():
                widgets.choice("Files of marks", marks, marks, self._set_corrections)
        with widgets.row():
            widgets.figure(LABELS["wild_limit"], *of("wild_limit"))
            widgets.figure(LABELS["cycle_means"], *of("cycle_means"), kind=int)
        with widgets.row():
            widgets.choice(LABELS["time_unit"], [*SECONDS_IN], *of("time_unit"), clearable=True)
            for key in ("missing_gap", "session_gap"):
                widgets.figure(LABELS[key], *of(key))

    def _set_corrections(self, files: list[str]) -> None:
        self.tab.choose("read", "corrections", files)
        self.reshaped()

    def trust(self, value: bool | None) -> None:
        for section in ("measure", "fit"):
            if self.study.get(section) is not None:
                self.tab.choose(section, "trust_data", value)
        self.tab.choose("analyze", "trust_data", value)
        self.changed()
