"""The result of fitting learners to people."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from motorlearn.conclusion import Outline, cautions_in, cautions_of, cautions_of_rules, headlines_in
from motorlearn.fitting.comparison.verdict import as_good_by_person, shows_learning
from motorlearn.fitting.findings import covariates, general, noise, parts
from motorlearn.fitting.options import BEFORE_HABITS, FitOptions
from motorlearn.fitting.tables import brief_contrasts
from motorlearn.inference.intervals.uncertainty import AT_A_BOUND, FIXED, NOT_IDENTIFIED
from motorlearn.models.wrappers.unit_factor import UNIT_FACTOR
from motorlearn.result import Result


@dataclass(frozen=True)
class ModelCard:
    """What a report says of a model's parameters."""

    meanings: Mapping[str, str]
    units: Mapping[str, str]
    logarithmic: tuple[str, ...]
    outputs: tuple[str, ...] = ("response",)
    predicts_direct: bool = False
    explores: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class FitResult(Result):
    """Learners fitted to people. The manual's page on outputs describes every column.

    Attributes:
        parameters: Estimates with 95% intervals and flags, per person and model.
        fits: The log-likelihood and information criteria, per person and model.
        predictions: Each model's curve, hidden states and one-trial-ahead prediction, per trial.
        comparison: The models ranked over people.
        curves: Means over people, per group and trial.
        exclusions: The trials that were excluded, and why.
        rule_counts: What each of the user's rules for exclusion removed in each group.
        without_rules: Each finding with those rules and without them, if they removed anything.
        rules_verdict: A sentence on that, and then the cause if there is no such table.
        failures: The people that a model could not be fitted to, and why.
        checks: Where the best model's predictions fail; None under least squares.
        contrasts: Differences between groups or conditions, if parameters were split.
        slopes: How parameters change with covariates, if they were regressed on any.
        gaps: Retention and relative sensitivity at each nominal gap, from a directional model's
            fit to mean errors.
        resamples: How many times people were resampled, if they were.
        population: The population's medians with 95% intervals, from a hierarchical fit.
        diagnostics: Whether the chains of a hierarchical fit converged.
        posteriors: The ArviZ object of each model's hierarchical fit, by name.
        models: A description of each model, by name.
        methods: Sentences that say how this run was done.
        references: The works that `methods` cites.
        noise: The shapes of each group's noise, with 95% intervals; None with simple noise.
        held_out: Each person's scores on their later trials, from a pooled fit without those.
        fitted_to: What the estimates are of, such as "12 people" or "everyone at once".
    """

    parameters: pd.DataFrame
    fits: pd.DataFrame
    predictions: pd.DataFrame
    comparison: pd.DataFrame
    curves: pd.DataFrame
    exclusions: pd.DataFrame
    failures: pd.DataFrame
    checks: pd.DataFrame | None
    contrasts: pd.DataFrame | None
    slopes: pd.DataFrame | None
    gaps: pd.DataFrame | None
    resamples: int | None
    population: pd.DataFrame | None
    diagnostics: pd.DataFrame | None
    posteriors: Mapping[str, Any]
    models: Mapping[str, ModelCard]
    methods: tuple[str, ...]
    references: tuple[str, ...]
    noise: pd.DataFrame | None = None
    held_out: pd.DataFrame | None = None
    fitted_to: str = ""
    rule_counts: pd.DataFrame | None = None
    without_rules: pd.DataFrame | None = None
    rules_verdict: tuple[str, ...] = ()

    @classmethod
    def restored(cls, values: Mapping[str, Any]) -> type["FitResult"]:
        """A test of the gap has a conclusion and a page of its own."""
        if values.get("gaps") is None:
            return FitResult
        return resolve_name("motorlearn.fitting.gaps.result:GapResult")

    @property
    def options(self) -> FitOptions:
        return FitOptions.among({**BEFORE_HABITS, **self.run.options, "seed": self.run.seed})

    @property
    def outputs(self) -> tuple[str, ...]:
        """The columns that the models predict."""
        return max((card.outputs for card in self.models.values()), key=len)

    @property
    def fits_direct(self) -> bool:
        return any(card.predicts_direct for card in self.models.values())

    @property
    def criterion(self) -> str:
        """The column by which models are ranked: "bic", "corrected_bic" or "waic"."""
        return next(name for name in ("waic", "corrected_bic", "bic") if name in self.comparison)

    @property
    def best(self) -> str | None:
        """The name of the model with the lowest summed criterion. That alone is no test.

        None if the models are about something that these data do not show: learning, or an effect
        of the gap. A pooled lead that may come from differences between people does not count.
        """
        if len(self.comparison) == 1:
            return self.first
        names = [*as_good_by_person(self.comparison), self.first]
        return names[0] if shows_learning(self.comparison) else None

    @property
    def first(self) -> str:
        """The model with the lowest summed criterion, winner or not. Figures show it."""
        return str(self.comparison["model"].iloc[0])

    @property
    def trustworthy(self) -> bool:
        """False if the chains of a hierarchical fit did not converge."""
        return self.diagnostics is None or bool(self.diagnostics["converged"].all())

    def summary(self) -> pd.DataFrame:
        if not self.trustworthy:
            return self.diagnostics
        if self.options.asked:
            return self.slopes if self.options.regress else brief_contrasts(self.contrasts)
        if len(self.comparison) == 1:
            return self.typical_estimates(self.first)
        wanted = ["delta_aic"] if self.criterion == "bic" else []
        wanted += [f"delta_{self.criterion}", f"best_by_{self.criterion}"]
        columns = ["model", "k", *wanted, "protected_exceedance", "held_out_loglik"]
        table = self.comparison[[column for column in columns if column in self.comparison]]
        return table.round({c: 3 if c == "protected_exceedance" else 1 for c in columns[2:]})

    def typical_estimates(self, model: str) -> pd.DataFrame:
        """Estimates and intervals of the population, or of the one fit; else people's quartiles."""
        rows = self.parameters if self.population is None else self.population
        rows = rows[(rows["model"] == model) & (rows["flag"] != "fixed")]
        if not rows["parameter"].duplicated().any():
            return rows[["parameter", "estimate", "lower", "upper", "flag"]]
        by_parameter = rows.groupby("parameter", sort=False)
        return pd.DataFrame(
            {
                "median": by_parameter["estimate"].median(),
                "lower_quartile": by_parameter["estimate"].quantile(0.25),
                "upper_quartile": by_parameter["estimate"].quantile(0.75),
                "at_a_bound": by_parameter["flag"].agg(_counting(AT_A_BOUND)),
                "not_identified": by_parameter["flag"].agg(_counting(NOT_IDENTIFIED)),
            }
        ).reset_index()

    def curve_caveats(self) -> list[str]:
        return general.explorers([name for name, card in self.models.items() if card.explores])

    def findings(self) -> list[str]:
        if not self.trustworthy:
            return general.not_converged(self.diagnostics)
        asked = covariates.describe(
            self.contrasts, self.slopes, self.comparison["model"], self.options
        )
        found = [*asked, *self._verdict(), *self._description(), *self.rules_verdict[:1]]
        return [*found, *self.run.notes]

    def outline(self) -> Outline:
        if not self.trustworthy:
            return Outline(headlines_in(general.not_converged(self.diagnostics)))
        verdict, rest = self._verdict(), self._description()
        # Only the models that have the parameters which the user asked about.
        tables = [table for table in (self.contrasts, self.slopes) if table is not None]
        having = {model for table in tables for model in table["model"]}
        ranked = self.comparison["model"][self.comparison["model"].isin(having)]
        asked = covariates.describe(self.contrasts, self.slopes, ranked, self.options)
        cautions = cautions_in([*verdict, *rest])
        if having and self.first not in having:
            cautions.insert(0, f"{self.first} fits better than {ranked.iloc[0]}")
        if (self.parameters["parameter"][self.parameters["flag"] != FIXED] == UNIT_FACTOR).any():
            cautions.append(f"the perturbation was scaled by the {UNIT_FACTOR}")
        answers, others = [*asked, *headlines_in(verdict)], headlines_in(rest)
        answers += self.rules_verdict[:1]
        cautions += cautions_of_rules(self.rule_counts, self.without_rules)
        return Outline(answers, others, cautions + cautions_of(self.run))

    def _verdict(self) -> list[str]:
        """Which learner wins."""
        options = self.options
        is_exact = not options.is_least_squares and "loglik_se" not in self.fits
        is_narrowed = self.fits.groupby("subject")["n"].nunique().max() > 1
        return [
            *general.ranking(self.comparison, self.criterion, options, is_narrowed, self.fitted_to),
            *general.held_out(self.fits if self.held_out is None else self.held_out, is_exact),
        ]

    def _description(self) -> list[str]:
        """The estimates, and where the winner fails."""
        options, ranked = self.options, self.comparison["model"]
        estimates = self.parameters if self.population is None else self.population
        # A weight for each angle or target is too much for a sentence.
        estimates = estimates[
            ~estimates["parameter"].str.match(r"generalisation_-?\d|first_[xy]_|offset_\d")
        ]
        groups, unit = None, self.run.unit if self.outputs[0] == "response" else ""
        if self.population is None and "group" in self.predictions:
            groups = self.predictions.groupby("subject")["group"].first()
        parted = parts.with_parts(self.curves, ranked)[:1]
        is_judged = (estimates["parameter"] == "independence") & estimates["model"].isin(parted)
        listed = [
            estimates[(estimates["model"] == m) & ~is_judged]
            for m in dict.fromkeys([self.best, *parted])
            if self.best
        ]
        misses = general.misses(self.curves, self.first, unit)
        return [
            *(s for rows in listed for s in general.estimates(rows, groups)),
            *(s for m in parted for s in parts.independence(estimates, m)),
            *(s for m in parted for s in parts.late_levels(self.curves, m, unit)),
            *noise.describe(self.noise, self.parameters, self.first, unit, options),
            *([] if self.models[self.first].explores else misses),
            *general.failed_checks(self.checks, self.first),
            *self.curve_caveats(),
            *(general.direct_trials(self.curves) if not self.fits_direct else []),
            *general.cautions(self.fits, self.exclusions, self.failures),
        ]

    def other_files(self) -> dict[str, str | bytes]:
        files: dict[str, str | bytes] = {}
        with tempfile.TemporaryDirectory() as folder:
            for number, (name, posterior) in enumerate(self.posteriors.items()):
                path = Path(folder) / f"{number}.nc"
                posterior.to_netcdf(str(path), engine="h5netcdf")
                plain = "".join(letter if letter.isalnum() else "-" for letter in name)
                files[f"posterior-{plain}.nc"] = path.read_bytes()
        return files


def _counting(flag: str) -> Callable[[pd.Series], int]:
    return lambda flags: flags.str.contains(flag).sum()
