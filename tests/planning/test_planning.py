import pickle
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.power import TTestIndPower

import motorlearn
from motorlearn import Design, Executor, InputError, Phase, load_design, plan
from motorlearn.engine.columns import layout_of
from motorlearn.planning.designs.design import BUILT_IN, as_toml
from motorlearn.planning.people.learners import for_simulation
from motorlearn.planning.people.scenario import Scenario
from motorlearn.planning.power import confirming
from motorlearn.planning.power import fitted_studies as power
from motorlearn.planning.power.freedom import freedom_of, minutes_of
from motorlearn.planning.power.searching import ExpectedError, best_design

# 64 trials, like the other designs here, so that the tests share their compiled code.
STEP = Design(
    gap=4, phases=[Phase(name="on", trials=40, perturbation=30), Phase(name="off", trials=24)]
)
KNOWN = {"retention": 1, "planning_sd": 0, "execution_sd": 2}


def scenario(settings=None, ranges=None, channels_only=False, noise="simple"):
    table, settings, ranges = motorlearn.schedule(STEP), settings or {}, ranges or {}
    learners = for_simulation("single-rate", table, KNOWN, [*settings, *ranges], None, noise)
    return Scenario(learners, layout_of(table), 2.5, settings, ranges, channels_only, 0)


def test_the_criterion_and_the_confirmation_match_a_closed_form():
    # On a clamp of 1 the response on trial n + 1 is n·rate + noise: a regression through zero.
    clamp = Design(gap=1, phases=[Phase(name="a", trials=64, feedback="clamp", clamp_error=1)])
    expected = 2 / np.sqrt((np.arange(64) ** 2).sum())
    known = scenario({"rate": 0.2})
    assert ExpectedError(known, "rate")(clamp) == pytest.approx(expected, rel=1e-3)
    people = confirming.estimates(known, clamp, "rate", 160, Executor())
    found = confirming.errors({"clamp": people["loss"]}, True, 0).iloc[0]
    assert found["error_lower"] < expected < found["error_upper"] < 1.3 * expected


def test_group_power_is_that_of_a_t_test_when_people_are_measured_well():
    spread = scenario(ranges={"rate": (0.15, 0.25)})
    sd = spread.draw(spread.models[0], 10_000, 0)[:, 1].std()
    table = power.people_needed(
        power.GroupTest(spread, STEP, "rate", -0.04), 0.8, 40, 8, Executor()
    )
    fresh = table.query("method == 'fresh'").iloc[0]
    assert fresh["people"] == pytest.approx(
        TTestIndPower().solve_power(0.04 / sd, None, 0.05, 0.8), rel=0.4
    )
    assert fresh["upper"] > 0.8


@pytest.mark.parametrize("noise", ["simple", "habits"])
def test_a_study_succeeds_exactly_when_fit_reports_the_difference(noise):
    spread = scenario(ranges={"rate": (0.15, 0.25)}, noise=noise)
    test = power.GroupTest(spread, STEP, "rate", 0.04)
    task = ("", 6, 0)
    trials = test.groups(6, [spread.seed_for("study", *task, group) for group in range(2)])
    options = {"split": ["rate"], "fix": KNOWN, "keep_outliers": True, "noise": noise}
    fitted = motorlearn.fit(trials, "single-rate", **options)
    reported = fitted.contrasts.set_index("parameter").loc["rate"]
    ours = test.contrast(trials, 400, Executor())
    assert list(ours[["lower", "upper"]]) == pytest.approx(list(reported[["lower", "upper"]]))
    assert test.study(task) == reported["differs"]


class Optimistic:
    """A pilot that promises success at 10 people, where studies succeed from 13."""

    def curve(self, most, wanted, executor):
        return pd.DataFrame({"truth": "t", "people": [5, 10, most], "power": [0.1, 0.9, 1]})

    def study(self, task):
        return int(task[1] >= 13 or task[2] % 5 == 0)


def test_fresh_studies_overrule_an_optimistic_pilot():
    fresh = power.people_needed(Optimistic(), 0.8, 50, 20, Executor()).query("method == 'fresh'")
    assert fresh[["people", "power"]].to_numpy().tolist() == [[10, 0.2], [14, 1]]


def test_a_verdict_needs_the_group_and_not_one_person():
    agreeing, leads = np.tile([0.0, 20], (10, 1)), np.ones((10, 2))
    exact = np.zeros((10, 2))
    verdicts = [power.verdict([agreeing, exact, leads], true) for true in (0, 1)]
    assert verdicts == [power.RIGHT, power.WRONG]
    one_decides = np.array([[0.0, 900]] + [[3, 0]] * 9)
    assert power.verdict([one_decides, exact, leads], 0) == power.UNDECIDED
    assert power.verdict([agreeing, exact + 50, leads], 0) == power.UNDECIDED  # Monte Carlo error
    assert (
        power.verdict([agreeing, exact, leads / 2], 0) == power.UNDECIDED
    )  # none beats no learning


def test_people_have_only_the_habits_that_are_given():
    assert "own_share" not in scenario(noise="habits").models[0].parameter_names
    given = scenario({"own_share": 0.25}, {"noise_correlation": (0, 0.3)})
    [model] = given.models
    people = pd.DataFrame(given.draw(model, 20, 0), columns=model.parameter_names)
    assert set(people["own_share"]) == {0.25} and people["noise_correlation"].std() > 0.05
    assert not people[["wander_sd", "error_growth", "outlier_share"]].any(axis=None)
    assert "own_share" not in given.spec(model).model.parameter_names


def test_a_few_mistakes_do_not_make_a_schedule_clearly_better():
    losses = {"a": pd.Series([1.0] * 4 + [0] * 196), "b": pd.Series([0.0] * 200)}
    assert confirming.errors(losses, False, 0)["ratio_upper"][1] >= 1


HS_FREEDOM = freedom_of(
    load_design("hs-experiment-2"),
    {"B,C.trials": (96, 2000), "B,C.gap": (4.14, 23.7), "B.catch": (0, 0.5)},
    None,
)


@given(st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_every_candidate_keeps_to_the_budget_and_the_ranges(place):
    table = motorlearn.schedule(HS_FREEDOM.design_at(np.array(place)))
    assert table["iti"].sum() <= motorlearn.schedule("hs-experiment-2")["iti"].sum() + 1e-6
    assert (table["iti"].dropna() % 300).round(2).between(4.14, 23.7).all()
    sizes = table.groupby("block").size()
    assert sizes["A"] == 192 and 96 <= sizes["B"] == sizes["C"] <= 2000 and sizes["B"] % 8 == 0


def test_the_search_reaches_a_known_optimum_on_the_budget():
    def criterion(design):
        on, off = design.phases
        return off.trials + abs(on.pause - 30) - 2 * on.trials

    # Six minutes hold a pause of 30 s, the shortest washout, and 72 more trials of 4 s.
    freedom = freedom_of(STEP, {"trials": (10, 200), "on.pause": (0, 100)}, 6)
    best = best_design(scenario(), freedom, criterion, 150, Executor())[0]
    assert criterion(best) == pytest.approx(10 + 0 - 2 * 72, abs=1)


def test_listed_probes_are_moved():
    design = Design(gap=1, phases=[Phase(name="a", trials=50, channel=[1, 2])])
    moved = freedom_of(design, {"a.channel": (10, 30)}, None).design_at(np.array([1, 0.5]))
    assert moved.phases[0].channel == (20, 30)
    assert Design(**tomllib.loads(as_toml(moved))) == moved


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_design_survives_its_file_and_knows_its_length(name):
    design = load_design(name)
    assert Design(**tomllib.loads(as_toml(design))) == design == pickle.loads(pickle.dumps(design))
    seconds = motorlearn.schedule(name).groupby("subject")["iti"].sum().max()
    before_the_first = design.gap[0] + design.phases[0].pause
    assert 60 * minutes_of(design) - before_the_first == pytest.approx(seconds, rel=0.02)


def test_only_channels_are_measured_on_request():
    design = Design(phases=[Phase(name="a", trials=64, perturbation=1, channel=0.25)])
    known = scenario(channels_only=True)
    people = known.simulate(known.models[0], design, known.draw(known.models[0], 1, 0), 0)
    assert people["response"].notna().equals(people["feedback"] == "clamp")


def test_the_search_finds_that_a_trace_needs_unequal_gaps(command, tmp_path):
    file, out = tmp_path / "even.toml", tmp_path / "plan"
    phase = Phase(name="a", trials=64, perturbation=[30, -30])
    file.write_text(as_toml(Design(gap=8, phases=[phase])))
    goal = ["--model", "error-trace", "--estimate", "trace_time", "--vary", "gap=1:30"]
    effort = ["--candidates", 24, "--simulations", 32, "--noise", "simple"]
    status, printed = command("plan", file, *goal, *effort, "--out", out)
    assert status == 0 and "is clearly better" in printed and "simulated" in printed
    proposed = motorlearn.schedule(out / "design.toml")
    assert proposed["iti"].max() > 3 * proposed["iti"].min() and proposed["iti"].sum() <= 64 * 8
    assert pd.read_csv(out / "schedules.csv")["ratio"][1] < 0.5


@pytest.mark.long
def test_only_a_better_schedule_tells_a_trace_from_a_single_rate(tmp_path, monkeypatch):
    monkeypatch.setattr(power, "PILOT_STUDIES", 20)
    # With equal gaps, a trace only rescales the rate.
    design = Design(gap=8, phases=[Phase(name="a", trials=64, perturbation=[30, -30])])
    effort = {"simulations": 32, "most_people": 24, "studies": 5, "candidates": 24, "power": 0.6}
    models = ["single-rate", "error-trace"]
    result = plan(design, models, vary={"gap": (1, 30)}, noise="simple", **effort)
    assert result.people_needed("original") is None
    assert 7 <= result.people_needed() <= 24
    report = motorlearn.save(result, tmp_path).read_text(encoding="utf-8")
    assert "not even 24 people" in report and "0% if error-trace is true" in report


def test_a_table_can_be_judged_but_not_varied():
    table = motorlearn.schedule(STEP)
    result = plan(table, "single-rate", estimate="rate", fix=KNOWN, simulations=32, noise="simple")
    assert np.corrcoef(result.people["true"], result.people["estimate"])[0, 1] > 0.9
    assert set(result.tables()) == {"schedules", "people", "assumptions"}
    with pytest.raises(InputError, match="Give a design"):
        plan(table, "single-rate", estimate="rate", vary={"gap": (1, 9)})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"estimate": None}, "one goal"),
        ({"difference": {"rate": 0.1}}, "one goal"),
        ({"estimate": "rat"}, "Did you mean 'rate'"),
        ({"estimate": "bias"}, "does not estimate"),
        ({"estimate": "own_share", "parameters": {"own_share": 0}}, "does not estimate"),
        ({"noise": "habit"}, "Did you mean 'habits'"),
        ({"estimate": None, "difference": {"retention": 0.05}}, "leave its bounds"),
        ({"estimate": None, "difference": {"rate": 0}}, "cannot be seen"),
        ({"ranges": {"rate": (0.1, 2)}}, "cannot be 2"),
        ({"minutes": 30}, "`vary`"),
        ({"vary": {"on.trails": (1, 9)}}, "Did you mean 'trials'"),
        ({"vary": {"of.trials": (1, 9)}}, "Did you mean 'off'"),
        ({"vary": {"gap": (0, 9)}}, "as low as 0"),
        ({"vary": {"gap": (1, 9), "on.gap": (2, 3)}}, "twice"),
        ({"vary": {"trials": (40, 90)}, "minutes": 2, "candidates": 24}, "it takes 5.3 minutes"),
        ({"channels_only": True}, "A person has 0,"),
        ({"studies": 10**9}, "`studies`"),
        ({"power": 80}, "`power`"),
    ],
)
def test_a_mistake_is_named(options, expected):
    with pytest.raises(InputError, match=expected):
        plan(STEP, "single-rate", **{"estimate": "rate"} | options)
