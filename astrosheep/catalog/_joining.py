"""Check that tables are parts of one catalogue, and join them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn, Table, vstack

from .._keys import Key
from ._columns import list_names
from ._formats.promotion import concatenate
from ._new_columns import table_of
from ._values import values_and_mask

_RESULT_KEYS = (Key.MODEL, Key.METHOD, Key.PRIOR, Key.POPULATION, Key.TERMS)


class PartCheck:
    """Compares each part of a catalogue with the first. One with no rows is not compared."""

    def __init__(self) -> None:
        self._first: tuple[Path | str, dict[str, Any], dict[str, str]] | None = None

    def __call__(self, table: Table, name: Path | str) -> Table:
        """Return a part in the first one's order of columns, or raise if the two differ."""
        if not len(table):
            return table
        units = {n: getattr(column, "unit", None) for n, column in table.columns.items()}
        record = _record(table)
        first, first_units, first_record = self._first = self._first or (name, units, record)
        if units != first_units:
            odd = [n for n in first_units | units if units.get(n, 0) != first_units.get(n, 0)]
            raise ValueError(
                f"{first} and {name} are not parts of one catalogue: {list_names(odd)} must be "
                "in both, with the same units. Leave one of them out, or make them alike."
            )
        if (Key.SELECTED in record) != (Key.SELECTED in first_record) and record and first_record:
            raise ValueError(
                f"One of {first} and {name} is a selected sample, whose rows may be in the other "
                "and would count twice. Keep samples apart from whole results."
            )
        # In memory, the first chunk alone may carry the metadata.
        if record != first_record and (record or isinstance(name, Path)):
            odd = [key for key in first_record | record if record.get(key) != first_record.get(key)]
            raise ValueError(
                f"{first} and {name} cannot be combined, because they differ in {list_names(odd)}. "
                "Classify them with one model, population and prior, or read each by itself."
            )
        if list(units) == list(first_units):
            return table
        return type(table)([table[n] for n in first_units], meta=table.meta, copy=False)


def _record(table: Table) -> dict[str, str]:
    """Return what the parts of one result have in common."""
    meta = {str(key).upper(): str(value) for key, value in table.meta.items()}
    record = {key: value for key, value in meta.items() if key.endswith(_RESULT_KEYS)}
    for key, value in meta.items():
        if key.endswith(Key.PRIOR_ORIGIN) and value == "estimated":  # Each part has its own mix.
            record[key.replace(Key.PRIOR_ORIGIN, Key.PRIOR)] = value
        elif key.endswith(Key.SELECTED):
            record[Key.SELECTED] = "yes"
    return record


def join(tables: Iterable[Table]) -> Table:
    """Return one or more tables as one, with the first one's metadata and no integer rounded.

    A single table is returned as it is. Tables with no rows are left out.
    """
    tables = list(tables)
    first, *rest = tables = [table for table in tables if len(table)] or tables[:1]
    if not rest:
        return first
    columns = {name: _joined([table[name] for table in tables]) for name in first.colnames}
    return table_of(columns, first.meta.copy(), type(first))


def _joined(parts: list[Any]) -> Any:
    first, name = parts[0], parts[0].info.name
    if not all(isinstance(part, Column) for part in parts):  # Times, coordinates or quantities.
        pieces = [Table([part], copy=False) for part in parts]
        return vstack(pieces, metadata_conflicts="silent")[name]
    try:
        values, mask = concatenate(list(map(values_and_mask, parts)))
    except ValueError as error:
        raise ValueError(f"Column {name!r} differs from one part to another: {error}") from None
    same_kind = (values.dtype.kind in "SUO") == (first.dtype.kind in "SUO")
    details = {key: getattr(first, key) for key in ("name", "unit", "description", "meta")}
    details |= {"format": first.format if same_kind else None, "copy": False}
    masked = [part for part in parts if isinstance(part, MaskedColumn)]
    if not masked:
        return Column(values, **details)
    fill = masked[0].fill_value if np.can_cast(masked[0].dtype, values.dtype, "equiv") else None
    return MaskedColumn(values, mask=mask, fill_value=fill, **details)
