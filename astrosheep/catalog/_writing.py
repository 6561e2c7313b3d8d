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
from astropy.table import Column, Table, represent_mixins_as_columns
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
from ._joining import join


def write(
    table: Source, path: PathLike, *, format: str | None = None, overwrite: bool = False
) -> None:
    """Write a catalogue. If that fails, any old file is left intact and no new one appears.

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
        ``fits``, ``votable``, ``parquet``, ``ecsv``, ``csv``, ``tsv``, or any other that
        `astropy.table.Table.write` accepts. By default it is chosen from the suffix.
    overwrite : bool, optional
        Whether to replace a file that exists.

    Notes
    -----
    Arrays in cells, times, coordinates and quantities are preserved too. The exceptions are:

    * Empty text is read back as masked, except from Parquet. So is `None` among strings, and NaN
      from FITS, VOTable and CSV.
    * An object that JSON cannot represent is read back as text.
    * Text is read back as `str` objects if padding it would take over 24 million characters.
    * FITS drops trailing spaces, and holds at most 999 columns.

    Whatever a header cannot hold is stored as Astropy's YAML, in FITS comments, a VOTable ``INFO``
    or Parquet's metadata. Other programs see the following:

    ===================== ================================== ===========================
    In the table          FITS                               VOTable
    ===================== ================================== ===========================
    description, UCD      ``TCOMMn``, ``TUCDn``              ``DESCRIPTION``, ``ucd``
    simple metadata       cards                              ``PARAM``
    masked cell           NaN, ``TNULLn``, blank, undefined  BINARY2 null
    bool                  logical                            ``unsignedByte``, 0 or 1
    int8                  int16                              ``short``
    uint16, uint32        next signed type, if masked        next signed type
    uint64                text, if masked                    text
    non-ASCII text        UTF-8                              ``unicodeChar``
    ragged arrays         variable length; JSON if masked    JSON
    other objects         JSON                               JSON
    Time                  ``name.jd1``, ``name.jd2``         as FITS
    SkyCoord              ``name.ra``, ``name.dec``          as FITS
    ===================== ================================== ===========================

    In both, a masked integer column with no spare value takes the next wider type, or text.
    Parquet has true nulls, and the same forms for objects, times and coordinates. Masked text
    gains a column ``name.mask``, without which Astropy would read it as ``'None'``.

    A VOTable takes its name from ``meta["name"]``, ``meta["EXTNAME"]`` or the file, and its
    description from ``meta["description"]``. Its position columns get any missing unit and main
    UCDs. Their ``COOSYS`` is ICRS, unless a SkyCoord or ``meta["RADESYS"]`` gives FK5 or FK4.
    Other frames get none.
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
    with atomic_path(path, overwrite=overwrite) as temporary, compressed(temporary) as plain:
        write_tables(Catalogue(map(_with_named_index, chunks)).chunks(), plain, format)


@contextlib.contextmanager
def compressed(path: Path) -> Iterator[Path]:
    """Yield where to write a file, and then compress it into ``path`` if its suffix says so."""
    if (compression := COMPRESSIONS.get(path.suffix.lower())) is None:
        yield path
        return
    yield (plain := path.with_suffix(""))
    level = {} if compression.__name__ == "lzma" else {"compresslevel": 1}
    with plain.open("rb") as source, compression.open(path, "wb", **level) as sink:
        shutil.copyfileobj(source, sink)


def output_format(path: PathLike, format: str | None = None) -> str:
    """Return the format in which a file would be written, or raise if there is none."""
    if format is None:
        if found := format_of_name(Path(path)):
            return found
        raise ValueError(
            f"The suffix of {path} is not a known format. Use .fits, .vot, .parquet, .ecsv, "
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


def write_tables(chunks: Iterator[Table], path: Path, format: str) -> None:
    """Write with the first chunk's types and, only if a later one outgrows them, once more."""
    chunks = itertools.chain.from_iterable(map(_bounded_by_text, chunks))
    first = next(chunks, None)
    if first is None or not first.colnames:
        raise ValueError("There is nothing to write: a catalogue needs at least one column.")
    if format not in WRITTEN:
        join([first, *chunks]).write(path, format=format)
        return
    writer = _Writer(first, format, plain_stem(path))
    widening: list[Table] = []
    writer.write(writer.while_fitting(itertools.chain([first], chunks), widening), path)
    if not widening:
        return
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        count = 0
        for chunk in itertools.chain(Catalogue(path, format=format).chunks(), widening, chunks):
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
        # A time is two exact numbers, except where no header could record that.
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


def _bounded_by_text(table: Table) -> Iterator[Table]:
    """Cut up a table around its longest strings, if they are objects: each piece is padded."""
    objects = [c for c in table.itercols() if isinstance(c, Column) and c.dtype.kind == "O"]
    lengths = [
        np.array([len(cell) if isinstance(cell, str) else 0 for cell in np.asarray(column)], int)
        for column in objects
    ]
    spans = [(0, len(table))]
    while spans:
        start, stop = spans.pop()
        padded = (stop - start) * sum(column[start:stop].max(initial=0) for column in lengths)
        if padded > CHUNK_BYTES // 8 and stop - start > 1:
            spans += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
        else:
            yield table if stop - start == len(table) else table[start:stop]


def _in_pieces(chunks: Iterator[list[Cells]]) -> Iterator[list[Cells]]:
    """Cut up long chunks, so that no format encodes a whole large table in memory."""
    for chunk in chunks:
        check_size("row", row_bytes := sum(values[:1].nbytes for values, _ in chunk))
        # A chunk that has grown by some columns stays whole.
        for rows in row_slices(len(chunk[0][0]), row_bytes // 2):
            yield [(values[rows], None if mask is None else mask[rows]) for values, mask in chunk]
