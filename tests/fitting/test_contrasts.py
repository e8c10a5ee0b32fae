from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from false_findings.fits import nearly_alike
from helpers import TRUTH, by_parameter, loglik, noise_free, two_rate_people
from scipy import optimize, stats

import motorlearn as ml
from motorlearn.inference.design_matrix import design_of
from motorlearn.inference.groups.contrasts import Differences
from motorlearn.inference.intervals import bootstrap
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.models.catalogue import BY_NAME
from motorlearn.models.wrappers.varying import varying

pytestmark = pytest.mark.usefixtures("simple_noise")

SCHEDULE = pd.DataFrame({"perturbation": np.repeat([0, 30, 0], [16, 64, 48])})


def people_with(rates, group, seed=0):
    return pd.concat(
        ml.simulate(SCHEDULE, "single-rate", {"rate": rate}, seed=100 * seed + n).assign(
            subject=f"{group}{n}", group=group
        )
        for n, rate in enumerate(rates)
    )


@pytest.fixture(scope="module")
def groups():
    spread = np.linspace(-0.04, 0.04, 8)
    return pd.concat(
        [people_with(0.25 + spread, "control"), people_with(0.12 + spread, "patient", 1)]
    )


def test_a_pooled_likelihood_is_the_sum_of_peoples():
    people = two_rate_people(4)
    result = ml.fit(people, "two-rate", pool=True)
    values = by_parameter(result)["estimate"].to_dict()

    def total(values):
        return sum(loglik("two-rate", values, rows) for _, rows in people.groupby("subject"))

    assert result.fits["loglik"][0] == pytest.approx(total(values), abs=1e-7)
    assert total(values) > total(TRUTH | {"bias": 0})
    assert list(result.fits["n"]) == [1600]


def test_a_group_difference_is_found_where_it_is(groups):
    result = ml.fit(groups, "single-rate", split=["rate", "retention"])
    rows = result.contrasts.set_index("parameter")
    assert tuple(rows.loc["rate", ["level", "reference", "differs"]]) == (
        "patient",
        "control",
        True,
    )
    assert rows.loc["rate", "lower"] < -0.13 < rows.loc["rate", "upper"]
    assert not rows.loc["retention", "differs"]
    assert "rate is lower in group patient than in control" in " ".join(result.conclusion())


def test_a_difference_in_rate_is_not_pushed_into_retention(groups):
    free, tied = (
        ml.fit(groups, "single-rate", split="retention", share=share) for share in ([], "rate")
    )
    assert list(free.contrasts["parameter"]) == ["retention"]
    assert not free.contrasts["differs"].any()
    assert {"rate[control]", "rate[patient]"} <= set(free.parameters["parameter"])
    assert "rate" in set(tied.parameters["parameter"])


def test_a_groups_centre_is_that_of_its_peoples_own_fits(groups):
    centres = by_parameter(ml.fit(groups, "single-rate", split="rate"))
    own = ml.fit(groups, "single-rate").parameters.query("parameter == 'rate'")
    for group, rates in own.groupby(own["subject"].str[:7])["estimate"]:
        centre = centres.loc[f"rate[{group}]"]
        assert centre["estimate"] == pytest.approx(rates.mean(), abs=0.006)
        assert centre["upper"] - centre["lower"] == pytest.approx(2 * 2.2 * rates.sem(), rel=0.3)


def test_people_who_differ_give_no_contrast_between_like_blocks():
    schedule = pd.DataFrame({"perturbation": np.repeat([0, 30, 0, 30], [32, 96, 16, 48])})
    rng = np.random.default_rng(0)
    people = pd.concat(
        ml.simulate(schedule, "single-rate", {"retention": a, "rate": b}, seed=n).assign(subject=n)
        for n, (a, b) in enumerate(rng.uniform([0.9, 0.05], [0.995, 0.3], (48, 2)))
    )
    people["half"] = people["trial"] > 96
    rows = ml.fit(people, "single-rate", split=["rate", "retention"], by="half").contrasts
    assert not rows["differs"].any() and (rows["upper"] - rows["lower"] < 0.03).all()


@pytest.mark.long
def test_a_plateau_gives_no_contrast_with_the_learning_before_it():
    schedule = pd.DataFrame({"perturbation": np.repeat([0, 30], [20, 140])})
    schedule["block"] = np.repeat(["early", "late"], 80)
    studies = (ml.simulate(schedule, "single-rate", subjects=8, seed=seed) for seed in range(8))
    rows = [ml.fit(t, "single-rate", split="rate", by="block").contrasts for t in studies]
    assert pd.concat(rows)["differs"].sum() <= 1


@pytest.mark.long
def test_small_differences_between_people_give_no_contrast_on_a_plateau():
    studies = (nearly_alike(seed).assign(late=lambda t: t["trial"] > 80) for seed in range(6))
    rows = pd.concat(ml.fit(t, "single-rate", split="rate", by="late").contrasts for t in studies)
    assert rows["differs"].sum() <= 1 and abs(rows["difference"].median()) < 0.04


def test_a_model_with_nothing_left_to_fit_can_stand_beside_a_split(groups):
    fix = {"retention": 0.95, "rate": 0.2, "planning_sd": 0.5, "execution_sd": 2.5}
    result = ml.fit(groups, ["single-rate", "two-rate"], split="rate_fast", fix=fix)
    assert list(result.contrasts["model"]) == ["two-rate"]


def test_a_mean_over_different_gaps_is_refused_for_a_timed_learner():
    people = two_rate_people(3).assign(iti=np.random.default_rng(0).choice([1, 12], 1200))
    with pytest.raises(ml.InputError, match="differ in their gaps"):
        ml.fit(people.drop(columns="time", errors="ignore"), "error-trace", mean=True)


def test_a_contrast_at_a_bound_says_so(groups):
    both = ml.fit(groups, "single-rate", split="rate", bounds={"rate": (0, 0.05)})
    [row] = both.contrasts.itertuples()
    assert row.flag == "both at a bound" and not row.differs and np.isnan(row.upper)
    assert "at a bound in both group patient and control" in both.findings()[0]
    one = ml.fit(groups, "single-rate", split="rate", bounds={"rate": (0, 0.18)})
    assert list(one.contrasts["flag"]) == ["at a bound"] and "at a bound" in one.findings()[0]


def test_the_contrasts_of_several_groups_hold_together():
    names = [f"rate[{group}]" for group in "abcd"]
    parameters = pd.DataFrame({"estimate": 0.0, "lower": -2, "upper": 2}, names)
    draws = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 4)), columns=names)
    design = design_of(pd.DataFrame({"subject": range(4), "group": [*"abcd"]}), "group")
    rows = Differences("any", parameters.assign(flag=""), draws).contrasts(design)
    np.testing.assert_allclose(rows["upper"], stats.norm.isf(0.025 / 6) * np.sqrt(2), rtol=0.02)


def test_a_pooled_interval_reflects_how_people_differ():
    rates = np.linspace(0.05, 0.35, 10)
    rate = by_parameter(ml.fit(people_with(rates, "a"), "single-rate", pool=True)).loc["rate"]
    t_interval = 2 * 2.26 * rates.std(ddof=1) / np.sqrt(10)
    assert rate["upper"] - rate["lower"] == pytest.approx(t_interval, rel=0.35)


@pytest.mark.parametrize("people", [1, 5])
def test_a_parameter_can_differ_between_blocks_of_one_person(people):
    rng = np.random.default_rng(0)
    perturbation, rate = rng.choice([-20, 20], 208), np.repeat([0.1, 0.3], 104)
    memory, responses = np.zeros(people), []
    for n in range(208):
        responses.append(memory + rng.normal(0, 1.5, people))
        memory = 0.9 * memory + rate[n] * (perturbation[n] - responses[-1])
    one = pd.DataFrame({"perturbation": perturbation, "block": np.repeat(["first", "second"], 104)})
    table = pd.concat(
        one.assign(subject=n, response=y) for n, y in enumerate(np.array(responses).T)
    )
    [contrast] = ml.fit(table, "single-rate", split="rate", by="block").contrasts.itertuples()
    assert 0.16 < contrast.lower < 0.2 < contrast.upper < 0.24


def test_a_parameter_that_is_prepared_can_be_split():
    rng = np.random.default_rng(0)
    schedule = pd.DataFrame(
        {"perturbation": rng.choice([-20, 20], 208), "iti": rng.choice([2, 9], 208)}
    )
    table = pd.concat(
        ml.simulate(schedule, "error-trace", {"trace_time": time}, subjects=4, seed=time).assign(
            group=f"{time} s", subject=lambda t, time=time: t["subject"] + str(time)
        )
        for time in (2, 6)
    )
    rows = by_parameter(ml.fit(table, "error-trace", split="trace_time"))["estimate"]
    np.testing.assert_allclose(rows[["trace_time[2 s]", "trace_time[6 s]"]], [2, 6], rtol=0.2)


def test_a_counterbalanced_mean_curve_does_not_cancel():
    people = two_rate_people(12)
    sign = np.where(people["subject"].isin(people["subject"].unique()[::2]), -1, 1)
    mixed = people.assign(
        perturbation=people["perturbation"] * sign, response=people["response"] * sign
    )
    result = ml.fit(mixed, "two-rate", method="least-squares", mean=True)
    mean = people.groupby("trial")["response"].mean()
    np.testing.assert_allclose(result.predictions["response"], mean)
    rows = by_parameter(result).drop("bias")
    assert rows.index.to_series().map(TRUTH).between(rows["lower"], rows["upper"]).all()
    true_curve = noise_free("spontaneous-recovery", "two-rate", **TRUTH)
    missed = (result.predictions["curve"] - true_curve).abs() > 1.96 * result.predictions[
        "curve_se"
    ] + 1e-9
    assert missed.mean() < 0.3 and result.predictions["curve_se"].max() < 1


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"split": "rat"}, "Did you mean 'rate'"),
        ({"split": "rate", "by": "grup"}, "Did you mean 'group'"),
        ({"split": "rate", "by": "trial"}, "128 labels"),
        ({"split": "rate", "fix": {"rate": 0.1}}, "both fixed and split"),
        ({"split": "rate", "share": "rate"}, "both shared and split"),
        ({"split": "rate", "share": "retension"}, "Did you mean 'retention'"),
        ({"share": "rate"}, "`share` goes with"),
        ({"mean": True, "by": "block"}, "goes with `split`"),
        ({"mean": True, "pool": True}, "different analyses"),
    ],
)
def test_impossible_requests_are_refused(groups, options, said):
    with pytest.raises(ml.InputError, match=said):
        ml.fit(groups, "single-rate", **options)


def test_a_mean_over_different_schedules_is_refused():
    people = two_rate_people(3)
    people.loc[100, "perturbation"] = 0
    with pytest.raises(ml.InputError, match=r"trial 101.*pool"):
        ml.fit(people, "two-rate", mean=True)


@pytest.mark.parametrize("people", [3, 5, 20])
def test_resampled_intervals_cover_for_few_people_too(people):
    weights = bootstrap.resample(np.zeros(people), 400, seed=0) / people
    studies = np.random.default_rng(1).normal(size=(people, 3000))
    lower, upper = bootstrap.interval(
        studies.mean(axis=0), weights @ studies, bootstrap.widening(people)
    )
    assert 0.92 < ((lower < 0) & (upper > 0)).mean() < 0.97


def test_pooled_least_squares_adds_everyones_squared_errors():
    people = people_with([0.05, 0.1, 0.4], "a")
    people.loc[people["subject"] != "a2", "response"] += np.random.default_rng(0).normal(0, 6, 256)
    options = {"method": "least-squares", "fix": {"retention": 0.95}, "keep_outliers": True}
    result = ml.fit(people, "single-rate", pool=True, **options)

    def mse(rate):
        curve = noise_free(SCHEDULE, "single-rate", retention=0.95, rate=rate)
        return ((people["response"] - np.tile(curve, 3)) ** 2).mean()

    best = optimize.minimize_scalar(mse, bounds=(0.01, 0.5))
    assert by_parameter(result).loc["rate", "estimate"] == pytest.approx(best.x, abs=1e-3)
    assert result.fits["loglik"][0] == pytest.approx(-192 * (np.log(2 * np.pi * best.fun) + 1))


def test_a_shared_parameter_stays_below_every_level_of_its_ceiling():
    model = varying(BY_NAME["two-rate"], ("rate_fast",), ("a", "b"))
    space = Constraints().space(model, "likelihood", np.ones((1, 1)))
    values = space.values(np.random.default_rng(0).random((1, 200, 7)))[0]
    values = pd.DataFrame(values, columns=model.parameter_names)
    assert (values["rate_slow"] <= values[["rate_fast[a]", "rate_fast[b]"]].min(axis=1)).all()


def test_a_first_state_cannot_be_split():
    model = replace(BY_NAME["single-rate"], start=lambda p: {"memory": p["rate"]})
    with pytest.raises(ml.InputError, match="first state"):
        varying(model, ("rate",), ("a", "b"))
