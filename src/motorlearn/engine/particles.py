"""A particle filter, which becomes exact for any learner as the particles grow many.

Each particle draws the outputs that were not measured, since the learner learned from those too.
Given all outputs, most learners are linear in their noise. A Kalman filter in each particle then
integrates out that noise and the random effects (Rao-Blackwellisation). So measured trials add
little Monte Carlo error, and constant biases do not collapse. Otherwise the noise is drawn too.

With habits, the Kalman filters' covariances would differ a little between particles. All are given
that of the first, and what they learn is taken to be linear in the biases.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree

from motorlearn.engine import blocks, kalman
from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.dependence import NONLINEAR, VARIABLE, reaching
from motorlearn.engine.noise import Mixture, Prediction
from motorlearn.engine.simulate import learn, no_noise, plan
from motorlearn.errors import InputError
from motorlearn.models import Model, Values

# The means of equally weighted particles, the covariance that they share, and a random key.
Belief = tuple[Values, blocks.Matrix, Any]


def start(model: Model, params: Values, key: Any, count: int) -> Belief:
    state, covariance = kalman.start(model, params)
    return jax.vmap(lambda: state, axis_size=count)(), covariance, key


def step(model: Model, params: Values, belief: Belief, now: TrialArrays) -> tuple[Belief, Any]:
    """Weigh the particles by the measured outputs, resample, draw the rest, and let each learn."""
    means, covariance, key = belief
    silence, in_force = no_noise(model, params), model.in_force(params, now.trial)
    some = jax.tree.map(lambda part: part[0], means)
    draws_noise = not _is_linear_in(silence, model, in_force, some, now, silence)
    must_be_linear = draws_noise and not model.spread
    if must_be_linear and not _is_linear_in({}, model, in_force, some, now, silence):
        raise InputError("particles need random effects that act linearly. Use filter='kalman'.")
    flat, unravel = ravel_pytree((jnp.zeros(len(model.outputs)), silence))

    def condition(state: Values) -> Any:
        return kalman.condition(model, in_force, state, blocks.mirrored(covariance), now)

    def advance(joint: kalman.Joint, innovations: Any, draws: Any) -> kalman.Joint:
        sizes, noise = unravel(draws)
        for n, each in enumerate(each for each in innovations if each.unseen is not None):
            joint = kalman.add(joint, jnp.sqrt(each.unseen) * sizes[n], each.gain)
        noise = kalman.add(silence, in_force["planning_sd"], noise) if draws_noise else silence
        return learn(model, in_force, joint[0], now, joint[1], noise), joint[1]

    joint, innovations, predictions = jax.vmap(condition)(means)
    prediction, weights = _mixed(predictions)
    count, (key, for_resampling, for_noise) = len(weights), jax.random.split(key, 3)

    def resampled() -> kalman.Joint:  # systematically
        places = (jnp.arange(count) + jax.random.uniform(for_resampling)) / count
        kept = jnp.searchsorted(jnp.cumsum(weights), places).clip(max=count - 1)
        return jax.tree.map(lambda part: part[kept], joint)

    joint = jax.lax.cond(jnp.any(jnp.array(now.measured)), resampled, lambda: joint)
    # Neighbours get opposite noise, which lessens the error.
    half = jax.random.normal(for_noise, (count // 2, len(flat)))
    draws = jnp.stack([half, -half], axis=1).reshape(count, -1)
    means, outputs = jax.vmap(advance)(joint, innovations, draws)

    # To a particle every output is known, and so is any noise that it drew.
    def update(p: Values, state: Values, error: Any, trial: Any, noise: Values) -> Values:
        return model.update(p, state, error, trial, silence if draws_noise else noise)

    known = now._replace(observed=[y[0] for y in outputs], measured=(1.0,) * len(outputs))
    linear = replace(model, update=update, linear=True)
    covariance = kalman.step(linear, params, (some, covariance), known)[0][1]
    return (means, covariance, key), prediction


def _mixed(particles: Prediction) -> tuple[Prediction, Any]:
    """The particles' prediction together, and their weights after all the measured outputs."""
    weights, outputs, tails = jnp.full_like(particles.mean[0], 1 / len(particles.mean[0])), [], []
    for n, (means, variances, logps) in enumerate(zip(*particles[:3], strict=True)):
        mean = (weights * means).sum()
        between = (weights * (means - mean) ** 2).sum()
        if particles.tails:
            usual, wide, share = ((weights * part).sum() for part in particles.tails[n])
            tails.append(Mixture(usual + between, wide + between, share))
        variance = (weights * variances).sum() + between
        weights = weights * jnp.exp(logps - logps.max())
        outputs.append((mean, variance, logps.max() + jnp.log(weights.sum())))
        weights = weights / weights.sum()
    return Prediction(*zip(*outputs, strict=True))._replace(tails=tuple(tails) or None), weights


def _is_linear_in(
    noise: Values, model: Model, params: Values, state: Values, now: TrialArrays, silence: Values
) -> bool:
    """In this noise, the random effects and the states they reach; with one slope for all."""

    def trial(own: Any, others: Any, params: Values, now: TrialArrays) -> tuple[Values, Any]:
        state, noise, outputs = others[0] | own[0], others[1] | own[1], others[2]
        following = learn(model, params, state, now, outputs, noise)
        return following, plan(model, params, state, now.trial)

    def slopes(direction: Any, own: Any, *rest: Any) -> Any:
        return jax.jvp(lambda own: trial(own, *rest), (own,), (direction,))[1]

    def is_reached(name: str) -> bool:
        return VARIABLE in reaching(lambda *a: trial(*a)[0][name], (own, *rest), labels)

    own, labels = ({n: state[n] for n in model.random_effects}, noise), (VARIABLE, "", "", "")
    rest = ((state, silence, (0.0,) * len(model.outputs)), params, now)
    while more := {n: state[n] for n in state if n not in own[0] and is_reached(n)}:
        own[0].update(more)
    bending = reaching(slopes, (own, own, *rest), ("", "particle", "particle", "", ""))
    return NONLINEAR not in reaching(trial, (own, *rest), labels) and "particle" not in bending
