from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from helpers import by_parameter, loglik
from particle_filter import particle_loglik
from scipy import special

import motorlearn as ml
from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of, suited
from motorlearn.engine.evaluate import filtered
from motorlearn.inference.intervals.uncertainty import CUT_OFF
from motorlearn.models.catalogue import BY_NAME
from motorlearn.models.wrappers.target_bias import with_target_bias

pytestmark = pytest.mark.usefixtures("simple_noise")

ONE_RATE = BY_NAME["single-rate"]
VALUES = {"retention": 0.9, "rate": 0.3, "planning_sd": 0.8, "execution_sd": 2, "bias": 0}
SCHEDULE = pd.DataFrame({"perturbation": ([0] * 8 + [10] * 24) * 3})


def thinned(table, share, column="response", seed=0):
    lost = np.random.default_rng(seed).random(len(table)) < share
    return table.assign(**{column: table[column].mask(lost)})


def runs(model, values, table, count=16):
    """The predictions of several runs of the model's filter."""
    person = to_arrays(model, table, layout_of(table)).take(0)
    rows = np.tile([float(values[name]) for name in model.parameter_names], (count, 1))
    return filtered(model, rows, person, particles=512)


def mean_and_error(predictions):
    logliks = predictions.logp.sum(axis=(1, 2))
    return special.logsumexp(logliks) - np.log(len(logliks)), logliks.std() / len(logliks) ** 0.5


def test_particles_agree_with_the_kalman_filter_on_two_outputs_with_biases():
    model = replace(
        ONE_RATE,
        outputs=("response", "aim"),
        output=lambda p, state, trial: {"response": state["memory"], "aim": state["memory"] / 2},
        error=lambda p, usual, trial: usual - trial.aim,
        on_trial=lambda p, trial: {**p, "rate": p["rate"] * (1 - trial.target / 180)},
    )
    table = ml.simulate(SCHEDULE.assign(target=[0, 45, 90] * 32), ONE_RATE, VALUES)
    table["aim"] = table["response"] / 2 + np.random.default_rng(3).normal(size=96)
    table["response"] += table["target"] / 20
    table = thinned(thinned(table, 0.5), 0.5, "aim", seed=1)
    model = with_target_bias(model, layout_of(table))
    values = VALUES | {"aim_sd": 1.5, "target_bias_sd": 3}
    exact = runs(model, values, table, 1)
    noisy = runs(replace(model, filter="particles"), values, table)
    mean, error = mean_and_error(noisy)
    assert 0 < error < 0.1 and mean == pytest.approx(exact.logp.sum(), abs=3 * error)
    np.testing.assert_allclose(noisy.mean.mean(axis=0), exact.mean[0], atol=0.15)
    np.testing.assert_allclose(noisy.variance.mean(axis=0), exact.variance[0], rtol=0.05)


def keeping(retention):
    def update(p, state, error, trial, noise):
        kept = retention(state["memory"], error) * state["memory"]
        return {"memory": kept + p["rate"] * error + noise["memory"]}

    return replace(ONE_RATE, update=update, linear=False)


@pytest.mark.parametrize(
    "model",
    [
        BY_NAME["memory-of-errors"],
        keeping(lambda memory, error: jnp.where(abs(memory) > 2, 0.95, 0.2)),
        keeping(lambda memory, error: jnp.where(error > 0, 1.0, 0.2)),
    ],
    ids=["linear given the errors", "nonlinear in the state", "with a slope that varies"],
)
def test_particles_agree_with_an_independent_filter(model):
    values = VALUES | {"meta_rate": 0.05, "planning_sd": 1.5, "rate": 0.15}
    values = {name: values[name] for name in model.parameter_names}
    table = thinned(ml.simulate(SCHEDULE, model, values), 0.6)
    mean, error = mean_and_error(
        runs(replace(suited(model, table), filter="particles"), values, table)
    )
    assert error < 0.15
    assert mean == pytest.approx(particle_loglik(model, values, table, 8000), abs=0.3)


def test_random_effects_that_would_collapse_are_refused():
    model = replace(
        ONE_RATE,
        start=lambda p: {"memory": 0.0, "gain": jnp.zeros(1)},
        output=lambda p, state, trial: state["memory"] * jnp.exp(state["gain"][0]),
        update=lambda p, state, *rest: state | ONE_RATE.update(p, state, *rest),
        random_effects=("gain",),
        filter="particles",
    )
    with pytest.raises(ml.InputError, match="Use filter='kalman'"):
        runs(model, VALUES, ml.simulate(SCHEDULE, ONE_RATE, VALUES))


def test_memory_of_errors_takes_particles_where_many_errors_went_unseen():
    table = ml.simulate("spontaneous-recovery", "memory-of-errors")
    chosen = [suited(BY_NAME["memory-of-errors"], thinned(table, s)).filter for s in (0.03, 0.3)]
    assert chosen == ["kalman", "particles"]


@pytest.mark.long
def test_a_noisy_fit_finds_what_the_exact_one_does_and_repeats_on_a_cluster():
    from distributed import Client

    table = thinned(ml.simulate(SCHEDULE, ONE_RATE, VALUES), 0.4)
    models = [ONE_RATE, replace(ONE_RATE, name="noisy", filter="particles")]
    result = ml.fit(table, models, hold_out=0.25)
    exact, noisy = (by_parameter(result, m.name).drop("bias") for m in models)
    columns = ["estimate", "lower", "upper"]
    misses = (noisy[columns] - exact[columns]).div(exact["upper"] - exact["lower"], axis=0)
    assert misses.abs().max().max() < 0.15
    fits = result.fits.set_index("model")
    fit, true = (
        fits.loc["noisy"],
        loglik(ONE_RATE, by_parameter(result, "noisy")["estimate"], table),
    )
    assert fit["converged"] and 0 < fit["loglik_se"] < 0.05
    assert fit["loglik"] == pytest.approx(true, abs=3 * fit["loglik_se"])
    assert np.ptp(fits["held_out_loglik"]) < 0.5
    assert "give or take a Monte Carlo error" in result.findings()[0]
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        again = ml.fit(table, models[1], executor=ml.Executor(client))
    assert again.fits["loglik"][0] == fit["loglik"]
    pd.testing.assert_frame_equal(by_parameter(again)[columns].drop("bias"), noisy[columns])


@pytest.mark.long
def test_a_learner_that_the_kalman_filter_cannot_see_is_fitted():
    """At a state of 0 the output has no slope, so to that filter the state's noise does nothing."""
    model = replace(
        ONE_RATE, output=lambda p, state, trial: state["memory"] ** 2, linear=False, name="square"
    )
    held = {"rate": 0, "retention": 0.7, "execution_sd": 2, "bias": 0}
    table = ml.simulate(SCHEDULE, model, VALUES | held)
    options = {"fix": held, "trust_data": True, "keep_outliers": True}
    result = ml.fit(table, replace(model, filter="particles"), **options)
    found = by_parameter(result).loc["planning_sd", ["lower", "estimate", "upper"]]
    exact = [particle_loglik(model, held | {"planning_sd": x}, table, 8000) for x in found]
    falls = result.fits["loglik"][0] - np.array(exact)
    np.testing.assert_allclose(falls, [CUT_OFF / 2, 0, CUT_OFF / 2], atol=0.4)
