"""How often 95% intervals hold the truth, and how well each learner is recovered. All simulated.

Run: python benchmarks/intervals.py [two-rate | learners | coin]
"""

import sys

import numpy as np
import pandas as pd

import motorlearn as ml

TRUTH = {
    "retention_fast": 0.65,
    "retention_slow": 0.992,
    "rate_fast": 0.25,
    "rate_slow": 0.04,
    "planning_sd": 0.5,
    "execution_sd": 2.5,
}


def two_rate():
    people = ml.simulate("spontaneous-recovery", "two-rate", TRUTH, subjects=1000, seed=2026)
    print(
        "Excluded from clean data:",
        len(ml.fit(people, "two-rate", fix=TRUTH, noise="simple").exclusions),
    )
    silent = TRUTH | {"planning_sd": 0, "execution_sd": 0}
    curve = np.tile(ml.simulate("spontaneous-recovery", "two-rate", silent)["response"], 1000)
    for method in ("likelihood", "least-squares"):
        result = ml.fit(people, "two-rate", method=method, noise="simple")
        rows = result.parameters.query("flag != 'fixed'")
        covered = rows["parameter"].map(TRUTH).between(rows["lower"], rows["upper"])
        print(method, covered.groupby(rows["parameter"], sort=False).mean().to_dict())
        band = (result.predictions["curve"] - curve).abs() < 1.96 * result.predictions["curve_se"]
        print(f"  curve ± 1.96 SE, after the baseline: {band[curve != 0].mean():.3f}")


def schedules():
    """For each learner, 400 trials that exercise what is particular to it."""
    rng = np.random.default_rng(0)
    plain = ml.schedule("spontaneous-recovery")[["perturbation", "feedback"]]
    rests = plain.assign(
        iti=np.where(np.arange(400) % 20 == 10, rng.choice([30, 120, 600], 400), 3)
    )
    jumps = pd.DataFrame({"perturbation": np.repeat(rng.choice([-30, 0, 30], 100), 4)})
    gaps = jumps.assign(iti=rng.choice([1.5, 4, 9, 24], 400))
    sizes = np.repeat(rng.choice([2, 4, 8, 16, 45], 40) * rng.choice([-1, 1], 40), 10)
    feedback = np.where(np.arange(400) % 100 < 80, "clamp", "none")
    clamps = pd.DataFrame({"perturbation": 0, "feedback": feedback, "clamp_error": sizes})
    cue = rng.choice([-1, 1], 400)
    is_direct = np.arange(400) % 4 == 3
    aiming = pd.DataFrame(
        {
            "perturbation": np.repeat([0, 45, 0, 45], [20, 160, 60, 160]),
            "instruction": np.where(is_direct, "direct", "free"),
            "feedback": np.where(is_direct, "none", "normal"),
            "report_aim": ~is_direct,
            "iti": rests["iti"],
        }
    )
    parts = ["explicit-implicit", "explicit-implicit-timed", "explicit-implicit-step"]
    zones = pd.DataFrame(
        {"perturbation": 6 * np.sin(np.arange(400) / 30), "feedback": "none", "reward_zone": 2}
    )
    single = pd.DataFrame({"perturbation": rng.choice([-8, -4, -2, 2, 4, 8], 400) * ([0, 1] * 200)})
    runs = pd.DataFrame({"perturbation": ([0] * 20 + [20] * 25 + [-20] * 25 + [10, -10] * 15) * 4})
    return {
        "aims, direct trials and rests": (aiming, parts),
        "spontaneous recovery": (
            plain,
            ["single-rate", "two-rate", "memory-of-errors", "use-dependent"],
        ),
        "the same, with rests": (rests, ["two-rate-timed", "bayesian", "bayesian-two-state"]),
        "jumps at four gaps": (gaps, ["error-trace", "lingering-trace", "bayesian-trace"]),
        "clamps of five sizes": (clamps, ["saturating", "relevance", "perceptual-error"]),
        "the same clamps": (clamps, ["premo", "cerebellar"]),
        "single rotations": (single, ["piece"]),
        "steady and alternating runs": (
            runs,
            ["volatility", "consistency", "single-rate+asymmetric"],
        ),
        "two opposed cues": (
            plain.assign(cue=cue, perturbation=plain["perturbation"] * cue),
            ["cued-states"],
        ),
        "a moving reward zone": (zones, ["reward", "reward-roth", "reward-therrien"]),
    }


def row(name, label, schedule, subjects=100, fix=None):
    scores = ml.recover(
        schedule, name, fix=fix, subjects=subjects, noise="simple", seed=1
    ).summary()
    worst = scores.loc[scores["correlation"].idxmin()]
    print(
        f"| `{name}` | {label} "
        f"| {scores['coverage'].min():.2f} to {scores['coverage'].max():.2f} "
        f"| {worst['correlation']:.2f} (`{worst['parameter']}`) "
        f"to {scores['correlation'].max():.2f} |",
        flush=True,
    )


def coin():
    """It is so slow that it has few people, few trials and two free parameters."""
    schedule = pd.DataFrame({"perturbation": np.repeat([0, 30, -30, 0], [4, 24, 6, 14])})
    schedule["feedback"] = ["normal"] * 34 + ["clamp"] * 14
    fix = {"retention_mean": 0.92, "retention_sd": 0.002, "drift_sd": 0.18, "alpha": 75, "rho": 0.1}
    row(
        "coin", "48 trials of spontaneous recovery; 20 people, 2 free parameters", schedule, 20, fix
    )


def learners():
    print("| learner | schedule | coverage | rank correlation with the truth |\n|---|---|---|---|")
    for label, (schedule, names) in schedules().items():
        for name in names:
            row(name, label, schedule)
    coin()


if __name__ == "__main__":
    for study in sys.argv[1:] or ["two-rate", "learners"]:
        {"two-rate": two_rate, "learners": learners, "coin": coin}[study]()
