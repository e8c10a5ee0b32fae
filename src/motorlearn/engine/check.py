"""Try a user's model on a few trials, and explain in plain words what is wrong with it.

Which columns it reads, and whether it is as linear as it claims, are found from its program.
"""

import hashlib
import logging
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.dependence import NONLINEAR, VARIABLE, reaching
from motorlearn.engine.evaluate import filtered, noise_free
from motorlearn.engine.filters import FILTERS
from motorlearn.engine.simulate import Draws, act, first_state, learn, no_noise, plan, prepare
from motorlearn.errors import InputError, unknown_name
from motorlearn.models import Layout, Model, Output, Parameter, Trial, Values
from motorlearn.models.parameter import SPACINGS
from motorlearn.models.part import OF_THE_ERROR
from motorlearn.models.trial import UnknownColumn
from motorlearn.trials import read

IF_ADVICE = (
    "a Python `if`, `and`, `or`, `min` or `max` looks at a value that is not known while the model "
    "is compiled. Write jnp.where(condition, a, b), jnp.minimum or jnp.maximum."
)
NUMPY_ADVICE = "NumPy, `math` or float() is used on a traced value. Use jax.numpy (jnp.exp, ...)."
NAN_ADVICE = (
    "its derivative is NaN, though its value is not. The usual cause is a square root, a power or "
    "a logarithm at exactly 0, where states start, even inside jnp.where. Add a tiny number, as "
    "in jnp.sqrt(x**2 + 1e-12)."
)
PADDING_ADVICE = (
    "`prepare` uses all trials together, as a mean does. Made-up trials follow each person's own, "
    "and would be counted too. Compute that value in your table, and read it as a column."
)
# The filter holds several square matrices of this side for each set of parameters that it tries.
MOST_STATES = 2500
# The column behind what every `Trial` has, and what `Layout` says of a table that lacks it.
COLUMNS = dict.fromkeys(("gap_before", "gap_after", "median_gap"), "iti")
COLUMNS |= {"target": "target", "cue": "cue"}
WITHOUT: dict[str, dict[str, Any]] = {
    "iti": {"median_gap": 1.0},
    "target": {"targets": ()},
    "cue": {"cues": ()},
}

logger = logging.getLogger(__name__)


def checked(model: Model) -> Model:
    """The model with its fingerprint, the columns that it reads, and `linear` only if it is.

    Raises InputError if it cannot be simulated and scored.
    """
    if isinstance(model.for_layout, _CheckedForLayout):
        model = replace(model, for_layout=model.for_layout.function)
    tried = _inspected(_on(model, _sample_layout()))
    # A column's range is unknown, so a NaN counts only if it comes with small and large values.
    problems = [_tried(tried, value) for value in ((0.5, 50.0) if tried.reads else (0.5,))]
    if all(problems):
        _refuse(tried, problems[0])
    if model.for_layout is None:
        return tried
    _require_edits_kept(model, tried)
    uses_time = model.uses_time or tried.uses_time
    found = [
        column
        for column in WITHOUT
        if not (column == "iti" and uses_time) and _cannot_do_without(column, model, tried)
    ]
    return replace(
        model,
        for_layout=_CheckedForLayout(model.for_layout, model),
        needs=tuple(dict.fromkeys([*model.needs, *found])),
        uses_time=uses_time,
        outputs=tried.outputs,
        linear=tried.linear,
        memories=tried.memories,
        refuses=tried.refuses,
        fingerprint=tried.fingerprint,
    )


def _tried(model: Model, value: float) -> str:
    """What goes wrong when it runs with typical parameters; empty if nothing does."""
    values, person = np.array([list(_typical(model).values())]), _sample(model, value)
    try:
        outputs = noise_free(model, values, person).outputs
        variance = filtered(model, values, person).variance
    except Exception as error:
        _refuse(model, f"when it was differentiated and run, {_explained(model, error)}")
    if not np.isfinite(outputs).all():
        return (
            "with typical values its output is NaN or infinite. Look for a division by zero or a "
            "logarithm: states start at 0, and the error is 0 without feedback."
        )
    if not np.isfinite(variance).all():
        return NAN_ADVICE
    return PADDING_ADVICE if model.prepare and _counts_padding(model, person) else ""


def _counts_padding(model: Model, person: TrialArrays) -> bool:
    """Whether `prepare` gives a person's trials other values when more padding follows them."""
    count = person.real.sum()
    rising = 1 + np.minimum(np.arange(len(person.real)), count - 1) / count
    columns = {name: person.trial.columns[name] * rising for name in model.reads}
    person = person._replace(trial=person.trial.with_columns(columns))
    with jax.enable_x64(True):
        short, long = (
            jax.tree.leaves(prepare(model, _typical(model), one.trial))
            for one in (person, person.in_standard_length())
        )
    pairs = zip(short, long, strict=True)
    return not all(np.allclose(a[:count], b[:count], equal_nan=True) for a, b in pairs)


@dataclass(frozen=True)
class _CheckedForLayout:
    """A user's `for_layout` may give each table another model, so each is inspected."""

    function: Callable[[Layout], Model]
    owner: Model = field(compare=False)

    def __call__(self, layout: Layout) -> Model:
        return _inspected(_on(self.owner, layout))


def _on(model: Model, layout: Layout) -> Model:
    if model.for_layout is None:
        return model
    made = _called(model, "for_layout", model.for_layout, layout)
    if not isinstance(made, Model):
        _refuse(model, "`for_layout` must return a Model.")
    return replace(made, for_layout=None, uses_time=made.uses_time or model.uses_time)


def _cannot_do_without(column: str, model: Model, tried: Model) -> bool:
    """Whether the model, whose `for_layout` gave `tried`, would misread a table without it."""
    try:
        other = _inspected(_on(model, _sample_layout()._replace(**WITHOUT[column])))
    except InputError:
        return True
    # An empty list of targets or cues tells the truth, but a median gap of 1 s is made up.
    differs = (other.fingerprint, other.parameters) != (tried.fingerprint, tried.parameters)
    return column in other.needs or (column == "iti" and differs)


def _require_edits_kept(model: Model, tried: Model) -> None:
    """Our own `for_layout` makes the model anew, and would drop what `replace` changed in it."""
    if not getattr(model.for_layout, "__module__", "").startswith("motorlearn."):
        return

    def code(one: Model, name: str) -> Any:
        return getattr(getattr(one, name), "__code__", getattr(one, name))

    functions = ("start", "output", "update", "prepare", "noise_like", "show", "on_trial", "error")
    edited = [name for name in functions if code(model, name) != code(tried, name)]
    made = {*tried.parameters, *_on(model, _sample_layout()._replace(median_gap=7.0)).parameters}
    # A parameter that comes in two versions takes its default from the table.
    by_table = {p.name for p in made - set(tried.parameters)}
    made |= {replace(p, default=None) for p in made if p.name in by_table}
    edited += [parameter.name for parameter in model.parameters if parameter not in made]
    if edited:
        _refuse(
            model,
            f"its `for_layout` makes a built-in model anew for each table, without your change to "
            f"`{edited[0]}`. Change a model before you let it generalise; otherwise give it a "
            "`for_layout` of your own, or for_layout=None.",
        )


def _inspected(model: Model) -> Model:
    """What `checked` can tell of a model without running it."""
    for parameter in model.parameters:
        _check_parameter(model, parameter)
    _check_declarations(model)
    params = _typical(model)
    with jax.enable_x64(True):
        model, traced = _traced(model, params)
        person = _sample(model)
        try:
            found = _columns_read(model, params, person)
            for_parts = _for_parts(model, params, person)
            is_linear = model.linear and _is_linear(model, params, person)
        except Exception as error:
            _refuse(model, f"over several trials, {_explained(model, error)}")
    if model.linear and not is_linear:
        _tell_not_linear(model.name)
    if model.uses_time:
        found.discard("iti")
    constants = b"".join(np.asarray(constant).tobytes() for constant in traced.consts)
    return replace(
        model,
        needs=tuple(dict.fromkeys([*model.needs, *sorted(found)])),
        linear=is_linear,
        **for_parts,
        fingerprint=hashlib.sha256(str(traced.jaxpr).encode() + constants).hexdigest(),
    )


def _traced(model: Model, params: Values) -> tuple[Model, Any]:
    """The model with every column that it asks a trial for in `reads`, and its program."""
    while True:
        try:
            return model, jax.make_jaxpr(partial(_check_shapes, model))(params, _sample(model))
        except UnknownColumn as unknown:
            [name] = unknown.args
        if name in model.outputs:
            _refuse(
                model,
                f"it predicts '{name}', so only `error` and `update` may read `trial.{name}`. "
                "To use it on a later trial, keep it in the state.",
            )
        if name.startswith("_") or name in model.reads:
            _refuse(model, f"it cannot read `trial.{name}`. Give the column another name.")
        model = replace(model, reads=(*model.reads, name))


def _columns_read(model: Model, params: Values, person: TrialArrays) -> set[str]:
    """Which of the columns that every trial has can affect the model."""

    def everything(params: Values, person: TrialArrays, noise: Values) -> Any:
        person = person.with_prepared(prepare(model, params, person.trial))
        outputs, states = act(model, params, person, Draws(noise, person.observed))

        def shown(state: Values, trial: Trial) -> Values:
            return model.shown(model.in_force(params, trial), state, trial)

        return outputs, jax.vmap(shown)(states, person.trial)

    like = jax.eval_shape(partial(no_noise, model), params)
    noise = {name: np.zeros(person.real.shape + part.shape) for name, part in like.items()}
    trial = Trial({name: COLUMNS.get(name, "") for name in person.trial.columns})
    labels = jax.tree.map(lambda _: "", person)._replace(trial=trial)
    return set(reaching(everything, (params, person, noise), ("", labels, "")) & set(WITHOUT))


def _for_parts(model: Model, params: Values, person: TrialArrays) -> dict[str, Any]:
    """Its `memories`, and the parts that it `refuses` because they would change nothing."""

    def one_trial(
        params: Values, person: TrialArrays, state: Values, usual: Any, error: Any
    ) -> Any:
        trial = person.with_prepared(prepare(model, params, person.trial)).take(0).trial
        params = model.in_force(params, trial)
        done = trial.with_columns(dict.fromkeys(model.outputs, person.observed[0, 0]))
        own = model.error_of(params, usual, done)
        following = model.update(params, state, own + error, done, no_noise(model, params))
        return {"": plan(model, params, state, trial), **following}

    state = jax.eval_shape(partial(first_state, model), params)
    arguments = (params, person, state, 0.0, 0.0)
    labels = ("", "", {name: f"state {name}" for name in state}, "usual", "error")
    # The first key stands for the outputs.
    feeds = {
        key: reaching(lambda *given, key=key: one_trial(*given)[key], arguments, labels)
        for key in ("", *state)
    }
    reached = set(feeds[""])
    for name in [*state] * len(state):
        reached |= feeds[name] if f"state {name}" in reached else set()
    # A state that is written anew on each trial is a record, such as of the last error.
    memories = [
        name
        for name in model.start(params)
        if f"state {name}" in reached & (feeds[""] | feeds[name])
        and name not in model.random_effects
    ]
    idle = [] if "usual" in reached else [*OF_THE_ERROR]
    idle += [] if "error" in reached else ["trace", "asymmetric"]
    refuses = dict.fromkeys(idle, "it does not learn from the error that it is given")
    return {"memories": model.memories or memories, "refuses": refuses | dict(model.refuses)}


def _is_linear(model: Model, params: Values, person: TrialArrays) -> bool:
    """In the state, the outputs and the noise together, whatever the parameters and the trial."""

    def one_trial(params: Values, person: TrialArrays, state: Values, y: Any, noise: Values) -> Any:
        now = person.with_prepared(prepare(model, params, person.trial)).take(0)
        params = model.in_force(params, now.trial)
        return plan(model, params, state, now.trial), learn(model, params, state, now, y, noise)

    state, noise = (jax.eval_shape(partial(f, model), params) for f in (first_state, no_noise))
    arguments = (params, person, state, (0.0,) * len(model.outputs), noise)
    return NONLINEAR not in reaching(one_trial, arguments, ("", "", VARIABLE, VARIABLE, VARIABLE))


@lru_cache(maxsize=64)  # once for each model
def _tell_not_linear(name: str) -> None:
    logger.warning(
        f"The model '{name}' says linear=True, but its `update` and `output` cannot be shown to be "
        "linear in the state, the error and the noise. It is treated as linear=False."
    )


def _typical(model: Model) -> dict[str, Any]:
    return {parameter.name: np.mean(parameter.typical) for parameter in model.parameters}


def _refuse(model: Model, problem: str) -> NoReturn:
    raise InputError(f"The model '{model.name}': {problem}")


@lru_cache(maxsize=1)
def _sample_table() -> pd.DataFrame:
    columns = {
        "perturbation": [0, 0, 12, 12, 12, 12, -12, 0],
        "response": [0, 1, -1, 3, None, 5, 6, 2],
        "feedback": ["normal"] * 5 + ["clamp", "none", "normal"],
        "iti": [3, 3, 4, 60, 3, 5, 3, 3],
        "target": [0, 90] * 4,
        "cue": ["a", "a", "b", "b"] * 2,
    }
    return read(pd.DataFrame(columns))


def _sample_layout() -> Layout:
    return layout_of(_sample_table())


def _sample(model: Model, value: float = 0.5) -> TrialArrays:
    """A few trials of one person, with this value in every other column that the model reads."""
    person = to_arrays(replace(model, reads=()), _sample_table(), _sample_layout()).take(0)
    columns = dict.fromkeys(model.reads, np.full(person.real.shape, value))
    return person._replace(trial=person.trial.with_columns(columns))


def _check_declarations(model: Model) -> None:
    if not model.outputs or len(set(model.outputs)) < len(model.outputs):
        _refuse(model, "`outputs` must name at least one column, and each only once.")
    if "response" not in model.outputs and model.error is None:
        _refuse(model, "without 'response' among its outputs, it must define `error`.")
    if model.filter not in FILTERS:
        _refuse(model, unknown_name("filter", model.filter, FILTERS))
    for kind in {kind for output in model.measures for kind in output.on} - set(Output("").on):
        _refuse(model, unknown_name("kind of feedback", kind, Output("").on))


def _check_parameter(model: Model, parameter: Parameter) -> None:
    name, (low, high) = parameter.name, parameter.typical
    by_name = {p.name: p for p in model.parameters}
    if model.parameter_names.count(name) > 1:
        _refuse(model, f"two parameters are called '{name}'. Give each its own name.")
    if parameter.spacing not in SPACINGS:
        _refuse(model, unknown_name("spacing", parameter.spacing, SPACINGS))
    least, most = SPACINGS[parameter.spacing]
    if not least <= parameter.lower <= low < high <= parameter.upper <= most:
        _refuse(
            model,
            f"'{name}' needs lower <= typical[0] < typical[1] <= upper, all from {least:g} to "
            f"{most:g} for the spacing '{parameter.spacing}'.",
        )
    if parameter.at_most is not None and parameter.at_most not in by_name:
        _refuse(model, unknown_name("parameter", parameter.at_most, by_name))


def _called(model: Model, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (InputError, UnknownColumn):
        raise
    except (Exception, SystemExit) as error:
        _refuse(model, f"in `{name}`{_place(function, error)}, {_explained(model, error)}")


def _first_state(model: Model, params: Values) -> Values:
    first = _called(model, "start", model.start, params)
    if not isinstance(first, Mapping) or not first:
        _refuse(model, '`start` must return a dict of states, such as {"memory": 0.0}.')
    state = _called(model, "start", partial(first_state, model), params)
    if any(part.ndim > 1 for part in state.values()):
        _refuse(model, "each state must be a number or a 1-D array. Flatten the larger ones.")
    for name in set(model.memories) - set(state):
        _refuse(model, unknown_name("state among its `memories`", name, state))
    if (size := sum(part.size for part in state.values())) > MOST_STATES:
        _refuse(model, f"its state has {size:,} numbers. Use at most {MOST_STATES:,}.")
    return state


def _check_shapes(model: Model, params: Values, person: TrialArrays) -> Any:
    """Gives all that the functions return, so that the traced program tells what they compute."""
    called = partial(_called, model)
    state = _first_state(model, params)
    prepared = called("prepare", partial(prepare, model), params, person.trial)
    if any(jnp.shape(part)[:1] != person.real.shape for part in jax.tree.leaves(prepared)):
        _refuse(model, "`prepare` must return arrays whose shape begins with a row per trial.")
    trial = jax.tree.map(lambda array: array[0], person.trial.with_prepared(prepared))

    noise = called("noise_like", partial(no_noise, model), params)
    if model.on_trial:
        params = called("on_trial", model.on_trial, params, trial)
    outputs = called("output", model.output, params, state, trial)
    outputs = outputs if isinstance(outputs, Mapping) else {model.outputs[0]: outputs}
    if set(outputs) != set(model.outputs):
        _refuse(model, f"`output` must return a dict with the keys {', '.join(model.outputs)}.")
    if any(not isinstance(y, jax.Array | float) or jnp.shape(y) for y in outputs.values()):
        _refuse(model, "`output` has the wrong shape: it must return one number. Sum the states.")
    sds = called("noise_factor", model.noise_sds, params, trial)
    done = trial.with_columns(dict.fromkeys(outputs, person.observed[0, 0]))
    error = called("error", model.error or model.error_of, params, person.drive[0], done)
    following = called("update", model.update, params, state, error, done, noise)
    if not isinstance(following, Mapping) or set(following) != set(state):
        _refuse(model, f"`update` must return a dict with the keys of `start`: {', '.join(state)}.")
    for name, part in state.items():
        if jnp.shape(following[name]) != part.shape:
            _refuse(
                model,
                f"`update` gives '{name}' the shape {jnp.shape(following[name])}, but `start` "
                f"gives it {part.shape}. A state must keep its shape.",
            )
    shown = called("show", model.show or model.shown, params, state, trial)
    if not isinstance(shown, Mapping) or any(jnp.shape(part) for part in shown.values()):
        _refuse(model, "`show` must return a dict of numbers. Sum the arrays.")
    return dict(outputs), sds, dict(following), dict(shown)


def _place(function: Callable[..., Any], error: BaseException) -> str:
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file
    ]
    return f" ({file}, line {frames[-1].lineno})" if frames else ""


def _explained(model: Model, error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return "it calls sys.exit. Remove that call."
    if isinstance(error, ModuleNotFoundError):
        return f"there is no module '{error.name}'. Import helpers at the top of the model's file."
    if isinstance(error, jax.errors.TracerBoolConversionError):
        return IF_ADVICE
    if isinstance(
        error, jax.errors.TracerArrayConversionError | jax.errors.ConcretizationTypeError
    ):
        return NUMPY_ADVICE
    if isinstance(error, KeyError):
        return (
            f"{error} is neither a state from `start` nor a parameter "
            f"({', '.join(model.parameter_names)}). Check its spelling."
        )
    first_line = str(error).partition("\n")[0]
    return f"it failed with {type(error).__name__}: {first_line}"
