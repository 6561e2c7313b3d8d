"""The cells of a block of rows: as numbers, and as a survey's codes."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table

from ..catalog._columns import get_column
from ..catalog._missing import MISSING_MARKERS
from ..catalog._values import as_text, numbers_and_mask, values_and_mask
from .surveys._types import Codes

Cells = tuple[np.ndarray, np.ndarray | None]  # Values, and their mask if they have one.
Arrays = Mapping[str, Cells]


class BandValues(NamedTuple):
    """A band as it was read, with its errors in magnitudes if the table has them."""

    magnitudes: np.ndarray
    errors: Any


@dataclass
class Rows:
    """Some rows of a table's arrays, with what one reader has worked out kept for the next."""

    arrays: Arrays
    rows: slice
    ebv: np.ndarray | None = None  #: E(B-V) from a dust map.
    fluxes: Collection[str] = ()  #: All the columns of fluxes that are read.
    weights: Collection[str] = ()  #: And of inverse variances.
    bands: dict[str, BandValues] = field(default_factory=dict)  #: By their columns.
    kept: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, columns: Iterable[str]) -> "Rows":
        """Return all the rows of some numeric columns."""
        return cls(
            {name: numbers_and_mask(get_column(table, name)) for name in columns}, slice(None)
        )

    def cells(self, column: str) -> Cells:
        """Return a column's values as they are."""
        values, mask = self.arrays[column]
        return values[self.rows], None if mask is None else mask[self.rows]

    def numbers(self, column: str) -> np.ndarray:
        """Return a column as native float32, with NaN where masked. It must not be changed."""
        if column not in self.kept:
            values, mask = self.cells(column)
            self.kept[column] = values = values.astype(np.float32, order="C", copy=mask is not None)
            if mask is not None:
                blank(values, ~mask)
        return self.kept[column]

    @property
    def weighted(self) -> np.ndarray:
        """The rows that have a weight in some band."""
        if "weighted" not in self.kept:
            each = (self.numbers(name) > 0 for name in self.weights)
            self.kept["weighted"] = reduce(np.logical_or, each)
        return self.kept["weighted"]

    def are(self, column: str, codes: Codes) -> np.ndarray:
        """Return the rows in which a column holds one of some codes."""
        if (column, "codes") not in self.kept:  # Comparing a FITS column where it lies is slow.
            values, mask = self.cells(column)
            if values.dtype.kind in "iuf":
                values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
            self.kept[column, "codes"] = values, mask
        values, mask = self.kept[column, "codes"]
        return are_codes(values, mask, codes)


def blank(values: np.ndarray, keep: np.ndarray) -> None:
    """Set float32 values to NaN except where kept.

    Setting every bit makes a NaN, and is several times faster than assigning through a mask.
    """
    bits = values.view(np.int32)
    bits |= keep.view(np.int8) - np.int8(1)


def is_number(values: np.ndarray, largest: float = np.inf) -> np.ndarray:
    """Return where values are finite, and are no markers of a missing one."""
    known = np.abs(values) < largest
    for marker in MISSING_MARKERS:
        known &= values != marker
    return known


def cells_of(column: object) -> Cells:
    """Return a column's values and mask, with an array of one element a row as a plain column."""
    values, mask = values_and_mask(column)
    if values.shape[1:] != (1,):
        return values, mask
    return values[:, 0], None if mask is None else mask[:, 0]


def is_text(column: object) -> bool:
    """Whether a column holds one word for each row."""
    values = cells_of(column)[0]
    return values.ndim == 1 and values.dtype.kind in "SUOT"


def are_codes(values: np.ndarray, mask: np.ndarray | None, codes: Codes) -> np.ndarray:
    """Return where cells, of text or of numbers, hold one of some codes."""
    if values.dtype.kind in "biuf":
        held = _are_numbers(values, codes)
    elif codes.words:
        stems, held = _stems(values), np.zeros(len(values), bool)
        for stem in _stems(np.array([*codes.words, *[""] * codes.blank])):
            held |= stems == stem
    else:
        words, places = np.unique(as_text(values), return_inverse=True)
        numbers = np.array([_number(word) for word in words.tolist()])
        held = (_are_numbers(numbers, codes) & ((words == "") | (numbers == numbers)))[places]
    if mask is None:
        return held
    return held | mask if codes.blank else held & ~mask


def _are_numbers(values: np.ndarray, codes: Codes) -> np.ndarray:
    held = values != values if codes.blank else np.zeros(len(values), bool)
    for least, greatest in codes.ranges:
        if values.dtype.kind in "iu":  # Against a float, each would first be made one.
            least, greatest = math.ceil(max(least, -(2**64))), math.floor(min(greatest, 2**64))
        held |= values == least if least == greatest else (values >= least) & (values <= greatest)
    if codes.set_bits or codes.unset_bits:
        known = values >= 0
        if values.dtype.kind == "f":
            values = np.where(known := known & (values < 2.0**63), values, 0)
        bits = values.astype(np.int64)
        if codes.set_bits:
            held |= known & (bits & codes.set_bits != 0)
        if codes.unset_bits:
            held |= known & (bits & codes.unset_bits == 0)
    return held


def _stems(words: np.ndarray) -> np.ndarray:
    """Return each word's first three characters, in lower case, as one number to compare."""
    kind = "S" if words.dtype.kind == "S" else "U"
    plain = words if words.dtype.kind in "SU" else as_text(words)
    letters = plain.astype(f"{kind}4").view("u1" if kind == "S" else "u4").astype("u1", copy=False)
    return letters.view("<u4") & 0xFFFFFF | 0x202020


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan
