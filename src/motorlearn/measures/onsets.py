"""When each trial began, where the samples' clock runs on from trial to trial.

A trial begins with its go signal, or else with its movement. Its first sample will not do: a wait
that is recorded at the start of a trial would then count for the gap after it.
"""

import numpy as np
import pandas as pd

from motorlearn.trials import starts_session

TIMING = ("time", "iti")
SHORTEST_TRIAL = 0.1  # seconds
# Gaps between movements differ from those between go signals by less than this.
TOLERANCE = 1.0  # seconds


def with_onsets(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Turn `first_time` and `onset_time` into `time`. Planned times serve where there is none."""
    planned = {name: table[f"planned {name}"] for name in TIMING if f"planned {name}" in table}
    onset, restarts = table["onset_time"], _clock_restarts(table)
    helpers = ["first_time", "onset_time", *(f"planned {name}" for name in planned)]
    table = table.drop(columns=helpers)
    if restarts is None or onset.isna().all():
        return (table if "iti" in table else table.assign(**planned)), []

    onset, notes = _from_go_signals(table, onset)
    clock = (~table["subject"].duplicated() | restarts).cumsum()
    gaps = onset.groupby(clock).diff()
    if "iti" in table:
        if not (table["iti"] - gaps).abs().quantile(0.9) > TOLERANCE:
            return table, []
        table = table.rename(columns={"iti": "task_iti"})
        notes.append(
            "The samples' own 'iti' is not the time between onsets, and is now 'task_iti'."
        )
    if (restarts & ~starts_session(table)).any():
        notes.append("The clock starts again with each block, so the gap before one is unknown.")
        return table.assign(iti=gaps), notes
    return table.assign(time=onset), notes


def _from_go_signals(table: pd.DataFrame, movement: pd.Series) -> tuple[pd.Series, list[str]]:
    if "latency" in table and "hand_angle" not in table:
        return movement, ["A trial's onset is the target's first step."]
    if "go_time" not in table or table["go_time"].isna().all():
        return movement, ["A trial's onset is the start of its movement, as there is no 'go_time'."]
    go = table["go_time"]
    reaction = (movement - go).groupby(table["subject"]).transform("median").fillna(0.0)
    return go.fillna(movement - reaction), ["A trial's onset is its 'go_time'."]


def _clock_restarts(table: pd.DataFrame) -> pd.Series | None:
    """True where a new clock may begin; None if each trial has a clock of its own."""
    first, subject = table["first_time"], table["subject"]
    sessions = pd.Series(starts_session(table), table.index)
    options = [sessions]
    if "block" in table:
        blocks = pd.Series(pd.factorize(table["block"])[0], table.index)
        blocks = blocks.where(blocks >= 0).groupby(subject).ffill()
        options.append(sessions | (blocks.groupby(subject).diff().fillna(0) != 0))
    for restarts in options:
        clock = np.cumsum(~subject.duplicated() | restarts)
        steps = first.dropna().groupby(clock).diff().dropna()
        if len(steps) and (steps > SHORTEST_TRIAL).all():
            return restarts
    return None
