import numpy as np
import pandas as pd
import pytest
from helpers import by_parameter, loglik, two_rate_people
from scipy import special, stats

import motorlearn as ml
from motorlearn.fitting.comparison.ranking import compare, random_effects, ranked_by
from motorlearn.fitting.findings.general import held_out, ranking
from motorlearn.fitting.tables import criteria

pytestmark = pytest.mark.usefixtures("simple_noise")


def test_with_decisive_evidence_model_selection_has_a_closed_form():
    evidence = np.repeat([[0, -100.0], [-100, 0]], [9, 3], axis=0)
    frequency, protected = random_effects(evidence)
    null = 0.5**12 / (0.5**12 + special.beta(10, 4))
    np.testing.assert_allclose(frequency, [10 / 14, 4 / 14])
    assert protected[0] == pytest.approx(
        (1 - null) * stats.beta(10, 4).sf(0.5) + null / 2, abs=1e-3
    )


def test_one_extreme_person_does_not_decide_for_the_population():
    evidence = np.array([[0, -5.0, -9]] * 15 + [[-1000, 0, -1000]])
    assert random_effects(evidence)[1][0] > 0.99
    np.testing.assert_allclose(random_effects(np.zeros((20, 3)))[1], 1 / 3, atol=1e-6)


def test_held_out_trials_are_scored_by_a_fit_that_never_saw_them():
    person = two_rate_people(1)
    result = ml.fit(person, hold_out=0.4)
    early = person.assign(response=person["response"].where(person["trial"] <= 240))
    values = by_parameter(ml.fit(early, "two-rate"))["estimate"].to_dict()
    expected = loglik("two-rate", values, person) - loglik("two-rate", values, early)
    scores = result.fits.set_index("model")["held_out_loglik"]
    assert scores["two-rate"] == pytest.approx(expected, abs=1e-3)
    assert scores["two-rate"] > scores["single-rate"]


def test_predictive_checks_find_the_rebound_that_one_rate_cannot_make():
    people = two_rate_people(16)
    assert not ml.fit(people, "two-rate").checks["fails"].any()
    failing = ml.fit(people, "single-rate").checks.query("fails and check == 'level'")
    assert (
        failing["first_trial"].le(280) & failing["last_trial"].ge(280) & (failing["size"] > 0)
    ).any()


@pytest.mark.long
def test_recovery_finds_the_true_model_and_parameters(command, tmp_path):
    arguments = [
        "--model",
        "single-rate",
        "--model",
        "two-rate",
        "--subjects",
        16,
        "--out",
        tmp_path,
    ]
    status, said = command("recover", "spontaneous-recovery", *arguments, "--set", "rate_fast=0.3")
    assert status == 0 and "simulated" in said
    confusion = pd.read_csv(tmp_path / "confusion.csv")
    assert list(confusion) == ["generated", "chosen", "share"] and len(confusion) == 6
    assert (confusion.query("generated == chosen")["share"] > 0.8).all()
    recovery = pd.read_csv(tmp_path / "recovery.csv")
    assert list(recovery)[:7] == [
        "model",
        "subject",
        "parameter",
        "true",
        "estimate",
        "lower",
        "upper",
    ]
    assert (recovery.query("parameter == 'rate_fast'")["true"] == 0.3).all()
    rate = recovery.query("parameter == 'rate'")
    assert rate["true"].corr(rate["estimate"]) > 0.9


def test_recovery_can_take_its_people_from_a_fit_and_keeps_what_was_unmeasured(tmp_path):
    people = two_rate_people(3)
    people["response"] = people["response"].where(people["trial"] % 2 == 0)
    earlier = ml.fit(people, "two-rate")
    ml.save(earlier, tmp_path)
    result = ml.recover(people, "two-rate", like=tmp_path, subjects=5)
    assert (
        np.isclose(
            result.recovery["true"].to_numpy()[:, None], earlier.parameters["estimate"].to_numpy()
        )
        .any(1)
        .all()
    )
    assert (result.fits["n"] == 200).all()
    with pytest.raises(ml.InputError, match="lacks any estimate of single-rate"):
        ml.recover(people, "single-rate", like=earlier)


@pytest.fixture(scope="module")
def one_rate_people():
    """They drift and they differ, which a second rate can mimic."""
    return pd.concat(
        ml.simulate(
            "spontaneous-recovery", "single-rate", {"rate": rate, "planning_sd": 1}, seed=n
        ).assign(subject=n)
        for n, rate in enumerate(np.geomspace(0.03, 0.4, 8))
    )


@pytest.mark.parametrize("options", [{"method": "least-squares"}, {"pool": True}], ids=str)
@pytest.mark.long
def test_no_second_rate_wins_on_inflated_evidence(one_rate_people, options):
    result = ml.fit(one_rate_people, **options)
    rows = result.comparison.set_index("model")
    assert rows["bic"].idxmin() == "two-rate"  # what would have been believed
    assert result.best == "single-rate" and "single-rate learner fits best" in result.findings()[0]
    as_ranked = ml.fit(one_rate_people, pool="pool" in options)
    by_likelihood = as_ranked.comparison.set_index("model")["bic"]
    np.testing.assert_allclose(rows["corrected_bic"], by_likelihood[rows.index])


@pytest.mark.long
def test_a_true_second_rate_wins_under_least_squares(tmp_path):
    result = ml.fit(two_rate_people(4), method="least-squares")
    assert result.best == "two-rate"
    assert "from fitting each person by likelihood" in ml.save(result, tmp_path).read_text()


def test_held_out_trials_name_a_winner_only_if_people_agree():
    def said(leads):
        scores = pd.DataFrame({"a": leads, "b": 0.0}).rename_axis(index="subject", columns="model")
        return held_out(scores.stack().rename("held_out_loglik").reset_index(), "likelihood")[0]

    assert "predicted best by a" in said([3, 4, 2, 5])
    assert "do not tell a from b" in said([30, -1, -2, 1])


@pytest.mark.parametrize(
    ("error", "said"), [(0.1, "a learner fits best"), (0.5, "not tell a from c")]
)
@pytest.mark.parametrize("criterion", ["bic", "corrected_bic"])
def test_a_lead_within_the_monte_carlo_error_names_no_winner(error, said, criterion):
    fits = pd.concat(
        criteria(list(range(10)), model, 100, 4, np.full(10, loglik), 1.0, True)
        for model, loglik in {"a": 0, "b": -0.5, "c": -1}.items()
    )
    fits["loglik_se"] = np.where(fits["model"] == "c", error, np.nan)
    comparison = compare(fits)
    if criterion == "corrected_bic":
        comparison = ranked_by(compare(fits.drop(columns="loglik_se")), fits)
    assert said in ranking(comparison, criterion, {})[0]
