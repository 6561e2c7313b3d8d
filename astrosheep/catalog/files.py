"""Read and write catalogues, whole or in chunks."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from astropy.table import Table, vstack

from .atomic import PathLike, atomic_path

_FORMATS = {".vot": "votable", ".xml": "votable", ".csv": "ascii.csv", ".tbl": "ascii.ipac"}


def read(path: PathLike, *, format: str | None = None) -> Table:
    """Read a catalogue."""
    format = format or _FORMATS.get(Path(path).suffix)
    options = {"ascii.csv": {"comment": "#"}, "votable": {"use_names_over_ids": True}}
    return Table.read(path, format=format, **options.get(format or "", {}))


def read_chunks(
    path: PathLike,
    *,
    columns: Iterable[str] | None = None,
    rows: int = 250_000,
    format: str | None = None,
) -> Iterator[Table]:
    """Read a catalogue a chunk at a time."""
    table = read(path, format=format)
    if columns is not None:
        wanted = {name.lower() for name in columns}
        table.keep_columns([name for name in table.colnames if name.lower() in wanted])
    for start in range(0, max(len(table), 1), rows):
        yield table[start : start + rows]


def write(
    table: Table, path: PathLike, *, format: str | None = None, overwrite: bool = False
) -> None:
    """Write a catalogue."""
    with atomic_path(path, overwrite=overwrite) as temporary:
        table.write(temporary, format=format or _FORMATS.get(Path(path).suffix))


def write_chunks(
    chunks: Iterable[Table], path: PathLike, *, format: str | None = None, overwrite: bool = False
) -> None:
    """Write a catalogue a chunk at a time."""
    table = vstack(list(chunks), metadata_conflicts="silent")
    write(table, path, format=format, overwrite=overwrite)
