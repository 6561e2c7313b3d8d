"""Rows of separated text to and from Arrow, a block at a time, for CSV and ECSV."""

import itertools
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..._runtime import thread_count
from . import CHUNK_BYTES, MAX_BYTES, check_size
from .request import read_lines

_QUOTED = r'"[^"]*"'
_MAX_LINES_IN_A_CELL = 1000
_CELLS_A_TASK = 2**17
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


def read_blocks(stream: TextIO) -> Iterator[str]:
    """Yield whole rows, with a line break before the first and after the last, at least once."""
    lines = read_lines(stream)
    while True:
        text = stream.read(CHUNK_BYTES // 3)
        parts = ["\n", text, next(lines, "")]
        check_size("row", len(text) - text.rfind("\n") + len(parts[-1]))
        if text.count('"') % 2 != parts[-1].count('"') % 2:
            size = 0
            for line in itertools.islice(lines, _MAX_LINES_IN_A_CELL):  # Perhaps within a cell.
                parts.append(line)
                if line.count('"') % 2 or (size := size + len(line)) > MAX_BYTES["row"]:
                    break
            if not parts[-1].count('"') % 2 or len(parts) == 3:
                _refuse_open_quote("".join(parts))
        yield "".join([*parts, "" if (parts[-1] or text).endswith("\n") else "\n"])
        if len(text) < CHUNK_BYTES // 3:
            return


def _refuse_open_quote(text: str) -> None:
    """Raise if a quote opens a cell and never closes, which would swallow the rows after it."""
    for line in text.splitlines():
        if line.count('"') % 2 and re.search(r'(^|[,;|\t])"', re.sub(_QUOTED, "", line)):
            raise ValueError(f"a quote is never closed, in the row {line[:80]!r}")


def tidy_block(block: str, separator: str, not_rows: str) -> str:
    """Return a block as Arrow can parse it, without the lines that match a pattern."""
    block = _outside_quotes(rf"\n(?:{not_rows})(?=\n)", "", block)
    if separator == " " and any(run in block for run in ("  ", "\t", " \n", "\n ")):
        block = _outside_quotes(r"(?<=\n)[ \t]+|[ \t]+(?=\n)", "", block)
        block = _outside_quotes(r"[ \t]+", " ", block)
    elif separator != " " and '"' in block and " " in block and f'{separator} "' in block:
        block = _outside_quotes(rf'(?<={re.escape(separator)}) +(?=")', "", block)
    return block


def line_ends(data: Any) -> np.ndarray:
    """Return the places of the line breaks in some bytes."""
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))


def parse_block(
    data: bytes,
    names: list[str],
    types: dict[str, Any],
    separator: str,
    nulls: tuple[str, ...] = (),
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
            column_names=names, block_size=size, use_threads=thread_count() > 1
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


def write_names(stream: BinaryIO, names: list[str], separator: str) -> None:
    """Write the line of column names."""
    cells = [name if name.isidentifier() else '"' + name.replace('"', '""') + '"' for name in names]
    stream.write(f"{separator.join(cells)}\n".encode())


def write_rows(stream: BinaryIO, arrays: list[Any], separator: str) -> None:
    """Write arrays as `rows_text`."""
    step = max(_CELLS_A_TASK // len(arrays), 1000)
    pieces = ([a.slice(start, step) for a in arrays] for start in range(0, len(arrays[0]), step))
    with ThreadPoolExecutor(thread_count()) as pool:  # Spelling out numbers is most of the work.
        stream.writelines(pool.map(rows_text, pieces, itertools.repeat(separator)))


def rows_text(arrays: list[Any], separator: str) -> Any:
    """Return the bytes of arrays as rows, with text quoted and nulls empty."""
    table, sink = pa.Table.from_arrays(arrays, names=[""] * len(arrays)), pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
    pyarrow.csv.write_csv(table, sink, options)
    text = sink.getvalue()
    if all(array.null_count for array in arrays):  # Other readers skip a row that is blank.
        blank = rf"(?<=\n)(?={separator}*\n)"
        text = _outside_quotes(blank, '""', "\n" + text.to_pybytes().decode())[1:].encode()
    return text
