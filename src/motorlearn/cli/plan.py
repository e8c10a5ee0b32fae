"""The command `plan`."""

from functools import partial
from typing import Annotated

from typer import Option, Typer

import motorlearn
from motorlearn.cli import options
from motorlearn.cli.analyze import named_windows
from motorlearn.cli.simulate import ChannelsOnly, Schedule, design_or_table
from motorlearn.cli.table_options import Read, reads_tables

app = Typer()

Like = Annotated[
    str | None,
    Option(metavar="STUDY|DIR", help="Take people from a public study, or from a saved fit."),
]


@app.command()
@reads_tables
def plan(
    read: Read,
    schedule: Schedule,
    out: options.OutFolder,
    model: Annotated[
        list[str], Option(metavar="NAME", help="A learner. Repeat it to tell learners apart.")
    ],
    estimate: Annotated[
        str | None, Option(metavar="NAME", help="Estimate this parameter in each person.")
    ] = None,
    difference: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="See this difference between groups.")
    ] = None,
    window: Annotated[
        list[str] | None,
        Option(metavar="NAME=TRIALS", help="Plan for this window, as analyze takes it; repeats."),
    ] = None,
    contrast: Annotated[
        list[str] | None, Option(metavar="A-B", help="Plan for this contrast; repeats.")
    ] = None,
    analysis: Annotated[
        list[str] | None, Option(metavar="NAME", help="Plan for triplets or learning_index.")
    ] = None,
    cycle_length: Annotated[
        int | None, Option(min=1, metavar="N", help="Trials per cycle. [default: one per target]")
    ] = None,
    bin_size: Annotated[
        int | None, Option(min=1, metavar="N", help="Trials per bin of the index. [default: 32]")
    ] = None,
    like: Like = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="PHASE.KEY=LOW:HIGH", help="What the search may change; repeats."),
    ] = None,
    minutes: Annotated[
        float | None, Option(metavar="N", help="One person's budget. [default: the design's]")
    ] = None,
    settings: options.Settings = None,
    ranges: Annotated[
        list[str] | None,
        Option("--range", metavar="NAME=LOW:HIGH", help="A parameter's true range; repeats."),
    ] = None,
    fix: options.Fix = None,
    channels_only: ChannelsOnly = None,
    noise: options.Noise = "habits",
    power: Annotated[float, Option(metavar="SHARE", help="The power wanted.")] = 0.8,
    most_people: Annotated[int, Option(metavar="N", help="The largest study or group.")] = 100,
    candidates: Annotated[int, Option(metavar="N", help="Designs to try.")] = 360,
    simulations: Annotated[int, Option(metavar="N", help="People who judge a schedule.")] = 320,
    studies: Annotated[int, Option(metavar="N", help="Studies that confirm a size.")] = 100,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Find how many people a study needs, and which schedule serves it best."""
    from motorlearn.cli.terminal import run
    from motorlearn.results.writing import Destination

    if vary:
        Destination(out).check(["design.toml"], [schedule])
    work = partial(
        motorlearn.plan,
        design_or_table(schedule, read),
        model,
        estimate=estimate,
        difference=options.assignments("--difference", difference),
        windows=named_windows(window or []),
        contrasts=contrast or (),
        analyses=analysis or (),
        cycle_length=cycle_length,
        bin_size=bin_size,
        like=like,
        vary=options.ranges("--vary", vary),
        minutes=minutes,
        parameters=options.assignments("--set", settings),
        ranges=options.ranges("--range", ranges),
        fix=options.assignments("--fix", fix),
        channels_only=channels_only,
        noise=noise,
        power=power,
        most_people=most_people,
        candidates=candidates,
        simulations=simulations,
        studies=studies,
        seed=seed,
    )
    run("plan", work, out, [schedule], scheduler)
