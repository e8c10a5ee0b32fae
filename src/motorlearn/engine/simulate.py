"""A learner going through one person's trials, on its own errors."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr

from motorlearn.engine import blocks
from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.noise import OUTLIER_SD
from motorlearn.models import Model, Trial, Values
from motorlearn.models.trial import DRIVE_FACTOR, NORMAL


class Draws(NamedTuple):
    """Standard normal noise."""

    planning: Values
    execution: Any  # the last axis is the output; with habits, twice, to choose the outliers too


def prepare(model: Model, params: Values, trials: Trial) -> Any:
    return model.prepare(params, trials) if model.prepare else None


def first_state(model: Model, params: Values) -> Values:
    return blocks.as_arrays(model.start(params))


@lru_cache(maxsize=256)
def state_sizes(model: Model) -> tuple[int, ...]:
    with jax.enable_x64(True):
        state = jax.eval_shape(model.start, dict.fromkeys(model.parameter_names, 1.0))
    return tuple(part.size for part in state.values())


def no_noise(model: Model, params: Values) -> dict[str, Any]:
    like = (model.noise_like or model.start)(params)
    return jax.tree.map(jnp.zeros_like, blocks.as_arrays(like))


def plan(model: Model, params: Values, state: Values, trial: Trial) -> tuple[Any, ...]:
    """The outputs before their noise. `params` are those in force on the trial, here and below."""
    outputs = model.outputs_of(params, state, trial)
    first, *others = (jnp.asarray(outputs[name], dtype=float) for name in model.outputs)
    return first + params.get("bias", 0.0), *others


def intend(model: Model, params: Values, state: Values, trial: Trial) -> Values:
    return model.intended(params, state, trial) if model.intended else {}


def learn(
    model: Model,
    params: Values,
    state: Values,
    now: TrialArrays,
    outputs: Any,
    noise: Values,
    intended: Values | None = None,
) -> Values:
    """The next state, after a trial with these outputs."""
    done = dict(zip(model.outputs, outputs, strict=True))
    intended = intended or intend(model, params, state, now.trial)
    trial = now.trial.with_columns({**done, **intended, NORMAL: now.normal})
    usual = now.error(outputs[0], params.get(DRIVE_FACTOR, 1.0))
    error = model.error_of(params, usual, trial)
    return blocks.as_arrays(model.update(params, state, error, trial, noise))


def act_once(
    model: Model, params: Values, state: Values, now: TrialArrays, draws: Draws | None = None
) -> tuple[Values, tuple[Any, ...]]:
    """The next state, and this trial's outputs. Without `draws`, there is no noise."""
    noise, params = no_noise(model, params), model.in_force(params, now.trial)
    outputs = plan(model, params, state, now.trial)
    if draws is not None:
        size = 1.0 if model.is_random else params["planning_sd"]
        noise = jax.tree.map(lambda draw: size * draw, dict(draws.planning))
        sds = model.noise_sds(params, now.trial)
        if model.spread:
            variances, outlier_share = model.spread(params, state, now.trial)
            widths = jnp.where(ndtr(draws.execution[len(sds) :]) < outlier_share, OUTLIER_SD, 1)
            sds = [widths[n] * jnp.sqrt(variance) for n, variance in enumerate(variances)]
        outputs = tuple(y + sds[n] * draws.execution[n] for n, y in enumerate(outputs))
    return learn(model, params, state, now, outputs, noise), outputs


def act(
    model: Model, params: Values, person: TrialArrays, draws: Any = None, effects: Any = None
) -> tuple[Any, Values]:
    """The outputs as (trial, output), and the state before each trial.

    `effects` has the person's values of the model's random effects, which are otherwise 0.
    """

    def one_trial(state: Values, inputs: tuple[TrialArrays, Any]) -> tuple[Values, Any]:
        following, outputs = act_once(model, params, state, *inputs)
        return following, (outputs, state)

    first: Values = {**first_state(model, params), **(effects or {})}
    outputs, states = jax.lax.scan(one_trial, first, (person, draws))[1]
    return jnp.stack(outputs, axis=-1), states


def draw_noise(model: Model, seed: Any, repeats: int, trials: int) -> Draws:
    """Arrays of (repeat, trial, ...).

    A person's random effects are among the planning noise, in the row of their first trial.
    With one repeat, a longer schedule has the same noise on the trials that both share.
    """
    like = _noise_shapes(model)
    own = [name for name in like if name not in model.random_effects]
    count = len(model.outputs) * (2 if model.spread else 1)
    streams = np.random.default_rng(seed).spawn(len(like) + count)
    execution = [streams.pop(len(own)), *streams[len(like) :]]
    return Draws(
        {
            name: stream.standard_normal((repeats, trials, *like[name]))
            for name, stream in zip([*own, *model.random_effects], streams, strict=False)
        },
        np.stack([stream.standard_normal((repeats, trials)) for stream in execution], axis=-1),
    )


@lru_cache(maxsize=256)
def _noise_shapes(model: Model) -> dict[str, tuple[int, ...]]:
    with jax.enable_x64(True):
        params = dict.fromkeys(model.parameter_names, 1.0)
        like = jax.eval_shape(partial(no_noise, model), params)
        like |= {name: jax.eval_shape(model.start, params)[name] for name in model.random_effects}
    return {name: part.shape for name, part in like.items()}
