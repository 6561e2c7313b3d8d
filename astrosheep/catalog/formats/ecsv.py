"""ECSV: Astropy's YAML description of a table, above rows of separated text."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Table

from . import Cells, Wanted, open_file
from .arrow import from_arrow, to_arrow
from .csv_cells import without
from .delimited import read_cells, write_names, write_rows
from .fields import Abilities, Field
from .notes import Notes, write_notes

ABILITIES = Abilities("b1 i1 u1 i2 u2 i4 u4 i8 u8 f4 f8", fixed_width=False)
_ARROW_TYPES = {np.dtype(code).name for code in ABILITIES.types.split()}


def read(path: Path, wanted: Wanted, whole: bool) -> Iterator[Table]:
    """Yield the table of a file."""
    with open_file(path, "rt", encoding="utf-8-sig") as stream:
        lines = []
        while (line := stream.readline()) and (line.startswith("#") or not line.strip()):
            lines.append(line[1:].rstrip("\n"))
        notes = Notes([text for text in lines if not text.startswith((" %ECSV", "#"))])
        types = {entry["name"]: entry["datatype"] for entry in notes.header["datatype"]}
        separator = notes.header.get("delimiter", " ")
        found = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True), [])
        if [name.strip() for name in found] != [name.strip() for name in types]:
            raise ValueError("the names above its rows are not those in its YAML header")
        names = [name for name in types if wanted(name)]
        for name in names:
            if types[name] not in _ARROW_TYPES | {"string"}:
                notes.describe(name, dtype=types[name])
        blocks = read_cells(stream, list(types), names, separator, r"[ \t]*|#.*")
        for block in [pa.concat_tables(blocks)] if whole else blocks:
            yield notes.table({name: _cells(block[name], types[name]) for name in names})


def _cells(words: pa.ChunkedArray, datatype: str) -> Cells:
    if datatype not in _ARROW_TYPES:
        return from_arrow(words)
    try:
        return from_arrow(words.cast(datatype))
    except pa.ArrowInvalid:  # Padding, or the Gaia archive's "null".
        return from_arrow(without(pc.utf8_trim(words, " +"), "^(null)?$").cast(datatype))


def write(
    fields: list[Field], meta: dict[Any, Any], chunks: Iterable[list[Cells]], stream: BinaryIO
) -> None:
    """Write ECSV with commas."""
    notes = write_notes(fields, meta, as_ecsv=True, delimiter=",", schema="astropy-2.0")
    stream.write("".join(f"# {line}\n" for line in ["%ECSV 1.0", "---", *notes]).encode())
    write_names(stream, [field.name for field in fields], ",")
    for chunk in chunks:
        arrays = [
            to_arrow(
                np.where(values, b"True", b"False") if values.dtype.kind == "b" else values, mask
            )
            for values, mask in chunk
        ]
        write_rows(stream, arrays, ",")
