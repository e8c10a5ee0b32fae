"""Keep compiled programs between runs.

JAX's own cache is no help here. It finds a program only after tracing it, which takes about as
long as compiling does.
"""

import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import jaxlib
import platformdirs
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jaxlib.xla_client import get_topology_for_devices

from motorlearn.caches import SUFFIX, keep, name_for, read_kept

MOST_PROGRAMS = 2000  # of a few hundred kilobytes each


def file_for(program: Any) -> Path | None:
    """The machines of a cluster share a folder, but perhaps not their kind of processor."""
    processor = get_topology_for_devices(jax.devices()).fingerprint()
    versions = jax.__version__, jaxlib.__version__, os.environ.get("XLA_FLAGS")
    settings = repr(jax.config.values)  # such as the generator of random numbers
    name = name_for((processor, versions, settings, program))
    default = platformdirs.user_cache_path("motorlearn") / "compiled"
    return Path(os.environ.get("MOTORLEARN_COMPILED") or default) / name if name else None


def loaded(file: Path | None) -> Callable[..., Any] | None:
    if not (file and (pickled := read_kept(file))):
        return None
    with suppress(OSError):
        file.touch()
    program, inputs, outputs = pickle.loads(pickled)
    try:
        return deserialize_and_load(program, inputs, outputs, execution_devices=jax.devices()[:1])
    except jax.errors.JaxRuntimeError:
        return None


def store(file: Path | None, program: Any) -> None:
    """The programs that have been unused for longest make room."""
    if file is None:
        return
    try:
        keep(file, serialize(program))
    except (AttributeError, pickle.PicklingError):  # it calls back to Python, as jax.debug does
        return
    with suppress(OSError):
        if len(files := list(file.parent.glob(f"*{SUFFIX}"))) > MOST_PROGRAMS:
            for old in sorted(files, key=os.path.getmtime)[: -MOST_PROGRAMS // 2]:
                old.unlink()
