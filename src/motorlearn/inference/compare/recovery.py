"""Simulate people whose truth is known, and fit them as real ones would be."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from motorlearn.inference.compare.evidence import NO_LEARNING, errors_tell, no_learning
from motorlearn.inference.each_person import Fitted, fit_people
from motorlearn.inference.executor import Executor
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Layout, Model, Output
from motorlearn.results.fit_findings import shows_learning
from motorlearn.results.fit_options import has_habits

LEAD = "lead_over_no_learning"


@dataclass(frozen=True)
class Learners:
    """The learners of a simulated study, each in three forms that have the same name.

    Attributes:
        textbook: With simple noise. Their parameters are the first ones of the other two forms.
        simulated: With the habits that the people have.
        fitted: With the `noise` that the fits assume.
        fix: Values that the fits hold.
        layout: The targets that the noise tells apart.
    """

    textbook: tuple[Model, ...]
    simulated: tuple[Model, ...]
    fitted: tuple[Model, ...]
    fix: Mapping[str, float]
    noise: str
    layout: Layout

    def spec(self, name: str, seed: int = 0) -> FitSpec:
        """For a quick fit, without intervals."""
        [model] = (model for model in self.fitted if model.name == name)
        constraints = Constraints(self.fix)
        return FitSpec(model, "likelihood", constraints, seed, intervals=False, predictions=False)

    def leads(
        self, people: pd.DataFrame, layout: Layout, fits: pd.DataFrame, executor: Executor
    ) -> pd.DataFrame:
        """The `fits` of all the learners, with each one's `LEAD` in AIC wherever `fit` finds it."""
        if not has_habits(self.noise) or len(self.fitted) == 1:
            return fits
        # This depends on the schedule alone. One learner that errors can reach is enough.
        plain = (FitSpec(model, constraints=Constraints(self.fix)) for model in self.textbook)
        if all(errors_tell(people, layout, spec)[1] == 0 for spec in plain):
            return fits.assign(**{LEAD: 0.0})
        like = self.spec(self.fitted[0].name)
        if like.model.measures != [Output("response")] or like.model.predicts_direct:
            return fits
        null = fit_people(people, layout, no_learning(like, self.layout), executor).fits
        without = fits["subject"].map(null.set_index("subject")["aic"])
        return fits.assign(**{LEAD: without - fits["aic"]})


def has_winner(leads: np.ndarray) -> bool:
    """By the rule of `fit`, from leads of (person, model). With no column, any may win."""
    return not leads.size or shows_learning(pd.DataFrame({LEAD: np.nansum(leads, axis=0)}))


def choices(fits: pd.DataFrame) -> pd.DataFrame:
    """By subject: the `chosen` model or "no learning", and each model's BIC and lead."""
    order = {"index": fits["subject"].unique(), "columns": fits["model"].unique()}

    def wide(name: str) -> pd.DataFrame:
        return fits.pivot(index="subject", columns="model", values=name).reindex(**order)

    bic = wide("bic").fillna(np.inf)
    leads = wide(LEAD) if LEAD in fits else bic[[]]
    learns = np.array([has_winner(own[None]) for own in leads.to_numpy()])
    chosen = bic.idxmin(axis=1).where(learns, NO_LEARNING).rename("chosen")
    return pd.concat([chosen, bic.add_prefix("bic_"), leads.add_prefix("lead_")], axis=1)


def plausible_values(
    model: Model, count: int, scatter: float, seed: int, settings: Mapping[str, float] | None = None
) -> np.ndarray:
    """People as (person, parameter), spread over the model's typical ranges, or as set."""
    settings = settings or {}
    constraints = Constraints(fix=settings)
    constraints.check([model])
    space = constraints.space(model, "likelihood", model.usual_scatter(scatter)[None])
    typical = space.within(np.array([parameter.typical for parameter in model.parameters]).T)
    return typical.values(np.random.default_rng(seed).random((1, count, len(space.free))))[0]


def beside_truth(fitted: Fitted, true: pd.DataFrame) -> pd.DataFrame:
    """The free parameters' estimates, with the `true` values of (subject, parameter)."""
    estimates = fitted.parameters[fitted.parameters["flag"] != "fixed"]
    rows = pd.MultiIndex.from_frame(estimates[["subject", "parameter"]])
    # A fit may find a wander in people who have none.
    known = true.stack().reindex(rows, fill_value=0.0).to_numpy()
    columns = ["model", "subject", "parameter", "true", "estimate", "lower", "upper", "flag"]
    return estimates.assign(true=known)[columns]


def confusion(fits: pd.DataFrame) -> pd.DataFrame:
    """The share of each `generated` model's people for whom each model, or none, is chosen."""
    outcomes = list(fits["generated"].unique())
    if LEAD in fits:
        outcomes.append(NO_LEARNING)
    shares = {
        name: choices(own)["chosen"].value_counts(normalize=True).reindex(outcomes, fill_value=0.0)
        for name, own in fits.groupby("generated", sort=False)
    }
    return pd.concat(shares, names=["generated", "chosen"]).rename("share").reset_index()
