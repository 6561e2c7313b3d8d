"""AllWISE and Gaia sources, by cone or for a table of positions."""

from dataclasses import replace
from typing import Any

import numpy as np
from astropy.table import Table

from ..catalog._values import as_floats
from ._cds import XMatch
from ._layouts import GAIA, WISE
from ._regions import MAX_MATCH, Cone, Positions, choose, parse_region
from ._servers import by_identifier, connect, home_or_cds, sources_in
from ._service import TIMEOUT

GAIA_EPOCH = 2016.0
FASTEST_STAR = 0.5 / 3600  # In degrees a year.


def wise(
    center: Any,
    radius: Any,
    *,
    release: str | None = None,
    service: str | None = None,
    limit: int | None = None,
    batch_size: int | None = None,
    url: str | None = None,
    timeout: float = TIMEOUT,
) -> Table:
    """Fetch AllWISE sources.

    Parameters
    ----------
    center, radius
        As for `sdss`.
    release : {"AllWISE"}, optional
        The catalogue.
    service : {"irsa", "vizier", "xmatch"}, optional
        By default IRSA for a cone and XMatch for positions, unless ``url`` shows that it is
        a VizieR or a TAP address. VizieR takes only cones, and XMatch only positions.
    limit, batch_size, url, timeout : optional
        As for `sdss`.

    Returns
    -------
    `~astropy.table.Table`
        IRSA's columns, from any service. Positions each come back once and in order,
        and ``wise_matched`` says which were found.
    """
    release = choose("release", "AllWISE" if release is None else release, WISE)
    region = parse_region(center, radius, "wise", limit)
    server = connect(home_or_cds("irsa", service, region, url), url, timeout)
    result = sources_in(server, WISE[release], region, limit, batch_size)
    if isinstance(region, Positions):
        result = region.match(result, "ra", "dec")
    return server.record(result, release)


def gaia(
    center: Any,
    radius: Any,
    *,
    release: str | None = None,
    service: str | None = None,
    epoch: float = GAIA_EPOCH,
    limit: int | None = None,
    batch_size: int | None = None,
    url: str | None = None,
    timeout: float = TIMEOUT,
) -> Table:
    """Fetch Gaia sources, ready for `~astrosheep.sky.gaia_validation`.

    Parameters
    ----------
    center, radius
        As for `sdss`.
    release : {"EDR3", "DR3"}, optional
        By default EDR3, as in the VEXAS paper. DR3 has the same values in these columns.
    service : {"esa", "vizier", "xmatch"}, optional
        As for `wise`, with ESA's archive in place of IRSA. XMatch's copy lacks the correlations,
        so its matches are then fetched from ESA, unless ``service`` or ``url`` is given. What a
        service lacks is masked.
    epoch : float, optional
        The year in which a table's positions were measured. Gaia's sources are moved to it
        for the match; those that move over 0.5 arcsec a year may be missed.
    limit, batch_size, url, timeout : optional
        As for `sdss`.

    Returns
    -------
    `~astropy.table.Table`
        ESA's columns, from any service, with positions at epoch 2016.0. A table's rows each
        come back once and in order, and ``gaia_matched`` says which were found.
    """
    release = choose("release", "EDR3" if release is None else release, GAIA)
    if not 1950 <= epoch <= 2080:
        raise ValueError(f"epoch must be a year from 1950 to 2080, not {epoch}.")
    region = parse_region(center, radius, "gaia", limit)
    server, layout = connect(home_or_cds("esa", service, region, url), url, timeout), GAIA[release]
    if isinstance(region, Cone):
        return server.record(sources_in(server, layout, region, limit, batch_size), release)

    # XMatch may compare positions at epoch 2000, so the search allows for both.
    years = max(abs(epoch - GAIA_EPOCH), abs(epoch - 2000) if isinstance(server, XMatch) else 0)
    reach = min(region.radius + years * FASTEST_STAR, MAX_MATCH.to_value("deg"))
    sources = sources_in(server, layout, replace(region, radius=reach), limit, batch_size)
    archive = None
    if isinstance(server, XMatch) and service is None and url is None:
        archive = connect("esa", None, timeout)
        bare = Table(region.points(), names=("ra", "dec"))
        nearest = _match_at(epoch, replace(region, table=bare, columns=()), sources)
        sources = by_identifier(archive, layout, nearest["source_id"].compressed())
    result = server.record(_match_at(epoch, region, sources), release)
    return result if archive is None else archive.record(result, release)


def _match_at(epoch: float, region: Positions, sources: Table) -> Table:
    """Match to where Gaia's sources were in a given year."""
    ra, dec = as_floats(sources["ra"]), as_floats(sources["dec"])
    degrees = (epoch - GAIA_EPOCH) / 3.6e6
    east, north = (np.nan_to_num(as_floats(sources[name])) * degrees for name in ("pmra", "pmdec"))
    moved = {
        "_ra_then": ra + east / np.cos(np.radians(dec)),
        "_dec_then": np.clip(dec + north, -90, 90),
    }
    result = region.match(Table(dict(sources.columns) | moved, copy=False), *moved)
    result.remove_columns(list(moved))
    return result
