"""How the columns of a FITS table are stored: in its rows, in its heap, or as text."""

import math
import re
import warnings
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, Self

import numpy as np
from astropy.io import fits

from . import Cells
from .fits_header import LETTERS
from .records import with_gaps
from .text import characters

_TYPES = {letter: code for code, letter in reversed(LETTERS.items())} | {"L": "u1", "X": "u1"}
_DESCRIPTORS = {"P": ">u4", "Q": ">u8"}


@dataclass(frozen=True)
class Form:
    """What the header of a binary table says of one column.

    Attributes
    ----------
    count, letter
        The elements in a cell, and their type.
    descriptor : str
        "P" or "Q" if the cells are arrays of differing lengths, which lie in the heap.
    """

    count: int
    letter: str
    descriptor: str
    sizes: list[int]
    null: int | None
    scale: float
    zero: float

    @classmethod
    def of(cls, header: fits.Header, number: int) -> Self:
        """Read the cards of a column, counted from 1."""
        form = re.match(r"\s*(\d*)([PQ]?)([A-Z])", header[f"TFORM{number}"].upper())
        if form is None:
            raise ValueError(f"its card TFORM{number} is not a column's type")
        count, null = int(form[1] or 1), header.get(f"TNULL{number}")
        return cls(
            count,
            form[3],
            form[2] if count else "",
            [int(size) for size in re.findall(r"\d+", str(header.get(f"TDIM{number}", "")))],
            null if isinstance(null, int) else None,
            header.get(f"TSCAL{number}", 1),
            header.get(f"TZERO{number}", 0),
        )

    @property
    def stored_type(self) -> np.dtype:
        """The type of its part of a row."""
        count, sizes = self.count, self.sizes
        if self.descriptor:
            return np.dtype((_DESCRIPTORS[self.descriptor], (2,)))
        if self.letter == "X":
            return np.dtype(("u1", (math.ceil(count / 8),)))
        if not sizes or math.prod(sizes) != count:
            sizes = [count] if count != 1 or self.letter == "A" else []
        if self.letter == "A":
            return np.dtype((f"S{sizes[0]}", tuple(sizes[:0:-1])) if count else ("S1", (0,)))
        return np.dtype((">" + _TYPES[self.letter], tuple(sizes[::-1])))

    def decode(self, values: np.ndarray) -> Cells:
        """Return what stored values, in native byte order, stand for."""
        letter, null, scaling = self.letter, self.null, (self.scale, self.zero)
        if letter == "L":
            return values == ord("T"), values == 0
        if letter == "X":
            return np.unpackbits(values, axis=-1, count=self.count).view(bool), None
        if letter == "A":
            is_padded = (characters(values) == 32).any()
            return with_gaps(np.strings.rstrip(values) if is_padded else values)
        values, mask = with_gaps(values, null)
        if scaling == (1, 0):
            return values, mask
        half = 2 ** (8 * values.itemsize - 1)
        if letter == "B" and scaling == (1, -half):
            return (values ^ 128).view("i1"), mask
        if letter in "IJK" and scaling == (1, half):
            values = values.view(f"u{values.itemsize}") ^ half
            # The standard's null is a stored value, but Astropy writes the value it stands for.
            return values, values == null if null is not None and 0 <= null < half - 1 else mask
        return values * np.float64(self.scale) + self.zero, mask

    def fetch(self, descriptors: np.ndarray, stream: BinaryIO, heap: range) -> Cells:
        """Return the arrays or strings that some descriptors point to, as objects."""
        dtype = np.dtype("u1" if self.letter == "A" else ">" + _TYPES[self.letter])
        counts, offsets = descriptors.astype(float).T
        sizes = np.ceil(counts / 8) if self.letter == "X" else counts * dtype.itemsize
        if ((sizes > 0) & (offsets + sizes > len(heap))).any():
            raise EOFError("an array runs past the end of its table")
        cells, order = [b""] * len(sizes), offsets.argsort()  # A compressed file seeks back slowly.
        for row, offset, size in np.column_stack([order, offsets[order], sizes[order]]).tolist():
            if size:
                stream.seek(heap.start + int(offset))
                cells[int(row)] = stream.read(int(size))
        if sum(map(len, cells)) < sizes.sum():
            raise EOFError("it ends within its arrays")
        return np.fromiter(
            self._objects(cells, counts.astype(int), dtype), object, len(cells)
        ), None

    def _objects(self, cells: list[bytes], counts: np.ndarray, dtype: np.dtype) -> Any:
        if self.letter == "A":
            return (cell.decode().rstrip(" \0") for cell in cells)
        if self.letter == "X":
            bits = (replace(self, count=count) for count in counts)
            return (f.decode(np.frombuffer(c, dtype))[0] for f, c in zip(bits, cells, strict=True))
        values = np.frombuffer(b"".join(cells), dtype).astype(dtype.newbyteorder("="))
        values, ends = self.decode(values)[0], [0, *counts.cumsum().tolist()]
        arrays = map(values.__getitem__, map(slice, ends, ends[1:]))
        inner = self.sizes[-2::-1]
        return (array.reshape(-1, *inner) for array in arrays) if inner else arrays


def read_text_rows(stream: BinaryIO, header: fits.Header, rows: int) -> list[Cells]:
    """Return the columns of the next rows of an ASCII table, which Astropy parses."""
    header = header.copy()
    header["NAXIS2"] = rows
    if len(text := stream.read(rows * header["NAXIS1"])) < rows * header["NAXIS1"]:
        raise EOFError("it ends before its last row")
    cells: list[Cells] = []
    with warnings.catch_warnings(action="ignore"):
        data = fits.TableHDU.fromstring(header.tostring().encode() + text + bytes(2880)).data
        stored: Any = np.asarray(data)
        for index, name in enumerate(stored.dtype.names):
            null = str(header.get(f"TNULL{index + 1}", "")).strip().encode()
            blank = np.isin(np.strings.strip(stored[name]), [b"", null])
            values = np.array(data.field(index))
            cells.append(
                (np.strings.rstrip(values) if values.dtype.kind in "SU" else values, blank)
            )
    return cells
