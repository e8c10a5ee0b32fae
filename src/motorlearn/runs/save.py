"""`save`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from motorlearn.csv_files import schema_of
from motorlearn.errors import InputError
from motorlearn.record import Run, table_hash
from motorlearn.result import Result, Saved
from motorlearn.runs.entries import TABLE, describe
from motorlearn.runs.kinds import result_class
from motorlearn.runs.writing import Content, Destination

# The usual figures of the commands that take long, whose names a user's own files might have.
FIGURES = {
    "fit": ("learning-curve", "comparison", "estimates-1", "states-1", "people-1", "residuals"),
    "parts": ("parts", "combinations"),
    "recover": ("confusion", "recovery-1"),
    "plan": ("power", "schedules", "estimates", "search"),
}


def save(result: Result | pd.DataFrame, out: str | os.PathLike[str]) -> Path:
    """Write a result into a folder, or a table to a CSV file; whole, or not at all.

    Only files that motorlearn wrote, and that nobody has edited since, are replaced.

    Returns:
        The path of the report, or of the table.
    """
    out = Path(out)
    if isinstance(result, pd.DataFrame):
        check_file(out)
        run = Run.on(result, result.attrs.get("command", "save"), {})
        save_table(result, out, replace(run, repeat=result.attrs.get("repeat", [])), {})
        return out
    tables: dict[str, Content] = {f"{name}.csv": table for name, table in result.tables().items()}
    if saved := result.saved:
        _require_unchanged(result, saved)
        files = {name: (tables | saved.files)[name] for name in saved.record["outputs"]}
        Destination(out).write(files, result.run, saved.record)
    else:
        files = tables | result.other_files()
        described, parts = describe(result, files)
        entries = {
            "findings": result.findings(),
            "in_short": result.in_short(),
            "result": described,
        }
        Destination(out).write(files | parts | _report(result), result.run, entries)
    return out / "report.html"


def save_table(table: pd.DataFrame, out: Path, run: Run, others: Mapping[str, Content]) -> None:
    entries = {"result": {TABLE: out.name, **schema_of(table)}}
    Destination.beside(out).write({out.name: table, **others}, run, entries)


def _report(result: Result) -> dict[str, str | bytes]:
    from motorlearn.report.page import render  # matplotlib is slow to import, and tables need none

    return render(result)


def _require_unchanged(result: Result, saved: Saved) -> None:
    tables = result.tables()
    for name, digest in saved.table_hashes.items():
        if table_hash(tables[name]) != digest:
            raise InputError(
                f"The table `{name}` was changed after it was loaded, so the report would no "
                "longer describe it. Save that table on its own, or load the result again."
            )


def check_folder(out: Path, command: str, inputs: Sequence[str | Path] = ()) -> None:
    """Refuse, before long work, a folder that this kind of result could not be saved in."""
    destination = Destination(out)
    tables = [f"{name}.csv" for name in result_class(command).table_names()]
    # Which figures a run draws depends on its data, so all that it might replace are checked.
    figures = [f"figures/{name}.svg" for name in FIGURES.get(command, ())]
    names = [*tables, "report.html", *figures, *destination.earlier_outputs()]
    destination.check(dict.fromkeys(names), inputs, command)


def check_file(out: Path, inputs: Sequence[str | Path] = ()) -> None:
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out}: tables are written as CSV. Give a file name that ends in .csv.")
    Destination.beside(out).check([out.name], inputs)


def save_trials(conversion: Result, out: Path, draw: bool) -> Path:
    """Write a conversion's table and, if asked, a page in a folder beside it, which is given."""
    folder = f"{out.stem}-picture"
    drawn = {f"{folder}/{name}": file for name, file in _report(conversion).items()} if draw else {}
    save_table(conversion.tables()["trials"], out, conversion.run, drawn)
    return out.parent / folder / "report.html"
