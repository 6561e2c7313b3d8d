"""Fill the gaps in a table's photometry."""

import os
from collections.abc import Mapping

import numpy as np
from astropy.table import Column, Table

from ._blocks import for_each_block
from ._keys import Key
from ._models.model import Model
from ._models.ranges import enough_photometry
from ._models.vexas.ensemble import Ensemble
from ._models.vexas.imputer import Imputer, no_imputer
from .catalog._catalogue import Source, as_table
from .catalog._columns import find_name
from .catalog._extending import set_values, with_columns
from .catalog._frames import as_given
from .catalog._new_columns import ColumnSpec
from .catalog._values import as_text
from .photometry._bands import Band
from .photometry._cells import Rows
from .photometry._extinction import Dust
from .photometry._matching import Matcher
from .photometry._plan import ColumnPlan

ImputerLike = Imputer | Model | str | os.PathLike[str]

_BLOCK_ROWS = 2048
_FLAG = ColumnSpec("Whether the value is imputed, not measured", "meta.code", None, "bool")


def impute(
    table: Source,
    model: ImputerLike,
    *,
    columns: Mapping[str, str] | None = None,
    threads: int | None = None,
) -> Table:
    """Fill in missing magnitudes and fluxes with the VEXAS autoencoder.

    Parameters
    ----------
    table : `~astropy.table.Table`, DataFrame or path
        The photometry. It is never changed.
    model : Model, Imputer, str or path-like
        A "vexas" model or an imputer from `~astrosheep.vexas.train_imputer`, or the file of one.
    columns : dict, optional
        Your column for each input with an unusual name, as in `~astrosheep.classify`.
    threads : int, optional
        The default is one for each core.

    Returns
    -------
    `~astropy.table.Table`
        The same rows, with measured values and error columns unchanged. Gaps and upper limits are
        filled in each column's own unit and system, with any extinction that it still includes.
        A band with no column gets one, and ``<column>_imputed`` marks the filled values, which
        the imputer never treats as measurements. Rows with fewer than two bands are unchanged.
        ``meta["AS_NIMP"]`` counts the rows with an imputed value.
    """
    imputer = as_imputer(model)
    given, table = table, as_table(table)
    reader = ColumnPlan.match(table, imputer.inputs, columns)
    names = _band_columns(table, reader)
    if arrays := [name for name in names.values() if name not in table.columns and "[" in name]:
        raise ValueError(f"impute cannot fill array elements such as {arrays[0]}. Split the array.")
    values = read_measured(table, reader)
    gaps = np.isnan(values) & enough_photometry(imputer.inputs, values)

    def fill(rows: slice) -> None:
        values[:, rows] = imputer.fill(values[:, rows])

    for_each_block(fill, len(table), _BLOCK_ROWS, threads)

    result = with_columns(table, [], {}, overwrite=False)
    new = {index: name for index, name in names.items() if index not in reader.found}
    for index, name in new.items():
        unit = imputer.inputs[index].unit if imputer.inputs[index].kind == "flux" else "mag"
        result[name] = Column(np.full(len(table), np.nan, "f4"), unit=unit)
    dust = Dust(matcher := Matcher(result, columns))
    added = {n: Band.of(imputer.inputs[n], name, matcher.names, dust) for n, name in new.items()}
    bands = reader.bands | added
    flags, touched = [], np.zeros(len(table), bool)
    for index, name in names.items():
        band, rows = bands[index], np.flatnonzero(gaps[index])
        cells = Rows.of(table, band.extinction.columns if band.extinction else [])
        numbers = band.as_observed(values[index], cells)[rows]
        possible = np.isfinite(numbers)  # A negative flux has no magnitude.
        gaps[index, rows[~possible]] = False
        set_values(result, name, rows[possible], numbers[possible])
        flags.append(_FLAG.column(f"{name}_imputed", gaps[index]))
        touched |= gaps[index]
    meta = {Key.IMPUTED_ROWS: int(touched.sum())}
    result = with_columns(result, flags, meta, overwrite=True, owned=True)
    return as_given(given, result, [*names.values(), *(flag.name for flag in flags)])


def as_imputer(model: ImputerLike) -> Imputer:
    """Return an imputer given as itself, within a model, or as the file of either."""
    if isinstance(model, Imputer):
        return model
    if isinstance(model, Model) and isinstance(model.estimator, Ensemble):
        return model.estimator.member_set.imputer
    if isinstance(model, str | os.PathLike):
        return Imputer.read(model)
    raise no_imputer(model or "The SDSS model")


def read_measured(table: Table, reader: ColumnPlan) -> np.ndarray:
    """Return a table's input matrix, without the values that `impute` has put in it."""
    values = reader.read(table)
    for index, column in _band_columns(table, reader).items():
        if name := find_name(table.colnames, f"{column}_imputed"):
            values[index, _flagged(table, name)] = np.nan
    return values


def _flagged(table: Table, name: str) -> np.ndarray:
    flags = np.asarray(table[name])
    is_text = flags.dtype.kind in "SUO"  # As CSV keeps a flag.
    no, yes = ("false", "true") if is_text else (0, 1)
    flags = np.strings.lower(as_text(flags)) if is_text else flags
    if not ((flags == no) | (flags == yes)).all():
        raise ValueError(f"Column {name!r} is not a flag from impute. Rename it.")
    return flags == yes


def _band_columns(table: Table, reader: ColumnPlan) -> dict[int, str]:
    """Return the column to fill for each band, except those that the plan has rejected."""
    names = {index: item.name for index, item in enumerate(reader.inputs) if item.kind != "extra"}
    return {
        index: reader.found.get(index, name)
        for index, name in names.items()
        if index in reader.found or not find_name(table.colnames, name)
    }
