"""Stream a VOTable's XML: once for all but the rows, and once for the rows of one table."""

import binascii
import re
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from . import CHUNK_BYTES, check_size
from .request import parsing

_FEED_BYTES = 2**18
_BETWEEN_CELLS = re.compile(rb"</TD>\s*<TD>")
_NEXT_CELL = "\ufdd0"  # Unicode reserves it for a program's own use.


def _blocks(parser: Any, stream: BinaryIO, size: int) -> Iterator[bytes]:
    """Yield each block of a document for a parser, and then the empty one that ends it."""

    def refuse_entity(name: str, *_: Any) -> None:
        raise ValueError(f"it declares the XML entity {name!r}, which a VOTable does not need")

    parser.buffer_text, parser.EntityDeclHandler = True, refuse_entity
    yield stream.read(size).lstrip()
    yield from iter(lambda: stream.read(size), b"")
    yield b""


def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


def read_outline(stream: BinaryIO) -> Element:
    """Return a document without its rows, and without namespaces."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    rows_tag, rows_start, skipped = "", 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows_tag, rows_start
        builder.start(_local(tag), {_local(key): value for key, value in attributes.items()})
        if _local(tag) in ("TABLEDATA", "STREAM"):
            rows_tag, rows_start = tag, parser.CurrentByteIndex
            parser.StartElementHandler = parser.CharacterDataHandler = None

    def end(tag: str) -> None:
        nonlocal rows_tag, skipped
        if tag == rows_tag:
            rows_tag, skipped = "", skipped + parser.CurrentByteIndex - rows_start
            parser.StartElementHandler, parser.CharacterDataHandler = start, builder.data
        if not rows_tag:
            builder.end(_local(tag))

    parser.StartElementHandler, parser.CharacterDataHandler = start, builder.data
    before, parsed, row_start = b"", 0, 0
    for block in _blocks(parser, stream, _FEED_BYTES):
        # A call for each cell would be most of the work, so it is made only near the rows' end.
        may_end = rows_tag.encode() in before + block
        parser.EndElementHandler = end if may_end else None
        with parsing():
            parser.Parse(block, not block)
        before, parsed = block, parsed + len(block)
        if not rows_tag.endswith("TABLEDATA") or b"TR>" in block:
            row_start = parser.CurrentByteIndex
        check_size("header", (rows_start if rows_tag else parsed) - skipped)
        check_size("row", parsed - row_start)
    return builder.close()


def _enter_table(parser: Any, index: int, on_text: Any, on_end: Any) -> None:
    """Hand the text and end tags of one table's rows to two functions, when they come."""
    tables = -1

    def start(tag: str, _: Any) -> None:
        nonlocal tables
        tables += _local(tag) == "TABLE"
        if tables == index and _local(tag) in ("TABLEDATA", "STREAM"):
            parser.StartElementHandler = None
            parser.CharacterDataHandler, parser.EndElementHandler = on_text, on_end

    parser.StartElementHandler = start


def read_tabledata(stream: BinaryIO, index: int, width: int) -> Iterator[list[str]]:
    """Yield the cells of whole rows in one list, at least once."""
    parser = expat.ParserCreate()
    text: list[str] = []
    cells: list[str] = []
    complete = 0

    def end(tag: str) -> None:
        nonlocal complete
        if tag[-1] == "D":
            cells.extend("".join(text).split(_NEXT_CELL))
            text.clear()
        elif tag[-1] == "R":
            complete += width
            if len(cells) > complete:
                raise ValueError(f"a row has more cells than the {width} that its header names")
            cells.extend([""] * (complete - len(cells)))
        else:
            parser.CharacterDataHandler = parser.EndElementHandler = None

    _enter_table(parser, index, text.append, end)
    before, has_cdata = b"", False
    for block in _blocks(parser, stream, CHUNK_BYTES // 6):
        # A call for each cell would be most of the work, so a row's cells come as one text.
        has_cdata, before = has_cdata or b"<![CDATA[" in before + block, block[-8:]
        gap = None if has_cdata else _BETWEEN_CELLS.search(block)
        parser.Parse(block.replace(gap[0], b"&#xFDD0;") if gap else block, not block)
        yield cells[:complete]
        del cells[:complete]
        complete = 0


def read_stream(stream: BinaryIO, index: int) -> Iterator[bytes]:
    """Yield the bytes of a base 64 stream, which may end anywhere in a row, at least once."""
    parser, left = expat.ParserCreate(), b""
    text: list[str] = []

    def end(_: str) -> None:
        parser.CharacterDataHandler = parser.EndElementHandler = None

    _enter_table(parser, index, text.append, end)
    for block in _blocks(parser, stream, CHUNK_BYTES // 2):
        parser.Parse(block, not block)
        codes = left + "".join(text).encode().translate(None, b" \t\r\n")
        text.clear()
        left = codes[len(codes) // 4 * 4 :]
        yield binascii.a2b_base64(memoryview(codes)[: len(codes) - len(left)], strict_mode=True)
    if left:
        raise EOFError("it ends within a row")
