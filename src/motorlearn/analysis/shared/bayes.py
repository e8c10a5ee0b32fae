"""The JZS Bayes factor of a t-test (Rouder, Speckman, Sun, Morey & Iverson 2009).

The effect size has a Cauchy prior, which is a normal one whose variance g is inverse-gamma. Given
g, t has a scaled t distribution, so only g is integrated. Over ln g the integrand is smooth and
falls away on both sides, where an even grid is exact to many digits.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

SCALE = np.sqrt(2) / 2
LARGEST = 1e300
# The grid of ln g. It ends this far beyond the square of the observed effect size, or beyond 1.
POINTS, FIRST, BEYOND = 300, -8, 22


def bf10(t: ArrayLike, n: ArrayLike, df: ArrayLike, one_tailed: ArrayLike = False) -> np.ndarray:
    """For each test. `n` is the effective sample size. One tail is that of a positive effect."""
    t, n, df = (np.asarray(values, dtype=float)[..., None] for values in (t, n, df))
    step = (np.log1p(t**2 / n) + BEYOND - FIRST) / POINTS
    log_g = FIRST + step * np.arange(POINTS)
    g = np.exp(log_g)
    z = t / np.sqrt(1 + n * g)
    prior = np.log(SCALE / np.sqrt(2 * np.pi)) - log_g / 2 - SCALE**2 / (2 * g)
    ratio = (df + 1) / 2 * (np.log1p(t**2 / df) - np.log1p(z**2 / df)) - np.log1p(n * g) / 2
    if np.any(one_tailed):  # half a normal prior makes the t distribution a skewed one
        skew = np.log(2) + _log_cdf(z * np.sqrt(n * g * (df + 1) / (df + z**2)), df + 1)
        ratio += np.where(np.asarray(one_tailed)[..., None], skew, 0)
    log_factor = np.logaddexp.reduce(prior + ratio + np.log(step), axis=-1)
    return np.exp(np.minimum(log_factor, np.log(LARGEST)))


@np.errstate(divide="ignore")
def _log_cdf(x: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Of the t distribution. Mills' ratio gives it where it would round to 0."""
    cdf = special.stdtr(df, x)
    density = -special.betaln(0.5, df / 2) - np.log(df) / 2 - (df + 1) / 2 * np.log1p(x**2 / df)
    far = density + np.log((df + x**2) / (df * np.abs(x)))
    return np.where(cdf > 1 / LARGEST, np.log(cdf), far)
