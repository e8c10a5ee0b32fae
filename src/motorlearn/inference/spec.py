"""All that decides a fit, apart from the data."""

from dataclasses import dataclass, field

import numpy as np

from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.filters import Method, filter_for
from motorlearn.engine.habits import SHAPES
from motorlearn.engine.likelihood import Scorer
from motorlearn.inference.intervals.uncertainty import CUT_OFF
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.inference.optimize.objective import Objective
from motorlearn.inference.optimize.surrogate import NoisyLikelihood
from motorlearn.inference.optimize.synthetic import SyntheticLikelihood
from motorlearn.models import Model

FEWEST_TRIALS = 10


@dataclass(frozen=True)
class FitSpec:
    """How to fit. The model is already suited to the table."""

    model: Model
    method: Method = "likelihood"
    constraints: Constraints = field(default_factory=Constraints)
    seed: int = 0
    intervals: bool = True
    predictions: bool = True
    cut_off: float = CUT_OFF
    person: Model | None = None  # under least squares, the model with habits, for the intervals

    @property
    def k(self) -> int:
        """A person's fitted quantities; least squares also estimates the error's variance."""
        own = (parameter for parameter in self.model.parameters if parameter not in SHAPES)
        free = sum(self.constraints.is_free(parameter, self.method) for parameter in own)
        return free + (self.method == "least-squares")

    @property
    def fewest_trials(self) -> int:
        return max(FEWEST_TRIALS, 2 * self.k)

    def objective(self, people: TrialArrays) -> Objective:
        if self.model.is_random:  # these people share their parameters: one, or a pool
            scatter = np.median(people.scatter(), axis=0, keepdims=True)
            shared = self.constraints.space(self.model, self.method, scatter)
            return SyntheticLikelihood(self.model, people, self.seed).objective(
                shared, self.intervals
            )
        space = self.constraints.space(self.model, self.method, people.scatter())
        who = np.arange(len(people.real))
        objective = Objective(Scorer(self.model, people, self.method), who, space)
        if filter_for(self.model, self.method).is_noisy:  # then a cohort is one person
            return NoisyLikelihood(self.model, people.take(who.item()), self.seed).smooth(objective)
        return objective
