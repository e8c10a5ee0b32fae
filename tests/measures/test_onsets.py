"""A trial begins with its go signal or its movement, wherever its recording begins."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from motorlearn import InputError, measure, read

GAPS = [4, 14, 4, 9, 14]


@pytest.fixture
def session(reaches):
    """Six reaches on one clock. Each recording starts with the wait before its go signal."""
    trials = []
    for n, (go, gap) in enumerate(zip(100 + np.cumsum([0, *GAPS]), [3, *GAPS], strict=True)):
        reach = reaches(rate=50)
        wait = pd.concat([reach[:1]] * 50 * (gap - 2))
        wait["time"] = (np.arange(len(wait)) - len(wait)) / 50
        both = pd.concat([wait, reach])
        trials.append(both.assign(trial=n + 1, time=both["time"] + go, go_time=go, rotation=0))
    return pd.concat(trials, ignore_index=True)


def gaps(samples, **options):
    return read(measure(samples, **options))["iti"][1:].tolist()


def test_a_recorded_wait_counts_before_its_own_trial(session):
    assert gaps(session) == GAPS
    assert gaps(session.drop(columns="go_time")) == approx(GAPS, abs=0.01)
    one_lost = session.assign(go_time=session["go_time"].mask(session["trial"] == 3))
    assert gaps(one_lost) == approx(GAPS, abs=0.01)


def test_the_clock_counts_before_planned_gaps_and_misnamed_waits(session):
    planned = pd.DataFrame({"perturbation": [0.0] * 6, "iti": 5})
    assert gaps(session, schedule=planned) == GAPS
    assert gaps(session.assign(iti=session["trial"].map(dict(enumerate(GAPS, 1))))) == GAPS
    per_trial = session.assign(time=session["time"] - session["go_time"], go_time=0)
    per_trial = per_trial[per_trial["time"] >= 0]
    assert gaps(per_trial, schedule=planned) == [5] * 5


@pytest.mark.parametrize("label", ["session", "day", "block"])
def test_a_clock_that_starts_again_leaves_one_gap_unknown(session, label):
    both = pd.concat([session.assign(**{label: 1}), session.assign(**{label: 2})])
    assert gaps(both) == approx([*GAPS, np.nan, *GAPS], nan_ok=True)


def test_a_go_time_on_another_clock_is_refused(session):
    with pytest.raises(InputError, match="same clock"):
        measure(session.assign(go_time=0.5))
