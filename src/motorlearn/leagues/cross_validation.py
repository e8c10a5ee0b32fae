"""Fit a learner to the people of all folds but one, and predict those of that fold.

Each score has its own fit: the likelihood serves the next trial, and least squares the curve.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.evaluate import filtered, noise_free
from motorlearn.engine.filters import Method, with_slopes
from motorlearn.engine.habits import with_habits
from motorlearn.engine.simulate import state_sizes
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.inference.optimize.maximize import NEAR_IN_BOX, Optimum, best_from, maximize
from motorlearn.inference.optimize.objective import Objective
from motorlearn.inference.optimize.pooling import PooledScorer, pooled
from motorlearn.inference.optimize.search import ROUGH, search, spread_points
from motorlearn.leagues.folds import FoldedStudy
from motorlearn.models import Model
from motorlearn.models.parameter import BIAS

# Studies are padded to a few shapes, since each new shape is compiled again.
FEWEST_ROWS, LENGTHS = 128, np.outer(2 ** np.arange(6, 30), [1, 1.5]).ravel().astype(int)
# With a larger state than this, the global search takes only so many people, or one of each
# condition, and so many of its optima are then refined on everyone.
SMALL_STATE, SEARCHED_PEOPLE, REFINED = 4, 6, 3
SPREAD_STARTS = 3
# People's biases have been subtracted, and a learner that alone fitted one would win by that.
CONSTRAINTS = Constraints({BIAS.name: 0.0})


# The values, with a row per fold, and the optimum that they came from.
Fit = tuple[np.ndarray, Optimum]


class Predictions(NamedTuple):
    """For each row of the study, by the fit that did not see its person."""

    mean: np.ndarray  # from the person's earlier responses
    variance: np.ndarray
    curve: np.ndarray | None  # from the schedule alone
    parameters: pd.DataFrame


@np.errstate(all="ignore")
def predict_curves(study: FoldedStudy, model: Model, seed: int) -> tuple[np.ndarray, Fit]:
    """Each row's noise-free response, and the fits by least squares that gave it."""
    model, fold = with_slopes(model), study.of_people(study.fold)
    people = _arrays(model, study.table)
    objective = training_objective(model, people, _is_training(fold), "least-squares")
    is_quick = sum(state_sizes(model)) <= SMALL_STATE or not objective.space.free
    best = search(objective, seed).best if is_quick else closest(objective, study, seed)
    fit, shown = _with_values(objective, best), _shown(model, study)
    curves = [
        noise_free(model, fit[0][own, None], shown.take(row))[0][0, shown.real[row], 0]
        for row, own in enumerate(fold)
    ]
    return np.concatenate(curves), fit


@np.errstate(all="ignore")
def cross_validate(
    study: FoldedStudy, model: Model, seed: int, habits: bool = False
) -> Predictions:
    model, fold = with_slopes(model), study.of_people(study.fold)
    noisy = with_habits(model, layout_of(study.table)) if habits else model
    people, is_training = _arrays(noisy, study.table), _is_training(fold)

    fits, curve, curve_values = {}, None, None
    # Rewards are earned by a person's own noise, so a learner that needs them has no curve.
    if not learns_from_rewards(model):
        curve, fits["curve"] = predict_curves(study, model, seed)
        curve_values = fits["curve"][0]
    objective = training_objective(model, people, is_training, "likelihood")
    fits["next trial"] = _with_values(objective, likeliest(objective, seed, curve_values))
    if habits:
        # Habits make the likelihood dearer still, so their search goes on from the simple one's.
        objective = training_objective(noisy, people, is_training, "likelihood")
        start = objective.space.typical_values()
        start[:, 0, : len(model.parameters)] = fits["next trial"][0]
        best = maximize(objective, objective.space.unit(start)[:, 0], 50 * ROUGH)
        fits["next trial"] = _with_values(objective, best)

    shown, means, variances = _shown(noisy, study), [], []
    for row, own in enumerate(fold):
        person = shown.take(row)
        prediction = filtered(noisy, fits["next trial"][0][own, None], person)
        means.append(prediction.mean[0, person.real, 0])
        variances.append(prediction.variance[0, person.real, 0])
    return Predictions(np.concatenate(means), np.concatenate(variances), curve, _table(noisy, fits))


def _arrays(model: Model, table: pd.DataFrame) -> TrialArrays:
    longest = LENGTHS[np.searchsorted(LENGTHS, table["subject"].value_counts().max())]
    return to_arrays(model, table, layout_of(table), longest)


def _shown(model: Model, study: FoldedStudy) -> TrialArrays:
    """Every learner is shown the same past: no aims, and no direct trials."""
    shown = _arrays(model, study.table.assign(response=study.response))
    is_first = np.arange(len(model.outputs)) == 0
    return shown._replace(measured=shown.measured * is_first, observed=shown.observed * is_first)


def _is_training(fold: np.ndarray) -> np.ndarray:
    return fold != np.arange(fold.max() + 1)[:, None]


def learns_from_rewards(model: Model) -> bool:
    return model.explores or "reward" in model.reads


def training_objective(
    model: Model, people: TrialArrays, is_training: np.ndarray, method: Method
) -> Objective:
    """A row for each fold. Not even a parameter's bounds depend on the people who are left out."""
    scatters = people.scatter()
    scatter = np.array([np.median(scatters[chosen], axis=0) for chosen in is_training])
    count = len(scatters)
    padded = people.take(np.arange(max(count, FEWEST_ROWS)) % count)
    space = CONSTRAINTS.space(model, method, scatter)
    return pooled(model, padded, 1.0 * is_training, space, method)


def closest(objective: Objective, study: FoldedStudy, seed: int) -> Optimum:
    """The best curve. A few people show where the optima lie, and all of them decide."""
    scorer, condition = objective.scorer, pd.factorize(study.of_people(study.condition))[0]
    assert isinstance(scorer, PooledScorer)
    few = np.zeros_like(scorer.weights)
    for row, chosen in zip(few, map(np.flatnonzero, scorer.weights), strict=True):
        turn = pd.Series(chosen).groupby(condition[chosen]).cumcount().to_numpy()
        row[chosen[np.argsort(turn, kind="stable")[: max(SEARCHED_PEOPLE, (turn == 0).sum())]]] = 1
    found = search(replace(objective, scorer=replace(scorer, weights=few)), seed)
    optima = np.array([*map(_distinct, found.places, found.logliks)])
    typical = objective.space.unit(objective.space.typical_values())
    return _best_from(objective, np.concatenate([optima, typical], axis=1))


def _distinct(places: np.ndarray, logliks: np.ndarray) -> np.ndarray:
    """The best few places that lie apart. If there are too few, the best one is repeated."""
    kept: list[np.ndarray] = []
    for place in places[np.argsort(-logliks)[: max(1, np.isfinite(logliks).sum())]]:
        if all(np.abs(place - other).max() > NEAR_IN_BOX for other in kept):
            kept.append(place)
    return np.array((kept + kept[:1] * REFINED)[:REFINED])


def likeliest(objective: Objective, seed: int, known: np.ndarray | None) -> Optimum:
    """The likelihood is dear, so its search has few starts. One is the best curve, if `known`."""
    space = objective.space
    if not space.free:
        return search(objective, seed).best
    typical = space.typical_values()
    starts = [space.unit(typical), spread_points(space, SPREAD_STARTS, seed)]
    if known is not None:
        is_noise = [parameter.is_noise for parameter in space.parameters]
        starts.append(space.unit(np.where(is_noise, typical, known[:, None])))
    return _best_from(objective, np.concatenate(starts, axis=1))


def _best_from(objective: Objective, places: np.ndarray) -> Optimum:
    """`places` are (fold, start, axis)."""
    return maximize(
        objective, best_from(objective, places, 10 * ROUGH).unit, ROUGH, warm_start=True
    )


def _with_values(objective: Objective, best: Optimum) -> Fit:
    return objective.space.values(best.unit[:, None])[:, 0], best


def _table(model: Model, fits: dict[str, Fit]) -> pd.DataFrame:
    return pd.DataFrame(
        (score, fold + 1, parameter.name, value, bool(np.asarray(best.converged)[fold]))
        for score, (values, best) in fits.items()
        for fold, row in enumerate(values)
        for parameter, value in zip(model.parameters, row, strict=False)
        if score != "curve" or not parameter.is_noise
    ).set_axis(["fitted_for", "fold", "parameter", "estimate", "converged"], axis=1)
