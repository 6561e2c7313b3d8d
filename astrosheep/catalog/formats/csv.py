"""Catalogues as separated text: CSV and its relatives, as archives and spreadsheets save them."""

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from astropy.table import Table

from ..._runtime import thread_count
from . import Cells, Wanted, open_file
from .arrow import from_arrow, is_text, text_width, to_arrow
from .csv_cells import KINDS, first_kind, keep_as_text, parse
from .csv_header import Header, find_header
from .delimited import read_cells, write_names, write_rows
from .fields import Abilities, Field
from .text import to_bytes

ABILITIES = Abilities("b1 i1 u1 i2 u2 i4 u4 i8 u8 f4 f8", typed=False)


def read(path: Path, wanted: Wanted, whole: bool) -> Iterator[Table]:
    """Yield the table of a file. In chunks, a first pass settles each column's type."""
    with open_file(path, "rt", encoding="utf-8-sig") as stream:
        header = find_header(stream)
    names = [name for name in header.names if wanted(name)]
    kinds = {name: {"text"} if name in header.text else set(KINDS) for name in names}
    widths = dict.fromkeys(names, 1)

    def convert(block: pa.Table, name: str) -> pa.ChunkedArray:
        array, possible = parse(block[name], kinds[name], decimal_comma=header.separator == ";")
        kinds[name] = kinds[name] & possible
        return array

    def table(block: pa.Table) -> Table:
        cells = pool.map(lambda name: _cells(convert(block, name), widths[name]), names)
        return header.notes.table(
            {
                name: column
                for name, column in zip(names, cells, strict=True)
                if name not in header.unnamed or "empty" not in kinds[name]
            }
        )

    def measure(block: pa.Table, name: str) -> None:
        array = convert(block, name)
        widths[name] = max(widths[name], text_width(array if is_text(array.type) else block[name]))

    with ThreadPoolExecutor(thread_count()) as pool:
        blocks = _blocks(path, header, names)
        first = list(itertools.islice(blocks, None if whole else 2))
        if whole or len(first) == 1:
            yield table(pa.concat_tables(first))
            return
        for block in itertools.chain(first, blocks):
            list(pool.map(measure, itertools.repeat(block), names))
        first.clear()
        kinds = {name: {first_kind(possible)} for name, possible in kinds.items()}
        yield from map(table, _blocks(path, header, names))


def _blocks(path: Path, header: Header, names: list[str]) -> Iterator[pa.Table]:
    with open_file(path, "rt", encoding="utf-8-sig") as stream:
        for _ in range(header.lines):
            stream.readline()
        yield from read_cells(stream, header.names, names, header.separator, header.not_rows)


def _cells(array: pa.ChunkedArray, width: int) -> Cells:
    values, mask = from_arrow(array, width)
    return values, np.isnan(values) if values.dtype.kind == "f" else mask


def write(
    fields: list[Field],
    meta: dict[Any, Any],
    chunks: Iterable[list[Cells]],
    stream: BinaryIO,
    separator: str = ",",
) -> None:
    """Write names and rows. CSV has no place for units or metadata."""
    names = keep_as_text(to_arrow(to_bytes(np.array([field.name for field in fields])), None))
    write_names(stream, names.to_pylist(), separator)
    for chunk in chunks:
        arrays = [to_arrow(*cells) for cells in chunk]
        write_rows(stream, [keep_as_text(a) if is_text(a.type) else a for a in arrays], separator)
