"""Fit Körding's learner to the one real series of saccades that is public here.

Run: python benchmarks/real_saccades.py

The data are from GitHub jsbrittain/saccadapt (MIT). The step is inferred, as in the cookbook.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import motorlearn as ml

REPORT = Path(__file__).parents[2] / "shared/data/saccades/saccade_report.csv"
AMPLITUDE, STEP = 18.5, -3.3


def gains():
    """Each trial's first rightward saccade over 5.5°, as a change of gain."""
    rows = pd.read_csv(REPORT, na_values=".")
    rows = rows.query("CURRENT_SAC_DIRECTION == 'RIGHT' and CURRENT_SAC_AMPLITUDE >= 5.5")
    amplitude = rows.groupby("TRIAL_INDEX")["CURRENT_SAC_AMPLITUDE"].first()
    step = np.where((amplitude.index > 30) & (amplitude.index <= 180), STEP, 0)
    return pd.DataFrame({"perturbation": step / AMPLITUDE, "response": amplitude / AMPLITUDE - 1})


if __name__ == "__main__":
    if not REPORT.exists():
        sys.exit("Skipped: the real data in ../shared is absent.")
    table = gains().reset_index(drop=True)
    # Saccades fall short by habit, which is no adaptation.
    table["response"] -= table["response"][:30].median()
    result = ml.fit(table, ["bayesian", "single-rate", "two-rate"])
    print(result, result.parameters.query("flag != 'fixed'").to_string(), sep="\n")
    published = ml.fit(table, "bayesian", fix={"c": 0.002})
    print("With the paper's c:", published.fits[["loglik", "bic"]].round(1).to_dict("records"))
    print(result.fits[["model", "k", "loglik", "bic"]].round(1))
