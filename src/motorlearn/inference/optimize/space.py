"""The unit box in which searches move, and its map to parameter values.

The map builds in the bounds and the order of parameters, and stretches each range where fine
distinctions matter. Every bound is reached at a finite place, so an estimate can sit on one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from motorlearn.models import Parameter

Curve = Callable[[Any, Any], Any]
MANY_WEIGHTS = 10

# Each spacing's increasing stretch, and its inverse. `xp` is NumPy, or JAX's inside a sampler.
STRETCHES: dict[str, tuple[Curve, Curve]] = {
    "linear": (lambda xp, x: x, lambda xp, z: z),
    "log": (lambda xp, x: xp.log(x), lambda xp, z: xp.exp(z)),
    "retention": (lambda xp, x: -xp.log(1.002 - x), lambda xp, z: 1.002 - xp.exp(-z)),
    "rate": (lambda xp, x: xp.log(x + 0.02), lambda xp, z: xp.exp(z) - 0.02),
    # In the variance, because the slope in an SD vanishes at 0.
    "sd": (lambda xp, x: xp.log(x**2 + 0.01), lambda xp, z: abs(xp.exp(z) - 0.01) ** 0.5),
    # In the speed of decay at long times, because the slope in the time vanishes there.
    "decay time": (lambda xp, x: -xp.log(1 / x + 2e-4), lambda xp, z: 1 / (xp.exp(-z) - 2e-4)),
}


@dataclass(frozen=True)
class Space:
    """Bounds with a row per problem and a column per parameter. A held parameter has equal bounds.

    Places (`unit`) and values have the shape (row, any, free parameter) and (row, any, parameter).
    An ordered parameter's axis runs from its lower bound up to the one that it may not exceed.
    """

    parameters: tuple[Parameter, ...]
    free: tuple[int, ...]
    lower: np.ndarray
    upper: np.ndarray
    scale: np.ndarray

    @cached_property
    def order(self) -> list[tuple[int, int]]:
        """Pairs of columns (below, above), those at the top of a chain first."""
        return _order(tuple((p.name, p.at_most) for p in self.parameters))

    @property
    def shaping(self) -> list[int]:
        """The free parameters that make rival optima: not noises, offsets or plain weights."""
        free = ((column, self.parameters[column]) for column in self.free)
        return [c for c, p in free if p.spacing not in ("linear", "sd") and not p.is_noise]

    @property
    def is_mostly_weights(self) -> bool:
        """Many plain weights, whose bounds are only safeguards."""
        return len(self.free) >= MANY_WEIGHTS and len(self.shaping) <= 1

    @property
    def has_one_shape(self) -> bool:
        """Beside the noises there is one parameter, and restarts from its bounds will follow."""
        others = [c for c in self.free if not self.parameters[c].is_noise]
        return len(others) == 1 and others == self.shaping

    def take(self, rows: np.ndarray) -> "Space":
        return Space(
            self.parameters, self.free, self.lower[rows], self.upper[rows], self.scale[rows]
        )

    def holding(self, columns: np.ndarray, values: np.ndarray) -> "Space":
        """The same space with one parameter of each row held at a value."""
        held = np.arange(len(self.parameters)) == columns[:, None]
        lower, upper = (np.where(held, values[:, None], side) for side in (self.lower, self.upper))
        return replace(self, lower=lower, upper=upper).tightened()

    def tightened(self) -> "Space":
        """Narrow the bounds by what the order of the parameters implies."""
        lower, upper = self.lower.copy(), self.upper.copy()
        for below, above in self.order:
            upper[:, below] = np.minimum(upper[:, below], upper[:, above])
        for below, above in reversed(self.order):
            lower[:, above] = np.maximum(lower[:, above], lower[:, below])
        return replace(self, lower=lower, upper=upper)

    def within(self, limits: np.ndarray) -> "Space":
        """The part between limits of (side, parameter), given as `Parameter` gives its own."""
        lower, upper = (np.clip(side * self.scale, self.lower, self.upper) for side in limits)
        outside = lower == upper  # the user's bounds exclude these limits
        lower, upper = np.where(outside, self.lower, lower), np.where(outside, self.upper, upper)
        return replace(self, lower=lower, upper=upper).tightened()

    def typical_values(self) -> np.ndarray:
        """The middle of the typical ranges, as (row, 1, parameter)."""
        limits = np.array([parameter.typical for parameter in self.parameters]).T
        return self.within(limits).values(np.full((len(self.lower), 1, len(self.free)), 0.5))

    def unordered(self) -> "Space":
        """A box in which each axis is one parameter alone, for measuring distances."""
        return replace(self, parameters=tuple(replace(p, at_most=None) for p in self.parameters))

    def values(self, unit: Any) -> Any:
        xp, ordered = unit.__array_namespace__(), dict.fromkeys(below for below, _ in self.order)
        # The parameter axis goes first and the rows last, where NumPy is quickest.
        shares = dict(zip(self.free, unit.T.copy(), strict=True))
        values = list(xp.repeat(self.upper.T[:, None], unit.shape[1], axis=1))
        for column in [*(c for c in self.free if c not in ordered), *ordered]:
            if column not in shares:
                continue
            share, scale = shares[column], self.scale[:, column]
            lower, upper = self.lower[:, column], self.upper[:, column]
            for above in (above for below, above in self.order if below == column):
                upper = xp.minimum(upper, values[above])
            stretch, shrink = STRETCHES[self.parameters[column].spacing]
            low = stretch(xp, lower / scale)
            inside = shrink(xp, low + share * (stretch(xp, upper / scale) - low)) * scale
            inside = xp.where(share < 1, xp.minimum(inside, upper), upper)
            values[column] = xp.where(share > 0, xp.maximum(inside, lower), lower)
        return xp.asarray(values).T

    def unit(self, values: np.ndarray) -> np.ndarray:
        """The place of these values, or of the nearest allowed ones."""
        lower = self.lower[:, None]
        values = np.clip(values, lower, self.upper[:, None])
        upper = np.repeat(self.upper[:, None], values.shape[1], axis=1)
        for below, above in self.order:
            upper[..., below] = np.minimum(upper[..., below], values[..., above])
        low, here, high = (self._stretched(at) for at in (lower, values, upper))
        return np.clip(
            np.divide(here - low, high - low, out=here * 0 + 0.5, where=high > low), 0, 1
        )

    def _stretched(self, values: np.ndarray) -> np.ndarray:
        relative = values / self.scale[:, None]
        return np.stack(
            [STRETCHES[self.parameters[c].spacing][0](np, relative[..., c]) for c in self.free],
            axis=-1,
        )


@cache
def _order(ceilings: tuple[tuple[str, str | None], ...]) -> list[tuple[int, int]]:
    """A ceiling that has been split, into `rate[a]` and `rate[b]`, holds at each of its levels."""
    names = [name for name, _ in ceilings]
    above = {
        below: [n for n, name in enumerate(names) if ceiling in (name, name.partition("[")[0])]
        for below, (_, ceiling) in enumerate(ceilings)
    }
    return [
        (below, top) for below in TopologicalSorter(above).static_order() for top in above[below]
    ]
