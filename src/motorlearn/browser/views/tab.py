"""What one tab of the browser holds. Tabs share only the files."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from nicegui import run

from motorlearn.browser.folder import Folder
from motorlearn.browser.inspection import Inspection
from motorlearn.browser.job import Job
from motorlearn.browser.marking import Mark
from motorlearn.browser.reading import Reading
from motorlearn.browser.study import Study
from motorlearn.browser.views.widgets import LABELS
from motorlearn.errors import InputError, naming_controls
from motorlearn.words import printable

T = TypeVar("T")
ON_THE_PAGE = (
    "Say what each column is under Read. If each person has a column, choose “Columns to stack”. "
    "If the file does not hold the perturbation, add its phases under “The schedule”."
)
OF_READING = ("read", "mapping", "measure")


@dataclass
class Tab:
    folder: Folder
    say: Callable[[str], Any]  # where the choices were saved, or why they were not
    study: Study = field(init=False)
    reading: Reading = field(init=False)
    is_open: bool = False
    is_guessed: bool = False
    inspection: Inspection | None = None
    place: tuple[str, int] | None = None  # the subject and the trial that are being inspected
    own_marks: list[Mark] = field(default_factory=list)  # which this tab may undo
    permitted: list[str] = field(default_factory=list)  # the study's own models
    job: Job | None = None

    def begin(self, study: Study) -> None:
        if self.job:
            self.job.stopped.set()
        self.study, self.is_open, self.is_guessed = study, True, False
        self.place, self.own_marks, self.permitted, self.job = None, [], [], None
        self.read_again()
        self.say(f"From {self.folder.name_of(study.path)}" if study.on_disk else "")

    def read_again(self) -> None:
        self.reading, self.inspection = Reading(self.study.copy()), None

    def choose(self, *keys_and_value: Any) -> None:
        self.study.set(*keys_and_value)
        if keys_and_value[0] in OF_READING:
            self.read_again()
        self.save()

    def save(self) -> bool:
        try:
            self.study.save()
        except InputError as mistake:
            self.say(f"Not saved: {self.message(mistake)}")
            return False
        self.say(f"Saved in {self.folder.name_of(self.study.path)}")
        return True

    def models(self) -> list[str]:
        """The paths of those that the user has permitted."""
        paths = [str(self.study.path.parent / name) for name in self.permitted]
        for path in paths:
            self.folder.inside(path.rpartition(".py")[0] + ".py")
        return paths

    async def attempt(self, work: Callable[[], T]) -> tuple[T | None, str]:
        """The answer, or else the message. The page goes on meanwhile, and whatever happens."""
        try:
            return await run.io_bound(naming_controls(LABELS)(work)), ""
        except Exception as error:
            return None, self.message(error)

    def message(self, error: Exception) -> str:
        if not isinstance(error, InputError):
            logging.getLogger("motorlearn").error("The page met a fault.", exc_info=error)
            return printable(f"This is a fault in motorlearn, and the terminal has more: {error!r}")
        # The page has no sections, and has its controls in place of a mapping to copy.
        cause = error.__cause__ if isinstance(error.__cause__, InputError) else error
        text, _, mapping = str(cause).partition("\n\n")
        text = f"{text.rpartition('. ')[0] or text}. {ON_THE_PAGE}" if mapping else text
        return printable(self.folder.shortened(text))
