"""COIN, its random draws, and the filter and the search for learners that must be simulated."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from coin import SHARED, reference_schedule, set_up, shortfall
from helpers import loglik
from scipy import stats

import motorlearn as ml
from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.evaluate import sampled
from motorlearn.fitting.choice import choose
from motorlearn.fitting.curves import mean_curves
from motorlearn.fitting.estimators.each_person import EachPerson
from motorlearn.fitting.estimators.pooled import fit_pooled
from motorlearn.fitting.options import FitOptions
from motorlearn.fitting.people import fit_people
from motorlearn.inference.executor import Executor
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.inference.optimize.evolution import evolve
from motorlearn.inference.spec import FitSpec
from motorlearn.models.catalogue import BY_NAME
from motorlearn.models.learners.coin.draws import Draws, table_moments
from motorlearn.planning.designs.schedule import schedule_for

needs_reference = pytest.mark.skipif(not (SHARED / "coin").exists(), reason="no reference values")
SEED, MANY = np.array([0.37, -1.2]), 20_000


def runs_of(table, count, name="coin", **settings):
    model, values, _ = set_up(table, name, **settings)
    person = to_arrays(model, table, layout_of(table), 340).take(0)  # one length, one compilation
    runs = sampled(model, values, person, 0, count)
    return jax.tree.map(lambda array: array[:, : len(table)], runs)


def rms_z(rows, outputs):
    error = np.hypot(stats.sem(outputs), rows["mc_se"])
    return np.mean(((outputs.mean(axis=0) - rows["mean"]) / error) ** 2) ** 0.5


@needs_reference
@pytest.mark.parametrize("name", ["spontaneous", "evoked", "working-memory"])
def test_coin_matches_runs_of_its_authors_code(name):
    rows, table = reference_schedule(name)
    assert rms_z(rows, runs_of(table, 24)[0]) < 1.5


@needs_reference
def test_with_cues_and_next_to_no_bias_the_form_for_rotations_matches_them_in_degrees():
    rows, table = reference_schedule("cued")
    table["perturbation"] *= 30
    outputs = runs_of(table, 12, "coin-rotation", context_bias_sd=0.003)[0]
    assert rms_z(rows, outputs / 30) < 1.5
    # With the usual bias, part of a rotation is slowly put down to it.
    table = table.assign(perturbation=np.where(table["trial"] > 10, 30, 0), feedback="normal")
    outputs, states = jax.tree.map(lambda x: x.mean(axis=0), runs_of(table, 6, "coin-rotation"))
    assert states["implicit"][-1] > states["implicit"][15] + 1
    assert states["explicit"][-1] + states["implicit"][-1] == pytest.approx(outputs[-1], abs=5)


def test_two_trials_evoke_an_old_memory_by_making_its_context_likely():
    def after(probes):
        perturbation = [0] * 50 + [1] * 125 + [-1] * 15 + [0] * 2 + [1] * 2 + [0] * 10
        feedback = ["normal"] * 190 + ["clamp"] * 2 + [probes] * 2 + ["none"] * 10
        schedule = pd.DataFrame({"perturbation": perturbation, "feedback": feedback})
        outputs, states = runs_of(schedule_for(schedule, None, 0, None), 6)
        np.testing.assert_allclose(sum(states.values()), 1, atol=1e-4)
        return outputs[:, 194].mean(), states["p_context_2"][:, 194].mean()

    evoked, spontaneous = after("normal"), after("none")
    assert evoked[0] > 0.6 and spontaneous[0] < 0.3
    assert evoked[1] > spontaneous[1] + 0.1


def test_the_draws_follow_their_distributions():
    @jax.jit
    def drawn(seed):
        draws, ones = Draws(seed), jnp.ones(MANY)
        cut = draws.normal_from_0_to_1(0.9 * ones, 0.2)
        return draws.normal((MANY,)), draws.gamma(ones), cut

    laws = stats.norm(), stats.gamma(1), stats.truncnorm(-4.5, 0.5, 0.9, 0.2)
    for sample, law in zip(drawn(SEED), laws, strict=True):
        assert stats.kstest(np.asarray(sample), law.cdf).statistic < 0.015


def test_table_counts_follow_the_sum_of_bernoulli_draws_that_they_stand_for():
    weights, counts = np.array([0.05, 0.5, 3, 9, 1e7], "float32"), [2.0, 5.0, 120.0]

    @jax.jit
    def drawn(seed):
        moments = table_moments(jnp.tile(weights, (MANY, 1)), 0, list(jnp.array(counts)))
        return Draws(seed).successes(*moments)

    for weight, sample in zip(weights.tolist(), np.asarray(drawn(SEED)).T, strict=True):
        exact = np.ones(1)
        for chance in (weight / (weight + k) for n in counts for k in range(1, int(n))):
            exact = np.convolve(exact, [1 - chance, chance])
        found = np.bincount(sample.astype(int), minlength=len(exact)) / MANY
        assert np.abs(found.cumsum() - exact.cumsum()).max() < 0.03


@pytest.mark.long
def test_fitting_by_runs_agrees_with_the_exact_likelihood_where_there_is_one():
    exact, truth = BY_NAME["single-rate"], {"retention": 0.9, "rate": 0.2, "execution_sd": 2.0}
    own = tuple(p for p in exact.parameters if p.name != "planning_sd")  # so that is always 1
    by_runs = replace(exact, parameters=own, filter="runs")
    schedule = pd.DataFrame({"perturbation": ([30] * 20 + [-30] * 20) * 2})
    table = ml.simulate(schedule, exact, truth | {"planning_sd": 1}, subjects=2)
    fix = {"retention": 0.9, "execution_sd": 2.0}
    spec = FitSpec(by_runs, constraints=Constraints(fix), predictions=False)
    fitted = fit_pooled(table, layout_of(table), spec, Executor())
    rate = fitted.parameters.set_index("parameter")["estimate"]["rate"]

    def exactly(rate):
        values = truth | {"rate": rate, "planning_sd": 1, "bias": 0}
        return sum(loglik(exact, values, rows) for _, rows in table.groupby("subject"))

    [fit] = fitted.fits.itertuples()
    assert 0 < fit.loglik_se < 2
    assert fit.loglik == pytest.approx(exactly(rate), abs=4 * fit.loglik_se)
    assert exactly(rate) > max(map(exactly, np.linspace(0.15, 0.25, 11))) - 1
    # A person alone has an interval near the exact one, but only if the values are steady enough.
    known = replace(spec, model=exact, constraints=Constraints(fix | {"planning_sd": 1}))

    def interval(spec, trials):
        rows = table.head(trials)
        found = fit_people(rows, layout_of(rows), spec, Executor()).parameters
        return found.set_index("parameter").loc["rate", ["lower", "upper"]].to_numpy(float)

    np.testing.assert_allclose(interval(spec, 24), interval(known, 24), atol=0.015)
    too_exact = replace(spec, constraints=Constraints(fix | {"execution_sd": 0.5}))
    assert np.isnan(interval(too_exact, 24)).all()


@pytest.mark.parametrize("people", [1, 4])
@pytest.mark.parametrize("differences", [{"planning_sd": 3}, {"rate": 0.32}])
def test_the_stated_error_allows_for_runs_that_fall_short_of_the_exact_likelihood(
    differences, people
):
    for seed in range(3):
        short, error = shortfall(differences, people, seed)
        assert 0.2 * error < short < 2 * error


def test_the_evolution_strategy_is_not_misled_by_wild_values():
    random, best = np.random.default_rng(0), np.array([0.2, 0.9, 0.5, 0.7])

    def noisy(places):
        return -500 * ((places - best) ** 2).sum(axis=1) + random.standard_cauchy(len(places))

    found, _ = evolve(noisy, random.uniform(0.3, 0.8, (32, 4)), 9, random)
    np.testing.assert_allclose(found, best, atol=0.06)


TABLE = pd.DataFrame({"perturbation": [0] * 10 + [30] * 30, "response": np.arange(40.0) % 7})


@pytest.mark.parametrize(
    "options",
    [
        {"method": "least-squares"},
        {"method": "hierarchical"},
        {"mean": True},
        {"split": ["rho"]},
        {"regress": {"rho": "trial"}},
    ],
)
def test_what_needs_slopes_is_refused(options):
    with pytest.raises(ml.InputError, match="only through simulated runs"):
        ml.fit(TABLE.assign(subject="a", trial=range(1, 41)), "coin", **options)


def test_what_the_authors_did_not_define_is_refused_by_name():
    for model, columns, words in (
        ("coin", {"feedback": "clamp", "clamp_error": 5}, "a clamp with an error"),
        ("coin", {"instruction": "direct"}, "the instruction 'direct'"),
        ("coin+gaussian", {"target": 0}, "cannot take"),
    ):
        with pytest.raises(ml.InputError, match=words):
            ml.simulate(TABLE.assign(**columns), model)


def test_probabilities_keep_their_sign_in_a_mean_over_opposite_perturbations():
    people = [TABLE.mul(sign).assign(subject=sign, trial=range(1, 41)) for sign in (1, -1)]
    table, coin = ml.read(pd.concat(people)), BY_NAME["coin"]
    columns = {"curve": table["response"], "state_p_context_1": 0.8}
    predicted = pd.DataFrame(columns | {f"{name}_se": np.nan for name in columns})
    means = mean_curves(table, coin, {coin: predicted}).groupby("series")["mean"].mean()
    assert means["state_p_context_1"] == pytest.approx(0.8)
    assert means["curve"] == pytest.approx(TABLE["response"].mean())


def test_all_says_that_it_left_coin_out():
    table = ml.read(TABLE.assign(subject="a", trial=range(1, 41)))
    assert "coin" not in [model.name for model in choose(["all"], table, EachPerson(FitOptions()))]
    assert "models='coin-rotation'" in table.attrs["notes"][-1]
