"""Photometry from the Legacy Surveys, DES and Pan-STARRS."""

import re
from dataclasses import replace
from typing import Any

from astropy.table import Table

from ..photometry import ColumnPlan, choose_inputs
from ._imaging_layouts import DES, LEGACY, PANSTARRS
from ._layouts import Layout
from ._regions import Identifiers, Region, choose, parse_request
from ._servers import Server, by_identifier, cds_service, connect, sources_in
from ._service import TIMEOUT
from ._tap import Tap


def legacy(
    center: Any = None,
    radius: Any = None,
    *,
    ids: Any = None,
    release: str | int | None = None,
    primary: bool = True,
    clean: bool = False,
    limit: int | None = None,
    batch_size: int | None = None,
    url: str | None = None,
    timeout: float = TIMEOUT,
) -> Table:
    """Fetch Legacy Surveys sources from Astro Data Lab, ready for `~astrosheep.classify`.

    Parameters
    ----------
    center, radius
        As for `sdss`.
    ids : sequence of int or str, optional
        The ``ls_id`` values to fetch, in place of ``center`` and ``radius``.
    release : {"DR10"}, optional
        Also as a number. In the north, the rows are those of DR9, which has no i band.
    primary : bool, optional
        If false, a source's copies from overlapping bricks come too.
    clean : bool, optional
        Leave out the rows that `~astrosheep.classify` would flag for the survey's quality marks.
    limit, batch_size, url, timeout : optional
        As for `sdss`.

    Returns
    -------
    `~astropy.table.Table`
        Fluxes in griz, W1 and W2, with their inverse variances, fibre fluxes, ``type``, ``ebv``
        and ``maskbits``. For positions and identifiers, ``legacy_matched`` says which were found.
    """
    release = choose("release", "DR10" if release is None else release, ["DR10"])
    region = parse_request(center, radius, ids, "legacy", limit)
    server = connect("datalab", url, timeout)
    result = _fetch(server, LEGACY, region, primary, clean, limit, batch_size)
    return server.record(result, f"Legacy Surveys {release}")


def des(
    center: Any = None,
    radius: Any = None,
    *,
    ids: Any = None,
    release: str | int | None = None,
    primary: bool = True,
    clean: bool = False,
    limit: int | None = None,
    batch_size: int | None = None,
    url: str | None = None,
    timeout: float = TIMEOUT,
) -> Table:
    """Fetch Dark Energy Survey sources from Astro Data Lab, ready for `~astrosheep.classify`.

    Parameters
    ----------
    center, radius
        As for `sdss`.
    ids : sequence of int or str, optional
        The ``coadd_object_id`` values to fetch, in place of ``center`` and ``radius``.
    release : {"DR2"}, optional
        Also as a number.
    primary : bool, optional
        This changes nothing, since DES lists each source once.
    clean, limit, batch_size, url, timeout : optional
        As for `legacy`.

    Returns
    -------
    `~astropy.table.Table`
        Kron and PSF magnitudes in grizY, with their errors and flags, ``extended_class_coadd``
        and ``ebv_sfd98``. For positions and identifiers, ``des_matched`` says which were found.
    """
    release = choose("release", "DR2" if release is None else release, ["DR2"])
    region = parse_request(center, radius, ids, "des", limit)
    server = connect("datalab", url, timeout)
    result = _fetch(server, DES, region, primary, clean, limit, batch_size)
    return server.record(result, f"DES {release}")


def panstarrs(
    center: Any = None,
    radius: Any = None,
    *,
    ids: Any = None,
    release: str | int | None = None,
    primary: bool = True,
    clean: bool = False,
    limit: int | None = None,
    batch_size: int | None = None,
    url: str | None = None,
    timeout: float = TIMEOUT,
) -> Table:
    """Fetch Pan-STARRS sources, ready for `~astrosheep.classify`.

    Parameters
    ----------
    center, radius
        As for `sdss`.
    ids : sequence of int or str, optional
        The ``objID`` values to fetch from DR2, in place of ``center`` and ``radius``.
    release : {"DR1", "DR2"}, optional
        DR1 comes from VizieR for a cone, and from XMatch for positions. DR2 comes from MAST.
        By default DR1, unless ``url`` is a TAP address or another argument needs DR2.
    primary : bool, optional
        If false, DR2's sources with under three detections come too. Most are spurious.
    clean, limit, batch_size, url, timeout : optional
        As for `legacy`.

    Returns
    -------
    `~astropy.table.Table`
        Mean PSF and Kron magnitudes in grizy, with their errors, ``nDetections`` and
        ``qualityFlag``, under MAST's names from any service. For positions and identifiers,
        ``panstarrs_matched`` says which were found.
    """
    region = parse_request(center, radius, ids, "panstarrs", limit)
    needs_mast = ids is not None or not primary
    if release is None:
        release = "DR2" if needs_mast or re.search(r"\btap\b", url or "", re.I) else "DR1"
    if (release := choose("release", release, ["DR1", "DR2"])) == "DR2":
        server = connect("mast", url, timeout)
    elif isinstance(region, Identifiers) or needs_mast:
        raise ValueError("ids and primary=False need release DR2.")
    else:
        server = connect(cds_service(region), url, timeout)
    result = _fetch(server, PANSTARRS, region, primary, clean, limit, batch_size)
    return server.record(result, f"Pan-STARRS {release}")


def _fetch(
    server: Server,
    layout: Layout,
    region: Region,
    primary: bool,
    clean: bool,
    limit: int | None,
    size: int | None,
) -> Table:
    layout = layout if primary else replace(layout, cuts=())
    if isinstance(region, Identifiers):
        assert isinstance(server, Tap)
        found = by_identifier(server, layout, region.values, size)
    else:
        found = sources_in(server, layout, region, limit, size)
    if clean and len(found):
        plan = ColumnPlan.match(found, choose_inputs(found))
        rejected = plan.block(plan.arrays(found), slice(0, len(found))).rejected
        found = found if rejected is None else found[~rejected]
    return region.answer(found)
