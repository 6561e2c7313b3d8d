"""Rows of separated text to and from Arrow, a block at a time, for CSV and ECSV."""

import itertools
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO, TextIO

import pyarrow as pa
import pyarrow.csv

from ..._runtime import thread_count
from . import CHUNK_BYTES

_QUOTED = r'"[^"]*"'
_MOST_LINES_IN_A_CELL = 1000
_CELLS_A_TASK = 2**17


def read_cells(
    stream: TextIO, names: list[str], kept: list[str], separator: str, not_rows: str
) -> Iterator[pa.Table]:
    """Yield the rest of a stream as tables of strings, at least one.

    Lines that match the pattern ``not_rows`` are left out. A space separates as any run of
    spaces and tabs does.
    """
    skipped = rf"\n(?:{not_rows})(?=\n)"
    options = {
        "read_options": pyarrow.csv.ReadOptions(column_names=names, block_size=2**21),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=kept,
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    }
    for block in _blocks(stream):
        quoted = '"' in block
        if re.search(skipped, block):
            block = _outside_quotes(skipped, "", block)
        if separator == " " and any(run in block for run in ("  ", "\t", " \n", "\n ")):
            block = _outside_quotes(r"(?<=\n)[ \t]+|[ \t]+(?=\n)", "", block)
            block = _outside_quotes(r"[ \t]+", " ", block)
        elif separator != " " and quoted and f'{separator} "' in block:
            block = _outside_quotes(rf'(?<={re.escape(separator)}) +(?=")', "", block)
        parsing = pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted)
        try:
            yield pyarrow.csv.read_csv(
                pa.BufferReader(block.encode()), parse_options=parsing, **options
            )
        except pa.ArrowInvalid as error:
            reason = str(error).removeprefix("CSV parse error: ")
            raise ValueError(f"a row does not match the header. {reason}") from None


def _blocks(stream: TextIO) -> Iterator[str]:
    """Yield whole rows, with a line break before the first and after the last."""
    while True:
        text = stream.read(CHUNK_BYTES // 3)
        lines = ["\n", text, stream.readline()]
        if text.count('"') % 2 != lines[-1].count('"') % 2:  # Perhaps within a quoted cell.
            for line in itertools.islice(iter(stream.readline, ""), _MOST_LINES_IN_A_CELL):
                lines.append(line)
                if line.count('"') % 2:
                    break
            else:
                _refuse_open_quote("".join(lines))
        yield "".join([*lines, "" if "".join(lines[-2:]).endswith("\n") else "\n"])
        if len(text) < CHUNK_BYTES // 3:
            return


def _refuse_open_quote(text: str) -> None:
    """Raise if a quote opens a cell and never closes, which would swallow the rows after it."""
    for line in text.splitlines():
        if line.count('"') % 2 and re.search(r'(^|[,;|\t])"', re.sub(_QUOTED, "", line)):
            raise ValueError(f"a quote is never closed, in the row {line[:80]!r}")


def _outside_quotes(pattern: str, replacement: str, text: str) -> str:
    if '"' not in text:
        return re.sub(pattern, replacement, text)
    cell = rf"(?<![^\n\t ,;|])((?:{_QUOTED})+)"
    return re.sub(f"{cell}|{pattern}", lambda found: found[1] or replacement, text)


def write_names(stream: BinaryIO, names: list[str], separator: str) -> None:
    """Write the line of column names."""
    cells = [name if name.isidentifier() else '"' + name.replace('"', '""') + '"' for name in names]
    stream.write(f"{separator.join(cells)}\n".encode())


def write_rows(stream: BinaryIO, arrays: list[Any], separator: str) -> None:
    """Write arrays as rows, with text quoted and nulls empty."""
    table = pa.Table.from_arrays(arrays, names=[""] * len(arrays))
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)

    def as_text(start: int) -> Any:
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(table.slice(start, step), sink, options)
        text = sink.getvalue()
        if all(array.null_count for array in arrays):  # A row of nulls must not look like a gap.
            blank = rf"(?<=\n)(?={separator}*\n)"
            text = _outside_quotes(blank, '""', "\n" + text.to_pybytes().decode())[1:].encode()
        return text

    step = max(_CELLS_A_TASK // len(arrays), 1000)
    with ThreadPoolExecutor(thread_count()) as pool:  # Spelling out numbers is most of the work.
        stream.writelines(pool.map(as_text, range(0, len(table), step)))
