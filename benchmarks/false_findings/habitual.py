"""Simulated people with habits of noise, in plain loops that share no code with the package."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Habits(NamedTuple):
    sd: float = 3.0
    planning: float = 0.6
    own: float = 1.0  # the share of the noise that is learned from
    lag: float = 0.0  # the noise's correlation with that of the trial before
    growth: float = 0.0  # the SD added per unit of the last error
    outliers: float = 0.0  # the share of trials with three times the noise
    wander: float = 0.0  # the SD of a step, which spreads 27° and keeps 0.995 a trial
    bias: float = 0.0  # the SD of the biases at the targets


HABITS = {
    "ideal": Habits(),
    "own": Habits(own=0),
    "lag": Habits(lag=0.5),
    "wander": Habits(wander=0.8),
    "growth": Habits(growth=0.34),
    "tails": Habits(outliers=0.1),
    "all": Habits(own=0.2, lag=0.25, growth=0.2, outliers=0.05, wander=0.5),
}
ONE_RATE = {"retention": 0.96, "rate": 0.2}
TWO_RATES = {"retention_fast": 0.75, "retention_slow": 0.997, "rate_fast": 0.3, "rate_slow": 0.05}


def rebound():
    """A rotation, a reversal and clamps, as in Ruttle et al. (2021)."""
    lengths = [64, 160, 16, 48]
    feedback = np.repeat(["normal", "normal", "normal", "clamp"], lengths)
    return pd.DataFrame({"perturbation": np.repeat([0, 30, -30, 0], lengths), "feedback": feedback})


def differing(values, count, rng):
    """A row per person. Rates and the shares that are forgotten have a CV of 25%."""
    people = {}
    for name, value in values.items():
        factor = np.exp(rng.normal(0, 0.25, count))
        people[name] = 1 - (1 - value) * factor if "retention" in name else value * factor
    return pd.DataFrame(people)


def reaches(schedule, values, habits, rng, name="s", residuals=None):
    """`values` has a row per person. `residuals`, as (trial, person), are added unseen."""
    count, trials = len(values), len(schedule)
    retention, rate = (values.filter(like=word).to_numpy() for word in ("retention", "rate"))
    target = schedule.get("target", pd.Series(0, schedule.index))
    place, angles = pd.factorize(target)
    apart = (np.subtract.outer(angles.to_numpy(), angles.to_numpy()) + 180) % 360 - 180
    near = np.exp(-0.5 * (apart / 27) ** 2)
    usual = pd.DataFrame({"width": 1e9, "trace_time": 1e-9}, values.index)
    width, trace_time = values.combine_first(usual)[["width", "trace_time"]].to_numpy().T
    local = np.exp(-0.5 * (apart / width[:, None, None]) ** 2)
    clamp = schedule.get("clamp_error", pd.Series(0.0, schedule.index))
    gaps = schedule.get("iti", pd.Series(1.0, schedule.index)).shift(-1).ffill().to_numpy()
    bias, wander = (
        habits.bias * rng.normal(size=(count, len(angles))),
        np.zeros((count, len(angles))),
    )
    memory = np.zeros((count, len(angles), rate.shape[1]))
    u, error, responses = rng.normal(size=count), np.zeros(count), np.empty((trials, count))
    for n, (k, trial) in enumerate(zip(place, schedule.itertuples(), strict=True)):
        draw = rng.normal(size=count) * np.where(rng.random(count) < habits.outliers, 3, 1)
        u = habits.lag * u + np.sqrt(1 - habits.lag**2) * draw
        noise = np.hypot(habits.sd, habits.growth * error) * u
        meant = memory[:, k].sum(axis=1) + bias[:, k] + wander[:, k]
        responses[n] = meant + noise
        error = trial.perturbation - meant - habits.own * noise
        error = error if trial.feedback == "normal" else np.full(count, clamp.iloc[n])
        taught = error * (1 - np.exp(-gaps[n] / trace_time))
        memory = (
            retention[:, None] * memory + (taught[:, None] * local[:, k])[..., None] * rate[:, None]
        )
        memory += habits.planning * rng.normal(size=(count, 1, rate.shape[1]))
        wander = 0.995 * wander + habits.wander * near[k] * rng.normal(size=(count, 1))
    responses += 0 if residuals is None else residuals
    table = pd.concat([schedule.assign(trial=np.arange(1, trials + 1))] * count, ignore_index=True)
    subjects = np.repeat([f"{name}{n + 1}" for n in range(count)], trials)
    return table.assign(subject=subjects, group=name, response=responses.T.ravel(), simulated=True)
