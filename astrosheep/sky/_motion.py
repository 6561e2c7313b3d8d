"""What Gaia's parallax and proper motion say of a source's class.

Quasars and galaxies are at rest, so their measurements scatter about zero by the errors. Those of
stars scatter more widely. Each class has a Student t density, whose tails allow for bad solutions.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from astropy.table import Table

from .._schema.classes import CLASSES, GALAXY, QSO
from .._schema.terms import Read
from ..catalog._columns import get_column
from ._gaia_columns import CORRELATIONS, MOTIONS, gaia_names
from ._quantities import is_single, row_reader, unit_scale

ZERO_POINT = -0.02  # Of the parallax, in mas.
_UNITS = MOTIONS | {f"{name}_error": unit for name, unit in MOTIONS.items()}
_UNITS |= {"parallax_ivar": "mas-2", "pmra_ivar": "yr2/mas2", "pmdec_ivar": "yr2/mas2"}
_UNITS |= dict.fromkeys((*CORRELATIONS, "ruwe"), "")
# Beyond these, a value marks a missing one. They allow for Proxima Centauri and Barnard's star.
_LOWEST, _HIGHEST = np.array([[-90, -9000, -9000], [900, 11000, 11000]], np.float32)[..., None]
_LARGEST_ERROR = 90


class _Density(NamedTuple):
    scale: float  #: The factor on the errors.
    freedom: float

    def log(self, chi_square: np.ndarray) -> np.ndarray:
        """Return the logarithm of the density in three dimensions, for a covariance of 1."""
        power = (self.freedom + 3) / 2
        width = self.freedom * self.scale**2
        peak = math.lgamma(power) - math.lgamma(self.freedom / 2) - 1.5 * math.log(width)
        return peak - power * np.log(1 + chi_square * (1 / width))


_QUASARS, _EXTENDED, _STARS = _Density(1.1, 8), _Density(2.5, 2), _Density(1, 2)
_STARS_SPREAD = np.array([[0.4], [4], [4]], np.float32)  # In mas and mas/yr.
# The bounds on the logarithm of a class's odds against a star.
_QUASAR_FLOOR, _GALAXY_FLOOR, _CEILING = math.log(1e-4), math.log(1e-2), math.log(1e3)
# Gaia gives few galaxies a clean solution, so one counts by this much for a quasar against a
# galaxy. It is clean up to the first ruwe and parallax error, and not at all from the second.
_CLEAN_ODDS, _CLEAN_RUWE, _CLEAN_ERROR = math.log(10), (1.2, 1.4), (0.5, 1.0)


class Astrometry(NamedTuple):
    """The solutions of those of some rows that have one, as 3 x sources in mas and mas/yr."""

    rows: slice | np.ndarray
    values: np.ndarray
    errors: np.ndarray  #: Multiplied by ``ruwe`` where that is over 1.
    ruwe: np.ndarray | None
    correlations: list[np.ndarray] | None  #: In the order of ``CORRELATIONS``.

    def chi_square(self, zero_point: np.ndarray | float) -> tuple[np.ndarray, np.ndarray | float]:
        """Return the chi-square about rest, and the determinant of the correlations.

        Impossible correlations give NaN.
        """
        x, y, z = self.values / self.errors
        x -= zero_point / self.errors[0]
        if self.correlations is None:
            return x * x + y * y + z * z, 1.0
        xy, xz, yz = self.correlations
        # Take from each term what the earlier ones predict, which leaves independent terms.
        y_spread = np.sqrt(1 - xy * xy)
        y, yz = (y - xy * x) / y_spread, (yz - xy * xz) / y_spread
        z_spread = np.sqrt(1 - xz * xz - yz * yz)
        z = (z - xz * x - yz * y) / z_spread
        return x * x + y * y + z * z, np.square(y_spread * z_spread)


def astrometry_columns(table: Table) -> dict[str, Read]:
    """Return the columns that `AstrometryReader` needs, which are none if a table lacks them."""
    names = {q: n for q, n in gaia_names(table).items() if q in _UNITS and is_single(table[n])}
    known = [m for m in MOTIONS if m in names and {f"{m}_error", f"{m}_ivar"} & names.keys()]
    # WISE, SDSS and others publish proper motions too, but never with ESA's names for the errors.
    if "parallax" not in known and "pmra_error" not in names.get("pmra_error", "").lower():
        return {}
    columns = {}
    for quantity, name in names.items():
        if quantity in MOTIONS and quantity not in known:
            continue
        unit = str(getattr(table[name], "unit", None) or "") if _UNITS[quantity] else ""
        try:
            unit = "" if unit_scale(unit, _UNITS[quantity]) == 1 else unit
        except ValueError:
            if "[mas" not in unit:  # As in Angle[mas], which ESA's older files have.
                return {}
            unit = ""
        columns[quantity] = Read(name, unit)
    return columns


class AstrometryReader:
    """Reads some rows of a table's `astrometry_columns`. Several threads may call it."""

    def __init__(
        self, table: Table, columns: Mapping[str, Read], hint: str = "", dtype: type = np.float32
    ) -> None:
        self._dtype = dtype
        self._read = {
            quantity: row_reader(
                get_column(table, name, hint), unit_scale(unit, _UNITS[quantity]), dtype=dtype
            )
            for quantity, (name, unit) in columns.items()
        }
        self._motions = [motion for motion in MOTIONS if motion in self._read]

    def __call__(self, rows: slice) -> Astrometry:
        """Return the solutions in some rows, which are numbered from the first of those."""
        with np.errstate(all="ignore"):
            first = self._errors(self._motions[0], rows)
            is_solved = (first > 0) & (first < _LARGEST_ERROR)
            count = int(np.count_nonzero(is_solved))
            solved: slice | np.ndarray = (
                slice(None) if count == len(first) else np.flatnonzero(is_solved)
            )
            values: np.ndarray = np.empty((len(MOTIONS), count), self._dtype)
            errors = np.empty_like(values)
            for value, error, motion in zip(values, errors, MOTIONS, strict=True):
                if motion in self._motions:
                    own = first if motion == self._motions[0] else self._errors(motion, rows)
                    value[:], error[:] = self._read[motion](rows)[solved], own[solved]
                else:  # So large an error says nothing.
                    value[:], error[:] = 0, _LARGEST_ERROR - 1
            valid = (values > _LOWEST) & (values < _HIGHEST) & (values != -999) & (values != 9999)
            valid &= (errors > 0) & (errors < _LARGEST_ERROR)
            if not valid.all():
                errors[:, ~valid.all(axis=0)] = np.nan
            ruwe = correlations = None
            if "ruwe" in self._read:
                errors *= (ruwe := np.fmax(self._read["ruwe"](rows)[solved], 1))
            if any(name in self._read for name in CORRELATIONS):
                correlations = [self._correlation(name, rows)[solved] for name in CORRELATIONS]
        return Astrometry(solved, values, errors, ruwe, correlations)

    def _errors(self, motion: str, rows: slice) -> np.ndarray:
        if read := self._read.get(f"{motion}_error"):
            return read(rows)
        return 1 / np.sqrt(self._read[f"{motion}_ivar"](rows))

    def _correlation(self, name: str, rows: slice) -> np.ndarray:
        if name not in self._read:
            return np.zeros(rows.stop - rows.start, self._dtype)
        values = self._read[name](rows)
        known = np.abs(values) <= 1
        return values if known.all() else np.where(known, values, 0)

    def log_odds(self, rows: slice) -> np.ndarray:
        """Return the term that is added to the log odds, as classes x sources; 0 for a star."""
        found, term = self(rows), np.zeros((len(CLASSES), rows.stop - rows.start), np.float32)
        with np.errstate(all="ignore"):
            chi_square, determinant = found.chi_square(ZERO_POINT)
            variances = np.square(found.errors)
            widened = variances + np.square(_STARS_SPREAD)
            star = _STARS.log((np.square(found.values) / widened).sum(axis=0))
            star += 0.5 * np.log((variances / widened).prod(axis=0) * determinant)
            quasar = _QUASARS.log(chi_square) - star
            unlikely = _CLEAN_ODDS * _falling(found.errors[0], *_CLEAN_ERROR)
            # A galaxy may be measured far worse. That excuses a motion, but is no evidence for it.
            excused = _EXTENDED.log(chi_square) - star
            if found.ruwe is not None:
                unlikely *= _falling(found.ruwe, *_CLEAN_RUWE)
                excused -= unlikely
            # Clipping at both ends is several times faster than a minimum against a scalar.
            excused = np.maximum(quasar, excused).clip(-np.inf, 0)
            galaxy = np.maximum(quasar.clip(_GALAXY_FLOOR, _CEILING) - unlikely, excused)
        for code, odds in (QSO, quasar.clip(_QUASAR_FLOOR, _CEILING)), (GALAXY, galaxy):
            odds[odds != odds] = 0
            term[code, found.rows] = odds
        return term


def _falling(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """Return 1 up to one value and 0 from another, with a straight line between."""
    return ((end - values) * (1 / (end - start))).clip(0, 1)
