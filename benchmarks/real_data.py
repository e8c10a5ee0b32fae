"""Fit the default learners to a public study with several targets, with each kind of noise.

Run: python benchmarks/real_data.py
"""

import sys
from pathlib import Path

import motorlearn as ml

TABLE = Path(__file__).parents[2] / "shared/data/kim2019/trials.csv"

if __name__ == "__main__":
    if not TABLE.exists():
        sys.exit("Skipped: the real data in ../shared is absent.")
    for noise in ("habits", "simple"):
        print(f"\n{noise}\n{ml.fit(TABLE, noise=noise)}", flush=True)
