"""Classes and redshifts for a catalogue's rows, from the public spectra of SDSS and DESI."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from astropy.table import Table

from .._schema.classes import CLASSES
from ..catalog._columns import find_name
from ..catalog._joining import join
from ..catalog._new_columns import ColumnSpec
from ..catalog._values import as_floats, as_text
from ._paging import empty_table, in_batches
from ._regions import Cone, choose, parse_region
from ._sdss_schema import OBJECT_COLUMNS, SPECTRUM_COLUMNS
from ._servers import connect
from ._service import TIMEOUT
from ._skyserver import CIRCLES_A_QUERY, Selection, SkyServer, nearby
from ._tap import DataLab, TapTable
from ._tiling import covering_circles, search_cone

SURVEYS = ("sdss", "desi")

_LABELS = {
    "spectrum_id": ColumnSpec("SDSS's specObjID or DESI's targetid", "meta.id", None, "U"),
    "_spectrum_ra": OBJECT_COLUMNS["p.ra"],
    "_spectrum_dec": OBJECT_COLUMNS["p.dec"],
    "class": replace(SPECTRUM_COLUMNS["s.class"], dtype="U6"),
    "redshift": SPECTRUM_COLUMNS["s.z AS redshift"],
    "redshiftErr": SPECTRUM_COLUMNS["s.zErr AS redshiftErr"],
    "spectrum_survey": ColumnSpec("SDSS or DESI", "meta.dataset", None, "U4"),
}
# Both surveys' columns are in the order of the labels. As a paging key, specObjID is a number.
_SDSS_COLUMNS = {
    "s.specObjID": replace(SPECTRUM_COLUMNS["s.specObjID"], dtype="u8"),
    "s.ra": _LABELS["_spectrum_ra"],
    "s.dec": _LABELS["_spectrum_dec"],
    "s.class": SPECTRUM_COLUMNS["s.class"],
    "s.z": _LABELS["redshift"],
    "s.zErr": _LABELS["redshiftErr"],
}
_DESI_TABLE = TapTable(
    "desi_dr1.zpix",
    ("targetid", "mean_fiber_ra", "mean_fiber_dec", "spectype", "z", "zerr", "deltachi2"),
    ra="mean_fiber_ra",
    dec="mean_fiber_dec",
    key="targetid",
    # DESI accepts a fibre of restricted reach (bit 3), and a variable source (bit 20).
    cuts=("zcat_primary = 't'", "zwarn = 0", "coadd_fiberstatus IN (0, 8, 1048576, 1048584)"),
)


def spectra(
    table: Any,
    radius: Any,
    *,
    survey: str | None = None,
    release: str | int | None = None,
    batch_size: int | None = None,
    url: str | Mapping[str, str] | None = None,
    timeout: float = TIMEOUT,
) -> Table:
    """Label a catalogue's rows with classes and redshifts from public spectra.

    Only a target's best spectrum counts, and only if it passes its survey's cuts on quality.

    Parameters
    ----------
    table : `~astropy.table.Table` or `~astropy.coordinates.SkyCoord`
        A catalogue with positions and no column ``class`` or ``redshift``, or many coordinates.
    radius : `~astropy.units.Quantity` or str
        The largest distance to a spectrum, such as ``"1arcsec"``; 180 arcsec at most.
    survey : {"sdss", "desi"}, optional
        By default both, or those that ``url`` is for.
    release : {"DR17", "DR15", "DR16", "DR18"}, optional
        The SDSS release. DESI's is DR1.
    batch_size : int, optional
        The most circles in one request. Crowded positions share a circle.
    url : str or dict, optional
        The address of one survey's mirror, or a dict of them by survey. No other address is
        asked. Without ``survey``, one address is SDSS's unless it has ``/tap`` in it.
    timeout : float, optional
        The seconds to wait for an answer.

    Returns
    -------
    `~astropy.table.Table`
        Every row once and in order, ready for `~astrosheep.train`, with the ``class``,
        ``redshift``, ``redshiftErr``, ``spectrum_id``, ``spectrum_survey`` and ``separation`` of
        its nearest spectrum. They are masked where ``spectra_matched`` is false.

    Raises
    ------
    ServiceError
        If a service fails or refuses, with its reason.

    Notes
    -----
    Classes and redshifts are the pipelines' first fits. BOSS's ``_noqso`` values and the
    corrections in the surveys' quasar catalogues are not applied.

    Where 20 or more rows share a cell of 0.84 square degrees, one circle is searched for them all,
    so a dense catalogue takes few requests.
    """
    region = parse_region(table, radius, "spectra", None)
    if isinstance(region, Cone):
        raise ValueError("Give a table of positions, or an array of coordinates.")
    if taken := find_name(region.table.colnames, "class", "redshift"):
        raise ValueError(
            f"The table has a column {taken!r}, which training would confuse with the spectra's. "
            "Rename or remove it."
        )
    addresses = _addresses(survey, url)
    servers: list[SkyServer | DataLab] = []
    if "sdss" in addresses:
        servers.append(SkyServer(17 if release is None else release, addresses["sdss"], timeout))
    elif release is not None:
        raise ValueError("release is for SDSS. DESI's spectra are those of DR1.")
    if "desi" in addresses:
        servers.append(connect("datalab", addresses["desi"], timeout))

    circles = covering_circles(region.points(), region.radius)
    found = join(
        _sdss(server, circles, batch_size)
        if isinstance(server, SkyServer)
        else _desi(server, circles, batch_size)
        for server in servers
    )
    result = region.match(found, "_spectrum_ra", "_spectrum_dec")
    result.remove_columns(["_spectrum_ra", "_spectrum_dec"])
    for server in servers:
        server.record(result, server.release if isinstance(server, SkyServer) else "DESI DR1")
    return result


def _addresses(survey: str | None, url: str | Mapping[str, str] | None) -> dict[str, str | None]:
    """Return the surveys to ask, each with its mirror or None for the public service."""
    survey = None if survey is None else choose("survey", survey, SURVEYS)
    if url is None:
        return dict.fromkeys([survey] if survey else SURVEYS)
    if isinstance(url, str):
        return {survey or ("desi" if "/tap" in url.lower() else "sdss"): url}
    given = {choose("A key of url", name, SURVEYS): address for name, address in url.items()}
    chosen: dict[str, str | None] = {k: str(v) for k, v in given.items() if survey in (None, k)}
    if not chosen:
        raise ValueError(f"url has no address for {survey or 'any survey'}.")
    return chosen


def _sdss(server: SkyServer, circles: np.ndarray, size: int | None) -> Table:
    def pages(batch: Any, after: int | None = None) -> Iterator[Table]:
        # The view SpecObj has each target's best spectrum, and no sky fibres.
        found = nearby("fGetNearbySpecObjEq", batch)
        tables = f"{found} JOIN SpecObj s ON s.specObjID = n.specObjID"
        selection = Selection(_SDSS_COLUMNS, tables, ("s.zWarning = 0",), "specObjID")
        return server.pages(selection, after)

    def fetch(batch: np.ndarray) -> Table:
        if len(batch) > 1:
            return _labels("SDSS", *join(pages(batch)).itercols())
        rows = search_cone(  # One circle cannot be halved, but it can be tiled.
            server,
            Cone(*batch[0]),
            lambda circle, after: pages([circle], after),
            None,
            position=("ra", "dec"),
            key="specObjID",
        )
        return _labels("SDSS", *rows.itercols())

    size = CIRCLES_A_QUERY if size is None else size
    return in_batches(server, circles, size, fetch, empty_table(_LABELS))


def _desi(server: DataLab, circles: np.ndarray, size: int | None) -> Table:
    def convert(page: Table) -> Table:
        *columns, delta = (page[server.find(page, name)] for name in _DESI_TABLE.columns)
        secure = _is_secure(as_text(columns[3]), as_floats(columns[4]), as_floats(delta))
        return _labels("DESI", *(column[secure] for column in columns))

    return server.around(_DESI_TABLE, circles, size, empty_table(_LABELS), convert)


def _is_secure(classes: np.ndarray, z: np.ndarray, delta_chi2: np.ndarray) -> np.ndarray:
    """Return which of DESI's fits lead the next best by as much as its own catalogues ask.

    That is 40 for its bright galaxies, which lie within z = 0.6, and 15 for its red ones. Its
    quasars are mostly wrong beyond z = 5, and below 0.5 unless the fit is very good.
    """
    galaxy = delta_chi2 > np.where(z < 0.6, 40, 15)
    quasar = (z <= 5) & ((z >= 0.5) | (delta_chi2 >= 10 ** (3 - 3.5 * z)))
    classes = np.strings.upper(classes)
    return np.select([classes == "GALAXY", classes == "QSO"], [galaxy, quasar], True)


def _labels(survey: str, identifier: Any, ra: Any, dec: Any, kind: Any, z: Any, err: Any) -> Table:
    """Return one survey's spectra under the common names, without those of no known class."""
    classes = np.strings.upper(as_text(kind))
    values = (
        as_text(identifier),
        *map(as_floats, (ra, dec)),
        classes,
        *map(as_floats, (z, err)),
        np.full(len(classes), survey),
    )
    columns = [
        spec.column(name, cells, cells != cells)  # NaN is masked.
        for (name, spec), cells in zip(_LABELS.items(), values, strict=True)
    ]
    return Table(columns, copy=False)[np.isin(classes, CLASSES)]
