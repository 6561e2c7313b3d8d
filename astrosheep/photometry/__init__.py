"""A `~astropy.table.Table` to a float32 matrix, with NaN for whatever was not measured."""

from ._extinction import deredden
from ._inputs import Input
from ._plan import ColumnPlan
from ._presets import PRESETS
from ._recognition import choose_inputs

__all__ = ["PRESETS", "ColumnPlan", "Input", "choose_inputs", "deredden"]
