"""One trial's samples: its path, its speed and its position over time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from nicegui import ui

from motorlearn.browser.views import charts
from motorlearn.report.style import COLOURS

POINTS = {
    "onset": (COLOURS[2], "circle"),
    "peak": (COLOURS[1], "diamond"),
    "end": (COLOURS[0], "rect"),
}
NO_SAMPLES = pd.DataFrame({name: [] for name in ("time", "x", "y", "speed", "point")})


class Traces:
    def __init__(self, table: pd.DataFrame, clicked: Callable[[float], Any]) -> None:
        unit, time = (
            "m" if "extent" in table else "tracker's unit",
            "Time from the first sample (s)",
        )
        with ui.row().classes("w-full no-wrap gap-0"):
            self.plane = charts.Chart("This trial's path", f"x ({unit})", f"y ({unit})", "h-[34vh]")
            self.speed = charts.Chart("This trial's speed", time, f"Speed ({unit}/s)", "h-[34vh]")
            self.course = charts.Chart(
                "This trial's x and y", time, f"Position ({unit})", "h-[34vh]"
            )
        # The axes are square, so that angles look as they are.
        self.plane.element.classes("shrink-0 !w-[calc(34vh+16px)]", remove="w-full")
        for chart in (self.speed, self.course):
            chart.element.classes("min-w-0")
            chart.axis("x", axisLabel={"showMaxLabel": False})
            chart.on_click(lambda seconds, _: clicked(seconds))
        self.path = NO_SAMPLES

    def show(self, path: pd.DataFrame | None, target: float, extent: float) -> float | None:
        """Gives the onset that was found."""
        self.path = path = NO_SAMPLES if path is None else path
        x, y = path["x"].to_numpy(), path["y"].to_numpy()
        series = [charts.line("", x, y, "#222222"), *self._points("x", "y")]
        if np.isfinite(x + y).any():
            start = path[path["point"] == "onset"]
            if len(start) and pd.notna(extent):
                way = extent * np.exp(1j * np.radians(target)) * np.arange(2)
                way = way + complex(start["x"].iloc[0], start["y"].iloc[0])
                series.append(charts.line("", way.real, way.imag, "#999999", 1))
                x, y = np.r_[x, way.real], np.r_[y, way.imag]
            half = 0.6 * max(np.nanmax(z) - np.nanmin(z) for z in (x, y)) or 1.0
            ends = {"showMinLabel": False, "showMaxLabel": False}
            for which, z in (("x", x), ("y", y)):
                middle = (np.nanmax(z) + np.nanmin(z)) / 2
                limits = {"min": float(middle - half), "max": float(middle + half)}
                self.plane.axis(which, **limits, axisLabel=ends, splitNumber=3)
        self.plane.draw({**one, "name": ""} for one in series)
        onset = path["time"][path["point"] == "onset"]
        return round(float(onset.iloc[0]), 3) if len(onset) else None

    def propose(self, onset: float | None) -> None:
        path, marker = self.path, charts.upright(onset)
        speed = charts.line("", path["time"], path["speed"], "#222222")
        self.speed.draw([speed, *self._points("time", "speed"), marker])
        lines = (charts.line(axis, path["time"], path[axis], n) for n, axis in enumerate("xy"))
        self.course.draw([*lines, marker])

    def holds(self, onset: float | None) -> bool:
        return onset is not None and bool(0 <= onset < self.path["time"].max())

    def _points(self, x: str, y: str) -> list[charts.Series]:
        found = {name: self.path[self.path["point"] == name] for name in POINTS}
        return [
            charts.dots(name * len(own[:1]), own[x], own[y], POINTS[name][0], 10, POINTS[name][1])
            for name, own in found.items()
        ]
