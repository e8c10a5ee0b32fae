"""Fit the learner with a strategy to everyone in three real studies, and set each fitted part
beside what was measured of it, over the last 40 trials of the rotation.

Run: python benchmarks/explicit_implicit.py [--noise simple] [--model MODEL] [STUDY ...]
The study "simulated" gives the coverage for people whose hands carry out all of their aim.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import motorlearn as ml

DATA = Path(__file__).parents[2] / "shared/data"
TABLES = {
    "damario2024": "damario2024/trials.csv",
    "hewitson2023": "hewitson2023/trials.csv",
    "avraham2021": "avraham2021/probes.csv",
}


def late_parts(predictions: pd.DataFrame) -> pd.DataFrame:
    """By person: each part as measured, and as `state_explicit` and `state_implicit`."""
    rows = predictions.reindex(columns=predictions.columns.union(["aim", "instruction"]))
    rotated = rows[rows["perturbation"].fillna(0) != 0].groupby("subject")
    last = rows["subject"].map(rotated["trial"].max())
    late = rows[(last - rows["trial"]).between(-1, 39) & ~rows["excluded"]]
    is_direct = late["instruction"] == "direct"
    late = late.assign(free=late["response"].mask(is_direct), direct=late["response"][is_direct])
    # A state differs from trial to trial, so it is taken on the trials that measure it.
    late["state_explicit"] = late["state_explicit"].mask(is_direct)
    if is_direct.any():
        late["state_implicit"] = late["state_implicit"].where(is_direct)
    means = late.groupby("subject")[["aim", "free", "direct", "state_explicit", "state_implicit"]]
    means = means.mean().mul(np.sign(rotated["perturbation"].last()), axis=0)
    return means.assign(
        explicit=means["aim"].fillna(means["free"] - means["direct"]),
        implicit=means["direct"].fillna(means["free"] - means["aim"]),
    )


def with_interval(values: pd.Series) -> str:
    lower, upper = stats.ttest_1samp(values.dropna(), 0).confidence_interval()
    return f"{values.mean():.1f}° ({lower:.1f} to {upper:.1f})"


def describe(predictions: pd.DataFrame) -> None:
    people = late_parts(predictions)
    for part in ("explicit", "implicit"):
        fitted, measured = people[f"state_{part}"], people[part]
        print(
            f"{part}: fitted {fitted.mean():.1f}°, measured {with_interval(measured)}; "
            f"fitted less measured {with_interval(fitted - measured)}"
        )


def coverage(model: str, noise: str, count: int = 24) -> None:
    people = ml.simulate("aiming", model, subjects=count)
    truth = people.attrs["options"]["simulation"]["parameters"]
    rows = ml.fit(people, model, noise=noise).parameters.query("flag != 'fixed'")
    for name, own in rows[rows["parameter"].isin(truth)].groupby("parameter", sort=False):
        covered = ((own["lower"] <= truth[name]) & (truth[name] <= own["upper"])).sum()
        print(
            f"{name}: median {own['estimate'].median():.3f} for a true {truth[name]:.3f}, covered "
            f"in {covered} of {count}, width {(own['upper'] - own['lower']).median():.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("studies", nargs="*", default=list(TABLES))
    parser.add_argument("--model", default="explicit-implicit")
    parser.add_argument("--noise", default="habits")
    asked = parser.parse_args()
    for study in asked.studies:
        if study == "simulated":
            coverage(asked.model, asked.noise)
            continue
        if not DATA.exists():
            sys.exit("Skipped: the real data in ../shared is absent.")
        table = ml.read(DATA / TABLES[study], wild_limit=90)
        result = ml.fit(table, asked.model, noise=asked.noise)
        print(f"\n{study}: {result.fits['converged'].sum()} of {len(result.fits)} converged")
        describe(result.predictions)
        print(*result.conclusion(), f"Summed BIC: {result.fits['bic'].sum():.0f}", sep="\n")
