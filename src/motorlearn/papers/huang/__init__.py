"""Huang & Shadmehr (2007): motor memory in the seconds after an error."""

from motorlearn import Executor
from motorlearn.models.combinations import error_trace
from motorlearn.papers.claims import Claim, joined
from motorlearn.papers.huang import experiments, recovery, rival, theories
from motorlearn.papers.result import Paper

MISPRINTS = [
    "Equation 11 updates the fast state to trial n - 1. It means n + 1.",
    "Equation 3 calls state 1 fast, and the legend of figure 3 calls it slow. We give the "
    "retention 0.999 and the drift variance 0.00008 to the slow state, as the legend does.",
    "The legend of figure 3 simulates 'Eqs. 7-9'. The Bayesian learner is equations 5 to 8.",
    "Equation 9 integrates from n to n + 1, which are the times of those trials. Equation 10 has "
    "no learning rate, so that a long gap would remove the whole error; equation 13 has B for it.",
    "The check for fatigue has 44 degrees of freedom, as if the 23 people were two groups. Each "
    "had both gaps, so we use a paired test.",
]


def reproduce(seed: int, executor: Executor) -> tuple[list[Claim], Paper]:
    claims, drawings = joined(
        [
            theories.forgetting(seed),
            theories.bayesian_spacing(),
            theories.sensitivities(error_trace),
            recovery.lingering(seed, executor),
            rival.bayesian_through_the_equations(seed, executor),
            recovery.both_ways(seed, executor),
            recovery.cross_validation(seed, executor),
            recovery.printed_statistics(),
            experiments.all_three(seed, executor),
        ]
    )
    drawings = sorted(drawings, key=lambda drawing: drawing.name)
    return claims, Paper("Huang & Shadmehr 2007", error_trace.source, drawings, MISPRINTS)
