"""Copy the rows of separated text as they are spelled, with further cells after each."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Column, Table

from .arrow import is_text, to_arrow
from .csv import CAPABILITIES, Reader
from .csv_cells import keep_as_text
from .delimited import line_ends, parse_block, rows_text
from .fields import Field


class Rows(NamedTuple):
    """A block's rows, and some of its columns as a table."""

    table: Table
    #: One array of whole lines, or else an array for each column.
    text: pa.Array | list[pa.ChunkedArray]


def parse_rows(reader: Reader, data: bytes, columns: list[str]) -> Rows:
    """Parse one of a reader's blocks."""
    header, arrays, ends = reader.header, reader.typed(data), line_ends(data)
    table = reader.table({name: arrays[name] for name in columns})
    guarded = {name: keep_as_text(cells) for name, cells in arrays.items() if is_text(cells.type)}
    if len(ends) - 1 == len(table) and all(guarded[name] is arrays[name] for name in guarded):
        text = np.frombuffer(data, np.uint8).copy()
        text[ends] = ord(header.separator)
        return Rows(table, _pieces(text, ends + 1))
    # A cell has a line break, or a spreadsheet would run it.
    spelled = parse_block(data, header.names, dict.fromkeys(arrays, pa.string()), header.separator)
    return Rows(table, [guarded.get(name, spelled[name]) for name in arrays])


def extended(rows: Rows, further: list[Column], separator: str) -> Any:
    """Return the text of some rows, each with its cells of some further columns."""
    arrays = [to_arrow(*Field(column, CAPABILITIES).store(column)) for column in further]
    if isinstance(rows.text, list):
        return rows_text([*rows.text, *arrays], separator)
    text = rows_text(arrays, separator)
    offsets = np.append(0, line_ends(text) + 1)
    nothing = _pieces(b"", np.zeros(2))[0]
    lines = pc.binary_join_element_wise(rows.text, _pieces(text, offsets), nothing)
    return lines.buffers()[2][: len(text) + rows.text.total_values_length]


def _pieces(text: Any, offsets: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype("i4")), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
