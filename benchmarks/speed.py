"""The two-rate fit of ruttle2021 with simple noise, beside statsmodels doing the same job.

Run, on an idle machine: python benchmarks/speed.py
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # unpinned, statsmodels is slower, which would flatter us

import numpy as np
import statsmodels_baseline

import motorlearn as ml

TABLE = Path(__file__).parents[2] / "shared/data/ruttle2021/trials.csv"


def whole_commands(folder):
    """The wait for each, from typing it to having its files."""
    ours = ["-m", "motorlearn", "fit", TABLE, "--model", "two-rate", "--noise", "simple", "--out"]
    lines = {
        "statsmodels, with estimates alone": [statsmodels_baseline.__file__, TABLE],
        "motorlearn, with intervals and a report, the first time": [*ours, folder / "cold"],
        "and from then on": [*ours, folder / "warm"],
    }
    environment, waits = os.environ | {"MOTORLEARN_COMPILED": str(folder / "compiled")}, []
    for label, line in lines.items():
        started = time.perf_counter()
        subprocess.run([sys.executable, *line], env=environment, check=True, capture_output=True)
        waits.append(time.perf_counter() - started)
        print(f"{label}: {waits[-1]:.1f} s; ratio {waits[0] / waits[-1]:.1f}")


def timed(function, *arguments):
    started = time.process_time()
    answer = function(*arguments)
    return time.process_time() - started, answer


def fits_alone():
    """Ours fits everyone after each of their people, so that both meet the same machine."""
    trials = ml.read(TABLE)
    people = [person for _, person in trials.groupby("subject", sort=False)]
    simply = partial(ml.fit, trials, "two-rate", noise="simple")
    ours = simply(keep_outliers=True).fits["loglik"]
    turns = [(timed(statsmodels_baseline.fit, person), timed(simply)[0]) for person in people]
    baseline = np.mean([seconds for (seconds, _), _ in turns])
    processor = np.mean([seconds for _, seconds in turns]) / len(people)
    gained = ours + np.array([best.fun for (_, best), _ in turns])
    print(f"statsmodels: {baseline * 1000:.0f} ms of processor time a person, without intervals")
    print(f"motorlearn: {processor * 1000:.1f} ms, with them; ratio {baseline / processor:.0f}")
    print(f"log-likelihood gained: {gained.min():.4f} to {gained.max():.4f}")


if __name__ == "__main__":
    if not TABLE.exists():
        sys.exit("Skipped: the real data in ../shared is absent.")
    with tempfile.TemporaryDirectory() as scratch:
        whole_commands(Path(scratch))
    fits_alone()
