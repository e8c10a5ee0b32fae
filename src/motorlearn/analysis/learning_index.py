"""The learning index (Huang & Shadmehr, equation 2) and its tests."""

import numpy as np
import pandas as pd

from motorlearn.analysis import statistics
from motorlearn.analysis.outcome import Outcome, Skipped
from motorlearn.analysis.statistics import Test
from motorlearn.analysis.study import Study
from motorlearn.errors import listing
from motorlearn.trials.gaps import nearest_gap, nominal_gaps

BIN = 32
# A set has one gap if this share of its trials have it. A bin is tested if this share of people do.
MOST = 0.8


def learning_index(study: Study, size: int = BIN) -> Outcome:
    """Per person, set and bin: catch / (catch - field) of the mean errors, never clipped."""
    trials = study.trials
    keys = [trials["subject"], trials["phase"]]
    has_catch = (trials["catch"] & trials["error"].notna()).groupby(keys).transform("any")
    if not has_catch.any():
        raise Skipped("it needs measured catch trials: lone unperturbed ones in a perturbation")
    rows = trials[has_catch]
    rows = rows.assign(
        bin=rows.groupby(["subject", "phase"]).cumcount() // size + 1,
        set=rows.groupby("subject")["phase"].rank(method="dense").astype(int),
        gap=_gap_of_each_set(rows),
        field_error=rows["error"].where(rows["drive"] != 0),
        catch_error=rows["error"].where(rows["catch"]),
    )
    by_bin = rows.groupby(["subject", "group", "set", "gap", "bin"], sort=False, dropna=False)
    table = by_bin[["field_error", "catch_error"]].mean()[by_bin.size() > size / 2].reset_index()
    spread = (table["catch_error"] - table["field_error"]).replace(0, np.nan)
    table["learning_index"] = table["catch_error"] / spread
    if table["learning_index"].isna().all():
        raise Skipped(f"it needs bins of {size} trials with a measured catch trial in them")

    each = table.dropna(subset="learning_index").groupby(["bin", "subject"])["learning_index"]
    means = each.mean().groupby("bin").mean()
    sentence = (
        f"The learning index goes from {means.iloc[0]:.2f} in bin {means.index[0]} to "
        f"{means.iloc[-1]:.2f} in bin {means.index[-1]} (bins of {size} trials)."
    )
    tests = _tests(table)
    return Outcome(table, tests, [sentence, *_gap_sentences(tests)])


def _gap_of_each_set(rows: pd.DataFrame) -> pd.Series:
    """The nominal gap, or NaN in a set whose gaps vary or are unknown."""
    gaps = nominal_gaps(rows["gap_before"])
    if not len(gaps):
        return rows["gap_before"]
    gap = pd.Series(gaps[nearest_gap(rows["gap_before"], gaps)], rows.index)
    keys = [rows["subject"], rows["phase"]]
    usual = gap.mask(rows["gap_before"].isna()).groupby(keys).transform("median")
    return usual.where((gap == usual).groupby(keys).transform("mean") >= MOST)


def _tests(table: pd.DataFrame) -> list[Test]:
    """Gap × bin, with the gap within people and its order between them, where the design allows."""
    first = table.groupby("subject").first()
    gaps = table["gap"].nunique()
    is_within = gaps > 1 and (table.groupby("subject")["gap"].nunique() == gaps).mean() > 0.5
    cells = table.pivot_table("learning_index", "subject", ["gap", "bin"] if is_within else "bin")
    filled = cells.notna().mean().groupby("bin")
    usable = (filled.min() >= MOST) & (filled.size() == filled.size().max())
    cells = cells.loc[:, cells.columns.get_level_values("bin").isin(usable.index[usable])]
    if cells.empty:
        return []
    by_gap = first["gap"].rename("order" if is_within else "gap").dropna()
    between = by_gap if by_gap.nunique() > 1 else first["group"]
    cells = cells[cells.index.isin(between.index)]
    tests = statistics.anova(cells, between)
    if not is_within:
        return tests
    levels = cells.columns.unique("gap")
    longer = cells[levels.max()] - cells[levels.min()]
    paired = [statistics.t_test(f"long - short gap, bin {n}", longer[n]) for n in longer]
    return tests + statistics.holm([test for found in paired for test in found])


def _gap_sentences(tests: list[Test]) -> list[str]:
    named = {test.effect: test for test in tests}
    main, course = named.get("gap"), named.get("gap × bin", named.get("bin × gap"))
    if main is None or course is None:
        return []
    verdict = "depends" if main.holds or course.holds else "is not shown to depend"
    sentences = [f"The learning index {verdict} on the gap (gap: {main}; gap × bin: {course})."]
    for word, sign in (("higher", 1), ("lower", -1)):
        if bins := [t.effect.split()[-1] for t in tests if t.holds and sign * t.estimate > 0]:
            noun = "bins" if len(bins) > 1 else "bin"
            sentences.append(f"With the longest gap it is {word} in {noun} {listing(bins, 12)}.")
    return sentences
