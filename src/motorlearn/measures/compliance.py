"""The share of a field that the hand was prepared for, read from how far it was moved aside.

displacement = slope·(perturbation - response), so response = perturbation - displacement/slope

The slope is the arm's compliance, which differs between people and directions. As in the
denominator of Huang & Shadmehr's learning index, it shows where the field changes unannounced.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from motorlearn.trials.exclusions.marks import is_by_eye
from motorlearn.trials.table import target_of

# What has been learned follows from earlier perturbations, over about so many trials.
MEMORIES = (2, 8, 32)
FEWEST_TRIALS = 12
LARGEST_ERROR = 0.2  # the slope's standard error, as a share of it
# With fewer channels than this share of the trials, a study does not rest on them.
FEWEST_CHANNELS = 0.05
FEWEST_CATCHES = 4


def uses_displacement(table: pd.DataFrame, channel: pd.Series) -> pd.Series:
    """True for the trials of people who had catch trials, or hardly any channels."""
    subject = table["subject"]
    field = table["perturbation"][~channel].dropna() != 0
    neighbours = [field.groupby(subject).shift(step, fill_value=False) for step in (1, -1)]
    catches = (~field & neighbours[0] & neighbours[1]).groupby(subject).sum()
    is_scarce = channel.groupby(subject).transform("mean") < FEWEST_CHANNELS
    return is_scarce | subject.isin(catches.index[catches >= FEWEST_CATCHES])


def response_from_displacement(table: pd.DataFrame, free: pd.Series) -> pd.Series:
    """Empty off the `free` trials, and for a subject's target whose slope is uncertain."""
    displacement, slope = table["displacement"].to_numpy(), np.full(len(table), np.nan)
    usable = free & table["displacement"].notna() & ~is_by_eye(table)
    for rows, design in _designs(table, usable, free):
        slope[rows] = _slope(design, displacement[rows])
    return table["perturbation"] - displacement / slope


def shows_compliance(schedule: pd.DataFrame, free: pd.Series, scatter: float) -> pd.Series:
    """The trials whose slope can be expected to be certain, if responses have this scatter."""
    shows = np.zeros(len(schedule), dtype=bool)
    for rows, design in _designs(schedule, free, free):
        surprise = _unpredicted(design, design[:, 0])
        shows[rows] = scatter < LARGEST_ERROR * np.sqrt(surprise @ surprise)
    return pd.Series(shows, schedule.index)


def _designs(
    table: pd.DataFrame, usable: pd.Series, free: pd.Series
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each subject and target: the rows, and their perturbation, its history and a 1."""
    felt = table["perturbation"].where(free).fillna(0.0).to_numpy()
    design = np.column_stack([felt, np.ones((len(table), len(MEMORIES) + 1))])
    for rows in table.groupby("subject").indices.values():
        for column, span in enumerate(MEMORIES, start=1):
            design[rows, column] = lfilter([0, 1 / span], [1, 1 / span - 1], felt[rows])
    target = target_of(table["target"], 0) if "target" in table else np.zeros(len(table))
    subject = table["subject"].where(usable & table["perturbation"].notna())
    for rows in table.groupby([subject, target]).indices.values():
        if len(rows) >= FEWEST_TRIALS:
            yield rows, design[rows]


def _unpredicted(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - design[:, 1:] @ np.linalg.lstsq(design[:, 1:], values)[0]


def _slope(design: np.ndarray, displacement: np.ndarray) -> float:
    """Against the part of the perturbation that its history does not predict."""
    surprise, aside = _unpredicted(design, np.column_stack([design[:, 0], displacement])).T
    if not surprise @ surprise > 1e-9 * (design[:, 0] @ design[:, 0]):
        return np.nan
    slope = surprise @ aside / (surprise @ surprise)
    variance = np.sum((aside - slope * surprise) ** 2) / (len(design) - design.shape[1])
    error = np.sqrt(variance / (surprise @ surprise))
    return slope if error < LARGEST_ERROR * abs(slope) else np.nan
