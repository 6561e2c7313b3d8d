"""FITS tables, which stream through compression and from the heap, as Astropy's cannot."""

import contextlib
import io
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from astropy.table import Table

from . import Cells, Wanted, check_size, row_slices
from .fields import Capabilities, Field
from .fits_columns import StoredColumn, read_ascii_rows
from .fits_header import (
    BLOCK,
    LETTERS,
    MAX_FIELDS,
    has_yaml,
    read_header,
    read_metadata,
    table_header,
)
from .records import interleave, pack, separate
from .request import Request, parsing

CAPABILITIES = Capabilities(
    " ".join(LETTERS),
    array_kinds="biufcS",
    ragged=True,
    reserves_null=True,
    padded=True,
    raw_bytes=True,
)
_ARRAY_BYTES = 200  # Roughly what a cell that is an array of its own takes, besides its values.
_MAX_COMPRESSION = 100_000


def read(request: Request) -> Iterator[Table]:
    """Yield a table of a file."""
    with request.open() as stream:
        for header in request.choose(_tables(request, stream)):
            yield from _chunks(request, stream, header)


def read_rows(request: Request, wanted: Wanted) -> tuple[Table, int] | None:
    """Seek some rows, unless they have parts elsewhere in the file."""
    with request.open() as stream:
        headers = request.choose(_tables(request, stream))
        return [_some_rows(request, stream, header, wanted) for header in headers].pop()


def _some_rows(
    request: Request, stream: BinaryIO, header: fits.Header, wanted: Wanted
) -> tuple[Table, int] | None:
    if header["PCOUNT"] or header["NAXIS2"] < 2:
        return None
    start, width, total, rows = stream.tell(), header["NAXIS1"], header["NAXIS2"], io.BytesIO()
    check_size("row", width)
    for row in (numbers := wanted(0, total, total)).tolist():
        stream.seek(start + row * width)
        rows.write(stream.read(width))
    header["NAXIS2"] = len(numbers)
    rows.seek(0)
    return next(_chunks(replace(request, whole=True), rows, header)), total


def _chunks(request: Request, stream: BinaryIO, header: fits.Header) -> Iterator[Table]:
    numbers = range(1, header["TFIELDS"] + 1)
    names = request.unique([str(header.get(f"TTYPE{n}") or f"col{n}") for n in numbers])
    metadata = read_metadata(header, names)
    kept = [name for name in names if request.wants(metadata.own_name(name))]
    reader = _ascii_chunks if header["XTENSION"] == "TABLE" else _binary_chunks
    chunks = reader(request, stream, header, names, kept) if kept else [{}]
    return map(metadata.table, chunks)


def count_rows(request: Request) -> int:
    """Return the rows of a table."""
    with request.open() as stream:
        header = next(request.choose(_tables(request, stream)))
    return _column_wise_rows(header) or header["NAXIS2"]


def _tables(request: Request, stream: BinaryIO) -> Iterator[tuple[str, fits.Header]]:
    """Yield the name and header of each table, with the stream at its first row."""
    is_plain = isinstance(stream, io.BufferedReader)
    room = request.path.stat().st_size * (1 if is_plain else _MAX_COMPRESSION)
    while (header := read_header(stream)) is not None:
        with parsing():
            kind, name = header.get("XTENSION"), str(header.get("EXTNAME", ""))
            sizes = [header.get(key) for key in ("TFIELDS", "NAXIS1", "NAXIS2", "PCOUNT")]
            size, end = int(header.data_size), stream.tell() + int(header.data_size_padded)
        if size < 0:
            raise ValueError("a header gives a negative size")
        if "ZTABLE" in header:
            raise ValueError("its table is tile-compressed. Run funpack on it first")
        is_table = kind in ("BINTABLE", "A3DTABLE", "TABLE")
        if is_table and "ZIMAGE" not in header and name != "LDAC_IMHEAD":
            if not all(isinstance(n, int) and n >= 0 for n in sizes) or sizes[0] > MAX_FIELDS:
                raise ValueError("a header does not give the size of its table")
            if max(sizes[1], 1) * sizes[2] > room:
                raise EOFError("it ends before its last row")
            yield name, header
        stream.seek(min(end, room))


def _column_wise_rows(header: fits.Header) -> int | None:
    """Return the rows of a table that has each column in one cell, as TOPCAT's colfits does."""
    if header["NAXIS2"] != 1 or has_yaml(header):
        return None
    shapes = [str(header.get(f"TDIM{number + 1}")) for number in range(header["TFIELDS"])]
    lengths = {int(last[1]) if (last := re.search(r"(\d+) *\)", s)) else None for s in shapes}
    return lengths.pop() if len(lengths) == 1 and len(shapes) > 1 else None


def _ascii_chunks(
    request: Request, stream: BinaryIO, header: fits.Header, names: list[str], kept: list[str]
) -> Iterator[dict[str, Cells]]:
    check_size("row", header["NAXIS1"])
    for rows in row_slices(header["NAXIS2"], 4 * header["NAXIS1"], whole=request.whole):
        cells = read_ascii_rows(stream, header, rows.stop - rows.start)
        yield {name: cells[names.index(name)] for name in kept}


def _binary_chunks(
    request: Request, stream: BinaryIO, header: fits.Header, names: list[str], kept: list[str]
) -> Iterator[dict[str, Cells]]:
    columns = {name: StoredColumn(header, number) for number, name in enumerate(names, 1)}
    if sum(column.size for column in columns.values()) != header["NAXIS1"]:
        raise ValueError("its columns do not add up to the width of its rows")
    start, table_bytes = stream.tell(), header["NAXIS1"] * header["NAXIS2"]
    if total := _column_wise_rows(header):
        places = np.cumsum([start, *(column.size for column in columns.values())]).tolist()
        for rows in row_slices(total, 2 * table_bytes // total, whole=request.whole):
            yield {
                name: column.read_part(stream, place, rows, total)
                for (name, column), place in zip(columns.items(), places, strict=False)
                if name in kept
            }
        return
    check_size("row", header["NAXIS1"])
    record = np.dtype([(name, column.dtype) for name, column in columns.items()])
    heap = range(start + int(header.get("THEAP", table_bytes)), start + header.data_size)
    with contextlib.ExitStack() as stack:
        # A stream for each column, since a heap may hold one column's arrays after another's.
        heaps = {n: stack.enter_context(request.open()) for n in kept if columns[n].in_heap}
        ragged = _ARRAY_BYTES * len(heaps) + 3 * len(heap) // max(header["NAXIS2"], 1)
        text = sum(3 * columns[name].size for name in kept if columns[name].letter == "A")
        row_bytes = record.itemsize + text + ragged * bool(heaps)
        for rows in row_slices(header["NAXIS2"], row_bytes, whole=request.whole):
            yield {
                name: columns[name].fetch(values, heaps[name], heap)
                if name in heaps
                else columns[name].decode(values)
                for name, values in separate(stream, record[kept], rows.stop - rows.start).items()
            }


def write(
    fields: list[Field], meta: dict[Any, Any], chunks: Iterable[list[Cells]], stream: BinaryIO
) -> None:
    """Write a binary table after an empty primary HDU."""
    special = {"b": "u1", "O": (">i8", 2)}
    types = [special.get(field.dtype.kind, field.dtype.newbyteorder(">")) for field in fields]
    record = np.dtype([("", dtype, f.shape) for f, dtype in zip(fields, types, strict=True)])
    primary = fits.Header({"SIMPLE": True, "BITPIX": 8, "NAXIS": 0, "EXTEND": True})
    stream.write((primary.tostring() + table_header(fields, meta, record.itemsize)).encode())
    rows = 0
    with tempfile.SpooledTemporaryFile(2**24, dir=str(Path(stream.name).parent)) as heap:
        for chunk in chunks:
            chunk = [(_encode(values, heap), mask) for values, mask in chunk]
            stream.writelines(interleave(pack(fields, chunk), record))
            rows += len(chunk[0][0])
        heap_bytes = heap.tell()
        heap.seek(0)
        shutil.copyfileobj(heap, stream)
    stream.write(bytes(-stream.tell() % BLOCK))
    stream.seek(BLOCK + 4 * 80)  # The standard fixes where these two cards stand.
    stream.write((fits.Card("NAXIS2", rows).image + fits.Card("PCOUNT", heap_bytes).image).encode())


def _encode(values: np.ndarray, heap: Any) -> np.ndarray:
    """Offset unsigned integers, and replace ragged arrays by their size and place in the heap."""
    if values.dtype.kind == "u" and values.itemsize > 1:
        return values ^ 2 ** (8 * values.itemsize - 1)
    if values.dtype.kind != "O":
        return values
    places = np.empty((len(values), 2), "i8")
    for place, cell in zip(places, values, strict=True):
        place[:] = len(cell), heap.tell()
        heap.write(cell.astype(cell.dtype.newbyteorder(">")).tobytes())
    return places
