"""The effects of two crossed factors: their interaction, main effects and simple effects.

Each is a weighted sum of a parameter's values in the cells, in the parameter's own unit. Its
variance comes from resampling people within their groups, so every group keeps its own.
"""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy
from scipy import special

from motorlearn.inference.design_matrix import Crossing
from motorlearn.inference.groups.contrasts import Differences
from motorlearn.inference.intervals.uncertainty import AT_A_BOUND, NOT_IDENTIFIED

NAMES = ["model", "parameter", "term", "varies", "at", "level", "reference"]
TESTED = ["lower", "upper", "statistic", "df1", "df2", "p"]
COLUMNS = [*NAMES, "difference", *TESTED[:2], "differs", "flag", *TESTED[2:]]
BETWEEN, WITHIN, BOTH = "between people", "within people", "both"
TOO_FEW, ALL_AT_A_BOUND = "too few people", "all at a bound"


class Effect(NamedTuple):
    """`weights` is (row, cell). One row is a difference, and several are an overall test."""

    term: str
    varies: str
    at: str  # for a simple effect, the other factor's label
    level: str
    reference: str
    weights: np.ndarray
    family: int = 1  # how many effects hold together, with this one


def effects_of(crossing: Crossing) -> Iterator[Effect]:
    """The interaction, the main effects over unweighted means, and the simple effects."""
    between, within, groups, levels = crossing[:4]
    of_groups, of_levels = _pairs(groups), _pairs(levels)
    each_group, each_level = np.eye(len(groups)), np.eye(len(levels))
    all_groups, all_levels = each_group.mean(axis=0), each_level.mean(axis=0)
    of_both = [
        (f"{group} ({level} - {first})", f"{other} ({level} - {first})", np.kron(a, b))
        for (group, other, a), (level, first, b) in product(of_groups, of_levels)
    ]
    for term, varies, pairs in (
        (f"{between}:{within}", BOTH, of_both),
        (between, BETWEEN, [(a, b, np.kron(w, all_levels)) for a, b, w in of_groups]),
        (within, WITHIN, [(a, b, np.kron(all_groups, w)) for a, b, w in of_levels]),
    ):
        if len(pairs) > 1:
            yield Effect(
                term, varies, "", "", "", scipy.linalg.orth(np.array([p[-1] for p in pairs]).T).T
            )
        for level, reference, weights in pairs:
            yield Effect(term, varies, "", level, reference, weights[None], len(pairs))
    count = len(groups) * len(of_levels) + len(levels) * len(of_groups)
    for (at, here), (level, reference, w) in product(
        zip(groups, each_group, strict=True), of_levels
    ):
        yield Effect(within, WITHIN, at, level, reference, np.kron(here, w)[None], count)
    for (at, here), (level, reference, w) in product(
        zip(levels, each_level, strict=True), of_groups
    ):
        yield Effect(between, BETWEEN, at, level, reference, np.kron(w, here)[None], count)


def _pairs(labels: tuple[str, ...]) -> list[tuple[str, str, np.ndarray]]:
    each = np.eye(len(labels))
    return [(labels[b], labels[a], each[b] - each[a]) for a, b in combinations(range(len(each)), 2)]


def crossed_contrasts(differences: Differences, crossing: Crossing) -> pd.DataFrame:
    """Every effect, for each parameter that has a value in each cell."""
    rows, effects = [], list(effects_of(crossing))
    for name in differences.varying():
        names = [f"{name}[{cell}]" for cell in crossing.cells]
        if names[0] in differences.parameters.index:
            cells = _Cells.of(differences, names, crossing)
            own = {"model": differences.model, "parameter": name}
            rows += [own | effect._asdict() | cells.verdict(effect) for effect in effects]
    return pd.DataFrame(rows, columns=COLUMNS)


def crossing_in(contrasts: pd.DataFrame | None) -> Crossing | None:
    """The factors and their labels, if this table is of crossed factors. It counts no people."""
    if contrasts is None or "term" not in contrasts or contrasts.empty:
        return None
    simple = contrasts[contrasts["at"] != ""]
    between, within = (simple[simple["varies"] == kind] for kind in (BETWEEN, WITHIN))
    groups, levels = (tuple(rows["at"].unique()) for rows in (within, between))
    return Crossing(between["term"].iloc[0], within["term"].iloc[0], groups, levels)


class _Cells(NamedTuple):
    """One parameter's estimates, and what is known of their errors."""

    estimates: np.ndarray
    flags: pd.Series
    resampled: np.ndarray  # the covariance over resamples of the people
    reach: np.ndarray  # of each cell's profile interval, on its longer side
    added: np.ndarray  # what resamples miss: the doubt about the shapes of noise, and at bounds
    members: np.ndarray  # (group, cell)
    people: np.ndarray  # by group

    @classmethod
    def of(cls, differences: Differences, names: list[str], crossing: Crossing) -> "_Cells":
        rows, people = differences.parameters.loc[names], np.array(crossing.people)
        members = np.eye(len(people)).repeat(len(crossing.levels), axis=1)
        # Resamples of n people have (n - 1)/n of the variance.
        unbiased = np.sqrt(people / (people - 1)) @ members
        resampled = np.cov((differences.replicates[names].to_numpy() * unbiased).T)
        reach = rows[["lower", "upper"]].sub(rows["estimate"], axis=0).abs().max(axis=1).fillna(0)
        shifts = np.zeros((len(names), 0))
        if differences.shifts is not None:
            shifts = differences.shifts.loc[names].to_numpy()
        estimates, flags = rows["estimate"].to_numpy(), rows["flag"]
        # A bound holds a cell's resamples still, and so hides its variance. It takes the largest.
        hidden = (resampled.diagonal().max() - resampled.diagonal()) * flags.str.contains(
            AT_A_BOUND
        )
        added = shifts @ shifts.T + np.diag(hidden)
        return cls(estimates, flags, resampled, reach.to_numpy(), added, members, people)

    def verdict(self, effect: Effect) -> dict[str, Any]:
        """Welch's test; for several differences, Hotelling's with Welch's kind of freedom."""
        weights, size = effect.weights, len(effect.weights)
        found, flags = weights @ self.estimates, self.flags[np.abs(weights).sum(axis=0) > 1e-9]
        flag = "; ".join(f for f in (NOT_IDENTIFIED, AT_A_BOUND) if flags.str.contains(f).any())
        row = {"difference": found[0] if size == 1 else np.nan, "differs": False}
        freedom = self._freedom(weights)
        if (df2 := freedom - size + 1) < 1:
            return row | {"flag": TOO_FEW}
        # Resamples do not move along a ridge or off a bound, so the profile sets the least error.
        least = weights * self.reach / special.stdtrit(freedom, 0.975)
        covariance = _larger(weights @ self.resampled @ weights.T, least @ least.T)
        covariance += weights @ self.added @ weights.T
        statistic = found @ np.linalg.pinv(covariance) @ found * df2 / freedom / size
        p = min(1.0, effect.family * special.fdtrc(size, df2, statistic))
        if flags.str.contains(AT_A_BOUND).all() and p >= 0.05:
            return row | {"flag": ALL_AT_A_BOUND}  # which hides any difference
        half = -special.stdtrit(df2, 0.025 / effect.family) * np.sqrt(covariance[0, 0])
        tested = (row["difference"] - half, row["difference"] + half, statistic, size, df2, p)
        return row | dict(zip(TESTED, tested, strict=True)) | {"differs": p < 0.05, "flag": flag}

    def _freedom(self, weights: np.ndarray) -> float:
        """That of the Wishart matrix whose variance is that of the groups' covariances, summed."""
        parts = np.array([(weights * m) @ self.resampled @ (weights * m).T for m in self.members])
        if (rank := np.linalg.matrix_rank(total := parts.sum(axis=0))) == 0:
            return self.people.min() - 1.0
        shares = parts @ np.linalg.pinv(total)
        spread = np.einsum("gij,gji->g", shares, shares) + np.einsum("gii->g", shares) ** 2
        return rank * (rank + 1) / (spread / (self.people - 1)).sum()


def _larger(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A covariance that is at least each of the two, in every direction."""
    sizes, directions = np.linalg.eigh(second - first)
    return first + directions * np.maximum(sizes, 0) @ directions.T
