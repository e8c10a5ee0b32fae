"""Two one-sided tests (Schuirmann 1987): does a mean or a difference lie within a bound of 0?

One bound has one unit. It is that of the first test with a `scale`, and serves all on that scale.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from motorlearn.analysis.shared.group_tests import where
from motorlearn.analysis.shared.outcome import Outcome
from motorlearn.analysis.shared.statistics import LEVEL, TestRow, p_text
from motorlearn.conclusion import Caution
from motorlearn.distributions import t_critical, t_tail
from motorlearn.errors import InputError, listing, option
from motorlearn.words import with_unit

MOST_SENTENCES = 12


def applied(outcomes: Mapping[str, Outcome], bound: float, unit: str) -> dict[str, Outcome]:
    """The outcomes, which are in order of importance. `unit` is that of the responses."""
    first_of = {
        name: scales[0]
        for name, outcome in outcomes.items()
        if (scales := [test.scale for test in outcome.tests if test.scale])
    }
    if not first_of:
        raise InputError(
            f"{option('equivalence')} has nothing to apply to: it is for the t-tests of means and "
            f"differences that you ask for, and there is none. Give {option('contrasts')} or "
            f"{option('windows')}, with at least 3 people in a group."
        )
    first, scale = next(iter(first_of.items()))
    unit = unit if scale == "response" else ""
    method = (
        "Equivalence was tested by two one-sided tests (Schuirmann 1987), with a bound of "
        f"{_within(bound, unit)}, for the requested t-tests in the unit of the {scale}. These "
        "were not corrected for being several."
    )

    def on(tests: Sequence[TestRow]) -> list[TestRow]:
        return [two_one_sided(test, bound) if test.scale == scale else test for test in tests]

    done = dict(outcomes)
    for name in first_of:
        outcome, tests = outcomes[name], on(outcomes[name].tests)
        bounded = [test for test in tests if test.scale == scale]
        bounded.sort(key=lambda test: not test.is_between)
        said = [_sentence(test, unit) for test in bounded[:MOST_SENTENCES]]
        if len(bounded) > MOST_SENTENCES:
            said.append("The other tests of equivalence are in tests.csv.")
        if any(test.scale not in ("", scale) for test in tests):
            only = f"equivalence was tested only in the unit of the {scale}"
            said.append(Caution(f"Since a bound has one unit, {only}.", only))
        done[name] = outcome._replace(
            tests=tests,
            paper_tests=outcome.paper_tests and on(outcome.paper_tests),
            sentences=[*outcome.sentences, *said],
            headlines=[*outcome.at_top, *([_headline(bounded, unit)] if name == first else [])],
            methods=[*outcome.methods, method],
        )
    return done


def two_one_sided(test: TestRow, bound: float) -> TestRow:
    """Its p is the larger of the two, and is below 0.05 if the 90% interval lies within."""
    margin = test.se * t_critical(LEVEL, test.df)
    return replace(
        test,
        equivalence_bound=bound,
        p_equivalence=t_tail((bound - abs(test.estimate)) / test.se, test.df),
        lower_90=test.estimate - margin,
        upper_90=test.estimate + margin,
    )


def _within(bound: float, unit: str) -> str:
    return f"±{bound:g}" + (unit if unit in ("", "°", "%") else f" {unit}")


def _sentence(test: TestRow, unit: str) -> str:
    verdict = "lies" if test.p_equivalence < LEVEL else "is not shown to lie"
    return (
        f"By two one-sided tests, {test.effect}{where(test.group)} {verdict} within "
        f"{_within(test.equivalence_bound, unit)} (90% interval {with_unit(test.lower_90, unit)} "
        f"to {with_unit(test.upper_90, unit)}; {p_text(test.p_equivalence)})."
    )


def _headline(tests: Sequence[TestRow], unit: str) -> str:
    if len(tests) == 1:
        return _sentence(tests[0], unit)
    inside = [test.effect + where(test.group) for test in tests if test.p_equivalence < LEVEL]
    which = f": {listing(inside, 3)}" if 0 < len(inside) < len(tests) else ""
    return (
        f"By two one-sided tests, each uncorrected, equivalence within "
        f"{_within(tests[0].equivalence_bound, unit)} is shown for {len(inside) or 'none'} of "
        f"{len(tests)} estimates{which}."
    )
