"""Negative errors teach at another rate than positive ones.

With `update` the learner's own, and g = `asymmetry` after a negative error and 1 otherwise:

state' = update(state, no error) + g·(update(state, error) - that)

So a linear learner's rates are all multiplied by g, and forgetting and noise are as they were.
Scaling the error itself would do nothing to a learner that saturates.
"""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp

from motorlearn.errors import InputError
from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.part import Part, Stage
from motorlearn.models.trial import Trial

ASYMMETRY = Parameter(
    "asymmetry",
    0.05,
    20,
    (0.5, 2),
    "log",
    default=1,
    meaning="learning from a negative error, over that from a positive one",
)


def asymmetric(model: Model) -> Model:
    def error(p: Values, usual: Any, trial: Trial) -> Any:
        # The usual error decides the sign, whatever the learner makes of it.
        return jnp.append(usual, model.error_of(p, usual, trial))

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        usual = error[0]
        own = error[1:].reshape(jnp.shape(model.error_of(p, usual, trial)))
        idle, taught = (model.update(p, state, e, trial, noise) for e in (0.0 * own, own))
        more = jnp.where(usual < 0, p[ASYMMETRY.name] - 1, 0.0)
        return {name: taught[name] + more * (taught[name] - idle[name]) for name in taught}

    if ASYMMETRY.name in model.parameter_names:
        raise InputError("it has an asymmetry already")
    parameters = (*model.parameters, ASYMMETRY)
    return replace(model, parameters=parameters, error=error, update=update, linear=False)


PARTS = [
    Part(
        "asymmetric",
        "an asymmetry between the signs of error",
        Stage.SIGN,
        asymmetric,
        "Negative errors teach more or less than positive ones.",
    )
]
