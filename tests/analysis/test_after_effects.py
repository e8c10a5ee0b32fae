"""After-effects, control groups, direct trials, the methods, and the phases of `convert`."""

import numpy as np
import pandas as pd
import pytest

import motorlearn
from motorlearn import analyze, convert


def people(stretches, count=4, group="", sign=1):
    """Stretches of (trials, feedback, drive, level). People lie 0.1 apart, but in the baseline."""
    lengths, *columns = zip(*stretches, strict=True)
    feedback, drive, level = (np.repeat(column, lengths) for column in columns)
    one = pd.DataFrame({"feedback": feedback, "group": group})
    one["perturbation"] = np.where(feedback == "normal", sign * drive, 0)
    one["clamp_error"] = np.where(feedback == "clamp", sign * drive, np.nan)
    shifts = np.outer(0.1 * (np.arange(count) - (count - 1) / 2), one.index >= lengths[0])
    return pd.concat(
        [
            one.assign(subject=f"{group}{n}", response=sign * (level + shift))
            for n, shift in enumerate(shifts)
        ],
        ignore_index=True,
    )


BASELINE = [(20, "normal", 0, 0)]
TWICE = [*BASELINE, (60, "clamp", 15, 20), (10, "none", 0, 20), (40, "normal", 0, 0)]
TWICE += [(60, "clamp", 30, 10), (10, "none", 0, 10)]


def test_each_exposure_has_its_after_effect_with_its_trials():
    result = analyze(people(TWICE))
    assert list(result.tests["effect"]) == ["after-effect", "after-effect 2"]
    assert list(result.tests["estimate"]) == pytest.approx([20, 10])
    assert list(result.tests["trials"]) == ["81 to 83", "191 to 193"]
    assert "trials 81 to 83; trials 191 to 193" in " ".join(result.methods)


def test_groups_are_compared_at_the_same_exposure():
    throughout = [*BASELINE, (170, "clamp", 15, 10), (10, "none", 0, 10)]
    trials = pd.concat([people(TWICE, group="twice"), people(throughout, group="once")])
    (between,) = analyze(trials).tests.query("test == 'Welch\\'s ANOVA'").itertuples()
    assert (between.effect, between.trials) == ("group, after-effect 2", "191 to 193")
    assert between.p == pytest.approx(1)


def test_groups_that_trained_for_different_lengths_are_compared():
    groups = [
        people([*BASELINE, (length, "clamp", 15, level), (10, "none", 0, level)], group=str(length))
        for length, level in ((40, 10), (120, 20))
    ]
    assert analyze(pd.concat(groups)).tests.query("effect == 'group'")["p"].item() < 0.001


def test_a_reversal_that_only_undoes_has_no_after_effect():
    undone = [*TWICE[:3], (30, "clamp", -15, 0), (20, "normal", 0, 0), *TWICE[4:]]
    assert list(analyze(people(undone)).tests["trials"]) == ["81 to 83", "201 to 203"]


@pytest.mark.parametrize("feedback", ["clamp", "normal"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_group_with_no_push_is_a_group_like_any_other(feedback, sign):
    groups = [
        people([*BASELINE, (60, feedback, drive, level), (10, "none", 0, level)], 4, name, sign)
        for name, drive, level in (("control", 0, 1), ("driven", 15, 15))
    ]
    result = analyze(pd.concat(groups))
    means = result.after_effect.groupby("group")["after_effect"].mean()
    assert list(means) == pytest.approx([1, 15])
    assert result.tests.query("effect == 'group'")["people"].item() == 8
    assert list(convert(pd.concat(groups)).phases["kind"]) == ["baseline", "perturbed", "probe"]


def test_someone_who_left_in_the_baseline_is_no_control():
    trials = pd.concat([people(TWICE), people([(30, "normal", 0, 0)], 1, "left")])
    assert list(analyze(trials).phases.query("group == 'left'")["kind"]) == ["baseline"]


def with_direct_probes():
    cycle = [(4, "normal", 45, 40), (1, "none", 0, 10)]
    trials = people([*BASELINE, *cycle * 40, (20, "none", 0, 10)])
    return trials.assign(instruction=np.where(trials["feedback"] == "none", "direct", "free"))


def test_direct_trials_are_a_curve_and_an_after_effect_of_their_own(tmp_path):
    result = analyze(with_direct_probes())
    late = result.curves.query("first_trial > 20").dropna(subset="mean").groupby("series")["mean"]
    np.testing.assert_allclose(late.get_group("response"), 40)
    np.testing.assert_allclose(late.get_group("direct"), 10)
    (test,) = result.tests.itertuples()
    assert (test.effect, test.estimate) == ("after-effect (direct)", pytest.approx(10))
    assert list(result.time_constants["end"]) == pytest.approx([40] * 4, abs=0.2)
    motorlearn.save(result, tmp_path / "out")
    assert "direct trials" in (tmp_path / "out/figures/curves.svg").read_text()


def test_free_and_direct_trials_in_one_window_are_not_averaged():
    trials = people(
        [*BASELINE, (60, "normal", 45, 40), *[(1, "none", 0, 30), (1, "none", 0, 10)] * 6]
    )
    trials["instruction"] = np.where(trials["response"].between(9, 11), "direct", "free")
    found = analyze(trials).tests.set_index("effect")["estimate"].to_dict()
    assert found == pytest.approx({"after-effect": 30, "after-effect (direct)": 10})


def test_the_baseline_is_each_targets_own():
    trials = people([(8, "normal", 0, 0), (40, "clamp", 15, 0), (8, "none", 0, 0)])
    trials["target"] = np.tile([0, 90, 180, 270] * 12 + [0, 0, 0, 90] * 2, 4)
    trials["response"] += 6 * (trials["target"] == 0)
    assert analyze(trials).after_effect["after_effect"].mean() == pytest.approx(0)


def test_the_methods_name_only_what_ran():
    methods = " ".join(analyze(people(TWICE[:3])).methods)
    assert "trials 81 to 83" in methods
    assert "t-tests" in methods
    for absent in ("ANOVA", "Greenhouse", "Holm", "BIC", "Savings", "across analyses"):
        assert absent not in methods


def test_the_median_time_constant_counts_those_too_slow_to_be_identified():
    trial = np.arange(60)
    curves = [20 * -np.expm1(-trial / time) for time in (4, 5, 6)] + [trial / 3, trial / 4]
    trials = pd.concat(
        pd.DataFrame({"subject": str(n), "perturbation": 30, "response": curve})
        for n, curve in enumerate(curves)
    )
    said = analyze(trials).findings()[0]
    assert "6 trials in phase 1 (perturbed, and identified in 3 of these 5" in said


@pytest.mark.parametrize(
    ("stretches", "drives"),
    [
        ([*BASELINE, *[(1, "normal", size, 9) for size in (8, 12, 7, 13) * 10]], [0, 10]),
        ([(30, "clamp", 0, 0), *[(1, "clamp", e, 0) for e in (4, -16, 16, -4) * 9]], [0, np.nan]),
        (
            [*BASELINE, *[(4, "normal", 45, 9), (1, "none", 0, 9)] * 9, (9, "none", 0, 9)],
            [0, 45, 0],
        ),
    ],
)
def test_convert_shows_the_phases_that_analyze_finds(stretches, drives):
    trials = people(stretches, 1)
    shown, found = convert(trials).phases, analyze(trials).phases
    np.testing.assert_allclose(shown["push"], drives)
    assert list(shown["kind"]) == list(found["kind"])
    assert [int(span.split("-")[0]) for span in shown["trials"]] == list(found["first_trial"])


def test_targets_that_never_repeat_are_pooled_by_direction():
    trials = people(TWICE[:3])
    trials["target"] = 90 + np.random.default_rng(0).uniform(-7, 7, len(trials))
    assert list(analyze(trials).tests["trials"]) == ["81 to 83"]
