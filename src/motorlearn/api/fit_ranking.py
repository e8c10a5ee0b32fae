"""Rank the models of a fit, and mark what its errors cannot speak to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.inference.compare.common import on_common_data
from motorlearn.inference.compare.evidence import as_unidentified, errors_tell, no_learning
from motorlearn.inference.compare.ranking import compare, lead_over, p_behind
from motorlearn.inference.each_person import Fitted, fit_people
from motorlearn.inference.executor import Executor
from motorlearn.inference.groups.pooling import EVERYONE, pooled_shares
from motorlearn.inference.intervals.uncertainty import NOT_IDENTIFIED
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Layout, Model, Output
from motorlearn.results.fit_options import FitOptions, has_habits


class Evidence(NamedTuple):
    """By model: the parameters that no error reaches, and how many numbers the errors identify."""

    is_idle: dict[str, pd.DataFrame]  # by subject, or by label of a split, and parameter
    in_one: pd.Series  # in the best-placed person
    in_all: pd.Series

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        layout: Layout,
        learners: Sequence[Model],
        constraints: Constraints,
        options: FitOptions,
    ) -> "Evidence":
        idle, in_one, in_all = {}, {}, {}
        for model in learners:
            spec = FitSpec(model, constraints=constraints)
            own, in_one[model.name], in_all[model.name] = errors_tell(table, layout, spec)
            parts = [own, own.all().to_frame(EVERYONE).T]
            if options.by and len(own):
                labels = table[["subject", options.by]].astype("str").drop_duplicates()
                of_label = own.loc[labels["subject"]].set_axis("[" + labels[options.by] + "]")
                parts.append(of_label.groupby(level=0).all())
            idle[model.name] = pd.concat(parts)
        return cls(idle, pd.Series(in_one), pd.Series(in_all))

    def applied(self, spec: FitSpec, fitted: Fitted) -> Fitted:
        """The fit, with what only noise decided marked as not identified."""
        idle = self.is_idle[spec.model.name].stack()
        known = set(idle.index[idle.astype(bool)])

        def is_idle(subject: str, name: str) -> bool:
            family, bracket, anchor = name.partition("[")
            return bool({(subject, family), (bracket + anchor, family)} & known)

        def marked(rows: pd.DataFrame | None) -> pd.DataFrame | None:
            if rows is None:
                return None
            subjects = rows.get("subject", [EVERYONE] * len(rows))
            found = np.array(list(map(is_idle, subjects, rows["parameter"])), dtype=bool)
            return as_unidentified(rows, found, spec)

        def untested(rows: pd.DataFrame | None) -> pd.DataFrame | None:
            if rows is None or rows.empty:
                return rows
            ends = (rows["parameter"] + "[" + rows.get(c, "") + "]" for c in ("level", "reference"))
            found = np.any([[is_idle(EVERYONE, name) for name in end] for end in ends], axis=0)
            rows = rows.copy()
            rows.loc[found, ["lower", "upper", "differs", "flag"]] = (
                np.nan,
                np.nan,
                False,
                NOT_IDENTIFIED,
            )
            return rows

        if not known:
            return fitted
        return fitted._replace(
            parameters=marked(fitted.parameters),
            population=marked(fitted.population),
            contrasts=untested(fitted.contrasts),
            slopes=untested(fitted.slopes),
        )


class Ranking(NamedTuple):
    """What decides between the models, beyond their own fits."""

    own_fits: pd.DataFrame | None  # a row per person, where the fits themselves cannot rank
    columns: dict[str, pd.Series]  # further ones for the comparison, by model


def rank(
    people: pd.DataFrame,
    layout: Layout,
    options: FitOptions,
    specs: Sequence[FitSpec],
    by_likelihood: Sequence[FitSpec],
    fitted: Sequence[Fitted],
    evidence: Evidence,
    executor: Executor,
) -> Ranking:
    if len(specs) == 1 or fitted[0].gaps is not None:  # there the test of the gap decides
        return Ranking(None, {})
    is_pooled = options.shares_all and not any(spec.model.is_random for spec in specs)

    def each_person(spec: FitSpec, table: pd.DataFrame = people) -> pd.DataFrame:
        quick = replace(spec, intervals=False, predictions=False)
        return fit_people(table, layout, quick, executor).fits

    def as_ranked(spec: FitSpec) -> pd.DataFrame:
        return pooled_shares(people, layout, spec, executor) if is_pooled else each_person(spec)

    own_fits, common = None, on_common_data(specs, people)
    if is_pooled and not options.is_least_squares:
        own_fits = pd.concat(part.shares for part in fitted)
    elif options.is_least_squares or not options.is_per_person:
        own_fits = pd.concat(map(as_ranked, by_likelihood))
    elif any(common):
        pairs = zip(fitted, common, strict=True)
        own_fits = pd.concat(each_person(*fewer) if fewer else part.fits for part, fewer in pairs)
    ranked = pd.concat(part.fits for part in fitted) if own_fits is None else own_fits

    columns = {}
    if is_pooled:
        first = compare(ranked)["model"].iloc[0]
        columns["p_behind"] = p_behind(ranked, first)
        # Unlike people pass for a further process. So what one person could show, each must.
        smaller = evidence.in_one.index[evidence.in_one < evidence.in_one[first]]
        if len(smaller):
            own = {
                s.model.name: each_person(s)
                for s in by_likelihood
                if s.model.name in (first, *smaller)
            }
            winner = own.pop(first)
            columns["behind_by_person"] = -lead_over(winner, pd.concat(own.values()))
    if has_habits(options.noise):
        columns["identified"] = evidence.in_all if is_pooled else evidence.in_one
        like = min(by_likelihood, key=lambda s: (len(s.model.outputs), s.model.predicts_direct))
        if like.model.measures == [Output("response")] and not like.model.predicts_direct:
            null = as_ranked(no_learning(like, layout))
            columns["lead_over_no_learning"] = lead_over(null, ranked)
    return Ranking(own_fits, columns)
