"""The NESTED HEALPix pixels of a table's rows, in a map's frame."""

import functools

import healpy
import numpy as np
from astropy.table import Table

from ._positions import positions, unit_vectors

MAX_NSIDE = 2**29
_COORDSYS = {"icrs": "C", "equatorial": "C", "galactic": "G"}


def checked_nside(nside: int) -> int:
    """Return a HEALPix resolution, or refuse one that NESTED pixels do not have."""
    if nside not in [2**order for order in range(MAX_NSIDE.bit_length())]:
        raise ValueError(f"nside must be a power of two from 1 to 2**29, not {nside!r}.")
    return int(nside)


def coordsys_of(frame: str) -> str:
    """Return HEALPix's letter for a frame."""
    if frame.lower() not in _COORDSYS:
        raise ValueError(f"frame must be 'icrs' or 'galactic', not {frame!r}.")
    return _COORDSYS[frame.lower()]


def pixel_area(nside: int) -> float:
    """Return the square degrees of a pixel."""
    return healpy.nside2pixarea(nside, degrees=True)


def parents(pixels: np.ndarray, nside: int, coarser: int) -> np.ndarray:
    """Return the pixels of a coarser resolution that hold some pixels."""
    return pixels >> 2 * (nside.bit_length() - coarser.bit_length())


def nowhere(nside: int) -> int:
    """Return the number after the last pixel, which stands for none. `parents` keeps it so."""
    return 12 * nside**2


def pixels_of(table: Table, names: tuple[str, ...], coordsys: str, nside: int) -> np.ndarray:
    """Return each row's pixel, which is `nowhere` if it has no position."""
    ra, dec = positions(table, *names)
    unplaced = np.flatnonzero(np.isnan(ra))
    ra[unplaced] = dec[unplaced] = 0
    if coordsys == "G":
        pixels = healpy.vec2pix(nside, *galactic_vectors(ra, dec), nest=True)
    else:
        theta, phi = np.pi / 2 - dec * (np.pi / 180), ra * (np.pi / 180)  # np.radians is slow.
        pixels = healpy.ang2pix(nside, theta, phi, nest=True)
    pixels[unplaced] = nowhere(nside)
    return pixels


def galactic_vectors(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Return ICRS degrees as Galactic unit vectors, 3 x rows."""
    return _galactic_rotation() @ unit_vectors(ra, dec).T


def missing_neighbours(nside: int, pixels: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return how many of each pixel's neighbours are not among some sorted pixels."""
    neighbours = healpy.get_all_neighbours(nside, pixels, nest=True)
    found = present[np.searchsorted(present, neighbours).clip(max=len(present) - 1)]
    return ((found != neighbours) & (neighbours >= 0)).sum(axis=0)  # Some have but seven.


@functools.cache
def _galactic_rotation() -> np.ndarray:
    from astropy.coordinates import SkyCoord

    axes = SkyCoord([0, 90, 0], [0, 0, 90], unit="deg")
    return axes.galactic.cartesian.xyz.value
