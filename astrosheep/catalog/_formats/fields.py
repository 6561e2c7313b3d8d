"""Choose, for each column, a form that a format can hold with no value or mask lost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Column

from .._values import values_and_mask
from . import Cells, check_decoded
from .promotion import CommonType
from .text import TextLengths, is_ascii, to_bytes, to_json

_WIDER = {"i1": "i2", "u1": "i2", "i2": "i4", "u2": "i4", "i4": "i8", "u4": "i8", "f2": "f4"}
_WIDER["b1"] = "u1"


@dataclass(frozen=True)
class Capabilities:
    """What a format holds, besides UTF-8 text."""

    types: str  #: NumPy's codes for the types, with spaces between.
    array_kinds: str = ""  #: The NumPy kinds of which a cell may be an array.
    ragged: bool = False  #: Whether cells may be arrays of numbers of differing lengths.
    reserves_null: bool = False  #: Whether a missing integer needs a value that no row has.
    text_masks: bool = False  #: Whether masked text needs a second column for its mask.
    fixed_width: bool = True  #: Whether the header states the width of text.
    padded: bool = False  #: Whether every cell of text takes the room of the longest.
    raw_bytes: bool = False  #: Whether it takes bytes that are not UTF-8.
    typed: bool = True  #: Whether the header states types at all.


def type_code(dtype: np.dtype) -> str:
    """Return a type's code with no byte order, such as ``f4``."""
    return dtype.str[1:]


class Field:
    """How one column is stored. It widens to hold every chunk that it is shown."""

    def __init__(self, column: Column, capabilities: Capabilities) -> None:
        self.name: str = column.name
        self.column = column[:0].copy()
        self.capabilities = capabilities
        self._type = CommonType(column.dtype)
        self.dtype = np.dtype(bool)  # As stored: object means arrays of the type in `cell`.
        self.shape: tuple[int, ...] = ()
        self.cell: str | None = None  # What objects are: "text", "json" or the type of arrays.
        self.subtype: str | None = None  # ECSV's name for the cells, if they are stored as JSON.
        self.null: int | None = None
        self.ascii = True
        self.has_mask_column = False
        self._masked = False
        self._text = TextLengths()
        self._extremes: set[int] = set()

    @property
    def source(self) -> np.dtype:
        """The type of the column in its table."""
        return self._type.dtype

    def layout(self) -> tuple[Any, ...]:
        """Return all that a file's header says of the values."""
        if not self.capabilities.typed:
            return ()
        sized = self.capabilities.fixed_width or self.dtype.kind != "S"
        source = self.source.kind if self.source.kind in "SU" else self.source
        gaps = self.null, self.has_mask_column
        return source, self.cell, self.subtype, gaps, sized and (self.dtype, self.ascii)

    def original_type(self) -> dict[str, str]:
        """Return what a reader must know to give the column its own type back."""
        if self.subtype:
            return {"subtype": self.subtype}
        source = self.source.kind if self.source.kind in "SUO" else type_code(self.source)
        read_as = {"S": "U", "O": "O"}.get(self.dtype.kind)
        return {} if source == (read_as or type_code(self.dtype)) else {"dtype": source}

    def store(self, column: Column) -> Cells:
        """Return a chunk of the column in its stored form."""
        values, mask = values_and_mask(column)
        if values.shape[1:] != self.column.shape[1:]:
            raise ValueError(f"Column {self.name!r} changes its shape from one chunk to another.")
        self._type.add(values, mask)
        values = self._type.cast(values, mask)
        # A signed column that may have gaps later gets its null now, to be written only once.
        self._masked |= mask is not None and (values.dtype.kind == "i" or bool(mask.any()))
        if mask is not None and not mask.any():
            mask = None
        if values.dtype.kind == "O":
            values, mask = self._store_objects(values, mask)
        else:
            stored = self._stored_type(values, mask)
            if values.ndim > 1 and stored.kind not in self.capabilities.array_kinds:
                name = {"S": "string", "U": "string"}.get(values.dtype.kind, values.dtype.name)
                self.subtype = f"{name}{list(values.shape[1:])}".replace(" ", "")
                values, mask = to_json(values, mask)
            elif values.dtype.kind == "U":
                values = to_bytes(values)
            elif type_code(stored) != type_code(values.dtype):
                values = values.astype(stored, copy=False)
        self.shape = values.shape[1:]
        if values.dtype.kind == "S":
            if not is_ascii(values):
                self.ascii = False
                self._check_utf8(values)
            has_gaps = mask is not None and not self.shape and self.source.kind in "SU"
            self.has_mask_column |= self.capabilities.text_masks and has_gaps
            width = max(values.itemsize, self.dtype.itemsize if self.dtype.kind == "S" else 1)
            self.dtype = np.dtype(f"S{width}")
        else:
            self.dtype = values.dtype.newbyteorder("=")
        return values, mask

    def _check_utf8(self, values: np.ndarray) -> None:
        try:
            if not self.capabilities.raw_bytes:
                b" ".join(values.ravel().tolist()).decode()
        except UnicodeDecodeError:
            raise ValueError(
                f"Column {self.name!r} has bytes that are not UTF-8 text. Write FITS or Parquet."
            ) from None

    def _check_padding(self, words: np.ndarray) -> None:
        self._text.add(np.strings.str_len(words).ravel())
        try:
            check_decoded(
                self._text.longest * self._text.rows, self._text.total + 8 * self._text.rows
            )
        except ValueError:
            raise ValueError(
                f"Column {self.name!r} has a cell of {self._text.longest:,} characters, to which "
                "this format would pad every row. Write Parquet, ECSV or CSV, or shorten the cell."
            ) from None

    def _stored_type(self, values: np.ndarray, mask: np.ndarray | None) -> np.dtype:
        """Return the narrowest type that holds the values and, if one is needed, a null."""
        code = "i8" if values.dtype.kind == "m" else type_code(values.dtype)
        needs_null = self.capabilities.reserves_null and code[0] in "iub"
        if needs_null and code != "b1":
            limits = np.iinfo(code)
            present = (values if mask is None else values[~mask]).astype(code, copy=False)
            extremes = {int(present.min(initial=1)), int(present.max(initial=1))}
            self._extremes |= extremes & {limits.min, limits.max}
        self.null = None
        while code != "S":
            if code in self.capabilities.types.split():
                if code == "b1" or not (needs_null and self._masked):
                    break
                # Readers disagree on the null of FITS's offset types, so those get none.
                limits = np.iinfo(code)
                nulls = [limits.min, limits.max] if code[0] == "i" else [255] * (code == "u1")
                self.null = next((null for null in nulls if null not in self._extremes), None)
                if self.null is not None:
                    break
            code = _WIDER.get(code, "S")
        return np.dtype(code)

    def _store_objects(self, values: np.ndarray, mask: np.ndarray | None) -> Cells:
        self.null = None
        present = values if mask is None else values[~mask]
        found = {_cell_type(cell) for cell in present.flat} | {self.cell}
        found -= {None}
        self.cell = "json" if len(found) > 1 or values.ndim > 1 else next(iter(found), None)
        if self.cell in ("text", None):
            missing = np.equal(values, np.array(None)) | (False if mask is None else mask)
            words = to_bytes(np.where(missing, "", values).astype("U"))
            if self.capabilities.padded:
                self._check_padding(words)
            return words, missing
        if self.cell == "json":
            self.subtype = "json" + str(list(values.shape[1:]) or "").replace(" ", "")
            return to_json(values, mask)
        whole = not self._masked and all(type(cell) is np.ndarray for cell in values)
        simple = self.cell in ("uint8", "int16", "int32", "int64", "float32", "float64")
        if self.capabilities.ragged and whole and simple and not self.subtype:
            return values, None
        self.subtype = f"{self.cell}[null]"
        return to_json(values, mask)


def _cell_type(cell: Any) -> str | None:
    if isinstance(cell, np.ndarray) and cell.ndim == 1 and cell.dtype.kind in "biuf":
        return cell.dtype.name
    return None if cell is None else "text" if isinstance(cell, str) else "json"
