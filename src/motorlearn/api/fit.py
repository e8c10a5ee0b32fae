"""`fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import pandas as pd

from motorlearn.api.catalogue import Models, choose, with_noise
from motorlearn.api.default_models import default_models, shares_targets
from motorlearn.api.fit_ranking import Evidence, rank
from motorlearn.api.fit_result import assemble
from motorlearn.api.methods import describe_approximated, describe_nights, describe_untested_gaps
from motorlearn.engine.columns import describe_defaults, layout_of, suited
from motorlearn.engine.filters import refuse_random, with_slopes
from motorlearn.engine.habits import SHAPES, WANDER_SD
from motorlearn.errors import InputError, listing, option
from motorlearn.inference.compare.common import fullest, on_common_data
from motorlearn.inference.compare.prediction import held_out
from motorlearn.inference.each_person import fit_people
from motorlearn.inference.executor import Executor
from motorlearn.inference.groups.covariates import Covariates
from motorlearn.inference.groups.hierarchy import fit_hierarchy
from motorlearn.inference.groups.mean_curve import fit_means
from motorlearn.inference.groups.pooling import fit_pooled
from motorlearn.inference.optimize.constraints import Constraints, require_parameters
from motorlearn.inference.screening.outputs import with_outputs
from motorlearn.inference.screening.screen import screen
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Model
from motorlearn.models.parameter import BIAS, PLANNING_SD
from motorlearn.results.fit import FitResult
from motorlearn.results.fit_options import METHODS, FitOptions, has_habits
from motorlearn.results.run import Run
from motorlearn.trials import Source, describe_source, read
from motorlearn.trials.names import names
from motorlearn.trials.rewards import rewards
from motorlearn.trials.unit import unit_of


def fit(
    trials: Source,
    models: Models | None = None,
    *,
    method: str | None = None,
    fix: Mapping[str, float] | None = None,
    free: Sequence[str] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    mean: bool | None = None,
    pool: bool = False,
    split: Sequence[str] = (),
    regress: Mapping[str, str | Sequence[str]] | None = None,
    share: Sequence[str] = (),
    by: str = "group",
    hold_out: float | None = None,
    keep_outliers: bool = False,
    trust_data: bool = False,
    noise: str = "habits",
    seed: int = 0,
    executor: Executor | None = None,
) -> FitResult:
    """Fit learners to each person, with 95% intervals, and compare them.

    Args:
        trials: A trial table, or anything that `read` takes.
        models: One or more models or names, or "all" for every learner that the table allows.
            By default one and two rates, with generalising forms if the table has several targets
            and timed ones if its gaps vary.
        method: "likelihood" (the default), "least-squares" on the noise-free curve, or
            "hierarchical".
        fix: Parameters to hold, with their values.
        free: Parameters to fit that are held by default, such as "bias".
        bounds: Narrower (lower, upper) bounds, by parameter.
        mean: Fit each group's mean curve, with intervals from resampling its people. That, by
            least squares, is the default for the directional models; False fits each person.
        pool: Fit one set of parameters to everyone, with intervals from resampling the people.
        split: Parameters to contrast between the labels of `by`. Every other fitted parameter may
            differ between them too.
        regress: For each parameter, a column of numbers (or several) to relate it to, such as
            `{"rate": "age"}`. A column may vary between people or within them.
        share: Parameters that do not differ between labels, or depend on the columns of `regress`.
        by: A column of labels, between people (such as "group") or within them (such as "block").
        hold_out: Also fit without this last share of each person's trials, and predict them.
        keep_outliers: Do not exclude wild reaches.
        trust_data: Fit even if the responses seem reversed, offset or in another unit.
        noise: "habits" gives people the noise that real ones have, and estimates its shape for
            each group. "simple" is the textbook likelihood: white noise that is all learned from.
        seed: For the search's starting points, resampling and sampling.
        executor: Where to run; by default on all of this machine's cores.

    Raises:
        InputError: For a mistake in the table or the options.
    """
    executor, table = executor or Executor(), read(trials)
    # The methods say what was done. What was not, and what to try, is for the conclusion alone.
    done, advice = list(table.attrs["notes"]), list[str]()
    may_differ = method in (None, "likelihood") and not (mean or pool or split or regress)
    if models is None:
        models, advice = default_models(table, bool(mean), may_differ)
    may_explore = not mean and method != "least-squares" and rewards(table).notna().any()
    chosen = choose(models, table, may_differ, may_explore, bool(mean))
    is_open = method in (None, "least-squares") and not (pool or split or regress or hold_out)
    if all(model.gap_effect for model in chosen) and (mean or (is_open and mean is None)):
        method, mean = method or "least-squares", True
    fix, free = dict(fix or {}), names(free)
    if _differ_in_bias(chosen) and "bias" not in {*fix, *free, *(bounds or {})}:
        is_all = "all" in (models if isinstance(models, list | tuple) else [models])
        fix, free = (fix | {"bias": 0.0}, free) if is_all else (fix, [*free, "bias"])
    options = FitOptions(
        method=method or METHODS[0],
        fix=fix,
        free=free,
        bounds=dict(bounds or {}),
        mean=bool(mean),
        pool=pool or (bool(split or regress) and method != "hierarchical"),
        split=names(split),
        regress={name: names(columns) for name, columns in (regress or {}).items()},
        share=names(share),
        by=by if split or by != "group" else None,
        hold_out=hold_out,
        keep_outliers=keep_outliers,
        trust_data=trust_data,
        noise=noise,
    )
    if has_habits(noise) and (random := [model.name for model in chosen if model.is_random]):
        options = replace(options, noise="simple")
        done.append(f"All learners had simple noise, since {listing(random)} can have no other.")
    _refuse_what_needs_slopes(chosen, options)
    run = Run.on(table, "fit", {"models": [m.name for m in chosen], **asdict(options)}, seed)
    table, prepared = with_outputs(table, fullest(chosen), options)
    plain = [suited(model, table) for model in chosen]
    specs, by_likelihood = _specs(plain, table, options, seed)
    advice += [*describe_nights(specs, table), *describe_untested_gaps(specs, options)]
    done += [note for spec in specs for note in describe_defaults(spec.model, table)]
    if options.is_hierarchical or not options.is_per_person:
        done += describe_approximated(specs)
        specs = [s if s.model.is_random else replace(s, model=with_slopes(s.model)) for s in specs]
    notes = list(dict.fromkeys([*run.notes, *done, *advice]))
    run = replace(run, notes=done, unit=unit_of(table))

    layout = layout_of(table)
    table, refused = screen(table, specs, options)
    people = shown = table[~table["subject"].isin(refused)].reset_index(drop=True)
    if options.asked:
        covariates = Covariates.of(people, options)
        parts = [covariates.fit(layout, spec, executor) for spec in specs]
        specs, fitted = [spec for spec, _ in parts], [part for _, part in parts]
        people, by_likelihood = (
            covariates.table,
            list(map(covariates.for_one_person, by_likelihood)),
        )
    elif options.mean:
        shown, fitted = fit_means(people, layout, specs, executor)
    else:
        fit_one = fit_hierarchy if options.is_hierarchical else fit_pooled if pool else fit_people
        fitted = [fit_one(people, layout, spec, executor) for spec in specs]
    if hold_out:
        common = on_common_data(specs, people)
        scored = (fewer or (spec, people) for spec, fewer in zip(specs, common, strict=True))
        scores = (held_out(rows, layout, spec, hold_out, executor) for spec, rows in scored)
        fitted = [
            part._replace(fits=part.fits.join(score, on="subject"))
            for part, score in zip(fitted, scores, strict=True)
        ]
    # The textbook likelihood takes noise for errors, and the test of a gap has its own verdicts.
    heeds_errors = has_habits(options.noise) and fitted[0].gaps is None
    judged = plain if heeds_errors or options.shares_all else []
    evidence = Evidence.of(shown, layout, judged, specs[0].constraints, options)
    if heeds_errors:
        fitted = list(map(evidence.applied, specs, fitted))
    ranking = rank(people, layout, options, specs, by_likelihood, fitted, evidence, executor)
    result = assemble(run, options, table, refused, shown, specs, fitted, ranking, prepared)
    return replace(result, run=replace(run, notes=notes))


def _differ_in_bias(models: Sequence[Model]) -> bool:
    """A built-in learner that alone fits a bias would win by that, so all fit one or none does."""
    built_in = [model for model in models if not model.fingerprint]
    return len({p.held for model in built_in for p in model.parameters if p.name == BIAS.name}) > 1


def _require_rewards_as_earned(model: Model, table: pd.DataFrame, options: FitOptions) -> None:
    if rewards(table).isna().all():
        raise InputError(
            f"{describe_source(table)}: '{model.name}' needs the rewards that people were given, "
            "and not only the zone. Add a 'reward' column of 1 and 0."
        )
    if options.is_least_squares or options.mean:
        asked = option("mean", True) if options.mean else option("method", options.method)
        raise InputError(
            f"'{model.name}' learns from each person's own noise, which neither a noise-free curve "
            f"nor a mean over people has. Leave out {asked}; for one set of parameters, say "
            f"{option('pool', True)}."
        )


def _refuse_what_needs_slopes(models: list[Model], options: FitOptions) -> None:
    ways = {
        option("method", options.method): options.method != "likelihood",
        option("mean", True): options.mean,
        option("split"): options.split,
        option("regress"): options.regress,
    }
    for way in (way for way, is_asked in ways.items() if is_asked):
        for model in models:
            refuse_random(model, way)


def _specs(
    plain: list[Model], table: pd.DataFrame, options: FitOptions, seed: int
) -> tuple[list[FitSpec], list[FitSpec]]:
    """How each model is fitted; and how it would be fitted to each person by likelihood."""
    for model in (model for model in plain if model.explores):
        _require_rewards_as_earned(model, table, options)
    learners, fixed = with_noise(plain, table, options.fix, options.noise)
    parameters = [parameter for model in learners for parameter in model.parameters]
    require_parameters([*options.asked, *options.share], learners)
    if shapes := {shape.name for shape in SHAPES if shape in parameters} & set(options.asked):
        raise InputError(
            f"'{shapes.pop()}' is estimated for each group in any case. Read it, with its "
            "interval, in noise.csv."
        )
    # To ask how a held parameter differs is to set it free.
    freed = {p.name for p in parameters if p.held and p.name in options.asked} - set(options.free)
    if {PLANNING_SD.name, WANDER_SD.name} & set(options.asked) and WANDER_SD in parameters:
        # Otherwise a wander too slight to show would pass for a difference in planning noise.
        freed |= {WANDER_SD.name} - {*options.free, *fixed}
    constraints = Constraints(fixed, [*options.free, *sorted(freed)], options.bounds)
    constraints.check(learners)
    by_likelihood = [FitSpec(model, "likelihood", constraints, seed) for model in learners]
    if options.is_least_squares:
        if unfitted := {p.name for p in parameters if p.is_noise} & set(options.asked):
            raise InputError(f"Least squares does not fit '{unfitted.pop()}'. Use the likelihood.")
        for model in (model for model in plain if len(set(model.noises)) > 1):
            raise InputError(
                f"The outputs of '{model.name}' have noises of their own, which least squares "
                f"cannot weigh against each other. Use {option('method', 'likelihood')}."
            )
        # Only each person's intervals are simulated, and so depend on the noise.
        people = [m if m.spread and options.is_per_person else None for m in learners]
        return [
            FitSpec(model, "least-squares", constraints, seed, person=person)
            for model, person in zip(plain, people, strict=True)
        ], by_likelihood
    if options.mean and "target" in table and not shares_targets(table):
        unbiased, _ = with_noise(plain, table.drop(columns="target"), {}, options.noise)
        return [FitSpec(m, "likelihood", constraints, seed) for m in unbiased], by_likelihood
    return by_likelihood, by_likelihood
