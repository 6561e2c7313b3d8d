"""The Table-in, Table-out calls that join photometry to models."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["sheep", "vexas"])
