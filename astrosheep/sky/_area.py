"""The area that a catalogue covers, from how close its sources lie."""

import numpy as np

from ..catalog._sampling import RowSample
from ._positions import positions, unit_vectors

FULL_SKY = 41_253.0  # Square degrees.
MIN_SOURCES = 100
_NEIGHBOUR = 6  # Far enough to pass over pairs and repeats, and near enough to miss most edges.
_MEASURED_SOURCES = 2000


def covered_area(sample: RowSample) -> float | None:
    """Return the square degrees that a catalogue covers, or None if its positions cannot tell.

    It is the mean area about each source, so it follows a footprint of any shape. It is good
    to about 10% for a thousand sources or more.
    """
    try:
        ra, dec = positions(sample.table)
    except ValueError:
        return None
    placed = np.isfinite(ra)
    distinct = np.unique(ra[placed] + 1j * dec[placed])
    # Rows that share positions are copies or placeholders, which say nothing of an area.
    if len(distinct) < max(MIN_SOURCES, 0.7 * len(ra)):
        return None
    from scipy.spatial import KDTree

    points = unit_vectors(distinct.real, distinct.imag)
    some = points[:: len(points) // _MEASURED_SOURCES + 1]
    reaches = KDTree(points, balanced_tree=False).query(some, [_NEIGHBOUR + 1])[0]
    areas = np.pi * np.degrees(reaches) ** 2 / _NEIGHBOUR
    # The cap keeps a few stray positions from counting as a wide area.
    each = np.minimum(areas, 3 * np.median(areas)).mean()
    return float(each * len(distinct)) or None
