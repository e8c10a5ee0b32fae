"""Learners with parts, against a plain loop that shares no code with the package."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import loglik, noise_free
from hypothesis import given
from hypothesis import strategies as st
from reference import TWO_RATE, awkward_schedule
from scipy.stats import multivariate_normal, norm

import motorlearn as ml
from motorlearn.engine.lookup import resolve
from motorlearn.models import Model, generalising, rate, retention

VALUES = {
    "single-rate": {"retention": 0.95, "rate": 0.2},
    "two-rate": TWO_RATE,
    "trace": {"trace_time": 4.0},
    "lingering": {"trace_time": 4.0},
    "saturating": {"cap": 9.0},
    "relevance": {"relevance_sd": 15.0, "irrelevance": 0.3},
    "perceptual": {"hand_sd": 9.0, "target_sd": 6.0, "cursor_sd": 2.0, "cursor_slope": 0.3},
    "use": {"retention_habit": 0.97, "rate_habit": 0.1},
    "asymmetric": {"asymmetry": 1.7},
    "gaussian": {"width": 40.0, "floor": 0.1},
}


def values_of(name):
    learner, *parts = name.split("+")
    taus = {"tau": 50.0} if learner == "single-rate" else {"tau_fast": 20.0, "tau_slow": 900.0}
    return {k: x for n in (learner, *parts) for k, x in VALUES.get(n, taus).items()}


def schedule(name):
    table = awkward_schedule(3)
    return table.assign(target=np.resize([0, 0, 45], 60)) if "gaussian" in name else table


def sensed(p, error, hand, has_feedback):
    if "cap" in p:
        error = p["cap"] * np.tanh(error / p["cap"])
    if "irrelevance" in p:
        near = np.exp(-(error**2) / (2 * p["relevance_sd"] ** 2))
        error = error * near / (near + p["irrelevance"])
    if "hand_sd" in p:
        sds = np.array(
            [p["cursor_sd"] + p["cursor_slope"] * abs(error), p["hand_sd"], p["target_sd"]]
        )
        error = -np.average([-error, hand, 0], weights=[has_feedback, 1, 1] / sds**2)
    return error


def plans(name, table, execution=None, planning=None, given=None):
    """What is planned on each trial. The learner sees the `given` responses, if there are any."""
    p, count = values_of(name), len(table)
    kept, learned, tau = (
        np.array([p[k] for k in p if k in (n, f"{n}_fast", f"{n}_slow")] or [np.inf])
        for n in ("retention", "rate", "tau")
    )
    targets = table.get("target", 0 * table["iti"]).to_numpy()
    memory, habit, trace, planned = dict.fromkeys(targets, 0 * kept), 0.0, 0.0, []
    gaps = [*table["iti"][1:], np.median(table["iti"][1:])]
    execution = np.zeros(count) if execution is None else execution
    for n, trial in enumerate(table.itertuples()):
        planned.append(memory[targets[n]].sum() + habit)
        y = planned[n] + execution[n] if given is None else given[n]
        seen = {"normal": trial.perturbation - y, "clamp": trial.clamp_error, "none": 0}
        error = sensed(p, seen[trial.feedback], planned[n], trial.feedback != "none")
        error *= p.get("asymmetry", 1) if seen[trial.feedback] < 0 else 1
        left = np.exp(-gaps[n] / p["trace_time"]) if "trace_time" in p else 0
        error, trace = (1 - left) * (error + trace), left * (error + trace) * ("lingering" in name)
        for target in memory:
            near = np.exp(-0.5 * ((target - targets[n]) / p.get("width", 1)) ** 2)
            taught = learned * error * (p.get("floor", 0) * (1 - near) + near)
            memory[target] = np.exp(-gaps[n] / tau) * (kept * memory[target] + taught)
            memory[target] += 0 if planning is None else planning[n, : len(kept)]
        habit = p.get("retention_habit", 0) * (habit + p.get("rate_habit", 0) * (y - habit))
    return np.array(planned)


@pytest.mark.parametrize(
    "name",
    [
        "single-rate+timed+relevance",
        "two-rate+saturating+timed+trace",
        "two-rate+gaussian+trace+asymmetric+saturating+timed",
        "two-rate+use+perceptual+trace",
        "single-rate+saturating+lingering+use+timed",
    ],
)
def test_a_combination_follows_a_plain_loop(name):
    table = schedule(name)
    found = noise_free(table, name, **values_of(name))
    np.testing.assert_allclose(found, plans(name, table), rtol=0, atol=1e-8)


def test_a_linear_combination_has_the_likelihood_of_a_dense_gaussian():
    name, rng = "two-rate+use+timed+trace", np.random.default_rng(0)
    table, sizes = schedule(name), np.array([1.9, 0.7, 0.7])
    mean = plans(name, table)
    impulses = np.eye(180).reshape(180, 60, 3) * sizes
    effects = np.array([plans(name, table, x[:, 0], x[:, 1:]) + x[:, 0] - mean for x in impulses])
    response, is_measured = mean + rng.normal(size=180) @ effects, rng.random(60) > 0.15
    dense = multivariate_normal(
        mean[is_measured], (effects.T @ effects)[is_measured][:, is_measured]
    )
    values = values_of(name) | {"execution_sd": 1.9, "planning_sd": 0.7, "bias": 0}
    found = loglik(name, values, table.assign(response=np.where(is_measured, response, np.nan)))
    assert found == pytest.approx(dense.logpdf(response[is_measured]), abs=1e-8)


def test_a_saturating_combination_learns_from_the_errors_that_were_seen():
    name = "two-rate+trace+timed+saturating"
    table, response = schedule(name), np.random.default_rng(0).normal(5, 8, 60)
    values = values_of(name) | {"execution_sd": 6, "planning_sd": 0, "bias": 0}
    expected = norm.logpdf(response, plans(name, table, given=response), 6).sum()
    assert loglik(name, values, table.assign(response=response)) == pytest.approx(
        expected, abs=1e-8
    )


@given(st.permutations(["trace", "timed", "saturating", "asymmetric", "use"]))
def test_the_order_of_parts_changes_only_the_name(parts):
    usual = resolve("two-rate+trace+timed+use+saturating+asymmetric")
    typed = "+".join(["two-rate", *parts])
    assert resolve(typed.upper()) == replace(usual, name=typed)


def test_a_named_combination_takes_more_parts_and_keeps_its_name():
    model = resolve("saturating+trace")
    assert (model.name, model.parameter_names[:4]) == (
        "saturating+trace",
        ["retention", "rate", "trace_time", "cap"],
    )
    assert ml.hidden_states(schedule(""), "bayesian-trace+saturating").notna()["response"].all()


OWN = Model(
    "own",
    (retention(), rate()),
    lambda p: {"x": 0.0, "last": 0.0},
    lambda p, state, trial: state["x"],
    lambda p, state, error, trial, noise: {
        "x": p["retention"] * state["x"] + p["rate"] * error + noise["x"],
        "last": error,
    },
)


def test_a_users_learner_takes_parts_on_the_states_that_it_shows():
    name = "single-rate+timed+saturating+trace"
    model, table = ml.with_parts(OWN, "timed", "+saturating", "trace"), schedule(name)
    assert model.name == "own+timed+saturating+trace"
    np.testing.assert_allclose(
        noise_free(table, model, **values_of(name)), plans(name, table), rtol=0, atol=1e-8
    )
    assert resolve(model) is model
    with pytest.raises(ml.InputError, match="has parts already"):
        ml.with_parts(generalising(OWN), "use")


def test_parts_that_come_later_take_their_own_place():
    later = ml.with_parts(resolve("single-rate+use+saturating"), "timed", "relevance")
    assert later == resolve("single-rate+use+saturating+timed+relevance")
    assert "tau" in later.parameter_names


def test_a_memory_behind_another_is_found_and_an_idle_part_is_refused():
    def update(p, state, error, trial, noise):
        return {"x": 0.5 * state["x"] + state["last"], "last": 0.9 * state["last"] + error}

    assert ml.check_model(replace(OWN, update=update)).memories == ("x", "last")
    own_error = replace(OWN, error=lambda p, usual, trial: trial.perturbation - trial.response)
    assert "trace_time" in ml.with_parts(own_error, "trace").parameter_names
    with pytest.raises(ml.InputError, match="does not learn from the error that it is given"):
        ml.with_parts(own_error, "saturating")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("bayesian+timed", "already fade with time"),
        ("two-rate-timed+timed", r"\+timed twice"),
        ("error-trace+lingering", "two accounts of one thing"),
        ("two-rate+free+gaussian", "two accounts of one thing"),
        ("cerebellar+saturating", "sign alone"),
        ("explicit-implicit+relevance", "different errors"),
        ("reward+trace", "rewards"),
        ("coin+timed", "simulated runs"),
        ("directional-after+saturating", "plain response"),
        ("two-rate+traces", "Did you mean 'trace'"),
    ],
)
def test_a_senseless_combination_is_refused_with_its_reason(name, reason):
    with pytest.raises(ml.InputError, match=reason):
        resolve(name)


def test_only_fading_lets_the_seconds_decide_what_lasts_between_visits():
    names = ["two-rate+trace", "lingering-trace", "two-rate+trace+timed", "bayesian-trace"]
    assert [resolve(name).forgets_with_time for name in names] == [False, False, True, True]
