"""Classify and map catalogues on Dask, from one machine's cores to a cluster."""

import lazy_loader

from .._runtime import require

require("dask", "dask", "distributed", "pandas")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
