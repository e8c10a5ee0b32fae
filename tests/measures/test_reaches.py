"""Measures of reaches whose answers are known in closed form."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measuring import noisy_reaches
from pytest import approx

from motorlearn import InputError, measure

# Minimum-jerk speed is 16·s²(1 - s)² of its peak, which is 5% at this share of the duration.
ONSET = (1 - np.sqrt(1 - np.sqrt(0.05))) / 2
EIGHT = np.arange(8) * 45


@pytest.mark.parametrize("rate", [60, 200, 1000])
def test_a_minimum_jerk_reach_at_any_rate(reaches, rate):
    row = measure(reaches(rate=rate, start=0.3 - 0.2j)).iloc[0]
    assert row[["hand_angle", "distance_angle", "end_angle"]].tolist() == approx([10] * 3, abs=0.01)
    assert row["peak_speed"] == approx(1.875 * 0.1 / 0.5, rel=0.01)
    assert row["peak_velocity_to_target"] == approx(0.375 * np.cos(np.radians(10)), rel=0.01)
    assert row["reaction_time"] == approx(0.3 + 0.5 * ONSET, abs=0.005)
    assert row["duration"] == approx(0.5 * (1 - 2 * ONSET), abs=0.01)
    assert row["path_length"] == approx(0.1, abs=0.001)
    aside = 0.05 * np.sin(np.radians(10))
    assert row[["displacement", "error_x", "error_y"]].tolist() == approx(
        [aside, -aside, 0], abs=2e-5
    )
    assert (row["hs_included"], row["hs_feedback"], row["excluded"]) == (True, "ideal", False)


@pytest.mark.parametrize("rate", [60, 100, 200, 1000])
@pytest.mark.parametrize("duration", [0.15, 0.2, 0.3])
def test_a_quick_reach_keeps_its_duration(duration, rate):
    found, truth = measure(noisy_reaches(duration, rate, 0, 8)), duration * (1 - 2 * ONSET)
    assert found["duration"].tolist() == approx([truth] * 8, rel=0.02, abs=1 / rate)


def test_a_quick_reach_keeps_its_onset_and_speed_unless_a_cutoff_is_given(reaches):
    samples = reaches(duration=0.2, rate=1000)
    row, blurred = measure(samples).iloc[0], measure(samples, cutoff=10).iloc[0]
    assert row["reaction_time"] == approx(0.3 + 0.2 * ONSET, abs=0.001)
    assert row["peak_speed"] == approx(1.875 * 0.1 / 0.2, rel=0.003)
    assert blurred["duration"] > 1.07 * row["duration"]


@pytest.mark.parametrize("noise", [0.0005, 0.002])
def test_timing_a_quick_reach_lets_in_no_more_noise(noise):
    samples = noisy_reaches(0.2, 200, noise, 100)
    found, at_10 = measure(samples), measure(samples, cutoff=10)
    assert found["hand_angle"].equals(at_10["hand_angle"])
    for name, truth in {"duration": 0.2 * (1 - 2 * ONSET), "peak_speed": 1.875 * 0.1 / 0.2}.items():
        assert ((found[name] - truth) ** 2).mean() <= ((at_10[name] - truth) ** 2).mean()


def test_a_tracker_that_freezes_and_catches_up_gives_no_higher_speed(reaches):
    samples = reaches([90], 0, duration=0.25)
    samples["y"] = samples["y"].mask(samples["time"].between(0.42, 0.432)).ffill()
    assert measure(samples)["peak_speed"][0] == approx(1.875 * 0.1 / 0.25, rel=0.05)


@given(st.integers(-360, 360), st.floats(-179, 179), st.complex_numbers(max_magnitude=0.9))
def test_the_angle_holds_for_any_target_and_start_despite_a_faster_return(
    reaches, target, angle, start
):
    row = measure(reaches([target], angle, start=start, back=0.25)).iloc[0]
    assert row["hand_angle"] == approx(angle, abs=0.01)
    assert row["peak_speed"] == approx(0.375, rel=0.005)
    assert row["path_length"] == approx(0.1, abs=0.001)


def test_three_angles_of_a_curved_path(reaches):
    samples = reaches([0], 0)
    samples["y"] = 2 * samples["x"] * (0.1 - samples["x"])
    row = measure(samples, distance=0.02).iloc[0]
    x = np.linspace(0, 0.1, 100_001)[1:]
    at_distance = np.interp(0.02, np.hypot(x, 2 * x * (0.1 - x)), 2 * (0.1 - x))
    assert row["hand_angle"] == approx(np.degrees(np.arctan(0.1)), abs=0.03)
    assert row["distance_angle"] == approx(np.degrees(np.arctan(at_distance)), abs=0.03)
    assert row["end_angle"] == approx(0, abs=0.05)
    assert np.isnan(measure(samples, distance=0.2)["distance_angle"][0])


def test_uneven_dropped_and_shuffled_samples(reaches):
    fine = reaches(EIGHT, np.arange(8) * 3.0, rate=1000)
    rough = fine.sample(frac=0.2, random_state=0)
    rough.loc[rough.index[::20], "x"] = np.nan
    expected, found = measure(fine), measure(rough)
    for name, tolerance in {"hand_angle": 0.01, "duration": 0.005, "peak_speed": 0.003}.items():
        assert found[name].tolist() == approx(expected[name].tolist(), abs=tolerance)


def test_a_trial_does_not_depend_on_the_others(reaches):
    short, long = reaches(length=1.0), reaches(rate=500, length=3).assign(trial=2)
    pd.testing.assert_frame_equal(measure(pd.concat([short, long]))[:1], measure(short))


def test_a_slice_out_and_back_ends_at_its_turning_point(reaches):
    samples = reaches([90], 0)
    samples["y"] = 0.1 * np.sin(np.pi * np.clip((samples["time"] - 0.3) / 0.6, 0, 1)) ** 2
    samples["x"] = -0.2 * samples["y"]
    row = measure(samples).iloc[0]
    assert row["hand_angle"] == approx(np.degrees(np.arctan(0.2)), abs=0.01)
    assert row["duration"] == approx(0.3, abs=0.02)


def test_a_recording_cut_at_the_target_has_an_angle_but_no_duration(reaches):
    row = measure(reaches(length=0.65)).iloc[0]
    assert row["hand_angle"] == approx(10, abs=0.01)
    assert row[["duration", "path_length"]].isna().all()
    assert not row["excluded"]


def preceded_by_the_way_back(reaches, previous, targets):
    before = reaches(previous, 0, back=0.3, start=0.2j).query("time >= 1")
    after = reaches(targets, 10, start=0.2j)
    before = before.assign(time=before["time"] - 1.6, target=np.nan)
    return pd.concat([before, after]).sort_values(["trial", "time"])


def test_recordings_that_begin_with_the_way_back(reaches):
    targets = np.array([0, 180, 45, 45, 270, 90, 135, 315, 225, 0])
    found = measure(preceded_by_the_way_back(reaches, np.roll(targets, 1), targets))
    assert found["hand_angle"].tolist() == approx([10] * 10, abs=0.02)
    assert found["peak_speed"].tolist() == approx([0.375] * 10, rel=0.01)


def test_with_one_target_the_way_back_first_needs_the_start(reaches):
    samples = preceded_by_the_way_back(reaches, [90] * 6, [90] * 6)
    with pytest.raises(InputError, match="start_x"):
        measure(samples)
    found = measure(samples.assign(start_x=0, start_y=0.2))
    assert found["hand_angle"].tolist() == approx([10] * 6, abs=0.02)


def test_reaches_to_and_fro_each_have_their_own_start(reaches):
    there, back = reaches([90] * 4, 5), reaches([270] * 4, 5, start=0.1j)
    found = measure(pd.concat([there, back.assign(trial=back["trial"] + 4)]))
    assert found["hand_angle"].tolist() == approx([5] * 8, abs=0.01)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda t: t.assign(x=0.0, y=0.0), "no movement"),
        (lambda t: t.assign(x=np.nan), "no samples"),
        (lambda t: t[:3], "too few samples"),
        (lambda t: t.assign(target=np.nan), "no target"),
        (lambda t: t[~t["time"].between(0.48, 0.6)], "samples are missing during the reach"),
        (lambda t: t.assign(x=t["x"].mask(t["time"] == 0.5, 0.2)), "the position jumps"),
        (lambda t: t.assign(x=t["x"].mask(t["time"] == 0.1, -999)), "the position jumps"),
        (lambda t: t[t["time"] > 0.5], "the recording starts in mid-movement"),
        (lambda t: t[t["time"] < 0.5], "the recording ends before peak speed"),
        (lambda t: t.assign(time=t["time"].mask(t["time"] == 0.1, 1e9)), "longer than 300 s"),
    ],
)
def test_a_trial_that_cannot_be_measured_keeps_its_row(reaches, damage, reason):
    samples = reaches([90] * 3)
    second = samples["trial"] == 2
    found = measure(pd.concat([samples[~second], damage(samples[second])]))
    assert found["exclusion_reason"].tolist() == ["", reason, ""]
    assert found["excluded"].tolist() == [False, True, False]
    assert found["hand_angle"].tolist() == approx([10, np.nan, 10], abs=0.01, nan_ok=True)


def test_a_gap_at_rest_does_no_harm(reaches):
    samples = reaches()
    found = measure(samples[~samples["time"].between(0.01, 0.29)])
    assert found["hand_angle"][0] == approx(10, abs=0.01)


@pytest.mark.parametrize(
    ("duration", "feedback", "included"),
    [
        (0.3, "too fast", False),
        (0.4, "too short", True),
        (0.8, "too long", True),
        (1.1, "too slow", False),
    ],
)
def test_huang_and_shadmehrs_rule_excludes_only_on_request(reaches, duration, feedback, included):
    samples = reaches(duration=duration)
    row = measure(samples).iloc[0]
    assert (row["hs_feedback"], row["hs_included"], row["excluded"]) == (feedback, included, False)
    assert measure(samples, hs_exclusion=True)["excluded"][0] == (not included)


def in_a_field(reaches, strength, perturbation):
    """Eight field trials, then eight channels in which the hand cancels 60% of the field."""
    samples = reaches(np.tile(EIGHT, 2), 0)
    hand = samples["x"] + 1j * samples["y"]
    velocity = hand.groupby(samples["trial"]).transform(lambda z: np.gradient(z, 0.005))
    channel = samples["trial"] > 8
    force = (-1j * strength * velocity * np.where(channel, 0.6, 1)).to_numpy()
    return samples.assign(
        force_x=force.real,
        force_y=force.imag,
        perturbation=np.where(channel, np.nan, perturbation),
        feedback=np.where(channel, "clamp", "normal"),
    )


@pytest.mark.parametrize("index", ["regression", "peak", "integral"])
@pytest.mark.parametrize(("strength", "perturbation"), [(13, 1), (-13, -1), (-15, 1), (15, 0.15)])
def test_the_response_has_the_unit_and_sign_of_the_perturbation(
    reaches, index, strength, perturbation
):
    found = measure(in_a_field(reaches, strength, perturbation), index=index)
    assert found["response"][:8].isna().all()
    assert found["response"][8:].tolist() == approx([0.6 * perturbation] * 8, rel=1e-3)
    assert found["force"][8:].tolist() == approx([0.6 * strength * 0.375] * 8, rel=0.01)
    assert found.loc[2, ["force_x", "force_y"]].tolist() == approx([strength * 0.375, 0], abs=0.03)


def test_channels_alone_need_the_fields_strength(reaches):
    channels = in_a_field(reaches, 13, 1).query("trial > 8")
    assert measure(channels)["response"].isna().all()
    assert measure(channels, field=13)["response"].tolist() == approx([0.6] * 8, rel=1e-3)


def test_a_hand_angle_is_never_passed_off_as_a_share_of_a_field(reaches):
    assert measure(reaches().assign(perturbation=1.0))["response"].isna().all()
    assert measure(reaches().assign(perturbation=30.0))["response"][0] == approx(10, abs=0.01)
    on_a_robot = reaches().assign(perturbation=30.0, force_x=0.1, force_y=0.0)
    assert measure(on_a_robot)["response"][0] == approx(10, abs=0.01)


def test_forces_may_be_missing_briefly_or_at_rest(reaches):
    samples = in_a_field(reaches, 13, 1)
    time, trial = samples["time"], samples["trial"]
    lost = (time < 0.2) | (time == 0.5) | ((trial == 10) & time.between(0.4, 0.6))
    found = measure(samples.assign(force_x=samples["force_x"].mask(lost)))
    assert found["response"][8:11].tolist() == approx([0.6, np.nan, 0.6], rel=1e-3, nan_ok=True)
    assert found["exclusion_reason"][9] == "forces are missing during the reach"


def test_a_faster_correction_is_not_the_peak(reaches):
    samples = reaches([90], 0)
    samples["x"] = np.interp(samples["time"], [0.72, 0.8], [0, 0.06])
    assert measure(samples)["hand_angle"][0] == approx(0, abs=0.05)
