"""The command `reproduce`."""

from functools import partial
from typing import Annotated

from typer import Argument, Typer

import motorlearn
from motorlearn.cli import options

app = Typer()


@app.command()
def reproduce(
    out: options.OutFolder,
    name: Annotated[
        str | None,
        Argument(help="kording-2006, huang-shadmehr-2007 or real-people. [default: all]"),
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Test the claims of the two papers behind motorlearn, on their models and on real people."""
    from motorlearn.cli.terminal import run

    work = partial(motorlearn.reproduce, name, seed=seed)
    run("reproduce", work, out)
