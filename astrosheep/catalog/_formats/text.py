"""NumPy text to and from UTF-8, and cells that hold arrays or objects to and from JSON."""

import json
import math
from typing import Any

import numpy as np

from . import CHUNK_BYTES, Cells, check_decoded, check_size


def characters(text: np.ndarray) -> np.ndarray:
    """Return the codes of fixed-width text, along a new last axis."""
    text = np.ascontiguousarray(text, text.dtype.newbyteorder("="))
    return text[..., None].view("u1" if text.dtype.kind == "S" else "u4")


def is_ascii(text: np.ndarray) -> bool:
    """Return whether fixed-width text is all ASCII."""
    return bool(characters(text).max(initial=0) < 128)


def to_bytes(text: np.ndarray) -> np.ndarray:
    """Return strings as UTF-8."""
    if text.dtype.kind == "S":
        return text
    if not is_ascii(text):
        return np.strings.encode(text, "utf-8")
    codes = characters(text)
    return codes.astype("u1").view(f"S{codes.shape[-1]}")[..., 0]


def to_strings(text: np.ndarray) -> np.ndarray:
    """Return UTF-8 as strings."""
    if not is_ascii(text):
        return np.strings.decode(text, "utf-8")
    return characters(text).astype("u4").view(f"U{text.itemsize}")[..., 0]


class TextLengths:
    """The lengths of a column's cells so far, which say how to hold them."""

    def __init__(self, lengths: Any = ()) -> None:
        self.longest, self.rows, self.total = 1, 0, 0
        self.add(np.asarray(lengths, int))

    def add(self, lengths: np.ndarray) -> None:
        """Count some more cells."""
        self.longest = max(self.longest, int(lengths.max(initial=0)))
        self.rows, self.total = self.rows + len(lengths), self.total + int(lengths.sum())
        check_size("row", self.longest)

    @property
    def width(self) -> int | None:
        """The width to pad them to, or None if a few are so long that objects take far less."""
        wasteful = self.longest * self.rows > max(CHUNK_BYTES, 8 * self.total)
        return None if self.longest > 100 and wasteful else self.longest

    @property
    def cell_bytes(self) -> int:
        """Roughly the memory that a cell then takes."""
        return 4 * self.width if self.width else 60 + self.total // self.rows


def to_json(values: np.ndarray, mask: np.ndarray | None) -> Cells:
    """Return each row as JSON, as ECSV does. A masked element of an array is null."""
    if values.ndim > 1:
        values, mask = np.ma.array(values, mask=False if mask is None else mask), None
    words = [json.dumps(row, separators=(",", ":"), default=_plain) for row in values.tolist()]
    return np.array(words, "S"), mask


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.char not in "gG":
        return value.tolist()
    return value.decode() if isinstance(value, bytes) else str(value)


def from_json(words: np.ndarray, mask: np.ndarray | None, subtype: str) -> Cells:
    """Undo `to_json`, given an ECSV subtype: ``json``, ``int16[2,3]`` or ``float32[null]``."""
    name, bracket, sizes = subtype.rpartition("[") if "[" in subtype else (subtype, "", "")
    dtype = np.dtype({"json": "O", "string": "U"}.get(name, name))
    shape = json.loads(bracket + sizes or "[]")
    check_size("row", cell_bytes := 8 * math.prod(size or 1 for size in shape))
    check_decoded(cell_bytes * len(words), sum(map(len, words.tolist())))
    blank = np.full([size or 0 for size in shape], None).tolist()
    rows = [json.loads(word) if word else blank for word in words.tolist()]
    if shape and None not in shape:
        values = _array(np.array(rows, object).reshape(len(rows), *shape), dtype)
        return np.asarray(values), getattr(values, "mask", None)
    cells = (_array(np.array(row, object), dtype) for row in rows) if shape else rows
    return np.fromiter(cells, object, len(rows)), mask


def _array(objects: np.ndarray, dtype: np.dtype) -> np.ndarray:
    missing = np.equal(objects, np.array(None))
    values = np.where(missing, "" if dtype.kind == "U" else 0, objects).astype(dtype)
    return np.ma.array(values, mask=missing) if missing.any() else values
