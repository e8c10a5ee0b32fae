"""Judge an effect of the gap against circular shifts of the sequence of gaps.

Everyone shares one sequence, so what a model misses in it is the same in everyone, and resampling
people cannot see it. But if people ignore time, that misfit has nothing to do with the gaps, and
explains the real ones no better than shifted ones. The model is linearised, so no shift is fitted.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import scipy

from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.columns import layout_of
from motorlearn.engine.compile import Compiled, Wrap
from motorlearn.engine.evaluate import set_up
from motorlearn.engine.simulate import Draws, act, no_noise
from motorlearn.inference.optimize.search import search
from motorlearn.inference.spec import FitSpec
from motorlearn.models import Model
from motorlearn.models.model import GapEffect
from motorlearn.trials.gaps import is_break, nearest_gap
from motorlearn.trials.prepare.forces import FIELD_IS_ON, FORCE
from motorlearn.trials.prepare.shared_field import RECORDED_FEEDBACK

MOST_SHIFTS, BATCH = 384, 64
BY_TRIAL = ("retention", "sensitivity", "error")
# A shift that correlates this well with the real gaps is no rival to them, and counts as a tie.
# So gaps that come in a few blocks, or in a short cycle, can show nothing.
ALIKE = 0.5
# A fast memory that fades with time would pass for a sensitivity that rises with the gap before.
# These retentions per trial, and widths of generalisation in degrees, span the likely ones.
FAST_RETENTIONS, FAST_WIDTHS = (0.5, 0.85), (25, 60, np.inf)
LEVEL = 0.05


class Effect(NamedTuple):
    """What a regressor would add to a fit, its 95% margin, and the one-tailed p of a rise."""

    change: float
    margin: float
    p: float


UNTESTABLE = Effect(0.0, np.inf, np.nan)


class MeanSequence:
    """A mean table's trials, with the position among the nominal gaps of each one's two gaps."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table, self.layout = table, layout_of(table)
        self.gaps, before = np.array(self.layout.gaps), table["iti"].fillna(table["iti"].median())
        after = before.shift(-1, fill_value=before.median())
        self.seconds = {"before": before.to_numpy(), "after": after.to_numpy()}
        self.level = {side: nearest_gap(gaps, self.gaps) for side, gaps in self.seconds.items()}
        self.breaks = is_break(after, self.gaps)
        self.target = _indicators(table["target"].to_numpy())
        self.kinds = _kinds(table)
        # Breaks count as the longest gap, but come where a set starts, and errors are largest.
        beside = np.column_stack([np.r_[True, self.breaks[:-1]], self.breaks])
        self.design = np.hstack([self.target, _indicators(self.kinds), beside])
        self.by_gap_after = _indicators(np.where(self.breaks, -1, self.level["after"]))

    def arrays(self, model: Model) -> TrialArrays:
        return to_arrays(model, self.table, self.layout)


def effect_of(model: Model) -> GapEffect:
    assert model.gap_effect is not None
    return model.gap_effect


def slope_p(spec: FitSpec, sequence: MeanSequence) -> float:
    """The p of a rise in sensitivity with the log of the gap, on the side that the model reads.

    It is a score test at the fit whose sensitivity is constant. Retention may depend on the gap,
    and sensitivity on the gap at the other side. It is NaN if the design can show nothing.
    """
    if len(sequence.gaps) < 2:
        return np.nan
    side = effect_of(spec.model).side
    regressor = np.log(sequence.gaps)[sequence.level[side]]
    return _ignoring(["iti"], spec, sequence).effect("sensitivity", regressor, side).p


def forgetting_p(spec: FitSpec, sequence: MeanSequence) -> float:
    """The p of a fall in retention with the log of the gap, at a fit that ignores all gaps."""
    regressor = -np.log(sequence.gaps)[sequence.level["after"]]
    return _ignoring(["iti", "gap_after"], spec, sequence).effect("retention", regressor, "after").p


def _ignoring(gaps: list[str], spec: FitSpec, sequence: MeanSequence) -> "Linear":
    """The fit of the model's free form to trials on which these gaps are all the shortest."""
    spec = replace(spec, model=effect_of(spec.model).free_form(sequence.layout))
    arrays = sequence.arrays(spec.model)
    shortest = dict.fromkeys(gaps, np.full(arrays.real.shape, sequence.gaps[0]))
    return fitted(spec, sequence, arrays._replace(trial=arrays.trial.with_columns(shortest)))


@np.errstate(all="ignore")
def fitted(spec: FitSpec, sequence: MeanSequence, arrays: TrialArrays) -> "Linear":
    objective = spec.objective(arrays)
    values = objective.space.values(search(objective, spec.seed).best.unit[:, None])[0, 0]
    return Linear(spec, sequence, arrays, values)


def intervals(linear: "Linear", p: float) -> pd.DataFrame:
    """`lower` and `upper` of each fitted parameter that depends on the gap, by name.

    A sensitivity's holds 1 unless `p`, from `slope_p`, shows a rise. A fall is not told from
    forgetting, and linearising at an estimate that misfit has moved does not lead all the way back.
    Likewise a retention's holds those at all gaps unless forgetting is shown.
    """
    effect, values, sequence = effect_of(linear.spec.model), linear.values, linear.sequence
    seconds, ends = sequence.seconds[effect.side], {}
    with jax.enable_x64(True):
        slopes = jax.jacfwd(lambda p: effect.at(p, seconds)[1])(values.to_dict())
    for name in linear.free.intersection(effect.sensitivities):
        change, margin, _ = linear.effect(
            "sensitivity", np.asarray(slopes[name]), effect.side, [name]
        )
        lower, upper = values[name] + change - margin, values[name] + change + margin
        if not effect.can_only_rise:
            lower, upper = lower if p < LEVEL / 2 else min(lower, 1), max(upper, 1)
        ends[name] = lower, upper
    fitted = linear.free.intersection(effect.retentions)
    if len(fitted) > 1 and not forgetting_p(linear.spec, sequence) < LEVEL / 2:
        ends |= dict.fromkeys(fitted, (values[fitted].min(), values[fitted].max()))
    return pd.DataFrame.from_dict(ends, "index", float, ["lower", "upper"])


class Linear:
    """A fit, linearised in its parameters and in each trial's retention and sensitivity."""

    def __init__(
        self, spec: FitSpec, sequence: MeanSequence, arrays: TrialArrays, values: np.ndarray
    ) -> None:
        space, self.spec, self.sequence = spec.objective(arrays).space, spec, sequence
        self.person, self.values = arrays.take(0), pd.Series(values, spec.model.parameter_names)
        self.free = self.values.index[list(space.free)]
        # Per width of each parameter's range, so that their columns are alike in size.
        widths = np.diag(space.upper[0] - space.lower[0])[:, space.free]
        self.jacobian, curve, sensitivity = self._linearised("values", widths)
        count, is_measured = len(sequence.table), self.person.measured > 0
        self.sensitivity = sensitivity[:count]
        self.residuals = (self.person.observed - curve)[is_measured]
        seen = np.where(is_measured, self.person.observed, curve)[:, 0] * self.person.trial.feedback
        self.fast, self.fading = (
            self._changes("error", part) for part in _fast_memories(sequence, seen[:count])
        )

    def effect(
        self, kind: str, regressor: np.ndarray, side: str, replaced: Sequence[str] = ()
    ) -> Effect:
        """The effect of adding a multiple of `regressor` to each trial's `kind`.

        `side` is the gap that sets the sensitivity. `replaced` are the parameters that already
        have this effect.
        """
        design, kinds = self.sequence.design, self.sequence.kinds
        free = regressor - design @ np.linalg.lstsq(design, regressor)[0]
        if free @ free <= 1e-12 * (regressor @ regressor):
            return UNTESTABLE
        # Kinds of trial differ in how much they tell, so each keeps its own gaps.
        shifted, whole_sequence = _shifted(free, kinds), _shifted(free, 0 * kinds)
        is_alike = free @ shifted > ALIKE * (free @ free)
        if max(is_alike.mean(), np.mean(free @ whole_sequence > ALIKE * (free @ free))) >= LEVEL:
            return UNTESTABLE

        # A design may tie gaps to targets or to kinds of trial, so these have effects of their own.
        other = self.sequence.level["after" if side == "before" else "before"]
        factors = np.hstack([design, _indicators(other)])
        nuisance = [
            self.jacobian[:, ~self.free.isin(replaced)],
            self._changes("sensitivity", factors * self.sensitivity[:, None]),
            self._changes(
                "retention", self.sequence.by_gap_after if kind == "sensitivity" else design
            ),
            self.fast,
        ]
        # With the gap after, fading can only hide a rise; and it is so like one that allowing for
        # it would leave too little of the real gaps to compare with shifted ones.
        if (kind, side) == ("sensitivity", "before"):
            nuisance.append(self.fading)
        basis = _basis(np.hstack(nuisance))
        whole = np.column_stack([self.residuals, self._changes(kind, shifted)])
        columns = whole - basis @ (basis.T @ whole)
        residuals, real, changes = columns[:, 0], columns[:, 1], columns[:, 1:]
        if real @ real <= 1e-12 * (whole[:, 1] @ whole[:, 1]):
            return UNTESTABLE
        scores = _studentised(changes, residuals)
        p = np.mean(is_alike | (scores >= scores[0]))

        change = real @ residuals / (real @ real)
        left = residuals - change * real
        scores = np.abs(_studentised(changes[:, ~is_alike], left))
        se = np.linalg.norm(real * left) / (real @ real)
        return Effect(change, se * np.quantile(scores, 1 - LEVEL, method="weibull"), p)

    def _changes(self, kind: str, regressors: np.ndarray) -> np.ndarray:
        """How the curve changes as each column is added to the trials' `kind`, or "error"."""
        padding = len(self.person.real) - len(regressors)
        return self._linearised(kind, np.pad(regressors, ((0, padding), (0, 0))))[0]

    def _linearised(self, kind: str, columns: np.ndarray) -> tuple[np.ndarray, ...]:
        """The changes of the measured values by column, the curve, and each trial's sensitivity."""
        count, values = columns.shape[1], self.values.to_numpy()
        padded = columns[:, np.arange(count + -count % BATCH) % count]  # compiled only once
        still = dict.fromkeys(BY_TRIAL, np.zeros((len(self.person.real), BATCH)))
        still["values"] = np.zeros((len(values), BATCH))
        parts = [
            _compiled(self.spec.model)(values, self.person, still | {kind: batch})
            for batch in np.split(padded, padded.shape[1] // BATCH, axis=1)
        ]
        changes = np.concatenate([part[0] for part in parts], axis=-1)[self.person.measured > 0]
        return changes[:, :count], *map(np.asarray, parts[0][1:])


def _shifted(values: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """A column per shift, from none: each kind's values move on by one share of their number."""
    count = min(len(values), MOST_SHIFTS)
    shifted = np.empty((len(values), count))
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        steps = np.arange(count) * len(rows) // count
        shifted[rows] = values[rows][np.arange(len(rows))[:, None] - steps]
    return shifted


def _kinds(table: pd.DataFrame) -> np.ndarray:
    """A number for each pattern of field, catch and channel on a trial and its two neighbours."""
    size, feedback = np.linalg.norm(table[FORCE], axis=1), table[RECORDED_FEEDBACK].to_numpy()
    is_field = (size > FIELD_IS_ON * np.quantile(size, 0.9)) & (feedback != "clamp")
    kind = np.pad(2 * pd.factorize(feedback)[0] + is_field, 1, mode="edge")
    patterns = np.column_stack([kind[:-2], kind[1:-1], kind[2:]])
    return np.unique(patterns, axis=0, return_inverse=True)[1]


def _fast_memories(sequence: MeanSequence, errors: np.ndarray) -> list[np.ndarray]:
    """What fast memories, and their fading by gap, add to the errors: (trial, column)."""
    targets = sequence.table["target"].to_numpy()
    angles = (targets[:, None] - np.unique(targets) + 180) % 360 - 180
    memories, losses = [], []
    for retention, width in product(FAST_RETENTIONS, FAST_WIDTHS):
        learned = errors[:, None] * np.exp(-0.5 * (angles / width) ** 2)
        memory = scipy.signal.lfilter([1], [1, -retention], learned[..., None], axis=0)
        faded = memory * sequence.by_gap_after[:, None]
        memories.append(memory)
        losses.append(scipy.signal.lfilter([1], [1, -retention], faded, axis=0))
    at_onset = (
        np.pad(np.concatenate(parts, axis=-1)[:-1], [(1, 0), (0, 0), (0, 0)])
        for parts in (memories, losses)
    )
    return [np.einsum("tm,tmc->tc", sequence.target, part) for part in at_onset]


def _indicators(labels: np.ndarray) -> np.ndarray:
    codes = np.unique(labels, return_inverse=True)[1]
    return np.eye(codes.max() + 1)[codes]


def _basis(columns: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(columns, axis=0)
    used = length > 1e-12 * length.max()
    return scipy.linalg.orth(columns[:, used] / length[used], rcond=1e-8)


def _studentised(changes: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Each column's score over its robust standard error, since kinds of trial differ in noise."""
    return residuals @ changes / np.sqrt(residuals**2 @ changes**2 + 1e-300)


@lru_cache(maxsize=16)
def _compiled(model: Model) -> Compiled:
    def changes(_: Wrap, values: Any, person: TrialArrays, columns: dict[str, Any]) -> Any:
        def curve(added: dict[str, Any]) -> Any:
            params, arrays = set_up(model, values + added["values"], person)
            ready = arrays.trial.prepared
            ready = ready | {kind: ready[kind] + added[kind] for kind in BY_TRIAL[:2]}
            # An added error is execution noise, in the first output.
            execution = added["error"][:, None] * np.eye(len(model.outputs))[0]
            silence = jax.vmap(lambda _: no_noise(model, params))(person.real)
            params = {**params, model.noises[0]: 1.0}
            outputs = act(model, params, arrays.with_prepared(ready), Draws(silence, execution))[0]
            return outputs, ready["sensitivity"]

        nothing = {kind: jnp.zeros(len(column)) for kind, column in columns.items()}
        outputs, change, sensitivity = jax.linearize(curve, nothing, has_aux=True)
        return jax.vmap(change, -1, -1)(columns), outputs, sensitivity

    return Compiled(changes, model)
