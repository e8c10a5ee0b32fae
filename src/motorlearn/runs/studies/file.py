"""Read and check a study file. It holds data, never code.

A section's keys and their types come from the signature of the function that it stands for.
"""

import glob
import inspect
import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from motorlearn.analysis.analyze import analyze
from motorlearn.errors import InputError, naming_keys, option, unknown_name
from motorlearn.fitting.fit import fit
from motorlearn.measures.settings import MeasureSettings
from motorlearn.planning.designs.settings import read_toml
from motorlearn.runs.studies.figures import FIGURE_KEYS, PLOTS, needs_fit
from motorlearn.trials import expand, load_mapping, names_dataset, read
from motorlearn.trials.io.mapping import as_written

FORMAT_VERSION = 1
TOP = {
    "format_version": int,
    "title": str,
    "source": str,
    **dict.fromkeys(["read", "mapping", "measure", "analyze", "fit", "page"], dict[str, Any]),
    "figure": list[dict[str, Any]],
}
# What `motorlearn open` shows besides. It changes no result.
PAGE: dict[str, Any] = {
    "hide_groups": bool,
    **dict.fromkeys(["learner", "schedule", "subject"], str),
    "parameters": dict[str, float],
    "phases": dict[str, dict[str, float]],
}
NOT_IN_FILES = ("executor", "needs_response", "ax")


@dataclass(frozen=True)
class StudyFile:
    """A checked study, whose paths lead from the working directory. A run records these fields."""

    title: str
    source: str
    read: dict[str, Any]
    analyze: dict[str, Any]
    fit: dict[str, Any] | None
    figures: Sequence[dict[str, Any]] = ()
    measure: dict[str, Any] | None = None  # with it, the files hold samples


def load_study(path: Path, data: Path | None) -> StudyFile:
    """`data` is the folder of the data, if they do not lie beside the file."""
    return study_at(read_toml(path), path, data)


def study_at(content: Mapping[str, Any], path: Path, data: Path | None = None) -> StudyFile:
    """As if this were the content of the file at `path`."""
    study = checked_study(content, path)
    reading, folders = study.read, [data, path.parent] if data else [path.parent]
    reading["files"] = [file for one in reading["files"] for file in _found(one, folders[0], path)]
    if "join_schedule" in reading:
        reading["join_schedule"] = _in_either(reading["join_schedule"], folders)
    if isinstance(marks := reading.get("corrections"), list):
        reading["corrections"] = [_in_either(file, folders) for file in marks]
    if isinstance(mapping := reading.get("mapping"), str):
        reading["mapping"] = str(path.parent / mapping)
    elif mapping:
        for join in mapping.get("join", []):
            join["file"] = _in_either(join["file"], folders)
    return study


def checked_study(content: Mapping[str, Any], path: Path) -> StudyFile:
    """With its paths as they were written."""
    if content.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path}: this motorlearn reads study files of version {FORMAT_VERSION}. Begin the "
            f"file with format_version = {FORMAT_VERSION}, or update motorlearn for a newer one."
        )
    paths = {"mapping": str, "join_schedule": str, "corrections": bool | list[str]}
    sections = {
        "read": {"files": list[str], **keywords_of(read), **paths},
        "measure": {keyword.name: keyword.annotation for keyword in MeasureSettings.keywords()},
        "page": PAGE,
        "analyze": keywords_of(analyze),
        "fit": keywords_of(fit) | {"models": list[str]},
    }
    if isinstance(content.get("figure"), dict):
        raise InputError(f"{path}: begin each figure with [[figure]], in double brackets.")
    top = _checked(content, TOP, str(path), sections)
    given = {
        name: _checked(top[name], types, f"{path}, [{name}]", sections)
        for name, types in sections.items()
        if name in top
    }
    reading = given.get("read", {})
    if not reading.get("files"):
        raise InputError(f'{path}: it names no data. Under [read], give files = ["trials.csv"].')
    if "mapping" in top:
        if "mapping" in reading:
            raise InputError(f"{path}: it has a mapping, and names another in [read]. Keep one.")
        with in_section(path, "mapping"):
            reading["mapping"] = as_written(load_mapping(top["mapping"]))
    return StudyFile(
        top.get("title", path.stem),
        top.get("source", ""),
        reading,
        given.get("analyze", {}),
        given.get("fit"),
        checked_figures(top.get("figure", []), path, "fit" in given),
        given.get("measure"),
    )


def checked_figures(
    given: Sequence[dict[str, Any]], path: Path, has_fit: bool
) -> list[dict[str, Any]]:
    figures: list[dict[str, Any]] = []
    for number, asked in enumerate(given, start=1):
        place, kind = f"{path}, [[figure]] {number}", str(asked.get("kind", ""))
        if kind not in PLOTS:
            none = f"it needs a kind, which is one of: {', '.join(PLOTS)}."
            raise InputError(f"{place}: {unknown_name('kind', kind, PLOTS) if kind else none}")
        types = FIGURE_KEYS | keywords_of(PLOTS[kind])
        figure = _checked({"name": f"figure-{number}", **asked}, types, place, {})
        name = figure["name"]
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
            raise InputError(
                f"{place}: '{name}' cannot name its files. Use small letters, digits, - and _."
            )
        if any(name == other["name"] for other in figures):
            raise InputError(f"{place}: an earlier figure is called '{name}' too. Rename one.")
        if not all(30 <= figure.get(side, 30) <= 500 for side in ("width", "height")):
            raise InputError(f"{place}: give its width and height in millimetres, from 30 to 500.")
        if not all(map(math.isfinite, [*figure.get("xlim", ()), *figure.get("ylim", ())])):
            raise InputError(f"{place}: the limits of an axis must be two finite numbers.")
        if needs_fit(figure) and not has_fit:
            raise InputError(f"{place}: it draws a fit, and nothing is fitted. Add a [fit].")
        figures.append(figure)
    return figures


def keywords_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The type of each parameter but the first, which is what the function works on."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return {p.name: p.annotation for p in parameters if p.name not in NOT_IN_FILES}


@contextmanager
def in_section(path: Path, section: str) -> Iterator[None]:
    """Let a mistake name the file and the section, and its remedy a key."""
    try:
        with naming_keys(section):
            yield
    except InputError as mistake:
        raise InputError(f"{path}, [{section}]: {mistake}") from mistake


def _checked(
    given: Mapping[str, Any], types: Mapping[str, Any], place: str, sections: Mapping[str, Any]
) -> dict[str, Any]:
    for key in given:
        if key in types:
            continue
        if homes := [f"[{name}]" for name, keys in sections.items() if key in keys]:
            raise InputError(f"{place}: '{key}' belongs under {' or '.join(homes)}. Move it there.")
        raise InputError(f"{place}: {unknown_name('key', key, types)}")
    return {key: _typed(value, types[key], place, key) for key, value in given.items()}


def _typed(value: Any, kind: Any, place: str, key: str) -> Any:
    """Checked as strict JSON, in which a list may be a pair, but no text is a number or a truth."""
    adapter = TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))
    errors = []
    for form in [value, [value]] if isinstance(value, str) else [value]:  # one name for a list
        try:
            return adapter.validate_json(json.dumps([form], default=str), strict=True)[0]
        except ValidationError as error:
            errors.append(error.errors())
    depth = max(len(error["loc"]) for error in errors[0])
    nearest = [error for error in errors[0] if len(error["loc"]) == depth]
    inner = [
        str(step) for step in nearest[0]["loc"][1:] if isinstance(value, dict) and step in value
    ]
    wrong = value[inner[0]] if inner else value
    wanted = " or ".join(dict.fromkeys(map(_wanted, nearest)))
    raise InputError(
        f"{place}: '{'.'.join([key, *inner[:1]])}' cannot be "
        f"{json.dumps(wrong, default=str, ensure_ascii=False)}. It needs {wanted}."
    )


def _wanted(error: Any) -> str:
    words = {
        "bool": "true or false",
        "int": "a whole number",
        "float": "a number",
        "string": "text in quotes",
        "list": "a list in [ ]",
        "tuple": "a list in [ ]",
        "dict": "a table of names and values",
        "missing": "more values",
        "too": "another number of values",
    }
    return words.get(error["type"].partition("_")[0], error["msg"].removeprefix("Input should be "))


def _found(pattern: str, folder: Path, path: Path) -> list[str]:
    base = Path(glob.escape(os.fspath(folder))) if "*" in pattern else folder
    files = expand([base / pattern])
    if names_dataset(pattern) and not os.path.isfile(files[0]):  # noqa: PTH113
        return [pattern]
    if not os.path.exists(files[0]):  # noqa: PTH110 (never raises on a long name)
        raise InputError(
            f"{path}, [read]: there is no file {folder / pattern}. Correct 'files', or give the "
            f"folder that holds the data with {option('data')}."
        )
    return files


def _in_either(name: str, folders: list[Path]) -> str:
    """A table to be joined may have come with the data, or have been written for the study."""
    paths = [str(folder / name) for folder in folders]
    return next(filter(os.path.exists, paths), paths[0])
