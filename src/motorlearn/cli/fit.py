"""The commands `demo`, `models` and `fit`."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import motorlearn
from motorlearn.cli import options
from motorlearn.cli.keywords import with_keywords
from motorlearn.cli.table_options import Read, reads_tables
from motorlearn.fitting.options import FitOptions

app = Typer()


@app.command()
def demo(out: options.OutFolder = Path("demo-results"), seed: options.Seed = 0) -> None:
    """Run a whole analysis on simulated people."""
    from motorlearn.cli.terminal import run

    work = partial(motorlearn.demo, seed=seed)
    run("fit", work, out)


@app.command()
def models() -> None:
    """List each model, its parameters and the columns that it needs."""
    import pandas as pd

    from motorlearn.cli.terminal import console, show_table
    from motorlearn.models.parts import PARTS

    for name, rows in motorlearn.list_models().groupby("model", sort=False):
        first = rows.iloc[0]
        console().print(str(name), style="bold")
        console().print(first["summary"] + (f" Needs {first['needs']}." if first["needs"] else ""))
        ranges = [
            ("" if math.isnan(row.lower) else f"{row.lower:g} to {row.at_most or f'{row.upper:g}'}")
            + (" (held)" if row.held else "")
            for row in rows.itertuples()
        ]
        show_table(rows.assign(range=ranges)[["parameter", "unit", "range", "meaning"]])
        print()
    print("Add parts to a learner's name, in any order, as in two-rate+trace+gaussian.")
    show_table(
        pd.DataFrame((f"+{p.name}", p.summary) for p in PARTS.values()).set_axis(
            ["part", "what it adds"], axis=1
        )
    )


@app.command()
@reads_tables
@with_keywords(FitOptions)
def fit(
    read: Read,
    keywords: dict[str, Any],
    tables: options.Tables,
    out: options.OutFolder,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A learner, FILE.py:NAME, or 'all'; repeats. [default: those that suit the table]",
        ),
    ] = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit learners to each person, compare them, and write a report."""
    from motorlearn.cli.terminal import run

    work = partial(motorlearn.fit, read(tables), model or None, **keywords)
    run("fit", work, out, tables, scheduler)
