"""What the ways of fitting share: the choice of learners, their comparison, and held-out trials."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import motorlearn as ml
from motorlearn.fitting.choice import choose
from motorlearn.fitting.estimators import estimator_for
from motorlearn.fitting.options import FitOptions

pytestmark = pytest.mark.usefixtures("simple_noise", "few_resamples")

STEP = pd.DataFrame({"perturbation": np.repeat([0.0, 20, 0], [10, 40, 30])})
VALUES = {"retention": 0.95, "rate": 0.2, "planning_sd": 0.0, "execution_sd": 2.0}


def tried(table, **options):
    return {m.name for m in choose(["all"], ml.read(table), estimator_for(FitOptions(**options)))}


def test_a_pooled_fit_predicts_later_trials_from_the_earlier_ones_alone(tmp_path):
    people = ml.simulate(STEP, "single-rate", VALUES, subjects=5)
    people.loc[people["trial"] > 60, "response"] += 1.5
    options = {"pool": True, "fix": {"planning_sd": 0}}
    result = ml.fit(people, "single-rate", hold_out=0.25, **options)
    early = ml.fit(people.query("trial <= 60"), "single-rate", **options)
    p = early.parameters.set_index("parameter")["estimate"]
    for subject, own in people.groupby("subject"):
        state, predicted = 0.0, []
        for perturbation, response in zip(own["perturbation"], own["response"], strict=True):
            predicted.append(state)
            state = p["retention"] * state + p["rate"] * (perturbation - response)
        expected = stats.norm.logpdf(own["response"], predicted, p["execution_sd"])[60:].sum()
        found = result.held_out.set_index("subject").loc[subject, "held_out_loglik"]
        assert found == pytest.approx(expected, abs=0.05)
    assert result.fits["held_out_loglik"].item() == pytest.approx(
        result.held_out["held_out_loglik"].sum()
    )
    pd.testing.assert_frame_equal(ml.load(ml.save(result, tmp_path)).held_out, result.held_out)


@pytest.mark.parametrize("options", [{}, {"pool": True}, {"mean": True}])
@pytest.mark.long
def test_a_learner_of_aims_is_ranked_on_the_responses_that_all_predict(options):
    direct = STEP.index % 4 == 3
    schedule = STEP.assign(report_aim=1.0 * ~direct, instruction=np.where(direct, "direct", "free"))
    people = ml.simulate(schedule, "explicit-implicit", subjects=4)
    models = ["single-rate", "explicit-implicit"]
    both = ml.fit(people, models, **options).comparison.set_index("model")
    without_aims = people.drop(columns=["aim", "report_aim"])
    without_aims["response"] = without_aims["response"].mask(people["instruction"] == "direct")
    narrowed = ml.fit(without_aims, models, **options).comparison.set_index("model")
    # So neither has seen the errors of the direct trials, which would help with the next response.
    assert dict(both["corrected_bic"]) == pytest.approx(dict(narrowed["corrected_bic"]), abs=0.5)


def test_all_leaves_out_of_a_mean_the_learners_whose_inputs_differ_between_people():
    people = ml.simulate(STEP, "single-rate", subjects=4)
    people["iti"] = np.random.default_rng(0).choice([2.0, 10], len(people))
    assert "error-trace" in tried(people) & tried(people, pool=True)
    assert "error-trace" not in tried(people, mean=True) >= {"single-rate", "two-rate"}


def test_learners_with_constants_in_degrees_are_tried_only_on_degrees():
    people = ml.simulate(STEP, "single-rate")
    assert "premo" in tried(people)
    assert "premo" not in tried(ml.read(people, response_unit="mm"))
    assert "premo" not in tried(people.assign(perturbation=people["perturbation"] / 20))
