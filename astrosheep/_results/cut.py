"""Find the probability at which to cut a sample, with no sort and in fixed memory.

The bits of a float32 probability are in its own order. One pass counts rows by their high bits,
and a second by their low bits, but only around the cut. Values with the same high bits add up
exactly in float64, so the cut is the same however the rows come in chunks.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._blocks import block_slices

# No probability is trusted beyond this, so that a purity of 1 is never promised.
_MAX_PROBABILITY = np.float32(1 - 1e-6)
_ROUNDING = 1e-3  # By which a probability that was saved with few digits may pass 1.
_LOW_BITS = 15
_BIN_VALUES = 2**_LOW_BITS  # Also more than the bins that there are, from 0 to 1.
_BLOCK_ROWS = 2**15
LAST_SHARE = 0.1  # The part of a sample that counts as its last members.


@dataclass(frozen=True)
class Goal:
    """The purity or the completeness that a sample is to have."""

    purity: float | None
    completeness: float | None

    def __post_init__(self) -> None:
        given = [share for share in (self.purity, self.completeness) if share is not None]
        if len(given) != 1 or not 0 < given[0] <= 1:
            raise ValueError("Give one of purity= and completeness=, above 0 and up to 1.")

    def __str__(self) -> str:
        return "".join(f"{name}={share:g}" for name, share in vars(self).items() if share)

    def last_group(self, sums: np.ndarray, counts: np.ndarray) -> int:
        """Return the last to take of some groups of rows, most probable first; -1 is none."""
        members = sums.cumsum()
        if self.completeness:
            return int(np.searchsorted(members / members[-1], self.completeness))
        return int(np.count_nonzero(members / counts.cumsum() >= self.purity)) - 1


class Cut(NamedTuple):
    """A sample's lowest probability, its size, and what its probabilities lead us to expect."""

    probability: float
    rows: int
    purity: float
    completeness: float
    last_purity: float


def find_cut(chunks: Callable[[], Iterable[np.ndarray]], goal: Goal, name: str) -> Cut:
    """Return the cut that meets a goal, from two readings of a class's float32 probabilities."""
    bins, sums, counts = _coarse_groups(_blocks(chunks(), name))
    if not sums.any():
        raise ValueError(f"No row of the table can be a {name}.")
    # The cut lies in the last whole bin that meets the goal, or in the next.
    first = max(goal.last_group(sums, counts), 0)
    values, repeats = _distinct(_blocks(chunks(), name), bins[first : first + 2])
    sums = np.concatenate([sums[:first], values * repeats, sums[first + 2 :]])
    counts = np.concatenate([counts[:first], repeats, counts[first + 2 :]])
    if (last := goal.last_group(sums, counts)) < 0:
        raise ValueError(
            f"No {name} sample from this table has a purity of {goal.purity:g}: "
            f"the best is {values[0]:.6g}."
        )
    last = min(max(last, first), first + len(values) - 1)  # Whatever rounding has done.
    members, rows = (np.append(0, each[: last + 1].cumsum()) for each in (sums, counts))
    tail = np.ceil(LAST_SHARE * rows[-1])
    return Cut(
        probability=float(values[last - first]),
        rows=int(rows[-1]),
        purity=float(members[-1] / rows[-1]),
        completeness=float(members[-1] / sums.sum()),
        last_purity=float((members[-1] - np.interp(rows[-1] - tail, rows, members)) / tail),
    )


def _blocks(chunks: Iterable[np.ndarray], name: str) -> Iterator[np.ndarray]:
    """Yield the probabilities that are not missing, in pieces that fit the cache."""
    for chunk in chunks:
        for rows in block_slices(len(chunk), _BLOCK_ROWS):
            block = chunk[rows]
            if np.isnan(least := block.min()):
                least = (block := block[block == block]).min(initial=1)
            if least < 0 or block.max(initial=0) > 1 + _ROUNDING:
                raise ValueError(
                    f"A probability of {name} is {least if least < 0 else block.max():g}, which is "
                    "not from 0 to 1. Mask any number that stands for a missing one."
                )
            yield np.abs(block).clip(np.float32(0), _MAX_PROBABILITY)  # -0.0 has other bits than 0.


def _coarse_groups(blocks: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the bins that have rows, highest first, with their summed probabilities and rows."""
    sums, counts = np.zeros(_BIN_VALUES), np.zeros(_BIN_VALUES, np.int64)
    for block in blocks:
        bins = (block.view(np.int32) >> _LOW_BITS).astype(np.intp)
        np.add.at(sums, bins, block.astype(float))
        np.add.at(counts, bins, 1)
    used = np.flatnonzero(counts > 0)[::-1]
    return used, sums[used], counts[used]


def _distinct(blocks: Iterable[np.ndarray], bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities in one or two bins, highest first, and the rows of each."""
    start, stop = int(bins[-1]) << _LOW_BITS, int(bins[0] + 1) << _LOW_BITS
    counts = np.zeros((2, _BIN_VALUES), np.int64)
    for block in blocks:
        bits = block.view(np.int32)
        bits = bits[(bits >= start) & (bits < stop)]
        np.add.at(counts, ((bits >= start + _BIN_VALUES).view(np.int8), bits % _BIN_VALUES), 1)
    found = np.flatnonzero(counts > 0)[::-1]
    bits = (bins[::-1][found >> _LOW_BITS] << _LOW_BITS) + found % _BIN_VALUES
    return bits.astype(np.int32).view(np.float32).astype(float), counts.ravel()[found]
