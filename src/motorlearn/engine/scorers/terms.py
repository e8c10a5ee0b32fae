"""What every scorer does on one trial."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp

from motorlearn.engine import noise
from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.filters import FILTERS, Filter
from motorlearn.models import Model
from motorlearn.models.trial import SCORED

Terms = tuple[Any, list[Any]]


def in_blocks(add: Callable[[Any, Any], Any], carry: Any, trials: Any, real: Any, size: int) -> Any:
    """`add(carry, block)` for each block of `size` trials, up to the padding, which comes last."""

    def unless_padding(carry: Any, inputs: Any) -> tuple[Any, None]:
        block, real = inputs
        return jax.lax.cond(real[0].any(), add, lambda same, _: same, carry, block), None

    blocks = jax.tree.map(lambda array: array.reshape(-1, size, *array.shape[1:]), (trials, real))
    return jax.lax.scan(unless_padding, carry, blocks)[0]


def quickest(model: Model, chosen: Filter, now: TrialArrays, step: Callable[[Model], Any]) -> Any:
    """Where all outputs were seen, the quadrature would change nothing, and is left out."""
    if model.linear or chosen is not FILTERS["kalman"]:
        return step(model)
    is_unseen = jnp.any(now.real > jnp.array(now.measured))
    return jax.lax.cond(is_unseen, lambda: step(model), lambda: step(replace(model, linear=True)))


def terms_of(differences: bool, now: TrialArrays, prediction: noise.Prediction) -> Terms:
    """One trial's log-likelihoods, and the factors of its share of the Gram matrix."""
    scored = now.trial.columns.get(SCORED, 1.0)
    if not differences:
        return scored * sum(prediction.logp), []
    factors = []
    for n, measured in enumerate(scored * each for each in now.measured):
        residual = jnp.where(measured, now.observed[n] - prediction.mean[n], 0.0)
        if prediction.tails:
            factors += noise.mixture_factors(residual, prediction.tails[n], measured)
        else:
            factors += noise.information_factors(residual, prediction.variance[n], measured)
    return scored * sum(logp[:1] for logp in prediction.logp), factors


def with_own_variance(loglik: Any, gram: Any, count: Any) -> tuple[Any, Any]:
    """The sums of least squares, whose terms were those of a variance of 1. Variants come first."""
    mse = jnp.maximum(-2 * loglik / count, noise.LEAST_MSE)
    return noise.least_squares_loglik(count, mse), gram / mse[0]
