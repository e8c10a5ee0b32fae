"""Every combination of some parts with one or two learners, as it is fitted to a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.columns import layout_of, suited
from motorlearn.engine.filters import why_no_slopes, with_slopes
from motorlearn.engine.habits import SHAPES
from motorlearn.engine.lookup import ALL, Models, resolve_each
from motorlearn.errors import InputError, listing
from motorlearn.fitting.choice import choose, why_left_out
from motorlearn.fitting.options import FitOptions
from motorlearn.fitting.problem import likelihood_specs
from motorlearn.fitting.screen import screen
from motorlearn.fitting.units import with_factors
from motorlearn.fitting.visits import over_visits, with_visit_ends
from motorlearn.inference.optimize.objective import Objective
from motorlearn.inference.optimize.space import Space
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Model
from motorlearn.models.combinations import with_parts
from motorlearn.models.trial import SCORED
from motorlearn.notes import Note
from motorlearn.record import add_notes
from motorlearn.trials import describe_source

FEWEST_PEOPLE = 4


class Member(NamedTuple):
    """A combination: the position of its learner, and its parts."""

    learner: int
    parts: tuple[str, ...]

    def without(self, part: str) -> "Member":
        return self._replace(parts=tuple(name for name in self.parts if name != part))


@dataclass(frozen=True)
class Combination:
    """Everyone shares the shapes of the noise, and is drawn towards the others in each part."""

    spec: FitSpec
    of_parts: tuple[str, ...]  # the free parameters that the parts brought

    @property
    def model(self) -> Model:
        return self.spec.model

    def spreads(self, space: Space) -> np.ndarray:
        """How far people may differ on each axis. In a part, their SD is half its typical range."""
        ends = np.array([parameter.typical for parameter in space.parameters]).T
        low, high = space.unordered().unit(ends * space.scale[:, None])[0]
        free = [space.parameters[column] for column in space.free]
        is_shape, is_part = [p in SHAPES for p in free], [p.name in self.of_parts for p in free]
        return np.select([is_shape, is_part], [0.0, (high - low) / 2], np.inf)

    def people(self, table: pd.DataFrame) -> TrialArrays:
        return to_arrays(self.model, table, layout_of(table))

    def objective(
        self, people: TrialArrays, is_scored: np.ndarray, scatter: np.ndarray
    ) -> Objective:
        """Every trial is predicted from all before it, and only the scored ones count."""
        people = people._replace(trial=people.trial.with_columns({SCORED: 1.0 * is_scored}))
        return Objective.of(self.model, people, self.spec.space(scatter[None]))


@dataclass(frozen=True)
class Family:
    """The combinations with fewer parts come first, and the fullest is last."""

    learners: Sequence[Model]
    combinations: Mapping[Member, Combination]
    table: pd.DataFrame  # of the people who can be fitted, with wild reaches excluded
    untried: Mapping[str, str]  # parts that the table does not allow, with the reason

    @classmethod
    def of(
        cls, table: pd.DataFrame, models: Models, parts: Sequence[str], options: FitOptions
    ) -> "Family":
        learners = _learners(models, parts, table)
        use = _Weighing(compares_unlike=True)  # they are known by now to predict the same
        reasons = {n: why_left_out(with_parts(learners[-1], n), table, use) for n in parts}
        tried = [name for name in parts if not reasons[name]]
        if not tried and len(learners) == 1:
            why = next(iter(reasons.values()), "give a part, or a second learner.")
            raise InputError(f"{describe_source(table)}: there is nothing to compare: {why}")
        table = with_visit_ends(table)
        every = _combinations(learners, tried, table, options)
        table = _screened(table, [own.spec for own in every.values()], options)
        return cls(learners, every, table, {name: why for name, why in reasons.items() if why})

    @property
    def fullest(self) -> Member:
        return [*self.combinations][-1]

    @property
    def lacking(self) -> dict[str, Member]:
        """The fullest without each thing that is weighed: the second learner, and each part."""
        second = {model.name: self.fullest._replace(learner=0) for model in self.learners[1:]}
        return second | {name: self.fullest.without(name) for name in self.fullest.parts}


@dataclass(frozen=True)
class _Weighing:
    """As a use that learners are chosen for."""

    compares_unlike: bool = False

    def why_not(self, model: Model, table: pd.DataFrame) -> str | None:
        if model.explores:
            return f"'{model.name}' learns from rewards, which cannot be simulated as they were."
        return why_no_slopes(model, "weighing parts")


def _learners(models: Models, parts: Sequence[str], table: pd.DataFrame) -> list[Model]:
    """Refuses a senseless combination before any work."""
    given = resolve_each(models, table)
    if len(given) > 2 or ALL in given:
        raise InputError("Name one learner, or two. To compare more, use `fit` or the league.")
    learners = choose(given, table, _Weighing())
    for learner in learners:
        if reason := _Weighing().why_not(learner, table):
            raise InputError(reason)
        choose([learner, with_parts(learner, *parts)], table, _Weighing())
    return learners


def _screened(table: pd.DataFrame, specs: Sequence[FitSpec], options: FitOptions) -> pd.DataFrame:
    table, refused = screen(table, specs, options)
    for why in dict.fromkeys(refused.values()):
        who = listing(subject for subject in refused if refused[subject] == why)
        add_notes(table, Note(f"Left out: {who} ({why}).", "left_out"))
    table = table[~table["subject"].isin(refused)].reset_index(drop=True)
    if (count := table["subject"].nunique()) < FEWEST_PEOPLE:
        raise InputError(
            f"{describe_source(table)}: the evidence is taken over people, and needs "
            f"{FEWEST_PEOPLE} who can be fitted. There are {count}. Use `fit` for single people."
        )
    return table


def _combinations(
    learners: Sequence[Model], parts: Sequence[str], table: pd.DataFrame, options: FitOptions
) -> dict[Member, Combination]:
    subsets = [some for size in range(len(parts) + 1) for some in combinations(parts, size)]
    members = [Member(n, some) for some in subsets for n in range(len(learners))]
    plain = [suited(with_parts(learners[n], *some), table) for n, some in members]
    # Each fits what lasts between visits, or +timed would be judged by the loss of that freedom.
    visiting = [over_visits(replace(model, fades=False), table, options) for model in plain]
    specs = likelihood_specs(with_factors(visiting, table, options), table, options)
    family = {}
    for member, model, spec in zip(members, plain, specs, strict=True):
        own = plain[member.learner].parameter_names
        added = tuple(p.name for p in model.parameters if p.name not in own and not p.held)
        family[member] = Combination(replace(spec, model=with_slopes(spec.model)), added)
    return family
