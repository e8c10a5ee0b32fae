"""People who ignore time share one shuffle, and must show no effect of its gaps."""

import numpy as np
import pytest
from false_findings.directional import on_the_mean

import motorlearn
from motorlearn.fitting.gaps import shifts
from motorlearn.trials.prepare.forces import ERROR, FORCE, reach_axes

BEFORE, AFTER, TRACE = (f"directional-{form}" for form in ("before", "after", "trace"))
GAPS = np.array([4.14, 8.63, 13.63, 23.70])

pytestmark = pytest.mark.usefixtures("few_resamples", "few_starts")


def field_trials(seed, subjects=3):
    return motorlearn.schedule("hs-experiment-2", subjects, seed).query("trial > 192")


def one_number(schedule, model="two-rate+gaussian", **values):
    """A learner that no directional model describes, with so little noise that resamples agree."""
    values |= {"planning_sd": 0, "execution_sd": 0.002}
    trials = motorlearn.simulate(schedule, model, values)
    across = reach_axes(trials["target"])[0]
    trials[FORCE] = trials[["perturbation"]].to_numpy() * across
    trials[ERROR] = (trials["perturbation"] - trials["response"]).to_numpy()[:, None] * across
    return trials


def shift_ps(trials):
    return [shifts.slope_p(*on_the_mean(trials, model)) for model in (BEFORE, AFTER)]


@pytest.mark.long
def test_virtual_participants_who_ignore_time_show_no_effect_of_the_gap():
    values = {"retention": 1, "rate": 0.2, "width": 30, "floor": 0, "planning_sd": 0.01}
    samples = motorlearn.reach(field_trials(304), "single-rate+gaussian", values, seed=304)
    measures = motorlearn.measure(samples, hs_exclusion=True)
    result = motorlearn.fit(measures, [AFTER, BEFORE, TRACE])
    assert result.fits["raw_slope_p"][0] <= 0.1  # by the paper's test, this shuffle is suspect
    assert (result.fits["slope_p"] > 0.05).all()
    assert not result.fits["preferred"].any() and result.best is None
    assert (result.gaps.query("quantity == 'sensitivity'")["lower"] <= 1).all()
    kept = result.gaps.query("quantity == 'retention' and model == @AFTER")
    assert kept["lower"].max() <= kept["upper"].min()
    said = " ".join(result.findings())
    assert "sensitivity rises" not in said
    assert "singles out none" in said
    assert "the trace time is not identified" in said


def with_gaps(gaps):
    return field_trials(0).drop(columns="time", errors="ignore").assign(iti=np.tile(gaps, 3))


@pytest.mark.long
def test_gaps_in_two_blocks_are_not_told_from_the_order_of_the_trials():
    schedule = with_gaps(np.repeat(GAPS[[3, 0]], 192))
    result = motorlearn.fit(motorlearn.simulate(schedule, TRACE), [AFTER, TRACE])
    assert result.fits["slope_p"].isna().all()
    assert "cannot be tested" in result.findings()[1]
    flags = result.parameters.set_index("parameter")["flag"]
    assert set(flags[["sensitivity_gap2", "trace_time"]]) == {"not identified"}
    assert not (result.gaps.query("quantity == 'sensitivity'")["lower"] > 1).any()


def test_gaps_in_a_fixed_cycle_are_not_tested():
    assert np.isnan(shift_ps(one_number(with_gaps(np.tile(GAPS, 96))))).all()


@pytest.mark.long
def test_forgetting_with_time_is_not_taken_for_sensitivity():
    values = {"retention_fast": 0.9, "rate_fast": 0.3, "tau_fast": 15, "floor": 0.4}
    studies = [
        one_number(field_trials(n, 1), "two-rate-timed+gaussian", **values) for n in range(16)
    ]
    p = np.array([shift_ps(trials) for trials in studies])
    # Of 16 uniform draws, 4 are below 0.05 once in 140 times, and the mean is 0.5 ± 0.07.
    assert ((p < 0.05).sum(axis=0) < 4).all()
    assert (p.mean(axis=0) > 0.5 - 0.22).all()


def test_the_linearised_fit_gives_back_a_small_effect():
    logs = np.log(GAPS / GAPS[0])
    values = {f"sensitivity_gap{n + 1}": 1 + 0.01 * logs[n] for n in (1, 2, 3)}
    trials = motorlearn.simulate(field_trials(0, 1), AFTER, values | {"execution_sd": 0})
    spec, sequence = on_the_mean(trials, AFTER)
    flat = trials.attrs["options"]["simulation"]["parameters"] | dict.fromkeys(values, 1)
    linear = shifts.Linear(spec, sequence, sequence.arrays(spec.model), np.array([*flat.values()]))
    effect = linear.effect("sensitivity", logs[sequence.level["after"]], "after", list(values))
    assert effect.change == pytest.approx(0.01, rel=0.03)
    assert effect.p < 0.01


@pytest.mark.parametrize("retention", [1, 0.95])
def test_retentions_are_told_apart_only_in_people_who_forget_with_time(retention):
    people = motorlearn.simulate(field_trials(0, 31), AFTER, {"retention_gap4": retention})
    kept = motorlearn.fit(people, AFTER).gaps.query("quantity == 'retention'")
    assert (kept["upper"].iloc[-1] < kept["estimate"].iloc[0]) == (retention < 1)
    assert kept["lower"].iloc[-1] < retention < kept["upper"].iloc[-1]
