"""Windows of trials: the user's own, or three for every exposure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motorlearn.analysis.shared import levels
from motorlearn.analysis.shared.stretches import EXAMPLES, trials_named
from motorlearn.analysis.shared.study import WINDOW, Person, Study, at_trained
from motorlearn.errors import InputError, listing
from motorlearn.trials.design.phases import from_nearest
from motorlearn.trials.design.stated import BASELINE, PROBE, WASHOUT

IN_RESPONSE_UNITS = ("response", "direct", "aim")
SERIES = (*IN_RESPONSE_UNITS, "displacement", "catch", "force")
# The trials of a default window, before they are rounded up to whole cycles of targets.
EARLY, LATE = 10, 20
# Late probes within this many degrees of a trained target have a window of their own.
BESIDE = 10
# Stretches of a window are named one by one if they lie over so many trials apart.
APART = 20
MOST_WINDOWS = 100


@dataclass(frozen=True)
class Window:
    """`rows` are positions in `Study.trials`, and `turn` is a further sign for each of them."""

    name: str
    rows: np.ndarray
    turn: np.ndarray | None = None
    is_early: bool = False  # it is the usual window at the start of an exposure

    @classmethod
    def at(cls, study: Study, name: str, rows: np.ndarray) -> "Window":
        """Where it holds opposite perturbations, each counts as positive.

        They may be those of different people, or of one person's separate stretches of trials.
        """
        subject, exposure = study.trials["subject"].iloc[rows], study.latest_exposure.iloc[rows]
        starts = ~subject.duplicated() | ((exposure.diff() != 0) & (np.diff(rows, prepend=0) != 1))
        direction = study.trials["direction"].where(study.trials["exposure"] > 0, 0).iloc[rows]
        way = np.round(direction.groupby(starts.cumsum()).transform("mean"))
        if (has_several := starts.groupby(subject).transform("sum") > 1).any():
            way = way.mask(has_several & (way == 0), study.latest_direction.iloc[rows].fillna(0))
        way = way.to_numpy()
        is_mixed = len(rows) and way.min() < 0 < way.max()
        return cls(name, rows, np.where(way < 0, -1.0, 1.0) if is_mixed else None)

    def of(self, study: Study) -> pd.DataFrame:
        trials = study.trials.iloc[self.rows]
        moved, is_catch = trials["displacement"], trials["catch"]
        trials = trials.assign(displacement=moved.mask(is_catch), catch=moved.where(is_catch))
        if self.turn is None:
            return trials
        return trials.assign(**trials[[*SERIES, "direction"]].mul(self.turn, axis=0))

    def values(self, study: Study, series: str) -> pd.Series:
        """The mean of each person in the study; empty for one with no measured trial here."""
        trials = self.of(study)
        return trials[series].groupby(trials["subject"]).mean().reindex(study.group_of.index)

    def series(self, study: Study) -> list[str]:
        trials = self.of(study)
        return [name for name in SERIES if trials[name].notna().any()]

    def trials(self, study: Study, group: str | None = None) -> str:
        """As in "81 to 100"; where people differ, the commonest spans."""
        trials = self.of(study)
        trials = trials if group is None else trials[trials["group"] == group]
        starts = ~trials["subject"].duplicated() | (trials["trial"].diff() > APART)
        ends = trials.groupby([trials["subject"], starts.cumsum()])["trial"].agg(["min", "max"])
        spans: dict[str, list[str]] = {}
        for (subject, _), a, b in ends.itertuples():
            spans.setdefault(subject, []).append(f"{a:.0f}" + (f" to {b:.0f}" if b > a else ""))
        return levels.usual(listing(own, 3).replace(", ", " and ") for own in spans.values())

    def exposures(self, study: Study) -> pd.Series:
        """Per person, the exposure in or after which its middle lies; 0 before the first."""
        latest = study.latest_exposure.iloc[self.rows].groupby(self.of(study)["subject"])
        return latest.quantile(0.5, interpolation="lower")


def named(label: str, series: str) -> str:
    return label if series == "response" else f"{label} ({series})"


def asked_windows(study: Study, asked: Mapping[str, str]) -> list[Window]:
    if len(asked) > MOST_WINDOWS:
        raise InputError(f"There are {len(asked):,} windows, and the limit is {MOST_WINDOWS}.")
    if bad := [name for name in asked if not name.strip() or {":", "~"} & set(name)]:
        raise InputError(f"A window cannot be called '{bad[0]}'. Give a name without : or ~.")
    return [window_at(study, name, text) for name, text in asked.items()]


def window_at(study: Study, name: str, text: str) -> Window:
    place = f"The window '{name}'" + (f" ({text})" if text != name else "")
    try:
        window = Window.at(study, name, np.flatnonzero(trials_named(study, text)))
    except InputError as problem:
        raise InputError(f"{place}: {problem}") from problem
    if not len(window.rows):
        trials = study.trials
        raise InputError(
            f"{place} names no trial. The table has trials {trials['trial'].min():.0f} to "
            f"{trials['trial'].max():.0f}, and {trials['exposure'].max()} exposures. {EXAMPLES}"
        )
    if not window.series(study):
        raise InputError(f"{place} has no measured trial in anyone. Choose other trials.")
    return window


def default_windows(study: Study) -> list[Window]:
    found: dict[tuple[int, int, str], list[np.ndarray]] = {}
    for person in study.people:
        for key, rows in _around_exposures(person, study.cycle_length):
            found.setdefault(key, []).append(rows)
    windows = [
        replace(Window.at(study, name.format(n), np.concatenate(rows)), is_early=place == 0)
        for (n, place, name), rows in sorted(found.items())
        if any(map(len, rows))
    ]
    return [window for window in windows if window.series(study)][:MOST_WINDOWS]


def _around_exposures(
    person: Person, cycle_length: int | None
) -> Iterator[tuple[tuple[int, int, str], np.ndarray]]:
    trials = person.trials
    exposure, target = trials["exposure"].to_numpy(), trials["target"].to_numpy()
    kind, is_driven = trials["kind"].to_numpy(), trials["direction"].to_numpy() != 0
    is_apart = trials["after_break"].to_numpy() | (kind == BASELINE)
    is_over = np.isin(kind, [WASHOUT, PROBE]) | ~is_driven
    rows = trials.index.to_numpy()
    for number in range(1, exposure.max() + 1):
        within = exposure == number
        trained = np.unique(target[within & is_driven])
        own, whole = rows[within][at_trained(trials, trained, within)], cycle_length or len(trained)
        early, late = (min(whole * -(-n // whole), -(-len(own) // 2)) for n in (EARLY, LATE))
        yield (number, 0, "early {}"), own[:early]
        yield (number, 1, "late {}"), own[-late:]
        is_beside = within & (np.abs(from_nearest(target, trained)) <= BESIDE)
        beside = rows[is_beside & (rows >= own[-late]) & ~np.isin(rows, own)]
        yield (number, 2, "late {} at untrained targets"), beside
        start, size = np.flatnonzero(within)[-1] + 1, max(WINDOW, len(trained))
        stop = start + np.logical_and.accumulate((is_over & ~is_apart)[start:]).sum()
        after = rows[start:stop][at_trained(trials, trained, slice(start, stop))]
        # A probe or two are among the exposure's own, unless they end a visit at a trained target.
        ends_visit = stop == len(rows) or is_apart[stop]
        if len(after) >= size or (ends_visit and np.isin(target[after - rows[0]], trained).all()):
            yield (number, 3, "after-effect {}"), after[:size]
