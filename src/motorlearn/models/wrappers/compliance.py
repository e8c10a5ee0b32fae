"""Any learner in a force field, fitted to channel forces and to displacements together.

With θ the direction of the target, and x the learner's own output:

on a channel:  response = x + noise
otherwise:     displacement = offset[θ] + c·s·(x/channel_gain - perturbation) + noise
               error = -(displacement - offset[θ])/c
c = compliance·(1 + compliance_cos·cos 2θ + compliance_sin·sin 2θ)
              ·(1 + compliance_right·cos θ + compliance_forward·sin θ)
s = 1 + compliance_skew·(perturbation - its mean in the field)/the largest perturbation

Any compliance matrix of the arm gives the terms in 2θ. Those in θ are there because opposite
reaches pass through different postures. A term is left out if the targets cannot tell it from the
others. The skew is there because opposite fields push an arm aside by different amounts, and the
gain because a channel's wall gives way, so that the arm itself bears some of the force.
The offset is the curve of an unperturbed reach, which teaches nothing.
The displacement's noise is mostly that of the muscles' force, and so varies with θ as c does.
"""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax.numpy as jnp
import numpy as np

from motorlearn.errors import InputError
from motorlearn.models.model import Model, Output, Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.trial import Layout, Trial
from motorlearn.models.wrappers.target_bias import with_target_bias

# The metres by which a hand usually yields to a whole field that it did not expect.
USUAL = 0.02
MOST_TARGETS = 24
_term = partial(
    Parameter,
    lower=-0.7,
    upper=0.7,
    typical=(-0.2, 0.2),
    meaning="how the compliance changes with the direction",
)
RIGHT = _term("compliance_right", default=0, held=True, is_habit=True)
FORWARD = _term("compliance_forward", default=0, held=True, is_habit=True)
# Each multiplies cos(multiple·θ - peak), by its multiple and its peak in degrees.
TERMS = {
    _term("compliance_cos"): (2, 0),
    _term("compliance_sin"): (2, 90),
    RIGHT: (1, 0),
    FORWARD: (1, 90),
}
SKEW = _term(
    "compliance_skew",
    default=0,
    held=True,
    is_habit=True,
    meaning="how the compliance changes with the field",
)
CHANNEL_GAIN = Parameter(
    "channel_gain",
    0.5,
    1.5,
    (0.85, 1),
    default=1,
    held=True,
    is_habit=True,
    meaning="share of the prepared force that a channel shows",
)


@lru_cache(maxsize=64)
def with_compliance(model: Model) -> Model:
    """Its name is, for example, `two-rate+compliance`."""
    if model.outputs != ("response",):
        raise InputError("it has outputs of its own")

    def for_layout(layout: Layout) -> Model:
        if (count := len(layout.targets)) > MOST_TARGETS:
            raise InputError(
                f"There are {count:,} targets; +compliance takes {MOST_TARGETS}. Round 'target'."
            )
        targets = np.array(layout.targets)
        waves = np.array([targets**0, *(np.cos(_phase(term, targets)) for term in TERMS)])
        ranks = [np.linalg.matrix_rank(waves[: n + 1], 0.1) for n in range(len(waves)) if count]
        terms = tuple(term for term, is_new in zip(TERMS, np.diff(ranks), strict=False) if is_new)
        # In the table's units, to a power of two, so that like tables share compiled code.
        size = USUAL * 2.0 ** np.round(np.log2((layout.displacement or USUAL) / USUAL))
        # A bias at a target shows in the displacement too, so the biases go on first.
        learner = with_target_bias(model.on(layout), layout)
        return _displacing(
            learner, layout.targets if count > 1 else (), terms, float(size), layout.largest_drive
        )

    return replace(_displacing(model, (), (), USUAL, 1.0), for_layout=for_layout)


def _phase(term: Parameter, target: Any) -> Any:
    multiple, peak = TERMS[term]
    return (multiple * target - peak) * (np.pi / 180)


@lru_cache(maxsize=64)
def _displacing(
    model: Model,
    targets: tuple[float, ...],
    terms: tuple[Parameter, ...],
    size: float,
    drive: float,
) -> Model:
    offsets = [f"offset_{target:g}" for target in targets] or ["offset"]

    def offset(p: Values, trial: Trial) -> Any:
        is_here = [abs(trial.target - target) < 1e-4 for target in targets] or [True]
        return sum(p[name] * here for name, here in zip(offsets, is_here, strict=True))

    def by_direction(p: Values, trial: Trial) -> Any:
        """A factor for each multiple of θ, since one sum of all terms could reach 0."""
        factors: dict[int, Any] = {1: 1.0, 2: 1.0}
        for term in terms:
            factors[TERMS[term][0]] += p[term.name] * jnp.cos(_phase(term, trial.target))
        return factors[1] * factors[2]

    def compliance(p: Values, trial: Trial) -> Any:
        return p["compliance"] * by_direction(p, trial)

    def prepare(p: Values, trials: Trial) -> Values:
        """Counted from 0, the skew would trade off with the rate where there is one field."""
        field = trials.perturbation
        weights = trials.feedback * (1 - trials.equals("feedback", "clamp")) * field**2
        mean = (weights * field).sum() / jnp.maximum(weights.sum(), 1e-100)
        own = model.prepare(p, trials) if model.prepare else None
        return {"own": own, "field": (field - mean) / drive}

    def own(trial: Trial) -> Trial:
        return trial.with_prepared(trial.prepared["own"])

    def output(p: Values, state: Values, trial: Trial) -> Values:
        planned = model.outputs_of(p, state, own(trial))["response"]
        beyond = (planned + p["bias"]) / p[CHANNEL_GAIN.name] - trial.perturbation
        skewed = compliance(p, trial) * (1 + p[SKEW.name] * trial.prepared["field"])
        return {"response": planned, "displacement": offset(p, trial) + skewed * beyond}

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        return model.update(p, state, error, own(trial), noise)

    def show(p: Values, state: Values, trial: Trial) -> Values:
        return model.shown(p, state, own(trial))

    def on_trial(p: Values, trial: Trial) -> Values:
        return model.in_force(p, own(trial))

    def error(p: Values, usual: Any, trial: Trial) -> Any:
        felt = trial.feedback * (offset(p, trial) - trial.displacement) / compliance(p, trial)
        is_channel = trial.equals("feedback", "clamp")
        return model.error_of(p, jnp.where(is_channel, trial.clamp_error, felt), own(trial))

    usual, meaning = size / drive, "displacement per unit of unexpected perturbation"
    typical = (usual * 0.7, usual * 1.3)
    parameters = [Parameter("compliance", usual / 30, usual * 30, typical, "log", meaning=meaning)]
    parameters += [*terms, SKEW, CHANNEL_GAIN]
    meaning, typical = "displacement of an unperturbed reach", (-size / 10, size / 10)
    parameters += [Parameter(n, -5 * size, 5 * size, typical, meaning=meaning) for n in offsets]
    return replace(
        model,
        name=f"{model.name}+compliance",
        parameters=(*model.parameters, *parameters),
        output=output,
        update=update,
        error=error,
        prepare=prepare,
        show=show,
        on_trial=on_trial if model.on_trial else None,
        outputs=(
            Output("response", on=("clamp",)),
            Output("displacement", "", by_direction, ("normal", "none"), scatter=size / 12),
        ),
        for_layout=None,
        needs=(*model.needs, *(["target"] if targets else [])),
        reads=(*model.reads, "perturbation", "clamp_error", "feedback == clamp"),
        summary=f"{model.summary} Off the channels, the hand yields to what it did not expect.",
    )
