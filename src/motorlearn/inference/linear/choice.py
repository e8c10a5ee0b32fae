"""Choose and fit the model that a statistician would, given who has which values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
import scipy

from motorlearn.inference.linear.anova import Anova
from motorlearn.inference.linear.mixed import MixedModel, Values
from motorlearn.inference.linear.terms import Covariate, LinearFit, Term, Terms

PERSON, VALUE = "(person)", "(value)"
# A group has its own variance if it has so many people.
FEWEST_IN_GROUP = 3
# More random effects than this are taken as independent, since few people cannot show more.
MOST_CORRELATED = 4


@dataclass(frozen=True)
class Problem:
    """`rows` has the columns `PERSON` (numbered from 0) and `VALUE`, and one for each predictor.

    It is sorted by person. It has a row for each of their cells, or for each trial if `by_trial`.
    """

    terms: Terms
    rows: pd.DataFrame
    by_trial: bool

    @cached_property
    def people(self) -> pd.DataFrame:
        """Each person's first row."""
        return self.rows.iloc[self._starts[:-1]]

    @cached_property
    def kind(self) -> Literal["whole cells", "cells", "trials"]:
        within = self.terms.within().predictors.values()
        if any(isinstance(own, Covariate) for own in within):
            return "trials" if self.by_trial else "cells"
        cells = np.prod([own.width + 1 for own in within])
        return "whole cells" if len(self.rows) == len(self.people) * cells else "cells"

    @cached_property
    def variance_factors(self) -> list[str]:
        """As many factors between people as leave enough of them in each group."""
        names = [*self.terms.factors(self.terms.between().predictors)]
        while names and self.people.groupby(names).size().min() < FEWEST_IN_GROUP:
            names.pop()
        return names

    @cached_property
    def random_terms(self) -> list[Term]:
        """Those in which people differ. Each needs repeated values, or it is only the residual."""
        within = self.terms.within()
        if self.kind == "trials":
            return [*within.terms]
        return [
            term
            for term in within.terms
            if len(within.factors(term)) == len(term)
            and self.rows.duplicated([PERSON, *term]).any()
        ]

    def inestimable(self) -> Term | None:
        """The first term that the ones before it already account for."""
        x = self._values.x.reshape(-1, self._values.x.shape[2])
        own = np.zeros(x.shape[1])
        own[: min(x.shape)] = np.abs(np.diag(np.linalg.qr(x, "r")))
        is_lost = own <= 1e-7 * np.linalg.norm(x, axis=0)
        return next((t for t in self.terms.terms if (self.terms.columns(t) @ is_lost).any()), None)

    def fit(self, is_restricted: bool = True) -> LinearFit:
        values, keys = self._values, [*self.variance_factors] or np.zeros(len(self.people))
        groups = self.people.groupby(keys).ngroup().to_numpy()
        if self.kind == "whole cells":
            return Anova(values.x, values.y, groups)
        return MixedModel(values, self._patterns(), groups, is_restricted)

    def sample_size(self, contrast: np.ndarray) -> float:
        """That of the one-sample t-test which is as exact as this contrast between people."""
        x = self.terms.between().matrix(self.people)
        return float(1 / (contrast @ np.linalg.solve(x.T @ x, contrast)))

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.append(0, np.cumsum(np.bincount(self.rows[PERSON])))

    @cached_property
    def _values(self) -> Values:
        """Each column of the model is one within people times one between them."""
        within, between = self.terms.within(), self.terms.between()
        own, y = within.matrix(self.rows), self.rows[VALUE].to_numpy(float)
        if self.kind == "trials":
            columns = np.column_stack([own, y])
            parts = [np.array(np.linalg.qr(columns[a:b], "r")) for a, b in pairwise(self._starts)]
        else:
            columns = np.column_stack([own, *map(self._indicators, self.random_terms), y])
            parts = np.split(columns, self._starts[1:-1])
        padded = np.zeros((len(parts), max(map(len, parts)), columns.shape[1]))
        for person, part in enumerate(parts):
            padded[person, : len(part)] = part
        inner, z = padded[..., : own.shape[1]], padded[..., own.shape[1] : -1]
        outer = between.matrix(self.people)
        first, second = (self._places(part) for part in (within, between))
        x = inner[..., first] * outer[:, None, second]
        return Values(x, inner if self.kind == "trials" else z, padded[..., -1], len(y))

    def _places(self, part: Terms) -> np.ndarray:
        """For each column of the model, the column of this part of it that is a factor in it."""
        places = []
        for term in self.terms.terms:
            own = tuple(name for name in term if name in part.predictors)
            widths = [self.terms.predictors[name].width for name in term]
            shape = [n if name in own else 1 for n, name in zip(widths, term, strict=True)]
            places.append(np.broadcast_to(part.columns(own).argmax(axis=1).reshape(shape), widths))
        return np.concatenate([place.ravel() for place in places])

    def _indicators(self, term: Term) -> np.ndarray:
        if self.kind == "whole cells":
            return np.empty((len(self.rows), 0))
        cell = self.rows.groupby([*term] or np.zeros(len(self.rows))).ngroup().to_numpy()
        return np.eye(cell.max() + 1)[cell]

    def _patterns(self) -> np.ndarray:
        if self.kind != "trials":
            return _one_variance_each([self._indicators(t).shape[1] for t in self.random_terms])
        widths = [self.terms.width(term) for term in self.random_terms]
        if (count := sum(widths)) > MOST_CORRELATED:
            return _one_variance_each(widths)
        return np.eye(count**2).reshape(-1, count, count)[np.tri(count, dtype=bool).ravel()]


def _one_variance_each(widths: Sequence[int]) -> np.ndarray:
    owner = np.repeat(np.arange(len(widths)), widths)
    return np.array([scipy.linalg.block_diag(*(1.0 * (owner == n))) for n in range(len(widths))])
