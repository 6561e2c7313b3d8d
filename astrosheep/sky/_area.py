"""The area that a catalogue covers, and whether it is a whole field."""

import healpy
import numpy as np
from astropy.table import Table

from ..catalog._sampling import RowSample
from ._counting import finest_nside, sum_by_key
from ._coverage import filled_cells
from ._footprints import count_cells
from ._pixels import MAX_NSIDE, galactic_vectors, parents, pixel_area
from ._positions import positions

FULL_SKY = 41_253.0  # Square degrees.
_MIN_SOURCES = 100
_SHARING = 1.3  # Sources in an occupied pixel: enough pairs to count, in pixels that fit a strip.
_REPEATS_NSIDE = 2**15  # Rows that share pixels under 6 arcsec wide are one source.
_SAME_SOURCE = np.radians(1 / 3600)
# Whole fields of six surveys have over 0.5 times the pole's counts, and under 1.7 times those
# expected at their latitude.
_SPARSEST, _DENSEST = 1 / 3, 4


def filled_area(nside: int, pixels: np.ndarray, sums: np.ndarray) -> float | None:
    """Return the square degrees that some sources cover, or None if they are too few to show it."""
    if cells := filled_cells(nside, pixels, sums):
        return cells.footprint.area
    # A small field or a strip has no whole cell. Its density shows in how often two share a pixel.
    sources = sums[-1].sum()
    coarser = finest_nside(sources / _SHARING, pixels, nside, nside, 1)
    counts = sum_by_key(parents(pixels, nside, coarser), sums[-1])[1]
    if sources < _MIN_SOURCES or coarser > _REPEATS_NSIDE:
        return None
    return float(pixel_area(coarser) * sources**2 / (counts @ (counts - 1)))


def covered_area(catalogue: Table) -> float | None:
    """Return the square degrees that a catalogue covers, or None if its positions cannot show."""
    try:
        return filled_area(*count_cells(catalogue, 1, "C", ()).totals())
    except ValueError:  # It has no positions.
        return None


def field_area(sample: RowSample, magnitudes: np.ndarray) -> float | None:
    """Return the square degrees of a table that is plainly a whole field, or else None.

    A whole field has about the sky's number counts down to its median magnitude. A list of
    spectra or candidates, or a thinned or colour-cut sample, has far fewer. ``magnitudes`` are
    those of the sample's rows, in AB and near the i band. A field that is listed several times
    counts its area as many times, so that the area for each row stays right.
    """
    from scipy.spatial import KDTree

    try:
        ra, dec = positions(sample.table)
    except ValueError:
        return None
    points = galactic_vectors(ra, dec)[:, np.isfinite(ra)]
    magnitudes = magnitudes[np.isfinite(magnitudes)]
    if not points.size or not magnitudes.size:
        return None
    repeats = KDTree(points.T).query_ball_point(points.T, _SAME_SOURCE, return_length=True)
    pixels = healpy.vec2pix(MAX_NSIDE, *points, nest=True)
    if not (area := filled_area(MAX_NSIDE, *sum_by_key(pixels, 1 / repeats[None]))):
        return None
    # Each of a source's other rows is in the sample by the same chance as any row.
    epochs = 1 + (repeats.mean() - 1) * sample.total / len(sample.table)
    sources = sample.total / epochs
    brighter = sources / area * len(magnitudes) / len(sample.table) / 2
    depth, sin_latitude = np.median(magnitudes), max(np.median(np.abs(points[2])), 0.01)
    if _SPARSEST * _sky_counts(depth, 1) < brighter < _DENSEST * _sky_counts(depth, sin_latitude):
        return float(area * epochs)
    return None


def _sky_counts(magnitude: float, sin_latitude: float) -> float:
    """Return roughly how many galaxies and stars in a square degree are brighter than this."""
    galaxies = 1600 * 10 ** (0.38 * (magnitude - 20))
    stars_at_pole = 1250 * 10 ** (0.15 * (magnitude - 20))
    return galaxies + stars_at_pole / sin_latitude**2
