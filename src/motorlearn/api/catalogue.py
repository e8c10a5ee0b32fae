"""Name and describe models."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from motorlearn.api import own_model
from motorlearn.engine.check import checked
from motorlearn.engine.columns import has_parts, layout_of, obstacle, suited
from motorlearn.engine.habits import HABITS, WANDER_SD, with_habits
from motorlearn.errors import InputError, listing, option
from motorlearn.experiments.measured import will_be_measured
from motorlearn.inference.compare.recovery import Learners
from motorlearn.models import Layout, Model, Output
from motorlearn.models.catalogue import BY_NAME, LEARNERS, named, wrapped
from motorlearn.models.learners.coin.learner import coin, coin_rotation
from motorlearn.models.parameter import TARGET_BIAS_SD
from motorlearn.models.wrappers.target_bias import with_target_bias
from motorlearn.results.fit import ModelCard
from motorlearn.results.fit_options import has_habits
from motorlearn.trials.prepare.forces import ALONG, ERROR, FORCE
from motorlearn.trials.rewards import reward_zones
from motorlearn.trials.unit import LARGEST_GAIN

Models = str | Model | Sequence[str | Model]


def list_models() -> pd.DataFrame:
    """Every built-in model, a row per parameter, with its unit and the columns that it needs.

    In response units, the typical range is in multiples of a person's scatter, with no bounds.
    """
    return pd.DataFrame(
        {
            "model": model.name,
            "summary": model.summary,
            "needs": ", ".join(
                [
                    *model.needs,
                    *["reward"] * model.explores,
                    *[*ERROR, *FORCE] * (ALONG in model.outputs),
                ]
            ).replace("iti", "time or iti"),
            "parameter": parameter.name,
            "meaning": parameter.meaning,
            "unit": parameter.unit,
            "lower": None if parameter.in_response_units else parameter.lower,
            "upper": None if parameter.in_response_units else parameter.upper,
            "typical_from": parameter.typical[0],
            "typical_to": parameter.typical[1],
            "at_most": parameter.at_most or "",
            "held": parameter.held,
        }
        for model in BY_NAME.values()
        for parameter in model.parameters
    )


def resolve(model: str | Model) -> Model:
    """From `two-rate` or `file.py:name`, with any endings such as `+gaussian`."""
    if isinstance(model, Model):
        return model if model in BY_NAME.values() else check_model(model)
    if not isinstance(model, str):
        raise InputError(f"{model!r} is not a model. Give a name, or a motorlearn.Model.")
    base, plus, form = model.rpartition("+")
    if plus and ".py" not in form:
        return wrapped(resolve(base), form.lower())
    return check_model(own_model.load(model)) if own_model.names_file(model) else named(model)


def check_model(model: Model) -> Model:
    """Try a model on a few trials, and return it. Every function that takes a model does this.

    Raises:
        InputError: Says in plain words what is wrong, such as a Python `if` on a traced value.
    """
    return checked(model)


def files_of(models: Models) -> list[str]:
    """The files that define these models, which are inputs of a run like its tables."""
    given = [models] if isinstance(models, str | Model) else models
    names = [re.sub(r"(\+\w+)+$", "", model) for model in given if isinstance(model, str)]
    own = filter(own_model.names_file, names)
    return [str(file) for name in own for file in own_model.files_read(name)]


def choose(
    models: Models,
    table: pd.DataFrame,
    may_differ: bool = False,
    may_explore: bool = True,
    for_mean: bool = False,
) -> list[Model]:
    """The models, with "all" spelt out for this table.

    They must predict the same things; or, if they `may_differ`, all predict the ordinary responses.
    """
    given = [models] if isinstance(models, str | Model) else models
    spelt = [
        one
        for model in given
        for one in (
            _applicable(table, may_differ, may_explore, for_mean) if model == "all" else [model]
        )
    ]
    resolved = list(dict.fromkeys(map(resolve, spelt)))
    names = [model.name for model in resolved]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Give at least one model, each with its own name, not {names}.")
    may_differ &= all(m.measures[0] == Output("response") for m in resolved)
    for model in resolved:
        if _measured(model) != _measured(resolved[0]) and not may_differ:
            raise InputError(
                f"'{resolved[0].name}' predicts {_measured(resolved[0])}, and '{model.name}' "
                f"{_measured(model)}. Likelihoods of different data cannot be compared here, so "
                "take the two separately."
            )
    table.attrs["files"] = list(dict.fromkeys([*table.attrs["files"], *files_of(models)]))
    return resolved


def _measured(model: Model) -> str:
    return (
        ", ".join(
            output.name + f" (on {' and '.join(output.on)} trials)" * (output.on != Output("").on)
            for output in model.measures
        )
        + ", also on direct trials" * model.predicts_direct
    )


def with_biases(
    models: Sequence[Model], table: pd.DataFrame, fix: Mapping[str, float]
) -> tuple[list[Model], dict[str, float]]:
    """The models with a bias per target, unless that is fixed at 0; and what is left to fix."""
    if fix.get(TARGET_BIAS_SD.name) == 0:
        if any(TARGET_BIAS_SD.name in model.parameter_names for model in models):  # a user's own
            return list(models), dict(fix)
        return list(models), {name: x for name, x in fix.items() if name != TARGET_BIAS_SD.name}
    layout = layout_of(table)
    return [with_target_bias(model, layout) for model in models], dict(fix)


def with_noise(
    models: Sequence[Model], table: pd.DataFrame, fix: Mapping[str, float], noise: str
) -> tuple[list[Model], dict[str, float]]:
    """As `with_biases`, and with people's habits unless the `noise` is simple."""
    if not has_habits(noise):
        return with_biases(models, table, fix)
    layout, none = layout_of(table), {TARGET_BIAS_SD.name: 0}
    people = [with_habits(model, layout) for model in models]
    has_biases = any(TARGET_BIAS_SD.name in model.parameter_names for model in people)
    return people, {name: x for name, x in fix.items() if has_biases or {name: x} != none}


def for_simulation(
    models: Models,
    table: pd.DataFrame,
    fix: Mapping[str, float],
    given: Iterable[str],
    channels_only: bool | None,
    noise: str,
) -> Learners:
    """The models to simulate and to fit. People have only the habits that are fixed or `given`.

    Targets have biases and a wander of their own only if generalisation is in question, or if the
    size of either is given. Otherwise they would make a long study several times as long.
    """
    # A model may choose its filter by how many responses will be measured.
    response = np.where(will_be_measured(table, channels_only), 0.0, np.nan)
    as_measured = table.assign(response=response, excluded=False)
    chosen = choose(models, table, may_explore=reward_zones(table).notna().any())
    plain, asked = [suited(model, as_measured) for model in chosen], {*fix, *given}
    if has_habits(noise) and (random := [model.name for model in plain if model.is_random]):
        note = f"All learners had simple noise, since {listing(random)} can have no other."
        noise, table.attrs["notes"] = "simple", [*table.attrs["notes"], note]
    is_given = {TARGET_BIAS_SD.name, WANDER_SD.name} & asked
    if not is_given and not any("target" in model.needs for model in plain):
        table = table.drop(columns="target", errors="ignore")
    textbook, layout = with_biases(plain, table, fix)[0], layout_of(table)
    simulated = [_with_given_habits(model, layout, asked) for model in textbook]
    fitted, fixed = with_noise(plain, table, fix, noise)
    return Learners(tuple(textbook), tuple(simulated), tuple(fitted), fixed, noise, layout)


def _with_given_habits(model: Model, layout: Layout, given: set[str]) -> Model:
    """The other habits are held, so that they stay absent where typical values are drawn."""
    if not {habit.name for habit in HABITS} & (given - set(model.parameter_names)):
        return model
    person = with_habits(model, layout)
    added = (replace(p, held=True) for p in person.parameters[len(model.parameters) :])
    return replace(person, parameters=(*model.parameters, *added))


def _applicable(
    table: pd.DataFrame, may_differ: bool, may_explore: bool, for_mean: bool
) -> list[Model]:
    """The built-in learners that can run on the table. The others are named in its notes."""
    in_degrees = layout_of(table).largest_drive > LARGEST_GAIN
    learners = [
        model
        for model in LEARNERS
        if obstacle(model, table) is None
        and (not model.predicts_direct or (may_differ and has_parts(table)))
        and not (for_mean and "target_jump" in model.reads and "target_jump" in table)
        and (may_explore or not model.explores)
        and (in_degrees or all(parameter.unit != "deg" for parameter in model.parameters))
    ]
    if left_out := [model.name for model in LEARNERS if model not in learners]:
        names = ", ".join(left_out)
        note = f"Left out, for lack of the columns, gaps, unit or method they need: {names}."
        table.attrs["notes"] = [*table.attrs["notes"], note]
    if obstacle(slow := coin_rotation if in_degrees else coin, table) is None:
        note = (
            f"Left out, since it takes minutes a person: {slow.name}. Ask for it by name, with "
            f"{option('models', slow.name)}."
        )
        table.attrs["notes"] = [*table.attrs["notes"], note]
    return learners


def card(model: Model) -> ModelCard:
    return ModelCard(
        meanings={p.family: p.meaning for p in model.parameters},
        units={p.name: p.unit for p in model.parameters},
        logarithmic=tuple(p.name for p in model.parameters if p.is_logarithmic),
        outputs=model.outputs,
        predicts_direct=model.predicts_direct,
        explores=model.explores,
    )
