"""The report on a learner's parts."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from motorlearn.families.result import PartsResult
from motorlearn.report.page import Folded, Page, Part, Picture, Table
from motorlearn.report.rules import rules_section
from motorlearn.report.style import COLOURS, DATA, WIDTH, legend_above

GAIN = "Gain in held-out log-likelihood, per person"


def page(result: PartsResult) -> Page:
    sections = {
        "What each part adds": _evidence(result),
        "Every combination": _combinations(result),
        **rules_section(result),
        "Methods": [" ".join(result.methods), Folded("References", result.references)],
    }
    return Page("Which parts does the learner need?", sections)  # type: ignore[arg-type]


def _evidence(result: PartsResult) -> Iterator[Part]:
    yield Picture(
        "parts",
        _gains(result),
        "What each part adds to all the others, with its 95% interval over people. Each part has "
        "its own scale. The diamond is what the median simulated person gains, on the same trials, "
        "with the part at its usual size.",
    )
    shown = ["part", "usual_size", "power", "verdict", "gain", "lower", "upper"]
    evidence = result.evidence[shown].fillna({"usual_size": ""}).round(2)
    yield Table(evidence.rename(columns={"usual_size": "usual size"}))


def _gains(result: PartsResult) -> Figure:
    rows = result.evidence.dropna(subset="gain")
    figure = Figure(figsize=(WIDTH, 0.8 + 0.8 * len(rows)), layout="constrained")
    axes = list(figure.subplots(len(rows), squeeze=False)[:, 0])
    for ax, row in zip(axes, rows.itertuples(), strict=True):
        own = result.people["gain"][result.people["part"] == row.part]
        ax.axvline(0, color="black", linewidth=0.7)
        ax.plot(own, np.linspace(0.6, 1, len(own)), ".", color=DATA, markersize=4, label="a person")
        ax.plot([row.lower, row.upper], [0.2, 0.2], color=COLOURS[0])
        ax.plot(row.gain, 0.2, "o", color=COLOURS[0], label="their mean")
        ax.plot(row.usual_gain, 0.2, "D", color=COLOURS[1], mfc="none", label="simulated")
        ax.set(title=f"{row.title[0].upper()}{row.title[1:]}: {row.verdict}", yticks=[])
        ax.set_ylim(-0.1, 1.2)
        ax.spines["left"].set_visible(False)
    axes[-1].set_xlabel(GAIN)
    legend_above(figure, axes)
    return figure


def _combinations(result: PartsResult) -> Iterator[Part]:
    rows = result.combinations.sort_values("gain")
    figure = Figure(figsize=(WIDTH, 0.8 + 0.22 * len(rows)), layout="constrained")
    ax = figure.subplots()
    ax.axvline(0, color="black", linewidth=0.7)
    ax.hlines(rows["model"], rows["lower"], rows["upper"], color=COLOURS[0])
    ax.plot(rows["gain"], rows["model"], "o", color=COLOURS[0])
    ax.set_xlabel(GAIN)
    yield Picture(
        "combinations",
        figure,
        f"Each combination's gain over {result.combinations['model'].iloc[0]}, with its 95% "
        "interval. These intervals overlap even where two combinations clearly differ, since "
        "people differ in both alike. So judge a part by the figure above.",
    )
