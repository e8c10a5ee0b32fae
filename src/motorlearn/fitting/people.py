"""Fit models to every person of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import Cohort, cohorts
from motorlearn.engine.likelihood import cohort_size
from motorlearn.fitting.tables import (
    Fitted,
    criteria,
    mean_squared_errors,
    parameters_table,
    predictions_table,
)
from motorlearn.inference.executor import Executor
from motorlearn.inference.habits.drift import Prior, with_prior
from motorlearn.inference.habits.shapes import Shapes, each_with_shapes, widened
from motorlearn.inference.intervals import uncertainty
from motorlearn.inference.optimize.objective import neighbours
from motorlearn.inference.spec import FitSpec, estimate
from motorlearn.models import Layout

SHORT = 384  # trials a person
Task = tuple[FitSpec, Cohort, Prior | None, np.ndarray, np.ndarray]


def fit_people(table: pd.DataFrame, layout: Layout, spec: FitSpec, executor: Executor) -> Fitted:
    """Everyone in the table must have `spec.fewest_trials` measured trials."""
    return fit_learners(table, layout, [spec], executor)[0]


def fit_learners(
    table: pd.DataFrame, layout: Layout, specs: Sequence[FitSpec], executor: Executor
) -> list[Fitted]:
    """As `fit_people`, for several learners at once, so that no core stands idle."""
    noisy = [replace(s, model=s.person, method="likelihood") if s.person else s for s in specs]
    shaped = each_with_shapes(table, layout, noisy, executor)
    tasks = [[*_tasks(spec, layout, *own)] for spec, own in zip(specs, shaped, strict=True)]
    # The learners take turns, so that the share of the tasks that is done is that of the work.
    turns = sorted((k / len(own), -n, k) for n, own in enumerate(tasks) for k in range(len(own)))
    label = f"Fitting {specs[0].model.name if len(specs) == 1 else f'{len(specs)} learners'}"
    answers = executor.map(label, _fit_cohort, [tasks[-n][k] for _, n, k in turns])
    parts: list[list[Fitted]] = [[] for _ in specs]
    for (_, n, _), answer in zip(turns, answers, strict=True):
        parts[-n].append(answer)
    return [
        Fitted.joined(own)._replace(noise=shapes.table(spec.model))
        for own, (_, spec, shapes) in zip(parts, shaped, strict=True)
    ]


def _tasks(
    spec: FitSpec, layout: Layout, table: pd.DataFrame, noisy: FitSpec, shapes: Shapes
) -> Iterator[Task]:
    spec = replace(spec, person=noisy.model) if spec.person else noisy
    size = cohort_size(spec.model, are_short=len(table) <= SHORT * table["subject"].nunique())
    for cohort in cohorts(noisy.model, table, layout, size):
        groups = shapes.membership(cohort.subjects)
        shifts = shapes.shifts(spec.model.parameter_names, groups[:, None])
        yield spec, cohort, shapes.prior(groups), shifts, shapes.leans(spec.model)


def predictions_without_errors(spec: FitSpec, cohort: Cohort, values: np.ndarray) -> pd.DataFrame:
    """The mean of random runs has no slopes, from which its standard error could follow."""
    table = predictions_table(spec, cohort, values[:, None], np.zeros((len(values), 0, 0)))
    return table.assign(**{name: np.nan for name in table if str(name).endswith("_se")})


# A learner that explodes somewhere in its range gives infinities there, which the search avoids.
@np.errstate(all="ignore")
def _fit_cohort(task: Task) -> Fitted:
    spec, cohort, prior, shifts, leans = task
    objective = spec.objective(cohort.people)
    if spec.method == "likelihood" and prior:
        best = estimate(spec, with_prior(objective, prior))
        best = best._replace(
            loglik=objective.local(best.unit).loglik,
            ends=widened(objective.space, best.values, best.ends, shifts, leans),
        )
    else:
        best = estimate(spec, objective, cohort.people)
    nearby, steps = neighbours(best.unit)
    per_step = uncertainty.BARTLETT * best.covariance / steps[:, None] / steps[:, :, None]
    if spec.model.is_random:
        predictions = predictions_without_errors(spec, cohort, best.values)
    else:
        predictions = predictions_table(spec, cohort, objective.space.values(nearby), per_step)
    n = cohort.people.counts
    mse = mean_squared_errors(cohort, predictions)["mse"]
    afresh = objective.afresh
    loglik, error, settled = afresh(best.values) if afresh else (best.loglik, 0, True)
    converged = best.converged & settled
    fits = criteria(cohort.subjects, spec.model.name, n, spec.k, loglik, mse, converged)
    parameters = parameters_table(spec, cohort.subjects, best.values, best.ends, best.flags)
    return Fitted(
        parameters[parameters["subject"].isin(fits["subject"][fits["loglik"].notna()])],
        fits.assign(loglik_se=error) if afresh else fits,
        predictions if spec.predictions else predictions.iloc[:0].copy(),
    )
