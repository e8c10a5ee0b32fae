"""Single-trial learning: how the next reach changes after an error that could not be foreseen.

Trials are sorted by the error that the experiment imposed, never by the one that was seen. That
one holds the person's own noise, whose return to the mean on the next trial looks like learning.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
import scipy
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from motorlearn.analysis.shared import group_tests, statistics
from motorlearn.analysis.shared.figures import PEOPLE, plots_figure, some_of
from motorlearn.analysis.shared.group_tests import where
from motorlearn.analysis.shared.hypotheses import About, hypothesis, one_each
from motorlearn.analysis.shared.outcome import Analysis, Outcome, Skipped
from motorlearn.analysis.shared.request import Request
from motorlearn.analysis.shared.statistics import TestRow
from motorlearn.analysis.shared.stretches import as_labels
from motorlearn.analysis.shared.study import Study
from motorlearn.analysis.shared.surprises import unforeseen
from motorlearn.errors import InputError, option, unknown_name
from motorlearn.report import canvas, means
from motorlearn.report.canvas import axis_label, joined
from motorlearn.report.inputs import Data, Names, chosen, one_of, source_of
from motorlearn.report.means import Spread, by_person
from motorlearn.result import Result
from motorlearn.trials.design.random_stretches import PREDICTABLE
from motorlearn.trials.design.stated import PERTURBED
from motorlearn.trials.names import matches
from motorlearn.words import in_order, with_unit

# Errors vary around a trial if they change this often within so many trials of it, on either side.
FEWEST_CHANGES, NEIGHBOURS = 4, 15
FEWEST_TRIALS = 20
# A perturbation that has one size on this share of its trials is a lasting one.
MOSTLY = 0.6
# More sizes than this are sorted into bins that are equally full.
MOST_SIZES, BINS, MOST_CONDITIONS = 25, 8, 24
# The weights of the last error in the running means that stand for what earlier errors taught.
RECENCY = (0.5, 0.1)
SIZES = ["target_jump", "error"]
CELL = ["label", *SIZES]
MOST_SENTENCES = 12
MOST_TICKS = 9
MOST_IN_A_HEADLINE = 4
TOWARDS, SLOPE = "change towards", "slope of change on error"


def run(study: Study, asked: Request) -> Outcome:
    """Per person and kind of trial, the mean change. Signs are those of `_signs`."""
    condition = _column(study.table, asked.options.condition)
    rows = _changes(study, condition)
    rows["change"] = rows["raw_change"] - _foretold(rows, _other_errors(study, rows), "raw_change")
    # A label such as a hit depends on the reach. Errors were imposed, so need no such adjustment.
    if has_labels := rows["label"].nunique() > 1:
        back = _foretold(rows, rows[["before", "earlier"]], "change")
        rows["change"] -= back - back.groupby([rows[n] for n in ("subject", *SIZES)]).transform(
            "mean"
        )
    table = rows.groupby(["subject", "group", *CELL], sort=False).agg(
        change=("change", "mean"), n=("change", "size"), raw_change=("raw_change", "mean")
    )
    table = table.reset_index().sort_values(CELL, kind="stable")
    table = table.iloc[
        np.argsort(study.group_of.index.get_indexer(table["subject"]), kind="stable")
    ]
    jump = table["target_jump"].map(lambda size: f"target jump {size:g}" if size else "")
    table["condition"] = (
        (table["label"] + ", " + jump).str.removeprefix(", ").str.removesuffix(", ")
    )
    columns = ["subject", "group", "condition", "error", "change", "n", "target_jump", "raw_change"]

    tests, sentences, slopes = [], [], []
    for group in study.groups:
        if len(own := rows[rows["group"] == group]):
            found, own_sentences, slope = _in_group(own, group, study.unit)
            tests += found
            sentences += own_sentences
            slopes.append(slope)
    across = group_tests.between(
        study, "group in the slope", pd.concat(slopes).reindex(study.group_of.index)
    )
    said = [sentence for _, sentence in sentences]
    if len(said) > MOST_SENTENCES:  # then the slopes come first
        said = [sentence for _, sentence in sorted(sentences, key=lambda pair: not pair[0])]
        said[MOST_SENTENCES:] = ["The other tests of single trials are in tests.csv."]
    said += map(group_tests.sentence, across)
    why = "whose errors were too few or could be foreseen"
    said += group_tests.left_out(
        study, "Single-trial learning", rows.groupby("subject").size(), why
    )
    methods = [
        "Single-trial learning was the change of response by the next visit to the same target, on "
        f"{len(rows):,} trials among errors that varied at random. Trials were sorted by the "
        "imposed error: the clamp's, or else the perturbation less any lasting one."
        + (" Trials with a target jump were kept apart." if rows["target_jump"].any() else "")
    ]
    methods.append(
        "What the errors of other trials added to a change was removed by a regression within each "
        "person, on running means of their effects."
    )
    if not _signs(study).equals(study.trials["sign"]):
        methods.append("Each person had errors of one sign, which counted as positive.")
    if has_labels:
        methods.append(
            "Differences between conditions were adjusted for regression to the mean, by a "
            "regression within each person on the response and the mean of the five before it."
        )
    headlines = [*_headlines(tests, study.unit), *map(group_tests.sentence, across)]
    return Outcome(table[columns], tests + across, said, methods=methods, headlines=headlines)


def _headlines(tests: list[TestRow], unit: str) -> list[str]:
    """The change towards each size of error and of jump; or, of many, the slopes."""
    changes = [test for test in tests if test.effect.startswith(f"{TOWARDS} a")]
    slopes = [test for test in one_each(tests) if test.effect.startswith(SLOPE)]
    lead, shown = TOWARDS, changes
    if slopes and not 0 < len(changes) <= MOST_IN_A_HEADLINE:
        lead, shown, unit = SLOPE, slopes, ""
    word = "towards" if lead == TOWARDS else ""
    places = [((word + t.effect.removeprefix(lead) + where(t.group)).strip(), t) for t in shown]
    subject = "the change of the next response" if lead == TOWARDS else f"the {SLOPE}"
    return [group_tests.summary(f"In single trials, {subject}", places, unit)] if shown else []


def _signs(study: Study) -> pd.Series:
    """Back to the table's own signs; but not where each person had one, and they would cancel."""
    trials = study.trials
    is_counterbalanced = trials["sign"].nunique() > 1 and (trials["drive"] >= 0).all()
    return trials["sign"].abs() if is_counterbalanced else trials["sign"]


def _changes(study: Study, condition: str | None) -> pd.DataFrame:
    trials, sign = study.trials, _signs(study)
    subject, is_normal = trials["subject"], trials["feedback"] == "normal"
    lasting = trials["drive"].where(is_normal & (trials["kind"] == PERTURBED))
    phase = [subject, trials["phase"]]
    usual_size = lasting.groupby(phase).transform("median")
    is_usual = (lasting == usual_size).where(lasting.notna()).astype(float)
    lasting = usual_size.where(is_normal & (is_usual.groupby(phase).transform("mean") > MOSTLY))
    rows = trials[["subject", "group", "trial"]].assign(
        error=(trials["drive"] - lasting.fillna(0)) * sign + 0.0,
        target_jump=trials["target_jump"].fillna(0) * sign + 0.0,
        label=as_labels(study.table[condition]) if condition else "",
    )
    is_seen = trials["feedback"] != "none"
    is_random = _varies_at_random(rows[is_seen]).reindex(rows.index, fill_value=False)

    visits = [subject, trials["target"], trials["after_break"].cumsum()]
    response = trials["response"] * sign
    # Where the error's own trial is not measured, the probe before it stands in.
    is_probe = ~trials["teaches"] & (rows["target_jump"] == 0)
    before = response.fillna(response.where(is_probe).groupby(visits).shift())
    rows["raw_change"] = response.groupby(visits).shift(-1) - before
    usual = before.groupby(visits[:2]).transform("mean")
    earlier = pd.concat([response.groupby(visits).shift(lag) for lag in range(1, 6)], axis=1)
    rows = rows.assign(before=before - usual, earlier=(earlier.mean(axis=1) - usual).fillna(0))
    rows = rows[is_random & rows["raw_change"].notna() & (not study.is_implied)]
    rows = rows[rows.groupby("subject")["error"].transform("size") >= FEWEST_TRIALS]
    rows = unforeseen(rows, rows["error"], response)
    if rows.empty or len(rows[["error", "target_jump"]].drop_duplicates()) < 2:
        raise Skipped(
            f"it needs {FEWEST_TRIALS} errors or target jumps that vary at random, with responses "
            "measured before and after them"
        )
    if (count := rows["label"].nunique()) > MOST_CONDITIONS:
        raise InputError(
            f"The column '{condition}' has {count:,} different values, and conditions may have "
            f"{MOST_CONDITIONS}. Choose a column of labels."
        )
    return rows.assign(**{name: _in_sizes(rows[name]) for name in ("error", "target_jump")})


def _varies_at_random(rows: pd.DataFrame) -> pd.Series:
    subject, sizes = rows["subject"], rows[["error", "target_jump"]]
    changes = (sizes.groupby(subject).diff().fillna(0) != 0).any(axis=1).groupby(subject).cumsum()
    by_person = changes.groupby(subject)
    ahead = by_person.shift(-NEIGHBOURS).fillna(by_person.transform("max")) - changes
    behind = changes - by_person.shift(NEIGHBOURS, fill_value=0)
    varies = (ahead + behind >= FEWEST_CHANGES) & (ahead > 0) & (behind > 0)
    # A ramp, a random walk or an alternation changes often too, but can be foreseen.
    phase = (varies != varies.shift()).cumsum()
    size = sizes.sum(axis=1).where(varies)
    size -= size.groupby([subject, phase]).transform("mean")
    lagged = pd.concat([size * size.groupby(subject).shift(lag) for lag in (1, 2)], axis=1)
    alike = lagged.groupby(subject).sum().abs().max(axis=1) / (size**2).groupby(subject).sum()
    # One verdict for a group, so that chance does not pick among people with like sequences.
    limit = PREDICTABLE + 1 / np.sqrt(size.groupby(subject).count().clip(lower=1))
    excess = subject.map(alike - limit).astype(float).groupby(rows["group"]).transform("median")
    return varies & (excess < 0)


def _in_sizes(values: pd.Series) -> pd.Series:
    values = values.round(6) + 0.0
    if values.nunique() <= MOST_SIZES:
        return values
    # Each size is binned with its opposite, so that the two signs can be compared.
    sizes = values[values != 0].abs()
    means = sizes.groupby(pd.qcut(sizes, BINS // 2, duplicates="drop")).transform("mean")
    return (np.sign(values) * means.map(lambda size: float(f"{size:.3g}"))).fillna(0.0)


def _other_errors(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """What earlier errors taught, which fades during a change; and those before the next visit.

    In a shuffled block, a large error tends to come among small ones, so these do not average out.
    """
    trials = study.trials
    effect = rows.groupby(["group", *SIZES])["raw_change"].transform("mean")
    taught = (effect - effect.groupby(rows["subject"]).transform("mean")).reindex(trials.index)
    taught, visit = taught.fillna(0), trials.groupby(["subject", "target"]).ngroup()
    place = trials.index.to_series()
    between = place.groupby(visit).shift(-1) - place - 1

    def so_far(keys: pd.Series, weight: float) -> pd.Series:
        earlier = taught.groupby(keys).shift(fill_value=0).groupby(keys)
        return earlier.ewm(alpha=weight, adjust=False).mean().droplevel(0).sort_index()

    columns = []
    for weight in RECENCY:
        anywhere = so_far(trials["subject"], weight)
        left = (1 - weight) ** between * ((1 - weight) * anywhere + weight * taught)
        columns += [so_far(visit, weight), anywhere, anywhere.groupby(visit).shift(-1) - left]
    return pd.concat(columns, axis=1, ignore_index=True).loc[rows.index]


def _foretold(rows: pd.DataFrame, covariates: pd.DataFrame, column: str) -> pd.Series:
    """The part of `column` that the covariates foretell, by an ANCOVA within each person."""
    cell, subject = rows.groupby(["subject", *CELL]).ngroup(), rows["subject"]
    within = (covariates - covariates.groupby(cell).transform("mean")).to_numpy()
    unusual = (covariates - covariates.groupby(subject).transform("mean")).to_numpy()
    values, foretold = rows[column].to_numpy(), np.zeros(len(rows))
    for own in rows.groupby("subject").indices.values():
        # Covariates that vary only by rounding have no slope.
        inverse = scipy.linalg.pinv(within[own], atol=1e-6 * np.linalg.norm(unusual[own]) + 1e-12)
        foretold[own] = unusual[own] @ (inverse @ values[own])
    return pd.Series(foretold, rows.index)


def _in_group(
    rows: pd.DataFrame, group: str, unit: str
) -> tuple[list[TestRow], list[tuple[bool, str]], pd.Series]:
    """The tests; their sentences, each with whether it is of a slope; and each person's slope."""
    cell = rows.groupby(CELL).ngroup().rename("cell")
    kinds = rows.groupby(cell)[CELL].first()
    by_cell = rows["change"].groupby([rows["subject"], cell])
    cells = by_cell.mean().unstack("cell")
    part = (rows["change"] - by_cell.transform("mean")) / by_cell.transform("size")
    parts = rows[["subject", "trial"]].assign(cell=cell, part=part)
    effects = {name: (cells, weights, parts) for name, weights in _contrasts(kinds)}
    errors = rows[rows["target_jump"] == 0].rename(columns={"error": "x", "change": "y"})
    slopes, of_slopes = statistics.own_slopes(errors.assign(cell=errors["label"]))
    labels = in_order(slopes.dropna(axis=1, how="all").columns)
    same: dict[str, Hashable] = {}
    for label in labels:
        own = 1.0 * (slopes.columns == label)
        under = f" under {label}" if label else ""
        effects[SLOPE + under] = slopes, own, of_slopes
        sizes = errors["x"][errors["label"] == label].unique()
        if len(sizes) == 2:  # the slope is then the change towards that error, in another unit
            names = SLOPE + under, f"{TOWARDS} an error of {np.abs(sizes).max():g}{under}"
            same |= dict.fromkeys(names, hypothesis([group], SLOPE + under))
        if label != labels[0]:
            name = f"slope under {label} less that under {labels[0] or 'no label'}"
            effects[name] = slopes, own - (slopes.columns == labels[0]), of_slopes
    tests = [t for name, effect in effects.items() for t in statistics.contrast(name, *effect)]
    tests = [replace(test, group=group, hypothesis=same.get(test.effect)) for test in tests]
    for repeated in {t.effect for t in tests} - {t.effect for t in one_each(tests)}:
        del effects[repeated]
    tests = statistics.holm(one_each(tests))
    tested, said = {test.effect: test for test in tests}, []
    for name, (values, weights, _) in effects.items():
        value = (values.loc[:, weights != 0] @ weights[weights != 0]).mean()
        if not np.isfinite(value):
            continue
        own_unit = "" if values is slopes else unit
        text = f"In single trials{where(group)}, the {name} is {with_unit(value, own_unit)}"
        if test := tested.get(name):
            whom = [f"in {test.people} of {len(cells)} people"] if test.people < len(cells) else []
            text = About(f"{text}{test.evidence(own_unit, *whom)}.", test)
        else:
            text += " (not tested)."
        said.append((values is slopes, text))
    return tests, said, slopes.mean(axis=1)


def _contrasts(kinds: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Weights over the kinds of trial, for each effect that they can show."""
    first, *others = labels = in_order(kinds["label"])
    # Where each label has an error of its own, no slope within a label can compare them.
    for label in others if len(kinds) == len(labels) else ():
        weights = 1.0 * (kinds["label"] == label) - (kinds["label"] == first)
        yield f"change under {label} less that under {first or 'no label'}", weights.to_numpy()
    for label in labels:
        under, own = f" under {label}" if label else "", kinds.where(kinds["label"] == label)
        errors = own["error"].where(own["target_jump"] == 0).to_numpy()
        jumps = own["target_jump"].where(own["error"] == 0).to_numpy()
        by_error, by_jump = _towards_each(errors), _towards_each(jumps)
        for what, each in (("an error", by_error), ("a target jump", by_jump)):
            yield from ((f"change towards {what} of {s:g}{under}", w) for s, w in each.items())
        for size in sorted(by_error.keys() & by_jump.keys()):
            name = f"change for an error of {size:g} less that for such a jump{under}"
            yield name, by_error[size] - by_jump[size]
        if len(by_error) > 1:
            small, large = min(by_error), max(by_error)
            name = f"change at {large:g} less that at {small:g}{under}"
            yield name, by_error[large] - by_error[small]
        paired = np.isin(-errors, errors) & (errors != 0)
        if paired.any() and (errors == 0).any():
            weights = 2 * (paired / paired.sum() - (errors == 0))
            yield f"change towards positive less that towards negative errors{under}", weights


def _towards_each(sizes: np.ndarray) -> dict[float, np.ndarray]:
    each = {size: _towards(sizes, size) for size in np.unique(np.abs(sizes[np.isfinite(sizes)]))}
    return {size: weights for size, weights in each.items() if weights.any()}


def _towards(sizes: np.ndarray, size: float) -> np.ndarray:
    """Half the difference between the two signs; or one sign's difference from no error."""
    weights = 1.0 * (sizes == size) - (sizes == -size)
    if np.abs(weights).sum() == 2:
        return weights / 2
    return (weights - weights.sum() * (sizes == 0)) * (sizes == 0).any()


def _column(table: pd.DataFrame, name: str | None) -> str | None:
    if name is not None and not matches(name, table):
        raise InputError(f"{option('condition')}: {unknown_name('column', name, table.columns)}")
    return name and matches(name, table)[0]


def single_trial(
    data: Data,
    *,
    ax: Axes | None = None,
    x: Literal["error", "target_jump"] | None = None,
    conditions: Names = (),
    groups: Names = (),
    order: Names = (),
    spread: Spread = "sem",
    people: bool = True,
    unit: str | None = None,
    colours: Names = (),
    legend: bool = True,
) -> Axes:
    """Draw the change of the next response against the imposed error, or against a target jump.

    Args:
        data: The result of `analyze` or of a study, or its `single_trial.csv`.
        x: "error" has a line for the trials without a target jump; "target_jump" has one for the
            jumps without an error. By default both are drawn, where both vary.
        conditions: The conditions to draw, as the table names them, such as "target jump 4"; or
            "" for the trials without any.
    """
    source = source_of(data, "single_trial", ["subject", "error", "change"], unit)
    table, shown = source.of_groups(groups, order)
    table = table.assign(condition=table.get("condition", ""), jump=table.get("target_jump", 0))
    x = one_of(x, ["error", "target_jump"], "choice", "x") if x else None  # type: ignore[assignment]
    asked = chosen(conditions, table["condition"], "condition", "conditions")
    parts = []
    if x != "target_jump":
        is_shown = table["condition"].isin(asked) if asked else table["jump"] == 0
        parts.append(table[is_shown].assign(x=table["error"], what="error"))
    if x == "target_jump" or not (x or asked):
        own = table["condition"].str.replace(r"(, )?target jump [^ ]+$", "", regex=True)
        jumps = table.assign(x=table["jump"], condition=own, what="target jump")
        parts.append(jumps[(table["error"] == 0) & (own.isin(asked) | (not asked))])
    varying = [own for own in parts if own["x"].nunique() > 1]
    rows = some_of(pd.concat(varying or parts[:1], ignore_index=True))
    whats, labels = list(rows["what"].unique()), in_order(rows["condition"], asked)
    cells = dict(list(rows.groupby(["group", "what", "condition"])))
    tables = {}
    for key in filter(cells.__contains__, product(shown, whats, labels)):
        name = joined(key[0] * (len(shown) > 1), key[1] * (len(whats) > 1), key[2])
        tables[name or "no condition"] = by_person(cells[key], "x", "change")
    ax = canvas.axes_for(ax)
    entries = means.lines(ax, tables, spread, people, colours)
    ax.axvline(0, color="#bbbbbb", linewidth=0.6, zorder=0.8)
    _ticks_at(ax, rows["x"])
    xlabel = axis_label(" or ".join(whats), source.unit)
    ylabel = axis_label("change of response", source.unit)
    return canvas.finish(ax, xlabel, ylabel, entries if legend else {}, source.simulated)


def _ticks_at(ax: Axes, x: pd.Series) -> None:
    """At the sizes that were used, if there is room for them."""
    sizes = np.unique(x)
    if 1 < len(sizes) <= MOST_TICKS and np.diff(sizes).min() > np.ptp(sizes) / 12:
        ax.set_xticks(sizes, [f"{size:g}".replace("-", "−") for size in sizes])


def figure(table: pd.DataFrame, result: Result) -> Figure:
    # Errors that came with a jump are not in the usual plot.
    both = in_order(table["condition"][(table["error"] != 0) & (table["target_jump"] != 0)])
    return plots_figure(single_trial, result, [{}, {"conditions": both}] if both else [{}])


CAPTION = f"The change by the next visit to the same target. {PEOPLE}"
ANALYSIS = Analysis("single_trial", "Single-trial learning", run, figure, CAPTION, "condition")
