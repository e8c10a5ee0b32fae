"""The options of `fit`, checked once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from motorlearn.errors import InputError, option, unknown_name

METHODS = ("likelihood", "least-squares", "hierarchical")
NOISES = ("habits", "simple")


def has_habits(noise: str) -> bool:
    if noise not in NOISES:
        raise InputError(unknown_name("noise", noise, NOISES))
    return noise == "habits"


@dataclass(frozen=True)
class FitOptions:
    """`fit` describes each of these, and `run.json` records them."""

    method: str = METHODS[0]
    fix: Mapping[str, float] = field(default_factory=dict)
    free: Sequence[str] = ()
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    mean: bool = False
    pool: bool = False  # also in a split or a regression, unless it is hierarchical
    split: Sequence[str] = ()
    regress: Mapping[str, Sequence[str]] = field(default_factory=dict)  # columns by parameter
    share: Sequence[str] = ()
    by: str | None = None
    hold_out: float | None = None
    keep_outliers: bool = False
    trust_data: bool = False
    noise: str = "simple"  # that of a record which names none

    @classmethod
    def recorded(cls, options: Mapping[str, Any]) -> "FitOptions":
        """From the options of a run, which also has those of `read`."""
        return cls(**{f.name: options[f.name] for f in fields(cls) if f.name in options})

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(unknown_name("method", self.method, METHODS))
        has_habits(self.noise)
        pooled = "split" if self.split else "regress" if self.regress else "pool"
        ways = {
            option("mean"): self.mean,
            option(pooled): self.pool,
            option("method", "hierarchical"): self.is_hierarchical,
            option("hold_out"): self.hold_out is not None,
        }
        if sum(ways.values()) > 1:
            both = " and ".join(way for way, chosen in ways.items() if chosen)
            raise InputError(f"{both} are different analyses. Run one at a time.")
        if self.hold_out is not None and not 0.01 <= self.hold_out <= 0.9:
            raise InputError(
                f"{option('hold_out')} cannot be {self.hold_out:g}. Give a share, such as 0.25."
            )
        if self.by and not self.split:
            raise InputError(
                f"{option('by')} goes with {option('split')}. To average by a column, call it "
                "'group'."
            )
        if self.share and not self.asked:
            raise InputError(
                f"{option('share')} goes with {option('split')} or {option('regress')}."
            )
        if not all(self.regress.values()):
            raise InputError(f"{option('regress')} needs a column for each parameter.")
        for what, names in (("fixed", self.fix), ("shared", self.share)):
            if both_ways := set(self.asked) & set(names):
                name = both_ways.pop()
                how = "split" if name in self.split else "regressed"
                raise InputError(f"'{name}' is both {what} and {how}. Choose one.")

    @property
    def asked(self) -> list[str]:
        """The parameters whose contrasts or slopes are wanted."""
        return [*self.split, *self.regress]

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.regress.values() for name in names))

    @property
    def is_hierarchical(self) -> bool:
        return self.method == "hierarchical"

    @property
    def is_least_squares(self) -> bool:
        return self.method == "least-squares"

    @property
    def shares_all(self) -> bool:
        """Everyone has one set of parameters."""
        return self.pool and not self.asked

    @property
    def is_per_person(self) -> bool:
        return not (self.mean or self.pool)
