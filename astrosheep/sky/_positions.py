"""Read a table's sky positions, however they are written, as ICRS degrees."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from astropy import units as u
from astropy.table import Table

from .._schema.terms import COORDINATES, Read
from ..catalog._columns import get_column
from ..catalog._missing import MISSING_MARKERS, MISSING_WORDS
from ..catalog._positions import angle_unit, position_names
from ..catalog._values import as_floats, as_text, values_and_mask
from ._quantities import is_single, row_reader, unit_scale

# Those that convert to ICRS with no observer's place or time.
_FRAMES = ("icrs", "fk5", "fk4", "galactic", "supergalactic", "barycentricmeanecliptic")
_SEXAGESIMAL = re.compile(
    r"([-+\N{MINUS SIGN}]?)\s*(\d+)\s*([:hd°\s])\s*(\d+\.?\d*)"
    r"(?:\s*[:m'\N{PRIME}\s]\s*(\d+\.?\d*))?\s*[ms'\"\N{PRIME}\N{DOUBLE PRIME}]*"
)


def parse_angle(angle: Any, name: str = "radius") -> u.Quantity:
    """Return a positive angle in degrees.

    Parameters
    ----------
    angle : `~astropy.units.Quantity` or str
        An angle with its unit, such as ``1.5 * u.arcsec``, ``"1.5arcsec"`` or ``"2 arcmin"``.
        A bare number is refused, since tools differ on whether it means degrees or arcseconds.
    name : str, optional
        What to call the angle in an error.

    Returns
    -------
    `~astropy.units.Quantity`
    """
    from astropy.coordinates import Angle

    try:
        degrees = Angle(angle).degree
    except (ValueError, TypeError, u.UnitsError):
        raise ValueError(
            f"The {name} must be an angle with a unit, such as '1.5arcsec', '2arcmin' or "
            f"'0.5deg', not {angle!r}."
        ) from None
    if np.ndim(degrees) or not 0 < degrees <= 180:
        raise ValueError(f"The {name} must be one angle above 0 and up to 180 deg, not {angle}.")
    return float(degrees) * u.deg


def positions(
    table: Table, ra: str | None = None, dec: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return a table's right ascensions and declinations.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Positions may be numbers in any angular unit (degrees if they have none),
        sexagesimal text, or a `~astropy.coordinates.SkyCoord` column in any frame.
    ra, dec : str, optional
        The columns, if `position_names` does not find the right ones. For a
        `~astropy.coordinates.SkyCoord` column give ``ra`` alone.

    Returns
    -------
    ra, dec : `~numpy.ndarray`
        New float64 arrays of ICRS degrees, with RA from 0 to 360. Both are NaN where either
        is masked, not finite or a marker such as -9999.
    """
    names = position_names(table, ra, dec)
    if len(names) == 1:
        lon, lat = _icrs_degrees(table[names[0]])
    else:
        lon, lat = _degrees(table, names[0], is_ra=True), _degrees(table, names[1], is_ra=False)
    if len(lon) and not (lon.min() >= 0 and lon.max() < 360 and np.abs(lat).max() <= 90):
        missing = ~(np.isfinite(lon) & np.isfinite(lat))
        lon[missing] = lat[missing] = np.nan
        for name, values, limit in (names[-1], lat, 90), (names[0], lon, 720):
            if (wrong := values[np.abs(values) > limit]).size:
                raise ValueError(
                    f"Column {name!r} holds {wrong[0]:g} deg, which is not on the sky. "
                    "Check its unit, and that RA and Dec are not swapped."
                )
        np.mod(lon, 360, out=lon, where=(lon < 0) | (lon >= 360))
    return lon, lat


def coordinate_columns(table: Table) -> dict[str, Read]:
    """Return the columns that `coordinate_reader` needs, which are none if a table lacks them."""
    try:
        names = position_names(table)
        if len(names) == 1:
            is_celestial = table[names[0]].ndim == 1 and table[names[0]].frame.name in _FRAMES
            return dict.fromkeys(COORDINATES, Read(names[0])) if is_celestial else {}
        units = [angle_unit(name, getattr(table[name], "unit", None)) for name in names]
    except ValueError:
        return {}
    columns = {}
    for key, name, unit in zip(COORDINATES, names, units, strict=True):
        if not is_single(table[name]):
            return {}
        # Only for text does it matter whether degrees were stated: an RA may be in hours.
        is_usual = unit is None or (unit == u.deg and table[name].dtype.kind in "iuf")
        columns[key] = Read(name, "" if is_usual else str(unit))
    return columns


def coordinate_reader(
    table: Table, columns: Mapping[str, Read], hint: str = ""
) -> Callable[[slice], tuple[np.ndarray, np.ndarray]]:
    """Return a function that gives some rows' RA and Dec, as float32 degrees.

    Unlike `positions`, it refuses no cell: one that cannot be read is NaN.
    """
    ra, dec = (columns[key] for key in COORDINATES)
    if ra.name == dec.name:
        readers = [row_reader(one, 1) for one in _icrs_degrees(get_column(table, ra.name, hint))]
    else:
        readers = []
        for (name, unit), in_hours in (ra, ra.unit != "deg"), (dec, False):
            scale = unit_scale(unit, "deg")
            parse = functools.partial(_read_text, name=name, scale=scale, in_hours=in_hours)
            readers.append(row_reader(get_column(table, name, hint), scale, parse))
    return lambda rows: (readers[0](rows), readers[1](rows))


def _icrs_degrees(coordinates: Any) -> tuple[np.ndarray, np.ndarray]:
    icrs = coordinates.icrs.represent_as("unitspherical")
    return as_floats(icrs.lon.degree), as_floats(icrs.lat.degree)


def unit_vectors(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Return positions in degrees as Cartesian unit vectors, rows x 3."""
    lon, lat = np.radians(ra), np.radians(dec)
    cos_lat = np.cos(lat)
    return np.column_stack([cos_lat * np.cos(lon), cos_lat * np.sin(lon), np.sin(lat)])


def _degrees(table: Table, name: str, *, is_ra: bool) -> np.ndarray:
    column = table[name]
    unit = angle_unit(name, getattr(column, "unit", None))
    scale = (unit or u.deg).to(u.deg)
    if values_and_mask(column)[0].dtype.kind in "SUO":
        in_hours = is_ra and unit != u.deg
        words = as_text(column).tolist()
        values = np.array([_read_text(word, name, scale, in_hours=in_hours) for word in words])
    else:
        values = as_floats(column)
    limit = (360 if is_ra else 90) / scale  # 99 is a marker in Dec, but a place in RA.
    if len(values) and not -limit <= values.min() <= values.max() <= limit:
        values[np.isin(values, [m for m in MISSING_MARKERS if abs(m) > limit])] = np.nan
    if scale != 1:
        values *= scale
    return values


def _read_text(word: str, name: str, scale: float, *, in_hours: bool) -> float:
    """Return a cell of sexagesimal or decimal text in the column's unit, of ``scale`` degrees."""
    if match := _SEXAGESIMAL.fullmatch(word):
        sign, whole, mark, minutes, seconds = match.groups("0")
        in_hours = mark == "h" or (in_hours and mark not in "d°")
        value = int(whole) + float(minutes) / 60 + float(seconds) / 3600
        # Rounding leaves real catalogues with the odd 60.0.
        if max(float(minutes), float(seconds)) <= 60 and not (in_hours and value > 24):
            return value * (15 if in_hours else 1) * (1 if sign in ("", "+") else -1) / scale
    try:
        return np.nan if word.lower() in MISSING_WORDS else float(word)
    except ValueError:
        raise ValueError(
            f"Column {name!r} holds {word!r}, which is neither a number nor a sexagesimal "
            f"position such as {'23:59:59.9' if in_hours else '-00:30:15'}."
        ) from None
