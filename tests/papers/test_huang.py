from dataclasses import replace

import pandas as pd
import pytest

import motorlearn
from motorlearn.models.combinations import error_trace
from motorlearn.papers.huang import experiments, recovery, rival, theories


@pytest.mark.usefixtures("few_resamples", "few_starts")
@pytest.mark.long
def test_a_small_run_gives_every_figure_and_the_reference_values(monkeypatch, tmp_path):
    monkeypatch.setattr(experiments, "PEOPLE", {1: 4, 2: 3, 3: 4})
    monkeypatch.setattr(theories, "LEARNERS", 5)
    monkeypatch.setattr(recovery, "PEOPLE", 16)
    monkeypatch.setattr(recovery, "STUDIES", 1)
    monkeypatch.setattr(rival, "SHUFFLES", 1)
    monkeypatch.setattr(rival, "PEOPLE", 16)
    result = motorlearn.reproduce("huang-shadmehr-2007")
    motorlearn.save(result, tmp_path)
    claims = pd.read_csv(tmp_path / "claims.csv").set_index("where")
    for where in (
        "figure 3A",
        "figure 3B",
        "figure 3C",
        "equation 12",
        "equation 13",
        "discussion",
    ):
        assert claims.loc[where, "verdict"] == "reproduced"
    for expected in ("0.735 against 0.536", "trials 4 to 63", "0.796 against 0.924", "on 0 trials"):
        assert expected in claims.loc["figure 3A", "ours"]
    assert "1.00, 1.35, 1.46, 1.50 by the gap after" in claims.loc["figure 3C", "ours"]
    assert set(claims.loc[["experiment 1", "figure 5"], "verdict"]) == {"needs original data"}
    assert claims.loc["figure 4E", "verdict"].iloc[1] == "reproduced"  # the trace form
    assert set(claims.loc[["equation 12", "equation 13", "equation 15"], "kind"]) == {"recovery"}
    of_models = (claims.query("kind == 'model'")["verdict"] == "reproduced").sum()
    assert f": {of_models} of 11 claims about the models" in result.findings()[0]
    assert "of 11 recovery checks" in result.findings()[0]
    assert len(list(tmp_path.glob("figures/*.svg"))) == 10


def test_a_trace_that_reads_the_gap_before_fails_the_claim_about_the_trace():
    def by_the_gap_before(p, state, error, trial, noise):
        swapped = trial.with_columns({"gap_after": trial.gap_before})
        return error_trace.update(p, state, error, swapped, noise)

    broken = replace(error_trace, name="gap-before", update=by_the_gap_before)
    verdicts = {claim.where: claim.verdict for claim in theories.sensitivities(broken).claims}
    assert verdicts == {"methods": "reproduced", "figure 3C": "not reproduced"}


def index(short, long):
    rows = [(gap, n + 1, v) for gap, vs in {4: short, 14: long}.items() for n, v in enumerate(vs)]
    return pd.DataFrame(rows, columns=["gap", "bin", "learning_index"])


def test_figure_4e_needs_every_study_and_the_effect_of_the_gap():
    seen = index([0.3, 0.6, 0.7, 0.8], [0.38, 0.68, 0.76, 0.82])
    close = recovery.Miss.of(index([0.3, 0.6, 0.7, 0.8], [0.37, 0.69, 0.75, 0.83]), seen)
    far = recovery.Miss.of(index([0.245, 0.6, 0.7, 0.8], [0.38, 0.68, 0.76, 0.82]), seen)
    no_effect = recovery.Miss.of(index(*[[0.34, 0.64, 0.73, 0.81]] * 2), seen)
    assert no_effect == pytest.approx((0.04, 0))
    verdicts = [
        recovery.predicts("people", "a model", misses).verdict
        for misses in ([close] * 5, [close] * 4 + [far], [no_effect])
    ]
    assert verdicts == ["reproduced", "not reproduced", "not reproduced"]


@pytest.mark.parametrize(("control_p", "verdict"), [(0.5, "reproduced"), (0.01, "not reproduced")])
def test_a_rise_that_the_control_shows_too_is_not_the_bayesian_learners(control_p, verdict):
    rows = [
        (learner, model, p if model == recovery.BEFORE else 0.5, model == recovery.BEFORE)
        for learner, p in {rival.BAYESIAN: 0.01, rival.CONTROL: control_p}.items()
        for model in (recovery.BEFORE, recovery.AFTER)
    ]
    table = pd.DataFrame(rows * 5, columns=["learner", "model", "slope_p", "fits_better"])
    claims = rival.judge(table.assign(gap=24, k=1.2, raw_slope_p=0.0))
    assert [claim.verdict for claim in claims] == [verdict, "reproduced", "reproduced"]
