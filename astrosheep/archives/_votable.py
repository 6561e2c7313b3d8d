"""Read the answers of services that speak VOTable."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from xml.parsers.expat import ExpatError

from astropy.table import Table

from ..catalog._columns import find_name, list_names
from ..catalog._formats import votable
from ..catalog._formats.request import Request
from ..catalog._formats.votable_xml import read_outline
from ._errors import TransientError
from ._service import Reply, Service

_ROWS = re.compile(rb"<DATA>.*</DATA>", re.S)


@dataclass(frozen=True)
class _Body(Request):
    """A reply, in place of a file."""

    content: bytes = b""

    def open(self) -> io.BytesIO:
        return io.BytesIO(self.content)

    def warn(self, message: str) -> None:
        """Keep quiet, since an overflow is followed by a request for the next page."""


class VOService(Service):
    """A service that reports errors and overflows in a VOTable's ``INFO`` elements."""

    def read(self, body: bytes, *, may_have_no_table: bool = False) -> Reply:
        """Return the table in a reply, or raise with the reason that it gives."""
        if b"VOTABLE" not in body[:5000]:
            raise self.refusal(body, "did not send a table")
        try:
            outline = read_outline(io.BytesIO(words := _ROWS.sub(b"", body)))
            infos = {
                (info.get("name", "").upper(), info.get("value", "").upper())
                for info in outline.iter("INFO")
            }
            if ("QUERY_STATUS", "ERROR") in infos or "ERROR" in dict(infos):
                raise self.refusal(words)
            if re.search(rb"STREAM\b[^>]*\bhref\s*=", body):
                raise self.error("sent a link to another address in place of the rows.")
            if outline.find(".//FIELD") is None:
                if may_have_no_table:
                    return Reply(Table(), False)
                raise self.refusal(body, "did not send a table")
            table = next(votable.read(_Body(Path(self.name), whole=True, content=body)))
        except (ValueError, EOFError, ExpatError) as error:
            raise self.error(f"sent a broken table: {error}.", TransientError) from error
        table.meta = {}
        for column in table.itercols():
            column.meta = {key: value for key, value in column.meta.items() if key == "ucd"}
        return Reply(table, ("QUERY_STATUS", "OVERFLOW") in infos)

    def find(self, reply: Table, *names: str) -> str:
        """Return a reply's name for a column that it must have."""
        if found := find_name(reply.colnames, *names):
            return found
        raise self.error(f"sent no column {names[0]!r}, only {list_names(reply.colnames)}.")
