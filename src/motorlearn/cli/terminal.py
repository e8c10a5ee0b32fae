"""Progress bars and closing tables. Users' text is never read as markup."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pandas as pd
import platformdirs
from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    Task,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Table
from rich.text import Text

from motorlearn import Executor, save
from motorlearn.result import Result
from motorlearn.runs.save import check_folder
from motorlearn.words import number, printable

FEWEST_FOR_PACE = 8  # finished tasks


def console() -> Console:
    # A log file has no edge at which to break a number.
    width = None if sys.stdout.isatty() else 160
    return Console(width=width, markup=False, highlight=False, emoji=False)


class _TimeLeft(ProgressColumn):
    """From the pace of the later half of the finished tasks, since the first ones also compile.

    Rich's own looks back for less time than a task may take.
    """

    def render(self, task: Task) -> Text:
        times = task.fields["times"]  # of the start, and of each finished task
        if len(times) <= FEWEST_FOR_PACE or task.finished:
            return Text()
        later = times[(len(times) - 1) // 2 :]
        pace = (later[-1] - later[0]) / (len(later) - 1)
        left = max(later[-1] + pace * (task.remaining or 0) - (task.elapsed or 0), 0)
        return Text(f"about {timedelta(seconds=round(left))} left")


@contextmanager
def working(scheduler: str | None = None) -> Iterator[Executor]:
    """An executor that shows its progress on a terminal, and resumes work that was interrupted."""
    errors = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        _TimeLeft(),
    )
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bars:
        tasks: dict[str, TaskID] = {}

        def report(label: str, done: int, total: int) -> None:
            # A label may come again for further work, which has its own clock.
            if label not in tasks or bars.tasks[tasks[label]].finished:
                tasks[label] = bars.add_task(label, times=[])
            task = bars.tasks[tasks[label]]
            task.fields["times"].append(task.elapsed)
            bars.update(task.id, completed=done, total=total)

        checkpoints = platformdirs.user_cache_path("motorlearn") / "unfinished"
        yield Executor(scheduler, checkpoints, report)


def run(
    command: str,
    work: Callable[..., Result],
    out: Path,
    inputs: Sequence[str | Path] = (),
    scheduler: str | None = None,
) -> None:
    """Check the folder, do long work on an executor, and keep its checkpoints until it is saved."""
    check_folder(out, command, inputs)
    with working(scheduler) as executor:
        result = work(executor=executor)
    finish(result, out)
    executor.forget()


def show_table(frame: pd.DataFrame) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name, column in frame.items():
        is_number = pd.api.types.is_numeric_dtype(column)
        heading = str(name).replace("_", "\n")
        table.add_column(heading, justify="right" if is_number else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        cells = (number(cell) if isinstance(cell, float) else str(cell) for cell in row)
        table.add_row(*map(printable, cells))
    console().print(table)


def finish(result: Result, out: Path) -> None:
    """Save the result, then say what it found and where the report is."""
    with Console(stderr=True).status("Drawing the report"):
        report = save(result, out)
    show_table(result.summary())
    print()
    print(*map(printable, result.as_text()), sep="\n")
    print(f"\nReport: {report.resolve()}")
