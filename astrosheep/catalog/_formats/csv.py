"""Catalogues as separated text: CSV and its relatives, as archives and spreadsheets save them."""

import copy
import itertools
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from astropy import units as u
from astropy.table import Table
from astropy.utils.exceptions import AstropyUserWarning

from ..._blocks import prefetch
from ..._runtime import thread_count
from .._columns import list_names
from . import CHUNK_BYTES, Cells, Wanted, check_size, row_slices
from .arrow import from_arrow, is_text, text_lengths, to_arrow
from .csv_cells import KINDS, first_kind, keep_as_text, may_round, parse
from .csv_header import Header, find_header
from .delimited import Lines, check_quotes, parse_block, read_blocks, tidy_block
from .delimited_writing import write_names, write_rows
from .fields import Capabilities, Field
from .request import Request, read_lines
from .text import TextLengths, to_bytes

CAPABILITIES = Capabilities("b1 i1 u1 i2 u2 i4 u4 i8 u8 f4 f8", array_kinds="biufS", typed=False)
Arrays = dict[str, pa.ChunkedArray]
# How VizieR and SkyServer begin a table, and how VizieR says that it cut one short.
_TABLE_MARK = r"#Table(?:\t(\S*?):?|(\d+))[,;\s]*?\n"
_CUT_SHORT = re.compile(r"#INFO\t.*(QUERY_STATUS=OVERFLOW|truncated result)")


def read(request: Request) -> Iterator[Table]:
    """Yield a table of a file."""
    for reader in readers(request):
        yield from reader.tables()


def read_rows(request: Request, wanted: Wanted) -> tuple[Table, int] | None:
    """Parse only some lines, unless a row may take several."""
    return [reader.some_rows(wanted) for reader in readers(replace(request, whole=True))].pop()


def first_rows(request: Request) -> Table | None:
    """Parse the start of a long file, whose chunks must wait for a pass that settles the types."""
    if request.path.stat().st_size < CHUNK_BYTES // 12:
        return None
    for reader in readers(request):
        return reader.table(reader.typed(next(reader.blocks(small=True)).data))
    return None


def readers(request: Request) -> Iterator["Reader"]:
    """Yield the reader of the wanted table."""
    for name, start in request.choose(_tables(request)):
        with ThreadPoolExecutor(thread_count()) as pool:
            yield Reader(request, name, start, pool)


def _tables(request: Request) -> Iterator[tuple[str, tuple[str, int]]]:
    """Yield the name and first line of each table that has more than comments."""
    name, start, size, is_new = "", 0, 0, True
    with request.open_text() as stream:
        for number, line in enumerate(read_lines(stream)):
            if line.startswith("#"):
                if (mark := re.match(_TABLE_MARK, line)) and _table_name(mark) != name:
                    name, start, size, is_new = _table_name(mark), number, 0, True
                elif _CUT_SHORT.match(line):
                    request.warn(
                        f"may have been cut short. Its service reported: {line[6:].strip()}"
                    )
            elif is_new and line.strip():
                is_new = False
                yield name, (name, start)
                if not name:  # Only files that mark their first table have others.
                    return
            if is_new:
                check_size("header", size := size + len(line))
    if is_new and not name:
        yield name, (name, start)


def _table_name(mark: re.Match[str]) -> str:
    return mark[1] or f"Table{mark[2] or ''}"


class Reader:
    """One table of a file. A first pass settles each column's type and width."""

    def __init__(self, request: Request, name: str, start: int, pool: ThreadPoolExecutor) -> None:
        self._request, self._name = request, name
        self._map: Callable[..., Iterator[Any]] = pool.map
        with request.open_text() as stream:
            lines = itertools.islice(read_lines(stream), start, None)
            self.header: Header = find_header(request, lines, start)
        self._first_row = start + self.header.lines
        names = list(filter(request.wants, self.header.names))
        self._kinds = {n: {"text"} if n in self.header.text else set(KINDS) for n in names}
        self._text: dict[str, TextLengths] = {}  # Kept only while chunks are measured.
        self._unmeasured: set[str] = set()  # Columns that Arrow has parsed as numbers.
        self._irregular: set[str] = set()  # Those whose numbers it cannot parse as they stand.
        self._expected: dict[str, pa.DataType] = {}

    def tables(self) -> Iterator[Table]:
        """Yield the table, whole or in chunks."""
        whole, history = self._request.whole, []
        held: list[Arrays] = []
        measured = self._text = {} if whole else {name: TextLengths() for name in self._kinds}
        for arrays in self._typed_blocks(warn=True):
            held = [*held, arrays] if whole else [arrays]
            history.append({name: first_kind(kinds) for name, kinds in self._kinds.items()})
        self._kinds = {name: {kind} for name, kind in history[-1].items()}
        if not whole and any(history[-1][name] == "text" for name in self._unmeasured):
            measured = self._text = {name: TextLengths() for name in self._kinds}
            deque(self._typed_blocks(), 0)
        self._text = {}
        blocks: Iterable[Arrays] = held
        if len(held) < len(history) or history[0] != history[-1]:
            held.clear()
            blocks = self._typed_blocks()
        if whole:
            parts = zip(*(arrays.values() for arrays in blocks), strict=True)
            joined = [pa.chunked_array([c for a in p for c in a.chunks], p[0].type) for p in parts]
            blocks = [dict(zip(self._kinds, joined, strict=True))]
        for arrays in blocks:
            yield from self._slices(arrays, measured)

    def _typed_blocks(self, *, warn: bool = False) -> Iterator[Arrays]:
        return (self.typed(block.data) for block in self.blocks(warn=warn))

    def some_rows(self, wanted: Wanted) -> tuple[Table, int] | None:
        """Do `read_rows`."""
        lines, total = dict[int, bytes](), 0
        with prefetch(self.blocks(warn=True, small=True)) as blocks:
            for block in blocks:
                if block.has_open_quote:
                    return None
                data, ends = block.data, block.ends
                start, total = total, total + len(ends) - 1
                rows = wanted(start, total, total)
                places = map(slice, ends[rows - start].tolist(), ends[rows - start + 1].tolist())
                lines.update(zip(rows.tolist(), map(data.__getitem__, places), strict=True))
        chosen = map(lines.__getitem__, wanted(0, total, total).tolist())
        return self.table(self.typed(b"".join([*chosen, b"\n"]))), total

    def for_one_block(self, sample: Table) -> "Reader":
        """Return a reader that keeps to its caller's thread, and needs no cell's own text.

        It tries a sample's types of numbers first.
        """
        reader = copy.copy(self)
        numeric = (column for column in sample.itercols() if column.dtype.kind in "iuf")
        reader._expected = {column.name: pa.from_numpy_dtype(column.dtype) for column in numeric}
        reader._kinds, reader._map = dict(self._kinds), map
        reader.header = replace(self.header, unnamed=set())
        return reader

    def blocks(self, *, warn: bool = False, small: bool = False) -> Iterator[Lines]:
        """Yield rows and nothing else."""
        header, number = self.header, self._first_row + 1
        with self._request.open_text() as stream:
            for _ in range(self._first_row):
                stream.readline()
            for block in read_blocks(stream, small=small):
                text, end = block.data.decode() if b"#" in block.data else "", None
                if self._name:
                    marks = re.finditer(f"\n{_TABLE_MARK}", text)
                    end = next((m.start() + 1 for m in marks if _table_name(m) != self._name), None)
                lines, text = (Lines.of(text[:end]), text[:end]) if end else (block, text)
                if (
                    warn
                    and header.doubtful
                    and (row := re.search(f"\n({header.doubtful})\n", text))
                ):
                    self._request.warn(f"has rows that are commented out, such as {row[1][:60]!r}")
                    warn = False
                check_quotes(lines, header.separator, len(header.names), number)
                number += len(lines.ends) - 1
                yield tidy_block(lines, header.separator, header.not_rows, header.odd_starts)
                if end:
                    return

    def _parse(self, data: bytes) -> pa.Table:
        """Return a block as strings, but for the columns that are known to hold plain numbers."""
        types = dict.fromkeys(self._kinds, pa.string())
        for name, kinds in self._kinds.items():
            is_number = kinds in ({"float64", "text"}, {"float64"}, {"int64"}, {"uint64"})
            if is_number and name not in self._irregular:
                types[name] = pa.type_for_alias(first_kind(kinds))
        types |= {
            name: kind for name, kind in self._expected.items() if name not in self._irregular
        }
        try:
            names, separator = self.header.names, self.header.separator
            block = parse_block(data, names, types, separator, threaded=self._map is not map)
        except pa.ArrowInvalid as error:
            if not (column := re.match(r"In CSV column #(\d+)", str(error))):
                raise
            irregular = {self.header.names[int(column[1])]}
        else:
            floats = [n for n in types if types[n] == pa.float64() and "text" in self._kinds[n]]
            floats = [name for name in floats if name not in self._expected]
            if not (irregular := {name for name in floats if may_round(block[name])}):
                self._unmeasured.update(floats)
                return block
        # A few columns with words for missing are common, and many mean that all may have them.
        self._irregular |= irregular if len(self._irregular) < 3 else set(types)
        return self._parse(data)

    def typed(self, data: bytes) -> Arrays:
        """Return each column of a block as the first type that holds it and the blocks before."""
        block, decimal_comma = self._parse(data), self.header.decimal_comma

        def convert(name: str) -> pa.ChunkedArray:
            if not is_text((cells := block[name]).type):
                return cells
            array, kinds = parse(cells, self._kinds[name], decimal_comma=decimal_comma)
            self._kinds[name] = self._kinds[name] & kinds
            if name in self._text:
                self._text[name].add(text_lengths(array if is_text(array.type) else cells))
            return array

        return dict(zip(self._kinds, self._map(convert, self._kinds), strict=True))

    def _slices(self, arrays: Arrays, text: dict[str, TextLengths]) -> Iterator[Table]:
        """Yield columns as tables, in as many pieces as their padded text needs."""
        text_bytes = sum(text[name].cell_bytes for name in text if is_text(arrays[name].type))
        length = max(map(len, arrays.values()), default=0)
        for rows in row_slices(length, text_bytes, whole=self._request.whole):
            yield self.table({name: array[rows] for name, array in arrays.items()}, text)

    def table(self, arrays: Arrays, text: dict[str, TextLengths] | None = None) -> Table:
        """Return typed columns as a table, without those that have neither a name nor a value."""
        unnamed = self.header.unnamed
        names = [name for name in arrays if name not in unnamed or "empty" not in self._kinds[name]]
        cells = self._map(_cells, map(arrays.get, names), map((text or {}).get, names))
        return self.header.metadata.table(dict(zip(names, cells, strict=True)))


def _cells(array: pa.ChunkedArray, text: TextLengths | None) -> Cells:
    values, mask = from_arrow(array, text)
    return values, np.isnan(values) if values.dtype.kind == "f" else mask


def write(
    fields: list[Field],
    meta: dict[Any, Any],
    chunks: Iterable[list[Cells]],
    stream: BinaryIO,
    separator: str = ",",
) -> None:
    """Write names and rows, with a column for each element of an array, and no metadata."""
    elements = [(n, index) for n, field in enumerate(fields) for index in np.ndindex(field.shape)]
    names = [fields[n].name + "".join(f"[{i}]" for i in index) for n, index in elements]
    if lost := [f"{f.name} ({f.column.unit})" for f in fields if _matters(f.column.unit)]:
        warnings.warn(
            f"CSV has no place for units, so {list_names(lost)} may be misread later. "
            "Write ECSV, FITS, Parquet or VOTable to keep them.",
            AstropyUserWarning,
            stacklevel=2,
        )
    write_header(stream, names, separator)
    for chunk in chunks:
        parts = ([None if a is None else a[:, *index] for a in chunk[n]] for n, index in elements)
        arrays = list(itertools.starmap(to_arrow, parts))
        write_rows(stream, [keep_as_text(a) if is_text(a.type) else a for a in arrays], separator)


def _matters(unit: Any) -> bool:
    """Return whether a flux, magnitude or position would be taken for another without its unit."""
    if isinstance(unit, u.MagUnit):
        return unit.physical_unit.is_equivalent(u.Jy)
    is_flux = isinstance(unit, u.UnitBase) and unit.is_equivalent(u.Jy)
    return is_flux or (unit is not None and unit in (u.rad, u.hourangle))


def write_header(stream: BinaryIO, names: list[str], separator: str) -> None:
    """Write the line of names, none of which a spreadsheet would run."""
    guarded = keep_as_text(to_arrow(to_bytes(np.array(names)), None))
    write_names(stream, guarded.to_pylist(), separator)
