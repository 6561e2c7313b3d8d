"""Measure the sky that a catalogue covers from where its sources lie."""

from typing import NamedTuple

import numpy as np

from ._counting import PixelSums, finest_nside, look_up, sum_by_key
from ._pixels import missing_neighbours, parents, pixel_area

MAX_PIXELS = 12 * 2048**2  # In a footprint, every one of which is a row of the map.
UNMEASURED = "catalogue too sparse to measure: pixels taken as whole"
MAX_CELLS = 2**20  # In which a catalogue's footprint is measured.
_WELL_FILLED = 8  # With this many sources in most cells, almost none is empty by chance.
_LOCAL_CELLS = 16  # The side of the square of cells within which the density is taken as even.


class Footprint(NamedTuple):
    """The sorted NESTED pixels that were surveyed, the fraction of each, and how that is known."""

    nside: int
    pixels: np.ndarray
    coverage: np.ndarray
    origin: str

    @property
    def area(self) -> float:
        """The square degrees that are covered."""
        return float(self.coverage.sum() * pixel_area(self.nside))

    def at(self, nside: int) -> "Footprint":
        """Return the same sky at another resolution, spread evenly within a pixel."""
        if nside <= self.nside:
            pixels, sums = sum_by_key(parents(self.pixels, self.nside, nside), self.coverage)
            return Footprint(nside, pixels, sums * (nside / self.nside) ** 2, self.origin)
        parts = (nside // self.nside) ** 2
        _check_size(len(self.pixels) * parts, nside)
        pixels = (self.pixels[:, None] * parts + np.arange(parts)).ravel()
        return Footprint(nside, pixels, self.coverage.repeat(parts), self.origin)


class Cells(NamedTuple):
    """Occupied cells, the sources in each, and the number that it would hold if wholly covered."""

    nside: int
    pixels: np.ndarray
    counts: np.ndarray
    full_counts: np.ndarray
    interior: np.ndarray

    @property
    def footprint(self) -> Footprint:
        """The sky that they cover. On the edge, chance can take a fraction above 1."""
        origin = f"catalogue, in cells of nside {self.nside}"
        return Footprint(self.nside, self.pixels, self.counts / self.full_counts, origin)


def filled_cells(nside: int, pixels: np.ndarray, sums: np.ndarray) -> Cells | None:
    """Merge pixels until few are empty by chance. Return None if all are then on an edge.

    A cell whose neighbours all hold sources is wholly covered. One on the edge is covered in
    proportion to its count, over that of the whole cells near it. The last of the ``sums`` is the
    count of all sources.
    """
    if not len(pixels):
        return None
    fine_nside, counts = nside, sums[-1]
    most = counts.sum() / (0.75 * _WELL_FILLED)  # The sources fill no more.
    nside = finest_nside(most, pixels, fine_nside, nside, 1)
    pixels, counts = sum_by_key(parents(pixels, fine_nside, nside), counts)
    while nside > 1 and np.count_nonzero(counts < _WELL_FILLED) > len(counts) / 4:
        nside, (pixels, counts) = nside // 2, sum_by_key(pixels >> 2, counts)
    interior = missing_neighbours(nside, pixels, pixels) == 0
    if not interior.any():
        return None
    regions, inside = pixels // _LOCAL_CELLS**2, counts[interior]
    local = sum_by_key(regions[interior], np.array([inside, np.ones(len(inside))]))
    sources, cells = look_up(*local, regions)
    # One cell at the overall mean steadies a region that has few whole cells, or none.
    expected = (sources + inside.mean()) / (cells + 1)
    return Cells(nside, pixels, counts, np.where(interior, counts, expected), interior)


def measured_footprint(counted: PixelSums, nside: int) -> Footprint:
    """Return the footprint of a catalogue in a map's pixels."""
    fine_nside, fine, counts = counted.totals()
    if not len(fine):
        raise ValueError("The footprint's catalogue has no row with a position.")
    if (cells := filled_cells(fine_nside, fine, counts)) is None:
        pixels = np.unique(parents(fine, fine_nside, nside))
        return Footprint(nside, pixels, np.ones(len(pixels)), UNMEASURED)
    footprint = cells.footprint
    while footprint.nside < nside:
        footprint = _split(footprint, np.unique(parents(fine, fine_nside, 2 * footprint.nside)))
    footprint = footprint.at(nside)
    return footprint._replace(coverage=footprint.coverage.clip(max=1))


def _split(footprint: Footprint, occupied: np.ndarray) -> Footprint:
    """Halve the pixels, and put a partly covered one's area in the quarters nearest to sources."""
    nside, partial = 2 * footprint.nside, footprint.coverage < 1
    _check_size(4 * len(footprint.pixels), nside)
    quarters = footprint.pixels[:, None] * 4 + np.arange(4)
    kept, edge = np.ones(quarters.shape, bool), quarters[partial]
    if partial.any():
        is_empty = ~np.isin(edge, occupied)
        lonely = missing_neighbours(nside, edge.ravel(), occupied).reshape(edge.shape)
        ranks = (9 * is_empty + lonely).argsort(axis=1, kind="stable").argsort(axis=1)
        kept[partial] = ~is_empty | (ranks < 4 * footprint.coverage[partial, None])
    shares = kept.sum(axis=1)
    coverage = (4 * footprint.coverage / shares).repeat(shares)
    return Footprint(nside, quarters[kept], coverage, footprint.origin)


def _check_size(n_pixels: int, nside: int) -> None:
    if n_pixels > MAX_PIXELS:
        raise ValueError(
            f"At nside {nside} the footprint has {n_pixels:,} pixels, and the limit is "
            f"{MAX_PIXELS:,}. Choose a lower nside."
        )
