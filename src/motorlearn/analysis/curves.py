"""Binned means over people, for each group."""

import numpy as np
import pandas as pd

from motorlearn.analysis.shared.study import Study
from motorlearn.distributions import t_critical

MOST_BINS, LONGEST_CYCLE = 150, 16
# People have one schedule if they are driven the same way on this share of the trials.
ALIKE, MOST_SCHEDULES = 0.8, 4


def usual_bin(study: Study, length: int | None = None) -> int:
    """Whole cycles of the trained targets, for a curve of `length` trials; by default of all."""
    trials = study.trials
    targets = trials["target"][trials["drive"] != 0].nunique()
    cycle = targets if 0 < targets <= LONGEST_CYCLE else 1
    length = length or trials["subject"].value_counts().max()
    return cycle * int(np.ceil(length / MOST_BINS / cycle))


def binned_curves(study: Study, size: int) -> pd.DataFrame:
    """A row per group, series and bin, with the mean over people and its 95% interval."""
    return _means(study.trials.assign(group=_groups(study)), ["group"], size)


def exposure_curves(study: Study, size: int | None) -> pd.DataFrame:
    """The same for each exposure and the probes after it, counted from its start and upward."""
    trials = study.trials.assign(group=_groups(study), exposure=study.lasting_exposure)
    trials = trials[trials["exposure"] > 0]
    if trials.empty:
        return pd.DataFrame()
    each = trials.groupby(["subject", "exposure"])
    way = np.sign(each["direction"].transform("sum")).replace(0, 1)
    signed = ["drive", "response", "direct", "aim", "displacement", "force"]
    counted = {n: trials[n] - each[n].transform("min") + 1 for n in ("trial", "cycle", "phase")}
    trials = trials.assign(**{name: trials[name] * way for name in signed}, **counted)
    return _means(trials, ["group", "exposure"], size or usual_bin(study, each.size().max()))


def _means(trials: pd.DataFrame, keys: list[str], size: int) -> pd.DataFrame:
    is_driven = trials["teaches"] & ~trials["catch"]
    series = {
        "perturbation": trials["drive"].where(is_driven),
        "response": trials["response"],
        "direct": trials["direct"],
        "aim": trials["aim"],
        "response - aim": trials["response"] - trials["aim"],
        "displacement": trials["displacement"].mask(trials["catch"]),
        "displacement on catch trials": trials["displacement"].where(trials["catch"]),
        "channel force": trials["force"],
    }
    values = pd.DataFrame(series).dropna(axis=1, how="all")
    parts = []
    for labels, rows in trials.groupby(keys):
        place = _bins(rows, size)
        spans = rows["trial"].groupby(place).agg(first_trial="min", last_trial="max")
        spans["kind"] = pd.get_dummies(rows["kind"]).groupby(place).sum().idxmax(axis=1)
        people = values.loc[rows.index].groupby([place, rows["subject"]]).mean()
        if {"response", "direct"} <= set(people):  # no trial has both, so it is taken by bin
            people["response - direct"] = people["response"] - people["direct"]
        cycle = rows["cycle"].groupby(place).mean()
        for name, each in people.items():
            over = each.dropna().groupby("bin").agg(["mean", "sem", "count"])
            margin = over["sem"] * t_critical(0.025, over["count"] - 1)
            over = over.assign(lower=over["mean"] - margin, upper=over["mean"] + margin)
            if len(over):
                part = spans.join(over[["mean", "lower", "upper"]]).assign(people=over["count"])
                part = part.assign(cycle=cycle, series=name, **dict(zip(keys, labels, strict=True)))
                parts.append(part.reset_index())
    if not parts:
        return pd.DataFrame()
    curves = pd.concat(parts, ignore_index=True).fillna({"people": 0}).astype({"people": int})
    return curves[[*keys, "series", *curves.columns.drop([*keys, "series"])]]


def _bins(rows: pd.DataFrame, size: int) -> pd.Series:
    """Each row's bin. None straddles two phases, and they widen where few trials are measured."""
    phase = rows.groupby("trial")["phase"].quantile(0.5, interpolation="lower")
    stretch = (phase != phase.shift()).cumsum()
    is_measured = rows[["response", "direct", "displacement"]].notna().any(axis=1)
    measured = is_measured.groupby(rows["trial"]).mean()
    per_bin = size * measured.groupby(stretch).transform("mean")
    width = size * (1 / per_bin).round().clip(1, len(phase))
    first = phase.groupby(stretch).cumcount() % width == 0
    return rows["trial"].map(first.cumsum()).rename("bin")


def _groups(study: Study) -> pd.Series:
    """The table's groups. Without any, people who had clearly different schedules are apart."""
    trials = study.trials
    if (trials["group"] != "").any():
        return trials["group"]
    patterns: list[np.ndarray] = []
    names = {}
    for person in study.people:
        driven = np.concatenate([np.full(len(p.trials), p.direction) for p in person.phases])
        like = [np.mean(driven[: len(other)] == other[: len(driven)]) > ALIKE for other in patterns]
        if not any(like):
            patterns.append(driven)
        if len(patterns) > MOST_SCHEDULES:
            return trials["group"]
        names[person.subject] = f"schedule {[*like, True].index(True) + 1}"
    return trials["subject"].map(names) if len(patterns) > 1 else trials["group"]
