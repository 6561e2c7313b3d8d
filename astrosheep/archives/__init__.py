"""Queries to survey archives, which return a `~astropy.table.Table`.

astroquery and pyvo build the requests, and astroquery's settings give the default addresses of
SkyServer, VizieR, XMatch and IRSA. astrosheep sends the requests itself, and changes no setting.
When a table is matched to several archives, each adds its provenance after a ``|``.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
