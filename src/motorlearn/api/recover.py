"""`recover`."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from motorlearn.api.catalogue import Models, card, for_simulation
from motorlearn.api.fit_ranking import Evidence
from motorlearn.api.like import Like, learners_like
from motorlearn.api.schedule import ScheduleSource, schedule_for
from motorlearn.engine.columns import layout_of
from motorlearn.errors import InputError
from motorlearn.experiments.measured import (
    describe_measured,
    expected_scatter,
    measured_outputs,
    remedy_for_few,
)
from motorlearn.inference.compare.recovery import (
    Learners,
    beside_truth,
    confusion,
    plausible_values,
)
from motorlearn.inference.each_person import Fitted, fit_people
from motorlearn.inference.executor import Executor
from motorlearn.inference.optimize.constraints import Constraints, require_parameters
from motorlearn.inference.simulation import simulate_people
from motorlearn.models import Layout
from motorlearn.models.catalogue import USUAL
from motorlearn.results.fit_options import FitOptions, has_habits
from motorlearn.results.recovery import RecoveryResult
from motorlearn.results.run import Run
from motorlearn.trials import describe_source


def recover(
    schedule: ScheduleSource,
    models: Models = USUAL,
    parameters: Mapping[str, float] | None = None,
    *,
    like: Like | None = None,
    fix: Mapping[str, float] | None = None,
    channels_only: bool | None = None,
    subjects: int = 100,
    noise: str = "habits",
    seed: int = 0,
    executor: Executor | None = None,
) -> RecoveryResult:
    """Simulate people from each model, fit all the models to them, and see what comes back.

    Args:
        schedule: A trial table, a design, a design file, or a built-in design's name.
        models: The models to simulate and to fit.
        parameters: True values for everyone. The rest are drawn from each model's typical ranges,
            with noise scaled to the schedule. People have only the habits that are given here.
        like: A public study's name; or an earlier fit, its folder or its `parameters` table. True
            values and habits are then those of its people, who are drawn with replacement.
        fix: Parameters that the fits hold. These are the true values too, unless set otherwise.
        channels_only: True if responses are measured on channel and clamp trials alone, and False
            if on every trial. By default, on those where `measure` would give one.
        subjects: How many people to simulate from each model.
        noise: What the fits assume, as in `fit`: "habits" or "simple".
        seed: The same seed gives the same people.
        executor: Where to run; by default on all of this machine's cores.
    """
    table = schedule_for(schedule, subjects, seed, "recover")
    executor, real = executor or Executor(), None
    fix, parameters = fix or {}, parameters or {}
    if like is None:
        learners = for_simulation(models, table, fix, parameters, channels_only, noise)
    else:
        learners, real = learners_like(
            like, models, table, fix, parameters, channels_only, noise, executor
        )
    Constraints(learners.fix).check(learners.fitted)
    require_parameters(parameters, learners.simulated)
    settings, names = {**learners.fix, **parameters}, [model.name for model in learners.fitted]
    outputs, layout = measured_outputs(learners.fitted[0], table, channels_only), layout_of(table)
    measured = outputs.any(axis=1)
    table.attrs["notes"] = [*table.attrs["notes"], *describe_measured(table, measured)]
    _require_enough_trials(table, measured, max(learners.spec(n).fewest_trials for n in names))

    estimates, fits = [], []
    for number, model in enumerate(learners.simulated):
        own_seed = seed * len(names) + number
        own = {name: value for name, value in settings.items() if name in model.parameter_names}
        if real is None:
            values = plausible_values(model, subjects, expected_scatter(table), own_seed, own)
        else:
            known = pd.DataFrame(real.values[model.name])
            values = known.sample(subjects, replace=True, random_state=own_seed).to_numpy()
        people = simulate_people(model, table, values, own_seed)
        people[outputs.columns] = people[outputs.columns].where(outputs)
        fitted = _refitted(people, layout, learners, number, seed, executor)
        true = pd.DataFrame(values, people["subject"].unique(), model.parameter_names)
        estimates.append(beside_truth(fitted, true))
        fits.append(fitted.fits.assign(generated=model.name))

    options = {
        "models": names,
        "parameters": parameters,
        "like": table.attrs["options"]["like"] if real else None,
        "fix": fix,
        "channels_only": channels_only,
        "subjects": subjects,
        "noise": learners.noise,
    }
    every_fit = pd.concat(fits, ignore_index=True)
    return RecoveryResult(
        replace(Run.on(table, "recover", options, seed), simulated=True),
        recovery=pd.concat(estimates, ignore_index=True),
        confusion=confusion(every_fit),
        fits=every_fit,
        models={learner.name: card(learner) for learner in learners.fitted},
    )


def _refitted(
    people: pd.DataFrame,
    layout: Layout,
    learners: Learners,
    true: int,
    seed: int,
    executor: Executor,
) -> Fitted:
    """The `true` learner's estimates with their intervals, and the `fits` of every learner."""
    rivals = [learners.spec(model.name, seed) for model in learners.fitted]
    spec = replace(rivals.pop(true), intervals=True)
    own = fit_people(people, layout, spec, executor)
    if has_habits(learners.noise):
        plain = [learners.textbook[true]]
        own = Evidence.of(people, layout, plain, spec.constraints, FitOptions()).applied(spec, own)
    fits = [own.fits, *(fit_people(people, layout, rival, executor).fits for rival in rivals)]
    every_fit = pd.concat(fits, ignore_index=True)
    return own._replace(fits=learners.leads(people, layout, every_fit, executor))


def _require_enough_trials(table: pd.DataFrame, measured: pd.Series, fewest: int) -> None:
    least = measured.groupby(table["subject"]).sum().min()
    if least < fewest:
        raise InputError(
            f"{describe_source(table)}: too few measured trials ({least}); these models need "
            f"{fewest}. {remedy_for_few(table, measured)}"
        )
