"""The sentences of Methods that do not depend on the way of fitting, which writes its own."""

from collections.abc import Mapping, Sequence

import pandas as pd

from motorlearn.engine.columns import layout_of, outputs_in
from motorlearn.engine.filters import filter_for
from motorlearn.fitting.comparison.common import fullest
from motorlearn.fitting.tables import Fitted
from motorlearn.inference.habits.group import LEAST_CHANNEL_GAIN
from motorlearn.inference.intervals import uncertainty
from motorlearn.inference.optimize.constraints import usual_value
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Model
from motorlearn.models.learners.belief import NIGHT_STEPS
from motorlearn.models.parameter import TARGET_BIAS_SD
from motorlearn.models.wrappers.unit_factor import assumes_factor
from motorlearn.notes import Note
from motorlearn.trials import is_direct
from motorlearn.trials.unit_factor import FIELD_RANGE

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
WOOD = (
    "Wood SN (2010). Statistical inference for noisy nonlinear ecological dynamic systems. "
    "Nature 466:1102-1104."
)
COX = (
    "Cox DR, Reid N (1987). Parameter orthogonality and approximate conditional inference. "
    "J R Stat Soc B 49:1-39."
)


def describe_habits(fitted: Sequence[Fitted]) -> list[str]:
    """Nothing, if the fit found no shapes of noise."""
    shapes = pd.concat([pd.DataFrame(columns=["parameter"]), *(part.noise for part in fitted)])
    if shapes.empty:
        return []
    found = [words for name, words in HABITS.items() if name in set(shapes["parameter"])]
    wandering = shapes.loc[shapes["parameter"] == "wander_retention", "model"].unique()
    held = shapes[shapes["flag"] == uncertainty.FIXED].drop_duplicates("parameter")
    values = ", ".join(f"{row.parameter} = {row.estimate:.4g}" for row in held.itertuples())
    text = f"The noise model allowed for {', '.join(found)}"
    text += f", with {values}." if values else "."
    if 0 < len(wandering) < len(fitted):
        text += f" Only {', '.join(wandering)} showed a wander, and kept it."
    estimated = (
        "Its shape was estimated for each group by approximate restricted maximum likelihood "
        "(Cox & Reid 1987) and then held."
    )
    return [text, Note(estimated, cites=[COX])]


def describe_outputs(models: Sequence[Model], table: pd.DataFrame) -> list[str]:
    """Which learner was fitted to what, where that is more than the ordinary responses."""
    like, sentences = fullest(models), []
    outputs = [str(name) for name, values in outputs_in(like, table).items() if values.count()]
    if len(outputs) > 1 or like.outputs[0] != "response":
        fuller = [model.name for model in models if model.outputs == like.outputs]
        whose = f" by {', '.join(fuller)}" if len(fuller) < len(models) else ""
        sentences.append(f"The outputs fitted together{whose} were {', '.join(outputs)}.")
    if not is_direct(table).any():
        return sentences
    lead = "Trials with the instruction to move directly to the target"
    if told := [model.name for model in models if model.predicts_direct]:
        sentences.append(f"{lead} were fitted by {', '.join(told)}.")
    if len(told) < len(models):
        sentences.append(
            f"{'For the other models they' if told else lead} counted as unmeasured; any error "
            "that was seen on them still taught the learner"
            + (", except in the fits that ranked the models." if told else ".")
        )
    return sentences


def describe_biases(models: Sequence[Model], fix: Mapping[str, float]) -> list[str]:
    name = TARGET_BIAS_SD.name
    if fix.get(name) == 0 or not any(name in model.parameter_names for model in models):
        return []
    return [
        f"Each person {'began with a' if fullest(models).spread else 'had a constant'} bias at "
        "each target, drawn from a normal distribution with the SD target_bias_sd, and integrated "
        "out of the likelihood."
    ]


def describe_channels(like: Model, table: pd.DataFrame) -> list[str]:
    if not (like.spread and like.outputs == ("response",) and layout_of(table).channels_alone):
        return []
    doubt = f"channels that show as little as {LEAST_CHANNEL_GAIN:.0%} of the prepared force"
    if assumes_factor(like):
        doubt = "a field of {:g} to {:g} times the assumed size".format(*FIELD_RANGE)
    return [f"The intervals of the learning parameters were extended for {doubt}."]


def describe_approximated(specs: Sequence[FitSpec]) -> list[str]:
    return [
        "This fit needs slopes, so the Kalman filter stood in for the particle filter of "
        f"{spec.model.name}, and its results are approximate. Fit each person to check them."
        for spec in specs
        if filter_for(spec.model, spec.method).is_noisy and not spec.model.is_random
    ]


def describe_model(spec: FitSpec, fitted: Fitted) -> str:
    model, constraints = spec.model, spec.constraints
    held, bounded = [], []
    for parameter in model.parameters:
        name, unit = parameter.family, " s" if parameter.unit == "s" else ""
        if name in constraints.fix:
            held.append(f"{name} = {constraints.fix[name]:.4g}{unit}")
        elif name in constraints.bounds:
            bounded.append("{} from {:g} to {:g}".format(name, *constraints.bounds[name]))
        elif name == NIGHT_STEPS.name:  # held, it has no effect
            continue
        elif parameter.held and not constraints.is_free(parameter, spec.method):
            held.append(f"{name} = {usual_value(parameter):.4g}{unit}")
    # A model may lose its wander, or be sized for each group's mean by its targets and gaps.
    k = " or ".join(map(str, sorted(set(fitted.fits["k"]))))
    cited = "; ".join(filter(None, map(_citation, model.sources)))
    text = f"The {model.name} learner{f' ({cited})' if cited else ''} had {k} fitted quantities"
    if held or bounded:
        text += f", with {', '.join(dict.fromkeys(held + bounded))}"
    text, cites = f"{text}. {model.summary}".strip(), model.sources
    if model.is_random:
        return Note(text + RUNS, cites=[*cites, WOOD])
    if filter_for(model, spec.method).is_noisy:
        text += PARTICLES
    elif not model.linear and spec.method == "likelihood":
        text += " Its likelihood may be approximate, since the filter assumes a normal state."
    return Note(text, cites=cites)


def _citation(source: str) -> str:
    """From "Smith MA, Doe J (2006). Title" to "Smith & Doe 2006"."""
    authors, bracket, rest = source.partition(" (")
    if not bracket:
        return ""
    if authors.endswith("et al."):
        return f"{authors.split()[0]} et al. {rest[:4]}"
    names = [author.rsplit(" ", 1)[0] for author in authors.split(", ")]
    return f"{' & '.join(names) if len(names) < 3 else names[0] + ' et al.'} {rest[:4]}"
