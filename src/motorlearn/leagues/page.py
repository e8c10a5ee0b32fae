"""The report of a league."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from motorlearn.fitting.comparison.verdict import NO_LEARNING
from motorlearn.leagues.confidence_set import HANSEN
from motorlearn.leagues.result import BY_TRIAL, MOST_NAMED, REFERENCES, LeagueResult
from motorlearn.report.page import Folded, Page, Part, Picture, Table
from motorlearn.report.style import COLOURS, DATA, WIDTH, legend_above, panels

LONGEST_NAME = 32
OUTLINE = "Outlines mark a study's 95% confidence set: the learners that may be its best."


def page(result: LeagueResult) -> Page:
    sections = {
        "The map": _maps(result),
        "Where each learner fails worst": _failures(result),
        "Studies": _studies(result),
        "Methods": _methods(result),
    }
    return Page("Which learner predicts other people?", dict(sections))


def _maps(result: LeagueResult) -> Iterator[Part]:
    outline = OUTLINE if result.learners["model"].nunique() > 1 else ""
    if result.learners["explained"].notna().any():
        yield Picture(
            "league-curve",
            _map(result, "explained", "near_best_curve", 1.0),
            "The whole curve: the percentage of the squared responses that it explains. No "
            f"learning explains 0, and noise keeps every curve below 100. {outline} An empty cell "
            "is a learner that does not apply, or has no curve.",
        )
    yield Picture(
        "league-next-trial",
        _map(result, "loglik_gain", "near_best_next_trial", None),
        "The next trial: the gain in log-likelihood over no learning, per 100 trials. A darker "
        f"cell is better within its study. {outline} The regression has no theory in it, and shows "
        "how much can be predicted without one.",
    )
    yield Folded("Every score, with its 95% interval", [Table(_with_intervals(result.league))])
    if len(result.left_out):
        reasons = result.left_out.groupby(["study", "reason"], sort=False)["model"].agg(", ".join)
        yield Folded("Learners that do not apply", [Table(reasons.reset_index())])


def _map(result: LeagueResult, score: str, near: str, most: float | None) -> Figure:
    rows = result.league.dropna(subset=score)
    rows = rows[rows["model"] != NO_LEARNING]
    names = [
        name for name in [*result.run.options["models"], *REFERENCES] if name in set(rows["model"])
    ]
    values, is_near = (
        rows.pivot(index="model", columns="study", values=name).reindex(
            index=names, columns=rows["study"].unique()
        )
        for name in (score, near)
    )
    # Gains are close together, so their shades span only a study's better learners.
    own = values.drop(index=list(REFERENCES), errors="ignore")
    lowest = 0 if most or len(own) < 3 else (2 * own.median() - own.max()).clip(lower=0)
    shades = (values - lowest) / ((most or own.max()) - lowest + 1e-9)
    is_near = is_near.isin([True])
    shades = shades.clip(0, 1).where(values >= 0, values.clip(lower=-1))
    width = min(WIDTH, 4 + 0.6 * values.shape[1])
    figure = Figure(figsize=(width, 1.7 + 0.24 * len(names)), layout="constrained")
    ax = figure.subplots()
    ax.imshow(shades.to_numpy(float), cmap="RdBu", vmin=-1.3, vmax=1.3, aspect="auto")
    has_rivals = result.learners["model"].nunique() > 1
    for row, column in np.argwhere(values.notna()):
        percent, shade = 100 * values.iat[row, column], shades.iat[row, column]
        text = f"{percent + 0.0:.0f}".replace("-0", "0") if percent > -100 else "<-99"
        colour = "white" if abs(shade) > 0.75 else "black"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
        if has_rivals and is_near.iat[row, column]:
            corner = (column - 0.45, row - 0.42)
            ax.add_patch(Rectangle(corner, 0.9, 0.84, fill=False, edgecolor="black", linewidth=1.1))
    if names[-1] in REFERENCES:
        ax.axhline(len(names) - 1.5, color="white", linewidth=3)
    ax.set_xticks(range(values.shape[1]), [*map(_short, values.columns)], rotation=40, ha="left")
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    return figure


def _with_intervals(league: pd.DataFrame) -> pd.DataFrame:
    def told(name: str) -> pd.Series:
        ends = league[[name, f"{name}_lower", f"{name}_upper"]]
        text = ends.apply(lambda row: "{:.3g} ({:.3g} to {:.3g})".format(*row), axis=1)
        return text.where(league[name].notna(), "")

    return league[["study", "model", "people"]].assign(
        **{"gain per trial": told("loglik_gain"), "share explained": told("explained")}
    )


def _failures(result: LeagueResult) -> Iterator[Part]:
    names = [name for name in result.run.options["models"] if len(result.worst(name))]
    each = 3 if len(names) <= MOST_NAMED else 1
    chosen = [(name, study) for name in names for study in result.worst(name)["study"][:each]]
    if not chosen:
        yield "These learners need each person's own rewards, so they have no curve."
        return
    figure, axes = panels(len(chosen), 3, 2.1)
    curves = result.curves.fillna({"condition": ""}).groupby(["model", "study"])
    units = result.studies.set_index("study")["unit"].fillna("")
    for ax, (name, study) in zip(axes, chosen, strict=True):
        _draw_worst(ax, curves.get_group((name, study)), units[study])
    legend_above(figure, axes)
    yield Picture(
        "league-failures",
        figure,
        "Each learner where its curve lies farthest behind the study's best, in the condition "
        "that it misses most. Lines are means over people, and over neighbouring trials. Signs are "
        "turned so that learning is upward, unless the perturbations are random.",
    )


def _draw_worst(ax: Axes, curves: pd.DataFrame, unit: str) -> None:
    misses = ((curves["response"] - curves["curve"]) ** 2).groupby(curves["condition"]).mean()
    rows = curves[curves["condition"] == misses.fillna(np.inf).idxmax()]
    first = rows.iloc[0]
    ax.plot(rows["x"], rows["response"], ".", color=DATA, markersize=3, label="measured")
    look = "-" if first["along"] == BY_TRIAL else "o-"
    ax.plot(rows["x"], rows["curve"], look, color=COLOURS[0], markersize=3, label="predicted")
    where = ", ".join(filter(None, [_short(first["study"]), first["condition"]]))
    ax.set_title(f"{first['model']}\n{where}")
    ax.set(xlabel=first["along"].capitalize(), ylabel=f"Response ({unit})" if unit else "Response")


def _studies(result: LeagueResult) -> Iterator[Part]:
    for study in result.studies.fillna("").itertuples():
        size = (
            f"{study.study}: {study.people:,} people, with {study.scored_trials:,} scored trials."
        )
        if study.wild_reaches:
            size += f" {study.wild_reaches:,} wild reaches were excluded."
        yield " ".join(filter(None, [size, study.design, study.credit]))


def _short(name: str) -> str:
    """The end of a long path tells files apart."""
    return name if len(name) <= LONGEST_NAME else "…" + name[1 - LONGEST_NAME :]


def _methods(result: LeagueResult) -> Iterator[Part]:
    run = result.run
    yield (
        f"With motorlearn {run.versions['motorlearn']} and seed {run.seed}, each study's people "
        f"were split into {run.options['folds']} folds within each condition. For each fold, one "
        "set of a learner's parameters was fitted to all other people of the study. Wild reaches "
        "were excluded. Each person's biases were estimated from their baseline and subtracted, "
        "and only ordinary responses after the baseline were scored."
    )
    yield (
        "For the next trial, the learner was fitted by likelihood, and a Kalman filter predicted "
        "each response from the person's earlier ones. Their own noise was estimated from the "
        "earlier scored trials alone, which gives a Student's t density. For the whole curve, the "
        "learner was fitted by least squares and run without noise on the person's schedule. The "
        "references were a response of zero and, where people shared a schedule, the mean "
        "response of those of the same condition in the other folds. For the next trial there was "
        "also a ridge regression on running means of the person's earlier responses and errors."
    )
    yield (
        "Scores were averaged over each person's trials, and then over people. Intervals are 95% t "
        "intervals over people, and differences were taken within people. They are not corrected "
        "for the number of comparisons, nor for the people whom the folds' fits share. The 95% "
        "model confidence set took the largest paired t statistic, and its distribution from "
        "reversing the signs of people's differences."
    )
    yield HANSEN
