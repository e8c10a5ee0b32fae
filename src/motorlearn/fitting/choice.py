"""Which learners are tried: one rule for "all", the defaults, the league, `recover` and `plan`."""

from collections.abc import Sequence
from typing import Protocol

import pandas as pd

from motorlearn.engine.columns import has_parts, layout_of, obstacle
from motorlearn.errors import InputError, option
from motorlearn.models import Model, Output
from motorlearn.models.catalogue import LEARNERS
from motorlearn.models.learners.coin.learner import coin, coin_rotation
from motorlearn.models.wrappers.generalisation import GAUSSIAN
from motorlearn.notes import Note
from motorlearn.record import add_notes
from motorlearn.trials.unit import in_degrees


class Use(Protocol):
    """What learners are chosen for: a way of fitting, the league, or a simulation."""

    @property
    def compares_unlike(self) -> bool:
        """It can rank learners of which some predict more than the ordinary responses."""

    def why_not(self, model: Model, table: pd.DataFrame) -> str | None:
        """Why it cannot take a model that runs on this table, with the remedy."""


def why_left_out(model: Model, table: pd.DataFrame, use: Use) -> str | None:
    """Why a learner is not tried: it cannot run here, or the table has nothing to say of it."""
    if reason := obstacle(model, table) or use.why_not(model, table):
        return reason
    # Generalisation is over the targets' directions, whatever the responses' unit.
    units = {parameter.unit for parameter in model.parameters if parameter not in GAUSSIAN}
    if "deg" in units and not in_degrees(table):
        return "it has constants in degrees, and this study has another unit."
    if "target" in model.needs and layout_of(table).one_target_each:
        return "it generalises between targets, and each person here has one."
    if model.predicts_direct and not has_parts(table):
        return "it has a strategy, and this study has neither aims nor direct trials."
    if model.predicts_direct and not use.compares_unlike:
        return "it predicts more than the other learners, and could not be compared with them."
    return None


def choose(models: Sequence[str | Model], table: pd.DataFrame, use: Use) -> list[Model]:
    """The models from `resolve_each`, with "all" spelt out. They must be comparable."""
    spelt = ([model] if isinstance(model, Model) else _all(table, use) for model in models)
    chosen = list(dict.fromkeys(model for several in spelt for model in several))
    names = [model.name for model in chosen]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Give at least one model, each with its own name, not {names}.")
    if use.compares_unlike and all(model.measures[0] == Output("response") for model in chosen):
        return chosen
    for model in chosen:
        if _predicted(model) != _predicted(chosen[0]):
            raise InputError(
                f"'{chosen[0].name}' predicts {_predicted(chosen[0])}, and '{model.name}' "
                f"{_predicted(model)}. Likelihoods of different data cannot be compared here, so "
                "take the two separately."
            )
    return chosen


def _all(table: pd.DataFrame, use: Use) -> list[Model]:
    """The built-in learners that are tried. The others are named in the table's notes."""
    if left_out := [model.name for model in LEARNERS if why_left_out(model, table, use)]:
        names = ", ".join(left_out)
        text = f"Left out, for lack of the columns, gaps, unit or method they need: {names}."
        add_notes(table, Note(text, "advice"))
    slow = coin_rotation if in_degrees(table) else coin
    if obstacle(slow, table) is None:
        text = (
            f"Left out, since it takes minutes a person: {slow.name}. Ask for it by name, with "
            f"{option('models', slow.name)}."
        )
        add_notes(table, Note(text, "advice"))
    return [model for model in LEARNERS if model.name not in left_out]


def _predicted(model: Model) -> str:
    outputs = [
        o.name if o.on == Output("").on else f"{o.name} (on {' and '.join(o.on)} trials)"
        for o in model.measures
    ]
    return ", ".join([*outputs, "also on direct trials"] if model.predicts_direct else outputs)
