"""The commands `demo`, `models` and `fit`."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import motorlearn
from motorlearn.cli import options
from motorlearn.cli.table_options import Read, reads_tables
from motorlearn.errors import InputError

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
    from motorlearn.cli.terminal import console, show_table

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
    print("To let a learner generalise over targets, add +gaussian or +free: two-rate+gaussian.")
    print("To give negative errors another rate than positive ones, add +asymmetric.")
    print("To fit channel forces and displacements together, add +compliance.")


@app.command()
@reads_tables
def fit(
    read: Read,
    tables: options.Tables,
    out: options.OutFolder,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A learner, FILE.py:NAME, or 'all'; repeats. [default: those that suit the table]",
        ),
    ] = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="likelihood (the default), least-squares or hierarchical."),
    ] = None,
    fix: options.Fix = None,
    free: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Fit a held parameter, such as bias; repeats."),
    ] = None,
    bound: Annotated[
        list[str] | None, Option(metavar="NAME=LOW:HIGH", help="Narrow a parameter; repeats.")
    ] = None,
    mean: Annotated[
        bool | None,
        Option(
            "--mean/--each-person", help="Fit each group's mean curve, or not.", show_default=False
        ),
    ] = None,
    pool: Annotated[bool, Option("--pool", help="Fit one set of parameters to everyone.")] = False,
    split: Annotated[
        list[str] | None, Option(metavar="NAME", help="Contrast a parameter across --by; repeats.")
    ] = None,
    regress: Annotated[
        list[str] | None,
        Option(metavar="NAME=COLUMN", help="Relate a parameter to a column of numbers; repeats."),
    ] = None,
    share: Annotated[
        list[str] | None, Option(metavar="NAME", help="Tie a parameter in --split or --regress.")
    ] = None,
    by: Annotated[str, Option(metavar="COLUMN", help="The labels for --split.")] = "group",
    hold_out: Annotated[
        float | None, Option(metavar="SHARE", help="Also predict this last share of the trials.")
    ] = None,
    keep_outliers: options.KeepOutliers = False,
    trust_data: Annotated[
        bool, Option("--trust-data", help="Skip the checks of sign, unit and offset.")
    ] = False,
    noise: options.Noise = "habits",
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit learners to each person, compare them, and write a report."""
    from motorlearn.cli.terminal import run

    work = partial(
        motorlearn.fit,
        read(tables),
        model or None,
        method=method,
        fix=options.assignments("--fix", fix),
        free=free or (),
        bounds=options.ranges("--bound", bound),
        mean=mean,
        pool=pool,
        split=split or (),
        regress=_covariates(regress or []),
        share=share or (),
        by=by,
        hold_out=hold_out,
        keep_outliers=keep_outliers,
        trust_data=trust_data,
        noise=noise,
        seed=seed,
    )
    run("fit", work, out, tables, scheduler)


def _covariates(texts: list[str]) -> dict[str, list[str]]:
    """From ["rate=age", "rate=dose"] to {"rate": ["age", "dose"]}."""
    columns: dict[str, list[str]] = {}
    for text in texts:
        name, _, column = (part.strip() for part in text.partition("="))
        if not (name and column):
            raise InputError(f"--regress '{text}' is not understood. Write PARAMETER=COLUMN.")
        columns.setdefault(name, []).append(column)
    return columns
