"""`analyze`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import pandas as pd

from motorlearn.analysis import curves, learning_index, memory, robot
from motorlearn.analysis.fatigue import fatigue
from motorlearn.analysis.outcome import Outcome, Skipped
from motorlearn.analysis.sensitivity import sensitivity
from motorlearn.analysis.study import Study, study_of
from motorlearn.analysis.time_constants import time_constants
from motorlearn.analysis.triplets import triplets
from motorlearn.api.methods import describe_data
from motorlearn.errors import InputError, listing
from motorlearn.inference.sign import check_sign
from motorlearn.results.analysis import TITLES, AnalysisResult
from motorlearn.results.run import Run
from motorlearn.trials import Source, describe_source, orientation, read
from motorlearn.trials.outliers import exclude_wild_reaches

TEST_COLUMNS = ["analysis", "effect", "group", "test", "people", "estimate", "lower", "upper"]
TEST_COLUMNS += ["statistic", "df_effect", "df", "p", "p_corrected"]
TEST_COLUMNS += ["effect_size", "effect_size_name"]


def analyze(
    trials: Source,
    *,
    bin_size: int | None = None,
    keep_outliers: bool = False,
    trust_data: bool = False,
) -> AnalysisResult:
    """Run every model-free analysis that the table allows, and say why the rest were skipped.

    Args:
        trials: A trial table, or anything that `read` takes.
        bin_size: Trials per bin. By default 32 for the learning index, and for the curves whole
            cycles of targets, at most about 150 bins.
        keep_outliers: Do not exclude wild reaches.
        trust_data: Go on even if the responses seem to move against the perturbation.

    Raises:
        InputError: For a mistake in the table or the options.
    """
    if bin_size is not None and (bin_size < 1 or bin_size != int(bin_size)):
        raise InputError(f"A bin cannot hold {bin_size} trials. Give a whole number from 1 up.")
    table = _screened(read(trials), keep_outliers, trust_data)
    options = {"bin_size": bin_size, "keep_outliers": keep_outliers, "trust_data": trust_data}
    run = Run.on(table, "analyze", options)
    study = study_of(table)
    if not (study.has("response") or study.has("displacement")):
        raise InputError(
            f"{describe_source(table)}, column 'response': no trial is measured. "
            "Check that the responses were read and are not excluded."
        )

    analyses: dict[str, Callable[[Study], Outcome]] = {
        "spontaneous_recovery": memory.spontaneous_recovery,
        "savings": memory.savings,
        "after_effect": memory.after_effect,
        "overnight": memory.overnight,
        "learning_index": partial(
            learning_index.learning_index, size=bin_size or learning_index.BIN
        ),
        "triplets": triplets,
        "sensitivity": sensitivity,
        "fatigue": fatigue,
        "time_constants": time_constants,
    }
    done, skipped = {}, {}
    for name, analysis in analyses.items():
        try:
            done[name] = analysis(study)
        except Skipped as reason:
            skipped[name] = str(reason)

    size = bin_size or curves.usual_bin(study)
    tests = [{"analysis": name, **asdict(test)} for name in done for test in done[name].tests]
    exclusions = table.loc[table["excluded"], ["subject", "trial", "response", "exclusion_reason"]]
    return AnalysisResult(
        run,
        curves=curves.binned_curves(study, size),
        phases=study.phase_table(),
        **{name: done[name].table if name in done else pd.DataFrame() for name in TITLES},
        tests=pd.DataFrame(tests, columns=TEST_COLUMNS),
        paper_tests=pd.DataFrame(tests, columns=TEST_COLUMNS),
        skipped=pd.DataFrame(skipped.items(), columns=["analysis", "reason"]),
        exclusions=exclusions.reset_index(drop=True),
        sentences={name: tuple(outcome.sentences) for name, outcome in done.items()},
        methods=_methods(table, study, run, size),
    )


def _screened(table: pd.DataFrame, keep_outliers: bool, trust_data: bool) -> pd.DataFrame:
    """The table with wild reaches excluded, and without people whose sign is reversed."""
    cleaned = exclude_wild_reaches(table) if table["response"].notna().any() else table
    for stand_in in robot.as_responses(cleaned):
        wild = exclude_wild_reaches(stand_in)
        reason = cleaned["exclusion_reason"].where(cleaned["excluded"], wild["exclusion_reason"])
        excluded = cleaned["excluded"] | wild["excluded"]
        cleaned = cleaned.assign(excluded=excluded, exclusion_reason=reason)
    refused = {} if trust_data else check_sign(cleaned)
    kept = (table if keep_outliers else cleaned)[~table["subject"].isin(refused)]
    if refused:
        note = f"Left out: {listing(refused)} ({next(iter(refused.values()))})."
        kept.attrs["notes"] = [*table.attrs["notes"], note]
    return kept.reset_index(drop=True)


def _methods(table: pd.DataFrame, study: Study, run: Run, size: int) -> tuple[str, ...]:
    measured = study.trials["response"].fillna(study.trials["displacement"])
    sentences = describe_data(table.assign(response=measured), run)
    if (orientation(table) < 0).any():
        sentences.append("People with opposite perturbations were sign-aligned first.")
    if study.has("displacement"):
        sentences.append("Errors were perpendicular displacements at peak speed.")
    if study.is_implied:
        sentences.append(
            "A response was inferred from each displacement, as the perturbation less the "
            "displacement divided by the person's displacement per unit of sudden perturbation."
        )
    return (
        *sentences,
        f"Phases were found from the schedule, and curves were averaged in bins of {size}, or "
        "wider ones where few trials were measured.",
        "ANOVAs used type III sums of squares and the Greenhouse-Geisser correction, and families "
        "of t-tests were corrected by Holm's method, with statsmodels and SciPy. There was no "
        "correction across analyses.",
    )
