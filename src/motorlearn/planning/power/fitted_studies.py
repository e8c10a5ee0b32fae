"""How many people: a cheap curve from one pilot, then whole fresh studies at the size it names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import stats

from motorlearn.distributions import t_critical
from motorlearn.fitting.comparison.verdict import sure_winner
from motorlearn.fitting.covariates import Covariates
from motorlearn.fitting.estimators.mixed import fit_mixed
from motorlearn.fitting.options import FitOptions
from motorlearn.inference.executor import Executor
from motorlearn.inference.intervals.bootstrap import FEWEST_PEOPLE, RESAMPLES
from motorlearn.planning.people.scenario import GROUPS, InTask, Scenario, Schedule
from motorlearn.planning.power.confirming import compared, share_interval

PILOT_PER_GROUP = 96
PILOT_STUDIES = 100
FIRST_LOOK = 15
MOST_ROUNDS = 3
# How much larger the next size is, after a near miss and after a clear one.
SMALL_STEP, LARGE_STEP = 1.15, 1.4
RIGHT, UNDECIDED, WRONG = 1, 0, -1


class Test(Protocol):
    """A conclusion that `fit` draws from a study."""

    def curve(self, most: int, power: float, executor: Executor) -> pd.DataFrame:
        """Approximate `power` by `truth` and `people`."""

    def study(self, task: tuple[str, int, int]) -> int:
        """The outcome of a fresh study, given the truth, its people and its number."""


@dataclass(frozen=True)
class ModelTest:
    """The true model wins clearly by summed BIC, and by protected exceedance probability.

    Where `fit` asks that some learner beats no learning, that is asked too.
    """

    scenario: Scenario
    schedule: Schedule
    pilot: pd.DataFrame  # from `confirming.choices`

    def curve(self, most: int, power: float, executor: Executor) -> pd.DataFrame:
        names = [model.name for model in self.scenario.models]
        pools = [_scores(self.pilot[self.pilot["generated"] == name]) for name in names]
        rows, people, seed = [], FEWEST_PEOPLE, self.scenario.seed_for("curve")
        while True:
            tasks = [(pool, true, people, seed) for true, pool in enumerate(pools)]
            shares = executor.map(f"Resampling studies of {people}", _resampled, tasks)
            rows += [(name, people, share) for name, share in zip(names, shares, strict=True)]
            last_two_sizes = [share for *_, share in rows[-2 * len(names) :]]
            if people == most or min(last_two_sizes) >= (1 + power) / 2:
                return pd.DataFrame(rows, columns=["truth", "people", "power"])
            people = min(most, people + 1 + people // 10)

    def study(self, task: tuple[str, int, int]) -> int:
        name, people, _ = task
        true = [model.name for model in self.scenario.models].index(name)
        seed = self.scenario.seed_for("study", *task)
        table = compared(self.scenario, self.schedule, self.scenario.models[true], people, seed)
        return verdict(_scores(table), true)


@dataclass(frozen=True)
class GroupTest:
    """The interval of the contrast between two equal groups excludes zero, on the right side."""

    scenario: Scenario
    schedule: Schedule
    parameter: str
    difference: float

    def curve(self, most: int, power: float, executor: Executor) -> pd.DataFrame:
        # The same people in both groups show the difference almost exactly, while resampling
        # them independently shows its error.
        seed = self.scenario.seed_for("pilot")
        found = self.contrast(self.groups(PILOT_PER_GROUP, (seed, seed)), RESAMPLES // 2, executor)
        error = (found["upper"] - found["lower"]) / (2 * t_critical(0.025, 2 * PILOT_PER_GROUP - 2))
        people = np.arange(FEWEST_PEOPLE, most + 1)
        effect = np.sign(self.difference) * found["difference"] / max(error, 1e-300)
        shift, freedom = np.clip(effect * np.sqrt(people / PILOT_PER_GROUP), -5, 30), 2 * people - 2
        shares = stats.nct.sf(t_critical(0.025, freedom), freedom, shift)
        truth = f"{self.parameter} {self.difference:+g}"
        return pd.DataFrame({"truth": truth, "people": people, "power": shares})

    def study(self, task: tuple[str, int, int]) -> int:
        seeds = [self.scenario.seed_for("study", *task, group) for group in range(2)]
        found = self.contrast(self.groups(task[1], seeds), RESAMPLES, InTask())
        return int(found["differs"] * np.sign(found["difference"] * self.difference))

    def groups(self, people: int, seeds: Sequence[int]) -> pd.DataFrame:
        [model], tables = self.scenario.models, []
        for step, name in enumerate(GROUPS):
            values = self.scenario.draw(model, people, seeds[step])
            values = self.scenario.shifted(values, self.parameter, step * self.difference)
            table = self.scenario.simulate(model, self.schedule, values, seeds[step])
            tables.append(table.assign(group=name, subject=f"{name} " + table["subject"]))
        return pd.concat(tables, ignore_index=True)

    def contrast(self, trials: pd.DataFrame, resamples: int, executor: Executor) -> pd.Series:
        split = Covariates.of(trials, FitOptions(split=[self.parameter]))
        spec = replace(self.scenario.spec(self.scenario.models[0]), intervals=True)
        contrasts = fit_mixed(split, self.scenario.layout, spec, executor, resamples)[1].contrasts
        assert contrasts is not None
        return contrasts.set_index("parameter").loc[self.parameter]


def people_needed(
    test: Test, power: float, most: int, studies: int, executor: Executor
) -> pd.DataFrame:
    """The curve, then a row per truth for each size at which fresh studies were run.

    Where those fall short of the power wanted, a larger size is tried.
    """
    curve = test.curve(most, power, executor)
    weakest = curve.groupby("people")["power"].min()
    rows: list[dict[str, Any]] = []
    people = int((weakest >= power).idxmax())
    for _ in range(MOST_ROUNDS if weakest.max() >= power else 0):
        latest = [_studied(test, t, people, studies, executor) for t in curve["truth"].unique()]
        rows += latest
        if people == most or all(row["power"] >= power for row in latest):
            break
        is_near = all(row["upper"] >= power for row in latest)
        people = min(most, int(np.ceil(people * (SMALL_STEP if is_near else LARGE_STEP))))
    table = pd.DataFrame([*curve.assign(method="pilot").to_dict("records"), *rows])
    columns = ["truth", "people", "method", "studies", "power", "lower", "upper", "wrong"]
    return table.reindex(columns=columns).astype({"studies": "Int64"})


def verdict(scores: Sequence[np.ndarray], true: int) -> int:
    """What `fit` concludes from the people's `_scores`."""
    winner = sure_winner(*scores)
    return UNDECIDED if winner is None else RIGHT if winner == true else WRONG


def _scores(people: pd.DataFrame) -> list[np.ndarray]:
    """BICs, their Monte Carlo errors and leads over no learning, each as (person, model)."""
    bic, errors, leads = (
        people.filter(regex=f"^{n}_").to_numpy() for n in ("bic", "error", "lead")
    )
    return [bic, errors if errors.size else np.zeros_like(bic), leads]


def _resampled(task: tuple[list[np.ndarray], int, int, int]) -> float:
    scores, true, people, seed = task
    # Each study keeps its people as it grows, which makes the curve smooth.
    drawn = np.random.default_rng(seed).integers(len(scores[0]), size=(people, PILOT_STUDIES)).T
    right = (verdict([own[rows] for own in scores], true) == RIGHT for rows in drawn)
    first = list(islice(right, FIRST_LOOK))
    # With none of those right, this size is far too small, and not worth the time.
    return float(np.mean([*first, *right])) if any(first) else 0.0


def _studied(test: Test, truth: str, people: int, count: int, executor: Executor) -> dict[str, Any]:
    tasks = [(truth, people, number) for number in range(count)]
    outcomes = np.array(executor.map(f"Fresh studies of {people}: {truth}", test.study, tasks))
    right = int((outcomes == RIGHT).sum())
    lower, upper = share_interval(right, count)
    found = {"power": right / count, "lower": lower, "upper": upper}
    where = {"truth": truth, "people": people, "method": "fresh", "studies": count}
    return where | found | {"wrong": (outcomes == WRONG).mean()}
