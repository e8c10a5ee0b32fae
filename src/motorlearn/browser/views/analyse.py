"""Analyse: choose windows, contrasts, a formula and learners, and run the study file."""

import re
from contextlib import suppress
from functools import partial
from itertools import combinations, count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nicegui import background_tasks, ui

from motorlearn.analysis.options import as_text
from motorlearn.browser.job import Job
from motorlearn.browser.views import charts, widgets
from motorlearn.browser.views.tab import Tab
from motorlearn.errors import InputError, flag_of
from motorlearn.models.catalogue import BY_NAME
from motorlearn.options import names
from motorlearn.runs.studies.figures import PLOTS
from motorlearn.runs.studies.result import StudyResult
from motorlearn.words import in_order, printable

USUAL = "the usual ones for this table"
MOST_OFFERED = 12  # groups or windows, whose pairs are listed; any other can be typed


class Analyse:
    def __init__(self, tab: Tab) -> None:
        self.tab, self.study = tab, tab.study
        self.means: list[charts.Series] = []
        self.groups: list[str] = []
        controls, shown = widgets.two_panes()
        with controls:
            widgets.heading("Windows")
            widgets.hint(
                "Drag across the curve, or add one here. Without any, the usual ones are used."
            )
            self.windows = ui.column().classes("w-full gap-2 empty:hidden")
            widgets.button("Add a window", partial(self._add, 1, 10))
            widgets.heading("Questions")
            self.contrasts = widgets.row()
            with widgets.row():
                formula = "; ".join(names(self.study.get("analyze", "formula", default=[])))
                widgets.text("Formula", formula, self._set_formula, "late ~ group * visit + age")
            self._learners_and_figures()
            with widgets.row():
                widgets.button("Run", self._run, is_main=True)
                widgets.button("Stop", self._stop)
                self.doing = ui.label().props("role=status")
            self.bar = ui.linear_progress(show_value=False).props("aria-label=Progress")
        with shown:
            description = "Each group's mean response by trial, with the windows"
            self.chart = charts.Chart(description, "Trial", "Response", "h-[38vh]")
            self.chart.on_drag(self._add)
            self.outcome = (
                ui.column().classes("w-full gap-2").props("role=region aria-label=Results")
            )
        self.timer = ui.timer(0.1, self._follow)
        self._show_windows()
        background_tasks.create(self._load(), context=self.outcome)

    async def _load(self) -> None:
        reading = self.tab.reading
        curves, message = await self.tab.attempt(lambda: reading.curves)
        if self.outcome.is_deleted:
            return
        if curves is None:
            widgets.problem(message)
            return
        self.means, self.groups = charts.mean_series(curves), in_order(curves["group"].unique())
        self.span = int(curves["trial"].min()), int(curves["trial"].max())
        self.chart.axis("y", name=charts.response_label(reading.trials, is_mean=True))
        self._show_windows()
        with suppress(InputError):
            if not self.tab.job and (self.study.results / "run.json").is_file():
                address = f"{self._address(self.study.results)}/report.html"
                ui.link("Open the report of the last run", address, new_tab=True)

    def _choose(self, *keys_and_value: Any) -> None:
        self.tab.choose(*keys_and_value)
        if self.tab.job and not self.tab.job.is_running:
            self._follow()

    def _windows(self) -> dict[str, str]:
        given = self.study.get("analyze", "windows", default={})
        return {name: as_text(trials) for name, trials in given.items()}

    def _add(self, first: float, last: float) -> None:
        windows, (low, high) = self._windows(), getattr(self, "span", (first, last))
        name = next(name for n in count(1) if (name := f"window{n}") not in windows)
        first, last = (min(max(round(end), low), high) for end in (first, last))
        self._choose("analyze", "windows", windows | {name: f"{first}:{last}"})
        self._show_windows()

    def _show_windows(self) -> None:
        pairs = [list(pair) for pair in self._windows().items()]

        def why_not(pair: list[str], name: str) -> str | None:
            if name.strip() != pair[0] and name.strip() in self._windows():
                return "Another window has this name."
            return "In a contrast, - means minus." if "-" in name and name != pair[0] else None

        def changed(pair: list[str], at: int, value: str | None) -> None:
            if value and (at or not why_not(pair, value)):
                self._rename(pair[0], pair[0] if at else value)
                pair[at] = value
                self._choose("analyze", "windows", dict(pairs))
                self._show_choices()

        def remove(pair: list[str]) -> None:
            self._rename(pair[0], None)
            self._choose("analyze", "windows", {a: b for a, b in pairs if a != pair[0]} or None)
            self._show_windows()

        with self.windows.clear():
            for number, pair in enumerate(pairs, 1):
                with (
                    widgets.row()
                    .classes("no-wrap")
                    .props(f"role=group aria-label='Window {number}'")
                ):
                    name = widgets.text("Name", pair[0], partial(changed, pair, 0))
                    name.validation = partial(why_not, pair)
                    widgets.text(
                        "Trials", pair[1], partial(changed, pair, 1), "last 20 of exposure 1"
                    )
                    widgets.button("Remove", partial(remove, pair))
        self._show_choices()

    def _rename(self, old: str, new: str | None) -> None:
        """The contrasts follow a window's name, and go with it."""
        sides = [
            text.split("-") for text in names(self.study.get("analyze", "contrasts", default=[]))
        ]
        kept = [
            [str(new) if s == old else s for s in own] for own in sides if new or old not in own
        ]
        self.study.set("analyze", "contrasts", ["-".join(own) for own in kept] or None)

    def _show_choices(self) -> None:
        windows = self._windows()
        numbered = ((n, re.fullmatch(r"\s*(\d+)\s*:\s*(\d+)\s*", t)) for n, t in windows.items())
        ranges = [(name, int(found[1]), int(found[2])) for name, found in numbered if found]
        self.chart.draw([*self.means, charts.spans(ranges, "rgba(230,159,0,0.25)")])
        kinds = ([*windows][:MOST_OFFERED], self.groups[:MOST_OFFERED])
        options = [f"{b}-{a}" for own in kinds for a, b in combinations(own, 2)]
        chosen = names(self.study.get("analyze", "contrasts", default=[]))
        with self.contrasts.clear():
            widgets.choice("Contrasts", options, list(chosen), self._set_contrasts, typed=True)

    def _set_contrasts(self, contrasts: list[str]) -> None:
        self._choose("analyze", "contrasts", contrasts or None)

    def _set_formula(self, text: str | None) -> None:
        formulas = [part.strip() for part in (text or "").split(";") if part.strip()]
        self._choose("analyze", "formula", formulas or None)

    def _learners_and_figures(self) -> None:
        fit = self.study.get("fit")
        models = [] if fit is None else list(names(fit.get("models") or [USUAL]))
        with widgets.row():
            widgets.choice(
                "Learners to fit", [USUAL, *BY_NAME], models, self._set_models, typed=True
            )
        self.permissions = ui.column().classes("empty:hidden")
        self._ask_permission(models)
        kinds = [*dict.fromkeys(one["kind"] for one in self.study.get("figure", default=[]))]
        with widgets.row():
            widgets.choice("Figures to save", [*PLOTS], kinds, self._set_figures)

    def _set_models(self, models: list[str]) -> None:
        fit = {
            key: value
            for key, value in self.study.get("fit", default={}).items()
            if key != "models"
        }
        fit |= {"trust_data": True} if self.study.get("analyze", "trust_data") else {}
        named = [name for name in models if name != USUAL]
        self.tab.permitted = [name for name in self.tab.permitted if name in named]
        self._choose("fit", fit | ({"models": named} if named else {}) if models else None)
        self._ask_permission(named)

    def _ask_permission(self, models: list[str]) -> None:
        with self.permissions.clear():
            for name in (name for name in models if ".py" in name):
                label = f"I have read {name} and trust it, so run its code"
                widgets.tick(label, name in self.tab.permitted, partial(self._permit, name))

    def _permit(self, name: str, is_permitted: bool | None) -> None:
        others = [other for other in self.tab.permitted if other != name]
        self.tab.permitted = [*others, name] if is_permitted else others

    def _set_figures(self, kinds: list[str]) -> None:
        kept = [one for one in self.study.get("figure", default=[]) if one["kind"] in kinds]
        new = [{"kind": k, "name": k} for k in kinds if all(one["kind"] != k for one in kept)]
        self._choose("figure", kept + new or None)

    def _run(self) -> None:
        tab = self.tab
        try:
            models = tab.models()
        except InputError as mistake:
            with self.outcome.clear():
                widgets.problem(tab.message(mistake))
            return
        if not (tab.job and tab.job.is_running) and tab.save():
            tab.job = Job(self.study.copy(), models)
            self.outcome.clear()
            self._follow()
            self.timer.activate()

    def _stop(self) -> None:
        if self.tab.job and self.tab.job.is_running:
            self.tab.job.stopped.set()

    def _follow(self) -> None:
        job = self.tab.job
        is_running = bool(job and job.is_running)
        self.bar.visible = is_running
        if job and is_running:
            self.doing.text = printable(
                job.doing + (f": {job.done} of {job.total}" if job.total else "…")
            )
            self.bar.value = job.done / max(job.total, 1)
            self.bar.props(**{"add" if not job.done else "remove": "indeterminate"})
            return
        self.timer.deactivate()
        if job:
            self.doing.text = "Finished." if job.result else "" if job.error else "Stopped."
            with self.outcome.clear():
                if job.error:
                    widgets.problem(self.tab.message(job.error))
                elif job.result:
                    self._show(job, job.result)

    def _address(self, results: Path) -> str:
        self.tab.folder.results.add(results)
        return f"results/{quote(self.tab.folder.name_of(results))}"

    def _show(self, job: Job, result: StudyResult) -> None:
        folder, results = self.tab.folder, job.study.results
        address = self._address(results)
        if job.is_outdated(self.study):
            widgets.problem("Something has been changed since these results. Run it again.")
        with widgets.row().classes("gap-4"):
            ui.link("Open the report", f"{address}/report.html", new_tab=True).classes(
                "font-medium"
            )
            for name in (figure["name"] for figure in result.run.options["figures"]):
                for file in (f"{name}.pdf", f"{name}.svg"):
                    ui.link(f"Save {file}", f"{address}/figures/{file}").props("download")
        widgets.sentences(map(folder.shortened, result.conclusion()))
        tables = {"Tests": result.analysis.tests, "What was analysed": result.summary()}
        if result.fit is not None:
            tables = {"Learners": result.fit.summary(), **tables}
        for name, table in tables.items():
            if table is not None and len(table):
                with widgets.folded(name, is_open=name == "Learners"):
                    widgets.table(table.dropna(axis=1, how="all"), name)
        study, out = folder.name_of(job.study.path), folder.name_of(results)
        widgets.hint(f"Saved in {out}. To repeat it: motorlearn run {study} {flag_of('out')} {out}")
