"""The two filters on nonlinear learners, against an independent bootstrap particle filter.

Run: python benchmarks/particle_filter.py
With a filter and a number of people, such as `particles 30`, it measures coverage and time instead.
"""

import sys
import time
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import motorlearn as ml
from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of, suited
from motorlearn.engine.evaluate import filtered
from motorlearn.fitting.people import fit_people
from motorlearn.inference.spec import FitSpec
from motorlearn.models.catalogue import BY_NAME
from motorlearn.planning.people.learners import plausible_values
from motorlearn.planning.simulated_people import simulate_people


def particle_loglik(model, values, table, particles=50_000, seed=0):
    """Exact as the particles grow many. It uses the model's functions, and none of the filter."""
    model = suited(model, table)
    with jax.enable_x64(True):
        person = to_arrays(model, table, layout_of(table)).take(0)
        return float(_particles(model, particles, values, person, jax.random.key(seed)))


@partial(jax.jit, static_argnums=(0, 1))
def _particles(model, count, p, person, key):
    def many(like):
        return {k: jnp.broadcast_to(v, (count, *jnp.shape(v))) * 1.0 for k, v in like.items()}

    def step(states, inputs):
        now, key = inputs
        for_resampling, for_execution, for_planning = jax.random.split(key, 3)
        planned = jax.vmap(lambda state: model.output(p, state, now.trial))(states) + p["bias"]
        fit = now.measured[0] * jax.scipy.stats.norm.logpdf(
            now.observed[0], planned, p["execution_sd"]
        )
        places = (jnp.arange(count) + jax.random.uniform(for_resampling)) / count
        kept = jnp.searchsorted(jnp.cumsum(jax.nn.softmax(fit)), places).clip(0, count - 1)
        unseen = planned[kept] + p["execution_sd"] * jax.random.normal(for_execution, (count,))
        errors = now.error(jnp.where(now.measured[0], now.observed[0], unseen))
        noise = {"memory": p["planning_sd"] * jax.random.normal(for_planning, (count,))}
        errors = jax.vmap(lambda usual: model.error_of(p, usual, now.trial))(errors)
        states = jax.vmap(lambda s, e, n: model.update(p, s, e, now.trial, n))(
            jax.tree.map(lambda part: part[kept], states), errors, noise
        )
        return states, jax.nn.logsumexp(fit) - np.log(count)

    inputs = (person, jax.random.split(key, len(person.real)))
    return jax.lax.scan(step, many(model.start(p)), inputs)[1].sum()


def filter_loglik(model, values, table):
    person = to_arrays(model, table, layout_of(table)).take(0)
    row = np.array([[values[name] for name in model.parameter_names]])
    return filtered(model, row, person).logp.sum()


def people(name, count, unmeasured, seed=0):
    """Simulated from the learner's typical ranges; with their true values."""
    schedule = ml.read(ml.simulate("spontaneous-recovery", name, subjects=count))
    model = suited(BY_NAME[name], schedule)
    values = plausible_values(model, count, 2.5, seed)
    table = simulate_people(model, schedule, values, seed)
    lost = np.random.default_rng(seed).random(len(table)) < unmeasured
    truth = pd.DataFrame(values, table["subject"].unique(), model.parameter_names)
    return model, table.assign(response=table["response"].mask(lost)), truth


def errors():
    rows = []
    for name in ("saturating", "relevance", "perceptual-error", "memory-of-errors"):
        shares = (0, 0.05, 0.1, 0.2, 0.4, 0.8) if name == "memory-of-errors" else (0.8,)
        for unmeasured in shares:
            model, table, _ = people(name, 6, unmeasured, seed=2)
            spec = FitSpec(replace(model, filter="kalman"), intervals=False, predictions=False)
            fitted = fit_people(table, layout_of(table), spec, ml.Executor()).parameters
            estimates = fitted.set_index(["subject", "parameter"])["estimate"]
            for seed, (subject, person) in enumerate(table.groupby("subject")):
                values = estimates[subject].to_dict()
                kalman, particles = (
                    filter_loglik(replace(model, filter=chosen), values, person)
                    for chosen in ("kalman", "particles")
                )
                bootstrap = particle_loglik(model, values, person, 10_000, seed)
                rows.append((name, unmeasured, kalman - particles, particles - bootstrap))
    print("Log-likelihoods at the Kalman filter's estimates, in 6 simulated people of 400 trials")
    columns = ["model", "unmeasured", "kalman - particles", "particles - bootstrap"]
    by_case = pd.DataFrame(rows, columns=columns).groupby(columns[:2], sort=False)
    print(by_case.agg(["mean", ("rms", lambda x: (x**2).mean() ** 0.5)]).round(2).to_string())


def fits(chosen, count):
    model, table, truth = people("memory-of-errors", int(count), 0.8, seed=1)
    spec, began = FitSpec(replace(model, filter=chosen)), time.process_time()
    fitted = fit_people(table, layout_of(table), spec, ml.Executor())
    print(f"{count} simulated people of 400 trials, of which 80% are unmeasured")
    print(f"{(time.process_time() - began) / len(truth):.1f} s of processor time a person")
    print(fitted.fits.filter(["converged", "loglik_se"]).astype(float).describe().round(3))
    rows = fitted.parameters.query("flag != 'fixed'")
    true = truth.stack()[pd.MultiIndex.from_frame(rows[["subject", "parameter"]])].to_numpy()
    covered = (rows["lower"] <= true) & (true <= rows["upper"])
    print(f"Coverage {covered.mean():.3f}:", covered.groupby(rows["parameter"]).mean().to_dict())


if __name__ == "__main__":
    fits(*sys.argv[1:]) if sys.argv[1:] else errors()
