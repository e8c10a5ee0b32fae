"""Does an error teach more when the gap after it, or before it, is longer?

A learner's likelihood will not do here. People's own noise fades with the seconds too, and their
pace follows their reaches, and a fit takes both for learning. So only errors that a person did not
cause are used: a clamp's, or else the mean error of the other people on that trial. Each person is
compared with the others on the same trial, so nothing in a shared schedule can pass for an effect.
"""

import numpy as np
import pandas as pd
from scipy import signal, special

SIDES = ("after", "before")
# Earlier errors are summed with these retentions. Each sum may fade with a gap at its own pace.
RETENTIONS = (0.6, 0.97)
# Both theories level off, and a few long breaks would otherwise decide everything.
MOST_DOUBLINGS = 2
# In degrees, from what the person and the others do around that trial.
WILD = 30


def _doublings(table: pd.DataFrame) -> pd.DataFrame:
    """As (trial, person): how often their median gap must be doubled to give the one before."""
    gaps = _wide(table, table["iti"])
    return np.log2(gaps / gaps.median()).clip(-MOST_DOUBLINGS, MOST_DOUBLINGS)


def gap_factors(table: pd.DataFrame) -> pd.DataFrame:
    """By side: how many times as much an error teaches for each doubling of that gap.

    Everyone must share their trials' numbers and perturbations, with signs aligned. The 95%
    intervals are from leaving out one person at a time.
    """
    response = _wide(table, table["response"])
    own = response.sub(response.median(axis=1), axis=0)
    response = response.mask((own - own.rolling(9, 1, center=True).median()).abs() > WILD)
    of_others = _of_others(_wide(table, table["perturbation"]) - response)
    is_normal, has_feedback = (
        _wide(table, table["feedback"].isin(kinds)) for kinds in (["normal"], ["normal", "clamp"])
    )
    error = of_others.where(is_normal == 1, _wide(table, table["clamp_error"])).fillna(0)
    sums = [error.apply(lambda e, r=r: signal.lfilter([1], [1, -r], e)) for r in RETENTIONS]
    is_used = (has_feedback == 1) & (has_feedback.shift(-1) == 1)

    # What a unit of error has taught by the next trial is the sum of these coefficients.
    teaching = _coefficients(response.shift(-1), [error, *sums], is_used).sum(axis=1)
    own, before = (x.sub(x.mean(axis=1), axis=0) for x in (response, _doublings(table)))
    after, (new, *old) = before.shift(-1), (x - x[is_used].mean() for x in (error, *sums))
    effects = [new * after, new * before]
    forgetting = [*(x * after for x in old), *(x.shift() * before for x in old), after, before]
    past = [own, own.shift(), own.ewm(alpha=0.1).mean(), new, *old]
    changes = _coefficients(own.shift(-1), [*effects, *forgetting, *past], is_used)[:, :2]

    (estimate, *without), count = 1 + changes / teaching[:, None], response.shape[1]
    margin = special.stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(without, axis=0))
    ends = {"estimate": estimate, "lower": estimate - margin, "upper": estimate + margin}
    return pd.DataFrame(ends, SIDES)


def _of_others(errors: pd.DataFrame) -> pd.DataFrame:
    count = errors.notna().rsub(errors.count(axis=1), axis=0)
    return errors.fillna(0).rsub(errors.sum(axis=1), axis=0) / count


def _wide(table: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    return (
        values.astype(float)
        .set_axis(pd.MultiIndex.from_frame(table[["trial", "subject"]]))
        .unstack()
    )


def _coefficients(y: pd.DataFrame, xs: list[pd.DataFrame], is_used: pd.DataFrame) -> np.ndarray:
    """With an intercept for each person. The first row is of everyone, and each other lacks one."""
    columns = np.stack([*xs, y], axis=-1)
    is_known = (is_used.to_numpy() & np.isfinite(columns).all(axis=-1))[..., None]
    columns = np.where(is_known, columns, 0)
    columns = is_known * (columns - columns.sum(axis=0) / is_known.sum(axis=0))
    each = np.einsum("tpi,tpj->pij", columns, columns)
    grams = each.sum(axis=0) - np.concatenate([0 * each[:1], each])
    return np.linalg.solve(grams[:, :-1, :-1], grams[:, :-1, -1:])[..., 0]
