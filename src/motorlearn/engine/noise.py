"""The density of a measured output, around what a filter predicts. Everything else sums `logp`.

The functions take NumPy's arrays or JAX's.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

# It keeps the likelihood of a perfect fit finite.
LEAST_MSE = 1e-100
# An outlier's noise has this many times the usual SD.
OUTLIER_SD = 3.0


class Prediction(NamedTuple):
    """One trial, given those before it. Each field is a tuple with an entry per output.

    An output is also predicted from those before it that were measured on the same trial.
    """

    mean: Any
    variance: Any  # None for the noise-free learner, whose `logp` is that of a variance of 1
    logp: Any  # 0 where the output was not measured
    tails: Any = None  # with habits, each output's `Mixture`


class Mixture(NamedTuple):
    """Two normal distributions about one mean: the usual one, and that of outliers."""

    usual: Any  # a variance
    wide: Any  # a variance
    share: Any  # of the wide one

    @property
    def variance(self) -> Any:
        return self.usual + self.share * (self.wide - self.usual)

    def log_density(self, residual: Any) -> Any:
        height, exponent = self.density(residual)
        return height.__array_namespace__().log(height / (2 * np.pi) ** 0.5) + exponent

    def density(self, residual: Any) -> tuple[Any, Any]:
        """As height·exp(exponent)/√(2π), in which the height neither overflows nor vanishes."""
        xp = (residual * self.usual).__array_namespace__()
        return sum(self._chances(residual)) * xp.sqrt(1 / self.wide), -0.5 * residual**2 * (
            1 / self.wide
        )

    def precision(self, residual: Any) -> tuple[Any, Any]:
        """Given the residual: the expected precision, and the variance of residual·precision."""
        usual, wide = self._chances(residual)
        chance, more = usual * (1 / (usual + wide)), 1 / self.usual - 1 / self.wide
        return 1 / self.wide + chance * more, chance * (1 - chance) * (residual * more) ** 2

    def _chances(self, residual: Any) -> tuple[Any, Any]:
        """Each part's share times its density, over the density of the wide one."""
        xp, more = (residual * self.usual).__array_namespace__(), 1 / self.usual - 1 / self.wide
        ratio = xp.sqrt(self.wide * (1 / self.usual)) * xp.exp(-0.5 * residual**2 * more)
        return (1 - self.share) * ratio, self.share + 1e-100

    def normal_score(self, residual: np.ndarray) -> np.ndarray:
        """The standard normal value that is as rare as this residual."""
        usual, wide = (special.log_ndtr(-abs(residual) / v**0.5) for v in (self.usual, self.wide))
        with np.errstate(divide="ignore"):
            beyond = np.logaddexp(usual + np.log1p(-self.share), wide + np.log(self.share))
        return -np.sign(residual) * special.ndtri_exp(beyond)


def log_density(residual: Any, variance: Any) -> Any:
    xp = (residual * variance).__array_namespace__()
    return -0.5 * (xp.log(2 * np.pi * variance) + residual**2 * (1 / variance))


def least_squares_loglik(count: Any, mse: Any) -> Any:
    """Of `count` residuals, whose variance is taken to be their mean square."""
    return count * log_density(mse**0.5, mse)


def mse_from(loglik: Any, count: Any) -> Any:
    """The inverse of `least_squares_loglik`."""
    return np.exp(-2 * loglik / count - 1) / (2 * np.pi)


def information_factors(residual: Any, variance: Any, measured: Any) -> list[Any]:
    """Arrays whose products with themselves sum to a slope and to the Fisher information.

    The first axis holds one set of parameters and then small steps from it. Row 0 of a factor is a
    residual, and the others are changes of the mean or the variance. So row 0 of the products is
    the slope of the log density, and the rest is the information.
    """
    xp = residual.__array_namespace__()
    is_first = (xp.arange(len(residual)) == 0)[:, None]
    of_mean = xp.where(is_first, residual[0], residual[0] - residual)
    if variance is None:
        return [of_mean]
    precision = measured / variance[:1]
    of_variance = xp.where(is_first, residual[0] ** 2, variance) - variance[0]
    return [of_mean * xp.sqrt(precision), of_variance * precision * 0.5**0.5]


def mixture_factors(residual: Any, tails: Mixture, measured: Any) -> list[Any]:
    """As `information_factors`, for a mixture, whose information has no closed form.

    What the mean does not explain of each change in the log density is the score of the noise. Its
    square has the information as its expectation. Far from the optimum that square is much too
    large, and would stall the search, so it is tempered for residuals that outliers seldom reach.
    """
    xp = residual.__array_namespace__()
    is_first = (xp.arange(len(residual)) == 0)[:, None]
    first, moved = residual[:1], residual[0] - residual
    precision = measured * Mixture(*(part[:1] for part in tails)).precision(first)[0]
    height, exponent = tails.density(residual)
    # For a small step this is the change in the logarithm, which would take longer than the filter.
    change = 2 * (height - height[0]) / (height + height[0]) + exponent - exponent[0]
    of_noise = measured * change - precision * first * moved
    tempering = xp.sqrt(1 + 0.1 * first**2 / tails.wide[:1])
    return [
        xp.where(is_first, first, moved) * xp.sqrt(precision),
        xp.where(is_first, tempering, of_noise / tempering),
    ]
