"""Compare two curves bin by bin: two groups', or two stretches of the same people's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from motorlearn.analysis.contrasts import PLAIN_METHOD, plain_share, span_exposures
from motorlearn.analysis.shared import clusters, statistics, terms
from motorlearn.analysis.shared.figures import plots_figure, some_of
from motorlearn.analysis.shared.group_tests import lacks, where
from motorlearn.analysis.shared.outcome import Analysis, Outcome, each_test
from motorlearn.analysis.shared.request import Request
from motorlearn.analysis.shared.statistics import LEVEL, TestRow
from motorlearn.analysis.shared.study import Study
from motorlearn.analysis.shared.windows import SERIES, Window, window_at
from motorlearn.conclusion import Caution
from motorlearn.distributions import t_critical
from motorlearn.errors import InputError, listing, unknown_name
from motorlearn.report import canvas
from motorlearn.report.canvas import axis_label
from motorlearn.report.inputs import Data, Names, one_of, source_of, unit_for
from motorlearn.result import Result
from motorlearn.words import counted, with_unit

COLUMNS = ["comparison", "group", "first_trial", "last_trial", "difference", "mass", "p"]
BY_BIN = [*COLUMNS[:5], "lower", "upper", "plain_difference", "p"]


class CurvePair(NamedTuple):
    """What one test compares. `values` and `plain` are (person, bin), and `trials` is by bin."""

    group: str
    values: pd.DataFrame
    trials: pd.DataFrame
    is_first: np.ndarray | None = None
    plain: pd.DataFrame | None = None
    learner: str = ""
    is_turned: bool = False


def run(study: Study, asked: Request) -> Outcome:
    size, seed = asked.options.bin_size or study.cycle_length or 1, asked.options.seed
    texts = asked.options.compare_curves
    comparisons = [(t, curves) for t in texts for curves in _curves(asked, t, size)]
    bins, found, tests, least, cautions = [], [], [], [], []
    for text, curves in comparisons:
        has_values = curves.values.notna().any(axis=1)
        values = curves.values[has_values]
        if not has_values.all():
            lacking = listing(has_values.index[~has_values])
            cautions.append(lacks(f"{text} leaves out {lacking}, who lack those trials."))
        is_first = None if curves.is_first is None else curves.is_first[has_values]
        values = values.loc[:, clusters.testable(values.to_numpy(), is_first)]
        least_p = clusters.least_p(len(values), None if is_first is None else is_first.sum())
        if values.empty or least_p >= LEVEL:
            what = f"curves of {text} were not compared{where(curves.group)}"
            why = f"there are too few people, so that no p could fall below {LEVEL}"
            cautions.append(Caution(f"The {what}: {why}.", f"the {what}"))
            continue
        own, spans, test = _compare(curves._replace(values=values, is_first=is_first), text, seed)
        bins.append(own)
        found.append(spans)
        tests.append(test)
        least.append(least_p)
    tests = statistics.holm(tests)
    sentences = [_sentence(t, spans, study.unit) for t, spans in zip(tests, found, strict=True)]
    cautions += [
        Caution(
            f"With so few people{where(test.group)}, {test.effect} could hardly have passed the "
            f"correction for {len(tests)} comparisons. Its own p is {test.p:.3f}.",
            "some curves have too few people to pass the correction",
        )
        for test, p in zip(tests, least, strict=True)
        if p * len(tests) >= LEVEL and not test.holds
    ]
    methods = _methods([curves for _, curves in comparisons], tests, size, seed) if tests else []
    table, by_bin = (
        pd.concat(x or [pd.DataFrame(columns=c)]) for x, c in ((found, COLUMNS), (bins, BY_BIN))
    )
    more = {"curve_differences": by_bin}
    return Outcome(table, tests, sentences + cautions, None, methods, more, headlines=sentences)


def _methods(compared: list[CurvePair], tests: list[TestRow], size: int, seed: int) -> list[str]:
    method = (
        f"Curves were compared in bins of {counted(size, 'trial')} by a cluster-based permutation "
        "test (Maris & Oostenveld 2007). Neighbouring bins with a two-tailed p below 0.05, by a "
        "paired or Welch's t-test, formed a cluster. Its sum of t was compared with the largest in "
        f"each of {clusters.PERMUTATIONS:,} permutations (seed {seed})."
    )
    if any(curves.is_first is not None for curves in compared):
        method += (
            " For two groups, both the groups and the signs of people's deviations from the common "
            "mean were permuted, and the larger p was taken."
        )
    if any(curves.is_turned for curves in compared):
        method += " A stretch with a perturbation in the opposite direction was reversed first."
    return [method, PLAIN_METHOD] if any(test.plain_learner for test in tests) else [method]


def _curves(asked: Request, text: str, size: int) -> Iterator[CurvePair]:
    study, known = asked.study, asked.known_windows
    what, _, series = text.rpartition(":")
    what, series = (what, series.strip()) if series.strip() in SERIES else (text, "")
    whole = Window("", np.arange(len(study.trials)))
    series = series or whole.series(study)[0]
    if series not in whole.series(study):
        problem = unknown_name("measured series", series, whole.series(study))
        raise InputError(f"The comparison '{text}': {problem}")
    groups = [group for group in study.groups if group]
    names, _, within = what.rpartition(" in ")
    for pair, stretch in ((what, ""), (names, within)):
        if both := terms.two_sides(pair, lambda name: terms.among(name, groups)):
            rows = _stretch(study, known, stretch, strict=True) if stretch else None
            trials = (rows or whole).of(study)
            yield _of_groups(
                study, trials[trials["group"].isin(both)], both, series, size, bool(rows)
            )
            return
    stretches = terms.two_sides(what, partial(_stretch, study, known, strict=False))
    if not stretches:
        exposures = [f"exposure {n + 1}" for n in range(study.trials["exposure"].max())]
        raise terms.not_understood(
            "comparison", what, [*groups, *exposures, *(w.name for w in known)]
        )

    def paired(answers: Study) -> pd.DataFrame:
        first, second = (_binned(w.of(answers), series, size, True, True)[0] for w in stretches)
        return (first - second).reindex(study.group_of.index)

    values, trials = paired(study), _binned(stretches[0].of(study), series, size, True)[1]
    learner = (
        asked.plain_to_show()
        if series == "response" and span_exposures(study, *stretches)
        else None
    )
    expected = paired(learner).where(values.notna()) if learner else None
    is_turned = any(window.of(study)["direction"].sum() < 0 for window in stretches)
    for group in study.groups:
        own = values[study.group_of == group]
        yield CurvePair(
            group, own, trials, None, expected, learner.learner if learner else "", is_turned
        )


def _stretch(study: Study, known: list[Window], text: str, strict: bool) -> Window | None:
    by_name = {window.name: window for window in known}
    if name := terms.among(text, by_name):
        return by_name[name]
    try:
        # A lone number is a mistyped group or exposure, and never a curve.
        return None if text.isdigit() else window_at(study, text, text)
    except InputError:
        if strict:
            raise
        return None


def _of_groups(
    study: Study,
    trials: pd.DataFrame,
    groups: tuple[str, str],
    series: str,
    size: int,
    is_part: bool,
) -> CurvePair:
    values, spans = _binned(trials, series, size, is_part)
    group = study.group_of[study.group_of.isin(groups)]
    return CurvePair("", values.reindex(group.index), spans, (group == groups[0]).to_numpy())


def _binned(
    trials: pd.DataFrame, series: str, size: int, is_part: bool, turned: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Means as (person, bin), and each bin's usual trials. A part counts from its own start."""
    number, values = trials["trial"], trials[series]
    start = number.groupby(trials["subject"]).transform("min") if is_part else number.min()
    if turned:  # so that an exposure in the opposite direction is learned upward too
        way = np.sign(trials["direction"].groupby(trials["subject"]).transform("sum"))
        values = values * way.replace(0, 1)
    keys = [trials["subject"], ((number - start) // size).rename("bin")]
    ends = number.groupby(keys).agg(first_trial="min", last_trial="max")
    spans = ends.groupby("bin").quantile(0.5, interpolation="lower").astype(int)
    return values.groupby(keys).mean().unstack("bin"), spans


def _compare(curves: CurvePair, text: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, TestRow]:
    """A row per bin, a row per cluster, and the test of the largest cluster."""
    values = curves.values
    found = clusters.cluster_test(values.to_numpy(), curves.is_first, seed)
    margin = found.se * t_critical(LEVEL / 2, found.df)
    bins = curves.trials.loc[values.columns].assign(
        comparison=text,
        group=curves.group,
        difference=found.difference,
        lower=found.difference - margin,
        upper=found.difference + margin,
        plain_difference=np.nan if curves.plain is None else curves.plain.loc[values.index].mean(),
        p=np.nan,
    )[BY_BIN]
    rows = []
    for span, mass, p in zip(found.spans, found.masses, found.p, strict=True):
        bins.loc[bins.index[span], "p"] = p
        own = bins.iloc[span]
        ends = own["first_trial"].min(), own["last_trial"].max()
        rows.append((text, curves.group, *ends, own["difference"].mean(), mass, p))
    # Without a cluster, the estimate is that of the whole stretch.
    largest = np.abs(found.masses).argmax() if rows else None
    own = bins if largest is None else bins.iloc[found.spans[largest]]
    mass, p = (0.0, 1.0) if largest is None else (found.masses[largest], found.p[largest])
    test = TestRow(text, statistics.CLUSTER, len(values), mass, np.nan, p, p, np.nan, "")
    test = replace(
        test,
        estimate=own["difference"].mean(),
        group=curves.group,
        trials=f"{own['first_trial'].min()} to {own['last_trial'].max()}",
        plain_estimate=own["plain_difference"].mean(),
        plain_learner=curves.learner,
        limit=bins[["lower", "upper"]].abs().max().max(),
    )
    return bins, pd.DataFrame(rows, columns=COLUMNS), test


def _sentence(test: TestRow, found: pd.DataFrame, unit: str) -> str:
    lead = f"The curves of {test.effect}{where(test.group)}"
    if not test.holds:
        return f"{lead} are not shown to differ{test.evidence(unit, of='a difference in any bin')}."
    clear = found[found["p"] < LEVEL]
    spans = listing(
        f"{row.first_trial} to {row.last_trial} (by {with_unit(row.difference, unit)})"
        for row in clear.itertuples()
    )
    where_plain = f"trials {test.trials}" if len(clear) > 1 else "the same trials"
    plain = plain_share(test, unit, where_plain)
    return f"{lead} differ ({test}), around trials {spans}{plain}."


def curve_difference(
    data: Data,
    *,
    ax: Axes | None = None,
    comparison: str | None = None,
    groups: Names = (),
    order: Names = (),
    unit: str | None = None,
    colours: Names = (),
    legend: bool = True,
) -> Axes:
    """Draw the difference between two curves with its 95% band, and a bar under each clear cluster.

    A cluster is clear if its p is below 0.05, which is corrected for the bins of its own test.

    Args:
        data: The result of `analyze` or of a study, or its `curve_differences.csv`.
        comparison: One of those given to `compare_curves`; by default the first.
    """
    columns = ["comparison", "first_trial", "last_trial", "difference", "lower", "upper", "p"]
    source = source_of(data, "curve_differences", columns, unit)
    comparison = one_of(comparison, source.table["comparison"].unique(), "comparison")
    table, shown = source.of_groups(groups, order)
    table = some_of(table[table["comparison"] == comparison])
    shown = [group for group in shown if (table["group"] == group).any()]
    ax = canvas.axes_for(ax)
    entries: dict[str, Artist] = {}
    extras: dict[str, Artist] = {}
    low, high = min(table["lower"].min(), 0), max(table["upper"].max(), 0)
    for index, hue in enumerate(canvas.palette(len(shown), colours)):
        rows = table[table["group"] == shown[index]]
        x = (rows["first_trial"] + rows["last_trial"]) / 2
        ax.fill_between(x, rows["lower"], rows["upper"], color=hue, alpha=0.22, linewidth=0)
        (entries[shown[index]],) = ax.plot(x, rows["difference"], color=hue, linewidth=1.1)
        if "plain_difference" in rows and (plain := rows["plain_difference"]).notna().any():
            (extras["plain learner"],) = ax.plot(x, plain, ":", color=hue, linewidth=1.1)
        is_clear = rows["p"] < 0.05
        runs = rows[is_clear].groupby((rows["p"] != rows["p"].shift()).cumsum())
        for _, run in runs:
            ends = run["first_trial"].min() - 0.5, run["last_trial"].max() + 0.5
            y = [low - 0.04 * (index + 1) * (high - low)] * 2
            (bar,) = ax.plot(ends, y, color=hue, linewidth=3, solid_capstyle="butt")
            extras["cluster, p < 0.05"] = bar
    canvas.zero_line(ax)
    ylabel = axis_label("difference", unit_for([comparison], source, unit))
    entries = entries | extras if legend else {}
    return canvas.finish(ax, "Trial", f"{ylabel}\n{comparison}", entries, source.simulated)


def figure(table: pd.DataFrame, result: Result) -> Figure:
    each = [{"comparison": text} for text in table["comparison"].unique()]
    return plots_figure(curve_difference, result, each)


ANALYSIS = Analysis(
    "clusters",
    "Where the curves differ",
    run,
    figure,
    "The difference in each bin, with its 95% band. A bar marks a cluster whose own p is below "
    "0.05, before any correction for other comparisons. A cluster shows that the curves differ, "
    "but not exactly where the difference begins or ends.",
    asked_by="compare_curves",
    is_usual=False,
    tables=("clusters", "curve_differences"),
    questions=lambda tests, _: each_test(tests, of_groups=False),  # their texts name any groups
)
