"""The columns of a FITS table. Values that are scaled, or written as text, go through Astropy.

The heap does not, since Astropy misreads arrays there that are scaled or unsigned.
"""

import math
import re
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits

from . import Cells, check_decoded, check_size
from .fits_header import BLOCK, LETTERS, has_yaml
from .records import separate, with_gaps
from .request import parsing
from .text import characters

_TYPES = {letter: f">{code}" for code, letter in reversed(LETTERS.items())}
_TYPES |= {"L": "u1", "X": "u1", "A": "S1"}


class StoredColumn:
    """What the header of a binary table says of one column, counted from 1."""

    def __init__(self, header: fits.Header, number: int) -> None:
        keys = ("TFORM", "TDIM", "TNULL", "TSCAL", "TZERO")
        tform, tdim, null, scale, zero = (header.get(f"{key}{number}") for key in keys)
        form = re.match(rf"\s*(\d*)([PQ]?)([{''.join(_TYPES)}])", str(tform).upper())
        if form is None:
            raise ValueError(f"its card TFORM{number} is not a column's type")
        self.count, self.letter = int(form[1] or 1), form[3]
        self.in_heap = bool(self.count and form[2])
        self._shape = [int(size) for size in re.findall(r"\d+", str(tdim))][::-1]
        if self._shape == [1] and not has_yaml(header):  # CasJobs says so of every number.
            self._shape = []
        self._null: Any = null if isinstance(null, int) else None
        self._scaling = {"TSCAL1": 1 if scale is None else scale, "TZERO1": zero or 0}
        self._fetched = 0
        self._element = np.dtype(_TYPES[self.letter])
        elements = math.ceil(self.count / 8) if self.letter == "X" else self.count
        self.size = (
            {"P": 8, "Q": 16}[form[2]] if self.in_heap else elements * self._element.itemsize
        )

    @property
    def dtype(self) -> np.dtype:
        """The type of its part of a row."""
        if self.in_heap:
            return np.dtype((f">u{self.size // 2}", (2,)))
        if self.letter == "X" or not self.count:
            return np.dtype((self._element, (self.size,)))
        is_shaped = self._shape and math.prod(self._shape) == self.count
        shape = self._shape if is_shaped else [self.count] * (self.count > 1 or self.letter == "A")
        if self.letter == "A":
            return np.dtype((f"S{shape[-1]}", tuple(shape[:-1])))
        return np.dtype((self._element, tuple(shape)))

    def decode(self, values: np.ndarray, bits: int | None = None) -> Cells:
        """Return what stored values, in native byte order, stand for."""
        if self.letter == "L":
            is_old = (values == 1).any()  # Astropy once wrote 1 and 0 for T and F.
            return (values == ord("T")) | (values == 1), None if is_old else values == 0
        if self.letter == "X":
            count = self.count if bits is None else bits
            return np.unpackbits(values, axis=-1, count=count).view(bool), None
        if self.letter == "A":
            is_padded = (characters(values) == ord(" ")).any()
            return with_gaps(np.strings.rstrip(values) if is_padded else values)
        values, mask = with_gaps(values, self._null)
        if list(self._scaling.values()) == [1, 0]:
            return values, mask
        cards = {"TFORM1": self.letter, **self._scaling}
        data = values.astype(self._element).tobytes()
        scaled = _astropy_rows("BINTABLE", cards, data, values.itemsize, values.size).field(0)
        scaled = scaled.astype(scaled.dtype.newbyteorder("=")).reshape(values.shape)
        if self.letter == "B" and list(self._scaling.values()) == [1, -128]:
            return scaled.astype("i1"), mask
        # The standard's null is a stored value, but Astropy writes the value that it stands for.
        is_unsigned = scaled.dtype.kind == "u" and self._null is not None
        if is_unsigned and 0 <= self._null < self._scaling["TZERO1"] - 1:
            mask = scaled == self._null
        return scaled, mask

    def read_part(self, stream: BinaryIO, place: int, rows: slice, total: int) -> Cells:
        """Return some of the rows of a column that is all in the one cell at a place."""
        shape = () if self.dtype.shape[1:] == (1,) else self.dtype.shape[1:]
        record = np.dtype([("cell", self.dtype.base, shape)])
        if record.itemsize * total != self.size:
            raise ValueError("it is column-wise FITS with cells that do not match their TDIM")
        stream.seek(place + rows.start * record.itemsize)
        return self.decode(separate(stream, record, rows.stop - rows.start)["cell"])

    def fetch(self, descriptors: np.ndarray, stream: BinaryIO, heap: range) -> Cells:
        """Return the arrays or strings that some descriptors point to, as objects."""
        counts, offsets = descriptors.astype(float).T
        lengths = np.ceil(counts / 8) if self.letter == "X" else counts
        sizes = lengths * self._element.itemsize
        if ((sizes > 0) & (offsets + sizes > len(heap))).any():
            raise EOFError("an array runs past the end of its table")
        check_size("row", sizes.max(initial=0))
        self._fetched += int(sizes.sum())
        check_decoded(self._fetched, len(heap))  # Rows may all point to the same array.
        cells, order = [b""] * len(sizes), offsets.argsort()  # A compressed file seeks back slowly.
        for row, offset, size in np.column_stack([order, offsets[order], sizes[order]]).tolist():
            if size:
                stream.seek(heap.start + int(offset))
                cells[int(row)] = stream.read(int(size))
        if sum(map(len, cells)) < sizes.sum():
            raise EOFError("it ends within its arrays")
        if self.letter == "A":
            return np.array([cell.decode().rstrip(" \0") for cell in cells], object), None
        values = np.frombuffer(b"".join(cells), self._element)
        values = self.decode(values.astype(values.dtype.newbyteorder("=")), 8 * len(values))[0]
        starts = np.append(0, lengths.cumsum()) * (8 if self.letter == "X" else 1)
        arrays = (
            values[int(start) : int(start + count)].reshape(-1, *self._shape[1:])
            for start, count in zip(starts.tolist(), counts.tolist(), strict=False)
        )
        return np.fromiter(arrays, object, len(cells)), None


def read_ascii_rows(stream: BinaryIO, header: fits.Header, rows: int) -> list[Cells]:
    """Return the columns of the next rows of an ASCII table."""
    if len(text := stream.read(rows * header["NAXIS1"])) < rows * header["NAXIS1"]:
        raise EOFError("it ends before its last row")
    numbers = range(1, header["TFIELDS"] + 1)
    keys = [f"T{key}{n}" for n in numbers for key in ("FORM", "BCOL", "NULL", "SCAL", "ZERO")]
    cards = {key: header[key] for key in keys if key in header}
    data = _astropy_rows("TABLE", cards, text, header["NAXIS1"], rows)
    cells: list[Cells] = []
    for number in numbers:
        null = str(cards.get(f"TNULL{number}", "")).strip().encode()
        with parsing():
            blank = np.isin(np.strings.strip(np.asarray(data)[f"c{number}"]), [b"", null])
            values = np.array(data.field(number - 1))
        cells.append((np.strings.rstrip(values) if values.dtype.kind in "SU" else values, blank))
    return cells


def _astropy_rows(kind: str, cards: dict[str, Any], data: bytes, width: int, rows: int) -> Any:
    """Return Astropy's reading of some rows, with the columns named c1, c2 and so on."""
    fields = sum(key.startswith("TFORM") for key in cards)
    start = {"XTENSION": kind, "BITPIX": 8, "NAXIS": 2, "NAXIS1": width, "NAXIS2": rows}
    start |= {"PCOUNT": 0, "GCOUNT": 1, "TFIELDS": fields}
    start |= {f"TTYPE{number}": f"c{number}" for number in range(1, fields + 1)}
    hdu = fits.TableHDU if kind == "TABLE" else fits.BinTableHDU
    with parsing():
        header = fits.Header(start | cards).tostring().encode()
        return hdu.fromstring(b"".join([header, data, bytes(BLOCK)]), uint=True).data
