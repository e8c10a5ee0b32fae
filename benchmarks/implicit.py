"""The accounts of implicit learning on the single-trial data of Kim et al. (2025).

`piece` should have the lowest BIC for most people, and its `perturbation_sd` should differ from
the authors' by at most 10% for the median person. Every learner has its bias free.

Run: python benchmarks/implicit.py FOLDER [--no-planning-noise]
The folder has trials.csv and published_piece.csv.
"""

import sys
from pathlib import Path

import pandas as pd

import motorlearn as ml

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    learners = ["piece", "premo", "perceptual-error", "relevance"]
    fix = {"planning_sd": 0, "baseline_retention": 0} if "--no-planning-noise" in sys.argv else {}
    result = ml.fit(folder / "trials.csv", learners, free=["bias"], fix=fix, noise="simple")
    bic = result.fits.pivot(index="subject", columns="model", values="bic")
    print(f"{len(result.exclusions)} wild reaches. People for whom each learner is best:")
    print(bic.idxmin(axis=1).value_counts().to_string())
    print("BIC above that of piece:")
    print(bic.sub(bic["piece"], axis=0).agg(["min", "median", "max", "sum"]).round(1))
    ours = result.parameters.query("model == 'piece'")
    ours = ours.pivot(index="subject", columns="parameter", values="estimate")
    theirs = pd.read_csv(folder / "published_piece.csv", index_col="subject")
    off = (ours["perturbation_sd"] / theirs["perturbation_sd"] - 1).abs()
    print(f"perturbation_sd: {ours['perturbation_sd'].median():.2f} in the median", end="")
    print(f" (published: {theirs['perturbation_sd'].median():.2f}); people differ", end="")
    print(f" from their published values by {off.median():.1%} (median), at most {off.max():.1%}")
