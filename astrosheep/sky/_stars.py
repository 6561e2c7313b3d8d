"""How the odds of a star change across the sky, by the disc and halo of Juric et al. (2008).

The map holds the logarithm of the odds, over those in the usual direction, as a quadratic in the
i magnitude. ``recipes/sky_maps.py`` makes it.
"""

import functools

import numpy as np

from ._grid import GridPoints, read_map

Direction = tuple[float, float]  #: RA and Dec, in degrees.

USUAL_DIRECTION = (212.47, 46.80)  # l = 90, b = +65, whose stars the pretrained models hold.
MIDDLE_MAGNITUDE, HALF_RANGE = 19, 5  # Beyond this range, the odds stay those at its ends.


def star_log_odds(
    points: GridPoints, magnitudes: np.ndarray | None, reference: Direction
) -> np.ndarray:
    """Return the logarithm of a star's odds, over those at the same magnitude in a direction."""
    level, slope, curvature = read_map("stars")
    there = _coefficients(reference)
    odds = points.interpolate(level)
    odds -= there[0]
    if magnitudes is not None:
        offsets = (magnitudes - MIDDLE_MAGNITUDE) * (1 / HALF_RANGE)
        offsets.clip(-1, 1, out=offsets)
        offsets[np.flatnonzero(offsets != offsets)] = 1
        change = points.nearby(curvature)
        change -= there[2]
        change *= offsets
        change += points.nearby(slope)
        change -= there[1]
        change *= offsets
        odds += change
    return points.zero_unknown(odds)


@functools.lru_cache
def _coefficients(direction: Direction) -> list[float]:
    point = GridPoints.at(*np.array([direction], np.float32).T)
    return [float(point.interpolate(values)[0]) for values in read_map("stars")]


def typical_direction(ra: np.ndarray, dec: np.ndarray) -> Direction | None:
    """Return the position, among some, at which the density of stars is nearest to their mean."""
    points = GridPoints.at(ra, dec)
    rows = np.arange(len(ra)) if points.known is None else np.flatnonzero(points.known)
    if not len(rows):
        return None
    levels = star_log_odds(points, None, USUAL_DIRECTION)[rows]
    row = rows[np.abs(levels - levels.mean()).argmin()]
    return round(float(ra[row]) % 360, 2), round(float(dec[row]), 2)
