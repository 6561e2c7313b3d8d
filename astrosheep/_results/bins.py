"""Share a catalogue's rows among bins of one column, in the same way for every chunk."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from .._checks import checked_edges, whole_number
from ..catalog._catalogue import Source, as_chunks
from ..catalog._columns import column_of, get_column
from ..catalog._missing import MISSING_MARKERS
from ..catalog._sampling import Sampler
from ..catalog._values import as_floats, as_text

MAX_BINS = 200
_DEFAULT_BINS = 5
_MAX_CODES = 20  # An integer column with more values than this is a quantity, not a code.


@dataclass(frozen=True)
class Bins:
    """The ranges of a column between ``edges``, or else its distinct ``values``."""

    column: str
    edges: tuple[float, ...] = ()
    values: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values) or len(self.edges) - 1

    def members(self, chunk: Table) -> list[np.ndarray]:
        """Return which rows are in each bin. The last range includes its upper edge."""
        if self.values:
            words = as_text(get_column(chunk, self.column))
            return [words == value for value in self.values]
        numbers = _numbers(chunk, self.column)
        members = [(low <= numbers) & (numbers < high) for low, high in pairwise(self.edges)]
        members[-1] |= numbers == self.edges[-1]
        return members

    def label(self, table: Table, numbers: np.ndarray) -> None:
        """Add the columns that say which bin each row of a table of results is about."""
        names = self.values or [f"{low:g} to {high:g}" for low, high in pairwise(self.edges)]
        table["bin"] = np.array(names)[numbers]
        table["bin"].description = f"Bin of {self.column}"
        if self.edges:
            edges = np.array(self.edges)
            table["bin_low"], table["bin_high"] = edges[numbers], edges[numbers + 1]


def choose_bins(source: Source, by: str | None, bins: ArrayLike | None) -> Bins | None:
    """Return the bins that ``by`` and ``bins`` ask for, reading the column if they leave it so."""
    if by is None:
        if bins is not None:
            raise ValueError("bins= goes with by=, the column to cut into bins.")
        return None
    if not isinstance(by, str):
        raise TypeError(f"by= is the name of a column, not {type(by).__name__}.")
    if bins is not None and np.ndim(bins):
        return Bins(by, checked_edges(bins, "bins", MAX_BINS))
    count = _DEFAULT_BINS if bins is None else whole_number("bins", bins, 1, MAX_BINS)
    if isinstance(source, Iterator):
        raise ValueError("Chunks can be read only once, so give bins= as a list of edges.")
    return _bins_from_rows(source, by, count, by_value=not isinstance(bins, Integral))


def _bins_from_rows(source: Source, by: str, count: int, *, by_value: bool) -> Bins:
    sampler, low, high, kind = Sampler(), np.inf, -np.inf, "f"
    distinct: set[str] = set()
    for chunk in as_chunks(source, lambda first: [stored_name(first, by)]):
        column = get_column(chunk, by)
        kind = column.dtype.kind
        if by_value and kind != "f" and len(distinct) <= MAX_BINS:
            distinct |= set(np.unique(as_text(column)).tolist()) - {""}
        if not by_value or kind in "fiu":
            numbers = _numbers(chunk, by)
            numbers = numbers[np.isfinite(numbers)]
            low, high = numbers.min(initial=low), numbers.max(initial=high)
            sampler.add(Table({"value": numbers}, copy=False))
    if distinct and kind not in "iu":
        if len(distinct) > MAX_BINS:
            raise ValueError(f"Column {by!r} has over {MAX_BINS} values, too many for a bin each.")
        return Bins(by, values=tuple(sorted(distinct)))
    if 0 < len(distinct) <= _MAX_CODES:
        return Bins(by, values=tuple(sorted(distinct, key=int)))
    if not sampler.total:
        raise ValueError(f"Column {by!r} has no values to cut into bins.")
    inner = np.quantile(sampler.sample().table["value"], np.arange(1, count) / count)
    return Bins(by, (float(low), *np.unique(inner[(low < inner) & (inner < high)]), float(high)))


def stored_name(table: Table, name: str) -> str:
    """Return the column that must be read for a name, which may be of an array's element."""
    return column_of(table, get_column(table, name).info.name)


def _numbers(chunk: Table, name: str) -> np.ndarray:
    column = get_column(chunk, name)
    numbers = as_floats(column)
    if column.dtype.kind == "f":
        numbers[np.isin(numbers, MISSING_MARKERS)] = np.nan
    return numbers
