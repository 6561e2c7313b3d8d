"""Positions on the sky: cross-matches, HEALPix maps and astrometric checks."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
