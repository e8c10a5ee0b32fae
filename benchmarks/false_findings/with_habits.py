"""Every test of `analyze`, under real people's habits. The studies take the habits in turn.

A study has 12 people, or two groups of 8, unless its cell says otherwise. Under the habit "noisy
group", the last or only group is the noisy one.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import motorlearn
from false_findings import Cell, fatigue, measured, windows
from false_findings.analyses import FOUR, GAPS, OWN, by_family, memory, phases, sets, triplets
from false_findings.habits import HABITS, Learner, habits_of, reaches, schedule
from motorlearn import Design

ONE_RATE, NO_LEARNING = Learner(), Learner(rate=[0])
TWO_RATE = Learner([0.75, 0.997], [0.25, 0.04])
IDENTICAL = Learner(rate=[0.2], spread=0)
Change = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]


def people(
    designs: Design | list[Design],
    learner: Learner,
    seed: int,
    after: Change | None = None,
    subjects: int | None = None,
) -> pd.DataFrame:
    subjects = subjects or (16 if isinstance(designs, list) else 12)
    trials = reaches(schedule(designs, seed, subjects), learner, habits_of(seed), seed)
    return after(trials, np.random.default_rng([seed, 1])) if after else trials


def cell(
    world: str,
    wanted: str | dict[str, str],
    designs: Design | list[Design],
    learner: Learner,
    after: Change | None = None,
    subjects: int | None = None,
    present: bool = False,
    **options: Any,
) -> Cell:
    """`wanted` is a pattern for the tests that count, or one for each family of them."""

    def study(seed: int) -> dict[str, bool]:
        trials = people(designs, learner, seed, after, subjects)
        tests = windows.analyze(trials, seed=seed, **options).tests
        if isinstance(wanted, dict):
            return windows.calls(tests, wanted)
        if trials["group"].nunique() == 1:
            tests = tests.assign(group="")
        return {name: found for name, found in by_family(tests).items() if re.search(wanted, name)}

    return Cell(world, study, present, tuple(HABITS))


def missed_by(trials: pd.DataFrame) -> pd.Series:
    """The size of the error on the trial before; 0 if there was no cursor."""
    error = (trials["perturbation"] - trials["response"]).where(trials["feedback"] == "normal", 0)
    return error.abs().groupby(trials["subject"]).shift()


def resting(is_chosen: Callable[[pd.Series], pd.Series], drop: float = 0.0) -> Change:
    """People sometimes rest after a trial that `is_chosen`, and then fall short by `drop`."""

    def change(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        rests = is_chosen(missed_by(trials)) & (rng.random(len(trials)) < 0.2)
        gaps = np.where(rests, rng.choice([15, 45], len(trials)), 3.0)
        response = trials["response"] - drop * rests * np.sign(trials["perturbation"])
        return trials.assign(iti=gaps, response=response)

    return change


def slower_after_misses(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """People pace themselves, and tend to pause after the larger of their errors."""
    miss = missed_by(trials)
    rank = miss.where(miss > 0).groupby(trials["subject"]).rank(pct=True).fillna(0.5)
    gaps = np.where(rng.random(len(trials)) < rank, 8.0, 4.0)
    return trials.assign(iti=gaps)


def with_outcomes(share: float) -> Change:
    """A label that tells hits from misses on this share of the trials, and is otherwise random."""

    def change(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        is_hit = (trials["perturbation"] - trials["response"]).abs() < 4
        is_true, tossed = rng.random((2, len(trials))) < [[share], [0.5]]
        return trials.assign(outcome=np.where(np.where(is_true, is_hit, tossed), "hit", "miss"))

    return change


def with_jumps(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    jump = rng.choice([-4, 0, 4], len(trials)) * (trials["perturbation"] == 0)
    return trials.assign(target_jump=jump, colour=rng.choice(["red", "blue"], len(trials)))


def with_parts(slope: float, *measures: str) -> Change:
    """Each person adds an aim of their own, and their implicit part changes by `slope` times it."""

    def change(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        person = pd.factorize(trials["subject"])[0]
        aim = rng.normal(15, 4, person.max() + 1)[person] * (trials["perturbation"] != 0)
        is_direct = (trials["trial"] % 4 == 0) & ("direct" in measures)
        reported = (aim + rng.normal(0, 8, len(trials))).mask(is_direct)
        return trials.assign(
            response=trials["response"] + slope * aim + aim.mask(is_direct, 0),
            aim=reported if "aim" in measures else np.nan,
            instruction=np.where(is_direct, "direct", "free"),
        )

    return change


def with_age(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    person = pd.factorize(trials["subject"])[0]
    return trials.assign(age=rng.lognormal(size=person.max() + 1)[person])


def less_baseline(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return motorlearn.read(trials, subtract_baseline="auto")


def with_gains(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Some people adapt more than others, early and late alike."""
    person = pd.factorize(trials["subject"])[0]
    gain = rng.normal(1, 0.2, person.max() + 1)[person]
    return less_baseline(trials.assign(response=trials["response"] * gain), rng)


def with_arms(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return fatigue.with_arms(trials, int(rng.integers(10**6)), differ=True, practice=0.08)


def rotation(baseline: int, trials: int, *later: dict[str, Any], **design: Any) -> Design:
    settings = {"trials": baseline}, {"trials": trials, "perturbation": 30}, *later
    return Design(gap=3, phases=phases(*settings), **design)


def after_hits(miss: pd.Series) -> pd.Series:
    return miss < 2


def after_misses(miss: pd.Series) -> pd.Series:
    return miss > 8


SMALL_SIGNS = Design(phases=phases({"trials": 300, "perturbation": [6, -6], "gap": GAPS}), **OWN)
NOTHING_LEARNED = Design(
    gap=4,
    phases=phases(
        {"trials": 20},
        {"trials": 96, "perturbation": 30, "catch": "1/6"},
        {"trials": 12, "feedback": "none"},
        {"trials": 96, "perturbation": [4, -4], "channel": "1/4", "triplets": 16},
    ),
)
# The reversal ends as the level passes zero.
REVERSAL = {"trials": 3, "perturbation": -30}, {"trials": 50, "feedback": "clamp"}
REVERSED = rotation(20, 80, *REVERSAL)
WAITS = rotation(80, 120, {"trials": 80})
SHORT_BASELINE, AIMING = rotation(10, 100), rotation(20, 120)
INDEX = {"only": "learning_index", "wanted": "index: (?!bin$)"}
GAP = {"only": ["triplets", "sensitivity"], "wanted": "triplets|sensitivity"}
FORGETTING = {"only": "forgetting", "wanted": measured.DROPS}
PARTS = {"only": "explicit_implicit", "windows": {"late": "last 16"}, "subjects": 24}
SLOPE = {"slope of implicit on explicit": r"explicit_implicit: .* ~ "}
CORRELATION = {
    "wanted": {"correlation": "correlation"},
    "windows": {"early": "11:20", "late": "91:110"},
    "correlations": "late~early",
    "only": [],
    "subjects": 24,
}
single_trial = partial(cell, only="single_trial")

CELLS = [
    cell(
        "one rate, two groups, unfinished washout",
        "^(savings|spontaneous|overnight)|after effect: group",
        [memory()] * 2,
        ONE_RATE,
        only=["savings", "spontaneous_recovery", "overnight", "after_effect"],
    ),
    cell(
        "two rates, two groups who both recover",
        "recovery: group",
        [REVERSED] * 2,
        TWO_RATE,
        only="spontaneous_recovery",
        subjects=32,
    ),
    cell(
        "no learning, two groups",
        "after effect|index|triplets",
        [NOTHING_LEARNED] * 2,
        NO_LEARNING,
        only=["after_effect", "learning_index", "triplets"],
    ),
    cell("two rates, triplets", designs=triplets(), learner=TWO_RATE, **GAP),
    cell(
        "one rate, small triplets, pauses after misses",
        designs=triplets(6, **OWN),
        learner=ONE_RATE,
        after=slower_after_misses,
        **GAP,
    ),
    cell(
        "one rate, random signs, pauses after misses",
        designs=SMALL_SIGNS,
        learner=ONE_RATE,
        after=slower_after_misses,
        **GAP,
    ),
    cell(
        "two rates, two gaps in either order",
        designs=[sets(4, 14), sets(14, 4)],
        learner=TWO_RATE,
        **INDEX,
    ),
    cell("two rates, two gaps in one order", designs=sets(4, 14), learner=TWO_RATE, **INDEX),
    cell(
        "two rates, a gap for each group",
        designs=[sets(4, 4), sets(14, 14)],
        learner=TWO_RATE,
        **INDEX,
    ),
    cell(
        "arms that cannot tire, mixed gaps",
        {"fatigue": "fatigue"},
        Design(
            gap=GAPS,
            targets=FOUR,
            phases=phases({"trials": 16}, {"trials": 128, "perturbation": 30}),
        ),
        ONE_RATE,
        with_arms,
        only="fatigue",
    ),
    single_trial(
        "no learning, split into hits and misses",
        measured.ANY,
        measured.at_random(targets=[45, 135]),
        NO_LEARNING,
        with_outcomes(1),
        condition="outcome",
    ),
    single_trial(
        "no learning, split by a label that hints at hits",
        measured.ANY,
        measured.at_random(**OWN),
        NO_LEARNING,
        with_outcomes(0.1),
        condition="outcome",
    ),
    single_trial(
        "one rate, two groups, idle jumps and labels",
        measured.ABSENT,
        [measured.at_random(**OWN)] * 2,
        ONE_RATE,
        with_jumps,
        condition="colour",
    ),
    cell(
        "independent parts, both measured",
        measured.ADD_UP | SLOPE,
        AIMING,
        ONE_RATE,
        with_parts(0, "aim", "direct"),
        **PARTS,
    ),
    cell("independent parts, aims alone", SLOPE, AIMING, ONE_RATE, with_parts(0, "aim"), **PARTS),
    cell(
        "independent parts, direct trials alone",
        SLOPE,
        AIMING,
        ONE_RATE,
        with_parts(0, "direct"),
        **PARTS,
    ),
    cell(
        "two rates that generalise fully",
        measured.FALLS,
        measured.PROBED,
        TWO_RATE,
        only="generalisation",
    ),
    cell("two rates, planned waits", designs=measured.WAITING, learner=TWO_RATE, **FORGETTING),
    cell(
        "one rate, rests after hits",
        designs=WAITS,
        learner=ONE_RATE,
        after=resting(after_hits),
        **FORGETTING,
    ),
    cell(
        "one rate, rests after misses",
        designs=WAITS,
        learner=ONE_RATE,
        after=resting(after_misses),
        **FORGETTING,
    ),
    cell(
        "identical people, a short baseline subtracted",
        designs=SHORT_BASELINE,
        learner=IDENTICAL,
        after=less_baseline,
        **CORRELATION,
    ),
    cell(
        "one rate, washed out, two groups",
        {"level": r"windows: before$"}
        | windows.WITHIN
        | windows.BETWEEN
        | {"clusters": "clusters: 181", "clusters of two groups": "clusters: g1"},
        [windows.twice(targets=FOUR)] * 2,
        ONE_RATE,
        with_age,
        windows=windows.WINDOWS | {"before": "1:20"},
        contrasts=["again-early", "g1-g0"],
        correlations="late ~ age",
        compare_curves=["181:240 - 21:80", "g1-g0"],
        only=[],
    ),
    cell(
        "3° lost in rests after hits",
        designs=WAITS,
        learner=ONE_RATE,
        after=resting(after_hits, 3),
        present=True,
        **FORGETTING,
    ),
    cell(
        "people who differ in gain, a short baseline subtracted",
        designs=SHORT_BASELINE,
        learner=IDENTICAL,
        after=with_gains,
        present=True,
        **CORRELATION,
    ),
    cell(
        "parts that trade off, both measured",
        SLOPE,
        AIMING,
        ONE_RATE,
        with_parts(-1, "aim", "direct"),
        present=True,
        **PARTS,
    ),
    cell(
        "two rates, two groups, one of which recovers less",
        "recovery: group",
        [REVERSED, rotation(70, 30, *REVERSAL)],
        TWO_RATE,
        only="spontaneous_recovery",
        subjects=32,
        present=True,
    ),
    cell(
        "one rate, triplets of 4°",
        "triplets",
        NOTHING_LEARNED,
        ONE_RATE,
        only="triplets",
        present=True,
    ),
    single_trial(
        "one rate, random rotations",
        {"slope": "single_trial: slope"},
        measured.at_random(**OWN),
        ONE_RATE,
        present=True,
    ),
]
