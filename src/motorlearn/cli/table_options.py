"""The options for reading a trial table, which every command that takes one shares."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import motorlearn
from motorlearn.cli import options
from motorlearn.cli.keywords import Command, replacing

# `motorlearn.read` with the user's options filled in.
Read = Callable[..., Any]


def _reader(
    mapping: Annotated[
        Path | None,
        Option("--map", metavar="FILE", help="A mapping, for tables in a lab's own form."),
    ] = None,
    join_schedule: Annotated[
        Path | None, Option(metavar="FILE", help="A table of conditions, joined by trial.")
    ] = None,
    flip: Annotated[bool, Option("--flip", help="Reverse the sign of every response.")] = False,
    wrap: Annotated[bool, Option("--wrap", help="Bring angles between -180 and 180.")] = False,
    wild_limit: Annotated[
        float | None,
        Option(metavar="SIZE", help="Exclude responses beyond this, in place of the usual rule."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        Option(
            metavar="RULE",
            help='Exclude trials or people, as in "rt > 1", "hit == no", "response > 3 SD from '
            'moving median of 5", "lost > 20%" or "subject == s3". Repeat it for more.',
        ),
    ] = None,
    corrections: options.Corrections = None,
    no_corrections: options.NoCorrections = False,
    subtract_baseline: Annotated[
        str | None,
        Option(
            metavar="TRIALS",
            help="Subtract each person's mean per target in these trials: FIRST:LAST, a block's "
            "name, or auto for those before the first perturbation.",
        ),
    ] = None,
    align_signs: Annotated[
        bool, Option("--align-signs", help="Reverse people whose first perturbation is negative.")
    ] = False,
    time_unit: Annotated[
        str | None, Option(metavar="UNIT", help="Of time and iti: ms, s, min, h or days.")
    ] = None,
    missing_gap: Annotated[
        float | None, Option(metavar="SECONDS", help="Fill unknown gaps within a session.")
    ] = None,
    session_gap: Annotated[
        float | None, Option(metavar="SECONDS", help="Fill unknown gaps between sessions.")
    ] = None,
    cycle_means: Annotated[
        int | None, Option(metavar="N", help="Average every N trials into one row.")
    ] = None,
    response_unit: Annotated[
        str | None, Option(metavar="TEXT", help="The responses' unit, for axes and sentences.")
    ] = None,
) -> Read:
    """Its parameters are those keywords of `read` that are options."""
    given = locals()
    given["corrections"] = options.corrections(corrections, given.pop("no_corrections"))
    return functools.partial(motorlearn.read, **given)


def reads_tables(command: Command) -> Command:
    """Replace a command's parameter `read` with the options that make it."""
    flags = inspect.signature(_reader).parameters

    def read(given: dict[str, Any]) -> Read:
        reader = _reader(**{name: given[name] for name in flags})
        return functools.partial(reader, keep_outliers=given.get("keep_outliers", False))

    return replacing(command, "read", flags.values(), read)
