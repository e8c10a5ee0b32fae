"""The factor by which `analyze` scales a coded perturbation."""

import pytest

import motorlearn as ml
from motorlearn.analysis.shared.one_unit import with_one_unit


def test_a_fit_that_runs_away_on_channels_alone_gives_no_factor(data):
    """The files code the field as 0.15, and a perfect response is 1. The fit once said 40."""
    kinds = {"from": "FieldType", "recode": {0: "normal", 1: "normal", 2: "clamp"}}
    columns = {"response": "Adaptation", "perturbation": "FieldConstants_1", "feedback": kinds}
    table = ml.read(data / "heald2021/original/*spontaneous*.csv", mapping={"columns": columns})
    field = with_one_unit(table).query("feedback == 'normal'")["perturbation"]
    assert field.abs().max() == pytest.approx(1, abs=0.25)
