"""How soon the page answers in Chromium: from a key or a choice to the chart that shows it.

Run, on an idle machine: python benchmarks/page.py
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from page_driver import Tab, chromium, serving

import motorlearn as ml
from motorlearn.models.catalogue import BY_NAME

LIMIT, MOST_RATIO, PRESSES = 0.1, 2.0, 8
# From the next key to the frame after the chart has been given other data and has drawn them.
LISTEN = """(box) => {
    const chart = getElement(box).chart, shown = () => JSON.stringify(chart.getOption().series);
    const before = shown();
    window.waited = new Promise((done) => {
        document.addEventListener("keydown", (key) => {
            const drawn = () => {
                const now = performance.now();
                if (shown() == before) return;
                chart.off("rendered", drawn);
                done(now - key.timeStamp);
            };
            chart.on("rendered", drawn);
            setTimeout(() => done(NaN), 3000);
        }, {once: true, capture: true});
    });
}"""
# A schedule that has what a learner needs, where the usual one does not.
SCHEDULES = {"reward": "reward.csv", "directional": "field.csv", "cued": "cues.csv"}


def waits(tab, chart, keys):
    seconds = []
    for key in keys:
        tab.chart(chart).evaluate(LISTEN)
        tab.page.keyboard.press(key)
        seconds.append(tab.page.evaluate("window.waited") / 1000)
        time.sleep(0.1)
    return np.array(seconds)


def report(label, seconds):
    middle = np.median(seconds)
    print(f"{label}: median {middle:.3f} s, longest {seconds.max():.3f} s", flush=True)
    return middle <= LIMIT


def reading(file):
    read, began = ml.read, time.perf_counter()
    read(file)
    return time.perf_counter() - began


def opening(tab, file, pool):
    """A process is slower with its first large file, so `read` has one as fresh as the server."""
    read = pool.submit(reading, file).result()
    field = tab.page.get_by_role("combobox", name="Data")
    field.fill(file.name)
    began = time.perf_counter()
    field.press("Enter")
    tab.page.get_by_text("The check for slips").wait_for(state="detached")
    tab.series("with the perturbation", "mean response")
    drawn = time.perf_counter() - began
    tab.sees("The check for slips found nothing")
    checked = time.perf_counter() - began
    print(f"{file.name}: read takes {read:.2f} s, and the curve appears after {drawn:.2f} s,")
    print(f"which is {drawn / read:.1f} times that. The check follows at {checked:.1f} s.")
    return drawn <= MOST_RATIO * read


def stepping(tab, label, chart):
    tab.view("Inspect")
    tab.sees("trial 1:")
    time.sleep(1)
    met = report(f"The next trial, {label}", waits(tab, chart, ["ArrowRight"] * 3 * PRESSES))
    tab.view("Read")
    return met


def sliding(tab, label, slider):
    slider.focus()
    time.sleep(0.3)
    return report(
        label, waits(tab, "simulated learner", ["ArrowLeft", "ArrowRight"] * (PRESSES // 2))
    )


def learners(tab):
    met, names = [], [name for name in BY_NAME if not name.startswith("coin")]
    for name in sorted(names, key=lambda name: file_for(name) or ""):
        if file := file_for(name):
            tab.choose("Data", file)
            tab.sees("that of my data")
            time.sleep(1)
        tab.choose("Learner", name)
        tab.series("simulated learner", f"{name} (simulated)")
        met.append(sliding(tab, name, tab.page.get_by_role("slider").first))
        if name == "two-rate-timed":
            for key in ("trials", "gap"):
                slider = tab.page.get_by_role("slider", name=f"rotation: {key}")
                met.append(sliding(tab, f"{name}, the schedule's {key}", slider))
    return met


def file_for(name):
    return next((file for start, file in SCHEDULES.items() if name.startswith(start)), None)


def write_simulated(folder):
    plain = ml.schedule("spontaneous-recovery")
    tables = {
        "million.csv": ml.simulate(plain, "two-rate", subjects=2500),
        "million-more.csv": ml.simulate(plain, "single-rate", subjects=2500),
        "reaches.csv": ml.reach("savings", "two-rate", task="rotation", subjects=8),
        "reward.csv": ml.simulate(plain.assign(reward_zone=8.0), "reward"),
        "cues.csv": ml.simulate(plain.assign(cue=plain["block"]), "two-rate"),
        "field.csv": ml.measure(ml.reach("hs-experiment-3", "single-rate")),
    }
    for name, table in tables.items():
        ml.save(table, folder / name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        write_simulated(folder := Path(scratch))
        with serving(folder) as (_, address):
            tab, playing = Tab(browser, address), Tab(browser, address)
            playing.view("Play")
            met = learners(playing)
            playing.page.close()
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                met += [opening(tab, folder / f, pool) for f in ("million.csv", "million-more.csv")]
            met.append(stepping(tab, "among a million", "person's responses"))
            tab.sees("found nothing")
            tab.choose("Data", "reaches.csv")
            tab.sees("8 people")
            met.append(stepping(tab, "with its path and speed", "trial's path"))
    sys.exit(0 if all(met) else 1)
