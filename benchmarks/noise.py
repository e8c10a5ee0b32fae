"""The default noise against the simple one, on real people: the cost, and the prediction.

Run, on an idle machine: python benchmarks/noise.py [cost [FOLDER] | league]
The reports of the timed commands are kept in FOLDER.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import motorlearn as ml

DATA = Path(__file__).parents[2] / "shared/data"
NOISES = ("simple", "habits")
COMMANDS = [
    ["ruttle2021"],
    ["hadjiosif2023/waits"],
    ["kim2019"],
    ["ruttle2021", "--model", "two-rate", "--method", "hierarchical"],
]
FITS = [("two-rate", "ruttle2021"), ("two-rate", "hadjiosif2023/waits")]


def command(words, noise, folder):
    """Processor seconds and peak gigabytes of the whole command, with nothing compiled before."""
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
    out = Path(folder) / "-".join([*words, noise]).replace("/", "-")
    line = [sys.executable, "-m", "motorlearn", "fit", *words, "--noise", noise, "--out", out]
    process = subprocess.Popen(line, env=environment, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 2**20


def warm(trials, model, noise):
    ml.fit(trials, model, noise=noise)
    started = time.process_time()
    ml.fit(trials, model, noise=noise)
    return time.process_time() - started


def cost(folder):
    for words in COMMANDS:
        (simple, _), (habits, memory) = (command(words, noise, folder) for noise in NOISES)
        print(
            f"fit {' '.join(words)}: {habits:.0f} s, {habits / simple:.1f} times, {memory:.2f} GB",
            flush=True,
        )
    for model, study in FITS:
        simple, habits = (warm(ml.read(study), model, noise) for noise in NOISES)
        print(f"{model} on {study}, warm: {habits:.1f} s, {habits / simple:.1f} times", flush=True)


def league():
    """The gain in the held-out log-likelihood per 100 trials, as a mean over people."""
    scores = [ml.league(["two-rate", "reward-roth"], noise=noise).league for noise in NOISES]
    simple, habits = (table.set_index(["study", "model"])["held_out_loglik"] for table in scores)
    gains = (100 * (habits - simple)).drop(["no learning", "other people"], level="model")
    print(gains.round(2).to_string(), f"\nBetter in {(gains > 0).sum()} of {len(gains)}.")


if __name__ == "__main__":
    if not DATA.exists():
        sys.exit("Skipped: the real data in ../shared is absent.")
    os.environ["MOTORLEARN_DATA"] = str(DATA)
    if "league" not in sys.argv:
        with tempfile.TemporaryDirectory() as scratch:
            cost(sys.argv[2] if sys.argv[2:] else scratch)
    if "cost" not in sys.argv:
        league()
