"""Make a new table of a user's columns and further ones, which shares no memory with theirs."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn, Table
from astropy.table.column import col_copy

from ._columns import list_names, table_of, unset


def clashing_names(table: Table, names: Iterable[str], *, overwrite: bool) -> list[str]:
    """Return the columns that new ones would replace, and raise unless that is allowed."""
    new = {name.lower() for name in names}
    clashes = [name for name in table.colnames if name.lower() in new]
    if clashes and not overwrite:
        raise ValueError(
            f"The table already has {list_names(clashes)}. Name the new columns apart with "
            "prefix= (--prefix), or replace the old ones with overwrite=True (--overwrite)."
        )
    return clashes


class ColumnCopies:
    """Copies of a table's columns that are filled in blocks of rows, so threads can share the work.

    Attributes
    ----------
    columns : dict
        The copies by name, which are whole once `fill` has had every row.
    """

    def __init__(self, table: Table) -> None:
        plain = {
            name: np.asarray(column)
            for name, column in table.columns.items()
            if type(column) in (Column, MaskedColumn) and not column.dtype.hasobject
        }
        self._pairs: list[tuple[np.ndarray, np.ndarray]] = []
        arrays = self._in_records(plain)
        for name in plain.keys() - arrays.keys():
            arrays[name] = unset(plain[name].shape, plain[name].dtype)
            self._pairs.append((arrays[name], plain[name]))
        self.columns = {
            name: _with_values(column, arrays[name]) if name in arrays else _deep_copy(column)
            for name, column in table.columns.items()
        }

    def _in_records(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return room for those arrays that are the fields of one array of records, as in FITS.

        Copying the records whole is several times faster than copying each field.
        """
        fields = {n: a for n, a in arrays.items() if len(a) > 1 and a.strides[0] > a[:1].nbytes}
        if not fields:
            return {}
        starts = {name: array.ctypes.data for name, array in fields.items()}
        first = fields[min(starts, key=starts.__getitem__)]
        offsets = {name: start - first.ctypes.data for name, start in starts.items()}
        width = first.strides[0]
        fields = {
            name: array
            for name, array in fields.items()
            if array.strides[0] == width
            and array[:1].flags.c_contiguous
            and offsets[name] + array[:1].nbytes <= width
        }
        if 2 * sum(array[:1].nbytes for array in fields.values()) < width:
            return {}
        # The last record is read no further than its last field.
        used = max(offsets[name] + array[:1].nbytes for name, array in fields.items())
        start = first[:1].reshape(-1).view(np.uint8)
        original = np.lib.stride_tricks.as_strided(start, (len(first), used), (width, 1))
        records = np.empty(original.shape, np.uint8)
        self._pairs.append((records, original))
        return {
            name: np.ndarray(a.shape, a.dtype, records, offsets[name], (used, *a.strides[1:]))
            for name, a in fields.items()
        }

    def fill(self, rows: slice) -> None:
        """Copy some rows."""
        for own, original in self._pairs:
            own[rows] = original[rows]


def _with_values(column: Column, values: np.ndarray) -> Column:
    details = {key: getattr(column, key) for key in ("name", "unit", "format", "description")}
    if isinstance(column, MaskedColumn):
        details |= {"mask": np.ma.getmaskarray(column).copy(), "fill_value": column.fill_value}
    meta = copy.deepcopy(column.meta) if column.meta else None
    return type(column)(values, meta=meta, copy=False, **details)


def _deep_copy(column: Any) -> Any:
    # Cells that are objects, such as ragged arrays, can be edited in place too.
    return copy.deepcopy(column) if isinstance(column, Column) else col_copy(column, False)


def with_columns(
    table: Table,
    columns: Iterable[Column],
    meta: Mapping[str, Any],
    *,
    overwrite: bool,
    without: Iterable[str] = (),
    owned: bool = False,
    copies: ColumnCopies | None = None,
) -> Table:
    """Return a copy of a table with further columns and metadata, and ``without`` others.

    An entry of None in ``meta`` only removes an old one. A table is not copied if it is ``owned``,
    and so held by no user, or if its ``copies`` are filled already.
    """
    added = {column.name: column for column in columns}
    replaced = {*clashing_names(table, added, overwrite=overwrite), *without}
    if not (owned or copies):
        (copies := ColumnCopies(table)).fill(slice(None))
    own = copies.columns if copies else table.columns
    every = {name: column for name, column in own.items() if name not in replaced} | added
    return table_of(every, updated_meta(table, meta), type(table))


def updated_meta(table: Table, entries: Mapping[str, Any]) -> dict[Any, Any]:
    """Return a copy of a table's metadata with some entries, of which None only removes one."""
    kept = {k: v for k, v in table.meta.items() if str(k).upper() not in entries}
    return copy.deepcopy(kept) | {k: v for k, v in entries.items() if v is not None}
