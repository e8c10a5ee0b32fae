"""Run a model on one person: its curves, its predictions, and simulated outputs.

`values` is an array of (parameter set, parameter), and results begin (parameter set, trial).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from motorlearn.engine import blocks, kalman
from motorlearn.engine import simulated_runs as runs
from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.compile import Compiled, Wrap
from motorlearn.engine.filters import filter_for
from motorlearn.engine.noise import Prediction
from motorlearn.engine.simulate import Draws, act, intend, prepare
from motorlearn.models import Model, Trial, Values

PARTICLES = 2048


class Curves(NamedTuple):
    """The learner without noise. The last axis of `outputs` and `variance` is the output."""

    outputs: np.ndarray
    variance: Any  # what the doubt about the person's random effects adds; None without any
    states: Values


def noise_free(model: Model, values: np.ndarray, person: TrialArrays) -> Curves:
    """The learner without noise, on its own errors, with this person's likeliest biases.

    A learner that is random in itself gives the mean of its runs.
    """
    if model.is_random:
        each = [sampled(model, row, person, 0, runs.IN_CURVE) for row in values]
        outputs, states = jax.tree.map(lambda *rows: np.mean(rows, axis=1, dtype=float), *each)
        return Curves(outputs[..., None], None, states)
    return _trimmed(_runner(model, _curves)(values, person.in_standard_length()), person)


def filtered(
    model: Model, values: np.ndarray, person: TrialArrays, seed: int = 0, particles: int = 0
) -> Prediction:
    """Each trial as expected from those before it. The last axis of each field is the output.

    In a noisy filter, each set of values has its own random numbers, which `seed` decides.
    """
    particles = particles or (runs.IN_FILTER if model.is_random else PARTICLES)
    padded = person if filter_for(model).is_noisy else person.in_standard_length()
    return _trimmed(_runner(model, _predictions, particles)(values, padded, seed), person)


def simulated(model: Model, values: np.ndarray, person: TrialArrays, draws: Draws) -> np.ndarray:
    """Outputs as (repeat, trial, output), for one set of values and noise from `draw_noise`."""
    return np.asarray(_simulator(model)(values, person, draws))


def sampled(
    model: Model, values: np.ndarray, person: TrialArrays, seed: int, count: int
) -> tuple[np.ndarray, Values]:
    """At least `count` runs of a random learner: planned outputs and states, as (run, trial)."""
    parts = [_sampler(model)(values, person, seed, n) for n in range(0, count, runs.AT_ONCE)]
    return jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)


def set_up(model: Model, values: Any, person: TrialArrays) -> tuple[Values, TrialArrays]:
    params = dict(zip(model.parameter_names, values, strict=True))
    return params, person.with_prepared(prepare(model, params, person.trial))


def _trimmed(results: Any, person: TrialArrays) -> Any:
    return jax.tree.map(lambda array: np.asarray(array)[:, : len(person.real)], results)


def _curves(wrap: Wrap, model: Model, params: Values, people: TrialArrays) -> Curves:
    def shown(params: Values, state: Values, trial: Trial) -> Values:
        return model.shown(model.in_force(params, trial), state, trial)

    outputs, variance, state = wrap(jax.vmap(partial(_act_as_fitted, model)))(params, people)
    states = jax.vmap(jax.vmap(shown, (None, 0, 0)))(params, state, people.trial)
    return Curves(outputs, variance, states)


def _act_as_fitted(model: Model, params: Values, person: TrialArrays) -> tuple[Any, Any, Values]:
    """With the random effects that the person's responses make likeliest, and their doubt."""
    if model.explores:
        return _expect_each_trial(model, params, person)
    if not model.random_effects:
        outputs, states = act(model, params, person)
        return outputs, None, states

    effects, among = _first_effects(model, params, person)
    (outputs, states), change = jax.linearize(partial(act, model, params, person, None), effects)
    slopes = blocks.columns_through(lambda v: change(v)[0], blocks.identity(effects))
    spread = blocks.columns_through(lambda v: change(v)[0], among)
    return outputs, sum((slopes[n] * spread[n]).sum(axis=-1) for n in effects), states


def _first_effects(model: Model, params: Values, person: TrialArrays) -> kalman.Belief:
    """The random effects as they began, given all trials. They may wander, so copies are kept."""
    copies = {f"{name} at first": name for name in model.random_effects}

    def own(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda p, state, *rest: function(p, {n: state[n] for n in first}, *rest)

    def update(p: Values, state: Values, *rest: Any) -> Values:
        return {**own(model.update)(p, state, *rest), **{copy: state[copy] for copy in copies}}

    def one_trial(belief: kalman.Belief, now: TrialArrays) -> tuple[kalman.Belief, None]:
        return kalman.step(keeping, params, belief, now)[0], None

    first, covariance = kalman.start(model, params)
    keeping = replace(model, output=own(model.output), update=update, spread=own(model.spread_of))
    keeping = replace(keeping, intended=own(partial(intend, model)))
    origins = {name: name for name in first} | copies
    state: Values = {name: first[origin] for name, origin in origins.items()}
    covariance = blocks.mirrored(covariance)
    covariance = {i: {j: covariance[origins[i]][origins[j]] for j in origins} for i in origins}
    state, covariance = jax.lax.scan(one_trial, (state, blocks.upper(covariance)), person)[0]
    covariance = blocks.mirrored(covariance)
    among = {copies[i]: {copies[j]: covariance[i][j] for j in copies} for i in copies}
    return {name: state[copy] for copy, name in copies.items()}, among


def _expect_each_trial(model: Model, params: Values, person: TrialArrays) -> tuple[Any, ...]:
    """Without noise an explorer would never move, so it follows the person's own trials."""

    def one_trial(belief: kalman.Belief, now: TrialArrays) -> tuple[kalman.Belief, Any]:
        following, prediction = kalman.step(model, params, belief, now)
        return following, (jnp.stack(prediction.mean), None, belief[0])

    return jax.lax.scan(one_trial, kalman.start(model, params), person)[1]


def _predictions(
    wrap: Wrap, model: Model, params: Values, people: TrialArrays, seed: Any, particles: int
) -> Prediction:
    start, step, is_noisy = filter_for(model)

    def predict(params: Values, person: TrialArrays, key: Any) -> Prediction:
        belief = start(model, params, key, particles) if is_noisy else start(model, params)
        return jax.lax.scan(partial(step, model, params), belief, person)[1]

    keys = jax.random.split(jax.random.key(seed), len(people.real))
    if model.is_random:  # one at a time, since side by side both branches of a choice are computed
        by_output = jax.lax.map(lambda one: predict(*one), (params, people, keys))
    else:
        by_output = wrap(jax.vmap(predict))(params, people, keys)
    mean, variance, logp = (jnp.stack(field, axis=-1) for field in by_output[:3])
    tails = by_output.tails and jax.tree.map(lambda *x: jnp.stack(x, axis=-1), *by_output.tails)
    return Prediction(mean, variance, logp, tails)


@lru_cache(maxsize=128)
def _runner(model: Model, function: Callable[..., Any], *settings: int) -> Compiled:
    def run(wrap: Wrap, values: Any, person: TrialArrays, *more: Any) -> Any:
        ready = jax.vmap(partial(set_up, model), (0, None))(values, person)
        return function(wrap, model, *ready, *more, *settings)

    return Compiled(run, model, fast=not filter_for(model).is_noisy)


@lru_cache(maxsize=64)
def _sampler(model: Model) -> Compiled:
    def sample(_: Wrap, values: Any, person: TrialArrays, seed: Any, part: Any) -> Any:
        key = jax.random.fold_in(jax.random.key(seed), part)
        return runs.simulate(model, *set_up(model, values, person), key)

    return Compiled(sample, model, fast=False)


@lru_cache(maxsize=64)
def _simulator(model: Model) -> Compiled:
    def respond(params: Values, person: TrialArrays, draws: Draws) -> Any:
        planning = dict(draws.planning)
        effects = {name: planning.pop(name)[0] for name in model.random_effects}
        return act(model, params, person, Draws(planning, draws.execution), effects)[0]

    def simulate(wrap: Wrap, values: Any, person: TrialArrays, draws: Draws) -> Any:
        return wrap(jax.vmap(respond, (None, None, 0)))(*set_up(model, values, person), draws)

    # As one kernel, XLA rejects some of these loops and prints its stack trace.
    return Compiled(simulate, model, fast=False)
