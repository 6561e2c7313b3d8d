"""Find and read a table's spectroscopic redshifts."""

import contextlib

import numpy as np
from astropy.table import Table

from .._schema.classes import STAR
from ..catalog._columns import column_name
from ..catalog._values import as_floats
from ._names import Names, are_redshifts, measured_values
from .surveys import REDSHIFT_NAMES

# Stars' redshifts can be slightly negative. Beyond these, a value marks a failed fit.
REDSHIFT_LIMITS = (-0.1, 9.9)


def find_redshift(table: Table, name: str | None = "redshift") -> str | None:
    """Return the spectroscopic redshift's column; the default name also finds the usual others."""
    if name is None:
        return None
    if name == "redshift":
        names = Names(table)
        column = names.find(REDSHIFT_NAMES) or _redshift_called_z(names)
    else:
        column = column_name(table, name)
    values = measured_values(table, column) if column else np.empty(0)
    if (values > 0).any() and not are_redshifts(values):
        raise ValueError(
            f"Column {column!r} cannot be the redshift: its median is "
            f"{np.median(values[values > 0]):.4g}. Is it a magnitude or a velocity?"
        )
    return column


def _redshift_called_z(names: Names) -> str | None:
    columns = []
    for name in names.columns_named("z"):
        with contextlib.suppress(ValueError):  # It may hold words.
            columns += [name] if are_redshifts(measured_values(names.table, name)) else []
    return names.one_of(columns, "z") if columns else None


def read_redshifts(table: Table, name: str | None, classes: np.ndarray | None = None) -> np.ndarray:
    """Return a column of spectroscopic redshifts, with NaN for those that are not known.

    Given the true classes, 0 is a marker for any source but a star.
    """
    if name is None:
        return np.full(len(table), np.nan)
    values = as_floats(table[name])
    if classes is not None:
        values[(values == 0) & (classes != STAR)] = np.nan
    return np.where((values > REDSHIFT_LIMITS[0]) & (values < REDSHIFT_LIMITS[1]), values, np.nan)
