"""Run SQL on SkyServer through astroquery, and read its CSV without losing a digit."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus

import numpy as np
import pyarrow as pa
from astropy.table import Table
from astroquery.sdss import SDSSClass, conf
from pyarrow import csv

from ..catalog.columns import ColumnSpec
from ..catalog.formats.arrow import from_arrow
from .paging import empty_table, pages
from .service import PassingError, Reply, RequestTooLargeError, Service
from .targets import choose

RELEASES = ("DR15", "DR16")
PAGE_ROWS = 50_000
MAX_ROWS = 500_000
MAX_QUERY_STRING = 8192
_MISSING = (-9999, 9999, -1000)
_ENDPOINT = re.compile(r"(/dr\d+)?(/en(/tools(/search(/x_results\.aspx)?)?)?)?$", re.I)

Columns = Mapping[str, ColumnSpec]


def _photometry() -> dict[str, ColumnSpec]:
    """Return the magnitudes and errors of SDSS, WISE and 2MASS, by their SQL."""
    bands = {
        (f"p.{family}Mag_{band}", f"p.{family}MagErr_{band}"): f"SDSS {band}, {family} (AB)"
        for family in ("model", "cModel", "psf", "petro")
        for band in "ugriz"
    }
    bands |= {(f"w.w{n}mpro", f"w.w{n}sigmpro"): f"WISE All-Sky W{n} (Vega)" for n in "1234"}
    bands |= {(f"w.{b}_m_2mass", f"w.{b}_msig_2mass"): f"2MASS {b.upper()} (Vega)" for b in "jhk"}
    columns = {}
    for (value, error), band in bands.items():
        columns[value] = ColumnSpec(band, "phot.mag", unit="mag")
        columns[error] = ColumnSpec(f"Error of {band}", "stat.error;phot.mag", unit="mag")
    return columns


OBJECT_COLUMNS = {
    "p.objID": ColumnSpec("SDSS object identifier", "meta.id;meta.main", None, "i8"),
    "p.ra": ColumnSpec("Right ascension (ICRS)", "pos.eq.ra;meta.main", ".7f", "f8", "deg"),
    "p.dec": ColumnSpec("Declination (ICRS)", "pos.eq.dec;meta.main", ".7f", "f8", "deg"),
    "p.type": ColumnSpec("Shape: 3 extended, 6 point-like", "src.morph.type", None, "i2"),
    "p.mode": ColumnSpec("1 for a primary detection", "meta.code", None, "i2"),
    "p.clean": ColumnSpec("1 if the photometry is good", "meta.code.qual", None, "i2"),
    "p.flags": ColumnSpec("Bits of the photometric pipeline", "meta.code.qual", None, "i8"),
    **_photometry(),
    **{
        f"p.extinction_{band}": ColumnSpec(f"Extinction in {band}", "phys.absorption", unit="mag")
        for band in "ugriz"
    },
    "x.match_dist": ColumnSpec("Distance to the WISE source", "pos.angDistance", unit="arcsec"),
}


@dataclass(frozen=True)
class Selection:
    """A query for objects ``p``, each with its nearest WISE source ``w``."""

    columns: Columns
    tables: str
    conditions: tuple[str, ...] = ()
    wise_join: str = "LEFT JOIN"
    one_row_for: str = "objID"

    def sql(self, rows: int, after: int | None) -> str:
        """Return the query for one page."""
        conditions = self.conditions + (() if after is None else (f"p.objID > {int(after)}",))
        return (
            f"SELECT TOP {rows} {','.join(self.columns)} FROM {self.tables} "
            f"{self.wise_join} wise_xmatch x ON x.sdss_objid = p.objID "
            f"{self.wise_join} wise_allsky w ON w.cntr = x.wise_cntr "
            f"WHERE {' AND '.join(conditions)} ORDER BY p.objID"
        )


class _Client(SDSSClass):
    """astroquery's client, with an address of its own in place of the global one."""

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._session = service

    def _get_query_url(self, data_release: int) -> str:
        return self._session.url


class SkyServer(Service):
    """One data release on SkyServer."""

    requests_a_minute = 60

    def __init__(self, release: Any, url: str | None, timeout: float) -> None:
        super().__init__("SDSS SkyServer", conf.skyserver_baseurl if url is None else url, timeout)
        self.release = choose("release", release, RELEASES)
        path = SDSSClass.QUERY_URL_SUFFIX_DR_NEW.format(dr=self.release[2:])
        self.url = _ENDPOINT.sub("", self.url, count=1) + path

    def pages(self, selection: Selection, rows: int, after: int | None = None) -> Iterator[Table]:
        """Yield a selection's rows in the order of ``objID``, each with its nearest WISE match."""

        def fetch(last: int | None) -> Reply:
            return self._run(selection.sql(rows, last), selection.columns, rows)

        for page in pages(self, fetch, "objID", after):
            distance = page["match_dist"].filled(np.inf)
            order = np.lexsort((distance, page[selection.one_row_for], page["objID"]))
            keys = np.asarray(page[selection.one_row_for])[order]
            nearest = order[np.r_[True, keys[1:] != keys[:-1]][: len(page)]]
            yield page if len(nearest) == len(page) else page[nearest]

    def _run(self, sql: str, columns: Columns, rows: int) -> Reply:
        if len(quote_plus(f" {sql}")) + len("cmd=&format=csv&searchtool=SQL") > MAX_QUERY_STRING:
            raise self.error(f"takes {MAX_QUERY_STRING} characters at most.", RequestTooLargeError)

        def attempt() -> Reply:
            response = _Client(self).query_sql_async(
                sql, data_release=int(self.release[2:]), timeout=self.timeout, cache=False
            )
            table = self._read(response.content, columns)
            return Reply(table, len(table) >= rows)

        return self.ask(sql, attempt)

    def _read(self, body: bytes, columns: Columns) -> Table:
        """Return a reply's rows. An error comes with status 200, and is known by its header."""
        specs = named(columns)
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
                    column_types=types, null_values=["", "null", "NULL"], strings_can_be_null=True
                ),
            )
        except pa.ArrowInvalid as error:
            reason = f"sent a broken table: {str(error)[:300]!r}."
            raise self.error(reason, PassingError) from error
        return Table([_column(name, spec, rows[name]) for name, spec in specs.items()], copy=False)


def named(columns: Columns) -> dict[str, ColumnSpec]:
    """Key columns by the names that their SQL gives them."""
    return {re.split("[. ]", sql)[-1]: spec for sql, spec in columns.items()}


def _column(name: str, spec: ColumnSpec, cells: pa.ChunkedArray) -> Any:
    values, mask = from_arrow(cells)
    if values.dtype.kind == "f":
        mask = np.isnan(values) | np.isin(values, _MISSING)
        values[mask] = np.nan
    return spec.column(name, values, np.zeros(len(values), bool) if mask is None else mask)
