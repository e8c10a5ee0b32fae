"""Rank every applicable learner on each real trial table; and fit the width of generalisation.

Run: python benchmarks/real_data.py [ranking | generalisation]
"""

import sys
import time
from pathlib import Path

import motorlearn as ml

DATA = Path(__file__).parents[2] / "shared/data"
TABLES = [
    "hadjiosif2023/waits.csv",
    "ruttle2021/trials.csv",
    "heald2021/spontaneous_recovery.csv",
    "heald2021/evoked_recovery.csv",
    "liddy2026/original/results_model_published.mat",
]
LIDDY = {
    "format_version": 1,
    "file": {"axes": ["cycle"]},
    "columns": {
        "subject": "PartID",
        "response": "HA_Cycle",
        "clamp_error": "ErrorClamp",
        "feedback": {"from": "IsErrorClamp", "recode": {"true": "clamp", "false": "normal"}},
    },
}


def ranking(tables=TABLES):
    for name in tables:
        started = time.perf_counter()
        result = ml.fit(ml.read(DATA / name, mapping=LIDDY if "liddy" in name else None), "all")
        print(f"\n{name}: {time.perf_counter() - started:.0f} s\n{result}", flush=True)


def generalisation():
    for name in ("hadjiosif2023/directions.csv", "kim2019/trials.csv", "avraham2021/probes.csv"):
        print(f"\n{name}\n{ml.fit(DATA / name)}", flush=True)


if __name__ == "__main__":
    if not DATA.exists():
        sys.exit("Skipped: the real data in ../shared is absent.")
    for study in sys.argv[1:] or ["ranking", "generalisation"]:
        {"ranking": ranking, "generalisation": generalisation}[study]()
