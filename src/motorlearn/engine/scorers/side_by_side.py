"""For a state of a few numbers: different people run side by side in the vector registers."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from motorlearn.engine.arrays import GRAIN, TrialArrays
from motorlearn.engine.compile import Compiled, Wrap
from motorlearn.engine.filters import NOISE_FREE, Method, filter_for, with_slopes
from motorlearn.engine.lanes import lanes_last
from motorlearn.engine.scorers.terms import Terms, in_blocks, quickest, terms_of, with_own_variance
from motorlearn.engine.simulate import prepare, state_sizes
from motorlearn.models import Model, Values

# A call takes up to this many chunks of lanes, since it costs as much as a small chunk does.
CHUNKS = 8


def lane_count(model: Model) -> int:
    """A large state fills the vector registers, and the cache, by itself.

    More lanes would be a little quicker, but most steps of a search have too few rows for them.
    """
    size = sum(state_sizes(model))
    return 16 if size <= 6 else 4 if size <= 12 else 1


class SideBySide:
    """Lanes run in chunks of a fixed size, with all their variants."""

    def __init__(self, model: Model, people: TrialArrays, method: Method) -> None:
        self._model, self._method, self._lanes = model, method, lane_count(model)
        # Few distinct cohort sizes mean few compilations.
        count = len(people.real)
        padded = np.arange(max(32, 1 << (count - 1).bit_length())) % count
        with jax.enable_x64(True):
            self._people = jax.device_put(people.in_standard_length().take(padded))

    def __call__(self, differences: bool, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        kernel, at_once = _kernel(self._model, self._method, differences), CHUNKS * self._lanes
        started = []
        # All calls are started before any is awaited, which frees the interpreter for others.
        for first in range(0, len(who), at_once):
            count = min(at_once, len(who) - first)
            lanes = first + np.minimum(np.arange(at_once), count - 1).reshape(CHUNKS, -1)
            started.append(
                kernel(values[lanes], who[lanes], -(-count // self._lanes), self._people)
            )
        return np.concatenate([np.asarray(part) for part in reversed(started)][::-1])[: len(who)]


@lru_cache(maxsize=128)
def _kernel(model: Model, method: Method, differences: bool) -> Compiled:
    score = scoring_kernel(model, method, differences)

    def first_chunks(wrap: Wrap, values: Any, who: Any, count: Any, people: TrialArrays) -> Any:
        def add_chunk(n: Any, scores: Any) -> Any:
            return scores.at[n].set(jnp.moveaxis(score(wrap, values[n].T, who[n], people), -1, 0))

        each = (values.shape[2],) * (2 if differences else 1)
        return jax.lax.fori_loop(0, count, add_chunk, jnp.zeros(who.shape + each)).reshape(
            -1, *each
        )

    return Compiled(first_chunks, model)


def scoring_kernel(model: Model, method: Method, differences: bool) -> Callable[..., Any]:
    """Sums over trials are kept inside the loop, so nothing per trial goes through memory."""
    chosen = filter_for(with_slopes(model), method)

    def step(params: Values, belief: Any, now: TrialArrays, prepared: Any) -> tuple[Any, Any]:
        def lanes(learner: Model) -> Any:
            def one(params: Values, belief: Any, now: TrialArrays, prepared: Any) -> Any:
                return chosen.step(learner, params, belief, now.with_prepared(prepared))

            variants = jax.vmap(partial(lanes_last, one), (0, 0, None, 0))
            return variants(params, belief, now, prepared)

        return quickest(model, chosen, now, lanes)

    def added(total: tuple[Any, Any], terms: Terms) -> tuple[Any, Any]:
        return total[0] + terms[0], total[1] + sum(each[:, None] * each for each in terms[1])

    def summed(params: Values, people: TrialArrays, prepared: Any) -> Any:
        def terms(belief: Any, now: TrialArrays, ready: Any) -> tuple[Any, Terms]:
            belief, prediction = step(params, belief, now, ready)
            return belief, terms_of(differences, now, prediction)

        # Terms are added a trial late. XLA would otherwise compute them anew for every product.
        def one_trial(carry: Any, inputs: Any) -> tuple[Any, None]:
            belief, pending, total = carry
            return (*terms(belief, *inputs), added(total, pending)), None

        start = jax.vmap(partial(lanes_last, partial(chosen.start, model)))(params)
        some_trial = jax.tree.map(lambda array: array[0], (people, prepared))
        nothing = jax.tree.map(jnp.zeros_like, terms(start, *some_trial)[1])
        carry = (start, nothing, added((0.0, 0.0), nothing))
        _, pending, total = in_blocks(
            lambda *given: jax.lax.scan(one_trial, *given)[0],
            carry,
            (people, prepared),
            people.real,
            GRAIN,
        )
        return added(total, pending)

    def kernel(wrap: Wrap, values: Any, who: Any, everyone: TrialArrays) -> Any:
        # Arrays are (trial, variant, ..., lane) from here on; people have no variant axis.
        params = dict(zip(model.parameter_names, values, strict=True))
        people = jax.tree.map(jnp.transpose, everyone.take(who))
        people = people._replace(observed=tuple(people.observed), measured=tuple(people.measured))
        prepare_all = jax.vmap(jax.vmap(partial(prepare, model), (0, 1), -1), (0, None), 1)
        loglik, gram = wrap(summed)(params, people, prepare_all(params, people.trial))
        if chosen is NOISE_FREE:
            count = jnp.array(people.measured).sum(axis=(0, 1))
            loglik, gram = with_own_variance(loglik, gram, count)
        return gram.at[0, 0].set(loglik[0]) if differences else loglik

    return kernel
