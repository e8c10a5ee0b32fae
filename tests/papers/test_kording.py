import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import motorlearn
from motorlearn.models import bayesian_learner
from motorlearn.models.learners import belief
from motorlearn.papers.kording import saccades, two_timescales


def failed(*parts):
    return {c.claim for part in parts for c in part.claims if c.verdict == "not reproduced"}


def test_the_command_gives_the_reference_values(command, tmp_path):
    """Two independent implementations agree on these numbers."""
    status, printed = command("reproduce", "kording-2006", "--out", tmp_path)
    assert status == 0, printed
    claims = pd.read_csv(tmp_path / "claims.csv")
    assert list(claims)[:5] == ["paper", "claim", "published", "ours", "verdict"]
    ours = " ".join(claims["ours"])
    for expected in [
        "255 saccades down and 226 back",
        "day 1 ends at 0.599, and day 2 starts at 0.799",
        "and 0.541",
        "264 and 154 saccades",
        "247 in place of 154",
        "after 101 saccades down",
        "0.00119 a saccade first, and 0.00152 second",
        "from 0.999 to 1.073",
        "0.995 after 1,399",
    ]:
        assert expected in ours
    gain = pd.read_csv(tmp_path / "figures/kording-2b.csv")["gain"]
    assert list(gain[[100, 500, 1399]]) == pytest.approx([0.8879, 0.7998, 0.7615], abs=5e-5)
    assert pd.read_csv(tmp_path / "figures/kording-3.csv")["gain"][800] == pytest.approx(
        1.257, abs=5e-4
    )

    where = claims.query("verdict == 'not reproduced'")["where"]
    assert list(where) == ["section 1.2", "section 1.3"]
    timescales = claims[claims["claim"].str.contains("timescale of about")]
    assert timescales["kind"].tolist() == ["recordings", "recordings"]
    assert " ".join(printed.split()).count("does not match the monkey's") == 2
    assert (
        claims.query("verdict == 'needs original data'")["ours"].str.startswith("simulated").all()
    )
    assert (tmp_path / "figures/kording-1d.svg").exists()


@pytest.mark.long
def test_without_drift_in_the_dark_the_claims_about_darkness_fail(monkeypatch, tmp_path):
    monkeypatch.setenv("MOTORLEARN_COMPILED", str(tmp_path))  # which knows nothing of patches
    follow = belief.follow

    def time_stands_still(p, retention, drift, trials):
        lit = jnp.minimum(trials.gap_after, trials.median_gap)
        lit = trials.with_columns({"gap_after": lit * trials.feedback + 1e-9})
        return follow(p, retention, drift, lit)

    monkeypatch.setattr(belief, "follow", time_stands_still)
    learner = bayesian_learner("no-drift-in-the-dark")
    parts = (
        two_timescales.illustration(0),
        saccades.three_weeks(learner),
        saccades.reversal(learner),
    )
    assert failed(*parts) == {
        "Darkness raises uncertainty.",
        "The change of gain decays overnight.",
        "Learning is faster on day 2 than on day 1.",
        "Only uncertainty explains the faster second day.",
        "In the dark, the gain recovers towards the first adaptation.",
    }


def test_beliefs_solve_the_riccati_equation_and_are_the_learners_states():
    schedule = pd.DataFrame({"perturbation": np.tile([1.0, -0.5, 0], 10)})
    found = motorlearn.beliefs(schedule).query("moment == 'before'")
    steady = linalg.solve_discrete_are(
        np.diag([0.4, 0.999]), np.ones((2, 1)), np.diag([0.1, 0.00008]), 0.04
    )
    last = found[["variance_fast", "covariance", "variance_slow"]].iloc[-1]
    np.testing.assert_allclose(last, steady.ravel()[[0, 1, 3]], rtol=1e-6)
    states = motorlearn.hidden_states(schedule, "bayesian-two-state")
    np.testing.assert_allclose(found[["fast", "slow"]], states[["state_fast", "state_slow"]])


def test_an_unknown_paper_is_named(command, tmp_path):
    status, printed = command("reproduce", "kording", "--out", tmp_path / "out")
    assert (status, "Did you mean 'kording-2006'?" in printed) == (2, True)
    assert not (tmp_path / "out").exists()
