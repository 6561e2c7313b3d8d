"""Give a VOTable's cells their types. Arrays, bits and complex numbers go through Astropy."""

import contextlib
from typing import Any

import numpy as np

from .._missing import MISSING_WORDS
from . import Cells
from .records import with_gaps
from .request import parsing
from .text import TextLengths

CHARACTER_BYTES = {"char": 1, "unicodeChar": 2}
_STRICT = {"verify": "exception", "version_1_3_or_later": True}


def from_words(words: list[str], field: Any, dtype: np.dtype) -> Cells:
    """Return the text of a field's TABLEDATA cells as its values."""
    words = list(map(str.strip, words))
    if field.datatype in CHARACTER_BYTES:
        lengths = np.fromiter(map(len, words), int, len(words))
        return np.array(words, "U" if TextLengths(lengths).width else object), lengths == 0
    missing = np.fromiter(map(MISSING_WORDS.__contains__, map(str.lower, words)), bool, len(words))
    if dtype.shape or dtype.kind in "Oc" or field.datatype == "bit":
        with parsing():
            cells = [
                None if is_missing else field.converter.parse(word.replace(",", " "), _STRICT)
                for word, is_missing in zip(words, missing, strict=True)
            ]
        return from_cells(cells, dtype)
    if field.datatype == "boolean":
        return decode(np.array([word.encode()[:1] for word in words], "S1").view("u1"), field)
    for row in np.flatnonzero(missing).tolist():
        words[row] = "nan" if dtype.kind == "f" else "0"
    try:
        values, mask = decode(_numbers(words, dtype), field)
    except ValueError as error:
        raise ValueError(
            f"its column {field.name} has a value of the wrong type: {error}"
        ) from None
    return values, missing if mask is None else missing | mask


def _numbers(words: list[str], dtype: np.dtype) -> np.ndarray:
    """Return numbers as a type or, if one is too large for it, as the first that holds them."""
    if dtype.kind == "f":
        values = np.array(words, float)
        fits = np.abs(values[np.isfinite(values)]).max(initial=0) <= float(np.finfo(dtype).max)
        return values.astype(dtype) if fits else values
    numbers = [int(word, 16) if "x" in word else int(word) for word in words]
    for wider in (dtype, np.dtype("i8"), np.dtype("u8")):
        with contextlib.suppress(OverflowError):
            return np.array(numbers, wider)
    return np.array(words)


def from_cells(cells: list[Any], dtype: np.dtype) -> Cells:
    """Return as one column the values and masks that Astropy gave, with None for a null."""
    values = np.zeros(len(cells), dtype)
    mask = np.ones(values.shape, bool)
    for row, cell in enumerate(cells):
        if cell is None and dtype.kind == "O":
            values[row] = np.empty(0)
        elif dtype.kind == "O":
            array = np.ma.asarray(cell[0])
            values[row], mask[row] = array if np.ma.is_masked(array) else array.data, False
        elif cell is not None:
            with parsing():
                values[row], mask[row] = cell
    return values, mask


def decode(values: np.ndarray, field: Any) -> Cells:
    """Return a field's stored values, and where they stand for null."""
    if field.datatype == "boolean":
        return np.isin(values, list(b"Tt1")), ~np.isin(values, list(b"TtFf10"))
    null = field.values.null
    values, mask = with_gaps(values, null)
    return values, mask if null is None or values.dtype.kind != "f" else mask | (values == null)
