"""The `motorlearn` command: arguments in, files out.

Commands import the library inside their functions, so that `--help` answers at once.
"""

import atexit
import gc
import io
import logging
import os
import sys
from contextlib import suppress
from importlib import metadata
from typing import Annotated

import typer

from motorlearn.cli import (
    analyze,
    convert,
    datasets,
    fit,
    league,
    measure,
    open,
    parts,
    plan,
    reproduce,
    run,
    simulate,
)
from motorlearn.errors import InputError, naming_flags
from motorlearn.interruption import tasks_are_running

INTERRUPTED = 130  # the status into which Typer turns Ctrl-C

app = typer.Typer(
    help="Fit, compare and plan with models of motor adaptation that know about time.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (
    open,
    datasets,
    convert,
    analyze,
    fit,
    parts,
    league,
    run,
    plan,
    reproduce,
    simulate,
    measure,
):
    app.add_typer(group.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"motorlearn {metadata.version('motorlearn')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Leave the cores to our own threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and traced programs are millions of lasting objects. Python would go through them
    # again and again in search of garbage, and once more as it exits.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
    # Matplotlib does well without its cache of fonts, and would say so in every run.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a subject's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with naming_flags():
            app(prog_name="motorlearn")
    except InputError as mistake:
        print(f"Error: {mistake}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as stop:
        # Python would wait for the abandoned tasks, and one that is being compiled cannot stop.
        if stop.code == INTERRUPTED and tasks_are_running():
            with suppress(OSError):
                sys.stdout.flush()
                sys.stderr.flush()
            os._exit(INTERRUPTED)
        raise
