"""Habits of noise in the other kinds of fit. The people are simulated by plain loops."""

import numpy as np
import pandas as pd
import pytest
from false_findings.habitual import Habits, reaches, rebound

import motorlearn as ml
from motorlearn.fitting.estimators import hierarchical as hierarchy

SHORT = pd.DataFrame({"perturbation": np.repeat([0, 30, -30, 30], 24), "feedback": "normal"})


def people(rates, habits, name="s", seed=0, schedule=SHORT):
    values = pd.DataFrame({"retention": 0.96, "rate": rates})
    return reaches(schedule, values, habits, np.random.default_rng(seed), name)


@pytest.mark.long
def test_hierarchical_groups_have_spreads_of_their_own(monkeypatch):
    monkeypatch.setattr(hierarchy, "TRIES", ((400, 3),))
    monkeypatch.setattr(hierarchy, "HIGHEST_R_HAT", 1.1)
    monkeypatch.setattr(hierarchy, "LOWEST_ESS", 100)
    habits, varied = Habits(planning=0, own=0), np.geomspace(0.1, 0.4, 8)
    trials = pd.concat(
        [people([0.2] * 24, habits, "control"), people(varied, habits, "patient", 1)]
    )
    fix = {"retention": 0.96, "planning_sd": 0, "execution_sd": 3}
    result = ml.fit(trials, "single-rate", method="hierarchical", split=["rate"], fix=fix)
    [contrast] = result.contrasts.itertuples()
    welch = 2.365 * varied.std(ddof=1) / 8**0.5
    assert (contrast.upper - contrast.lower) / 2 == pytest.approx(welch, rel=0.25)
    spread = result.posteriors["single-rate"].posterior["spread"].median(["chain", "draw"])
    assert spread.sel(quantity="rate[patient]") > 4 * spread.sel(quantity="rate[control]")
    assert result.noise.query("parameter == 'own_share'")["estimate"].max() < 0.4


@pytest.mark.long
def test_more_noise_in_one_block_is_no_change_in_learning(few_resamples):
    trials = people([0.2] * 6, Habits(own=0, lag=0.4))
    trials["half"] = np.where(trials["trial"] > 48, "second", "first")
    result = ml.fit(trials, "single-rate", split=["rate", "execution_sd"], by="half")
    assert not result.contrasts["differs"].any()
    trials["response"] += (trials["half"] == "second") * np.random.default_rng(0).normal(0, 5, 576)
    result = ml.fit(trials, "single-rate", split=["rate", "execution_sd"], by="half")
    assert result.contrasts["differs"].tolist() == [False, True]


def test_a_mean_curve_and_held_out_trials_have_habits(few_resamples):
    trials = people([0.2] * 16, Habits(own=0, lag=0.6, outliers=0.1))
    mean = ml.fit(trials, "single-rate", mean=True)
    assert mean.noise.set_index("parameter").loc["noise_correlation", "lower"] > 0
    habits, simple = (
        ml.fit(trials, "single-rate", hold_out=0.25, noise=noise).fits["held_out_loglik"].sum()
        for noise in ("habits", "simple")
    )
    assert habits > simple + 3


def test_the_league_predicts_people_with_habits_better():
    trials = people([0.2] * 6, Habits(own=0, lag=0.5, growth=0.3), schedule=rebound())
    habits, simple = (
        ml.league("single-rate", {"simulated": trials}, noise=noise).league.iloc[0]
        for noise in ("habits", "simple")
    )
    assert habits["held_out_loglik"] > simple["held_out_loglik"] + 0.02
    assert habits["held_out_mse"] == simple["held_out_mse"]


@pytest.mark.long
def test_resamples_of_very_unlike_people_are_stretched(data, monkeypatch):
    trials = ml.read(data / "ruttle2021" / "trials.csv")
    trials["group"] = np.where(pd.factorize(trials["subject"])[0] % 2, "a", "b")

    def width():
        rows = ml.fit(trials, "two-rate", split=["retention_fast", "rate_fast"]).contrasts
        return (rows["upper"] - rows["lower"]).sum()

    stretched = width()
    monkeypatch.setattr("motorlearn.inference.groups.mixed_effects.WIDE_SPREAD", 1)
    assert stretched > 1.05 * width()
