"""Whole commands and their Python functions, beside a release that is installed for the same run.

    python benchmarks/commands.py [small] [large] [targets] [--only TEXT] [--released COMMIT]

Each job runs cold, with no compiled learners, and then warm. The versions take turns, and the least
of the warm runs counts. It needs Linux, git, an idle machine and the data in ../shared.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared/data"
SMALL, STUDY = DATA / "ruttle2021/trials.csv", ROOT / "docs/gallery/hewitson2023.toml"
# Simulated by the release, for the jobs that name them.
INPUTS = {
    "reaches.csv": "reach hs-experiment-3 --model single-rate --subjects 2",
    "million.csv": "simulate spontaneous-recovery --model two-rate --subjects 2500",
    "many.csv": "simulate spontaneous-recovery --model two-rate --subjects 300",
}
# As typed, and in Python. Python writes nothing, and so draws nothing.
SMALL_JOBS = {
    f"convert {SMALL} --out out/trials.csv": f"convert('{SMALL}')",
    "analyze ruttle2021 --out out": "analyze('ruttle2021')",
    "analyze hadjiosif2023/waits --out out": "analyze('hadjiosif2023/waits')",
    "fit ruttle2021 --out out": "fit('ruttle2021')",
    "fit liddy2026 --out out": "fit('liddy2026')",
    "fit hadjiosif2023/waits --out out": None,
    "datasets kim2019 --out out/trials.csv": "datasets.load('kim2019')",
    "models": "list_models()",
    "designs": "list_designs()",
    "schedule savings --subjects 20 --out out/trials.csv": "schedule('savings', 20)",
    "simulate savings --model two-rate --out out/trials.csv": "simulate('savings', 'two-rate')",
    "export savings --to psychopy --out out": "export('savings', 'psychopy')",
    "reach savings --model two-rate --task rotation --out out/samples.csv": (
        "reach('savings', 'two-rate', task='rotation')"
    ),
    "saccade kts-washout --model two-rate --rate 250 --out out/gaze.csv": (
        "saccade('kts-washout', 'two-rate', rate=250)"
    ),
    "measure ../reaches.csv --out out/trials.csv": "measure('../reaches.csv')",
    "demo --out out": "demo()",
    "recover savings --subjects 16 --out out": "recover('savings', subjects=16)",
    "plan savings --model single-rate --difference rate=0.06 --window early=41:50 --out out": None,
    "league --model two-rate --study ruttle2021 --out out": "league('two-rate', 'ruttle2021')",
    "reproduce kording-2006 --out out": "reproduce('kording-2006')",
    f"run {STUDY} --data {DATA}/hewitson2023/original --out out": None,
}
LARGE_JOBS = {
    "convert ../million.csv --out out/trials.csv": "convert('../million.csv')",
    "analyze ../million.csv --out out": "analyze('../million.csv')",
    "analyze kim2018 --out out": None,
    "fit ../many.csv --out out": None,
    "fit ruttle2021 --model two-rate --method hierarchical --out out": None,
}
SEVERAL_TARGETS = (
    *("avraham2021/probes", "avraham2021/relearning", "damario2024", "hadjiosif2023/directions"),
    *("hewitson2023", "kim2018", "kim2019", "morehead2017"),
)
JOBS = {
    "small": SMALL_JOBS,
    "large": LARGE_JOBS,
    "targets": dict.fromkeys(f"fit {study} --out out" for study in SEVERAL_TARGETS),
}
# Warm runs are repeated until they have taken this long, in seconds. Long jobs only run cold.
ENOUGH, TOO_LONG, MOST_RUNS = 10, 60, 3


def measured(arguments, folder, source):
    """The wait and the processor time in seconds, and the peak memory in GB."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    own = {n: value for n, value in os.environ.items() if not n.startswith(("JAX", "PYTHON"))}
    own |= {"PYTHONPATH": str(source), "MOTORLEARN_DATA": str(DATA)}
    own |= dict.fromkeys(["JAX_COMPILATION_CACHE_DIR", "MOTORLEARN_COMPILED"], f"{folder}/compiled")
    # In Python too, the release may keep what it compiles.
    own |= {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"} if "released" in str(source) else {}
    began = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=own, stdout=subprocess.DEVNULL
    )
    _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    processor = used.ru_utime + used.ru_stime
    return {"wait": time.perf_counter() - began, "processor": processor, "GB": used.ru_maxrss / 1e6}


def installed(commit, folder):
    """As pip does it, with bytecode."""
    archive = folder / "source.tar"
    subprocess.run(["git", "archive", "--prefix=a/", "-o", archive, commit], cwd=ROOT, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
    subprocess.run([*pip, folder / "released", archive, "pooch"], check=True)  # only it needs pooch
    subprocess.run([sys.executable, "-m", "compileall", "-q", ROOT / "src"], check=True)
    return folder / "released"


def compared(arguments, sources, scratch):
    folders = {name: Path(tempfile.mkdtemp(dir=scratch)) for name in sources}

    def turn(run):
        return [
            {"version": name, "run": run} | measured(arguments, folders[name], source)
            for name, source in sources.items()
        ]

    cold, warm = turn("cold"), []
    while max(run["wait"] for run in cold) < TOO_LONG and len(warm) < 2 * MOST_RUNS:
        warm += turn("warm")
        if sum(run["wait"] for run in warm) > 2 * ENOUGH:
            break
    least = pd.DataFrame(cold + warm).groupby(["version", "run"]).min()
    return least.loc["ours"].join((least.loc["ours"] / least.loc["released"]).add_suffix(" ratio"))


def main(kinds, only, commit, scratch):
    sources = {"released": installed(commit, scratch), "ours": ROOT / "src"}
    pandas = ["-c", f"import pandas; pandas.read_csv('{SMALL}')"]
    least = min(measured(pandas, scratch, "")["wait"] for _ in range(5))
    print(f"Python reads ruttle2021 with pandas in {least:.2f} s.")
    jobs = {typed: call for kind in kinds for typed, call in JOBS[kind].items() if only in typed}
    for name, making in INPUTS.items():
        if any(name in typed for typed in jobs):
            line = ["-m", "motorlearn", *making.split(), "--out", name]
            measured(line, scratch, sources["released"])
    for typed, call in jobs.items():
        ways = {typed: ["-m", "motorlearn", *shlex.split(typed)]}
        ways |= {call: ["-c", f"import motorlearn; motorlearn.{call}"]} if call else {}
        for name, arguments in ways.items():
            table = compared(arguments, sources, scratch).rename_axis(None)
            print(name, table.round(2).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("kinds", nargs="*", default=list(JOBS))
    parser.add_argument("--only", default="", help="only the commands that hold this text")
    parser.add_argument("--released", default="cfbecd2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(options.kinds, options.only, options.released, Path(folder))
