"""The methods paragraph, built from what a run really did."""

from collections.abc import Sequence

import pandas as pd

from motorlearn.api import group_methods
from motorlearn.engine.columns import layout_of, outputs_in
from motorlearn.engine.filters import filter_for
from motorlearn.errors import listing, option
from motorlearn.inference.compare.common import fullest
from motorlearn.inference.each_person import Fitted
from motorlearn.inference.gaps.shifts import effect_of
from motorlearn.inference.habits.group import LEAST_CHANNEL_GAIN
from motorlearn.inference.intervals import bootstrap, uncertainty
from motorlearn.inference.optimize.constraints import usual_value
from motorlearn.inference.spec import FitSpec
from motorlearn.models.learners.belief import NIGHT, NIGHT_STEPS
from motorlearn.models.parameter import TARGET_BIAS_SD
from motorlearn.results.fit_findings import FEWEST_FOR_TEST
from motorlearn.results.fit_options import FitOptions, has_habits
from motorlearn.results.gap_findings import LEVEL
from motorlearn.results.result import counted
from motorlearn.results.run import Run
from motorlearn.trials import is_direct, measured_response
from motorlearn.trials.prepare import outliers
from motorlearn.trials.prepare.history import has_been_read_with
from motorlearn.trials.prepare.means import counterbalance
from motorlearn.trials.prepare.steps import UNKNOWN_NIGHTS
from motorlearn.trials.rewards import follows_miss

SOURCES = (
    "Kalman RE (1960). A new approach to linear filtering and prediction problems. "
    "J Basic Eng 82:35-45.",
    "Stephan KE, Penny WD, Daunizeau J, Moran RJ, Friston KJ (2009). Bayesian model selection "
    "for group studies. NeuroImage 46:1004-1017.",
    "Rigoux L, Stephan KE, Friston KJ, Daunizeau J (2014). Bayesian model selection for group "
    "studies - revisited. NeuroImage 84:971-985.",
    "Lindstrom MJ, Bates DM (1990). Nonlinear mixed effects models for repeated measures data. "
    "Biometrics 46:673-687.",
    "Wood SN (2010). Statistical inference for noisy nonlinear ecological dynamic systems. "
    "Nature 466:1102-1104.",
    "Haario H, Saksman E, Tamminen J (2001). An adaptive Metropolis algorithm. "
    "Bernoulli 7:223-242.",
    "Cox DR, Reid N (1987). Parameter orthogonality and approximate conditional inference. "
    "J R Stat Soc B 49:1-39.",
)
HABITS = {
    "own_share": "learning from only a share of one's own noise",
    "noise_correlation": "serial correlation",
    "error_growth": "growth with the last error",
    "level_growth": "growth with the level of adaptation",
    "outlier_share": "a share of trials with three times the noise",
    "wander_retention": "a hand that wanders",
    "field_skew": "errors of unequal size in opposite fields",
}
FILTER = (
    "computed by a Kalman filter (Kalman 1960) that separates planning from execution noise and "
    "carries the unseen errors of unmeasured trials"
)
PARTICLES = (
    " For this learner a particle filter took the Kalman filter's place. Estimates and intervals "
    "came from a smooth approximation to its log-likelihood, which was then computed afresh."
)
RUNS = (
    " This learner is random in itself, and was simulated. Its estimates came from a search of a "
    "synthetic likelihood, which takes its runs to be normal (Wood 2010), begun within its typical "
    "ranges. It has intervals only for single people, where a smooth surface could follow that "
    "likelihood. Elsewhere an evolution strategy found the estimates, with each trial scored on "
    "its own by the runs' mean and variance. Its log-likelihood and that value's Monte Carlo error "
    "came from a particle filter over runs."
)


def describe_fit(
    specs: Sequence[FitSpec],
    fitted: Sequence[Fitted],
    table: pd.DataFrame,
    run: Run,
    options: FitOptions,
    prepared: Sequence[str],
    without_learning: bool,
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The sentences, and the references that they cite."""
    models = [spec.model for spec in specs]
    like, has_gaps = fullest(models), fitted[0].gaps is not None
    measured = outputs_in(like, table).bfill(axis=1).iloc[:, 0]
    screened = bool({"response", "displacement"} & set(like.outputs))
    sentences = [*describe_data(table.assign(response=measured), run, screened), *prepared]
    sentences += map(describe_model, specs, fitted)
    outputs = [name for name, values in outputs_in(like, table).items() if values.notna().any()]
    fuller = [model.name for model in models if model.outputs == like.outputs]
    if len(outputs) > 1 or like.outputs[0] != "response":
        whose = f" by {', '.join(fuller)}" * (len(fuller) < len(models))
        sentences.append(f"The outputs fitted together{whose} were {', '.join(map(str, outputs))}.")
    if is_direct(table).any():
        told = [model.name for model in models if model.predicts_direct]
        lead = "Trials with the instruction to move directly to the target"
        sentences += [f"{lead} were fitted by {', '.join(told)}."] * bool(told)
        sentences += [
            f"{'For the other models they' if told else lead} counted as unmeasured; any error "
            "that was seen on them still taught the learner."
        ] * (len(told) < len(models))
    is_unbiased = options.fix.get(TARGET_BIAS_SD.name) == 0
    if any(TARGET_BIAS_SD.name in s.model.parameter_names for s in specs) and not is_unbiased:
        sentences.append(
            f"Each person {'began with a' if like.spread else 'had a constant'} bias at each "
            "target, drawn from a normal distribution with the SD target_bias_sd, and integrated "
            "out of the likelihood."
        )
    sentences += describe_habits(fitted, options)
    if like.spread and like.outputs == ("response",) and layout_of(table).channels_alone:
        sentences.append(
            "The intervals of the learning parameters were extended for channels that show as "
            f"little as {LEAST_CHANNEL_GAIN:.0%} of the prepared force."
        )
    sentences += group_methods.covariates(fitted, options)
    if options.is_hierarchical:
        sentences += group_methods.sampling(fitted, FILTER, run.seed)
    elif all(spec.model.is_random for spec in specs):
        whom = group_methods.whom(options).rstrip(",") if options.pool else "each person"
        sentences.append(f"Models were fitted to {whom} (seed {run.seed}).")
        sentences += [_intervals(table, options, specs[0])] * options.is_per_person
    else:
        sentences += [*_estimation(table, options, run.seed), _intervals(table, options, specs[0])]
    if has_gaps:
        sentences[-1:] = _gap_test(specs, fitted)
    elif len(specs) > 1 and options.shares_all and not any(m.is_random for m in models):
        sentences.append(
            "Models were ranked by the BIC of one set of parameters for everyone, fitted by "
            "maximum likelihood."
        )
        if table["subject"].nunique() >= FEWEST_FOR_TEST:
            sentences.append("A lead counted only if a paired t-test over people bore it out.")
    elif len(specs) > 1 and (options.is_least_squares or not options.is_per_person):
        sentences.append(
            "To compare the models, each was also fitted to each person by maximum likelihood, "
            "with a Kalman filter (Kalman 1960) unless it needs a particle filter, and with "
            "any biases at the targets. Those fits were "
            "ranked by summed BIC, and by random-effects model selection (Stephan et al. 2009; "
            "Rigoux et al. 2014)."
        )
    elif len({part.fits["n"].sum() for part in fitted}) > 1:
        sentences.append(
            "To compare the models, each was fitted to only those measurements that all of them "
            "predict. Those fits were ranked by summed BIC, and by random-effects model selection "
            "(Stephan et al. 2009; Rigoux et al. 2014)."
        )
    elif len(specs) > 1:
        criteria = "WAIC, one trial ahead" if options.is_hierarchical else "AIC, AICc and BIC"
        sentences.append(
            f"Models were compared on the same trials by {criteria}, and by random-effects model "
            f"selection on {'WAIC' if options.is_hierarchical else 'BIC'} "
            "(Stephan et al. 2009; Rigoux et al. 2014)."
        )
    if without_learning:
        sentences.append(
            "The learners were also compared, by AIC, with a person who learns nothing."
        )
    if options.hold_out:
        sentences.append(
            f"Each model was also fitted without the last {options.hold_out:.0%} of each "
            "person's measured trials, and scored on those."
        )
    text = " ".join(sentences)
    cited = {source for source in SOURCES if _citation(source)[2:-1] in text}
    return tuple(sentences), tuple(sorted({*cited, *(r.model.source for r in specs)} - {""}))


def describe_habits(fitted: Sequence[Fitted], options: FitOptions) -> list[str]:
    if not has_habits(options.noise) or fitted[0].gaps is not None:
        return []
    shapes = pd.concat([pd.DataFrame(columns=["parameter"]), *(part.noise for part in fitted)])
    if shapes.empty:  # least squares, whose intervals come from resampling
        return ["Any likelihood allowed for people's habits of noise."] if len(fitted) > 1 else []
    found = [words for name, words in HABITS.items() if name in set(shapes["parameter"])]
    wandering = shapes.loc[shapes["parameter"] == "wander_retention", "model"].unique()
    kept = f" Only {', '.join(wandering)} showed a wander, and kept it."
    held = shapes[shapes["flag"] == uncertainty.FIXED].drop_duplicates("parameter")
    values = ", ".join(f"{row.parameter} = {row.estimate:.4g}" for row in held.itertuples())
    sentences = [
        f"The noise model allowed for {', '.join(found)}"
        + (f", with {values}." if values else ".")
        + (kept if 0 < len(wandering) < len(fitted) else ""),
        "Its shape was estimated for each group by approximate restricted maximum likelihood "
        "(Cox & Reid 1987) and then held.",
    ]
    if options.is_least_squares:
        return [*sentences, "It served the intervals and any ranking, but not the estimates."]
    if not options.mean:
        sentences.append("The intervals were widened for the uncertainty of that shape.")
    rows = pd.concat(part.parameters for part in fitted).query("flag != 'fixed'")
    drifts = [name for name in ("planning_sd", "wander_sd") if name in set(rows["parameter"])]
    if drifts and options.is_per_person and not options.is_hierarchical:
        sentences.append(
            f"Each person's {' and '.join(drifts)} had a prior, estimated from their group."
        )
    return sentences


def _estimation(table: pd.DataFrame, options: FitOptions, seed: int | None) -> list[str]:
    whom = group_methods.whom(options) if options.pool else "each person"
    whom = "one subject" if table["subject"].nunique() == 1 else whom
    if options.mean:
        is_aligned = bool((counterbalance(table) < 0).any())
        whom = (
            "each group's mean curve" + ", with opposite perturbations sign-aligned," * is_aligned
        )
    how = f"maximum likelihood, {FILTER}."
    if options.is_least_squares:
        how = "least squares on the noise-free learning curve."
    search = f"from spread starting points (seed {seed}) and from the parameters' bounds"
    return [f"Models were fitted to {whom} by {how}", f"The search ran {search}."]


def _intervals(table: pd.DataFrame, options: FitOptions, spec: FitSpec) -> str:
    cut_off = f"a cut-off of 3.84 × {uncertainty.BARTLETT:g}, calibrated by simulation"
    if spec.cut_off != uncertainty.CUT_OFF:
        cut_off = f"a cut-off of {spec.cut_off:.2f}"
    if not options.is_per_person and table["subject"].nunique() > 1:
        return group_methods.resampled_intervals(options, cut_off)
    if options.is_least_squares:
        return (
            f"The 95% intervals are from the profile of the squared error, with {cut_off}, scaled "
            "by a simulated sandwich estimate for correlated residuals."
        )
    normal = "; those of differences take planning_sd at its upper limit" * bool(options.asked)
    return f"The 95% intervals are from the profile likelihood, with {cut_off}{normal}."


def _gap_test(specs: Sequence[FitSpec], fitted: Sequence[Fitted]) -> list[str]:
    sentences = [
        "Each gap counted as the nearest nominal one, and a break as the longest, except in the "
        "trace form, which used each trial's median gap. Standard errors and 95% intervals "
        f"(widened percentiles) come from {bootstrap.RESAMPLES} resamples of the people."
    ]
    if any(part.fits["slope_p"].notna().any() for part in fitted):
        sentences.append(
            "The p of a rise in sensitivity is the larger of two: the share of resamples without a "
            "rise, and the share of circular shifts of the gaps (among trials of one kind) whose "
            "studentised score for the log of the gap was at least that of the real gaps. The "
            "score was taken at a fit with constant sensitivity, and allowed for forgetting by gap "
            "and for sensitivity by the gap on the other side, by target and by kind of trial. "
            "Intervals of the parameters that depend on the gap were extended to span those from "
            "the same shifts, and to hold no effect of the gap unless the shifts showed one."
        )
    if len({effect_of(spec.model).side for spec in specs}) > 1:
        sentences.append(
            "The gap on one side of a trial was favoured if one of its models had the lowest BIC "
            f"and a p below {LEVEL / 2:g}, while the other side's p was at least {LEVEL:g}."
        )
    return sentences


def describe_untested_gaps(specs: Sequence[FitSpec], options: FitOptions) -> list[str]:
    is_tested = options.mean and options.is_least_squares
    return [
        "This fit does not allow for what the model misses in a sequence that everyone shares. To "
        "test whether the gap matters, use the default fit to the mean."
    ] * (not is_tested and any(spec.model.gap_effect for spec in specs))


def describe_data(table: pd.DataFrame, run: Run, screened: bool = True) -> list[str]:
    people = counted(table["subject"].nunique(), "person", "people")
    first, last = table["trial"].agg(["min", "max"])
    sentences = [
        f"{'Simulated data' if run.simulated else 'Data'} of {people} were analysed with "
        f"motorlearn {run.versions['motorlearn']}, from trial {first:.0f} to {last:.0f}. Of "
        f"{len(table):,} trials, {measured_response(table).count():,} were measured and kept.",
        *(note for note in run.notes if not note.startswith(UNKNOWN_NIGHTS)),
    ]
    reasons = table["exclusion_reason"][table["excluded"]].replace("", "marked in the table")
    has_limit, wild = has_been_read_with(table, "wild_limit").all(), reasons == outliers.REASON
    if screened and not run.options["keep_outliers"] and (wild.any() or not has_limit):
        sentences += [outliers.RULE, *[outliers.RULE_AFTER_MISS] * bool(follows_miss(table).any())]
        sentences += [f"This excluded {counted(wild.sum(), 'trial')}."]
        reasons = reasons[~wild]
    elif reasons.empty:
        sentences.append(
            "No response lay beyond the limit." if has_limit else "No outliers were removed."
        )
    if len(reasons):
        why = listing(f"{reason}: {count:,}" for reason, count in reasons.value_counts().items())
        sentences.append(f"{'Also excluded' if wild.any() else 'Excluded'}, by reason: {why}.")
    kept = "Excluded trials kept their place in the sequence, as unmeasured trials."
    return sentences + [kept] * bool(table["excluded"].any())


def describe_approximated(specs: Sequence[FitSpec]) -> list[str]:
    return [
        "This fit needs slopes, so the Kalman filter stood in for the particle filter of "
        f"{spec.model.name}, and its results are approximate. Fit each person to check them."
        for spec in specs
        if filter_for(spec.model, spec.method).is_noisy and not spec.model.is_random
    ]


def describe_nights(specs: Sequence[FitSpec], table: pd.DataFrame) -> list[str]:
    """A sentence, if a Bayesian learner meets a night whose length in steps nobody has given."""
    by_seconds = any(
        NIGHT_STEPS in spec.model.parameters
        and NIGHT_STEPS.name not in spec.constraints.fix
        and not spec.constraints.is_free(NIGHT_STEPS, spec.method)
        for spec in specs
    )
    has_night = "iti" in table and (table["iti"][table["subject"].duplicated()] >= NIGHT).any()
    return [
        "Nights counted by their seconds, over which a Bayesian learner forgets most of what it "
        f"has learned. Say {option('free', 'night_steps')} to estimate their length in steps."
    ] * bool(by_seconds and has_night)


def describe_model(spec: FitSpec, fitted: Fitted) -> str:
    model, constraints = spec.model, spec.constraints
    held, bounded = [], []
    for parameter in model.parameters:
        name, unit = parameter.family, " s" if parameter.unit == "s" else ""
        if name in constraints.fix:
            held.append(f"{name} = {constraints.fix[name]:.4g}{unit}")
        elif name in constraints.bounds:
            bounded.append("{} from {:g} to {:g}".format(name, *constraints.bounds[name]))
        elif parameter == NIGHT_STEPS:  # by default it has no effect
            continue
        elif parameter.held and not constraints.is_free(parameter, spec.method):
            held.append(f"{name} = {usual_value(parameter):.4g}{unit}")
    # A model may lose its wander, or be sized for each group's mean by its targets and gaps.
    k = " or ".join(map(str, sorted(set(fitted.fits["k"]))))
    text = f"The {model.name} learner{_citation(model.source)} had {k} fitted quantities"
    if held or bounded:
        text += f", with {', '.join(dict.fromkeys(held + bounded))}"
    if model.is_random:
        return f"{text}. {model.summary}".strip() + RUNS
    if filter_for(model, spec.method).is_noisy:
        return f"{text}. {model.summary}".strip() + PARTICLES
    approximate = not model.linear and spec.method == "likelihood"
    caveat = " Its likelihood may be approximate, since the filter assumes a normal state."
    return f"{text}. {model.summary}".strip() + caveat * approximate


def _citation(source: str) -> str:
    """From "Smith MA, Doe J (2006). Title" to " (Smith & Doe 2006)"."""
    authors, bracket, rest = source.partition(" (")
    if not bracket:
        return ""
    if authors.endswith("et al."):
        return f" ({authors.split()[0]} et al. {rest[:4]})"
    names = [author.rsplit(" ", 1)[0] for author in authors.split(", ")]
    return f" ({' & '.join(names) if len(names) < 3 else names[0] + ' et al.'} {rest[:4]})"
