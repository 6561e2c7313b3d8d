"""ECSV: Astropy's YAML description of a table, above rows of separated text."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Table

from .._missing import MISSING_PATTERN
from . import Cells, row_slices
from .arrow import from_arrow, is_text, text_lengths, to_arrow, without
from .delimited import check_quotes, parse_block, read_blocks, split, tidy_block
from .delimited_writing import write_names, write_rows
from .fields import Capabilities, Field
from .metadata import Metadata, to_yaml
from .request import Request, parsing, read_header_lines
from .text import TextLengths

CAPABILITIES = Capabilities("b1 i1 u1 i2 u2 i4 u4 i8 u8 f4 f8", fixed_width=False)
_ARROW_TYPES = {np.dtype(code).name for code in CAPABILITIES.types.split()}


def read(request: Request) -> Iterator[Table]:
    """Yield the table of a file."""
    request.check_single_table()
    with request.open_text() as stream:
        lines, first = read_header_lines(stream, ("#",))
        metadata = Metadata([line[1:] for line in lines if not line.startswith(("# %ECSV", "##"))])
        types = {name: details["datatype"] for name, details in metadata.columns.items()}
        separator = metadata.yaml.get("delimiter", " ")
        if separator not in (" ", ",", "\t", ";", "|"):
            raise ValueError(f"its delimiter is {separator!r}, and not a space or a comma")
        if not types or split(first.rstrip("\n"), separator) != [name.strip() for name in types]:
            raise ValueError("the names above its rows are not those in its YAML header")
        kept = dict.fromkeys(filter(request.wants, types), pa.string())
        for name in kept:
            if types[name] not in _ARROW_TYPES | {"string"}:
                with parsing():
                    metadata.describe(name, dtype=np.dtype(types[name]).str)
        # The Gaia archive writes null for a missing string, where Astropy means the word.
        nulls = () if "astropy" in str(metadata.yaml.get("schema")) else ("null",)

        def parsed() -> Iterator[pa.Table]:
            number = len(lines) + 2
            for block in read_blocks(stream):
                if len(block.quotes) % 2:
                    check_quotes(block, separator, len(types), number)
                number += len(block.ends) - 1
                data = tidy_block(block, separator, r"[ \t]*|#.*", "\n \t#").data
                yield parse_block(data, list(types), kept, separator, nulls)

        for block in [pa.concat_tables(parsed())] if request.whole else parsed():
            arrays = {name: _typed(block[name], types[name], nulls) for name in kept}
            text = {n: TextLengths(text_lengths(a)) for n, a in arrays.items() if is_text(a.type)}
            text_bytes = sum(lengths.cell_bytes for lengths in text.values())
            for rows in row_slices(len(block), text_bytes, whole=request.whole):
                yield metadata.table(
                    {n: from_arrow(a[rows], text.get(n)) for n, a in arrays.items()}
                )


def _typed(words: pa.ChunkedArray, datatype: str, nulls: tuple[str, ...]) -> pa.ChunkedArray:
    if datatype not in _ARROW_TYPES:
        return without(words, "^$") if nulls else words
    try:
        return words.cast(datatype)
    except pa.ArrowInvalid:
        return without(pc.utf8_trim(words, " +"), f"(?i)^({MISSING_PATTERN})$").cast(datatype)


def write(
    fields: list[Field], meta: dict[Any, Any], chunks: Iterable[list[Cells]], stream: BinaryIO
) -> None:
    """Write ECSV with commas."""
    yaml = to_yaml(fields, meta, as_ecsv=True, delimiter=",", schema="astropy-2.0")
    stream.write("".join(f"# {line}\n" for line in ["%ECSV 1.0", "---", *yaml]).encode())
    write_names(stream, [field.name for field in fields], ",")
    for chunk in chunks:
        arrays = [
            to_arrow(
                np.where(values, b"True", b"False") if values.dtype.kind == "b" else values, mask
            )
            for values, mask in chunk
        ]
        write_rows(stream, arrays, ",")
