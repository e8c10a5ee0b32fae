"""MATLAB files, old and v7.3: structs, struct arrays, cell arrays, tables and plain variables."""

import struct
import warnings
import zlib
from collections.abc import Collection, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from motorlearn.errors import InputError, listing, unknown_name
from motorlearn.trials.cells import Cells
from motorlearn.trials.io.files import check_size
from motorlearn.trials.io.formats.arrays import Record, unfold
from motorlearn.trials.io.mapping import Mapping
from motorlearn.trials.names import SYNONYMS, key

COMPRESSED = 15  # the type of a data element in a version 5 file
WHOSE = {*map(key, ["subject", "group", *SYNONYMS["subject"]])}


def containers_in(file: str) -> list[str]:
    """The variables that may hold the trials."""
    return [name for name, value in _variables(file).items() if _is_container(value)]


def _variables(file: str) -> dict[str, Any]:
    if find_spec("matio") is None:
        raise InputError(
            f"{file}: MATLAB files are read by mat-io, which is not installed. It is left out "
            "where it has no wheel, such as on Python 3.14 and on ARM Linux. With a C compiler, "
            "run `pip install mat-io`. Or save the table as CSV, with MATLAB's `writetable`."
        )
    check_size(file, size=_unpacked_size(file))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about objects of classes that hold no table
        import matio  # here, since importing it warns too

        variables = {n: v for n, v in matio.load_from_mat(file).items() if not n.startswith("__")}
    return {name: _with_old_tables(value) for name, value in variables.items()}


def read_matlab(file: str, mapping: Mapping, known: Collection[str]) -> Cells:
    variables = _variables(file)
    path = mapping.file.variable.split(".") if mapping.file.variable else []
    if not path and not any(_is_array(value) for value in variables.values()):
        path = [name for name, value in variables.items() if _is_container(value)]
        if len(path) != 1:
            raise InputError(
                f"{file}: it holds {listing(variables) or 'no variables'}. Give a mapping that "
                f'names the one with the trials, as variable = "{(path or ["data"])[0]}" in [file].'
            )
    source = f"{file}, variable '{'.'.join(path)}'" if path else file
    records = list(_records(variables, path, Record({}, {}), mapping.file.elements, source))
    records, empty = _without_empty(records, known)
    cells = unfold(records, source, mapping, known)
    places = listing([f"({record.describe('').lstrip(', ')})" for record in empty])
    notes = [f"Empty elements of {source} were left out: {places}."] if empty else []
    return cells.holding(cells.frame, *notes)


def _without_empty(
    records: list[Record], known: Collection[str]
) -> tuple[list[Record], list[Record]]:
    """The elements to read, and those with which MATLAB filled out an array.

    An empty trial before a person's last one took place. It stays, unless its number marks the
    gap in a trial table.
    """
    if not any(record.is_empty for record in records):
        return records, []
    fields = [(key(n), v) for each in records for n, v in each.fields.items() if key(n) in known]
    is_numbered = any("trial" in record.position for record in records)
    if "response" in known:
        is_numbered |= any(name == "trial" for name, _ in fields)
        holds_place = not is_numbered and all(value.size <= 1 for _, value in fields)
    else:  # samples, where such a trial is reported as having none
        holds_place = is_numbered
    last = {
        record.position.get("subject"): at
        for at, record in enumerate(records)
        if not record.is_empty
    }
    kept: list[Record] = []
    empty: list[Record] = []
    for at, record in enumerate(records):
        took_place = holds_place and at < last.get(record.position.get("subject"), 0)
        (empty if record.is_empty and not took_place else kept).append(record)
    return kept, empty


def _unpacked_size(file: str) -> int:
    """From the file's own directory, without unpacking it."""
    sizes = [Path(file).stat().st_size]
    if h5py.is_hdf5(file):
        with h5py.File(file) as content:
            content.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
        return sum(sizes[1:])
    with Path(file).open("rb") as stream:
        order = {b"IM": "<II", b"MI": ">II"}.get(stream.read(128)[126:])
        while order and len(tag := stream.read(8)) == 8:
            kind, length = struct.unpack(order, tag)
            end = stream.tell() + length
            if kind == COMPRESSED:
                inner_tag = zlib.decompressobj().decompress(stream.read(min(length, 1024)), 8)
                sizes.append(struct.unpack(order, inner_tag)[1] - length)
            stream.seek(end)
    return sum(sizes)


def _with_old_tables(value: Any) -> Any:
    """mat-io leaves a table from before 2019 as an object, wherever in the file it stands."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        for name in value.dtype.names:
            _with_old_tables(value[name])
    elif isinstance(value, np.ndarray) and value.dtype == object:
        for index, cell in np.ndenumerate(value):
            value[index] = _with_old_tables(cell)
    elif type(value).__name__ == "MatlabOpaque" and value.classname == "table":
        return _old_table(value.properties)
    return value


def _old_table(properties: dict[str, np.ndarray]) -> pd.DataFrame:
    """As mat-io gives a newer table: a variable `xy` of two columns becomes `xy_1` and `xy_2`."""
    columns = {}
    for header, cells in zip(properties["varnames"].flat, properties["data"].flat, strict=True):
        name, cells = header.item(), _with_old_tables(cells)
        if not isinstance(cells, np.ndarray | pd.Categorical) or cells.dtype.kind == "V":
            continue  # a struct, table or object within the table is no column of trials
        if cells.ndim == 1 or cells.shape[1:] == (1,):
            columns[name] = cells.ravel()
        elif cells.ndim == 2:
            columns |= {f"{name}_{at + 1}": cells[:, at] for at in range(cells.shape[1])}
    return pd.DataFrame(columns)


def _is_container(value: Any) -> bool:
    if isinstance(value, pd.DataFrame):
        return True
    if not isinstance(value, np.ndarray) or not value.size:
        return False
    is_cell = value.dtype == object
    return bool(value.dtype.names) or (is_cell and any(map(_is_container, value.flat)))


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size > 1 and value.dtype.kind in "fiub"


def _records(
    value: Any, path: list[str], above: Record, names: list[str], source: str
) -> Iterator[Record]:
    """A record for each element on the way down `path`. It inherits single values from above."""
    if isinstance(value, pd.DataFrame):
        value = _as_struct(value, is_passed_through=bool(path))
    if isinstance(value, dict) and path:
        if path[0] not in value:
            raise InputError(f"{source}: {unknown_name('variable or field', path[0], value)}")
        inner = value[path[0]]
        single = {name: v for name, v in _fields(value).items() if v.size == 1 and name != path[0]}
        above = Record(above.position, above.fields | single)
        if not _is_container(inner) and not _is_cell_of_arrays(inner):
            inner = {path[0]: inner}
        yield from _records(inner, path[1:], above, names, source)
    elif isinstance(value, dict):
        yield _record(above, _fields(value))
    elif isinstance(value, Rows):
        for at, row in enumerate(value):
            here = above.at({names[0] if names else "row": at + 1})
            yield from _records(row, path, here, names[1:], source)
    elif isinstance(value, np.ndarray) and (value.dtype.names or value.dtype == object):
        for position, element in _elements(value.squeeze(), names, len(above.position)):
            yield from _records(element, path, above.at(position), names[len(position) :], source)
    else:
        yield _record(above, {"value": _plain(value)})


def _record(above: Record, own: dict[str, np.ndarray]) -> Record:
    sizes = [value.size for name, value in own.items() if key(name) not in WHOSE]
    return Record(above.position, above.fields | own, is_empty=bool(sizes) and not any(sizes))


class Rows(list):
    """A table's rows, each a struct."""


def _as_struct(table: pd.DataFrame, is_passed_through: bool) -> Rows | dict[str, np.ndarray]:
    """By row if its cells hold arrays or lead further down, and otherwise by column."""
    table = table.reset_index(drop=table.index.name is None)
    if is_passed_through or any(_is_array(cell) for cell in table.head(1).to_numpy().flat):
        return Rows(table.to_dict("records"))
    return {str(name): cells.to_numpy()[:, None] for name, cells in table.items()}


def _elements(array: np.ndarray, names: list[str], depth: int) -> Iterator[tuple[dict, Any]]:
    """Each element of a struct array or a cell array, with its position counted from 1."""
    own = [*names, *(f"element_{depth + n + 1}" for n in range(len(names), array.ndim))]
    for index in np.ndindex(array.shape):
        element: Any = array[index]
        if array.dtype.names:
            element = {name: element[name] for name in array.dtype.names}
        yield {name: at + 1 for name, at in zip(own, index, strict=False)}, element


def _is_cell_of_arrays(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray) and value.dtype == object and any(map(_is_array, value.flat))
    )


def _fields(values: dict[Any, Any], prefix: str = "") -> dict[str, np.ndarray]:
    """Arrays by name, with a single struct's fields as 'outer.inner'."""
    fields = {}
    for name, value in values.items():
        if not _is_container(value):
            fields[f"{prefix}{name}"] = _plain(value)
        elif isinstance(value, np.ndarray) and value.size == 1 and value.dtype.names:
            inner = {field: value.flat[0][field] for field in value.dtype.names}
            fields |= _fields(inner, f"{prefix}{name}.")
        else:
            fields[f"{prefix}{name}"] = np.array("(a struct array or table)")
    return fields


def _plain(value: Any) -> np.ndarray:
    """An array of numbers or text. A cell array's single values are taken out of their cells."""
    array = np.asarray(value)
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    if array.dtype != object or pd.api.types.infer_dtype(array.ravel()) == "string":
        return array
    cells = [np.asarray(cell) for cell in array.flat]
    singles = [c.item() if c.size == 1 else "(an array)" if c.size else None for c in cells]
    return np.array(singles, dtype=object).reshape(array.shape)
