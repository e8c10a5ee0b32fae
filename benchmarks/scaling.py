"""How the time and memory of a two-rate fit grow with people and trials, on simulated data.

Run, on an idle machine: python benchmarks/scaling.py
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

SIZES = [(100, 400), (1000, 400), (10_000, 400), (100, 4000)]


def measure(size):
    import pandas as pd

    import motorlearn as ml

    people, trials = size
    once = ml.schedule("spontaneous-recovery")[["perturbation", "feedback"]]
    schedule = pd.concat([once] * (trials // len(once)), ignore_index=True)
    ml.fit(ml.simulate(schedule, "two-rate", subjects=2), "two-rate", noise="simple")
    table = ml.simulate(schedule, "two-rate", subjects=people)
    started = time.perf_counter()
    ml.fit(table, "two-rate", noise="simple")
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for (people, trials), (seconds, memory) in zip(
            SIZES, pool.map(measure, SIZES), strict=True
        ):
            print(f"{people:>6,} people x {trials:>5,} trials: {seconds:6.1f} s, {memory:.2f} GB")
