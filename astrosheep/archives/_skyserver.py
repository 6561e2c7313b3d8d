"""Run SQL on SkyServer, and read its CSV without losing a digit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import numpy as np
import pyarrow as pa
from astropy.table import MaskedColumn, Table
from astroquery.sdss import SDSSClass, conf
from pyarrow import csv

from ..catalog._missing import MISSING_WORDS
from ..catalog._new_columns import ColumnSpec
from ._errors import RequestTooLargeError, TransientError
from ._paging import empty_table, pages, rows_to_ask
from ._regions import choose
from ._sdss_schema import Columns
from ._service import Reply, Service

RELEASES = ("DR15", "DR16", "DR17", "DR18")
MAX_ROWS = 500_000
MAX_QUERY_STRING = 8192
# Each of these fills most of a query string.
CIRCLES_A_QUERY = 140
IDENTIFIERS_A_QUERY = 270

_NULLS = [*MISSING_WORDS, *map(str.upper, MISSING_WORDS)]
_MISSING = (-9999, 9999, -1000)  # Not 99, which may be a right ascension.
_FORCED_WISE = re.compile(r"w\d_mag(_err)?")
_ENDPOINT = re.compile(r"(/dr\d+)?(/en(/tools(/search(/x_results\.aspx)?)?)?)?$", re.I)


@dataclass(frozen=True)
class Selection:
    """A query that is paged by its first column, and has one row for each of ``unique``."""

    columns: Columns
    tables: str
    conditions: tuple[str, ...] = ()
    unique: str = "objID"

    def specs(self) -> Columns:
        """Return the columns under the names that they have in a reply."""
        return {re.split("[. ]", sql)[-1]: spec for sql, spec in self.columns.items()}

    def sql(self, rows: int, after: int | None) -> str:
        """Return the query for one page."""
        key = next(iter(self.columns))
        conditions = self.conditions + (() if after is None else (f"{key} > {int(after)}",))
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        return (
            f"SELECT TOP {rows} {','.join(self.columns)} FROM {self.tables}{where} ORDER BY {key}"
        )


def nearby(function: str, circles: Any) -> str:
    """Return the SQL of a table ``n``: what a spatial function finds in circles, in degrees.

    Only these functions, such as ``fGetNearbyObjEq``, use SkyServer's spatial index.
    """
    if len(circles) == 1:
        ((ra, dec, radius),) = circles
        return f"dbo.{function}({ra:.9f},{dec:.9f},{60 * radius:.10f}) n"
    # Few digits fit more circles in a query. The margin, in arcmin, covers the rounding.
    rows = (f"({ra:.6f},{dec:.6f},{60 * radius + 1e-4:.4f})" for ra, dec, radius in circles)
    return f"(VALUES {','.join(rows)}) AS c(ra,dec,r) CROSS APPLY dbo.{function}(c.ra,c.dec,c.r) n"


class SkyServer(Service):
    """One data release on SkyServer."""

    requests_a_minute = 60

    def __init__(self, release: Any, url: str | None, timeout: float) -> None:
        super().__init__("SDSS SkyServer", conf.skyserver_baseurl if url is None else url, timeout)
        self.release = choose("release", release, RELEASES)
        path = SDSSClass.QUERY_URL_SUFFIX_DR_NEW.format(dr=self.release[2:])
        self.url = _ENDPOINT.sub("", self.url, count=1) + path

    def pages(
        self, selection: Selection, after: int | None = None, limit: int | None = None
    ) -> Iterator[Table]:
        """Yield a selection's rows in the order of its first column."""
        specs = selection.specs()

        def fetch(last: int | None) -> Reply:
            rows = rows_to_ask(limit, self.page_rows)
            return self._run(selection.sql(rows, last), specs, rows)

        for page in pages(self, fetch, next(iter(specs)), after):
            yield _without_repeats(page, selection.unique)

    def _run(self, sql: str, specs: Columns, rows: int) -> Reply:
        release = int(self.release[2:])
        fields = SDSSClass().query_sql(sql, data_release=release, get_query_payload=True)
        # The web page passes the query on to a second server, and there a space becomes %20.
        if len(urlencode(fields, quote_via=quote)) > MAX_QUERY_STRING:
            raise self.error(f"takes {MAX_QUERY_STRING} characters at most.", RequestTooLargeError)

        def attempt() -> Reply:
            table = self._read(self.get(self.url, params=fields).content, specs)
            return Reply(table, len(table) >= rows)

        return self.ask(sql, attempt)

    def _read(self, body: bytes, specs: Columns) -> Table:
        """Return a reply's rows. An error comes with status 200, and is known by its header."""
        top = re.match(rb"\s*(#Table\d*\s*)?([^\r\n]*)\s*", body)
        assert top  # The pattern matches anything.
        if top[1] and not top[2]:
            return empty_table(specs)
        header = top[2].decode("utf-8", "replace").replace('"', "").lower().split(",")
        if header != [name.lower() for name in specs]:
            if header == ["error_message"]:
                raise self.refusal(body[top.end() :])
            raise self.refusal(body, "did not send the table asked for")
        if top.end() == len(body):
            return empty_table(specs)
        types = {
            name: pa.binary() if spec.dtype[0] == "S" else pa.from_numpy_dtype(spec.dtype)
            for name, spec in specs.items()
        }
        try:
            rows = csv.read_csv(
                pa.py_buffer(body)[top.end() :],
                csv.ReadOptions(column_names=list(specs)),
                convert_options=csv.ConvertOptions(
                    column_types=types, null_values=_NULLS, strings_can_be_null=True
                ),
            )
        except pa.ArrowInvalid as error:
            reason = f"sent a broken table: {str(error)[:300]!r}."
            raise self.error(reason, TransientError) from error
        return Table([_column(name, spec, rows[name]) for name, spec in specs.items()], copy=False)


def _column(name: str, spec: ColumnSpec, cells: pa.ChunkedArray) -> MaskedColumn:
    """Return a reply's column, with its nulls and markers of missing values masked."""
    if spec.dtype[0] != "f":
        values = cells.fill_null(b"" if spec.dtype[0] == "S" else 0).to_numpy()
        return spec.column(name, values.astype(spec.dtype), cells.is_null().to_numpy())
    values = cells.to_numpy()
    mask = ~np.isfinite(values) | np.isin(values, _MISSING)
    if _FORCED_WISE.fullmatch(name):  # A flux of 0 or less has no magnitude.
        mask |= values == 0 if name.endswith("_mag") else values <= 0
    return spec.column(name, np.where(mask, np.nan, values), mask)


def _without_repeats(page: Table, unique: str) -> Table:
    """Keep one row for each value of a column: that of the nearest WISE source, if it has any."""
    keys = [page[unique], page.columns[0]]
    if "match_dist" in page.colnames:
        keys.insert(0, page["match_dist"].filled(np.inf))
    order = np.lexsort(keys)
    values = np.asarray(page[unique])[order]
    first = order[np.r_[True, values[1:] != values[:-1]][: len(page)]]
    return page if len(first) == len(page) else page[first]
