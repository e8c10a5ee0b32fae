"""One learner on one schedule, quick to run again with other parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from motorlearn.engine.columns import suited
from motorlearn.engine.lookup import resolve
from motorlearn.models import Model, Parameter
from motorlearn.planning.designs.criteria import criteria_of
from motorlearn.planning.designs.design import Design, Repeat, load_design
from motorlearn.planning.designs.phase import Phase
from motorlearn.planning.designs.schedule import ScheduleSource, schedule_for
from motorlearn.planning.simulated_people import plausible_scatter, values_for
from motorlearn.planning.simulation.simulate import simulate
from motorlearn.planning.simulation.states import WithoutNoise, hidden_states


def phases_of(name: str) -> list[Phase]:
    """Those of a built-in design's first group, each once."""
    design = load_design(name)
    return [*{phase.name: phase for phase in design.course(design.versions()[0])}.values()]


def design_with(name: str, changes: Mapping[str, Mapping[str, float]]) -> Design:
    """For one person, with other `trials`, `gap` or `pause` in some phases."""
    design = load_design(name)
    order = [phase.name for phase in design.course(design.versions()[0])]
    phases = [phase.changed(**changes.get(phase.name, {}), repeat=1) for phase in phases_of(name)]
    return Design(unit=design.unit, phases=tuple(phases), order=(Repeat(phases=tuple(order)),))


@dataclass(frozen=True)
class Playing:
    schedule: ScheduleSource
    name: str

    @cached_property
    def trials(self) -> pd.DataFrame:
        return schedule_for(self.schedule, None, 0, fixed_for=None)

    @cached_property
    def learner(self) -> Model:
        return suited(resolve(self.name), self.trials)

    def curves(self, parameters: Mapping[str, float]) -> pd.DataFrame:
        """The trials, with the learner's outputs and a column for each hidden state."""
        if self.learner.explores:  # it learns only from its noise
            return simulate(self.trials, self.name, parameters)
        if self._has_criteria:  # then the trials depend on the parameters
            return hidden_states(self.trials, self.name, parameters)
        return self.trials.assign(**self._without_noise(parameters))

    def sliders(self) -> list[tuple[Parameter, float, np.ndarray]]:
        """The parameters that move the curve, each with its usual value and its slider's stops."""
        learner, scatter = self.learner, plausible_scatter(self.trials)
        usual, scales = (
            values_for(learner, {}, scatter),
            learner.scales(learner.usual_scatter(scatter)),
        )
        return [
            (parameter, usual[parameter.name], _stops(parameter, scale, usual[parameter.name]))
            for parameter, scale in zip(learner.parameters, scales, strict=True)
            if learner.explores or learner.is_random or not parameter.is_noise
        ]

    @cached_property
    def _has_criteria(self) -> bool:
        return not criteria_of(self.trials).empty

    @cached_property
    def _without_noise(self) -> WithoutNoise:
        return WithoutNoise(self.learner, self.trials)


def _stops(parameter: Parameter, scale: float, usual: float) -> np.ndarray:
    """Well beyond the typical range, within the bounds, and fine where small changes matter."""
    low, high = parameter.typical
    if parameter.is_logarithmic:
        stops = np.geomspace(low / 30, high * 30, 101)
    elif parameter.spacing == "retention":
        stops = np.r_[1 - np.geomspace(1, 1e-4, 100), 1]
    elif parameter.spacing in ("rate", "sd"):
        stops = min(10 * high, parameter.upper) * np.linspace(0, 1, 101) ** 2
    else:
        reach = 5 * (high - low)
        stops = np.linspace(
            max(low - reach, parameter.lower), min(high + reach, parameter.upper), 101
        )
    digits = 5 if parameter.spacing == "retention" else 3
    rounded = np.array([float(f"{stop:.{digits}g}") for stop in stops * scale])
    return np.unique(np.r_[rounded.clip(parameter.lower * scale, parameter.upper * scale), usual])
