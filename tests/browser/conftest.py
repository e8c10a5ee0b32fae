import numpy as np
import pandas as pd
import pytest

from motorlearn.browser.folder import Folder


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "lab").mkdir()
    return Folder((tmp_path / "lab").resolve())


@pytest.fixture(scope="session")
def people():
    """Six simulated people in two groups, from a plain loop."""
    rng, rows = np.random.default_rng(5), []
    for number in range(6):
        state = 0.0
        for trial, push in enumerate([0] * 20 + [30] * 60 + [0] * 20, 1):
            response = round(state + rng.normal(0, 2), 3)
            rows.append((f"p{number + 1}", "ab"[number % 2], trial, push, response, True))
            state = 0.98 * state + 0.15 * (push - response)
    names = ["subject", "group", "trial", "perturbation", "response", "simulated"]
    return pd.DataFrame(rows, columns=names)


@pytest.fixture(scope="session")
def reaches():
    """Simulated minimum-jerk reaches of 10 cm upwards, which begin 0.5 s into each trial."""
    time, rng, parts = np.arange(130) / 100, np.random.default_rng(6), []
    share = np.clip((time - 0.5) / 0.5, 0, 1)
    way = 0.1 * (10 * share**3 - 15 * share**4 + 6 * share**5)
    for subject in ("a", "b"):
        for trial in range(1, 41):
            angle = rng.normal(0, 1) + 25 * (1 - 0.8 ** max(trial - 11, 0))
            path = way * np.exp(1j * np.radians(90 + angle))
            known = {"subject": subject, "trial": trial, "target": 90, "simulated": True}
            samples = {"time": time, "x": path.real, "y": path.imag}
            parts.append(pd.DataFrame(known | samples | {"perturbation": 30 * (trial > 10)}))
    return pd.concat(parts, ignore_index=True)
