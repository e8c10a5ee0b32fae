"""Forgetting as it was measured: the drop across each wait or break, against its length."""

from dataclasses import replace

import numpy as np
import pandas as pd

from motorlearn.analysis import group_tests, levels, statistics
from motorlearn.analysis.group_tests import where
from motorlearn.analysis.outcome import Outcome, Skipped
from motorlearn.analysis.residuals import foretold
from motorlearn.analysis.statistics import TestRow
from motorlearn.analysis.study import Plain, Study
from motorlearn.results.result import with_unit
from motorlearn.trials.gaps import nearest_gap, nominal_gaps

# A wait is a gap of this many times the person's median, and of at least so many seconds.
TIMES_USUAL, SHORTEST = 3, 10
# Waits count as of one length within this ratio of it.
ALIKE = 1.5
MOST_SENTENCES = 6
SLOPE = "drop per doubling of the wait"


def forgetting(study: Study, plain: Plain) -> Outcome:
    """A row per wait. Only the first trial after it counts, since the second has learned again."""
    trials = study.trials
    gap, subject = trials["gap_before"], trials["subject"]
    is_wait = gap >= np.maximum(TIMES_USUAL * gap.groupby(subject).transform("median"), SHORTEST)
    drops = _drops(study)
    table = drops[is_wait].dropna(subset="drop")
    if table.empty:
        raise Skipped(
            f"it needs a gap of {SHORTEST} s and {TIMES_USUAL} times the usual one, between two "
            "measured trials of one kind, while people are adapted"
        )
    learner = plain("ignores time")
    curve = learner.trials["response"]
    is_usual = drops["drop"].notna() & ~is_wait
    expected = curve + foretold(trials, trials["response"] - curve, is_usual)
    plain_drop = table["before"] - expected * table.pop("way")
    table = trials.loc[table.index, ["subject", "group", "trial"]].assign(
        gap=gap, wait=_lengths(gap[table.index]), **table, plain_drop=plain_drop
    )
    table["corrected"] = table["drop"] - table["plain_drop"]
    raw = _tests(study, table, "drop")
    tests = statistics.judged(
        statistics.holm(_tests(study, table, "corrected")), learner.learner, raw
    )
    # A plain learner that misses the curve could make a drop of its own, so both tests must hold.
    raw_p = {(test.group, test.effect): test.p for test in raw}
    tests = [
        replace(t, p_corrected=max(t.p_corrected, raw_p.get((t.group, t.effect), 1))) for t in tests
    ]
    tested = {(test.group, test.effect): test for test in tests}
    each = table.groupby(["group", "wait", "subject"])[["before", "after"]].mean()
    means = each.groupby(["group", "wait"]).mean()
    commonest = table.groupby(["group", "wait"]).size().nlargest(MOST_SENTENCES).sort_index()
    sentences = [
        _sentence(group, wait, means.loc[group, wait], tested.get((group, _name(wait))), study.unit)
        for group, wait in commonest.index
    ]
    sentences += [
        f"The drop{where(test.group)} {test.trend} with the length of the wait: "
        f"{with_unit(test.estimate, study.unit)} per doubling ({test.interval}; {test})."
        for test in tests
        if test.effect == SLOPE
    ][:MOST_SENTENCES]
    why = "who have no wait between two measured trials"
    sentences += group_tests.left_out(study, "Forgetting", table.groupby("subject").size(), why)
    method = (
        f"Forgetting was the drop from the last response at a target to the first after a wait, in "
        f"{len(table):,} waits of at least {SHORTEST} s and {TIMES_USUAL} times the person's usual "
        f"gap. It was tested less the drop to the response that a {learner.learner} learner "
        "foretold, with an autoregression of the person's residuals on trials without a wait. The "
        "raw drop had to differ from 0 too."
    )
    return Outcome(table, tests, sentences, raw, [method])


def _drops(study: Study) -> pd.DataFrame:
    """Per trial, in the direction of its exposure; empty unless both trials lie in that one."""
    trials, exposure = study.trials, study.lasting_exposure
    keys = [trials["subject"], exposure]
    way = np.sign(trials["direction"].groupby(keys).transform("sum")).where(exposure > 0)
    # Probes far from the trained target have little to lose.
    is_trained = (trials["direction"] != 0).groupby([*keys, trials["target"]]).transform("any")
    after = trials["response"].where(is_trained) * way
    visits = trials[["feedback"]].assign(after=after)[~trials["is_direct"]]
    last = visits.groupby([*keys, trials["target"]]).shift().reindex(trials.index)
    # A reach with a cursor may differ from one without, however short the wait between them.
    before = last["after"].where(last["feedback"] == trials["feedback"])
    return pd.DataFrame({"before": before, "after": after, "drop": before - after, "way": way})


def _lengths(gaps: pd.Series) -> pd.Series:
    """The nominal length of each wait. Rare ones get a length of their own, and are not lost."""
    lengths = pd.Series(np.nan, gaps.index)
    while len(left := gaps[lengths.isna()]):
        kinds = nominal_gaps(left)
        nearest = pd.Series(kinds[nearest_gap(left, kinds)], left.index)
        is_near = np.abs(np.log(nearest / left)) < np.log(ALIKE)
        lengths[left.index] = (
            nearest.where(is_near) if is_near.any() else left.where(left == left.min())
        )
    return lengths.map(lambda seconds: float(f"{seconds:.2g}"))


def _name(wait: float) -> str:
    return f"drop across {wait:,.0f} s"


def _tests(study: Study, table: pd.DataFrame, column: str) -> list[TestRow]:
    """The raw drops are tested over people, as papers do; the corrected ones over trials too."""
    table, tests = table.dropna(subset=column), []
    for group in study.groups:
        rows = table[table["group"] == group]
        by_cell = rows.groupby(["subject", "wait"])[column]
        cells = by_cell.mean().unstack("wait")
        part = (rows[column] - by_cell.transform("mean")) / by_cell.transform("size")
        parts = rows[["subject", "trial", "wait"]].assign(part=part) if column != "drop" else None
        for wait in cells:
            found = statistics.contrast(_name(wait), cells, 1.0 * (cells.columns == wait), parts)
            trials = levels.usual(rows["trial"][rows["wait"] == wait].map("{:.0f}".format))
            tests += [replace(test, group=group, trials=trials) for test in found]
    doublings = table.assign(x=np.log2(table["wait"]), y=table[column], cell=0)
    slopes = statistics.own_slopes(doublings)[0].mean(axis=1).reindex(study.group_of.index)
    return tests + group_tests.in_each(study, SLOPE, slopes)


def _sentence(group: str, wait: float, means: pd.Series, test: TestRow | None, unit: str) -> str:
    before, after = (with_unit(mean, unit) for mean in means)
    lead = f"Across waits of about {wait:,.0f} s{where(group)}, the response goes from {before} "
    lead += f"to {after}"
    if test is None:
        return f"{lead} ({levels.NO_TEST})."
    verdict = "People forget" if test.holds and test.estimate > 0 else "No forgetting is shown"
    return (
        f"{lead}. {verdict}: the drop beyond that of a {test.judged_against} learner is "
        f"{with_unit(test.estimate, unit)} ({test.interval}; {test}; {test.people} people)."
    )
