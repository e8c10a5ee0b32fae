"""From predictions to each person's scores, and from those to a study's, with their intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from motorlearn.distributions import t_critical
from motorlearn.fitting.comparison.verdict import NO_LEARNING
from motorlearn.leagues.confidence_set import in_confidence_set
from motorlearn.leagues.cross_validation import cross_validate
from motorlearn.leagues.folds import FoldedStudy, others_mean
from motorlearn.leagues.regression import regression
from motorlearn.leagues.result import (
    BROKEN,
    BY_ERROR,
    BY_TRIAL,
    OTHERS,
    REFERENCES,
    REGRESSION,
    VERDICTS,
)
from motorlearn.models import Model
from motorlearn.trials import orientation
from motorlearn.trials.drives import goal

# Before their first trial, a person is taken to be as noisy as the others, with this much trust.
PRIOR_TRIALS = 4
POINTS_A_CURVE = 100
# Perturbations are random if so many differ in sign from the one before.
RANDOM = 0.25


class Scored(NamedTuple):
    people: pd.DataFrame
    curves: pd.DataFrame
    parameters: pd.DataFrame | None = None


def score_learner(task: tuple[FoldedStudy, Model, bool, int]) -> Scored:
    study, model, habits, seed = task
    found = cross_validate(study, model, seed, habits)
    logp = next_trial_logp(study.scored_response - found.mean, found.variance, study.person)
    return _scored(study, model.name, logp, found.curve)._replace(
        parameters=found.parameters.assign(study=study.name, model=model.name)
    )


def score_references(study: FoldedStudy) -> list[Scored]:
    response = study.scored_response
    of_others = [np.nanmean(response[study.fold != n] ** 2) for n in range(study.fold.max() + 1)]
    logp = next_trial_logp(response, np.array(of_others)[study.fold], study.person)
    scored = [_scored(study, NO_LEARNING, logp, np.zeros(len(response)))]
    expected, variance = regression(study)
    logp = next_trial_logp(response - expected, variance, study.person)
    scored.append(_scored(study, REGRESSION, logp, None))
    if (mean := others_mean(study)) is not None:
        scored.append(_scored(study, OTHERS, None, mean))
    return scored


@np.errstate(all="ignore")
def next_trial_logp(residual: np.ndarray, variance: np.ndarray, person: np.ndarray) -> np.ndarray:
    """The log density of each response, where a person's noise is known from earlier trials alone.

    That noise multiplies the variance. With a conjugate prior for it, the density is Student's t.
    """
    squares = pd.Series(residual**2 / variance)
    both = pd.DataFrame({"sum": squares.fillna(0.0), "count": squares.notna() * 1.0})
    earlier = both.groupby(person).cumsum().groupby(person).shift(fill_value=0.0) + PRIOR_TRIALS
    scale = np.sqrt(variance * earlier["sum"] / earlier["count"])
    return stats.t.logpdf(residual, earlier["count"], scale=scale)


def standings(people: pd.DataFrame) -> pd.DataFrame:
    """A row for each learner and reference of one study. Differences are taken within people."""
    loglik, mse = (
        people.pivot(index="subject", columns="model", values=name)[people["model"].unique()]
        for name in ("held_out_loglik", "held_out_mse")
    )
    share = mse.mean() / mse[NO_LEARNING].mean()
    # The error of a ratio of means, to first order.
    linear = (mse - np.outer(mse[NO_LEARNING], share)) / mse[NO_LEARNING].mean()
    columns = {
        "held_out_loglik": loglik,
        "held_out_mse": mse,
        "loglik_gain": loglik.sub(loglik[NO_LEARNING], axis=0),
        "explained": 1 - share - linear,
    }
    table = pd.DataFrame({"people": len(mse)} | {n: v.mean() for n, v in columns.items()})
    table.loc[np.isinf(share), "explained"] = -np.inf
    for name, values in columns.items():
        table[f"{name}_lower"] = table[name] - _margin(values)
        table[f"{name}_upper"] = table[name] + _margin(values)
    table["held_out_mse_lower"] = table["held_out_mse_lower"].clip(lower=0)
    # One person's huge error makes a t test blind, so a learner that breaks down is always behind.
    is_broken = {"next_trial": table["loglik_gain"] < BROKEN, "curve": table["explained"] < BROKEN}
    for name, scores in {"next_trial": loglik, "curve": -mse}.items():
        learners = scores.drop(columns=list(REFERENCES), errors="ignore").dropna(axis=1)
        is_near = in_confidence_set(learners.loc[:, ~is_broken[name][learners.columns]])
        table[f"near_best_{name}"] = is_near.reindex(learners.columns, fill_value=False)
    table["worse_than_others"] = pd.NA
    if OTHERS in mse:
        is_worse = _is_below(-mse, -mse[OTHERS]) | is_broken["curve"]
        table["worse_than_others"] = is_worse[mse.notna().all()]
    table = table.astype(dict.fromkeys(VERDICTS, "boolean"))
    return table.rename_axis("model").reset_index()


@np.errstate(all="ignore")
def _margin(values: pd.DataFrame) -> pd.Series:
    return t_critical(0.025, len(values) - 1) * values.sem()


def _is_below(scores: pd.DataFrame, other: pd.Series) -> pd.Series:
    behind = scores.sub(other, axis=0)
    return behind.mean() + _margin(behind).fillna(0.0) < 0


def _scored(
    study: FoldedStudy, name: str, logp: np.ndarray | None, curve: np.ndarray | None
) -> Scored:
    """Where a learner breaks down, it gets the worst score. The person is not dropped."""
    rows = study.table[["subject"]].assign(
        fold=study.fold + 1,
        loglik=np.nan if logp is None else np.where(np.isnan(logp), -np.inf, logp),
        square=np.nan
        if curve is None
        else (study.response - np.nan_to_num(curve, nan=np.inf)) ** 2,
    )
    people = (
        rows[study.is_scored]
        .groupby("subject", sort=False, as_index=False)
        .agg(
            fold=("fold", "first"),
            trials=("fold", "size"),
            held_out_loglik=("loglik", lambda values: values.to_numpy().mean()),
            held_out_mse=("square", lambda values: values.to_numpy().mean()),
        )
    )
    curves = pd.DataFrame() if curve is None else _mean_curves(study, curve)
    return Scored(*(part.assign(study=study.name, model=name) for part in (people, curves)))


def _mean_curves(study: FoldedStudy, curve: np.ndarray) -> pd.DataFrame:
    """By trial; or, where perturbations are random, by the perturbation of the trial before."""
    table, goals = study.table, goal(study.table)
    signs = np.sign(goals[goals != 0])
    if (signs.diff().abs() > 0).mean() > RANDOM:
        along, sign, place = BY_ERROR, 1.0, goals.groupby(study.person).shift()
    else:
        along, sign, place = BY_TRIAL, orientation(table).to_numpy(), table["trial"]
    rows = pd.DataFrame(
        {"x": place, "response": study.response * sign, "curve": curve * sign}
    ).assign(condition=study.condition)
    rows = rows.dropna(subset=["x", "response"])
    bins = (rows["x"] - rows["x"].min()) * POINTS_A_CURVE // (np.ptp(rows["x"]) * 1.001 or 1)
    means = rows.groupby(["condition", bins.rename("bin")]).mean()
    return means.reset_index().drop(columns="bin").assign(along=along)
