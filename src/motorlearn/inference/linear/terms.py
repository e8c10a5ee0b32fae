"""The columns of a linear model, and the contrasts that read means and differences from it.

Factors have orthonormal codes that sum to zero, and covariates are centred. So the test of a term's
columns is of type III, and a marginal mean weighs all cells alike.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
import scipy

from motorlearn.distributions import f_tail

Term = tuple[str, ...]


class Weights(NamedTuple):
    """What a contrast asks of one variable: a `total` of 1 for a mean, and 0 for a difference."""

    total: float
    codes: np.ndarray


@dataclass(frozen=True)
class Factor:
    """Its column holds the positions of its `levels`."""

    levels: Sequence[str]
    is_within: bool

    @property
    def width(self) -> int:
        return len(self.levels) - 1

    def codes(self, values: np.ndarray) -> np.ndarray:
        return scipy.linalg.helmert(len(self.levels)).T[values.astype(int)]


@dataclass(frozen=True)
class Covariate:
    mean: float
    sd: float
    is_within: bool
    width = 1

    def codes(self, values: np.ndarray) -> np.ndarray:
        return (values[:, None] - self.mean) / self.sd


Predictor = Factor | Covariate


def at(predictor: Predictor, value: float) -> Weights:
    return Weights(1.0, predictor.codes(np.array([value]))[0])


def difference(predictor: Predictor, first: float = 0, second: float = 1) -> Weights:
    """The second level less the first; for a covariate, the slope."""
    return Weights(0.0, at(predictor, second).codes - at(predictor, first).codes)


@dataclass(frozen=True)
class Terms:
    """`terms` begins with the constant, (), and has every part of each interaction."""

    predictors: Mapping[str, Predictor]
    terms: Sequence[Term]

    def matrix(self, rows: pd.DataFrame) -> np.ndarray:
        codes = {name: own.codes(rows[name].to_numpy()) for name, own in self.predictors.items()}
        ones = np.ones((len(rows), 1))
        return np.hstack([reduce(_crossed, map(codes.__getitem__, t), ones) for t in self.terms])

    def factors(self, names: Iterable[str]) -> dict[str, Factor]:
        return {name: own for name in names if isinstance(own := self.predictors[name], Factor)}

    def width(self, term: Term) -> int:
        return int(np.prod([self.predictors[name].width for name in term]))

    def columns(self, term: Term) -> np.ndarray:
        """The rows of the contrast that tests it."""
        is_own = np.repeat([own == term for own in self.terms], [*map(self.width, self.terms)])
        return np.eye(len(is_own))[is_own]

    def contrast(self, asked: Mapping[str, Weights]) -> np.ndarray:
        """Other factors are averaged over, and other covariates are at their means."""
        every = {
            name: asked.get(name, Weights(1.0, np.zeros(own.width)))
            for name, own in self.predictors.items()
        }
        parts = [
            reduce(np.kron, [np.ones(1), *(every[name].codes for name in term)])
            * np.prod([own.total for name, own in every.items() if name not in term])
            for term in self.terms
        ]
        return np.concatenate(parts)

    def only(self, names: Collection[str]) -> "Terms":
        """With these predictors alone."""
        kept = dict.fromkeys(tuple(name for name in term if name in names) for term in self.terms)
        return Terms({name: own for name, own in self.predictors.items() if name in names}, [*kept])

    def within(self) -> "Terms":
        return self.only([name for name, own in self.predictors.items() if own.is_within])

    def between(self) -> "Terms":
        return self.only([name for name, own in self.predictors.items() if not own.is_within])


class FTest(NamedTuple):
    """With the `variance` of the estimate, where the contrast has one row."""

    f: float
    df_effect: float
    df: float
    variance: float

    @property
    def p(self) -> float:
        return float(f_tail(self.f, self.df_effect, self.df))


class LinearFit(Protocol):
    @property
    def coefficients(self) -> np.ndarray: ...

    def classical(self, contrast: np.ndarray) -> FTest:
        """The test that assumes equal variances in all groups."""

    def robust(self, contrast: np.ndarray) -> FTest: ...


def inverse_root(matrices: np.ndarray) -> np.ndarray:
    """Of symmetric matrices with eigenvalues near 1 or above. Those near 0 are left out."""
    values, vectors = np.linalg.eigh(matrices)
    roots = np.where(values > 1e-9, values, np.inf) ** -0.5
    return (vectors * roots[..., None, :]) @ vectors.swapaxes(-1, -2)


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
