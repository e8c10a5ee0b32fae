import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from helpers import two_rate_people

import motorlearn as ml
from motorlearn.record import Run
from motorlearn.runs import writing

NAMES = ["007", "=1+1", "<b>x</b>", "$x$ [red]"]


@pytest.fixture(scope="module")
def people():
    table = two_rate_people(4)[["subject", "trial", "perturbation", "response", "feedback"]]
    return table.assign(
        subject=table["subject"].map(dict(zip(table["subject"].unique(), NAMES, strict=True)))
    )


@pytest.fixture
def file(people, tmp_path):
    people.to_csv(tmp_path / "people.csv", index=False)
    return tmp_path / "people.csv"


@pytest.fixture(scope="module")
def result(people):
    return ml.fit(people.head(400), "single-rate")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_fit_writes_its_files_and_keeps_names_as_text(command, file, tmp_path):
    out = tmp_path / "out"
    status, said = command(
        "fit", file, "--model", "single-rate", "--model", "two-rate", "--out", out
    )
    assert status == 0 and "two-rate learner fits best" in said and str(out / "report.html") in said
    assert (
        (out / "parameters.csv")
        .read_text()
        .startswith("subject,model,parameter,estimate,lower,upper,flag\n")
    )
    fits = pd.read_csv(out / "fits.csv", dtype={"subject": str})
    assert ",".join(fits) == "subject,model,n,k,loglik,aic,aicc,bic,mse,converged"
    assert set(fits["subject"]) == {"007", "'=1+1", *NAMES[2:]}

    record = json.loads((out / "run.json").read_text())
    assert record["format_version"] == 2 and record["seed"] == 0 and "jax" in record["versions"]
    assert record["inputs"] == [
        {"path": str(file), "sha256": hashlib.sha256(file.read_bytes()).hexdigest()}
    ]

    page = (out / "report.html").read_text()
    assert "<b>x" not in page and "&lt;b&gt;x" in page
    assert not re.search(r"""(src|href)="(?!data:|#)""", page)
    assert "maximum likelihood" in page and "Smith et al. 2006" in page and "Hoffman" not in page
    texts = "".join(ElementTree.parse(out / "figures/people-1.svg").getroot().itertext())
    assert all(name in texts for name in NAMES)


def test_the_methods_follow_the_options(people):
    result = ml.fit(
        people.head(400),
        "two-rate",
        method="least-squares",
        keep_outliers=True,
        fix={"rate_slow": 0.04},
    )
    text = " ".join(result.methods)
    assert (
        "least squares" in text
        and "No outliers were removed" in text
        and "rate_slow = 0.04" in text
    )
    assert "Kalman" not in text + " ".join(result.references) and "compared" not in text


@pytest.mark.parametrize(
    ("edit", "arguments", "said"),
    [
        (lambda t: t.drop(columns="response"), [], r"people\.csv.*'response'"),
        (lambda t: t.head(6), [], r"people\.csv.*too few measured trials"),
        (lambda t: t.assign(response=-t["response"]), [], r"people\.csv.*sign.*--flip"),
        (None, ["--model", "error-trace"], r"people\.csv.*'time'.*'iti'"),
        (None, ["--model", "two-rate+gaussian"], r"people\.csv.*'target'"),
        (None, ["--model", "two_rate"], "Did you mean 'two-rate'"),
        (None, ["--fix", "retension=0.9"], "Did you mean 'retention'"),
        (None, ["--fix", "rate=2"], "from 0 to 1"),
        (None, ["--fix", "rate"], "NAME=VALUE"),
        (None, ["--fix", "rate=nan"], "cannot be nan"),
        (None, ["--fix", "rate_fast=0.1", "--fix", "rate_slow=0.2"], "may not exceed"),
        (None, ["--bound", "rate=0.5:0.1"], "lower one first"),
        (None, ["--method", "least-square"], "Did you mean 'least-squares'"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(
    command, people, file, edit, arguments, said
):
    if edit:
        edit(people).to_csv(file, index=False)
    status, printed = command("fit", file, *arguments, "--out", file.parent / "out")
    assert status == 2 and re.search(said, printed, re.DOTALL) and printed.count("Error") == 1
    assert not (file.parent / "out").exists()


def test_an_interrupted_run_leaves_earlier_results_whole(result, people, tmp_path, monkeypatch):
    ml.save(result, tmp_path)
    before, write = contents(tmp_path), writing._write_file

    def interrupted(path, content):
        if isinstance(content, bytes):
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(writing, "_write_file", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ml.save(ml.fit(people.tail(400), "single-rate"), tmp_path)
    assert contents(tmp_path) == before


def test_only_our_own_unedited_files_are_replaced(result, tmp_path):
    destination = writing.Destination(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    destination.write({"a.csv": "1", "stale.csv": "1", "edited.csv": "1"}, result.run)
    (tmp_path / "edited.csv").write_text("mine now")
    for name in ("notes.txt", "edited.csv"):
        with pytest.raises(ml.InputError, match=name):
            destination.write({"a.csv": "2", name: "2"}, result.run)
    assert (tmp_path / "a.csv").read_text() == "1"
    destination.write({"a.csv": "3"}, result.run)
    assert {path.name for path in tmp_path.iterdir()} == {
        "a.csv",
        "edited.csv",
        "notes.txt",
        "run.json",
    }


def test_simulate_labels_its_people_and_never_replaces_its_input(command, file, tmp_path):
    out = tmp_path / "simulated.csv"
    arguments = ["--model", "two-rate", "--subjects", 2, "--set", "rate_fast=0.3", "--out", out]
    assert command("simulate", file, *arguments)[0] == 0
    table = ml.read(out)
    assert table["simulated"].all() and list(table["subject"].unique()) == ["sim1", "sim2"]
    assert ml.fit(table, "two-rate").conclusion()[0] == "These data are simulated."
    status, said = command("simulate", out, *arguments)
    assert status == 2 and "input" in said


@pytest.mark.long
def test_the_demo_finds_its_own_truth(command, tmp_path):
    status, said = command("demo", "--out", tmp_path)
    assert status == 0 and "simulated" in said and "two-rate-timed learner fits best" in said
    assert "simulated data" in (tmp_path / "figures/learning-curve.svg").read_text()


def test_models_lists_parameters_units_and_needs(command):
    status, said = command("models")
    assert status == 0 and all(
        word in said for word in ("bayesian-trace", "tau_fast", "time or iti")
    )


def test_help_loads_nothing_heavy():
    program = "import sys, motorlearn.cli; print({'jax', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_a_callers_settings_are_left_alone(result, tmp_path):
    import jax
    import matplotlib

    before = dict(matplotlib.rcParams)
    ml.save(result, tmp_path)
    assert dict(matplotlib.rcParams) == before
    assert jax.numpy.ones(1).dtype == "float32"


def test_nothing_outside_models_and_papers_branches_on_a_models_name():
    names = "|".join(map(re.escape, ml.list_models()["model"].unique()))
    branch = re.compile(
        rf"""(==|!=| in|case|startswith) ?[(\[{{]?["']({names})["']|\.name (==|!=) ["']"""
    )
    assert branch.search('if model.name == "two-rate":')
    root = Path(ml.__file__).parent
    files = [
        f for f in root.rglob("*.py") if f.relative_to(root).parts[0] not in ("models", "papers")
    ]
    assert [file.name for file in files if branch.search(file.read_text())] == []


def test_only_commands_name_flags():
    for path in Path(ml.__file__).parent.rglob("*.py"):
        if path.parent.name != "cli" and path.name not in ("errors.py", "__init__.py"):
            assert not re.search(r"(?<![-\w])--[a-z]{2}", path.read_text()), path


def test_another_commands_results_are_not_replaced(command, result, file, tmp_path):
    ml.save(result, tmp_path / "fit")
    before = contents(tmp_path / "fit")
    status, said = command("recover", file, "--out", tmp_path / "fit")
    assert status == 2 and "results of `fit`" in said and contents(tmp_path / "fit") == before


def test_the_record_tells_an_edited_table_from_its_file(file):
    table = ml.read(file)
    edited = table.assign(feedback=table["feedback"].replace("clamp", "none"))
    assert Run.on(table, "fit", {}).table_hash != Run.on(edited, "fit", {}).table_hash


@pytest.mark.long
def test_a_fit_by_least_squares_prints_nothing_from_the_compiler(capfd):
    trials = ml.simulate("clamp", "saturating", subjects=2).query("trial <= 77")
    ml.fit(trials, "saturating", method="least-squares")
    assert capfd.readouterr().err == ""
