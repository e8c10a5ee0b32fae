"""Learning that spreads across directions (Huang & Shadmehr, equations 12 and 13).

Errors and forces are 2-D vectors in workspace coordinates, and each target has a 2-D memory:

error = compliance·force - memory[target]
memory[other]' = retention(gap after)·memory[other] + generalisation[other - target]·k·error + noise

The sensitivity k is 1 at the shortest gap and free at each longer one, by the gap before the trial
(equation 12) or the gap after it (equation 13). The trace form has a retention of 1, and
k = 1 - exp(-gap after/trace_time).

The outputs are the error across the reach and along it. A channel adds whatever force cancels the
error across it, and that force is then the output.
"""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax.numpy as jnp
import numpy as np

from motorlearn.errors import InputError
from motorlearn.models.model import GapEffect, Model, Output, Values
from motorlearn.models.parameter import PLANNING_SD, TRACE_TIME, Parameter
from motorlearn.models.sources import HUANG_SHADMEHR
from motorlearn.models.trial import Layout, Trial

MOST_TARGETS, MOST_ANGLES, MOST_GAPS = 24, 48, 12
# For simulations: an arm's compliance in m/N, its largest error in m, and its noises in m and N.
COMPLIANCE = {"xx": 0.0038, "xy": -0.0008, "yx": -0.0008, "yy": 0.0028}
LARGEST_ERROR, ERROR_SD, FORCE_SD = 0.02, 0.005, 1.5
SUMMARIES = {
    "before": "with a sensitivity that depends on the gap before the trial (equation 12).",
    "after": "with a sensitivity that depends on the gap after the trial (equation 13).",
    "trace": "through a trace that fades until the next trial.",
}


def _for_layout(form: str, layout: Layout) -> Model:
    targets = layout.targets
    if len(targets) > MOST_TARGETS or len(np.unique(_apart(targets))) > MOST_ANGLES:
        raise InputError(
            f"There are {len(targets)} targets, and a directional model takes up to "
            f"{MOST_TARGETS}, with up to {MOST_ANGLES} angles between them. Round the targets to "
            "evenly spaced directions."
        )
    if len(layout.gaps) > MOST_GAPS:
        raise InputError(
            f"There are {len(layout.gaps)} kinds of gap, and a directional model takes up to "
            f"{MOST_GAPS}. Round 'iti' to fewer values."
        )
    # The table's own units, to the nearest power of two, so that like tables share compiled code.
    length = (layout.displacement or LARGEST_ERROR) / LARGEST_ERROR
    force = layout.force * COMPLIANCE["xx"] / LARGEST_ERROR if layout.displacement else 1.0
    units = 2.0 ** np.round(np.log2([length, force or 1.0]))
    return _directional(form, targets, layout.gaps, layout.has_clamps, *units.tolist())


def _apart(targets: tuple[float, ...]) -> np.ndarray:
    """The angle from each target (row) to each other one, above -180 and up to 180."""
    return np.round(180 - (np.subtract.outer(targets, targets) + 180) % 360, 1) + 0.0


def _weight(name: str, usual: float, spread: float, bound: float, *labels: str) -> Parameter:
    """The paper's fit is unconstrained, so the bounds are only safeguards."""
    unit, meaning = labels
    typical = (usual - spread, usual + spread)
    return Parameter(name, -bound, bound, typical, unit=unit, default=usual, meaning=meaning)


@lru_cache(maxsize=64)
def _directional(
    form: str,
    targets: tuple[float, ...],
    gaps: tuple[float, ...],
    has_channels: bool = False,
    length: float = 1.0,
    force: float = 1.0,
) -> Model:
    angles, apart = np.unique(_apart(targets), return_inverse=True)
    # Of the values to simulate with, only the trace time is the paper's.
    absorbed = -np.expm1(-np.array(gaps) / (TRACE_TIME.default or 1))
    shares = 0.27 * (1 if form == "trace" else absorbed[0]) * np.exp(-0.5 * (angles / 35) ** 2)
    meaning = "share of an error learned at this angle from the target"
    generalisation = [
        _weight(f"generalisation_{angle:g}", share, 0.01 + share / 4, 2, "", meaning)
        for angle, share in zip(angles, shares, strict=True)
    ]
    unit = length / force  # far from 1 if the table is not in metres and newtons
    labels = ("m/N" if 0.2 < unit < 5 else "", "error per unit of force")
    compliance = [
        _weight(f"compliance_{axes}", usual * unit, 0.0005 * unit, 0.2 * unit, *labels)
        for axes, usual in COMPLIANCE.items()
    ]
    labels = ("response", "this target's memory on the first fitted trial")
    first = [_weight(f"first_{a}_{t:g}", 0, 1, 100, *labels) for t in targets for a in "xy"]
    retentions, sensitivities = [], [TRACE_TIME]
    if form != "trace":
        meaning = "share of every memory kept over a gap; gap1 is the shortest"
        kept = Parameter("", 0, 2, (0.99, 1), default=1, meaning=meaning)
        retentions = [replace(kept, name=f"retention_gap{n + 1}") for n in range(len(gaps))]
        meaning = "learning at this gap, relative to the shortest"
        sensitivities = [
            _weight(f"sensitivity_gap{n + 1}", absorbed[n] / absorbed[0], 0.2, 50, "", meaning)
            for n in range(1, len(gaps))
        ]

    def stacked(p: Values, parameters: list[Parameter]) -> Any:
        return jnp.array([p[parameter.name] for parameter in parameters])

    def at_gaps(p: Values, seconds: Any) -> tuple[Any, Any]:
        if form == "trace":
            return jnp.ones_like(seconds), -jnp.expm1(-seconds / p["trace_time"])
        # The nearest nominal gap, by ratio.
        level = (seconds[:, None] > np.sqrt(np.multiply(gaps[1:], gaps[:-1]))).sum(axis=1)
        return stacked(p, retentions)[level], jnp.append(1.0, stacked(p, sensitivities))[level]

    def start(p: Values) -> Values:
        return {"x": stacked(p, first[::2]), "y": stacked(p, first[1::2])}

    def prepare(p: Values, trials: Trial) -> Values:
        target = abs((trials.target[:, None] - np.array(targets) + 180) % 360 - 180).argmin(axis=1)
        cos, sin = jnp.cos(jnp.radians(trials.target)), jnp.sin(jnp.radians(trials.target))
        is_channel = trials.equals("feedback", "clamp")
        xx, xy, yx, yy = stacked(p, compliance)

        def yielding(x: Any, y: Any) -> tuple[Any, Any]:
            return _in_reach(xx * x + xy * y, yx * x + yy * y, cos, sin)

        return {
            "here": jnp.eye(len(targets))[target],
            "direction": (cos, sin),
            "is_channel": is_channel,
            "driven": yielding(
                trials.force_x * (1 - is_channel), trials.force_y * (1 - is_channel)
            ),
            "per_newton": yielding(-sin, cos),
            "spread": stacked(p, generalisation)[apart.reshape(len(targets), -1)][target],
            "retention": at_gaps(p, trials.gap_after)[0],
            "sensitivity": at_gaps(p, trials.iti if form == "before" else trials.gap_after)[1],
        }

    outputs = [
        Output("displacement", on=("normal", "none"), scatter=ERROR_SD * length),
        Output("error_along", "execution_sd", scatter=ERROR_SD * length),
        *([Output("force", on=("clamp",), scatter=FORCE_SD * force)] if has_channels else []),
    ]
    return Model(
        f"directional-{form}",
        (*generalisation, *compliance, *first, *retentions, *sensitivities, QUIET),
        start,
        partial(output, has_channels),
        update,
        prepare,
        show=show,
        for_layout=FOR_LAYOUT[form],
        outputs=tuple(outputs),
        error=error,
        linear=True,
        needs=("target", "iti"),
        reads=("feedback == clamp", "force_x", "force_y", "iti"),
        optional={"error_along": 0.0},
        gap_effect=GapEffect(
            "before" if form == "before" else "after",
            at_gaps,
            tuple(parameter.name for parameter in retentions),
            tuple(parameter.name for parameter in sensitivities),
            FOR_LAYOUT["before"],
            can_only_rise=form == "trace",
        ),
        summary=f"A 2-D error teaches every direction, {SUMMARIES[form]}",
        source=HUANG_SHADMEHR,
    )


def _in_reach(x: Any, y: Any, cos: Any, sin: Any) -> tuple[Any, Any]:
    """A vector's parts across the reach (counter-clockwise) and along it."""
    return y * cos - x * sin, x * cos + y * sin


def _memory(state: Values, trial: Trial) -> tuple[Any, Any]:
    x, y = ((state[axis] * trial.prepared["here"]).sum() for axis in "xy")
    return _in_reach(x, y, *trial.prepared["direction"])


def show(p: Values, state: Values, trial: Trial) -> Values:
    return {"memory": _memory(state, trial)[0]}


def output(has_channels: bool, p: Values, state: Values, trial: Trial) -> Values:
    ready, memory = trial.prepared, _memory(state, trial)
    across, along = (driven - held for driven, held in zip(ready["driven"], memory, strict=True))
    if not has_channels:
        return {"displacement": across, "error_along": along}
    # The hand's force on the channel's wall.
    give_across, give_along = ready["per_newton"]
    force = across * (ready["is_channel"] / jnp.where(ready["is_channel"], give_across, 1.0))
    return {
        "displacement": across - force * give_across,
        "error_along": along - force * give_along,
        "force": force,
    }


def error(p: Values, usual: Any, trial: Trial) -> Any:
    across = trial.displacement * (1 - trial.prepared["is_channel"])
    cos, sin = trial.prepared["direction"]
    x, y = trial.error_along * cos - across * sin, trial.error_along * sin + across * cos
    return trial.feedback * jnp.array([x, y])


def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
    ready = trial.prepared
    learned = ready["spread"] * ready["sensitivity"]
    return {
        axis: ready["retention"] * state[axis] + learned * error[n] + noise[axis]
        for n, axis in enumerate("xy")
    }


# The paper's equations have no planning noise, so simulations have none unless it is set.
QUIET = replace(PLANNING_SD, typical=(0.0, 0.05), default=0)
FOR_LAYOUT = {form: partial(_for_layout, form) for form in SUMMARIES}
# Until they meet a table, with one target and two gaps.
DIRECTIONAL = tuple(_directional(form, (0.0,), (4.0, 8.0)) for form in SUMMARIES)
