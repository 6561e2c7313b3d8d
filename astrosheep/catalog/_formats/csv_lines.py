"""Copy the rows of separated text unchanged, with further cells after each."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from astropy.table import Column, Table

from .arrow import is_text, pieces, to_arrow
from .csv import CAPABILITIES, Reader
from .csv_cells import keep_as_text
from .delimited import Lines, parse_block
from .delimited_writing import rows_text
from .fields import Field


class Rows(NamedTuple):
    """A block's rows, and some of its columns as a table."""

    table: Table
    #: One array of whole lines, or else an array for each column.
    text: pa.Array | list[pa.ChunkedArray]


def parse_rows(reader: Reader, block: Lines, columns: list[str]) -> Rows:
    """Parse one of a reader's blocks."""
    header, data, ends = reader.header, block.data, block.ends
    arrays = reader.typed(data)
    table = reader.table({name: arrays[name] for name in columns})
    guarded = {name: keep_as_text(cells) for name, cells in arrays.items() if is_text(cells.type)}
    if len(ends) - 1 == len(table) and all(guarded[name] is arrays[name] for name in guarded):
        text = np.frombuffer(data, np.uint8).copy()
        text[ends] = ord(header.separator)
        return Rows(table, pieces(text, ends + 1))
    # A cell has a line break, or a spreadsheet would run it.
    original = parse_block(data, header.names, dict.fromkeys(arrays, pa.string()), header.separator)
    return Rows(table, [guarded.get(name, original[name]) for name in arrays])


def extended(rows: Rows, further: list[Column], separator: str) -> pa.Buffer:
    """Return the text of some rows, each with its cells of some further columns."""
    arrays = [to_arrow(*Field(column, CAPABILITIES).store(column)) for column in further]
    if isinstance(rows.text, list):
        return rows_text([*(cells.combine_chunks() for cells in rows.text), *arrays], separator)
    return rows_text(arrays, separator, rows.text)
