"""`parts`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from motorlearn.engine.lookup import Models
from motorlearn.errors import InputError
from motorlearn.families.family import Family
from motorlearn.families.fits import cross_validate
from motorlearn.families.power import chance_of_showing, question_of
from motorlearn.families.result import PartsResult, judged, mean_gains
from motorlearn.families.words import describe_family
from motorlearn.fitting.options import FitOptions
from motorlearn.inference.executor import Executor
from motorlearn.models import Model
from motorlearn.models.catalogue import USUAL
from motorlearn.models.parts import PARTS, part_named
from motorlearn.notes import cited_by
from motorlearn.options import names
from motorlearn.record import Run
from motorlearn.screening.people import describe_data
from motorlearn.screening.rules import with_rules_judged
from motorlearn.trials import Source, read
from motorlearn.trials.unit import unit_of
from motorlearn.words import number

USUAL_PARTS = ("trace", "timed", "saturating")
MOST_PARTS = 5


def parts(
    trials: Source,
    models: Models | None = None,
    parts: str | Sequence[str] | None = None,
    *,
    keep_outliers: bool = False,
    skip_refit: bool = False,
    trust_data: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
) -> PartsResult:
    """Ask of each part of a learner whether it helps to predict trials that were held out.

    Args:
        trials: A trial table, or anything that `read` takes.
        models: The learner that the parts are added to. Give two to ask also what the second adds
            to the first. By default they are "single-rate" and "two-rate".
        parts: Up to five, such as "trace". Every combination of them is fitted. By default they
            are "trace", "timed" and "saturating".
        keep_outliers: Do not exclude wild reaches.
        skip_refit: Do not fit again without the rules for exclusion, which doubles the time.
        trust_data: Skip the check for slips, such as a reversed sign or mixed units.
        seed: Decides which trials are held out together.
        executor: Where to run; by default on all of this machine's cores.

    Raises:
        InputError: For a mistake in the table, or a combination that makes no sense.
    """
    given = USUAL_PARTS if parts is None else names(parts)
    asked = list(dict.fromkeys(part_named(name).name for name in given))
    if len(asked) > MOST_PARTS:
        raise InputError(
            f"Each part doubles the work, and there are {len(asked)}. Give at most {MOST_PARTS}."
        )
    options = FitOptions(
        keep_outliers=keep_outliers, skip_refit=skip_refit, trust_data=trust_data, seed=seed
    )
    work = partial(
        _weigh, USUAL if models is None else models, asked, options, executor or Executor()
    )
    return with_rules_judged(read(trials), work, _verdicts, "comparison", again=not skip_refit)


def _weigh(
    models: Models, asked: list[str], options: FitOptions, executor: Executor, table: pd.DataFrame
) -> PartsResult:
    family = Family.of(table, models, asked, options)
    fits, lacking = cross_validate(family, options.seed, executor), family.lacking
    questions = [question_of(family, fits, member) for member in lacking.values()]
    chances = executor.map("Simulating each part", chance_of_showing, questions)

    scores = {member: sum(fit.held_out for fit in own) for member, own in fits.items()}
    gains = pd.DataFrame(
        {name: scores[family.fullest] - scores[member] for name, member in lacking.items()},
        pd.Index(family.table["subject"].unique(), name="subject"),
    )
    evidence = mean_gains(gains).assign(
        usual_size=[", ".join(f"{n} = {number(x)}" for n, x in q.usual.items()) for q in questions],
        usual_gain=[chance.gain for chance in chances],
        power=[chance.power for chance in chances],
    )
    evidence = evidence.reindex([*lacking, *family.untried])
    evidence["why_not"] = pd.Series(family.untried, dtype="str")
    evidence.insert(0, "title", [_title(name, family.learners) for name in evidence.index])
    evidence.insert(1, "verdict", judged(evidence, len(gains)))
    each = pd.DataFrame({family.combinations[m].model.name: own for m, own in scores.items()})
    combinations = mean_gains(each.sub(each.iloc[:, 0], axis=0)).assign(
        converged=[all(fit.converged for fit in own) for own in fits.values()]
    )

    record = {"models": [model.name for model in family.learners], "parts": asked}
    record |= {n: getattr(options, n) for n in ("keep_outliers", "skip_refit", "trust_data")}
    run = Run.on(table, "parts", record, options.seed)
    run = replace(run, notes=family.table.attrs["notes"], unit=unit_of(table))
    methods = [*describe_data(family.table, run), *describe_family(family, options.seed)]
    return PartsResult(
        run,
        evidence.rename_axis("part").reset_index(),
        combinations.rename_axis("model").reset_index(),
        gains.reset_index().melt("subject", var_name="part", value_name="gain"),
        tuple(map(str, methods)),
        tuple(cited_by(methods)),
    )


def _title(name: str, learners: Sequence[Model]) -> str:
    if name != learners[-1].name or len(learners) == 1:
        return PARTS[name].title
    return "two rates" if tuple(learners) == USUAL else f"{name} in place of {learners[0].name}"


def _verdicts(result: PartsResult) -> pd.DataFrame:
    rows = result.evidence.rename(columns={"title": "finding", "gain": "estimate"})
    return rows[["finding", "estimate", "lower", "upper", "verdict"]]
