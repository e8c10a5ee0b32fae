"""What a learner is: its parameters and a few pure functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from motorlearn.errors import InputError
from motorlearn.models.parameter import BIAS, EXECUTION_SD, PLANNING_SD, Parameter
from motorlearn.models.trial import DIRECT, Layout, Trial

# Numbers or arrays by name: parameter values, a state, or noise.
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Output:
    """More about one of a model's outputs, where its name alone does not say enough.

    Attributes:
        name: The column of the table that it predicts.
        noise: The parameter that is the SD of its noise. By default it is `execution_sd` for the
            first output, and `aim_sd` for a further one called `aim`.
        noise_factor: `noise_factor(params, trial)` multiplies that SD, if it differs by trial.
            It may read columns, but not `trial.prepared`.
        on: The kinds of feedback under which it is measured. Other trials' values are ignored.
        scatter: Its scatter from trial to trial in simulations, if not that of the response.
    """

    name: str
    noise: str = ""
    noise_factor: Callable[[Values, Trial], Any] | None = None
    on: tuple[str, ...] = ("normal", "clamp", "none")
    scatter: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "on", (self.on,) if isinstance(self.on, str) else tuple(self.on))


class GapEffect(NamedTuple):
    """How the gap sets a model's retention and sensitivity, which lets a fit test that effect.

    The model's `prepare` must give each trial's "retention" and "sensitivity" under those keys.
    """

    side: str  # whether the gap "before" or "after" a trial sets its sensitivity
    at: Callable[[Values, Any], tuple[Any, Any]]  # the retention and sensitivity at some seconds
    retentions: tuple[str, ...]  # the parameters behind each
    sensitivities: tuple[str, ...]
    free_form: Callable[[Layout], "Model"]  # its kin with both free by gap, on the side "before"
    can_only_rise: bool


class Spread(NamedTuple):
    """The noise of one trial's outputs."""

    variances: list[Any]
    outlier_share: Any = None  # the chance of a far wider draw; None if the noise is normal


@dataclass(frozen=True)
class Model:
    """A learner. Its functions use `jax.numpy` and have no side effects.

    Attributes:
        name: Shown in every result.
        parameters: Its own parameters. `planning_sd`, `execution_sd` and `bias` are added.
        start: `start(params)` gives the first state, a dict of numbers or 1-D arrays.
        output: `output(params, state, trial)` gives the movement that it plans; with several
            `outputs`, a dict with a number for each.
        update: `update(params, state, error, trial, noise)` gives the state at the next onset.
            It runs on every trial, with error 0 where there was no feedback. `noise` is the
            planning noise, a dict shaped like the state, already scaled by `planning_sd`.
        prepare: `prepare(params, trials)` gives arrays with a row per trial, which arrive as
            `trial.prepared`. It never sees responses.
        noise_like: `noise_like(params)` gives a dict with the shape of `noise`, if that is not
            the state's.
        show: `show(params, state, trial)` gives the hidden states to report, as a dict of numbers.
            By default they are the state's entries, with arrays summed. A name that begins with
            `p_` is a probability, which keeps its sign in means and has an axis of its own.
        for_layout: `for_layout(layout)` gives the model to use on a particular table. If that
            has a `for_layout` too, it is used again on each group's mean.
        on_trial: `on_trial(params, trial)` gives the parameters in force, if they change.
        linear: `update` is linear in the state and the error, which allows a quicker filter.
        needs: Columns that it cannot do without. Those that it reads need not be listed.
        uses_time: It reads the gaps where a table has them, though it runs without.
        summary: One sentence, for `motorlearn models` and the report's methods.
        source: The reference to cite; or several, a line each.
        outputs: The columns that it predicts, each a name or an `Output`. Any of them may be
            missing on a trial.
        error: `error(params, usual, trial)` gives the error that `update` receives, a number or
            a 1-D array. `usual` is the perturbation less the response, a clamp's error, or 0.
        optional: Columns that a table may lack or leave empty, with the value to use there.
        filter: How its likelihood is computed: "kalman", "particles", or "runs". The last is for a
            learner that is random in itself, as `coin` is. It has one output and no `planning_sd`,
            and its `noise` is standard normal. Fits assume that it ignores its own responses.
        undefined_on: Trials that it refuses: "clamp_error" for a clamp with an error, and "direct".
        random_effects: States, each a 1-D array, that never change and in each person start
            as standard normal draws. The likelihood integrates them out.
        untargeted: States that hold for all targets at once, also in a generalising form.
        memories: The states that hold what it has learned, on which `+timed` and `+trace` act. By
            default they are all; in your own learner, those that last and reach the output.
        fades: The seconds between visits decide what it forgets. By default they do if it reads
            the gaps at all.
        refuses: The parts that make no sense in it, each with the reason.
        explores: It learns from the rewards that its own noise earns, so it has no noise-free
            curve. Its curve is what it expects from the person's earlier responses and rewards.
        gap_effect: If given, the default fit is to each group's mean, by least squares, and tests
            whether the gap matters.
        reads: The columns that its functions take from `trial`. `check_model` finds them.
        fingerprint: Set by `check_model` from what the functions compute, so that compiled code
            and checkpoints are not reused after an edit.
    """

    name: str
    parameters: tuple[Parameter, ...]
    start: Callable[[Values], Values]
    output: Callable[[Values, Values, Trial], Any]
    update: Callable[[Values, Values, Any, Trial, Values], Values]
    prepare: Callable[[Values, Trial], Any] | None = None
    noise_like: Callable[[Values], Values] | None = None
    show: Callable[[Values, Values, Trial], Values] | None = None
    for_layout: Callable[[Layout], "Model"] | None = None
    on_trial: Callable[[Values, Trial], Values] | None = None
    linear: bool = False
    needs: tuple[str, ...] = ()
    uses_time: bool = False
    summary: str = ""
    source: str = ""
    outputs: tuple[Any, ...] = ("response",)
    error: Callable[[Values, Any, Trial], Any] | None = None
    optional: Any = ()
    filter: str = "kalman"
    random_effects: tuple[str, ...] = ()
    untargeted: tuple[str, ...] = ()
    explores: bool = False
    gap_effect: GapEffect | None = None
    reads: tuple[str, ...] = ()
    fingerprint: str = ""
    described: tuple[Output, ...] = ()  # those of `outputs` that were given as an `Output`
    undefined_on: tuple[str, ...] = ()
    spread: Callable[[Values, Values, Trial], Spread] | None = None  # set by `engine.habits`
    memories: tuple[str, ...] = ()
    refuses: Any = ()
    fades: bool | None = None
    # Set by `engine.habits`: numbers from the whole state, which `update` finds among the columns.
    intended: Callable[[Values, Values, Trial], Values] | None = None

    def __post_init__(self) -> None:
        given = [self.outputs] if isinstance(self.outputs, str | Output) else self.outputs
        described = {o.name: o for o in (*self.described, *given) if isinstance(o, Output)}
        names = sorted((getattr(o, "name", o) for o in given), key=lambda name: name != "response")
        # Tuples, whatever was passed: compiled code is looked up by the model's hash.
        object.__setattr__(self, "outputs", tuple(names))
        object.__setattr__(self, "described", tuple(described.values()))
        object.__setattr__(self, "needs", tuple(dict.fromkeys(self.needs)))
        object.__setattr__(self, "memories", tuple(self.memories))
        object.__setattr__(self, "refuses", tuple(dict(self.refuses).items()))
        object.__setattr__(self, "untargeted", tuple(self.untargeted))
        object.__setattr__(self, "optional", _defaults(self.optional))
        noises = {
            noise: replace(EXECUTION_SD, name=noise, meaning=f"noise in one {name}")
            for noise, name in zip(self.noises, names, strict=True)
        }
        common = {**noises, EXECUTION_SD.name: EXECUTION_SD}
        own = [replace(p, is_noise=True) if p.family in noises else p for p in self.parameters]
        added = [
            PLANNING_SD,
            *(common[noise] for noise in noises),
            *([BIAS] if "response" in names else []),
        ]
        added = [p for p in added if p is not PLANNING_SD or not self.is_random]
        added = [p for p in added if p.name not in {parameter.family for parameter in own}]
        object.__setattr__(self, "parameters", (*own, *added))

    @property
    def is_random(self) -> bool:
        """It has no noise-free form and no slopes, and is known only through simulated runs."""
        return self.filter == "runs"

    @property
    def is_users(self) -> bool:
        """It is not built in, and so has been through `check_model`."""
        return bool(self.fingerprint)

    @property
    def forgets_with_time(self) -> bool:
        return ("iti" in self.needs or self.uses_time) if self.fades is None else self.fades

    @property
    def sources(self) -> list[str]:
        return self.source.splitlines()

    @property
    def measures(self) -> list[Output]:
        """Every output as an `Output`, the response first."""
        described = {output.name: output for output in self.described}
        return [described.get(name, Output(name)) for name in self.outputs]

    @property
    def predicts_direct(self) -> bool:
        return DIRECT in self.reads

    @property
    def noises(self) -> list[str]:
        """For each output, the parameter that is the SD of its noise."""
        return [
            output.noise or (f"{output.name}_sd" if number else EXECUTION_SD.name)
            for number, output in enumerate(self.measures)
        ]

    def noise_sds(self, params: Values, trial: Trial) -> list[Any]:
        return [
            params[noise] * (output.noise_factor(params, trial) if output.noise_factor else 1)
            for noise, output in zip(self.noises, self.measures, strict=True)
        ]

    def spread_of(self, params: Values, state: Values, trial: Trial) -> Spread:
        if self.spread:
            return self.spread(params, state, trial)
        return Spread([sd**2 for sd in self.noise_sds(params, trial)])

    def usual_scatter(self, of_response: float) -> np.ndarray:
        """Each output's scatter in simulations."""
        return np.array([output.scatter or of_response for output in self.measures])

    def scales(self, scatter: np.ndarray) -> np.ndarray:
        """What each parameter's bounds are multiples of, from scatters of (..., output)."""
        noises = self.noises
        which = [noises.index(p.family) if p.family in noises else 0 for p in self.parameters]
        return np.where([p.in_response_units for p in self.parameters], scatter[..., which], 1.0)

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    def on(self, layout: Layout) -> "Model":
        if self.for_layout is None:
            return self
        return replace(self.for_layout(layout), fingerprint=self.fingerprint)

    def in_force(self, params: Values, trial: Trial) -> Values:
        return {**params, **self.on_trial(params, trial)} if self.on_trial else params

    def outputs_of(self, params: Values, state: Values, trial: Trial) -> Values:
        planned = self.output(params, state, trial)
        return planned if isinstance(planned, Mapping) else {self.outputs[0]: planned}

    def error_of(self, params: Values, usual: Any, trial: Trial) -> Any:
        return self.error(params, usual, trial) if self.error else usual

    def shown(self, params: Values, state: Values, trial: Trial) -> Values:
        if self.show:
            return self.show(params, state, trial)
        return {name: part.sum() for name, part in state.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker must see the same object in each task, or it would compile for each anew.
        return _revived, (cloudpickle.dumps([getattr(self, f.name) for f in fields(self)]),)

    def __repr__(self) -> str:
        return f"Model({self.name!r}: {', '.join(self.parameter_names)})"


def _defaults(optional: Any) -> tuple[tuple[str, Any], ...]:
    is_pairs = isinstance(optional, tuple) and all(isinstance(x, tuple) for x in optional)
    if not (is_pairs or isinstance(optional, Mapping)):
        raise InputError("Give 'optional' a value for each column, as in {'reward': 0}.")
    if never := {"target", "cue", "iti"} & set(dict(optional)):
        raise InputError(f"'{never.pop()}' cannot be optional: no value can stand in for it.")
    return tuple(dict(optional).items())


@lru_cache(maxsize=64)
def _revived(pickled: bytes) -> Model:
    return Model(*cloudpickle.loads(pickled))
