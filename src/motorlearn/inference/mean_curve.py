"""Fit a group's mean curve, as papers do, with intervals from resampling its people."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from motorlearn.engine.people import People, to_people
from motorlearn.engine.running import noise_free
from motorlearn.engine.scoring import lane_count
from motorlearn.errors import InputError
from motorlearn.inference.bootstrap import (
    FEWEST_PEOPLE,
    RESAMPLES,
    resample,
    with_resampled_intervals,
)
from motorlearn.inference.climbing import climb
from motorlearn.inference.executor import Executor
from motorlearn.inference.fitting import Fitted, fit_people
from motorlearn.inference.recipe import Recipe
from motorlearn.inference.search import ROUGH, search
from motorlearn.inference.uncertainty import FIXED
from motorlearn.models import Layout
from motorlearn.trials import describe_source, mean_table, measured_response, orientation
from motorlearn.trials.means import shares_gaps


def fit_means(
    table: pd.DataFrame, layout: Layout, recipes: Sequence[Recipe], executor: Executor
) -> tuple[pd.DataFrame, list[Fitted]]:
    """One mean curve per group, in one table; and each model's fits to them."""
    needs = {column for recipe in recipes for column in recipe.model.needs}
    for model in (recipe.model for recipe in recipes):
        if ("iti" in model.needs or model.uses_time) and not shares_gaps(table):
            raise InputError(
                f"{describe_source(table)}: people differ in their gaps, which '{model.name}' "
                "reads and a mean curve hides. Fit each person, or all together with --pool."
            )
    means: list[pd.DataFrame] = []
    parts = []
    for name, rows in table.groupby("group") if "group" in table else [("", table)]:
        if rows["subject"].nunique() < FEWEST_PEOPLE:
            raise InputError(
                f"{describe_source(table)}: a mean curve's intervals need {FEWEST_PEOPLE} people "
                f"in each group, not {rows['subject'].nunique()}. Fit each person, without --mean."
            )
        mean = mean_table(rows, tuple(sorted(needs - {"iti"})))
        mean = mean.assign(subject=f"mean of {name}", group=name) if name else mean.assign(group="")
        mean.index += sum(map(len, means))
        means.append(mean)
        parts.append([_fit_mean(rows, mean, layout, recipe, executor) for recipe in recipes])
    return pd.concat(means), [Fitted.joined(fits) for fits in zip(*parts, strict=True)]


def _fit_mean(
    table: pd.DataFrame, mean: pd.DataFrame, layout: Layout, recipe: Recipe, executor: Executor
) -> Fitted:
    """Fit `mean`, the mean table of the people in `table`."""
    parameters, fits, predictions, *_ = fit_people(mean, layout, recipe, executor)
    if parameters.empty or (parameters["flag"] == FIXED).all():
        return Fitted(parameters, fits, predictions)
    turned = table.assign(response=measured_response(table) * orientation(table))
    responses = turned.pivot(index="subject", columns="trial", values="response")[mean["trial"]]
    people = to_people(mean, layout)
    resampled = _resampled(people, responses.to_numpy(), recipe.seed)
    size = lane_count(recipe.model)
    # A large model refits from the mean's own estimates; a full search of each would take an hour.
    start = None if size > 1 else _estimates(recipe, people, parameters)
    tasks = [(recipe, resampled.take(slice(at, at + 16)), start) for at in range(0, RESAMPLES, 16)]
    values = np.concatenate(executor.map(f"Resampling {recipe.model.name}", _refit, tasks))

    space = recipe.objective(people).space
    parameters = with_resampled_intervals(parameters, values, space, len(responses))

    run = noise_free(recipe.model, values, people.take(0))
    states = {f"state_{name}": state for name, state in run.states.items()}
    for name, courses in {"curve": run.response, **states}.items():
        predictions[f"{name}_se"] = courses.std(axis=0, ddof=1)[: len(mean)]
    return Fitted(parameters, fits, predictions)


def _resampled(mean: People, responses: np.ndarray, seed: int) -> People:
    count, length = responses.shape
    weights = resample(np.zeros(count), RESAMPLES, seed)
    total, seen = np.zeros((2, RESAMPLES, mean.real.shape[1]))
    total[:, :length] = weights @ np.nan_to_num(responses)
    seen[:, :length] = weights @ np.isfinite(responses)
    copies = mean.take(np.zeros(RESAMPLES, dtype=int))
    return copies._replace(response=total / np.maximum(seen, 1), measured=(seen > 0) * 1.0)


def _estimates(recipe: Recipe, people: People, parameters: pd.DataFrame) -> np.ndarray:
    held = recipe.objective(people).space.upper[0]
    estimates = parameters.set_index("parameter")["estimate"].reindex(recipe.model.parameter_names)
    return np.where(estimates.isna(), held, estimates)


@np.errstate(all="ignore")
def _refit(task: tuple[Recipe, People, np.ndarray | None]) -> np.ndarray:
    recipe, people, start = task
    objective = recipe.objective(people)
    if start is None:
        unit = search(objective, recipe.seed).best.unit
    else:
        starts = objective.space.unit(np.tile(start, (len(people.real), 1, 1)))[:, 0]
        unit = climb(objective, starts, ROUGH, bold=True).unit
    return objective.space.values(unit[:, None])[:, 0]
