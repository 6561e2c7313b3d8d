"""Rows of separated text to Arrow, a block at a time, for CSV and ECSV."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..._blocks import keep_freed_memory
from ..._runtime import thread_count
from . import CHUNK_BYTES, MAX_BYTES, check_size
from .request import read_lines

_QUOTED = r'"[^"]*"'
_NUMBER = re.compile(r" *[-+]?\.?\d[\d.eE+-]* *")
_MAX_LINES_IN_A_CELL = 1000
_PIECE_BYTES = 2**20


def split(line: str, separator: str) -> list[str]:
    """Return the cells of one line. A space separates as any run of spaces and tabs does."""
    if '"' not in line:
        return line.split() if separator == " " else list(map(str.strip, line.split(separator)))
    if separator == " ":
        cells = re.findall(rf"(?:{_QUOTED})+(?!\S)|\S+", line)
    else:
        mark = re.escape(separator)
        cells = re.findall(rf"( *(?:{_QUOTED})+ *|[^{mark}]*){mark}", line + separator)
    cells = [cell.strip() for cell in cells]
    return [c[1:-1].replace('""', '"').strip() if c[:1] + c[1:][-1:] == '""' else c for c in cells]


class Lines(NamedTuple):
    """Whole rows as bytes, with a line break before the first and after the last.

    A search of their text is slow, so the places of breaks and quotes say when one is needed.
    """

    data: bytes
    ends: np.ndarray
    quotes: np.ndarray
    has_open_quote: bool  #: Whether some line ends after an odd number of quotes.

    @classmethod
    def of(cls, text: str) -> "Lines":
        """Encode some rows."""
        codes = np.frombuffer(data := text.encode(), np.uint8)
        marks = codes == ord("\n")
        if b'"' in data:
            marks |= codes == ord('"')
        places = np.flatnonzero(marks)
        is_quote = codes[places] == ord('"')
        breaks = np.flatnonzero(~is_quote)
        is_open = bool(((breaks - np.arange(len(breaks))) & 1).any())
        return cls(data, places[breaks], places[is_quote], is_open)

    def has(self, characters: str, places: np.ndarray) -> np.ndarray:
        """Return which places have the first byte of one of some characters."""
        is_wanted = np.zeros(256, bool)
        is_wanted[[character.encode()[0] for character in characters]] = True
        return is_wanted[np.frombuffer(self.data, np.uint8)[places]]


def read_blocks(stream: TextIO, *, small: bool = False) -> Iterator[Lines]:
    """Yield a stream's rows in one block or more.

    ``small`` blocks stay in the cache, which suits a caller that does little with each.
    """
    keep_freed_memory()
    lines, length = read_lines(stream), CHUNK_BYTES // (24 if small else 3)
    while True:
        text = stream.read(length)
        parts = ["\n", text, next(lines, "")]
        check_size("row", len(text) - text.rfind("\n") + len(parts[-1]))
        if len((block := _ended(parts)).quotes) % 2:  # It may end within a cell.
            size = 0
            for line in itertools.islice(lines, _MAX_LINES_IN_A_CELL):
                parts.append(line)
                if line.count('"') % 2 or (size := size + len(line)) > MAX_BYTES["row"]:
                    break
            block = _ended(parts)
        yield block
        if len(text) < length:
            return


def _ended(parts: list[str]) -> Lines:
    return Lines.of("".join([*parts, "" if (parts[-1] or parts[-2]).endswith("\n") else "\n"]))


def check_quotes(lines: Lines, separator: str, width: int, first_line: int) -> None:
    """Raise if a stray quote, such as a ditto mark, opens a cell that would swallow others."""
    is_between = lines.has(separator, lines.quotes - 1) & lines.has(separator, lines.quotes + 1)
    if not is_between.any() and not lines.has_open_quote:
        return
    block = lines.data.decode()
    mark = re.escape(separator)
    for cell in re.finditer(rf'\n *#.*|(?<=[\n{mark}])"((?:[^"]|"")*+)("?)', block):
        if cell[1] is None:  # A comment.
            continue
        is_alone = cell[1].startswith((separator, "\n"))
        if cell[2] and not is_alone and "\n" not in cell[1]:
            continue
        start = block.rfind("\n", 0, cell.start()) + 1
        spanned = block[start : block.find("\n", cell.end())].split("\n")
        rows = [line.split(separator if separator != " " else None) for line in spanned if line]
        numbers = (all(map(_NUMBER.fullmatch, cells)) for cells in zip(*rows, strict=True))
        is_rows = all(len(row) == width for row in rows) and (is_alone or any(numbers))
        if is_rows or not cell[2]:
            number = first_line + block.count("\n", 1, start)
            raise ValueError(
                f"a quote is never closed in line {number}, {spanned[0][:80]!r}. If it is a ditto "
                'mark or means arcseconds, remove it or write it as """"'
            )


def tidy_block(lines: Lines, separator: str, not_rows: str, odd_starts: str) -> Lines:
    """Return a block as Arrow can parse it, without the lines that match a pattern.

    Those begin with one of ``odd_starts``.
    """
    is_odd = lines.has(odd_starts, lines.ends[:-1] + 1).any()
    if not (is_odd or separator == " " or lines.has(" ", lines.quotes - 1).any()):
        return lines
    block = lines.data.decode()
    if is_odd:
        block = _outside_quotes(rf"\n(?:{not_rows})(?=\n)", "", block)
    if separator != " " and f'{separator} "' in block:
        block = _outside_quotes(rf'(?<={re.escape(separator)}) +(?=")', "", block)
    elif separator == " " and any(run in block for run in ("  ", "\t", " \n", "\n ")):
        block = _outside_quotes(r"(?<=\n)[ \t]+|[ \t]+(?=\n)", "", block)
        block = _outside_quotes(r"[ \t]+", " ", block)
    return Lines.of(block)


def parse_block(
    data: bytes,
    names: list[str],
    types: dict[str, Any],
    separator: str,
    nulls: tuple[str, ...] = (),
    *,
    threaded: bool = True,
) -> pa.Table:
    """Return the columns that have a type. Empty cells are null, as are some unquoted words."""
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data)
    converting = pyarrow.csv.ConvertOptions(
        column_types={names[0]: pa.string()} | types,
        include_columns=list(types) or names[:1],
        null_values=["", *nulls],
        strings_can_be_null=True,
        quoted_strings_can_be_null=not nulls,
        check_utf8=False,
    )
    # Small pieces stay in the cache and share out among threads, but must hold whole rows.
    for size in (_PIECE_BYTES, len(data) + 1):
        reading = pyarrow.csv.ReadOptions(
            column_names=names, block_size=size, use_threads=threaded and thread_count() > 1
        )
        try:
            return pyarrow.csv.read_csv(pa.BufferReader(data), reading, parsing, converting)
        except pa.ArrowInvalid as error:
            if str(error).startswith("In CSV column"):
                raise
            reason = re.sub(r"CSV parse error: (Row #\d+: )?", "", str(error))
    raise ValueError(f"a row does not match the header. {reason}")


def _outside_quotes(pattern: str, replacement: str, text: str) -> str:
    if not re.search(pattern, text):
        return text
    if '"' not in text:
        return re.sub(pattern, replacement, text)
    cell = rf"(?<![^\n\t ,;|])((?:{_QUOTED})+)"
    return re.sub(f"{cell}|{pattern}", lambda found: found[1] or replacement, text)
