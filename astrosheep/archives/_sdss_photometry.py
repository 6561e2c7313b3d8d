"""SDSS photometry by cone, by a table of positions, or by identifiers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from astropy.table import Table

from ..catalog._joining import join
from ._paging import empty_table, in_batches
from ._regions import Cone, Identifiers, choose, parse_request
from ._sdss_schema import OBJECT_COLUMNS, PHOTOZ_COLUMNS, WISE_JOINS
from ._service import TIMEOUT
from ._skyserver import CIRCLES_A_QUERY, IDENTIFIERS_A_QUERY, Selection, SkyServer, nearby
from ._tiling import search_cone


def sdss(
    center: Any = None,
    radius: Any = None,
    *,
    ids: Any = None,
    release: str | int | None = None,
    wise: str = "allsky",
    primary: bool = True,
    clean: bool = False,
    photoz: bool = False,
    limit: int | None = None,
    batch_size: int | None = None,
    url: str | None = None,
    timeout: float = TIMEOUT,
) -> Table:
    """Fetch SDSS objects, with their infrared photometry, ready for `~astrosheep.classify`.

    Parameters
    ----------
    center : `~astropy.coordinates.SkyCoord`, (ra, dec) or `~astropy.table.Table`
        One position gives every source in a cone; a pair is in degrees, or sexagesimal text.
        A table, or an array of coordinates, gives each row its nearest source.
    radius : `~astropy.units.Quantity` or str
        Such as ``"10arcmin"``: up to 10 deg for a cone, and 180 arcsec for a match.
    ids : sequence of int or str, optional
        The ``objID`` values to fetch, in place of ``center`` and ``radius``.
    release : {"DR16", "DR15", "DR17", "DR18"}, optional
        Also as a number. By default, DR16.
    wise : {"allsky", "forced"}, optional
        The nearest WISE All-Sky source with its 2MASS match, or W1 and W2 measured at each
        primary object's own position (``w1_mag``, ``w1_mag_err`` and so on). Both are Vega.
    primary : bool, optional
        If false, repeat detections and blended parents come too.
    clean : bool, optional
        Leave out objects whose photometry SDSS marks as bad (``clean`` is 0).
    photoz : bool, optional
        Add SDSS's own ``photoz``, ``photozErr`` and ``photoErrorClass``.
    limit : int, optional
        The maximum rows for a cone, with a warning if there are more. By default, all.
        They are the first by identifier, except on VizieR or after a time-out.
    batch_size : int, optional
        The maximum positions or identifiers in one request.
    url : str, optional
        A mirror's base address or endpoint, for every request. It does not set the release.
    timeout : float, optional
        The seconds to wait for an answer.

    Returns
    -------
    `~astropy.table.Table`
        Missing values are masked. Positions and identifiers each come back once and in order,
        and ``sdss_matched`` says which were found.

    Raises
    ------
    ServiceError
        If the service fails or refuses, with its reason.

    Notes
    -----
    The columns have SkyServer's names:

    - ``objID``, ``ra``, ``dec``, ``type``, ``mode``, ``clean``, ``flags`` and ``extinction_*``.
    - ``modelMag_*``, ``cModelMag_*``, ``psfMag_*`` and ``petroMag_*`` in ugriz (AB), with errors
      such as ``modelMagErr_u``.
    - ``w1mpro`` to ``w4mpro``, ``w1sigmpro`` and so on, and ``match_dist``, where a magnitude with
      no error is an upper limit; and ``j_m_2mass``, ``j_msig_2mass``, and likewise H and K.
    - In their place, ``wise="forced"`` includes sources too faint for the All-Sky catalogue, so
      look at the errors. A flux of 0 or less is masked.

    One request takes 140 positions or 270 identifiers. Floats are refused as identifiers, since
    they have lost digits. An empty cone gives an empty table with the usual columns.
    """
    server = SkyServer("DR16" if release is None else release, url, timeout)
    infrared = WISE_JOINS[choose("wise", wise, WISE_JOINS)]
    objects = "PhotoPrimary p" if primary else "PhotoObjAll p"
    joins = infrared.sql() + (" LEFT JOIN Photoz pz ON pz.objID = p.objID" if photoz else "")
    selection = Selection(
        OBJECT_COLUMNS | infrared.columns | (PHOTOZ_COLUMNS if photoz else {}),
        objects + joins,
        ("p.clean = 1",) if clean else (),
    )

    def in_circles(circles: Any, after: int | None = None) -> Iterator[Table]:
        found = nearby("fGetNearbyObjEq" if primary else "fGetNearbyObjAllEq", circles)
        tables = f"{found} JOIN {objects} ON p.objID = n.objID{joins}"
        return server.pages(replace(selection, tables=tables), after, limit)

    def with_identifiers(batch: np.ndarray) -> Iterator[Table]:
        listed = f"p.objID IN ({','.join(map(str, batch.tolist()))})"
        return server.pages(replace(selection, conditions=(listed, *selection.conditions)))

    def batched(items: np.ndarray, size: int, fetch: Callable[[Any], Iterator[Table]]) -> Table:
        size, empty = size if batch_size is None else batch_size, empty_table(selection.specs())
        return in_batches(server, items, size, lambda batch: join(fetch(batch)), empty)

    region = parse_request(center, radius, ids, "sdss", limit)
    if isinstance(region, Identifiers):
        found = batched(np.unique(region.values), IDENTIFIERS_A_QUERY, with_identifiers)
    elif isinstance(region, Cone):
        found = search_cone(
            server,
            region,
            lambda circle, after: in_circles([circle], after),
            limit,
            position=("ra", "dec"),
            key="objID",
        )
    else:
        found = batched(region.circles(), CIRCLES_A_QUERY, in_circles)
    return server.record(region.answer(found), server.release)
