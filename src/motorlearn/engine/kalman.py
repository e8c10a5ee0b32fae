"""An extended Kalman filter over a learner's state. It is exact for a linear learner."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from motorlearn.engine import blocks
from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.noise import OUTLIER_SD, Mixture, Prediction, log_density
from motorlearn.engine.simulate import first_state, intend, learn, no_noise, plan
from motorlearn.models import Model, Values

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
WEIGHTS = WEIGHTS / WEIGHTS.sum()

# What we believe of the state: its mean, and the upper triangle of its covariance.
Belief = tuple[Values, blocks.Matrix]
# A state together with a trial's outputs.
Joint = tuple[Values, tuple[Any, ...]]


class Innovation(NamedTuple):
    """The part of an output that the outputs before it do not predict."""

    gain: Joint  # what one unit of it says of the state and the outputs
    variance: Any
    unseen: Any  # its variance if it was not measured and 0 if it was; None if it never counts so


def start(model: Model, params: Values) -> Belief:
    state = first_state(model, params)
    covariance = jax.tree.map(jnp.zeros_like, blocks.outer(state, state))
    for name in model.random_effects:
        covariance[name][name] = blocks.identity(state)[name][name]
    return state, blocks.upper(covariance)


def step(
    model: Model, params: Values, belief: Belief, now: TrialArrays
) -> tuple[Belief, Prediction]:
    """Predict a trial's outputs, condition on those that were measured, and let the learner learn.

    An innovation moves the next state twice: it reveals something of the present state, and it
    changes the error. One that was not measured still taught the learner, so the variance of that
    move is added to the covariance.
    """
    silence, params = no_noise(model, params), model.in_force(params, now.trial)
    covariance = blocks.mirrored(belief[1])
    (state, outputs), innovations, prediction = condition(model, params, belief[0], covariance, now)

    def update(state: Values, outputs: Any, noise: Values = silence) -> Values:
        return learn(model, params, state, now, outputs, noise)

    # The states at different targets meet only in what was intended. With that as a state of its
    # own, no entry of the next covariance needs more than one entry of this one's large blocks.
    intended, read = jax.linearize(lambda x: intend(model, params, x, now.trial), state)

    def from_both(both: Values) -> Values:
        own, meant = ({name: both[name] for name in part} for part in (state, intended))
        return learn(model, params, own, now, outputs, silence, meant)

    following, transition = jax.linearize(from_both, {**state, **intended})
    covariance = blocks.extended(covariance, read)
    _, from_noise = jax.linearize(lambda noise: update(state, outputs, noise), silence)
    planning = blocks.sandwich(from_noise, blocks.identity(silence))
    covariance = add(blocks.sandwich(transition, covariance), params["planning_sd"] ** 2, planning)
    mean = following
    for gain, variance, unseen in innovations:
        revealed = transition({**gain[0], **read(gain[0])})
        covariance = add_outer(covariance, -variance, revealed)
        if unseen is None:
            continue
        if model.linear:
            taught = jax.jvp(lambda y: update(state, y), (outputs,), (gain[1],))[1]
            moved = jax.tree.map(jnp.add, revealed, taught)
            covariance = add_outer(covariance, unseen, moved)
        else:
            averaged, spread = _moments_over(
                lambda size, gain=gain: update(*add((state, outputs), size, gain)),
                jnp.sqrt(unseen),
            )
            mean = jax.tree.map(lambda x, new, old: x + (new - old), mean, averaged, following)
            covariance = jax.tree.map(jnp.add, covariance, spread)
    return (mean, blocks.upper(covariance)), prediction


def condition(
    model: Model, params: Values, state: Values, covariance: blocks.Matrix, now: TrialArrays
) -> tuple[Joint, list[Innovation], Prediction]:
    """The state and outputs that the measured outputs make likeliest, taken one at a time.

    The measured outputs must come first, but differ from trial to trial. So the outputs are gone
    through twice: forwards for those that were measured, and back for those that were not.
    """
    expected, read_out = jax.linearize(lambda x: plan(model, params, x, now.trial), state)
    joint: Joint = (state, expected)
    # For each output, its covariance with the state and with the outputs.
    columns: list[Joint] = []
    # Without the barrier, XLA would add up the whole matrix again for the variance, slowly.
    crossed = jax.tree.map(
        jax.lax.optimization_barrier, blocks.columns_through(read_out, covariance)
    )
    noises, outlier_share = model.spread_of(params, state, now.trial)
    for n, noise in enumerate(noises):
        with_state = {name: by_output[n] for name, by_output in crossed.items()}
        among = read_out(with_state)
        columns.append((with_state, (*among[:n], among[n] + noise, *among[n + 1 :])))

    def take_out(n: int, weight: Any) -> tuple[Joint, Any]:
        """The gain and variance of output n, which is known from here on if `weight` is 1."""
        among = columns[n][1]
        # An output that was taken out before has no variance left to divide by.
        variance = among[n] if weight is None else jnp.where(weight, among[n], 1.0)
        gain = jax.tree.map(lambda part: part * (1 / variance), columns[n])
        gain = (gain[0], (*gain[1][:n], jnp.ones(()), *gain[1][n + 1 :]))
        shares = [-part if weight is None else -weight * part for part in among]
        columns[:] = [add(c, share, gain) for c, share in zip(columns, shares, strict=True)]
        return gain, variance if weight is None else weight * variance

    last, innovations, predicted, tails = len(columns) - 1, [], [], []
    for n in range(last + 1):
        measured, mean, variance = now.measured[n], joint[1][n], columns[n][1][n]
        residual = measured * (now.observed[n] - mean)
        if outlier_share is None:
            logp, known = log_density(residual, variance), 1.0
        else:
            # The posteriors of a usual trial and of an outlier are merged into one normal. It is
            # that of their expected precision, less sure by how far they disagree.
            wide = variance + (OUTLIER_SD**2 - 1) * noises[n]
            tails.append(Mixture(variance, wide, outlier_share + jnp.zeros_like(wide)))
            logp = tails[n].log_density(residual)
            precision, disagreement = tails[n].precision(residual)
            variance, among = tails[n].variance, columns[n][1]
            effective = jnp.where(measured, 1 / precision, variance)
            columns[n] = (columns[n][0], (*among[:n], effective, *among[n + 1 :]))
            known = 1 - disagreement * effective
        predicted.append((mean, variance, measured * logp))
        # The last output is where the way turns, so it is taken out once for both cases.
        gain, taken = take_out(n, None if n == last else measured)
        unseen = (1 - measured) * taken if n == last else None
        innovations.append(Innovation(gain, known * taken, unseen))
        joint = add(joint, residual, gain)
    for n in reversed(range(last)):
        gain, taken = take_out(n, 1 - now.measured[n])
        innovations.append(Innovation(gain, taken, taken))
    prediction = Prediction(*zip(*predicted, strict=True))
    return joint, innovations, prediction._replace(tails=tuple(tails) or None)


def add(tree: Any, factor: Any, other: Any) -> Any:
    return jax.tree.map(lambda one, two: one + factor * two, tree, other)


def add_outer(matrix: blocks.Matrix, factor: Any, vector: Values) -> blocks.Matrix:
    scaled = jax.tree.map(lambda part: factor * part, vector)
    return jax.tree.map(jnp.add, matrix, blocks.outer(scaled, vector))


def _moments_over(function: Callable[..., Values], sd: Any) -> Belief:
    """The mean and covariance of a function of a normal innovation, by Gauss-Hermite quadrature.

    A tangent would do badly here: a learner's response to error bends within one SD of it.
    """

    def averaged(*parts: Any) -> Any:
        return sum(weight * part for weight, part in zip(WEIGHTS, parts, strict=True))

    outcomes = [function(node * sd) for node in NODES]
    mean = jax.tree.map(averaged, *outcomes)
    deviations = [jax.tree.map(jnp.subtract, outcome, mean) for outcome in outcomes]
    return mean, jax.tree.map(averaged, *(blocks.outer(part, part) for part in deviations))
