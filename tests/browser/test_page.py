"""The page in Chromium, served by the command, against the other commands' numbers."""

import http.client
import socket
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from page_driver import CHROMIUM, Tab, chromium, expect, serving

import motorlearn as ml

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
MARKUP = "<img src=x onerror=window.ran=1>"


@pytest.fixture
def browser():
    with chromium() as own:
        yield own


def assert_curve(points, table, column):
    np.testing.assert_allclose(points, table[["trial", column]].dropna(), atol=1e-9)


def test_from_a_wide_table_to_a_result_that_the_command_repeats(browser, folder, people, command):
    wide = people.pivot(index="trial", columns="subject", values="response")
    wide = wide.assign(pert=-people["perturbation"][:100].to_numpy(), simulated=True)
    wide.to_csv(folder.root / "wide.csv", index=False)
    with serving(folder.root) as (_, address):
        tab = Tab(browser, address)
        tab.choose("Data", "wide.csv")
        tab.sees("its sign seems to be reversed")
        tab.click("Reverse every response")
        tab.sees("The check for slips found nothing.")
        means = people.groupby("trial", as_index=False)["response"].mean()
        assert_curve(tab.series("with the perturbation", "mean response"), means, "response")

        tab.view("Analyse")
        tab.series("with the windows", "mean response")
        for number, (first, last) in enumerate([(21, 30), (61, 80)], 1):
            tab.drag("with the windows", (first, 10), (last, 10))
            expect(tab.page.get_by_label("Trials", exact=True)).to_have_count(number)
        tab.choose("Contrasts", "window2-window1")
        tab.fill("Name", "late", within="Window 2")
        tab.sees("late-window1")
        tab.choose("Learners to fit", "single-rate")
        tab.click("Run")
        tab.click("Stop")
        tab.sees("Stopped.")
        assert not (folder.root / "wide-study-results").exists()
        tab.click("Run")
        tab.view("Play")  # the page goes on meanwhile
        tab.page.get_by_role("slider", name="rate_fast").press("PageUp")
        expect(tab.page.get_by_text("0.275", exact=True)).to_have_count(0)
        tab.view("Analyse")
        tab.sees("Finished.")
        shown = tab.page.get_by_role("region", name="Results").inner_text()
        with tab.page.expect_download() as download:
            tab.page.get_by_role("link", name="Save curves.pdf").click()
        assert Path(download.value.path()).read_bytes().startswith(b"%PDF")
        with tab.page.expect_popup() as report:
            tab.page.get_by_role("link", name="Open the report").click()
        expect(report.value.get_by_role("heading", name="Methods")).to_be_visible()
        assert not tab.faults and all(url.startswith(address) for url in tab.requests)

        again = Tab(browser, address)  # it opens the study file
        again.view("Analyse")
        expect(again.page.get_by_label("Trials", exact=True).last).to_have_value("61:80")
        again.view("Play")
        played = again.series("simulated learner's curve", "two-rate (simulated)")

    out = folder.root.parent / "again"
    assert command("run", folder.root / "wide-study.toml", "--out", out)[0] == 0
    for name in ("trials.csv", "windows.csv", "tests.csv", "parameters.csv"):
        assert (out / name).read_text() == (folder.root / "wide-study-results" / name).read_text()
    study = ml.load(out)
    assert all(sentence in shown for sentence in study.conclusion())
    late = people[people["trial"].between(61, 80)]["response"].mean()
    assert f"The level in late ({late:.1f}" in shown
    moved = tomllib.loads((folder.root / "wide-study.toml").read_text())["page"]
    first = study.trials[study.trials["subject"] == "p1"]
    assert moved["parameters"]["rate_fast"] > 0.275
    assert_curve(played, ml.hidden_states(first, "two-rate", moved["parameters"]), "response")


def test_marks_by_key_outlast_another_tab_and_a_killed_server(browser, folder, reaches):
    grouped = reaches.assign(group=reaches["subject"].map({"a": "patients", "b": "controls"}))
    grouped.to_csv(file := folder.root / "reaches.csv", index=False)
    measured = ml.trajectories(file, every_trial=True)
    with serving(folder.root, "reaches.csv") as (server, address):
        tab, other = Tab(browser, address), Tab(browser, address)
        for each in (tab, other):
            each.sees("found nothing")
            each.page.get_by_role("tab", name="Inspect").press("Enter")
            each.sees("a (patients), trial 1:")
        keys, second = tab.page.keyboard, measured.measures.query("subject == 'b'")
        keys.press("ArrowRight")
        tab.sees("a (patients), trial 2:")
        tab.page.mouse.click(*tab.pixel("everyone on this trial", 30, second["response"].iloc[29]))
        tab.sees("b (controls), trial 30:")
        keys.press("ArrowRight")
        tab.sees(f"trial 31: response {second['response'].iloc[30]:.4g},")
        assert_curve(tab.series("person's responses", "responses"), second, "response")
        path = measured.paths.query("subject == 'b' and trial == 31")
        np.testing.assert_allclose(tab.series("trial's path", ""), path[["x", "y"]])

        keys.press("x")
        tab.sees("Give the reason first")
        keys.type("tracking lost\n")
        for key in ["x", "ArrowRight", "x", "u", "ArrowUp", ",", "o"]:
            keys.press(key)
        tab.sees("a (patients), trial 32: onset at")
        other.tick("Hide the groups")
        other.sees("Person 1, trial 1:")
        assert "patients" not in other.page.get_by_role("main").inner_text()
        other.fill("Reason", "asleep")
        other.click("Exclude the trial")
        other.sees("3 marks in corrections.csv")
        server.kill()

    marks = pd.read_csv(folder.root / "corrections.csv")
    assert marks[["trial", "action", "blind"]].to_numpy().tolist() == [
        [31, "exclude", False],
        [32, "move onset", False],
        [1, "exclude", True],
    ]
    after = ml.measure(file)
    assert {*after["exclusion_reason"]} == {"", "by eye: tracking lost", "by eye, blind: asleep"}
    assert after["reaction_time"][31] == pytest.approx(marks["onset"][1])
    assert not tab.faults + other.faults


def test_direct_trials_are_named_by_their_code_and_kept_apart(browser, folder, people):
    is_told = people["trial"] % 5 == 0
    told = people.assign(told=1 * is_told, feedback=np.where(is_told, "none", "normal"))
    told.to_csv(folder.root / "trials.csv", index=False)
    with serving(folder.root, "trials.csv") as (_, address):
        tab, role = Tab(browser, address), "Instruction: free, or straight to the target"
        tab.choose("Another column is the…", role)
        tab.choose(role, "told")
        tab.choose("1 means", "straight to the target")
        means = told[is_told & (told["group"] == "a")].groupby("trial", as_index=False)["response"]
        assert_curve(tab.series("with the perturbation", "direct trials"), means.mean(), "response")
        tab.sees("Of 600 trials, 600 are measured")


def status(address, path=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    connection.request("GET", parts.path if path is None else path, headers=headers)
    return connection.getresponse().status


def test_the_page_keeps_to_its_key_its_folder_and_text(browser, folder, people):
    named = people.replace({"subject": {"p1": MARKUP}, "group": {"a": MARKUP}})
    named.assign(**{f":{MARKUP}": MARKUP}).to_csv(folder.root / "<b>t.csv", index=False)
    people.to_csv(folder.root.parent / "outside.csv", index=False)
    (folder.root / "broken.xlsx").write_bytes(b"no workbook")
    (folder.root / "mine.py").write_text(f"open({str(ran := folder.root / 'ran')!r}, 'w')")
    (folder.root / "own.toml").write_text(
        'format_version = 1\n[read]\nfiles = ["<b>t.csv"]\n[fit]\nmodels = ["mine.py:learner"]\n'
        '[page]\nlearner = "mine.py:learner"'
    )
    with serving(folder.root) as (_, address):
        key, port = urlsplit(address).path, urlsplit(address).port
        assert status(address) == 200
        assert status(address, "/") == status(address, key[:-2] + "/") == 403
        assert status(address, Origin="http://example.org") == 403
        assert status(address, Host=f"example.org:{port}") == 403
        for path in (
            "../outside.csv",
            "%2e%2e/outside.csv",
            "mine.py",
            str(folder.root / "mine.py"),
        ):
            assert status(address, f"{key}results/{path}") == 404
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        upgrade["Sec-WebSocket-Key"] = "MDEyMzQ1Njc4OWFiY2RlZg=="
        live = "_nicegui_ws/socket.io/?EIO=4&transport=websocket"
        assert status(address, key + live, **upgrade) == 101
        assert status(address, f"/{live}", **upgrade) == 403
        assert status(address, key + live, **upgrade, Origin="http://127.0.0.1:1") == 403
        assert address.startswith("http://127.0.0.1:")
        with socket.socket() as other:  # had it taken every address, this one would be in use
            other.bind(("127.0.0.2", port))

        tab = Tab(browser, address)
        tab.view("Play")  # without any data
        tab.page.get_by_role("slider", name="rotation: trials").press("ArrowLeft")
        tab.sees("190")
        tab.view("Read")
        data = tab.page.get_by_role("combobox", name="Data")
        data.fill("../outside.csv")
        data.press("Enter")
        tab.sees("lies outside the folder")
        tab.choose("Data", "broken.xlsx")
        tab.sees("broken.xlsx: cannot be read")
        tab.choose("Data", "own.toml (study file)")
        tab.sees(f":{MARKUP}")
        tab.series("with the perturbation", MARKUP)
        tab.view("Inspect")
        tab.sees(f"{MARKUP} ({MARKUP}), trial 1")
        tab.view("Play")
        tab.sees("runs only once you permit it")
        tab.view("Analyse")
        tab.click("Run")
        tab.sees("is not run unasked")
        assert not ran.exists()
        tab.tick("I have read mine.py:learner")
        tab.click("Run")
        expect(tab.page.get_by_role("alert")).not_to_contain_text("is not run unasked")
        assert ran.exists()
        assert tab.page.evaluate("window.ran") is None and not tab.faults
        expect(tab.page.locator("img, b")).to_have_count(0)
