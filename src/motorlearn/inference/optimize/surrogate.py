"""A smooth stand-in for a noisy log-likelihood, on which the usual search and intervals run.

The noisy one is only evaluated, never differentiated. A Gaussian process is fitted to its values.
More are taken where that is high and far from any so far, until it predicts them well.
"""

import zlib
from dataclasses import replace

import numpy as np
import scipy
from scipy import special

from motorlearn.engine.arrays import TrialArrays
from motorlearn.engine.evaluate import filtered
from motorlearn.inference.optimize.objective import Objective, curvature_at
from motorlearn.inference.optimize.search import search, spread_points
from motorlearn.inference.optimize.space import Space
from motorlearn.interruption import stop_if_abandoned
from motorlearn.models import Model

# Particles for a rough search, and for the fine one until an evaluation's SD is below MOST_NOISE.
FEW_PARTICLES, PARTICLES, MOST_NOISE = 32, (128, 512, 2048), 1.0
# A place is good within this log-likelihood of the best few. So many are wanted per parameter.
DEPTH, GOOD_PLACES = 3.0, 50
# Places that are evaluated together, and how many of them are the same, to measure the noise.
BATCH, REPEATS = 32, 6
EXPLODED = -1e9  # in place of a log-likelihood that is not finite


class Surface:
    """A concave quadratic plus a Gaussian process. It scores one person, as a `Scorer` does."""

    def __init__(self, space: Space, places: np.ndarray, logliks: np.ndarray, noise: float):
        self.space, self.noise, size = space, noise, places.shape[1]
        logliks = np.fmax(logliks, EXPLODED)
        self.top = np.sort(logliks)[-3 * size]  # the very highest owe much to luck
        self.good = places[logliks >= self.top - DEPTH]
        spread = np.cov(self.good.T) + 1e-12 * np.eye(size)
        self.whitening = np.linalg.inv(np.linalg.cholesky(spread)).T
        z, y = self._whitened(places), np.maximum(logliks - self.top, -30)
        self._radius = np.linalg.norm(self._whitened(self.good), axis=1).max() + 0.5
        is_near = np.linalg.norm(z, axis=1) < self._radius + 2
        z, y, squares = z[is_near], y[is_near], (z[is_near] ** 2).sum(axis=1)
        # Poor places need not be fitted closely, and would bend the surface among the good ones.
        variance = noise**2 + 0.01 + (0.2 * np.maximum(-y - 2, 0)) ** 2
        self._bend = min(np.polyfit(squares, y, 1, w=(1 + variance) ** -0.5)[0], -0.25)
        # An SD of 15 and a length scale of 3 reproduced known likelihoods best.
        self._rest = scipy.interpolate.RBFInterpolator(
            z, y - self._bend * squares, None, variance / 15**2, "gaussian", 0.5**0.5 / 3, 0
        )

    def __call__(self, places: np.ndarray) -> np.ndarray:
        """Beyond the good places it only falls, since a Gaussian process overshoots there."""
        z = self._whitened(places)
        length = np.linalg.norm(z, axis=1)
        beyond = np.maximum(length - self._radius, 0)
        within = z * (self._radius / (self._radius + beyond))[:, None]
        return self.top + self._bend * length**2 + self._rest(within) - beyond**2

    def logliks(self, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self(self.space.unit(np.concatenate(values)[None])[0]).reshape(len(who), -1)

    def differences(self, who: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        logliks, z = (
            self.logliks(who, values),
            self.space.take(0 * who).unit(values) @ self.whitening,
        )
        steps = z[:, 1:] - z[:, :1]
        return logliks[:, 0], logliks[:, 1:] - logliks[:, :1], -2 * self._bend * steps @ steps.mT

    def next_places(self, known: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Steps are differences of good places, as in differential evolution, to follow ridges."""
        pool = self.good
        for _ in range(4):
            base, one, other = random.choice(pool, (3, 256))
            moved = base + random.uniform(0.2, 1, (256, 1)) * (one - other)
            pool = np.concatenate([pool, moved.clip(0, 1)])
            expected = self(pool)
            is_kept = expected >= min(self.top - DEPTH, np.sort(expected)[-2 * BATCH])
            pool, expected = pool[is_kept], expected[is_kept]
        distance = scipy.spatial.KDTree(self._whitened(known)).query(self._whitened(pool))[0]
        new = pool[np.argsort(-distance * np.exp((expected - expected.max()) / 8))]
        repeated = [self.good[self(self.good).argmax()]] * REPEATS
        return np.array([*repeated, pool[expected.argmax()], *new][:BATCH])

    def _whitened(self, places: np.ndarray) -> np.ndarray:
        return (places - self.good.mean(axis=0)) @ self.whitening


def combined(logliks: np.ndarray) -> tuple[float, float]:
    """One log-likelihood from several passes of a particle filter, and its Monte Carlo error."""
    # The filter is unbiased for the likelihood itself, which is about log-normal.
    count = len(logliks)
    variance = np.logaddexp(logliks.var(ddof=1), np.log(count - 1)) - np.log(count)
    return special.logsumexp(logliks) - np.log(count), abs(variance) ** 0.5


class NoisyLikelihood:
    """One person's, with their own random numbers, so that the errors average out over people."""

    def __init__(self, model: Model, person: TrialArrays, seed: int) -> None:
        self._model, self._person, self._seed = model, person, seed
        responses = person.observed[person.measured > 0].tobytes()
        self._random = np.random.default_rng([seed, zlib.crc32(responses)])
        self._particles, self._settled = PARTICLES[1], True

    def smooth(self, kalman: Objective) -> Objective:
        """The stand-in, given the person's objective under the Kalman filter."""
        kalman, space = replace(kalman, afresh=self.afresh), kalman.space
        if not space.free:
            return kalman
        # The Kalman filter's optima may be far off, so a rough search does without them.
        spread = spread_points(space, 16 * (len(space.free) + 1), self._seed)[0]
        rough = self._explore(kalman, spread, FEW_PARTICLES, GOOD_PLACES // 5)
        found = search(kalman, self._seed)
        covariance = curvature_at(kalman, found.best.unit).covariance()[0]
        around = self._random.multivariate_normal(found.best.unit[0], covariance, BATCH)
        starts = np.concatenate([found.places[0], around.clip(0, 1), rough.good[-BATCH:]])
        for particles in PARTICLES:
            surface = self._explore(kalman, starts, particles, GOOD_PLACES)
            if surface.noise < MOST_NOISE:
                break
            starts = surface.good[-2 * BATCH :]
        if not self._settled:
            # No surface follows a thin ridge that bends. The Kalman filter may, if it agrees there.
            places = np.concatenate([found.best.unit, surface.good[1 - BATCH :]])[None]
            misses = self._logliks(space.values(places)[0]) - kalman.logliks(places)
            if misses.std() < 0.3 + surface.noise:
                self._settled = True
                return kalman
        return replace(kalman, scorer=surface)

    def afresh(self, values: np.ndarray) -> tuple[float, float, bool]:
        """The log-likelihood from new random numbers, its error, and whether to trust the fit."""
        runs = self._logliks(np.tile(values, (2 * BATCH, 1)))
        return *combined(runs), self._settled and runs.std() < 2 * MOST_NOISE

    def _explore(
        self, like: Objective, places: np.ndarray, particles: int, wanted: int, rounds: int = 0
    ) -> Surface:
        """Until there are enough good places, and the surface predicts new values well."""
        self._particles, space, variances = particles, like.space, []
        logliks = self._logliks(space.values(places[None])[0])
        surface = Surface(space, places, logliks, MOST_NOISE)
        for _ in range(rounds or 8 + wanted * len(space.free) // 6):
            new = surface.next_places(places, self._random)
            if is_enough := len(surface.good) >= wanted * len(space.free):
                # A surface can overshoot between the values, so its optimum is put to the test.
                new[-1] = search(replace(like, scorer=surface), self._seed).best.unit[0]
            found = self._logliks(space.values(new[None])[0])
            variances.append(np.fmax(found[:REPEATS], EXPLODED).var(ddof=1))
            misses, noise = np.abs(found - surface(new)), np.mean(variances[-4:]) ** 0.5
            is_right = max(np.median(misses), misses[-1]) < 0.3 + noise
            self._settled = is_enough and is_right and found[-1] < surface.top + 1 + noise
            if self._settled:
                break
            places, logliks = np.concatenate([places, new]), np.concatenate([logliks, found])
            surface = Surface(space, places, logliks, noise)
        return surface

    def _logliks(self, values: np.ndarray) -> np.ndarray:
        logliks = []
        # Batches of one size need one compilation.
        for batch in np.resize(values, (-(-len(values) // BATCH), BATCH, values.shape[1])):
            stop_if_abandoned()
            seed = int(self._random.integers(2**62))
            predictions = filtered(self._model, batch, self._person, seed, self._particles)
            logliks += list(predictions.logp.sum(axis=(1, 2)))
        return np.array(logliks[: len(values)])
