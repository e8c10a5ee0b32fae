"""The log-likelihood, for many parameter sets and many people at once.

Parameter values are arrays whose last axis follows `model.parameters`. A *lane* is one person with
a few parameter sets, its *variants*; lanes run side by side in the processor's vector registers.
A large state fills those by itself, so its variants run one at a time and share what they can.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from motorlearn.engine import noise
from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.compile import Compiled, Wrap
from motorlearn.engine.dependence import reaching
from motorlearn.engine.filters import FILTERS, NOISE_FREE, Filter, Method, filter_for, with_slopes
from motorlearn.engine.simulate import prepare
from motorlearn.models import Model, Trial, Values
from motorlearn.models.trial import SCORED

Terms = tuple[Any, list[Any]]
# From this size on, a variant takes far longer than the call that starts it.
LARGE_STATE = 28
# A call takes up to this many chunks of lanes, since it costs as much as a small chunk does.
CHUNKS = 4


@lru_cache(maxsize=256)
def state_size(model: Model) -> int:
    with jax.enable_x64(True):
        state = jax.eval_shape(model.start, dict.fromkeys(model.parameter_names, 1.0))
    return sum(part.size for part in state.values())


def lane_count(model: Model) -> int:
    """A large state fills the vector registers, and the cache, by itself."""
    size = state_size(model)
    return 32 if size <= 4 else 16 if size <= 6 else 4 if size <= 12 else 1


def cohort_size(model: Model, are_short: bool = False) -> int:
    """Enough people to fill the lanes, and few enough to share the work among cores.

    Short records leave most of the work to Python, which does it once for a whole cohort.
    """
    return 1 if filter_for(model).is_noisy else min(32 if are_short else 16, lane_count(model))


class Scorer:
    """The log-likelihood of one model for a cohort of people, by either method.

    Under least squares it is that of the noise-free curve, with the mean squared error as variance.
    It always has slopes, so for a noisy filter it is the Kalman filter's approximation.
    """

    def __init__(self, model: Model, people: TrialArrays, method: Method) -> None:
        kind = _OneAtATime if state_size(model) >= LARGE_STATE else _SideBySide
        self._score = kind(with_slopes(model), people, method)

    def logliks(self, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For values of (lane, variant, parameter), the log-likelihoods as (lane, variant)."""
        return self._score(False, who, values)

    def differences(self, who: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        """The log-likelihood of each lane's first variant, with its slopes and Fisher information.

        The other variants are small steps from the first, and the derivatives are per step. They
        cost what forward-mode differentiation does, and follow any transform of the parameters.
        """
        gram = self._score(True, who, values)
        return gram[:, 0, 0], gram[:, 0, 1:], gram[:, 1:, 1:]


class _OneAtATime:
    """Equal variants are run once, and `prepare` once for each input that it can tell apart."""

    def __init__(self, model: Model, people: TrialArrays, method: Method) -> None:
        self._predict = _predictor(model, method)
        self._people, self._is_noise_free = people, filter_for(model, method) is NOISE_FREE
        self._is_scored = (
            people.measured.T * np.transpose(people.trial.columns.get(SCORED, 1))
        ).T > 0
        with jax.enable_x64(True):
            each = [jax.device_put(people.take(n)) for n in range(len(people.real))]
        self._read, columns = _read_by_prepare(
            model, tuple(people.trial.columns), people.real.shape[1]
        )
        first: dict[bytes, int] = {}
        self._schedule = [
            first.setdefault(b"".join(people.trial.columns[c][n].tobytes() for c in columns), n)
            for n in range(len(people.real))
        ]

        @lru_cache(maxsize=8)
        def prepared(schedule: int, values: tuple[float, ...]) -> Any:
            return _preparer(model)(np.array(values), each[schedule].trial)

        self._each, self._prepared = each, prepared

    def __call__(self, differences: bool, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        def predictions(person: int, variants: np.ndarray) -> np.ndarray:
            started = {}
            for row in variants:
                if row.tobytes() not in started:
                    read = tuple(np.where(self._read, row, 1.0))
                    ready = self._prepared(self._schedule[person], read)
                    started[row.tobytes()] = self._predict(row, self._each[person], ready)
            return np.stack([started[row.tobytes()] for row in variants], axis=1)

        with np.errstate(all="ignore"):  # a learner may explode
            lanes = zip(who, map(predictions, who, values), strict=True)
            return np.array([self._summed(differences, *lane) for lane in lanes])

    def _summed(self, differences: bool, person: int, predictions: np.ndarray) -> np.ndarray:
        """From the means, variances and any mixtures, each as (variant, trial and output)."""
        is_measured = self._is_scored[person].ravel()
        mean, variance, *tails = predictions.compress(is_measured, axis=-1)
        residual = self._people.observed[person].ravel()[is_measured] - mean
        if self._is_noise_free:
            count = is_measured.sum()
            mse = np.maximum((residual**2).sum(axis=1) / count, noise.LEAST_MSE)
            loglik = noise.least_squares_loglik(count, mse)
            factors = [f / mse[0] ** 0.5 for f in noise.information_factors(residual, None, 1)]
        elif tails:
            loglik = noise.Mixture(*tails).log_density(residual).sum(axis=1)
            factors = noise.mixture_factors(residual, noise.Mixture(*tails), 1)
        else:
            loglik = noise.log_density(residual, variance).sum(axis=1)
            factors = noise.information_factors(residual, variance, 1)
        if not differences:
            return loglik
        gram = np.einsum("fit,fjt->ij", factors, factors)
        gram[0, 0] = loglik[0]
        return gram


@lru_cache(maxsize=128)
def _read_by_prepare(
    model: Model, columns: tuple[str, ...], length: int
) -> tuple[np.ndarray, list[str]]:
    """Whether each parameter can affect what `prepare` gives, and the columns that can."""
    names = model.parameter_names
    arguments = (dict.fromkeys(names, 1.0), Trial(dict.fromkeys(columns, np.ones(length))))
    labels = ({name: name for name in names}, Trial({c: f"trial.{c}" for c in columns}))
    with jax.enable_x64(True):
        read = reaching(partial(prepare, model), arguments, labels)
    return np.isin(names, list(read)), [c for c in columns if f"trial.{c}" in read]


@lru_cache(maxsize=128)
def _preparer(model: Model) -> Compiled:
    def prepared(values: Any, trials: Trial) -> Any:
        return prepare(model, dict(zip(model.parameter_names, values, strict=True)), trials)

    return Compiled(lambda wrap, *given: wrap(prepared)(*given), fast=not model.fingerprint)


@lru_cache(maxsize=128)
def _predictor(model: Model, method: Method) -> Compiled:
    chosen = filter_for(model, method)

    def predict(values: Any, person: TrialArrays, prepared: Any) -> Any:
        params = dict(zip(model.parameter_names, values, strict=True))

        def one_trial(belief: Any, now: TrialArrays) -> tuple[Any, Any]:
            belief, (mean, variance, _, tails) = _step(
                model, chosen, now, lambda learner: chosen.step(learner, params, belief, now)
            )
            variance = [1.0 if v is None else v for v in variance]
            return belief, jnp.array([mean, variance, *zip(*tails or (), strict=True)])

        start = chosen.start(model, params)
        by_trial = jax.lax.scan(one_trial, start, person.with_prepared(prepared))[1]
        return by_trial.swapaxes(0, 1).reshape(by_trial.shape[1], -1)

    return Compiled(lambda wrap, *given: wrap(predict)(*given), fast=not model.fingerprint)


def _step(model: Model, chosen: Filter, now: TrialArrays, step: Callable[[Model], Any]) -> Any:
    """Where all outputs were seen, the quadrature would change nothing, and is left out."""
    if model.linear or chosen is not FILTERS["kalman"]:
        return step(model)
    is_unseen = jnp.any(now.real > jnp.array(now.measured))
    return jax.lax.cond(is_unseen, lambda: step(model), lambda: step(replace(model, linear=True)))


class _SideBySide:
    """Lanes run in chunks of a fixed size, with all their variants."""

    def __init__(self, model: Model, people: TrialArrays, method: Method) -> None:
        self._model, self._method, self._lanes = model, method, lane_count(model)
        # Few distinct cohort sizes mean few compilations.
        count = len(people.real)
        padded = np.arange(max(32, 1 << (count - 1).bit_length())) % count
        with jax.enable_x64(True):
            self._people = jax.device_put(people.take(padded))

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

    return Compiled(first_chunks, fast=not model.fingerprint)


def scoring_kernel(model: Model, method: Method, differences: bool) -> Callable[..., Any]:
    """Sums over trials are kept inside the loop, so nothing per trial goes through memory."""
    chosen = filter_for(with_slopes(model), method)

    def step(params: Values, belief: Any, now: TrialArrays, prepared: Any) -> tuple[Any, Any]:
        def lanes(learner: Model) -> Any:
            def one(params: Values, belief: Any, now: TrialArrays, prepared: Any) -> Any:
                return chosen.step(learner, params, belief, now.with_prepared(prepared))

            return jax.vmap(jax.vmap(one), (0, 0, None, 0))(params, belief, now, prepared)

        return _step(model, chosen, now, lanes)

    def added(total: tuple[Any, Any], terms: Terms) -> tuple[Any, Any]:
        return total[0] + terms[0], total[1] + sum(each[:, None] * each for each in terms[1])

    def summed(params: Values, people: TrialArrays, prepared: Any) -> Any:
        def terms(belief: Any, now: TrialArrays, ready: Any) -> tuple[Any, Terms]:
            belief, prediction = step(params, belief, now, ready)
            return belief, _terms(differences, now, prediction)

        # Terms are added a trial late. XLA would otherwise compute them anew for every product.
        def one_trial(carry: Any, inputs: Any) -> tuple[Any, None]:
            belief, pending, total = carry
            return (*terms(belief, *inputs), added(total, pending)), None

        start = jax.vmap(jax.vmap(partial(chosen.start, model)))(params)
        some_trial = jax.tree.map(lambda array: array[0], (people, prepared))
        nothing = jax.tree.map(jnp.zeros_like, terms(start, *some_trial)[1])
        carry = (start, nothing, added((0.0, 0.0), nothing))
        _, pending, total = jax.lax.scan(one_trial, carry, (people, prepared))[0]
        return added(total, pending)

    def kernel(wrap: Wrap, values: Any, who: Any, everyone: TrialArrays) -> Any:
        # Arrays are (trial, variant, lane) from here on; people have no variant axis.
        params = dict(zip(model.parameter_names, values, strict=True))
        people = jax.tree.map(jnp.transpose, everyone.take(who))
        people = people._replace(observed=tuple(people.observed), measured=tuple(people.measured))
        prepare_all = jax.vmap(jax.vmap(partial(prepare, model), (0, 1), 1), (0, None), 1)
        loglik, gram = wrap(summed)(params, people, prepare_all(params, people.trial))
        if chosen is NOISE_FREE:  # so far the variance was 1
            count = jnp.array(people.measured).sum(axis=(0, 1))
            mse = jnp.maximum(-2 * loglik / count, noise.LEAST_MSE)
            loglik, gram = noise.least_squares_loglik(count, mse), gram / mse
        return gram.at[0, 0].set(loglik[0]) if differences else loglik

    return kernel


def _terms(differences: bool, now: TrialArrays, prediction: noise.Prediction) -> Terms:
    """One trial's log-likelihoods, and the factors of its share of the Gram matrix."""
    scored = now.trial.columns.get(SCORED, 1.0)
    if not differences:
        return scored * sum(prediction.logp), []
    factors = []
    for n, measured in enumerate(scored * each for each in now.measured):
        residual = jnp.where(measured, now.observed[n] - prediction.mean[n], 0.0)
        if prediction.tails:
            factors += noise.mixture_factors(residual, prediction.tails[n], measured)
        else:
            factors += noise.information_factors(residual, prediction.variance[n], measured)
    return scored * sum(logp[:1] for logp in prediction.logp), factors
