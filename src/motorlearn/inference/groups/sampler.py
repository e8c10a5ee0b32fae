"""One chain of Metropolis-within-Gibbs over the hierarchical model.

A sweep has two moves. Given the population people are independent, so each accepts or rejects a
new step of their own. Then the population takes a step of a random walk, and everyone moves with
it. Neither needs slopes, so a sweep costs two likelihoods and many sweeps make one draw.
Before them the SDs also move while people stay put, which needs no likelihood and mixes well where
someone is far from their approximation.
Proposals are tuned only during warm-up.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from motorlearn.engine.compile import Compiled, Wrap, as_it_is
from motorlearn.engine.scorers.side_by_side import scoring_kernel
from motorlearn.inference.groups.population import (
    SD_PRIOR_SCALE,
    Population,
    centres,
    log_density,
    log_prior,
    places,
    refitted,
    steps,
)
from motorlearn.inference.optimize.objective import Objective
from motorlearn.inference.optimize.space import Space
from motorlearn.interruption import stop_if_abandoned
from motorlearn.models import Model

# Draws in each stage of warm-up. All but the last end with new proposals.
STAGES = (25, 50, 75, 50)
WARMUP = sum(STAGES)
ACCEPTANCE = 0.25  # near the best for a random walk in several dimensions
RESCALINGS = 6  # in each draw
SMALL_GROUP = 16  # fewer people leave a skewed posterior, which takes twice the sweeps
# A person's new step is `kept` times the old plus `spread` times a standard normal. The first pair
# is a fresh draw from the approximation; the others serve people whom that fits less well.
KEPT, SPREAD = np.array([(0, 1), (0.8, 0.6), (0.95, 0.3), (1, 0.7)]).T
# Someone who hardly learns has a long tail along one axis. This share of moves leaps along one, by
# either of so many SDs, and hardly moves along the others.
LEAPS, LONG, SHORT = 0.4, (2.0, 6.0), 0.05


class Chain(NamedTuple):
    model: Model
    free: tuple[int, ...]
    population: Population
    draws: int
    effort: int  # sweeps per draw for each centre and SD, since a random walk slows with them
    seed: tuple[int, int]


class State(NamedTuple):
    hyper: Any  # the logits of the centres, then the SDs
    step: Any  # (axis, person)
    place: Any  # (axis, person)
    of_people: Any  # the log density of each person's step and trials
    prior: Any

    @property
    def log_density(self) -> Any:
        return self.prior + self.of_people.sum()


class Proposals(NamedTuple):
    """The random numbers of some sweeps. A move is accepted if its log ratio exceeds its limit."""

    kept: Any
    spread: Any
    noise: Any
    limit: Any
    shift: Any
    shift_limit: Any


class Rescalings(NamedTuple):
    """The random numbers of the SDs' own moves, as (move, SD)."""

    log_factor: Any
    limit: Any


def run_chain(chain: Chain) -> dict[str, np.ndarray]:
    """Draws of `centre`, `sd` and `place`, with `lp` and the population's `acceptance_rate`."""
    generator, population = np.random.default_rng(chain.seed), chain.population
    guess, sweeps = population.laplace, _sweeps(chain.model, chain.free)
    count, size = guess.linear.shape
    mean = guess.mean + guess.sd.min() * generator.standard_normal(len(guess.mean))
    sd, members = np.empty(population.of_sd.max() + 1), np.bincount(population.of_sd.ravel())
    sd[population.of_sd] = guess.sd
    hyper = np.r_[mean, sd * np.exp(0.3 * generator.standard_normal(len(sd)))]
    step = generator.standard_normal((size, count))
    # The walk's steps begin at the standard errors that directly observed people would give.
    errors = np.r_[np.empty(len(mean)), sd / members**0.5]
    errors[population.of_anchor] = 4 * guess.sd / count**0.5
    factor, scale = np.diag(errors), len(hyper) ** -0.5
    space = Space(chain.model.parameters, chain.free, *population.limits)
    objective = Objective.of(chain.model, population.people, space)

    for stage, length in enumerate([*STAGES, chain.draws], start=1):
        with jax.enable_x64(True):
            on_device = jax.device_put(population)
        states, rates = [], []
        for _ in range(length):
            stop_if_abandoned()
            proposals = _proposals(generator, chain.effort, scale * factor, step.shape)
            each = (RESCALINGS, len(sd))
            factors = 1.5 * generator.standard_normal(each) / members**0.5
            rescalings = Rescalings(factors, -generator.standard_exponential(each))
            swept = sweeps(hyper, step, rescalings, proposals, on_device)
            state, rate = jax.tree.map(np.array, swept)
            hyper, step = state.hyper, state.step
            states.append((hyper, state.place.T, state.log_density))
            rates.append(rate)
            if stage <= len(STAGES):
                scale *= np.exp((rate - ACCEPTANCE) / stage)
        hypers, everyone, lp = map(np.array, zip(*states, strict=True))
        if stage < len(STAGES):
            factor = _factor(hypers, errors)
            population = refitted(population, objective, everyone[length // 3 :])
    return {
        "centre": special.expit(hypers[:, : len(mean)]),
        "sd": hypers[:, len(mean) :],
        "place": everyone,
        "lp": lp,
        "acceptance_rate": np.array(rates),
    }


def _factor(draws: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A square root of the draws' covariance, shrunk because they are few and may not differ."""
    covariance = np.cov(draws.T)
    return np.linalg.cholesky(covariance + np.diag(np.diag(covariance) / 3 + (errors / 100) ** 2))


def _proposals(
    generator: np.random.Generator, effort: int, factor: np.ndarray, shape: tuple[int, ...]
) -> Proposals:
    count = shape[1]
    sweeps = effort * len(factor) * (2 if count < SMALL_GROUP else 1)
    kind = generator.integers(len(KEPT), size=(sweeps, count))
    leaps = generator.random((sweeps, 1, count)) < LEAPS
    is_along = generator.integers(shape[0], size=(sweeps, 1, count)) == np.arange(shape[0])[:, None]
    long = generator.choice(LONG, (sweeps, 1, count))
    return Proposals(
        kept=np.where(leaps, 1.0, KEPT[kind][:, None]),
        spread=np.where(leaps, np.where(is_along, long, SHORT), SPREAD[kind][:, None]),
        noise=generator.standard_normal((sweeps, *shape)),
        limit=-generator.standard_exponential((sweeps, count)),
        shift=generator.standard_normal((sweeps, len(factor))) @ factor.T,
        shift_limit=-generator.standard_exponential(sweeps),
    )


def _rescaled(
    hyper: Any, step: Any, rescalings: Rescalings, space: Space, population: Population
) -> tuple[Any, Any]:
    """New SDs given everyone's place, and the steps that now lead to those places."""
    mean, sd = jnp.split(hyper, [len(population.prior_mean)])
    place = places(as_it_is, mean, sd, step, space, population)[0]
    centre, which = centres(mean, space, population), population.of_sd.T

    def of_logarithms(sd: Any) -> Any:
        of_people = jnp.zeros_like(sd).at[which].add(log_density(place, centre, sd[which]))
        return of_people - (sd / SD_PRIOR_SCALE) ** 2 / 2 + jnp.log(sd)

    def move(sd: Any, now: Rescalings) -> tuple[Any, None]:
        new = sd * jnp.exp(now.log_factor)
        return jnp.where(of_logarithms(new) - of_logarithms(sd) > now.limit, new, sd), None

    sd = jax.lax.scan(move, sd, rescalings)[0]
    following = steps(mean, sd, place, space, population)
    is_sound = jnp.isfinite(following).all()  # far out in a tail, the digits run out
    return jnp.where(is_sound, jnp.concatenate([mean, sd]), hyper), jnp.where(
        is_sound, following, step
    )


@lru_cache(maxsize=8)
def _sweeps(model: Model, free: tuple[int, ...]) -> Compiled:
    """The state after the sweeps, and the share of the population's moves that were accepted."""
    kernel = scoring_kernel(model, "likelihood", differences=False)

    def run(
        wrap: Wrap,
        hyper: Any,
        step: Any,
        rescalings: Rescalings,
        proposals: Proposals,
        population: Population,
    ) -> Any:
        space = Space(model.parameters, free, *population.limits)

        def state_at(hyper: Any, step: Any) -> State:
            mean, sd = jnp.split(hyper, [len(population.prior_mean)])
            place, density = places(wrap, mean, sd, step, space, population)
            values = space.values(place.T[None]).swapaxes(0, 1)
            density += kernel(wrap, values.T, np.arange(len(values)), population.people)[0]
            density = jnp.where(jnp.isfinite(density), density, -jnp.inf)
            return State(hyper, step, place, density, log_prior(mean, sd, population))

        def sweep(old: State, now: Proposals) -> tuple[State, Any]:
            new = state_at(old.hyper, now.kept * old.step + now.spread * now.noise)
            noise_back = (old.step - now.kept * new.step) / now.spread
            hastings = (now.noise**2 - noise_back**2).sum(axis=0) / 2
            moves = new.of_people - old.of_people + hastings > now.limit
            old = old._replace(
                step=jnp.where(moves, new.step, old.step),
                place=jnp.where(moves, new.place, old.place),
                of_people=jnp.where(moves, new.of_people, old.of_people),
            )
            new = state_at(old.hyper + now.shift, old.step)
            shifts = new.log_density - old.log_density > now.shift_limit
            return jax.tree.map(lambda a, b: jnp.where(shifts, a, b), new, old), shifts

        hyper, step = _rescaled(hyper, step, rescalings, space, population)
        state, shifts = jax.lax.scan(sweep, state_at(hyper, step), proposals)
        return state, shifts.mean()

    return Compiled(run, model)
