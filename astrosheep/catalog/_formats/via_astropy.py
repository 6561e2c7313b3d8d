"""The formats that Astropy parses. It is given an IPAC table a few thousand rows at a time."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from astropy.table import Table

from .._missing import MISSING_WORDS
from . import chunk_rows
from .detection import cds_readme
from .metadata import parse_unit
from .request import Request, parsing, read_header_lines, read_lines

_BYTES_A_CHARACTER = 8  # What Astropy's lists of strings take.


def read(request: Request, format: str) -> Iterator[Table]:
    """Yield the table of a file."""
    for table in _tables(request, format):
        table.keep_columns(list(filter(request.wants, table.colnames)))
        yield table


def _tables(request: Request, format: str) -> Iterator[Table]:
    if not format.startswith("ascii"):
        request.check_single_table()
        yield _parse(request.path, format)
        return
    if format == "ascii.ipac":
        request.check_single_table()
        yield from _ipac_tables(request)
        return
    with request.open_text() as stream:
        lines = [line.rstrip("\n") for line in read_lines(stream)]
    if format == "ascii.html":
        numbers = range(1, len(re.findall(r"(?i)<table\b", text := "\n".join(lines))) + 1)
        for number in request.choose(("", number) for number in numbers):
            yield _parse(text + "\n", format, guess=False, htmldict={"table_id": number})
        return
    request.check_single_table()
    if format == "ascii.cds":
        readme = cds_readme(request.path)
        source = {"readme": str(readme)} if readme else {"data_start": "guess"}
        # Some journals mark a missing number with dashes that the description does not mention.
        # A single dash is the sign of a declination.
        dashes = [(word, "0") for word in MISSING_WORDS if set(word) <= {"-"} and word != "-"]
        rows = str(request.path) if readme else lines
        yield _parse(rows, format, guess=False, fill_values=dashes, **source)
    else:
        yield _parse(lines, format, **{} if format == "ascii" else {"guess": False})


def _parse(source: Any, format: str, **options: Any) -> Table:
    with parsing():
        return Table.read(source, format=format, **options)


def _ipac_tables(request: Request) -> Iterator[Table]:
    with request.open_text() as stream:
        head, first = read_header_lines(stream, ("\\", "|"))
        bars = [line.rstrip() for line in head if line.startswith("|")]
        if not bars:
            raise ValueError("an IPAC table needs a line of names between bars")
        empty = _parse(head, "ascii.ipac", guess=False)
        numeric = [column.name for column in empty.itercols() if column.dtype.kind != "U"]
        words = {case(word) for word in MISSING_WORDS for case in (str, str.upper, str.title)}
        gaps = [(word, "0", *numeric) for word in words if numeric]
        # With no line of types, Astropy must see every row to infer them.
        whole = request.whole or len(bars) < 2
        step = None if whole else chunk_rows(_BYTES_A_CHARACTER * len(bars[0]))
        lines = (line.rstrip() for line in itertools.chain([first], read_lines(stream)))
        rows = (line for line in lines if line and not line.startswith(("\\", "|")))
        block = list(itertools.islice(rows, step))
        while True:
            options = {"definition": _bar_side(bars[0], block), "fill_values": [("", "0"), *gaps]}
            table = _parse(head + block, "ascii.ipac", guess=False, **options)
            for column, span in zip(list(table.itercols()), bars[0].split("|")[1:], strict=False):
                column.unit = parse_unit(str(column.unit)) if column.unit else None
                if column.dtype.kind == "U":  # One width in every chunk.
                    table[column.name] = column.astype(np.result_type(column, f"U{len(span)}"))
            yield table
            if not (block := list(itertools.islice(rows, step))):
                return


def _bar_side(names: str, rows: list[str]) -> str:
    """Return to which value a character under a bar belongs, since Astropy would drop it."""
    edges = [bar.start() for bar in re.finditer(r"\|", names)]
    spans = "".join(rf".{{{end - start - 1}}} " for start, end in itertools.pairwise(edges))
    fits = re.compile(f" {spans}").fullmatch
    # A row with no blank at all is packed, with a separator of its own under each bar.
    strays = [row for row in rows if " " in row and not fits(row.ljust(len(names)))]
    for row in strays:
        pairs = (row[edge - 1 : edge + 1].ljust(2) for edge in edges[1:])
        if len(row) > edges[-1] or any(" " not in pair for pair in pairs):
            raise ValueError(f"the row {row[:80]!r} runs under a bar of the header")
    return "right" if strays else "ignore"
