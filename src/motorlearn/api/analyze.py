"""`analyze`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from motorlearn.analysis import curves, learning_index, memory, robot, statistics
from motorlearn.analysis.after_effect import after_effect
from motorlearn.analysis.contrasts import contrast_tests
from motorlearn.analysis.correlations import correlation_tests
from motorlearn.analysis.curve_differences import curve_differences
from motorlearn.analysis.explicit_implicit import explicit_implicit
from motorlearn.analysis.fatigue import fatigue
from motorlearn.analysis.forgetting import forgetting
from motorlearn.analysis.generalisation import generalisation
from motorlearn.analysis.outcome import Outcome, Skipped
from motorlearn.analysis.sensitivity import sensitivity
from motorlearn.analysis.single_trial import single_trial
from motorlearn.analysis.statistics import TestRow
from motorlearn.analysis.study import Plain, Study, study_of
from motorlearn.analysis.terms import among
from motorlearn.analysis.time_constants import time_constants
from motorlearn.analysis.triplets import triplets
from motorlearn.analysis.windows import Window, asked_windows, default_windows, window_levels
from motorlearn.api.methods import describe_data
from motorlearn.errors import InputError, listing, option, unknown_name
from motorlearn.inference.plain_learner import IGNORE_TIME, ONE_RATE, PlainLearners
from motorlearn.inference.screening.sign import check_sign
from motorlearn.results.analysis import TITLES, AnalysisResult
from motorlearn.results.run import Run
from motorlearn.trials import Source, describe_source, orientation, read
from motorlearn.trials.names import matches, names
from motorlearn.trials.prepare.outliers import exclude_wild_reaches

TEST_COLUMNS = ["analysis", "effect", "group", "test", "people", "estimate", "lower", "upper"]
TEST_COLUMNS += ["statistic", "df_effect", "df", "p", "p_corrected"]
TEST_COLUMNS += ["effect_size", "effect_size_name", "raw_estimate", "judged_against", "trials"]
TEST_COLUMNS += ["effect_size_lower", "effect_size_upper", "series", "plain_estimate"]
PLAIN_METHOD = (
    "The learners that effects were judged against were fitted by least squares to each person's "
    "trials, with a constant bias at each target, and run without noise on the same trials. Each "
    "was the best, by BIC summed over people, of the learners that lack the effect."
)


def analyze(
    trials: Source,
    *,
    windows: Mapping[str, str | tuple[int, int]] | None = None,
    contrasts: str | Sequence[str] = (),
    correlations: str | Sequence[str] = (),
    compare_curves: str | Sequence[str] = (),
    condition: str | None = None,
    only: str | Sequence[str] | None = None,
    group_order: Sequence[str] = (),
    cycle_length: int | None = None,
    bin_size: int | None = None,
    keep_outliers: bool = False,
    trust_data: bool = False,
    seed: int = 0,
) -> AnalysisResult:
    """Run each of the usual analyses that the table allows, and say why the rest were skipped.

    Windows and curves are compared as they are. Other effects are judged against what a learner
    without them would show on the same trials.

    Args:
        trials: A trial table, or anything that `read` takes.
        windows: Trials to average, by name: (81, 100), "81:100", "cycles 3:7", or "last 20 of
            exposure 1". By default each exposure has an early, a late and an after-effect window.
        contrasts: Differences to test, between two windows ("late-early") or two groups.
        correlations: Across people, such as "late:direct ~ late:aim" or "late ~ age".
        compare_curves: Curves to compare bin by bin, such as "test-control" or "exposure 2 -
            exposure 1".
        condition: A column of labels, by which single-trial learning is split.
        only: The analyses to run besides those asked for above, by the names of their tables, such
            as "savings". By default all run.
        group_order: The order of the groups. By default 7.5 comes before 15.
        cycle_length: The trials in a cycle, if neither the targets nor a `cycle` column show it.
        bin_size: Trials per bin. By default 32 for the learning index, one cycle for comparing
            curves, and for drawing them whole cycles, with at most about 150 bins.
        keep_outliers: Do not exclude wild reaches.
        trust_data: Go on even if the responses seem to move against the perturbation.
        seed: For the permutations that compare curves.

    Raises:
        InputError: For a mistake in the table or the options.
    """
    for what, count in (("bin", bin_size), ("cycle", cycle_length)):
        if count is not None and (count < 1 or count != int(count)):
            raise InputError(f"A {what} cannot hold {count} trials. Give a whole number from 1 up.")
    table = screened(read(trials), keep_outliers, trust_data)
    asked = {
        str(name): text if isinstance(text, str) else ":".join(map(str, np.ravel(text)))
        for name, text in (windows or {}).items()
    }
    contrasts, correlations, compare_curves = map(names, (contrasts, correlations, compare_curves))
    study = study_of(table, cycle_length and int(cycle_length), _groups(table, names(group_order)))
    options = {
        "windows": asked,
        "contrasts": contrasts,
        "correlations": correlations,
        "compare_curves": compare_curves,
        "condition": condition,
        "only": None if only is None else names(only),
        "group_order": list(study.order),
        "cycle_length": cycle_length,
        "bin_size": bin_size,
        "keep_outliers": keep_outliers,
        "trust_data": trust_data,
    }
    run = Run.on(table, "analyze", options, seed if compare_curves else None)
    run = replace(run, unit=study.unit)
    if not any(map(study.has, ["response", "direct", "displacement"])):
        raise InputError(
            f"{describe_source(table)}, column 'response': no trial is measured. "
            "Check that the responses were read and are not excluded."
        )

    plain = plain_learners(study)
    own, usual = asked_windows(study, asked), default_windows(study)
    shown, known = own or usual, own + [w for w in usual if not among(w.name, asked)]
    analyses: dict[str, Callable[[Study], Outcome]] = {}
    if contrasts:
        analyses["contrast"] = lambda s: contrast_tests(s, plain, contrasts, shown, known)
    if correlations:
        analyses["correlation"] = lambda s: correlation_tests(s, correlations, known)
    if compare_curves:
        step = bin_size or study.cycle_length or 1
        analyses["clusters"] = lambda s: curve_differences(
            s, plain, compare_curves, known, step, seed
        )
    usual_analyses = _usual_analyses(plain, shown, bool(own), _column(table, condition), bin_size)
    wanted = usual_analyses if only is None else [*names(only), *["single_trial"] * bool(condition)]
    if own:  # the levels come before their contrasts
        analyses = {"windows": usual_analyses["windows"], **analyses}
    for name in wanted:
        if not (found := among(name, usual_analyses)):
            raise InputError(f"{option('only')}: {unknown_name('analysis', name, usual_analyses)}")
        analyses.setdefault(found, usual_analyses[found])
    done, skipped = {}, {}
    for name, analysis in analyses.items():
        try:
            done[name] = analysis(study)
        except Skipped as reason:
            if name == "single_trial" and condition:
                raise InputError(
                    f"{option('condition')} splits single-trial learning, but {reason}."
                ) from reason
            skipped[name] = str(reason)

    size = bin_size or curves.usual_bin(study)
    tests = _test_table({name: outcome.tests for name, outcome in done.items()})
    raw = {n: own.tests if own.paper_tests is None else own.paper_tests for n, own in done.items()}
    tables = {name: own.table for name, own in done.items() if own.table is not None}
    tables |= {name: more for own in done.values() for name, more in own.more_tables.items()}
    optional = [name for name in [*TITLES, "curve_differences"] if name != "contrast"]
    exclusions = table.loc[table["excluded"], ["subject", "trial", "response", "exclusion_reason"]]
    return AnalysisResult(
        run,
        curves=curves.binned_curves(study, size),
        exposure_curves=curves.exposure_curves(study, bin_size),
        phases=study.phase_table(),
        **{name: tables.get(name, pd.DataFrame()).reset_index(drop=True) for name in optional},
        tests=tests,
        paper_tests=_test_table(raw).drop(
            columns=["raw_estimate", "judged_against", "plain_estimate"]
        ),
        skipped=pd.DataFrame(skipped.items(), columns=["analysis", "reason"]),
        exclusions=exclusions.reset_index(drop=True),
        sentences={name: tuple(outcome.sentences) for name, outcome in done.items()},
        methods=_methods(table, study, run, size, done),
    )


def _usual_analyses(
    plain: Plain,
    windows: list[Window],
    are_asked: bool,
    condition: str | None,
    bin_size: int | None,
) -> dict[str, Callable[[Study], Outcome]]:
    return {
        "spontaneous_recovery": partial(memory.spontaneous_recovery, plain=plain),
        "savings": partial(memory.savings, plain=plain),
        "after_effect": partial(after_effect, plain=plain),
        "overnight": partial(memory.overnight, plain=plain),
        "learning_index": partial(
            learning_index.learning_index, plain=plain, size=bin_size or learning_index.BIN
        ),
        "triplets": partial(triplets, plain=plain),
        "sensitivity": partial(sensitivity, plain=plain),
        "fatigue": fatigue,
        "time_constants": time_constants,
        "explicit_implicit": partial(explicit_implicit, windows=windows, are_asked=are_asked),
        "single_trial": partial(single_trial, condition=condition),
        "generalisation": generalisation,
        "forgetting": partial(forgetting, plain=plain),
        "windows": partial(window_levels, windows=windows, are_asked=are_asked),
    }


def _groups(table: pd.DataFrame, order: list[str]) -> list[str]:
    known = list(table["group"].unique()) if "group" in table else []
    for name in order:
        if not among(str(name), known):
            raise InputError(f"{option('group_order')}: {unknown_name('group', str(name), known)}")
    return [among(str(name), known) or "" for name in order]


def _column(table: pd.DataFrame, name: str | None) -> str | None:
    if name is not None and not matches(name, table):
        raise InputError(f"{option('condition')}: {unknown_name('column', name, table.columns)}")
    return name and matches(name, table)[0]


def plain_learners(study: Study) -> Plain:
    """Nothing is fitted until an analysis that applies asks for it."""
    learners = cache(lambda: PlainLearners(study.as_table()))

    @cache
    def plain(kind: str) -> Study:
        if kind == "common":
            return study.answered_by(*learners().common(IGNORE_TIME), is_common=True)
        curve = learners().each(ONE_RATE if kind == "one rate" else IGNORE_TIME)
        return study.answered_by(*curve, is_common=False)

    return plain


def _test_table(tests: Mapping[str, Iterable[TestRow]]) -> pd.DataFrame:
    rows = [{"analysis": name, **asdict(test)} for name in tests for test in tests[name]]
    table = pd.DataFrame(rows, columns=TEST_COLUMNS)
    is_raw = (table["judged_against"] == "zero") & table["raw_estimate"].isna()
    return table.assign(raw_estimate=table["raw_estimate"].mask(is_raw, table["estimate"]))


def screened(table: pd.DataFrame, keep_outliers: bool, trust_data: bool) -> pd.DataFrame:
    """The table with wild reaches excluded, and without people whose sign is reversed."""
    cleaned = exclude_wild_reaches(table, also=robot.wild_measures(table))
    refused = {} if trust_data else check_sign(cleaned)
    kept = (table if keep_outliers else cleaned)[~table["subject"].isin(refused)]
    if refused:
        note = f"Left out: {listing(refused)} ({next(iter(refused.values()))})."
        kept.attrs["notes"] = [*table.attrs["notes"], note]
    return kept.reset_index(drop=True)


def _methods(
    table: pd.DataFrame, study: Study, run: Run, size: int, done: Mapping[str, Outcome]
) -> tuple[str, ...]:
    """Only what ran."""
    trials, outcomes = study.trials, done.values()
    measured = trials["response"].fillna(trials["displacement"])
    sentences = describe_data(table.assign(response=measured), run)
    if study.has("direct"):
        sentences.append(
            f"A further {trials['direct'].count():,} measured trials had the instruction to move "
            "straight to the target, and were kept apart as direct trials."
        )
    if (orientation(table) < 0).any():
        sentences.append("Signs were aligned so that everyone's first perturbation was positive.")
    if study.has("displacement"):
        sentences.append("Errors were perpendicular displacements at peak speed.")
    if study.is_implied:
        sentences.append(
            "A response was inferred from each displacement, as the perturbation less the "
            "displacement divided by the person's displacement per unit of sudden perturbation."
        )
    sentences.append(
        f"Phases were found from the schedule, and curves were averaged in bins of {size}, or "
        "wider ones where few trials were measured."
    )
    controls = trials["subject"][(trials["direction"] != 0) & (trials["drive"] == 0)].unique()
    if len(controls):
        sentences.append(
            f"People who were never perturbed ({listing(controls)}) were given the phases and "
            "the direction of those whose trials were most like theirs."
        )
    sentences += dict.fromkeys(sentence for outcome in outcomes for sentence in outcome.methods)
    tests = [test for outcome in outcomes for test in outcome.tests]
    of_learners = [test for name in done.keys() - {"fatigue"} for test in done[name].tests]
    if any(test.judged_against != "zero" for test in of_learners):
        sentences.append(PLAIN_METHOD)
    sentences += statistics.describe(tests)
    if sum(bool(outcome.tests) for outcome in outcomes) > 1:
        sentences.append("There was no correction across analyses.")
    return tuple(sentences)
