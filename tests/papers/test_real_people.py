"""The papers' question on real people, and its regression on simulated ones."""

import numpy as np
import pandas as pd
import pytest

import motorlearn as ml
from motorlearn.papers.gap_regression import gap_factors


def clamped(after=1.0, before=1.0, tau=np.inf, count=30, length=400):
    """People who pause after a wide reach, and whose next reach is lower after a pause."""
    rng = np.random.default_rng(0)
    clamp, noise = rng.choice([0.0, 15], (length, count)), rng.normal(0, 1, (length, count))
    doublings = rng.normal(0, 0.4, (length + 1, count))
    doublings[1:] += 0.2 * (abs(noise) - 0.8)
    memory, responses = np.zeros(count), noise - 2 * doublings[:-1]
    for n in range(length):
        responses[n] += memory
        taught = 0.2 * clamp[n] * before ** doublings[n] * after ** doublings[n + 1]
        memory = (0.7 * memory + taught) * np.exp(-3 * 2 ** doublings[n + 1] / tau)
    columns = {"clamp_error": clamp, "response": responses, "iti": 3 * 2 ** doublings[:-1]}
    table = pd.DataFrame({name: values.T.ravel() for name, values in columns.items()})
    return ml.read(table.assign(subject=table.index // length, perturbation=0, feedback="clamp"))


@pytest.mark.parametrize("truth", [{}, {"tau": 15}, {"after": 1.3, "tau": 15}, {"before": 0.8}])
def test_each_factor_is_found_apart_from_forgetting_and_from_the_pace(truth):
    found = gap_factors(clamped(**truth))
    expected = [1 + np.log(truth.get(side, 1)) for side in ("after", "before")]
    np.testing.assert_allclose(found["estimate"], expected, atol=0.05)
    assert (found["upper"] - found["lower"]).between(0.01, 0.15).all()


def test_the_report_credits_real_people_and_does_not_call_them_simulated(
    command, data, tmp_path, monkeypatch
):
    monkeypatch.setenv("MOTORLEARN_DATA", str(data))
    status, printed = command("reproduce", "real-people", "--out", tmp_path)
    assert status == 0, printed
    found = pd.read_csv(tmp_path / "figures/real-people.csv").set_index(["study", "test"])
    # The means of the two groups, from pandas alone, are 15.4 and 10.2, and 7.6 and 13.6.
    spacing = found.loc["wang2023"].loc[["early", "kept"]]
    assert spacing["estimate"].tolist() == pytest.approx([-5.2, 6.0], abs=0.15)
    assert spacing["verdict"].tolist() == ["not supported", "supported"]
    assert len(found) == 9 and not found["simulated"].any()
    assert "Hadjiosif, Morehead &amp; Smith (2023)" in (tmp_path / "report.html").read_text()
    assert "simulated" not in printed + (tmp_path / "figures/real-people.svg").read_text().lower()


def test_without_the_data_the_command_says_how_to_get_them(command, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTORLEARN_DATA", str(tmp_path))
    status, printed = command("reproduce", "real-people", "--out", tmp_path / "out")
    assert status == 2 and "unset MOTORLEARN_DATA to have it downloaded" in printed


@pytest.mark.long
def test_without_the_data_the_papers_are_still_reproduced(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTORLEARN_DATA", str(tmp_path))
    result = ml.reproduce(["kording-2006", "real-people"])
    assert "wang2023 are missing" in " ".join(result.conclusion())
    assert (result.claims["verdict"] == "reproduced").sum() == 12
    assert ml.load(ml.save(result, tmp_path / "out")).conclusion() == result.conclusion()
