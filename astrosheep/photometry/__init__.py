"""A `~astropy.table.Table` to a float32 matrix, with NaN for whatever was not measured."""

from .extinction import deredden
from .inputs import Input
from .matrix import MatrixReader
from .presets import PRESETS
from .recognition import choose_inputs

__all__ = ["PRESETS", "Input", "MatrixReader", "choose_inputs", "deredden"]
