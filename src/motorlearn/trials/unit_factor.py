"""What the measurements say of the factor between the perturbation's unit and their own."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from motorlearn.trials import drive, measured_response
from motorlearn.trials.drives import LASTING
from motorlearn.trials.history import OF_ERRORS, has_been_read_with
from motorlearn.trials.prepare.outliers import scatter
from motorlearn.trials.unit import LARGEST_GAIN

# In one unit, learning reaches this share of a perturbation. It is often slight for saccades, but
# not for a lasting field that is coded as 1.
LEAST, LEAST_OF_CODE, MOST = 1 / 40, 0.18, 1.5
LASTING_SHARE = 0.7  # the mean of such a field, which has catch trials
# Channels alone cannot tell a large field from a low retention. People are then taken to make up
# this share of a lasting one, as they do in Avraham et al. (2017), and intervals span the range.
COMPENSATED, COMPENSATED_RANGE = 0.75, (0.5, 1.0)
# A jump of the response counts from this share of the perturbation. Any share needs so many SEs.
CLEAR_JUMP, CLEAR_Z = 0.25, 5


class Units(NamedTuple):
    """What the measurements suggest of the factor. It `is_needed` if it clearly is not 1."""

    guess: float
    from_errors: bool
    is_needed: bool
    most: float = np.inf  # beyond which people would have learned implausibly little
    is_hidden: bool = False  # no response under normal feedback was measured
    is_assumed: bool = False  # the guess follows from `COMPENSATED`, and no fit can better it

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
        normal = felt.where(table["feedback"] == "normal").dropna().groupby(table["subject"])
        lately = normal.rolling(LASTING).mean().droplevel(0).reindex(table.index)
        lately = lately.groupby(table["subject"]).ffill(limit=1) / largest
        if lasts := bool((is_adapted := lately.abs() > LASTING_SHARE).any()):
            shares = ((response - _before(table, response)) * np.sign(lately) / largest)[is_adapted]
        else:  # the change that a single perturbation makes, which is at most all of it
            own = response.groupby(table["subject"])
            change = own.shift(-1) - own.ffill(limit=1)  # also between two channels
            shares = (change / felt)[felt.abs() > largest / 2]
        share, margin = shares.mean(), CLEAR_Z * shares.sem()
        least = LEAST_OF_CODE if is_one else LEAST
        is_needed = share - margin > MOST or (lasts and margin < share < least - margin)
        most = share / LEAST_OF_CODE if lasts and share > 0 else np.inf
        is_hidden = bool(response[table["feedback"] == "normal"].isna().all())
        is_assumed = bool(is_hidden and lasts and share > 0)
        guess = share / COMPENSATED if is_assumed else share if share > 0 else 1.0
        return cls(guess, False, is_code and bool(is_needed), most, is_hidden, is_assumed)


def may_need_factor(table: pd.DataFrame) -> bool:
    """A quick look, which spares most tables the passes of `Units.of`."""
    return bool(_felt(table).abs().max() <= LARGEST_GAIN) or has_errors(table)


def has_errors(table: pd.DataFrame) -> bool:
    """Whether the responses were computed from errors that the file gave."""
    return bool(has_been_read_with(table, OF_ERRORS).all())


def _felt(table: pd.DataFrame) -> pd.Series:
    return drive(table).where(table["feedback"] == "normal", 0.0)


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
