"""Fit a group's mean curve, as papers do, with intervals from resampling its people."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.columns import layout_of, outputs_in
from motorlearn.engine.evaluate import noise_free
from motorlearn.engine.scorers.side_by_side import lane_count
from motorlearn.errors import InputError, option
from motorlearn.fitting.comparison.common import fullest
from motorlearn.fitting.estimators.base import Estimator, resampled_intervals, why_no_curve
from motorlearn.fitting.options import FitOptions
from motorlearn.fitting.outputs import with_outputs
from motorlearn.fitting.people import fit_people
from motorlearn.fitting.problem import Fits, Problem, with_noise
from motorlearn.fitting.tables import Fitted, curves_by_column
from motorlearn.inference.habits.shapes import widened, with_shapes
from motorlearn.inference.intervals import bootstrap
from motorlearn.inference.intervals.uncertainty import FIXED
from motorlearn.inference.optimize.maximize import maximize
from motorlearn.inference.optimize.search import ROUGH, search
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Model
from motorlearn.models.trial import EQUALS
from motorlearn.trials import describe_source, mean_table
from motorlearn.trials.drives import counterbalance
from motorlearn.trials.names import matches
from motorlearn.trials.prepare.forces import FORCE
from motorlearn.trials.prepare.means import SIGNED, first_difference, shares_gaps
from motorlearn.trials.prepare.shared_field import RECORDED_FEEDBACK
from motorlearn.trials.table import target_of
from motorlearn.words import counted


class Mean(Estimator):
    why_no_hold_out = "a mean curve is one subject, and its later trials would give no test"

    @classmethod
    def is_asked(cls, options: FitOptions, named: Sequence[Model]) -> bool:
        return bool(options.mean) and not tests_gaps(options, named)

    @property
    def asked_with(self) -> str:
        return option("mean", True)

    def why_not(self, model: Model, table: pd.DataFrame) -> str | None:
        if reason := why_no_curve(model, self.asked_with) or super().why_not(model, table):
            return reason
        hidden = "their gaps" if ("iti" in model.needs or model.uses_time) else ""
        if not hidden or shares_gaps(table):
            found = (first_difference(*_inputs(rows, [model])) for _, rows in _groups(table))
            hidden = next((f"'{column}'" for _, column in filter(None, found)), "")
        if not hidden:
            return None
        return (
            f"people differ in {hidden}, which '{model.name}' reads and a mean curve hides. Fit "
            f"each person, or all together with {option('pool', True)}."
        )

    def prepared(self, table: pd.DataFrame, model: Model) -> tuple[pd.DataFrame, list[str]]:
        return with_outputs(table, model, self.options, on_one_sequence=True)

    def spec(self, plain: Model, by_likelihood: FitSpec, table: pd.DataFrame) -> FitSpec:
        """A mean over people who were at different targets has no bias at any."""
        if self.options.is_least_squares or _shares_targets(table):
            return super().spec(plain, by_likelihood, table)
        [unbiased], _ = with_noise([plain], table.drop(columns="target"), {}, self.options.noise)
        return replace(by_likelihood, model=unbiased)

    def fit(self, problem: Problem) -> Fits:
        """One mean curve per group."""
        models = [spec.model for spec in problem.specs]
        means: list[pd.DataFrame] = []
        parts = []
        for name, rows in _groups(problem.people):
            if (count := rows["subject"].nunique()) < bootstrap.FEWEST_PEOPLE:
                raise InputError(
                    f"{describe_source(rows)}: a mean's intervals come from resampling people, "
                    f"which needs {bootstrap.FEWEST_PEOPLE} in each group, not {count}. Fit each "
                    "person."
                )
            groups = [GroupMean.of(rows, [model, *models]) for model in models]
            groups = [group.named(name, start=sum(map(len, means))) for group in groups]
            means.append(groups[models.index(fullest(models))].table)
            parts.append(self.fit_group(groups, problem))
        fitted = [Fitted.joined(own) for own in zip(*parts, strict=True)]
        return problem.solved(fitted, shown=pd.concat(means))

    def fit_group(self, means: Sequence["GroupMean"], problem: Problem) -> list[Fitted]:
        """Each learner's fit to its mean of one group."""
        pairs = zip(means, problem.specs, strict=True)
        return [fit_mean(mean, spec, problem).fitted for mean, spec in pairs]

    def fitted_to(self, count: int) -> str:
        return counted(count, "mean curve")

    def whom(self, fits: Fits) -> str:
        if (counterbalance(fits.people) < 0).any():
            return "each group's mean curve, with opposite perturbations sign-aligned,"
        return "each group's mean curve"

    def intervals(self, fits: Fits) -> str:
        return resampled_intervals()

    def noise_methods(self, fits: Fits) -> list[str]:
        return []


def tests_gaps(options: FitOptions, named: Sequence[Model]) -> bool:
    """Learners that say how the gap acts get the paper's fit to the mean, unless told otherwise."""
    is_open = options.mean is None and not (options.pool or options.asked or options.hold_out)
    has_gaps = bool(named) and all(model.gap_effect for model in named)
    return has_gaps and options.method in (None, "least-squares") and bool(options.mean or is_open)


class GroupMean(NamedTuple):
    """A group's mean table, and each person's share of it as (person, trial) by column."""

    table: pd.DataFrame
    outputs: dict[str, np.ndarray]
    forces: dict[str, np.ndarray]  # inputs that differ between people, and are averaged too

    @classmethod
    def of(cls, rows: pd.DataFrame, models: Sequence[Model]) -> "GroupMean":
        """With the outputs of the first model, and the inputs of all."""
        rows, same = _inputs(rows, models)
        mean, sign = mean_table(rows, same), counterbalance(rows)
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
            {name: wide(rows[name]) for name in FORCE if name in _read_by(models)},
        )
        means = group.weighted(np.ones((1, rows["subject"].nunique())))
        # The mean table's own response has the direct trials too.
        columns = {name: values[0] for name, values in means.items() if name != "response"}
        return group._replace(table=mean.assign(**columns))

    def named(self, group: str, start: int) -> "GroupMean":
        """As a subject of its own, whose rows count from `start`."""
        table = self.table.assign(subject=f"mean of {group}" if group else "mean", group=group)
        return self._replace(table=table.set_axis(table.index + start))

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


class MeanFit(NamedTuple):
    """A fit to one mean; and, unless all was fixed, the values and the fit of each resample."""

    fitted: Fitted
    spec: FitSpec
    mean: pd.DataFrame
    people: int
    best: np.ndarray = np.empty(0)
    resampled: np.ndarray = np.empty(0)
    logliks: np.ndarray = np.empty(0)


def fit_mean(group: GroupMean, spec: FitSpec, problem: Problem) -> MeanFit:
    mean, count = group.table, len(next(iter(group.outputs.values())))
    layout, executor = problem.layout, problem.executor
    spec = replace(spec, model=spec.model.on(layout_of(mean)))
    mean, spec, shapes = with_shapes(mean, layout, spec, executor)
    fitted = fit_people(mean, layout, spec, executor)._replace(noise=shapes.table(spec.model))
    parameters, _, predictions, *_ = fitted
    if parameters.empty or (parameters["flag"] == FIXED).all():
        return MeanFit(fitted, spec, mean, count)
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
    return MeanFit(fitted, spec, mean, count, best, values, logliks)


def _groups(table: pd.DataFrame) -> Iterable[tuple[Any, pd.DataFrame]]:
    return table.groupby("group") if "group" in table else [("", table)]


def _read_by(models: Sequence[Model]) -> set[str]:
    return {key.partition(EQUALS)[0] for model in models for key in (*model.needs, *model.reads)}


def _inputs(rows: pd.DataFrame, models: Sequence[Model]) -> tuple[pd.DataFrame, list[str]]:
    """The rows as the models read them, and their columns in which people must not differ."""
    own_rule = {"iti", "feedback", "perturbation", "clamp_error", "instruction", *FORCE}
    names = sorted({*_read_by(models), RECORDED_FEEDBACK} - own_rule)
    same = [column for name in names for column in matches(name, rows)]
    outputs = {name for model in models for name in model.outputs}
    for name, default in (item for model in models for item in model.optional):
        # An empty cell stands for the default, and so may differ from someone else's cell.
        filled = [column for column in matches(name, same) if name not in outputs]
        rows = rows.assign(**{c: rows[c].mask(rows[c] == "").fillna(default) for c in filled})
    return rows, same


def _shares_targets(table: pd.DataFrame) -> bool:
    if "target" not in table:
        return True
    keys = [table[name] for name in table.columns.intersection(["group", "trial"])]
    return bool(target_of(table["target"]).groupby(keys).nunique().max() <= 1)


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
