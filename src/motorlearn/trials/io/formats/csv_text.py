"""CSV and its relatives, with any usual separator."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from motorlearn.errors import InputError
from motorlearn.trials.cells import Cells
from motorlearn.trials.io.files import BLOCK, check_size, count_lines, open_bytes
from motorlearn.trials.io.formats.header import TOP_ROWS, Rows, find_header, known_names, to_cells
from motorlearn.trials.io.mapping import FileSection
from motorlearn.trials.io.text import encoding_of

SEPARATORS = "\t;,| "
LONGEST_ROW, BYTES_A_COLUMN = 2**31 - 1, 2**15
NO_DATA = re.compile(r"""[\s,;|"\x00\x1a=-]*|\s*#.*""")


def read_text(file: str, layout: FileSection, known: Collection[str]) -> Cells:
    content, lines = _content(file)
    encoding = codecs.lookup(layout.encoding or encoding_of(content, file)).name
    top = _top(content, encoding, layout.header_row or 0)
    if not top.strip():
        raise InputError(f"{file}: the file is empty. Give a table with a header and rows.")
    if "\0" in top[:1000]:
        raise InputError(
            f"{file}: this is not a table of text. Give CSV, TSV, XLSX, Parquet or MAT, "
            "with the matching file ending."
        )
    separator = layout.separator or _separator(top, known, layout)
    rows = _top_rows(top, separator, layout)
    at = find_header(rows, known, layout)
    below = [
        row
        for row in rows[at + 1 :]
        if "".join(row).strip()
        and (len(row) == len(rows[at]) or not NO_DATA.fullmatch("".join(row)))
    ]
    if not below:
        raise InputError(f"{file}: there are no rows below the header. Add a row for each trial.")
    if len(below) > 1 and len(below[-1]) < len(below[0]):
        below.pop()  # it may be cut, and then says nothing of the others
    header = _fitted(rows[at] if at >= 0 else [""] * len(below[0]), below, top)
    check_size(file, rows=lines, columns=len(header))
    body, cut = _body(content, file, encoding, separator, at + 1, len(header))
    if b'"' in content:
        _refuse_open_quote(body, file, separator)
        if cut is None and len(body) > 1 and _ends_in_open_quote(content, body, encoding):
            body, cut = body.iloc[:-1], body.index[-1]
    cells = to_cells(body, header, file, layout, below)
    if cut is None:
        return cells
    return cells.holding(
        cells.frame, f"The last row of {file}, row {cut}, is cut short and was left out."
    )


def _content(file: str) -> tuple[bytes, int]:
    """The bytes and the number of lines. Those of a packed file are counted before any are kept."""
    with open_bytes(file) as stream:
        content = stream.read() if isinstance(stream, io.BufferedReader) else None
        lines = count_lines(stream if content is None else io.BytesIO(content), file)
        stream.seek(0)
        return stream.read() if content is None else content, lines


def _top(content: bytes, encoding: str, above: int) -> str:
    """The first lines, each whole. Where they are very long, a few are enough."""
    stream = io.TextIOWrapper(io.BytesIO(content), encoding, errors="ignore", newline="")
    lines = [*itertools.islice(stream, above + 10), *stream.readlines(BLOCK)[:TOP_ROWS]]
    return "".join(lines).lstrip("\ufeff")


def _top_rows(top: str, separator: str, layout: FileSection) -> list[list[str]]:
    reader = csv.reader(io.StringIO(top, newline=""), delimiter=separator)
    usual = csv.field_size_limit(LONGEST_ROW)  # the limit is shared by the whole process
    try:
        return list(itertools.islice(reader, TOP_ROWS + (layout.header_row or 0)))
    finally:
        csv.field_size_limit(usual)


def _separator(top: str, known: Collection[str], layout: FileSection) -> str:
    """The one that splits the header, and most rows below it into as many cells.

    The sniffers of `csv` and CleverCSV are misled by a title above a short table.
    """
    merits = {}
    for separator in [sign for sign in SEPARATORS if sign in top]:
        rows = _top_rows(top, separator, layout)
        at = min(max(find_header(rows, known, layout), 0), len(rows) - 1)
        width = len(rows[at])
        filled = [row for row in rows[at:] if row]
        whole = filled[:-1] if len(filled) > 2 else filled  # the last may be cut
        agreement = np.mean([len(row) == width for row in whole] or [False])
        fits, is_usual = agreement > 0.9, separator != " "
        # Decimal commas split rows evenly too, but leave the header's names in one piece.
        shows_names = fits and known_names(rows[at], known) >= 2
        if width > 1 and (fits or is_usual):
            merits[separator] = shows_names, is_usual, fits, width * agreement
    return max(merits, key=merits.__getitem__, default="\t")


def _fitted(header: Sequence[str], below: Rows, top: str) -> list[str]:
    """The header, as wide as the rows where the difference is harmless."""
    header, width = list(header), len(below[0])
    if any(len(row) != width for row in below):
        return header
    if not "".join(header[width:] + [cell for row in below for cell in row[len(header) :]]).strip():
        return (header + [""] * width)[:width]
    # R's write.table gives its quoted row names no heading.
    has_row_names = width == len(header) + 1 and re.search(r'\n"\d+"', top[:100_000])
    return ["", *header] if has_row_names else header


def _body(
    content: bytes,
    file: str,
    encoding: str,
    separator: str,
    above: int,
    width: int,
    block: int = BLOCK,
) -> tuple[pd.DataFrame, int | None]:
    """Every cell as text, so that 007 stays 007; indexed by the row that a spreadsheet shows.

    A last row with too few cells is left out, and its number is returned.
    """
    # Each column of a block has a fixed cost, so a very wide table still takes many rows at once.
    block = min(max(block, BYTES_A_COLUMN * width), LONGEST_ROW)
    skipped: list[int] = []
    ragged = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        skipped.append(row.number)
        if row.number > above and not NO_DATA.fullmatch(row.text):
            ragged.append(row)
        return "error" if len(ragged) > 1 else "skip"

    names = [str(at) for at in range(width)]
    try:
        body = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            # Only a single thread knows the row numbers.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=block, column_names=names, encoding=encoding
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()
    except pa.ArrowInvalid as error:
        if len(ragged) > 1:
            raise _ragged(ragged[0], file, separator) from error
        if block > len(content) or block == LONGEST_ROW:
            raise
        # Arrow needs blocks that are longer than any row, and small ones are quicker.
        return _body(content, file, encoding, separator, above, width, min(16 * block, LONGEST_ROW))
    body.index = pd.RangeIndex(1, len(body) + len(skipped) + 1).delete([n - 1 for n in skipped])
    body = body.loc[above + 1 :]
    if not ragged:
        return body, None
    row = ragged[0]
    is_last = all(
        NO_DATA.fullmatch("".join(cells)) for cells in body.loc[row.number :].itertuples(False)
    )
    # With a line break in it, it is no cut row, but an open quote that hides the rows below.
    is_short = row.actual_columns < width and len(row.text.strip().splitlines()) == 1
    if not (is_last and is_short and len(body.loc[: row.number])):
        raise _ragged(row, file, separator)
    return body.loc[: row.number], row.number


def _ragged(row: pyarrow.csv.InvalidRow, file: str, separator: str) -> InputError:
    return InputError(
        f"{file}, row {row.number}: it has {row.actual_columns} cells and the header has "
        f"{row.expected_columns}: '{row.text[:60]}'. Give every row a cell for each column, "
        f"and put quotes around a cell that contains {separator!r}."
    )


def _ends_in_open_quote(content: bytes, body: pd.DataFrame, encoding: str) -> bool:
    last = str(body.iloc[-1, -1])
    end = content[-4 * (len(last) + 1) :].decode(encoding, errors="ignore")
    return bool(last.strip('"')) and end.endswith('"' + last)


def _refuse_open_quote(body: pd.DataFrame, file: str, separator: str) -> None:
    """A quote left open in the last column swallows the rows below it without any error."""
    last = body.iloc[:, -1]
    broken = last[last.str.contains(r"\n.")]
    swallowed = broken[broken.str.count(re.escape(separator)) >= max(body.shape[1] - 1, 1)]
    if len(swallowed):
        raise InputError(
            f'{file}, row {swallowed.index[0]}: a quote (") is opened in the last cell and not '
            "closed, which hides the rows below. Close it or remove it."
        )
