"""Fit a group's mean curve, as papers do, with intervals from resampling its people."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.columns import layout_of, outputs_in
from motorlearn.engine.likelihood import lane_count
from motorlearn.engine.run import noise_free
from motorlearn.errors import InputError, option
from motorlearn.inference.each_person import Fitted, fit_people
from motorlearn.inference.executor import Executor
from motorlearn.inference.gaps.analysis import tests_gaps, with_gap_tests, with_preferred
from motorlearn.inference.habits.shapes import widened, with_shapes
from motorlearn.inference.intervals import bootstrap
from motorlearn.inference.intervals.uncertainty import FIXED
from motorlearn.inference.optimize.maximize import maximize
from motorlearn.inference.optimize.search import ROUGH, search
from motorlearn.inference.spec import FitSpec
from motorlearn.inference.tables import curves_by_column
from motorlearn.models import Layout, Model
from motorlearn.models.trial import EQUALS
from motorlearn.trials import describe_source, mean_table
from motorlearn.trials.names import matches
from motorlearn.trials.prepare.forces import FORCE
from motorlearn.trials.prepare.means import SIGNED, counterbalance, shares_gaps
from motorlearn.trials.prepare.shared_field import RECORDED_FEEDBACK


class GroupMean(NamedTuple):
    """A group's mean table, and each person's share of it as (person, trial) by column."""

    table: pd.DataFrame
    outputs: dict[str, np.ndarray]
    forces: dict[str, np.ndarray]  # inputs that differ between people, and are averaged too

    @classmethod
    def of(cls, rows: pd.DataFrame, models: Sequence[Model]) -> "GroupMean":
        read = {key.partition(EQUALS)[0] for m in models for key in (*m.needs, *m.reads)}
        own_rule = {"iti", "feedback", "perturbation", "clamp_error", "instruction", *FORCE}
        same = [
            c for name in sorted({*read, RECORDED_FEEDBACK} - own_rule) for c in matches(name, rows)
        ]
        for name, default in (item for model in models for item in model.optional):
            # An empty cell stands for the default, and so may differ from someone else's cell.
            filled = [column for column in matches(name, same) if name not in models[0].outputs]
            rows = rows.assign(**{c: rows[c].mask(rows[c] == "").fillna(default) for c in filled})
        mean, sign = mean_table(rows, tuple(same)), counterbalance(rows)
        outputs = outputs_in(models[0], rows)
        if (sign < 0).any() and (unsigned := set(outputs) - set(SIGNED)):
            raise InputError(
                f"{describe_source(rows)}: people had opposite perturbations, and it is unknown "
                f"whether '{unsigned.pop()}' changes sign with them. Give each direction its own "
                "'group'."
            )

        def wide(values: pd.Series) -> np.ndarray:
            by_trial = values.set_axis(pd.MultiIndex.from_frame(rows[["subject", "trial"]]))
            return by_trial.unstack()[mean["trial"]].to_numpy()

        group = cls(
            mean,
            {name: wide(outputs[name] * sign) for name in outputs},
            {name: wide(rows[name]) for name in FORCE if name in read},
        )
        means = group.weighted(np.ones((1, rows["subject"].nunique())))
        # The mean table's own response has the direct trials too.
        columns = {name: values[0] for name, values in means.items() if name != "response"}
        return group._replace(table=mean.assign(**columns))

    @np.errstate(invalid="ignore")
    def weighted(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each column's mean as (row of weights, trial)."""

        def mean(values: np.ndarray) -> np.ndarray:
            return weights @ np.nan_to_num(values) / (weights @ np.isfinite(values))

        means = {name: mean(values) for name, values in self.outputs.items()}
        is_measured = np.isfinite(next(iter(self.outputs.values())))
        for name, values in self.forces.items():
            own = mean(np.where(is_measured, values, np.nan))
            # A trial that none of them has a measure of still happened, with the usual force.
            means[name] = np.where(np.isnan(own), np.nanmean(values, axis=0), own)
        return means

    def resampled(self, mean: TrialArrays, weights: np.ndarray) -> TrialArrays:
        """The arrays of the mean table, once for each row of weights."""
        padding = ((0, 0), (0, mean.real.shape[1] - len(self.table)))
        means = {
            n: np.pad(x, padding, constant_values=np.nan) for n, x in self.weighted(weights).items()
        }
        outputs = np.stack([means[name] for name in self.outputs], axis=-1)
        copies = mean.take(np.zeros(len(weights), dtype=int))
        forces = {name: np.nan_to_num(means[name]) for name in self.forces}
        return copies._replace(
            trial=copies.trial.with_columns(forces),
            observed=np.nan_to_num(outputs),
            measured=1.0 * np.isfinite(outputs),
        )


def fit_means(
    table: pd.DataFrame, layout: Layout, specs: Sequence[FitSpec], executor: Executor
) -> tuple[pd.DataFrame, list[Fitted]]:
    """One mean curve per group, in one table; and each model's fits to them."""
    models, source = [spec.model for spec in specs], describe_source(table)
    for model in models:
        if ("iti" in model.needs or model.uses_time) and not shares_gaps(table):
            raise InputError(
                f"{source}: people differ in their gaps, which '{model.name}' reads and a mean "
                f"curve hides. Fit each person, or all together with {option('pool', True)}."
            )
    means: list[pd.DataFrame] = []
    parts = []
    for name, rows in table.groupby("group") if "group" in table else [("", table)]:
        if (count := rows["subject"].nunique()) < bootstrap.FEWEST_PEOPLE:
            raise InputError(
                f"{source}: a mean's intervals come from resampling people, which needs "
                f"{bootstrap.FEWEST_PEOPLE} in each group, not {count}. Fit each person."
            )
        group = GroupMean.of(rows, models)
        mean = group.table.assign(subject=f"mean of {name}" if name else "mean", group=name)
        mean.index += sum(map(len, means))
        means.append(mean)
        fits = [_fit_mean(group._replace(table=mean), layout, spec, executor) for spec in specs]
        parts.append(with_preferred(fits, models) if tests_gaps(specs[0]) else fits)
    return pd.concat(means), [_joined(fits) for fits in zip(*parts, strict=True)]


def _joined(fits: Sequence[Fitted]) -> Fitted:
    gaps = [fit.gaps for fit in fits if fit.gaps is not None]
    noise = [fit.noise for fit in fits if fit.noise is not None]
    return Fitted.joined(fits)._replace(
        gaps=pd.concat(gaps) if gaps else None, noise=pd.concat(noise) if noise else None
    )


def _fit_mean(group: GroupMean, layout: Layout, spec: FitSpec, executor: Executor) -> Fitted:
    mean, count = group.table, len(next(iter(group.outputs.values())))
    # The test of the gap has intervals of its own, and needs no profile.
    spec = replace(spec, model=spec.model.on(layout_of(mean)), intervals=not tests_gaps(spec))
    mean, spec, shapes = with_shapes(mean, layout, spec, executor)
    fitted = fit_people(mean, layout, spec, executor)._replace(noise=shapes.table(spec.model))
    parameters, _, predictions, *_ = fitted
    if parameters.empty or (parameters["flag"] == FIXED).all():
        return fitted
    people = to_arrays(spec.model, mean, layout)
    space = spec.objective(people).space
    estimates = parameters.set_index("parameter")["estimate"].reindex(spec.model.parameter_names)
    best = np.where(estimates.isna(), space.upper[0], estimates)

    weights = bootstrap.resample(np.zeros(count), bootstrap.RESAMPLES, spec.seed)
    resampled = group.resampled(people, weights)
    # A large model refits from the mean's own estimates; a full search of each would take an hour.
    start = best if lane_count(spec.model) == 1 or space.is_mostly_weights else None
    tasks = [(spec, resampled.take(slice(n, n + 16)), start) for n in range(0, len(weights), 16)]
    refits = executor.map(f"Resampling {spec.model.name}", _refit, tasks)
    values, logliks = map(np.concatenate, zip(*refits, strict=True))

    parameters = bootstrap.with_resampled_intervals(parameters, values, space, count)
    if (leans := shapes.leans(spec.model)).any():
        ends, no_shifts = parameters[["lower", "upper"]].to_numpy().T, np.zeros((1, len(best), 0))
        lower, upper = widened(space, best[None], ends[None], no_shifts, leans)[0]
        parameters = parameters.assign(lower=lower, upper=upper)
    curves = noise_free(spec.model, values, people.take(0))
    for name, courses in curves_by_column(spec.model, curves).items():
        predictions[f"{name}_se"] = courses.std(axis=0, ddof=1)[: len(mean)]
    fitted = fitted._replace(parameters=parameters)
    if tests_gaps(spec):
        return with_gap_tests(fitted, spec, mean, best, values, logliks, count)
    return fitted


@np.errstate(all="ignore")
def _refit(task: tuple[FitSpec, TrialArrays, np.ndarray | None]) -> tuple[np.ndarray, np.ndarray]:
    spec, people, start = task
    objective = spec.objective(people)
    if start is None:
        best = search(objective, spec.seed).best
    else:
        starts = objective.space.unit(np.tile(start, (len(people.real), 1, 1)))[:, 0]
        best = maximize(objective, starts, ROUGH, warm_start=True)
    return objective.space.values(best.unit[:, None])[:, 0], best.loglik
