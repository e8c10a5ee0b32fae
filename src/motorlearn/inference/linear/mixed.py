"""A linear mixed model with random effects for people, fitted by restricted maximum likelihood.

A person's values have the covariance σ²·(I + Z·Λ·Λᵀ·Zᵀ), as in lme4 (Bates et al. 2015). The
classical test has Satterthwaite's degrees of freedom, as in lmerTest (Kuznetsova et al. 2017). The
robust one takes its errors from the scatter between people, whatever their covariance (Bell &
McCaffrey 2002). statsmodels has neither test, and could not take a million trials.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from motorlearn.inference.linear.terms import FTest, inverse_root

STEP = 1e-4


class Values(NamedTuple):
    """Arrays of (person, row, ...), padded with rows of 0. `size` is the number of real values.

    Any rotation of a person's rows gives the same fit, so many trials can be a few rows.
    """

    x: np.ndarray
    z: np.ndarray
    y: np.ndarray
    size: int


class _Solution(NamedTuple):
    """For one Λ, with `x`, `z` and the `residuals` whitened by it."""

    coefficients: np.ndarray
    inverse: np.ndarray
    x: np.ndarray
    z: np.ndarray
    residuals: np.ndarray
    log_determinant: float


@dataclass(frozen=True)
class MixedModel:
    """Λ is the sum of the `patterns`, each times a parameter. `groups` has a number a person."""

    values: Values
    patterns: np.ndarray
    groups: np.ndarray
    is_restricted: bool = True

    @cached_property
    def _optimum(self) -> "scipy.optimize.OptimizeResult":
        start = 1.0 * (np.einsum("kii->k", self.patterns) > 0)
        # Per person, the deviance curves alike in studies of any size.
        people = len(self.values.y)

        def scaled(theta: np.ndarray) -> tuple[float, np.ndarray]:
            solution = self._solved(theta)
            sigma = self._sigma_of(solution)
            deviance = solution.log_determinant + self._df * (1 + np.log(2 * np.pi * sigma**2))
            return deviance / people, self._gradient(theta, solution, sigma)[:-1] / people

        return scipy.optimize.minimize(
            scaled, start, jac=True, method="BFGS", options={"gtol": 1e-7}
        )

    @property
    def deviance(self) -> float:
        return float(self._optimum.fun * len(self.values.y))

    @cached_property
    def _best(self) -> _Solution:
        return self._solved(self._optimum.x)

    @property
    def coefficients(self) -> np.ndarray:
        return self._best.coefficients

    def classical(self, contrast: np.ndarray) -> FTest:
        covariance = self._sigma_of(self._best) ** 2 * self._best.inverse
        variances, turn = np.linalg.eigh(contrast @ covariance @ contrast.T)
        rows = turn.T @ contrast
        slopes, of_parameters = self._uncertainty
        moves = np.einsum("ri,kij,rj->rk", rows, slopes, rows)
        dfs = 2 * variances**2 / np.einsum("rk,kl,rl->r", moves, of_parameters, moves)
        f = ((rows @ self.coefficients) ** 2 / variances).mean()
        if len(dfs) == 1 or dfs.min() <= 2:
            return FTest(f, len(dfs), dfs.min(), variances[0])
        mean = (dfs / (dfs - 2)).sum()
        return FTest(f, len(dfs), 2 * mean / (mean - len(dfs)), variances[0])

    def robust(self, contrast: np.ndarray) -> FTest:
        """As in the ANOVA, F is a ratio of sums of squares, with Box's degrees of freedom."""
        best = self._best
        unit = contrast @ best.inverse @ contrast.T
        contrast = np.linalg.solve(np.linalg.cholesky(unit), contrast)
        weights = contrast @ best.inverse @ best.x.swapaxes(1, 2) @ self._adjustment
        scores = np.einsum("nmr,nr->nm", weights, best.residuals)
        covariance, estimate = scores.T @ scores, contrast @ best.coefficients
        total = np.trace(covariance)
        df_effect = total**2 / (covariance**2).sum()
        df = self._df_of_total(weights, scores) * df_effect / len(contrast)
        return FTest(estimate @ estimate / total, df_effect, df, total * unit[0, 0])

    def _df_of_total(self, weights: np.ndarray, scores: np.ndarray) -> float:
        """From the mean and variance of the scores' sum of squares, under the model's covariance.

        As in Welch's test, each group's covariance has the size that its own scores show.
        """
        shared = weights @ self._best.x @ np.linalg.cholesky(self._best.inverse)
        expected = (weights**2).sum(axis=(1, 2)) - (shared**2).sum(axis=(1, 2))
        seen, usual = (np.bincount(self.groups, own) for own in ((scores**2).sum(axis=1), expected))
        size = np.sqrt(seen / np.maximum(usual, 1e-12))[self.groups, None, None]
        weights, shared = size * weights, size * shared
        own = shared @ shared.swapaxes(1, 2)
        apart = weights @ weights.swapaxes(1, 2) - own
        across = (np.tensordot(shared, shared, ([0, 1], [0, 1])) ** 2).sum() - (own**2).sum()
        return float(np.einsum("nii->", apart) ** 2 / ((apart**2).sum() + across))

    @cached_property
    def _adjustment(self) -> np.ndarray:
        """A fit lies too close to each person's own values, so their residuals are enlarged."""
        x = self._best.x
        return inverse_root(np.eye(x.shape[1]) - x @ self._best.inverse @ x.swapaxes(1, 2))

    @cached_property
    def _uncertainty(self) -> tuple[np.ndarray, np.ndarray]:
        """How the coefficients' covariance moves with Λ and σ; and the covariance of those."""
        best = np.append(self._optimum.x, self._sigma_of(self._best))

        def at(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            theta, sigma = point[:-1], point[-1]
            solution = self._solved(theta)
            return sigma**2 * solution.inverse, self._gradient(theta, solution, sigma)

        sizes = STEP * np.append(np.maximum(abs(best[:-1]), 0.1), best[-1])
        ends = [(at(best + step), at(best - step), 2 * step.sum()) for step in np.diag(sizes)]
        slopes, hessian = (
            np.array([(up[part] - down[part]) / size for up, down, size in ends]) for part in (0, 1)
        )
        # Scaled, so that σ's unit does not decide which directions count as flat.
        scale = np.outer(sizes, sizes)
        return slopes, 2 * scale * np.linalg.pinv(scale * (hessian + hessian.T) / 2, 1e-10)

    @property
    def _df(self) -> int:
        return self.values.size - self.is_restricted * self.values.x.shape[2]

    def _sigma_of(self, solution: _Solution) -> float:
        return float(np.sqrt((solution.residuals**2).sum() / self._df))

    def _solved(self, theta: np.ndarray) -> _Solution:
        values = self.values
        spread = values.z @ np.tensordot(theta, self.patterns, 1)
        root = np.linalg.cholesky(np.eye(spread.shape[1]) + spread @ spread.swapaxes(1, 2))
        whiten = np.linalg.inv(root)
        x, z, y = whiten @ values.x, whiten @ values.z, np.einsum("nij,nj->ni", whiten, values.y)
        inverse = np.linalg.inv(np.tensordot(x, x, ([0, 1], [0, 1])))
        coefficients = inverse @ np.tensordot(y, x, 2)
        log_determinant = 2 * np.log(np.einsum("nii->ni", root)).sum()
        log_determinant -= self.is_restricted * np.linalg.slogdet(inverse)[1]
        return _Solution(coefficients, inverse, x, z, y - x @ coefficients, log_determinant)

    def _gradient(self, theta: np.ndarray, solution: _Solution, sigma: float) -> np.ndarray:
        """Of the deviance, in the parameters of Λ and then in σ."""
        z, residuals = solution.z, solution.residuals
        scores = np.einsum("nrq,nr->nq", z, residuals) / sigma
        slope = np.tensordot(z, z, ([0, 1], [0, 1])) - scores.T @ scores
        if self.is_restricted:
            crossed = z.swapaxes(1, 2) @ solution.x
            slope -= np.tensordot(crossed @ solution.inverse, crossed, ([0, 2], [0, 2]))
        in_theta = np.tensordot(self.patterns, slope @ np.tensordot(theta, self.patterns, 1), 2)
        return 2 * np.append(in_theta, self._df / sigma - (residuals**2).sum() / sigma**3)
