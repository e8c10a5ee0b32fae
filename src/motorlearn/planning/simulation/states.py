"""`hidden_states` and `beliefs`: look inside a learner that has no noise."""

from collections.abc import Mapping

import jax
import numpy as np
import pandas as pd

from motorlearn.engine.arrays import TrialArrays, to_arrays
from motorlearn.engine.columns import layout_of, suited
from motorlearn.engine.evaluate import noise_free
from motorlearn.engine.habits import HABITS
from motorlearn.engine.lookup import resolve
from motorlearn.errors import InputError
from motorlearn.models import Model
from motorlearn.models.learners import belief
from motorlearn.models.learners.bayesian_two_state import bayesian_two_state
from motorlearn.models.parameter import TARGET_BIAS_SD
from motorlearn.models.wrappers.visits import CARRY_OVER, with_carry_over
from motorlearn.planning.designs.schedule import ScheduleSource, schedule_for
from motorlearn.planning.simulated_people import plausible_scatter, values_for
from motorlearn.planning.simulation.simulate import simulate


def hidden_states(
    schedule: ScheduleSource, model: str | Model, parameters: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """Run a learner without noise, and give its response and its states before each trial.

    The arguments are those of `simulate`. Each state is a column, such as `state_fast`.
    A learner that is random in itself, as `coin` is, gives the mean of its runs.
    """
    learner = suited(resolve(model), schedule_for(schedule, None, 0, fixed_for=None))
    if learner.explores:
        raise InputError(
            f"'{learner.name}' learns only from its noise, and so never moves without it. "
            "Simulate people, and fit them to see their states."
        )
    # Habits, and biases at the targets, are drawn at random, so they go with the rest of the noise.
    around = {p.name for p in (TARGET_BIAS_SD, *HABITS)} - set(learner.parameter_names)
    own = {name: x for name, x in (parameters or {}).items() if name not in around}
    quiet = {p.name: 0.0 for p in learner.parameters if p.is_noise and not learner.is_random}
    table = simulate(schedule, model, own | quiet)
    learner = with_carry_over(learner) if CARRY_OVER.name in own else learner
    for name, column in WithoutNoise(learner, table)(own).items():
        if name.startswith("state_") or learner.outputs == ("response",):
            table[name] = column
    return table


class WithoutNoise:
    """A learner on fixed trials. For any parameters it gives its outputs and states, by column."""

    def __init__(self, learner: Model, table: pd.DataFrame) -> None:
        self._learner, self._scatter = learner, plausible_scatter(table)
        self._people = to_arrays(learner, table, layout_of(table))

    def __call__(self, parameters: Mapping[str, float]) -> dict[str, np.ndarray]:
        learner, people = self._learner, self._people
        # No noise is drawn, but a learner may still reckon with its size.
        values = np.array([list(values_for(learner, parameters, self._scatter).values())])
        runs = [noise_free(learner, values, people.take(n)) for n in range(len(people.real))]
        outputs = np.concatenate([run.outputs for run in runs])[people.real]
        columns = dict(zip(learner.outputs, outputs.T, strict=True))
        for name in runs[0].states:
            columns[f"state_{name}"] = np.concatenate([r.states[name] for r in runs])[people.real]
        return columns


def beliefs(
    schedule: ScheduleSource, parameters: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """What the `bayesian-two-state` learner believes, and how surely, on each trial.

    Args:
        schedule: A trial table or a design. Trials without feedback show the belief in a gap.
        parameters: Values by name, such as a person's estimates from `fit`.

    Returns:
        Two rows per trial: `moment` is "before" and "after" its observation. The belief is a
        Gaussian, with the means `fast` and `slow`, and `variance_fast`, `variance_slow` and
        `covariance`.
    """
    table = schedule_for(schedule, None, 0, "beliefs")
    learner = suited(bayesian_two_state, table)
    values = values_for(learner, parameters or {}, 1.0)
    people = to_arrays(learner, table, layout_of(table))
    rows = table.loc[table.index.repeat(2)].drop(columns="response", errors="ignore")
    rows = rows.reset_index(drop=True).assign(moment=["before", "after"] * len(table))
    columns = ["fast", "slow", "variance_fast", "variance_slow", "covariance"]
    rows[columns] = _follow(values, people)[people.real].reshape(-1, len(columns))
    return rows.assign(simulated=True)


def _follow(p: Mapping[str, float], people: TrialArrays) -> np.ndarray:
    """The means, variances and covariance as (person, trial, moment, quantity)."""
    retention = np.array([p["retention_fast"], p["retention_slow"]])
    drift = np.array([p["drift_sd_fast"], p["drift_sd_slow"]]) ** 2
    with jax.enable_x64(True):
        follow = jax.jit(jax.vmap(lambda trials: belief.follow(p, retention, drift, trials)))
        prepared, before = jax.tree.map(np.asarray, follow(people.trial))
    gain = prepared["gain"]
    after = before - gain[..., None] * before.sum(axis=-2, keepdims=True)
    means, estimates = np.zeros((*gain.shape[:2], 2, 2)), np.zeros((len(gain), 2))
    for n in range(gain.shape[1]):
        error = people.drive[:, n] - people.normal[:, n] * (estimates.sum(axis=1) + p["bias"])
        means[:, n, 0], means[:, n, 1] = estimates, estimates + gain[:, n] * error[:, None]
        estimates = prepared["kept"][:, n] * means[:, n, 1]
    spreads = np.stack([before, after], axis=2)[..., [0, 1, 0], [0, 1, 1]]
    return np.concatenate([means, spreads], axis=-1)
