"""Downloads, from a server on loopback. The studies that it serves are made up."""

import hashlib
import io
import os
import socket
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import motorlearn as ml
from motorlearn.trials.public import catalogue, download, openmotor

TABLE = b"distortion,p1,p2\n0,1,2\n-30,3,4\n-30,12,14\nNA,15,16\n"
ADDRESS = "/lab/study/abc123/data/reaches.csv"
LIST, FIRST, LATER = "/SHA256SUMS.txt", "/data", "/releases/standardized"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def archive(name, hand=-5):
    content = io.BytesIO()
    rows = f"subject,trial,fb_mode,rotation,hand_angle\na,0,rotated,30,0\na,1,rotated,30,{hand}\n"
    with zipfile.ZipFile(content, "w") as packed:
        packed.writestr(f"{name}/{name}.csv", rows)
    return content.getvalue()


def serve_from(monkeypatch, port):
    root = f"http://127.0.0.1:{port}"
    monkeypatch.setattr(catalogue, "GITHUB_FILES", root)
    monkeypatch.setattr(openmotor, "SITE", root)
    monkeypatch.setattr(openmotor, "RELEASES", f"{root}/releases")


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    state = SimpleNamespace(files={}, asked=[], cut=False, busy=0)
    state.kept = lambda: sorted(f.name for f in (tmp_path / "cache").rglob("*") if f.is_file())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            content = state.files.get(self.path, b"")
            state.busy -= 1
            self.send_response(503 if state.busy >= 0 else 200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:20] if state.cut else content)

        def log_message(self, *_):
            pass

    toy = replace(
        catalogue.catalogue()["ruttle2021"],
        name="toy2020",
        repository="lab/study",
        commit="abc123",
        files={"data/reaches.csv": sha256(TABLE)},
    )
    monkeypatch.setitem(catalogue.catalogue(), "toy2020", toy)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.delenv("MOTORLEARN_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSE", 0)
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        serve_from(monkeypatch, running.server_port)
        threading.Thread(target=running.serve_forever, args=(0.005,), daemon=True).start()
        yield state
        running.shutdown()


def test_a_file_is_downloaded_once_and_again_if_it_is_damaged(server):
    server.files[ADDRESS] = TABLE
    table = ml.datasets.load("toy2020")
    assert table["response"].to_list() == [1, 3, 12, 15, 2, 4, 14, 16]
    assert ml.read("toy2020").equals(table) and server.asked == [ADDRESS]
    Path(table.attrs["files"][0]).write_bytes(TABLE.replace(b"12", b"13"))
    assert ml.read("toy2020").equals(table) and server.asked == [ADDRESS] * 2
    assert server.kept() == ["reaches.csv"]


def test_a_file_is_taken_out_of_the_authors_archive(server, monkeypatch):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("other/reaches.csv", TABLE + b"0,0,0\n")
        archive.writestr("data/reaches.csv", TABLE)
    address = ADDRESS.replace("reaches.csv", "all.zip")
    server.files[address] = packed.getvalue()
    toy = replace(
        catalogue.catalogue()["toy2020"], archive={"data/all.zip": sha256(packed.getvalue())}
    )
    monkeypatch.setitem(catalogue.catalogue(), "toy2020", toy)
    table = ml.datasets.load("toy2020")
    assert table["response"].to_list() == [1, 3, 12, 15, 2, 4, 14, 16]
    Path(table.attrs["files"][0]).write_bytes(TABLE[:20])
    assert ml.read("toy2020").equals(table) and server.asked == [address]


@pytest.mark.parametrize(
    ("content", "cut", "message"),
    [(TABLE + b"0,0,0\n", False, "SHA-256 differs"), (TABLE, True, "cut short"), (b"", 0, "404")],
)
def test_a_failed_download_leaves_nothing(content, cut, message, server):
    server.files[ADDRESS], server.cut = content, cut
    with pytest.raises(ml.InputError, match=f"reaches.csv.*{message}"):
        ml.datasets.load("toy2020")
    assert server.kept() == []


@pytest.mark.parametrize("name", ["toy2020", "openmotor/Toy"])
def test_no_network(name, server, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # it is ours, and does not listen
        serve_from(monkeypatch, closed.getsockname()[1])
        with pytest.raises(ml.InputError, match=r"cannot be reached.*MOTORLEARN_DATA"):
            ml.datasets.load(name)
    assert server.kept() == []


def test_a_cache_that_cannot_be_written():
    Path("cache").write_text("a file")
    with pytest.raises(ml.InputError, match="cannot be written"):
        ml.datasets.load("toy2020")


def test_a_study_file_names_a_study_and_is_repeated_with_an_empty_cache(server, monkeypatch):
    monkeypatch.setattr(
        "motorlearn.report.page.render", lambda *_: {"report.html": ""}
    )  # it is slow
    server.files[ADDRESS] = TABLE
    Path("study.toml").write_text('format_version = 1\n[read]\nfiles = ["toy2020"]\nflip = true')
    result = ml.run("study.toml")
    assert result.trials["response"].min() == -16 and "toy2020" in result.run.credits[0]
    ml.save(result, "out")
    Path(result.trials.attrs["files"][0]).unlink()
    again = ml.run("out/run.json")
    assert "No input has changed." in again.run.repeat and again.trials.equals(result.trials)


def test_openmotor_by_its_list(server, monkeypatch):
    first, later = archive("Toy2020_Brain"), archive("later", -7)
    elsewhere = "http://127.0.0.1:1/moved/releases/download/standardized"
    server.files = {
        "/SHA256SUMS.txt": f"{sha256(first)}  data/Toy2020_Brain.zip\n"
        f"{sha256(later)}  {elsewhere}/later.v2.zip\n{sha256(b'')}  data/bad.zip\n".encode(),
        f"{FIRST}/Toy2020_Brain.zip": first,
        f"{FIRST}/bad.zip": first,
        f"{LATER}/later.v2.zip": later,
    }
    assert ml.read("Toy2020_Brain")["response"].to_list() == [0, -5]
    assert ml.read("openmotor/later")["response"].to_list() == [0, -7]
    with pytest.raises(ml.InputError, match="Did you mean 'openmotor/Toy2020_Brain'"):
        ml.read("Toy2021_Brain")
    with pytest.raises(ml.InputError, match="SHA-256 differs"):
        ml.read("openmotor/bad")
    assert not any("bad" in name for name in server.kept())

    server.asked.clear()
    monkeypatch.setenv("MOTORLEARN_DATA", "cache/data")
    credit, checked, *_ = ml.datasets.load("openmotor/later").attrs["notes"]
    assert "README.txt" in credit and "has the SHA-256" in checked
    Path("cache/data/openmotor/later.zip").write_bytes(first)
    with pytest.raises(ml.InputError, match="SHA-256 differs"):
        ml.read("openmotor/later")
    assert server.asked == []


def two_versions(server):
    old, new = archive("Toy", 5), archive("Toy", -5)
    lines = f"{sha256(new)}  data/Toy.v2.zip\n{sha256(old)}  data/Toy.zip\n"
    server.files = {LIST: lines.encode(), f"{FIRST}/Toy.zip": old, f"{FIRST}/Toy.v2.zip": new}
    return old


def test_a_busy_server_is_asked_again_and_no_version_is_guessed(server):
    two_versions(server)
    server.busy = 4
    with pytest.raises(ml.InputError, match=r"SHA256SUMS\.txt .* 503"):
        ml.read("openmotor/Toy")
    assert server.asked == [LIST] * 4 and server.kept() == []
    server.busy = 1
    assert ml.read("openmotor/Toy")["response"].to_list() == [0, -5]


def test_a_login_page_is_not_taken_for_the_list(server):
    two_versions(server)
    server.files[LIST] = b"<html>Log in</html>"
    with pytest.raises(ml.InputError, match="not OpenMotor's list"):
        ml.read("openmotor/Toy")
    assert server.kept() == []


def test_a_study_that_was_cached_unchecked_is_brought_up_to_date(server, monkeypatch):
    Path("cache/data/openmotor").mkdir(parents=True)
    Path("cache/data/openmotor/Toy.zip").write_bytes(two_versions(server))
    with monkeypatch.context() as patch:  # the user's own folder is taken as it is
        patch.setenv("MOTORLEARN_DATA", "cache/data")
        assert "No hash was checked" in ml.datasets.load("openmotor/Toy").attrs["notes"][1]
    assert ml.read("openmotor/Toy")["response"].to_list() == [0, -5]


def test_missing_certificates_are_named(server, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "gone.pem")
    for module, name in ((catalogue, "GITHUB_FILES"), (openmotor, "SITE")):
        monkeypatch.setattr(module, name, getattr(module, name).replace("http:", "https:"))
    for study in ("toy2020", "openmotor/Toy"):
        with pytest.raises(ml.InputError, match=r"REQUESTS_CA_BUNDLE names, gone\.pem"):
            ml.read(study)


def test_a_download_can_be_read_by_whoever_can_read_any_new_file(server):
    server.files[ADDRESS] = TABLE
    before = os.umask(0o002)
    try:
        Path("plain").touch()
        file = Path(ml.read("toy2020").attrs["files"][0])
    finally:
        os.umask(before)
    assert file.stat().st_mode == Path("plain").stat().st_mode


@pytest.mark.parametrize(
    "name", ["", "..", "../x", "a/b", "a\\b", "a?b", "a%2Fb", "a\n", "a" * 300]
)
def test_a_name_forms_no_other_path(name, server):
    with pytest.raises(ml.InputError, match="cannot be the name"):
        ml.datasets.load(f"openmotor/{name}")
    assert server.asked == []


def test_a_forgotten_ending_is_not_taken_for_a_study(server):
    Path("Pilot2024_final.csv").write_bytes(TABLE)
    with pytest.raises(ml.InputError, match="no such file"):
        ml.read("Pilot2024_final")
    assert server.asked == []
