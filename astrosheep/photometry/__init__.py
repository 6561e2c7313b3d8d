"""A `~astropy.table.Table` to a float32 matrix, with NaN for whatever was not measured.

``surveys`` has the surveys as data. `_matching` finds their columns in a table, `_readers` has a
class for each kind of input, `_deciding` chooses among models, and
`ColumnPlan` holds the readers of one model in one catalogue.
"""

from ._deredden import deredden
from ._inputs import Input
from ._plan import ColumnPlan
from ._recognition import choose_inputs
from .surveys import PRESETS

__all__ = ["PRESETS", "ColumnPlan", "Input", "choose_inputs", "deredden"]
