"""Compiled programs that are kept between runs."""

import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from motorlearn.engine import cache
from motorlearn.engine.compile import Compiled

OWN_MODEL = """
import pandas as pd
from rule import start, output, update

import motorlearn as ml

learner = ml.Model("mine", [ml.models.rate()], start, output, update)
values = {"rate": 0.5, "execution_sd": 0.0, "planning_sd": 0.0}
schedule = pd.DataFrame({"perturbation": [10.0, 10.0]})
print(ml.simulate(schedule, learner, values)["response"].iloc[1])
"""
RULE = """
def start(p):
    return dict(x=0.0)

def output(p, state, trial):
    return state["x"]

def update(p, state, error, trial, noise):
    return dict(x=state["x"] + noise["x"] + {})
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTORLEARN_COMPILED", str(tmp_path / "compiled"))
    return tmp_path / "compiled"


def times(factor, length=2):
    return np.asarray(Compiled(lambda wrap, x: factor * x)(np.ones(length))).tolist()


def test_a_kept_program_is_not_traced_again_and_serves_no_other(folder, monkeypatch):
    assert (times(2), times(3), times(2, length=3)) == ([2, 2], [3, 3], [2, 2, 2])
    monkeypatch.setattr(jax, "jit", None)
    assert (times(3), times(2, length=3), times(2)) == ([3, 3], [2, 2, 2], [2, 2])


def test_a_cut_entry_is_made_again(folder):
    times(2)
    [entry] = folder.iterdir()
    os.truncate(entry, 100)
    assert times(2) == [2, 2] and entry.stat().st_size > 100


def test_a_folder_that_cannot_be_made_is_no_fault(folder):
    folder.touch()
    assert times(2) == [2, 2]


def test_a_full_disk_is_no_fault_and_leaves_nothing(folder, monkeypatch):
    def cut_short(file, content):
        file.write_text("part")
        raise OSError("No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", cut_short)
    assert times(2) == [2, 2] and not list(folder.iterdir())


def test_programs_that_were_unused_for_longest_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_PROGRAMS", 4)
    for factor in range(4):
        times(factor)
    for entry in folder.iterdir():
        os.utime(entry, (0, 0))
    times(0), times(9)
    assert len(list(folder.iterdir())) == 2
    monkeypatch.setattr(jax, "jit", None)
    assert (times(0), times(9)) == ([0, 0], [9, 9])


def test_an_edit_of_a_module_that_a_users_model_imports_is_seen(folder, tmp_path):
    def second_response(rule):
        (tmp_path / "rule.py").write_text(RULE.format(rule))
        line = [sys.executable, "-B", "-c", OWN_MODEL]
        return float(subprocess.run(line, cwd=tmp_path, capture_output=True, check=True).stdout)

    assert second_response("p['rate'] * error") == 5
    assert second_response("p['rate'] * error / 2") == 2.5


def test_nothing_is_kept_once_the_source_has_changed_under_a_running_program(folder, monkeypatch):
    monkeypatch.setattr("motorlearn.caches._IMPORTED_AT", 0.0)
    assert times(2) == [2, 2] and not folder.exists()


def test_a_program_that_prints_runs_without_being_kept(folder, capsys):
    Compiled(lambda wrap, x: jax.debug.print("got {}", x))(np.ones(1))
    jax.effects_barrier()
    assert "got [1.]" in capsys.readouterr().out and not folder.exists()
