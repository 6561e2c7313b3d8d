"""Parquet files, with true nulls and with Astropy's description of the table."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from astropy.table import Table

from . import Cells, Wanted, chunk_rows, open_file
from .arrow import from_arrow, is_text, text_width, to_arrow
from .fields import Abilities, Field
from .notes import Notes, write_notes

ABILITIES = Abilities(
    "b1 i1 u1 i2 u2 i4 u4 i8 u8 f4 f8 M8[D] M8[ms] M8[us] M8[ns]",
    array_kinds="biufS",
    ragged=True,
    raw_bytes=True,
)
_NOTES, _WIDTH = "table_meta_yaml", "table::len::"


def _open(path: Path) -> pq.ParquetFile:
    with open_file(path) as stream:
        plain = isinstance(stream, io.BufferedReader)
        source = path if plain else pa.BufferReader(stream.read())
    return pq.ParquetFile(
        source, pre_buffer=False, buffer_size=2**16, page_checksum_verification=True
    )


def count_rows(path: Path) -> int | None:
    """Return the rows of a file."""
    with _open(path) as file:
        return file.metadata.num_rows


def read(path: Path, wanted: Wanted, whole: bool) -> Iterator[Table]:
    """Yield the table of a file."""
    with _open(path) as file:
        schema = file.schema_arrow
        if len(set(schema.names)) < len(schema.names):
            raise ValueError("two of its columns have the same name")
        said = {k.decode(): v.decode(errors="replace") for k, v in (schema.metadata or {}).items()}
        notes = Notes(said.get(_NOTES, "").splitlines())
        own = (_NOTES, _WIDTH, "pandas", "ARROW:", "org.apache.", "IVOA.")
        notes.meta |= {key: value for key, value in said.items() if not key.startswith(own)}
        names = [name for name in schema.names if wanted(name)]
        for field in schema:
            if is_text(field.type) and "binary" in str(field.type):
                notes.describe(field.name, dtype="S")
        widths = {name: min(int(said.get(_WIDTH + name, 1)), 1000) for name in names}
        rows = chunk_rows(sum(8 + 4 * width for width in widths.values()))
        if whole or file.metadata.num_rows <= rows:
            batches = [file.read(names)]
        else:
            widths |= _measure_text(file, [n for n in names if _WIDTH + n not in said], rows)
            rows = chunk_rows(sum(_bytes(schema.field(n).type, widths[n]) for n in names))
            batches = file.iter_batches(rows, columns=names, use_threads=False)
        for batch in batches:
            yield notes.table({name: from_arrow(batch[name], widths[name]) for name in names})


def _bytes(kind: pa.DataType, width: int) -> int:
    """Return roughly the memory that a cell takes once it is read."""
    if pa.types.is_fixed_size_list(kind):
        return kind.list_size * _bytes(kind.value_type, width)
    return 1000 if pa.types.is_nested(kind) else 4 + 4 * width


def _measure_text(file: pq.ParquetFile, names: list[str], rows: int) -> dict[str, int]:
    """Return the width of each text column, so that every chunk has the same."""
    types = {name: file.schema_arrow.field(name).type for name in names}
    widths = {
        name: 1
        for name, kind in types.items()
        if is_text(kind.value_type if pa.types.is_dictionary(kind) else kind)
    }
    for batch in file.iter_batches(rows, columns=list(widths)) if widths else ():
        widths = {name: max(width, text_width(batch[name])) for name, width in widths.items()}
    return widths


def write(
    fields: list[Field], meta: dict[Any, Any], chunks: Iterable[list[Cells]], stream: BinaryIO
) -> None:
    """Write a row group for each chunk."""
    said = {_WIDTH + f.name: str(f.dtype.itemsize) for f in fields if f.dtype.kind == "S"}
    said[_NOTES] = "\n".join(write_notes(fields, meta))
    types = {f.name: _array(f, np.empty((0, *f.shape), f.dtype), None).type for f in fields}
    schema = pa.schema(types, said)
    # Measurements seldom repeat, and looking for repeats in them is most of a writer's work.
    repeating = [field.name for field in fields if field.dtype.kind != "f"]
    with pq.ParquetWriter(
        stream, schema, use_dictionary=repeating, write_page_checksum=True
    ) as writer:
        for chunk in chunks:
            arrays = [_array(field, *cells) for field, cells in zip(fields, chunk, strict=True)]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _array(field: Field, values: np.ndarray, mask: np.ndarray | None) -> pa.Array:
    if field.dtype.kind != "O":
        return to_arrow(values, mask, binary=field.source.kind == "S" and not field.ascii)
    cells = [cell.astype(field.cell) for cell in values]
    return pa.array(cells, pa.list_(pa.from_numpy_dtype(np.dtype(field.cell))))
