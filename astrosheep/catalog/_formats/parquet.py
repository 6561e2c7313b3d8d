"""Parquet files, with true nulls and with Astropy's description of the table."""

import contextlib
import io
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from astropy.table import Column, Table
from astropy.table.serialize import SerializedColumn

from ..._blocks import in_order
from . import Cells, Wanted, check_decoded, check_size, chunk_rows, row_slices
from .arrow import from_arrow, is_number_list, is_text, text_lengths, to_arrow
from .fields import Capabilities, Field
from .metadata import MASKED_COLUMN, MIXINS, YAML_KEY, Metadata, to_yaml
from .request import Request
from .text import TextLengths

CAPABILITIES = Capabilities(
    "b1 i1 u1 i2 u2 i4 u4 i8 u8 f4 f8 M8[D] M8[ms] M8[us] M8[ns]",
    array_kinds="biufS",
    ragged=True,
    raw_bytes=True,
    text_masks=True,  # Astropy reads a null string as "None".
)
_WIDTH, _VOTABLE = "table::len::", "IVOA.VOTable-Parquet.content"
_VALUE_BYTES = {"BOOLEAN": 1, "INT64": 8, "DOUBLE": 8}
_MAX_DECLARED_WIDTH, _SAMPLE_ROWS = 100, 16


@contextlib.contextmanager
def _opened(request: Request, **options: Any) -> Iterator[pq.ParquetFile]:
    request.check_single_table()
    with request.open() as stream:
        plain = isinstance(stream, io.BufferedReader)
        source = request.path if plain else pa.BufferReader(stream.read())
    options |= {"pre_buffer": False, "buffer_size": 2**16, "page_checksum_verification": True}
    with pq.ParquetFile(source, **options) as file:
        yield file


def count_rows(request: Request) -> int:
    """Return the rows of a file."""
    with _opened(request) as file:
        return file.metadata.num_rows


def read_rows(request: Request, wanted: Wanted) -> tuple[Table, int] | None:
    """Convert only some rows. Arrow cannot seek within a group of rows, so it decodes them all."""
    total = count_rows(request)
    tables = list(read(request, wanted(0, total, total))) if total else []
    return (tables[0], total) if tables else None


def read(request: Request, numbers: np.ndarray | None = None) -> Iterator[Table]:
    """Yield the table of a file, or one table of some of its rows."""
    with _opened(request) as file:
        schema = file.schema_arrow
        names, entries = request.unique(schema.names), _decoded(schema.metadata)
        metadata = _read_metadata(schema, names, entries)
        types = {n: kind for n, kind in zip(names, schema.types, strict=True) if request.wants(n)}
        # A first pass finds what the header does not say, so that all chunks have the same types.
        text = _measure_text(request, file, dict(zip(names, schema.names, strict=True)), entries)

        def batches(columns: list[str], numbers: np.ndarray | None = None) -> Iterator[Any]:
            chosen = columns if names == schema.names else None  # Arrow selects by name.
            if request.whole or not file.metadata.num_rows:
                found = [file.read(chosen)]
            else:
                rows = chunk_rows(_row_bytes(file, chosen))
                found = file.iter_batches(rows, columns=chosen, use_threads=numbers is not None)
                found = found if numbers is None else [_taken(found, numbers)]
            return (batch.rename_columns(names) if chosen is None else batch for batch in found)

        lists = [n for n, kind in types.items() if is_number_list(kind) and YAML_KEY not in entries]
        lengths: dict[str, set[int]] = {name: set() for name in lists}
        for batch in batches(lists) if lists else ():
            for name in lists:
                lengths[name].update(pc.list_value_length(batch[name]).unique().to_pylist())
        for name in lists:  # pandas has no lists of a fixed size, as five bands would need.
            if len(sizes := lengths[name] - {None}) == 1 and max(sizes) > 1:
                types[name] = pa.list_(types[name].value_type, max(sizes))
        text_bytes = sum(measured.cell_bytes for measured in text.values())
        for batch in batches(list(types), numbers):
            arrays = {n: batch[n].cast(types[n]) if n in lists else batch[n] for n in types}
            for rows in row_slices(
                len(batch), text_bytes, whole=request.whole or numbers is not None
            ):
                yield metadata.table(
                    {n: from_arrow(a[rows], text.get(n)) for n, a in arrays.items()}
                )


def _measure_text(
    request: Request, file: pq.ParquetFile, names: dict[str, str], entries: dict[str, str]
) -> dict[str, TextLengths]:
    """Return the lengths of each column of text, or raise if the table decodes to too much."""
    header, text = file.metadata, {}
    groups = [header.row_group(number) for number in range(header.num_row_groups)]
    parts = [group.column(number) for group in groups for number in range(group.num_columns)]
    sizes = (part.num_values * _VALUE_BYTES.get(part.physical_type, 4) for part in parts)
    decoded = max(sum(sizes), sum(part.total_uncompressed_size for part in parts))
    check_decoded(decoded, stored := request.path.stat().st_size)
    leaves = [leaf.path for leaf in file.schema if leaf.physical_type == "BYTE_ARRAY"]
    for name, own in filter(lambda pair: request.wants(pair[0]), names.items()):
        paths = [path for path in leaves if path == own or path.startswith(f"{own}.list.")]
        if 0 < (width := int(entries.get(_WIDTH + name, 0))) <= _MAX_DECLARED_WIDTH:
            text[name] = TextLengths([width])
        elif paths:
            text[name] = TextLengths()
            with _opened(request, metadata=header, read_dictionary=paths) as encoded:
                for batch in encoded.iter_batches(columns=[own], use_threads=False):
                    for cells in map(_flattened, batch.columns):
                        if _is_text(cells.type):
                            text[name].add(text_lengths(cells))
            check_decoded(decoded := decoded + 4 * text[name].total, stored)
    return text


def _flattened(array: pa.Array) -> pa.Array:
    return _flattened(array.flatten()) if hasattr(array.type, "value_field") else array


def _taken(batches: Iterable[pa.RecordBatch], numbers: np.ndarray) -> pa.Table:
    parts, start = [], 0
    for batch in batches:
        first, last = np.searchsorted(numbers, [start, start + len(batch)])
        parts.append(batch.take(to_arrow(numbers[first:last] - start, None)))
        start += len(batch)
    return pa.Table.from_batches(parts)


def _row_bytes(file: pq.ParquetFile, columns: list[str] | None) -> int:
    """Return roughly the memory that a row takes while it is read, judging by the first few."""
    sample = next(file.iter_batches(_SAMPLE_ROWS, columns=columns, use_threads=False), None)
    if sample is None or not len(sample):
        return 1
    size, nested = sample.nbytes // len(sample), any(map(pa.types.is_nested, sample.schema.types))
    check_size("row", size)
    if nested:  # The first rows may have empty lists.
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        size = max(size, *(group.total_byte_size // max(group.num_rows, 1) for group in groups))
    return size * (3 if nested else 2)  # Parquet keeps levels for each value, and we a mask.


def _decoded(entries: dict[bytes, bytes] | None) -> dict[str, str]:
    return {key.decode(): text.decode(errors="replace") for key, text in (entries or {}).items()}


def _read_metadata(schema: pa.Schema, names: list[str], entries: dict[str, str]) -> Metadata:
    metadata = Metadata(entries.get(YAML_KEY, "").splitlines())
    internal = (YAML_KEY, _WIDTH, "pandas", "ARROW:", "org.apache.", "IVOA.")
    metadata.meta |= {key: text for key, text in entries.items() if not key.startswith(internal)}
    details = [_decoded(field.metadata) for field in schema]
    if _VOTABLE in entries:
        from .votable_xml import read_outline

        fields = list(read_outline(io.BytesIO(entries[_VOTABLE].encode())).iterfind(".//FIELD"))
        by_name = {field.get("name"): field for field in fields}
        for index, name in enumerate(schema.names):
            # The convention matches them by position, but a column may have been added since.
            field = by_name.get(name, fields[index] if len(fields) == len(names) else None)
            if field is not None:
                details[index] |= field.attrib | {"description": field.findtext("DESCRIPTION", "")}
    for name, found in zip(names, details, strict=True):
        metadata.describe(name, **{key: found.get(key) for key in ("unit", "ucd", "description")})
    return metadata


def _is_text(kind: pa.DataType) -> bool:
    return is_text(kind.value_type if pa.types.is_dictionary(kind) else kind)


def write(
    fields: list[Field], meta: dict[Any, Any], chunks: Iterable[list[Cells]], stream: BinaryIO
) -> None:
    """Write a row group for each chunk."""
    types = {f.name: _array(f, np.empty((0, *f.shape), f.dtype), None).type for f in fields}
    mixins, masks = dict(meta.get(MIXINS, {})), {}
    for index, field in enumerate(fields):
        name = f"{field.name}.mask"
        if field.has_mask_column and name not in types and field.name.split(".")[0] not in mixins:
            masks[index] = Field(Column(np.empty(0, bool), name), CAPABILITIES)
            types[name] = pa.bool_()
            parts = {"data": SerializedColumn(name=field.name), "mask": SerializedColumn(name=name)}
            mixins[field.name] = {"__class__": MASKED_COLUMN, **parts}
    entries = {_WIDTH + f.name: str(f.dtype.itemsize) for f in fields if f.dtype.kind == "S"}
    meta = meta | ({MIXINS: mixins} if mixins else {})
    entries[YAML_KEY] = "\n".join(to_yaml([*fields, *masks.values()], meta))
    schema = pa.schema(types, entries)
    # Measurements seldom repeat, and looking for repeats in them is most of a writer's work.
    repeating = [field.name for field in fields if field.dtype.kind != "f"]

    def as_arrow(chunk: list[Cells]) -> pa.Table:
        arrays = [_array(field, *cells) for field, cells in zip(fields, chunk, strict=True)]
        for values, mask in (chunk[index] for index in masks):
            arrays.append(to_arrow(np.zeros(len(values), bool) if mask is None else mask, None))
        return pa.Table.from_arrays(arrays, schema=schema)

    options = {"use_dictionary": repeating, "write_page_checksum": True, "write_batch_size": 2**14}
    with (
        pq.ParquetWriter(stream, schema, **options) as writer,
        in_order(writer.write_table, map(as_arrow, chunks), 1) as written,
    ):
        deque(written, 0)  # Encoding is the slowest step, so it has a thread to itself.


def _array(field: Field, values: np.ndarray, mask: np.ndarray | None) -> pa.Array:
    if field.dtype.kind != "O":
        return to_arrow(values, mask, binary=field.source.kind == "S" and not field.ascii)
    cells = [cell.astype(field.cell) for cell in values]
    return pa.array(cells, pa.list_(pa.from_numpy_dtype(np.dtype(field.cell))))
