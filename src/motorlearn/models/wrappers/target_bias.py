"""Any learner, with a constant bias at each target that differs from person to person.

output = the learner's own + target_bias_sd·z[target],  z ~ Normal(0, 1)

Real hands miss each target in their own way. A learner without this takes that for learning which
does not generalise. The biases are integrated out, so they cost only one parameter.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import jax.numpy as jnp
import numpy as np

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import TARGET_BIAS_SD
from motorlearn.models.trial import UNKNOWN_TARGET, Layout, Trial
from motorlearn.models.wrappers.generalisation import angle_between, at_place

BIASES = "bias at each target"  # no name that a user's own state would have
# With more targets than this, those in each of as many sectors share a bias.
MOST_BIASES = 24


def with_target_bias(model: Model, layout: Layout) -> Model:
    """The learner with biases; or as it is, if it has no response or nobody has two targets."""
    has_biases = TARGET_BIAS_SD.name in model.parameter_names
    if (
        layout.one_target_each
        or len(layout.targets) < 2
        or has_biases
        or model.is_random
        or "response" not in model.outputs
    ):
        return model
    return _biased(model, *places_of(layout))


def places_of(layout: Layout) -> tuple[tuple[float, ...], float]:
    """The directions that each have a bias, and how many degrees each spans."""
    if len(layout.targets) <= MOST_BIASES:
        return layout.targets, 1e-3
    width = 360 / MOST_BIASES
    # Off the round angles, so that no usual target lies on the edge of a sector.
    sectors = np.unique(np.round((np.array(layout.targets) - 0.01) / width) % MOST_BIASES)
    return tuple((sectors * width + 0.01).tolist()), width


def bias_at(p: Values, state: Values, trial: Trial) -> Any:
    return p[TARGET_BIAS_SD.name] * trial.prepared["has bias"] * at_place(state[BIASES], trial)


@lru_cache(maxsize=64)
def _biased(model: Model, directions: tuple[float, ...], width: float) -> Model:
    def own_view(state: Values, trial: Trial) -> tuple[Values, Trial]:
        own = {name: part for name, part in state.items() if name != BIASES}
        return own, trial.with_prepared(trial.prepared["own"])

    def prepare(p: Values, trials: Trial) -> Values:
        target = trials.target[:, None]
        is_here = angle_between(target, np.array(directions)) < width / 2
        own = model.prepare(p, trials) if model.prepare else None
        has_bias = is_here.any(axis=1) & (trials.target != UNKNOWN_TARGET)
        return {"own": own, "place": is_here.argmax(axis=1), "has bias": 1.0 * has_bias}

    def start(p: Values) -> Values:
        return {**model.start(p), BIASES: jnp.zeros(len(directions))}

    def output(p: Values, state: Values, trial: Trial) -> Values:
        outputs = model.outputs_of(p, *own_view(state, trial))
        return {**outputs, "response": outputs["response"] + bias_at(p, state, trial)}

    def error(p: Values, usual: Any, trial: Trial) -> Any:
        return model.error_of(p, usual, trial.with_prepared(trial.prepared["own"]))

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        own, own_trial = own_view(state, trial)
        return {**model.update(p, own, error, own_trial, noise), BIASES: state[BIASES]}

    def show(p: Values, state: Values, trial: Trial) -> Values:
        return model.shown(p, *own_view(state, trial))

    def on_trial(p: Values, trial: Trial) -> Values:
        return {**p, **model.in_force(p, trial.with_prepared(trial.prepared["own"]))}

    return replace(
        model,
        parameters=(*model.parameters, TARGET_BIAS_SD),
        start=start,
        output=output,
        update=update,
        error=error,
        prepare=prepare,
        noise_like=model.noise_like or model.start,
        show=show,
        on_trial=on_trial if model.on_trial else None,
        for_layout=None,
        random_effects=(*model.random_effects, BIASES),
    )
