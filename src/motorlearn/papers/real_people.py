"""The papers' question, put to real people: does time change what an error teaches?

The criteria are fixed. A factor supports its paper if its 95% interval lies above 1. It does not if
the interval lies below what that paper predicts at the study's gaps. Otherwise we cannot tell.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import motorlearn
from motorlearn import Executor, InputError
from motorlearn.notes import of_kind
from motorlearn.papers.claims import Claim
from motorlearn.papers.gap_regression import gap_factors
from motorlearn.papers.result import (
    CANNOT_TELL,
    NEEDS_DATA,
    NOT_SUPPORTED,
    PEOPLE,
    SUPPORTED,
    Drawing,
    Paper,
)
from motorlearn.report.style import COLOURS, legend_above, panels


class Theory(NamedTuple):
    claim: str
    learner: str
    values: dict[str, float]  # those that are not its usual ones


# For each study with measured gaps, the most seconds that we take its files to leave out of each.
DELAYS = {"avraham2022": 2.0, "avraham2022/experiment3": 2.0, "hadjiosif2023/waits": 0.0}
THEORIES = {
    "after": Theory(
        "Does an error teach more when the gap after it is longer, as a trace would?",
        "two-rate+trace+timed",
        {},
    ),
    # The learner of Huang & Shadmehr's figure 3, which takes two steps in their shortest gap.
    "before": Theory(
        "Does an error teach more when the gap before it was longer, as with growing uncertainty?",
        "bayesian-two-state",
        {"step": 2.07},
    ),
}
SPACED = "wang2023"
WINDOWS = {
    "early": ("36:40", "Do spaced trials teach more at first than massed ones?"),
    "late": ("111:130", "Do spaced trials reach a higher level than massed ones?"),
    "kept": ("171:190", "Does what spaced trials taught last for more trials?"),
}
# A benefit of less than this share of the massed group's level is not the papers' effect.
LEAST_BENEFIT = 0.1
ASSUMED = [
    "Avraham's files leave a constant delay out of every gap. We take it to be at most 2 s, and "
    "give the theories' learners that delay, which makes their predictions smaller.",
    "Wang's files hold no schedule. Clamps in rows 31 to 130, no feedback after them, and pauses "
    "of 0 and 6 s are inferred. A group has one gap throughout, so the gap before an error cannot "
    "be told from the gap after it, nor either from forgetting.",
    "Hadjiosif's one-minute waits fall on the same trials for everyone, so they cannot be told "
    "from their place in the schedule. Only the gaps in which people differ are used.",
    "To allow for forgetting, we take the quicker memory to keep 0.6 of itself a trial.",
    "A theory's prediction is what the same regression finds in its learner, simulated without "
    "noise on the study's own trials.",
    "People set most of their own gaps in the other studies. A gap may then follow from a lapse "
    "of attention that also changes learning, and no analysis can rule that out.",
    "Each test is at 5%, with no correction for their number.",
]


def reproduce(seed: int, executor: Executor) -> tuple[list[Claim], Paper]:
    tables, lacking = {}, []
    for name in (*DELAYS, SPACED):
        try:
            tables[name] = motorlearn.read(name, align_signs=True)
        except InputError as problem:
            claim = "Does time change what an error teaches?"
            lacking.append(Claim(claim, "", str(problem), NEEDS_DATA, name, "", PEOPLE))
    rows = [
        factors(name, table, predictions(name, table))
        for name, table in tables.items()
        if name in DELAYS
    ]
    rows += [spacing(tables[SPACED])] if SPACED in tables else []
    credits = (note for own in tables.values() for note in of_kind(own.attrs["notes"], "credit"))
    paper = Paper("Real people", "\n".join(credits), [], [], ASSUMED)
    if not rows:
        return lacking, paper
    found = pd.concat(rows, ignore_index=True)
    caption = (
        "Does time change what an error teaches? Each bar is a 95% interval over people. The data "
        "are those of Avraham et al. (2022), Hadjiosif, Morehead & Smith (2023) and Wang & Ivry "
        "(2023)."
    )
    drawing = Drawing("real-people", found, figure, caption, simulated=False)
    return [*map(_claim, found.itertuples()), *lacking], replace(paper, drawings=[drawing])


def predictions(name: str, table: pd.DataFrame) -> list[float]:
    """What the regression finds in each theory's learner, without noise, on this study's trials."""
    schedule = table[["subject", "trial", "perturbation", "feedback", "clamp_error", "iti"]]
    whole, found = schedule.assign(iti=schedule["iti"] + DELAYS[name]), []
    for side, (_, learner, values) in THEORIES.items():
        people = motorlearn.simulate(
            whole, learner, {**values, "planning_sd": 0, "execution_sd": 0}
        )
        factor = gap_factors(schedule.assign(response=people["response"]))["estimate"][side]
        found.append(factor)
    return found


def factors(name: str, table: pd.DataFrame, predicted: list[float]) -> pd.DataFrame:
    rows = gap_factors(table).loc[[*THEORIES]]
    return _judged(rows.assign(test=rows.index, none=1.0, predicted=predicted), name, table)


def spacing(table: pd.DataFrame) -> pd.DataFrame:
    """The spaced group's level less the massed group's, in each window."""
    windows = {name: trials for name, (trials, _) in WINDOWS.items()}
    tests = motorlearn.analyze(table, windows=windows, contrasts=["spaced-massed"], only=[]).tests
    rows = tests.set_index("effect").loc[[f"spaced-massed in {name}" for name in WINDOWS]]
    massed = tests[tests["group"] == "massed"].set_index("effect").loc[[*WINDOWS], "estimate"]
    rows = rows[["estimate", "lower", "upper"]].assign(
        test=[*WINDOWS], none=0.0, predicted=LEAST_BENEFIT * massed.to_numpy()
    )
    return _judged(rows, SPACED, table)


def _judged(rows: pd.DataFrame, study: str, table: pd.DataFrame) -> pd.DataFrame:
    holds = [rows["lower"] > rows["none"], rows["upper"] < rows["predicted"]]
    verdict = np.select(holds, [SUPPORTED, NOT_SUPPORTED], CANNOT_TELL)
    return rows.assign(study=study, people=table["subject"].nunique(), verdict=verdict)


def _claim(row: Any) -> Claim:
    size = f"{row.estimate:.2f} (95% interval {row.lower:.2f} to {row.upper:.2f})"
    if row.test in THEORIES:
        claim, ours = THEORIES[row.test].claim, f"a factor of {size} for each doubling of the gap"
        published = f"the theory implies {row.predicted:.2f} at these gaps"
    else:
        trials, claim = WINDOWS[row.test]
        ours = f"spaced less massed is {size} degrees in rows {trials.replace(':', ' to ')}"
        published = "no number given"
    criterion = (
        f"supported if the interval lies above {row.none:g}, and not if it lies below "
        f"{row.predicted:.2f}"
    )
    return Claim(claim, published, ours, row.verdict, row.study, criterion, PEOPLE)


def figure(found: pd.DataFrame) -> Figure:
    factor = "Factor for each doubling of the gap"
    kinds = {
        ("A longer gap after the error", factor): found["test"] == "after",
        ("A longer gap before the error", factor): found["test"] == "before",
        (f"Spacing, in {SPACED}", "Spaced less massed (°)"): found["study"] == SPACED,
    }
    kinds = {labels: is_own for labels, is_own in kinds.items() if is_own.any()}
    drawn, axes = panels(len(kinds), 3, 2.4)
    for ax, ((title, label), is_own) in zip(axes, kinds.items(), strict=True):
        rows = found[is_own]
        names = rows["study"].str.replace("/", "\n").mask(rows["study"] == SPACED, rows["test"])
        ax.axvline(rows["none"].iloc[0], color="black", linewidth=0.7)
        ax.hlines(names, rows["lower"], rows["upper"], color=COLOURS[0])
        ax.plot(rows["estimate"], names, "o", color=COLOURS[0], label="real people")
        if label == factor:
            ax.plot(rows["predicted"], names, "D", color=COLOURS[1], mfc="none", label="the theory")
        ax.set(title=title, xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    legend_above(drawn, axes)
    return drawn
