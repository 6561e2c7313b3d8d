"""JSON as SkyServer, MAST and TAP services send it, and any list with an object for each row."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from astropy.table import Table

from .arrow import from_arrow
from .csv_cells import KINDS, parse
from .metadata import Metadata
from .request import Request, parsing, read_lines

_FIELDS = ("metadata", "info", "fields")  # Where TAP services and MAST describe the columns.
_OTHER_LAYOUT = (
    "it is JSON, but not a list of rows, nor laid out as SkyServer, MAST or TAP services do. "
    "Load it with pandas.read_json and Table.from_pandas, or download it as CSV"
)


def read(request: Request) -> Iterator[Table]:
    """Yield a table of a file, whole."""
    # Numbers stay text until they get their type as in CSV, so that no identifier is rounded.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
    with request.open_text() as stream:
        lines = list(filter(str.strip, read_lines(stream)))
    with parsing():
        is_row_a_line = len(lines) > 1 and all(line.rstrip().endswith("}") for line in lines[:2])
        document = list(map(decode, lines)) if is_row_a_line else decode("".join(lines))
    metadata, tables = Metadata(), [("", document)]
    if _is_rows(document) and all(part.keys() >= {"TableName", "Rows"} for part in document):
        tables = [(str(part["TableName"]), part["Rows"]) for part in document]
    elif isinstance(document, dict) and (keys := [k for k in _FIELDS if _is_rows(document.get(k))]):
        fields = document[keys[0]]
        names = request.unique([str(field.get("name")) for field in fields])
        for name, field in zip(names, fields, strict=True):
            metadata.describe(name, **{key: field.get(key) for key in ("unit", "ucd")})
        with parsing():
            rows = document["data"]
            rows = rows if _is_rows(rows) else [dict(zip(names, row, strict=True)) for row in rows]
        tables = [("", rows)]
    # SkyServer adds the text of the query as a table.
    for rows in request.choose(table for table in tables if table[0] != "SqlQuery"):
        if not _is_rows(rows):
            raise ValueError("it has no rows to name its columns" if rows == [] else _OTHER_LAYOUT)
        keys = request.unique(list({key: None for row in rows for key in row}))
        cells = {
            key: [_as_text(row.get(key)) for row in rows] for key in keys if request.wants(key)
        }
        arrays = {key: pa.chunked_array([words], pa.string()) for key, words in cells.items()}
        yield metadata.table({k: from_arrow(parse(a, set(KINDS))[0]) for k, a in arrays.items()})


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, list | dict):
        raise ValueError(_OTHER_LAYOUT)
    return None if cell is None else str(cell)
