"""Read a catalogue file, whole or in chunks."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from astropy.table import Table

from ._atomic import PathLike
from ._catalogue import Catalogue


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
    return Catalogue(Path(path), table=table, format=format).read()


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
    yield from Catalogue(Path(path), table=table, format=format).chunks(columns, rows=rows)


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
    return Catalogue(Path(path), table=table).rows
