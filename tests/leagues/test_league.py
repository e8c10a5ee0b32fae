"""The league on simulated people, whose learner is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import motorlearn as ml
from motorlearn.fitting.options import FitOptions
from motorlearn.leagues.cross_validation import cross_validate
from motorlearn.leagues.folds import others_mean, prepared
from motorlearn.leagues.league import Contest
from motorlearn.leagues.scores import next_trial_logp, standings
from motorlearn.models.catalogue import BY_NAME

pytestmark = pytest.mark.usefixtures("simple_noise")

MODELS = ["single-rate", "saturating"]
TRUTH = {"retention": 0.95, "rate": 0.25, "cap": 6, "planning_sd": 0.1, "execution_sd": 1.5}


def clamps(sizes=(3, -3, 40, -40, 3, 40) * 2):
    """Each person meets one size, so only a fit to several can tell how learning depends on it."""
    people = []
    for n, size in enumerate(sizes):
        feedback = np.repeat(["normal", "clamp"], [12, 40])
        schedule = pd.DataFrame({"perturbation": 0.0, "feedback": feedback, "clamp_error": size})
        person = ml.simulate(schedule, "saturating", TRUTH, seed=n)
        people.append(person.assign(subject=f"p{n}", response=person["response"] + n % 5))
    return ml.read(pd.concat(people))


@pytest.fixture(scope="module")
def table():
    return clamps()


@pytest.fixture(scope="module")
def result(table):
    return ml.league([*MODELS, "error-trace"], {"clamps": table})


def test_the_true_learner_wins_where_each_person_met_one_size(result):
    rows = result.league.set_index("model")
    assert rows.loc["saturating", ["near_best_curve", "near_best_next_trial"]].all()
    assert rows["worse_than_others"].tolist() == [True, False, True, pd.NA, False]
    # Execution noise, the planning noise that builds up, and the doubt about the baseline.
    floor = 1.5**2 + 0.1**2 / (1 - 0.95**2) + 1.5**2 / 12
    assert rows.loc["saturating", "held_out_mse"] == pytest.approx(floor, rel=0.25)
    assert rows.loc["no learning", ["loglik_gain", "explained"]].tolist() == [0, 0]
    assert result.left_out["model"].tolist() == ["error-trace"]


def test_a_fold_is_predicted_by_a_plain_fit_to_the_other_people(table):
    study, _ = prepared("clamps", table, 3, 0)
    found = cross_validate(study, BY_NAME["single-rate"], 0)
    others = study.table[study.fold != 0]
    own = found.parameters.query("fold == 1 and fitted_for == 'curve'").set_index("parameter")
    retention, rate = own["estimate"][["retention", "rate"]]

    def curve(rows, retention, rate):
        memory, values = 0.0, []
        for row in rows.itertuples():
            memory *= row.trial > 1
            values.append(memory)
            error = row.clamp_error if row.feedback == "clamp" else -memory
            memory = retention * memory + rate * error
        return np.array(values)

    def cost(*values):
        return ((others["response"] - curve(others, *values)) ** 2).sum()

    nearby = [(retention + a, rate + b) for a, b in [(1e-3, 0), (-1e-3, 0), (0, 1e-3), (0, -1e-3)]]
    assert cost(retention, rate) < min(cost(*values) for values in nearby)
    expected = curve(study.table[study.fold == 0], retention, rate)
    np.testing.assert_allclose(found.curve[study.fold == 0], expected, atol=1e-9)


def test_a_search_on_a_few_people_ends_at_everyones_best_curve(table, monkeypatch):
    study, _ = prepared("clamps", table, 3, 0)
    whole = cross_validate(study, BY_NAME["saturating"], 0).curve
    monkeypatch.setattr("motorlearn.leagues.cross_validation.SMALL_STATE", 0)
    monkeypatch.setattr("motorlearn.leagues.cross_validation.SEARCHED_PEOPLE", 2)
    np.testing.assert_allclose(
        cross_validate(study, BY_NAME["saturating"], 0).curve, whole, atol=0.05
    )


def test_no_prediction_depends_on_the_trial_that_it_scores_or_on_later_ones(table):
    is_changed = ((table["subject"] == "p0") & (table["trial"] >= 30)).to_numpy()
    changed = table.assign(response=table["response"] + 50 * is_changed)
    studies = [prepared("clamps", one, 3, 0)[0] for one in (table, changed)]
    before, after = (cross_validate(study, BY_NAME["single-rate"], 0) for study in studies)
    own = (table["subject"] == "p0").to_numpy()
    np.testing.assert_array_equal(before.curve[own], after.curve[own])
    np.testing.assert_array_equal(*(others_mean(study)[own] for study in studies))
    np.testing.assert_array_equal(before.mean[own][:30], after.mean[own][:30])
    assert before.mean[own][30] != after.mean[own][30]
    assert (before.curve != after.curve).any()  # those of the other folds


def test_a_persons_noise_is_integrated_over_what_their_earlier_trials_allow():
    residuals, variances = np.array([0.5, np.nan, -3.0, 2.0, 1.0]), np.array([1, 1, 2, 0.5, 1.0])
    logp = next_trial_logp(residuals, variances, np.array([0, 0, 0, 0, 1]))

    def joint(factor, rows):
        likelihood = stats.norm.pdf(residuals[rows], scale=np.sqrt(factor * variances[rows])).prod()
        return likelihood * stats.invgamma.pdf(factor, 2, scale=2)

    for rows in ([0, 2, 3], [4]):
        expected = np.log(integrate.quad(joint, 0, np.inf, args=(rows,))[0])
        assert logp[rows].sum() == pytest.approx(expected, abs=1e-7)


def test_intervals_hold_the_truth_and_learners_are_told_apart_by_a_paired_test():
    random, holds, ties = np.random.default_rng(0), [], []
    for _ in range(60):
        size = random.lognormal(0, 0.4, 16)
        mse = {"a": 0.3, "b": 0.35, "no learning": 1.0}
        people = pd.concat(
            pd.DataFrame(
                {"held_out_mse": share * size * random.gamma(20, 1 / 20, 16), "model": model}
            ).assign(held_out_loglik=0.0, subject=range(16))
            for model, share in mse.items()
        )
        rows = standings(people).set_index("model")
        holds.append(rows.loc["a", "explained_lower"] < 0.7 < rows.loc["a", "explained_upper"])
        ties.append(rows["near_best_curve"][["a", "b"]].all())
        a, b = (people.loc[people["model"] == name, "held_out_mse"] for name in "ab")
        p = stats.ttest_rel(a, b).pvalue
        assert ties[-1] == (p > 0.05) or abs(p - 0.05) < 0.015
    assert 0.85 < np.mean(holds) < 1 and 0 < np.mean(ties) < 1


def test_a_learner_that_breaks_down_for_one_person_is_no_equal_of_the_best():
    mse = {"sound": [1.0] * 9, "broken": [1.0] * 8 + [1e70], "no learning": [5.0] * 9}
    people = pd.DataFrame(mse).rename_axis("subject").reset_index()
    people = people.melt("subject", var_name="model", value_name="held_out_mse")
    rows = standings(people.assign(held_out_loglik=0.0))
    assert rows["near_best_curve"].tolist() == [True, False, pd.NA]


def test_a_learner_is_not_shown_what_the_person_did(table):
    def output(p, state, trial):
        return state["memory"] + trial.aim

    peeking = replace(BY_NAME["single-rate"], name="peeking", output=output)
    with pytest.raises(ml.InputError, match="reads aim"):
        ml.league(peeking, {"clamps": table.assign(aim=table["response"])})
    # Nor do the errors of direct trials reach the curve.
    is_direct = (table["trial"] == 30) & (table["subject"] == "p0")
    told = table.assign(instruction=np.where(is_direct, "direct", "free"))
    told["feedback"] = told["feedback"].mask(is_direct, "normal")
    curves = [
        cross_validate(prepared("clamps", one, 3, 0)[0], BY_NAME["single-rate"], 0).curve[:52]
        for one in (told, told.assign(response=told["response"] + 9 * is_direct))
    ]
    np.testing.assert_array_equal(*curves)


@given(st.integers(2, 6), st.integers(0, 99))
def test_every_fold_has_its_share_of_each_condition(table, folds, seed):
    study, _ = prepared("clamps", table, folds, seed)
    counts = pd.crosstab(study.of_people(study.condition), study.of_people(study.fold))
    assert counts.shape == (2, folds) and np.ptp(counts.to_numpy(), axis=1).max() <= 1


def test_people_with_their_own_schedules_have_no_mean_to_share(table):
    signs = np.random.default_rng(0).choice([-1, 1], len(table))
    study, _ = prepared("random", table.assign(clamp_error=table["clamp_error"] * signs), 3, 0)
    assert others_mean(study) is None


def two_visits(size, unit):
    """Simulated people who begin each visit afresh, and with another bias on the second."""
    random, perturbation = np.random.default_rng(0), np.repeat([0, size], [20, 40])
    learned = unit * size * np.append(np.zeros(20), 0.8 * (1 - 0.8 ** np.arange(40)))
    visit = pd.DataFrame({"perturbation": perturbation, "simulated": True})
    return pd.concat(
        visit.assign(subject=name, session=n + 1, response=learned + 2 * n + random.normal(size=60))
        for name in "abc"
        for n in range(2)
    )


def test_each_visit_has_its_baseline_and_what_lasts_is_fitted():
    contest = Contest.of("visits", two_visits(30, 1), 3, False, 0)
    study = contest.study
    assert study.is_scored.tolist() == ([False] * 20 + [True] * 40) * 6
    assert study.response.reshape(3, 2, 60)[:, 1, :20].mean() == pytest.approx(0, abs=0.3)
    model, _ = contest.entered(BY_NAME["single-rate"], FitOptions(noise="habits"))
    assert [p.held for p in model.parameters if p.name == "carry_over"] == [False]


def test_a_coded_perturbation_gets_its_factor():
    contest = Contest.of("code", two_visits(1, 30), 3, False, 0)
    model, why = contest.entered(BY_NAME["single-rate"], FitOptions())
    assert "unit_factor" in model.parameter_names and why is None
    reading = replace(BY_NAME["single-rate"], reads=("perturbation",))
    assert "cannot fit a factor" in contest.entered(reading, FitOptions())[1]


def test_a_targets_jump_ends_the_baseline(table):
    study, _ = prepared(
        "jumps", table.assign(target_jump=4.0 * table["trial"].between(9, 12)), 3, 0
    )
    assert study.table["trial"][study.is_scored].min() == 9


def test_the_command_writes_a_report_that_loads_and_repeats(table, result, command, tmp_path):
    ml.save(table, file := tmp_path / "<b>.csv")
    models = [part for name in MODELS for part in ("--model", name)]
    status, said = command("league", *models, "--study", file, "--out", tmp_path / "out")
    assert status == 0 and "These data are simulated" in said, said
    saved = ml.load(tmp_path / "out")
    np.testing.assert_allclose(saved.league["held_out_mse"], result.league["held_out_mse"])
    assert [*saved.league][:5] == ["study", "model", "people", "held_out_loglik", "held_out_mse"]
    assert "<b>.csv" not in (tmp_path / "out/report.html").read_text()
    again = ml.run(tmp_path / "out/run.json")
    ml.save(saved, tmp_path / "copy")
    pd.testing.assert_frame_equal(again.people, saved.people, check_dtype=False)


def test_an_interrupted_league_goes_on(table, result, tmp_path, monkeypatch):
    ml.league(MODELS[0], {"clamps": table}, executor=ml.Executor(checkpoints=tmp_path))
    counts = []
    executor = ml.Executor(checkpoints=tmp_path, progress=lambda _, done, of: counts.append(done))
    resumed = ml.league(MODELS, {"clamps": table}, executor=executor)
    assert counts == [1, 2]
    pd.testing.assert_frame_equal(resumed.league, result.league)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"models": "coin"}, "simulated runs"),
        ({"models": "directional-trace"}, "does not predict 'response'"),
        ({"models": "error-trace"}, "No learner applies"),
        ({"folds": 13}, "needs 13"),
        ({"folds": 1}, "from 2"),
        ({"studies": "rutle2021"}, "ruttle2021"),
    ],
)
def test_mistakes_are_named(table, options, words):
    with pytest.raises(ml.InputError, match=words):
        ml.league(**{"models": "single-rate", "studies": {"clamps": table}} | options)
