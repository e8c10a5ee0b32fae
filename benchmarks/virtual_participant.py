"""The virtual participant's figures: speed, accuracy of the measures, triplets and recovery.

Run: python benchmarks/virtual_participant.py [coverage]
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import motorlearn

TRACE = {"retention": 0.98, "rate": 0.2, "trace_time": 3.77}
NO_TRACE = {"retention": 0.98, "rate": 0.2}


def speed():
    began, wall = time.process_time(), time.perf_counter()
    samples = motorlearn.reach("hs-experiment-2", "error-trace", TRACE, subjects=31)
    reached = time.process_time()
    measures = motorlearn.measure(samples)
    print(
        f"{len(measures):,} reaches, {len(samples):,} samples: {reached - began:.1f} s of CPU with "
        f"compiling, and {time.process_time() - reached:.1f} s to measure them "
        f"({time.perf_counter() - wall:.1f} s by the clock for both)"
    )
    return measures


def hand_angles():
    trial = np.arange(500)
    schedule = pd.DataFrame({"perturbation": 30.0 * (trial // 100 % 2), "target": trial % 8 * 45})
    for noise in (0.0001, 0.0005, 0.001):
        samples = motorlearn.reach(
            schedule,
            "single-rate",
            subjects=4,
            task="rotation",
            arm=motorlearn.Arm(start_sd=0.005),
            robot=motorlearn.Robot(rate=200, position_sd=noise, returns=True),
        )
        found = motorlearn.measure(samples.assign(x=samples["x"] + 0.3, y=samples["y"] - 0.2))
        miss = (found["hand_angle"] - found["true_response"]).abs()
        print(
            f"{1000 * noise:g} mm of noise: hand_angle misses by {miss.median():.2f}° in the "
            f"median and {miss.max():.2f}° at worst; {miss.count()} of {len(miss)} measured"
        )


def triplets(measures):
    """Huang & Shadmehr's equation 15 by least squares, per person and gap after the error."""
    first, second, third = (measures.groupby("subject").shift(-n) for n in range(3))
    is_triplet = (first["kind"] + second["kind"] + third["kind"]) == "channelfieldchannel"
    change = third["force"] - first["force"] * third["peak_speed"] / first["peak_speed"]
    cause = -second["displacement"] * third["peak_speed"]
    keys = [measures["subject"], third["iti"].where(is_triplet)]
    each = ((change * cause).groupby(keys).sum() / (cause**2).groupby(keys).sum()).unstack()
    rise = stats.ttest_1samp(np.polyfit(each.columns, each.T, 1)[0], 0, alternative="greater")
    means = (f"{gap:g} s: {s.mean():.0f} ± {s.sem():.0f}" for gap, s in each.items())
    print(f"  N·s/m per metre, {'; '.join(means)}. Rising: p = {rise.pvalue:.2g}")


def recovery(measures, model):
    known = measures.dropna(subset="response")
    slope = np.polyfit(known["true_response"], known["response"], 1)[0]
    estimates = motorlearn.fit(measures, model).parameters.groupby("parameter")["estimate"]
    print(f"  response against the learner's output: slope {slope:.3f} on {len(known):,} trials")
    print(f"  within the paper's limits: {measures['hs_included'].mean():.1%}")
    print(f"  median estimates: {estimates.median().round(3).to_dict()}")


def coverage_studies():
    """By name: the design, the true values and the number of people."""
    phases = [
        motorlearn.Phase(name="baseline", trials=60, channel=0.15),
        motorlearn.Phase(name="field", trials=140, perturbation=1, channel=0.15),
        motorlearn.Phase(name="washout", trials=40, channel=0.15),
    ]
    opposed = motorlearn.Phase(name="opposed", trials=200, perturbation=[1, -1], channel=0.25)
    design = partial(motorlearn.Design, unit="field", gap=4)
    slow = {"retention": 0.98, "rate": 0.12, "planning_sd": 0.01, "execution_sd": 0.06}
    return {
        "experiment 3": ("hs-experiment-3", NO_TRACE, 30),
        "one field": (design(targets=[0, 90], phases=phases), slow, 60),
        "both, at 45° and 225°": (design(targets=[45, 225], phases=[*phases, opposed]), slow, 30),
    }


def coverage(design, values, people):
    """How often a person's 95% intervals hold the truth, with and without the displacements."""
    samples = motorlearn.reach(design, "single-rate", values, subjects=people)
    truth = samples.attrs["options"]["simulation"]["parameters"]
    measures = motorlearn.measure(samples)
    for model in ("single-rate+compliance", "single-rate"):
        rows = motorlearn.fit(measures, model).parameters.groupby("parameter")
        for name in ("retention", "rate", "planning_sd"):
            own = rows.get_group(name)
            covered = ((own["lower"] <= truth[name]) & (truth[name] <= own["upper"])).sum()
            print(
                f"  {model}, {name}: median {own['estimate'].median():.4f} for a true "
                f"{truth[name]:.4f}, covered in {covered} of {people}"
            )


def main():
    recovery(speed(), "error-trace")
    for model, values in (("error-trace", TRACE), ("single-rate", NO_TRACE)):
        print(f"Experiment 3, 28 people, {model} with {values}")
        measures = motorlearn.measure(
            motorlearn.reach("hs-experiment-3", model, values, subjects=28)
        )
        triplets(measures)
        recovery(measures, model)
    hand_angles()


if __name__ == "__main__":
    if sys.argv[1:] == ["coverage"]:
        for label, study in coverage_studies().items():
            print(label)
            coverage(*study)
    else:
        main()
