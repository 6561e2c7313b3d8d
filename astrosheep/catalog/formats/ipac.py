"""IPAC tables, which IRSA serves. Astropy reads the header, and the rows are cut up by column."""

import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from astropy.table import Table

from . import CHUNK_BYTES, Cells, Wanted, open_file
from .notes import Notes
from .text import characters

_NOT_ROWS = ("\\", "|")


def read(path: Path, wanted: Wanted, whole: bool) -> Iterator[Table]:
    """Yield the table of a file."""
    with open_file(path, "rt", encoding="utf-8-sig") as stream:
        head = []
        while (line := stream.readline()) and (line.startswith(_NOT_ROWS) or not line.strip()):
            head.append(line.rstrip())
        bars = [text for text in head if text.startswith("|")]
        if len(bars) < 2:
            raise ValueError("an IPAC table needs a line of names and one of types, between bars")
        with warnings.catch_warnings(action="ignore"):
            empty = Table.read(head, format="ascii.ipac", guess=False)
        notes = Notes()
        notes.meta = dict(empty.meta)
        edges = [bar.start() for bar in re.finditer(r"\|", bars[0])]
        nulls = bars[3].split("|")[1:-1] if len(bars) > 3 else [""] * len(empty.columns)
        kept = {}
        for column, span, null in zip(
            empty.itercols(), itertools.pairwise(edges), nulls, strict=True
        ):
            notes.describe(column.name, unit=str(column.unit or ""))
            if wanted(column.name):
                kept[column.name] = slice(span[0] + 1, span[1]), column.dtype, null.strip()

        lines = [line, *stream.readlines(-1 if whole else CHUNK_BYTES // 2)]
        while lines:
            grid = _grid(lines, edges)
            yield notes.table({name: _cells(name, grid, *how) for name, how in kept.items()})
            lines = stream.readlines(CHUNK_BYTES // 2)


def _grid(lines: list[str], edges: list[int]) -> np.ndarray:
    """Return the character codes of some rows, which must keep within the header's bars."""
    rows = [row for line in lines if (row := line.rstrip()) and not row.startswith(_NOT_ROWS)]
    kind = "S" if all(map(str.isascii, rows)) else "U"
    grid = characters(np.array(rows, f"{kind}{edges[-1] + 1}"))
    strays = (grid[:, edges] > ord(" ")).any(axis=1) | (np.array([*map(len, rows)]) > edges[-1])
    if strays.any():
        raise ValueError(f"the row {rows[strays.argmax()][:80]!r} runs under a bar of the header")
    return grid


def _cells(name: str, grid: np.ndarray, span: slice, dtype: np.dtype, null: str) -> Cells:
    codes = np.ascontiguousarray(grid[:, span])
    kind = "S" if codes.itemsize == 1 else "U"
    words = np.strings.strip(codes.view(f"{kind}{codes.shape[1]}")[:, 0])
    gaps = ["", null] if dtype.kind == "U" else ["", null, "null"]
    mask = np.isin(words, [gap.encode() if kind == "S" else gap for gap in gaps])
    words[mask] = {"U": "", "f": "nan"}.get(dtype.kind, "0")
    try:
        return (words if dtype.kind == "U" else words.astype(dtype)), mask
    except (ValueError, OverflowError) as error:
        raise ValueError(f"its column {name} does not keep to its type: {error}") from None
