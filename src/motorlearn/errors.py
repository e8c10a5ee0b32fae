"""The one exception for a user's mistake, and help with wording it."""

import difflib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec

# Flags that are not their keyword with hyphens.
FLAGS = {
    "analyses": "analysis",
    "bounds": "bound",
    "contrasts": "contrast",
    "correlations": "correlation",
    "mapping": "map",
    "models": "model",
    "parameters": "set",
    "ranges": "range",
    "windows": "window",
}
OPPOSITES = {
    "channels_only": "--every-trial",
    "mean": "--each-person",
    "corrections": "--no-corrections",
}
_in_command = False
_section = ""  # of a study file, while that step runs
_labels: ContextVar[Mapping[str, str]] = ContextVar("the page's controls, by keyword")


class InputError(ValueError):
    """A mistake that the user can mend. The message names the place, the cause and the remedy."""


def flag_of(keyword: str) -> str:
    return "--" + FLAGS.get(keyword, keyword).replace("_", "-")


def option(keyword: str, value: object = None, of: str = "") -> str:
    """An option as its user writes it: `hold_out=0.25` in Python, `--hold-out 0.25` in a shell.

    `of` names the function that takes the keyword, if that is not the one that was called.
    """
    if label := _labels.get({}).get(keyword):
        return f"“{label}”"
    if _section:
        setting = "" if value is None else f" = {json.dumps(value, default=str)}"
        return f"`{keyword}{setting}` under [{of or _section}]"
    if _in_command:
        flag = flag_of(keyword)
        if value is False:
            return OPPOSITES[keyword]
        return flag if value is None or value is True else f"{flag} {value}"
    if value is None:
        return f"{of}(..., {keyword}=...)" if of else f"`{keyword}`"
    return f"{of}(..., {keyword}={value!r})" if of else f"{keyword}={value!r}"


@contextmanager
def naming_flags() -> Iterator[None]:
    """Let `option` give flags, in every thread, while a command runs."""
    global _in_command
    _in_command = True
    try:
        yield
    finally:
        _in_command = False


@contextmanager
def naming_keys(section: str) -> Iterator[None]:
    """Let `option` give the keys of a study file, while the step of this section runs."""
    global _section
    _section = section
    try:
        yield
    finally:
        _section = ""


@contextmanager
def naming_controls(labels: Mapping[str, str]) -> Iterator[None]:
    """Let `option` give the labels on the page, in this thread."""
    token = _labels.set(labels)
    try:
        yield
    finally:
        _labels.reset(token)


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """A sentence about a misspelt name, with the nearest known one."""
    known = list(known)
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    suggestion = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"There is no {kind} '{name}'.{suggestion} Choose from: {', '.join(known)}."


def listing(items: Iterable[object], most: int = 6) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Say what to install, if an optional dependency is absent."""
    if find_spec(module) is None:
        raise InputError(
            f"{purpose} needs {module}, which is not installed. "
            f'Where motorlearn is installed, run: pip install "motorlearn[{extra}]"'
        )
