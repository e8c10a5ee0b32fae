"""The tests of `analyze`, but for fatigue, in studies of 12 people.

A test is called if its `p_corrected` is under 0.05; a family of tests is called if any of them is.
"""

import re

import pandas as pd

import motorlearn
from false_findings import Cell
from false_findings.worlds import channels_only, people, with_lapses
from motorlearn import Design, Phase

GAPS, FOUR = [4, 9, 14, 24], [0, 90, 180, 270]
TWO_RATE = {"rate_slow": 0.02, "retention_slow": 0.999}
FAMILIES = {r"bin \d+$": "any bin", r"^[\d.]+ s - [\d.]+ s$": "any gap against the shortest"}


def phases(*settings):
    return [Phase(name=f"phase {n}", **own) for n, own in enumerate(settings)]


def memory(washout=15, push=None, channel=0.0, **design):
    """Learning, a brief washout, relearning over a night, a reversal, and then channels."""
    push, undo = (
        ({"feedback": "clamp", "clamp_error": size} if push else {"perturbation": 2 * size})
        for size in (15, -15)
    )
    stretches = phases(
        {"trials": 40, "channel": channel},
        {"trials": 80, "channel": channel, **push},
        {"trials": washout, "channel": channel},
        {"trials": 60, "channel": channel, **push},
        {"trials": 20, "channel": channel, "pause": 86_400, **push},
        {"trials": 20, **undo},
        {"trials": 40, "feedback": "clamp"},
    )
    return Design(gap=4, phases=stretches, **design)


def triplets(size=30, **design):
    mixed = {"perturbation": [size, -size], "channel": "1/4", "triplets": 32, "triplet_gap": GAPS}
    return Design(gap=4, phases=phases({"trials": 20}, {"trials": 192, **mixed}), **design)


def random_signs(**design):
    return Design(phases=phases({"trials": 300, "perturbation": [1, -1], "gap": GAPS}), **design)


def sets(first, second, size=30, **design):
    """Two sets with catch trials, as in Huang & Shadmehr's experiment 1, at these gaps."""
    field = {"trials": 96, "perturbation": size, "catch": "1/6"}
    stretches = phases(
        {"trials": 32}, field | {"gap": first}, {"trials": 16}, field | {"gap": second}
    )
    return Design(gap=4, phases=stretches, **design)


def study(
    designs, model, seed, values=None, *, after=None, one_shuffle=True, simulate=people, **habits
):
    """A design for each group. Groups share `values`, unless that is a list with one for each."""
    designs = designs if isinstance(designs, list) else [designs]
    each = values if isinstance(values, list) else [values] * len(designs)
    count, groups = habits.get("subjects", 12) // len(designs), []
    for n, (design, own) in enumerate(zip(designs, each, strict=True)):
        # Groups from one seed have one shuffle and the same shared biases.
        everyone = simulate(
            design, model, seed if one_shuffle else 10**6 * (n + 1) + seed, own, **habits
        )
        chosen = everyone["subject"].unique()[n * count : (n + 1) * count]
        groups.append(everyone[everyone["subject"].isin(chosen)].assign(group=f"group {n}"))
    trials = pd.concat(groups, ignore_index=True)
    return motorlearn.analyze(after(trials, seed) if after else trials).tests


def by_family(tests):
    """For each test or family, named "analysis: effect", whether it was called."""
    found = {}
    for test in tests.itertuples():
        effect = test.effect + ", in any group" * bool(test.group)
        for pattern, family in FAMILIES.items():
            effect = re.sub(pattern, family, effect)
        name = f"{test.analysis.replace('_', ' ')}: {effect}"
        found[name] = found.get(name, False) or test.p_corrected < 0.05
    return found


def cell(world, wanted, *arguments, present=False, **options):
    """`wanted` is a pattern for the tests that count here, which are named "analysis: effect"."""
    designs, model, *values = arguments

    def called(seed):
        found = by_family(study(designs, model, seed, *values, **options))
        return {name: is_called for name, is_called in found.items() if re.search(wanted, name)}

    return Cell(world, called, present)


def on_channels(trials, seed):
    return channels_only(trials)


def in_robot(design, model, seed, values):
    """Displacements and channel forces, from an arm that is stiffer in some directions."""
    return motorlearn.simulate(design, model, values, subjects=12, seed=seed)


ROBOT, NO_TRACE = {"unit": "field", "targets": [45, 135]}, {"trace_time": 0.1}
OWN = {"same_sequence": False}
MEMORY, GAP = "savings|recovery|overnight", "triplets|sensitivity"
GROUPS = "^(savings|spontaneous|overnight)|after effect: group"
INDEX = "index: (?!bin$)"

CELLS = [
    cell(
        "`single-rate` (0.96, 0.06), a clamp twice, unfinished washout",
        MEMORY,
        memory(10, "clamp"),
        "single-rate",
        {"retention": 0.96, "rate": 0.06},
    ),
    cell(
        "`single-rate` who differ, two groups, lapses, unfinished washout",
        GROUPS,
        [memory(8)] * 2,
        "single-rate",
        differ=True,
        after=with_lapses,
    ),
    cell(
        "`single-rate`, groups with rates of 0.05 and 0.2, unfinished washout",
        MEMORY,
        [memory()] * 2,
        "single-rate",
        [{"rate": 0.05}, {"rate": 0.2}],
    ),
    cell(
        "`single-rate`, channels only, a shared shuffle in each of two groups",
        GROUPS,
        [memory(channel="1/5")] * 2,
        "single-rate",
        after=on_channels,
        one_shuffle=False,
    ),
    cell(
        "`single-rate` who differ, channels only, own shuffles",
        MEMORY,
        memory(30, channel="1/5", **OWN),
        "single-rate",
        differ=True,
        after=on_channels,
    ),
    cell(
        "`saturating` who differ, unfinished washout", MEMORY, memory(), "saturating", differ=True
    ),
    cell("`perceptual-error`, unfinished washout", MEMORY, memory(), "perceptual-error"),
    cell(
        "`single-rate` (0.9, 0.15), one target with a bias",
        MEMORY,
        memory(targets=[90]),
        "single-rate",
        {"retention": 0.9, "rate": 0.15},
        bias_sd=1,
    ),
    cell(
        "`single-rate+gaussian`, biases per target, shared shuffle",
        MEMORY,
        memory(16, targets=FOUR),
        "single-rate+gaussian",
        bias_sd=1,
    ),
    cell(
        "`two-rate` who differ, two groups",
        "overnight|: group",
        [memory()] * 2,
        "two-rate",
        differ=True,
    ),
    cell(
        "no learning, biases per target, shared shuffle, two groups",
        "after effect|index|triplets",
        [
            Design(
                gap=4,
                targets=FOUR,
                phases=phases(
                    {"trials": 20},
                    {"trials": 96, "perturbation": 30, "catch": "1/6"},
                    {"trials": 12, "feedback": "none"},
                    {"trials": 96, "perturbation": [30, -30], "channel": "1/4", "triplets": 12},
                ),
            )
        ]
        * 2,
        "single-rate",
        {"rate": 0, "planning_sd": 0},
        bias_sd=1,
    ),
    cell("`two-rate`, triplets, shared shuffle", GAP, triplets(), "two-rate"),
    cell(
        "`two-rate` who differ, triplets, own shuffles, lapses",
        GAP,
        triplets(**OWN),
        "two-rate",
        differ=True,
        after=with_lapses,
    ),
    cell("`memory-of-errors`, triplets, shared shuffle", GAP, triplets(), "memory-of-errors"),
    cell(
        "`relevance+gaussian`, triplets, biases, channels only, shared shuffle",
        GAP,
        triplets(targets=[90, 270]),
        "relevance+gaussian",
        bias_sd=1,
        after=on_channels,
    ),
    cell(
        "`memory-of-errors` who differ, random signs, shared shuffle",
        GAP,
        random_signs(),
        "memory-of-errors",
        differ=True,
    ),
    cell(
        "`two-rate+gaussian`, two gaps in either order, biases, shared shuffle",
        INDEX,
        [sets(4, 14, targets=FOUR), sets(14, 4, targets=FOUR)],
        "two-rate+gaussian",
        bias_sd=1,
    ),
    cell(
        "`memory-of-errors`, two gaps in either order, shared shuffle",
        INDEX,
        [sets(4, 14), sets(14, 4)],
        "memory-of-errors",
    ),
    cell(
        "`two-rate` who differ, two gaps in one order, own shuffles, lapses",
        INDEX,
        sets(4, 14, **OWN),
        "two-rate",
        differ=True,
        after=with_lapses,
    ),
    cell(
        "`two-rate`, a gap and a shared shuffle for each group",
        INDEX,
        [sets(4, 4), sets(14, 14)],
        "two-rate",
        one_shuffle=False,
    ),
    cell(
        "a robot's measures, no trace, triplets, shared shuffle",
        GAP,
        triplets(1, **ROBOT),
        "directional-trace",
        NO_TRACE,
        simulate=in_robot,
    ),
    cell(
        "a robot's measures, no trace, two gaps in one order, shared shuffle",
        INDEX,
        sets(4, 14, 1, **ROBOT),
        "directional-trace",
        NO_TRACE,
        simulate=in_robot,
    ),
    cell(
        "`two-rate`, `spontaneous-recovery`",
        "recovery: recovery",
        "spontaneous-recovery",
        "two-rate",
        TWO_RATE,
        present=True,
    ),
    cell(
        "`two-rate`, `savings`", "savings: savings", "savings", "two-rate", TWO_RATE, present=True
    ),
    cell(
        "`error-trace`, `hs-experiment-3`",
        "triplets: slope",
        "hs-experiment-3",
        "error-trace",
        present=True,
    ),
    cell("`error-trace`, random signs", "gap after", random_signs(), "error-trace", present=True),
    cell(
        "`error-trace`, two gaps in either order",
        "index: gap$",
        [sets(4, 14), sets(14, 4)],
        "error-trace",
        present=True,
    ),
]
