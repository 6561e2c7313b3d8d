"""FITS tables."""

import itertools
import math
import re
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
from .fits_header import LETTERS, column_names, read_notes, table_header
from .records import interleave, pack, separate, with_gaps
from .text import characters

ABILITIES = Abilities(
    " ".join(LETTERS),
    array_kinds="biufcS",
    ragged=True,
    reserves_null=True,
    text_kind="S",
    raw_bytes=True,
)
_TYPES = {letter: code for code, letter in reversed(LETTERS.items())} | {"L": "u1", "X": "u1"}
_BLOCK = 2880


def read(path: Path, wanted: Wanted, whole: bool) -> Iterator[Table]:
    """Yield the first table of a file, and warn if it has others."""
    with open_file(path) as stream:
        tables = _tables(stream)
        index, header = next(tables, (0, None))
        if header is None:
            raise ValueError("it holds no table, only headers or images")
        yield from _read_table(path, stream, index, header, wanted, whole)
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
    path: Path, stream: BinaryIO, index: int, header: fits.Header, wanted: Wanted, whole: bool
) -> Iterator[Table]:
    with warnings.catch_warnings(action="ignore"):
        notes = read_notes(header)
    names = column_names(header)
    numbers = {name: n for n, name in enumerate(names, 1) if wanted(notes.own_name(name))}
    if len(set(names)) < len(names):
        raise ValueError("two of its columns have the same name")
    forms = [_form(header, number) for number in range(1, len(names) + 1)]
    if header["XTENSION"] == "TABLE" or any(letter in "PQ" for _, letter in forms):
        yield notes.table(_read_irregular(path, index, header, numbers))
        return
    types = [_stored_type(header, number, *form) for number, form in enumerate(forms, 1)]
    record = np.dtype(list(zip(names, types, strict=True)))
    if record.itemsize != header["NAXIS1"]:
        raise ValueError("its columns do not add up to the width of its rows")
    rows = header["NAXIS2"]
    step = max(rows, 1) if whole else chunk_rows(record.itemsize)
    for start in range(0, max(rows, 1) if numbers else 1, step):
        stored = separate(
            stream, record[list(numbers)] if numbers else record, min(step, rows - start)
        )
        yield notes.table({name: _decode(stored[name], header, n) for name, n in numbers.items()})


def _form(header: fits.Header, number: int) -> tuple[int, str]:
    form = re.match(r"\s*(\d*)([A-Z])", header[f"TFORM{number}"].upper())
    if form is None:
        raise ValueError(f"its card TFORM{number} is not a column's type")
    return int(form[1] or 1), form[2]


def _stored_type(header: fits.Header, number: int, count: int, letter: str) -> np.dtype:
    if letter == "X":
        return np.dtype(("u1", (math.ceil(count / 8),)))
    sizes = [int(size) for size in re.findall(r"\d+", str(header.get(f"TDIM{number}", "")))]
    if not sizes or math.prod(sizes) != count:
        sizes = [count] if count != 1 or letter == "A" else []
    if letter == "A":
        return np.dtype((f"S{sizes[0]}", tuple(sizes[:0:-1])) if count else ("S1", (0,)))
    return np.dtype((">" + _TYPES[letter], tuple(sizes[::-1])))


def _decode(values: np.ndarray, header: fits.Header, number: int) -> Cells:
    count, letter = _form(header, number)
    null = header.get(f"TNULL{number}")
    null = null if isinstance(null, int) else None
    scale, zero = header.get(f"TSCAL{number}", 1), header.get(f"TZERO{number}", 0)
    if letter == "L":
        return values == ord("T"), values == 0
    if letter == "X":
        return np.unpackbits(values, axis=1, count=count).view(bool), None
    if letter == "A":
        return with_gaps(np.strings.rstrip(values) if (characters(values) == 32).any() else values)
    values, mask = with_gaps(values, null)
    if (scale, zero) == (1, 0):
        return values, mask
    half = 2 ** (8 * values.itemsize - 1)
    if letter == "B" and (scale, zero) == (1, -half):
        return (values ^ 128).view("i1"), mask
    if letter in "IJK" and (scale, zero) == (1, half):
        values = values.view(f"u{values.itemsize}") ^ half
        # The standard's null is a stored value, but Astropy writes the value that it stands for.
        return values, values == null if null is not None and 0 <= null < half - 1 else mask
    return values * np.float64(scale) + zero, mask


def _read_irregular(
    path: Path, index: int, header: fits.Header, numbers: dict[str, int]
) -> dict[str, Cells]:
    """Read an ASCII table, or one with arrays of varying length, whole and through Astropy."""
    chunk: dict[str, Cells] = {}
    with warnings.catch_warnings(action="ignore"), fits.open(path, memmap=False) as hdus:
        data = hdus[index].data
        stored: Any = np.asarray(data)
        for name, number in numbers.items():
            raw, null = stored[stored.dtype.names[number - 1]], header.get(f"TNULL{number}", "")
            if header["XTENSION"] == "TABLE":
                blank = np.isin(np.strings.strip(raw), [b"", str(null).strip().encode()])
                chunk[name] = np.array(data.field(number - 1)), blank
            elif _form(header, number)[1] in "PQ":
                cells = (_cell(cell) for cell in data.field(number - 1))
                chunk[name] = np.fromiter(cells, object, len(data)), None
            else:
                chunk[name] = _decode(raw.astype(raw.dtype.newbyteorder("=")), header, number)
    return chunk


def _cell(cell: np.ndarray) -> Any:
    if cell.dtype.kind in "SU":
        return "".join(np.asarray(cell).astype("U"))
    return np.array(cell, cell.dtype.newbyteorder("="))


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
