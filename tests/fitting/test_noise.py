"""What is not learning is not reported as learning. The people are simulated by plain loops."""

import numpy as np
import pandas as pd
import pytest
from false_findings.habitual import ONE_RATE, TWO_RATES, Habits, differing, reaches, rebound

import motorlearn as ml
from motorlearn.errors import InputError

BOTH = ["single-rate", "two-rate"]


def people(values, habits, count=14, name="s", seed=0, schedule=None):
    schedule = rebound() if schedule is None else schedule
    alike = pd.DataFrame([values] * count)
    return reaches(schedule, alike, habits, np.random.default_rng(seed), name)


def covered(result, truth):
    rows = result.parameters[result.parameters["parameter"].isin(truth)]
    holds = rows["parameter"].map(truth).between(rows["lower"], rows["upper"])
    return holds.groupby(rows["parameter"]).mean()


def said(result):
    return " ".join(result.conclusion())


def test_noisier_people_are_not_found_to_learn_less(few_resamples):
    quiet = people(TWO_RATES, Habits(sd=2.5, own=0), name="quiet")
    noisy = people(TWO_RATES, Habits(sd=7, own=0), name="noisy", seed=1)
    trials, names = pd.concat([quiet, noisy]), ["rate_fast", "planning_sd", "execution_sd"]
    result = ml.fit(trials, "two-rate", split=names)
    assert result.contrasts["differs"].tolist() == [False, False, True]
    assert result.noise.query("parameter == 'own_share'")["lower"].max() < 0.05
    assert ml.fit(trials, "two-rate", split=names, noise="simple").contrasts["differs"].all()


@pytest.mark.parametrize("habits", [Habits(sd=5, own=0), Habits(sd=2, growth=0.34)])
@pytest.mark.long
def test_intervals_hold_the_truth(habits):
    trials, truth = people(TWO_RATES, habits, 32), TWO_RATES | {"planning_sd": 0.6}
    result = ml.fit(trials, "two-rate")
    assert covered(result, truth).min() >= 27 / 32
    shapes = result.noise.set_index("parameter")["estimate"]
    assert shapes["own_share"] == pytest.approx(habits.own, abs=0.25)
    assert shapes["error_growth"] == pytest.approx(habits.growth, abs=0.06)
    assert not result.checks["fails"].any()
    assert covered(ml.fit(trials, "two-rate", noise="simple"), truth).min() < 27 / 32


def test_groups_may_differ_in_a_habit(few_resamples):
    groups = [people(ONE_RATE, Habits(sd=5, lag=lag), 12, f"lag {lag} ", 2) for lag in (0, 0.5)]
    result = ml.fit(pd.concat(groups), "single-rate", split=list(ONE_RATE))
    assert not result.contrasts["differs"].any()
    lags = result.noise.query("parameter == 'noise_correlation'")["estimate"]
    assert lags.tolist() == pytest.approx([0, 0.5], abs=0.07)
    assert "it correlates by" in " ".join(result.details())
    assert "serial correlation" in " ".join(result.methods)
    with pytest.raises(InputError, match=r"noise\.csv"):
        ml.fit(pd.concat(groups), "single-rate", split=["noise_correlation"])


def test_a_hand_that_wanders_at_one_target_is_no_second_rate():
    result = ml.fit(people(ONE_RATE, Habits(wander=0.8, planning=0.2)), BOTH)
    assert result.best == "single-rate" and "the hand wanders" in said(result)


def clamped(error, values, seed=0):
    rng = np.random.default_rng(seed)
    targets = np.concatenate([rng.permutation(4) * 45 for _ in range(40)])
    errors = error * (np.arange(160) >= 20) * np.repeat(rng.choice([1, 1, -1], 20), 8)
    schedule = pd.DataFrame({"feedback": "clamp", "clamp_error": errors, "target": targets})
    habits = Habits(planning=0, wander=0.8, bias=2)
    return people(values, habits, 4, seed=seed, schedule=schedule.assign(perturbation=0))


@pytest.mark.long
def test_only_errors_show_generalisation():
    learners, slow = ["single-rate", "single-rate+gaussian"], {"retention": 0.98, "rate": 0.15}
    one_memory = ml.fit(clamped(15, slow), learners)
    assert one_memory.best == "single-rate"
    assert covered(one_memory, slow).min() >= 0.75
    assert ml.fit(clamped(15, slow | {"width": 30}), learners).best == "single-rate+gaussian"

    nothing = ml.fit(clamped(0, slow), learners)
    assert nothing.best is None and "no learner wins" in said(nothing)
    rows = nothing.parameters.query("parameter in ['width', 'floor', 'rate', 'retention']")
    assert set(rows["flag"]) == {"not identified"} and "width" not in said(nothing)
    assert set(map(tuple, rows.query("parameter == 'width'")[["lower", "upper"]].values)) == {
        (2, 360)
    }


def test_people_who_learn_nothing_have_no_winner():
    result = ml.fit(people({"retention": 0.96, "rate": 0}, Habits(), 6), BOTH, trust_data=True)
    assert result.best is None and "fits best" not in said(result)


def test_a_group_without_errors_has_no_contrast(few_resamples):
    still = rebound().assign(perturbation=0)
    groups = [people(ONE_RATE, Habits(), 4, "control", 1, still), people(ONE_RATE, Habits(), 4)]
    result = ml.fit(pd.concat(groups), "single-rate", split=["rate"])
    assert result.contrasts[["differs", "flag"]].values.tolist() == [[False, "not identified"]]
    assert "reached by no error" in said(result)
    flags = result.parameters.set_index("parameter")["flag"]
    assert (flags["rate[control]"], flags["rate[s]"]) == ("not identified", "")


@pytest.mark.long
def test_spacing_between_groups_is_judged_by_the_pooled_fit(few_resamples):
    values = ONE_RATE | {"trace_time": 4}
    groups = [
        people(values, Habits(sd=2, planning=0), 4, name, gap, rebound().assign(iti=gap))
        for name, gap in [("massed", 2), ("spaced", 14)]
    ]
    trials, learners = pd.concat(groups), ["single-rate", "error-trace"]
    pooled = ml.fit(trials, learners, pool=True)
    assert pooled.best == "error-trace" and "fits best" in said(pooled)
    assert pooled.comparison["corrected_bic"].tolist() == pytest.approx(pooled.comparison["bic"])
    assert "do not tell single-rate from error-trace" in said(ml.fit(trials, learners))
    assert "error-trace" in ml.fit(trials, noise="simple").models


def test_unlike_people_are_no_second_rate_in_a_pooled_fit(few_resamples):
    rng = np.random.default_rng(0)
    values = differing(ONE_RATE, 12, rng).assign(rate=np.geomspace(0.03, 0.6, 12))
    result = ml.fit(
        reaches(rebound(), values, Habits(planning=0), rng), BOTH, pool=True, noise="simple"
    )
    assert (result.first, result.best) == ("two-rate", "single-rate")
    assert "differences between people" in said(result)


def test_the_conclusion_states_every_failed_check():
    trials = people(ONE_RATE, Habits(outliers=0.1, lag=0.5, planning=0), 8)
    result = ml.fit(trials, "single-rate", noise="simple", fix={"planning_sd": 0})
    assert "heavy tails" in said(result) and "serial correlation" in said(result)
    assert not ml.fit(trials, "single-rate").checks["fails"].any()


def test_least_squares_keeps_its_estimates_and_allows_for_the_habits():
    trials = people(ONE_RATE, Habits(lag=0.6, own=0), 4)
    found, simple = (
        ml.fit(trials, "single-rate", method="least-squares", noise=noise).parameters
        for noise in ("habits", "simple")
    )
    assert found["estimate"].tolist() == pytest.approx(simple["estimate"].tolist())
    assert not np.allclose(found["upper"], simple["upper"], rtol=1e-3)


def test_an_unknown_noise_is_refused():
    with pytest.raises(InputError, match="simple"):
        ml.fit(people(ONE_RATE, Habits(), 1), noise="simpel")


def test_real_people_have_habits_and_their_curve_is_closer(data):
    result = ml.fit(data / "ruttle2021" / "trials.csv", "two-rate")
    misfit = result.curves.query("series == 'misfit'")["mean"]
    assert np.sqrt((misfit**2).mean()) < 2.4
    assert result.noise.set_index("parameter").loc["own_share", "upper"] < 0.5


@pytest.mark.long
def test_channels_alone_allow_for_the_force_that_they_do_not_show():
    def group(name, fields):
        feedback = np.where(np.arange(160) % 2, "clamp", "normal")
        schedule = pd.DataFrame({"perturbation": np.repeat(fields, 40), "feedback": feedback})
        trials = people(ONE_RATE, Habits(sd=0.03, planning=0.003), 4, name, schedule=schedule)
        return trials.assign(
            response=0.92 * trials["response"].where(trials["feedback"] == "clamp")
        )

    trials = pd.concat([group("both", [0, 1, 1, -1]), group("one", [0, 1, 1, 1])])
    result, simple = (ml.fit(trials, "single-rate", noise=noise) for noise in ("habits", "simple"))
    assert covered(result, ONE_RATE).min() >= 7 / 8 > covered(simple, ONE_RATE).min()
    skews = result.noise.query("parameter == 'field_skew'")
    assert skews["flag"].tolist() == ["", "fixed"] and skews["estimate"].abs().max() < 0.05
    assert ml.league("single-rate", {"simulated": trials}).league["loglik_gain"][0] > 1
    assert f"had {result.fits['k'][0]} fitted quantities" in " ".join(result.methods)


@pytest.mark.long
def test_a_wander_that_all_targets_share_is_found(data):
    """From a narrow wander alone, the larger learner ended 95 below the one that it contains."""
    trials = ml.read(data / "avraham2021/probes.csv")
    four = trials[trials["subject"].isin(trials["subject"].unique()[:4])]
    result = ml.fit(four, ["two-rate", "two-rate+gaussian"])
    summed = result.fits.groupby("model")["loglik"].sum()
    assert summed["two-rate+gaussian"] > summed["two-rate"]
    assert (result.noise.query("parameter == 'wander_width'")["estimate"] > 100).all()
