"""FITS tables."""

import contextlib
import itertools
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from astropy.table import Table
from astropy.utils.exceptions import AstropyUserWarning

from . import Cells, Wanted, chunk_rows, open_file
from .fields import Abilities, Field
from .fits_columns import Form, read_text_rows
from .fits_header import LETTERS, column_names, read_notes, table_header
from .records import interleave, pack, separate

ABILITIES = Abilities(
    " ".join(LETTERS),
    array_kinds="biufcS",
    ragged=True,
    reserves_null=True,
    text_kind="S",
    raw_bytes=True,
)
_BLOCK = 2880
_ARRAY_BYTES = 200  # Roughly what a cell that is an array of its own takes, besides its values.


def read(path: Path, wanted: Wanted, whole: bool) -> Iterator[Table]:
    """Yield the first table of a file, and warn if it has others."""
    with open_file(path) as stream:
        tables = _tables(stream)
        index, header = next(tables, (0, None))
        if header is None:
            raise ValueError("it holds no table, only headers or images")
        yield from _read_table(path, stream, header, wanted, whole)
        if others := [str(other.get("EXTNAME", number)) for number, other in tables]:
            warnings.warn(
                f"{path} has several tables. Extension {index} was read, and not "
                f"{', '.join(others)}: for those, use Table.read(path, hdu=...).",
                AstropyUserWarning,
                stacklevel=2,
            )


def count_rows(path: Path) -> int | None:
    """Return the rows of a file's first table."""
    with open_file(path) as stream:
        return next((header["NAXIS2"] for _, header in _tables(stream)), None)


def _tables(stream: BinaryIO) -> Iterator[tuple[int, fits.Header]]:
    """Yield the header of each table, with the stream at its first row."""
    for index in itertools.count():
        start = stream.tell()
        if stream.read(8) not in (b"SIMPLE  ", b"XTENSION"):
            return
        stream.seek(start)
        with warnings.catch_warnings(action="ignore"):
            header = fits.Header.fromfile(stream)
        if header.data_size < 0:
            raise ValueError("a header gives a negative size")
        end = stream.tell() + header.data_size_padded
        if header.get("ZTABLE"):
            raise ValueError("its table is tile-compressed. Run funpack on it first")
        is_table = header.get("XTENSION") in ("BINTABLE", "A3DTABLE", "TABLE")
        if is_table and not header.get("ZIMAGE") and header.get("EXTNAME") != "LDAC_IMHEAD":
            yield index, header
        stream.seek(end)


def _read_table(
    path: Path, stream: BinaryIO, header: fits.Header, wanted: Wanted, whole: bool
) -> Iterator[Table]:
    with warnings.catch_warnings(action="ignore"):
        notes = read_notes(header)
    names = column_names(header)
    if len(set(names)) < len(names):
        raise ValueError("two of its columns have the same name")
    kept = [name for name in names if wanted(notes.own_name(name))]
    if header["XTENSION"] != "TABLE":
        yield from map(notes.table, _binary_chunks(path, stream, header, kept, whole))
        return
    for rows in _chunk_sizes(header, 4 * header["NAXIS1"], whole):
        cells = dict(zip(names, read_text_rows(stream, header, rows), strict=True))
        yield notes.table({name: cells[name] for name in kept})


def _binary_chunks(
    path: Path, stream: BinaryIO, header: fits.Header, kept: list[str], whole: bool
) -> Iterator[dict[str, Cells]]:
    forms = {name: Form.of(header, number) for number, name in enumerate(column_names(header), 1)}
    record = np.dtype([(name, form.stored_type) for name, form in forms.items()])
    if record.itemsize != header["NAXIS1"]:
        raise ValueError("its columns do not add up to the width of its rows")
    if not kept:
        yield {}
        return
    start, table_bytes = stream.tell(), record.itemsize * header["NAXIS2"]
    heap = range(start + header.get("THEAP", table_bytes), start + header.data_size)
    with contextlib.ExitStack() as stack:
        # A stream for each column, since a heap may hold one column's arrays after another's.
        heaps = {n: stack.enter_context(open_file(path)) for n in kept if forms[n].descriptor}
        ragged = _ARRAY_BYTES * len(heaps) + 3 * len(heap) // max(header["NAXIS2"], 1)
        for rows in _chunk_sizes(header, record.itemsize + ragged * bool(heaps), whole):
            yield {
                name: forms[name].fetch(values, heaps[name], heap)
                if name in heaps
                else forms[name].decode(values)
                for name, values in separate(stream, record[kept], rows).items()
            }


def _chunk_sizes(header: fits.Header, row_bytes: int, whole: bool) -> Iterator[int]:
    rows = header["NAXIS2"]
    step = max(rows, 1) if whole else chunk_rows(row_bytes)
    return (min(step, rows - start) for start in range(0, max(rows, 1), step))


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
            stream.writelines(interleave(pack(fields, chunk, b"FT\0"), record))
            rows += len(chunk[0][0])
        heap_bytes = heap.tell()
        heap.seek(0)
        shutil.copyfileobj(heap, stream)
    stream.write(bytes(-stream.tell() % _BLOCK))
    stream.seek(_BLOCK + 4 * 80)  # The standard fixes where these two cards stand.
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
