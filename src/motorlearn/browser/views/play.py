"""Play: move a learner's parameters and a schedule's lengths and gaps, and watch its states."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from nicegui import background_tasks, ui

from motorlearn.browser.playing import Playing, design_with, phases_of
from motorlearn.browser.views import charts, widgets
from motorlearn.browser.views.tab import Tab
from motorlearn.errors import InputError
from motorlearn.models.catalogue import BY_NAME
from motorlearn.planning.designs.design import BUILT_IN, load_design
from motorlearn.report.style import DATA
from motorlearn.trials import measured_response
from motorlearn.trials.exclusions.marks import included
from motorlearn.words import printable

OWN = "data"
FIRST = {"learner": "two-rate", "schedule": "spontaneous-recovery"}
GAPS = [0.5, 1, 2, 3, 4, 6, 8, 10, 14, 20, 30, 45, 60, 120]
PAUSES = [0, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 12 * 3600, 86400, 7 * 86400]
MOST_STATES = 8


class Play:
    def __init__(self, tab: Tab) -> None:
        self.tab, saved = tab, tab.study.get("page", default={}) if tab.is_open else {}
        self.chosen: dict[str, Any] = FIRST | ({"schedule": OWN} if tab.is_open else {}) | saved
        self.playing: Playing | None = None
        self.person: pd.DataFrame | None = None
        self._wanted = False
        self._task: asyncio.Task[None] | None = None
        controls, shown = widgets.two_panes()
        with controls:
            with widgets.row().classes("no-wrap"):
                learners = [*BY_NAME, *tab.permitted]
                widgets.choice(
                    "Learner", learners, self.chosen["learner"], self._set_learner, typed=True
                )
                schedules = ({OWN: "that of my data"} if tab.is_open else {}) | {
                    n: n for n in BUILT_IN
                }
                widgets.choice("Schedule", schedules, self.chosen["schedule"], self._set_schedule)
            self.sliders = ui.column().classes("w-full gap-0")
            self.phases = ui.column().classes("w-full gap-0")
        with shown:
            self.problem = ui.column().classes("w-full empty:hidden")
            self.curve = charts.Chart(
                "The simulated learner's curve", "Trial", "Response", "h-[46vh]"
            )
            self.states = charts.Chart("The learner's hidden states", "Trial", "State", "h-[34vh]")
            self.caption = widgets.hint("").props("role=status")
        self._prepare()

    def _keep(self, **changes: Any) -> None:
        self.chosen |= changes
        if self.tab.is_open:
            self.tab.choose(
                "page", {key: x for key, x in self.chosen.items() if x not in (None, {})}
            )

    def _set_learner(self, name: str | None) -> None:
        if name:
            self._keep(learner=name, parameters=None)
            self._prepare()

    def _set_schedule(self, name: str) -> None:
        self._keep(schedule=name, phases=None)
        self._prepare()

    def _reset(self) -> None:
        self._keep(parameters=None, phases=None)
        self._prepare()

    def _set_subject(self, name: str | None) -> None:
        if name:
            self._keep(subject=name)
            self._prepare()

    def _prepare(self) -> None:
        self.playing = None
        self._update()

    def _update(self) -> None:
        """While a curve is being worked out, only the latest wish waits."""
        self._wanted = True
        if self._task is None or self._task.done():
            self._task = background_tasks.create(self._work(), context=self.problem)

    async def _work(self) -> None:
        while self._wanted and not self.problem.is_deleted:
            self._wanted, before, chosen = False, self.playing, dict(self.chosen)
            playing, message = await self.tab.attempt(partial(self._set_up, before, chosen))
            curves = None
            if playing:
                curves, message = await self.tab.attempt(
                    partial(playing.curves, chosen.get("parameters") or {})
                )
            if self.problem.is_deleted or (self._wanted and self.playing is None):
                continue
            self.playing = playing
            if before is None:
                self._show_controls(playing)
            self.problem.clear()
            for chart in (self.curve, self.states):
                chart.element.classes(**{"add" if message else "remove": "opacity-20"})
            if playing and curves is not None:
                self._draw(playing, curves)
            else:
                widgets.problem(message)

    def _set_up(self, before: Playing | None, chosen: dict[str, Any]) -> Playing:
        name = chosen["learner"]
        if name in self.tab.permitted:
            name = self.tab.models()[self.tab.permitted.index(name)]
        elif ".py" in name.lower():
            raise InputError(
                f"{name} is a program, and runs only once you permit it under Analyse."
            )
        if chosen["schedule"] in BUILT_IN:
            design, self.person = design_with(chosen["schedule"], chosen.get("phases") or {}), None
            playing = before if before and before.schedule == design else Playing(design, name)
        elif before is None:
            trials = included(self.tab.reading.trials)
            self.people = [*trials["subject"].unique()]
            subject = chosen["subject"] if chosen.get("subject") in self.people else self.people[0]
            self.person = trials[trials["subject"] == subject].reset_index(drop=True)
            playing = Playing(self.person, name)
        else:
            playing = before
        playing.learner  # noqa: B018 (a learner that does not suit the schedule is refused here)
        return playing

    def _show_controls(self, playing: Playing | None) -> None:
        with self.sliders.clear():
            if playing:
                with widgets.row().classes("no-wrap pb-2"):
                    widgets.hint(playing.learner.summary).classes("flex-1")
                    widgets.button("Reset", self._reset)
            for parameter, usual, stops in playing.sliders() if playing else ():
                value = (self.chosen.get("parameters") or {}).get(parameter.name, usual)
                moved = partial(self._set_parameter, parameter.name)
                unit = "" if parameter.in_response_units else parameter.unit
                _slider(parameter.name, unit, stops, value, moved).tooltip(parameter.meaning)
        with self.phases.clear():
            if self.chosen["schedule"] in BUILT_IN:
                self._show_phases(self.chosen["schedule"])
            elif self.person is not None:
                with widgets.row().classes("pt-2"):
                    subject = self.person["subject"].iloc[0]
                    widgets.choice(
                        "Person", self.people, subject, self._set_subject, with_input=True
                    )

    def _show_phases(self, name: str) -> None:
        widgets.heading("The schedule").classes("pt-2")
        widgets.hint(load_design(name).summary).classes("pb-2")
        for phase in phases_of(name):
            own = (self.chosen.get("phases") or {}).get(phase.name, {})
            lengths = np.ceil(phase.trials * np.arange(1, 61) / 20)
            sliders: dict[str, Any] = {"trials": (lengths, phase.trials, "")}
            if phase.gap:
                sliders |= {"gap": (np.array(GAPS), float(np.mean(phase.gap)), "s")}
                sliders |= {"pause": (np.array(PAUSES), phase.pause, "s")}
            for key, (stops, usual, unit) in sliders.items():
                label = f"{phase.name}: {'pause before it' if key == 'pause' else key}"
                moved = partial(self._set_phase, phase.name, key)
                _slider(label, unit, np.r_[stops, usual], own.get(key, usual), moved)

    def _set_parameter(self, name: str, value: float) -> None:
        self._keep(parameters=(self.chosen.get("parameters") or {}) | {name: value})
        self._update()

    def _set_phase(self, name: str, key: str, value: float) -> None:
        phases = self.chosen.get("phases") or {}
        own = phases.get(name, {}) | {key: int(value) if key == "trials" else value}
        self._keep(phases=phases | {name: own})
        self._update()

    def _draw(self, playing: Playing, curves: pd.DataFrame) -> None:
        trial, output = curves["trial"], playing.learner.outputs[0]
        series = [
            charts.line(f"{playing.learner.name} (simulated)", trial, curves[output], width=2.2),
            charts.schedule_series(curves),
        ]
        if (person := self.person) is not None and output == "response":
            name = person["subject"].iloc[0]
            series.append(charts.dots(name, person["trial"], measured_response(person), DATA))
        self.curve.axis("y", name=printable(output.replace("_", " ").capitalize()))
        self.curve.draw(series)
        states = [name for name in curves if name.startswith("state_")]
        shown = states[:: -(-len(states) // MOST_STATES) or 1]
        self.states.element.set_visibility(bool(states))
        self.states.draw(
            charts.line(name.removeprefix("state_"), trial, curves[name], index + 1)
            for index, name in enumerate(shown)
        )
        noise = (
            "with its noise, from which it learns" if playing.learner.explores else "without noise"
        )
        some = f" {len(shown)} of its {len(states)} states are shown." if shown != states else ""
        self.caption.text = f"The learner is simulated {noise}. Nothing here is fitted.{some}"


def _slider(
    label: str, unit: str, stops: np.ndarray, value: float, moved: Callable[[float], Any]
) -> ui.row:
    stops = np.unique(np.r_[stops, value])

    def slid(event: Any) -> None:
        shown.text = described(stops[int(event.value)])
        slider.props["label-value"] = shown.text
        moved(float(stops[int(event.value)]))

    def described(value: float) -> str:
        return f"{value:.5g} {unit}".strip()

    with widgets.row().classes("no-wrap") as row:
        name = ui.label(printable(label)).classes("w-44 shrink-0 truncate")
        slider = ui.slider(
            min=0, max=len(stops) - 1, value=int(stops.searchsorted(value)), on_change=slid
        )
        slider.props(f"dense aria-labelledby={name.html_id}").classes("flex-1 py-1")
        shown = ui.label(described(value)).classes("w-20 shrink-0 tabular-nums")
    return row
