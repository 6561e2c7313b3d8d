"""Look up a table's columns by the names that surveys, joins and arrays of bands give them."""

import copy
import functools
import re
from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from astropy.table import Table

from ..catalog._columns import get_column, list_names
from ..catalog._values import as_floats
from ._cells import Cells, cells_of, is_number
from .surveys import ARRAY_BANDS, BAND_ARRAYS, SURVEYS

# No survey has a median optical magnitude below this, nor a median redshift above it.
REDSHIFT_CEILING = 8.0
FAINTEST = 40.0
CHECKED_ROWS = 500  # Enough for a median.
# What TOPCAT, Astropy and pandas add to a name that two joined tables share.
_JOIN_SUFFIX = re.compile(r"(.+)(_\d|_[xy])", re.IGNORECASE)
# Some cross-matches put a catalogue's name after all its columns. These show such a suffix.
_LABELS = {label: name for name, survey in SURVEYS.items() for label in survey.labels}
_LABELLED = re.compile(rf"_({'|'.join(_LABELS)}|left|right)(?![a-z])\w*$", re.IGNORECASE)
_POSITION = re.compile(r"(?:coord_|target_)?(?:dec|decmean|dec?j2000|de_icrs)(_\w+)", re.IGNORECASE)
_NO_CATALOGUE = re.compile(r"err|sig|var|unc|corr|flag|std|rms|true|dered|imputed", re.IGNORECASE)
# An array of bands, or one element of it as a program with no arrays writes it.
_BAND_ARRAY = re.compile(rf"({BAND_ARRAYS})(?:_(\d)|\[(\d)\])?", re.IGNORECASE)
_EXACT_NAMES = {
    prefix + name
    for survey in SURVEYS.values()
    for name in survey.exact_names
    for prefix in ("", "e_")
}


F = TypeVar("F", bound=Callable[..., Any])


def by_values(decide: F) -> F:
    """Mark a function of `Names` that may read values, so that `Names.looks` can repeat it."""

    @functools.wraps(decide)
    def recording(names: "Names", *arguments: Any) -> Any:
        reads, looks = names.reads, len(names.looks)
        decision = decide(names, *arguments)
        if names.reads > reads:
            names.looks[looks:] = [lambda other: decide(other, *arguments) == decision]
        return decision

    return cast(F, recording)


class Names:
    """A table's column names, ready for many look-ups.

    An element of an array column is named as in ``MODELMAG[2]``. ``given`` has the user's own
    column for some names, which `find` then returns. ``looks`` has a test for each decision that
    rested on the values, of whether another table's give the same.
    """

    def __init__(self, table: Table, given: Mapping[str, str] | None = None) -> None:
        self.table, self.given = table, {key.lower(): c for key, c in (given or {}).items()}
        # By lower-case name: each column that has it, with its spelling and its join's suffix.
        self._entries: dict[str, dict[str, tuple[str, str]]] = {}
        self.reads = 0
        self.looks: list[Callable[[Names], bool]] = []
        spread: dict[str, dict[int, str]] = {}
        self._suffixes: dict[str, str] = {}
        endings = _catalogue_suffixes(table.colnames)
        for column in table.columns:
            array = _BAND_ARRAY.fullmatch(name := column.strip())
            if array and table[column].shape[1:] == (len(ARRAY_BANDS),):
                spread[array[1]] = {n: f"{column}[{n}]" for n in range(len(ARRAY_BANDS))}
                continue
            if array and (number := array[2] or array[3]):
                spread.setdefault(array[1], {})[int(number)] = column
            self._add(name, "", column)
            if name.endswith(endings) and (suffix := max(filter(name.endswith, endings), key=len)):
                self._add(name.removesuffix(suffix), suffix, column)
                self._suffixes[column] = suffix
            elif joined := _JOIN_SUFFIX.fullmatch(name):
                self._add(joined[1], joined[2], column)
        for stem, elements in spread.items():
            if len(elements) == len(ARRAY_BANDS):
                for band, number in zip(ARRAY_BANDS, sorted(elements), strict=True):
                    self._add(f"{stem}_{band}", "", elements[number])

    def _add(self, spelling: str, suffix: str, column: str) -> None:
        self._entries.setdefault(spelling.lower(), {})[column] = spelling, suffix

    @property
    def lower_case(self) -> KeysView[str]:
        """Every name that `columns_named` might find."""
        return self._entries.keys()

    def columns_named(self, name: str, beside: str = "") -> list[str]:
        """Return every column of a name, in any letter case and with any join's suffix.

        Left out are those of another catalogue than the column ``beside``.
        """
        if not (entries := self._entries.get(name.lower())):
            return []
        return [
            column
            for column, (spelling, suffix) in entries.items()
            if spelling == name or not (name in _EXACT_NAMES or spelling in _EXACT_NAMES)
            if not beside or suffix != self._suffixes.get(column) or beside.endswith(suffix)
        ]

    def may_be_of(self, column: str, survey: str, *, unless_other: bool) -> bool:
        """Whether a column's suffix allows a survey: by naming it or, if that will do, no other."""
        if not (suffix := self._suffixes.get(column)):
            return True
        label = _LABELLED.search(suffix)
        return _LABELS.get(label[1].lower(), survey) == survey if label else unless_other

    def present(self, names: Iterable[str], band: str = "", beside: str = "") -> str | None:
        """Return a column of the first of some names that the table has."""
        return next(
            (c for name in names for c in self.columns_named(name.replace("{}", band), beside)),
            None,
        )

    def find(self, names: Sequence[str], beside: str = "") -> str | None:
        """Return `one_of` the columns of the first of some names that the table has."""
        for name in names if self.given else ():
            if name.lower() in self.given:
                return self.given[name.lower()]
        for name in names:
            if columns := self.columns_named(name, beside):
                return self.one_of(columns, name, beside)
        return None

    @by_values
    def one_of(self, columns: Sequence[str], name: str, beside: str = "") -> str:
        """Choose among some columns of one name.

        The name's own letter case comes first, then no suffix, and then the suffix of the column
        ``beside``. Columns that still tie must be equal, unless they are empty.
        """
        if len(columns) == 1:
            return columns[0]
        entries = self._entries[name.lower()]
        ranks = {
            column: (spelling != name, not beside.endswith(suffix), not suffix or not beside)
            for column in columns
            for spelling, suffix in [entries[column]]
        }
        tied = [column for column in columns if ranks[column] == min(ranks.values())]
        first, *others = [column for column in tied if len(self.values(column))] or tied
        if any(not np.array_equal(self.values(first), self.values(other)) for other in others):
            raise ambiguous(tied, name)
        return first

    def unit(self, column: str) -> Any:
        """Return a column's unit, if it has one."""
        return getattr(get_column(self.table, column), "unit", None)

    def cells(self, column: str) -> Cells:
        """Return an even sample of a column."""
        self.reads += 1
        values, mask = cells_of(get_column(self.table, column))
        some = slice(None, None, len(values) // CHECKED_ROWS + 1)
        return values[some], None if mask is None else mask[some]

    def values(self, column: str) -> np.ndarray:
        """Return a sample of a column's measured values: none if it does not hold numbers."""
        values, mask = self.cells(column)
        if values.ndim == 1 and values.dtype.kind in "biuf":
            values = values.astype(float)
            return values[is_number(values) if mask is None else is_number(values) & ~mask]
        try:
            return measured_values(self.table, column, CHECKED_ROWS)
        except ValueError:
            return np.empty(0)

    def of_table(self, table: Table) -> "Names":
        """Return these names for another table of the same columns."""
        names = copy.copy(self)
        names.table, names.looks = table, []
        return names


def _catalogue_suffixes(names: Sequence[str]) -> tuple[str, ...]:
    """Return the suffixes that name a survey, or that a position or every column has."""
    found = {match[0] for match in map(_LABELLED.search, names) if match}
    found |= {match[1] for match in map(_POSITION.fullmatch, names) if match}
    own = [name for name in names if not name.startswith("_")]  # Not a match's _dist_arcsec.
    endings = [own[0][n:] for n, letter in enumerate(own[0]) if letter == "_"] if own[2:] else []
    found |= {ending for ending in endings if all(name.endswith(ending) for name in own)}
    return tuple(s for s in found if len(s) > len("_1") and not _NO_CATALOGUE.search(s))


def ambiguous(columns: Sequence[str], name: str) -> ValueError:
    """Return the error for several columns that could be one quantity."""
    return ValueError(
        f"The columns {list_names(columns)} could each be {name!r}. Say which with "
        "columns= (--column), or rename the others."
    )


def measured_values(table: Table, name: str, most: int = 20_000) -> np.ndarray:
    """Return an even sample of a column's values, without the missing ones."""
    values = as_floats(get_column(table, name)[:: len(table) // most + 1])
    return values[is_number(values)]


def are_redshifts(values: np.ndarray) -> bool:
    """Whether values are redshifts. Tables mark a missing one with 0 or -1."""
    positive = values[values > 0]
    return bool(np.median(positive) < REDSHIFT_CEILING if len(positive) else (values < 0).any())


def are_not_magnitudes(values: np.ndarray) -> bool:
    """Whether most values are neither apparent magnitudes nor markers of a missing one."""
    fitting = np.count_nonzero((values > REDSHIFT_CEILING) & (values < FAINTEST))
    if 2 * fitting >= len(values):
        return False
    near_nines = np.abs(np.abs(values)[:, None] - [99, 999, 9999]).min(axis=1) <= 1.5
    markers = (
        near_nines | np.isin(values, (0, -1)) | (np.abs(values + 9.5) <= 0.5) | (values < -1e5)
    )
    return bool(len(values) - np.count_nonzero(markers) > 2 * fitting)
