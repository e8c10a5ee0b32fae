"""Fits in which parameters depend on columns of the table: a split, a regression, or both."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.dependence import reaching
from motorlearn.engine.habits import HABITS
from motorlearn.errors import InputError, listing, option
from motorlearn.inference.each_person import Fitted
from motorlearn.inference.executor import Executor
from motorlearn.inference.groups.design import MOST_LEVELS, Design, design_of
from motorlearn.inference.groups.hierarchy import fit_hierarchy
from motorlearn.inference.groups.pooling import fit_pooled
from motorlearn.inference.habits.shapes import with_shapes
from motorlearn.inference.intervals.bootstrap import RESAMPLES
from motorlearn.inference.intervals.uncertainty import CUT_OFF_BY_BLOCK
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Layout
from motorlearn.models.parameter import TARGET_BIAS_SD, Parameter
from motorlearn.models.wrappers.varying import CONDITION, sets_first_state, varying, weight_columns
from motorlearn.results.fit_options import FitOptions


class Covariates(NamedTuple):
    """The people's trials, with the columns of the design matrix."""

    table: pd.DataFrame
    options: FitOptions
    design: Design
    own_design: Design  # of the columns that change within people

    @classmethod
    def of(cls, table: pd.DataFrame, options: FitOptions) -> "Covariates":
        by, names = options.by, options.covariates
        design = design_of(table, by, names)
        within = [name for name in names if name in design.within]
        own = design_of(table, by if by in design.within else None, within)
        for part in (own, design):
            table = table.assign(
                **dict(zip(weight_columns(part.anchors), part.weights.T, strict=True))
            )
        row = table.groupby(weight_columns(design.anchors)).ngroup()
        table[CONDITION] = row.groupby(table["subject"]).rank("dense") - 1
        return cls(table, options, design, own)

    def fit(
        self, layout: Layout, spec: FitSpec, executor: Executor, resamples: int = RESAMPLES
    ) -> tuple[FitSpec, Fitted]:
        """The specification as it was fitted, and its fit."""
        _, options, design, own = self
        two_valued = [name for name in options.covariates if self.table[name].nunique() == 2]
        by = [options.by, *two_valued] if options.by else two_valued
        table, spec, shapes = with_shapes(self.table, layout, spec, executor, by)
        if not options.is_hierarchical:
            whole = self._varying(spec, design, table)
            fitted = fit_pooled(table, layout, whole, executor, resamples, design, spec, shapes)
            return whole, fitted
        if design.within:
            if own.anchors != design.anchors:
                raise InputError(
                    "A hierarchical fit takes columns that change within people or columns that "
                    f"do not, but not both. Leave out {option('method', 'hierarchical')}."
                )
            whole = self._varying(spec, design, table)
            return whole, fit_hierarchy(table, layout, whole, executor, design, (), shapes)
        names = self._differing(spec)
        for p in spec.model.parameters:
            if p.name in options.share and p.at_most in names:
                raise InputError(
                    f"A hierarchical fit measures '{p.name}' against '{p.at_most}', so it can "
                    "be shared only if that is too. Share both, or neither."
                )
        return spec, fit_hierarchy(table, layout, spec, executor, design, names, shapes)

    def for_one_person(self, spec: FitSpec) -> FitSpec:
        """What ranks the models, since a change within people must not pass for a second rate."""
        return self._varying(spec, self.own_design, self.table) if self.design.within else spec

    def _differing(self, spec: FitSpec) -> tuple[str, ...]:
        """Every fitted parameter that is not shared.

        The effect on one that was tied but really differed would leak into those asked about.
        """

        def may_differ(parameter: Parameter) -> bool:
            if parameter.is_noise and len(self.design.strata) == 1:
                return False  # too few trials to tell noise from learning
            if self.design.within and (
                parameter.name == TARGET_BIAS_SD.name or parameter in HABITS
            ):
                return False  # a person keeps these
            is_fitted = spec.constraints.is_free(parameter, spec.method)
            return is_fitted and not sets_first_state(spec.model, parameter.name)

        return tuple(
            p.name
            for p in spec.model.parameters
            if p.name in self.options.asked or (p.name not in self.options.share and may_differ(p))
        )

    def _varying(self, spec: FitSpec, design: Design, table: pd.DataFrame) -> FitSpec:
        model, names = spec.model, self._differing(spec)
        conditions = int(table[CONDITION].max()) + 1
        if model.prepare and conditions > MOST_LEVELS:
            values, trials = dict.fromkeys(model.parameter_names, 1.0), table.head(MOST_LEVELS)
            arguments = values, to_arrays(model, trials, layout_of(trials)).take(0).trial
            prepared = reaching(model.prepare, arguments, ({n: n for n in values}, ""))
            if stuck := [name for name in names if name in prepared]:
                raise InputError(
                    f"In {model.name}, {listing(stuck)} can take only {MOST_LEVELS} values within "
                    f"a person, and would take {conditions}. Use a coarser covariate, such as the "
                    f"block's number, or {option('share', stuck[0])}."
                )
            conditions = 1
        bounds = tuple((n, (*b,)) for n, b in spec.constraints.bounds.items() if n in names)
        beyond = bounds if (design.weights < 0).any() else None
        model = varying(model, names, design.anchors, conditions if model.prepare else 1, beyond)
        return replace(
            spec, model=model, cut_off=CUT_OFF_BY_BLOCK if design.within else spec.cut_off
        )
