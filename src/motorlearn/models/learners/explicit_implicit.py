"""A strategy and an implicit memory, fitted to hands, aims and direct trials together.

response = aim_share·explicit + implicit + noise;  on a direct trial, implicit + noise
aim = explicit + noise (SD report_sd)
explicit' = retention_explicit·explicit + rate_explicit·error + noise (SD explicit_sd)
implicit' = retention_implicit·implicit + rate_implicit·(error + independence·carried out) + noise

The strategy that is carried out is aim_share·explicit. Real aims and direct trials do not add up to
the hand, and without that share the implicit part would have to make up the difference.

The term in `independence` acts only where the strategy was used under normal feedback. At 0 the two
parts compete for one error, and at 1 the implicit part learns from the sensory prediction error
alone; that contrast was read in Albert et al. (2022). The family as a whole is our own synthesis.

In the step form the strategy learns nothing until the perturbed trial `insight`. It then takes up
the share `step` of the error at once. Its noise is the same throughout, so that the step alone
tells this form from the plain one.
"""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
from jax.nn import sigmoid

from motorlearn.models.model import Model, Output, Values
from motorlearn.models.parameter import EXECUTION_SD, PLANNING_SD, Parameter, rate, retention
from motorlearn.models.part import OF_THE_ERROR
from motorlearn.models.trial import DIRECT, Trial

# The step is spread over about this many trials, so that its time has a slope to follow.
STEP_WIDTH = 0.4
AIM_SHARE = Parameter(
    "aim_share",
    0,
    2,
    (0.7, 1.1),
    default=1,
    held=True,
    meaning="share of the reported aim that the hand carries out",
)


def start(p: Values) -> Values:
    return {"explicit": 0.0, "implicit": 0.0}


def carried_out(p: Values, state: Values, trial: Trial) -> Any:
    is_free = 1 - trial.equals("instruction", "direct")
    return is_free * p["aim_share"] * state["explicit"]


def output(p: Values, state: Values, trial: Trial) -> Values:
    return {"response": carried_out(p, state, trial) + state["implicit"], "aim": state["explicit"]}


def with_unit_noise(p: Values, trial: Trial) -> Values:
    """The two parts have noises of their own sizes, so `update` scales them itself."""
    return {**p, "planning_sd": 1.0, "implicit_sd": p["planning_sd"]}


def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    now = {"aware": 1.0, "step": 0.0} | (trial.prepared or {})
    used = trial.equals("feedback", "normal") * carried_out(p, state, trial)
    unexpected = error + trial.teaches * p["independence"] * used
    explicit = p["retention_explicit"] * state["explicit"]
    explicit += (now["aware"] * p["rate_explicit"] + now["step"]) * error
    implicit = p["retention_implicit"] * state["implicit"] + p["rate_implicit"] * unexpected
    return {
        "explicit": explicit + p["explicit_sd"] * noise["explicit"],
        "implicit": implicit + p["implicit_sd"] * noise["implicit"],
    }


def insight(p: Values, trials: Trial) -> Values:
    is_normal = trials.equals("feedback", "normal")
    perturbed = jnp.where(is_normal, trials.perturbation, trials.clamp_error) != 0
    so_far = jnp.cumsum(perturbed)
    aware = (so_far > 0) * sigmoid((so_far + 0.5 - p["insight"]) / STEP_WIDTH)
    before = jnp.concatenate([jnp.zeros(1), aware[:-1]])
    # Shares of what is left of the error, which together take up `step` of it.
    step = p["step"] * (aware - before) / jnp.maximum(1 - p["step"] * before, 1e-6)
    return {"aware": jnp.where(so_far > 0, aware, 1.0), "step": step}


PARAMETERS = (
    retention("retention_explicit", (0.9, 0.995)),
    rate("rate_explicit", (0.1, 0.3)),
    retention("retention_implicit", (0.95, 0.995)),
    rate("rate_implicit", (0.02, 0.1)),
    Parameter(
        "independence", 0, 1, (0, 1), meaning="0: the parts compete; 1: they are independent"
    ),
    replace(PLANNING_SD, name="explicit_sd", meaning="noise in the strategy", is_noise=True),
)
REPORT_SD = replace(EXECUTION_SD, name="report_sd", meaning="noise in a reported aim")
STEP = (
    Parameter("insight", 0.1, 1000, (2, 30), "log", "trials", meaning="when the strategy arrives"),
    Parameter("step", 0, 1, (0.5, 0.95), meaning="share of the error that it takes up at once"),
)


def _learner(name: str, more: tuple[Parameter, ...] = (), summary: str = "", **own: Any) -> Model:
    def with_aims(has_aims: bool) -> Model:
        return Model(
            name,
            (
                *PARAMETERS,
                *more,
                replace(AIM_SHARE, is_habit=has_aims),
                replace(REPORT_SD, held=not has_aims),
            ),
            start,
            output,
            update,
            on_trial=with_unit_noise,
            linear=True,
            outputs=("response", Output("aim", "report_sd")),
            optional={"aim": 0, "instruction": "free"},
            untargeted=("explicit",),
            refuses=dict.fromkeys(OF_THE_ERROR, "its two parts learn from different errors"),
            summary="In this synthesis of published ideas, a strategy and an implicit memory add "
            f"up to the response. {summary}".strip(),
            source="Albert ST, Jang J, Modchalingam S, et al. (2022). Competition between parallel "
            "sensorimotor learning systems. eLife 11:e65361.",
            **{"reads": (DIRECT, "feedback == normal"), **own},
        )

    forms = {has_aims: with_aims(has_aims) for has_aims in (True, False)}
    return replace(forms[True], for_layout=lambda layout: forms[layout.has_aims])


explicit_implicit = _learner("explicit-implicit")
explicit_implicit_step = _learner(
    "explicit-implicit-step",
    STEP,
    "The strategy arrives in one step.",
    prepare=insight,
    reads=(DIRECT, "feedback == normal", "perturbation", "clamp_error"),
)
