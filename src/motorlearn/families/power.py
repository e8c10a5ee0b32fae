"""Could these people's schedules have shown a part, if they had it at its usual size?

The fullest combination is refitted with the part held at that size, and simulated on the same
trials. Those people are cross-validated with and without the part, as the real ones were.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.engine.evaluate import simulated
from motorlearn.engine.simulate import draw_noise
from motorlearn.families.family import Family, Member
from motorlearn.families.fits import FOLDS, Fit, Task, dealt, on_all_trials
from motorlearn.families.result import is_shown, mean_gains
from motorlearn.inference.optimize.constraints import usual_value

# The study is simulated often enough to have this many people.
FEWEST_PEOPLE = 30
DRAWN_STUDIES = 1000


class Question(NamedTuple):
    """The fits to all trials with and without one part, and that part's usual values."""

    having: Task
    lacking: Task
    usual: Mapping[str, float]


def question_of(family: Family, fits: Mapping[Member, Sequence[Fit]], lacking: Member) -> Question:
    """About the free parameters that a part brings; or the second learner, without any part."""
    pair = (family.fullest, lacking)
    with_it, without = (on_all_trials(family, member, fits[member]) for member in pair)
    is_learner = family.fullest.learner != lacking.learner
    one, other = (
        family.combinations[m._replace(parts=()) if is_learner else m].model for m in pair
    )
    usual = {
        p.name: usual_value(p) * scale
        for p, scale in zip(one.parameters, one.scales(with_it.scatter), strict=True)
        if p.name not in other.parameter_names and not p.held
    }
    return Question(with_it, without, usual)


class Chance(NamedTuple):
    gain: float  # of the median person
    power: float


def chance_of_showing(question: Question) -> Chance:
    having, lacking, usual = question
    truth, people = replace(having, held=usual).run().values, having.people
    model, seed = having.combination.model, having.combination.spec.seed
    count, length = people.real.shape
    copies = -(-FEWEST_PEOPLE // count)
    outputs = [
        simulated(model, values, people.take(n), draw_noise(model, [seed, n], copies, length))
        for n, values in enumerate(truth.to_numpy())
    ]
    studies, fold = np.stack(outputs, axis=1) * people.measured, dealt(people, seed)

    def held_out(task: Task, known: list[pd.DataFrame], observed: np.ndarray) -> np.ndarray:
        task = replace(task, people=task.people._replace(observed=observed), known=known)
        return np.sum([replace(task, is_fitted=fold != n).run().held_out for n in range(FOLDS)], 0)

    gains = np.ravel(
        [
            held_out(having, [truth], study) - held_out(lacking, [lacking.known[0], truth], study)
            for study in studies
        ]
    )
    gains = gains[np.isfinite(gains)]
    if not len(gains):
        return Chance(0.0, 0.0)
    # Studies are drawn from these people, since a few of them may gain far more than the rest.
    drawn = pd.DataFrame(np.random.default_rng(seed).choice(gains, (count, DRAWN_STUDIES)))
    return Chance(float(np.median(gains)), float(is_shown(mean_gains(drawn), count).mean()))
