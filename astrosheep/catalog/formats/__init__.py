"""One module for each file format, and the parts that they share.

A format's module has ``read(path, wanted, whole)``, which yields tables: the whole file as one,
or else chunks of about `CHUNK_BYTES`. One that we write also has ``ABILITIES`` and
``write(fields, meta, chunks, stream)``.
"""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

CHUNK_BYTES = 24 * 2**20
CHUNK_ROWS = 2**18

#: A column's values, and its mask or None.
Cells = tuple[np.ndarray, np.ndarray | None]
#: Tells whether the column of a name is to be read.
Wanted = Callable[[str], bool]

#: The names and suffixes of the formats that a module here reads and writes.
MODULES = {
    **dict.fromkeys(["fits", "fit", "fts"], "fits"),
    **dict.fromkeys(["votable", "vot", "xml"], "votable"),
    **dict.fromkeys(["parquet", "parq", "pq"], "parquet"),
    **dict.fromkeys(["ecsv", "ascii.ecsv"], "ecsv"),
    **dict.fromkeys(["csv", "ascii.csv"], "csv"),
    **dict.fromkeys(["tsv", "ascii.tab"], "tsv"),
}
READERS = MODULES | dict.fromkeys(["ipac", "ascii.ipac"], "ipac")
COMPRESSIONS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}

_COMPRESSION_MARKS = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"BZh1": bz2, b"\xfd7zXZ": lzma}
_BEGINNINGS = {
    "fits": rb"SIMPLE  =",
    "parquet": rb"PAR1",
    "hdf5": rb"\x89HDF",
    "ecsv": rb"\s*# %ECSV",
    "votable": rb"(?s)\s*(<.*)?<(\w+:)?VOTABLE",
    "ascii.ipac": rb"(\\.*\n|\s*\n)*+\|.*\|\s*\n\| *(?i:char|int|long|real|doub|float|[cildfr]\b)",
    "ascii.sextractor": rb"# +1 \w+.*\n# +\d+ \w+",
    "ascii.mrt": rb"(?s)Title:.*\nByte-by-byte Description",
}


def open_file(path: Path, mode: str = "rb", **options: Any) -> Any:
    """Open a file to read, through its compression if it has one."""
    with path.open("rb") as stream:
        start = stream.read(6)
    found = [module for mark, module in _COMPRESSION_MARKS.items() if start.startswith(mark)]
    return found[0].open(path, mode, **options) if found else path.open(mode, **options)


def format_of_content(path: Path) -> str:
    """Return the format that a file begins as, whatever it is named."""
    with open_file(path) as stream:
        start = stream.read(2**16).removeprefix(b"\xef\xbb\xbf")
    for format, beginning in _BEGINNINGS.items():
        if re.match(beginning, start):
            return format
    if start.startswith(b"PK\x03\x04"):
        raise ValueError("it is a zip archive or a workbook. Unpack it, or save the sheet as CSV")
    if start.lstrip().startswith(b"<"):
        raise ValueError("it is a web page or other XML, not a VOTable. Download it again")
    return "csv"


def format_of_name(path: Path) -> str | None:
    """Return the format that a file's suffix stands for, if it is one that we write."""
    return MODULES.get(_uncompressed_name(path).suffix[1:].lower())


def plain_stem(path: Path) -> str:
    """Return a file's name without the suffixes of its format and its compression."""
    return _uncompressed_name(path).stem


def _uncompressed_name(path: Path) -> Path:
    return Path(path.stem if path.suffix.lower() in COMPRESSIONS else path.name)


def chunk_rows(row_bytes: int) -> int:
    """Return how many rows of a size make a chunk."""
    return max(1, min(CHUNK_ROWS, CHUNK_BYTES // max(row_bytes, 1)))
