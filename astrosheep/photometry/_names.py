"""Look up a table's columns by the names that surveys, joins and SDSS's arrays give them."""

import re
from collections.abc import Callable, Iterable

import numpy as np
from astropy.table import Column, Table

from ..catalog._columns import MISSING_MARKERS, as_floats, get_column, list_names
from ._presets import CASE_SENSITIVE

# No survey has a median optical magnitude below this, nor a median redshift above it.
REDSHIFT_CEILING = 8.0
SDSS_BANDS = "ugriz"
_EVIDENCE_ROWS = 20_000
# What TOPCAT, Astropy and pandas add to a name that two joined tables share.
_JOIN_SUFFIX = re.compile(r"(.+)(_\d|_[xy])", re.IGNORECASE)
# SDSS's five-element columns, and the same spread over columns by a program that has no arrays.
_BAND_ARRAY = re.compile(
    r"((?:c?model|psf|petro)(?:mag|flux)(?:err|_ivar)?|extinction|dered)(?:_(\d)|\[(\d)\])?",
    re.IGNORECASE,
)

# Given a column's `measured_values`, tells whether they can be the quantity that is looked for.
Check = Callable[[np.ndarray], bool]


class Names:
    """A table's column names, ready for many look-ups.

    An element of an array column is named as in ``MODELMAG[2]``.

    Attributes
    ----------
    has_read_cells : bool
        Whether anything was told from the rows, and not from the columns' names and types alone.
    """

    def __init__(self, table: Table) -> None:
        self.table, self.has_read_cells = table, False
        # By lower-case name: the name as it is spelled, its join suffix, and the column.
        self._entries: dict[str, list[tuple[str, str, str]]] = {}
        self._values: dict[str, np.ndarray | None] = {}
        spread: dict[str, dict[int, str]] = {}
        for name, column in table.columns.items():
            array = _BAND_ARRAY.fullmatch(name.strip())
            if array and column.shape[1:] == (len(SDSS_BANDS),):
                spread[array[1]] = {n: f"{name}[{n}]" for n in range(len(SDSS_BANDS))}
                continue
            if array and (number := array[2] or array[3]):
                spread.setdefault(array[1], {})[int(number)] = name
            self._add(name.strip(), "", name)
            if joined := _JOIN_SUFFIX.fullmatch(name.strip()):
                self._add(joined[1], joined[2], name)
        for stem, elements in spread.items():
            if len(elements) == len(SDSS_BANDS):
                for band, number in zip(SDSS_BANDS, sorted(elements), strict=True):
                    self._add(f"{stem}_{band}", "", elements[number])

    def _add(self, spelling: str, suffix: str, column: str) -> None:
        self._entries.setdefault(spelling.lower(), []).append((spelling, suffix, column))

    def spelled(self, name: str) -> list[str]:
        """Return every column of a name, in any letter case and with any join suffix."""
        return [column for _, _, column in self._entries.get(name.lower(), [])]

    def cells(self, column: str, most: int) -> Column:
        """Return an even sample of a column."""
        self.has_read_cells = True
        return get_column(self.table, column)[:: len(self.table) // most + 1]

    def values(self, column: str) -> np.ndarray | None:
        """Return a column's `measured_values`, or None if it does not hold numbers."""
        self.has_read_cells = True
        if column not in self._values:
            try:
                self._values[column] = measured_values(self.table, column)
            except ValueError:
                self._values[column] = None
        return self._values[column]

    def passes(self, column: str, check: Check) -> bool:
        """Tell whether a column holds numbers that pass a check."""
        values = self.values(column)
        return values is not None and check(values)

    def find(
        self, patterns: Iterable[str], band: str = "", check: Check | None = None, beside: str = ""
    ) -> str | None:
        """Return the column that the first matching pattern names for a band.

        The name's own letter case comes first, then one with no join suffix. Of several
        suffixes, that of the column ``beside`` is taken. Any other tie between columns that
        differ is an error.
        """
        for pattern in patterns:
            wanted = pattern.replace("{}", band)
            if not (entries := self._entries.get(wanted.lower())):
                continue
            any_case = pattern not in CASE_SENSITIVE and wanted not in CASE_SENSITIVE
            ranked = [
                ((spelling != wanted, bool(suffix), not beside.endswith(suffix)), column)
                for spelling, suffix, column in entries
                if (any_case or spelling in (wanted, wanted.replace("KS", "Ks")))
                and (check is None or self.passes(column, check))
            ]
            if ranked:
                best = min(ranked)[0]
                return self._only([column for rank, column in ranked if rank == best], wanted)
        return None

    def _only(self, columns: list[str], wanted: str) -> str:
        first, *others = columns
        if any(not np.array_equal(self.values(first), self.values(c)) for c in others):  # type: ignore[arg-type]
            raise ValueError(
                f"The columns {list_names(columns)} could each be {wanted!r}. Say which with "
                "columns= (--column), or rename the others."
            )
        return first


def measured_values(table: Table, name: str) -> np.ndarray:
    """Return an even sample of a column's values, without the missing ones."""
    values = as_floats(get_column(table, name)[:: len(table) // _EVIDENCE_ROWS + 1])
    known = np.isfinite(values)
    for marker in MISSING_MARKERS:
        known &= values != marker
    return values[known]


def are_redshifts(values: np.ndarray) -> bool:
    """Tell whether values are redshifts. Tables mark a missing one with 0 or -1."""
    positive = values[values > 0]
    return bool(np.median(positive) < REDSHIFT_CEILING if len(positive) else (values < 0).any())


def are_magnitudes(values: np.ndarray) -> bool:
    """Tell whether values can be apparent magnitudes; no values at all can."""
    values = values[values != 0]
    apparent = values[(values > 0) & (values < 40)]
    return not len(values) or bool(
        10 * len(apparent) > np.count_nonzero((values < -1) & (values > -40))
        and len(apparent)
        and np.median(apparent) > REDSHIFT_CEILING
    )
