"""`plan`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from motorlearn.api.catalogue import Models, for_simulation
from motorlearn.api.like import Like, learners_like
from motorlearn.api.plan_tests import PlannedStudy, Questions
from motorlearn.api.schedule import ScheduleSource, schedule_for
from motorlearn.engine.columns import layout_of
from motorlearn.engine.filters import refuse_random
from motorlearn.errors import InputError, option
from motorlearn.experiments.design import Design, as_toml, load_design, names_design
from motorlearn.experiments.measured import describe_measured, expected_scatter
from motorlearn.experiments.planning import assumptions, confirming
from motorlearn.experiments.planning.freedom import Freedom, freedom_of, minutes_of
from motorlearn.experiments.planning.power import GroupTest, ModelTest, Test, people_needed
from motorlearn.experiments.planning.sample_size import power_by_people
from motorlearn.experiments.planning.scenario import Scenario, Schedule
from motorlearn.experiments.planning.searching import (
    ExpectedConfusion,
    ExpectedError,
    best_design,
)
from motorlearn.inference.executor import Executor
from motorlearn.inference.intervals.bootstrap import FEWEST_PEOPLE
from motorlearn.models import Model
from motorlearn.results.plan import ORIGINAL, PROPOSED, PlanResult
from motorlearn.results.run import Run
from motorlearn.trials.names import names

LIMITS = {
    "simulations": (32, 20_000),
    "studies": (5, 5_000),
    "candidates": (24, 20_000),
    "most_people": (FEWEST_PEOPLE, 500),
    "power": (0.5, 0.99),
}


def plan(
    schedule: ScheduleSource,
    models: Models,
    *,
    estimate: str | None = None,
    difference: Mapping[str, float] | None = None,
    windows: Mapping[str, str | tuple[int, int]] | None = None,
    contrasts: str | Sequence[str] = (),
    analyses: str | Sequence[str] = (),
    cycle_length: int | None = None,
    bin_size: int | None = None,
    like: Like | None = None,
    vary: Mapping[str, tuple[float, float]] | None = None,
    minutes: float | None = None,
    parameters: Mapping[str, float] | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    fix: Mapping[str, float] | None = None,
    channels_only: bool | None = None,
    noise: str = "habits",
    power: float = 0.8,
    most_people: int = 100,
    candidates: int = 360,
    simulations: int = 320,
    studies: int = 100,
    seed: int = 0,
    executor: Executor | None = None,
) -> PlanResult:
    """Find how many people a study needs and, with `vary`, which schedule serves it best.

    The goal is to tell several `models` apart; or, with one model, to `estimate` a parameter or to
    see a `difference` in one between two groups. With `windows`, `contrasts` or `analyses`, the
    goal is those tests of `analyze`, and the one model only simulates the people.

    Args:
        schedule: A design, its file or its name; without `vary`, a table will do too.
        models: The learners.
        estimate: The parameter to estimate well in each person.
        difference: One parameter, and how much higher it is in a second group.
        windows: Trials to average, as `analyze` takes them. Without `contrasts`, each window is
            tested against zero, or between the groups of a `difference`.
        contrasts: Differences to test, such as "late-early".
        analyses: "triplets", "learning_index" or both.
        cycle_length: As for `analyze`.
        bin_size: Trials per bin of the learning index.
        like: A public study's name; or an earlier fit, its folder or its `parameters` table. True
            values and habits are then those of its people, who are drawn with replacement.
        vary: What the search may change, with its range: {"B.trials": (100, 600), "gap": (2, 30)}.
        minutes: The longest that one person may take. By default, as long as the design does.
        parameters: True values that everyone shares. People have only the habits that are given.
        ranges: True ranges over people, in place of the model's typical ones.
        fix: Values that the fits hold. They are the true ones too, unless set otherwise.
        channels_only: True if responses are measured on channel and clamp trials alone, and False
            if on every trial. By default, on those where `measure` would give one.
        noise: What the fits assume, as in `fit`: "habits" or "simple".
        power: The chance of the right conclusion that is wanted.
        most_people: The largest study to consider; for a difference, per group.
        candidates: About how many designs the search tries.
        simulations: How many fresh people, per model, judge a schedule.
        studies: How many fresh studies confirm a number of people.
        seed: The same seed gives the same plan.
        executor: Where to run; by default on all of this machine's cores.
    """
    effort = dict(zip(LIMITS, (simulations, studies, candidates, most_people, power), strict=True))
    _check_effort(effort)
    table = schedule_for(schedule, None, seed, fixed_for="a plan")
    original = (
        load_design(schedule) if isinstance(schedule, Design) or names_design(schedule) else table
    )
    executor, real = executor or Executor(), None
    spans = {
        str(name): text if isinstance(text, str) else ":".join(map(str, np.ravel(text)))
        for name, text in (windows or {}).items()
    }
    asked = [name.replace("-", "_") for name in names(analyses)]
    questions = Questions(spans, names(contrasts), asked, cycle_length, bin_size)
    given = [*(parameters or {}), *(ranges or {})]
    # The goal is checked before a study's people are fitted, which takes a while.
    chosen = table if like is None else table.copy()
    learners = for_simulation(models, chosen, fix or {}, given, channels_only, noise)
    plain = learners.textbook
    if questions:
        parameter, shift = _goal_of_tests(plain, bool(estimate or vary), difference or {})
    else:
        for learner in plain:
            refuse_random(learner, "the many fits of a plan")
        parameter, shift = _goal(len(plain), estimate, difference or {})
    if like is not None:
        if ranges:
            raise InputError(
                f"{option('like')} and {option('ranges')} both say how people differ. Give one."
            )
        learners, real = learners_like(
            like, models, table, fix or {}, parameters or {}, channels_only, noise, executor
        )
    scenario = Scenario(
        learners,
        layout_of(table),
        expected_scatter(table),
        dict(parameters or {}),
        dict(ranges or {}),
        channels_only,
        seed,
        real.values if real else {},
    )
    assumptions.check(scenario, parameter, shift, is_fitted=not questions)
    if real and parameter and shift:
        table.attrs["notes"] += assumptions.describe_shift(scenario, parameter, shift)
    if not questions:
        scenario.require_usable(table)
    freedom = _freedom(original, vary or {}, minutes)
    options = {
        "models": [learner.name for learner in plain],
        "estimate": estimate,
        "difference": dict(difference or {}),
        **asdict(questions),
        "like": table.attrs["options"]["like"] if real else None,
        "vary": dict(vary or {}),
        "minutes": freedom and freedom.minutes,
        "parameters": scenario.settings,
        "ranges": scenario.ranges,
        "fix": dict(fix or {}),
        "channels_only": channels_only,
        "noise": learners.noise,
        **effort,
    }
    table.attrs["notes"] = [
        *table.attrs["notes"],
        *describe_measured(table, scenario.is_measured(table)),
    ]
    run = replace(Run.on(table, "plan", options, seed), simulated=True)
    if questions:
        study = PlannedStudy(scenario, original, questions, dict(difference or {}))
        return _plan_tests(run, study, table, parameter, executor)

    schedules: dict[str, Schedule] = {ORIGINAL: original}
    proposed, search, changes = None, pd.DataFrame(), pd.DataFrame()
    if freedom:
        proposed, search = _search(scenario, freedom, parameter, candidates, executor)
        proposed = schedules[PROPOSED] = proposed.changed(summary="Proposed by motorlearn plan.")
        changes = freedom.changes(proposed)
    people = {
        name: confirming.estimates(scenario, one, parameter, simulations, executor)
        if parameter
        else confirming.choices(scenario, one, simulations, executor)
        for name, one in schedules.items()
    }
    losses = {name: rows["loss"] for name, rows in people.items()}
    errors = confirming.errors(losses, bool(parameter), scenario.seed_for("errors"))
    trials = {name: schedule_for(one, None, seed) for name, one in schedules.items()}
    errors.insert(1, "trials", [rows.groupby("subject").size().max() for rows in trials.values()])
    errors.insert(2, "minutes", [_minutes(one) for one in schedules.values()])
    if parameter:
        misses = [(rows["estimate"] - rows["true"]).abs() for rows in people.values()]
        errors["median_miss"] = [miss.median() for miss in misses]

    def test(name: str) -> Test:
        if parameter and shift:
            return GroupTest(scenario, schedules[name], parameter, shift)
        return ModelTest(scenario, schedules[name], people[name])

    powers = {
        name: people_needed(test(name), power, most_people, studies, executor)
        for name in ([] if estimate else schedules)
    }
    return PlanResult(
        run,
        schedules=errors,
        power=_stacked(powers),
        people=_stacked(people).drop(columns="loss").assign(simulated=True),
        assumptions=assumptions.assumed_people(scenario),
        search=search,
        changes=changes,
        trials=trials,
        design=as_toml(proposed) if proposed else None,
        parameter=parameter,
        logarithmic=any(p.name == parameter and p.is_logarithmic for p in plain[0].parameters),
    )


def _plan_tests(
    run: Run, study: PlannedStudy, table: pd.DataFrame, parameter: str | None, executor: Executor
) -> PlanResult:
    wanted, most, studies = (run.options[name] for name in ("power", "most_people", "studies"))
    power = power_by_people(study, study.tests(), wanted, most, studies, executor)
    length = {"trials": table.groupby("subject").size().max(), "minutes": _minutes(study.schedule)}
    return PlanResult(
        replace(run, options={**run.options, "groups": study.groups}),
        schedules=pd.DataFrame([{"schedule": ORIGINAL, **length}]),
        power=_stacked({ORIGINAL: power}),
        people=pd.DataFrame(),
        assumptions=assumptions.assumed_people(study.scenario),
        search=pd.DataFrame(),
        changes=pd.DataFrame(),
        trials={ORIGINAL: table},
        design=None,
        parameter=parameter,
        logarithmic=False,
    )


def _check_effort(effort: Mapping[str, float]) -> None:
    for name, (least, most) in LIMITS.items():
        if not least <= effort[name] <= most:
            raise InputError(
                f"{option(name)} cannot be {effort[name]}. Give {least:,} to {most:,}."
            )


def _goal(
    models: int, estimate: str | None, difference: Mapping[str, float]
) -> tuple[str | None, float | None]:
    """The parameter of interest, and its difference; neither, to tell models apart."""
    if (models > 1) + bool(estimate) + len(difference) != 1:
        raise InputError(
            f"A plan has one goal. Name two or more in {option('models')} to tell them apart; or "
            f"one, with {option('estimate')}, one {option('difference')}, or tests to plan for "
            f"({option('windows')}, {option('contrasts')}, {option('analyses')})."
        )
    return next(iter(difference.items()), (estimate, None))


def _goal_of_tests(
    models: Sequence[Model], needs_fits: bool, difference: Mapping[str, float]
) -> tuple[str | None, float | None]:
    if len(models) > 1 or needs_fits or len(difference) > 1:
        raise InputError(
            "A plan for model-free tests simulates one learner on one schedule. Name one in "
            f"{option('models')}, give at most one {option('difference')}, and leave out "
            f"{option('estimate')} and {option('vary')}."
        )
    if "response" not in models[0].outputs:
        raise InputError(
            f"'{models[0].name}' predicts no response for these tests. Choose another learner."
        )
    return next(iter(difference.items()), (None, None))


def _freedom(
    original: Schedule, vary: Mapping[str, tuple[float, float]], minutes: float | None
) -> Freedom | None:
    if minutes is not None and not (vary and 0 < minutes < math.inf):
        raise InputError(
            f"{option('minutes')} needs a number above 0, and {option('vary')} to say what may "
            "change, such as the trials from 20 to 400."
        )
    if vary and not isinstance(original, Design):
        raise InputError(
            f"{option('vary')} changes a design's phases. Give a design, in place of a table."
        )
    return freedom_of(original, vary, minutes) if vary else None


def _search(
    scenario: Scenario, freedom: Freedom, parameter: str | None, candidates: int, executor: Executor
) -> tuple[Design, pd.DataFrame]:
    scenario = scenario.with_simple_noise()  # only the fresh people judge the winner
    criterion = (
        ExpectedError(scenario, parameter)
        if parameter
        else ExpectedConfusion.around(scenario, freedom.design, executor)
    )
    return best_design(scenario, freedom, criterion, candidates, executor)


def _minutes(schedule: Schedule) -> float:
    if isinstance(schedule, Design):
        return minutes_of(schedule) or math.nan
    gaps = schedule.get("iti", pd.Series(0, schedule.index))
    return gaps.groupby(schedule["subject"]).sum().max() / 60 or math.nan


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame()
    return pd.concat(tables, names=["schedule", None]).reset_index(0).reset_index(drop=True)
