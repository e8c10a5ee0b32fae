"""What the measurements say of the factor between the perturbation's unit and their own."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.conclusion import Caution
from motorlearn.errors import InputError, option
from motorlearn.trials import describe_source, drive, measured_response
from motorlearn.trials.drives import LASTING
from motorlearn.trials.history import OF_ERRORS, has_been_read_with
from motorlearn.trials.prepare.outliers import scatter
from motorlearn.trials.unit import LARGEST_GAIN

# In one unit, learning reaches this share of a perturbation. It is often slight for saccades, but
# not for a lasting field that is coded as 1.
LEAST, LEAST_OF_CODE, MOST = 1 / 40, 0.18, 1.5
LASTING_SHARE = 0.7  # the mean of such a field, which has catch trials
# Channels alone cannot tell a large field from a low retention. People are then taken to make up
# this share of a lasting one, as they do in Avraham et al. (2017).
COMPENSATED = 0.75
FIELD_RANGE = (0.75, 1.5)  # what intervals span, in multiples of the assumed field
PLATEAU = 60  # trials, for most of which that field must have lasted
TWO_UNITS = "The measurements do not seem to be in the perturbation's unit"
# A jump of the response counts from this share of the perturbation. Any share needs so many SEs.
CLEAR_JUMP, CLEAR_Z = 0.25, 5


class Units(NamedTuple):
    """What the measurements suggest of the factor. It `is_needed` if it clearly is not 1."""

    guess: float
    from_errors: bool
    is_needed: bool
    most: float = np.inf  # beyond which people would have learned implausibly little
    # If nothing was measured under normal feedback: what channels show late in the field, or NaN.
    plateau: float | None = None

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Units":
        felt = _felt(table)
        largest, response = felt.abs().max(), measured_response(table)
        if not largest or response.isna().all():
            return cls(1.0, False, False)
        is_code, is_one = bool(largest <= LARGEST_GAIN), bool(felt.abs().isin([0, 1]).all())
        if jump := _jump(table, response):
            # A first error may also be small because people were told, or corrected it in flight.
            return cls(1 - jump, True, is_one or (1 - jump > MOST and has_errors(table)))
        way, learned = _lasting(table, felt / largest, LASTING), response - _before(table, response)
        if lasts := bool(way.any()):
            shares = (learned * way / largest)[way != 0]
        else:  # the change that a single perturbation makes, which is at most all of it
            own = response.groupby(table["subject"])
            shares = ((own.shift(-1) - own.ffill()) / felt)[felt.abs() > largest / 2]
        share, margin = shares.mean(), CLEAR_Z * shares.sem()
        least = LEAST_OF_CODE if is_one else LEAST
        is_needed = share - margin > MOST or (lasts and margin < share < least - margin)
        most = share / LEAST_OF_CODE if lasts and share > 0 else np.inf
        units = cls(share if share > 0 else 1.0, False, is_code and bool(is_needed), most)
        if response[table["feedback"] == "normal"].notna().any():
            return units
        is_late = (way * _lasting(table, felt / largest, PLATEAU) > 0) & (
            table["feedback"] == "clamp"
        )
        return units._replace(plateau=(learned * way / largest)[is_late].mean())


def assumed_factor(table: pd.DataFrame, plateau: float) -> tuple[float, Caution]:
    """For channels alone, on which a fitted factor runs away and takes the rates with it."""
    unknown = (
        f"{TWO_UNITS}, and without responses under normal feedback the data cannot show the "
        "unit_factor between the two"
    )
    remedy = (
        "It is the response that would fully make up a perturbation of 1. Scale the perturbation "
        f"by it in a mapping, or give it to a fit with {option('fix', of='fit')}."
    )
    if not plateau > 0:
        raise InputError(f"{describe_source(table)}: {unknown}. {remedy}")
    factor, of_index = float(f"{plateau / COMPENSATED:.2g}"), 1 / _felt(table).abs().max()
    why = f"people come to make up {COMPENSATED:.0%} of the field, as healthy adults often do"
    if FIELD_RANGE[0] <= of_index / factor <= FIELD_RANGE[1]:
        factor, why = (
            float(of_index),
            "a response of 1 makes up the field, as in an adaptation index",
        )
    note = f"{unknown}. It was taken to be {factor:.3g} for everyone, so that {why}. {remedy}"
    return factor, Caution(note, f"the field's size was assumed, by a unit_factor of {factor:.3g}")


def may_need_factor(table: pd.DataFrame) -> bool:
    """A quick look, which spares most tables the passes of `Units.of`."""
    return bool(_felt(table).abs().max() <= LARGEST_GAIN) or has_errors(table)


def has_errors(table: pd.DataFrame) -> bool:
    """Whether the responses were computed from errors that the file gave."""
    return bool(has_been_read_with(table, OF_ERRORS).all())


def _felt(table: pd.DataFrame) -> pd.Series:
    return drive(table).where(table["feedback"] == "normal", 0.0)


def _lasting(table: pd.DataFrame, push: pd.Series, trials: int) -> pd.Series:
    """The sign of a perturbation that was felt on most of the last so many trials, or 0."""
    normal = push.where(table["feedback"] == "normal").dropna().groupby(table["subject"])
    lately = normal.rolling(trials).mean().droplevel(0).reindex(table.index)
    lately = lately.groupby(table["subject"]).ffill(limit=1)
    return lately.transform(np.sign).where(lately.abs() > LASTING_SHARE, 0.0)


def _before(table: pd.DataFrame, response: pd.Series) -> pd.Series:
    """Each person's level before their first perturbation."""
    has_begun = (drive(table) != 0).groupby(table["subject"]).cummax()
    return response.mask(has_begun).groupby(table["subject"]).transform("median").fillna(0.0)


def _jump(table: pd.DataFrame, response: pd.Series) -> float:
    """The share of a person's first perturbation that shows in the response before it was felt.

    Nobody can do that, so such responses were computed from errors in another unit. 0 if unclear.
    """
    subject, pushed = table["subject"], drive(table)
    count = (pushed != 0).groupby(subject).cumsum()
    is_first = (pushed != 0) & (count == 1) & (table["feedback"] == "normal")
    shares = ((response - _before(table, response)) / pushed)[is_first].dropna()
    if shares.empty:
        return 0.0
    noise = scatter(response, subject).median() / pushed[is_first].abs().median()
    jump = float(shares.median())
    is_clear = abs(jump) > max(CLEAR_JUMP, CLEAR_Z * noise / np.sqrt(len(shares)))
    return jump if is_clear and jump < 1 else 0.0


def in_one_unit(table: pd.DataFrame, factor: float, from_errors: bool) -> pd.DataFrame:
    """The table as if its perturbation had been given in the unit of its measurements."""
    if from_errors:  # an imposed error is in the errors' unit already
        excess = (1 - factor) * table["perturbation"]
        return table.assign(**table[["perturbation", "response"]].sub(excess, axis=0))
    return table.assign(**table[["perturbation", "clamp_error"]] * factor)
