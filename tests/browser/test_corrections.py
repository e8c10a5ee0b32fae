"""Marks that are made as the page makes them, and applied by `read`, `measure` and `run`."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import motorlearn as ml
from motorlearn.browser import marking
from motorlearn.browser.inspection import Inspection
from motorlearn.browser.reading import Reading
from motorlearn.browser.study import Study
from motorlearn.trials import reading


def inspection(folder, name, **sections):
    study = Study.at(folder, name)
    study.content |= sections
    return Inspection.of(study)


def mark(seen, subject, trial=None, reason="blink", onset=None, blind=False, marks=None):
    new = {"subject": subject, "trial": trial, "onset": onset, "reason": reason, "blind": blind}
    new |= {"action": "exclude" if onset is None else "move onset"}
    new |= {"fingerprint": seen.fingerprints.of(subject, trial)}
    return seen.marking.add(new, seen.marks() if marks is None else marks)


@pytest.fixture
def file(folder, people):
    """With a trial of p1 and the whole of p4 marked."""
    people.to_csv(file := folder.root / "trials.csv", index=False)
    seen = inspection(folder, "trials.csv")
    mark(seen, "p1", 5)
    mark(seen, "p4", reason="fell asleep", blind=True)
    return file


def excluded(table):
    return set(
        table.loc[table["excluded"], ["subject", "trial"]].itertuples(index=False, name=None)
    )


MARKED = {("p1", 5), *(("p4", trial) for trial in range(1, 101))}


def test_marks_count_as_leaving_those_data_out_and_methods_says_so(file, people):
    options = {"windows": {"first": "1:10", "late": "61:80"}, "only": []}
    found = ml.analyze(ml.read(file, subtract_baseline="auto"), **options)
    rest = people[people["subject"] != "p4"].copy()
    rest.loc[(rest["subject"] == "p1") & (rest["trial"] == 5), "response"] = np.nan
    expected = ml.analyze(ml.read(rest, subtract_baseline="auto"), **options)
    pd.testing.assert_frame_equal(found.windows, expected.windows)
    methods = " ".join(found.methods)
    assert "Inspection by eye excluded 1 of 300 trials (0.3%) in the group a" in methods
    assert "hidden, excluded 0 of 3 people in the group a; 1 of 3 people (p4)" in methods
    assert file.read_text() == people.to_csv(index=False)


def test_marks_outlast_a_saved_table_and_go_with_rules(file, tmp_path):
    ml.save(ml.read(file, exclude="trial > 98"), tmp_path / "saved.csv")
    again = ml.read(tmp_path / "saved.csv", exclude="trial > 98")
    assert excluded(again) == MARKED | {(f"p{n}", t) for n in range(1, 7) for t in (99, 100)}
    assert ml.analyze(again, only=[]).rule_counts["rule"].nunique() == 3


def test_marks_are_for_their_own_data_alone(file, people, command):
    others = people.assign(response=people["response"] + 0.1)
    others.to_csv(other := file.with_name("other.csv"), index=False)
    assert excluded(ml.read(other)) == excluded(ml.read(file, corrections=False)) == set()
    assert excluded(ml.read(file, flip=True)) == MARKED
    assert "1 excluded" in command("convert", file)[1]
    assert "0 excluded" in command("convert", file, "--no-corrections")[1]
    other.unlink()
    assert excluded(ml.read(file.with_name("*.csv"))) == MARKED
    file.with_name("raw").mkdir()
    assert excluded(ml.read(file.rename(file.with_name("raw") / "moved.csv"))) == MARKED


def test_marks_that_are_asked_for_serve_a_copy_or_are_refused(file, people, tmp_path):
    marks = file.with_name("corrections.csv")
    people.to_csv(copy := tmp_path / "trials.csv", index=False)
    assert excluded(ml.read(copy, corrections=marks)) == MARKED
    people.assign(response=people["response"] + 0.1).to_csv(copy, index=False)
    with pytest.raises(ml.InputError, match="2 of 2 marks do not match"):
        ml.read(copy, corrections=marks)


def test_a_person_who_is_not_read_is_named_and_one_who_was_renamed_is_refused(file, people):
    some = ml.read(file, mapping={"only": {"group": "a"}})
    assert excluded(some) == {("p1", 5)}
    assert any(note.startswith("Marks for p4 were not applied") for note in some.attrs["notes"])
    file.unlink()
    people.assign(subject="x" + people["subject"]).to_csv(
        new := file.with_name("new.csv"), index=False
    )
    with pytest.raises(ml.InputError, match="2 of 2 marks do not match"):
        ml.read(new)


def test_a_table_that_was_saved_among_the_marked_files_opens(folder, people):
    for name, own in people.groupby("subject"):
        own.to_csv(folder.root / f"{name}.csv", index=False)
    mark(inspection(folder, "*.csv"), "p1", 5)
    ml.save(ml.read(folder.root / "*.csv", subtract_baseline="auto"), folder.root / "clean.csv")
    assert excluded(ml.read(folder.root / "clean.csv")) == {("p1", 5)}
    assert inspection(folder, "clean.csv").is_prepared


def test_the_marks_of_a_public_study_go_with_its_study_file(folder, data, monkeypatch):
    monkeypatch.setenv("MOTORLEARN_DATA", str(data))
    monkeypatch.chdir(folder.root)
    mark(inspection(folder, "ruttle2021"), "p2", 100)
    (study := Study.at(folder, "ruttle2021")).save()
    assert excluded(Reading(Study.at(folder, study.path.name)).trials) == {("p2", 100)}
    assert excluded(ml.read("ruttle2021")) == set()


def test_some_of_the_files_get_their_own_marks(folder, people):
    for name, own in people.groupby("subject"):
        (folder.root / name).mkdir()
        own.to_csv(folder.root / name / "trials.csv", index=False)
    seen = inspection(folder, "*/trials.csv")
    mark(seen, "p1", 5)
    mark(seen, "p2", 6)
    assert excluded(ml.read(folder.root / "p2/trials.csv")) == {("p2", 6)}


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(trial=table["trial"] + 1),
        lambda table: table.assign(response=table["response"].shift(fill_value=0)),
        lambda table: table.replace({"subject": {"p1": "p2", "p2": "p1"}}),
        lambda table: table.replace({"subject": {"p4": "p9"}}),
    ],
)
def test_marks_that_no_longer_match_are_refused_and_can_be_removed(file, folder, people, change):
    change(people).to_csv(file, index=False)
    with pytest.raises(ml.InputError, match=r"corrections.csv, row \d: .* as it was when"):
        ml.read(file)
    marks = inspection(folder, "trials.csv").marks()
    for stale in marks[marks["stale"]].to_dict("records"):
        marking.remove(stale)
    assert len(excluded(ml.read(file))) in (0, 1, 100)


def test_the_marks_may_pass_through_a_spreadsheet(file, folder):
    marks = file.with_name("corrections.csv")
    saved = pd.read_csv(marks).assign(Note="mine").rename(columns=str.title)
    saved.to_csv(marks, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    assert excluded(ml.read(file)) == MARKED
    mark(inspection(folder, "trials.csv"), "p2", 1)
    assert list(pd.read_csv(marks)["Note"].fillna("")) == ["mine", "mine", ""]


def test_a_labs_own_file_of_that_name_is_left_alone(folder, people):
    people.to_csv(folder.root / "trials.csv", index=False)
    (own := folder.root / "corrections.csv").write_text("who,what\np1,glasses\n")
    with pytest.raises(ml.InputError, match="not written by motorlearn"):
        mark(inspection(folder, "trials.csv"), "p1", 5)
    assert own.read_text() == "who,what\np1,glasses\n"
    assert excluded(ml.read(folder.root / "trials.csv")) == set()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(st.text(st.sampled_from([*"=+'\";,\n<b>é 7{}"]), min_size=1, max_size=12))
def test_any_reason_stays_text_and_can_be_undone(file, folder, reason):
    seen = inspection(folder, "trials.csv")
    new = mark(seen, "p2", 7, reason)
    assert excluded(ml.read(ml.read(file))) == MARKED | {("p2", 7)}
    marking.remove(new)
    assert len(seen.marks()) == 2


def test_writers_at_once_lose_nothing_and_overrule_nobody(file, folder):
    seen = inspection(folder, "trials.csv")
    before = seen.marks()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda trial: mark(seen, "p3", trial, marks=before), range(1, 13)))
    assert excluded(ml.read(file)) == MARKED | {("p3", trial) for trial in range(1, 13)}
    with pytest.raises(ml.InputError, match="Another tab"):
        mark(seen, "p3", 1, "another reason", marks=before)


def test_a_repeated_run_takes_the_marks_only_if_the_first_did(folder, people, tmp_path):
    people.to_csv(file := folder.root / "trials.csv", index=False)
    ml.save(ml.read(file), tmp_path / "before.csv")
    mark(inspection(folder, "trials.csv"), "p1", 5)
    ml.save(ml.read(file), tmp_path / "after.csv")
    assert excluded(ml.run(tmp_path / "before.run.json")) == set()
    again = ml.run(tmp_path / "after.run.json")
    assert excluded(again) == {("p1", 5)} and "No input has changed." in again.attrs["repeat"]


def test_a_moved_onset_skips_a_false_start(folder, reaches, tmp_path):
    """The hand first goes 7 cm to the right and back, before the reach itself."""
    own = (reaches["subject"] == "a") & (reaches["trial"] == 3)
    twitch = 0.07 * np.sin(np.pi * np.clip(reaches["time"] / 0.4, 0, 1)) ** 2
    reaches.assign(x=reaches["x"] + own * twitch).to_csv(file := folder.root / "r.csv", index=False)
    clean, before = ml.measure(reaches), ml.measure(file)
    assert abs(before["hand_angle"][2] - clean["hand_angle"][2]) > 80
    seen = inspection(folder, "r.csv", measure={})
    mark(seen, "a", 3, onset=0.495)
    mark(seen, "b", 4)
    after = ml.measure(file)
    assert after["hand_angle"][2] == pytest.approx(clean["hand_angle"][2], abs=0.5)
    assert after["reaction_time"][2] == pytest.approx(0.495)
    pd.testing.assert_series_equal(after["hand_angle"].drop(2), before["hand_angle"].drop(2))
    assert excluded(after) == {("b", 4)}

    ml.save(after, tmp_path / "measured.csv")
    methods = " ".join(ml.analyze(tmp_path / "measured.csv", only=[]).methods)
    assert "onset of 1 movement was moved" in methods and "by eye excluded 1 of 80" in methods
    assert ml.run(tmp_path / "measured.run.json")["reaction_time"][2] == after["reaction_time"][2]
    reaches.assign(trial=41 - reaches["trial"]).to_csv(file, index=False)
    with pytest.raises(ml.InputError, match="2 of 2 marks do not match"):
        ml.measure(file, trust_data=True)


def test_a_blind_path_shows_neither_its_target_nor_its_side(folder, reaches):
    """The second person makes the first one's reaches, mirrored and towards 200°."""
    first = reaches[reaches["subject"] == "a"]
    way = (-first["x"] + 1j * first["y"]).to_numpy() * np.exp(1j * np.radians(110)) + 0.3
    second = first.assign(subject="b", target=200, x=way.real, y=way.imag)
    second["perturbation"] *= -1
    pd.concat([first, second]).to_csv(folder.root / "reaches.csv", index=False)
    seen = inspection(folder, "reaches.csv", measure={})
    (one, ahead), (other, target) = (seen.path(row, is_blind=True) for row in (30, 70))
    assert ahead == target == 90 and seen.path(70, is_blind=False)[1] == 200
    assert one["x"].iloc[-1] < -0.03
    np.testing.assert_allclose(one[["x", "y"]], other[["x", "y"]], atol=1e-6)


def test_a_column_of_the_samples_may_be_called_fingerprint(reaches):
    measured = ml.measure(reaches.assign(fingerprint=reaches["subject"] + "-index"))
    assert {*measured["fingerprint"]} == {"a-index", "b-index"}


def test_the_record_has_the_marks_as_they_were_applied(file, folder, monkeypatch):
    marks, seen = file.with_name("corrections.csv"), inspection(folder, "trials.csv")
    applied, gather = hashlib.sha256(marks.read_bytes()).hexdigest(), reading.gather

    def while_someone_marks(*arguments):
        mark(seen, "p2", 7)
        return gather(*arguments)

    monkeypatch.setattr(reading, "gather", while_someone_marks)
    table = ml.read(file)
    assert excluded(table) == MARKED and table.attrs["files"][-1].sha256 == applied


def test_a_moved_onset_changes_a_saccades_latency(folder):
    design = ml.Design(unit="gain", gap=2, phases=[ml.Phase(name="null", trials=12)])
    gaze = ml.saccade(design, "single-rate", rate=500, blinks=0)
    ml.save(gaze, file := folder.root / "gaze.csv")
    before, seen = ml.measure(file), inspection(folder, "gaze.csv", measure={})
    path = seen.path(1, is_blind=False)[0]
    mark(seen, "sim1", 2, onset=path["time"][path["point"] == "onset"].item() - 0.02)
    mark(seen, "sim1", 7)
    after = ml.measure(file)
    assert after["latency"][1] == pytest.approx(before["latency"][1] - 0.02, abs=1e-3)
    assert after["baseline_gain"][0] == pytest.approx(after["gain"].drop(6).mean())
