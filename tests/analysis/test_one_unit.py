"""The factor by which `analyze` scales a coded perturbation."""

import pytest

import motorlearn as ml
from motorlearn.analysis.shared.one_unit import with_one_unit


def test_on_channels_alone_the_factor_is_not_left_to_a_fit(data):
    """The files code the field as 0.15, and a perfect response is 1. A fit would say 40."""
    kinds = {"from": "FieldType", "recode": {0: "normal", 1: "normal", 2: "clamp"}}
    columns = {"response": "Adaptation", "perturbation": "FieldConstants_1", "feedback": kinds}
    table = ml.read(data / "heald2021/original/*spontaneous*.csv", mapping={"columns": columns})
    field = with_one_unit(table).query("feedback == 'normal'")["perturbation"]
    assert field.abs().max() == pytest.approx(1)
