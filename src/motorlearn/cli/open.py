"""The command `open`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import motorlearn

app = Typer()


@app.command("open")
def open_page(
    path: Annotated[
        Path,
        Argument(metavar="[PATH]", help="A folder, a data file, a study file or a public study."),
    ] = Path(),
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the page's address, and open nothing.")
    ] = False,
) -> None:
    """Read, inspect and analyse a study on a page in your browser."""
    motorlearn.open(path, browser=not no_browser)
