"""Can equations 12 and 13 tell the theories apart on experiment 2's schedule?"""

import numpy as np
import pandas as pd

import motorlearn
from motorlearn import Executor
from motorlearn.papers.claims import Part, judged
from motorlearn.results.directional import DirectionalResult
from motorlearn.results.result import counted

BEFORE, AFTER, TRACE = "directional-before", "directional-after", "directional-trace"
PEOPLE, TRIALS, STUDIES = 31, 384, 5
# A learning index is predicted if it is missed by less than this.
NEAR = 0.05
# The paper's r² with its number of decimals, its number of parameters, and its F.
PRINTED = [(0.7730, 4, 35, 33.95), (0.7733, 4, 35, 34.01), (0.77, 2, 29, 40.8)]


def fit(
    trials: pd.DataFrame, models: list[str], seed: int, executor: Executor
) -> DirectionalResult:
    result = motorlearn.fit(trials, models, seed=seed, executor=executor)
    assert isinstance(result, DirectionalResult)
    return result


def by_gap(result: DirectionalResult, model: str, quantity: str = "sensitivity") -> pd.Series:
    gaps = result.gaps
    return gaps["estimate"][(gaps["model"] == model) & (gaps["quantity"] == quantity)]


def describe_k(result: DirectionalResult, model: str) -> str:
    share = result.fits.set_index("model").loc[model, "slope_p"]
    p = f"p = {share:.3f}" if share else f"p < {1 / result.resamples:g}"
    return f"k = {', '.join(f'{k:.2f}' for k in by_gap(result, model))} (slope {p})"


def prediction(result: DirectionalResult, trials: pd.DataFrame, model: str) -> pd.DataFrame:
    """The learning index that a fitted model gives on other trials."""
    return motorlearn.analyze(motorlearn.predict_directional(result, trials, model)).learning_index


def worst_miss(predicted: pd.DataFrame, seen: pd.DataFrame) -> float:
    one, other = (t.groupby(["gap", "bin"])["learning_index"].mean() for t in (predicted, seen))
    return float((one - other).abs().max())


def both_ways(seed: int, executor: Executor) -> Part:
    claims = []
    for truth, rival, equation, side in (
        (AFTER, BEFORE, 13, "after"),
        (BEFORE, AFTER, 12, "before"),
    ):
        people = motorlearn.simulate("hs-experiment-2", truth, subjects=PEOPLE, seed=seed)
        result = fit(people, [truth, rival], seed, executor)
        claims.append(
            judged(
                f"equation {equation}",
                f"If the gap {side} a trial sets its sensitivity, experiment 2's analysis says so.",
                ours=f"{PEOPLE} people simulated from it with 5 mm of noise give "
                f"{describe_k(result, truth)}; the other gives {describe_k(result, rival)}",
                criterion="the right equation fits better, and its k has a slope with p < 0.05",
                holds=result.best == truth and result.fits["slope_p"].iloc[0] < 0.05,
            )
        )
    return Part(claims, [])


def cross_validation(seed: int, executor: Executor) -> Part:
    """One study says little of equation 13, whose fitted retentions compound their errors."""
    claims = []
    for model, form, studies in ((AFTER, "equation 13", STUDIES), (TRACE, "the trace form", 1)):
        misses = [miss_in_experiment_1(model, seed + n, executor) for n in range(studies)]
        claims.append(
            judged(
                "figure 4E",
                f"If people follow {form}, its fit to experiment 2 predicts experiment 1.",
                ours=f"in {counted(studies, 'simulated study', 'simulated studies')}, the learning "
                f"index is missed by at most {', '.join(f'{miss:.3f}' for miss in misses)}",
                criterion=f"in the median study, every bin of both gaps is within {NEAR}",
                holds=np.median(misses) < NEAR,
            )
        )
    return Part(claims, [])


def miss_in_experiment_1(model: str, seed: int, executor: Executor) -> float:
    people = motorlearn.simulate("hs-experiment-2", model, subjects=PEOPLE, seed=seed)
    true = motorlearn.simulate("hs-experiment-1", model, {"execution_sd": 0}, seed=seed)
    predicted = prediction(fit(people, [model], seed, executor), true, model)
    return worst_miss(predicted, motorlearn.analyze(true).learning_index)


def lingering(seed: int, executor: Executor) -> Part:
    values = {"retention": 1, "rate": 0.27, "floor": 0, "planning_sd": 0, "execution_sd": 0.001}
    learner = "lingering-trace+gaussian"
    trials = motorlearn.simulate("hs-experiment-2", learner, values, subjects=3, seed=seed)
    # The learner's one number, as a force and an error across the reach.
    angle = np.radians(trials["target"])
    for axis, across in {"x": np.sin(angle), "y": -np.cos(angle)}.items():
        trials[f"force_{axis}"] = trials["perturbation"] * across
        trials[f"error_{axis}"] = (trials["perturbation"] - trials["response"]) * across
    result = fit(trials, [AFTER], seed, executor)
    k = by_gap(result, AFTER)
    claim = judged(
        "discussion",
        "A trace that lingers beyond the next trial makes sensitivity independent of the gap.",
        ours=f"equation 13 gives such a learner k = {', '.join(f'{value:.2f}' for value in k)}",
        criterion="k varies by under a third of the 45% that the paper measured",
        holds=np.ptp(k) < 0.15,
    )
    return Part([claim], [])


def printed_statistics() -> Part:
    def f(r_squared: float, count: int) -> float:
        return (r_squared / count) / ((1 - r_squared) / (TRIALS - count))

    agree = []
    for r_squared, decimals, count, printed in PRINTED:
        low, high = (f(r_squared + side * 10**-decimals, count) for side in (-0.5, 0.5))
        agree.append(round(low, 2) <= printed <= round(high, 2))
    claim = judged(
        "experiment 2",
        f"The printed values of F follow from the printed r², with {TRIALS} trials.",
        published=", ".join(f"{printed:g}" for *_, printed in PRINTED),
        ours=", ".join(f"{f(r2, count):.2f}" for r2, _, count, _ in PRINTED),
        criterion="equal within the rounding of r² and F",
        holds=all(agree),
    )
    return Part([claim], [])
