"""TAP services, through pyvo, each in the ADQL that its parser takes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyvo
from astropy.table import Table

from ..catalog._joining import join
from ._paging import in_batches, pages, rows_to_ask, shrinking, unpaged, up_to
from ._regions import Cone
from ._service import Reply
from ._tiling import search_cone
from ._votable import VOService

Convert = Callable[[Table], Table]


@dataclass(frozen=True)
class TapTable:
    """A table on a TAP service: its columns to fetch (all, if none), position and paging key."""

    name: str
    columns: Sequence[str]
    ra: str
    dec: str
    key: str | None
    cuts: tuple[str, ...] = ()

    @property
    def position(self) -> str:
        """The RA and Dec columns, as ADQL."""
        return f"{_identifier(self.ra)}, {_identifier(self.dec)}"

    def select(self, *conditions: str) -> str:
        """Return the query for the rows that meet some conditions and the table's own cuts."""
        columns = ", ".join(map(_identifier, self.columns)) or "*"
        where = " AND ".join(conditions + self.cuts)
        return f"SELECT {columns} FROM {_identifier(self.name)}" + (where and f" WHERE {where}")


class Tap(VOService):
    """A TAP service that takes standard ADQL, as ESA's and ESO's do."""

    circles_a_query = 100

    def __init__(self, name: str, url: str, timeout: float) -> None:
        super().__init__(name, url, timeout)
        self.url = self.url.removesuffix("/sync")

    def run(self, adql: str, rows: int | None = None, **uploads: Table) -> Reply:
        """Run a query, for ``rows`` rows at most."""
        client = pyvo.dal.TAPService(self.url, session=self)
        query = client.create_query(adql, maxrec=rows, uploads=uploads)
        return self.ask(adql, lambda: self.read(query.submit().content))

    def columns_of(self, table: str) -> Table:
        """Return a table's columns, with no rows."""
        return self.run(f"SELECT TOP 1 * FROM {_identifier(table)}").table[:0]

    def pages(
        self,
        table: TapTable,
        query: str,
        after: Any = None,
        limit: int | None = None,
        **uploads: Table,
    ) -> Iterator[Table]:
        """Yield the rows of a query on a table, in the order of its key if it has one."""

        def fetch(last: Any) -> Reply:
            adql, rows = query, rows_to_ask(limit, self.page_rows)
            if table.key:
                key = _identifier(table.key)
                if last is not None:  # IRSA needs the geometry first, and then these brackets.
                    adql += (
                        f" {'AND' if ' WHERE ' in query else 'WHERE'} ({key} > {_literal(last)})"
                    )
                adql += f" ORDER BY {key}"
            page, overflow = self.run(adql, rows, **uploads)
            for name in filter(None, (table.key, table.ra, table.dec)):
                page.rename_column(self.find(page, name), name)
            return Reply(page, overflow or len(page) == rows)

        if table.key is None:
            yield unpaged(self, fetch(None), limit)
        else:
            yield from pages(self, fetch, table.key, after)

    def whole(self, table: TapTable, limit: int | None, convert: Convert) -> Table:
        """Return every row of a table."""
        self.page_rows = rows_to_ask(limit, self.page_rows)
        replies = shrinking(lambda last: self.pages(table, table.select(), last, limit), table.key)
        return join(up_to(limit, self, map(convert, replies)))

    def cone(self, table: TapTable, cone: Cone, limit: int | None, convert: Convert) -> Table:
        """Return the sources in a cone."""

        def fetch(circle: Cone, after: Any) -> Iterator[Table]:
            return self.pages(table, table.select(self._within(table, circle)), after, limit)

        position = table.ra, table.dec
        return convert(search_cone(self, cone, fetch, limit, position=position, key=table.key))

    def around(
        self, table: TapTable, circles: np.ndarray, size: int | None, empty: Table, convert: Convert
    ) -> Table:
        """Return the sources in some circles (ra, dec, radius), ``size`` circles at a time."""

        def fetch(batch: np.ndarray) -> Table:
            if len(batch) == 1:  # It cannot be halved, but it can be tiled.
                return self.cone(table, Cone(*batch[0]), None, convert)
            return join(map(convert, self._pages_around(table, batch)))

        size = self.circles_a_query if size is None else size
        return in_batches(self, circles, size, fetch, empty)

    def _pages_around(self, table: TapTable, circles: np.ndarray) -> Iterator[Table]:
        either = " OR ".join(self._within(table, Cone(*circle)) for circle in circles)
        return self.pages(table, table.select(f"({either})"))

    def _within(self, table: TapTable, cone: Cone) -> str:
        return f"CONTAINS(POINT('ICRS', {table.position}), CIRCLE('ICRS', {_numbers(cone)})) = 1"


class Irsa(Tap):
    """IRSA, whose parser takes one geometry in a query. Positions are therefore uploaded."""

    circles_a_query = 5_000

    def _pages_around(self, table: TapTable, circles: np.ndarray) -> Iterator[Table]:
        query = (
            f"SELECT {', '.join(f't.{name}' for name in table.columns)} "
            f"FROM TAP_UPLOAD.points AS u, {table.name} AS t "
            f"WHERE CONTAINS(POINT('ICRS', t.{table.ra}, t.{table.dec}), "
            f"CIRCLE('ICRS', u.upload_ra, u.upload_dec, {circles[:, 2].max():.12f})) = 1"
        )
        points = Table(circles[:, :2], names=("upload_ra", "upload_dec"))
        return self.pages(table, query, points=points)


class Mast(Tap):
    """MAST, which documents only one circle in a query."""

    circles_a_query = 1


class DataLab(Tap):
    """NOIRLab's Astro Data Lab, whose spatial index is reached through Q3C's functions."""

    circles_a_query = 50

    def _within(self, table: TapTable, cone: Cone) -> str:
        return f"'t' = Q3C_RADIAL_QUERY({table.position}, {_numbers(cone)})"


def _numbers(cone: Cone) -> str:
    return f"{cone.ra:.9f}, {cone.dec:.9f}, {cone.radius:.12f}"


def _identifier(name: str) -> str:
    """Return a table's or column's name as ADQL, quoted unless it is plain."""
    if re.fullmatch(r"[A-Za-z]\w*(\.[A-Za-z]\w*)?", name, re.ASCII):
        return name
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(int(value))
