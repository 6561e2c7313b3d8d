"""Find the rows of a VOTable's first table, and cut them into pieces without parsing any XML."""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Self

_MOST_HEAD_BYTES = 2**23
_SEARCH_BYTES = 2**22
_STREAM = rb"<STREAM\s+encoding=.base64.\s*>(?!\s*<!)"
_OPENING = rb"<(TABLEDATA)\s*>|<(BINARY2?)\s*>\s*%s|</TABLE>" % _STREAM
_VERBATIM = [(b"<!--", b"-->"), (b"<![CDATA[", b"]]>")]


@dataclass(frozen=True)
class Outline:
    """A document in three parts, of which the rows stay in the file.

    Attributes
    ----------
    form : bytes
        ``TABLEDATA``, ``BINARY`` or ``BINARY2``.
    head, tail : bytes
        All that comes before the rows, and after them.
    start, end : int
        Where the rows lie.
    """

    form: bytes
    head: bytes
    tail: bytes
    start: int
    end: int

    @classmethod
    def of(cls, stream: BinaryIO) -> Self | None:
        """Return a document's outline, unless its first table has no rows in one of the forms."""
        beginning = stream.read(_MOST_HEAD_BYTES)
        found = re.search(_OPENING, beginning)
        if not found or not (form := found[1] or found[2]):
            return None
        stream.seek(start := found.end())
        end = _find(stream, b"</TABLEDATA" if found[1] else b"</STREAM")
        stream.seek(end)
        # Astropy would make room for all the rows that the table declares, in every piece.
        head = re.sub(rb"(<TABLE\b[^>]*?)\snrows\s*=\s*.\d*.", rb"\1", beginning[:start])
        return cls(form, head, stream.read(), start, end)

    def document(self, rows: bytes = b"") -> bytes:
        """Return the document with only some rows."""
        return b"".join([self.head, rows, self.tail])

    def text(self, stream: BinaryIO, size: int | None) -> Iterator[bytes]:
        """Yield TABLEDATA as whole rows, about ``size`` bytes at a time, and at least once."""
        left = b""
        for block, is_last in self._blocks(stream, size):
            text = left + block
            end = len(text) if is_last else _end_of_rows(text)
            if end or is_last:
                yield text[:end]
            left = text[end:]

    def binary(self, stream: BinaryIO, size: int | None) -> Iterator[bytes]:
        """Yield a base 64 stream as bytes, which may end anywhere in a row, at least once."""
        left = b""
        for block, is_last in self._blocks(stream, size):
            text = left + block.translate(None, b" \t\r\n")
            if b"&" in text:  # Some XML writers escape line ends, and a block may stop within one.
                text = re.sub(rb"&#\w+;", b"", text)
            end = len(text) if is_last else max(len(text) - len("&#x000D;"), 0) // 4 * 4
            yield binascii.a2b_base64(memoryview(text)[:end], strict_mode=True)
            left = text[end:]

    def _blocks(self, stream: BinaryIO, size: int | None) -> Iterator[tuple[bytes, bool]]:
        stream.seek(self.start)
        size = size or self.end
        for start in range(self.start, max(self.end, self.start + 1), size):
            yield stream.read(min(size, self.end - start)), start + size >= self.end


def _find(stream: BinaryIO, mark: bytes) -> int:
    """Return where some bytes next occur in a stream."""
    seen = b""
    while block := stream.read(_SEARCH_BYTES):
        seen = seen[-len(mark) :] + block
        if (place := seen.find(mark)) >= 0:
            return stream.tell() - len(seen) + place
    raise EOFError("it ends among its rows")


def _end_of_rows(text: bytes) -> int:
    """Return the end of the last whole row, or 0 if there is none or it may be in a comment."""
    end = text.rfind(b"</TR>")
    if end < 0 or any(text.rfind(a, 0, end) > text.rfind(b, 0, end) for a, b in _VERBATIM):
        return 0
    return end + len(b"</TR>")
