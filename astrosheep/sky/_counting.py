"""Add up by HEALPix pixel."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ._pixels import MAX_NSIDE, nowhere, parents

_MAX_DENSE_PIXELS = 12 * 512**2

#: Which quantity each source adds to, and how much. Either may be the same for all.
Term = tuple[np.ndarray | int, np.ndarray | float]


class PixelSums:
    """Running sums of some quantities in NESTED pixels.

    The pixels are those of ``nside``. With ``most``, they are instead the smallest of which the
    sources fill no more than that many, but never larger than those of ``nside``.
    """

    def __init__(self, nside: int, quantities: int = 1, *, most: int = 0) -> None:
        self.nside, self._least_nside, self._most = MAX_NSIDE if most else nside, nside, most
        self._quantities, self._sources = quantities, 0
        self._parts = [(np.empty(0, np.int64), np.empty((quantities, 0)))]
        self._dense: np.ndarray | None = None  # Every pixel, once there are sources to repay it.

    def add(self, pixels: np.ndarray, nside: int, terms: Sequence[Term] = ((0, 1.0),)) -> None:
        """Add sources, given their pixels at some resolution. By default each counts as one."""
        if nside < self.nside:
            self._merge(nside)
        pixels, n_pixels = parents(pixels, nside, self.nside), nowhere(self.nside)
        self._sources += len(pixels)
        repays = not self._most and n_pixels <= min(8 * self._sources, _MAX_DENSE_PIXELS)
        if self._dense is None and repays:
            _, occupied, sums = self.totals()
            self._dense, self._parts = np.zeros((self._quantities, n_pixels + 1)), []
            self._dense[:, occupied] = sums
        if self._dense is not None:
            _accumulate(self._dense, pixels, terms)
            return
        occupied, places = np.unique(pixels, return_inverse=True)
        _accumulate(sums := np.zeros((self._quantities, len(occupied))), places, terms)
        self._parts.append((occupied, sums))
        merged, *pending = (len(part) for part, _ in self._parts)
        if sum(pending) >= merged:  # So each pixel is merged only a few times.
            self._merge(self.nside)

    def __iadd__(self, other: "PixelSums") -> Self:
        nside, pixels, sums = other.totals()
        self.add(pixels, nside, list(enumerate(sums)))
        return self

    def totals(self) -> tuple[int, np.ndarray, np.ndarray]:
        """Return the nside, the pixels that hold anything, and sums as quantities x pixels."""
        if self._dense is not None:
            occupied = np.flatnonzero(self._dense[:, :-1].any(axis=0))
            return self.nside, occupied, self._dense[:, occupied]
        self._merge(self.nside)
        return self.nside, self._parts[0][0], self._parts[0][1].copy()

    def _merge(self, nside: int) -> None:
        pixels, sums = merge_sums(self._parts)
        placed = np.searchsorted(pixels, nowhere(self.nside))
        pixels, sums = pixels[:placed], sums[:, :placed]
        nside = finest_nside(self._most, pixels, self.nside, nside, self._least_nside)
        if nside < self.nside:
            pixels, sums = sum_by_key(parents(pixels, self.nside, nside), sums)
        self.nside, self._parts = nside, [(pixels, sums)]


def _accumulate(sums: np.ndarray, places: np.ndarray, terms: Sequence[Term]) -> None:
    for quantity, amount in terms:
        if isinstance(quantity, int):
            np.add.at(sums[quantity], places, amount)
        else:
            np.add.at(sums.ravel(), quantity * np.int64(sums.shape[1]) + places, amount)


def finest_nside(most: float, pixels: np.ndarray, own_nside: int, nside: int, least: int) -> int:
    """Halve ``nside``, down to ``least``, until sorted pixels fill no more than ``most`` cells."""
    while nside > least and np.count_nonzero(np.diff(parents(pixels, own_nside, nside))) >= most:
        nside //= 2
    return nside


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
