"""How time and memory grow with ten times the people, trials, targets, groups and columns.

    python benchmarks/scaling.py [JOB ...] [people | trials | targets | groups | columns ...]

People are simulated. Each job runs twice in a process of its own, and the second is timed, so that
start-up and compiling hide nothing. Memory is the process's peak.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import motorlearn as ml

USUAL = {"people": 20, "trials": 200, "targets": 1, "groups": 2, "columns": 0}
# What each job has ten times as much of, and how much it has at first.
MORE = {"people": 20, "trials": 200, "targets": 2, "groups": 2, "columns": 200}
JOBS = {
    "convert": lambda file, out: ml.save(ml.read(file), out / "trials.csv"),
    "load": lambda file, out: ml.load(file),
    "analyze": lambda file, out: ml.save(ml.analyze(file), out),
    "fit": lambda file, out: ml.save(ml.fit(file, "two-rate"), out),
    "simulate": lambda file, out: ml.simulate(file, "two-rate"),
    "export": lambda file, out: ml.export(file, "bids", unit="degrees"),
}


def people(people, trials, targets, groups, columns):
    trial, person = np.tile(np.arange(trials), people), np.repeat(np.arange(people), trials)
    schedule = pd.DataFrame(
        {
            "subject": person,
            "group": [f"group {n}" for n in person % groups],
            "perturbation": np.array([0.0, 30, 30, 0])[4 * trial // trials],
            "target": trial % targets * 360 / targets,
        }
    )
    others = np.random.default_rng(0).normal(size=(len(trial), columns)).round(3)
    return ml.simulate(schedule, "two-rate").join(pd.DataFrame(others).add_prefix("other "))


def write(sizes, file):
    ml.save(people(**sizes), file)


def measured(job, file):
    for _ in range(2):
        with tempfile.TemporaryDirectory() as out:
            started = time.process_time()
            JOBS[job](file, Path(out))
            seconds = time.process_time() - started
    return np.array([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6])


if __name__ == "__main__":
    with (
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
        tempfile.TemporaryDirectory() as folder,
    ):
        for name in [name for name in MORE if name in sys.argv] or MORE:
            first = MORE[name]
            files = {count: Path(folder, f"{name}{count}.csv") for count in (first, 10 * first)}
            for count, file in files.items():
                pool.submit(write, USUAL | {name: count}, file).result()
            for job in [job for job in JOBS if job in sys.argv] or JOBS:
                few, many = (pool.submit(measured, job, file).result() for file in files.values())
                times, memory = many / few
                line = f"{job}, {first} to {10 * first} {name}: {few[0]:.2f} s"
                print(f"{line}; time x {times:.1f}, memory x {memory:.1f}", flush=True)
