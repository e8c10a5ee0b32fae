"""The evidence for each part, on simulated people whose learner is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import motorlearn as ml
from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.evaluate import filtered
from motorlearn.engine.likelihood import Scorer
from motorlearn.engine.lookup import resolve
from motorlearn.families.fits import dealt
from motorlearn.families.result import judged
from motorlearn.inference.optimize.objective import Local
from motorlearn.inference.optimize.shared import fit_shared
from motorlearn.models.trial import SCORED

NOISE = {"planning_sd": 0.3, "execution_sd": 2}


def people(model, count=16, timed=True, **values):
    rng = np.random.default_rng(0)
    schedule = pd.DataFrame({"perturbation": np.repeat([0.0, 30, -30, 30], [6, 30, 30, 30])})
    if timed:
        schedule["iti"] = rng.choice([2.0, 5, 60], len(schedule), p=[0.5, 0.3, 0.2])
    return ml.simulate(schedule, model, NOISE | values, subjects=count)


def test_the_command_finds_a_part_and_says_which_it_cannot_try(command, tmp_path):
    ml.save(people("saturating", timed=False, cap=10, rate=0.5), tmp_path / "trials.csv")
    asked = ["--model", "single-rate", "--part", "saturating", "--part", "trace"]
    status, printed = command("parts", tmp_path / "trials.csv", *asked, "--out", tmp_path / "out")
    assert status == 0, printed
    result = ml.load(tmp_path / "out")
    label, design, verdicts = result.conclusion()
    assert label == "These data are simulated."
    assert design == "This design could show saturation; it lacks what is needed for a trace."
    assert verdicts == "Saturation: yes; a trace: these data cannot tell."
    assert "needs the time between trials" in result.evidence["why_not"][1]
    gain = result.combinations.set_index("model").loc["single-rate+saturating", "gain"]
    assert result.people["gain"].mean() == pytest.approx(gain)


@pytest.mark.long
def test_only_the_true_parts_are_claimed_and_the_run_repeats(tmp_path):
    ml.save(people("single-rate+timed", tau=60), tmp_path / "trials.csv")
    result = ml.parts(tmp_path / "trials.csv", parts=["trace", "timed"])
    verdicts = result.evidence.set_index("part")["verdict"]
    assert (verdicts["timed"], verdicts["trace"]) == ("yes", "no") and verdicts["two-rate"] != "yes"
    again = ml.run(ml.save(result, tmp_path / "out").parent / "run.json")
    pd.testing.assert_frame_equal(again.evidence, result.evidence)


@pytest.mark.long
def test_equal_gaps_cannot_tell_of_a_trace():
    table = people("error-trace").assign(iti=3.0).drop(columns="time", errors="ignore")
    [row] = ml.parts(table, "single-rate", "trace").evidence.itertuples()
    assert row.verdict == "cannot tell" and row.power < 0.3


@pytest.mark.parametrize("name", ["single-rate", "bayesian"])
def test_only_scored_trials_count_and_all_trials_inform(name):
    table, model = ml.read(people("single-rate", 1)), resolve(name)
    arrays = to_arrays(model, table, layout_of(table))
    values = np.array([[np.mean(parameter.typical) for parameter in model.parameters]])
    is_scored = dealt(arrays, 0) == 1
    some = arrays._replace(trial=arrays.trial.with_columns({SCORED: 1.0 * is_scored}))
    found = Scorer(model, some, "likelihood").logliks(np.array([0]), values[None])
    each = filtered(model, values, arrays.take(0)).logp[0, :, 0]
    assert found.item() == pytest.approx(each[is_scored[0]].sum(), abs=1e-8)


class Measured(NamedTuple):
    measured: np.ndarray


@given(st.integers(0, 1000))
def test_folds_share_out_the_measured_trials_after_the_first_few(seed):
    measured = np.random.default_rng(seed).random((3, 200, 1)) < 0.4
    for folds, own in zip(dealt(Measured(measured), seed), measured[..., 0], strict=True):
        counts = np.bincount(folds[own] + 1)
        assert counts[0] == 4 and np.ptp(counts[1:]) <= 8


class Bowls(NamedTuple):
    """Each person's log-likelihood is a normal's around their own peak."""

    peaks: np.ndarray
    precision: np.ndarray

    def take(self, rows):
        return Bowls(self.peaks[rows], self.precision)

    def local(self, unit):
        slope = (self.peaks - unit) @ self.precision
        information = np.tile(self.precision, (len(unit), 1, 1))
        return Local(-0.5 * (slope * (self.peaks - unit)).sum(axis=1), slope, information)


def test_a_shared_fit_ends_where_the_normal_equations_do():
    peaks = np.random.default_rng(0).uniform(0.35, 0.65, (5, 3))
    precision = 1e4 * np.array([[1, 0.5, 0.3], [0.5, 1, 0.2], [0.3, 0.2, 1]])
    found = fit_shared(
        Bowls(peaks, precision), np.array([np.inf, 0, 0.01]), np.full((5, 1, 3), 0.2)
    )
    # The unknowns are five own values, the shared one, five drawn together, and their centre.
    eye, root = np.eye(12), np.linalg.cholesky(precision).T
    rows = [*(root @ eye[[n, 5, 6 + n]] for n in range(5)), (eye[6:11] - eye[11]) / 0.01]
    exact = np.linalg.lstsq(np.vstack(rows), np.r_[(peaks @ root.T).ravel(), np.zeros(5)])[0]
    np.testing.assert_allclose(found.unit.T, [exact[:5], exact[[5] * 5], exact[6:11]], atol=3e-3)


@pytest.mark.parametrize(
    ("gain", "margin", "power", "verdict"),
    [
        (3, 2, 0.1, "yes"),
        (0.01, 0.001, 0.0, "cannot tell"),  # rounding, where the design shows nothing
        (-0.5, 1, 0.9, "no"),
        (-0.5, 1, 0.5, "cannot tell"),
        (6, 7, 1.0, "cannot tell"),  # some people gain much, so it is not absent
        (-1, 30, 1.0, "cannot tell"),
    ],
)
def test_no_needs_power_and_no_gain(gain, margin, power, verdict):
    row = {"gain": gain, "lower": gain - margin, "upper": gain + margin, "power": power}
    assert judged(pd.DataFrame([row]).assign(usual_gain=25), 20).tolist() == [verdict]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"models": "bayesian"}, "already fade"),
        ({"models": "all"}, "one learner, or two"),
        ({"models": "two-rate", "parts": []}, "nothing to compare"),
        ({"parts": "compliance"}, "cannot be compared"),
        ({"parts": "tracey"}, "Did you mean 'trace'"),
        ({"parts": ["trace", "timed", "use", "relevance", "saturating", "gaussian"]}, "at most 5"),
        ({}, "needs 4"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(ml.InputError, match=words):
        ml.parts(people("single-rate", 3), **options)
