"""The manual's examples, each page from top to bottom in an empty folder."""

import json
import re
import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

import motorlearn as ml
from motorlearn.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(python|sh)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
# The commands of other pages stand for the reader's own files, and are only parsed.
WALK_THROUGHS = {"tutorial.md", "own-model.md"}
LONG = {"groups.md", "explicit-implicit.md", "directional.md", "own-model.md", "league.md"}
QUOTED_OUTPUT = re.compile(r"^```text\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def public_data(monkeypatch):
    """Nothing is downloaded: studies come from ../shared, or the page that needs one is skipped."""
    folder = ROOT.parent / "shared" / "data"
    monkeypatch.setenv("MOTORLEARN_DATA", str(folder))
    if not folder.is_dir():
        monkeypatch.setattr(
            "motorlearn.trials.public.download.place_of",
            lambda file: pytest.skip(f"this page needs {file}, and ../shared is absent"),
        )


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [
        list(takewhile(">".__ne__, shlex.split(line, comments=True)[1:]))
        for line in lines
        if line.startswith("motorlearn ")
    ]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.long] * (page.name in LONG))
        for page in PAGES
        if BLOCK.search(page.read_text())
    ],
)
def test_a_pages_examples_run(page, command, tmp_path, monkeypatch):
    import typer

    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    printed = ""
    for language, file, code in BLOCK.findall(page.read_text()):
        if file:
            Path(file).write_text(code)
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        for name, *arguments in commands(code):
            # Sampling a user's model takes minutes, and test_hierarchy.py runs the sampler.
            if page.name in WALK_THROUGHS and "hierarchical" not in arguments:
                status, said = command(name, *arguments)
                assert status == 0 and "did not converge" not in said, said
                printed += said
            elif "--help" not in (name, *arguments):
                typer.main.get_command(app).commands[name].make_context(name, arguments)
    if page.name == "tutorial.md":
        for quoted in QUOTED_OUTPUT.findall(page.read_text()):
            assert " ".join(quoted.split()) in " ".join(printed.split())


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = json.loads((ROOT / "docs/tutorial.ipynb").read_text())["cells"]
    namespace = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    assert "two-rate learner fits best" in namespace["result"]._repr_html_()


def test_every_public_name_and_learner_is_in_the_manual():
    api, manual = (ROOT / "docs/api.md").read_text(), "".join(page.read_text() for page in PAGES)
    for name in ml.__all__:
        assert f"::: {getattr(getattr(ml, name), '__module__', 'motorlearn')}.{name}\n" in api
    assert all(f"`{name}`" in manual for name in ml.list_models()["model"].unique())


def test_the_manual_builds_with_no_broken_link(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
