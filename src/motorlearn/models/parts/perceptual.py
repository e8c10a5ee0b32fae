"""The learner corrects where it feels its hand to be (Zhang et al. 2024). For degrees only.

It gets -felt in place of the error. The felt hand is the precision-weighted mean of three cues,
with the target at 0:

    the cursor, at -error, with SD cursor_sd + cursor_slope·|error|, if there is feedback
    the hand, at the learner's output, with SD hand_sd
    the target, with SD target_sd

Only ratios of the SDs matter, so fits hold the cursor's, which the authors measured. With one rate,
the update with and without feedback was checked against the authors' code for their figure 3
(ZhaoranZhang/PEAmodel on GitHub), which covers clamps of one sign and has no noise.
"""

from typing import Any

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import Parameter
from motorlearn.models.part import Part, Stage, extended, require_usual_error
from motorlearn.models.trial import Trial


def _sd(name: str, value: float, meaning: str, unit: str = "deg", held: bool = False) -> Parameter:
    typical = (value / 1.5, value * 1.5)
    return Parameter(name, value / 30, value * 30, typical, "log", unit, None, value, held, meaning)


SDS = (
    _sd("hand_sd", 11.19, "uncertainty of proprioception"),
    _sd("target_sd", 5.048, "uncertainty of the aim"),
    _sd("cursor_sd", 1.853, "uncertainty of a cursor on target", held=True),
    _sd("cursor_slope", 0.309, "its growth per degree of error", unit="", held=True),
)


def perceiving(model: Model) -> Model:
    require_usual_error(model)

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        of_cursor = trial.feedback / (p["cursor_sd"] + p["cursor_slope"] * abs(error)) ** 2
        of_hand, of_target = p["hand_sd"] ** -2, p["target_sd"] ** -2
        hand = model.outputs_of(p, state, trial)["response"]
        felt = (of_hand * hand - of_cursor * error) / (of_cursor + of_hand + of_target)
        return model.update(p, state, -felt, trial, noise)

    return extended(model, *SDS, update=update, linear=False)


PARTS = [
    Part(
        "perceptual",
        "a perceptual error",
        Stage.PERCEPTION,
        perceiving,
        "It opposes the felt hand, a blend of cursor, hand and target (in degrees).",
        "Zhang Z, Wang H, Zhang T, Nie Z, Wei K (2024). Perceptual error based on Bayesian cue "
        "combination drives implicit motor adaptation. eLife 13:RP94608.",
    )
]
