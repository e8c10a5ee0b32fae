"""Bring a coded perturbation into the unit of the measurements, as `fit` does with its factor."""

import numpy as np
import pandas as pd

from motorlearn.conclusion import Caution
from motorlearn.engine.arrays import to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.inference.optimize.constraints import Constraints
from motorlearn.inference.optimize.maximize import best_from
from motorlearn.inference.optimize.pooling import pooled
from motorlearn.models.learners.single_rate import single_rate
from motorlearn.models.wrappers.unit_factor import UNIT_FACTOR, with_unit_factor
from motorlearn.record import add_notes
from motorlearn.trials.unit_factor import Units, assumed_factor, in_one_unit, may_need_factor

TOLERANCE = 1e-3  # in log-likelihood


def with_one_unit(table: pd.DataFrame) -> pd.DataFrame:
    """One factor serves everyone, so that it cannot make or hide a difference between people."""
    if not (may_need_factor(table) and (units := Units.of(table)).is_needed):
        return table
    if units.plateau is not None:
        factor, assumed = assumed_factor(table, units.plateau)
        table = in_one_unit(table, factor, from_errors=False)
        add_notes(table, assumed)
        return table
    factor, affected = units.guess, "Shares of an error"
    if units.from_errors:
        how, affected = "people's median first error", "Levels under the perturbation"
    elif (fitted := _fitted_factor(table, units.guess)) <= units.most:
        factor, how = fitted, "from one single-rate learner fitted to everyone"
    else:  # a huge factor and a tiny rate can fit as well
        how = "what people learned of it, so the true factor is somewhat larger"
    table = in_one_unit(table, factor, units.from_errors)
    note = (
        f"The perturbation is not in the unit of the measurements, so 1 of it was taken to be "
        f"{factor:.3g} ({how}). {affected} depend on that factor."
    )
    clause = f"the perturbation was scaled by {factor:.3g}, and {affected.lower()} depend on that"
    add_notes(table, Caution(note, f"{clause} factor"))
    return table


@np.errstate(all="ignore")
def _fitted_factor(table: pd.DataFrame, guess: float) -> float:
    model = with_unit_factor(single_rate, guess, from_errors=False)
    people = to_arrays(model, table, layout_of(table))
    space = Constraints().space(model, "least-squares", np.median(people.scatter(), axis=0)[None])
    everyone = pooled(model, people, np.ones((1, len(people.real))), space, "least-squares")
    typical = np.array([parameter.typical for parameter in model.parameters]).T
    best = best_from(everyone, space.unit(typical * space.scale[:, None]), TOLERANCE)
    return float(space.values(best.unit[:, None])[0, 0, model.parameter_names.index(UNIT_FACTOR)])
