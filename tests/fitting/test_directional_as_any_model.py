"""The directional models with what every model has: likelihood, each person, `fix`, plans."""

import numpy as np
import pandas as pd
import pytest
from helpers import by_parameter, loglik
from scipy.stats import norm

import motorlearn as ml
from motorlearn.trials.prepare.forces import in_reach_frame

TRACE, AFTER = "directional-trace", "directional-after"
# Two opposite targets and channels keep the learner small.
SCHEDULE = ml.schedule("hs-experiment-3").query("trial > 192")
UNSEEN = {"compliance_xy": -0.0008, "compliance_yy": 0.0028}
pytestmark = pytest.mark.usefixtures("few_resamples", "few_starts")


def values_of(people):
    return people.attrs["options"]["simulation"]["parameters"]


def test_the_likelihood_is_that_of_each_error_given_those_before_it():
    person = ml.simulate(ml.schedule("hs-experiment-2").query("trial > 400"), TRACE)
    p, memory, expected = values_of(person), np.zeros((8, 2)), 0
    compliance = np.array([[p[f"compliance_{a}{b}"] for b in "xy"] for a in "xy"])
    for trial, gap in zip(person.itertuples(), person["iti"].shift(-1), strict=True):
        target, error = int(trial.target // 45), np.array([trial.error_x, trial.error_y])
        mean = compliance @ [trial.force_x, trial.force_y] - memory[target]
        expected += norm.logpdf(error, mean, p["execution_sd"]).sum()
        spread = [p[f"generalisation_{180 - (180 - 45 * (n - target)) % 360}"] for n in range(8)]
        memory += np.outer(spread, error) * (1 - np.exp(-gap / p["trace_time"]))
    assert loglik(TRACE, p, in_reach_frame(person)) == pytest.approx(expected, abs=1e-8, rel=0)


@pytest.mark.long
def test_a_person_is_fitted_on_channel_forces_and_displacements_together(tmp_path):
    person = ml.simulate(SCHEDULE, TRACE, {"execution_sd": 0.002, "force_sd": 0.5})
    result = ml.fit(person, TRACE, method="likelihood", fix=UNSEEN)
    found, truth = by_parameter(result), pd.Series(values_of(person))
    half_width = (found["upper"] - found["lower"]) / 2
    assert ((found["estimate"] - truth).abs() <= 1.6 * half_width).all()
    assert half_width["trace_time"] < 1.5 and half_width["force_sd"] < 0.1
    assert result.fits["n"][0] == 2 * len(person) and result.gaps is None
    assert result.predictions["force"].count() == (person["feedback"] == "clamp").sum()
    assert "To test whether the gap matters" in ml.save(result, tmp_path).read_text()


@pytest.mark.long
def test_a_parameter_can_be_fixed_in_the_fit_to_the_mean(tmp_path):
    people = ml.simulate(SCHEDULE, TRACE, subjects=4)
    free, fixed = (ml.fit(people, TRACE, fix=fix) for fix in ({}, {"trace_time": 20}))
    assert by_parameter(fixed).loc["trace_time", ["estimate", "flag"]].tolist() == [20, "fixed"]
    assert fixed.fits["k"][0] == free.fits["k"][0] - 1
    assert fixed.fits["loglik"][0] < free.fits["loglik"][0] - 5
    assert "was fixed, and so was not tested" in fixed.findings()[1]

    loaded = ml.load(ml.save(free, tmp_path))
    pd.testing.assert_frame_equal(loaded.gaps, free.gaps)
    pd.testing.assert_frame_equal(*(ml.predict_directional(r, SCHEDULE) for r in (loaded, free)))


@pytest.mark.usefixtures("simple_noise")
@pytest.mark.long
def test_recovery_and_plans_take_a_directional_model():
    settings = {"execution_sd": 0.002, "force_sd": 0.5}
    options = {"fix": UNSEEN, "noise": "simple"}
    found = ml.recover(SCHEDULE, TRACE, settings, subjects=4, **options).recovery
    assert found["true"].between(found["lower"], found["upper"]).mean() > 0.8
    plan = ml.plan(
        SCHEDULE, TRACE, estimate="trace_time", parameters=settings, simulations=32, **options
    )
    assert plan.people["true"].corr(plan.people["estimate"]) > 0.7


@pytest.mark.long
def test_with_one_gap_the_trace_and_the_generalisation_cannot_be_told_apart():
    schedule = ml.schedule("hs-experiment-2").query("trial > 400").assign(iti=14.0)
    people = ml.simulate(schedule.drop(columns="time", errors="ignore"), TRACE, subjects=3)
    flags = by_parameter(ml.fit(people, TRACE))["flag"]
    assert set(flags[["trace_time", "generalisation_0"]]) == {"not identified"}
