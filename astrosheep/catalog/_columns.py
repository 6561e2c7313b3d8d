"""Find a table's columns and metadata by name, in any letter case."""

import re
from collections.abc import Iterable
from typing import Any

from astropy.table import Column, Table

_ELEMENT = re.compile(r"(.+)\[(\d+)\]")


def find_name(names: Iterable[str], *candidates: str) -> str | None:
    """Return the name that matches the first candidate present, in its own case or else any."""
    names = list(names)
    for candidate in candidates:
        if candidate in names:
            return candidate
        matches = [name for name in names if name.strip().lower() == candidate.lower()]
        if len(matches) > 1:
            raise ValueError(
                f"The columns {', '.join(matches)} could each be {candidate!r}. Rename all but one."
            )
        if matches:
            return matches[0]
    return None


def get_column(table: Table, name: str, hint: str = "") -> Column:
    """Return a column, named in any letter case, or raise with the columns that there are.

    A name such as ``MODELMAG[2]`` gives a view of one element of an array column.
    """
    if name in table.columns:
        return table.columns[name]
    found = find_name(table.colnames, name)
    if found is None and (element := _ELEMENT.fullmatch(name)):
        array = get_column(table, element[1], hint)
        if array.ndim != 2 or int(element[2]) >= array.shape[1]:
            raise ValueError(f"Column {element[1]!r} has no element {element[2]}; the first is 0.")
        view = array[:, int(element[2])]
        view.info.name = f"{array.info.name}[{int(element[2])}]"
        return view
    if found is None:
        raise ValueError(
            f"The table has no column {name!r}; it has {list_names(table.colnames)}. {hint}".strip()
        )
    return table[found]


def column_name(table: Table, name: str, hint: str = "") -> str:
    """Return the table's own spelling of a name that `get_column` takes."""
    column = get_column(table, name, hint)  # Its info lives only as long as it is held.
    return column.info.name


def column_of(table: Table, name: str) -> str:
    """Return the name of the column that `get_column` has named, or named an element of."""
    return name if name in table.columns else name.rpartition("[")[0]


def list_names(names: Iterable[str], most: int = 30) -> str:
    """Return names as one line of a message."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more if names else "none"


def find_meta(table: Table, key: str) -> Any:
    """Return a metadata entry named in any letter case, or None."""
    return next((v for k, v in table.meta.items() if str(k).lower() == key.lower()), None)
