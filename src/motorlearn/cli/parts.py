"""The command `parts`."""

from functools import partial
from typing import Annotated

from typer import Option, Typer

import motorlearn
from motorlearn.cli import options
from motorlearn.cli.table_options import Read, reads_tables

app = Typer()


@app.command()
@reads_tables
def parts(
    read: Read,
    tables: options.Tables,
    out: options.OutFolder,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="The learner that gets the parts, or FILE.py:NAME. Give a second to ask what it "
            "adds to the first. [default: single-rate, two-rate]",
        ),
    ] = None,
    part: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A part; repeats. [default: trace, timed, saturating]"),
    ] = None,
    keep_outliers: options.KeepOutliers = False,
    skip_refit: Annotated[
        bool, Option("--skip-refit", help="Do not fit again without the rules for exclusion.")
    ] = False,
    trust_data: Annotated[
        bool, Option("--trust-data", help="Skip the check for slips in the table.")
    ] = False,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Say which parts a learner needs, such as a second rate, a trace or saturation."""
    from motorlearn.cli.terminal import run

    work = partial(
        motorlearn.parts,
        read(tables),
        model or None,
        part or None,
        keep_outliers=keep_outliers,
        skip_refit=skip_refit,
        trust_data=trust_data,
        seed=seed,
    )
    run("parts", work, out, tables, scheduler)
