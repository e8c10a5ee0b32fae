"""Repeating a saved run."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import motorlearn as ml

RELEASED = Path(__file__).parents[3] / "shared" / "released" / "857df91"
SAME = "Every table came out the same."
HELD = {"retention": 0.95, "planning_sd": 0, "execution_sd": 3}
PHASES = [
    ml.Phase(name="a", trials=8),
    ml.Phase(name="b", trials=24, perturbation=1, channel=0.5),
]
STEP = ml.Design(gap=4, phases=PHASES)
MAPPING = """format_version = 1
[columns]
response = "theta"
[[join]]
file = "groups.csv"
on = "subject"
"""
STUDY = """format_version = 1
[read]
files = "lab.csv"
mapping = "map.toml"
subtract_baseline = [1, 10]
"""


@pytest.fixture(scope="module")
def people():
    schedule = pd.DataFrame({"perturbation": [0] * 10 + [30] * 30})
    return ml.simulate(schedule, "single-rate", subjects=3)


@pytest.fixture(autouse=True)
def project(people, tmp_path, monkeypatch):
    (tmp_path / "project/data").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    people.to_csv("data/trials.csv", index=False)
    people.rename(columns={"response": "theta"}).to_csv("data/lab.csv", index=False)
    people[["subject"]].drop_duplicates().assign(group="one").to_csv("data/groups.csv", index=False)
    Path("data/map.toml").write_text(MAPPING)
    Path("data/study.toml").write_text(STUDY)


def lab(**options):
    return ml.read("data/lab.csv", mapping="data/map.toml", **options)


def measured():
    samples = ml.reach(STEP, "single-rate", seed=2)
    samples.rename(columns={"x": "right"}).to_csv("data/samples.csv", index=False)
    ml.schedule(STEP).assign(subject="sim1", hand="left").to_csv("data/plan.csv", index=False)
    mapping = {"columns": {"x": "right"}}
    return ml.measure("data/samples.csv", mapping, schedule="data/plan.csv", cutoff=8)


def loaded():
    ml.save(ml.simulate("data/trials.csv", "single-rate", seed=1), "data/people.csv")
    return ml.analyze(ml.load("data/people.csv"))


RUNS = {
    "fit": lambda: ml.fit("data/trials.csv", "single-rate", bounds={"rate": (0, 0.1)}, seed=3),
    "analyze": lambda: ml.analyze(lab(subtract_baseline=(1, 10)), bin_size=5),
    "analyze a loaded table": loaded,
    "convert": lambda: ml.convert("data/trials.csv", flip=True),
    "study": lambda: ml.run("data/study.toml"),
    "schedule": lambda: ml.schedule(STEP, 2, seed=4),
    "simulate": lambda: ml.simulate("data/trials.csv", "single-rate", {"rate": 0.3}, seed=5),
    "measure": measured,
    "export": lambda: ml.export(STEP, "psychopy", subjects=2, seed=6),
    "recover": lambda: ml.recover(STEP, "single-rate", fix=HELD, subjects=3, seed=7),
    "plan": lambda: ml.plan(STEP, "single-rate", estimate="rate", fix=HELD, simulations=32),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_is_repeated_after_its_project_has_moved(name, tmp_path, monkeypatch):
    first = RUNS[name]()
    is_table = isinstance(first, pd.DataFrame)
    Path("out").mkdir()
    # Drawing is slow, and is tested through the command.
    monkeypatch.setattr("motorlearn.report.page.render", lambda *_: {"report.html": ""})
    ml.save(first, "out/table.csv" if is_table else "out")
    monkeypatch.chdir(tmp_path)
    Path("project").rename("moved")

    again = ml.run("moved/out/table.run.json" if is_table else "moved/out")
    old, new = ({"": r} if is_table else r.tables() for r in (first, again))
    assert old.keys() == new.keys()
    for key in old:
        both = (tables[key].drop(columns="read_with", errors="ignore") for tables in (old, new))
        pd.testing.assert_frame_equal(*both, check_exact=True)
    said = " ".join(again.attrs["repeat"] if is_table else again.conclusion())
    assert "differ" not in said.partition("came out the same")[0] and "came out the same" in said


def test_the_command_says_what_has_changed(command):
    assert command("analyze", "data/lab.csv", "--map", "data/map.toml", "--out", "out")[0] == 0
    table = pd.read_csv("data/lab.csv")
    table.assign(theta=table["theta"] + 0.01).to_csv("data/lab.csv", index=False)
    Path("data/map.toml").unlink()
    record = json.loads(Path("out/run.json").read_text())
    record["versions"]["numpy"] = "1.0"
    Path("out/run.json").write_text(json.dumps(record))

    status, said = command("run", "out/run.json", "--out", "again")
    assert status == 0, said
    for text in (said, Path("again/report.html").read_text()):
        assert "have changed, and were used as they are now: data/lab.csv." in text
        assert "missing, but were not needed: data/map.toml." in text
        assert "(was 1.0)" in text and re.search(r"differently: \w+\.csv \(in ", text)
    assert ml.load("again").run.repeat[1] in said


def test_missing_data_are_named_and_can_be_pointed_to(command):
    assert command("convert", "data/trials.csv", "--out", "table.csv")[0] == 0
    Path("data").rename("elsewhere")
    status, said = command("run", "table.run.json", "--out", "again")
    assert status == 2 and "missing: data/trials.csv" in said and "--data" in said
    status, said = command("run", "table.run.json", "--out", "again", "--data", "elsewhere")
    assert status == 0 and "No input has changed." in said and SAME in said
    assert Path("again/table.csv").read_bytes() == Path("table.csv").read_bytes()


def test_a_table_from_python_is_refused(people):
    table = ml.read("data/trials.csv")
    ml.save(table[table["trial"] > 2], "cut.csv")
    with pytest.raises(ml.InputError, match="changed in Python"):
        ml.run("cut.run.json")
    ml.save(people, "made.csv")
    with pytest.raises(ml.InputError, match="only in memory"):
        ml.run("made.run.json")


def test_a_users_model_runs_only_if_it_is_given_again():
    Path("mine.py").write_text(
        "from dataclasses import replace\n"
        "from motorlearn.models.learners.single_rate import single_rate as usual\n"
        "open('ran', 'w').close()\n"
        "learner = replace(usual, name='mine')\n"
    )
    ml.save(ml.simulate(STEP, "mine.py:learner"), "people.csv")
    Path("ran").unlink()
    with pytest.raises(ml.InputError, match=r"own \(mine\)"):
        ml.run("people.run.json")
    record = Path("people.run.json").read_text()
    Path("edited.run.json").write_text(record.replace('"mine"', '"mine.py:learner"'))
    with pytest.raises(ml.InputError, match="not run unasked"):
        ml.run("edited.run.json")
    assert not Path("ran").exists()
    assert SAME in ml.run("people.run.json", models="mine.py:learner").attrs["repeat"]


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 2, "command": "fit"}'])
def test_a_damaged_record_is_refused(text):
    Path("run.json").write_text(text)
    with pytest.raises(ml.InputError, match="damaged"):
        ml.run("run.json")


@pytest.mark.skipif(not RELEASED.is_dir(), reason="the released files in ../shared are absent")
def test_the_released_records_are_repeated():
    old = shutil.copytree(RELEASED, "old")
    said = " ".join(ml.run(f"{old}/schedule.run.json").attrs["repeat"])
    assert "No input has changed." in said and "differently" not in said
    again = ml.run(f"{old}/analysis")
    assert "(was 0.1.0)" in " ".join(again.conclusion())
    assert set(again.phases["subject"]) == set(ml.load(f"{old}/analysis").phases["subject"])


@pytest.mark.skipif(not RELEASED.is_dir(), reason="the released files in ../shared are absent")
@pytest.mark.parametrize("release", ["857df91", "cfbecd2"])
def test_a_released_fit_is_repeated_with_simple_noise(release):
    old = shutil.copytree(RELEASED.with_name(release), "old")
    again, saved = ml.run(f"{old}/fit"), ml.load(f"{old}/fit")
    assert again.options.noise == "simple" and again.noise is None and again.best == saved.best
    assert again.fits["loglik"].tolist() == pytest.approx(saved.fits["loglik"].tolist(), abs=1e-5)
