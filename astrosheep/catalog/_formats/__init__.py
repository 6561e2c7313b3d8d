"""One module for each file format, and the parts that they share.

A format's module has ``read(request)``, which yields tables: the whole file as one, or else
chunks of about `CHUNK_BYTES`. One that we write also has ``CAPABILITIES`` and
``write(fields, meta, chunks, stream)``. One that can skip rows has ``read_rows(request,
wanted)``, which returns the `Wanted` rows and how many there are in all, or else None.
"""

import bz2
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

CHUNK_BYTES = 24 * 2**20
CHUNK_ROWS = 2**18
#: The most bytes in each part of a file. The limit of a row is also that of a line and a cell.
MAX_BYTES = {"header": 8 * 2**20, "row": 16 * 2**20}
MAX_COLUMNS = 20_000
#: A table may decode to this many times the bytes that hold it, or else to this many bytes.
MAX_EXPANSION, ALWAYS_DECODED = 1000, 256 * 2**20

#: A column's values, and its mask or None.
Cells = tuple[np.ndarray, np.ndarray | None]
#: Given ``start``, ``stop`` and a table's length, returns the numbers of some rows between the two.
#: A longer table's are among a shorter one's, so the length so far will do.
Wanted = Callable[[int, int, int], np.ndarray]

#: The names and suffixes of the formats that a module here writes.
WRITTEN = {
    **dict.fromkeys(["fits", "fit", "fts"], "fits"),
    **dict.fromkeys(["votable", "vot", "xml"], "votable"),
    **dict.fromkeys(["parquet", "parq", "pq"], "parquet"),
    **dict.fromkeys(["ecsv", "ascii.ecsv"], "ecsv"),
    **dict.fromkeys(["csv", "ascii.csv"], "csv"),
    **dict.fromkeys(["tsv", "ascii.tab"], "tsv"),
}
COMPRESSIONS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}


def check_size(part: str, size: int) -> None:
    """Raise if a header or a row has more bytes than its limit."""
    if size > MAX_BYTES[part]:
        raise ValueError(f"a {part} is over the limit of {MAX_BYTES[part] // 2**20} MB")


def check_decoded(decoded: int, stored: int) -> None:
    """Raise if values would take far more bytes than they are stored in."""
    if decoded > max(MAX_EXPANSION * stored, ALWAYS_DECODED):
        raise ValueError(
            f"its values would take {decoded / 2**20:,.0f} MB, which is over the limit of "
            f"{MAX_EXPANSION:,} times the size that they are stored in"
        )


def format_of_name(path: Path) -> str | None:
    """Return the format that a file's suffix stands for, if it is one that we write."""
    return WRITTEN.get(plain_suffix(path))


def plain_suffix(path: Path) -> str:
    """Return the suffix before that of any compression, in lower case and with no dot."""
    return _uncompressed_name(path).suffix[1:].lower()


def plain_stem(path: Path) -> str:
    """Return a file's name without the suffixes of its format and its compression."""
    return _uncompressed_name(path).stem


def _uncompressed_name(path: Path) -> Path:
    return Path(path.stem if path.suffix.lower() in {*COMPRESSIONS, ".zip"} else path.name)


def chunk_rows(row_bytes: int) -> int:
    """Return how many rows of a size make a chunk."""
    return max(1, min(CHUNK_ROWS, CHUNK_BYTES // max(row_bytes, 1)))


def row_slices(rows: int, row_bytes: int, *, whole: bool = False) -> list[slice]:
    """Return the rows of each chunk of a table. An empty table has one chunk too."""
    step = max(rows, 1) if whole else chunk_rows(row_bytes)
    return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]
