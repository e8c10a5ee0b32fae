"""The parts of a report, and turning them into files. All text is escaped."""

import base64
import io
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module

import jinja2
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from motorlearn.report.canvas import SIMULATED, to_bytes
from motorlearn.report.style import house_style
from motorlearn.result import Result
from motorlearn.words import number, printable

MOST_ROWS = 500


@dataclass(frozen=True)
class Picture:
    """Shown in the page, and saved as `figures/<name>.svg`.

    One that `is_for_print` was asked for in a study file, which checked its name. It keeps its
    size, and is saved as a PDF too.
    """

    name: str
    figure: Figure
    caption: str
    is_for_print: bool = False
    is_real: bool = False  # it shows real people, though the result has simulated ones too


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Folded:
    """Parts that stay closed until the reader opens them."""

    label: str
    parts: Iterable["Part"]


Part = str | Picture | Table | Folded


@dataclass(frozen=True)
class Page:
    """The result's conclusion is put first. Parts may be generators, which saves memory.

    The result's details get a section before Methods, but for those that the others have `said`.
    """

    title: str
    sections: Mapping[str, Iterable[Part]]
    credit: str = ""
    said: Collection[str] = ()


def page_of(result: Result) -> Page:
    """It is imported only now, so that nobody waits for matplotlib who draws nothing."""
    folder = type(result).__module__.rpartition(".")[0]
    return import_module(f"{folder}.page").page(result)


@house_style()
def render(result: Result) -> dict[str, str | bytes]:
    """`report.html` and its figures, by file name."""
    files: dict[str, str | bytes] = {}

    def embed(picture: Picture) -> dict[str, str]:
        name, figure = picture.name, picture.figure
        while f"figures/{name}.svg" in files:  # a study's own figure came first, and has the name
            name = f"report-{name}"
        if picture.is_for_print:
            drawn = {kind: to_bytes(figure, kind) for kind in ("svg", "pdf")}
        else:
            if result.run.simulated and not picture.is_real:
                _stamp_simulated(figure)
            drawn = {"svg": _to_svg(figure)}
        files.update({f"figures/{name}.{kind}": content for kind, content in drawn.items()})
        return {"name": name} | {kind: base64.b64encode(c).decode() for kind, c in drawn.items()}

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("motorlearn.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(embed=embed, cell=_cell, kind=lambda part: type(part).__name__)
    template = environment.get_template("report.html")
    text = template.render(page=_with_details(result), result=result, most_rows=MOST_ROWS)
    files["report.html"] = printable(text)
    return files


def _with_details(result: Result) -> Page:
    page = page_of(result)
    said = {*page.said, *result.run.credits}
    if not (details := [sentence for sentence in result.details() if sentence not in said]):
        return page
    sections = {**page.sections, "Further findings and notes": details}
    if "Methods" in sections:
        sections["Methods"] = sections.pop("Methods")
    return replace(page, sections=sections)


def _to_svg(figure: Figure) -> bytes:
    # With a layout, saving would first draw everything once in vain.
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        figure.set_layout_engine(None)
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return printable(svg.getvalue()).encode()


def _stamp_simulated(figure: Figure) -> None:
    if isinstance(layout := figure.get_layout_engine(), ConstrainedLayoutEngine):
        strip = 0.15 / figure.get_figheight()
        layout.set(rect=(0, strip, 1, 1 - strip))
    for text in [text for ax in figure.axes for text in ax.texts if text.get_gid() == SIMULATED]:
        text.remove()  # one label serves all the panels
    figure.text(1, 0, SIMULATED, ha="right", va="bottom", color="#8a4b00")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return number(value)
    return "" if value is None or value is pd.NA else str(value)
