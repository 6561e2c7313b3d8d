"""Make a new table of a user's columns and further ones, which shares no memory with theirs."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from astropy.table import Column, Table

from ._columns import list_names, table_of
from ._rows import ColumnCopies as ColumnCopies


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
