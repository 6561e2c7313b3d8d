"""A classified table, read and written under its prefix."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Column, Table

from .._keys import KEYS, Key
from ..catalog._columns import find_meta, find_name, get_column
from ..catalog._values import as_floats
from .classes import PROBABILITY_COLUMNS, class_codes
from .columns import CLASS_COLUMNS, JOINT_REDSHIFTS, RESULT_COLUMNS, SHEEP_REDSHIFTS, SHEEP_VOTES
from .population import FIELD, TARGETS
from .provenance import Provenance

DEFAULT_CONFIDENCE = 0.7  # What VEXAS calls high confidence.


@dataclass(frozen=True)
class Result:
    """A view of the columns and metadata that `~astrosheep.classify` gave a table.

    Columns and keys are named without the prefix, which only this class applies.
    """

    table: Table
    prefix: str = ""

    def name(self, column: str) -> str:
        """Return the name that a column has, or would have, in the table."""
        return self.prefix + column

    def key(self, key: str) -> str:
        """Return the name that a key has, or would have, in the metadata."""
        return (self.prefix + key).upper() if KEYS[key].of_result else key

    def has(self, column: str) -> bool:
        """Return whether the table has one of a result's columns."""
        return find_name(self.table.colnames, self.name(column)) is not None

    def column(self, column: str) -> Column:
        """Return one of a result's columns, or raise with the way to get it."""
        hint = "Classify it first, or give the prefix that it was classified with."
        if column == "z_pdf":
            hint = "Add it with astrosheep.redshift_pdf."
        return get_column(self.table, self.name(column), hint)

    def names(self, *columns: str) -> list[str]:
        """Return the table's own spelling of some columns, or raise if one is absent."""
        return [self.column(column).info.name for column in columns]

    def floats(self, column: str) -> np.ndarray:
        """Return a column as float32, in which 0.7 equals 0.7, with NaN where it is masked."""
        return as_floats(self.column(column), np.float32)

    @property
    def probabilities(self) -> np.ndarray:
        """The probabilities, as classes x sources."""
        return np.array([self.floats(column) for column in PROBABILITY_COLUMNS])

    @property
    def classes(self) -> np.ndarray:
        """The `class_codes` of the predicted classes."""
        return class_codes(self.column("class_pred"))

    @property
    def flags(self) -> np.ndarray:
        """The warning flags as floats, with NaN where there is none."""
        return self.floats("warning_flag")

    def recorded(self, key: str) -> Any:
        """Return a metadata entry, or None."""
        return find_meta(self.table, self.key(key))

    @property
    def provenance(self) -> Provenance:
        """What the metadata says of how the table was classified."""
        return Provenance.from_meta(self.recorded)

    def meta(self, entries: Mapping[str, Any]) -> dict[str, Any]:
        """Return entries under the names that they have in the metadata."""
        return {self.key(key): value for key, value in entries.items()}

    @property
    def own_columns(self) -> list[str]:
        """The columns that astrosheep made, as opposed to a user's own of such names."""
        if not all(map(self.has, CLASS_COLUMNS)):
            return []
        keys = {"z_pdf": Key.PDF_GRID, "p_selected": Key.SELECTED_REDSHIFTS}
        later = tuple(column for column, key in keys.items() if self.recorded(key))
        if recorded := self.provenance.columns:
            return self.names(*filter(self.has, (*recorded, *later)))
        # With no record, as in CSV, ours are whole sets that come after the user's own columns.
        place = self.table.colnames.index
        first = min(map(place, self.names(*CLASS_COLUMNS)))

        def whole(group: tuple[str, ...]) -> list[str]:
            is_ours = all(self.has(name) and place(*self.names(name)) >= first for name in group)
            return self.names(*group) if is_ours else []

        redshifts = whole(JOINT_REDSHIFTS) or whole(SHEEP_REDSHIFTS)
        return [*self.names(*CLASS_COLUMNS), *redshifts, *whole(SHEEP_VOTES), *whole(later)]

    def new_column(self, column: str, values: np.ndarray, missing: np.ndarray) -> Column:
        """Wrap values as one of a result's columns, masked at NaN and in some rows by number."""
        mask = None
        if values.dtype.kind == "f" and values.ndim == 1 and np.isnan(values.min(initial=0)):
            mask = np.isnan(values)
        if len(missing):
            mask = np.zeros(values.shape, bool) if mask is None else mask
            mask[missing] = True
            values[missing] = {"f": np.nan, "U": ""}.get(values.dtype.kind, 0)
        return RESULT_COLUMNS[column].column(self.name(column), values, mask)


def recorded_population(table: Table, prefix: str) -> str | None:
    """Return the population that a table's metadata records: under a prefix, or else the latest."""
    every = [
        value for key, value in table.meta.items() if str(key).upper().endswith(Key.POPULATION)
    ]
    own = Result(table, prefix).recorded(Key.POPULATION)
    return next((name for name in (own, *every[::-1]) if name in (FIELD, TARGETS)), None)


def is_result(table: Table) -> bool:
    """Return whether a table has the columns that `~astrosheep.classify` adds, under any prefix."""
    names = [name.lower() for name in table.colnames]
    return all(any(name.endswith(column) for name in names) for column in CLASS_COLUMNS)
