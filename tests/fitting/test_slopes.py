from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from helpers import by_parameter, loglik
from scipy import stats
from slopes import CELLS, study

import motorlearn as ml
from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.likelihood import Scorer
from motorlearn.fitting.covariates import Covariates
from motorlearn.fitting.options import FitOptions
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Trial
from motorlearn.models.catalogue import BY_NAME
from motorlearn.models.wrappers.varying import varying, weight_columns

pytestmark = pytest.mark.usefixtures("simple_noise")

ENDS = ["slope", "lower", "upper"]


def regress(trials, column, **options):
    asked = dict.fromkeys(["rate", "retention"], column)
    return ml.fit(trials, "single-rate", regress=asked, **options)


def slopes_of(trials, column, **options):
    return regress(trials, column, **options).slopes.set_index("parameter")


@pytest.fixture(scope="module")
def ages():
    return study(CELLS["age moves rate"]._replace(slope=0.004), seed=0)[0]


def test_a_slope_between_people_is_that_of_their_own_fits(ages, tmp_path):
    result = regress(ages, "age")
    slopes = result.slopes.set_index("parameter")
    own = ml.fit(ages, "single-rate").parameters.query("parameter == 'rate'")
    line = stats.linregress(ages.groupby("subject")["age"].first(), own["estimate"])
    slope, lower, upper = slopes.loc["rate", ENDS]
    assert slope == pytest.approx(line.slope, rel=0.05) and lower < 0.004 < upper
    assert upper - lower == pytest.approx(2 * 2.145 * line.stderr, rel=0.3)
    said = " ".join(result.conclusion())
    assert "rate rises with age, between people" in said and "retention is not shown" in said
    assert "were linear in age" in ml.save(result, tmp_path).read_text()
    header = (tmp_path / "slopes.csv").read_text(encoding="utf-8-sig")
    assert header.startswith("model,parameter,covariate,slope,lower,upper")


def test_a_slope_follows_the_unit_of_its_column_and_ignores_the_offset(ages):
    years = slopes_of(ages, "age")[ENDS]
    seconds = slopes_of(ages.assign(born=1.7e9 - 3e7 * ages["age"]), "born")
    np.testing.assert_allclose(-3e7 * seconds[["slope", "upper", "lower"]], years, atol=2e-5)


@pytest.mark.parametrize("within", [False, True])
def test_a_covariate_of_0_and_1_gives_the_contrast_of_a_split(ages, within):
    trials = ages.assign(x=1 * (ages.index % 128 >= 64 if within else ages["subject"] >= 8))
    [contrast] = ml.fit(trials, "single-rate", split="rate", by="x").contrasts.itertuples()
    expected = [contrast.difference, contrast.lower, contrast.upper]
    np.testing.assert_allclose(slopes_of(trials, "x").loc["rate", ENDS].astype(float), expected)


def test_a_slope_within_people_is_not_confounded_by_who_gets_more():
    trials, _ = study(CELLS["dose raises rate, but slow learners get more"], seed=0)
    slopes = slopes_of(trials, "dose")
    assert 0.0013 < slopes["lower"]["rate"] < 0.002 < slopes["upper"]["rate"] < 0.0027
    assert not slopes["differs"]["retention"] and set(slopes["varies"]) == {"within people"}


def test_an_effect_on_retention_does_not_leak_into_rate():
    trials, _ = study(CELLS["dose moves retention"], seed=0)
    slopes = slopes_of(trials, "dose")
    assert slopes["lower"]["retention"] < -0.0015 < slopes["upper"]["retention"] < 0
    assert not slopes["differs"]["rate"]
    tied = ml.fit(trials, "single-rate", regress={"rate": "dose"}, share="retention")
    assert "retention" in by_parameter(tied).index


def test_a_fit_converges_although_someones_planning_noise_is_zero():
    result = regress(study(CELLS["dose moves rate"], seed=0)[0], "dose")
    assert result.fits["converged"].all()
    np.testing.assert_allclose(result.slopes["slope"], [0, 0.003], atol=5e-4)


@pytest.mark.long
def test_a_group_that_is_only_older_does_not_differ_once_age_is_allowed_for():
    trials, _ = study(CELLS["age moves rate"]._replace(slope=0.004, people=48), seed=1)
    trials["group"] = np.where(trials["age"] > 40, "old", "young")
    assert ml.fit(trials, "single-rate", split="rate").contrasts["differs"].all()
    result = ml.fit(trials, "single-rate", split="rate", regress={"rate": "age"})
    assert not result.contrasts["differs"].any()
    [slope] = result.slopes.itertuples()
    assert slope.lower < 0.004 < slope.upper


def test_a_slope_at_a_bound_says_so(ages):
    result = regress(ages, "age", bounds={"rate": (0, 0.03)})
    row = result.slopes.set_index("parameter").loc["rate"]
    assert row["flag"] == "both at a bound" and np.isnan(row["upper"])
    assert "its slope on age means nothing" in " ".join(result.findings())


def test_bounds_and_order_hold_beyond_the_anchors():
    anchors, names = ("a", "b"), ("rate_fast", "rate_slow", "retention_slow")
    model = varying(BY_NAME["two-rate"], names, anchors, 1, (("rate_fast", (0.1, 0.5)),))
    values = dict.fromkeys(model.parameter_names, 0.9) | {"retention_slow[a]": 0.99}
    values |= {"rate_fast[a]": 0.2, "rate_fast[b]": 0.4, "rate_slow[a]": 0.15, "rate_slow[b]": 0.1}
    with jax.enable_x64(True):
        found = model.in_force(
            values, Trial(dict(zip(weight_columns(anchors), [2, -1], strict=True)))
        )
    assert [float(found[name]) for name in names] == [0.1, 0.1, 1]


def test_a_prepared_parameter_is_linear_in_its_own_unit():
    rng = np.random.default_rng(0)
    schedule = pd.DataFrame(
        {"perturbation": rng.choice([-20, 20], 32), "iti": rng.choice([2, 9], 32)}
    )
    trials = ml.read(ml.simulate(schedule, "error-trace", subjects=6))
    trials["age"] = pd.factorize(trials["subject"])[0]
    model = replace(
        BY_NAME["error-trace"],
        name="prepared-trace",
        prepare=lambda p, trials: 1 - jnp.exp(-trials.gap_after / p["trace_time"]),
        update=lambda p, state, error, trial, noise: BY_NAME["single-rate"].update(
            p, state, trial.prepared * error, trial, noise
        ),
    )
    layout = layout_of(trials)
    shared = {"retention": 0.9, "rate": 0.2, "planning_sd": 0.5, "execution_sd": 2, "bias": 0}
    covariates = Covariates.of(trials, FitOptions(regress={"trace_time": ["age"]}, share=[*shared]))
    aged = covariates.varying(FitSpec(model), covariates.design, covariates.table).model
    values = shared | {"trace_time[lowest age]": 1, "trace_time[highest age]": 11}
    scorer = Scorer(aged, to_arrays(aged, covariates.table, layout), "likelihood")
    row = np.array([[[values[name] for name in aged.parameter_names]]], dtype=float)
    expected = loglik("error-trace", shared | {"trace_time": 5}, trials.query("age == 2"))
    assert scorer.logliks(np.array([2]), row)[0, 0] == pytest.approx(expected)
    with pytest.raises(ml.InputError, match="trace_time can take only 12 values"):
        ml.fit(trials, model, regress={"rate": "trial"})


def test_a_model_keeps_its_own_changes_from_trial_to_trial():
    doubling = replace(BY_NAME["single-rate"], on_trial=lambda p, _: {**p, "rate": 2 * p["rate"]})
    model = varying(doubling, ("rate",), ("a", "b"))
    trial = Trial(dict.fromkeys(weight_columns(("a", "b")), 0.5))
    assert model.in_force(dict.fromkeys(model.parameter_names, 0.1), trial)["rate"] == 0.2


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda t: t.rename(columns={"age": "ages"}), "Did you mean 'ages'"),
        (lambda t: t.assign(age=t["age"].mask(t["subject"] == 3)), "empty for subject '3'"),
        (lambda t: t.assign(age=np.where(t["subject"] == 3, "old", "20")), "subject '3'.*'old'"),
        (lambda t: t.assign(age=40), "the same throughout"),
        (lambda t: t.assign(age=t["age"].mask(t["subject"] == 3, 999)), "999.* of subject '3'"),
        (lambda t: t.assign(age=t["age"].mask(t.index == 5, 41)), "only within subject 0"),
        (lambda t: t[t["subject"] < 5], "needs 6 of them, and there are 5"),
    ],
)
def test_a_column_that_cannot_give_a_slope_is_refused(ages, change, said):
    with pytest.raises(ml.InputError, match=said):
        regress(change(ages), "age")


@pytest.mark.parametrize(
    ("columns", "options", "said"),
    [
        (["age", "months"], {}, "collinear with months"),
        (["sex"], {"split": "rate", "by": "sex"}, "collinear with sex"),
        (["age", "trial"], {"method": "hierarchical"}, "but not both"),
        (["response"], {}, "what the learner explains"),
        (["age"], {"share": "rate"}, "both shared and regressed"),
        ([], {}, "needs a column"),
    ],
)
def test_impossible_regressions_are_refused(ages, columns, options, said):
    trials = ages.assign(months=(12 * ages["age"]).round(), sex=ages["subject"] % 2)
    with pytest.raises(ml.InputError, match=said):
        regress(trials, columns, **options)
