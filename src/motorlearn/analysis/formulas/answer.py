"""The tests of a formula's terms, with their follow-up contrasts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import special

from motorlearn.analysis.formulas import contrasts
from motorlearn.analysis.formulas.contrasts import Contrast
from motorlearn.analysis.formulas.question import Question
from motorlearn.analysis.shared import statistics
from motorlearn.analysis.shared.statistics import LEVEL, TestRow
from motorlearn.distributions import f_tail
from motorlearn.errors import InputError
from motorlearn.inference.linear.terms import FTest, LinearFit, Term, Terms

MOST_FOLLOW_UPS = 100
AFTER_TERM = "the larger of its p and the term's"
# What a term of one contrast shares with that contrast's t-test.
OF_ESTIMATE = ("estimate", "lower", "upper", "se", "effective_n", "effective_df", "scale")
Test = Callable[[np.ndarray], FTest]


class Effect(NamedTuple):
    """A term's default test with its follow-ups, and the classical ones."""

    term: Term
    difference: str  # what the estimate is, as in "b - a"; empty if the term has several
    test: TestRow
    follow_ups: list[TestRow]
    classical: list[TestRow]

    @property
    def name(self) -> str:
        return name_of(self.term)


def name_of(term: Term) -> str:
    return ":".join(term) or "1"


@dataclass(frozen=True)
class Answer:
    question: Question

    @property
    def terms(self) -> Terms:
        return self.question.problem.terms

    @cached_property
    def fit(self) -> LinearFit:
        return self.question.problem.fit()

    @property
    def tested(self) -> list[Term]:
        """The mean itself is tested only where nothing else is asked."""
        return [*self.terms.terms[1:]] or [()]

    @property
    def has_whole_cells(self) -> bool:
        return self.question.problem.kind == "whole cells"

    @cached_property
    def effects(self) -> list[Effect]:
        try:
            with np.errstate(divide="raise", invalid="raise"):
                return [self._effect(term) for term in self.tested]
        except (FloatingPointError, np.linalg.LinAlgError) as error:
            raise InputError(
                "It cannot be tested, since its terms leave no scatter between people. Check that "
                "the outcome is a measurement, and is not among the predictors."
            ) from error

    def t_row(self, name: str, contrast: Contrast, test: Test) -> TestRow:
        problem, asked = self.question.problem, contrasts.weights(self.terms, contrast)
        row = self.terms.contrast(asked)[None]
        found, (estimate,) = test(row), row @ self.fit.coefficients
        se = np.sqrt(found.variance)
        sd = se * np.sqrt(problem.sample_size(self.terms.between().contrast(asked)))
        t = statistics.t_row(
            self._named(name), len(problem.people), estimate, se, found.df, sd, False
        )
        t = replace(
            t, is_follow_up=True, hypothesis=contrasts.hypothesis_of(self.question, contrast)
        )
        compared = [name for name, places in contrast.items() if len(places) > 1]
        between = [name for name in compared if not self.terms.predictors[name].is_within]
        if between:
            # As for Welch's t, the Bayes factor's prior has one variance for everyone.
            df = self.fit.classical(row).df if self.has_whole_cells else found.df
            t = replace(t, effect_size_name="Cohen's d", is_between=True, effective_df=df)
        if len(self.terms.factors(compared)) < len(compared):
            return replace(t, effect_size=np.nan, effect_size_name="", effective_n=np.nan)
        return replace(t, scale=self.question.scale)

    def _effect(self, term: Term) -> Effect:
        columns = self.terms.columns(term)
        robust, classical = self.fit.robust(columns), self.fit.classical(columns)
        if not robust.f < 1e12:
            raise FloatingPointError
        # With unequal variances the ANOVA has fewer degrees of freedom, but no larger an effect.
        test = self._f_row(
            term, self.fit.robust, robust, classical if self.has_whole_cells else robust
        )
        usual = self._f_row(term, self.fit.classical, classical, classical)
        test, usual = replace(test, test=self._names[0]), replace(usual, test=self._names[1])
        if classical.df_effect < len(columns) * (1 - 1e-9):
            # As in papers, `p` and the df are without the correction for sphericity.
            df = classical.df * len(columns) / classical.df_effect
            usual = replace(usual, df_effect=len(columns), df=df, correction=statistics.SPHERICITY)
            usual = replace(usual, p=f_tail(usual.statistic, len(columns), df))
        asked = dict(islice(contrasts.follow_ups(self.terms, term), MOST_FOLLOW_UPS + 1))
        asked = asked if len(asked) <= MOST_FOLLOW_UPS else {}
        own, of_papers = (
            statistics.holm([self.t_row(name, contrast, kind) for name, contrast in asked.items()])
            for kind in (self.fit.robust, self.fit.classical)
        )
        own = [follow_up.at_least(test.p, AFTER_TERM) for follow_up in own if test.holds]
        return Effect(term, contrasts.in_words(self.terms, term), test, own, [usual, *of_papers])

    def _f_row(self, term: Term, test: Test, found: FTest, sized: FTest) -> TestRow:
        """The effect size is what F stands for with the degrees of freedom of `sized`."""
        f = np.array([found.f, *_noncentrality(found) / found.df_effect])
        size, lower, upper = f / (f + sized.df / sized.df_effect)
        every = {name: tuple(range(self.terms.predictors[name].width + 1)) for name in term}
        row = TestRow(
            *(self._named(name_of(term)), "", len(self.question.subjects), found.f, found.df),
            *(found.p, found.p, size, "partial eta squared", found.df_effect),
            effect_size_lower=lower,
            effect_size_upper=upper,
            is_between=any(not self.terms.predictors[name].is_within for name in term),
            hypothesis=contrasts.hypothesis_of(self.question, every),
        )
        parts = [*islice(contrasts.differences(self.terms, term), MOST_FOLLOW_UPS + 1)]
        if len(parts) == 1:
            own = self.t_row("", parts[0], test)
            return replace(row, **{name: getattr(own, name) for name in OF_ESTIMATE})
        if row.holds or len(parts) > MOST_FOLLOW_UPS:
            return row
        return replace(row, limit=statistics.widest([self.t_row("", part, test) for part in parts]))

    @property
    def _names(self) -> tuple[str, str]:
        """Of the default test, and of the classical one."""
        if not self.has_whole_cells:
            return "mixed model, robust errors", "mixed model, Satterthwaite"
        has_groups = self.question.problem.variance_factors
        return "linear model, unequal variances" if has_groups else "linear model", "linear model"

    def _named(self, effect: str) -> str:
        return f"{self.question.text}: {effect}"


def _noncentrality(found: FTest) -> np.ndarray:
    """Its 95% interval, by the noncentral F distribution."""
    shares = np.array([1 - LEVEL / 2, LEVEL / 2])
    ends = special.ncfdtrinc(found.df_effect, found.df, shares, found.f)
    return np.where(1 - found.p <= shares, 0.0, np.where(ends < 1e4, ends, np.nan))
