"""Saved results come back whole, and say only what their run said."""

import html
import io
import json
import pickle
import re
import shutil
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import two_rate_people
from hypothesis import given
from hypothesis import strategies as st

import motorlearn as ml
from motorlearn import csv_files
from motorlearn.papers.kording import two_timescales
from motorlearn.papers.result import Paper, Reproduction
from motorlearn.record import Run, file_hash
from motorlearn.result import Result
from motorlearn.runs.kinds import KINDS, result_class

RELEASED = Path(__file__).parents[3] / "shared" / "released" / "857df91"
HELD = {"retention": 0.95, "planning_sd": 0, "execution_sd": 3}
PHASES = [ml.Phase(name="a", trials=8), ml.Phase(name="b", trials=24, perturbation=1, channel=0.5)]
STEP = ml.Design(gap=4, phases=PHASES)


def people():
    table = two_rate_people(3)
    names = dict(zip(table["subject"].unique(), ["007", "NA", "=1+<b>"], strict=True))
    return table.assign(subject=table["subject"].map(names), group="1")


def reproduction():
    claims, drawings = two_timescales.illustration(0)
    table = pd.DataFrame(claims).assign(paper="one")
    paper = Paper("One & all", "A reference.", drawings[:1], ["A misprint."])
    return Reproduction(
        Run("reproduce", {"papers": ["one"]}, 0, simulated=True), table, {"one": paper}
    )


MAKERS = {
    "fit": lambda: ml.fit(people(), "single-rate", fix=HELD),
    "analyze": lambda: ml.analyze(people()),
    "recover": lambda: ml.recover(STEP, "single-rate", fix=HELD, subjects=3),
    "plan": lambda: ml.plan(STEP, "single-rate", estimate="rate", fix=HELD, simulations=32),
    "export": lambda: ml.export(STEP, "bids", subjects=2),
    "convert": lambda: ml.convert(people().assign(hand="left")),
    "measure": lambda: ml.trajectories(ml.reach(STEP, "single-rate")),
    "reproduce": reproduction,
}
# Version 1 knew no habits of noise.
AS_VERSION_1 = MAKERS | {
    "fit": lambda: ml.fit(people(), "single-rate", fix=HELD, noise="simple"),
    "recover": lambda: ml.recover(STEP, "single-rate", fix=HELD, subjects=3, noise="simple"),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    made = {}

    def of(command, makers=MAKERS):
        if (make := makers[command]) not in made:
            result = make()
            made[make] = result, ml.save(result, tmp_path_factory.mktemp(command)).parent
        return made[make]

    return of


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved("fit")[1], tmp_path / "fit")


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def edit_record(folder, change):
    record = json.loads((folder / "run.json").read_text())
    change(record)
    (folder / "run.json").write_text(json.dumps(record, indent=2) + "\n")


def assert_same(found, wanted, but=()):
    assert type(found) is type(wanted)
    if isinstance(wanted, pd.DataFrame):
        pd.testing.assert_frame_equal(found, wanted, check_exact=True, check_column_type=False)
    elif is_dataclass(wanted):
        for name in {field.name for field in fields(wanted)} - {"draw", "options", *but}:
            assert_same(getattr(found, name), getattr(wanted, name), but)
    elif isinstance(wanted, dict):
        assert_same(list(found.items()), list(wanted.items()), but)
    elif isinstance(wanted, list | tuple):
        for pair in zip(found, wanted, strict=True):
            assert_same(*pair, but)
    else:
        assert found == wanted


def test_every_kind_of_result_can_be_loaded():
    known = {base for command in KINDS for base in result_class(command).__mro__}
    unknown = set(Result.__subclasses__()) - known
    assert not unknown and KINDS.keys() == {*MAKERS, "run", "league", "parts"}  # with own tests


@pytest.mark.parametrize("command", MAKERS)
def test_a_result_comes_back_and_is_saved_as_it_was(command, saved, tmp_path):
    result, folder = saved(command)
    loaded = pickle.loads(pickle.dumps(ml.load(folder)))
    assert_same(loaded, result)
    assert repr(loaded) == repr(result)
    assert_same(ml.load(ml.save(loaded, tmp_path)), result)
    assert contents(tmp_path) == contents(folder)


@pytest.mark.parametrize("command", MAKERS)
def test_version_1_comes_back_from_its_tables_and_report(command, saved, tmp_path):
    result, folder = saved(command, AS_VERSION_1)
    old = shutil.copytree(folder, tmp_path / "old", ignore=shutil.ignore_patterns("parts"))

    # Its conclusion had all the findings.
    said = ["These data are simulated."] * result.run.simulated + result.findings()
    box = '<div class="conclusion">' + "".join(f"<p>{html.escape(s)}</p>" for s in said) + "</div>"
    page = (old / "report.html").read_bytes().decode()
    page = re.sub('(?s)<div class="conclusion">.*?</div>', lambda _: box, page)
    (old / "report.html").write_bytes(page.encode())

    def as_version_1(record):
        del record["result"], record["findings"], record["in_short"]
        outputs = {
            name: file_hash(old / name) for name in record["outputs"] if (old / name).exists()
        }
        record.update(format_version=1, outputs=outputs)

    edit_record(old, as_version_1)
    loaded = ml.load(old)
    lost = {"fit": ["fitted_to"], "plan": ["trials"], "recover": ["units"], "reproduce": ["table"]}
    lost["convert"] = ["design", "description"]
    lost["analyze"] = ["answers", "headlines", "cautions"]
    assert_same(loaded, result, but=["methods", *lost.get(command, [])])
    assert " ".join(getattr(loaded, "methods", "")) == " ".join(getattr(result, "methods", ""))
    assert loaded.conclusion() == said and not loaded.details()
    assert repr(loaded).split("\n\n")[-1] == repr(result).split("\n\n")[-1]
    assert contents(ml.save(loaded, tmp_path / "new").parent) == contents(old)


@pytest.mark.skipif(not RELEASED.is_dir(), reason="the released files in ../shared are absent")
def test_the_released_files_open(tmp_path):
    for name in ("fit", "analysis"):
        loaded, page = ml.load(RELEASED / name), (RELEASED / name / "report.html").read_text()
        said = [*loaded.conclusion(), *loaded.methods]
        assert len(said) > 3 and all(f"<p>{text}</p>" in html.unescape(page) for text in said)
        assert loaded.conclusion()[1] in repr(loaded)
        assert contents(ml.save(loaded, tmp_path / name).parent) == contents(RELEASED / name)
    for name in ("trials.csv", "schedule.csv"):
        table = ml.load(RELEASED / name)
        assert table["subject"].dtype == "str" and table["trial"].dtype == "int64"
        assert ml.save(table, tmp_path / name).read_bytes() == (RELEASED / name).read_bytes()


@pytest.mark.skipif(not RELEASED.is_dir(), reason="the released files in ../shared are absent")
def test_every_released_result_opens_whole(tmp_path):
    records = sorted(RELEASED.parent.glob("*/*/run.json"))
    assert len(records) >= 8
    for number, record in enumerate(records):
        saved = ml.save(ml.load(record.parent), tmp_path / str(number))
        assert contents(saved.parent) == contents(record.parent)


def test_a_loaded_result_keeps_its_words_until_it_is_changed(folder, monkeypatch):
    said = ml.load(folder).conclusion()
    monkeypatch.setattr(result_class("fit"), "findings", lambda self: ["A newer rule."])
    loaded = ml.load(folder)
    assert loaded.conclusion() == said
    assert replace(loaded, fits=loaded.fits.head(1)).findings() == ["A newer rule."]
    loaded.parameters.loc[0, "estimate"] = 0.5
    with pytest.raises(ml.InputError, match="`parameters` was changed"):
        ml.save(loaded, folder)


def test_posteriors_come_back_and_cannot_lead_outside(saved, tmp_path):
    h5py = pytest.importorskip("h5py")
    posterior = pytest.importorskip("motorlearn.inference.groups.posterior")
    population = posterior.dataset_of({"population": np.random.default_rng(0).random((2, 5, 3))})
    draws = posterior.for_arviz({"posterior": population})
    ml.save(replace(saved("fit")[0], posteriors={"single-rate": draws}), tmp_path)
    assert ml.load(tmp_path).posteriors["single-rate"].posterior.identical(draws.posterior)
    file = tmp_path / "posterior-single-rate.nc"
    with h5py.File(file, "a") as content:
        content["posterior"].create_dataset("more", (4,), "u1", external=tmp_path / "fits.csv")
    edit_record(tmp_path, lambda record: record["outputs"].update({file.name: file_hash(file)}))
    with pytest.raises(ml.InputError, match="refers to another file"):
        ml.load(tmp_path)


def test_a_table_keeps_its_types_and_its_notes(tmp_path):
    table = pd.DataFrame(
        {
            "subject": ["007", "NA", "'=1", "-5"],
            "=note": ["", None, 'a,"b"\r\n', "\tc"],
            "x": [0.1 + 0.2, np.nan, -np.inf, 5e-324],
            "small": np.float32([0.1, 1, 2, 3]),
            "count": pd.array([2**60 + 1, None, -1, 0], "Int64"),
            "kept": [True, False, True, True],
            "maybe": [True, np.nan, False, True],
            "hand": pd.Categorical(["l", "r", None, "l"]),
            "day": pd.to_datetime(["2020-01-02 03:04:05.678", None] * 2, utc=True),
        }
    )
    table.attrs = {"notes": ["A note."], "options": {"flip": True}}
    loaded = ml.load(ml.save(table, tmp_path / "table.csv"))
    assert_same(loaded, table)
    assert table.attrs.items() <= loaded.attrs.items()


@given(st.lists(st.none() | st.text("'=-+@\t\r\n\",1 \0é"), min_size=1), st.floats())
def test_any_text_and_number_survive_their_file(texts, number):
    both = pd.DataFrame({"text": pd.Series(texts, dtype="str"), "number": number})
    for table in (both, both[["text"]], both[["number"]]):
        file = io.BytesIO()
        file.writelines(csv_files.csv_chunks(table))
        cells = csv_files.read_text(file.getvalue())
        assert_same(csv_files.with_types(cells, **csv_files.schema_of(table)), table)


def test_figures_and_line_ends_may_change(folder, saved, tmp_path):
    (folder / "figures/residuals.svg").unlink()
    (folder / "figures/people-1.svg").write_text("mine")
    (folder / "fits.csv").write_bytes((folder / "fits.csv").read_bytes().replace(b"\n", b"\r\n"))
    assert contents(ml.save(ml.load(folder), tmp_path / "b").parent) == contents(saved("fit")[1])


def link_outside(folder):
    (folder / "fits.csv").symlink_to((folder / "fits.csv").rename(folder.parent / "fits.csv"))


def list_outside(folder):
    digest = file_hash(folder / "figures/residuals.svg")
    edit_record(folder, lambda record: record["outputs"].update({"../a.svg": digest}))


def interrupt(folder):
    from motorlearn.runs.writing import Destination

    (folder / "run.json").unlink()
    (folder / f"{Destination(folder)._prefix}x").mkdir()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (shutil.rmtree, "no saved result"),
        (interrupt, "saving was interrupted"),
        (lambda folder: (folder / "fits.csv").unlink(), "fits.csv is missing"),
        (lambda folder: (folder / "fits.csv").write_text("subject\n1\n"), "fits.csv was edited"),
        (lambda folder: (folder / "run.json").write_text('{"format_ver'), "run.json is damaged"),
        (lambda folder: (folder / "run.json").write_text("[]"), "run.json is damaged"),
        (lambda folder: edit_record(folder, lambda r: r.update(format_version=3)), "Update"),
        (lambda folder: edit_record(folder, lambda r: r["result"].update(models=1)), "damaged"),
        (link_outside, "leads out of its folder"),
        (list_outside, "outside the folder"),
    ],
)
def test_a_spoilt_folder_gets_one_message(spoil, said, folder):
    spoil(folder)
    with pytest.raises(ml.InputError, match=said):
        ml.load(folder)


def test_measures_and_exports_do_not_depend_on_attrs():
    def bare(table):
        return pd.DataFrame(dict(table.items()))

    samples, schedule = ml.reach(STEP, "single-rate"), ml.schedule(STEP)
    assert samples.attrs and not bare(samples).attrs
    assert_same(ml.measure(bare(samples)), ml.measure(samples))
    assert ml.export(bare(schedule), "bids").files == ml.export(schedule, "bids").files
