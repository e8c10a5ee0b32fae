"""The Methods of a family of combinations."""

from motorlearn.families.family import Family
from motorlearn.families.fits import FOLDS, RUN
from motorlearn.families.result import ENOUGH_POWER, LEAST_GAIN
from motorlearn.fitting.methods import FILTER
from motorlearn.fitting.references import KALMAN
from motorlearn.notes import Note


def describe_family(family: Family, seed: int) -> list[str]:
    every, fullest = family.combinations.values(), family.combinations[family.fullest].model
    return [
        Note(
            f"We fitted {len(every)} combinations of parts, of which the fullest was "
            f"{fullest.name}. {fullest.summary}",
            cites=[source for own in every for source in own.model.sources],
        ),
        Note(
            f"They were fitted by maximum likelihood, {FILTER}. Each person had their own values "
            "of the learner's parameters and their own sizes of noise. Everyone shared the shape "
            "of the noise. A person's values of the parts' parameters had a normal prior around "
            "the group's, whose SD was half of the parameter's typical range.",
            cites=[KALMAN],
        ),
        f"Each person's measured trials were dealt into {FOLDS} folds, at random in runs of {RUN} "
        f"(seed {seed}); the first run was always fitted. Every trial was predicted from all "
        "earlier ones, with parameters that maximised the likelihood of the other folds.",
        "A part's gain is the held-out log-likelihood of the fullest combination, less that of the "
        "same combination without the part. A part counts as shown if the 95% t interval of its "
        f"gain over people lies above zero, and everyone's gains add up to {LEAST_GAIN:g} or more. "
        "The intervals are not corrected for the number of parts.",
        "To find the power, the same people were simulated on the same trials with the part at its "
        "usual size, and were cross-validated with and without it. A part counts as absent, at "
        f"that size, if the power is {ENOUGH_POWER:.0%} or more, the gains add up to less than "
        f"{LEAST_GAIN:g}, and the interval lies below the median simulated gain.",
    ]
