"""Inspect: from the groups' curves to a person and a trial, and the marks that are made there."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from nicegui import background_tasks, events, ui

from motorlearn.browser import marking
from motorlearn.browser.inspection import Inspection
from motorlearn.browser.reading import Reading
from motorlearn.browser.views import charts, widgets
from motorlearn.browser.views.tab import Tab
from motorlearn.browser.views.traces import Traces
from motorlearn.errors import InputError
from motorlearn.report.style import COLOURS, DATA
from motorlearn.trials.exclusions.corrections import EXCLUDE, MOVE
from motorlearn.trials.io.files import holds_corrections
from motorlearn.words import counted, printable

KEYS = "Keys: ← → trial, ↑ ↓ person, X exclude the trial, P exclude the person, U undo."
KEYS_OF_ONSET = " Set the onset with a click or with , and . and move it there with O."
REASONS = ["false start", "wrong target", "tracking lost", "blink", "did not follow instructions"]
DETAILS = ["response", "reaction_time", "latency", "duration", "peak_speed", "gain"]
UNITS = {"reaction_time": " s", "latency": " s", "duration": " s", "target": "°"}
# These may tell the group.
OF_SCHEDULE = ["feedback", "target", "perturbation", "clamp_error", "block"]
LEAVE_FIELD = "(event) => event.target.blur()"
STALE = "Some marks no longer match the data. Nothing runs until they do, or are removed."
PREPARED = (
    "This table was saved with exclusions, a subtracted baseline or cycle means, so it is too late "
    "to exclude more. Mark the file that it was made from."
)
NUDGE = 0.01  # seconds
MOST_LISTED, MOST_OTHERS = 100, 300


class Inspect:
    def __init__(self, tab: Tab) -> None:
        self.tab, (self.controls, self.shown) = tab, widgets.two_panes()
        self.controls.classes("!w-[22rem] outline-none").props("tabindex=-1")
        self.marks = pd.DataFrame()
        background_tasks.create(self._load(), context=self.shown)

    @property
    def is_blind(self) -> bool:
        return self.tab.study.get("page", "hide_groups", default=False)

    async def _load(self) -> None:
        tab, loading = self.tab, object()
        self._loading = loading
        widgets.hint("Reading every trial…")
        found, message = tab.inspection, ""
        if found is None:
            found, message = await tab.attempt(partial(Inspection.of, tab.study.copy()))
        reading = tab.reading
        self.reasons, _ = await tab.attempt(lambda: reading.reasons)
        if self.shown.is_deleted or self._loading is not loading:
            return
        self.shown.clear()
        if found is None:
            widgets.problem(message)
            return
        self.data = tab.inspection = found
        self.names = found.names(self.is_blind)
        subject, trial = tab.place or ("", 0)
        self.subject = subject if subject in self.names else next(iter(self.names))
        self.trial = trial
        self._build()
        self._show_marks()

    def _build(self) -> None:
        has_paths, label = (
            self.data.paths is not None,
            partial(charts.response_label, self.data.table),
        )
        height = "h-[26vh]" if has_paths else "h-[43vh]"
        self.everyone = charts.Chart(
            "Mean curves, and everyone on this trial", "Trial", label(True), height
        )
        self.everyone.on_click(self._to_nearest_person)
        self.person = charts.Chart("This person's responses", "Trial", label(), height)
        self.person.on_click(lambda trial, _: self.go(self.subject, trial))
        self.person.allow_zoom()
        self.traces = Traces(self.data.table, self._set_onset) if has_paths else None
        with self.controls:
            widgets.tick(
                "Hide the groups and names while marking", self.is_blind, self._hide_groups
            )
            with widgets.row().classes("no-wrap"):
                self.who = widgets.choice(
                    "Person", self.names, self.subject, self._chosen, with_input=True
                )
                self.which = widgets.figure("Trial", None, self._typed, int).classes("max-w-24")
            self.details = ui.label().props("role=status").classes("min-h-16 w-full break-words")
            self.reason = (
                ui.input("Reason", autocomplete=REASONS).props(widgets.LOOK).classes("w-full")
            )
            with widgets.row():
                widgets.button("Exclude the trial", self.exclude_trial)
                widgets.button("Exclude the person", self.exclude_person)
                widgets.button("Undo", self.undo)
            with widgets.row() as onsets:
                self.onset = ui.number("Onset (s)", on_change=self._show_onset, step=NUDGE, min=0)
                self.onset.props(widgets.LOOK).classes("w-32")
                widgets.button("Move the onset", self.move_onset)
            onsets.set_visibility(has_paths)
            widgets.hint(
                KEYS + KEYS_OF_ONSET * has_paths + " Enter leaves a field. The wheel zooms."
            )
            self.refusal = ui.column().classes("w-full empty:hidden")
            self.listed = ui.column().classes("w-full gap-1").props("role=region aria-label=Marks")
        for field in (self.reason, self.which, self.onset):
            field.on("keydown.enter", js_handler=LEAVE_FIELD)
        self.who.on("popup-hide", js_handler="() => document.activeElement.blur()")
        ui.keyboard(self._pressed, ignore=["input", "textarea"])
        # While the bar of views has the focus, it keeps the arrow keys for itself.
        ui.run_javascript(f"getHtmlElement({self.controls.id}).focus()")

    def _hide_groups(self, value: bool | None) -> None:
        self.tab.choose("page", "hide_groups", value)
        self.tab.place = None  # or the person who was shown would be known
        self.controls.clear()
        self.shown.clear()
        background_tasks.create(self._load(), context=self.shown)

    def _pressed(self, event: events.KeyEventArguments) -> None:
        modifiers = event.modifiers
        if not event.action.keydown or modifiers.ctrl or modifiers.meta or modifiers.alt:
            return
        moves: dict[str, Callable[[], Any]] = {
            "arrowleft": partial(self._step, -1),
            "arrowright": partial(self._step, 1),
            "arrowup": partial(self._turn, -1),
            "arrowdown": partial(self._turn, 1),
            ",": lambda: self._set_onset((self.onset.value or 0) - NUDGE),
            ".": lambda: self._set_onset((self.onset.value or 0) + NUDGE),
        }
        marks = {
            "x": self.exclude_trial,
            "p": self.exclude_person,
            "o": self.move_onset,
            "u": self.undo,
        }
        # A key that is held down steps on, and marks only once.
        if action := (moves if event.action.repeat else moves | marks).get(event.key.name.lower()):
            action()

    def _step(self, by: int) -> None:
        trials = self.rows["trial"].to_numpy()
        self.go(
            self.subject, trials[np.clip(trials.searchsorted(self.trial) + by, 0, len(trials) - 1)]
        )

    def _turn(self, by: int) -> None:
        people = list(self.names)
        self.go(people[(people.index(self.subject) + by) % len(people)], self.trial)

    def _chosen(self, subject: str | None) -> None:
        if subject is not None and subject != self.subject:
            self.go(subject, self.trial)

    def _typed(self, trial: int | None) -> None:
        if trial is not None and trial != self.trial:
            self.go(self.subject, trial)

    def _to_nearest_person(self, trial: float, response: float) -> None:
        rows = self._on_trial(round(trial))
        if len(rows := rows[~np.isnan(self.data.turned[rows])]):
            nearest = rows[np.abs(self.data.turned[rows] - response).argmin()]
            self.subject = self.marked["subject"].iloc[nearest]
        self.go(self.subject, trial)

    def _on_trial(self, trial: int) -> np.ndarray:
        return np.flatnonzero(self.marked["trial"].to_numpy() == trial)

    def go(self, subject: str, trial: float) -> None:
        """To the person's nearest trial."""
        self.rows = rows = self.marked.iloc[self.data.rows[subject]]
        place = int(np.abs(rows["trial"].to_numpy() - trial).argmin())
        now = rows.iloc[place]
        self.subject, self.trial = self.tab.place = subject, int(now["trial"])
        self.who.value, self.which.value = subject, self.trial
        names = DETAILS + OF_SCHEDULE * (not self.is_blind)
        cells = {name: widgets.cell_text(now[name]) for name in names if name in now}
        facts = ", ".join(
            f"{name.replace('_', ' ')} {text}{UNITS.get(name, '')}"
            for name, text in cells.items()
            if text
        )
        state = f" Excluded: {now['exclusion_reason'] or 'in the data'}." if now["excluded"] else ""
        self.details.text = printable(f"{self.names[subject]}, trial {self.trial}: {facts}.{state}")

        others, turned = self._on_trial(self.trial)[:MOST_OTHERS], self.data.turned
        own = turned[self.data.rows[subject][place]]
        self.everyone.draw(
            [
                *self.means,
                charts.dots(
                    "each person", np.full(len(others), self.trial), turned[others], DATA, 6
                ),
                charts.dots("this person", [self.trial], [own], "#000000", 12, "diamond"),
            ]
        )
        kept, gone = rows[~rows["excluded"]], rows[rows["excluded"]]
        # At the edge, so that they do not squeeze the rest.
        at_edge = gone["response"].fillna(0).clip(kept["response"].min(), kept["response"].max())
        self.person.draw(
            [
                charts.dots("responses", kept["trial"], kept["response"], COLOURS[0]),
                charts.dots("excluded", gone["trial"], at_edge, COLOURS[1], 9, "triangle"),
                *([] if self.is_blind else [charts.schedule_series(rows)]),
                charts.dots(
                    "this trial", [self.trial], [now["response"]], "#000000", 12, "diamond"
                ),
                charts.upright(self.trial),
            ]
        )
        if self.traces:
            path, target = self.data.path(self.data.rows[subject][place], self.is_blind)
            found = self.traces.show(path, target, now.get("extent", np.nan))
            self.onset.value = self.moved.get((subject, self.trial), found)
            self._show_onset()

    def _set_onset(self, seconds: float) -> None:
        self.onset.value = round(max(seconds, 0), 3)

    def _show_onset(self) -> None:
        if self.traces:
            self.traces.propose(self.onset.value)

    def exclude_trial(self) -> None:
        self._mark(EXCLUDE, self.trial)

    def exclude_person(self) -> None:
        self._mark(EXCLUDE, None)

    def move_onset(self) -> None:
        if self.traces:
            self._mark(MOVE, self.trial, self.onset.value)

    def undo(self) -> None:
        if self.tab.own_marks:
            self._remove(self.tab.own_marks[-1])
        else:
            with self.refusal.clear():
                widgets.problem(
                    "This tab has nothing to undo. “Remove” takes away an earlier mark."
                )

    def _mark(self, action: str, trial: int | None, onset: float | None = None) -> None:
        reason = (self.reason.value or "").strip()

        def write() -> None:
            if self.data.is_prepared:
                raise InputError(PREPARED)
            if action == EXCLUDE and not reason:
                self.reason.run_method("focus")
                raise InputError("Give the reason first. It stays for the next marks.")
            if action == MOVE and not (self.traces and self.traces.holds(onset)):
                raise InputError("Give an onset within this trial's recording.")
            if action == EXCLUDE and self._is_marked(trial):
                raise InputError("This is excluded already.")
            mark = {"subject": self.subject, "trial": trial, "action": action, "onset": onset}
            mark |= {"reason": reason if action == EXCLUDE else "", "blind": self.is_blind}
            mark["fingerprint"] = self.data.fingerprints.of(self.subject, trial)
            self.tab.own_marks.append(self.data.marking.add(mark, self.marks))

        self._change(write, action == MOVE)

    def _is_marked(self, trial: int | None) -> bool:
        marks = self.marks[~self.marks["stale"] & (self.marks["action"] == EXCLUDE)]
        trials = marks["trial"][marks["subject"] == self.subject]
        return bool(trials.isna().any() or (trials == trial).any())

    def _remove(self, mark: marking.Mark) -> None:
        def write() -> None:
            marking.remove(mark)
            self.tab.own_marks = [m for m in self.tab.own_marks if not marking.is_same(m, mark)]
            if not mark.get("stale") and mark["subject"] in self.names:
                self.subject = mark["subject"]
                self.trial = self.trial if pd.isna(mark["trial"]) else mark["trial"]

        self._change(write, mark["action"] == MOVE or bool(mark.get("stale") and self.traces))

    def _change(self, write: Callable[[], None], measures_again: bool) -> None:
        """The file is written before the page shows the mark."""
        tab = self.tab
        self.refusal.clear()
        try:
            write()
        except InputError as mistake:
            with self.refusal:
                widgets.problem(tab.message(mistake))
        if holds_corrections(file := self.data.marking.file):
            for study in (tab.study, self.data.study):
                study.take_marks_from(file)
            tab.reading = Reading(tab.study.copy())
            tab.save()
            if measures_again:
                background_tasks.create(self._measure_again(), context=self.shown)
        self._show_marks()

    async def _measure_again(self) -> None:
        tab, made = self.tab, self.tab.reading
        tab.inspection, self._measuring = None, made
        found, _ = await tab.attempt(partial(Inspection.of, made.study))
        if found and self._measuring is made and not self.shown.is_deleted:
            self.data = tab.inspection = found
            self._show_marks()

    def _show_marks(self) -> None:
        try:
            marks = self.marks = self.data.marks()
        except InputError as mistake:
            self.controls.clear()
            with self.shown.clear():
                widgets.problem(self.tab.message(mistake))
            return
        self.marked = self.data.marked(marks, self.reasons)
        moved = marks[~marks["stale"] & (marks["action"] == MOVE)]
        self.moved = moved.set_index(["subject", "trial"])["onset"].to_dict()
        self.means = charts.mean_series(self.data.curves(self.marked, self.is_blind), False)
        if self.is_blind:  # the side to which someone adapts may tell their group
            self.marked = self.marked.assign(response=self.data.turned)
        with self.listed.clear():
            file = self.tab.folder.name_of(self.data.marking.file)
            widgets.heading(f"{counted(len(marks), 'mark')} in {printable(file)}")
            if marks["stale"].any():
                widgets.problem(STALE)
            latest = marks[::-1].sort_values("stale", ascending=False, kind="stable")
            for mark in latest.head(MOST_LISTED).to_dict("records"):
                with widgets.row().classes("no-wrap"):
                    widgets.hint(text := self._described(mark)).classes("flex-1")
                    remove = widgets.button("Remove", partial(self._remove, mark)).props("size=sm")
                    remove.props["aria-label"] = printable(f"Remove {text}")
        self.go(self.subject, self.trial)

    def _described(self, mark: Any) -> str:
        who = self.names.get(mark["subject"], "Someone" if self.is_blind else mark["subject"])
        where = who if pd.isna(mark["trial"]) else f"{who}, trial {mark['trial']}"
        what = f"onset at {mark['onset']:g} s" if mark["action"] == MOVE else mark["reason"]
        return f"{where}: {what}" + " (no longer matches)" * mark["stale"]
