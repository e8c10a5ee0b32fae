import numpy as np
import pandas as pd
import pytest
import reference
import statsmodels_baseline
from helpers import NO_NOISE, TRUTH, by_parameter, loglik, two_rate_people
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import motorlearn as ml
from motorlearn.engine.columns import layout_of
from motorlearn.fitting.people import fit_people
from motorlearn.inference.intervals.uncertainty import CUT_OFF
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.inference.spec import FitSpec
from motorlearn.models.catalogue import BY_NAME

pytestmark = pytest.mark.usefixtures("simple_noise")


@pytest.fixture(scope="module")
def person():
    return two_rate_people(1, seed=3)


@pytest.fixture(scope="module")
def fitted(person):
    return ml.fit(person, "two-rate")


@pytest.mark.parametrize("method", ["likelihood", "least-squares"])
@pytest.mark.parametrize(
    "table",
    ["ruttle2021/trials.csv", "heald2021/spontaneous_recovery.csv", "hadjiosif2023/waits.csv"],
)
def test_every_best_known_fit_is_reached(data, table, method):
    known = pd.read_csv(data / "best_known_fits.csv").query("table == @table")
    options = {"method": method, "keep_outliers": True}
    fits = [ml.fit(data / table, model, **options).fits for model in known["model"].unique()]
    both = known.merge(pd.concat(fits), on=["subject", "model"], suffixes=("_known", ""))
    assert len(both) == len(known) and both["converged"].all()
    if method == "likelihood":
        assert (both["loglik"] > both["loglik_known"] - 0.05).all()
    else:
        assert (both["mse"] < both["least_squares_mse"] * 1.001).all()


def test_the_reported_figures_are_those_of_the_reported_parameters(person, fitted):
    values = by_parameter(fitted)["estimate"].to_dict()
    fit = fitted.fits.iloc[0]
    table = person.assign(iti=1.0)
    assert fit["loglik"] == pytest.approx(
        reference.dense_loglik("two-rate", values, table), abs=1e-7
    )
    curve = reference.responses(
        "two-rate", values, table, np.zeros((400, 2, 1)), np.zeros((400, 1))
    )
    assert fit["mse"] == pytest.approx(((person["response"] - curve[:, 0]) ** 2).mean())
    np.testing.assert_allclose(fitted.predictions["curve"], curve[:, 0], atol=1e-9)
    assert (fit["n"], fit["k"]) == (400, 6)
    assert fit["aic"] == pytest.approx(12 - 2 * fit["loglik"])
    assert fit["aicc"] == pytest.approx(fit["aic"] + 84 / 393)
    assert fit["bic"] == pytest.approx(6 * np.log(400) - 2 * fit["loglik"])


def test_no_other_optimiser_does_better(person, fitted):
    assert fitted.fits["loglik"][0] > -statsmodels_baseline.fit(person, starts=2).fun - 1e-4


@pytest.mark.parametrize("end", ["lower", "upper"])
def test_an_interval_ends_where_an_independent_profile_has_fallen_enough(person, fitted, end):
    rows = by_parameter(fitted).drop("bias")
    model, held = statsmodels_baseline.TwoRate(person), rows.loc["rate_slow", end]
    start = rows["estimate"].drop("rate_slow")
    profile = optimize.minimize(
        lambda p: -model.loglike(np.insert(p, 3, held)), start, bounds=[(0, 1)] * 3 + [(0, 9)] * 2
    )
    assert np.sqrt(2 * (fitted.fits["loglik"][0] + profile.fun)) == pytest.approx(
        CUT_OFF**0.5, abs=0.05
    )


@pytest.mark.parametrize(
    ("method", "count", "least", "most"),
    # So many people tell 95% from the 93% of the textbook cut-off: the error is half a point.
    [("likelihood", 512, 0.94, 0.97), ("least-squares", 160, 0.92, 0.985)],
)
def test_intervals_cover_the_truth(method, count, least, most):
    people = two_rate_people(count)
    spec = FitSpec(BY_NAME["two-rate"], method, predictions=False)
    rows = fit_people(people, layout_of(people), spec, ml.Executor()).parameters
    rows = rows.query("flag != 'fixed'")
    covered = rows["parameter"].map(TRUTH).between(rows["lower"], rows["upper"])
    assert least < covered.mean() < most
    assert covered.groupby(rows["parameter"]).mean().min() > 0.88


@pytest.mark.parametrize("unit", [1e-4, 1 / 30, 1e3])
def test_the_unit_does_not_matter(person, fitted, unit):
    scaled = person.assign(**{name: person[name] * unit for name in ("perturbation", "response")})
    columns = ["estimate", "lower", "upper"]
    rows = by_parameter(ml.fit(scaled, "two-rate"))[columns]
    rows.loc[["planning_sd", "execution_sd"]] /= unit
    np.testing.assert_allclose(rows, by_parameter(fitted)[columns], rtol=2e-3)


@pytest.mark.parametrize("method", ["likelihood", "least-squares"])
def test_noise_free_data_give_back_their_parameters(method):
    rows = by_parameter(ml.fit(two_rate_people(1, **NO_NOISE), "two-rate", method=method))
    np.testing.assert_allclose(rows["estimate"][:4], list(TRUTH.values())[:4], rtol=1e-4)


def test_fixing_freeing_and_bounding(person):
    shifted = person.assign(
        response=person["response"] + 4, perturbation=person["perturbation"] + 4
    )
    result = ml.fit(
        shifted,
        "two-rate",
        fix={"retention_slow": 0.992},
        free=["bias"],
        bounds={"rate_fast": (0.05, 0.15)},
    )
    rows = by_parameter(result)
    assert tuple(rows.loc["retention_slow", ["estimate", "flag"]]) == (0.992, "fixed")
    assert tuple(rows.loc["rate_fast", ["estimate", "upper", "flag"]]) == (0.15, 0.15, "at a bound")
    assert rows.loc["bias", "lower"] < 4 < rows.loc["bias", "upper"]
    assert result.fits["k"][0] == 6


def test_with_everything_fixed_the_likelihood_is_just_evaluated(person):
    result = ml.fit(person, "two-rate", fix=TRUTH)
    assert result.fits["loglik"][0] == pytest.approx(
        loglik("two-rate", TRUTH | {"bias": 0}, person)
    )
    assert result.fits["k"][0] == 0


@pytest.mark.parametrize("method", ["likelihood", "least-squares"])
def test_trace_time_is_identified_only_if_gaps_differ(method):
    rng = np.random.default_rng(0)
    schedule = pd.DataFrame({"perturbation": rng.choice([-30, 30], 400), "iti": 4.0})
    equal = ml.simulate(schedule, "error-trace", subjects=8)
    rows = ml.fit(equal, "error-trace", method=method).parameters
    ridge = rows[rows["parameter"].isin(["rate", "trace_time"])]
    assert ridge["flag"].str.contains("not identified").all()
    assert (ridge.query("parameter == 'rate'")["upper"] == 1).all()
    assert not rows.query("parameter == 'retention'")["flag"].str.contains("not identified").any()

    varied = ml.simulate(schedule.assign(iti=rng.choice([2, 5, 20], 400)), "error-trace")
    trace_time = by_parameter(ml.fit(varied, "error-trace", method=method)).loc["trace_time"]
    assert trace_time["flag"] == "" and 2.5 < trace_time["lower"] < 3.77 < trace_time["upper"] < 5.5


def test_the_bayesian_step_is_the_median_gap_of_the_whole_table():
    schedule = pd.DataFrame({"perturbation": [0] * 8 + [1] * 40})
    both = pd.concat(
        [schedule.assign(subject=s, iti=g) for s, g in zip("abc", (2, 5, 20), strict=True)]
    )
    rows = ml.fit(ml.simulate(both, "bayesian", {"c": 0.02}), "bayesian").parameters
    assert list(rows.query("parameter == 'step'")["estimate"]) == [5, 5, 5]
    np.testing.assert_allclose(rows.query("parameter == 'c'")["estimate"], 0.02, rtol=0.4)


def test_people_of_unequal_length_are_fitted_as_they_would_be_alone(person, fitted):
    others = two_rate_people(3, seed=9).query("trial <= 150 or subject == 'sim2'")
    everyone = pd.concat([others, person.assign(subject="me")])
    result = ml.fit(everyone, "two-rate")
    assert list(result.fits["n"]) == [400, 150, 400, 150]
    np.testing.assert_allclose(
        result.parameters.query("subject == 'me'")["upper"], fitted.parameters["upper"]
    )
    assert (result.predictions.groupby("subject")["curve"].count() == [400, 150, 400, 150]).all()


@given(st.lists(st.floats(0, 1), min_size=8, max_size=8), st.floats(1e-3, 1e3))
def test_every_place_in_the_box_keeps_bounds_and_order(unit, scatter):
    space = Constraints().space(BY_NAME["two-rate-timed"], "likelihood", np.array([[scatter]]))
    values = space.values(np.array([[unit]]))
    assert (space.lower <= values).all() and (values <= space.upper).all()
    assert values[0, 0, 0] <= values[0, 0, 1] and values[0, 0, 3] <= values[0, 0, 2]
    np.testing.assert_allclose(
        space.values(space.unit(values)), values, rtol=1e-6, atol=1e-6 * scatter
    )
