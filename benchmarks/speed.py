"""Warm fits by processor time, against statsmodels and an earlier release; and the command.

Run, on an idle machine: python benchmarks/speed.py [RELEASED_SRC] [--people N]
RELEASED_SRC is the `src` folder of the release against which the Bayesian learners are timed.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # unpinned, statsmodels is slower, which would flatter us

import numpy as np
import pandas as pd

DATA = Path(__file__).parents[2] / "shared/data"
TABLE, WAITS = DATA / "ruttle2021/trials.csv", DATA / "hadjiosif2023/waits.csv"


def timed(function, *arguments):
    wall, processor = time.perf_counter(), time.process_time()
    answer = function(*arguments)
    return time.perf_counter() - wall, time.process_time() - processor, answer


def command():
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
        words = [sys.executable, "-m", "motorlearn"]
        fit = [*words, "fit", TABLE, "--model", "two-rate", "--out", f"{folder}/out"]
        for label, line in (("--help", [*words, "--help"]), ("cold", fit), ("second run", fit)):
            started = time.perf_counter()
            subprocess.run(line, env=environment, check=True, capture_output=True)
            print(f"command, {label}: {time.perf_counter() - started:.2f} s")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20:.2f} GB")


def against_statsmodels():
    """Ours fits everyone after each of their people, so that both meet the same machine."""
    import statsmodels_baseline

    import motorlearn as ml

    trials = ml.read(TABLE)
    people = [person for _, person in trials.groupby("subject", sort=False)]
    simply = partial(ml.fit, trials, "two-rate", noise="simple")  # the baseline's likelihood
    ours = simply(keep_outliers=True).fits["loglik"]
    pairs = [(*timed(statsmodels_baseline.fit, person), *timed(simply)[:2]) for person in people]
    _, baseline, theirs, wall, processor = np.transpose(pairs)
    baseline, wall, processor = baseline.mean(), *np.mean([wall, processor], axis=1) / len(people)
    print(f"statsmodels: {baseline * 1000:.0f} ms of processor time a person, without intervals")
    print(
        f"two-rate: {processor * 1000:.1f} ms of processor time a person ({wall * 1000:.1f} wall)"
    )
    print(f"ratio by processor time: {baseline / processor:.0f}")
    print(f"log-likelihood gained: {(ours - theirs).min():.4f} to {(ours - theirs).max():.4f}")


def use_source(folder):
    sys.path.insert(0, str(folder))


def fit_waits(model, people):
    """Some people's fit, by whichever motorlearn this process imports.

    Wild reaches are kept, since releases differ in which they exclude.
    """
    import motorlearn as ml

    trials = ml.read(WAITS)
    own = trials[trials["subject"].isin(trials["subject"].unique()[people])]
    simple = {"noise": "simple"} if "noise" in ml.fit.__kwdefaults__ else {}
    _, processor, result = timed(lambda: ml.fit(own, model, keep_outliers=True, **simple))
    return processor, result.fits["loglik"], result.parameters.query("flag != 'fixed'")


def against_release(source, people):
    """Each version has a process of its own, and they take turns, a few people at a time."""
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, use_source, [source]) as released,
        ProcessPoolExecutor(1, spawn) as present,
    ):
        for model in ("bayesian", "bayesian-trace"):
            turns = [
                [one.submit(fit_waits, model, few).result() for one in (released, present)]
                for few in [[0], *np.array_split(range(people), -(-people // 5))]
            ]
            old, new = zip(*turns[1:], strict=True)  # the first turn compiles
            compare(model, *(list(zip(*fits, strict=True)) for fits in (old, new)))


def compare(model, old, new):
    gained = np.concatenate(new[1]) - np.concatenate(old[1])
    before, now = sum(old[0]) / len(gained), sum(new[0]) / len(gained)
    was, has = (pd.concat(fits[2], ignore_index=True) for fits in (old, new))
    ends = ["lower", "upper"]
    moved = (has[ends] - was[ends]).abs().max(axis=1) / (was["upper"] - was["lower"])
    print(f"{model}, {len(gained)} people: {now:.2f} s of processor time each, from {before:.2f} s")
    print(f"ratio by processor time: {before / now:.1f}")
    print(f"log-likelihood gained: {gained.min():.1e} to {gained.max():.1e}")
    print(f"ends of intervals moved by {moved.max():.2%} of their width at most")
    print(f"flags changed: {(has['flag'] != was['flag']).sum()} of {len(has)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released_src", nargs="?", type=Path)
    parser.add_argument("--people", type=int, default=20)
    given = parser.parse_args()
    if not TABLE.exists():
        sys.exit("Skipped: the real data in ../shared is absent.")
    if given.released_src and not (given.released_src / "motorlearn").is_dir():
        parser.error(f"{given.released_src} holds no folder called motorlearn.")
    command()
    against_statsmodels()
    if given.released_src:
        against_release(given.released_src, given.people)
