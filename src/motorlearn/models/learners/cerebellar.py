"""Cerebellar population coding (CPC; Wang & Ivry). For degrees only.

Units prefer errors in directions u around a circle. An error excites those near its direction,
whatever its size. Each has a quick trace c, and a lasting depression d, which is 1 less its weight:

f = exp(15·(sign(error)·cos u - 1)), or 0 without an error
c += 2·f
d' = retention·d + depression_rate·c·(0.85 - d) + noise
c' = trace_retention·c
output = gain·mean((d + trace_weight·c)·cos u)

The error is the cursor's from where the reach was aimed, so a jump of the target teaches nothing.

With the defaults this reproduces the authors' running code for their first model (shion707/CPC on
GitHub), but for 0.06° that comes from their counting one unit twice. Their revised model is not
built. The planning noise is ours: it is shaped over the units so as to move the hand by its size.
"""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter, rate, retention
from motorlearn.models.part import OF_THE_ERROR
from motorlearn.models.trial import Trial

# The units at u and -u are alike, so half of the circle will do.
UNITS = 16
COS = np.cos((np.arange(UNITS) + 0.5) * np.pi / UNITS)
AFTER_POSITIVE, AFTER_NEGATIVE = (2 * np.exp(15 * (sign * COS - 1)) for sign in (1, -1))
MOST_DEPRESSION = 0.85


def start(p: Values) -> Values:
    # Every unit's trace follows from the fading counts of the errors of each sign.
    return {"depression": jnp.zeros(UNITS), "positive": 0.0, "negative": 0.0}


def noise_like(p: Values) -> Values:
    return {"hand": 0.0}


def traces(positive: Any, negative: Any) -> Any:
    return positive * AFTER_POSITIVE + negative * AFTER_NEGATIVE


def show(p: Values, state: Values, trial: Trial) -> Values:
    trace = p["trace_weight"] * traces(state["positive"], state["negative"])
    parts = {"stable": state["depression"], "volatile": trace}
    return {name: p["gain"] * (part * COS).mean() for name, part in parts.items()}


def output(p: Values, state: Values, trial: Trial) -> Any:
    return sum(show(p, state, trial).values())


def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    positive, negative = state["positive"] + (error > 0), state["negative"] + (error < 0)
    learned = (
        p["depression_rate"] * traces(positive, negative) * (MOST_DEPRESSION - state["depression"])
    )
    drift = 2 * COS * noise["hand"] / p["gain"]
    return {
        "depression": p["retention"] * state["depression"] + learned + drift,
        "positive": p["trace_retention"] * positive,
        "negative": p["trace_retention"] * negative,
    }


cerebellar = Model(
    "cerebellar",
    (
        Parameter("gain", 1, 2000, (80, 200), "log", "deg", default=130, meaning="size of output"),
        replace(retention(typical=(0.96, 0.995)), default=0.982),
        # A trace reaches 4, so a greater rate would depress a weight beyond its floor.
        replace(
            rate("depression_rate", (0.02, 0.1)),
            upper=0.25,
            default=0.05,
            meaning="rate of depression",
        ),
        replace(rate("trace_weight"), upper=5, default=0.15, meaning="weight of the quick trace"),
        replace(
            retention("trace_retention", (0.3, 0.6)),
            upper=0.75,
            default=0.5,
            held=True,
            meaning="share of the quick trace kept",
        ),
    ),
    start,
    output,
    update,
    noise_like=noise_like,
    show=show,
    refuses=dict.fromkeys(OF_THE_ERROR, "it learns from an error's sign alone"),
    summary="Tuned units learn from an error's direction, whatever its size (in degrees).",
    source="Wang T, Ivry RB (2023). A cerebellar population coding model for sensorimotor "
    "learning. bioRxiv 2023.07.04.547720.",
)
