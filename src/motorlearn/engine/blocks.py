"""Linear algebra on states that are dicts of numbers and 1-D arrays.

A matrix is a dict of dicts of blocks. Named numbers thus stay separate scalars, which compile to
plain arithmetic across a batch, several times faster than tiny matrices do.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from motorlearn.models import Values

Matrix = dict[str, dict[str, Any]]


def as_arrays(vector: Values) -> Values:
    return {name: jnp.asarray(part, dtype=float) for name, part in vector.items()}


def outer(left: Values, right: Values) -> Matrix:
    def block(a: Any, b: Any) -> Any:
        return a[:, None] * b if a.ndim and b.ndim else a * b

    return {i: {j: block(left[i], right[j]) for j in right} for i in left}


def identity(like: Values) -> Matrix:
    matrix = jax.tree.map(jnp.zeros_like, outer(like, like))
    for name, part in like.items():
        matrix[name][name] = jnp.eye(len(part)) if part.ndim else jnp.ones(())
    return matrix


def columns_through(linear: Callable[[Any], Any], matrix: Matrix) -> dict[str, Any]:
    """`linear` applied to every column; the result is keyed by column."""

    def through(name: str) -> Any:
        column = {i: matrix[i][name] for i in matrix}
        if not matrix[name][name].ndim:
            return linear(column)
        # Along any axis but the first, `vmap` would transpose between the steps of `linear`.
        return jax.vmap(linear, out_axes=-1)(jax.tree.map(jnp.transpose, column))

    return {name: through(name) for name in matrix}


def sandwich(linear: Callable[[Any], Any], matrix: Matrix) -> Matrix:
    """F·matrix·Fᵀ, for the linear map F. No dense F is formed, so a diagonal one costs little."""
    columns = columns_through(linear, matrix)
    some = next(iter(matrix))

    def through(name: str) -> Any:
        row = {j: columns[j][name] for j in columns}
        is_array = row[some].ndim > matrix[some][some].ndim // 2
        return (jax.vmap(linear) if is_array else linear)(row)

    return {name: through(name) for name in columns[some]}


def extended(matrix: Matrix, linear: Callable[[Values], Values]) -> Matrix:
    """The covariance of a state together with some numbers that are linear in it."""
    # Without the barrier, XLA would go back to the whole matrix for each use of these. The matrix
    # waits there too, so that it is not read again and can be updated in place.
    crossed, matrix = jax.lax.optimization_barrier((columns_through(linear, matrix), upper(matrix)))
    matrix = mirrored(matrix)
    rows = {added: {i: crossed[i][added] for i in matrix} for added in next(iter(crossed.values()))}
    return {i: {**matrix[i], **crossed[i]} for i in matrix} | {
        added: {**row, **linear(row)} for added, row in rows.items()
    }


def upper(matrix: Matrix) -> Matrix:
    """All that a loop carries of a symmetric matrix, so that the rest is never computed."""
    return {i: {j: matrix[i][j] for j in matrix if i <= j} for i in matrix}


def mirrored(matrix: Matrix) -> Matrix:
    """The symmetric matrix with this upper triangle."""
    return {i: {j: matrix[i][j] if i <= j else matrix[j][i].T for j in matrix} for i in matrix}
