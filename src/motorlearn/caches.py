"""Files that only save time. If one is damaged or cannot be written, the work is done again."""

import hashlib
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from motorlearn import _IMPORTED_AT

SUFFIX = ".motorlearn"


def name_for(work: Any) -> str | None:
    """From all that decides an answer, so that other data, options or code never find it."""
    try:
        # After an upgrade or an edit, the files no longer say which code is running.
        if any(file.stat().st_ctime > _IMPORTED_AT for file in _source()):
            return None
        return hashlib.sha256(_code_version() + cloudpickle.dumps(work)).hexdigest() + SUFFIX
    except (OSError, pickle.PicklingError, TypeError):  # a user's model may hold an open file, say
        return None


def read_kept(file: Path) -> bytes | None:
    """The pickled answer; None if the file is absent or damaged."""
    try:
        saved = file.read_bytes()
    except OSError:
        return None
    pickled, digest = saved[:-32], saved[-32:]
    return pickled if hashlib.sha256(pickled).digest() == digest else None


def keep(file: Path, answer: Any) -> None:
    pickled = cloudpickle.dumps(answer)
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_bytes(pickled + hashlib.sha256(pickled).digest())
    except OSError:
        with suppress(OSError):
            file.unlink()


@cache
def _source() -> list[Path]:
    return sorted(Path(__file__).parent.rglob("*.py"))


@cache
def _code_version() -> bytes:
    return hashlib.sha256(b"".join(file.read_bytes() for file in _source())).digest()
