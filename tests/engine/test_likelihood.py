import jax
import numpy as np
import pandas as pd
import pytest
import reference
import statsmodels_baseline
from helpers import NO_NOISE, TRUTH, loglik, two_rate_people
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

import motorlearn as ml
from motorlearn.engine import compile, likelihood
from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.evaluate import filtered
from motorlearn.engine.scorers.side_by_side import scoring_kernel
from motorlearn.models.catalogue import BY_NAME
from motorlearn.models.learners import belief

LINEAR = list(reference.VALUES)


def observed(name, values, seed):
    """Awkward trials from the reference learner, a third of them unmeasured."""
    rng = np.random.default_rng(seed)
    table = reference.awkward_schedule(seed)
    y = reference.responses(
        name, values, table, rng.normal(size=(60, 2, 1)), rng.normal(size=(60, 1))
    )
    return table.assign(response=np.where(rng.random(60) < 0.33, np.nan, y[:, 0]))


@pytest.mark.parametrize("name", LINEAR)
def test_likelihood_is_that_of_a_dense_gaussian(name):
    values = reference.VALUES[name] | reference.NOISE
    table = observed(name, values, seed=1)
    expected = reference.dense_loglik(name, values, table)
    assert loglik(name, values, table) == pytest.approx(expected, abs=1e-8, rel=0)


@given(
    seed=st.integers(0, 10_000),
    retentions=st.tuples(st.floats(0, 1), st.floats(0, 1)),
    rates=st.tuples(st.floats(0, 0.5), st.floats(0, 0.5)),
    planning_sd=st.floats(0, 5),
)
def test_any_two_rate_likelihood_is_a_dense_gaussian(seed, retentions, rates, planning_sd):
    values = dict(zip(reference.TWO_RATE, retentions + rates, strict=True))
    values |= reference.NOISE | {"planning_sd": planning_sd}
    table = observed("two-rate", values, seed)
    expected = reference.dense_loglik("two-rate", values, table)
    assert loglik("two-rate", values, table) == pytest.approx(expected, abs=1e-8, rel=0)


def test_likelihood_is_that_of_statsmodels():
    person = two_rate_people(1)
    person.loc[::7, "response"] = np.nan
    expected = statsmodels_baseline.TwoRate(person).loglike(np.array(list(TRUTH.values())))
    assert loglik("two-rate", TRUTH | {"bias": 0}, person) == pytest.approx(
        expected, abs=1e-8, rel=0
    )


@pytest.mark.parametrize("name", LINEAR)
def test_noise_free_simulation_is_the_plain_loop(name):
    values = reference.VALUES[name] | NO_NOISE | {"bias": 0.0}
    table = reference.awkward_schedule(2)
    expected = reference.responses(name, values, table, np.zeros((60, 2, 1)), np.zeros((60, 1)))
    np.testing.assert_allclose(
        ml.simulate(table, name, values)["response"], expected[:, 0], atol=1e-8
    )


def test_simulated_noise_has_the_covariance_that_the_likelihood_assumes():
    values = reference.VALUES["two-rate-timed"] | reference.NOISE
    schedule = reference.awkward_schedule(3)
    people = ml.simulate(schedule, "two-rate-timed", values, subjects=1500)
    impulses = np.hstack([np.zeros((180, 1)), np.eye(180)]).reshape(60, 3, -1)
    runs = reference.responses("two-rate-timed", values, schedule, impulses[:, :2], impulses[:, 2])
    responses = people["response"].to_numpy().reshape(-1, 60)
    effects = runs[:, 1:] - runs[:, :1]
    white = np.linalg.solve(np.linalg.cholesky(effects @ effects.T), responses.T - runs[:, :1])
    np.testing.assert_allclose(white @ white.T / 1500, np.eye(60), atol=0.15)


def test_least_squares_scores_the_noise_free_curve():
    values = reference.TWO_RATE | reference.NOISE
    table = observed("two-rate", values, seed=4)
    curve = reference.responses("two-rate", values, table, np.zeros((60, 2, 1)), np.zeros((60, 1)))
    squared = ((table["response"] - curve[:, 0]) ** 2).dropna()
    expected = -len(squared) / 2 * (np.log(2 * np.pi * squared.mean()) + 1)
    assert loglik("two-rate", values, table, "least-squares") == pytest.approx(expected, abs=1e-9)


def test_an_excluded_trial_counts_as_not_measured():
    values = TRUTH | {"bias": 0}
    person = two_rate_people(1)
    marked = person.assign(excluded=person["trial"] == 50)
    emptied = person.assign(response=person["response"].mask(person["trial"] == 50))
    assert loglik("two-rate", values, marked) == loglik("two-rate", values, emptied)
    assert loglik("two-rate", values, marked) != loglik("two-rate", values, person)


def test_the_result_is_the_same_without_the_single_kernel():
    values = reference.TWO_RATE | reference.NOISE
    table = ml.read(observed("two-rate", values, seed=5))
    kernel = scoring_kernel(BY_NAME["two-rate"], "likelihood", differences=False)
    row = np.array(list(values.values()))[:, None, None]
    with jax.enable_x64(True):
        plain = jax.jit(kernel, static_argnums=0)(
            compile.as_it_is,
            row,
            np.array([0]),
            to_arrays(BY_NAME["two-rate"], table, layout_of(table)),
        )
    assert float(plain[0, 0]) == pytest.approx(loglik("two-rate", values, table), abs=1e-10)


def test_trial_by_trial_predictions_add_up_to_the_likelihood():
    values = reference.TWO_RATE | reference.NOISE
    table = ml.read(observed("two-rate", values, seed=6))
    person = to_arrays(BY_NAME["two-rate"], table, layout_of(table)).take(0)
    predicted = filtered(BY_NAME["two-rate"], np.array([list(values.values())]), person)
    total = predicted.logp.sum()
    assert total == pytest.approx(reference.dense_loglik("two-rate", values, table), abs=1e-8)


def test_only_a_batch_of_lapack_calls_is_run_alone():
    def is_batched(function, shape):
        text = jax.jit(function).lower(np.ones(shape)).as_text()
        assert "lapack" in text
        return bool(compile.BATCHED_LAPACK.search(text))

    assert is_batched(jax.numpy.linalg.inv, (4, 30, 30))
    assert not is_batched(jax.numpy.linalg.inv, (30, 30))


@pytest.mark.parametrize("c", [5e-5, 0.01, 5])
def test_the_first_covariance_solves_the_riccati_equation(c):
    timescales = np.geomspace(1, 33_333, 30)
    kept, gained = 1 - 1 / timescales, c**2 / timescales
    expected = linalg.solve_discrete_are(np.diag(kept), np.ones((30, 1)), np.diag(gained), 0.0025)
    with jax.enable_x64(True):
        found = jax.jit(belief.steady_covariance)(kept, gained, 0.0025)
    np.testing.assert_allclose(found, expected, atol=1e-8 * expected.max(), rtol=0)


@pytest.mark.parametrize("method", ["likelihood", "least-squares"])
def test_variants_score_the_same_one_at_a_time_as_side_by_side(method, monkeypatch):
    name = "two-rate-timed"
    values = reference.VALUES[name] | reference.NOISE
    first, other = observed(name, values, seed=1), observed(name, values, seed=2)
    alike = first.assign(response=other["response"])  # the same gaps, so `prepare` is shared
    table = ml.read(pd.concat(t.assign(subject=n) for n, t in enumerate([first, other, alike])))
    model = BY_NAME[name]
    people = to_arrays(model, table, layout_of(table))
    row = np.array([values[parameter] for parameter in model.parameter_names])
    variants = np.tile(row * (1 - 1e-3 * np.eye(len(row) + 2, len(row), k=-1)), (3, 1, 1))

    def scores():
        scorer, who = likelihood.Scorer(model, people, method), np.array([2, 1, 0])
        return scorer.differences(who, variants)

    side_by_side = scores()
    monkeypatch.setattr(likelihood, "LARGE_STATE", 0)
    for found, expected in zip(scores(), side_by_side, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-12)
