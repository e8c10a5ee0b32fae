"""The hierarchical fit of `two-rate` to Ruttle et al., beside that of an earlier version.

Run: python benchmarks/group_speed.py RELEASED_SRC [--seeds 0 1 2 3 4] [--keep FOLDER]

Each fit has a process of its own and no compile cache. The earlier version is run once, with seed
0, and may need NumPyro. Its fit is read from FOLDER if it is already there. Versions
differ in which reaches they call wild, so today's fits exclude just what the earlier one did.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
TABLE = ROOT.parent / "shared/data/ruttle2021/trials.csv"
RELEASED = "released.npz"
ARRAYS = ("population", "spread", "person")
DIAGNOSTICS = ("draws", "highest_r_hat", "lowest_ess", "converged")


def fit_here(seed, file):
    import motorlearn as ml

    trials, released = ml.read(TABLE), Path(file).with_name(RELEASED)
    if keep := released.exists():
        trials = trials.assign(excluded=np.load(released)["excluded"])
    simple = {"noise": "simple"} if "noise" in ml.fit.__kwdefaults__ else {}
    result = ml.fit(
        trials, "two-rate", method="hierarchical", seed=seed, keep_outliers=keep, **simple
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    np.savez(
        file,
        excluded=result.predictions["excluded"].to_numpy(dtype=bool),
        seconds=time.process_time(),
        gigabytes=peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
        **{name: result.diagnostics[name].iloc[0] for name in DIAGNOSTICS},
        **{name: result.posteriors["two-rate"].posterior[name].values for name in ARRAYS},
    )


def fit_with(source, seed, file):
    paths = os.pathsep.join([str(source), str(ROOT / "benchmarks")])
    environment = os.environ | {"PYTHONPATH": paths, "JAX_ENABLE_COMPILATION_CACHE": "false"}
    code = f"import group_speed; group_speed.fit_here({seed}, {str(file)!r})"
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def row(fit, released):
    """With the largest gaps from the released medians and interval ends, in its posterior SDs."""
    assert (fit["excluded"] == released["excluded"]).all()
    found = {name: fit[name].item() for name in ("seconds", "gigabytes", *DIAGNOSTICS)}
    for name in ARRAYS:
        new, old = (np.quantile(f[name], [0.5, 0.025, 0.975], (0, 1)) for f in (fit, released))
        gaps = np.abs(new - old) / released[name].std(axis=(0, 1))
        found |= {f"{name} median": gaps[0].max(), f"{name} end": gaps[1:].max()}
    return found


def compare(source, seeds, folder):
    folder.mkdir(parents=True, exist_ok=True)
    files = {"released": folder / RELEASED}
    if not files["released"].exists():
        fit_with(source, 0, files["released"])
    for seed in seeds:
        files[f"seed {seed}"] = file = folder / f"seed-{seed}.npz"
        fit_with(ROOT / "src", seed, file)
    rows = {name: row(np.load(file), np.load(files["released"])) for name, file in files.items()}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", type=Path, help="the earlier version's src folder")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--keep", type=Path, help="a folder in which the draws are kept")
    arguments = parser.parse_args()
    if not TABLE.exists():
        sys.exit(f"{TABLE} is absent.")
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments.released, arguments.seeds, arguments.keep or Path(scratch))
