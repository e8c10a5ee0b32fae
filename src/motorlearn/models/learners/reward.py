"""Learners that are told only of success, and repeat what was rewarded.

response = memory + exploration + execution noise
memory'  = retention·memory + reward·(what is kept) + planning noise

                   exploration has `exploration_sd`   what is kept
reward             after a miss, and is otherwise 0   rate·(exploration + execution noise)
reward-roth        after a miss, and is otherwise 0   rate·exploration
reward-therrien    on every trial                     exploration

A trial with no reward at stake is neither a success nor a miss. The published learners have
retention = 1 and no planning noise. Given the rewards each is linear, so its likelihood is exact.

The equations of `reward` were read in someone else's implementation. Those of the other two, and
the references, are from memory, and were not checked against the articles or the authors' code.
"""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter, rate, retention
from motorlearn.models.trial import Trial

NOT_AT_STAKE = -1
RETENTION = replace(retention(typical=(0.99, 1)), default=1)
RATE = replace(rate(typical=(0.2, 0.8)), meaning="share of a rewarded deviation that is kept")
EXPLORATION_SD = Parameter(
    "exploration_sd", 0, 1e3, (1, 3), "sd", "response", meaning="noise of a search", is_noise=True
)


def start(p: Values) -> Values:
    return {"memory": 0.0, "exploration": 0.0}


def output(p: Values, state: Values, trial: Trial) -> Any:
    return state["memory"] + state["exploration"]


def show(p: Values, state: Values, trial: Trial) -> Values:
    return {"memory": state["memory"]}


def with_unit_noise(p: Values, trial: Trial) -> Values:
    """`update` gets standard normal noise, since the two noises have sizes of their own."""
    return {**p, "planning_sd": 1.0, "drift_sd": p["planning_sd"]}


def reinforced(p: Values, state: Values, kept: Any, trial: Trial, noise: Values) -> Any:
    drift = p["drift_sd"] * noise["memory"]
    return p["retention"] * state["memory"] + (trial.reward == 1) * kept + drift


def after_miss(p: Values, trial: Trial, noise: Values) -> Any:
    return (trial.reward == 0) * p["exploration_sd"] * noise["exploration"]


def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    kept = p["rate"] * (trial.response - p["bias"] - state["memory"])
    memory = reinforced(p, state, kept, trial, noise)
    return {"memory": memory, "exploration": after_miss(p, trial, noise)}


def update_roth(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    memory = reinforced(p, state, p["rate"] * state["exploration"], trial, noise)
    return {"memory": memory, "exploration": after_miss(p, trial, noise)}


def with_one_noise(p: Values, trial: Trial) -> Values:
    """A state could not explore on the first trial, so exploration joins the execution noise."""
    total = jnp.sqrt(p["exploration_sd"] ** 2 + p["execution_sd"] ** 2 + 1e-200)
    return {**with_unit_noise(p, trial), "execution_sd": total, "motor_sd": p["execution_sd"]}


def update_therrien(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    # Given the sum of the two noises, the exploration is normal around its share of that sum.
    ratio = p["exploration_sd"] / p["execution_sd"]
    deviation = trial.response - p["bias"] - state["memory"]
    exploration = ratio**2 * deviation + ratio * p["motor_sd"] * noise["exploration"]
    return {"memory": reinforced(p, state, exploration, trial, noise)}


reward = Model(
    "reward",
    (RETENTION, RATE, EXPLORATION_SD),
    start,
    output,
    update,
    show=show,
    on_trial=with_unit_noise,
    linear=True,
    explores=True,
    memories=("memory",),
    reads=("reward",),
    optional={"reward": NOT_AT_STAKE},
    summary="It explores after a miss, and moves towards any movement that was rewarded.",
    source="Cashaback JGA, Lao CK, Palidis DJ, Coltman SK, McGregor HR, Gribble PL (2019). The "
    "gradient of the reinforcement landscape influences sensorimotor learning. PLoS Comput Biol "
    "15:e1006839.",
)
reward_roth = replace(
    reward,
    name="reward-roth",
    update=update_roth,
    summary="It explores after a miss, and keeps a share of an exploration that was rewarded.",
    source="Roth AM, Calalo JA, Lokesh R, et al. (2023). Reinforcement-based processes actively "
    "regulate motor exploration along redundant solution manifolds. Proc R Soc B 290:20231475.",
)
reward_therrien = replace(
    reward,
    name="reward-therrien",
    parameters=(RETENTION, EXPLORATION_SD),
    start=lambda p: {"memory": 0.0},
    output=lambda p, state, trial: state["memory"],
    update=update_therrien,
    noise_like=start,
    on_trial=with_one_noise,
    summary="It explores on every trial, and keeps all of an exploration that was rewarded.",
    source="Therrien AS, Wolpert DM, Bastian AJ (2016). Effective reinforcement learning following "
    "cerebellar damage requires a balance between exploration and motor noise. Brain 139:101-114.",
)
