"""How often does `parts` claim a part that is absent, and find one that is there?

    PYTHONPATH=benchmarks python benchmarks/parts.py [FIRST_SEED [STUDIES]]

Successive seeds take the sixteen combinations as the truth, so that in 400 studies each part is
absent from 200. People are simulated in a plain loop, differ in every parameter, and have the
residuals of real people as their noise.
"""

import sys
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pandas as pd
from false_findings.habits import real_residuals

import motorlearn as ml
from motorlearn.families.power import Chance

PARTS, PEOPLE = ("two-rate", "trace", "timed", "saturating"), 16
ONE_RATE = {"retention": [0.97], "rate": [0.25], "tau": [75.0]}
TWO_RATES = {"retention": [0.7, 0.995], "rate": [0.35, 0.06], "tau": [35.0, 2500.0]}
TRACE_TIME, CAP, PLANNING_SD, SPREAD = 3.77, 15.0, 0.4, 0.25
POWER, WITH_POWER = "motorlearn.families.parts.chance_of_showing", 16


def schedules(rng):
    """As (trial, person): a rotation, a reversal and a rebound; then clamps of two sizes."""
    lengths = [16, 100, 12, 32, 160]
    is_clamp = np.repeat([False, False, False, True, True], lengths)[:, None] | np.zeros(
        PEOPLE, bool
    )
    drive = np.repeat([0.0, 30, -30, 0, 0], lengths)[:, None] * np.ones(PEOPLE)
    drive[-160:] = rng.choice([-30, -8, 8, 30], (80, PEOPLE)).repeat(2, axis=0)
    gap_after = rng.choice([1.5, 4, 10, 40], drive.shape, p=[0.4, 0.25, 0.25, 0.1])
    return is_clamp, drive, gap_after


def study(seed):
    rng = np.random.default_rng([seed, 22])
    has = {part: bool(seed >> n & 1) for n, part in enumerate(PARTS)}
    is_clamp, drive, gap_after = schedules(rng)

    def each(values):
        return np.atleast_1d(values)[:, None] * rng.lognormal(0, SPREAD, (np.size(values), PEOPLE))

    usual = TWO_RATES if has["two-rate"] else ONE_RATE
    retention = 1 - each(1 - np.array(usual["retention"]))
    rate, tau, [trace_time], [cap] = map(each, (usual["rate"], usual["tau"], TRACE_TIME, CAP))
    memory, responses = 0 * rate, real_residuals(rng, *drive.shape)
    for n, gap in enumerate(gap_after):
        responses[n] += memory.sum(axis=0)
        error = drive[n] - ~is_clamp[n] * memory.sum(axis=0)
        error = cap * np.tanh(error / cap) if has["saturating"] else error
        error = error * (1 - np.exp(-gap / trace_time)) if has["trace"] else error
        memory = (retention * memory + rate * error) * (np.exp(-gap / tau) if has["timed"] else 1)
        memory += rng.normal(0, PLANNING_SD, memory.shape)
    columns = {
        "subject": np.arange(PEOPLE) + 0 * drive,
        "perturbation": np.where(is_clamp, 0, drive),
        "feedback": np.where(is_clamp, "clamp", "normal"),
        "clamp_error": np.where(is_clamp, drive, np.nan),
        "iti": np.roll(gap_after, 1, axis=0),
        "response": responses,
    }
    return pd.DataFrame({n: c.T.ravel() for n, c in columns.items()}).assign(simulated=True), has


def outcomes(seed):
    table, has = study(seed)
    # Whether a part is claimed does not depend on the power, which takes as long as all else.
    with patch(POWER, lambda _: Chance(np.nan, np.nan)) if seed >= WITH_POWER else nullcontext():
        evidence = ml.parts(table, trust_data=True, seed=seed).evidence
    return evidence.assign(seed=seed, present=evidence["part"].map(has))


def summary(rows):
    def shares(own):
        judged = own.dropna(subset="power")
        return pd.Series(
            {
                "studies": len(own),
                "yes, %": 100 * (own["verdict"] == "yes").mean(),
                "studies with the power": len(judged),
                "no, % of those": 100 * (judged["verdict"] == "no").mean(),
                "mean power": judged["power"].mean(),
            }
        )

    return rows.groupby(["present", "part"]).apply(shares)


if __name__ == "__main__":
    first, count = [*map(int, sys.argv[1:]), *[0, 400][len(sys.argv) - 1 :]]
    print(summary(pd.concat(map(outcomes, range(first, first + count)))).round(2).to_string())
