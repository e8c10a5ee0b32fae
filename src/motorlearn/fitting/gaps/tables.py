"""What a least-squares fit to a group's mean errors says about the gap, as tables."""

import jax
import numpy as np
import pandas as pd

from motorlearn.distributions import f_tail
from motorlearn.engine.noise import mse_from
from motorlearn.fitting.gaps import shifts
from motorlearn.fitting.gaps.shifts import LEVEL, Linear, MeanSequence, effect_of
from motorlearn.fitting.tables import Fitted
from motorlearn.inference.intervals.uncertainty import AT_A_BOUND, FIXED, NOT_IDENTIFIED
from motorlearn.inference.spec import FitSpec
from motorlearn.trials.prepare.forces import ALONG, in_workspace

# A sensitivity that is this near to its full size at the shortest gap leaves no mark of a rise.
NO_MARK = np.exp(-6)


def with_gap_tests(
    fitted: Fitted,
    spec: FitSpec,
    mean: pd.DataFrame,
    people: int,
    best: np.ndarray,
    resampled: np.ndarray,
    logliks: np.ndarray,
) -> Fitted:
    """`resampled` has the values of each resample of the people, and `logliks` their fit."""
    sequence, model = MeanSequence(mean), spec.model
    linear = Linear(spec, sequence, sequence.arrays(model), best)
    shift_p = shifts.slope_p(spec, sequence)
    draws = pd.DataFrame(resampled, columns=model.parameter_names)
    slope = _slope(linear, draws, shift_p)
    shifted = shifts.intervals(linear, shift_p)
    parameters = _parameters(fitted.parameters, linear, draws, shifted, slope["slope_p"])
    [fit] = fitted.fits.itertuples()
    fits = fitted.fits.assign(mse=mse_from(fit.loglik, fit.n), people=people)
    fits = fits.assign(**_explained(mean, linear), **slope)
    # `with_preferred` turns these into the share of resamples in which the model is best.
    fits["best_in_resamples"] = [fit.k * np.log(fit.n) - 2 * logliks]
    gaps = _gaps(linear, parameters, draws)
    gaps = fits[["subject", "model"]].merge(gaps, how="cross")
    return Fitted(parameters, fits, fitted.predictions, gaps=gaps)


def _parameters(
    table: pd.DataFrame, linear: Linear, draws: pd.DataFrame, shifted: pd.DataFrame, slope_p: float
) -> pd.DataFrame:
    """Resamples know how people differ, and shifts what the model misses. Intervals span both."""
    model, names = linear.spec.model, pd.Index(table["parameter"])
    effect, shifted = effect_of(model), shifted.reindex(names).set_axis(table.index)
    lower, upper = (
        np.fmin(table["lower"], shifted["lower"]),
        np.fmax(table["upper"], shifted["upper"]),
    )
    is_idle = names.isin(linear.free[_undetermined(linear.jacobian)])
    is_unknown = is_idle | np.isinf(upper)
    if effect.can_only_rise:
        # Where the sensitivity has all but finished rising, what it trades off with is hidden.
        rising = linear.values.copy()
        rising[linear.free.intersection(effect.sensitivities)] = linear.sequence.gaps[0]
        people = linear.sequence.arrays(model)
        jacobian = Linear(linear.spec, linear.sequence, people, rising.to_numpy()).jacobian
        is_unknown |= names.isin(linear.free[_undetermined(jacobian)])
        has_no_mark = _leaves_no_mark(linear, linear.values.to_frame().T)[0] or not slope_p < LEVEL
        is_unknown |= names.isin(linear.free.intersection(effect.sensitivities)) & has_no_mark
    space = linear.spec.objective(linear.sequence.arrays(model)).space
    columns = linear.values.index.get_indexer(names)
    least, most, estimate = space.lower[0, columns], space.upper[0, columns], table["estimate"]
    at_bound = np.isclose(estimate, least, 0.01, 0) | np.isclose(estimate, most, 0.01, 0)
    # The bounds of a plain weight are only safeguards, and would pass for an interval.
    has_bounds = np.isin(columns, space.shaping) | names.isin(linear.spec.constraints.bounds)
    flags = [table["flag"] == FIXED, is_unknown, at_bound]
    return table.assign(
        lower=np.where(is_unknown, np.where(has_bounds, least, np.nan), np.maximum(lower, least)),
        upper=np.where(is_idle | (is_unknown & ~has_bounds), np.nan, np.minimum(upper, most)),
        flag=np.select(flags, [FIXED, NOT_IDENTIFIED, AT_A_BOUND], ""),
        se=np.where(is_idle, np.nan, draws[names].std()),
    )


def _undetermined(jacobian: np.ndarray) -> np.ndarray:
    """True for each parameter that can change without changing the curve."""
    length = np.linalg.norm(jacobian, axis=0)
    # Rounding leaves a trace of a force along an axis that has none.
    idle = length < 1e-9 * length.max()
    unit_columns = np.where(idle, 0, jacobian / np.where(idle, 1, length))
    _, strength, directions = np.linalg.svd(unit_columns, full_matrices=False)
    return (np.abs(directions[strength < 1e-6 * strength[0]]) > 0.01).any(axis=0)


def _explained(mean: pd.DataFrame, linear: Linear) -> dict[str, float]:
    """The paper's r² and F, which count trials and not components."""
    errors = in_workspace(mean.dropna(subset="displacement"), "displacement", ALONG)
    unexplained = (linear.residuals**2).sum() / ((errors - errors.mean(axis=0)) ** 2).sum()
    free, left = len(linear.free), len(errors) - len(linear.free)
    f = (1 - unexplained) / free / (max(unexplained, 1e-300) / left)
    r_squared, p = 1 - unexplained, f_tail(f, free, left)
    return {"r_squared": r_squared, "f": f, "df_model": free, "df_error": left, "p": p}


def _at_gaps(linear: Linear, values: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Retention and sensitivity as (row of values, nominal gap)."""
    at, gaps = effect_of(linear.spec.model).at, linear.sequence.gaps
    with jax.enable_x64(True):
        columns = {name: column.to_numpy(float) for name, column in values.items()}
        retention, sensitivity = jax.vmap(lambda p: at(p, gaps))(columns)
    return np.asarray(retention), np.asarray(sensitivity)


def _relative(linear: Linear, values: pd.DataFrame) -> dict[str, np.ndarray]:
    retention, sensitivity = _at_gaps(linear, values)
    return {"sensitivity": sensitivity / sensitivity[:, :1], "retention": retention}


def _leaves_no_mark(linear: Linear, values: pd.DataFrame) -> np.ndarray:
    return 1 - _at_gaps(linear, values)[1][:, 0] < NO_MARK


def _gaps(linear: Linear, parameters: pd.DataFrame, draws: pd.DataFrame) -> pd.DataFrame:
    """Each quantity rises with one parameter, and so takes its interval from that one's."""
    columns = ["estimate", "lower", "upper"]
    ends = _relative(linear, parameters.set_index("parameter")[columns].T)
    return pd.concat(
        pd.DataFrame({"quantity": quantity, "gap": linear.sequence.gaps})
        .join(pd.DataFrame(ends[quantity].T, columns=columns))
        .assign(se=drawn.std(axis=0, ddof=1))
        for quantity, drawn in _relative(linear, draws).items()
    )


def _slope(linear: Linear, draws: pd.DataFrame, shift_p: float) -> dict[str, float]:
    """The slope of sensitivity on the gap. It must hold up against both resamples and shifts."""
    effect, gaps = effect_of(linear.spec.model), linear.sequence.gaps
    if len(gaps) < 2 or linear.free.intersection(effect.sensitivities).empty:
        return dict.fromkeys(["sensitivity_slope", "slope_p", "raw_slope_p"], np.nan)
    values = pd.concat([linear.values.to_frame().T, draws])
    slopes = np.polyfit(gaps, _relative(linear, values)["sensitivity"].T, 1)[0]
    share = raw = np.mean(slopes[1:] <= 0)
    if effect.can_only_rise:  # so the paper has no test
        share, raw = _leaves_no_mark(linear, draws).mean(), np.nan
    slope_p = np.maximum(share, shift_p)
    return {"sensitivity_slope": slopes[0], "slope_p": slope_p, "raw_slope_p": raw}
