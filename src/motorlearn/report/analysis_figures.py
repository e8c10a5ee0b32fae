"""Figures of the model-free analyses."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from motorlearn.report.curve_figures import MOST_GROUPS, PHASES
from motorlearn.report.style import COLOURS, DATA, legend_above, line_style, log_scale, panels

PANELS = {
    "Response": ["response", "direct"],
    "Displacement": ["displacement", "displacement on catch trials"],
    "Channel force": ["channel force"],
}
LEGENDS = {"direct": "direct trials", "displacement on catch trials": "catch trials"}
PLAIN: dict[str, Any] = {
    "marker": "D",
    "markersize": 5,
    "markerfacecolor": "none",
    "linestyle": ":",
}
SHADES = {
    "perturbed": ("perturbed", PHASES["perturbed"]),
    "mixed": ("changing perturbation", "#f3e6f0"),
    "probe": ("channel or no feedback", PHASES["clamp"]),
}


def curves_figure(curves: pd.DataFrame) -> Figure:
    """A panel per group and kind of measure, since their schedules may differ."""
    groups = list(curves.groupby("group"))[:MOST_GROUPS]
    shown = [
        (group, rows, label, names)
        for label, names in PANELS.items()
        for group, rows in groups
        if rows["series"].isin(names).any()
    ]
    figure, axes = panels(len(shown), 1, 3.2 if len(shown) == 1 else 1.9)
    for ax, (group, rows, label, names) in zip(axes, shown, strict=True):
        series = dict(list(rows.groupby("series")))
        _shade(ax, rows.drop_duplicates("bin").sort_values("bin"))
        for index, name in enumerate(names):
            if name not in series:
                continue
            bins = series[name].dropna(subset="mean")
            middle, colour = (bins["first_trial"] + bins["last_trial"]) / 2, COLOURS[index]
            enough = bins["people"] >= max(3, bins["people"].max() / 2)
            ends = (bins[end].where(enough) for end in ("lower", "upper"))
            ax.vlines(middle, *ends, color=colour, alpha=0.35, linewidth=1)
            legend = LEGENDS.get(name, "mean, 95% interval")
            ax.plot(middle, bins["mean"], ".", color=colour, markersize=4, label=legend)
        if label == "Response" and "perturbation" in series:
            push = series["perturbation"]
            spans = push["first_trial"] - 0.5, push["last_trial"] + 0.5
            ax.hlines(push["mean"], *spans, DATA, linewidth=1, label="perturbation or clamp")
        ax.axhline(0, color="#bbbbbb", linewidth=0.6, zorder=0.5)
        ax.set(title=group, ylabel=label)
    axes[-1].set_xlabel("Trial")
    legend_above(figure, axes)
    return figure


def _shade(axes: Axes, bins: pd.DataFrame) -> None:
    runs = bins.groupby((bins["kind"] != bins["kind"].shift()).cumsum())
    spans = runs.agg({"kind": "first", "first_trial": "min", "last_trial": "max"})
    for kind, first, last in spans[spans["kind"].isin(SHADES)].itertuples(index=False):
        label, colour = SHADES[kind]
        axes.axvspan(first - 0.5, last + 0.5, facecolor=colour, label=label, zorder=0)
    axes.set_xlim(spans["first_trial"].min() - 0.5, spans["last_trial"].max() + 0.5)


def people_figure(table: pd.DataFrame, columns: dict[str, str], ylabel: str) -> Figure:
    """Each person's values, joined across `columns`, with the mean; a panel per group."""
    groups = list(table.groupby("group"))[:MOST_GROUPS]
    figure, axes = panels(len(groups), 4, 2.4, sharey=True)
    plain = [f"plain_{column}" for column in columns]
    for ax, (group, rows) in zip(axes, groups, strict=True):
        values = rows.groupby("subject")[list(columns)].mean()
        place = np.arange(len(columns))
        aside = np.linspace(-0.08, 0.08, len(values) + 2)[1:-1]
        ax.plot(place[:, None] + aside, values.T, ".-", color="#aaaaaa", linewidth=0.6, ms=4)
        mean = values.mean()
        ax.errorbar(place, mean, values.sem(), marker="o", capsize=3, zorder=3, label="people")
        if set(plain) <= set(rows):
            expected = rows.groupby("subject")[plain].mean().mean()
            ax.plot(place, expected, color=COLOURS[1], zorder=4, label="plain learner", **PLAIN)
        ax.axhline(0, color="black", linewidth=0.6)
        ax.set_xticks(place, list(columns.values()))
        ax.set(title=group, xlim=(-0.8, len(columns) - 0.2))
    for ax in axes[::4]:
        ax.set_ylabel(ylabel)
    if set(plain) <= set(table):
        legend_above(figure, axes)
    return figure


def after_effect_figure(table: pd.DataFrame, ylabel: str) -> Figure:
    """A panel per after-effect, with its groups side by side."""
    shown = list(table.groupby(["exposure", "series"]))[:MOST_GROUPS]
    groups = list(table["group"].unique())
    figure, axes = panels(len(shown), 1 if len(groups) > 4 else 3, 2.4, sharey=True)
    for ax, ((_, series), own) in zip(axes, shown, strict=True):
        for group, values in own.groupby("group")["after_effect"]:
            place, aside = groups.index(group), np.linspace(-0.15, 0.15, len(values) + 2)[1:-1]
            ax.plot(place + aside, values, ".", color="#aaaaaa", ms=4)
            ax.errorbar(place, values.mean(), values.sem(), fmt="C0o", capsize=3, zorder=3)
        ax.axhline(0, color="black", linewidth=0.6)
        ax.set_xticks(range(len(groups)), groups)
        kind = "Direct trials" if series == "direct" else "Trials"
        title = f"{kind} {own['trials'].mode().iloc[0]}"
        title += " (most often)" * (own["trials"].nunique() > 1)
        ax.set(title=title, xlim=(-0.8, len(groups) - 0.2))
    axes[0].set_ylabel(ylabel)
    return figure


def draw_means(axes: Axes, table: pd.DataFrame, x: str, y: str, **style: Any) -> None:
    """The mean over people of `y` at each `x`, with its standard error, and a plain learner's."""
    over = table.groupby([x, "subject"])[y].mean().groupby(x).agg(["mean", "sem"])
    axes.errorbar(over.index, over["mean"], over["sem"], marker="o", ms=4, capsize=2, **style)
    if f"plain_{y}" in table:
        plain = table.groupby([x, "subject"])[f"plain_{y}"].mean().groupby(x).mean()
        label = f"plain learner, {style['label']}".removesuffix(", everyone")
        axes.plot(plain, color=style["color"], linewidth=0.8, label=label, **PLAIN)


def learning_index_figure(table: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, 1, 2.8)
    by_gap = table["gap"].nunique() > 1
    for index, (name, rows) in enumerate(list(table.groupby("gap" if by_gap else "group"))[:7]):
        label = f"gaps of {name:.3g} s" if by_gap else name or "everyone"
        draw_means(ax, rows, "bin", "learning_index", label=label, **line_style(index))
    ax.set(xlabel="Bin", ylabel="Learning index")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(figure, [ax])
    return figure


def by_gap_figure(table: pd.DataFrame, column: str, xlabel: str, ylabel: str) -> Figure:
    figure, (ax,) = panels(1, 1, 2.6)
    groups = list(table.groupby("group"))[:7]
    for index, (name, rows) in enumerate(groups):
        draw_means(ax, rows, "gap", column, label=name or "everyone", **line_style(index))
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(0, None))
    if len(groups) > 1 or f"plain_{column}" in table:
        legend_above(figure, [ax])
    return figure


def sensitivity_figure(table: pd.DataFrame) -> Figure:
    sides = list(table.groupby("side", sort=False))
    figure, axes = panels(len(sides), 2, 2.6, sharey=True)
    for ax, (side, rows) in zip(axes, sides, strict=True):
        margin = rows["upper"] - rows["sensitivity"]
        gaps = rows["gap"]
        ax.errorbar(gaps, rows["sensitivity"], margin, marker="o", ms=4, capsize=2, label="people")
        ax.plot(gaps, rows["plain_sensitivity"], color=COLOURS[1], label="plain learner", **PLAIN)
        ax.axhline(0, color="#bbbbbb", linewidth=0.6)
        ax.set(xlabel=f"Gap {side} the error (s)", xlim=(0, None))
    axes[0].set_ylabel("Share of the error learned")
    legend_above(figure, axes)
    return figure


def time_constants_figure(table: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, 1, 2.6)
    by_phase = table.groupby("phase")
    aside = 0.4 * ((by_phase.cumcount() + 0.5) / by_phase["phase"].transform("size") - 0.5)
    place, known = table["phase"] + aside, table["flag"] == ""
    for where, label, look in ((known, "one person", "C0."), (~known, "not identified", "C1x")):
        if where.any():
            ax.plot(place[where], table["time_constant"][where], look, ms=4, label=label)
    enough = known & (known.groupby(table["phase"]).transform("mean") >= 0.5)
    medians = table[enough].groupby("phase")["time_constant"].median()
    if len(medians):
        ends = medians.index - 0.25, medians.index + 0.25
        ax.hlines(medians, *ends, "black", label="median of the identified")
    log_scale(ax, "y")
    ax.set(xlabel="Phase", ylabel="Time constant (trials)")
    ax.set_xlim(table["phase"].min() - 0.7, table["phase"].max() + 0.7)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend_above(figure, [ax])
    return figure
