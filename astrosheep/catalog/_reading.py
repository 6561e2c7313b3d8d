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
        Any that `astropy.table.Table.read` accepts. By default it is detected from the content.
    table : int or str, optional
        Which of a file's tables to read: its name, or its number counted from 1.
        By default the first is read, with a warning if there are others.

    Returns
    -------
    `~astropy.table.Table`
        With missing values masked, and the file's units, descriptions, UCDs and metadata.

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous, over a size limit or not a table. The message names the
        file and the cause.

    Notes
    -----
    Text is returned as `str`, unless it is not UTF-8 or was given to `write` as bytes. A repeated
    name becomes ``ra`` and ``ra_2``, with a warning.

    FITS
        In another program's file, a single row of equally long arrays is read as TOPCAT's
        column-wise form, and a column with ``TDIM = (1)`` as plain numbers.
    VOTable
        An integer that is too large for its type is widened. A file whose service reported an
        ``ERROR``, or whose rows are at another address, is refused.
    IPAC
        A value that crosses a bar of the header is refused.
    Separated text
        The types tried are boolean, int64, uint64, float64 and text. Columns of signs, such as
        VizieR's ``DE-``, stay text. A row of empty cells counts as a row. With no header, the
        columns are ``col1``, ``col2`` and so on, with a warning. A title must be mostly words,
        and fill one cell or have names and numbers below it. A line of units must have a rule
        below it, or a unit of two letters or more above numbers. If the first column is text, a
        commented row gives a warning, and ``#12`` is a value.
    Folders
        Files with a suffix that `write` accepts are read, as are ``.tbl``, ``.ipac``, ``.txt``,
        ``.dat``, ``.cat``, ``.tab``, ``.rdb``, ``.asc``, ``.ascii``, ``.mrt``, ``.psv``, ``.h5``,
        ``.hdf``, ``.hdf5`` and ``.json``. READMEs, licences, checksums and names that begin with
        ``.`` or ``_`` are skipped silently. Two names that differ only in suffix are refused, as
        they may hold the same rows. The first file supplies the metadata. A column becomes text
        if combining its types would round an integer.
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
        The maximum rows in a chunk. Chunks of a large file stay near 24 MB in any case.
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
    """Return the number of rows in a catalogue, if its header records it.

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
