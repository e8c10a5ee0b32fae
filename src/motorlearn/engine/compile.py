"""Compile loops over trials so that they run fast on a CPU, in float64."""

import re
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata

from motorlearn.engine import cache
from motorlearn.models import Model

OPTIONS: dict[str, Any] = {
    # XLA hands reductions to a library that is slow at our sizes and cannot join a single kernel.
    "xla_cpu_experimental_ynn_fusion_type": "",
    # Level 3 unrolls the loop over lanes in place of vectorising it, and is a third slower.
    "xla_backend_optimization_level": 2,
    # The default leaves half of the widest registers unused, on processors that have them.
    "xla_cpu_prefer_vector_width": 512,
    # Without this, a loop copies its whole covariance on each trial, in place of updating it.
    "xla_cpu_copy_insertion_use_region_analysis": True,
}
LAPACK = "@lapack_"
BATCHED_LAPACK = re.compile(LAPACK + r'.*num_batch_dims = "[1-9]')
_ONE_AT_A_TIME = threading.Lock()

Wrap = Callable[[Callable[..., Any]], Callable[..., Any]]


def one_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Ask XLA for one kernel, in place of dispatching each operation of a loop on its own.

    This leans on XLA's internals, for speed only. Differentiate first, then wrap.
    """

    def wrapped(*arguments: Any) -> Any:
        traced, like = jax.make_jaxpr(function, return_shape=True)(*arguments)

        # XLA aborts if its own simplifications leave an input unused, so each is also an output.
        def kernel(constants: Any, inputs: Any) -> Any:
            firsts = [jnp.ravel(array)[:1] for array in (*constants, *inputs)]
            return jax.core.eval_jaxpr(traced.jaxpr, constants, *inputs), firsts

        result = jax.jit(kernel)(traced.consts, jax.tree.leaves(arguments))
        result = set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")
        return jax.tree.unflatten(jax.tree.structure(like), jax.lax.optimization_barrier(result)[0])

    return wrapped


def as_it_is(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


class Compiled:
    """`function(wrap, *arguments)`, compiled on first use; it puts `wrap` around its loop.

    Give the `model` that it runs. XLA aborts the process on some single kernels, so a user's model
    is never `fast`. Its code may also change between runs, so it is always traced.
    """

    def __init__(
        self, function: Callable[..., Any], model: Model | None = None, fast: bool = True
    ) -> None:
        self._function, self._is_ours = function, not (model and model.is_users)
        self._wrap = one_kernel if fast and self._is_ours else as_it_is
        self._ready: dict[Any, Callable[..., Any]] = {}
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        shapes = tuple(getattr(leaf, "shape", ()) for leaf in jax.tree.leaves(arguments))
        # JAX keeps this setting per thread, and the caller's own must stay as it was.
        with jax.enable_x64(True):
            if shapes not in self._ready:
                with self._lock:
                    if shapes not in self._ready:
                        self._ready[shapes] = self._program(arguments)
            return self._ready[shapes](*arguments)

    def _program(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        leaves, tree = jax.tree.flatten(arguments)
        types = str(tree), [repr(jax.typeof(leaf)) for leaf in leaves]
        file = cache.file_for((self._function, self._wrap, types)) if self._is_ours else None
        if program := cache.loaded(file):
            return program
        function, wrap = self._function, self._wrap
        lowered = jax.jit(lambda *a: function(wrap, *a), compiler_options=OPTIONS).lower(*arguments)
        text = lowered.as_text()
        if file is None or LAPACK in text:  # it is tracing that loads LAPACK
            file = cache.file_for((text, str(tree), str(lowered.out_tree)))
        if not (program := cache.loaded(file)):
            try:
                program = lowered.compile()
            except jax.errors.JaxRuntimeError:  # some operations, such as scatter, cannot be fused
                program = jax.jit(lambda *a: function(as_it_is, *a)).lower(*arguments).compile()
            cache.store(file, program)
        return partial(_alone, program) if BATCHED_LAPACK.search(text) else program


def _alone(program: Callable[..., Any], *arguments: Any) -> Any:
    """A batch of LAPACK calls waits for XLA's other threads; several at once wait for ever."""
    with _ONE_AT_A_TIME:
        return jax.block_until_ready(program(*arguments))
