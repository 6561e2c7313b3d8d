"""Cover a region with circles about HEALPix cells, since every archive can search a circle."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table

from ..catalog._joining import join
from ..sky._positions import positions, unit_vectors
from ._errors import QueryTimeoutError
from ._paging import up_to
from ._regions import Cone
from ._service import Service

GROUPING_NSIDE = 64  # Cells of 0.84 square degrees.
MIN_GROUP = 20
_MAX_NSIDE = 2**29

ConePages = Callable[[Cone, Any], Iterator[Table]]


class _Tile(NamedTuple):
    """A cell in the nested scheme, and a circle that holds it. With nside 0, a whole cone."""

    nside: int
    pixel: int
    circle: Cone


def search_cone(
    service: Service,
    cone: Cone,
    fetch: ConePages,
    limit: int | None,
    *,
    position: tuple[str, str],
    key: str | None,
) -> Table:
    """Return the sources in a cone, searching it in smaller tiles whenever a query times out.

    ``fetch(circle, after)`` yields the pages of a circle's rows whose ``key`` is above ``after``.
    """
    min_nside = 0

    def search(tile: _Tile, after: Any) -> Iterator[Table]:
        nonlocal min_nside
        if tile.nside >= min_nside:  # Otherwise a tile of this size has timed out already.
            try:
                for page in fetch(tile.circle, after):
                    after = page[key][-1] if key and len(page) else after
                    yield page[_inside(cone, tile, page, position)] if tile.nside else page
                return
            except QueryTimeoutError:
                if tile.nside == _MAX_NSIDE:
                    raise
                min_nside = tile.nside + 1
        for part in _split(cone, tile):
            yield from search(part, after)

    result = join(up_to(limit, service, search(_Tile(0, 0, cone), None)))
    return result[np.argsort(result[key], kind="stable")] if min_nside and key else result


def covering_circles(points: np.ndarray, radius: float) -> np.ndarray:
    """Return circles (ra, dec, radius) that cover the sky within ``radius`` of some positions.

    The positions in a crowded cell share one circle. Any other position has its own.
    """
    import healpy

    pixels = healpy.ang2pix(GROUPING_NSIDE, *points.T, nest=True, lonlat=True)
    order = np.argsort(pixels, kind="stable")
    circles: list[tuple[float, float, float]] = []
    for group in np.split(points[order], np.flatnonzero(np.diff(pixels[order])) + 1):
        if len(group) >= MIN_GROUP:
            circles.append(_enclosing(unit_vectors(*group.T), radius))
        else:
            circles += [Cone(ra, dec, radius) for ra, dec in group.tolist()]
    return np.reshape(circles, (-1, 3))


def _split(cone: Cone, tile: _Tile) -> Iterator[_Tile]:
    """Yield the smaller tiles that cover a tile's part of a cone."""
    import healpy

    if tile.nside:
        nside, pixels = 2 * tile.nside, 4 * tile.pixel + np.arange(4)
    else:
        nside = 1
        while nside < _MAX_NSIDE and healpy.max_pixrad(nside, degrees=True) > 0.75 * cone.radius:
            nside *= 2
        center = healpy.ang2vec(cone.ra, cone.dec, lonlat=True)
        reach = np.radians(cone.radius) + healpy.max_pixrad(nside)
        pixels = healpy.query_disc(nside, center, reach, nest=True)
    for pixel in pixels.tolist():
        outline = healpy.boundaries(nside, pixel, step=4, nest=True).T
        circle = _enclosing(outline, 0.01 * healpy.max_pixrad(nside, degrees=True))
        if cone.distance(circle.ra, circle.dec) <= cone.radius + circle.radius:
            yield _Tile(nside, pixel, circle)


def _inside(cone: Cone, tile: _Tile, page: Table, position: tuple[str, str]) -> np.ndarray:
    """Return which rows are in both a cone and a tile's cell, since tiles' circles overlap."""
    import healpy

    ra, dec = positions(page, *position)
    pixels = healpy.ang2pix(tile.nside, ra, dec, nest=True, lonlat=True)
    return (pixels == tile.pixel) & (cone.distance(ra, dec) <= cone.radius)


def _enclosing(vectors: np.ndarray, margin: float) -> Cone:
    """Return a circle about some unit vectors' mean that holds them all, with a margin."""
    import healpy

    (ra,), (dec,) = healpy.vec2ang(vectors.mean(axis=0), lonlat=True)
    farthest = Cone(ra, dec, 0).distance(*healpy.vec2ang(vectors, lonlat=True)).max()
    return Cone(float(ra), float(dec), float(farthest) + margin)
