"""Do the directional models recover the truth on Huang & Shadmehr's experiment 2?

Each study is 31 people with 5 mm of noise, on a newly drawn sequence. How often an effect of the
gap is called, rightly or not, is measured in `false_findings/directional.py`.

    python benchmarks/directional.py [STUDIES]
"""

import sys

import pandas as pd

import motorlearn

TRACE_TIME = 3.77


def study(model, seed):
    people = motorlearn.simulate("hs-experiment-2", model, subjects=31, seed=seed)
    return motorlearn.fit(people, model, seed=seed)


def miss_in_experiment_1(model, seed):
    """The largest error of the predicted learning index, over bins and gaps."""
    true = motorlearn.simulate("hs-experiment-1", model, {"execution_sd": 0}, seed=seed)
    predicted = motorlearn.predict_directional(study(model, seed), true)
    one, other = (
        motorlearn.analyze(trials).learning_index.pivot_table("learning_index", "bin", "gap")
        for trials in (predicted, true)
    )
    return (one - other).abs().max(axis=None)


def main(studies):
    trace = "directional-trace"
    found = pd.DataFrame(study(trace, n).parameters.iloc[-1] for n in range(studies))
    covered = (found["lower"] <= TRACE_TIME) & (found["upper"] >= TRACE_TIME)
    print(
        f"Trace time: {found['estimate'].mean():.2f} ± {found['estimate'].std():.2f} s, mean "
        f"bootstrap SE {found['se'].mean():.2f}; covered in {covered.sum()} of {studies}",
        flush=True,
    )
    for model in ("directional-after", trace):
        misses = pd.Series(miss_in_experiment_1(model, n) for n in range(max(studies // 10, 5)))
        print(f"{model} misses experiment 1 by {misses.median():.3f} (worst {misses.max():.3f})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
