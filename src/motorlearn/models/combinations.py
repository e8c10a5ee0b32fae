"""Learners with parts, and those among them that have a name of their own."""

from dataclasses import replace

from motorlearn.errors import InputError
from motorlearn.models.learners.bayesian import bayesian
from motorlearn.models.learners.explicit_implicit import explicit_implicit
from motorlearn.models.learners.single_rate import single_rate
from motorlearn.models.learners.two_rate import two_rate
from motorlearn.models.model import Model
from motorlearn.models.parameter import Parameter, rate, retention
from motorlearn.models.part import Part
from motorlearn.models.parts import PARTS, combined, described, part_named

# Each combination's plain learner and parts. One that a user has edited is no longer among them.
MADE_OF: dict[Model, tuple[Model, list[Part]]] = {}


def with_parts(model: Model, *names: str) -> Model:
    """The learner with more parts, such as "trace". All are put on anew, in their own order."""
    if not (added := [part_named(name) for name in names]):
        return model
    plain, own = MADE_OF.get(model, (model, []))
    if "+" in plain.name and plain.name.rpartition("+")[2] in PARTS:
        raise InputError(f"'{plain.name}' has parts already. Add them all with `with_parts`.")
    whole = combined(plain, own + added, "+".join([model.name, *(part.name for part in added)]))
    MADE_OF[whole] = plain, own + added
    return whole


def _known_as(name: str, plain: Model, part: str, summary: str = "") -> Model:
    own = PARTS[part]
    if summary and own.source:  # it is that paper's learner, which needs no other reference
        plain = described(plain, source="")
    model = combined(plain, [own], name)
    model = described(model, summary=summary) if summary else model
    MADE_OF[model] = plain, [own]
    return model


def _one_rate(kept: Parameter, learned: Parameter) -> Model:
    """With the values that are typical beside a certain part."""
    return replace(single_rate, parameters=(kept, learned))


two_rate_timed = _known_as(
    "two-rate-timed",
    two_rate,
    "timed",
    "It extends two-rate: each memory also fades with the seconds between trials.",
)
explicit_implicit_timed = _known_as("explicit-implicit-timed", explicit_implicit, "timed")
error_trace = _known_as("error-trace", single_rate, "trace", PARTS["trace"].summary)
lingering_trace = _known_as("lingering-trace", single_rate, "lingering", PARTS["lingering"].summary)
bayesian_trace = _known_as(
    "bayesian-trace",
    bayesian,
    "trace",
    "The 30-timescale Bayesian learner takes in each error through a fading trace.",
)
saturating = _known_as(
    "saturating",
    replace(single_rate, source=""),
    "saturating",
    "One memory learns from an error that is capped smoothly.",
)
relevance = _known_as(
    "relevance",
    _one_rate(retention(), rate(typical=(0.15, 0.5))),
    "relevance",
    "One memory learns from each error in proportion to the chance that it was self-made.",
)
perceptual_error = _known_as(
    "perceptual-error",
    _one_rate(
        replace(retention(typical=(0.95, 0.99)), default=0.971),
        replace(rate(typical=(0.1, 0.3)), default=0.194, meaning="share of the felt error learned"),
    ),
    "perceptual",
    "One memory opposes the felt hand, a blend of cursor, hand and target (in degrees).",
)
use_dependent = _known_as(
    "use-dependent",
    _one_rate(retention(typical=(0.6, 0.9)), rate()),
    "use",
    "A habit drifts towards recent movements, whatever their outcome, and a memory learns from "
    "errors.",
)
