"""The page's frame: the choice of data, and one view at a time."""

from collections.abc import Callable
from typing import Any

from nicegui import background_tasks, ui

from motorlearn import datasets
from motorlearn.browser.folder import Folder
from motorlearn.browser.guesses import guessed
from motorlearn.browser.study import Study
from motorlearn.browser.views import widgets
from motorlearn.browser.views.analyse import Analyse
from motorlearn.browser.views.inspect import Inspect
from motorlearn.browser.views.play import Play
from motorlearn.browser.views.read import Read
from motorlearn.browser.views.tab import Tab
from motorlearn.report.style import COLOURS
from motorlearn.trials import names_dataset

VIEWS: dict[str, Callable[[Tab], Any]] = {
    "Read": Read,
    "Inspect": Inspect,
    "Analyse": Analyse,
    "Play": Play,
}
STYLE = """
.nicegui-content { height: calc(100vh - 56px); padding: 8px 12px; }
.nicegui-link { color: var(--q-primary); }
.nicegui-expansion-content { gap: 8px; padding: 8px; }
:is(.q-btn, .q-tab, .q-item, .q-checkbox, a, .q-slider *):focus-visible {
    outline: 2px solid #000 !important; outline-offset: -2px; }
"""
WELCOME = (
    "Choose your data above: a file, the files of a folder, a study file or a public study. "
    "To meet the learners without any data, go to Play."
)


def page(folder: Folder) -> None:
    ui.colors(primary=COLOURS[0])
    ui.add_css(STYLE)
    ui.echart({}).set_visibility(False)  # the browser loads the charts while data are chosen
    frame = _Frame(folder)
    background_tasks.create(frame.open(folder.latest), context=frame.body)


class _Frame:
    def __init__(self, folder: Folder) -> None:
        self.tab, self.wanted = Tab(folder, lambda text: self.saved.set_text(text)), folder.latest
        with ui.header().classes("h-14 py-0 items-center no-wrap bg-white text-black border-b"):
            ui.label("motorlearn").classes("text-lg font-medium").props("role=heading aria-level=1")
            data = widgets.choice("Data", self._sources(), folder.latest, self.open, typed=True)
            data.classes("max-w-md")
            with ui.tabs().props("no-caps") as self.views:
                for name in VIEWS:
                    ui.tab(name)
            self.views.set_value("Read")
            self.views.on_value_change(self.show)
            self.saved = widgets.hint("").props("role=status").classes("flex-1 text-right")
        self.body = ui.element().classes("w-full h-full")

    def _sources(self) -> dict[str, str]:
        public = {name: f"{name} (public study)" for name in datasets.names()}
        return self.tab.folder.sources() | public

    async def open(self, name: str | None) -> None:
        tab, self.wanted = self.tab, name
        tab.is_open, message = False, ""
        if name:
            with self.body.clear():
                ui.label("Reading…").props("role=status")
            study, message = await tab.attempt(lambda: Study.at(tab.folder, name))
            if study and self.wanted == name:
                tab.begin(study)
                tab.folder.latest = name
                await self._guess_if_need_be(study)
        if self.wanted != name:
            return
        if message:
            with self.body.clear():
                widgets.problem(message)
        else:
            self.show()

    async def _guess_if_need_be(self, study: Study) -> None:
        tab, reading = self.tab, self.tab.reading
        if study.on_disk or names_dataset(study.get("read", "files")[0]):
            return
        if (await tab.attempt(lambda: reading.trials))[1]:
            sections, _ = await tab.attempt(lambda: guessed(reading.checked.read["files"][0]))
            if sections and tab.reading is reading:
                study.set("measure", sections.get("measure"))
                study.set("mapping", sections.get("mapping") or None)
                tab.is_guessed = "mapping" in study.content
                tab.read_again()

    def show(self) -> None:
        with self.body.clear():
            if self.tab.is_open or self.views.value == "Play":
                VIEWS[str(self.views.value)](self.tab)
            else:
                widgets.sentences([WELCOME])
