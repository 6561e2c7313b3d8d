"""Write a catalogue file, whole or in chunks."""

import contextlib
import functools
import importlib
import itertools
import pickle
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Column, Table, represent_mixins_as_columns, vstack
from astropy.utils.data_info import serialize_context_as

from ._atomic import PathLike, atomic_path
from ._catalogue import Catalogue, Source
from ._formats import (
    CHUNK_BYTES,
    COMPRESSIONS,
    WRITTEN,
    Cells,
    check_size,
    format_of_name,
    plain_stem,
    row_slices,
)
from ._formats.fields import Field
from ._frames import is_frame
from ._reading import read_chunks


def write(
    table: Source, path: PathLike, *, format: str | None = None, overwrite: bool = False
) -> None:
    """Write a catalogue. If that fails, any old file is left whole and no new one appears.

    Parameters
    ----------
    table : `~astropy.table.Table`, DataFrame or path
        It is not changed. FITS, VOTable, ECSV and Parquet keep every column's values, mask,
        type, unit, description and UCD, and all the metadata. CSV keeps values and masks, and
        gives each element of an array a column. A DataFrame's ``attrs`` are its metadata, and its
        index is written if it has a name.
    path : path-like
        A last suffix of ``.gz``, ``.bz2`` or ``.xz`` compresses the file.
    format : str, optional
        ``fits``, ``votable``, ``parquet``, ``ecsv``, ``csv`` or ``tsv``, which are told from the
        suffix by default, or any other that `astropy.table.Table.write` knows.
    overwrite : bool, optional
        Whether to replace a file that exists.
    """
    write_chunks([table], path, format=format, overwrite=overwrite)


def write_chunks(
    chunks: Iterable[Source], path: PathLike, *, format: str | None = None, overwrite: bool = False
) -> None:
    """Write tables with the same columns as one catalogue, holding one in memory at a time.

    Parameters
    ----------
    chunks : iterable of `~astropy.table.Table`, DataFrame or path
        At least one. The first gives the metadata. A later one may have wider types or text.
    path, format, overwrite
        As for `write`.
    """
    format = output_format(path, format)
    with output_file(path, overwrite=overwrite) as plain:
        tables = Catalogue(map(_with_named_index, chunks)).chunks()
        _write(tables, plain, format, plain_stem(Path(path)))


@contextlib.contextmanager
def output_file(path: PathLike, *, overwrite: bool) -> Iterator[Path]:
    """Yield where to write a file, and then put it in place, compressed if its name says so."""
    compression = COMPRESSIONS.get(Path(path).suffix.lower())
    with atomic_path(path, overwrite=overwrite) as temporary:
        try:
            if compression is None:
                yield temporary
                return
            yield (plain := temporary.with_name("uncompressed"))
            level = {} if compression.__name__ == "lzma" else {"compresslevel": 1}
            with plain.open("rb") as source, compression.open(temporary, "wb", **level) as sink:
                shutil.copyfileobj(source, sink)
        except OSError as error:
            if error.errno is None or error.filename is not None:
                raise
            raise OSError(error.errno, error.strerror, str(path)) from error


def output_format(path: PathLike, format: str | None = None) -> str:
    """Return the format in which a file would be written, or raise if there is none."""
    if format is None:
        if found := format_of_name(Path(path)):
            return found
        raise ValueError(
            f"Cannot tell a format from the name {path}. End it in .fits, .vot, .parquet, .ecsv, "
            ".csv or .tsv, or give the format."
        )
    if format.lower() in WRITTEN:
        return WRITTEN[format.lower()]
    from astropy.io import registry

    if format not in registry.get_formats(Table, "Write")["Format"]:
        raise ValueError(
            f"Unknown format {format!r}: use fits, votable, parquet, ecsv, csv or tsv."
        )
    return format


def output_name(source: Path, format: str | None = None) -> str:
    """Return a file's name with the suffix of a format: by default its own, or else FITS."""
    if format is None and format_of_name(source):
        return source.name
    format = output_format(source, format or "fits")
    return f"{plain_stem(source)}.{'vot' if format == 'votable' else format.rpartition('.')[2]}"


def _with_named_index(chunk: Any) -> Any:
    """Make a DataFrame's named index a column, since it often holds the identifiers."""
    if not is_frame(chunk):
        return chunk
    levels = [name for name in chunk.index.names if name is not None and name not in chunk.columns]
    return chunk.reset_index(levels) if levels else chunk


def _write(chunks: Iterator[Table], path: Path, format: str, name: str) -> None:
    """Write with the first chunk's types and, only if a later one outgrows them, once more."""
    chunks = itertools.chain.from_iterable(map(_bounded_by_text, chunks))
    first = next(chunks, None)
    if first is None or not first.colnames:
        raise ValueError("There is nothing to write: a catalogue needs at least one column.")
    if format not in WRITTEN:
        vstack([first, *chunks], metadata_conflicts="silent").write(path, format=format)
        return
    writer = _Writer(first, format, name)
    widening: list[Table] = []
    writer.write(writer.while_fitting(itertools.chain([first], chunks), widening), path)
    if not widening:
        return
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        count = 0
        for chunk in itertools.chain(read_chunks(path, format=format), widening, chunks):
            writer.store(chunk)
            pickle.dump(chunk, spool, pickle.HIGHEST_PROTOCOL)
            count += 1
        spool.seek(0)
        writer.write((writer.store(pickle.load(spool)) for _ in range(count)), path)


class _Writer:
    """A format's module, with the fields of the table that it is to write."""

    def __init__(self, first: Table, format: str, name: str) -> None:
        module = importlib.import_module(f"._formats.{format.replace('tsv', 'csv')}", __package__)
        self._capabilities = module.CAPABILITIES
        options = {"tsv": {"separator": "\t"}, "votable": {"name": name}}.get(format, {})
        self._write = functools.partial(module.write, **options)
        first = self._plain(first)
        self.meta, self.names = dict(first.meta), first.colnames
        self.fields = [Field(column, self._capabilities) for column in first.itercols()]

    def _plain(self, table: Table) -> Table:
        """Return a table with its times, coordinates and quantities as ordinary columns."""
        # A time is two exact numbers, except where no header could tell a reader so.
        with serialize_context_as(None if self._capabilities.typed else "ecsv"):
            return represent_mixins_as_columns(table)

    def store(self, chunk: Table) -> list[Cells]:
        chunk = self._plain(chunk)
        if chunk.colnames != self.names:
            raise ValueError("Every chunk must have the same columns, in the same order.")
        return list(map(Field.store, self.fields, chunk.itercols()))

    def while_fitting(
        self, chunks: Iterator[Table], widening: list[Table]
    ) -> Iterator[list[Cells]]:
        """Yield stored chunks, up to one that changes the header, which goes to ``widening``."""
        header = None
        for chunk in chunks:
            stored = self.store(chunk)
            layout = [field.layout() for field in self.fields]
            if layout != (header := header or layout):
                widening.append(chunk)
                return
            yield stored

    def write(self, chunks: Iterator[list[Cells]], path: Path) -> None:
        chunks = itertools.chain([next(chunks)], chunks)  # The first settles the fields.
        with path.open("wb") as stream:
            self._write(self.fields, self.meta, _in_pieces(chunks), stream)


def _bounded_by_text(table: Table) -> list[Table]:
    """Cut up a table whose strings are objects, which take far more room once they are padded."""
    objects = [c for c in table.itercols() if isinstance(c, Column) and c.dtype.kind == "O"]
    lengths = ((len(cell) for cell in np.asarray(c).flat if isinstance(cell, str)) for c in objects)
    text_bytes = 4 * sum(max(column, default=0) for column in lengths)
    if text_bytes * len(table) <= 4 * CHUNK_BYTES:
        return [table]
    return [table[rows] for rows in row_slices(len(table), text_bytes)]


def _in_pieces(chunks: Iterator[list[Cells]]) -> Iterator[list[Cells]]:
    """Cut up long chunks, so that no format encodes a whole large table in memory."""
    for chunk in chunks:
        check_size("row", row_bytes := sum(values[:1].nbytes for values, _ in chunk))
        for rows in row_slices(len(chunk[0][0]), row_bytes):
            yield [(values[rows], None if mask is None else mask[rows]) for values, mask in chunk]
