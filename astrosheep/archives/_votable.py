"""Read the answers of services that speak VOTable."""

import io
import re

import numpy as np
from astropy.io import votable
from astropy.table import MaskedColumn, Table

from ..catalog._columns import find_name, list_names
from ..catalog._values import as_text
from ._errors import TransientError
from ._service import Reply, Service

# Astropy would fetch the file or address that such an element names.
_LINKED_DATA = re.compile(rb"<(\w+:)?STREAM\b[^>]*\bhref\s*=")
_NARROW_INTEGER = re.compile(rb"""datatype=["'](short|int)["']""")


class VOService(Service):
    """A service that reports errors and overflows in a VOTable's ``INFO`` elements."""

    def read(self, body: bytes, *, may_have_no_table: bool = False) -> Reply:
        """Return the table in a reply, or raise with the reason that it gives."""
        if b"VOTABLE" not in body[:5000]:
            raise self.refusal(body, "did not send a table")
        if _LINKED_DATA.search(body):
            raise self.error("sent a link to another address in place of the rows.")
        try:
            document = votable.parse(io.BytesIO(body.lstrip()), verify="ignore", invalid="mask")
        except (ValueError, votable.exceptions.VOWarning) as error:
            raise self.error(f"sent a broken table: {error}.", TransientError) from error
        infos = {(str(info.name).upper(), str(info.value).upper()) for info in document.iter_info()}
        if ("QUERY_STATUS", "ERROR") in infos or "ERROR" in dict(infos):
            # The reason may follow a long table.
            raise self.refusal(re.sub(rb"<DATA>.*</DATA>", b"", body, flags=re.S))
        element = next((table for table in document.iter_tables() if table.fields), None)
        if element is None:
            if may_have_no_table:
                return Reply(Table(), False)
            raise self.refusal(body, "did not send a table")
        columns = list(map(_plain_column, element.to_table(use_names_over_ids=True).itercols()))
        if any(map(_is_clipped, columns)) and b"<TABLEDATA" in body:
            # VizieR declares some integers too narrow, and Astropy clips them to fit.
            wider, changes = _NARROW_INTEGER.subn(b'datatype="long"', body)
            if changes:
                return self.read(wider)
        return Reply(Table(columns, copy=False), ("QUERY_STATUS", "OVERFLOW") in infos)

    def find(self, reply: Table, *names: str) -> str:
        """Return a reply's name for a column that it must have."""
        if found := find_name(reply.colnames, *names):
            return found
        raise self.error(f"sent no column {names[0]!r}, only {list_names(reply.colnames)}.")


def _is_clipped(column: MaskedColumn) -> bool:
    if column.dtype.kind != "i":
        return False
    limits = np.iinfo(column.dtype)
    return bool(np.isin(np.ma.compressed(column), (limits.min, limits.max)).any())


def _plain_column(column: MaskedColumn) -> MaskedColumn:
    """Return a column with text in place of string objects, and only its UCD as metadata."""
    if column.dtype.kind == "O" and all(isinstance(cell, str) for cell in column.data.data[:1]):
        words = as_text(column)
        details = {"description": column.description, "meta": column.meta}
        column = MaskedColumn(words, column.name, mask=words == "", **details)
    column.meta = {key: value for key, value in column.meta.items() if key == "ucd"}
    return column
