"""The report of the model-free analyses."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from motorlearn.report import analysis_figures as figures
from motorlearn.report.curve_figures import group_panels
from motorlearn.report.page import Folded, Page, Part, Picture, Table
from motorlearn.report.plots import analyses
from motorlearn.report.plots.canvas import axis_label, palette, share_legend
from motorlearn.report.plots.curves import curves
from motorlearn.results.analysis import TITLES, AnalysisResult, statistic_name
from motorlearn.results.result import counted
from motorlearn.results.text import in_order

PEOPLE = "Small dots are people, and large ones their mean with its standard error."
# Measures that share an axis.
SERIES = (
    ("response", "direct", "aim"),
    ("response - aim", "response - direct"),
    ("displacement", "displacement on catch trials"),
    ("channel force",),
)
ASKED = "contrasts", "correlations", "compare_curves"
MOST_WINDOWS, MOST_TESTS = 12, 12
PLAIN = "The plain learner lacks the effect, and had the very same trials."
RAW = (
    "These are the tests that papers usually report. They compare raw values with zero, so an "
    "unfinished washout, a shared order of trials or shared noise can pass for an effect. No "
    "finding above rests on them alone."
)
CAPTIONS = {
    "windows": f"The mean in each window, less a baseline only if the methods say so. {PEOPLE}",
    "correlation": "Each dot is one person, and each line a group's least-squares fit.",
    "clusters": "The difference in each bin, with its 95% band. A bar marks a cluster whose own p "
    "is below 0.05, before any correction for other comparisons. A cluster shows that the curves "
    "differ, but not exactly where the difference begins or ends.",
    "explicit_implicit": "The response and its parts, in the window where it is largest. The aim "
    "measures the explicit part and direct trials the implicit one; each difference estimates the "
    f"other part. {PEOPLE}",
    "single_trial": "The change by the next visit to the same target, with the table's own signs. "
    + PEOPLE,
    "generalisation": "Means with standard errors over people. The angle is positive on the side "
    "to which the hand was adapted.",
    "forgetting": f"The last response before a wait, less the first after it. {PEOPLE} {PLAIN}",
    "spontaneous_recovery": "The first two probes, and probes 11 to 50. A single memory can only "
    "fade towards zero, so recovery is how far the later level lies above both zero and the "
    f"start. {PEOPLE} {PLAIN}",
    "savings": f"The change over the first trials, as a share of the first error. {PEOPLE} {PLAIN}",
    "after_effect": "The first three trials without the perturbation, or one per trained target. "
    + PEOPLE,
    "overnight": f"The last trials before a night, and the first after it. {PEOPLE} {PLAIN}",
    "learning_index": "The index is catch / (catch − field) of the mean errors, with standard "
    "errors over people. Catch trials unlearn, which holds it to the share of field trials.",
    "triplets": "The change between two probes per unit of the error between them, with standard "
    "errors over people.",
    "sensitivity": "The change by the next visit to a target per unit of unforeseen perturbation, "
    "with 95% intervals. Growing uncertainty predicts a rise with the gap before, and an error "
    f"trace a rise with the gap after. {PLAIN}",
    "fatigue": "A tired arm would be slower after short gaps. Bars are standard errors.",
    "time_constants": "Exponentials with a free offset. A time constant is not identified if a "
    "step or a straight line fits about as well.",
}


def page(result: AnalysisResult) -> Page:
    sections: dict[str, Iterable[Part]] = {"Curves": _curves(result)}
    sections |= {TITLES[name]: _analysis(result, name) for name in result.sentences}
    if len(result.skipped):
        skipped = result.skipped.assign(analysis=result.skipped["analysis"].map(TITLES))
        sections["Skipped"] = [Table(skipped)]
    excluded = Folded(f"{len(result.exclusions):,} excluded trials", [Table(result.exclusions)])
    sections["Methods"] = [" ".join(result.methods), *[excluded] * (len(result.exclusions) > 0)]
    return Page("What do these data show?", sections)


def _curves(result: AnalysisResult) -> Iterator[Part]:
    table = result.curves.dropna(subset="mean")
    groups = in_order(table["group"], result.run.options.get("group_order", ()))
    kinds = [own for names in SERIES if (own := [n for n in names if (table["series"] == n).any()])]
    if len(groups) > 1:  # colour is needed for the groups, so each measure has its own panel
        kinds = [[name] for names in kinds for name in names]
    yield Picture(
        "curves",
        figures.plots_figure(curves, result, [{"series": names} for names in kinds], 1),
        "Binned means over people, with bands of one standard error. Where people had opposite "
        "perturbations, their signs are aligned first. Probe trials are channels, or have no "
        "feedback.",
    )
    if len(groups) > 1:
        yield Folded("Each group on its own", _each_group(result, groups, kinds[0][0]))
    by_exposure = result.exposure_curves
    if len(by_exposure):
        rows = by_exposure[by_exposure["series"].isin(kinds[0]) & by_exposure["mean"].notna()]
        each = [
            {"by": "exposure", "series": own["series"].unique(), "groups": [group], "title": group}
            for group in groups
            if (own := rows[rows["group"] == group])["exposure"].nunique() > 1
        ]
        if each:
            caption = "Each exposure from its own first trial, turned so that learning is upward."
            yield Picture("exposures", figures.plots_figure(curves, result, each), caption)
    yield Folded("The phases that were found in each person's schedule", [Table(result.phases)])


def _each_group(result: AnalysisResult, groups: list[str], series: str) -> Iterator[Part]:
    rows = result.curves[result.curves["series"] == series].dropna(subset="mean")
    groups = [group for group in groups if (rows["group"] == group).any()]
    figure, axes = group_panels(len(groups), sharey=True)
    for ax, group, hue in zip(axes, groups, palette(len(groups)), strict=True):
        look: dict[str, Any] = {"spread": "ci", "colours": [hue], "perturbation": False}
        curves(result, ax=ax, groups=[group], series=series, **look)
        ax.set_title(group)
    share_legend(figure)
    yield Picture("curves-by-group", figure, "Means with 95% bands, and each group's own phases.")


def _analysis(result: AnalysisResult, name: str) -> Iterator[Part]:
    table = getattr(result, name, None)
    yield " ".join(result.sentences[name])
    if name in CAPTIONS and (figure := _figure(result, name)):
        yield Picture(name.replace("_", "-"), figure, CAPTIONS[name])
    tests = result.tests[result.tests["analysis"] == name]
    # Of a long table, only the tests that were asked for and those over all groups stay in view.
    asked = [text for key in ASKED for text in result.run.options.get(key, ())]
    is_main = tests["df_effect"].notna() | tests["effect"].isin(asked) | (len(tests) <= MOST_TESTS)
    if is_main.any():
        yield Table(_readable(tests[is_main]))
    if not is_main.all():
        label = counted((~is_main).sum(), "follow-up test" if is_main.any() else "test")
        yield Folded(f"{label}, as in tests.csv", [Table(_readable(tests[~is_main]))])
    raw = result.paper_tests[result.paper_tests["analysis"] == name]
    shared = ["effect", "group", "test", "p_corrected"]
    if len(raw) and raw[shared].to_numpy().tolist() != tests[shared].to_numpy().tolist():
        label = "The usual tests of the raw values, as in paper_tests.csv"
        yield Folded(label, [Table(_readable(raw), RAW)])
    if table is not None:
        yield Folded(f"The values, as in {name}.csv", [Table(table)])


def _figure(result: AnalysisResult, name: str) -> Figure | None:
    table = getattr(result, "curve_differences" if name == "clusters" else name)
    if table.empty:
        return None
    order = result.run.options.get("group_order", ())
    level = axis_label("response - baseline", result.run.unit)
    each: list[dict[str, Any]]
    match name:
        case "windows":
            each = [
                {"series": series, "windows": names[first : first + MOST_WINDOWS]}
                for series, rows in table.dropna(subset="value").groupby("series", sort=False)
                for names in [list(rows["window"].unique())]
                for first in range(0, len(names), MOST_WINDOWS)
            ]
            is_wide = table["group"].nunique() * table["window"].nunique() > 6
            return figures.plots_figure(
                analyses.windows, result, each, 1 if is_wide else max(2, min(3, len(each)))
            )
        case "correlation":
            each = [{name: text} for text in table.dropna(subset=["x", "y"])[name].unique()]
            return figures.plots_figure(analyses.correlation, result, each) if each else None
        case "clusters":
            each = [{"comparison": text} for text in table["comparison"].unique()]
            return figures.plots_figure(analyses.curve_difference, result, each)
        case "explicit_implicit":
            window = table.groupby("window")["total"].mean().abs().idxmax()
            has_both = table["excess"][table["window"] == window].notna().any()
            each = [{}, *[{"scatter": True}] * bool(has_both)]
            return figures.plots_figure(analyses.explicit_implicit, result, each)
        case "single_trial":
            # Errors that came with a jump are not in the usual plot.
            both = table["condition"][(table["error"] != 0) & (table["target_jump"] != 0)]
            each = [{}, *[{"conditions": in_order(both)}] * (len(both) > 0)]
            return figures.plots_figure(analyses.single_trial, result, each)
        case "generalisation":
            return figures.plots_figure(analyses.generalisation, result)
        case "forgetting":
            each = [{}, *[{"levels": True}] * (table["wait"].nunique() <= 3)]
            return figures.plots_figure(analyses.forgetting, result, each)
        case "spontaneous_recovery":
            return figures.people_figure(table, {"start": "start", "later": "later"}, level, order)
        case "savings":
            columns = {"learning": "first time", "relearning": "second time"}
            return figures.people_figure(table, columns, "Early learning", order)
        case "after_effect":
            return figures.after_effect_figure(table, level, order)
        case "overnight":
            return figures.people_figure(
                table, {"evening": "before", "morning": "after"}, level, order
            )
        case "learning_index":
            return figures.learning_index_figure(table, order)
        case "triplets":
            label = f"Sensitivity ({table['unit'].iloc[0].replace('of the', 'share of the')})"
            if table["gap"].nunique() < 2:
                return figures.people_figure(table, {"sensitivity": "all triplets"}, label, order)
            return figures.by_gap_figure(
                table, "sensitivity", "Gap after the error (s)", label, order
            )
        case "sensitivity":
            return figures.sensitivity_figure(table)
        case "fatigue":
            labels = "Gap before the trial (s)", "Peak velocity to the target, adjusted"
            return figures.by_gap_figure(table, "adjusted_velocity", *labels, order)
    return figures.time_constants_figure(table)


def _readable(tests: pd.DataFrame) -> pd.DataFrame:
    def statistic(test: pd.Series) -> str:
        return f"{statistic_name(test['df_effect'], test['df'])} = {test['statistic']:.2f}"

    def interval(test: pd.Series) -> str:
        text = "{estimate:.3g} [{lower:.3g}, {upper:.3g}]".format(**test.to_dict())
        text = text.replace("inf]", "∞)").removesuffix(" [nan, nan]")
        return "" if pd.isna(test["estimate"]) else text

    def effect_size(test: pd.Series) -> str:
        text = "{effect_size_name} {effect_size:.2f}"
        if pd.notna(test.get("effect_size_lower")):
            text += " [{effect_size_lower:.2f}, {effect_size_upper:.2f}]"
        return "" if pd.isna(test["effect_size"]) else text.format(**test.to_dict())

    is_judged = (tests.get("judged_against", pd.Series(["zero"])) != "zero").any()
    against = {"judged against": "judged_against", "raw": "raw_estimate"} if is_judged else {}
    if "plain_estimate" in tests and tests["plain_estimate"].notna().any():
        against["a plain learner gives"] = "plain_estimate"
    return pd.DataFrame(
        {
            "effect": tests["effect"] + tests["group"].map(lambda g: f" in {g}" if g else ""),
            "test": tests["test"],
            **{label: tests[column] for label, column in against.items()},
            "estimate [95%]": tests.apply(interval, axis=1),
            "statistic": tests.apply(statistic, axis=1),
            "p": tests["p"].map("{:.2g}".format),
            "corrected p": tests["p_corrected"].map("{:.2g}".format),
            "effect size [95%]": tests.apply(effect_size, axis=1),
        }
    )
