import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import motorlearn
from motorlearn import Design, Phase, analyze, simulate

QUIET = {"planning_sd": 0, "execution_sd": 0}
GAPS = [3.66, 8.23, 13.30, 23.37]


def named(result, analysis, effect):
    return result.tests.query("analysis == @analysis and effect == @effect").iloc[0]


def table(perturbation, response, **columns):
    return pd.DataFrame({"perturbation": perturbation, "response": response, **columns})


def test_phases_are_found_through_catch_trials_and_lone_channels():
    design = Design(
        targets=[0, 90],
        phases=[
            Phase(name="a", trials=30),
            Phase(name="b", trials=96, perturbation=-30, catch="1/6", channel=[10, 40]),
            Phase(name="c", trials=20, feedback="none"),
            Phase(name="d", trials=20),
            Phase(name="e", trials=60, perturbation=[15, -15]),
        ],
    )
    phases = analyze(simulate(design, "single-rate")).phases
    assert list(phases["kind"]) == ["baseline", "perturbed", "probe", "washout", "mixed"]
    assert list(phases["trials"]) == [30, 96, 20, 20, 60]
    assert list(phases.loc[1, ["size", "catch_trials"]]) == [-30, 16]


def test_learning_index_is_catch_over_catch_minus_field_and_is_not_clipped():
    perturbation = np.tile([10, 10, 0, 10], 16)
    response = np.concatenate([np.tile([4, 4, 5, 7], 8), np.full(32, 12)])
    found = analyze(table(perturbation, response)).learning_index
    assert list(found["learning_index"]) == pytest.approx([-5 / (-5 - 5), 1.2])


def test_experiment_1_gives_the_papers_anova():
    result = analyze(simulate("hs-experiment-1", "directional-trace", subjects=23))
    course, order = (named(result, "learning_index", e) for e in ("gap × bin", "order"))
    assert order["p_corrected"] > 0.05
    assert course["p_corrected"] < 0.01
    raw = result.paper_tests.query("analysis == 'learning_index'").set_index("effect")
    assert list(raw.loc["gap × bin", ["df_effect", "df"]]) == [5, 105]
    assert list(raw.loc["order", ["df_effect", "df"]]) == [1, 21]
    assert named(result, "learning_index", "long - short gap, bin 1")["lower"] > 0
    assert "savings" in set(result.skipped["analysis"])


@pytest.mark.parametrize("channels_only", [False, True])
def test_triplets_give_the_trace_exactly(channels_only):
    trials = simulate("hs-experiment-3", "error-trace", {"retention": 1, "rate": 0.3, **QUIET})
    if channels_only:
        trials["response"] = trials["response"].where(trials["feedback"] == "clamp")
    found = analyze(trials).triplets.sort_values("gap")
    assert found["triplets"].sum() == 69
    wanted = 0.3 * -np.expm1(-np.array(GAPS) / 3.77)
    np.testing.assert_allclose(found["raw_sensitivity"], wanted)
    # This one takes its errors from a plain learner, which lacks the trace.
    np.testing.assert_allclose(found["sensitivity"], wanted, rtol=0.02)


def test_triplets_from_a_robot_solve_equation_15():
    rng = np.random.default_rng(0)
    speed, drive = rng.uniform(0.25, 0.5, 41), np.zeros(41)
    drive[1::2] = np.tile([1, -1, -1, 1], 5)
    displacement = -0.015 * drive + rng.normal(0, 0.002, 41)
    viscosity = 2 + np.cumsum(-150 * displacement * (drive != 0))
    robot = {"peak_speed": speed, "displacement": displacement, "force": viscosity * speed}
    trials = table(drive, np.nan, feedback=np.where(drive, "normal", "clamp"), **robot)
    found = analyze(trials).triplets.iloc[0]
    assert (found["sensitivity"], found["unit"]) == (pytest.approx(150), "N·s/m per m")


@pytest.mark.parametrize("side", ["before", "after"])
def test_sensitivity_follows_the_right_gap(side):
    phase = Phase(name="a", trials=400, perturbation=[1, -1], gap=GAPS)
    people = simulate(Design(targets=[90], phases=[phase]), f"directional-{side}", subjects=12)
    result = analyze(people)
    tests = result.tests.query("analysis == 'sensitivity'")
    assert list(tests.query("p < 0.01")["effect"]) == [f"slope per doubling of the gap {side}"]
    found = result.sensitivity.query("side == @side")["sensitivity"]
    np.testing.assert_allclose(found, 0.27 * -np.expm1(-np.array(GAPS) / 3.77), atol=0.04)


def test_noise_does_not_pass_for_sensitivity():
    phase = Phase(name="a", trials=400, perturbation=[1, -1], gap=GAPS)
    deaf = simulate(
        Design(phases=[phase]), "single-rate", {"rate": 0, "execution_sd": 1}, subjects=8
    )
    assert analyze(deaf).sensitivity["sensitivity"].abs().max() < 0.12


def test_fatigue_compares_velocity_between_gaps():
    trials = simulate("hs-experiment-1", "single-rate", subjects=4)
    noise = np.random.default_rng(0).normal(0, 0.02, len(trials))
    trials["peak_velocity_to_target"] = 0.35 + 0.03 * (trials["iti"] > 10) + noise
    test = analyze(trials).tests.query("analysis == 'fatigue'").iloc[0]
    assert test["estimate"] == pytest.approx(0.03, abs=0.003)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.3])
@pytest.mark.long
def test_one_memory_shows_no_recovery_and_no_savings(rate):
    values = {"rate": rate, "retention": 0.99, "bias": 2}
    result = analyze(simulate("spontaneous-recovery", "single-rate", values, subjects=16))
    assert named(result, "spontaneous_recovery", "recovery")["p_corrected"] > 0.5
    assert result.findings()[0].startswith("No spontaneous recovery")
    result = analyze(simulate("savings", "single-rate", values, subjects=16))
    assert named(result, "savings", "savings")["lower"] < 0


def test_two_memories_show_recovery_and_savings():
    values = {"rate_slow": 0.02, "retention_slow": 0.999}
    result = analyze(simulate("spontaneous-recovery", "two-rate", values, subjects=12))
    assert result.findings()[0].startswith("There is spontaneous recovery")
    result = analyze(simulate("savings", "two-rate", values, subjects=30))
    assert named(result, "savings", "savings")["lower"] > 0


def test_after_effect_and_night_are_read_against_the_baseline():
    perturbation = np.repeat([0, -30, -30, 0], 30)
    response = 2 + np.repeat([0.0, -20, -15, -6], 30)
    gaps = np.where(np.arange(120) == 60, 86_400, 4)
    for clock in ({"iti": gaps}, {"day": np.repeat([1, 2], 60)}):
        result = analyze(table(perturbation, response, **clock))
        assert list(result.overnight.loc[0, ["trial", "evening", "morning"]]) == [61, 20, 15]
        assert list(result.after_effect["after_effect"]) == [6]


def test_signs_wild_reaches_and_groups():
    trials = simulate("savings", "two-rate", subjects=8)
    trials["group"] = np.where(trials["subject"] < "sim5", "young", "old")
    trials.loc[trials["group"] == "old", "response"] *= 0.5
    rough = trials.copy()
    rough.loc[rough["subject"].isin(["sim2", "sim7"]), ["perturbation", "response"]] *= -1
    wild = [42, 120, 403]
    rough.loc[wild, "response"] = [170, -150, 120]
    trials.loc[wild, "response"] = np.nan
    clean, result = analyze(trials), analyze(rough)
    assert len(result.exclusions) == 3
    for name in ("curves", "savings", "after_effect", "time_constants", "tests"):
        pd.testing.assert_frame_equal(getattr(result, name), getattr(clean, name))
    assert named(result, "after_effect", "group")["p"] < 0.05
    assert not analyze(rough, keep_outliers=True).savings.equals(clean.savings)


def test_wild_displacements_and_forces_are_excluded():
    trials = simulate("hs-experiment-3", "directional-trace", {"execution_sd": 0.002})
    assert analyze(trials).exclusions.empty
    field, channel = (trials.index[trials["kind"] == kind][20] for kind in ("field", "channel"))
    trials.loc[field, "displacement"], trials.loc[channel, "force"] = 0.15, 40
    assert list(analyze(trials).exclusions["trial"]) == sorted([field + 1, channel + 1])


def test_a_displacement_under_a_rotation_is_not_taken_for_the_error():
    trials = simulate("hs-experiment-2", "single-rate")
    with_robot = analyze(trials.assign(displacement=trials["response"] * 0.02))
    pd.testing.assert_frame_equal(with_robot.learning_index, analyze(trials).learning_index)


def test_mistakes_are_named():
    trials = simulate("savings", "single-rate", subjects=3)
    for spoilt, options, message in [
        (trials.assign(response=np.nan), {}, "no trial is measured"),
        (trials.assign(response=-trials["response"]), {}, "sign seems to be reversed"),
        (trials.assign(displacement="left"), {}, "'displacement': 'left' is not a number"),
        (trials, {"bin_size": 0}, "cannot hold 0 trials"),
    ]:
        with pytest.raises(motorlearn.InputError, match=message):
            analyze(spoilt, **options)


STRETCH = st.tuples(
    st.sampled_from([1, 2, 9, 40]),
    st.sampled_from([(0,), (30,), (-30,), (30, 30, 30, 0), (30, -30)]),
    st.sampled_from([("normal",), ("normal",), ("clamp",), ("none",), ("normal", "clamp")]),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=15)
@given(st.lists(STRETCH, min_size=1, max_size=5), st.integers(1, 4), st.integers(0, 99))
def test_any_schedule_is_analysed_or_skipped(stretches, people, seed):
    rng = np.random.default_rng(seed)
    columns = [np.concatenate([rng.choice(s[n], s[0]) for s in stretches]) for n in (1, 2)]
    one = table(columns[0], 0.0, feedback=columns[1], iti=rng.choice([4, 20], len(columns[0])))
    trials = pd.concat([one.assign(subject=str(n)) for n in range(people)], ignore_index=True)
    trials["response"] = rng.normal(size=len(trials)) * (seed % 4 > 0)
    result = analyze(trials, trust_data=True)
    assert len(result.sentences) + len(result.skipped) == 14
    assert "nan" not in " ".join(result.findings())


def test_the_command_writes_what_was_done_and_says_what_was_not(command, tmp_path):
    trials = simulate("hs-experiment-3", "error-trace", subjects=3).assign(group="<b>$x$")
    motorlearn.save(trials, tmp_path / "people.csv")
    status, printed = command("analyze", tmp_path / "people.csv", "--out", tmp_path / "out")
    assert status == 0, printed
    assert pd.read_csv(tmp_path / "out/triplets.csv")["simulated"].all()
    assert not (tmp_path / "out/savings.csv").exists()
    page = (tmp_path / "out/report.html").read_text()
    assert "it needs the same steady perturbation twice" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("file", "found"),
    [
        ("heald2021/spontaneous_recovery.csv", {"spontaneous_recovery"}),
        ("heald2021/evoked_recovery.csv", set()),
        ("ruttle2021/trials.csv", {"spontaneous_recovery"}),
        ("hadjiosif2023/waits.csv", {"savings", "after_effect"}),
        ("hadjiosif2023/directions.csv", {"after_effect"}),
        ("kim2019/trials.csv", {"after_effect"}),
    ],
)
def test_real_data(data, file, found):
    tests = analyze(data / file).tests.query("analysis not in ('forgetting', 'generalisation')")
    assert set(tests["analysis"]) == found
    assert (tests["lower"] > 0).all()
