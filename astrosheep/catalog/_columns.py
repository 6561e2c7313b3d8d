"""Find a table's columns, take their values, and describe new ones."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn, Table
from numpy.typing import DTypeLike

from ._missing import MISSING_MARKERS as MISSING_MARKERS
from ._missing import is_missing_word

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


def unset(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Do `numpy.empty`, which for text would first clear every byte."""
    return np.ndarray(shape, dtype, np.empty(math.prod(shape) * np.dtype(dtype).itemsize, "u1"))


def table_of(columns: Mapping[str, Any], meta: Any, kind: type[Table] = Table) -> Table:
    """Return a table of new columns, which have their names and one length, and are not copied."""
    if kind is not Table or not all(isinstance(column, Column) for column in columns.values()):
        return kind(list(columns.values()), names=list(columns), meta=meta, copy=False)
    table = Table(meta=meta, copy=False)
    for name, column in columns.items():  # Table's own way would make each column again.
        table.columns[name], column.parent_table = column, table
    return table


def find_meta(table: Table, key: str) -> Any:
    """Return a metadata entry named in any letter case, or None."""
    return next((v for k, v in table.meta.items() if str(k).lower() == key.lower()), None)


def values_and_mask(column: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Return a column's plain values and its mask (None if it has none), without copying."""
    mask = getattr(column, "mask", False)
    values = np.asarray(getattr(column, "unmasked", column))
    return values, np.asarray(mask) if mask is not False and np.ndim(mask) else None


def numbers_and_mask(column: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Return `values_and_mask` for a column that must hold one number a row."""
    values, mask = _one_a_row(column)
    if values.ndim == 1 and values.dtype.kind in "biuf":
        return values, mask
    name = getattr(getattr(column, "info", None), "name", None)
    if values.ndim != 1:
        raise ValueError(f"Column {name!r} has shape {values.shape}, not one number a row.")
    words = as_text(column)
    words = np.where(is_missing_word(words), "nan", words)
    try:
        return words.astype(float), None
    except ValueError as error:
        has_comma = re.search(r"'[-+]?\d+,\d+'", str(error))
        hint = " If the comma is a decimal comma, replace it with a point." if has_comma else ""
        raise ValueError(
            f"Column {name!r} must hold numbers, but has text: {error}.{hint}"
        ) from None


def _one_a_row(column: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Return `values_and_mask`, with arrays of one element, as CasJobs saves, made single."""
    values, mask = values_and_mask(column)
    if values.shape[1:] != (1,):
        return values, mask
    return values[:, 0], None if mask is None else mask[:, 0]


def as_floats(column: Any, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Return a native-order copy of a numeric column, with NaN where it is masked."""
    values, mask = numbers_and_mask(column)
    values = values.astype(dtype)
    if mask is not None:
        values[mask] = np.nan
    return values


def as_text(column: Any) -> np.ndarray:
    """Return a column as stripped strings, empty where it is masked."""
    values, mask = _one_a_row(column)
    words = np.strings.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values
    words = np.strings.strip(words.astype(str))
    return words if mask is None else np.where(mask, "", words)


@dataclass(frozen=True)
class ColumnSpec:
    """How a column that astrosheep adds is typed, described and shown."""

    description: str
    ucd: str
    format: str | None = ".4f"
    dtype: str = "f4"
    unit: str | None = None

    def column(self, name: str, values: np.ndarray, mask: np.ndarray | None = None) -> Column:
        """Wrap values, without copying those of the right type."""
        details = {
            "data": np.asarray(values, self.dtype),
            "name": name,
            "description": self.description,
            "format": self.format,
            "unit": self.unit,
            "meta": {"ucd": self.ucd},
            "copy": False,
        }
        return Column(**details) if mask is None else MaskedColumn(mask=mask, **details)
