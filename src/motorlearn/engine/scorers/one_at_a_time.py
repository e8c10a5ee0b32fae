"""For a large state, which fills the vector registers by itself."""

from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from motorlearn.engine import noise
from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.compile import Compiled
from motorlearn.engine.dependence import reaching
from motorlearn.engine.filters import NOISE_FREE, Method, filter_for
from motorlearn.engine.scorers.terms import quickest
from motorlearn.engine.simulate import prepare
from motorlearn.models import Model, Trial
from motorlearn.models.trial import SCORED


class OneAtATime:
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

    return Compiled(lambda wrap, *given: wrap(prepared)(*given), model)


@lru_cache(maxsize=128)
def _predictor(model: Model, method: Method) -> Compiled:
    chosen = filter_for(model, method)

    def predict(values: Any, person: TrialArrays, prepared: Any) -> Any:
        params = dict(zip(model.parameter_names, values, strict=True))

        def one_trial(belief: Any, now: TrialArrays) -> tuple[Any, Any]:
            belief, (mean, variance, _, tails) = quickest(
                model, chosen, now, lambda learner: chosen.step(learner, params, belief, now)
            )
            variance = [1.0 if v is None else v for v in variance]
            return belief, jnp.array([mean, variance, *zip(*tails or (), strict=True)])

        start = chosen.start(model, params)
        by_trial = jax.lax.scan(one_trial, start, person.with_prepared(prepared))[1]
        return by_trial.swapaxes(0, 1).reshape(by_trial.shape[1], -1)

    return Compiled(lambda wrap, *given: wrap(predict)(*given), model)
