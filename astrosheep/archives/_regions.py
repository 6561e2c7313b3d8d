"""Turn what a user asks for into checked numbers and names, before any of it reaches a query."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from astropy import units as u
from astropy.coordinates import SkyCoord, angular_separation
from astropy.table import Table

from .._checks import whole_number
from ..catalog._columns import find_name
from ..catalog._values import as_text
from ..photometry import deredden
from ..photometry._extinction import has_extinction, is_dereddened
from ..sky._dust import reddening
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

    def answer(self, found: Table) -> Table:
        """Return the rows that were found, as they are."""
        return found


@dataclass(frozen=True)
class Positions:
    """A table whose rows are each matched to the nearest source within ``radius`` degrees."""

    table: Table
    radius: float
    archive: str
    columns: tuple[str, ...] = ()  #: Those of the position, if they are not found unaided.
    field: Cone | None = None  #: A cone of which the table has every source, to be fetched whole.

    def points(self) -> np.ndarray:
        """Return the distinct positions, rows x 2, in the table's order."""
        points = np.column_stack(positions(self.table, *self.columns))
        points = points[np.isfinite(points[:, 0])]
        return points[np.sort(np.unique(points.view(complex), return_index=True)[1])]

    def circles(self) -> np.ndarray:
        """Return the circle about each distinct position, as rows of RA, Dec and radius."""
        points = self.points()
        return np.column_stack([points, np.full(len(points), self.radius)])

    def match(self, sources: Table, ra: str, dec: str) -> Table:
        """Return every row, with its nearest source or masks, and a flag that says which."""
        from ..sky._matching import Matcher, nearest_neighbours

        own, radius = positions(self.table, *self.columns), self.radius * u.deg
        if (
            self.field
        ):  # A source belongs to the row nearest to it, and not to that row's neighbours.
            owners = nearest_neighbours(positions(sources, ra, dec), own, radius)[0]
            own[0][~np.isin(np.arange(len(self.table)), owners)] = np.nan
        result = Matcher(sources, radius, right_columns=(ra, dec))(self.table.copy(), own)
        return flag_matches(result, self.archive, ~np.ma.getmaskarray(result.columns[-1]))

    def answer(self, found: Table) -> Table:
        """Do `match` with a survey's rows, which begin with an identifier, RA and Dec."""
        if is_dereddened(self.table):  # The result is marked as corrected, so all must be.
            dusty = found.copy(copy_data=False)
            if not has_extinction(found):
                dusty["ebv"] = reddening(found)
            found = deredden(dusty)[found.colnames]
        return self.match(found, *found.colnames[1:3])


class Identifiers(NamedTuple):
    """Sources that are wanted by a survey's own identifiers."""

    values: np.ndarray
    archive: str

    def answer(self, found: Table) -> Table:
        """Return a row for each identifier, masked where it is not in the first column."""
        known, rows = np.unique(np.asarray(found.columns[0]), return_index=True)
        matched = np.isin(self.values, known)
        found.add_row(mask=[True] * len(found.columns), vals=np.zeros((), found.dtype).item())
        result = found[np.where(matched, np.r_[rows, -1][np.searchsorted(known, self.values)], -1)]
        result.columns[0][:] = self.values
        return flag_matches(result, self.archive, matched)


Region = Cone | Positions | Identifiers


def flag_matches(result: Table, archive: str, matched: np.ndarray) -> Table:
    """Add the column that says which rows the archive has."""
    result[f"{archive}_matched"] = matched
    result.columns[-1].info.description = f"Whether the {archive} query found a match for this row"
    return result


def parse_request(center: Any, radius: Any, ids: Any, archive: str, limit: int | None) -> Region:
    """Return some identifiers, or else `parse_region`."""
    if ids is None:
        return parse_region(center, radius, archive, limit)
    if not (center is None and radius is None and limit is None):
        raise ValueError("Give ids alone, with no position, radius or limit.")
    return Identifiers(parse_identifiers(ids), archive)


def parse_region(center: Any, radius: Any, archive: str, limit: int | None) -> Cone | Positions:
    """Return the cone about one position, or the match for many."""
    if isinstance(center, Cone | Positions):
        return center if isinstance(center, Cone) else replace(center, archive=archive)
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
    """Return identifiers as int64, refusing any that may have lost digits."""
    if isinstance(ids, list | tuple):  # NumPy would make floats of a mix of large integers.
        ids = [str(value) for value in ids]
    words = as_text(np.atleast_1d(ids)).tolist()
    for word in words:
        if not (isinstance(word, str) and word.isascii() and word.isdigit() and int(word) < 2**63):
            raise ValueError(
                f"{word!r} is not an SDSS objID or another survey's identifier. Give integers "
                "below 2**63, or their digits as text: a float has lost some of them."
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
