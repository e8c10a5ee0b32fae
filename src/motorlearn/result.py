"""What every result has: tables, a conclusion, and the record of its run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from html import escape
from typing import Any, ClassVar, TypeVar

import pandas as pd

from motorlearn.conclusion import MOST_SENTENCES, Outline
from motorlearn.record import Run
from motorlearn.words import number

R = TypeVar("R", bound="Result")


@dataclass(frozen=True)
class Saved:
    """What the folder of a loaded result held, which is what saving it writes again."""

    record: dict[str, Any]
    files: dict[str, bytes]  # all but the result's own tables
    table_hashes: dict[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Each field of a subclass that is a DataFrame is saved as `<field>.csv`.

    A subclass lies in a `result.py`, and `page` in the `page.py` beside it lays out its report.
    """

    run: Run
    # `load` sets it. It is no field, so that `dataclasses.replace` makes a new result without it.
    saved: ClassVar[Saved | None] = None

    def findings(self) -> list[str]:
        """All that was found, in plain sentences, and then the notes."""
        raise NotImplementedError

    def summary(self) -> pd.DataFrame:
        """A compact table, for the terminal and notebooks."""
        raise NotImplementedError

    def outline(self) -> Outline | None:
        """What to choose the conclusion from. Without it, all the findings are the conclusion."""
        return None

    def in_short(self) -> list[str]:
        """The conclusion, without its labels."""
        if (outline := self.outline()) is None:
            return self.findings()
        return outline.sentences(MOST_SENTENCES - self.run.simulated)

    @property
    def label(self) -> str:
        """What heads the result of a run on simulated data."""
        return "These data are simulated."

    def conclusion(self) -> list[str]:
        """What to read first. A run that repeats another says before that how the two compare."""
        label = [self.label] if self.run.simulated else []
        return [*label, *self.run.repeat, *self.in_short()]

    def details(self) -> list[str]:
        """The findings and notes that the conclusion does not give in full."""
        said = self.in_short()
        return [sentence for sentence in self.findings() if sentence not in said]

    def as_text(self) -> list[str]:
        """Lines with the conclusion, and the details below it."""
        details = self.details()
        return [*self.conclusion(), *(["", "In detail:", *details] if details else [])]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {name: getattr(self, name) for name in self.table_names()}
        return {name: table for name, table in tables.items() if table is not None}

    def other_files(self) -> dict[str, str | bytes]:
        """What else to save, by file name."""
        return {}

    def file_of(self, table: str, step: str = "") -> str:
        """Where a table is saved: its own, or that of the result in its field `step`."""
        return f"{table}.csv"

    def part(self, kind: type[R]) -> R | None:
        """This result, or the one within it, that is of this kind."""
        return self if isinstance(self, kind) else None

    def why_no(self, table: str) -> str | None:
        """Why a table that such a result may have is missing from this one, if that is known."""
        return None

    @property
    def group_order(self) -> Sequence[str]:
        """The groups that the user wants first."""
        return self.run.options.get("group_order") or ()

    @classmethod
    def restored(cls, values: Mapping[str, Any]) -> type["Result"]:
        """The class of the saved result that has these fields."""
        return cls

    @classmethod
    def table_names(cls) -> list[str]:
        return [
            field.name for field in fields(cls) if field.type in (pd.DataFrame, pd.DataFrame | None)
        ]

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False, float_format=number)
        return "\n".join([*self.as_text(), "", table])

    def _repr_html_(self) -> str:
        text = "".join(f"<p>{escape(sentence)}</p>" for sentence in self.conclusion())
        if details := "".join(f"<p>{escape(sentence)}</p>" for sentence in self.details()):
            text += f"<details><summary>In detail</summary>{details}</details>"
        return text + self.summary().to_html(index=False, float_format=number)
