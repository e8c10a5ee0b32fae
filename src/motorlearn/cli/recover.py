"""The command `recover`."""

from functools import partial
from typing import Annotated

from typer import Argument, Option, Typer

import motorlearn
from motorlearn.cli import options
from motorlearn.cli.plan import Like
from motorlearn.cli.simulate import ChannelsOnly

app = Typer()


@app.command()
def recover(
    schedule: Annotated[str, Argument(help="A trial table, a design file or a design's name.")],
    out: options.OutFolder,
    model: options.Models = None,
    subjects: Annotated[int, Option(metavar="N", help="People to simulate per model.")] = 100,
    settings: options.Settings = None,
    like: Like = None,
    fix: options.Fix = None,
    channels_only: ChannelsOnly = None,
    noise: options.Noise = "habits",
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Simulate people and refit them, to see what a schedule can recover."""
    from motorlearn.cli.terminal import run

    work = partial(
        motorlearn.recover,
        schedule,
        model or options.USUAL_MODELS,
        options.assignments("--set", settings),
        like=like,
        fix=options.assignments("--fix", fix),
        channels_only=channels_only,
        noise=noise,
        subjects=subjects,
        seed=seed,
    )
    run("recover", work, out, [schedule], scheduler)
