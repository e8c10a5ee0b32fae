"""The search for a learner that is known only through simulated runs.

Its particle filter needs hundreds of runs for one steady value, which a search cannot afford. So
the search takes the runs to be normal, with their own mean and covariance: a synthetic likelihood
(Wood 2010). Where no interval is given, it leaves out the covariance between trials, as a composite
likelihood does: real people wander, and that covariance would reward runs that scatter widely over
runs that follow them. The likelihood that is reported is the particle filter's, at the estimates.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.evaluate import filtered, sampled
from motorlearn.engine.simulated_runs import IN_FILTER
from motorlearn.inference.optimize.evolution import evolve
from motorlearn.inference.optimize.objective import Objective
from motorlearn.inference.optimize.search import search
from motorlearn.inference.optimize.space import Space
from motorlearn.inference.optimize.surrogate import BATCH, DEPTH, REPEATS, NoisyLikelihood, combined
from motorlearn.interruption import stop_if_abandoned
from motorlearn.models import Model

# Runs for one value: of a single schedule, and of each among several.
RUNS_ALONE, RUNS_EACH = 18, 6
# Few runs give chance correlations, so these are damped over so many trials for each run.
TAPER = 20
# Passes of the particle filter behind the reported likelihood.
PASSES = 4
# A surface wants so many good places per parameter, and values with at most this SD.
GOOD_PLACES, MOST_NOISE = 25, 2.0


def synthetic_loglik(runs: np.ndarray, person: TrialArrays, sd: float) -> float:
    """Of the measured responses, given planned outputs as (run, trial) and their noise."""
    trials, count = np.flatnonzero(person.measured[:, 0]), len(runs)
    runs = runs[:, trials]
    if not np.isfinite(runs).all():
        return -np.inf
    taper = np.exp(-np.abs(trials[:, None] - trials) / (TAPER * count))
    root = scipy.linalg.cholesky(np.cov(runs.T) * taper + sd**2 * np.eye(len(trials)), lower=True)
    z = scipy.linalg.solve_triangular(
        root, person.observed[trials, 0] - runs.mean(axis=0), lower=True
    )
    return -0.5 * (z @ z + len(z) * np.log(2 * np.pi)) - np.log(np.diag(root)).sum()


def composite_loglik(runs: np.ndarray, person: TrialArrays, sd: float) -> float:
    """The same, with each trial on its own."""
    trials = np.flatnonzero(person.measured[:, 0])
    runs = runs[:, trials]
    spread = np.sqrt(runs.var(axis=0, ddof=1) + sd**2)
    loglik = scipy.stats.norm.logpdf(person.observed[trials, 0], runs.mean(axis=0), spread).sum()
    return loglik if np.isfinite(loglik) else -np.inf


class SyntheticLikelihood(NoisyLikelihood):
    """The mean over people who share their parameters. Those with one schedule share their runs."""

    def __init__(self, model: Model, people: TrialArrays, seed: int) -> None:
        super().__init__(model, people, seed)
        self._schedules: dict[bytes, list[TrialArrays]] = {}
        for person in map(people.take, range(len(people.real))):
            schedule = np.array([person.drive, person.normal, *person.trial.columns.values()])
            self._schedules.setdefault(schedule.tobytes(), []).append(person)

    def objective(self, space: Space, for_intervals: bool) -> Objective:
        """A smooth surface, if one is wanted and holds. Otherwise the best values alone."""
        like, size = Objective(self, np.zeros(1, int), space, self.afresh), len(space.free)
        if not size:
            return like
        typical = space.within(np.array([p.typical for p in space.parameters]).T)
        points = scipy.stats.qmc.Sobol(size, rng=self._seed).random(BATCH * (1 + (size > 3)))
        starts = space.unit(typical.values(points[None]))[0]
        self._particles = RUNS_ALONE if len(self._schedules) < 3 else RUNS_EACH

        def at(places: np.ndarray) -> np.ndarray:
            return np.array(
                [self._mean(composite_loglik, v) for v in space.values(places[None])[0]]
            )

        if for_intervals and (smooth := self._smoothed(like, starts)):
            return smooth
        best, self._settled = evolve(at, starts[:BATCH], size + 5, self._random)
        values = space.values(best[None, None])[0]
        return replace(like, space=replace(space, lower=values, upper=values), has_intervals=False)

    def afresh(self, values: np.ndarray) -> tuple[float, float, bool]:
        """Everyone's log-likelihood by the particle filter, its error, and whether to trust it.

        The filter falls short where few runs pass near the responses. Its passes then fall short
        alike, so their scatter does not show it. What it gains over a filter with a quarter of the
        runs does: if each further quadrupling gains at most two thirds as much as the last, the
        shortfall is at most twice that gain. So the gain is part of the error.
        """
        each = []
        for person in (person for alike in self._schedules.values() for person in alike):
            stop_if_abandoned()
            passes, fewer = (self._passes(values, person, n) for n in (IN_FILTER, IN_FILTER // 4))
            # Medians, since a pass whose runs all lose the person ends far below the others.
            each.append((*combined(passes), np.median(passes) - np.median(fewer)))
        logliks, scatter, gains = np.transpose(each)
        # Over people, scatter averages out and shortfalls add up.
        error = np.hypot(np.linalg.norm(scatter), gains.sum())
        return logliks.sum(), float(error), self._settled

    def logliks(self, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Flat, since the values are already decided; `afresh` gives the likelihood."""
        return np.zeros(values.shape[:2])

    def differences(self, who: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        count, steps = len(who), values.shape[1] - 1
        return np.zeros(count), np.zeros((count, steps)), np.zeros((count, steps, steps))

    def _passes(self, values: np.ndarray, person: TrialArrays, runs: int) -> np.ndarray:
        seeds = self._random.integers(2**62, size=PASSES).tolist()
        return np.array([filtered(self._model, values, person, s, runs).logp.sum() for s in seeds])

    def _smoothed(self, like: Objective, starts: np.ndarray) -> Objective | None:
        """None if the values are too noisy for a surface, or do not bear out its peak."""
        rounds = 3 * len(like.space.free) + 2
        try:
            surface = self._explore(like, starts, self._particles, GOOD_PLACES, rounds)
        except np.linalg.LinAlgError:  # by luck, one place stood far above all others
            return None
        smooth = replace(like, scorer=surface)
        peak = search(smooth, self._seed).best
        again = self._logliks(like.space.values(peak.unit[None])[0].repeat(REPEATS, axis=0))
        holds = surface.noise < MOST_NOISE and again.mean() > peak.loglik[0] - DEPTH
        return smooth if holds else None

    def _logliks(self, values: np.ndarray) -> np.ndarray:
        return np.array([self._mean(synthetic_loglik, row) for row in values])

    def _mean(self, loglik: Callable[..., float], values: np.ndarray) -> float:
        sd, logliks = values[self._model.parameter_names.index(self._model.noises[0])], []
        for alike in self._schedules.values():
            seed = int(self._random.integers(2**62))
            stop_if_abandoned()
            runs = sampled(self._model, values, alike[0], seed, self._particles)[0]
            logliks += [loglik(runs, person, sd) for person in alike]
        return float(np.mean(logliks))
