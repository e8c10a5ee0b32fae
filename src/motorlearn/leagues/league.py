"""`league`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd

from motorlearn import datasets
from motorlearn.engine.columns import suited
from motorlearn.engine.filters import why_no_slopes
from motorlearn.engine.lookup import Models, files_of, resolve
from motorlearn.engine.simulate import state_sizes
from motorlearn.errors import InputError, listing
from motorlearn.fitting.choice import why_left_out
from motorlearn.fitting.options import FitOptions, has_habits
from motorlearn.fitting.units import with_factors
from motorlearn.fitting.visits import over_visits, with_visit_ends
from motorlearn.inference.executor import Executor
from motorlearn.leagues.cross_validation import learns_from_rewards
from motorlearn.leagues.folds import FoldedStudy, prepared
from motorlearn.leagues.result import REFERENCES, LeagueResult
from motorlearn.leagues.scores import score_learner, score_references, standings
from motorlearn.models import Model, Output, generalising
from motorlearn.models.catalogue import LEARNERS, USUAL
from motorlearn.models.trial import EQUALS
from motorlearn.notes import of_kind
from motorlearn.options import require_seed
from motorlearn.record import Run
from motorlearn.screening.people import screened
from motorlearn.trials import Source, drive, read
from motorlearn.trials.names import key
from motorlearn.trials.prepare.outliers import REASON
from motorlearn.trials.public.catalogue import catalogue
from motorlearn.trials.rewards import rewards
from motorlearn.trials.unit import unit_of
from motorlearn.trials.unit_factor import Units, assumed_factor, may_need_factor

Studies: TypeAlias = (
    str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Mapping[str, Source]
)
MOST_FOLDS = 20
SCHEDULE = ["trial", "perturbation", "feedback", "clamp_error", "target", "target_jump", "cue"]
SCHEDULE += ["time", "iti", "session", "block", "group", "instruction", "reward_zone"]
SCHEDULE += ["sensory_uncertainty", "working_memory"]
MEASURED = ("response", "aim", "hand_angle", "error", "displacement", "force", "excluded")


def league(
    models: Models = "all",
    studies: Studies = "all",
    *,
    folds: int = 3,
    trust_data: bool = False,
    noise: str = "habits",
    seed: int = 0,
    executor: Executor | None = None,
) -> LeagueResult:
    """Score learners by how well they predict people whom they were not fitted to.

    Args:
        models: Names, files such as "mine.py:learner", or `Model`s. "all" is every built-in
            learner but the slow `coin`, with the generalising forms of one and two rates.
        studies: Names of public studies, or files of trials. "all" is every study in
            `datasets.names()`. A dictionary gives each of your own tables a name.
        folds: Into how many parts each study's people are split.
        trust_data: Skip the check for slips, such as a reversed sign or mixed units.
        noise: "habits" or "simple", as in `fit`. It bears on the next trial, and not on the curve.
        seed: Decides who is in which fold.
        executor: Where to run; by default on all of this machine's cores.
    """
    if folds not in range(2, MOST_FOLDS + 1):
        raise InputError(f"There cannot be {folds} folds. Give a number from 2 to {MOST_FOLDS}.")
    require_seed(seed)
    folds, habits = int(folds), has_habits(noise)
    learners, sources = _learners(models), _sources(studies)
    code = files_of(models)  # with their hashes, before the long work
    contests = [Contest.of(name, own, folds, trust_data, seed) for name, own in sources.items()]
    asked = FitOptions(noise=noise)
    pairs = [(c.study, *c.entered(model, asked)) for c in contests for model in learners]
    left_out = pd.DataFrame(
        [(study.name, model.name, why) for study, model, why in pairs if why],
        columns=["study", "model", "reason"],
    )
    tasks = [(study, model, habits, seed) for study, model, why in pairs if not why]
    if not tasks:
        raise InputError(
            "No learner applies to these studies. {}, {}: {}".format(*left_out.iloc[0])
        )
    entered = {model.name for _, model, _, _ in tasks}
    cautions = _cautions([model for model in learners if model.name in entered])
    # The longest go first, so that no core is left with one of them at the end.
    tasks.sort(key=lambda task: -len(task[0].table) * sum(state_sizes(task[1])) ** 2)
    scored = (executor or Executor()).map("Predicting people", score_learner, tasks)
    references, lacking = _references([contest.study for contest in contests])

    names = [model.name for model in learners]
    order = {"study": [*sources], "model": [*names, *REFERENCES]}
    parts = zip(*scored, *references, strict=True)
    people, curves, parameters = (_in_order(part, order) for part in parts)
    table = people.groupby("study", sort=False).apply(standings).droplevel(1).reset_index()
    options = {"models": names, "studies": _named(sources), "folds": folds}
    options |= {"trust_data": trust_data, "noise": noise}
    run = _run(contests, code, options, seed, cautions + lacking)
    about = pd.DataFrame(contest.about for contest in contests)
    return LeagueResult(run, table, people, curves, parameters, left_out, about)


@dataclass(frozen=True)
class Contest:
    """One study of the league, as a use that learners are chosen for."""

    study: FoldedStudy
    about: dict[str, Any]
    notes: list[str]
    files: list[str]
    compares_unlike = True  # every learner is scored on the ordinary responses

    @classmethod
    def of(cls, name: str, source: Source, folds: int, trust_data: bool, seed: int) -> "Contest":
        table = screened(read(source), keep_outliers=False, trust_data=trust_data)
        study, left = prepared(name, with_visit_ends(table), folds, seed)
        about = {
            "study": name,
            "people": study.table["subject"].nunique(),
            "scored_trials": int(study.is_scored.sum()),
            "wild_reaches": int((table["exclusion_reason"] == REASON).sum()),
            "unit": unit_of(table),
            "simulated": bool(table.get("simulated", pd.Series(False)).any()),
            "design": datasets.describe().set_index("name")["design"].get(name, ""),
            "credit": " ".join(of_kind(table.attrs["notes"], "credit")),
        }
        said = [*of_kind(table.attrs["notes"], "left_out")]
        units = Units.of(table) if may_need_factor(table) else None
        if units and units.is_needed and units.plateau is not None:
            said.append(assumed_factor(table, units.plateau)[1])
        notes = [f"{name}: {note}" for note in said]
        return cls(study, about, notes + left, table.attrs["files"])

    def entered(self, model: Model, options: FitOptions) -> tuple[Model, str | None]:
        """The learner as `fit` would take it here; or as it came, with why it is left out."""
        table = self.study.table
        if reason := why_left_out(model, table, self):
            return model, reason
        visiting = over_visits(suited(model, table), table, options)
        try:
            return with_factors([visiting], table, options)[0], None
        except InputError:
            return (
                model,
                "it cannot fit a factor between the perturbation's unit and the response's.",
            )

    def why_not(self, model: Model, table: pd.DataFrame) -> str | None:
        # A user may have columns of their own, such as a dose. The public ones are what people did.
        others = _other_columns(model)
        if seen := sorted(others if self.about["credit"] else others & {*map(key, MEASURED)}):
            return f"it reads {listing(seen)}, which would show it what the person did."
        is_rewarded = rewards(table).notna().any() and not drive(table).any()
        if is_rewarded and not learns_from_rewards(model):
            return "it learns from errors, and this study gives only rewards."
        return None


def _cautions(models: Sequence[Model]) -> list[str]:
    return [
        f"{model.name} reads {listing(sorted(own))}. Its scores are predictions only if that was "
        "set before each trial, and not measured in it."
        for model in dict.fromkeys(models)
        if (own := _other_columns(model))
    ]


def _references(studies: Sequence[FoldedStudy]) -> tuple[list[Any], list[str]]:
    """The references' scores, and a note on studies that have no mean of other people."""
    scores = {study.name: score_references(study) for study in studies}
    notes = []
    if alone := [name for name, own in scores.items() if len(own) < len(REFERENCES)]:
        notes.append(
            f"There is no mean of other people in {listing(alone)}, since some people there share "
            "their condition and schedule with nobody in another fold."
        )
    return [reference for own in scores.values() for reference in own], notes


def _named(sources: Mapping[str, Source]) -> dict[str, str]:
    """A table in memory has no name by which the run could be repeated."""
    return {n: os.fspath(s) if isinstance(s, str | os.PathLike) else "" for n, s in sources.items()}


def _run(
    contests: Sequence[Contest], code: list[str], options: Any, seed: int, notes: list[str]
) -> Run:
    record, files = pd.DataFrame(), [*code, *(file for own in contests for file in own.files)]
    notes = [*(note for own in contests for note in own.notes), *notes]
    record.attrs = {"files": list(dict.fromkeys(files)), "notes": notes, "steps": ["read"]}
    is_simulated = any(contest.about["simulated"] for contest in contests)
    return replace(Run.on(record, "league", options, seed), simulated=is_simulated)


def _learners(models: Models) -> list[Model]:
    every = [*LEARNERS, *map(generalising, USUAL)]
    given = [models] if isinstance(models, str | Model) else models
    spelt = [one for model in given for one in (every if model == "all" else [resolve(model)])]
    learners = list(dict.fromkeys(spelt))
    names = [model.name for model in learners]
    if not names or len({*names, *REFERENCES}) < len(names) + len(REFERENCES):
        raise InputError(
            f"Give at least one learner, each with its own name, not: {listing(names)}."
        )
    for model in learners:
        if reason := why_no_slopes(model, "the league"):
            raise InputError(reason)
        if model.outputs[0] != "response" or model.measures[0].on != Output("").on:
            raise InputError(
                f"'{model.name}' does not predict 'response' on every trial, which is what the "
                "league scores. Choose another learner."
            )
    return learners


def _sources(studies: Studies) -> dict[str, Source]:
    if isinstance(studies, Mapping):
        sources = dict(studies)
    else:
        given = [studies] if isinstance(studies, str | os.PathLike | pd.DataFrame) else studies
        if any(isinstance(one, pd.DataFrame) for one in given):
            raise InputError('Give each of your tables a name, as in {"my study": trials}.')
        names = [n for name in given for n in (catalogue() if name == "all" else [name])]
        sources = {os.fspath(name): name for name in names}
    if not sources:
        raise InputError("Give at least one study. `motorlearn datasets` lists the public ones.")
    return sources


def _other_columns(model: Model) -> set[str]:
    """Those that it reads beyond the schedule. Its own outputs come to it from the engine."""
    return {key(name.partition(EQUALS)[0]) for name in model.reads} - {
        *map(key, (*SCHEDULE, "reward", *model.outputs))
    }


def _in_order(parts: Sequence[pd.DataFrame | None], order: dict[str, list[str]]) -> pd.DataFrame:
    table = pd.concat([part for part in parts if part is not None and len(part)])
    table = table.sort_values(
        [*order], key=lambda c: c.map(order[str(c.name)].index), kind="stable"
    )
    return table[[*order, *table.columns.drop([*order])]].reset_index(drop=True)
