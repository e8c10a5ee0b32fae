"""Open a file, compressed or not, and refuse one that is past the limits."""

import bz2
import gzip
import lzma
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from motorlearn.errors import InputError, listing

MOST_ROWS = 50_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 1_000_000_000
MOST_BYTES = 5_000_000_000
BLOCK = 1 << 20

UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
TEXT_TABLES = (".csv", ".tsv", ".txt")
CORRECTIONS = "corrections.csv"


def check_size(source: str, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    for count, most, what in [
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
        (size, MOST_BYTES, "bytes when unpacked"),
    ]:
        if count > most:
            raise InputError(
                f"{source}: it has more than the limit of {most:,} {what}. "
                "Split it by experiment or by person, and work on the parts."
            )


def holds_corrections(file: str | os.PathLike[str]) -> bool:
    """Whether it has the header of our marks. A lab may have its own file of that name."""
    try:
        with Path(file).open("rb") as stream:
            return b"fingerprint" in stream.read(4096).replace(b"\0", b"").lower()
    except (OSError, ValueError):
        return False


def open_bytes(file: str) -> IO[bytes]:
    path = Path(file)
    if path.suffix.lower() != ".zip":
        check_size(file, size=path.stat().st_size)
        return UNPACKERS.get(path.suffix.lower(), open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        table = table_in(archive)
        check_size(file, size=table.file_size)
        return archive.open(table)


def count_lines(stream: IO[bytes], file: str) -> int:
    """Without keeping any, and no further than the limits."""
    lines = 0
    while block := stream.read(BLOCK):
        lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        check_size(file, rows=lines - 1, size=stream.tell())
    return lines


def table_in(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """The only table; or OpenMotor's Study/Study.csv, whatever other tables come with it."""
    names = set(archive.namelist())
    tables = [member for member in archive.infolist() if _is_table(Path(member.filename))]
    studies = [
        member
        for member in tables
        if (path := Path(member.filename)).stem == path.parent.name
        and path.with_name("columns.csv").as_posix() in names
    ]
    tables = studies or tables
    if len(tables) != 1:
        raise InputError(
            f"{archive.filename}: the archive must hold one CSV or TSV table, and holds "
            f"{len(tables)} ({listing(archive.namelist())}). Unpack it, and give the files."
        )
    return tables[0]


def _is_table(member: Path) -> bool:
    """OpenMotor's archives also hold a README, and a columns.csv that explains the table."""
    beside = member.stem.lower() in ("columns", "readme", "license") or member.name.startswith(".")
    return member.suffix.lower() in TEXT_TABLES and not beside
