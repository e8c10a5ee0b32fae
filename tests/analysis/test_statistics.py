import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway

from motorlearn.analysis.shared import statistics
from motorlearn.analysis.time_constants import exponential


def cells(seed, people=9):
    columns = pd.MultiIndex.from_product([[4, 14], [1, 2, 3]], names=["gap", "bin"])
    values = np.random.default_rng(seed).normal(size=(people, 6)).cumsum(axis=1)
    return pd.DataFrame(values, columns=columns).rename_axis("subject")


@pytest.mark.parametrize("seed", range(3))
def test_anova_within_people_matches_anovarm(seed):
    long = cells(seed).stack(["gap", "bin"]).rename("y").reset_index()
    expected = AnovaRM(long, "y", "subject", ["gap", "bin"]).fit().anova_table
    tests = statistics.anova(cells(seed))
    assert len(tests) == 3
    for test in tests:
        row = expected.loc[test.effect.replace(" × ", ":")]
        assert [test.statistic, test.df_effect, test.df, test.p] == pytest.approx(list(row))


def test_anova_between_unequal_groups_matches_t_tests_on_scores():
    table, order = cells(0, 23), pd.Series(["a"] * 12 + ["b"] * 11, name="order")
    tests = {test.effect: test for test in statistics.anova(table, order)}
    for effect, score in {"order": table, "gap × order": table[14] - table[4]}.items():
        t = stats.ttest_ind(score.mean(axis=1)[:12], score.mean(axis=1)[12:])
        assert tests[effect].statistic == pytest.approx(t.statistic**2)
        assert tests[effect].p == pytest.approx(t.pvalue)
    assert (tests["gap × bin"].df_effect, tests["gap × bin"].df) == (2, 42)


def test_the_correction_is_greenhouse_and_geissers():
    table = cells(1)[4]
    (test,) = statistics.anova(table)
    centring = np.eye(3) - 1 / 3
    spread = np.linalg.eigvalsh(centring @ table.cov().to_numpy() @ centring)
    epsilon = spread.sum() ** 2 / (2 * (spread**2).sum())
    assert test.p_corrected == pytest.approx(stats.f.sf(test.statistic, 2 * epsilon, 16 * epsilon))


def test_two_groups_give_welchs_t_and_too_few_people_give_nothing():
    values, groups = cells(2)[4][3], pd.Series(list("aaaabbbbb"))
    (test,) = statistics.between_groups("group", values, groups)
    assert test.p == pytest.approx(stats.ttest_ind(values[:4], values[4:], equal_var=False).pvalue)
    assert statistics.t_test("", values[:2]) == statistics.t_test("", values * 0 + 1) == []
    assert statistics.anova(cells(0, 2)) == []


@given(st.lists(st.integers(3, 12), min_size=2, max_size=5), st.sampled_from(["equal", "unequal"]))
def test_the_anova_between_groups_is_that_of_statsmodels(sizes, variances):
    groups = pd.Series(np.repeat(range(len(sizes)), sizes))
    values = np.random.default_rng(sizes).normal(groups, 1 + groups) + 0 * groups
    (test,) = statistics.between_groups("group", values, groups, variances)
    other = anova_oneway(values, groups, use_var=variances)
    assert [test.statistic, test.df, test.p] == pytest.approx(
        [other.statistic, other.df_denom, other.pvalue]
    )


@given(st.floats(2, 40), st.floats(5, 30), st.integers(0, 100))
def test_exponential_matches_curve_fit(time, height, seed):
    x = np.arange(100)
    y = 3 - height * np.exp(-x / time) + np.random.default_rng(seed).normal(0, 0.3, 100)
    best, _ = optimize.curve_fit(lambda x, t, a, b: b - a * np.exp(-x / t), x, y, [time, height, 3])
    found = exponential(x, y)
    assert [found["time_constant"], found["end"]] == pytest.approx(best[[0, 2]], rel=1e-3)
    assert found["flag"] == ""


def test_a_line_or_a_constant_has_no_time_constant():
    x, noise = np.arange(50), np.random.default_rng(0).normal(size=50)
    for y in (noise, x + noise, np.ones(50)):
        assert exponential(x, y)["flag"] == "not identified"


def test_holm_matches_statsmodels():
    tests = [statistics.t_test("", cells(seed)[4][1] + 0.8)[0] for seed in range(6)]
    expected = multipletests([test.p for test in tests], method="holm")[1]
    assert [test.p_corrected for test in statistics.holm(tests)] == pytest.approx(expected)


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_the_interval_has_as_many_sides_as_the_test(alternative):
    values = cells(3)[4][1]
    (test,) = statistics.t_test("", values, one_tailed=alternative == "greater")
    expected = stats.ttest_1samp(values, 0, alternative=alternative)
    assert test.p == pytest.approx(expected.pvalue)
    assert (test.lower, test.upper) == pytest.approx(expected.confidence_interval())


def test_errors_over_people_and_trials_match_two_way_clustering():
    rng = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([range(40), range(120)], names=["subject", "trial"])
    rows = rows.to_frame(index=False).assign(gap=lambda rows: rows["trial"] % 2)
    own, shared = rng.normal(0, 0.5, 40)[rows["subject"]], rng.normal(0, 0.5, 120)[rows["trial"]]
    rows["y"] = own * rows["gap"] + shared + rng.normal(size=len(rows))
    rows["part"] = (rows["y"] - rows.groupby(["subject", "gap"])["y"].transform("mean")) / 60
    means = rows.pivot_table("y", "subject", "gap")
    (test,) = statistics.contrast("", means, np.array([-1.0, 1.0]), rows)
    fit = OLS(rows["y"], rows[["gap"]].assign(constant=1.0))
    fit = fit.fit(cov_type="cluster", cov_kwds={"groups": rows[["subject", "trial"]].to_numpy()})
    assert test.statistic == pytest.approx(fit.tvalues["gap"], rel=0.02)
    assert statistics.anova(means, parts=rows)[0].statistic == pytest.approx(test.statistic**2)
