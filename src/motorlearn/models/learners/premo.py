"""Proprioceptive re-alignment (PReMo; Tsay et al. 2022). For degrees only.

The cursor shifts where the hand is felt, by a limited amount, and the learner moves the felt hand
towards its goal. With h the hand and v = -error the cursor, both from where the target first was:

shift = clip(shift_share·(cursor_weight·v - hand_weight·h), ±max_shift)
        or, without feedback, shift_retention·(the last shift)
felt = hand_weight·h + shift
memory' = retention·memory + felt_rate·(jump_weight·target_jump - felt) + noise

Hands show only the products of `felt_rate` with the weights and `max_shift`, so it is held at 1.
The goal is where the reach was aimed, so a jump of the target teaches nothing unless `jump_weight`
is freed; that term is ours.

The equations were read in the paper, and not checked against the authors' code. The paper's shift
of the seen target is left out, and it has no `retention`. The defaults, and the dropping of the
shift without feedback, are from another group's implementation (ZhaoranZhang/PEAmodel on GitHub).
"""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp

from motorlearn.models.learners.single_rate import output
from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter, rate, retention
from motorlearn.models.part import OF_THE_ERROR
from motorlearn.models.trial import Trial

# The rate that goes with the published weights, which the defaults take in.
PUBLISHED_RATE = 0.3774


def start(p: Values) -> Values:
    return {"memory": 0.0, "shift": 0.0}


def noise_like(p: Values) -> Values:
    return {"memory": 0.0}


def sensed(p: Values, usual: Any, trial: Trial) -> Any:
    """The shift that the cursor causes, and how far from the goal the hand is felt without it."""
    hand = p["hand_weight"] * trial.response
    shift = p["shift_share"] * (-p["cursor_weight"] * usual - hand)
    shift = jnp.clip(shift, -p["max_shift"], p["max_shift"])
    return jnp.stack([shift, hand - p["jump_weight"] * trial.target_jump])


def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    shift = jnp.where(trial.feedback, error[0], p["shift_retention"] * state["shift"])
    memory = p["retention"] * state["memory"] - p["felt_rate"] * (error[1] + shift)
    return {"memory": memory + noise["memory"], "shift": shift}


def _weight(name: str, published: float, meaning: str) -> Parameter:
    value = PUBLISHED_RATE * published
    return replace(rate(name, (value / 2, value * 2)), default=value, meaning=meaning)


def _held(name: str, value: float, meaning: str, lower: float = 0) -> Parameter:
    return Parameter(name, lower, 1, (0.1, 0.9), default=value, held=True, meaning=meaning)


MAX_SHIFT = Parameter(
    "max_shift",
    0.01,
    100,
    (0.4, 1.6),
    "log",
    "deg",
    default=PUBLISHED_RATE * 2.0756,
    meaning="largest shift of the felt hand",
)

premo = Model(
    "premo",
    (
        _weight("hand_weight", 0.1424, "weight of proprioception against the aim"),
        _weight("cursor_weight", 0.4361, "weight of vision against the aim"),
        MAX_SHIFT,
        _held("shift_share", 0.7238, "share of their conflict that shifts the felt hand"),
        _held("felt_rate", 1, "share of the felt error learned"),
        replace(retention(), default=1, held=True),
        _held("shift_retention", 0, "share of the shift kept without feedback"),
        _held("jump_weight", 0, "share of a target jump that moves the goal", lower=-1),
    ),
    start,
    output,
    update,
    noise_like=noise_like,
    error=sensed,
    memories=("memory",),
    refuses=dict.fromkeys(OF_THE_ERROR, "it has its own account of how an error is sensed"),
    reads=("target_jump",),
    optional={"target_jump": 0},
    summary="One memory moves the felt hand, which the cursor shifts, to the goal (in degrees).",
    source="Tsay JS, Kim H, Haith AM, Ivry RB (2022). Understanding implicit sensorimotor "
    "adaptation as a process of proprioceptive re-alignment. eLife 11:e76639.",
)
