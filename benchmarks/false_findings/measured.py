"""Single-trial learning, the parts of learning, generalisation and forgetting, in 12 people."""

import numpy as np
import pandas as pd

import motorlearn
from false_findings import Cell
from false_findings.analyses import OWN, phases
from false_findings.windows import calls
from false_findings.worlds import people, with_lapses
from motorlearn import Design

ANY = {"any effect": "single_trial"}
ABSENT = {
    "target jumps": r"single_trial: .*target jump",
    "sign of the error": r"single_trial: .*positive",
    "condition": r"single_trial: slope under",
    "group": r"single_trial: group",
}
STILL = {"rate": 0, "retention": 0.98, "planning_sd": 1}


def cell(world, analysis, families, simulate, present=False, **options):
    def study(seed):
        result = motorlearn.analyze(simulate(seed), only=analysis, trust_data=True, **options)
        return {
            f"{analysis.replace('_', ' ')}: {k}": x
            for k, x in calls(result.tests, families).items()
        }

    return Cell(world, study, present)


def at_random(**design):
    return Design(phases=phases({"trials": 240, "perturbation": [-8, -4, 0, 4, 8]}), **design)


def no_learning(seed):
    return people(at_random(targets=[45, 135]), "single-rate", seed, STILL, bias_sd=1)


def with_hits(seed):
    """A hit is mostly the person's own noise, which happened to cancel the rotation."""
    trials = no_learning(seed)
    return trials.assign(
        outcome=np.where((trials["perturbation"] - trials["response"]).abs() < 4, "hit", "miss")
    )


def with_jumps(seed):
    """Jumps and a label that change nothing, in one order for everyone; and two like groups."""
    trials = people(at_random(), "saturating", seed, differ=True)
    rng, trial = np.random.default_rng([seed, 1]), trials["trial"].to_numpy().astype(int) - 1
    jump = rng.choice([-4, 0, 4], 240)[trial] * (trials["perturbation"] == 0)
    group = pd.factorize(trials["subject"])[0] % 2
    return with_lapses(trials, seed).assign(
        target_jump=jump, colour=rng.choice(["red", "blue"], 240)[trial], group=group
    )


def parts(share):
    """Each person aims their own share of the response, and shows `share` of the rest when told."""

    def simulate(seed):
        design = Design(phases=phases({"trials": 20}, {"trials": 120, "perturbation": 45}))
        trials = people(design, "single-rate", seed, differ=True)
        rng, person = np.random.default_rng([seed, 1]), pd.factorize(trials["subject"])[0]
        aim = rng.uniform(0.2, 0.8, 12)[person] * trials["response"]
        is_direct, noise = trials["trial"] % 4 == 0, rng.normal(0, 3, (2, len(trials)))
        level = (trials["response"] - aim).groupby(person).shift(fill_value=0)
        return trials.assign(
            aim=(aim + noise[0]).mask(is_direct),
            response=trials["response"].mask(is_direct, share * level + noise[1]),
            instruction=np.where(is_direct, "direct", "free"),
        )

    return simulate


AROUND = [0, 30, 60, 90, 120, 150, 180]
PROBED = Design(
    phases=phases(
        {"trials": 42, "targets": AROUND},
        {"trials": 60, "targets": [90], "perturbation": 30},
        {"trials": 21, "targets": AROUND, "feedback": "none"},
    )
)
BLOCKS = [{"trials": 12, "perturbation": 30, "pause": pause} for pause in [20, 60] * 4]
WAITING = Design(gap=3, phases=phases({"trials": 20}, {"trials": 4, "perturbation": 30}, *BLOCKS))


def probed(model, values=None):
    """Memory fades over the probes, whose order everyone shares."""
    return lambda seed: people(PROBED, model, seed, values, differ=True, bias_sd=1)


def waiting(model, after=None):
    """Waits of 20 and 60 s on the same trials for everyone, from early in learning on."""

    def simulate(seed):
        trials = people(WAITING, model, seed, differ=True)
        return after(trials, seed) if after else trials

    return simulate


ADD_UP = {"the parts do not add up": r"explicit_implicit: aim \+"}
FALLS, DROPS = {"slope": "generalisation"}, {"any drop or slope": "forgetting"}
LATE = {"windows": {"late": "last 40"}}

CELLS = [
    cell("no learning, drift, biases, shared shuffle", "single_trial", ANY, no_learning),
    cell(
        "no learning, split into hits and misses",
        "single_trial",
        ANY,
        with_hits,
        condition="outcome",
    ),
    cell(
        "`saturating` who differ, idle jumps and labels, lapses",
        "single_trial",
        ABSENT,
        with_jumps,
        condition="colour",
    ),
    cell("parts that add up", "explicit_implicit", ADD_UP, parts(1), **LATE),
    cell(
        "`two-rate` who generalise fully, biases, shared order",
        "generalisation",
        FALLS,
        probed("two-rate"),
    ),
    cell(
        "`two-rate` who differ, waits, lapses",
        "forgetting",
        DROPS,
        waiting("two-rate", with_lapses),
    ),
    cell("`memory-of-errors` who differ, waits", "forgetting", DROPS, waiting("memory-of-errors")),
    cell(
        "`single-rate` who differ, random rotations",
        "single_trial",
        {"slope": "single_trial: slope"},
        lambda seed: people(at_random(**OWN), "single-rate", seed, differ=True),
        present=True,
    ),
    cell(
        "direct trials that show 70% of the rest",
        "explicit_implicit",
        ADD_UP,
        parts(0.7),
        True,
        **LATE,
    ),
    cell(
        "`single-rate+gaussian`, probes",
        "generalisation",
        FALLS,
        probed("single-rate+gaussian"),
        True,
    ),
    cell("`two-rate-timed`, waits", "forgetting", DROPS, waiting("two-rate-timed"), True),
]
