"""A reference with no theory in it: the next response, regressed on summaries of the past.

It gets what a learner gets, which is the schedule and the person's earlier responses. The mean is
a ridge regression on running means over many spans. The variance is a second regression, on the
recent misses of the first. Both are fitted to the people of the other folds.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize

from motorlearn.leagues.folds import FoldedStudy
from motorlearn.trials import drive
from motorlearn.trials.rewards import rewards
from motorlearn.trials.table import gaps_before, numbers_in, target_of

# In trials. The first running mean is the last value itself.
SPANS = (1, 2, 4, 10, 30, 100)
# The penalty is chosen among these, by predicting each half of the fitted people from the other.
PENALTIES = 10.0 ** np.arange(-6, 0.5)
# A miss counts for less beyond this many of the person's SDs, so that wild ones decide little.
USUAL_MISS, REWEIGHTINGS = 2.0, 2


def regression(study: FoldedStudy) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each row's response, by the fit that did not see its person."""
    response, person = study.response, study.person
    past, sizes = _summaries(study)
    mean, variance = np.zeros((2, len(response)))
    for fold in np.unique(study.fold):
        is_own = study.fold == fold
        is_known = study.is_scored & ~is_own
        weights = np.ones(is_known.sum())
        for _ in range(1 + REWEIGHTINGS):
            predicted = past @ _ridge(past[is_known], response[is_known], weights, person[is_known])
            squares = pd.Series((response - predicted) ** 2)
            spread = _variance(squares, sizes, person, is_known)
            misses = np.sqrt(squares / spread)[is_known].to_numpy()
            weights = USUAL_MISS / np.maximum(misses, USUAL_MISS) / spread[is_known]
        mean[is_own], variance[is_own] = predicted[is_own], spread[is_own]
    return mean, variance


def _summaries(study: FoldedStudy) -> tuple[np.ndarray, np.ndarray]:
    """Columns that have the response's sign, and columns of sizes, which have none."""
    table, person = study.table, study.person
    response = pd.Series(study.response, table.index)
    last = _running(response, person, [1])[0]
    is_normal, has_feedback = table["feedback"] == "normal", table["feedback"] != "none"
    goal = drive(table) * has_feedback
    error = goal - is_normal * response.fillna(last)
    unit = goal.abs().max() or 1.0
    inputs = [goal, error, *(np.tanh(error / (unit * share)) for share in (0.03, 0.2))]
    inputs += [numbers_in(table, "target_jump").fillna(0.0)]
    levels, taught = _running(response, person), [_running(x, person) for x in inputs]
    columns = [*levels, *(column for own in taught for column in own)]
    for place in _places(table):
        columns += _running(response, [person, place], SPANS[:5])
        columns += _running(error, [person, place], SPANS[:5:2])
        # How far this place's responses lay from the others', as with a bias there.
        columns += _running(response - levels[3], [person, place], SPANS[:5:2])
    gaps = np.log(gaps_before(table) / gaps_before(table).median()).fillna(0.0).clip(-3, 3)
    earlier = [~has_feedback, ~is_normal, response.isna(), gaps, rewards(table).fillna(0.0)]
    states = [gaps, 1.0 * ~has_feedback, *(_running(1.0 * x, person, [1])[0] for x in earlier)]
    main = [levels[0], levels[2], levels[4], taught[1][0], taught[3][0], taught[1][3]]
    columns += [state * column for state in states for column in main]
    sizes = [taught[1][0] ** 2, levels[2] ** 2, *(state.clip(lower=0) for state in states)]
    return _varying(columns), _varying([1.0 + 0 * last, *sizes])


def _places(table: pd.DataFrame) -> list[np.ndarray]:
    """Labels within which the past may matter more: the target and the cue."""
    labels = [target_of(table["target"].to_numpy())] if "target" in table else []
    labels += [table["cue"].to_numpy()] if "cue" in table else []
    return [codes for codes, kinds in map(pd.factorize, labels) if len(kinds) > 1]


def _running(values: pd.Series, by: Any, spans: Sequence[int] = SPANS) -> list[pd.Series]:
    """Means that fade over each span, of the known values before each row; 0 without any."""
    earlier = values.groupby(by).shift().groupby(by)
    means = (earlier.ewm(alpha=1 / span, ignore_na=True).mean() for span in spans)
    return [
        pd.Series(mean.to_numpy(), mean.index.get_level_values(-1)).sort_index().fillna(0.0)
        for mean in means
    ]


def _varying(columns: list[pd.Series]) -> np.ndarray:
    matrix = np.column_stack(columns).astype(float)
    return matrix[:, matrix.any(axis=0)]


def _ridge(x: np.ndarray, y: np.ndarray, weights: np.ndarray, person: np.ndarray) -> np.ndarray:
    both = np.column_stack([x, y]) * np.sqrt(weights)[:, None]
    is_odd = pd.factorize(person)[0] % 2 == 1
    halves = [half.T @ half for half in (both[is_odd], both[~is_odd])]
    sizes = np.sqrt(np.diag(halves[0] + halves[1]))
    sizes[sizes == 0] = 1.0
    halves = [half / np.outer(sizes, sizes) for half in halves]

    def solved(gram: np.ndarray, penalty: float) -> np.ndarray:
        return np.linalg.solve(gram[:-1, :-1] + penalty * np.eye(len(gram) - 1), gram[:-1, -1])

    def missed(penalty: float) -> float:
        misses = (np.append(solved(half, penalty), -1) for half in halves)
        return sum(miss @ other @ miss for miss, other in zip(misses, halves[::-1], strict=True))

    return solved(halves[0] + halves[1], min(PENALTIES, key=missed)) * sizes[-1] / sizes[:-1]


def _variance(
    squares: pd.Series, sizes: np.ndarray, person: np.ndarray, is_known: np.ndarray
) -> np.ndarray:
    """A sum of positive terms, fitted as a gamma regression is: by reweighted least squares."""
    terms = np.column_stack([sizes, *_running(squares, person, SPANS[2:])])
    known, usual = squares.to_numpy()[is_known], squares[is_known].mean()
    variance = np.full(len(terms), usual)
    for _ in range(1 + REWEIGHTINGS):
        scale = variance[is_known]
        shares = optimize.nnls(terms[is_known] / scale[:, None], known / scale)[0]
        variance = np.maximum(terms @ shares, 0.01 * usual)
    return variance
