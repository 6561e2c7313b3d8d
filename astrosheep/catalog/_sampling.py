"""A bounded sample of a catalogue's rows, which is the same however the catalogue is cut up."""

from typing import NamedTuple

import numpy as np
from astropy.table import Table

from .._blocks import block_slices
from ._joining import join
from ._rows import take_rows

SAMPLE_ROWS = 10_000
_MULTIPLIERS = np.uint32(0x9E3779B9), np.uint32(0x85EBCA6B)
_BLOCK_ROWS = 2**16


class RowSample(NamedTuple):
    """About `SAMPLE_ROWS` of a catalogue's rows, or all of a smaller one, and its length."""

    table: Table
    total: int


def sampled_rows(start: int, stop: int, total: int) -> np.ndarray:
    """Return the numbers of the rows from ``start`` to ``stop`` that a catalogue's sample has."""
    parts = [np.empty(0, np.intp)]
    for block in block_slices(stop - start, _BLOCK_ROWS):
        numbers = np.arange(block.start, block.stop, dtype=np.uint32) + np.uint32(start % 2**32)
        parts.append(start + block.start + np.flatnonzero(_is_sampled(numbers, total)))
    return np.concatenate(parts)


def _is_sampled(numbers: np.ndarray, total: int) -> np.ndarray:
    """Choose rows as if at random, so that no period in a table, such as its epochs, can alias."""
    hashes = numbers * _MULTIPLIERS[0]
    hashes ^= hashes >> 15
    hashes *= _MULTIPLIERS[1]
    # A longer catalogue's rows are among a shorter one's, so the length need not be known ahead.
    return hashes <= min(2**32 * SAMPLE_ROWS // max(total, 1), 2**32 - 1)


class Sampler:
    """Gathers a `RowSample` from chunks as they pass."""

    def __init__(self) -> None:
        self._parts: list[tuple[np.ndarray, Table]] = []
        self.total = 0

    def add(self, chunk: Table, part_of: tuple[np.ndarray, int] | None = None) -> None:
        """Take in the next chunk, which may be only ``part_of`` one: these rows, of so many."""
        start, stop = self.total, self.total + (part_of[1] if part_of else len(chunk))
        numbers = sampled_rows(start, stop, stop)
        rows = np.searchsorted(part_of[0], numbers - start) if part_of else numbers - start
        kept = chunk if len(rows) == len(chunk) else take_rows(chunk, rows)
        self._parts.append((numbers.astype(np.uint32), kept))
        self.total = stop
        if sum(len(part) for _, part in self._parts) > 3 * SAMPLE_ROWS:
            self.sample()

    def sample(self) -> RowSample:
        """Return the sample of the rows so far."""
        if len(self._parts) > 1:
            numbers = np.concatenate([kept for kept, _ in self._parts])
            keep = _is_sampled(numbers, self.total)
            self._parts = [(numbers[keep], join([part for _, part in self._parts])[keep])]
        return RowSample(self._parts[0][1] if self._parts else Table(), self.total)
