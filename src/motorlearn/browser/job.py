"""Run a study in a thread of its own, so that the page stays alive and can stop it."""

import threading
import weakref
from collections.abc import Sequence

from motorlearn.browser.marking import Marking
from motorlearn.browser.study import Study
from motorlearn.inference.executor import Executor
from motorlearn.interruption import Abandoned, run_until, stop_if_abandoned
from motorlearn.record import stamps_of
from motorlearn.runs.save import check_folder, save
from motorlearn.runs.studies.result import StudyResult
from motorlearn.runs.studies.steps import run_study

# Drawing a report sets matplotlib's style for the whole process.
_ONE_AT_A_TIME = threading.Lock()
_JOBS: "weakref.WeakSet[Job]" = weakref.WeakSet()


class Job:
    """It ends with a `result`, with an `error`, or stopped."""

    def __init__(self, study: Study, own_models: Sequence[str]) -> None:
        self.study, self._own_models = study, own_models
        self.doing, self.done, self.total = "Waiting for earlier work", 0, 0
        self.result: StudyResult | None = None
        self.error: Exception | None = None
        self._files: list[str] = []
        self._stamps: dict[str, tuple[int, int]] = {}
        self.stopped = threading.Event()
        _JOBS.add(self)
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self.result is None and self.error is None and not self.stopped.is_set()

    def is_outdated(self, study: Study) -> bool:
        """Whether a choice, a mark or the data have changed since it began."""
        then, now = ({**one.content, "page": None} for one in (self.study, study))
        return then != now or stamps_of(self._files) != self._stamps

    def _run(self) -> None:
        try:
            with _ONE_AT_A_TIME:
                self.result = run_until(self.stopped, self._work, self.study)
        except Abandoned:
            pass
        except Exception as error:
            self.error = error

    def _work(self, study: Study) -> StudyResult:
        self._report("Reading and analysing")
        check_folder(study.results, "run", [study.path])
        executor = Executor(progress=self._report)
        checked = study.checked()
        self._files = [*checked.read["files"], str(Marking.of(study).file)]
        self._stamps = stamps_of(self._files)
        result = run_study(checked, study.path, self._own_models, executor)
        stop_if_abandoned()
        self._report("Drawing the report")
        save(result, study.results)
        return result

    def _report(self, doing: str, done: int = 0, total: int = 0) -> None:
        self.doing, self.done, self.total = doing, done, total


def stop_all() -> None:
    for job in _JOBS:
        job.stopped.set()
