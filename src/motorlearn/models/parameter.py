"""A parameter's meaning and constraints, from which searches, priors and simulations follow."""

from dataclasses import dataclass
from typing import Literal

Spacing = Literal["linear", "log", "retention", "rate", "sd", "decay time"]
# The widest bounds that each spacing can take.
SPACINGS = {
    "linear": (-1e100, 1e100),
    "log": (1e-100, 1e100),
    "retention": (-1, 1),
    "rate": (0, 1e100),
    "sd": (0, 1e100),
    "decay time": (1e-100, 1e100),
}


@dataclass(frozen=True)
class Parameter:
    """One number that a learner depends on.

    Attributes:
        name: The key under which the model's functions find it.
        lower: The least allowed value.
        upper: The greatest allowed value.
        typical: The range in which people plausibly lie. Its middle is the default in simulations.
        spacing: Where fine distinctions matter, such as near 1 for a retention.
        unit: For display. With "response", `lower`, `upper` and `typical` are multiples of the
            person's trial-to-trial scatter, so that the parameter works in any unit.
        at_most: The name of another parameter that this one may not exceed.
        default: The value in simulations, where the middle of `typical` will not do.
        held: Fits keep it at `default`, unless the user frees it.
        meaning: A few words for `motorlearn models` and the report.
        is_noise: It is the size of a noise, which least squares does not fit.
        is_habit: It is `held` only with simple noise, since the textbook's people do without it.
    """

    name: str
    lower: float
    upper: float
    typical: tuple[float, float]
    spacing: Spacing = "linear"
    unit: str = ""
    at_most: str | None = None
    default: float | None = None
    held: bool = False
    meaning: str = ""
    is_noise: bool = False
    is_habit: bool = False

    def __post_init__(self) -> None:
        if self.family in ("planning_sd", "execution_sd", "target_bias_sd"):
            object.__setattr__(self, "is_noise", True)
        object.__setattr__(self, "typical", tuple(self.typical))  # a list has no hash

    @property
    def in_response_units(self) -> bool:
        return self.unit == "response"

    @property
    def family(self) -> str:
        """`rate` for `rate[patients]`, one level of a split parameter."""
        return self.name.partition("[")[0]

    @property
    def is_logarithmic(self) -> bool:
        return self.spacing in ("log", "decay time")


def retention(
    name: str = "retention",
    typical: tuple[float, float] = (0.9, 0.995),
    at_most: str | None = None,
) -> Parameter:
    """The share of a memory that is kept, from 0 to 1."""
    meaning = "share of the memory kept from trial to trial"
    return Parameter(name, 0, 1, typical, "retention", at_most=at_most, meaning=meaning)


def rate(
    name: str = "rate", typical: tuple[float, float] = (0.05, 0.3), at_most: str | None = None
) -> Parameter:
    """The share of an error that is learned, from 0 to 1."""
    meaning = "share of the error learned"
    return Parameter(name, 0, 1, typical, "rate", at_most=at_most, meaning=meaning)


PLANNING_SD = Parameter(
    "planning_sd", 0, 1e3, (0.1, 0.4), "sd", "response", meaning="noise that stays in memory"
)
# The floor keeps the likelihood finite when a response equals the first state exactly.
EXECUTION_SD = Parameter(
    "execution_sd", 1e-3, 1e3, (0.7, 1.3), "sd", "response", meaning="noise in one movement"
)
TARGET_BIAS_SD = Parameter(
    "target_bias_sd",
    0,
    1e3,
    (0.3, 1.0),
    "sd",
    "response",
    default=0,
    meaning="spread of a person's constant biases at the targets",
)
BIAS = Parameter(
    "bias",
    -100,
    100,
    (-0.5, 0.5),
    unit="response",
    default=0,
    held=True,
    meaning="constant added to every response",
)
TRACE_TIME = Parameter(
    "trace_time", 0.1, 1000, (2, 7), "log", "s", default=3.77, meaning="life of the error's trace"
)
