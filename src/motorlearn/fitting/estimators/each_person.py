"""Fit each person on their own. This is the default."""

from dataclasses import replace

import pandas as pd

from motorlearn.fitting.comparison.prediction import with_held_out
from motorlearn.fitting.comparison.rank import Ranking, rank
from motorlearn.fitting.estimators.base import Estimator
from motorlearn.fitting.people import fit_learners
from motorlearn.fitting.problem import Fits, Problem
from motorlearn.inference.intervals.uncertainty import FIXED
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Model


class EachPerson(Estimator):
    is_per_person, needs_slopes, takes_runs, why_no_hold_out = True, False, True, ""

    @property
    def tries_parts(self) -> bool:
        return not self.options.is_least_squares

    def spec(self, plain: Model, by_likelihood: FitSpec, table: pd.DataFrame) -> FitSpec:
        spec, noisy = super().spec(plain, by_likelihood, table), by_likelihood.model
        # Under least squares a person's intervals are simulated, and so depend on the noise.
        return replace(spec, person=noisy) if spec is not by_likelihood and noisy.spread else spec

    def fit(self, problem: Problem) -> Fits:
        people, layout, executor = problem.people, problem.layout, problem.executor
        fits = problem.solved(fit_learners(people, layout, problem.specs, executor))
        return with_held_out(fits, self.options.hold_out, is_pooled=False)

    def rank(self, fits: Fits) -> Ranking:
        if self.options.is_least_squares:
            return super().rank(fits)
        return rank(fits, [part.fits for part in fits.fitted])

    def noise_methods(self, fits: Fits) -> list[str]:
        sentences = super().noise_methods(fits)
        rows = pd.concat(part.parameters for part in fits.fitted)
        fitted = set(rows["parameter"][rows["flag"] != FIXED])
        if drifts := [name for name in ("planning_sd", "wander_sd") if name in fitted]:
            sentences.append(
                f"Each person's {' and '.join(drifts)} had a prior, estimated from their group."
            )
        return sentences
