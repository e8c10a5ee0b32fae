"""How often the intervals of `regress` cover the true slope, in simulated people who differ.

Run: python benchmarks/slopes.py [--studies N] [--only TEXT] [--method hierarchical]

The aim is 90 to 99%, for the parameter that a covariate moves and for the one that it does not.
The people are simulated here, without the engine.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import motorlearn as ml

STEPS = np.repeat([0, 30, 0, -30, 0, 30, -30, 0], 16)
# As in the design `spontaneous-recovery`; NaN is a clamp at zero error.
RECOVERY = np.repeat([0, 30, -30, np.nan], [16, 160, 16, 64])
RANGES = {
    "single-rate": {"retention": (0.9, 0.97), "rate": (0.08, 0.25)},
    "two-rate": {
        "retention_fast": (0.5, 0.8),
        "retention_slow": (0.985, 0.998),
        "rate_fast": (0.2, 0.35),
        "rate_slow": (0.02, 0.07),
    },
}


def age(rng, people, trials):
    return {"age": rng.uniform(20, 60, (people, 1))}


def skewed(rng, people, trials):
    return {"age": 20 + rng.exponential(12, (people, 1)).clip(max=50)}


def age_and_score(rng, people, trials):
    years = age(rng, people, trials)["age"]
    return {"age": years, "score": years + rng.normal(0, 12, (people, 1))}


def dose(rng, people, trials):
    """Four doses, in each person's own order."""
    orders = rng.permuted(np.tile([0, 10, 20, 30], (people, 1)), axis=1)
    return {"dose": np.repeat(orders, trials // 4, axis=1)}


def own_doses(rng, people, trials):
    return {"dose": dose(rng, people, trials)["dose"] + rng.uniform(0, 60, (people, 1))}


def trial(rng, people, trials):
    return {"trial": np.tile(np.arange(1, trials + 1), (people, 1))}


class Cell(NamedTuple):
    """The first covariate moves one parameter. `between` is another slope on people's means."""

    covariates: Callable
    moved: str
    slope: float
    between: float | None = None
    model: str = "single-rate"
    asked: tuple[str, ...] = ("rate", "retention")
    people: int = 16


CELLS = {
    "age moves rate": Cell(age, "rate", 0.002),
    "age moves retention": Cell(age, "retention", -0.001),
    "dose moves rate": Cell(dose, "rate", 0.003),
    "dose moves retention": Cell(dose, "retention", -0.0015),
    "trial moves rate": Cell(trial, "rate", 0.0006),
    "dose raises rate, but slow learners get more": Cell(own_doses, "rate", 0.002, -0.001),
    "a skewed age moves rate": Cell(skewed, "rate", 0.002),
    "age moves rate, and a correlated score does not": Cell(age_and_score, "rate", 0.002),
    "two rates, age moves rate_fast": Cell(
        age, "rate_fast", 0.003, model="two-rate", asked=("rate_fast", "retention_slow")
    ),
}


def study(cell, seed):
    """The trials, and the names of the covariates."""
    rng, people = np.random.default_rng(seed), cell.people
    schedule = STEPS if cell.model == "single-rate" else RECOVERY
    shape = people, len(schedule)
    columns = {name: np.broadcast_to(x, shape) for name, x in cell.covariates(rng, *shape).items()}
    values = {
        name: rng.uniform(*ends, (people, 1)) * np.ones(shape)
        for name, ends in RANGES[cell.model].items()
    }
    x = next(iter(columns.values()))
    own = x.mean(axis=1, keepdims=True)
    values[cell.moved] += cell.slope * (x - own) + (cell.between or cell.slope) * (own - own.mean())
    retention, rate = (
        np.array([value for name, value in values.items() if name.startswith(kind)])
        for kind in ("retention", "rate")
    )
    planning, execution = rng.uniform(0.25, 1, people), rng.uniform(1.75, 3.25, people)
    memory, responses = np.zeros(rate.shape[:2]), np.empty(shape)
    for n, perturbation in enumerate(schedule):
        responses[:, n] = memory.sum(axis=0) + execution * rng.normal(size=people)
        error = np.nan_to_num(perturbation - responses[:, n])
        memory = retention[..., n] * memory + rate[..., n] * error
        memory += planning * rng.normal(size=memory.shape)
    table = {
        "subject": np.repeat(np.arange(people), shape[1]),
        "perturbation": np.tile(np.nan_to_num(schedule), people),
        "feedback": np.tile(np.where(np.isnan(schedule), "clamp", "normal"), people),
        "clamp_error": np.tile(np.where(np.isnan(schedule), 0, np.nan), people),
        "response": responses.ravel(),
        "simulated": True,
    }
    return pd.DataFrame(table | {name: x.ravel() for name, x in columns.items()}), list(columns)


def slopes(cell, seed, method):
    """No rows if the covariate was refused, or the sampler did not converge."""
    trials, names = study(cell, seed)
    try:
        result = ml.fit(
            trials,
            cell.model,
            regress=dict.fromkeys(cell.asked, names),
            method=method,
            noise="simple",
        )
    except ml.InputError as error:
        print(f"seed {seed}: {error}")
        return None
    is_moved = (result.slopes["parameter"] == cell.moved) & (result.slopes["covariate"] == names[0])
    return result.slopes.assign(true=cell.slope * is_moved)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="only the worlds whose name holds this")
    parser.add_argument("--method", default="likelihood")
    options = parser.parse_args()
    print("| world | slope | true | studies | mean | SD | half-width | covered | called |")
    print("|---" * 9 + "|")
    seeds = range(options.first_seed, options.first_seed + options.studies)
    for world, cell in CELLS.items():
        if options.only not in world:
            continue
        found = pd.concat(slopes(cell, seed, options.method) for seed in seeds)
        for (parameter, covariate), rows in found.groupby(["parameter", "covariate"]):
            covered = rows["true"].between(rows["lower"], rows["upper"])
            print(
                f"| {world} | {parameter} on {covariate} | {rows['true'].iloc[0] + 0:g} | "
                f"{len(rows)} | {rows['slope'].mean():.5f} | {rows['slope'].std():.5f} | "
                f"{(rows['upper'] - rows['lower']).mean() / 2:.5f} | {covered.mean():.1%} | "
                f"{rows['differs'].mean():.1%} |",
                flush=True,
            )
