"""A lab's own limit for wild reaches, and the way up in which learning is shown."""

import pytest

import motorlearn as ml

pytestmark = pytest.mark.usefixtures("simple_noise")


@pytest.fixture(scope="module")
def people():
    trials = ml.simulate("savings", "single-rate", subjects=3)
    trials.loc[[50, 60], "response"] = -70.0, 120.0
    return trials


def test_a_limit_takes_the_place_of_the_rule_also_in_a_saved_table(people, tmp_path):
    assert {51, 61} <= set(ml.analyze(people).exclusions["trial"])
    ml.save(ml.read(people, wild_limit=90), tmp_path / "limited.csv")
    saved = tmp_path / "limited.csv"
    for result in (ml.analyze(saved), ml.fit(saved, "single-rate")):
        assert list(result.exclusions["trial"]) == [61]
        assert "response beyond ±90: 1" in " ".join(result.methods)
        assert "robust SDs" not in " ".join(result.methods)


def test_learning_is_upward_in_fit_and_analyze_when_everyone_is_perturbed_downward(people):
    down = people.assign(**-people[["perturbation", "response"]])
    for curves in (
        ml.analyze(down).curves,
        ml.fit(down, "single-rate").curves,
        ml.fit(down, "single-rate", mean=True, method="least-squares").curves,
    ):
        assert curves.query("series == 'response'")["mean"].iloc[-1] > 10
