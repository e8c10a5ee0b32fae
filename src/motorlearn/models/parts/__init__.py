"""Mechanisms that can be added to a learner. Every module here gives its `PARTS`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from importlib import import_module
from itertools import permutations
from pkgutil import iter_modules

from motorlearn.errors import InputError, unknown_name
from motorlearn.models.model import Model
from motorlearn.models.part import Part
from motorlearn.models.trial import Layout

_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
_ALL: list[Part] = [part for module in _MODULES for part in module.PARTS]
PARTS = {part.name: part for part in sorted(_ALL, key=lambda part: part.stage)}


def part_named(name: str) -> Part:
    if (key := name.strip().lstrip("+").lower()) not in PARTS:
        raise InputError(unknown_name("part of a learner", name, PARTS))
    return PARTS[key]


def combined(model: Model, parts: Sequence[Part], name: str) -> Model:
    """The learner with these parts, under this name. Their order makes no difference."""
    for one, other in permutations(parts, 2):
        if one is other:
            raise InputError(f"'{name}' would have +{one.name} twice. Leave it out once.")
        if other.name in one.rivals:
            raise InputError(
                f"'{name}' cannot have both +{one.name} and +{other.name}, which are two accounts "
                "of one thing. Fit a learner with each, and compare them."
            )
    whole = reduce(_attached, [part for part in PARTS.values() if part in parts], model)
    return whole if whole.name == name else described(whole, name=name)


@lru_cache(maxsize=256)
def described(model: Model, **texts: str) -> Model:
    """With another name, summary or source, on every table."""

    def for_layout(layout: Layout) -> Model:
        return described(model.on(layout), **texts)

    return replace(model, **texts, for_layout=for_layout if model.for_layout else None)  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _attached(model: Model, part: Part) -> Model:
    try:
        _require_sense(model, part)
        changed = part.add(model)
    except InputError as reason:
        raise InputError(
            f"'{model.name}' cannot take +{part.name}, since {reason}. Leave that part out."
        ) from reason
    if changed.for_layout is not model.for_layout:  # it fits itself to each table, name and all
        return changed

    def for_layout(layout: Layout) -> Model:
        return _attached(model.on(layout), part)

    return replace(
        changed,
        name=f"{model.name}+{part.name}",
        summary=f"{model.summary} {part.summary}".strip(),
        source="\n".join(dict.fromkeys(filter(None, [*model.sources, part.source]))),
        for_layout=for_layout if model.for_layout else None,
    )


def _require_sense(model: Model, part: Part) -> None:
    if model.is_random:
        raise InputError("it is known only through its simulated runs")
    if "response" not in model.outputs or "displacement" in model.outputs:
        raise InputError("it does not predict a plain response")
    if model.explores and part.needs_errors:
        raise InputError("it learns from rewards, not from errors")
    if reason := dict(model.refuses).get(part.name):
        raise InputError(reason)
