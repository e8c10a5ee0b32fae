"""Every kind of learner goes through every way of fitting and every command.

Each cell gives a result, or a refusal with its reason. The manual's page is written from these same
runs, by `python tests/test_what_works.py`, and the test holds each cell to what that page says.
"""

import re
from functools import cache
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import motorlearn as ml
from motorlearn.models import Model, rate

PAGE = Path(__file__).parents[1] / "docs/what-works.md"
PEOPLE = 8
STEP = pd.DataFrame({"perturbation": np.repeat([0.0, 20, 0], [6, 28, 10]), "iti": 4.0})
STEP["feedback"], STEP["trial"] = "normal", STEP.index + 1
EVERY_FOURTH = STEP.index % 4 == 3


def small(name, **changes):
    """The built-in learners of some kinds take minutes, so one that declares the same stands in."""
    return Model(
        name,
        (rate("rate"),),
        start=lambda p: {"x": 0.0},
        output=lambda p, state, trial: state["x"],
        update=lambda p, state, error, trial, noise: {
            "x": 0.95 * state["x"] + p["rate"] * error + noise["x"]
        },
        **changes,
    )


class Kind(NamedTuple):
    model: str | Model
    parameter: str  # the one that is fitted
    schedule: pd.DataFrame = STEP
    noise: str = "simple"
    free: tuple[str, ...] = ()  # not held either, since a mean over people does without them


KINDS = {
    "most learners, and your own": Kind("single-rate", "rate", noise="habits"),
    "with time or targets": Kind(
        "error-trace+gaussian",
        "trace_time",
        STEP.assign(iti=np.resize([2.0, 9, 4], len(STEP)), target=STEP.index % 2 * 45.0),
    ),
    "with a particle filter": Kind(small("particles", filter="particles"), "rate"),
    "`explicit-implicit`, with aims": Kind(
        "explicit-implicit",
        "rate_implicit",
        STEP.assign(
            report_aim=1.0 * ~EVERY_FOURTH, instruction=np.where(EVERY_FOURTH, "direct", "free")
        ),
    ),
    "`reward` and its kin": Kind(
        "reward",
        "rate",
        STEP.assign(perturbation=STEP["perturbation"] / 5, feedback="none", reward_zone=3.0),
    ),
    "`+compliance`": Kind(
        "single-rate+compliance",
        "rate",
        STEP.assign(
            perturbation=STEP["perturbation"] / 20,
            feedback=np.where(EVERY_FOURTH, "clamp", "normal"),
        ),
    ),
    "directional": Kind(
        "directional-trace",
        "trace_time",
        ml.schedule("hs-experiment-3").query("192 < trial <= 264"),
        free=("force_sd",),
    ),
    "`coin`": Kind(small("coin", filter="runs"), "rate"),
}


def fit(**options):
    def use(kind, people, common):
        asked = {
            "split": [kind.parameter] if "split" in options else (),
            "regress": {kind.parameter: "age"} if "regress" in options else None,
        }
        return ml.fit(people, kind.model, **options | asked, **common).fits

    return use


def recover(kind, people, common):
    return ml.recover(kind.schedule, kind.model, subjects=2, **common).fits


def plan_estimate(kind, people, common):
    plan = ml.plan(kind.schedule, kind.model, estimate=kind.parameter, simulations=32, **common)
    return plan.schedules[["error"]]


def plan_test(kind, people, common):
    windows = {"late": "last 20"}
    plan = ml.plan(kind.schedule, kind.model, windows=windows, studies=5, most_people=3, **common)
    return plan.power[["power"]]


def league(kind, people, common):
    return ml.league(kind.model, {"ours": people}, folds=2, noise=kind.noise).learners[
        ["loglik_gain"]
    ]


WAYS = {
    "least squares": {"method": "least-squares"},
    "`--hold-out`": {"hold_out": 0.25},
    "`--mean`": {"mean": True},
    "`--pool`": {"pool": True},
    "`--split`": {"split": True},
    "`--regress`": {"regress": True},
    "hierarchical": {"method": "hierarchical"},
}
PAIRS = {
    f"{one} with {other}": fit(**WAYS[one], **WAYS[other])
    for one, other in combinations(WAYS, 2)
    if not WAYS[one].keys() & WAYS[other].keys()
}
USES = {
    "`fit`, by default": fit(),
    "each person": fit(mean=False),
    **{name: fit(**options) for name, options in WAYS.items()},
    "`recover`": recover,
    "`plan` a fit": plan_estimate,
    "`plan` a test": plan_test,
    "`league`": league,
}


USUAL = next(iter(KINDS))
CELLS = [*product(KINDS, USES), *product([USUAL], PAIRS)]
SMALLER = {
    "inference.intervals.bootstrap.RESAMPLES": 8,
    "inference.optimize.search.STARTS_FOR_WEIGHTS": 2,
    "inference.optimize.surrogate.PARTICLES": (32, 32, 32),
    "engine.evaluate.PARTICLES": 32,
    "fitting.estimators.hierarchical.CHAINS": 2,
    "fitting.estimators.hierarchical.TRIES": ((20, 1),),
    "fitting.estimators.hierarchical.THINNED": 10,
}
HEAD = """# What works with what

Each row is a way of fitting or a command, and each column is a kind of learner. Where a cell says
no, its number leads to [the refusal](#the-refusals), which gives the reason and the remedy.
Least squares fits each person. The directional learners are the exception: by default, and by
least squares, they are fitted to [the mean](directional.md).
`make test-all` runs every cell on simulated people, and this page is written from those runs.

"""


@cache
def people_of(name):
    """Simulated people, and the options that hold all of the learner but one parameter."""
    kind = KINDS[name]
    people = ml.simulate(kind.schedule, kind.model, subjects=PEOPLE)
    fix = dict(people.attrs["options"]["simulation"]["parameters"])
    for free in (kind.parameter, *kind.free):
        del fix[free]
    person = pd.factorize(people["subject"])[0]
    people = people.assign(group=np.where(person % 2, "a", "b"), age=20 + person)
    return people, {"fix": fix, "noise": kind.noise}


def refusal(kind, use):
    """Its reason; or nothing, if there is a result."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SMALLER.items():
            patch.setattr(f"motorlearn.{name}", value)
        try:
            numbers = (USES | PAIRS)[use](KINDS[kind], *people_of(kind))
        except ml.InputError as error:
            return re.sub("^(the table|hs-experiment-3): ", "", str(error))
    assert len(numbers) and np.isfinite(numbers.get("loglik", numbers)).all(axis=None)
    return ""


def page():
    found = {cell: refusal(*cell) for cell in CELLS}
    reasons = list(dict.fromkeys(filter(None, found.values())))
    cells = {cell: f"no ({reasons.index(r) + 1})" if r else "yes" for cell, r in found.items()}

    def table(kinds, uses):
        rows = [["what you ask for", *kinds], ["---"] * (len(kinds) + 1)]
        rows += [[use, *(cells[kind, use] for kind in kinds)] for use in uses]
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    listed = "".join(f"{number}. {reason}\n" for number, reason in enumerate(reasons, 1))
    return (
        f"{HEAD}{table(KINDS, USES)}\n## Two options of `fit` together\n\n{table([USUAL], PAIRS)}"
        f"\n## The refusals\n\nThey are worded here as in Python.\n\n{listed}"
    )


def in_the_manual(kind, use):
    text = PAGE.read_text()
    rows = [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")]
    cell = next(row for row in rows if row[0] == use)[rows[0].index(kind)]
    return "" if cell == "yes" else re.search(rf"^{cell[4:-1]}\. (.+)", text, re.MULTILINE)[1]


def is_long(kind, use):
    """Each kind of learner compiles anew, and so does each kind of hierarchical fit."""
    is_slow = kind != USUAL or "with hierarchical" in use
    return is_slow and f"| {use} |" in PAGE.read_text() and not in_the_manual(kind, use)


@pytest.mark.parametrize(
    ("kind", "use"),
    [pytest.param(*cell, marks=[pytest.mark.long] * is_long(*cell)) for cell in CELLS],
)
def test_a_cell_gives_a_result_or_the_manuals_reason(kind, use):
    assert refusal(kind, use) == in_the_manual(kind, use)


if __name__ == "__main__":
    PAGE.write_text(page())
