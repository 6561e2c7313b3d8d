"""Make new columns, and tables of them, without a needless copy."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn, Table
from numpy.typing import DTypeLike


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


def uninitialised(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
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
