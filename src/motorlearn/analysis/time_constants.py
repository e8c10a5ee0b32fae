"""Exponentials with a free offset, fitted to each phase of learning and of washout."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from motorlearn.analysis.shared.group_tests import where
from motorlearn.analysis.shared.outcome import Analysis, Outcome, Skipped
from motorlearn.analysis.shared.request import Request
from motorlearn.analysis.shared.statistics import LEVEL
from motorlearn.analysis.shared.study import Study
from motorlearn.distributions import t_critical
from motorlearn.report.style import legend_above, log_scale, panels
from motorlearn.result import Result
from motorlearn.trials.design.stated import PERTURBED, WASHOUT
from motorlearn.trials.drives import LASTING

FEWEST_MEASURED = 10
# In trials, and in lengths of the phase. A longer time constant is a straight line.
SHORTEST, LONGEST = 0.3, 3
NOT_IDENTIFIED = "not identified"
MOST_GROUPS, MOST_PHASES = 3, 4


def run(study: Study, asked: Request) -> Outcome:
    """Per person and phase: response = end + (start - end)·exp(-trials/time_constant)."""
    rows = []
    trial, response = (study.trials[name].to_numpy() for name in ("trial", "response"))
    for person in study.people:
        trained = None
        for phase in person.phases:
            trained = phase if phase.kind == PERTURBED else trained
            is_steady = phase.is_steady_drive or phase.kind == WASHOUT
            if trained is None or not is_steady or len(phase.trials) < LASTING:
                continue
            used = trained.at_its_targets(phase.trials)
            used = used[~np.isnan(response[used])]
            # A control, who was never driven, has no course of learning.
            if len(used) >= FEWEST_MEASURED and trained.size != 0:
                first = phase.trials["trial"].iloc[0]
                found = exponential(trial[used] - first, response[used])
                rows.append(
                    person.row(phase=phase.number, kind=phase.kind, first_trial=first, **found)
                )
    if not rows:
        raise Skipped(
            f"it needs a steady perturbation of {LASTING} trials, {FEWEST_MEASURED} measured"
        )
    table = pd.DataFrame(rows)
    method = (
        "Time constants came from an exponential with a free offset, fitted by least squares to "
        "each person's steady perturbations and washouts."
    )
    return Outcome(table, sentences=_sentences(study, table), methods=[method], headlines=[])


def exponential(x: np.ndarray, y: np.ndarray) -> dict[str, float | str]:
    """The least-squares exponential. Start and end are linear, so only the time is searched."""

    def line(log_time: Any) -> tuple[Any, Any, Any]:
        left = np.exp(-np.multiply.outer(np.exp(-log_time), x - x[0]))
        centred = left - left.mean(axis=-1, keepdims=True)
        height = centred @ y / (centred**2).sum(axis=-1)
        misses = y - y.mean() - height[..., None] * centred
        return (misses**2).sum(axis=-1), height, left.mean(axis=-1)

    grid = np.linspace(np.log(SHORTEST), np.log(LONGEST * (x[-1] + 1)), 40)
    squares = line(grid)[0]
    best = squares.argmin()
    for _ in range(4):  # each grid is twenty times finer
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], len(grid))
        best = line(grid)[0].argmin()
    log_time = grid[best]
    least, height, mean_left = line(log_time)
    # If the shortest or the longest time fits about as well, the data give no time constant.
    df = len(x) - 3
    as_good = least * (1 + t_critical(LEVEL / 2, df) ** 2 / df) + 1e-20 * (y @ y)
    end = y.mean() - height * mean_left
    return {
        "time_constant": float(np.exp(log_time)),
        "start": end + height,
        "end": end,
        "flag": NOT_IDENTIFIED if min(squares[0], squares[-1]) <= as_good else "",
    }


def figure(table: pd.DataFrame, result: Result) -> Figure:
    figure, (ax,) = panels(1, 1, 2.6)
    by_phase = table.groupby("phase")
    aside = 0.4 * ((by_phase.cumcount() + 0.5) / by_phase["phase"].transform("size") - 0.5)
    place, known = table["phase"] + aside, table["flag"] == ""
    for shown, label, look in ((known, "one person", "C0."), (~known, "not identified", "C1x")):
        if shown.any():
            ax.plot(place[shown], table["time_constant"][shown], look, ms=4, label=label)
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


CAPTION = (
    "Exponentials with a free offset. A time constant is not identified if a step or a straight "
    "line fits about as well."
)
ANALYSIS = Analysis("time_constants", "Time constants", run, figure, CAPTION, questions=None)


def _sentences(study: Study, table: pd.DataFrame) -> list[str]:
    if len(study.groups) > MOST_GROUPS:
        return ["Each person's time constants are in time_constants.csv."]
    sentences = []
    for group in study.groups:
        people = (study.group_of == group).sum()
        phases = table[table["group"] == group].groupby(["phase", "kind"])
        parts = [_median(rows, people) for _, rows in phases]
        if len(parts) > MOST_PHASES:
            parts[MOST_PHASES:] = ["the later phases are in time_constants.csv"]
        if parts:
            sentences.append(f"The median time constant{where(group)} is {'; '.join(parts)}.")
    return sentences


def _median(rows: pd.DataFrame, people: int) -> str:
    known, (number, kind) = (rows["flag"] == "").sum(), rows[["phase", "kind"]].iloc[0]
    value, who = (
        NOT_IDENTIFIED,
        f", in {len(rows)} of {people} people" if len(rows) < people else "",
    )
    if 2 * known >= len(rows):
        # Noise decides who is identified, and favours those whom it makes seem quick.
        value = f"{rows['time_constant'].median():.3g} trials"
        if known < len(rows):
            who += f", and identified in {known} of these {len(rows)} people"
    return f"{value} in phase {number} ({kind}{who})"
