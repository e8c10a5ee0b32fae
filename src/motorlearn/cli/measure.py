"""The commands `measure`, `reach` and `saccade`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import motorlearn
from motorlearn.cli import options
from motorlearn.cli.keywords import with_keywords
from motorlearn.cli.simulate import Schedule, Subjects, design_or_table
from motorlearn.cli.table_options import Read, reads_tables
from motorlearn.measures.settings import MeasureSettings

app = Typer()


@app.command()
@with_keywords(MeasureSettings)
def measure(
    keywords: dict[str, Any],
    samples: Annotated[
        list[Path], Argument(metavar="SAMPLES...", help="Tables of samples, or EyeLink ASC files.")
    ],
    out: options.OutFile,
    mapping: Annotated[
        Path | None, Option("--map", metavar="FILE", help="How your columns become ours.")
    ] = None,
    schedule: Annotated[
        Path | None, Option(metavar="FILE", help="A trial table to join by subject and trial.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Also draw the trajectories, in this folder.")
    ] = None,
    corrections: options.Corrections = None,
    no_corrections: options.NoCorrections = False,
) -> None:
    """Measure reaches or saccades from raw samples, and write a row per trial."""
    from motorlearn.measures.result import describe
    from motorlearn.runs.save import check_file, check_folder

    inputs = [path for path in (*samples, mapping, schedule) if path]
    check_file(out, inputs)
    keywords["corrections"] = options.corrections(corrections, no_corrections)
    if report is None:
        table, page = motorlearn.measure(samples, mapping, schedule=schedule, **keywords), None
    else:
        if out.resolve().is_relative_to(report.resolve()):
            raise motorlearn.InputError(f"{out} lies in the report's folder. Put it beside it.")
        check_folder(report, "measure", inputs)
        result = motorlearn.trajectories(samples, mapping, schedule=schedule, **keywords)
        table, page = result.measures, motorlearn.save(result, report)
    motorlearn.save(table, out)
    if "simulated" in table and table["simulated"].any():
        print("These data are simulated.")
    print(*describe(table), *table.attrs["notes"], f"Table: {out.resolve()}", sep="\n")
    print(f"Report: {page.resolve()}" if page else "Check it by eye with --report DIR.")


@app.command()
@reads_tables
def reach(
    read: Read,
    schedule: Schedule,
    model: Annotated[str, Option(metavar="NAME", help="The learner.")],
    out: options.OutFile,
    settings: options.Settings = None,
    subjects: Subjects = None,
    seed: options.Seed = 0,
    task: Annotated[
        str, Option(metavar="field|rotation", help="What the perturbation is.")
    ] = "field",
    rate: Annotated[float, Option(metavar="HZ", help="Samples a second.")] = 100.0,
    field: Annotated[
        float, Option(metavar="N_S_PER_M", help="The curl field at a perturbation of 1.")
    ] = 13.0,
    position_sd: Annotated[float, Option(metavar="METRES", help="Sensor noise.")] = 0.00005,
    returns: Annotated[bool, Option("--returns", help="Record the way back too.")] = False,
) -> None:
    """Let virtual participants reach with a two-link arm, and write their samples."""
    from motorlearn.runs.save import check_file

    check_file(out, [schedule])
    samples = motorlearn.reach(
        design_or_table(schedule, read),
        model,
        options.assignments("--set", settings),
        subjects=subjects,
        seed=seed,
        task=task,
        robot=motorlearn.Robot(rate=rate, field=field, position_sd=position_sd, returns=returns),
    )
    _save_samples(samples, out)


@app.command()
@reads_tables
def saccade(
    read: Read,
    schedule: Schedule,
    model: Annotated[str, Option(metavar="NAME", help="The learner.")],
    out: options.OutFile,
    settings: options.Settings = None,
    subjects: Subjects = None,
    seed: options.Seed = 0,
    axis: Annotated[
        str, Option(metavar="along|across", help="Where the second step lies to the saccade.")
    ] = "along",
    amplitude: Annotated[float, Option(metavar="DEGREES", help="The first step.")] = 10.0,
    baseline_gain: Annotated[float, Option(metavar="GAIN", help="Before adaptation.")] = 0.92,
    rate: Annotated[float, Option(metavar="HZ", help="Samples a second.")] = 1000.0,
    noise: Annotated[float, Option(metavar="DEGREES", help="The tracker's SD.")] = 0.05,
    blinks: Annotated[float, Option(metavar="SHARE", help="Of trials with a blink.")] = 0.1,
) -> None:
    """Let virtual participants make saccades to a stepping target, and write their gaze."""
    from motorlearn.runs.save import check_file

    check_file(out, [schedule])
    samples = motorlearn.saccade(
        design_or_table(schedule, read),
        model,
        options.assignments("--set", settings),
        subjects=subjects,
        seed=seed,
        axis=axis,
        amplitude=amplitude,
        baseline_gain=baseline_gain,
        rate=rate,
        noise=noise,
        blinks=blinks,
    )
    _save_samples(samples, out)


def _save_samples(samples: Any, out: Path) -> None:
    from motorlearn.words import counted

    motorlearn.save(samples, out)
    used = samples.attrs["options"]["simulation"]["parameters"]
    people = counted(samples["subject"].nunique(), "virtual participant")
    print(f"Simulated {len(samples):,} samples of {people}.")
    print(", ".join(f"{name}={value:.4g}" for name, value in used.items()))
    print(f"Samples: {out.resolve()}")
