"""Charts, as ECharts' options. All of their text is drawn, and none of it becomes HTML."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from nicegui import ui

from motorlearn.report.canvas import axis_label
from motorlearn.report.style import COLOURS, DATA
from motorlearn.trials.drives import goal, is_taught_by_reward
from motorlearn.trials.unit import unit_of
from motorlearn.words import in_order, printable

Series = dict[str, Any]
DASHES = ["solid", [8, 3], [2, 2], [10, 3, 2, 3]]
MOST_POINTS = 4000  # of a line, which is more than a screen has across
MOST_BANDS = 4
SCHEDULE = "#444444"
# The place of a click, in the units of the axes.
WHERE = """(event) => {{
    const chart = getElement({id}).chart, box = chart.getDom().getBoundingClientRect();
    const pixel = [event.clientX - box.left, event.clientY - box.top];
    if (chart.containPixel("grid", pixel)) emit(...chart.convertFromPixel("grid", pixel));
}}"""
TAKE_CURSOR = """() => getElement({id}).chart.dispatchAction(
    {{type: "takeGlobalCursor", key: "brush", brushOption: {{brushType: "lineX"}}}})"""


class Chart:
    def __init__(self, description: str, x: str, y: str, height: str) -> None:
        axis = {
            "type": "value",
            "nameLocation": "middle",
            "nameTextStyle": {"color": "#222", "lineHeight": 14},
        }
        self.element = ui.echart(
            {
                "animation": False,
                "aria": {"enabled": True, "label": {"description": description}},
                "grid": {"left": 72, "right": 16, "top": 32, "bottom": 40},
                "legend": {"type": "scroll", "top": 0, "left": 72, "data": []},
                "xAxis": {**axis, "name": x, "nameGap": 24, "splitLine": {"show": False}},
                "yAxis": {**axis, "name": y, "nameGap": 40, "scale": True},
                "series": [],
            }
        ).classes(f"w-full {height}")
        self.axis("x", min="dataMin", max="dataMax", axisLine={"onZero": False})
        self.axis("x", minInterval=1 if x == "Trial" else 0)
        self.axis("y", axisLine={"show": False}, axisTick={"show": False})

    def axis(self, which: str, **settings: Any) -> None:
        self.element.options[f"{which}Axis"].update(settings)

    def draw(self, series: Iterable[Series]) -> None:
        series = list(series)
        kinds = {one["name"]: one["type"] for one in series if one["name"]}
        # A line's entry shows its dashes, which a symbol would cover.
        self.element.options["legend"]["data"] = [
            {"name": name, "itemStyle": {"opacity": int(kind != "line")}}
            for name, kind in kinds.items()
        ]
        self.element.options["series"] = series

    def allow_zoom(self) -> None:
        """Along the trials, with the mouse's wheel."""
        self.element.options["dataZoom"] = {"type": "inside", "filterMode": "none"}

    def on_click(self, clicked: Callable[[float, float], Any]) -> None:
        where = WHERE.format(id=self.element.id)
        self.element.classes("cursor-crosshair")
        self.element.on("click", lambda event: clicked(*event.args), js_handler=where)

    def on_drag(self, dragged: Callable[[float, float], Any]) -> None:
        def ended(event: Any) -> None:
            self.element.run_chart_method("dispatchAction", {"type": "brush", "areas": []})
            for area in event.args["areas"]:
                dragged(*area["coordRange"])

        self.element.options.update(brush={"xAxisIndex": 0}, toolbox={"show": False})
        self.element.on("pointerenter", js_handler=TAKE_CURSOR.format(id=self.element.id))
        self.element.on("chart:brushEnd", ended, ["areas"])


def line(name: str, x: Any, y: Any, style: int | str = 0, width: float = 1.8) -> Series:
    """Lines differ in their dashes as well as in their colours. A colour as `style` is solid."""
    colour = style if isinstance(style, str) else COLOURS[style % len(COLOURS)]
    dashes = DASHES[0 if isinstance(style, str) else style % len(DASHES)]
    look = {"color": colour, "width": width, "type": dashes, "opacity": 1}
    own = {"symbol": "none", "lineStyle": look, "connectNulls": True, "stack": "", "z": 3}
    return _series("line", name, x, y, colour) | own | {"areaStyle": {"opacity": 0}}


def dots(
    name: str, x: Any, y: Any, colour: str = DATA, size: int = 4, symbol: str = "circle"
) -> Series:
    return _series("scatter", name, x, y, colour) | {
        "symbol": symbol,
        "symbolSize": size,
        "z": size // 2,
    }


def _series(kind: str, name: str, x: Any, y: Any, colour: str) -> Series:
    """It has every key that it may have, since ECharts keeps those of the series before it."""
    points = np.column_stack([np.asarray(x, float), np.asarray(y, float)])
    if kind == "line":
        points = points[:: len(points) // MOST_POINTS + 1]
    return {
        "type": kind,
        "name": printable(name),
        # NiceGUI would watch each entry of a list for changes.
        "data": tuple(points[np.isfinite(points).all(axis=1)].tolist()),
        "itemStyle": {"color": colour},
        "silent": True,
        "markLine": {"data": []},
        "markArea": {"data": []},
    }


def upright(x: float | None) -> Series:
    look = {"symbol": "none", "lineStyle": {"color": "#000", "width": 1}, "label": {"show": False}}
    marks = [] if x is None else [{"xAxis": float(x)}]
    return line("", [], []) | {"markLine": {"data": marks, "silent": True, **look}}


def spans(ranges: Iterable[tuple[str, float, float]], colour: str) -> Series:
    """Labelled ranges of trials."""
    areas = [[{"name": printable(n), "xAxis": a - 0.5}, {"xAxis": b + 0.5}] for n, a, b in ranges]
    look = {"itemStyle": {"color": colour}, "label": {"position": "insideTop", "color": "#222"}}
    return line("", [], []) | {"markArea": {"data": areas, "silent": True, **look}}


def mean_series(curves: pd.DataFrame, with_schedule: bool = True) -> list[Series]:
    """Each group's mean response with its 95% band, and the perturbation that it met."""
    groups, series, pushes = dict(list(curves.groupby("group"))), [], []
    for index, group in enumerate(in_order(map(str, groups))):
        own, name = dict(list(groups[group].groupby("series"))), group or "mean response"
        mean, drive = own["response"].dropna(subset="mean"), own["drive"]
        series.append(line(name, mean["trial"], mean["mean"], index))
        if len(groups) <= MOST_BANDS:
            series += _band(name, mean[mean["people"] > 2], index)
        if "direct" in own:
            direct, colour = own["direct"], COLOURS[index % len(COLOURS)]
            series.append(
                dots("direct trials", direct["trial"], direct["mean"], colour, 5, "triangle")
            )
        if with_schedule:
            is_seen = own["none"]["mean"].to_numpy() == 0
            pushes.append(_schedule(drive["trial"], drive["mean"].where(is_seen)))
    return series + pushes


def schedule_series(trials: pd.DataFrame) -> Series:
    """One person's perturbation or clamped error, on the trials that showed it."""
    is_seen = (trials["feedback"] != "none") | is_taught_by_reward(trials)
    return _schedule(trials["trial"], goal(trials).where(is_seen))


def _schedule(trial: pd.Series, push: pd.Series) -> Series:
    """It runs on over a lone probe. Over a longer stretch without feedback it would be a ramp."""
    every = len(trial) // MOST_POINTS + 1
    points = zip(trial.tolist()[::every], push.ffill(limit=1).tolist()[::every], strict=True)
    data = tuple((x, None if np.isnan(y) else y) for x, y in points)
    return line("perturbation", [], [], SCHEDULE, 0.8) | {"data": data, "connectNulls": False}


def _band(name: str, mean: pd.DataFrame, index: int) -> list[Series]:
    edges = (mean["mean"] - mean["margin"], 2 * mean["margin"])
    stacked = {"stack": f"band {index}", "stackStrategy": "all", "z": 1}
    lower, height = (line(name, mean["trial"], y, index, 0) | stacked for y in edges)
    return [lower, height | {"areaStyle": {"opacity": 0.15}}]


def response_label(table: pd.DataFrame, is_mean: bool = False) -> str:
    unit, is_simulated = unit_of(table), "simulated" in table and table["simulated"].any()
    name = "Simulated response" if is_simulated else "Response"
    return printable(axis_label(name, unit) + ("\nfirst perturbation up" if is_mean else ""))
