"""What real people bring: biases at the targets, generalisation, waits and instructions."""

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import by_parameter, two_rate_people
from scipy.stats import multivariate_normal

import motorlearn as ml
from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.fitting.default_models import default_models
from motorlearn.fitting.estimators.each_person import EachPerson
from motorlearn.fitting.options import FitOptions
from motorlearn.models import Layout
from motorlearn.models.learners.bayesian import bayesian
from motorlearn.models.learners.single_rate import single_rate
from motorlearn.models.wrappers.target_bias import BIASES, with_target_bias
from motorlearn.notes import of_kind
from motorlearn.trials import mean_table

pytestmark = pytest.mark.usefixtures("simple_noise")

ROTATION = [ml.Phase(name="baseline", trials=32), ml.Phase(name="on", trials=160, perturbation=30)]
TARGETS = ml.Design(phases=ROTATION, targets=[0, 90, 180, 270])


def test_biases_are_integrated_out_as_in_a_dense_gaussian():
    values = reference.TWO_RATE | reference.NOISE
    rng = np.random.default_rng(0)
    table = reference.awkward_schedule(0).assign(target=rng.choice([0, 45, 200, np.nan], 60))
    table["response"] = np.where(rng.random(60) < 0.3, np.nan, rng.normal(0, 5, 60))
    seen = table["response"].notna().to_numpy()
    impulses = np.hstack([np.zeros((180, 1)), np.eye(180)]).reshape(60, 3, -1)
    runs = reference.responses("two-rate", values, table, impulses[:, :2], impulses[:, 2])
    mean, effects = runs[:, 0], runs[:, 1:] - runs[:, :1]
    # A bias acts as the same execution noise on every trial to its target.
    at_target = pd.get_dummies(table["target"]).to_numpy(float)
    biases = 3 / values["execution_sd"] * effects[:, 2::3] @ at_target
    covariance = (effects @ effects.T + biases @ biases.T)[np.ix_(seen, seen)]

    fixed = values | {"target_bias_sd": 3}
    result = ml.fit(table, "two-rate", fix=fixed, keep_outliers=True, trust_data=True)
    expected = multivariate_normal(mean[seen], covariance).logpdf(table["response"][seen])
    assert result.fits["loglik"][0] == pytest.approx(expected, abs=1e-8, rel=0)
    weights = np.linalg.solve(covariance, biases[seen]).T
    curve = mean + biases @ weights @ (table["response"] - mean)[seen]
    doubt = biases @ (np.eye(3) - weights @ biases[seen]) @ biases.T
    np.testing.assert_allclose(result.predictions["curve"], curve, atol=1e-8)
    np.testing.assert_allclose(result.predictions["curve_se"], np.diag(doubt) ** 0.5, atol=1e-7)


@pytest.mark.long
def test_biases_are_not_taken_for_generalisation():
    people = ml.simulate(TARGETS, "single-rate", {"target_bias_sd": 4}, subjects=6)
    models = ["single-rate", "single-rate+gaussian"]
    result = ml.fit(people, models)
    assert result.best == "single-rate" and "bias at each target" in " ".join(result.methods)
    spread = result.parameters.query("model == 'single-rate' and parameter == 'target_bias_sd'")
    assert 2.5 < spread["estimate"].mean() < 5.5
    plain = ml.fit(people, models, fix={"target_bias_sd": 0})
    assert plain.best == "single-rate+gaussian"
    one_target = ml.fit(people.drop(columns="target"), models[0], fix={"target_bias_sd": 0})
    own = plain.fits.query("model == 'single-rate'")
    np.testing.assert_allclose(own[["loglik", "k"]], one_target.fits[["loglik", "k"]])


@pytest.mark.long
def test_narrow_generalisation_is_found_with_no_model_named():
    values = {"width": 30, "floor": 0, "rate": 0.25}
    result = ml.fit(ml.simulate(TARGETS, "single-rate+gaussian", values, subjects=2))
    assert result.best == "single-rate+gaussian"
    rates = result.parameters.query("model == @result.best and parameter == 'rate'")
    np.testing.assert_allclose(rates["estimate"], 0.25, atol=0.06)


@pytest.mark.parametrize(
    ("columns", "extra", "note"),
    [
        ({}, [], ""),
        ({"iti": np.tile([2.9, 3.1], 50), "target": 90}, [], ""),
        ({"iti": [3] * 50 + [300] + [3] * 49}, ["two-rate-timed"], ""),
        ({"iti": np.tile([3, 3, 10, 3], 25)}, ["two-rate-timed", "error-trace"], ""),
        ({"iti": [3] * 50 + [300, None] + [3] * 48}, [], "no timed learner"),
        ({"target": np.tile([0, 90], 50)}, ["single-rate+gaussian", "two-rate+gaussian"], ""),
        ({"target": np.arange(100)}, [], "no generalising learner"),
        ({"target": [0, None] + [90] * 98}, [], "no generalising learner"),
    ],
)
def test_the_default_learners_suit_the_table(columns, extra, note):
    table = ml.read(pd.DataFrame({"perturbation": 30, "response": np.arange(100.0), **columns}))
    models = default_models(table, EachPerson(FitOptions()))
    assert [model.name for model in models] == ["single-rate", "two-rate", *extra]
    notes = of_kind(table.attrs["notes"], "advice")
    assert [note in text for text in notes] == [True] * bool(note)


def test_very_many_targets_share_biases_and_refuse_generalisation():
    table = pd.DataFrame({"perturbation": 30, "target": np.arange(24_000) * 0.015})
    table = ml.read(table.assign(response=np.random.default_rng(0).normal(20, 2, 24_000)))
    assert len(with_target_bias(single_rate, layout_of(table)).start({})[BIASES]) == 24
    assert with_target_bias(single_rate, Layout(1, 30, (90.0,), ())) is single_rate
    with pytest.raises(ml.InputError, match="3,600 targets"):
        ml.fit(table, "single-rate+gaussian")


@pytest.mark.parametrize("feedback", ["normal", "none"])
def test_direct_trials_are_not_fitted_but_their_errors_teach(feedback):
    rng = np.random.default_rng(0)
    perturbation, direct = np.repeat([0, 45, 0], [40, 200, 60]), np.arange(300) % 5 == 4
    memory, response = 0.0, []
    for push, told in zip(perturbation, direct, strict=True):
        response.append((0.25 if told else 1) * memory + rng.normal(0, 1))
        memory = 0.97 * memory + 0.15 * (push - response[-1]) * (not told or feedback == "normal")
    table = pd.DataFrame({"perturbation": perturbation, "response": response}).assign(
        instruction=np.where(direct, "Direct", "free"),
        feedback=np.where(direct, feedback, "normal"),
    )
    result = ml.fit(table, "single-rate")
    estimates = by_parameter(result)["estimate"][["retention", "rate", "execution_sd"]]
    np.testing.assert_allclose(estimates, [0.97, 0.15, 1], rtol=0.1)
    assert result.fits["n"][0] == 240 and "Direct trials are drawn apart" in " ".join(
        result.findings()
    )
    counts = result.curves.groupby("series")["people"].sum()
    assert (counts["response"], counts["direct"]) == (240, 60)
    alike = pd.concat(table.assign(subject=n) for n in range(3))
    mean = to_arrays(bayesian, mean_table(ml.read(alike)), Layout(1, 45, (), ()))
    np.testing.assert_allclose(
        mean.drive, to_arrays(bayesian, ml.read(table), Layout(1, 45, (), ())).drive
    )


def test_another_use_of_the_instruction_column_changes_nothing():
    person = two_rate_people(1)
    other = ml.fit(person.assign(instruction=3), "single-rate")
    pd.testing.assert_frame_equal(other.fits, ml.fit(person, "single-rate").fits)


def test_recovery_has_biases_where_they_are_given_and_takes_a_fit_without_them():
    earlier = ml.fit(ml.simulate(TARGETS, "single-rate"), "single-rate", fix={"target_bias_sd": 0})
    plain = ml.recover(TARGETS, "single-rate", like=earlier, subjects=4).recovery
    biased = ml.recover(TARGETS, "single-rate", {"target_bias_sd": 4}, like=earlier, subjects=4)
    assert "target_bias_sd" not in set(plain["parameter"])
    assert 2 < biased.recovery.query("parameter == 'target_bias_sd'")["estimate"].mean() < 6
