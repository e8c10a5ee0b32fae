"""The person around any learner: what a real hand adds that is not learning.

response = the learner's output + wander[target] + noise
noise    = noise_correlation·last noise + √(1 - noise_correlation²)·SD·a new draw
SD²      = execution_sd² + (error_growth·last error)² + (level_growth·the learner's output)²
wander'  = wander_retention·wander + wander_sd·exp(-angle²/(2·wander_width²))·a normal draw
seen     = response - (1 - own_share)·noise,  which is the response that the learner learns from

The wander at a target begins at the person's bias there. On the share `outlier_share` of trials the
new draw is three times as wide. At the defaults this is exactly the textbook learner, except that
planning noise is the same at every target: if it spread as learning does, noise alone would set the
width of generalisation.
"""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from motorlearn.models import Layout, Model, Output, Parameter, Trial, Values
from motorlearn.models.model import Spread
from motorlearn.models.parameter import TARGET_BIAS_SD
from motorlearn.models.trial import NORMAL, SHARED_NOISE
from motorlearn.models.wrappers.target_bias import BIASES, bias_at, places_of, with_target_bias

_habit = partial(Parameter, is_noise=True)
OWN_SHARE = _habit(
    "own_share",
    0,
    1,
    (0.2, 0.8),
    default=1,
    meaning="share of their own noise that people learn from",
)
OUTLIER_SHARE = _habit(
    "outlier_share",
    0,
    0.3,
    (0.01, 0.07),
    "rate",
    default=0,
    meaning="share of trials with three times the noise",
)
CORRELATION = _habit(
    "noise_correlation",
    0,
    0.9,
    (0, 0.3),
    default=0,
    meaning="correlation of one trial's noise with the next",
)
ERROR_GROWTH = _habit(
    "error_growth",
    0,
    2,
    (0, 0.1),
    "sd",
    default=0,
    meaning="noise added per unit of the last error",
)
LEVEL_GROWTH = _habit(
    "level_growth", 0, 2, (0, 0.1), "sd", default=0, meaning="noise added per unit of adaptation"
)
WANDER_RETENTION = _habit(
    "wander_retention",
    0.9,
    1,
    (0.98, 1),
    "retention",
    default=1,
    meaning="share of the wander kept from trial to trial",
)
WANDER_WIDTH = _habit(
    "wander_width",
    5,
    360,
    (20, 40),
    "log",
    default=30,
    meaning="how far a step of wander spreads over targets, in degrees",
)
WANDER_SD = _habit(
    "wander_sd",
    0,
    1e3,
    (0.03, 0.2),
    "sd",
    "response",
    default=0,
    meaning="step by which the hand wanders",
)
FIELD_SKEW = _habit(
    "field_skew",
    -0.4,
    0.4,
    (-0.05, 0.05),
    default=0,
    meaning="how much larger an unmeasured error is in a positive field than on average",
)
# One person's trials cannot pin these down, so a group shares them.
SHAPES = (
    OWN_SHARE,
    CORRELATION,
    ERROR_GROWTH,
    LEVEL_GROWTH,
    OUTLIER_SHARE,
    WANDER_RETENTION,
    WANDER_WIDTH,
    FIELD_SKEW,
)
HABITS = (WANDER_SD, *SHAPES)

# Names that no state or parameter of a user's learner would have.
NOISE, WANDER, ERROR = "last noise", "wander of the hand", "last error"
PLANNING, MEANT = "planning_sd of the learner", "what was meant as the "
# The wander at a target is counted in SDs of the biases, so those may not be quite 0.
LEAST_BIAS_SD = 1e-12


def with_habits(model: Model, layout: Layout) -> Model:
    """The learner in a person with every habit that can apply to it."""
    if model.is_random or model.spread:
        return model
    model, habits = with_target_bias(model, layout), [OWN_SHARE, OUTLIER_SHARE]
    directions: tuple[float, ...] = ()
    if model.measures[0] == Output("response"):
        directions = places_of(layout)[0] if BIASES in model.random_effects else ()
        habits = [habit for habit in HABITS if directions or habit is not WANDER_WIDTH]
        if layout.channels_alone and layout.both_signs:
            model = replace(model, reads=tuple(dict.fromkeys([*model.reads, "perturbation"])))
        else:
            habits.remove(FIELD_SKEW)
    if model.explores:  # its own equations say what it learns from its noise
        habits.remove(OWN_SHARE)
    habits = [habit for habit in habits if habit.name not in model.parameter_names]
    return _person(model, tuple(habits), directions)


def shapes_of(model: Model) -> list[Parameter]:
    return [parameter for parameter in model.parameters if parameter in SHAPES]


def column_of(shape: Parameter) -> str:
    return f"{shape.name} of the group"


@lru_cache(maxsize=128)
def given_shapes(model: Model) -> Model:
    """The same person, whose shapes are columns of the table, so that each group has its own."""
    shapes = shapes_of(model)

    def on_trial(p: Values, trial: Trial) -> Values:
        return model.in_force({**p, **{s.name: trial.columns[column_of(s)] for s in shapes}}, trial)

    others = tuple(parameter for parameter in model.parameters if parameter not in shapes)
    reads = (*model.reads, *map(column_of, shapes))
    return replace(model, parameters=others, on_trial=on_trial, reads=reads)


def without_wander(model: Model) -> Model:
    steady = (p for p in model.parameters if p not in (WANDER_SD, WANDER_RETENTION, WANDER_WIDTH))
    return replace(model, parameters=tuple(steady))


@lru_cache(maxsize=128)
def _person(model: Model, habits: tuple[Parameter, ...], directions: tuple[float, ...]) -> Model:  # noqa: C901
    """With several `directions` the wander moves the biases, which saves a state at each."""
    is_hand, first = model.measures[0] == Output("response"), model.outputs[0]

    def value(p: Values, habit: Parameter) -> Any:
        return p[habit.name] if habit in habits else habit.default

    def wanders(p: Values) -> bool:
        return WANDER_SD in habits and WANDER_SD.name in p

    def start(p: Values) -> Values:
        added = [NOISE, ERROR] if is_hand else []
        added += [WANDER] if wanders(p) and not directions else []
        return {**model.start(p), **dict.fromkeys(added, 0.0)}

    def noise_like(p: Values) -> Values:
        return {**(model.noise_like or model.start)(p), **({WANDER: 0.0} if wanders(p) else {})}

    def on_trial(p: Values, trial: Trial) -> Values:
        """`update` gets standard normal noise, since the wander has a size of its own."""
        p = {**p, **model.in_force(p, trial)}
        if directions:
            p[TARGET_BIAS_SD.name] = p[TARGET_BIAS_SD.name] + LEAST_BIAS_SD
        return {**p, "planning_sd": 1.0, PLANNING: p["planning_sd"]}

    def learner(p: Values, state: Values) -> tuple[Values, Values]:
        own = {name: part for name, part in state.items() if name not in (NOISE, WANDER, ERROR)}
        return {**p, "planning_sd": p[PLANNING]}, own

    def offset(p: Values, state: Values, trial: Trial) -> Any:
        """Where the hand has wandered to, with its bias at this target."""
        return bias_at(p, state, trial) if directions else state.get(WANDER, 0.0)

    def planned(p: Values, state: Values, trial: Trial) -> dict[str, Any]:
        outputs = dict(model.outputs_of(*learner(p, state), trial))
        return {**outputs, first: outputs[first] + state.get(WANDER, 0.0)}

    def output(p: Values, state: Values, trial: Trial) -> Values:
        outputs = planned(p, state, trial)
        if is_hand:
            outputs[first] += value(p, CORRELATION) * state[NOISE]
        return outputs

    def spread(p: Values, state: Values, trial: Trial) -> Spread:
        """The filter takes these variances as known, at its best guess of the state."""
        variances = [sd**2 for sd in model.noise_sds(p, trial)]
        if is_hand:
            level = planned(p, state, trial)[first] - offset(p, state, trial)
            variances[0] += (value(p, ERROR_GROWTH) * state[ERROR]) ** 2
            variances[0] += (value(p, LEVEL_GROWTH) * level) ** 2
            variances[0] *= 1 - value(p, CORRELATION) ** 2
        return Spread(variances, value(p, OUTLIER_SHARE))

    def intended(p: Values, state: Values, trial: Trial) -> Values:
        meant = planned(p, state, trial)
        meant[first] += p.get("bias", 0.0)
        return {MEANT + name: jnp.asarray(meant[name], float) for name in model.outputs}

    def update(p: Values, state: Values, usual: Any, trial: Trial, noise: Values) -> Values:
        noises = {name: trial.columns[name] - trial.columns[MEANT + name] for name in model.outputs}
        unseen = {name: (1 - value(p, OWN_SHARE)) * part for name, part in noises.items()}
        seen = {name: trial.columns[name] - unseen[name] for name in model.outputs}
        if model.explores:  # or it would take the offset for a deviation to repeat
            seen[first] -= offset(p, state, trial)
        usual += trial.columns[NORMAL] * unseen[first]
        if FIELD_SKEW in habits:  # opposite fields push an arm aside by different amounts
            usual *= 1 + trial.columns[NORMAL] * p[FIELD_SKEW.name] * jnp.sign(trial.perturbation)
        trial, (own_p, own) = trial.with_columns({**seen, SHARED_NOISE: 1.0}), learner(p, state)
        planning = {name: p[PLANNING] * part for name, part in noise.items() if name != WANDER}
        error = model.error_of(own_p, usual, trial)
        following = dict(model.update(own_p, own, error, trial, planning))
        if is_hand:
            following |= {NOISE: noises[first], ERROR: jax.lax.stop_gradient(usual)}
        if wanders(p):
            name, step = WANDER, p[WANDER_SD.name] * noise[WANDER]
            if directions:
                turns = (trial.target - np.array(directions)) / 360
                widths = 360 * (turns - jnp.round(turns)) / value(p, WANDER_WIDTH)
                name, step = BIASES, step / p[TARGET_BIAS_SD.name] * jnp.exp(-0.5 * widths**2)
            following[name] = value(p, WANDER_RETENTION) * state[name] + step
        return following

    def for_layout(layout: Layout) -> Model:
        return _person(model.on(layout), habits, directions)

    parameters = (replace(p, held=False) if p.is_habit else p for p in model.parameters)
    return replace(
        model,
        parameters=(*parameters, *habits),
        start=start,
        output=output,
        update=update,
        error=None,
        noise_like=noise_like,
        show=lambda p, state, trial: model.shown(*learner(p, state), trial),
        on_trial=on_trial,
        spread=spread,
        intended=intended,
        for_layout=for_layout if model.for_layout else None,
    )
