"""`vmap` for functions of vectors and matrices, with the batch in the vector registers.

Left to itself, JAX puts the batch outermost, and XLA computes a number or a vector anew for each
entry of the matrix that uses it. Here the batch is the last axis of every value, and what a larger
value uses is computed once. The results are those of `vmap`, but for rounding.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal

from motorlearn.engine.dependence import CALLS

SUMS = {"add", "add_any"}
ELEMENTWISE = {*SUMS, "sub", "mul", "div", "select_n"}
# These only rearrange their first input, and so cost nothing to repeat.
VIEWS = {"broadcast_in_dim", "reshape", "squeeze", "transpose"}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Lanes:
    """An array whose last axis is the batch."""

    array: Any


def in_lanes(function: Callable[..., Any], *arguments: Any) -> Any:
    """For each lane of those arguments that are `Lanes`. What they do not affect stays plain."""
    leaves, tree = jax.tree.flatten(arguments, _has_lanes)
    like = [jax.ShapeDtypeStruct(_shape(x), jnp.result_type(*jax.tree.leaves(x))) for x in leaves]
    program, results = jax.make_jaxpr(function, return_shape=True)(*jax.tree.unflatten(tree, like))
    outputs = _run(program, [*map(_Value, leaves)], {})
    return jax.tree.unflatten(jax.tree.structure(results), [value.entries for value in outputs])


def in_every_lane(tree: Any, count: int) -> Any:
    """With `Lanes` in place of each plain array too."""
    return jax.tree.map(lambda x: _spread(x, _shape(x), count), tree, is_leaf=_has_lanes)


def lanes_last(function: Callable[..., Any], *arguments: Any) -> Any:
    """As `jax.vmap(function, -1, -1)`."""
    count = jax.tree.leaves(arguments)[0].shape[-1]
    results = in_every_lane(in_lanes(function, *jax.tree.map(Lanes, arguments)), count)
    return jax.tree.map(lambda lanes: lanes.array, results, is_leaf=_has_lanes)


def stored(tree: Any) -> Any:
    """XLA removes an optimisation barrier before it fuses, but cannot see into a call."""
    return set_xla_metadata(_identity(tree), inlineable="false")


@dataclass(eq=False)
class _Value:
    entries: Any  # a plain array, or `Lanes`
    is_stored: bool = True
    is_zero: bool = False
    # What made it.
    equation: JaxprEqn | None = None
    inputs: Sequence["_Value"] = ()
    transpose: "_Value | None" = None

    @property
    def operation(self) -> str:
        return self.equation.primitive.name if self.equation else ""

    def store(self) -> "_Value":
        if _has_lanes(self.entries) and not self.is_stored:
            self.entries, self.is_stored = stored(self.entries), True
        return self


def _run(program: ClosedJaxpr, inputs: list[_Value], done: dict[Any, Any]) -> list[_Value]:
    """`done` has the results of the operations so far, so that none is done twice."""
    jaxpr, given = program.jaxpr, [*map(_Value, program.consts), *inputs]
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

    def read(atom: Any) -> _Value:
        if not isinstance(atom, Literal):
            return known[atom]
        value = _Value(atom.val, is_zero=not np.any(atom.val))
        return done.setdefault((np.asarray(atom.val).tobytes(), atom.aval), value)

    for equation in jaxpr.eqns:
        name, given = equation.primitive.name, [*map(read, equation.invars)]
        key = (name, *equation.params.items(), *given)
        if name in CALLS:
            done[key] = _run(equation.params[CALLS[name]], given, done)
        elif name == "optimization_barrier":
            done[key] = [*map(_Value, stored([value.entries for value in given]))]
        elif name == "transpose" and equation.params["permutation"] == (1, 0):
            done[key] = [_transposed(*given)]
        elif key not in done:
            like = equation.outvars[0].aval if equation.outvars else 0.0  # a print has no result
            done[key] = _shortcut(name, given, like) or _step(equation, given, _shape(like))
        known.update(zip(equation.outvars, done[key], strict=True))
    return [*map(read, jaxpr.outvars)]


def _transposed(value: _Value) -> _Value:
    """From its transposed inputs. Only where transposes cancel is a matrix updated in place."""
    if not (shape := _shape(value.entries)):
        return value
    if value.transpose:
        return value.transpose
    if value.equation and value.operation in ELEMENTWISE and min(shape) > 1:
        return _step(value.equation, [*map(_transposed, value.inputs)], shape[::-1])[0]
    entries = jax.tree.map(lambda array: array.swapaxes(0, 1), value.entries)
    return _Value(entries, value.is_stored, value.is_zero, transpose=value)


def _shortcut(name: str, given: list[_Value], like: Any) -> list[_Value] | None:
    """For 0·a, a - a, a + 0 and (a + b) - a, of which a linearised learner has many."""
    if name not in (*VIEWS, *SUMS, "sub", "mul"):
        return None
    first, last = given[0], given[-1]
    scales_zero = name in (*VIEWS, "mul") and (first.is_zero or last.is_zero)
    if scales_zero or (name == "sub" and first is last):
        return [_Value(jnp.zeros(like.shape, like.dtype), is_zero=True)]
    if name in SUMS and first.is_zero:
        rest = last
    elif name in (*SUMS, "sub") and last.is_zero:
        rest = first
    elif name == "sub" and first.operation in SUMS and last in first.inputs:
        rest = first.inputs[first.inputs[0] is last]
    else:
        return None
    if _shape(rest.entries) == like.shape:
        return [rest]
    return [_Value(_spread(rest.store().entries, like.shape), is_zero=rest.is_zero)]


def _step(equation: JaxprEqn, given: list[_Value], shape: tuple[int, ...]) -> list[_Value]:
    primitive = equation.primitive

    def bind(*arrays: Any) -> list[Any]:
        outputs = primitive.bind(*arrays, **primitive.get_bind_params(equation.params))
        return outputs if primitive.multiple_results else [outputs]

    for value in given:
        if prod(_shape(value.entries)) < prod(shape):
            value.store()
    inputs = [value.entries for value in given]
    if not (counts := [x.array.shape[-1] for x in inputs if _has_lanes(x)]):
        outputs = bind(*inputs)
    elif primitive.name in ELEMENTWISE:
        outputs = [*map(Lanes, bind(*(_spread(x, shape, counts[0]).array for x in inputs)))]
    else:
        axes = [-1 if _has_lanes(x) else None for x in inputs]
        outputs = [*map(Lanes, jax.vmap(bind, axes, -1)(*jax.tree.leaves(inputs)))]
    is_stored = primitive.name in VIEWS and given[0].is_stored
    return [_Value(entries, is_stored, False, equation, given) for entries in outputs]


def _spread(entries: Any, shape: tuple[int, ...], count: int = 0) -> Any:
    """To a shape; and to `count` lanes, if it has none."""
    if _has_lanes(entries):
        return Lanes(jnp.broadcast_to(entries.array, (*shape, entries.array.shape[-1])))
    array = jnp.broadcast_to(entries, shape)
    return Lanes(jnp.broadcast_to(array[..., None], (*shape, count))) if count else array


def _has_lanes(entries: Any) -> bool:
    return isinstance(entries, Lanes)


def _shape(entries: Any) -> tuple[int, ...]:
    return entries.array.shape[:-1] if _has_lanes(entries) else np.shape(entries)


_identity = jax.jit(lambda array: array)
