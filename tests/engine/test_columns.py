"""A column that a model reads must mean what the model takes it to mean, or be refused."""

import numpy as np
import pandas as pd
import pytest

import motorlearn as ml
from motorlearn.engine.columns import input_of, layout_of, obstacle
from motorlearn.models import Model, rate

pytestmark = pytest.mark.usefixtures("simple_noise")


def reading(gate, **more):
    def update(p, state, error, trial, noise):
        return {"memory": state["memory"] + p["rate"] * gate(trial) * error + noise["memory"]}

    def output(p, state, trial):
        return state["memory"]

    return Model("reader", [rate()], lambda p: {"memory": 0.0}, output, update, **more)


@pytest.fixture(scope="module")
def people():
    return ml.simulate("savings", "single-rate", subjects=3)


def test_a_misspelt_kind_of_feedback_is_refused(people):
    model = ml.check_model(reading(lambda trial: trial.equals("feedback", "channel")))
    assert "'channel'" in obstacle(model, people)


def test_a_whole_number_is_one_label_with_or_without_blanks_beside_it(people):
    model = ml.check_model(reading(lambda trial: trial.equals("day", "2"), optional={"day": 1}))
    day = np.where(people["trial"] > 100, 2.0, np.nan)
    [key] = model.reads
    assert np.array_equal(input_of(model, people.assign(day=day), key), day == 2)


def test_an_empty_label_is_refused_unless_optional(people):
    model = ml.check_model(reading(lambda trial: trial.equals("hand", "left")))
    hand = np.where(people["trial"] == 7, "", "left")
    assert "on trial 7" in obstacle(model, people.assign(hand=hand))


@pytest.mark.parametrize("optional", [["dose"], {"target": 0}])
def test_what_cannot_be_optional_is_refused(optional):
    with pytest.raises(ml.InputError, match="optional"):
        reading(lambda trial: trial.dose, optional=optional)


def test_a_default_that_stood_for_a_whole_column_is_noted(people):
    result = ml.fit(people, reading(lambda trial: trial.dose, optional={"dose": 1}))
    assert "no values of 'dose'" in " ".join(result.methods)


def test_a_mean_does_not_take_one_persons_value_for_anothers_blank(people):
    dose = np.where(people["subject"] == people["subject"].iloc[0], 3.0, np.nan)
    model = reading(lambda trial: trial.dose, optional={"dose": 1})
    with pytest.raises(ml.InputError, match="people differ in 'dose'"):
        ml.fit(people.assign(dose=dose), model, mean=True)


def test_a_signed_column_that_aligning_left_alone_is_refused(people):
    aligned = ml.read(people.assign(shift=-1.0), align_signs=True)
    with pytest.raises(ml.InputError, match=r"column 'shift': .*align_signs"):
        ml.fit(aligned, reading(lambda trial: 1 + 0.1 * trial.shift))


def test_people_with_one_target_each_have_no_bias_by_target(people):
    table = people.assign(target=90.0 * pd.factorize(people["subject"])[0])
    assert layout_of(table).one_target_each
    assert not layout_of(table.assign(target=90.0 * (table["trial"] % 2))).one_target_each


def test_controls_who_drift_keep_their_drift_after_the_baseline_is_subtracted():
    trial = np.arange(1, 41)
    control = pd.DataFrame({"subject": "c", "trial": trial, "perturbation": 0, "response": trial})
    learner = control.assign(subject="a", perturbation=30 * (trial > 10))
    table = ml.read(pd.concat([learner, control]), subtract_baseline="auto")
    assert table["response"].iloc[-1] == 40 - 5.5
    with pytest.raises(ml.InputError, match="never perturbed"):
        ml.read(control, subtract_baseline="auto")
