"""The confidence set, and the regression that stands beside the learners."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import two_rate_people
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import motorlearn as ml
from motorlearn.leagues.confidence_set import in_confidence_set
from motorlearn.leagues.folds import prepared
from motorlearn.leagues.regression import regression


def test_equal_learners_stay_and_a_worse_one_leaves():
    rng, dropped, found = np.random.default_rng(0), [], []
    for _ in range(100):
        scores = pd.DataFrame(rng.normal(size=(20, 15)) + rng.normal(0, 5, (20, 1)))
        dropped.append(not in_confidence_set(scores).all())
        found.append(not in_confidence_set(scores - 2.0 * (scores.columns == 3))[3])
    assert 0 < np.mean(dropped) <= 0.1 and np.mean(found) > 0.95


@given(st.integers(0, 1000))
def test_two_learners_are_told_apart_as_by_every_reversal_of_signs(seed):
    scores = np.random.default_rng(seed).normal([0.8, 0], 1, (9, 2))
    differences = (scores[:, 0] - scores[:, 1]) * [*product([1, -1], repeat=9)]
    t = np.abs(stats.ttest_1samp(differences, 0, axis=1).statistic)
    p, kept = np.mean(t >= t[0] - 1e-9), in_confidence_set(pd.DataFrame(scores))
    assert kept[scores.mean(axis=0).argmax()]
    assert kept.all() == (p > 0.05) or abs(p - 0.05) < 0.01


@pytest.fixture(scope="module")
def study():
    return prepared("simulated", ml.read(two_rate_people(12, planning_sd=0)), 3, 0)[0]


def test_the_regression_comes_near_the_noise_that_nothing_can_predict(study):
    mean, variance = regression(study)
    misses = (study.scored_response - mean)[study.is_scored]
    assert misses.std() == pytest.approx(2.5, rel=0.06)
    assert np.mean(misses**2 / variance[study.is_scored]) == pytest.approx(1, abs=0.1)


def test_the_regression_never_sees_the_trial_that_it_predicts_or_later_ones(study):
    is_own = study.fold == 0
    is_late = is_own & (study.table["trial"] >= 100)
    moved = study._replace(table=study.table.assign(response=study.response + 9.0 * is_late))
    is_blind = is_own & (study.table["trial"] <= 100)
    for before, after in zip(regression(study), regression(moved), strict=True):
        np.testing.assert_allclose(before[is_blind], after[is_blind], atol=1e-9)
        assert not np.allclose(before[is_late], after[is_late])
