"""Run independent tasks, here or on a Dask cluster, and resume them after an interruption.

Each task carries its own seed, so no result depends on where or when it ran.
"""

import os
import pickle
import queue
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from motorlearn.caches import keep, name_for, read_kept
from motorlearn.inference.dask_cluster import on_dask
from motorlearn.interruption import run_until, stop_if_abandoned

Answer = TypeVar("Answer")
Progress = Callable[[str, int, int], None]
Finished = Generator[tuple[int, Any], None, None]


@dataclass(frozen=True)
class Executor:
    """Where long work runs. By default, on all the cores that this process may use.

    Attributes:
        scheduler: A Dask scheduler's address, or a `distributed.Client`.
        checkpoints: A folder of your own in which finished tasks are kept, so that the same call
            goes on where it was interrupted. `forget` removes them.
        progress: Called with what is being done, how many tasks are finished, and their number.
        worker_timeout: How many seconds to wait for a new worker once all of a scheduler's have
            gone. Workers that have yet to start, or are known to be queued, are always awaited.
    """

    scheduler: Any = None
    checkpoints: str | os.PathLike[str] | None = None
    progress: Progress | None = None
    worker_timeout: float = 60.0
    _kept: set[Path] = field(default_factory=set, init=False, repr=False, compare=False)

    def map(
        self, label: str, function: Callable[[Any], Answer], tasks: Sequence[Any]
    ) -> list[Answer]:
        """`function` of each task, in order. Both must be picklable."""
        files = self._checkpoints(function, tasks)
        self._kept.update(files)
        saved = ((n, read_kept(file)) for n, file in enumerate(files))
        answers = {n: pickle.loads(pickled) for n, pickled in saved if pickled}
        waiting = {n: task for n, task in enumerate(tasks) if n not in answers}
        self._report(label, len(answers), len(tasks))
        on_cluster = partial(on_dask, self.scheduler, self.worker_timeout)
        run = _in_threads if self.scheduler is None else on_cluster
        with closing(run(function, waiting)) as finished:
            for n, answer in finished:
                answers[n] = answer
                if files:
                    keep(files[n], answer)
                self._report(label, len(answers), len(tasks))
        return [answers[n] for n in range(len(tasks))]

    def forget(self) -> None:
        """Remove the checkpoints of the work that went through this executor."""
        while self._kept:
            with suppress(OSError):
                self._kept.pop().unlink()

    def _checkpoints(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Path]:
        if not self.checkpoints:
            return []
        names = [name_for((function, task)) for task in tasks]
        return [Path(self.checkpoints) / str(name) for name in names] if all(names) else []

    def _report(self, label: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(label, done, total)


def _in_threads(function: Callable[[Any], Any], tasks: Mapping[int, Any]) -> Finished:
    # A cluster job is given only a few of its machine's cores.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool, abandoned = ThreadPoolExecutor(cores), threading.Event()
    finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
    try:
        futures = {pool.submit(run_until, abandoned, function, t): n for n, t in tasks.items()}
        for future in futures:
            future.add_done_callback(finished.put)
        while futures:
            stop_if_abandoned()  # this may itself be within a task
            try:
                future = finished.get(timeout=0.2)  # on Windows, Ctrl-C does not end a wait
            except queue.Empty:
                continue
            yield futures.pop(future), future.result()
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)
