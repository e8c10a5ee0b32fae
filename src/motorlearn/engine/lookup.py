"""Find a model by its name, and list the built-in ones."""

from collections.abc import Sequence

import pandas as pd

from motorlearn.engine import own_model
from motorlearn.engine.check import checked
from motorlearn.errors import InputError
from motorlearn.models import Model, combinations
from motorlearn.models.catalogue import BY_NAME, named
from motorlearn.record import as_read
from motorlearn.trials.prepare.forces import ALONG, ERROR, FORCE

Models = str | Model | Sequence[str | Model]
ALL = "all"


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
                    *(["reward"] if model.explores else []),
                    *([*ERROR, *FORCE] if ALONG in model.outputs else []),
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
    """From `two-rate` or `file.py:name`, with any parts such as `+gaussian`."""
    if isinstance(model, Model):
        is_known = model in BY_NAME.values() or model in combinations.MADE_OF
        return model if is_known else check_model(model)
    if not isinstance(model, str):
        raise InputError(f"{model!r} is not a model. Give a name, or a motorlearn.Model.")
    name, parts = _spelt(model)
    plain = check_model(own_model.load(name)) if own_model.names_file(name) else named(name)
    return combinations.with_parts(plain, *parts)


def with_parts(model: str | Model, *parts: str) -> Model:
    """A learner with parts, as in `with_parts(mine, "trace", "timed")`. Their order is free.

    Raises:
        InputError: With the reason, if the combination makes no sense.
    """
    return combinations.with_parts(resolve(model), *parts)


def _spelt(model: str) -> tuple[str, list[str]]:
    """The learner and its parts. A file's path may have a + of its own."""
    path, suffix, rest = model.rpartition(".py")
    name, *parts = rest.split("+")
    return (path + suffix + name).strip(), parts


def check_model(model: Model) -> Model:
    """Try a model on a few trials, and return it. Every function that takes a model does this.

    Raises:
        InputError: Says in plain words what is wrong, such as a Python `if` on a traced value.
    """
    return checked(model)


def files_of(models: Models) -> list[str]:
    """The files that define these models, which are inputs of a run like its tables."""
    given = [models] if isinstance(models, str | Model) else models
    names = [_spelt(model)[0] for model in given if isinstance(model, str)]
    own = filter(own_model.names_file, names)
    return as_read(str(file) for name in own for file in own_model.files_read(name))


def resolve_each(models: Models, table: pd.DataFrame) -> list[str | Model]:
    """Each model, with "all" left as it is. The table's record gains their files."""
    given = [models] if isinstance(models, str | Model) else models
    resolved = [model if model == ALL else resolve(model) for model in given]
    # Only once a file has been run is it known which others it imports.
    table.attrs["files"] = list(dict.fromkeys([*table.attrs["files"], *files_of(models)]))
    return resolved
