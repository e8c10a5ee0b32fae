"""Is there one structure whose curve does well in every study?

    MOTORLEARN_DATA=../shared/data python benchmarks/one_learner.py choose
    motorlearn league --model all --model CHOSEN --noise simple --out league
    python benchmarks/one_learner.py report CHOSEN league

The halves and the rules were fixed before any score was seen. Papers go to the two halves in turn,
in the catalogue's order, with all of a paper's tables together. The chosen structure is the one
whose curve lies least behind each study's best, on average over the first half. Parts that need
times or several targets are no candidates, since most studies lack those.
"""

import sys
from itertools import product

import pandas as pd

import motorlearn as ml
from motorlearn.engine.lookup import resolve
from motorlearn.fitting.options import FitOptions
from motorlearn.leagues.cross_validation import predict_curves
from motorlearn.leagues.league import Contest
from motorlearn.leagues.page import _draw_worst
from motorlearn.report.style import house_style, legend_above, panels

CANDIDATES = [
    "".join(parts)
    for parts in product(
        ["single-rate", "two-rate"], ["", "+saturating", "+relevance", "+perceptual"], ["", "+use"]
    )
]
NAMES = pd.Series(ml.datasets.names())
IS_FIRST = pd.factorize(NAMES.str.partition("/")[0])[0] % 2 == 0
FIRST, SECOND = list(NAMES[IS_FIRST]), list(NAMES[~IS_FIRST])


def explained(task):
    """A candidate that does not apply explains nothing."""
    contest, name = task
    (model, why_not), study = (
        contest.entered(resolve(name), FitOptions(noise="simple")),
        contest.study,
    )
    if why_not:
        return 0.0
    response, curve = study.scored_response, predict_curves(study, model, 0)[0]
    squares = pd.DataFrame({"left": (response - curve) ** 2, "all": response**2})
    left, everything = squares.groupby(study.person).mean().mean()
    return 1 - left / everything


def choose():
    contests = [Contest.of(name, name, 3, False, 0) for name in FIRST]
    scores = ml.Executor().map("", explained, [*product(contests, CANDIDATES)])
    table = 100 * pd.Series(scores, pd.MultiIndex.from_product([FIRST, CANDIDATES])).unstack(0)
    behind = (table.max() - table).mean(axis=1).sort_values()
    print(table.assign(behind=behind).loc[behind.index].round(1).to_string())
    print(f"Chosen: {behind.index[0]}")


def report(chosen, folder):
    result = ml.load(folder)
    rows = result.learners.dropna(subset="explained")
    best = rows.sort_values("explained").groupby("study").last()
    own = rows[rows["model"] == chosen].set_index("study")
    table = own[["people", "explained", "near_best_curve"]].assign(
        best=best["model"], of_best=best["explained"], chosen_on=own.index.isin(FIRST)
    )
    print(table.round(3).to_string())
    fresh = rows[rows["study"].isin(SECOND)]
    counts = fresh.groupby("model")["near_best_curve"].sum().sort_values(ascending=False)
    print(f"In the confidence set, of {fresh['study'].nunique()} other studies:\n{counts}")
    draw(result, chosen, own.index[~own["near_best_curve"]])


@house_style()
def draw(result, chosen, studies):
    """The manual's figure of where it is not in the confidence set."""
    figure, axes = panels(len(studies), 3, 2.1)
    curves = result.curves.fillna({"condition": ""}).groupby(["model", "study"])
    for ax, study in zip(axes, studies, strict=True):
        _draw_worst(ax, curves.get_group((chosen, study)), "°")
        ax.set_title(ax.get_title("left").splitlines()[1], loc="left")
    legend_above(figure, axes)
    figure.savefig("one-learner.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    {"choose": choose, "report": report}[sys.argv[1]](*sys.argv[2:])
