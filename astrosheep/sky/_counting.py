"""What maps and censuses share: adding up by pixel."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._schema.classes import CLASSES

COUNT_COLUMNS = tuple(f"n_{name.lower()}" for name in CLASSES)
MAX_BINS = 200
PENDING_PIXELS = 2**20  # Partial sums are merged in batches of at least this many.
_MAX_DENSE_PIXELS = 12 * 512**2

#: Which quantity each source adds to, and how much. Either may be the same for all.
Term = tuple[np.ndarray | int, np.ndarray | float]


class PixelSums:
    """Running sums of several quantities in each pixel.

    Only occupied pixels are kept, until there have been sources enough to repay keeping all.
    A source in pixel ``n_pixels``, one past the last, is passed over.
    """

    def __init__(self, quantities: int, n_pixels: int) -> None:
        self._quantities, self._n_pixels, self._sources = quantities, n_pixels, 0
        self._parts = [(np.empty(0, np.int64), np.empty((quantities, 0)))]
        self._dense: np.ndarray | None = None

    def add(self, pixels: np.ndarray, terms: Sequence[Term]) -> None:
        """Add sources."""
        self._sources += len(pixels)
        if self._dense is None and self._n_pixels <= min(8 * self._sources, _MAX_DENSE_PIXELS):
            occupied, sums = self.totals()
            self._dense, self._parts = np.zeros((self._quantities, self._n_pixels + 1)), []
            self._dense[:, occupied] = sums
        if self._dense is not None:
            _accumulate(self._dense, pixels, terms)
            return
        occupied, places = np.unique(pixels, return_inverse=True)
        _accumulate(sums := np.zeros((self._quantities, len(occupied))), places, terms)
        self._parts.append((occupied, sums))
        merged, *pending = (len(part) for part, _ in self._parts)
        if sum(pending) >= max(PENDING_PIXELS, merged):
            self.totals()

    def totals(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the pixels that hold anything, and their sums as quantities x pixels."""
        if self._dense is not None:
            occupied = np.flatnonzero(self._dense[:, :-1].any(axis=0))
            return occupied, self._dense[:, occupied]
        self._parts = [merge_sums(self._parts)]
        occupied, sums = self._parts[0]
        return occupied[occupied < self._n_pixels], sums[:, occupied < self._n_pixels]


def _accumulate(sums: np.ndarray, places: np.ndarray, terms: Sequence[Term]) -> None:
    for quantity, amount in terms:
        if isinstance(quantity, int):
            np.add.at(sums[quantity], places, amount)
        else:
            np.add.at(sums.ravel(), quantity * np.int64(sums.shape[1]) + places, amount)


def merge_sums(parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Add up several results of `sum_by_key`."""
    return sum_by_key(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def sum_by_key(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys, and each one's sum along the last axis."""
    if (keys[1:] < keys[:-1]).any():
        order = keys.argsort(kind="stable")  # Quick, since keys come as a few sorted runs.
        keys, counts = keys[order], counts.take(order, axis=-1)
    is_new = np.ones(len(keys), bool)
    is_new[1:] = keys[1:] != keys[:-1]
    starts = np.flatnonzero(is_new)
    return keys[starts], np.add.reduceat(counts.astype(float, copy=False), starts, axis=-1)


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the values, along the last axis, of some of the sorted keys; 0 for any other."""
    if not len(keys):
        return np.zeros((*values.shape[:-1], *wanted.shape))
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return values[..., places] * (keys[places] == wanted)


def checked_edges(edges: ArrayLike, name: str, most: int = MAX_BINS) -> tuple[float, ...]:
    """Return an argument that must be the edges of bins."""
    values = np.asarray(edges, float)
    if values.ndim != 1 or not 2 <= len(values) <= most + 1 or not (values[1:] > values[:-1]).all():
        raise ValueError(f"{name} must be 2 to {most + 1} rising edges, not {edges!r}.")
    return tuple(values.tolist())
