"""For a state at each target: one person's variants run side by side in the vector registers.

They meet the same target on each trial, so the filter looks up one row of its covariance there.
"""

from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.compile import Compiled
from motorlearn.engine.filters import NOISE_FREE, Method, filter_for
from motorlearn.engine.lanes import Lanes, in_every_lane, in_lanes, stored
from motorlearn.engine.scorers.terms import in_blocks, quickest, terms_of, with_own_variance
from motorlearn.engine.simulate import prepare
from motorlearn.models import Model, Values

# With fewer variants at once the loops are not vectorised, and more overflow the cache.
FEWEST, MOST, REGISTER = 24, 40, 8
# Trials are filtered in blocks, after each of which their terms are summed.
BLOCK = 32


class ByPerson:
    def __init__(self, model: Model, people: TrialArrays, method: Method) -> None:
        self._model, self._method = model, method
        people = people.in_standard_length()
        with jax.enable_x64(True):
            self._each = [jax.device_put(people.take(n)) for n in range(len(people.real))]

    def __call__(self, differences: bool, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        kernel, at_once = _kernel(self._model, self._method), _lanes_at_once(values.shape[1])
        started, order = [], np.argsort(who, kind="stable")
        for lanes in np.split(order, np.flatnonzero(np.diff(who[order])) + 1):
            person = who[lanes[0]]
            for first in range(0, len(lanes), at_once):
                some = lanes[first : first + at_once]
                filled = values[some[np.arange(at_once) % len(some)]]
                started.append((some, kernel(filled, self._each[person])))
        scores = np.empty((len(who), values.shape[1] + 1, values.shape[1]))
        for some, part in reversed(started):
            scores[some] = np.asarray(part)[: len(some)]
        return scores[:, :-1] if differences else scores[:, -1]


@lru_cache
def _lanes_at_once(variants: int) -> int:
    """As many as leave the least room unused."""
    width = max(range(FEWEST, MOST + 1, REGISTER), key=lambda n: n // variants * variants / n)
    return max(1, width // variants)


@lru_cache(maxsize=128)
def _kernel(model: Model, method: Method) -> Compiled:
    """For each lane, its Gram matrix, and below that the log-likelihood of each variant."""
    chosen = filter_for(model, method)

    def one_trial(params: Values, belief: Any, now: TrialArrays) -> Any:
        def step(learner: Model) -> Any:
            following = in_lanes(partial(chosen.step, learner), params, belief, now)
            return in_every_lane(following, jax.tree.leaves(params)[0].size)

        return quickest(model, chosen, now, step)

    def add_block(params: Values, carry: Any, block: TrialArrays) -> Any:
        belief, loglik, gram = carry

        def by_lane(by_trial: Lanes) -> Any:
            return stored(by_trial.array.T[: loglik.size // BLOCK].reshape(loglik.shape))

        belief, predicted = jax.lax.scan(partial(one_trial, params), belief, block)
        predicted = jax.tree.map(by_lane, predicted, is_leaf=lambda x: isinstance(x, Lanes))
        block = block._replace(observed=block.observed.T, measured=block.measured.T)
        logp = jax.vmap(lambda one: terms_of(False, block, one)[0])(predicted)
        factors = stored(jax.vmap(lambda one: terms_of(True, block, one)[1])(predicted))
        return belief, loglik + logp, gram + sum(f[:, None] * f[:, :, None] for f in factors)

    def kernel(values: Any, person: TrialArrays) -> Any:
        (lanes, variants, _), rows = values.shape, jnp.concatenate(values)
        rows = jnp.pad(rows, ((0, -len(rows) % REGISTER), (0, 0)), "edge")
        params = dict(zip(model.parameter_names, map(Lanes, rows.T), strict=True))
        trials = person.with_prepared(in_lanes(partial(prepare, model), params, person.trial))
        start = in_every_lane(in_lanes(partial(chosen.start, model), params), len(rows))
        sums = jnp.zeros((lanes, variants, BLOCK)), jnp.zeros((lanes, variants, variants, BLOCK))
        sums = in_blocks(partial(add_block, params), (start, *sums), trials, person.real, BLOCK)[1:]
        loglik, gram = (part.sum(axis=-1) for part in sums)
        if chosen is NOISE_FREE:
            own = jax.vmap(with_own_variance, (0, 0, None))
            loglik, gram = own(loglik, gram, person.measured.sum())
        return jnp.concatenate([gram.at[:, 0, 0].set(loglik[:, 0]), loglik[:, None]], axis=1)

    return Compiled(lambda wrap, *given: wrap(kernel)(*given), model)
