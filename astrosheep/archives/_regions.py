"""Turn what a user asks for into checked numbers and names, before any of it reaches a query."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from astropy import units as u
from astropy.coordinates import SkyCoord, angular_separation
from astropy.table import Table

from .._checks import whole_number
from ..catalog._columns import find_name
from ..catalog._values import as_text
from ..sky._positions import parse_angle, positions

MAX_CONE = 10 * u.deg
MAX_MATCH = 180 * u.arcsec


class Cone(NamedTuple):
    """A circle on the sky, in ICRS degrees."""

    ra: float
    dec: float
    radius: float

    def distance(self, ra: Any, dec: Any) -> Any:
        """Return the degrees from the centre to one or more positions."""
        return np.degrees(angular_separation(*map(np.radians, (self.ra, self.dec, ra, dec))))


@dataclass(frozen=True)
class Positions:
    """A table whose rows are each matched to the nearest source within ``radius`` degrees."""

    table: Table
    radius: float
    archive: str

    def points(self) -> np.ndarray:
        """Return the distinct positions, rows x 2, in the table's order."""
        points = np.column_stack(positions(self.table))
        points = points[np.isfinite(points[:, 0])]
        return points[np.sort(np.unique(points.view(complex), return_index=True)[1])]

    def circles(self) -> np.ndarray:
        """Return the circle about each distinct position, as rows of RA, Dec and radius."""
        points = self.points()
        return np.column_stack([points, np.full(len(points), self.radius)])

    def match(self, sources: Table, ra: str, dec: str) -> Table:
        """Return every row, with its nearest source or masks, and a flag that says which."""
        from ..sky._matching import crossmatch

        result = crossmatch(self.table, sources, self.radius * u.deg, right_columns=(ra, dec))
        return flag_matches(result, self.archive, ~np.ma.getmaskarray(result.columns[-1]))


def flag_matches(result: Table, archive: str, matched: np.ndarray) -> Table:
    """Add the column that says which rows the archive has."""
    result[f"{archive}_matched"] = matched
    result.columns[-1].info.description = f"Whether the {archive} query found a match for this row"
    return result


def parse_region(center: Any, radius: Any, archive: str, limit: int | None) -> Cone | Positions:
    """Return the cone about one position, or the match for many."""
    if center is None or radius is None:
        raise ValueError("Give a position or a table of positions, and a radius.")
    check_limit(limit)
    angle = parse_angle(radius)
    table, single = (center, False) if isinstance(center, Table) else _as_table(center)
    ra, dec = positions(table)
    if single:
        if np.isnan(ra[0]):
            raise ValueError(f"{center!r} is not a position on the sky.")
        if angle > MAX_CONE:
            raise ValueError(f"A cone's radius may be {MAX_CONE:.0f} at most, not {radius}.")
        return Cone(ra[0], dec[0], angle.value)
    if angle.value > MAX_MATCH.to_value(u.deg) + 1e-12:
        raise ValueError(f"A match's radius may be {MAX_MATCH:.0f} at most, not {radius}.")
    if limit is not None:
        raise ValueError("limit is for cones: every row of a table of positions comes back.")
    if earlier := find_name(table.colnames, f"{archive}_matched"):
        raise ValueError(
            f"The table has {earlier!r}, so it is matched already. Remove that match's columns."
        )
    return Positions(table, angle.value, archive)


def _as_table(center: Any) -> tuple[Table, bool]:
    """Return coordinates as a table, and whether they are a single position."""
    if isinstance(center, SkyCoord):
        ra, dec = positions(Table({"center": center.reshape(-1)}))
        return Table({"ra": ra, "dec": dec}), center.isscalar
    pair = center.split("," if "," in center else None) if isinstance(center, str) else center
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2 or any(map(np.ndim, pair)):
        raise ValueError(f"Give a SkyCoord, one (ra, dec) pair or a Table, not {center!r}.")
    return Table([np.atleast_1d(part) for part in pair], names=("ra", "dec")), True


def parse_identifiers(ids: Any) -> np.ndarray:
    """Return SDSS object identifiers as int64, refusing any that may have lost digits."""
    if isinstance(ids, list | tuple):  # NumPy would make floats of a mix of large integers.
        ids = [str(value) for value in ids]
    words = as_text(np.atleast_1d(ids)).tolist()
    for word in words:
        if not (isinstance(word, str) and word.isascii() and word.isdigit() and int(word) < 2**63):
            raise ValueError(
                f"{word!r} is not an SDSS objID. Give integers below 2**63, or their digits as "
                "text: a float or a spreadsheet's number has lost some of them."
            )
    return np.array(words, np.int64)


def choose(name: str, value: Any, choices: Collection[str]) -> str:
    """Return the choice that a value names in any letter case; ``16`` also names ``DR16``."""
    word = str(value).strip()
    if found := find_name(choices, word, f"DR{word}"):
        return found
    raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def check_limit(limit: int | None) -> None:
    """Raise unless a limit on the rows is None or a count."""
    if limit is not None:
        whole_number("limit", limit)
