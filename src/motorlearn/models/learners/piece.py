"""Parsing of internal and external causes of error (PIECE; Kim et al. 2025). For degrees only.

The learner corrects a rotation as far as it believes that there was one, and ignores the error
that its own noise made. With h the hand, v = -error the cursor, r = v - h the rotation, and N a
normal density with a mean and a variance:

σv = cursor_sd + cursor_slope·|v|
s² = 1/(1/execution_sd² + 1/combined_sd²);  m = s²·(bias/execution_sd² + h/combined_sd²)
L0 = N(v; m, s² + σv²);  L1 = N(v; m, s² + σv² + perturbation_sd²)
correction' = -r·L1/(L0 + L1)·perturbation_sd²/(perturbation_sd² + σv²), or 0 without feedback
baseline' = baseline_retention·baseline + noise
output = correction + baseline

A jump of the target moves neither the hand nor the cursor, and teaches nothing.

This closed form reproduces the authors' running code (ccmlab-ubc/ige-ege on GitHub), which
integrates on a grid. They fix `execution_sd` beforehand, and we fit it. They have no clamps, for
which r = v - h is our reading. The baseline is ours too, and learns nothing. Real hands wander, and
without it a rival would win merely because planning noise stays in its memory.
"""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
from jax.nn import sigmoid

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import BIAS, Parameter, retention
from motorlearn.models.part import OF_THE_ERROR
from motorlearn.models.trial import Trial


def start(p: Values) -> Values:
    return {"correction": 0.0, "baseline": 0.0}


def noise_like(p: Values) -> Values:
    return {"baseline": 0.0}


def output(p: Values, state: Values, trial: Trial) -> Any:
    return state["correction"] + state["baseline"]


def correction(p: Values, usual: Any, trial: Trial) -> Any:
    hand, cursor = trial.response, -usual
    visual = (p["cursor_sd"] + p["cursor_slope"] * abs(cursor)) ** 2
    trust = p["execution_sd"] ** 2 / (p["execution_sd"] ** 2 + p["combined_sd"] ** 2)
    surprise = cursor - (p["bias"] + trust * (hand - p["bias"]))
    plain, rotations = trust * p["combined_sd"] ** 2 + visual, p["perturbation_sd"] ** 2
    rotated = plain + rotations
    log_odds = 0.5 * (jnp.log(plain / rotated) + surprise**2 * (1 / plain - 1 / rotated))
    return trial.feedback * (hand - cursor) * sigmoid(log_odds) * rotations / (rotations + visual)


def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    baseline = p["baseline_retention"] * state["baseline"] + noise["baseline"]
    return {"correction": error, "baseline": baseline}


def _sd(name: str, value: float, meaning: str, unit: str = "deg", held: bool = True) -> Parameter:
    typical = (value / 1.5, value * 1.5)
    return Parameter(name, value / 30, value * 30, typical, "log", unit, None, value, held, meaning)


piece = Model(
    "piece",
    (
        _sd("perturbation_sd", 5, "size of the rotations that it expects", held=False),
        _sd("combined_sd", 0.2, "uncertainty of the felt and predicted hand"),
        _sd("cursor_sd", 1.179, "uncertainty of a cursor on target"),
        _sd("cursor_slope", 0.384, "its growth per degree of error", unit=""),
        replace(retention("baseline_retention"), meaning="share of the planning noise kept"),
        # It is where the learner expects its hand, and no learning ever makes up for it.
        replace(BIAS, held=False),
    ),
    start,
    output,
    update,
    noise_like=noise_like,
    error=correction,
    memories=("correction",),
    refuses=dict.fromkeys(OF_THE_ERROR, "it has its own account of how an error is sensed"),
    summary="The next reach alone corrects the part of an error that seems external (in degrees).",
    source="Kim HE et al. (2025). A Bayesian decision-making model of implicit motor learning from "
    "internal and external errors. bioRxiv 2025.01.30.635749.",
)
