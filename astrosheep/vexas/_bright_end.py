"""The saturation corrections and the offsets between surveys of section 6.1."""

import numpy as np
from astropy import units as u
from astropy.table import Table

from .._keys import Key
from ..catalog._catalogue import as_table
from ..catalog._columns import find_name
from ..catalog._extending import set_values, with_columns
from ..catalog._new_columns import ColumnSpec
from ..catalog._values import as_floats
from ..photometry._bands import Magnitude
from ..photometry._inputs import Input
from ..sky._matching import nearest_neighbours
from ..sky._positions import positions
from ._cuts import paper_bands
from ._surveys import MATCH_RADIUS

# The corrected magnitude is 8 + slope * (DES - pivot).
SATURATION = {"g": (1.25, 12.0), "r": (1.25, 12.0), "i": (1.25, 12.0), "z": (1.1, 11.5)}
SATURATED_BELOW = 16.5  # In SkyMapper.
LIGHT_LOST = 1.0  # How much fainter than in SkyMapper a saturated source is in DES, at least.
PANSTARRS_MINUS_SKYMAPPER = {"g": 0.2, "r": 0.2, "i": 0.2, "z": 0.7}

_SATURATED = "saturation_corrected"
_OFFSET = "offset_applied"
_MARKS = {
    _SATURATED: ColumnSpec("Whether a saturated DES band was corrected", "meta.code", None, "bool"),
    _OFFSET: ColumnSpec("Whether griz were moved to another survey's", "meta.code", None, "bool"),
}
_COUNTS = {_SATURATED: Key.SATURATED_ROWS, _OFFSET: Key.OFFSET_ROWS}


def correct_saturation(
    table: Table, skymapper: Table | None = None, *, radius: u.Quantity | str = MATCH_RADIUS
) -> Table:
    """Correct the DES griz magnitudes of sources that SkyMapper shows to be saturated.

    A saturated magnitude m becomes 8 + 1.25 (m - 12) in gri, and 8 + 1.1 (m - 11.5) in z. A band
    is saturated where SkyMapper < 16.5 and SkyMapper < DES - 1. The paper prints DES + 1, which
    we take to be a misprint, since it would change every unsaturated star brighter than 16.5.

    Parameters
    ----------
    table : `~astropy.table.Table`
        DES photometry.
    skymapper : `~astropy.table.Table`, optional
        SkyMapper photometry to match by position, if ``table`` does not have it.
    radius : `~astropy.units.Quantity` or str
        The radius of that match.

    Returns
    -------
    `~astropy.table.Table`
        With the column ``saturation_corrected``. ``meta["AS_NSAT"]`` counts the rows that this
        call changed, and a table that already has the column is left unchanged.
    """
    other = as_table(table if skymapper is None else skymapper)
    des, shallow = _bands(table, "DES"), _bands(other, "SkyMapper")
    index: np.ndarray | slice = slice(-1)
    if skymapper is not None:
        index = nearest_neighbours(positions(table), positions(skymapper), radius)[0]
    changes = {}
    for band, (slope, pivot) in SATURATION.items():
        if band in des and band in shallow:
            deep = _magnitudes(table, des[band])
            true = np.append(_magnitudes(other, shallow[band]), np.nan)[index]
            saturated = (true < SATURATED_BELOW) & (true < deep - LIGHT_LOST)
            changes[des[band].column] = np.where(saturated, 8 + slope * (deep - pivot), np.nan)
    return _changed_once(table, changes, _SATURATED)


def apply_offsets(table: Table, survey: str | None = None) -> Table:
    """Convert Pan-STARRS griz magnitudes to SkyMapper's scale, or the reverse.

    The paper finds Pan-STARRS fainter by 0.2 in gri and by 0.7 in z.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry.
    survey : {"Pan-STARRS", "SkyMapper"}, optional
        The survey whose columns are converted. It is needed only if the table has several.

    Returns
    -------
    `~astropy.table.Table`
        With the column ``offset_applied``. ``meta["AS_NOFFS"]`` counts the rows that this call
        changed, and a table that already has the column is left unchanged.
    """
    changes, signs = {}, {"Pan-STARRS": -1, "SkyMapper": 1}
    for band, item in _bands(table, survey).items():
        if item.survey not in signs:
            raise ValueError(f"The offsets are for {' and '.join(signs)}, not {item.survey}.")
        if band in PANSTARRS_MINUS_SKYMAPPER:
            offset = signs[item.survey] * PANSTARRS_MINUS_SKYMAPPER[band]
            changes[item.column] = _magnitudes(table, item) + offset
    return _changed_once(table, changes, _OFFSET)


def _bands(table: Table, survey: str | None) -> dict[str, Input]:
    return {item.band: item for item in paper_bands(as_table(table), survey) if item.is_optical}


def _magnitudes(table: Table, item: Input) -> np.ndarray:
    values = as_floats(table[item.column])
    valid = Magnitude(item.column).measured(values)
    return np.where(valid, values, np.nan)


def _changed_once(table: Table, changes: dict[str, np.ndarray], mark: str) -> Table:
    """Put in new values, where they are not NaN, unless the table has the step's marker column."""
    if find_name(table.colnames, mark):
        return with_columns(table, [], {_COUNTS[mark]: 0}, overwrite=False)
    touched = np.zeros(len(table), bool)
    for values in changes.values():
        touched |= np.isfinite(values)
    meta = {_COUNTS[mark]: int(touched.sum())}
    result = with_columns(table, [_MARKS[mark].column(mark, touched)], meta, overwrite=False)
    for name, values in changes.items():
        rows = np.isfinite(values)
        set_values(result, name, rows, values[rows])
    return result
