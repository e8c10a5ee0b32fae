"""Controls and text, in one look. Users' text only ever becomes a label, a value or a cell."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd
from nicegui import ui

from motorlearn.words import number, printable

# The controls, by the keyword that they set, so that messages can name them.
LABELS = {
    "mapping": "What the columns are",
    "flip": "Reverse every response",
    "wrap": "Wrap angles to ±180°",
    "align_signs": "Make everyone's first perturbation positive",
    "wild_limit": "Exclude responses beyond",
    "subtract_baseline": "Subtract a baseline",
    "cycle_means": "Average cycles of so many trials",
    "exclude": "Rules for exclusion",
    "time_unit": "Unit of time",
    "missing_gap": "Unknown gaps (s)",
    "session_gap": "Session gaps (s)",
    "response_unit": "Unit of the response",
    "trust_data": "The data are right as they are",
    "join_schedule": "A file with the schedule",
    "schedule": "A file with the schedule",
    "y_axis": "The gaze's y points",
    "response": "Take as the response",
    "field": "Field at a perturbation of 1 (N·s/m)",
    "cutoff": "Filter's cutoff (Hz)",
    "threshold": "Onset at this share of peak speed",
}
LOOK = "dense outlined hide-bottom-space"
TYPING = "debounce=600"  # milliseconds without a key, after which what was typed counts
Changed = Callable[[Any], Any]


def heading(text: str) -> ui.label:
    return ui.label(text).classes("text-base font-medium").props("role=heading aria-level=2")


def hint(text: str) -> ui.label:
    return ui.label(printable(text)).classes("text-xs text-gray-700 break-words max-w-full")


def sentences(lines: Iterable[str]) -> None:
    for line in lines:
        ui.label(printable(line)).classes("break-words max-w-full")


def warning() -> ui.column:
    look = "w-full gap-1 p-2 border-l-4 border-[#D55E00] bg-orange-50"
    return ui.column().classes(look).props("role=alert")


def problem(text: str) -> None:
    with warning():
        sentences([text])


def button(text: str, clicked: Callable[[], Any], is_main: bool = False) -> ui.button:
    look = "unelevated" if is_main else "outline"
    return ui.button(text, on_click=clicked).props(f"dense no-caps padding='2px 10px' {look}")


def row() -> ui.row:
    return ui.row().classes("w-full items-center gap-2")


def choice(
    label: str,
    options: Iterable[Any],
    value: Any,
    changed: Changed,
    typed: bool = False,
    **more: Any,
) -> ui.select:
    """A list as its `value` allows several. What is chosen is always among the options."""
    is_many = isinstance(value, list)
    names = dict(options) if isinstance(options, Mapping) else {one: str(one) for one in options}
    chosen = value if is_many else [] if value is None else [value]
    names |= {one: str(one) for one in chosen if one not in names}
    control = ui.select(
        {one: printable(name) for one, name in names.items()},
        label=printable(label),
        value=value,
        multiple=is_many,
        new_value_mode="add-unique" if typed else None,
        on_change=lambda event: changed(event.value),
        **more,
    )
    return control.props(f"{LOOK} options-dense" + " use-chips" * is_many).classes(
        "flex-1 min-w-24"
    )


def text(label: str, value: str | None, changed: Changed, example: str = "") -> ui.input:
    """Empty text is None."""
    control = ui.input(label, value=value or "", placeholder=example)
    control.on_value_change(lambda event: changed(event.value.strip() or None))
    return control.props(f"{LOOK} {TYPING}").classes("flex-1 min-w-24")


def figure(label: str, value: float | None, changed: Changed, kind: type = float) -> ui.number:
    control = ui.number(label, value=value)
    control.on_value_change(
        lambda event: changed(None if event.value is None else kind(event.value))
    )
    return control.props(f"{LOOK} {TYPING} step=any").classes("flex-1 min-w-20")


def tick(label: str, value: bool | None, changed: Changed) -> ui.checkbox:
    """No tick is None."""
    control = ui.checkbox(printable(label), value=bool(value))
    return control.on_value_change(lambda event: changed(event.value or None)).props("dense")


def folded(label: str, is_open: bool = False) -> ui.expansion:
    return (
        ui.expansion(label, value=is_open)
        .props("dense duration=0")
        .classes("w-full border border-gray-300 rounded")
    )


def table(frame: pd.DataFrame, name: str, most_rows: int = 200, most_columns: int = 60) -> None:
    """Cells are keyed by their place, since NiceGUI would run a key that begins with a colon."""
    frame = frame.iloc[:most_rows, :most_columns]
    columns = [
        {"name": f"c{at}", "field": f"c{at}", "label": printable(str(header)), "align": "left"}
        for at, header in enumerate(frame)
    ]
    rows = [
        {"place": place} | {f"c{at}": cell_text(cell) for at, cell in enumerate(cells)}
        for place, cells in enumerate(frame.itertuples(index=False))
    ]
    shown = ui.table(columns=columns, rows=rows, row_key="place").classes("w-full max-h-96")
    shown.props(f"dense flat bordered wrap-cells hide-no-data role=region aria-label='{name}'")


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return number(cell)
    return "" if cell is None or cell is pd.NA else printable(str(cell)[:120])


def two_panes() -> tuple[ui.column, ui.column]:
    """Controls on the left and what they show on the right, each of which scrolls by itself."""
    with ui.row().classes("w-full h-full gap-4 no-wrap"):
        pane = "h-full overflow-y-auto no-wrap gap-2 p-1 *:shrink-0"
        controls = ui.column().classes(f"{pane} w-[30rem] 2xl:w-[34rem] shrink-0")
        return controls, ui.column().classes(f"{pane} flex-1 min-w-0")
