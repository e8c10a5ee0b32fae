"""The accounts of implicit learning, learned drift, uncertainty by trial, and asymmetry."""

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import TRUTH, loglik, noise_free
from scipy.stats import norm

import motorlearn as ml
from motorlearn.engine.columns import suited
from motorlearn.engine.lookup import resolve
from motorlearn.fitting.estimators.mean import GroupMean
from motorlearn.planning.simulated_people import values_for

pytestmark = pytest.mark.usefixtures("simple_noise")

# Schedules are padded to this length, so that a learner is compiled once.
LENGTH = 208


def clamps(errors, **columns):
    """A response follows each error. None stands for a trial without feedback."""
    errors = pd.Series([*errors, *[None] * (LENGTH - len(errors))], dtype=float)
    feedback = np.where(errors.isna(), "none", "clamp")
    return pd.DataFrame({"perturbation": 0, "feedback": feedback, "clamp_error": errors, **columns})


def after(model, errors, **values):
    return noise_free(clamps(errors), model, **values)[len(errors)]


def awkward_person():
    table = reference.awkward_schedule(1)
    return table.assign(response=np.random.default_rng(0).normal(2, 4, len(table)))


def errors_of(table):
    kinds = [table["feedback"] == "normal", table["feedback"] == "clamp"]
    return np.select(kinds, [table["perturbation"] - table["response"], table["clamp_error"]])


def usual(name, **changes):
    return values_for(resolve(name), {"planning_sd": 0, "execution_sd": 3} | changes, 1.0)


def test_premo_stops_where_the_felt_hand_is_on_target_whatever_the_clamp():
    middling, large = (after("premo", [size] * 200) for size in (10, 60))
    assert middling == pytest.approx(2.0756 / 0.1424, rel=1e-4) == large
    # A small clamp never saturates the shift: 0 = wp·h + η·(wv·v - wp·h).
    small = 0.7238 * 0.4361 * 0.5 / (0.1424 * (1 - 0.7238))
    assert after("premo", [0.5] * 200) == pytest.approx(small * (1 - 0.98516**200), rel=1e-3)


def test_premo_follows_the_published_equations_and_only_products_with_its_rate_matter():
    table = awkward_person()
    planned, shift, expected = 0.0, 0.0, 0.0
    for hand, error, kind in zip(table.response, errors_of(table), table.feedback, strict=True):
        expected += norm.logpdf(hand, planned, 3)
        seen = np.clip(0.7238 * (0.4361 * -error - 0.1424 * hand), -2.0756, 2.0756)
        shift = 0.6 * shift if kind == "none" else seen
        planned -= 0.3774 * (0.1424 * hand + shift)
    values = usual("premo", shift_retention=0.6)
    published = {"felt_rate": 0.3774, "hand_weight": 0.1424, "cursor_weight": 0.4361}
    assert loglik("premo", values, table) == pytest.approx(expected, abs=1e-8)
    in_their_units = values | published | {"max_shift": 2.0756}
    assert loglik("premo", in_their_units, table) == pytest.approx(expected, abs=1e-8)


def test_piece_agrees_with_integration_on_a_grid():
    table = awkward_person()
    hands, rotations = np.arange(-25, 25, 0.25)[:, None], np.arange(-60, 60, 0.25)
    planned, expected = 0.0, 0.0
    for hand, error, kind in zip(table.response, errors_of(table), table.feedback, strict=True):
        expected += norm.logpdf(hand, 1 + planned, 3)
        sd = 1.179 + 0.384 * abs(error)
        prior = norm.pdf(hands, 1, 3) * norm.pdf(hand, hands, 1.5)
        plain = (prior * norm.pdf(-error, hands, sd)).sum()
        seen = norm.pdf(-error, hands + rotations, sd)
        rotated = (prior * seen * norm.pdf(rotations, 0, 6) * 0.25).sum()
        planned = (kind != "none") * (hand + error) * rotated / (plain + rotated) / (1 + sd**2 / 36)
    values = usual("piece", perturbation_sd=6, combined_sd=1.5, bias=1)
    assert loglik("piece", values, table) == pytest.approx(expected, abs=1e-7)


def test_piece_corrects_a_rotation_and_not_its_own_noise():
    schedule = pd.DataFrame({"perturbation": np.tile([4, 0, 0, 0], LENGTH // 4)})
    person = ml.simulate(schedule, "piece", {"execution_sd": 2, "planning_sd": 0})
    # After an unrotated reach, however far it strayed, the next is planned straight.
    noise = ml.simulate(schedule * 0, "piece", {"execution_sd": 2, "planning_sd": 0})["response"]
    beyond_noise = (person["response"] - noise).to_numpy()
    assert noise.abs().max() > 4 and beyond_noise[1::4].min() > 0.5
    np.testing.assert_allclose(beyond_noise.reshape(-1, 4)[:, [0, 2, 3]], 0, atol=1e-12)


def test_piece_gives_the_authors_estimate(data):
    trials = pd.read_csv(data / "kim2025" / "trials.csv").query("subject == 's1'")
    published = pd.read_csv(data / "kim2025" / "published_piece.csv").iloc[0]
    trials["response"] = trials["response"].where(trials["response"].abs() < 10)
    values, sds = usual("piece", bias=published["bias"], execution_sd=2), np.arange(3, 10, 0.25)
    best = max(sds, key=lambda sd: loglik("piece", values | {"perturbation_sd": sd}, trials))
    assert best == pytest.approx(published["perturbation_sd"], rel=0.1)


def test_the_cerebellar_learner_gives_the_reference_values_whatever_the_size_of_the_error():
    small, large = (noise_free(clamps([size] * 100), "cerebellar") for size in (1, -45))
    np.testing.assert_allclose(small[[1, 10, 100, 169]], [3.066, 15.087, 21.278, 5.059], atol=1e-3)
    np.testing.assert_allclose(large, -small, atol=1e-12)
    assert not noise_free(pd.DataFrame({"perturbation": [0] * LENGTH}), "cerebellar").any()


@pytest.mark.parametrize("name", ["premo", "piece", "cerebellar", "volatility", "consistency"])
def test_a_target_jump_teaches_nothing(name):
    errors = [0, 4, 0, -4] * 52
    still = noise_free(clamps(errors), name)
    assert still.any()
    np.testing.assert_array_equal(noise_free(clamps(errors, target_jump=8), name), still)


def test_premo_can_take_a_jump_for_a_new_goal():
    jumps = clamps([0], target_jump=[8] + [None] * (LENGTH - 1))
    assert noise_free(jumps, "premo", jump_weight=0.25)[1] == pytest.approx(2)


def test_counterbalanced_jumps_have_a_mean():
    people = [
        clamps([side * 4], target_jump=side * 8, response=side, subject=side) for side in (1, -1)
    ]
    mean = GroupMean.of(ml.read(pd.concat(people)), [resolve("premo")]).table
    assert (mean["target_jump"] == 8).all()


def test_volatility_gives_the_reference_values():
    outcomes = [0, 0, 10, 10, 10, -10, -10, 0]
    schedule = pd.DataFrame({"perturbation": outcomes + [0] * (LENGTH - 8)})
    values = {"retention": 1, "drift_rate": 0.2, "first_drift": 1 / 4, "outcome_sd": 2}
    responses = noise_free(schedule, "volatility", **values)
    assert responses[8] == pytest.approx(-0.758648, abs=1e-6)
    # The next step shows the drift variance, beside an uncertainty of k·σ² from the last step.
    last, following = 1 - responses[8] / responses[7], 1 - responses[9] / responses[8]
    assert 4 * following / (1 - following) - 4 * last == pytest.approx(51.167448, abs=1e-5)


def test_consistency_follows_its_equations():
    table = awkward_person()
    planned, w, v, previous, expected = 0.0, 1.0, 0.02, 0.0, 0.0
    for hand, error, kind in zip(table.response, errors_of(table), table.feedback, strict=True):
        expected += norm.logpdf(hand, planned, 3)
        planned, w = 0.95 * planned, w + v
        if kind != "none":
            planned, w = planned + w / (w + 1) * error, w / (w + 1)
            v *= np.exp(0.2 * 2 * error * previous / (error**2 + previous**2 + 18))
            previous = error
    values = usual("consistency", retention=0.95, first_drift=0.02, drift_rate=0.2)
    assert loglik("consistency", values, table) == pytest.approx(expected, abs=1e-8)


def rate_after(name, perturbations):
    """The share learned of a clamped error, in the mean of 20 simulated people."""
    values = {"planning_sd": 0.5, "execution_sd": 2, "retention": 0.98}
    values |= {"outcome_sd": 10} if name == "volatility" else {}
    moved = []
    for probe in (1, -1):
        schedule = clamps([0] * 200 + [probe]).assign(perturbation=perturbations + [0] * 8)
        schedule.loc[:199, ["feedback", "clamp_error"]] = "normal", np.nan
        people = ml.simulate(schedule, name, values, subjects=20)
        moved.append(people["response"][people["trial"] == 202].mean())
    return (moved[0] - moved[1]) / 2


def test_only_consistency_learns_faster_after_lasting_than_after_alternating_perturbations():
    lasting, alternating = ([10] * 20 + [-10] * 20) * 5, [10, -10] * 100
    assert rate_after("volatility", lasting) < rate_after("volatility", alternating)
    assert rate_after("consistency", lasting) > 5 * rate_after("consistency", alternating)


def test_uncertainty_by_trial_agrees_with_a_dense_gaussian():
    name, table = "bayesian-two-state", awkward_person()
    table["sensory_uncertainty"] = np.random.default_rng(1).choice([0.3, 1, 4, np.nan], len(table))
    table.loc[::7, "response"] = np.nan
    values = usual(name, planning_sd=2, step=3)
    expected = reference.dense_loglik(name, values, table)
    assert loglik(name, values, table) == pytest.approx(expected, abs=1e-7)
    assert abs(expected - reference.dense_loglik(name, values, table.iloc[:, :-1])) > 1


def test_an_uncertain_error_teaches_less():
    sharp, blurred = (
        ml.beliefs(clamps([10], sensory_uncertainty=size)).loc[1, ["fast", "slow"]].sum()
        for size in (1, 5)
    )
    # The gain is P/(P + σ²), so its odds fall with the square of the uncertainty.
    assert blurred / (10 - blurred) == pytest.approx(sharp / (10 - sharp) / 25)


def test_uncertainty_is_read_only_where_it_is_given_and_must_be_positive():
    def learner(**columns):
        return suited(resolve("bayesian"), ml.read(clamps([10], response=0, **columns)))

    assert learner(sensory_uncertainty=2).reads and not learner().reads
    assert learner(sensory_uncertainty="blurred") == learner()
    for wrong in (0, np.inf):
        with pytest.raises(ml.InputError, match=rf"is {wrong} for subject .* on trial 3\."):
            learner(sensory_uncertainty=[1, 1] + [wrong] * (LENGTH - 2))


def test_an_asymmetric_learner_has_other_rates_for_negative_errors():
    table = awkward_person()
    fast, slow, expected = 0.0, 0.0, 0.0
    for hand, error in zip(table.response, errors_of(table), strict=True):
        expected += norm.logpdf(hand, fast + slow, 2.5)
        rate_fast, rate_slow = (0.25, 0.04) if error > 0 else (0.1, 0.016)
        fast, slow = 0.65 * fast + rate_fast * error, 0.992 * slow + rate_slow * error
    values = TRUTH | {"bias": 0, "planning_sd": 0, "asymmetry": 0.4}
    assert loglik("two-rate+asymmetric", values, table) == pytest.approx(expected, abs=1e-8)

    table.loc[::3, "response"] = np.nan
    values = TRUTH | {"bias": 0, "asymmetry": 1}
    plain = reference.dense_loglik("two-rate", values, table)
    assert loglik("two-rate+asymmetric", values, table) == pytest.approx(plain, abs=1e-8)


@pytest.mark.parametrize("name", ["cerebellar+asymmetric", "premo+asymmetric+gaussian"])
def test_asymmetry_acts_on_learners_that_saturate(name):
    up, down = (noise_free(clamps([e], target=0), name, asymmetry=0.4)[1] for e in (30, -30))
    assert up > 0.5 and down == pytest.approx(-0.4 * up)


@pytest.mark.parametrize("name", ["two-rate+asymmetric", "reward"])
def test_asymmetry_is_refused_where_it_has_no_meaning(name):
    with pytest.raises(ml.InputError, match=r"\+asymmetric"):
        resolve(f"{name}+asymmetric")


def test_piece_does_not_win_by_being_the_only_learner_with_a_bias():
    truth = {"retention": 0.3, "rate": 0.1, "bias": 4, "planning_sd": 0.1, "execution_sd": 2}
    person = ml.simulate("single-trial", "single-rate", truth)
    result = ml.fit(person, ["single-rate", "piece"])
    assert result.best == "single-rate" and result.run.options["free"] == ["bias"]
