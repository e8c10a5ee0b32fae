"""Try the tests of `reproduce real-people` on people whose lessons ignore time.

    MOTORLEARN_DATA=../shared/data python benchmarks/paced.py [STUDIES | parts]

Each simulated person has a real person's gaps, and on the same trials that person's noise. So
whatever ties a real gap to the reaches around it is kept. In every other study the lessons fade
with time, which is no effect of a gap on what an error teaches either. With `parts`, that
command is asked for a trace in such people.
"""

import sys
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd

import motorlearn as ml
from motorlearn.families.power import Chance
from motorlearn.papers import real_people

# The retentions, rates and time constants of two memories, near those of the real people.
AVRAHAM = [0.6, 0.98], [0.08, 0.04], [10, 2000]
HADJIOSIF = [0.7, 0.99], [0.35, 0.09], [30, 2000]


@cache
def real(name):
    table = ml.read(name, align_signs=True)
    kept = ["subject", "trial", "perturbation", "feedback", "clamp_error", "iti", "response"]
    return table[kept]


def by_trial(table, values):
    return np.asarray(values, float).reshape(table["subject"].nunique(), -1).T


def learned(table, values, fades, seed, effect=None):
    """A plain loop over trials. The same seed gives the same people."""
    push, clamp = (by_trial(table, table[n].fillna(0)) for n in ("perturbation", "clamp_error"))
    sees, gaps = by_trial(table, table["feedback"] == "normal"), by_trial(table, table["iti"])
    gaps = np.where(np.isnan(gaps), np.nanmedian(gaps, axis=0), gaps)
    share = effect(gaps) / np.median(effect(gaps), axis=0) if effect else np.ones(len(gaps))
    own = np.random.default_rng(seed).lognormal(0, 0.25, (3, 2, push.shape[1]))
    kept, rate, tau = np.array(values, float)[..., None]
    kept, rate, tau = 1 - (1 - kept) * own[0], rate * own[1], tau * own[2]
    memory, outputs = 0 * rate, []
    for n, gap in enumerate(np.roll(gaps, -1, axis=0)):
        outputs.append(memory.sum(axis=0))
        error = sees[n] * (push[n] - outputs[-1]) + clamp[n]
        memory = (kept * memory + rate * share[n] * error) * np.exp(-fades * gap / tau)
    return np.transpose(outputs).ravel()


def study(name, seed, effect=None):
    table, rng, fades = real(name), np.random.default_rng(seed), seed % 2
    if name.startswith("avraham"):
        # The clamps are drawn anew, and their lessons take the place of the real ones'.
        is_clamp = table["feedback"] == "clamp"
        drawn = table["clamp_error"][is_clamp].groupby(table["subject"]).transform(rng.permutation)
        sham = table.assign(clamp_error=drawn)
        noise = table["response"] - learned(table, AVRAHAM, fades, seed)
        response = noise + learned(sham, AVRAHAM, fades, seed, effect)
        return sham.assign(response=response, simulated=True)
    left = table["response"] - table["response"].groupby(table["trial"]).transform("median")
    signs = rng.choice([-1, 1], table["subject"].nunique())[pd.factorize(table["subject"])[0]]
    response = signs * left + learned(table, HADJIOSIF, fades, seed, effect)
    return table.assign(response=response, simulated=True)


@cache
def predicted(name):
    return real_people.predictions(name, real(name))


def effects(name):
    """How much each theory lets an error teach: a trace of 3.77 s, and 7% for each doubling."""
    delay = real_people.DELAYS[name]
    return {
        "after": lambda gaps: 1 - np.exp(-(np.roll(gaps, -1, axis=0) + delay) / 3.77),
        "before": lambda gaps: (gaps + delay) ** 0.1,
    }


def outcomes(name, seed, effect=None):
    rows = real_people.factors(name, study(name, seed, effect), predicted(name))
    return rows.assign(lessons="fade" if seed % 2 else "ignore time")


def shuffled(seed):
    """Wang's real people, with their groups drawn anew."""
    table = ml.read(real_people.SPACED)
    groups = table.groupby("subject")["group"].first()
    groups[:] = np.random.default_rng(seed).permutation(groups)
    rows = real_people.spacing(table.assign(group=table["subject"].map(groups)))
    return rows.assign(lessons="real")


def summary(studies):
    rows = pd.concat(studies)
    shares = {
        "mean estimate": rows["estimate"],
        "supported, %": 100 * (rows["verdict"] == "supported"),
        "opposite, %": 100 * (rows["upper"] < rows["none"]),
        "not supported, %": 100 * (rows["verdict"] == "not supported"),
    }
    return rows.assign(**shares).groupby(["study", "test", "lessons"])[[*shares]].mean().round(2)


def claims_a_trace(name, seed):
    with patch("motorlearn.families.parts.chance_of_showing", lambda _: Chance(np.nan, np.nan)):
        result = ml.parts(study(name, seed), "two-rate", ["trace", "timed"], trust_data=True)
    return result.evidence["verdict"][0] == "yes"


if __name__ == "__main__" and sys.argv[1:] == ["parts"]:
    for name in ("avraham2022", "hadjiosif2023/waits"):
        claims = [claims_a_trace(name, seed) for seed in range(20)]
        print(f"{name}: a trace is claimed in {sum(claims)} of {len(claims)}", flush=True)
elif __name__ == "__main__":
    pd.set_option("display.width", 200, "display.max_columns", None)
    seeds = range(2 * int(sys.argv[1]) if len(sys.argv) > 1 else 400)
    for name in real_people.DELAYS:
        print("Without an effect", summary(outcomes(name, seed) for seed in seeds), sep="\n")
        for side, effect in effects(name).items():
            planted = summary(outcomes(name, seed, effect) for seed in seeds[:100])
            print(f"With the effect of the gap {side}", planted.xs(side, level="test"), sep="\n")
    print("With shuffled groups", summary(map(shuffled, seeds[::2])), sep="\n")
