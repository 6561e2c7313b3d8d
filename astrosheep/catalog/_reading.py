"""Read a catalogue file, whole or in chunks."""

import contextlib
import dataclasses
import importlib
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from astropy.table import Table

from ._atomic import PathLike
from ._folders import as_one_catalogue, parts_of, stack_tiles
from ._formats import WRITTEN, Wanted
from ._formats.detection import format_of_content
from ._formats.request import Request

_READERS = WRITTEN | {"tsv": "csv", "ascii.tab": "csv", "hdf5": "hdf5", "json": "json"}
_DAMAGE = (
    ValueError,
    EOFError,
    OSError,
    ExpatError,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
)


def read(path: PathLike, *, format: str | None = None, table: int | str | None = None) -> Table:
    """Read a catalogue.

    Parameters
    ----------
    path : path-like
        A FITS, VOTable, Parquet, HDF5, JSON, ECSV, CSV, IPAC or other text table, compressed or
        not. A folder stands for the files in it, and a HATS folder for its partitions.
    format : str, optional
        By default it is told from the content. Any that `astropy.table.Table.read` knows.
    table : int or str, optional
        Which of a file's tables to read: its name, or its place among them, counted from 1.
        By default the first is read, with a warning if there are others.

    Returns
    -------
    `~astropy.table.Table`
        With missing values masked, and the file's units, descriptions, UCDs and metadata.

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous, over a limit or no table.
    """
    tables = list(_tables(Request(Path(path).expanduser(), table, whole=True), format))
    return tables[0] if len(tables) == 1 else stack_tiles(tables)


def read_chunks(
    path: PathLike,
    *,
    columns: Iterable[str] | None = None,
    rows: int | None = None,
    format: str | None = None,
    table: int | str | None = None,
) -> Iterator[Table]:
    """Read a catalogue a chunk at a time.

    FITS, Parquet, HDF5, CSV, ECSV, VOTable and IPAC files may be larger than memory.

    Parameters
    ----------
    path : path-like
        As for `read`.
    columns : iterable of str, optional
        Read only those of these columns that exist, in any letter case.
    rows : int, optional
        The most rows in a chunk. Chunks of a large file stay near 24 MB in any case.
    format, table
        As for `read`.

    Yields
    ------
    `~astropy.table.Table`
        At least one, each with its file's metadata. Those of one file have the same column
        types, except where text has no declared width, or a VOTable's integer outgrows its type.
    """
    if rows is not None and rows < 1:
        raise ValueError(f"rows must be 1 or more, not {rows}.")
    names = None if columns is None else frozenset(name.strip().lower() for name in columns)
    empty: list[Table] | None = []
    for chunk in _tables(Request(Path(path).expanduser(), table, names), format):
        if not len(chunk):
            empty = empty if empty is None else empty or [chunk]
            continue
        empty, step = None, rows or len(chunk)
        starts = range(0, len(chunk), step)
        yield from [chunk] if len(starts) == 1 else (chunk[at : at + step] for at in starts)
    yield from empty or []


def count_rows(path: PathLike, *, table: int | str | None = None) -> int | None:
    """Return the rows of a catalogue, if its header tells.

    Parameters
    ----------
    path, table
        As for `read`.

    Returns
    -------
    int or None
        None unless every file is FITS, Parquet or HDF5.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        counts = [count_rows(file, table=table) for file in parts_of(path)]
        return None if None in counts else sum(filter(None, counts))
    with explained(path):
        format = format_of_content(request := Request(path, table))
        return (
            _module(format).count_rows(request) if format in ("fits", "parquet", "hdf5") else None
        )


def read_rows(path: PathLike, wanted: Wanted, table: int | str | None) -> tuple[Table, int] | None:
    """Return some rows of a file and its length, if that is quicker than reading them all."""
    if (path := Path(path).expanduser()).is_dir():
        return None
    with explained(path):
        format = format_of_content(request := Request(path, table))
        is_quick = format in ("fits", "parquet", "csv")
        return _module(format).read_rows(request, wanted) if is_quick else None


def _module(name: str) -> Any:
    return importlib.import_module(f"._formats.{name}", __package__)


def _tables(request: Request, format: str | None) -> Iterator[Table]:
    if request.path.is_dir():
        files = [dataclasses.replace(request, path=file) for file in parts_of(request.path)]
        parts = ((file.path, table) for file in files for table in _tables(file, format))
        yield from as_one_catalogue(request.path, parts)
        return
    with explained(request.path):
        format = (format or format_of_content(request)).lower()
        if format in _READERS:
            yield from _module(_READERS[format]).read(request)
        else:
            yield from _module("via_astropy").read(
                request, "ascii.ipac" if format == "ipac" else format
            )


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Name the file in the errors that its content causes. Any other error is left as it is."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is a pipe or a device. Give the name of a file.")
    try:
        yield
    except UnicodeDecodeError as error:
        raise ValueError(f"Cannot read {path}: its text is not UTF-8. Save it as UTF-8.") from error
    except Exception as error:
        arrow = getattr(sys.modules.get("pyarrow"), "ArrowException", ())
        is_verify = type(error).__name__ == "VerifyError"  # A FITS card is parsed when first used.
        if not (isinstance(error, (_DAMAGE, arrow)) or is_verify) or getattr(error, "errno", None):
            raise
        reason = str(error).strip().rstrip(".")[:500]
        if type(error) is not ValueError:
            reason = f"it is damaged or cut short ({reason or type(error).__name__})"
        raise ValueError(f"Cannot read {path}: {reason}.") from error
