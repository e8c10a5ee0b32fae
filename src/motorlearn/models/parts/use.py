"""A habit that drifts towards recent movements, and adds to the learner's response.

habit' = retention_habit·((1 - rate_habit)·habit + rate_habit·response)

This is Diedrichsen et al.'s w' = E·w + F·response, with F = retention_habit·rate_habit and
E + F = retention_habit, so that no values make it grow by itself. That equation was read in someone
else's implementation. The second state and the reference are from memory, and were not checked.
"""

from dataclasses import replace
from typing import Any

from motorlearn.models.model import Model, Values
from motorlearn.models.parameter import rate, retention
from motorlearn.models.part import Part, Stage, extended, with_state, without
from motorlearn.models.trial import Trial

KEPT = retention("retention_habit", (0.95, 0.995))
REPEATED = replace(rate("rate_habit", (0.02, 0.2)), meaning="share of a movement that is repeated")


def with_use(model: Model) -> Model:
    grown = with_state(model, "habit")

    def output(p: Values, state: Values, trial: Trial) -> Values:
        outputs = grown.outputs_of(p, state, trial)
        return {**outputs, "response": outputs["response"] + state["habit"]}

    def update(p: Values, state: Values, error: Any, trial: Trial, noise: Values) -> Values:
        movement = trial.teaches * trial.response
        habit = state["habit"] + p["rate_habit"] * (movement - state["habit"])
        own = model.update(p, without(state, "habit"), error, trial, noise)
        return {**own, "habit": p["retention_habit"] * habit}

    return extended(grown, KEPT, REPEATED, output=output, update=update)


PARTS = [
    Part(
        "use",
        "learning from use",
        Stage.STATES,
        with_use,
        "A habit drifts towards recent movements, whatever their outcome.",
        "Diedrichsen J, White O, Newman D, Lally N (2010). Use-dependent and error-based learning "
        "of motor behaviors. J Neurosci 30:5159-5166.",
    )
]
