"""The services that answer in VOTable: TAP, VizieR and XMatch."""

import io
import re
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyvo
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import Table
from astroquery.vizier import VizierClass
from astroquery.xmatch import XMatchClass

from .. import catalog
from ..catalog.columns import find_name, list_names
from .paging import in_batches, looks_capped, pages, rows_to_ask, stack, unpaged
from .service import PassingError, Reply, Service
from .targets import Cone, Positions

PAGE_ROWS = 200_000
CIRCLES_A_QUERY = 100
_one_xmatch_job = threading.Lock()  # CDS bans an address that runs many at once.


class VOService(Service):
    """A service that reports errors and overflows in a VOTable's ``INFO`` elements."""

    def read(self, body: bytes, *, may_have_no_table: bool = False) -> Reply:
        """Return the table in a reply, or raise with the reason that it gives."""
        outline = body
        if rows := re.search(rb"<(TABLEDATA|BINARY2?)>", body):
            end = body.rfind(b"</%s>" % rows[1])
            outline = body[: rows.end()] + (body[end:] if end > 0 else b"")
        if b"VOTABLE" not in outline[:5000]:
            raise self.refusal(body, "did not send a table")
        try:
            root = ElementTree.fromstring(outline.lstrip())
        except ElementTree.ParseError as error:
            raise self.error(f"sent a broken table: {error}.", PassingError) from error
        infos = {
            (info.get("name", "").upper(), info.get("value", "").upper())
            for info in root.iterfind(".//{*}INFO")
        }
        if ("QUERY_STATUS", "ERROR") in infos or "ERROR" in dict(infos):
            raise self.refusal(outline)
        if root.find(".//{*}FIELD") is None:
            if may_have_no_table:
                return Reply(Table(), False)
            raise self.refusal(outline, "did not send a table")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "reply.vot")
            path.write_bytes(body.lstrip())
            try:
                table = catalog.read(path)
            except ValueError as error:
                raise self.error(f"sent a broken table: {error}", PassingError) from error
        table.meta.clear()
        return Reply(table, ("QUERY_STATUS", "OVERFLOW") in infos)

    def find(self, reply: Table, *names: str) -> str:
        """Return the name that a reply gives a column which it must have."""
        if found := find_name(reply.colnames, *names):
            return found
        raise self.error(f"sent no column {names[0]!r}, only {list_names(reply.colnames)}.")


@dataclass(frozen=True)
class TapTable:
    """A table on a TAP service: its columns to fetch (all, if none), position and paging key."""

    name: str
    columns: Sequence[str]
    ra: str
    dec: str
    key: str | None

    def circles(self, points: Iterable[Any], radius: float) -> str:
        """Return the condition for lying within ``radius`` degrees of any of some positions."""
        source = f"POINT('ICRS', {_identifier(self.ra)}, {_identifier(self.dec)})"
        return " OR ".join(
            f"CONTAINS({source}, CIRCLE('ICRS', {ra:.9f}, {dec:.9f}, {radius:.12f})) = 1"
            for ra, dec in points
        )

    def adql(self, condition: str, after: Any) -> str:
        """Return the query for the rows that meet a condition and have a key above ``after``."""
        conditions = [f"({condition})"] if condition else []
        order = ""
        if self.key:
            order = f" ORDER BY {_identifier(self.key)}"
            if after is not None:
                conditions.append(f"{_identifier(self.key)} > {_literal(after)}")
        columns = ", ".join(map(_identifier, self.columns)) or "*"
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        return f"SELECT {columns} FROM {_identifier(self.name)}{where}{order}"


class Tap(VOService):
    """A TAP service, through pyvo."""

    def __init__(self, name: str, url: str, timeout: float) -> None:
        super().__init__(name, url, timeout)
        self.url = self.url.removesuffix("/sync")

    def client(self) -> pyvo.dal.TAPService:
        """Return the client that builds this service's requests."""
        return pyvo.dal.TAPService(self.url, session=self)

    def run(self, adql: str, rows: int | None = None) -> Reply:
        """Run a query, for ``rows`` rows at most."""
        query = self.client().create_query(adql, maxrec=rows)
        return self.ask(adql, lambda: self.read(query.submit().content))

    def layout(self, table: str) -> Table:
        """Return a table's columns, with no rows."""
        return self.run(f"SELECT TOP 1 * FROM {_identifier(table)}").table[:0]

    def pages(self, table: TapTable, condition: str, limit: int | None = None) -> Iterator[Table]:
        """Yield the rows that meet a condition."""
        rows = rows_to_ask(limit, PAGE_ROWS)

        def fetch(after: Any) -> Reply:
            page, overflow = self.run(table.adql(condition, after), rows)
            for name in filter(None, (table.key, table.ra, table.dec)):
                page.rename_column(self.find(page, name), name)
            return Reply(page, overflow or len(page) == rows)

        if table.key is None:
            return iter([unpaged(self, fetch(None), limit)])
        return pages(self, fetch, table.key)

    def cone(self, table: TapTable, cone: Cone, limit: int | None) -> Iterator[Table]:
        """Yield the sources in a cone."""
        return self.pages(table, table.circles([(cone.ra, cone.dec)], cone.radius), limit)

    def around(
        self,
        table: TapTable,
        target: Positions,
        size: int | None,
        empty: Table,
        tidy: Callable[[Table], Table],
    ) -> Table:
        """Return the sources near some positions, asking for ``size`` circles at a time."""
        return in_batches(
            self,
            target.points(),
            CIRCLES_A_QUERY if size is None else size,
            lambda batch: stack(map(tidy, self.pages(table, table.circles(batch, target.radius)))),
            empty=empty,
            request=(table, target.radius),
        )


class Irsa(Tap):
    """IRSA's TAP service, through astroquery."""

    def client(self) -> pyvo.dal.TAPService:
        """Return the TAP client of an astroquery client that uses this address and session."""
        from astroquery.ipac.irsa import IrsaClass

        irsa = IrsaClass()
        irsa.tap_url, irsa._session = self.url, self
        return irsa.tap


class _VizierClient(VizierClass):
    def _server_to_url(self, return_type: str = "votable") -> str:
        return self._session.url.partition("/viz-bin")[0] + "/viz-bin/votable"


class Vizier(VOService):
    """VizieR's cone search, through astroquery. It has no pages."""

    def cone(self, table: str, columns: list[str], cone: Cone, limit: int | None) -> Table:
        """Return the sources in a cone: all, or enough to show that there are over ``limit``."""
        client = _VizierClient(columns=columns, row_limit=limit + 1 if limit else -1)
        client._session = self
        center = SkyCoord(cone.ra, cone.dec, unit="deg")
        request = {"radius": cone.radius * u.deg, "catalog": table, "frame": "icrs", "cache": False}

        def attempt() -> Reply:
            response = client.query_region_async(center, **request)
            return self.read(response.content, may_have_no_table=True)

        script = client.query_region_async(center, get_query_payload=True, **request)
        return unpaged(self, self.ask(" ".join(script.split()), attempt), limit)


class _XMatchClient(XMatchClass):
    def is_table_available(self, table_id: Any) -> bool:
        return isinstance(table_id, str)  # The real check keeps even an error page for a week.


class XMatch(VOService):
    """The CDS cross-match service, through astroquery, with one job at a time."""

    def around(
        self, table: str, points: np.ndarray, radius: float, tidy: Callable[[Table], Table]
    ) -> Table:
        """Return the sources of a VizieR table that are near some positions."""
        client = _XMatchClient()
        client.URL, client._session = self.url, self
        lines = (f"{row},{ra:.9f},{dec:.9f}\n" for row, (ra, dec) in enumerate(points.tolist()))
        upload = "upload_row,upload_ra,upload_dec\n" + "".join(lines)
        distance = min(round(radius * 3600, 6), 180) * u.arcsec

        def attempt() -> Reply:
            names = {"colRA1": "upload_ra", "colDec1": "upload_dec"}
            with _one_xmatch_job:
                response = client.query_async(
                    io.StringIO(upload), f"vizier:{table}", distance, cache=False, **names
                )
            return self.read(response.content)

        reply = self.ask(f"vizier:{table} within {distance} of the uploaded positions", attempt)
        rows = len(reply.table)
        if not reply.overflow and looks_capped(rows):
            # XMatch may cut a reply without notice, and only smaller jobs can show whether it did.
            answered = np.unique(reply.table[self.find(reply.table, "upload_row")])
            if len(answered) == len(points) == rows:
                return tidy(reply.table)
            if len(points) > 1:
                halves = np.array_split(points, 2)
                return stack(self.around(table, half, radius, tidy) for half in halves)
        return tidy(unpaged(self, reply))


def _identifier(name: str) -> str:
    """Return a table's or column's name as ADQL, quoted unless it is plain."""
    if re.fullmatch(r"[A-Za-z]\w*(\.[A-Za-z]\w*)?", name, re.ASCII):
        return name
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(int(value))
