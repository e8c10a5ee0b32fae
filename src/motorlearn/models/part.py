"""What a part is: a mechanism that can be added to a learner, as in `two-rate+trace`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import Any

from motorlearn.errors import InputError
from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import PLANNING_SD, Parameter
from motorlearn.models.trial import TAUGHT, Trial

# The noise of this name is in the error itself, so it teaches as much as the error does.
SENSED = "sensed"
# The parts that change an error before the learner gets it.
OF_THE_ERROR = ("lingering", "perceptual", "relevance", "saturating")
# Why a Kalman filter, whose gain is 0 without feedback, takes no lingering trace.
NEEDS_FEEDBACK = {"lingering": "it learns only on trials with feedback, which a trace outlasts"}


class Stage(IntEnum):
    """Parts wrap a learner in this order, however they are typed. An error meets the last first."""

    TEACHING = auto()
    MEMORY = auto()
    STATES = auto()
    PERCEPTION = auto()
    ERROR = auto()
    SIGN = auto()
    TARGETS = auto()
    MEASURES = auto()


@dataclass(frozen=True)
class Part:
    """A module of `models/parts` lists its parts in `PARTS`.

    Attributes:
        name: What follows the + in a model's name.
        title: What sentences call it, such as "a trace".
        stage: Where it stands among a learner's other parts.
        add: Gives the learner with the part's equations and parameters.
        summary: One sentence, which is added to the learner's.
        source: The reference to cite.
        rivals: Parts that give another account of the same thing, and cannot go with it.
        needs_errors: It makes no sense in a learner that is taught by rewards.
    """

    name: str
    title: str
    stage: Stage
    add: Callable[[Model], Model]
    summary: str
    source: str = ""
    rivals: tuple[str, ...] = ()
    needs_errors: bool = True


def extended(model: Model, *parameters: Parameter, **changes: Any) -> Model:
    """With these parameters after the learner's own, and before those that are held or common."""
    old = model.parameters
    for name in {p.name for p in parameters}.intersection(model.parameter_names):
        raise InputError(f"it has a parameter called '{name}' already")
    at = next(n for n, p in enumerate(old) if p.held or p.name == PLANNING_SD.name)
    return replace(model, parameters=(*old[:at], *parameters, *old[at:]), **changes)


def memories_of(model: Model) -> tuple[str, ...]:
    return model.memories or tuple(model.start(dict.fromkeys(model.parameter_names, 1.0)))


def sensing(model: Model, sensed: Callable[[Values, Any], Any], *parameters: Parameter) -> Model:
    """The learner, which gets `sensed(params, error)` in place of each error."""

    def error(p: Values, usual: Any, trial: Trial) -> Any:
        return model.error_of(p, sensed(p, usual), trial)

    return extended(model, *parameters, error=error, linear=False)


def taught_by_gap(
    model: Model, share: Callable[[Values, Trial], Any], *parameters: Parameter
) -> Model:
    """The learner, whose memories take in `share(params, trial)` times what an error teaches."""
    memories = memories_of(model)

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        taught = model.update(p, state, error, trial, noise)
        unsensed = {name: 0.0 * part if name == SENSED else part for name, part in noise.items()}
        idle = model.update(p, state, 0.0 * error, trial.with_columns({TAUGHT: 0.0}), unsensed)
        scaled = {n: idle[n] + share(p, trial) * (taught[n] - idle[n]) for n in memories}
        return {**taught, **scaled}

    return extended(reading_gaps(model), *parameters, update=update)


def reading_gaps(model: Model) -> Model:
    """For a part that needs the gaps, and makes nothing fade."""
    return replace(model, needs=(*model.needs, "iti"), fades=model.forgets_with_time)


def require_usual_error(model: Model) -> None:
    if model.error:
        raise InputError("it makes an error of its own, and this part needs the usual one")


def with_state(model: Model, name: str) -> Model:
    """With one more state, which starts at 0 and is hidden from all but the part's own `update`."""
    if name in model.start(dict.fromkeys(model.parameter_names, 1.0)):
        raise InputError(f"it has a state called '{name}' already")

    def show(p: Values, state: Values, trial: Trial) -> Values:
        return {**model.shown(p, without(state, name), trial), name: state[name]}

    return replace(
        model,
        start=lambda p: {**model.start(p), name: 0.0},
        output=lambda p, state, trial: model.output(p, without(state, name), trial),
        noise_like=model.noise_like or model.start,
        show=show,
    )


def without(values: Values, name: str) -> Values:
    return {key: value for key, value in values.items() if key != name}
