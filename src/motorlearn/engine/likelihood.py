"""The log-likelihood, for many parameter sets and many people at once.

Parameter values are arrays whose last axis follows `model.parameters`. A *lane* is one person with
a few parameter sets, its *variants*.
"""

import numpy as np

from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.filters import Method, filter_for, with_slopes
from motorlearn.engine.scorers.by_person import ByPerson
from motorlearn.engine.scorers.one_at_a_time import OneAtATime
from motorlearn.engine.scorers.side_by_side import SideBySide, lane_count
from motorlearn.engine.simulate import state_sizes
from motorlearn.models import Model

# From this size on, a variant takes far longer than the call that starts it.
LARGE_STATE = 28
# Up to this size, the covariances of some dozens of variants fit in the processor's cache.
OVER_TARGETS = 80


def scorer_for(model: Model) -> type[ByPerson | OneAtATime | SideBySide]:
    sizes = state_sizes(model)
    is_by_target = model.random_effects or "target" in model.needs
    fits_in_cache = sum(sizes) <= OVER_TARGETS and max(sizes) < LARGE_STATE
    if is_by_target and fits_in_cache and not model.is_users:
        return ByPerson
    return OneAtATime if sum(sizes) >= LARGE_STATE else SideBySide


def cohort_size(model: Model, are_short: bool = False) -> int:
    """Enough people to fill the lanes, and few enough to share the work among cores.

    Short records leave most of the work to Python, which does it once for a whole cohort.
    """
    if filter_for(model).is_noisy:
        return 1
    if scorer_for(model) is ByPerson:
        return 16
    return 32 if are_short and lane_count(model) == 16 else lane_count(model)


class Scorer:
    """The log-likelihood of one model for a cohort of people, by either method.

    Under least squares it is that of the noise-free curve, with the mean squared error as variance.
    It always has slopes, so for a noisy filter it is the Kalman filter's approximation.
    """

    def __init__(self, model: Model, people: TrialArrays, method: Method) -> None:
        self._score = scorer_for(model)(with_slopes(model), people.for_model(model), method)

    def logliks(self, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For values of (lane, variant, parameter), the log-likelihoods as (lane, variant)."""
        return self._score(False, who, values)

    def differences(self, who: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        """The log-likelihood of each lane's first variant, with its slopes and Fisher information.

        The other variants are small steps from the first, and the derivatives are per step. They
        cost what forward-mode differentiation does, and follow any transform of the parameters.
        """
        gram = self._score(True, who, values)
        return gram[:, 0, 0], gram[:, 0, 1:], gram[:, 1:, 1:]
