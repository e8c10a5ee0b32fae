"""Time and memory of `measure` on a CSV file, against pandas' bare read of the same file.

With `durations`, how well quick and noisy reaches are timed, by default and at a cutoff of 10 Hz.

Run: python benchmarks/measuring.py [durations | MILLIONS_OF_ROWS ...]
"""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

# Minimum-jerk speed is 16·s²(1 - s)² of its peak, which is over 5% for this share of the time.
ABOVE_THRESHOLD = np.sqrt(1 - np.sqrt(0.05))


def write_samples(file, millions):
    """Copies of one virtual participant's rows, under new names."""
    import motorlearn

    samples = motorlearn.reach("hs-experiment-3", "single-rate", subjects=1)
    columns = ["trial", "target", "time", "x", "y", "force_x", "force_y"]
    lines = samples[columns].to_csv(index=False, header=False).splitlines(keepends=True)
    people = round(millions * 1e6 / len(lines))
    with Path(file).open("w") as out:
        out.write(f"subject,{','.join(columns)}\n")
        for person in range(people):
            out.write(f"p{person}," + f"p{person},".join(lines))
    return people * len(lines)


def noisy_reaches(duration, rate, noise, count):
    """Minimum-jerk reaches of 10 cm that begin anywhere between two samples. Noise is in metres."""
    random, clock = np.random.default_rng(0), np.arange(int((duration + 0.7) * rate)) / rate
    share = np.clip((clock - random.uniform(0.3, 0.35, (count, 1))) / duration, 0, 1).ravel()
    x, y = random.normal(0, noise, (2, len(share)))
    x += 0.1 * share**3 * (10 - 15 * share + 6 * share**2)
    trial = np.repeat(np.arange(count) + 1, len(clock))
    columns = {"trial": trial, "target": 0, "time": np.tile(clock, count), "x": x, "y": y}
    return pd.DataFrame({"subject": "a", **columns})


def durations():
    from motorlearn import measure

    print("seconds, Hz, mm of noise | % error (mean, RMS) of duration and peak speed | at 10 Hz")
    for duration, rate, noise in product(
        [0.15, 0.2, 0.3, 0.4, 0.5], [60, 100, 200, 1000], [0, 0.1, 0.5, 1]
    ):
        samples, cells = noisy_reaches(duration, rate, noise / 1000, 200), []
        truth = [duration * ABOVE_THRESHOLD, 0.1875 / duration]
        for cutoff in (None, 10):
            errors = 100 * (measure(samples, cutoff=cutoff)[["duration", "peak_speed"]] / truth - 1)
            both = zip(errors.mean(), (errors**2).mean() ** 0.5, strict=True)
            cells.append(" ".join(f"{mean:5.1f} {rms:4.1f}" for mean, rms in both))
        print(f"{duration:4} {rate:4} {noise:3}", *cells, sep=" | ")


def run(job, file):
    if job == "write":
        return print(write_samples(file, float(sys.argv[3])))
    from motorlearn import measure

    began = time.process_time()
    (measure if job == "measure" else pd.read_csv)(file)
    return print(time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def in_own_process(*arguments):
    command = [sys.executable, __file__, *map(str, arguments)]
    return map(float, subprocess.check_output(command, text=True).split())


def main(sizes):
    print("rows, CPU seconds, peak GB, each per million rows, and each over pandas' read")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "samples.csv"
        for millions in sizes:
            (rows,) = in_own_process("write", file, millions)
            seconds, kilobytes = in_own_process("measure", file)
            bare_seconds, bare_kilobytes = in_own_process("read", file)
            print(
                f"{rows:>12,.0f} {seconds:6.1f} {kilobytes / 1e6:5.2f} | "
                f"{seconds / rows * 1e6:.2f} {kilobytes / rows:.2f} | "
                f"{seconds / bare_seconds:.1f} {kilobytes / bare_kilobytes:.1f}"
            )


if __name__ == "__main__":
    if sys.argv[1:2] in (["write"], ["measure"], ["read"]):
        run(*sys.argv[1:3])
    elif sys.argv[1:] == ["durations"]:
        durations()
    else:
        main(sys.argv[1:] or [2, 5, 20])
