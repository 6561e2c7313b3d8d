"""Read a catalogue file, whole or in chunks."""

import contextlib
import importlib
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from astropy.table import Table, vstack

from .atomic import PathLike
from .folders import as_one_catalogue, parts_of
from .formats import READERS, Wanted, format_of_content, open_file


def read(path: PathLike, *, format: str | None = None) -> Table:
    """Read a catalogue.

    Parameters
    ----------
    path : path-like
        A FITS, VOTable, Parquet, ECSV, CSV, IPAC or other text table, compressed or not.
        A folder stands for the files in it, and a HATS folder for its partitions.
    format : str, optional
        By default it is told from the content. Any that `astropy.table.Table.read` knows.

    Returns
    -------
    `~astropy.table.Table`
        With missing values masked, and the file's units, descriptions, UCDs and metadata.

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous or no table.
    """
    first, *others = _tables(path, format, lambda name: True, whole=True)
    if not others:
        return first
    for table in others:
        table.meta = {}
    return vstack([first, *others], join_type="exact", metadata_conflicts="silent")


def read_chunks(
    path: PathLike,
    *,
    columns: Iterable[str] | None = None,
    rows: int | None = None,
    format: str | None = None,
) -> Iterator[Table]:
    """Read a catalogue a chunk at a time.

    FITS, Parquet, CSV, ECSV, VOTable and IPAC files may be larger than memory.

    Parameters
    ----------
    path : path-like
        As for `read`.
    columns : iterable of str, optional
        Read only those of these columns that exist, in any letter case.
    rows : int, optional
        The most rows in a chunk. Chunks of a large file stay near 24 MB in any case.
    format : str, optional
        As for `read`.

    Yields
    ------
    `~astropy.table.Table`
        At least one, each with its file's metadata. Those of one file have the same column
        types, except that text of no declared length in a VOTable may differ in width.
    """
    if rows is not None and rows < 1:
        raise ValueError(f"rows must be 1 or more, not {rows}.")
    names = None if columns is None else {name.strip().lower() for name in columns}

    def wanted(name: str) -> bool:
        name = name.strip().lower()  # A coordinate "c" is stored as "c.ra" and "c.dec".
        return names is None or name in names or name.partition(".")[0] in names

    for number, table in enumerate(_tables(path, format, wanted, whole=False)):
        if rows is not None and len(table) > rows:
            yield from (table[start : start + rows] for start in range(0, len(table), rows))
        elif len(table) or number == 0:
            yield table


def count_rows(path: PathLike) -> int | None:
    """Return the rows of a catalogue, if its header tells."""
    path = Path(path).expanduser()
    if path.is_dir():
        counts = [count_rows(file) for file in parts_of(path)]
        return None if None in counts else sum(filter(None, counts))
    with _explained(path):
        format = format_of_content(path)
        if format not in ("fits", "parquet"):
            return None
        return importlib.import_module(f".formats.{format}", __package__).count_rows(path)


def _tables(path: PathLike, format: str | None, wanted: Wanted, *, whole: bool) -> Iterator[Table]:
    path = Path(path).expanduser()
    if path.is_dir():
        files = parts_of(path)
        parts = (
            (file, one) for file in files for one in _tables(file, format, wanted, whole=whole)
        )
        yield from as_one_catalogue(path, parts)
        return
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is a pipe or a device. Give the name of a file.")
    with _explained(path):
        format = (format or format_of_content(path)).lower()
        if format in READERS:
            module = importlib.import_module(f".formats.{READERS[format]}", __package__)
            yield from module.read(path, wanted, whole)
            return
        with open_file(path) as stream, warnings.catch_warnings(action="ignore"):
            table = Table.read(stream if format.startswith("ascii") else path, format=format)
        table.keep_columns([name for name in table.colnames if wanted(name)])
        yield table


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file makes a parser raise into one error that names the file."""
    try:
        yield
    except (Warning, ImportError):
        raise
    except UnicodeDecodeError as error:
        raise ValueError(f"Cannot read {path}: its text is not UTF-8. Save it as UTF-8.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        reason = str(error).strip().rstrip(".")[:500]
        if type(error) is not ValueError:
            reason = f"it is damaged or cut short ({reason or type(error).__name__})"
        raise ValueError(f"Cannot read {path}: {reason}.") from error
