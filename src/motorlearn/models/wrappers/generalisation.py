"""Any learner, with a state per target that learns from errors at the other targets too.

With `update` the learner's own, and g the generalisation at a target's angle from the trained one:

state' = update(state, no error, no noise) + g·(update(state, error, noise) - that)

g is 1 at the trained target, and g = 1 everywhere is exactly the plain learner. The "gaussian" form
is g = floor + (1 - floor)·exp(-angle²/(2·width²)); the "free" form has a parameter for each angle
between two targets. In a person with habits, planning noise is the same at every target instead.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from motorlearn.errors import InputError, unknown_name
from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.trial import SHARED_NOISE, TAUGHT, Layout, Trial

FORMS = ("gaussian", "free")
MOST_TARGETS, MOST_ANGLES = 72, 24
GAUSSIAN = (
    Parameter("width", 2, 360, (20, 50), "log", "deg", meaning="SD of the generalisation"),
    Parameter("floor", 0, 1, (0, 0.2), meaning="generalisation to the farthest targets"),
)


@lru_cache(maxsize=64)
def generalising(model: Model, form: str = "gaussian") -> Model:
    """The learner generalising over `target`; its name is, for example, `two-rate+gaussian`."""
    if form not in FORMS:
        raise InputError(unknown_name("form of generalisation", form, FORMS))

    if "displacement" in model.outputs or "response" not in model.outputs:
        raise InputError(
            f"'{model.name}' cannot be made to generalise. Put +{form} straight after the name of "
            "a learner with a response."
        )

    if model.explores:
        raise InputError(
            f"+{form} spreads what an error teaches, and '{model.name}' learns from rewards. "
            "Leave it out."
        )

    def for_layout(layout: Layout) -> Model:
        return _over_targets(model.on(layout), form, layout.targets)

    return replace(_over_targets(model, form, (0.0,)), for_layout=for_layout)


def angle_between(one: Any, other: Any) -> Any:
    return abs((one - other + 180) % 360 - 180)


def at_place(by_target: Any, trial: Trial) -> Any:
    """The entry of this trial's target."""
    place = trial.prepared["place"]
    return jax.lax.dynamic_index_in_dim(
        by_target, place, keepdims=False, allow_negative_indices=False
    )


@lru_cache(maxsize=64)
def _over_targets(model: Model, form: str, directions: tuple[float, ...]) -> Model:  # noqa: C901
    targets = np.array(directions)
    limits = (
        f"Generalisation takes {MOST_TARGETS} targets, and its free form {MOST_ANGLES} angles. "
        "Round 'target' to a coarser grid."
    )
    if len(targets) > MOST_TARGETS:
        raise InputError(f"There are {len(targets):,} targets. {limits}")
    between = angle_between(targets[:, None], targets)
    angles = np.unique(np.round(between, 1))[1:]
    if form == "free" and len(angles) > MOST_ANGLES:
        raise InputError(f"The targets lie at {len(angles)} angles from each other. {limits}")
    free = {
        angle: Parameter(
            f"generalisation_{angle:g}", -1, 1, (0, 0.5), meaning="share learned there"
        )
        for angle in angles
    }

    def spread(p: Values, angle: Any) -> Any:
        if form == "gaussian":
            return p["floor"] + (1 - p["floor"]) * jnp.exp(angle**2 * (-0.5 / p["width"] ** 2))
        return (angle < 0.05) + sum((abs(angle - a) < 0.06) * p[v.name] for a, v in free.items())

    def prepare(p: Values, trials: Trial) -> Values:
        place = angle_between(trials.target[:, None], targets).argmin(axis=1)
        own = model.prepare(p, trials) if model.prepare else None
        return {"own": own, "place": place}

    def start(p: Values) -> Values:
        first = model.start(p).items()
        return {
            n: x if n in model.untargeted else jnp.tile(jnp.asarray(x), len(targets))
            for n, x in first
        }

    def by_target(p: Values, state: Values) -> Values:
        return {
            name: jnp.broadcast_to(
                state[name].reshape(-1, *jnp.shape(x)), (len(targets), *jnp.shape(x))
            )
            for name, x in model.start(p).items()
        }

    def own_view(p: Values, state: Values, trial: Trial) -> tuple[Values, Trial]:
        local = {name: at_place(x, trial) for name, x in by_target(p, state).items()}
        return local, trial.with_prepared(trial.prepared["own"])

    def output(p: Values, state: Values, trial: Trial) -> Any:
        return model.output(p, *own_view(p, state, trial))

    def show(p: Values, state: Values, trial: Trial) -> Values:
        return model.shown(p, *own_view(p, state, trial))

    def error(p: Values, usual: Any, trial: Trial) -> Any:
        return model.error_of(p, usual, trial.with_prepared(trial.prepared["own"]))

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        own = trial.with_prepared(trial.prepared["own"])
        untaught = own.with_columns({TAUGHT: 0.0})
        everywhere = noise if SHARED_NOISE in trial.columns else jax.tree.map(jnp.zeros_like, noise)

        def at_target(state: Values, share: Any) -> Values:
            idle = model.update(p, state, jnp.zeros_like(error), untaught, everywhere)
            taught = model.update(p, state, error, own, noise)
            return {name: idle[name] + share * (taught[name] - idle[name]) for name in idle}

        following = jax.vmap(at_target)(by_target(p, state), spread(p, at_place(between, trial)))
        following = jax.tree.map(jnp.ravel, following)
        if not model.untargeted:
            return following
        here = model.update(p, own_view(p, state, trial)[0], error, own, noise)
        return {**following, **{name: here[name] for name in model.untargeted}}

    how = "as a Gaussian of the angle, with a floor" if form == "gaussian" else "freely by angle"
    return replace(
        model,
        name=f"{model.name}+{form}",
        parameters=(*model.parameters, *(GAUSSIAN if form == "gaussian" else free.values())),
        start=start,
        output=output,
        update=update,
        error=error,
        prepare=prepare,
        noise_like=model.noise_like or model.start,
        show=show,
        for_layout=None,
        needs=(*model.needs, "target"),
        summary=f"{model.summary} Learning spreads to other targets {how}.",
    )
