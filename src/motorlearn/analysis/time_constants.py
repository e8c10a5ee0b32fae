"""Exponentials with a free offset, fitted to each phase of learning and of washout."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from motorlearn.analysis.outcome import Outcome, Skipped
from motorlearn.analysis.phases import LASTING, PERTURBED, WASHOUT
from motorlearn.analysis.statistics import LEVEL
from motorlearn.analysis.study import Study

FEWEST_MEASURED = 10
# In trials, and in lengths of the phase. A longer time constant is a straight line.
SHORTEST, LONGEST = 0.3, 3
NOT_IDENTIFIED = "not identified"
MOST_SENTENCES = 3


def time_constants(study: Study) -> Outcome:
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
    return Outcome(table, sentences=[_sentence(table)], methods=[method])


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
    best = int(np.argmin(squares))
    around = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    log_time = optimize.minimize_scalar(lambda at: line(at)[0], bounds=around).x
    least, height, mean_left = line(log_time)
    # If the shortest or the longest time fits about as well, the data give no time constant.
    df = len(x) - 3
    as_good = least * (1 + stats.f.isf(LEVEL, 1, df) / df) + 1e-20 * (y @ y)
    end = y.mean() - height * mean_left
    return {
        "time_constant": float(np.exp(log_time)),
        "start": end + height,
        "end": end,
        "flag": NOT_IDENTIFIED if min(squares[0], squares[-1]) <= as_good else "",
    }


def _sentence(table: pd.DataFrame) -> str:
    parts = []
    for (number, kind), rows in list(table.groupby(["phase", "kind"]))[:MOST_SENTENCES]:
        known = rows["time_constant"][rows["flag"] == ""]
        value, who = NOT_IDENTIFIED, ""
        if 2 * len(known) >= len(rows):
            # Noise decides who is identified, and favours those whom it makes seem quick.
            value = f"{rows['time_constant'].median():.3g} trials"
            who = f", and identified in {len(known)} of these {len(rows)} people"
        parts.append(f"{value} in phase {number} ({kind}{who * (len(known) < len(rows))})")
    return f"The median time constant is {'; '.join(parts)}."
