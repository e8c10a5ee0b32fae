"""The study file that the page keeps, its first guesses, and the bounds of its folder."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import motorlearn as ml
from motorlearn.browser.guesses import guessed, pattern_of
from motorlearn.browser.playing import Playing, design_with
from motorlearn.browser.reading import Reading
from motorlearn.browser.study import Study

HEAD = "format_version = 1\n[read]\n"


def read_as_guessed(folder, name):
    study = Study.at(folder, name)
    study.content |= guessed(str(folder.root / name))
    return Reading(study).trials


def matrices(people):
    wide = people.pivot(index="trial", columns="subject")
    return {"theta": wide["response"].to_numpy(), "rot": -wide["perturbation"].to_numpy()}


def write_wide(people, file):
    wide = people.pivot(index="trial", columns="subject", values="response")
    wide.assign(distortion=-people["perturbation"][:100].to_numpy()).to_csv(file, index=False)


def write_renamed(people, file):
    names = {"subject": "SN", "trial": "TN", "response": "hand_theta", "perturbation": "ri"}
    people.assign(perturbation=-people["perturbation"]).rename(columns=names).to_csv(
        file, index=False
    )


def write_elements(people, file):
    own = matrices(people)
    elements = np.array([*zip(own["theta"].T, own["rot"].T, strict=True)], [(n, "O") for n in own])
    savemat(file, {"data": elements})


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("wide.csv", write_wide),
        ("long.csv", write_renamed),
        ("tall.mat", lambda people, file: savemat(file, {"data": matrices(people)})),
        (
            "flat.mat",
            lambda people, file: savemat(file, {n: m.T for n, m in matrices(people).items()}),
        ),
        ("each.mat", write_elements),
    ],
)
def test_the_guesses_read_a_labs_table(folder, people, name, write):
    write(people, folder.root / name)
    found = read_as_guessed(folder, name)
    assert found["subject"].nunique() == 6
    np.testing.assert_allclose(
        found[["response", "perturbation"]], people[["response", "perturbation"]]
    )


def test_the_guesses_read_samples_in_other_units(folder, reaches):
    own = reaches.assign(time=1000 * reaches["time"], x=1000 * reaches["x"], y=1000 * reaches["y"])
    own.rename(columns={"time": "t_ms", "x": "HandX", "y": "HandY"}).to_csv(
        folder.root / "r.csv", index=False
    )
    columns = ["response", "duration", "extent"]
    np.testing.assert_allclose(
        read_as_guessed(folder, "r.csv")[columns], ml.measure(reaches)[columns]
    )


@pytest.mark.parametrize(
    ("files", "pattern"),
    [
        (["d/Exp2_control.mat", "d/Exp2_test.mat"], "Exp2_{x}.mat"),
        (["d/p1.csv", "d/p11.csv", "d/p12.csv"], "p{x}.csv"),
        (["d/old/trials.csv", "d/young/trials.csv"], "{x}/trials.csv"),
    ],
)
def test_the_part_of_the_files_names_that_differs_is_found(files, pattern):
    assert pattern_of(files, "x") == pattern


def test_a_saved_study_is_opened_again_and_another_tabs_is_not_replaced(folder, people):
    people.to_csv(folder.root / "trials.csv", index=False)
    first, second = Study.at(folder, "trials.csv"), Study.at(folder, "trials.csv")
    for study, key in ((first, "flip"), (second, "wrap"), (first, "align_signs")):
        study.set("read", key, True)
        study.save()
    assert [file.name for file in sorted(folder.root.glob("*.toml"))] == [
        "trials-study-2.toml",
        "trials-study.toml",
    ]
    assert Study.at(folder, "trials-study.toml").content == first.content
    assert first.results != second.results
    assert Study.at(folder, "trials-study-2.toml").content == second.content


def test_a_study_file_that_was_written_by_hand_is_never_replaced(folder, people):
    people.rename(columns={"response": "r"}).to_csv(folder.root / "t.csv", index=False)
    (folder.root / "map.toml").write_text('format_version = 1\n[columns]\nresponse = "r"')
    (file := folder.root / "mine.toml").write_text(
        text := f'{HEAD}files = "t.csv" # ours\nmapping = "map.toml"'
    )
    study = Study.at(folder, "mine.toml")
    study.save()
    assert study.path == file
    study.set("read", "flip", True)
    study.save()
    assert file.read_text() == text and study.path.name == "mine-2.toml"
    np.testing.assert_allclose(
        Reading(Study.at(folder, "mine-2.toml")).trials["response"], -people["response"]
    )


@pytest.mark.parametrize(
    "lines",
    [
        'files = ["../outside.csv"]',
        'files = ["../*.csv"]',
        'files = ["link.csv"]',
        'files = ["l*.csv"]',
        'files = ["t.csv"]\nmapping = "../map.toml"',
        'files = ["t.csv"]\njoin_schedule = "../outside.csv"',
        'files = ["t.csv"]\ncorrections = ["../corrections.csv"]',
        'files = ["t.csv"]\n[mapping]\njoin = [{ file = "../outside.csv", on = "subject" }]',
    ],
)
def test_a_path_outside_the_folder_is_refused(folder, people, lines):
    for file in (folder.root / "t.csv", outside := folder.root.parent / "outside.csv"):
        people.to_csv(file, index=False)
    (folder.root / "link.csv").symlink_to(outside)
    (folder.root / "study.toml").write_text(HEAD + lines)
    with pytest.raises(ml.InputError, match="outside the folder"):
        Study.at(folder, "study.toml").checked()


def test_a_study_of_samples_runs_and_repeats(folder, reaches):
    reaches.to_csv(folder.root / "r.csv", index=False)
    text = f'{HEAD}files = ["r.csv"]\n[measure]\ncutoff = 8\n[analyze]\nonly = []\n'
    text += "[page]\nhide_groups = true"
    (folder.root / "study.toml").write_text(text)
    ml.save(result := ml.run(folder.root / "study.toml"), folder.root / "out")
    np.testing.assert_allclose(result.trials["response"], ml.measure(reaches, cutoff=8)["response"])
    pd.testing.assert_frame_equal(ml.run(folder.root / "out").trials, result.trials)


@pytest.mark.parametrize("name", ["hs-experiment-1", "kts-reversal"])
def test_a_schedule_is_played_as_its_first_group_has_it(name):
    played = Playing(design_with(name, {}), "single-rate").curves({"rate": 0.02})
    first = ml.hidden_states(name, "single-rate", {"rate": 0.02}).query("subject == 'sim1'")
    assert len(played) == len(first)
    np.testing.assert_allclose(played["iti"], first["iti"])
    assert played["perturbation"].sum() == first["perturbation"].sum()
