"""Copy a table's rows, all or some, several times quicker than a Table does itself."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn, Table
from astropy.table.column import col_copy

from .._blocks import for_each_block
from ._new_columns import table_of, uninitialised

_FEW_ROWS, _BLOCK_ROWS = 4096, 2**14


def take_rows(table: Table, rows: np.ndarray) -> Table:
    """Return ``table[rows]``, for row numbers that are all in the table."""
    if len(rows) < _FEW_ROWS:
        return table[rows]
    copies = ColumnCopies(table, rows)
    for_each_block(copies.fill, len(rows), _BLOCK_ROWS)
    return table_of(copies.columns, table.meta.copy(), type(table))


class ColumnCopies:
    """Copies of a table's columns, or of some ``rows``, that threads can fill a block at a time.

    Attributes
    ----------
    columns : dict
        The copies by name, which are whole once `fill` has had every row.
    """

    def __init__(self, table: Table, rows: np.ndarray | None = None) -> None:
        self._rows, length = rows, len(table if rows is None else rows)
        self._pairs: list[tuple[np.ndarray, np.ndarray]] = []
        plain = {
            name: np.asarray(column)
            for name, column in table.columns.items()
            if type(column) in (Column, MaskedColumn) and not column.dtype.hasobject
        }
        arrays = self._in_records(plain, length)
        for name in plain.keys() - arrays.keys():
            arrays[name] = uninitialised((length, *plain[name].shape[1:]), plain[name].dtype)
            self._pairs.append((arrays[name], plain[name]))
        self.columns = {name: self._copy(c, arrays.get(name)) for name, c in table.columns.items()}

    def _in_records(self, arrays: Mapping[str, np.ndarray], length: int) -> dict[str, np.ndarray]:
        """Return room for those arrays that are the fields of one array of records, as in FITS.

        Copying the records whole is five times as fast as copying each field.
        """
        fields = {n: a for n, a in arrays.items() if len(a) > 1 and a.strides[0] > a[:1].nbytes}
        if not fields:
            return {}
        addresses = {name: array.ctypes.data for name, array in fields.items()}
        lowest = min(addresses, key=addresses.__getitem__)
        first, offsets = fields[lowest], {n: a - addresses[lowest] for n, a in addresses.items()}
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
        records = np.empty((length, used), np.uint8)
        self._pairs.append((records, original))
        return {
            name: np.ndarray(
                (length, *a.shape[1:]), a.dtype, records, offsets[name], (used, *a.strides[1:])
            )
            for name, a in fields.items()
        }

    def _copy(self, column: Any, values: np.ndarray | None) -> Any:
        """Return a column around the room for its values or, if it has none, its copy."""
        if values is None and self._rows is not None:
            return column[self._rows]
        if values is None:  # Cells that are objects, such as ragged arrays, can be edited too.
            own = copy.deepcopy(column) if isinstance(column, Column) else col_copy(column, False)
            own.info.indices = []
            return own
        details = {key: getattr(column, key) for key in ("name", "unit", "format", "description")}
        meta = copy.deepcopy(column.meta) if column.meta else None
        if not isinstance(column, MaskedColumn):
            return Column(values, meta=meta, copy=False, **details)
        own = MaskedColumn(
            values, mask=False, fill_value=column.fill_value, meta=meta, copy=False, **details
        )
        self._pairs.append((np.ma.getmaskarray(own), np.ma.getmaskarray(column)))
        return own

    def fill(self, block: slice) -> None:
        """Copy some of the rows, counted in the copy."""
        for own, original in self._pairs:
            if self._rows is None:
                own[block] = original[block]
            elif original.flags.c_contiguous:  # Unlike the default mode, "wrap" needs no buffer.
                original.take(self._rows[block], axis=0, out=own[block], mode="wrap")
            else:
                own[block] = original[self._rows[block]]
