"""Tables as CSV files that a spreadsheet can open safely, and that read back exactly."""

import base64
import csv
import io
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# Spreadsheets run a cell that starts like this. An apostrophe stops them; `read` removes it.
FORMULA = re.compile(r"'*[=+\-@\t\r]")
PLAIN_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")
# Each column of a chunk has a fixed cost, so a very wide table still takes many rows at once.
CELLS_AT_ONCE, FEWEST_ROWS = 2_000_000, 10_000
TEXT = pa.large_string()
COMMA, NEWLINE, QUOTES, POINT_ZERO, NOTHING = pa.array([",", "\n", '""', ".0", ""], TEXT)
# The type for a column of Python objects or categories, by what pandas finds in it.
PLAIN_TYPES = {"boolean": "boolean", "integer": "Int64", "floating": "float64"}


def csv_chunks(table: pd.DataFrame) -> Iterator[bytes]:
    """Arrow's own writer quotes all text and pandas's is slow, so the lines are joined here."""
    rows = max(CELLS_AT_ONCE // max(table.shape[1], 1), FEWEST_ROWS)
    yield (",".join(_guarded(pd.Series(table.columns.map(str), dtype="str"))) + "\n").encode()
    for start in range(0, len(table) if table.shape[1] else 0, rows):
        columns = [_cells(column) for _, column in table.iloc[start : start + rows].items()]
        lines = pc.binary_join_element_wise(*columns, COMMA, null_handling="replace")
        if len(columns) == 1:  # an empty line would be no row
            lines = pc.if_else(pc.equal(lines, ""), QUOTES, lines)
        together = pa.LargeListArray.from_arrays([0, len(lines)], lines)
        yield pc.binary_join(together, NEWLINE)[0].as_buffer()
        yield b"\n"


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "f":
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        digits = pc.cast(pa.array(numbers, from_pandas=True), TEXT)  # the fewest that are exact
        is_bare = pc.ascii_is_decimal(pc.ascii_ltrim(digits, "-"))
        ending = pc.if_else(is_bare, POINT_ZERO, NOTHING)  # so that it reads back as a float
        return pc.binary_join_element_wise(digits, ending, NOTHING)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return pc.cast(pa.array(column.to_numpy()), TEXT)
    codes, distinct = pd.factorize(column.astype("str") if column.dtype == object else column)
    texts = _guarded(pd.Series(distinct).astype("str")).to_list()
    return pa.array(texts, TEXT).take(pa.array(codes, mask=codes < 0))


def _guarded(text: pd.Series) -> pd.Series:
    text = text.mask(
        text.str.match(FORMULA.pattern) & ~text.str.fullmatch(PLAIN_NUMBER.pattern), "'" + text
    )
    return text.mask(text.str.contains(r'[",\r\n]'), '"' + text.str.replace('"', '""') + '"')


def schema_of(table: pd.DataFrame) -> dict[str, Any]:
    """What CSV cannot say: each column's type, and which empty cells of text are missing values."""
    types, missing = {}, {}
    for name, column in table.set_axis(table.columns.map(str), axis=1).items():
        kind = str(column.dtype)
        if column.dtype.kind not in "biufmM" and kind not in ("str", "string"):
            found = PLAIN_TYPES.get(pd.api.types.infer_dtype(column.astype(object)), "str")
            kind = f"{found} as {'category' if kind == 'category' else 'object'}"
        types[name] = kind
        if kind.startswith("str") and column.hasnans:
            bits = np.packbits(column.isna()).tobytes()
            missing[name] = base64.b64encode(zlib.compress(bits)).decode()
    return {"types": types, "missing": missing}


def read_text(content: bytes) -> pd.DataFrame:
    """Every cell as text, without the apostrophe that guarded it."""
    header = next(csv.reader(io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")))
    if not header:
        return pd.DataFrame()
    names = [str(n) for n in range(len(header))]
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        # A block must hold the longest row, and a cell may be a whole trial's samples.
        pyarrow.csv.ReadOptions(column_names=names, block_size=min(len(content) + 1, 2**31 - 1)),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
    ).to_pandas()
    for name in names:
        if cells[name].str.startswith("'").any():
            cells[name] = cells[name].str.replace(f"^'({FORMULA.pattern})", r"\1", regex=True)
    return cells[1:].set_axis(list(cells.iloc[0]), axis=1).reset_index(drop=True)


def with_types(
    cells: pd.DataFrame, types: Mapping[str, str], missing: Mapping[str, str]
) -> pd.DataFrame:
    """Those columns that `schema_of` described, as they were."""
    table = cells.loc[:, cells.columns.isin(types)]
    for place, (name, text) in enumerate(list(table.items())):
        kind, _, holder = types[name].partition(" as ")
        if name in missing:
            bits = np.frombuffer(zlib.decompress(base64.b64decode(missing[name])), np.uint8)
            text = text.mask(np.unpackbits(bits, count=len(text)).astype(bool))
        column = text.astype(kind) if kind.startswith("str") else _parsed(text, kind)
        if holder:
            column = column.astype(object).mask(column.isna(), np.nan).astype(holder)
        table.isetitem(place, column.copy())  # Arrow's own memory is read-only
    return table


def _parsed(text: pd.Series, kind: str) -> pd.Series:
    text = text.mask(text == "")
    through = {"f": "float64[pyarrow]", "b": "bool[pyarrow]"}
    return text.astype(through.get(pd.api.types.pandas_dtype(kind).kind, kind)).astype(kind)
