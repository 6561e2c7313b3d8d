"""Choose among the services that hold a catalogue, and fetch its rows from any of them."""

from functools import partial
from typing import Any

import numpy as np
from astropy.table import Table
from astroquery import vizier, xmatch

from ..catalog._joining import join
from ._cds import Vizier, XMatch
from ._layouts import Layout
from ._paging import in_batches
from ._regions import Cone, Positions, choose
from ._tap import DataLab, Irsa, Mast, Tap

Server = Tap | Vizier | XMatch

ESA = "https://gea.esac.esa.int/tap-server/tap"  # Importing astroquery.gaia would contact it.
DATA_LAB = "https://datalab.noirlab.edu/tap"
MAST = "https://mast.stsci.edu/vo-tap/api/v0.1/ps1_dr2"
IDENTIFIERS_A_QUERY = 2_000


def connect(service: str, url: str | None, timeout: float) -> Any:
    """Return a session with a service, at its public address unless another is given."""
    if service == "irsa":
        from astroquery.ipac import irsa

        return Irsa("IRSA TAP", irsa.conf.tap_url if url is None else url, timeout)
    kind, name, public = {
        "esa": (Tap, "Gaia TAP", ESA),
        "datalab": (DataLab, "Astro Data Lab TAP", DATA_LAB),
        "mast": (Mast, "MAST TAP", MAST),
        "vizier": (Vizier, "VizieR", vizier.conf.server),
        "xmatch": (XMatch, "CDS XMatch", xmatch.conf.url),
    }[service]
    return kind(name, public if url is None else url, timeout)


def cds_service(region: Cone | Positions) -> str:
    """Return which of CDS's services can search a region."""
    return "vizier" if isinstance(region, Cone) or region.field else "xmatch"


def home_or_cds(home: str, name: str | None, region: Cone | Positions, url: str | None) -> str:
    """Return the service that is named, or else the one that suits the region and the address."""
    cds, address = cds_service(region), (url or "").lower()
    if name is not None:
        what = f"For {'a cone' if cds == 'vizier' else 'positions'}, service"
        return choose(what, name, (home, cds))
    is_cds = "/viz-bin" in address if cds == "vizier" else "/tap" not in address
    return cds if is_cds else home


def sources_in(
    server: Server, layout: Layout, region: Any, limit: int | None, size: int | None
) -> Table:
    """Return the sources in a cone, or all those near some positions."""
    if isinstance(region, Positions) and (field := region.field):
        region = field._replace(radius=field.radius + region.radius)
    if isinstance(server, Vizier):
        return server.cone(layout, region, limit)
    if isinstance(server, XMatch):
        return server.around(layout, region, size)
    table, conform = layout.tap_table(), partial(layout.conform, server)
    if isinstance(region, Cone):
        return server.cone(table, region, limit, conform)
    return server.around(table, region.circles(), size, layout.empty(), conform)


def by_identifier(archive: Tap, layout: Layout, ids: np.ndarray, size: int | None = None) -> Table:
    """Return the sources that have some identifiers, in any order."""
    table = layout.tap_table()

    def fetch(batch: np.ndarray) -> Table:
        condition = f"{table.key} IN ({', '.join(map(str, batch.tolist()))})"
        replies = archive.pages(table, table.select(condition))
        return join(layout.conform(archive, reply) for reply in replies)

    size = IDENTIFIERS_A_QUERY if size is None else size
    return in_batches(archive, np.unique(ids), size, fetch, layout.empty())
