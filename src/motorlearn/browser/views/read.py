"""Read: say what each column is, and see at once what comes of it."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from nicegui import background_tasks, ui

from motorlearn.browser.guesses import parts_of
from motorlearn.browser.reading import Reading
from motorlearn.browser.views import charts, widgets
from motorlearn.browser.views.columns import Columns, controls_for
from motorlearn.browser.views.reading_options import ReadingOptions
from motorlearn.browser.views.tab import Tab
from motorlearn.browser.views.widgets import LABELS
from motorlearn.conversion.result import Conversion
from motorlearn.errors import listing
from motorlearn.options import names
from motorlearn.screening.doubt import Doubt
from motorlearn.trials import names_dataset
from motorlearn.trials.exclusions.rules import Comparison

# The option of `read` that mends each kind of doubt, if it is everyone's.
REMEDIES: dict[str, tuple[str, Any]] = {
    "sign": ("flip", True),
    "wrap": ("wrap", True),
    "offset": ("subtract_baseline", "auto"),
}
GUESSED = "These began as guesses. Check each of them, and that the curve follows the perturbation."
MARKS_ABOVE = (
    "There is a corrections.csv above the folder that you opened, and the page cannot read it. "
    "If it has marks for these data, start `motorlearn open` on that folder."
)
TWO_UNITS = (
    "The perturbation does not seem to be in the responses' unit. A fit would have to estimate or "
    "assume the factor between them. If you know it, give it as “Times” under "
    "“More” beside the perturbation, so that a perfect response equals the perturbation."
)
WILD = (
    "Measured responses that lie so far from their neighbours that the curve and the analyses "
    "leave them out too"
)
FIRST_ROWS = 8
FEW = 0.2  # a doubt about a larger share of the people is about the table, and not about them


class Read:
    def __init__(self, tab: Tab) -> None:
        self.tab, self.options = tab, ReadingOptions(tab, self.redraw, self.rebuild)
        self.controls, shown = widgets.two_panes()
        with shown:
            self.doubts = ui.column().classes("w-full gap-2 empty:hidden")
            description = "Each group's mean response by trial, with the perturbation"
            self.chart = charts.Chart(description, "Trial", "Response", "h-[38vh]")
            self.found = ui.column().classes("w-full gap-1").props("aria-live=polite")
            self.rows = ui.column().classes("w-full gap-1")
        self._round, self._is_drawn = 0, asyncio.Event()
        self.rebuild()

    def redraw(self) -> None:
        self._round += 1
        self.chart.element.classes("opacity-40")
        background_tasks.create(self._draw(self.tab.reading, self._round), context=self.found)

    def rebuild(self) -> None:
        self.redraw()
        self._built_from = self.tab.reading
        background_tasks.create(self._build(self.tab.reading), context=self.controls)

    async def _draw(self, reading: Reading, own: int) -> None:
        """The curve comes first, since in a large study the check takes longer."""

        def is_wanted() -> bool:
            return own == self._round and not self.found.is_deleted

        curves, message = await self.tab.attempt(
            lambda: reading.first_curves if is_wanted() else None
        )
        if not is_wanted():
            return
        self._is_drawn.set()
        self.doubts.clear()
        self.found.clear()
        self.chart.element.classes(remove="opacity-40").set_visibility(curves is not None)
        if curves is not None:
            self.chart.axis("y", name=charts.response_label(reading.trials, is_mean=True))
            self.chart.draw(charts.mean_series(curves))
            widgets.hint("Checking the table…")
            await asyncio.sleep(0.05)  # so that the curve is sent before the work resumes
            conversion, message = await self.tab.attempt(partial(_checked, reading))
            if conversion and is_wanted():
                self._describe(conversion, reading)
        if message and is_wanted():
            self.found.clear()
            with self.doubts:
                widgets.problem(message)
                widgets.hint(controls_for(message, self.tab.study.get("measure") is not None))

    def _describe(self, conversion: Conversion, reading: Reading) -> None:
        with self.doubts:
            if reading.is_in_two_units and not conversion.doubts:
                widgets.problem(TWO_UNITS)
            for doubt in conversion.doubts:
                with widgets.warning():
                    widgets.sentences(
                        [f"Check {doubt.column}: {doubt.cause} ({listing(doubt.people)})."]
                    )
                    with widgets.row():
                        widgets.hint(doubt.remedy).classes("flex-1")
                        for label, mend in self._remedies(doubt, len(conversion.people)):
                            widgets.button(label, mend)
        if conversion.design is not None:
            phases = _first_phases(conversion.design)
            self.chart.draw([*charts.mean_series(reading.curves), *phases])
        with self.found.clear():
            if not conversion.doubts:
                ui.label("The check for slips found nothing.").classes("font-medium")
            if self.tab.folder.has_marks_above:
                widgets.problem(MARKS_ABOVE)
            lines = conversion.conclusion()
            doubts = {f"Check {doubt}" for doubt in conversion.doubts}
            widgets.sentences(self.tab.folder.shortened(x) for x in lines if x not in doubts)
            if wild := reading.screened["excluded"].sum() - conversion.people["excluded"].sum():
                widgets.sentences([f"{WILD}: {wild:,}. Inspect marks them."])
            with widgets.folded("The first person's phases"):
                widgets.table(conversion.phases, "Phases")

    def _remedies(self, doubt: Doubt, people: int) -> Iterator[tuple[str, Callable[[], None]]]:
        def mend(key: str, value: Any) -> None:
            self.tab.choose("read", key, value)
            self.rebuild()

        study = self.tab.study
        if doubt.kind == "sign" and study.get("mapping", "phases"):
            yield "Reverse the phases' sizes", self.options.reverse_phases
        if doubt.kind in REMEDIES and (doubt.kind != "sign" or len(doubt.people) > people / 2):
            key, value = REMEDIES[doubt.kind]
            is_set = bool(study.get("read", key))
            label = f"Undo “{LABELS[key]}”" if is_set else LABELS[key]
            yield label, partial(mend, key, None if is_set else value)
        elif 0 < len(doubt.people) <= people * FEW:
            rules = names(study.get("read", "exclude", default=[]))
            rule = str(Comparison("subject", "==", doubt.people))
            yield "Exclude these people", partial(mend, "exclude", [*rules, rule])

    async def _build(self, reading: Reading) -> None:
        await self._is_drawn.wait()
        await asyncio.sleep(0.05)
        tab, options = self.tab, self.options
        cells, _ = await tab.attempt(lambda: reading.cells)
        files, _ = await tab.attempt(lambda: reading.checked.read["files"])
        part, _ = await tab.attempt(lambda: parts_of(files[0]) if files else None)
        if self.controls.is_deleted or self._built_from is not reading:
            return
        with self.controls.clear():
            if not names_dataset(tab.study.get("read", "files")[0]):
                widgets.heading(LABELS["mapping"])
                if tab.is_guessed:
                    widgets.hint(GUESSED)
                options.layout(cells, part or ("", []))
                options.names_of_files(files or [], cells)
                if cells is not None:
                    Columns(tab, cells, self.redraw)
                options.rows_and_files(cells)
                options.schedule(tab.folder.tables())
            if tab.study.get("measure") is not None:
                options.measuring()
            options.preparation()
        with self.rows.clear():
            if cells is not None:
                widgets.heading(f"The first rows of {tab.folder.shortened(cells.source)}")
                widgets.table(cells.frame, "The first rows", FIRST_ROWS)


def _checked(reading: Reading) -> Conversion:
    """With all else that takes long, so that describing it does not."""
    _ = reading.curves, reading.is_in_two_units
    return reading.conversion


def _first_phases(design: pd.DataFrame) -> list[charts.Series]:
    """The first person's, shaded in turn. Only those with room for it are named."""
    own = design[design["subject"] == design["subject"].iloc[0]].head(200)
    has_room = own["last_trial"] - own["first_trial"] > own["last_trial"].max() / 16
    ranges = [
        *zip(own["kind"].where(has_room, ""), own["first_trial"], own["last_trial"], strict=True)
    ]
    shades = ("rgba(0,0,0,0)", "rgba(0,0,0,0.06)")
    return [charts.spans(ranges[n::2], shade) for n, shade in enumerate(shades)]
