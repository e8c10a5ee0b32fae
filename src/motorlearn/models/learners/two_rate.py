"""A fast and a slow memory that learn from the same error (Huang & Shadmehr, equation 11).

fast' = retention_fast·fast + rate_fast·error + noise
slow' = retention_slow·slow + rate_slow·error + noise
output = fast + slow
"""

from typing import Any

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import rate, retention
from motorlearn.models.sources import SMITH
from motorlearn.models.trial import Trial


def start(p: Values) -> Values:
    return {"fast": 0.0, "slow": 0.0}


def output(p: Values, state: Values, trial: Trial) -> Any:
    return state["fast"] + state["slow"]


def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    return {
        "fast": p["retention_fast"] * state["fast"] + p["rate_fast"] * error + noise["fast"],
        "slow": p["retention_slow"] * state["slow"] + p["rate_slow"] * error + noise["slow"],
    }


RATES = (
    retention("retention_fast", (0.5, 0.85), at_most="retention_slow"),
    retention("retention_slow", (0.985, 0.998)),
    rate("rate_fast", (0.15, 0.4)),
    rate("rate_slow", (0.02, 0.07), at_most="rate_fast"),
)

two_rate = Model(
    "two-rate",
    RATES,
    start,
    output,
    update,
    linear=True,
    summary="A fast memory learns and forgets quickly, a slow one does both slowly, and they add.",
    source=SMITH,
)
