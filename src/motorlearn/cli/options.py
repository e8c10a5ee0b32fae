"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from motorlearn.errors import InputError

Tables = Annotated[
    list[Path],
    Argument(metavar="TABLE...", help="One or more trial tables, or a public study's name."),
]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder for the results.")]
OutFile = Annotated[Path, Option("--out", metavar="FILE", help="The CSV file to write.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same numbers.")]
KeepOutliers = Annotated[bool, Option("--keep-outliers", help="Do not exclude wild reaches.")]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="NAME",
        help="A learner, FILE.py:NAME, or 'all'; repeats. [default: single-rate, two-rate]",
    ),
]
USUAL_MODELS = ("single-rate", "two-rate")
Noise = Annotated[
    str,
    Option(metavar="NAME", help="habits, as real people have; or simple, the textbook likelihood."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler, not on this machine.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A parameter's value; repeats.")
]


def assignments(option: str, texts: list[str] | None) -> dict[str, float]:
    """From ["rate=0.2"] to {"rate": 0.2}."""
    return {name: value for name, (value,) in _parsed(option, texts, "NAME=VALUE").items()}


def ranges(option: str, texts: list[str] | None) -> dict[str, tuple[float, float]]:
    """From ["rate=0:0.5"] to {"rate": (0, 0.5)}."""
    return {name: (a, b) for name, (a, b) in _parsed(option, texts, "NAME=LOW:HIGH").items()}


def _parsed(option: str, texts: list[str] | None, form: str) -> dict[str, list[float]]:
    parsed = {}
    for text in texts or []:
        name, _, value = (part.strip() for part in text.partition("="))
        try:
            numbers = [float(part) for part in value.split(":")]
        except ValueError:
            numbers = []
        if len(numbers) != form.count(":") + 1:
            raise InputError(f"{option} '{text}' is not understood. Write {form}, with numbers.")
        if name in parsed:
            raise InputError(f"{option} gives '{name}' twice. Give it once.")
        parsed[name] = numbers
    return parsed


def _columns(option: str, texts: list[str] | None) -> dict[str, list[str]]:
    """From ["rate=age", "rate=dose"] to {"rate": ["age", "dose"]}."""
    columns: dict[str, list[str]] = {}
    for text in texts or []:
        name, _, column = (part.strip() for part in text.partition("="))
        if not (name and column):
            raise InputError(f"{option} '{text}' is not understood. Write PARAMETER=COLUMN.")
        columns.setdefault(name, []).append(column)
    return columns


def _windows(option: str, texts: list[str] | None) -> dict[str, str]:
    windows: dict[str, str] = {}
    for text in texts or []:
        name, equals, trials = (part.strip() for part in text.partition("="))
        if not equals or name in windows:
            raise InputError(f"{option} {text}: give each window its own name, as in late=81:100.")
        windows[name] = trials
    return windows


# What reads an option, by the form of its value.
PARSERS: dict[str, Callable[[str, Any], Any]] = {
    "NAME=VALUE": assignments,
    "NAME=LOW:HIGH": ranges,
    "NAME=COLUMN": _columns,
    "NAME=TRIALS": _windows,
}


Corrections = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Marks from `motorlearn open`. [default: corrections.csv, if it is beside the data]",
    ),
]
NoCorrections = Annotated[
    bool, Option("--no-corrections", help="Do without the marks from `motorlearn open`.")
]


def corrections(file: Path | None, without: bool) -> Path | bool:
    if file and without:
        raise InputError("Give either --corrections or --no-corrections.")
    return file or not without
