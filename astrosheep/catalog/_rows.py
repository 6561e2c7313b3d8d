"""Copy some of a table's rows, quicker than a Table's own indexing where there are many."""

from collections.abc import Callable
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from .._blocks import for_each_block
from ._columns import table_of, unset

_FEW_ROWS, _BLOCK_ROWS = 4096, 2**14


def take_rows(table: Table, rows: np.ndarray) -> Table:
    """Return ``table[rows]``, for row numbers that are all in the table."""
    if len(rows) < _FEW_ROWS:
        return table[rows]
    copies: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def to_fill(values: np.ndarray) -> np.ndarray:
        if id(values) not in copies:
            copies[id(values)] = values, unset((len(rows), *values.shape[1:]), values.dtype)
        return copies[id(values)][1]

    def fill(block: slice) -> None:
        for values, out in copies.values():
            # Unlike the default mode, "wrap" needs no buffer.
            _plain(values).take(rows[block], axis=0, out=_plain(out)[block], mode="wrap")

    columns = {name: _new_column(column, rows, to_fill) for name, column in table.columns.items()}
    for_each_block(fill, len(rows), _BLOCK_ROWS)
    return table_of(columns, table.meta.copy(), type(table))


def _new_column(column: Any, rows: np.ndarray, to_fill: Callable[[np.ndarray], np.ndarray]) -> Any:
    """Return a column's rows, in an array that ``to_fill`` will fill if that is the quicker way."""
    if type(column) not in (Column, MaskedColumn) or column.dtype.hasobject:
        return column[rows]
    values = np.asarray(column)
    if values.flags.c_contiguous:
        data = to_fill(values)
    elif (records := _records_of(values)) is not None:
        # Astropy's columns from FITS are fields of records, which are far quicker to copy whole.
        offset = values.ctypes.data - records.ctypes.data
        data = np.ndarray(len(rows), values.dtype, to_fill(records), offset, values.strides)
    else:
        return column[rows]
    if type(column) is MaskedColumn:
        mask = np.ma.getmaskarray(column)[rows]
        data = np.ma.MaskedArray(data, mask, fill_value=column.fill_value)
    return column.copy(data=data, copy_data=False)


def _records_of(values: np.ndarray) -> np.ndarray | None:
    """Return the array of records that some values are one whole field of, if there is one."""
    base, found = values.base, None
    while isinstance(base, np.ndarray):
        if base.dtype.names and not base.dtype.hasobject and base.shape == values.shape:
            offset = values.ctypes.data - base.ctypes.data
            if base.strides == values.strides == (base.itemsize,) and 0 <= offset < base.itemsize:
                found = base
        base = base.base
    return found


def _plain(values: np.ndarray) -> np.ndarray:
    """Return records as strings of bytes, which NumPy copies without a look at their fields."""
    return np.asarray(values).view(f"V{values.itemsize}") if values.dtype.names else values
