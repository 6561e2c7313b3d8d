"""Galactic reddening from a coarse copy of the map of Schlegel, Finkbeiner & Davis (1998)."""

from collections.abc import Mapping

import numpy as np
from astropy.table import Table

from .._schema.terms import Read
from ..photometry._plan import ColumnPlan
from ._grid import GridPoints, read_map
from ._positions import coordinate_columns, coordinate_reader

# Beyond this E(B-V) the map is too coarse for the clouds, and many stars lie in front of them. A
# full correction would turn those blue, so it falls away to nothing at the second value.
TRUSTED_REDDENING, UNCORRECTED_REDDENING = 0.4, 1.2


def map_reddening(points: GridPoints) -> np.ndarray:
    """Return SFD98's E(B-V), or 0 in a row with no position."""
    return points.zero_unknown(points.interpolate(read_map("dust")))


def correction(ebv: np.ndarray) -> np.ndarray:
    """Return the E(B-V) by which photometry is corrected, given the map's."""
    slope = TRUSTED_REDDENING / (UNCORRECTED_REDDENING - TRUSTED_REDDENING)
    return np.minimum(ebv, slope * np.maximum(UNCORRECTED_REDDENING - ebv, 0))


def read_photometry(table: Table, plan: ColumnPlan, *, dust: bool) -> np.ndarray:
    """Return a whole table as inputs x sources, with ``dust`` corrected by the map if need be."""
    return plan.read(table, reddening(table) if dust and plan.needs_dust else None)


def reddening(table: Table, columns: Mapping[str, Read] | None = None) -> np.ndarray | None:
    """Return the `correction` in each of a table's rows, or None if it has no positions."""
    if not (columns := columns or coordinate_columns(table)):
        return None
    ra, dec = coordinate_reader(table, columns)(slice(None))
    return correction(map_reddening(GridPoints.at(ra, dec)))
