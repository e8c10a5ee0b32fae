"""The virtual participant: a learner drives the arm, and learns from the errors that it makes."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from motorlearn.engine import blocks
from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.compile import Compiled, Wrap
from motorlearn.engine.evaluate import set_up
from motorlearn.engine.simulate import draw_noise, plan
from motorlearn.errors import InputError
from motorlearn.models import Model, Values
from motorlearn.planning.participant.arm import Arm, Motion, Reach, Robot, Timing, move, timing
from motorlearn.trials.names import READ_WITH

# Seconds from the first sample to the planned movement.
DELAYS = (0.15, 0.25)
# What a schedule may hold that describes another recording, or would be taken for a sample.
NOT_CARRIED = ["response", "excluded", "exclusion_reason", "time", "x", "y", "force_x", "force_y"]
NOT_CARRIED += [READ_WITH]


@dataclass(frozen=True)
class Setup:
    arm: Arm
    robot: Robot
    rotation: bool  # the perturbation turns the cursor, and the robot exerts no force

    @property
    def clock(self) -> Timing:
        return timing(self.arm, self.robot, DELAYS[1])


def record(
    model: Model, values: np.ndarray, schedule: pd.DataFrame, setup: Setup, seed: int
) -> pd.DataFrame:
    """A row per sample of everyone's reaches, with the start position at the origin."""
    if model.outputs != ("response",):
        raise InputError(
            f"The arm is driven by one response a trial, but {model.name} has the outputs "
            f"{', '.join(model.outputs)}. Choose another model."
        )
    if model.is_random:
        raise InputError(
            f"{model.name} does not learn from the arm's errors. Simulate it without the arm, or "
            "choose another model."
        )
    if model.explores:
        raise InputError(
            f"The arm's robot gives no rewards, from which {model.name} learns. Simulate it "
            "without the arm, or choose another model."
        )
    people = to_arrays(model, schedule, layout_of(schedule))
    length = people.real.shape[1]
    targets, which = np.unique(people.trial.target, return_inverse=True)
    yields = np.asarray(_calibration(setup)(targets))[which].reshape(people.real.shape)
    responses, recorded = [], []
    for n, real in enumerate(people.real):
        # The learner's noise is that of `simulate` with the same seed.
        draws = jax.tree.map(lambda draw: draw[0], draw_noise(model, [seed, n], 1, length))
        body, sensors = np.random.default_rng([seed, n, 1]).spawn(2)
        variation = _variation(setup, body, length)
        response, motion = _learning(model, setup)(
            values, people.take(n), draws, variation, yields[n]
        )
        responses.append(np.asarray(response)[real])
        recorded.append(_sensed(setup.robot, motion, real, sensors))
    return _as_samples(schedule, np.concatenate(responses), np.concatenate(recorded), setup)


def _variation(setup: Setup, random: np.random.Generator, trials: int) -> tuple[np.ndarray, ...]:
    arm = setup.arm
    start = setup.robot.start + arm.start_sd * random.standard_normal((trials, 2)).clip(-3, 3)
    duration = arm.duration + arm.duration_sd * random.standard_normal(trials).clip(-3, 3)
    return start, random.uniform(*DELAYS, trials), duration


def _at_peak_speed(motion: Motion, reach: Reach, setup: Setup) -> tuple[Any, Any]:
    """How far the hand is along the line to the target, and counter-clockwise of it."""
    outward = jnp.arange(setup.clock.samples) < setup.clock.release * setup.robot.rate
    speed = jnp.hypot(*motion.velocity.T) * outward
    peak = jnp.argmax(speed)
    before, top, after = jax.lax.dynamic_slice_in_dim(speed, peak - 1, 3)
    late = (after - before) / (2 * (2 * top - before - after))  # the parabola's vertex
    x, y = motion.position[peak] + motion.velocity[peak] * late / setup.robot.rate - reach.start
    cos, sin = jnp.cos(reach.target), jnp.sin(reach.target)
    return x * cos + y * sin, y * cos - x * sin


@lru_cache(maxsize=16)
def _calibration(setup: Setup) -> Compiled:
    """Per target, the metres by which the hand yields to a whole field that it did not expect."""

    def displacement(target: Any, field: float) -> Any:
        angle, start = jnp.radians(target), jnp.array(setup.robot.start)
        reach = Reach(angle, angle, start, DELAYS[0], setup.arm.duration, field)
        return _at_peak_speed(move(setup.arm, setup.robot, setup.clock, reach), reach, setup)[1]

    def yields(wrap: Wrap, targets: Any) -> Any:
        both = jax.vmap(jax.vmap(displacement, (0, None)), (None, 0))
        against, along = wrap(both)(targets, jnp.array([-0.5, 0.5]))
        return against - along

    return Compiled(yields)


@lru_cache(maxsize=32)
def _learning(model: Model, setup: Setup) -> Compiled:
    def one_trial(params: Values, state: Values, inputs: Any) -> tuple[Values, Any]:
        now, (planning, execution), (start, delay, duration), yields = inputs
        params = model.in_force(params, now.trial)
        response = (
            plan(model, params, state, now.trial)[0]
            + model.noise_sds(params, now.trial)[0] * execution[0]
        )
        target = jnp.radians(now.trial.target)
        reach = Reach(target, target, start, delay, duration)
        if setup.rotation:
            reach = reach._replace(aim=target + jnp.radians(response))
        else:
            channel = now.trial.feedback * (1 - now.normal)
            reach = reach._replace(field=now.normal * now.drive, expected=response, channel=channel)
        motion = move(setup.arm, setup.robot, setup.clock, reach)
        along, across = _at_peak_speed(motion, reach, setup)
        if setup.rotation:
            error = now.error(jnp.degrees(jnp.arctan2(across, along)))
        else:
            error = jnp.where(now.normal > 0, -across / yields, now.drive)
        noise = jax.tree.map(lambda draw: params["planning_sd"] * draw, planning)
        trial = now.trial.with_columns({"response": response})
        following = model.update(params, state, model.error_of(params, error, trial), trial, noise)
        return blocks.as_arrays(following), (response, motion)

    def every_trial(params: Values, *inputs: Any) -> Any:
        first = blocks.as_arrays(model.start(params))
        return jax.lax.scan(partial(one_trial, params), first, inputs)[1]

    def run(wrap: Wrap, values: Any, person: TrialArrays, *others: Any) -> Any:
        return wrap(every_trial)(*set_up(model, values, person), *others)

    return Compiled(run, model)


def _sensed(
    robot: Robot, motion: Motion, real: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """(trial, sample, [x, y, force_x, force_y]), to the micrometre and the millinewton."""
    position, force = np.asarray(motion.position)[real], np.asarray(motion.force)[real]
    position += random.normal(0, robot.position_sd, position.shape) - robot.start
    force += random.normal(0, robot.force_sd, force.shape)
    return np.concatenate([position.round(6), force.round(3)], axis=2) + 0.0


def _as_samples(
    schedule: pd.DataFrame, responses: np.ndarray, recorded: np.ndarray, setup: Setup
) -> pd.DataFrame:
    trials, samples, _ = recorded.shape
    known = schedule.drop(columns=NOT_CARRIED, errors="ignore")
    known = known.assign(true_response=responses.round(6), simulated=True)
    known = known.astype(dict.fromkeys(known.select_dtypes(["str", object]), "category"))
    table = known.iloc[np.repeat(np.arange(trials), samples)].reset_index(drop=True)
    table["time"] = np.tile((np.arange(samples) / setup.robot.rate).round(6), trials)
    names = ["x", "y"] if setup.rotation else ["x", "y", "force_x", "force_y"]
    for n, name in enumerate(names):
        table[name] = recorded[..., n].ravel()
    first = ["subject", "trial", "target", "time", *names]
    return table[first + [column for column in table if column not in first]]
