"""Correct a table's own columns for Galactic extinction."""

from collections.abc import Mapping

import numpy as np
from astropy.table import Table

from .._keys import Key
from ..catalog._catalogue import Source, as_table
from ..catalog._columns import column_name, column_of, get_column, list_names
from ..catalog._frames import as_given
from ..catalog._new_columns import ColumnSpec
from ._bands import Band, Flux
from ._cells import Rows
from ._extinction import MARK_COLUMN, Dust, is_dereddened
from ._inputs import Input
from ._matching import Matcher
from ._recognition import preset_matches

_MARK = ColumnSpec("1 if corrected for extinction, 0 if that is unknown", "meta.code", "1d", "i2")


def deredden(
    table: Source, *, ebv: str | None = None, coefficients: Mapping[str, float] | None = None
) -> Table:
    """Correct a table's photometry for Galactic extinction.

    `~astrosheep.classify` and `~astrosheep.train` do this automatically, on a copy.

    Parameters
    ----------
    table : `~astropy.table.Table`, DataFrame or path
        Photometry, with unscaled SFD98 E(B-V) or SDSS's ``extinction_*`` columns.
    ebv : str, optional
        The E(B-V) column, if it has none of the usual names.
    coefficients : dict, optional
        A / E(B-V) for further columns of magnitudes, by name.

    Returns
    -------
    `~astropy.table.Table`
        A corrected copy. ``meta["AS_DERED"]`` and the column ``dereddened`` record the
        correction, and ``meta["AS_NDRED"]`` counts the rows that this call changed. A
        table that has either record is returned unchanged.
    """
    given, table = table, as_table(table)
    result = table.copy()
    result.meta[Key.DEREDDENED_ROWS] = 0
    if is_dereddened(table):
        return as_given(given, result)
    matcher = Matcher(table, {"ebv": ebv} if ebv else None)
    bands = _preset_bands(matcher, dust := Dust(matcher))
    for name, coefficient in (coefficients or {}).items():
        name = column_name(table, name)
        item = Input(name, extinction=coefficient, unit="nanomaggy", column=name)
        bands[name] = Band.of(item, name, matcher.names, dust)
    dusty = [band for band in bands.values() if band.extinction]
    if not bands or any(band.extinction and not band.extinction.column for band in dusty):
        raise ValueError(
            f"deredden needs known bands and their extinction, and the table has "
            f"{list_names(table.colnames)}. Name E(B-V) with ebv= and bands with coefficients=."
        )

    changed, done = np.zeros(len(table), bool), dict[str, None]()
    for band in dusty:
        changed |= _correct(result, band, Rows.of(table, band.columns), done)
    result[MARK_COLUMN] = _MARK.column(MARK_COLUMN, changed)
    source = " and ".join(dust.reddening.columns) if dust.reddening else "the survey"
    result.meta[Key.DEREDDENED] = f"from {source}: {' '.join(band.column for band in dusty)}"
    result.meta[Key.DEREDDENED_ROWS] = int(changed.sum())
    return as_given(given, result, [column_of(table, name) for name in done])


def _preset_bands(matcher: Matcher, dust: Dust) -> dict[str, Band]:
    """Return the presets' bands, and also the observed columns that corrected ones hide."""
    bands: dict[str, Band] = {
        item.column: Band.of(item, item.column, matcher.names, dust, match)
        for item, match in preset_matches(matcher).items()
        if item.kind != "extra"
    }
    hiding = {column for column, match in matcher.owners.items() if match.candidate.is_corrected}
    table = matcher.names.table
    if hiding & {*table.colnames} and (rest := [n for n in table.colnames if n not in hiding]):
        return _preset_bands(Matcher(Table(table.columns[tuple(rest)], copy=False)), dust) | bands
    return bands


def _correct(table: Table, band: Band, cells: Rows, done: dict[str, None]) -> np.ndarray:
    """Correct one band in place, with its flux's errors, and return the rows changed."""
    with np.errstate(all="ignore"):
        known = band.extinction and band.extinction.read(cells)
        extinction = np.asarray(known, float).round(6)  # Without float32's last digits.
        rows = band.measured(cells.numbers(band.column)) & (extinction != 0)
    brightening = 10 ** (0.4 * extinction)
    changes: dict[str, tuple[np.ndarray | float, np.ndarray | float]]
    changes = {band.column: (brightening, 0) if isinstance(band, Flux) else (1, -extinction)}
    if isinstance(band, Flux) and band.weight:
        changes[band.weight] = brightening**-2, 0
    if band.noise and band.noise.form == "flux":
        changes[band.noise.column] = brightening, 0
    for name, (factor, shift) in changes.items():
        if name in done:  # Two families may share their weights.
            continue
        if table[whole := column_of(table, name)].dtype.kind != "f":
            table[whole] = table[whole].astype(float)
        values = np.asarray(get_column(table, name))
        values[rows], done[name] = (values * factor + shift)[rows], None
    return rows
