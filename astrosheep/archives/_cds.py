"""VizieR's cone search and the CDS cross-match, with requests that astroquery builds."""

import functools
import io
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import Table
from astroquery.vizier import VizierClass
from astroquery.xmatch import XMatchClass

from ..catalog._joining import join
from ._layouts import Layout
from ._paging import in_batches, looks_capped, unpaged
from ._regions import Cone, Positions
from ._service import Reply
from ._tiling import search_cone
from ._votable import VOService

POSITIONS_AN_UPLOAD = 20_000
_one_xmatch_job = threading.Lock()  # CDS bans an address that runs many at once.


class Vizier(VOService):
    """VizieR's cone search. It has no pages."""

    def __init__(self, name: str, url: str, timeout: float) -> None:
        super().__init__(name, url, timeout)
        self.url = self.url.partition("/viz-bin")[0] + "/viz-bin/votable"

    def cone(self, layout: Layout, cone: Cone, limit: int | None) -> Table:
        """Return the sources in a cone."""

        def fetch(circle: Cone, _: Any) -> Iterator[Table]:
            # One more row than the limit shows that there are more. A tile needs all of its rows.
            wanted = limit if circle == cone else None
            client = VizierClass(columns=layout.cds_names(), row_limit=wanted + 1 if wanted else -1)
            script = client.query_region(
                SkyCoord(circle.ra, circle.dec, unit="deg"),
                radius=circle.radius * u.deg,
                catalog=layout.cds_name,
                frame="icrs",
                get_query_payload=True,
            )
            reply = self.ask(
                " ".join(script.split()),
                lambda: self.read(self.post(self.url, script).content, may_have_no_table=True),
            )
            yield layout.conform(self, unpaged(self, reply, wanted))

        _, ra, dec, *_ = layout.names()
        return search_cone(self, cone, fetch, limit, position=(ra, dec), key=None)


class _XMatchRequests(XMatchClass):
    def is_table_available(self, table_id: Any) -> bool:
        return isinstance(table_id, str)  # The real check keeps even an error page for a week.


class XMatch(VOService):
    """The CDS cross-match service, with one job at a time."""

    def around(self, layout: Layout, region: Positions, size: int | None) -> Table:
        """Return the sources near some positions, uploading ``size`` of them at a time."""
        size = POSITIONS_AN_UPLOAD if size is None else size
        fetch = functools.partial(self._match, layout, radius=region.radius)
        return in_batches(self, region.points(), size, fetch, layout.empty())

    def _match(self, layout: Layout, points: np.ndarray, radius: float) -> Table:
        lines = (f"{row},{ra:.9f},{dec:.9f}\n" for row, (ra, dec) in enumerate(points.tolist()))
        upload = io.StringIO("upload_row,upload_ra,upload_dec\n" + "".join(lines))
        table, distance = f"vizier:{layout.cds_name}", min(round(radius * 3600, 6), 180) * u.arcsec
        client = _XMatchRequests()
        client.URL = self.url  # Should astroquery ever look a table up, it must ask here too.
        fields, files = client.query(
            upload,
            table,
            distance,
            colRA1="upload_ra",
            colDec1="upload_dec",
            get_query_payload=True,
        )

        def attempt() -> Reply:
            with _one_xmatch_job:
                response = self.post(self.url, fields, **files)
            return self.read(response.content)

        reply = self.ask(f"{table} within {distance} of the uploaded positions", attempt)
        rows = len(reply.table)
        if not reply.overflow and looks_capped(rows):
            # XMatch may cut a reply without notice, and only smaller jobs can show whether it did.
            answered = np.unique(reply.table[self.find(reply.table, "upload_row")])
            if len(answered) == len(points) == rows:
                return layout.conform(self, reply.table)
            if len(points) > 1:
                halves = np.array_split(points, 2)
                return join(self._match(layout, half, radius) for half in halves)
        return layout.conform(self, unpaged(self, reply))
