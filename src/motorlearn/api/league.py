"""`league`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import pandas as pd

from motorlearn.api import datasets
from motorlearn.api.analyze import screened
from motorlearn.api.catalogue import Models, files_of, resolve
from motorlearn.engine.columns import has_parts, layout_of, obstacle, suited
from motorlearn.engine.filters import refuse_random
from motorlearn.engine.likelihood import state_size
from motorlearn.errors import InputError, listing
from motorlearn.inference.executor import Executor
from motorlearn.inference.league.cross_validation import learns_from_rewards
from motorlearn.inference.league.scores import score_learner, score_references, standings
from motorlearn.inference.league.study import Study, prepared
from motorlearn.models import Model, Output, generalising
from motorlearn.models.catalogue import LEARNERS, USUAL
from motorlearn.models.trial import EQUALS
from motorlearn.results.fit_options import has_habits
from motorlearn.results.league import REFERENCES, LeagueResult
from motorlearn.results.run import Run
from motorlearn.trials import Source, drive, read
from motorlearn.trials.names import key
from motorlearn.trials.prepare.outliers import REASON
from motorlearn.trials.rewards import rewards
from motorlearn.trials.unit import unit_of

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
        studies: Names of public studies, or files of trials. "all" is every public study. A
            dictionary gives each of your own tables a name.
        folds: Into how many parts each study's people are split.
        trust_data: Keep people whose responses seem to move against the perturbation.
        noise: "habits" or "simple", as in `fit`. It bears on the next trial, and not on the curve.
        seed: Decides who is in which fold.
        executor: Where to run; by default on all of this machine's cores.
    """
    if folds not in range(2, MOST_FOLDS + 1):
        raise InputError(f"There cannot be {folds} folds. Give a number from 2 to {MOST_FOLDS}.")
    if seed < 0:
        raise InputError(f"The seed cannot be {seed}. Give a whole number from 0 up.")
    folds, habits = int(folds), has_habits(noise)
    learners, sources = _learners(models), _sources(studies)
    contests, described, notes, files = [], [], [], files_of(models)
    for name, source in sources.items():
        table = screened(read(source), keep_outliers=False, trust_data=trust_data)
        study, left = prepared(name, table, folds, seed)
        contests.append(study)
        described.append(_described(study, table))
        notes += [f"{name}: {note}" for note in table.attrs["notes"] if note.startswith("Left out")]
        notes += left
        files += table.attrs["files"]

    is_public = {row["study"]: bool(row["credit"]) for row in described}
    pairs = [(s, m, _why_not(m, s, is_public[s.name])) for s in contests for m in learners]
    for model in dict.fromkeys(model for _, model, why in pairs if not why):
        if own := sorted(_other_columns(model) - {"reward"}):
            notes.append(
                f"{model.name} reads {listing(own)}. Its scores are predictions only if that was "
                "set before each trial, and not measured in it."
            )
    tasks = [(s, suited(model, s.table), habits, seed) for s, model, why in pairs if not why]
    left_out = pd.DataFrame(
        [(study.name, model.name, why) for study, model, why in pairs if why],
        columns=["study", "model", "reason"],
    )
    if not tasks:
        raise InputError(
            "No learner applies to these studies. {}, {}: {}".format(*left_out.iloc[0])
        )
    # The longest go first, so that no core is left with one of them at the end.
    tasks.sort(key=lambda task: -len(task[0].table) * state_size(task[1]) ** 2)
    scored = (executor or Executor()).map("Predicting people", score_learner, tasks)
    references = {study.name: score_references(study) for study in contests}
    scored += [reference for own in references.values() for reference in own]
    if alone := [name for name, own in references.items() if len(own) < len(REFERENCES)]:
        notes.append(
            f"There is no mean of other people in {listing(alone)}, since some people there share "
            "their condition and schedule with nobody in another fold."
        )

    order = {"study": [*sources], "model": [*(model.name for model in learners), *REFERENCES]}
    people, curves, parameters = (_in_order(parts, order) for parts in zip(*scored, strict=True))
    table = people.groupby("study", sort=False).apply(standings).droplevel(1).reset_index()
    # A table in memory has no name by which the run could be repeated.
    named = {
        n: os.fspath(s) if isinstance(s, str | os.PathLike) else "" for n, s in sources.items()
    }
    options = {"models": order["model"][: len(learners)], "studies": named, "folds": folds}
    options |= {"trust_data": trust_data, "noise": noise}
    record = pd.DataFrame()
    record.attrs = {"files": list(dict.fromkeys(files)), "notes": notes}
    about = pd.DataFrame(described)
    run = replace(Run.on(record, "league", options, seed), simulated=bool(about["simulated"].any()))
    return LeagueResult(run, table, people, curves, parameters, left_out, about)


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
        refuse_random(model, "the league")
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
        names = [n for name in given for n in (datasets.names() if name == "all" else [name])]
        sources = {os.fspath(name): name for name in names}
    if not sources:
        raise InputError("Give at least one study. `motorlearn datasets` lists the public ones.")
    return sources


def _other_columns(model: Model) -> set[str]:
    """Those that it reads beyond the schedule. Its own outputs come to it from the engine."""
    return {key(name.partition(EQUALS)[0]) for name in model.reads} - {
        *map(key, (*SCHEDULE, *model.outputs))
    }


def _why_not(model: Model, study: Study, is_public: bool) -> str | None:
    table = study.table
    if reason := obstacle(model, table):
        return reason
    # A user may have columns of their own, such as a dose. The public ones are what people did.
    others = _other_columns(model) - {"reward"}
    if seen := sorted(others if is_public else others & {*map(key, MEASURED)}):
        return f"it reads {listing(seen)}, which would show it what the person did."
    layout = layout_of(table)
    if unit_of(table) != "°" and any(p.unit == "deg" for p in model.parameters):
        return "it has constants in degrees, and this study has another unit."
    if "target" in model.needs and layout.one_target_each:
        return "it generalises between targets, and each person here has one."
    if model.predicts_direct and not has_parts(table):
        return "it has a strategy, and this study has neither aims nor direct trials."
    is_rewarded = rewards(table).notna().any() and not drive(table).any()
    if is_rewarded and not learns_from_rewards(model):
        return "it learns from errors, and this study gives only rewards."
    return None


def _described(study: Study, table: pd.DataFrame) -> dict[str, object]:
    designs = datasets.describe().set_index("name")["design"]
    return {
        "study": study.name,
        "people": study.table["subject"].nunique(),
        "scored_trials": int(study.is_scored.sum()),
        "wild_reaches": int((table["exclusion_reason"] == REASON).sum()),
        "unit": unit_of(table),
        "simulated": bool(table.get("simulated", pd.Series(False)).any()),
        "design": designs.get(study.name, ""),
        "credit": " ".join(Run("league", notes=table.attrs["notes"]).credits),
    }


def _in_order(parts: Sequence[pd.DataFrame | None], order: dict[str, list[str]]) -> pd.DataFrame:
    table = pd.concat([part for part in parts if part is not None and len(part)])
    table = table.sort_values(
        [*order], key=lambda c: c.map(order[str(c.name)].index), kind="stable"
    )
    return table[[*order, *table.columns.drop([*order])]].reset_index(drop=True)
