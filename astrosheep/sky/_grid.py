"""All-sky maps on a grid of RA and Dec, in which a position is looked up with no trigonometry."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

_PER_DEGREE = 2
# One more row and column than the sky needs, so that its edges have neighbours too.
_HEIGHT, _WIDTH = 180 * _PER_DEGREE + 2, 360 * _PER_DEGREE + 2
_FOLDER = Path(__file__).parents[1] / "data"


class GridPoints(NamedTuple):
    """Where some positions lie on the grid."""

    corners: np.ndarray  #: The node to the south-west of each position.
    east: np.ndarray  #: How far across its cell each lies, from 0 to 1.
    north: np.ndarray
    known: np.ndarray | None  #: The rows that have a position, or None if all do.

    @classmethod
    def at(cls, ra: np.ndarray, dec: np.ndarray) -> "GridPoints":
        """Place float32 degrees, any of which may be missing or off the sky."""
        known = None
        if len(ra) and not (
            ra.min() >= 0 and ra.max() <= 360 and -90 <= dec.min() <= dec.max() <= 90
        ):
            known = (np.abs(ra) <= 720) & (np.abs(dec) <= 90)
            ra, dec = np.where(known, ra, 0), np.where(known, dec, 0)
            ra = (ra - 360 * np.floor(ra / 360)).clip(0, 360)
        east, north = ra * _PER_DEGREE, (dec + 90) * _PER_DEGREE
        column, row = np.floor(east), np.floor(north)
        east -= column
        north -= row
        row *= _WIDTH
        row += column
        return cls(row.astype(np.intp), east, north, known)

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """Return a map at the positions, bilinearly. It means nothing where they are not known."""
        south, north = (self._along_row(values[start:]) for start in (0, _WIDTH))
        north -= south
        north *= self.north
        north += south
        return north

    def _along_row(self, values: np.ndarray) -> np.ndarray:
        west, east = self.nearby(values), self.nearby(values[1:])
        east -= west
        east *= self.east
        east += west
        return east

    def nearby(self, values: np.ndarray) -> np.ndarray:
        """Return a smooth map at a corner of each position's cell, which is quicker."""
        return values.take(self.corners, mode="wrap")

    def zero_unknown(self, values: np.ndarray) -> np.ndarray:
        """Set values to 0 in the rows that have no position, and return them."""
        if self.known is not None:
            values *= self.known
        return values


def nodes() -> tuple[np.ndarray, np.ndarray]:
    """Return the RA and Dec of each of a map's values."""
    row, column = np.divmod(np.arange(_HEIGHT * _WIDTH), _WIDTH)
    return column / _PER_DEGREE, np.minimum(row / _PER_DEGREE - 90, 90)


@functools.cache
def read_map(name: str) -> np.ndarray:
    """Return one of the package's maps as float32, whose last axis is that of `nodes`."""
    with np.load(_FOLDER / f"{name}.npz") as stored:
        return stored["changes"].cumsum(axis=-1, dtype=np.int16) * stored["step"]


def write_map(name: str, values: np.ndarray, step: float) -> None:
    """Store a map to the nearest ``step``, as changes from node to node, which compress well."""
    changes = np.diff(np.rint(values / step), prepend=0).astype(np.int16)
    np.savez_compressed(_FOLDER / f"{name}.npz", changes=changes, step=np.float32(step))
