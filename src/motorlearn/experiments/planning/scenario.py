"""What a plan assumes: who will be tested, what is measured, and how it will be fitted."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from motorlearn.errors import InputError
from motorlearn.experiments.design import Design
from motorlearn.experiments.measured import measured_outputs, remedy_for_few
from motorlearn.experiments.scheduling import build
from motorlearn.inference.compare.recovery import Learners, plausible_values
from motorlearn.inference.each_person import Fitted, fit_people
from motorlearn.inference.executor import Executor
from motorlearn.inference.simulation import repeated, simulate_people
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Layout, Model, Parameter

Schedule: TypeAlias = Design | pd.DataFrame
MOST_TRIALS_EACH = 40_000
GROUPS = ("reference", "shifted")


class InTask(Executor):
    """For work inside a task, which already has a core to itself."""

    def map(self, label: str, function: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
        return [function(task) for task in tasks]


@dataclass(frozen=True)
class Scenario:
    """Models and noise suit the original schedule, so all candidates meet the same people.

    Attributes:
        learners: The values that their fits hold are also the truth, unless `settings` or `ranges`
            has another.
        settings: Values that everyone shares.
        ranges: Replace the parameters' typical ranges.
        channels_only: As for `measured_outputs`.
        real: By model, real people as (person, parameter), to draw from in place of the ranges.
    """

    learners: Learners
    layout: Layout
    scatter: float
    settings: Mapping[str, float]
    ranges: Mapping[str, tuple[float, float]]
    channels_only: bool | None
    seed: int
    real: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def models(self) -> tuple[Model, ...]:
        """Those that simulate the people."""
        return self.learners.simulated

    def with_simple_noise(self) -> "Scenario":
        """The same people and fits without habits, which is quicker."""
        plain = self.learners.textbook
        learners = replace(self.learners, simulated=plain, fitted=plain, noise="simple")
        real = {m.name: self.real[m.name][:, : len(m.parameters)] for m in plain if self.real}
        return replace(self, learners=learners, real=real)

    def seed_for(self, *purpose: object) -> int:
        """Another stream for each purpose, so that a confirmation shares nothing with a search."""
        words = [zlib.crc32(str(part).encode()) for part in purpose]
        return int(np.random.SeedSequence([self.seed, *words]).generate_state(1, np.uint64)[0])

    def spec(self, model: Model) -> FitSpec:
        return self.learners.spec(model.name)

    def scales(self, model: Model) -> dict[str, float]:
        """What each parameter's bounds and typical range are multiples of."""
        scales = model.scales(model.usual_scatter(self.scatter))
        return dict(zip(model.parameter_names, scales.tolist(), strict=True))

    def draw(self, model: Model, count: int, seed: int) -> np.ndarray:
        """People as (person, parameter)."""
        if self.real:
            people = self.real[model.name]
            return people[np.random.default_rng(seed).integers(len(people), size=count)]

        def ranged(parameter: Parameter) -> Parameter:
            if parameter.family not in self.ranges:
                return parameter
            scale = self.scales(model)[parameter.name]
            low, high = self.ranges[parameter.family]
            return replace(parameter, typical=(low / scale, high / scale), held=False)

        own = {parameter.family for parameter in model.parameters} - set(self.ranges)
        given = {**self.learners.fix, **self.settings}
        shared = {name: x for name, x in given.items() if name in own}
        spread = replace(model, parameters=tuple(map(ranged, model.parameters)))
        return plausible_values(spread, count, self.scatter, seed, shared)

    def shifted(self, values: np.ndarray, name: str, difference: float) -> np.ndarray:
        """The people with a difference added. Real ones may lie near a bound, and stop at it."""
        [model] = self.models
        names, column = model.parameter_names, model.parameter_names.index(name)
        parameter, scale = model.parameters[column], self.scales(model)[name]
        lower, upper = parameter.lower * scale, parameter.upper * scale
        if parameter.at_most:
            upper = np.minimum(upper, values[:, names.index(parameter.at_most)])
        for other, below in zip(model.parameters, values.T, strict=True):
            lower = np.maximum(lower, below) if other.at_most == name else lower
        own, moved = values[:, column], values.copy()
        moved[:, column] = np.clip(own + difference, np.minimum(lower, own), np.maximum(upper, own))
        return moved

    def is_measured(self, table: pd.DataFrame) -> pd.Series:
        return measured_outputs(self.models[0], table, self.channels_only).any(axis=1)

    def require_usable(self, table: pd.DataFrame) -> None:
        longest = table.groupby("subject").size().max()
        if longest > MOST_TRIALS_EACH:
            raise InputError(
                f"A person has {longest:,} trials, and a plan allows {MOST_TRIALS_EACH:,}. "
                "Shorten the schedule."
            )
        measured = self.is_measured(table)
        least = measured.groupby(table["subject"]).sum().min()
        needed = max(self.spec(model).fewest_trials for model in self.models)
        if least < needed:
            raise InputError(
                f"A person has {least} measured trials, and a fit needs {needed}. "
                + remedy_for_few(table, measured)
            )

    def simulate(
        self, model: Model, schedule: Schedule, values: np.ndarray, seed: int
    ) -> pd.DataFrame:
        table = trials_of(schedule, len(values), seed)
        people = simulate_people(model, table, values, seed)
        measured = measured_outputs(model, table, self.channels_only)
        return people.assign(**people[measured.columns].where(measured))

    def fit(self, model: Model, people: pd.DataFrame) -> Fitted:
        return fit_people(people, self.layout, self.spec(model), InTask())


def trials_of(schedule: Schedule, count: int, seed: int) -> pd.DataFrame:
    """A design is shuffled anew; a table's subjects are taken in turn, in a random order."""
    if isinstance(schedule, Design):
        return build(schedule, count, seed, "sim")
    person = pd.factorize(schedule["subject"])[0]
    place = np.random.default_rng(seed).permutation(person.max() + 1)[person]
    return repeated(schedule.iloc[np.argsort(place, kind="stable")], count)


def on_its_scale(parameter: Parameter, values: np.ndarray) -> np.ndarray:
    """Errors in a time or another scale count as ratios."""
    return np.log(values) if parameter.is_logarithmic else values
