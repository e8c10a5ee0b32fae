"""A small learner of a user's own through the whole league, and how the cost grows with people.

Run: MOTORLEARN_DATA=../shared/data python benchmarks/league.py
"""

import time

import jax.numpy as jnp
import pandas as pd

import motorlearn as ml
from motorlearn.models import Model, Parameter, rate, retention


def update(p, state, error, trial, noise):
    taught = p["rate"] * p["cap"] * jnp.tanh(error / p["cap"])
    return {"memory": p["retention"] * state["memory"] + taught + noise["memory"]}


OWN = Model(
    "own",
    (retention(), rate(), Parameter("cap", 0.01, 200, (3, 15), "log")),
    lambda p: {"memory": 0.0},
    lambda p, state, trial: state["memory"],
    update,
)


def timed(studies):
    wall, processor = time.perf_counter(), time.process_time()
    ml.league(OWN, studies, noise="simple")
    return time.perf_counter() - wall, time.process_time() - processor


def copies(table, count):
    return pd.concat(table.assign(subject=f"{n}-" + table["subject"]) for n in range(count))


if __name__ == "__main__":
    print(
        "every study, with compiling: {:.0f} s, and {:.0f} s of processor time".format(
            *timed("all")
        )
    )
    people, times = ml.datasets.load("kim2018"), {}
    for count in (1, 10):
        study = {"copies": copies(people, count)}
        times[count] = [timed(study)[1] for _ in range(2)][1]  # the first run compiles
    print(f"96 people take {times[1]:.1f} s; 960 take {times[10] / times[1]:.1f} times that")
