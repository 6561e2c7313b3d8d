"""Add or change columns in a copy of a user's table, and leave theirs alone."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from ._columns import list_names
from ._new_columns import table_of
from ._rows import ColumnCopies
from ._values import as_floats, values_and_mask


def clashing_names(table: Table, names: Iterable[str], *, overwrite: bool) -> list[str]:
    """Return the columns that new ones would replace, and raise unless that is allowed."""
    new = {name.lower() for name in names}
    clashes = [name for name in table.colnames if name.lower() in new]
    if clashes and not overwrite:
        raise ValueError(
            f"The table already has {list_names(clashes)}. Rename the new columns with "
            "prefix= (--prefix), or replace the old ones with overwrite=True (--overwrite)."
        )
    return clashes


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
    result = table_of(every, updated_meta(table, meta), type(table))
    indices = {
        tuple(column.info.name for column in index.columns): index for index in table.indices
    }
    for names in sorted(indices, key=lambda names: names != table.primary_key):
        if replaced.isdisjoint(names):
            engine = indices[names].data
            result.add_index(names, type(engine), unique=getattr(engine, "unique", False))
    return result


def updated_meta(table: Table, entries: Mapping[str, Any]) -> dict[Any, Any]:
    """Return a copy of a table's metadata with some entries, of which None only removes one."""
    kept = {k: v for k, v in table.meta.items() if str(k).upper() not in entries}
    return copy.deepcopy(kept) | {k: v for k, v in entries.items() if v is not None}


def set_values(table: Table, name: str, rows: np.ndarray, values: np.ndarray | float) -> None:
    """Replace a column with a copy that has new, unmasked values in some rows."""
    column = table[name]
    if column.dtype.kind == "f":
        column = column.copy()
    else:  # Text, or the integers that a column of markers alone is read as.
        details = {key: getattr(column.info, key) for key in ("unit", "description", "meta")}
        column = MaskedColumn(np.ma.masked_invalid(as_floats(column)), **details)
    numbers, mask = values_and_mask(column)
    numbers[rows] = values
    if mask is not None:
        mask[rows] = False
    column.info.indices = []  # An index of the old values would be wrong.
    place = table.colnames.index(name)
    table.remove_column(name)
    table.add_column(column, place, name, copy=False)
