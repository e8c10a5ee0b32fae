"""The manual's study files go from the authors' original files to the studies' results.

The values were computed independently with pandas: see the README of the shared data.
"""

from pathlib import Path

import numpy as np
import pytest

import motorlearn as ml
from motorlearn.inference.linear.choice import PERSON, VALUE, Problem
from motorlearn.inference.linear.terms import Factor, Terms

GALLERY = Path(__file__).parents[2] / "docs/gallery"
# By study file: the mean of each (window, series, group).
WINDOWS = {
    "avraham2021-probes": {
        ("early 1", "response", ""): 12.9,
        ("early 2", "response", ""): 33.4,
        ("late 1", "response", ""): 40.9,
        ("late 1", "direct", ""): 17.3,
        ("after-effect 1", "direct", ""): 13.9,
        ("after-effect 2", "direct", ""): 9.9,
    },
    "avraham2021-relearning": {
        ("first", "response", "test"): 24.9,
        ("second", "response", "test"): 19.9,
    },
    "morehead2017": {
        ("after-effect", "response", f"clamp{size}"): level
        for size, level in zip(
            [0, 7.5, 15, 30, 45, 60, 95, 135, 175],
            [0.8, 12.4, 11.8, 10.1, 11.1, 15.2, 6.6, 1.6, -2.6],
            strict=True,
        )
    },
    "kim2018": {
        ("late", "response", f"clamp{size}"): level
        for size, level in zip(
            [0, 1, 1.75, 3.5, 6, 10, 15, 45],
            [2.4, 8.1, 15.2, 18.0, 20.8, 18.0, 17.4, 13.7],
            strict=True,
        )
    },
    "damario2024": {
        ("late", "response", ""): 40.2,
        ("late", "direct", ""): 21.1,
        ("late", "aim", ""): 23.6,
    },
    "hewitson2023": {("late", "response", ""): 29.7, ("late", "aim", ""): 21.0},
}
CHANGE = "response - previous(response) ~ previous(clamp_error) * clamp_error"
SPACING = "response ~ group * window: group massed - spaced at window"
STIMULATION = "settled:error ~ stimulation: stimulation"
# By study file: (effect, group, column), its value, and the tolerance.
TESTS = {
    "avraham2021-probes": [
        ("early 2 - early 1", "", "statistic", 5.78, 0.01),
        ("after-effect 2 - after-effect 1", "", "statistic", -4.60, 0.01),
    ],
    "avraham2021-relearning": [("second-first", "test", "statistic", -3.74, 0.01)],
    "avraham2022": [
        (f"{CHANGE}: previous(clamp_error)", "", "statistic", 13.97, 0.005),
        (f"{CHANGE}: clamp_error", "", "statistic", 9.98, 0.005),
        (f"{CHANGE}: previous(clamp_error):clamp_error", "", "statistic", 3.75, 0.005),
    ],
    "wang2023": [
        (f"{SPACING} early", "", "statistic", 2.75, 0.005),
        (f"{SPACING} retained", "", "statistic", -3.49, 0.005),
    ],
    "nettekoven2022": [
        (STIMULATION, "", "bf10", 0.254, 0.0005),
        (STIMULATION, "", "lower_90", -0.81, 0.005),
        (STIMULATION, "", "upper_90", 1.93, 0.005),
    ],
    "damario2024": [("late:direct ~ late:aim", "", "estimate", -0.36, 0.01)],
    "tsay2022": [
        ("change towards an error of 4", "", "estimate", 1.44, 0.25),
        ("change towards an error of 16", "", "estimate", 2.20, 0.25),
        ("change towards a target jump of 4", "", "estimate", 0.01, 0.25),
        ("change towards a target jump of 16", "", "estimate", 0.01, 0.25),
    ],
}
OTHERS = ("gaines2025", "hadjiosif2023")


def run(data, name):
    """This draws each of the study's figures. Writing them is slow, and is tested on one study."""
    return ml.run(GALLERY / f"{name}.toml", data=data / name.split("-")[0] / "original")


def test_every_study_file_is_short_credited_listed_and_tested():
    page = (GALLERY.parent / "gallery.md").read_text()
    assert {file.stem for file in GALLERY.glob("*.toml")} == {*WINDOWS, *TESTS, *OTHERS}
    for file in GALLERY.glob("*.toml"):
        assert len(file.read_text().splitlines()) <= 45 and 'source = "Data of' in file.read_text()
        assert f"gallery/{file.name}" in page


@pytest.mark.parametrize("name", sorted({*WINDOWS, *TESTS}))
def test_a_study_file_gives_the_studys_result(data, name):
    analysis = run(data, name).analysis
    for (window, series, group), level in WINDOWS.get(name, {}).items():
        means = analysis.windows.groupby(["window", "series", "group"])["value"].mean()
        assert means[window, series, group] == pytest.approx(level, abs=0.1)
    for effect, group, column, value, within in TESTS.get(name, []):
        found = analysis.tests.set_index(["effect", "group"])[column].to_dict()
        assert found[effect, group] == pytest.approx(value, abs=within)


def test_three_exposures_have_their_marginal_means(data):
    means = run(data, "gaines2025").analysis.marginal_means
    assert list(means["estimate"]) == pytest.approx([13.1, 8.2, -2.6], abs=0.05)


def test_the_crossovers_mixed_model_has_the_likelihood_ratios(data, monkeypatch):
    monkeypatch.setenv("MOTORLEARN_DATA", str(data))
    table = ml.read("nettekoven2022").query("perturbation > 0 and trial_in_block > 9")
    rows = table.groupby(["subject", "session", "stimulation"], as_index=False)["error"].mean()
    rows = rows.apply(lambda own: own if own.name == "error" else own.factorize()[0])
    rows = rows.rename(columns={"subject": PERSON, "error": VALUE})
    factors = {name: Factor("ab", is_within=True) for name in ("session", "stimulation")}
    terms = [(), ("session",), ("stimulation",)]
    deviances = [
        Problem(Terms(factors, terms[:count]), rows, False).fit(is_restricted=False).deviance
        for count in (1, 2, 3)
    ]
    assert list(-np.diff(deviances)) == pytest.approx([4.54, 1.06], abs=0.005)


@pytest.mark.usefixtures("simple_noise")
@pytest.mark.long
def test_the_memory_fades_across_a_minutes_wait(data, tmp_path):
    result = run(data, "hadjiosif2023")
    ml.save(result, tmp_path)
    assert list(tmp_path.glob("figures/*.pdf"))
    waits = result.analysis.forgetting.query("50 < wait < 80")
    means = waits.groupby("subject")[["before", "after"]].mean().mean()
    np.testing.assert_allclose(means, [24.8, 14.9], atol=0.1)
    assert result.fit.best == "two-rate-timed"
