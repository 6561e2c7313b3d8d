"""Decide once how a catalogue's columns give a model's inputs, and read any rows that way."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table

from .._keys import Key
from ..catalog._columns import find_meta, get_column
from ..catalog._values import numbers_and_mask
from ._bands import Band, Error, Flux
from ._cells import Arrays, Rows, cells_of
from ._colours import ColourCheck
from ._deciding import Models, decide
from ._inputs import Input
from ._names import CHECKED_ROWS
from ._readers import Marks, Reader, columns_read
from ._recognition import MAX_INPUTS
from ._records import decode, encode

DETECTION_ERROR = 0.22  # In magnitudes: a signal of five times the noise.
# What a result stores of an input, for plots that have no model file.
_STORED_FIELDS = ("name", "kind", "survey", "family", "band", "wavelength", "vega_offset")
_UNKNOWN = Input("")
_HINT = "The result was made from it, and it must be there under the same name."


class Block(NamedTuple):
    """Some rows' photometry, and what the table itself says against trusting it."""

    values: np.ndarray  #: Native, contiguous float32, as inputs x sources with NaN for missing.
    noisy: np.ndarray | None  #: Rows that are detected in under two bands, by their errors.
    rejected: np.ndarray | None  #: Rows that the survey marks as unclean or not primary.


@dataclass
class ColumnPlan:
    """Which columns give a model's inputs, and how each is read, in any rows of a catalogue.

    Make one with `match`. A row's numbers depend only on that row, and on the names, units and
    types of the table's columns.

    Attributes
    ----------
    inputs : tuple of Input
        What the model reads.
    readers : dict
        The reader of each input that is not missing in every row, by the input's index, with
        the bands first.
    marks : tuple
        The readers of the columns in which the survey marks bad rows.
    arrays_of : dict
        The table's column for each element of an array that is read, such as ``MODELMAG[2]``.
    left_out : dict
        The reason for each column that looks like photometry and is not read.
    would_help : str
        A sentence on the absent columns that would help most; empty if there are none.

    Notes
    -----
    A table must have at least one of the model's optical bands, and no column is read as two
    inputs. Columns given in ``columns=`` count towards a set of generic names such as ugriz.
    Those that are mapped to fluxes but look like magnitudes are refused.

    In a column named ``z``, only values above 10 are magnitudes. A pixel coordinate ``y``, a
    velocity ``v`` or Johnson V is not mistaken for a band that SDSS lacks. A catalogue's suffix
    is recognised if it names a survey, or if the position columns have it too.
    """

    inputs: tuple[Input, ...]
    readers: dict[int, Reader]
    marks: tuple[Marks, ...] = ()
    arrays_of: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    would_help: str = ""

    @classmethod
    def match(
        cls, table: Table, inputs: Sequence[Input], columns: Mapping[str, str] | None = None
    ) -> "ColumnPlan":
        """Find a model's inputs in a table.

        Parameters
        ----------
        table : `~astropy.table.Table`
            The table, or any of its rows.
        inputs : sequence of Input
            What the model reads.
        columns : dict, optional
            The table's column for an input, where it has none of the usual names.

        Raises
        ------
        ValueError
            If the table lacks the model's optical bands, or a column is ambiguous or does not
            hold what its name says.
        """
        return cls.choose(table, {"": inputs}, columns)[1]

    @classmethod
    def choose(
        cls,
        table: Table,
        models: Models,
        columns: Mapping[str, str] | None = None,
    ) -> tuple[str, "ColumnPlan"]:
        """Do `match` for the first of some models that reads most of a table, and name it."""
        layout = _layout(table, models, columns or {})
        decided = _DECIDED.get(layout)
        if not (decided and decided.holds_for(table)):
            decided = _Decided(table, models, columns)
            if len(_DECIDED) >= _MAX_LAYOUTS:
                _DECIDED.clear()
            _DECIDED[layout] = decided
        decided.check_colours(table)
        plan = copy.copy(decided.plan)
        plan.left_out = dict(plan.left_out)
        return decided.name, plan

    @cached_property
    def found(self) -> dict[int, str]:
        """The column of each input that the table has, by the input's index."""
        return {n: self.readers[n].column for n in sorted(self.readers) if self.readers[n].column}

    @cached_property
    def columns(self) -> list[str]:
        """Every column of the table that is read."""
        return list(dict.fromkeys(self.arrays_of.get(name, name) for name in self._is_numeric))

    @property
    def extinction_columns(self) -> tuple[str, ...]:
        """The columns that give the extinction."""
        dust = (band.extinction for band in self.bands.values() if band.extinction)
        return tuple(dict.fromkeys(name for d in dust for name in (d.column, d.minus) if name))

    @property
    def needs_dust(self) -> bool:
        """Whether some band is not corrected for extinction, and the table does not give it."""
        return any(band.extinction and not band.extinction.column for band in self.bands.values())

    @cached_property
    def bands(self) -> dict[int, Band]:
        """The readers of magnitudes and fluxes."""
        return {n: reader for n, reader in self.readers.items() if isinstance(reader, Band)}

    @cached_property
    def _is_numeric(self) -> dict[str, bool]:
        return columns_read(self.readers.values(), self.marks)

    def only(self, indices: Iterable[int]) -> "ColumnPlan":
        """Return the plan of some inputs alone, with no quality marks."""
        places = {index: place for place, index in enumerate(indices)}
        readers = {
            places[index]: reader for index, reader in self.readers.items() if index in places
        }
        bands = {reader.column for reader in readers.values()}
        for place, reader in list(readers.items()):
            if isinstance(reader, Error) and not bands >= dict(reader.bands).keys():
                del readers[place]
        return ColumnPlan(tuple(self.inputs[n] for n in places), readers, (), self.arrays_of)

    def arrays(self, table: Table) -> Arrays:
        """Return views of the columns that `block` needs."""
        if not len(table):  # Whose arrays may have no shape.
            return dict.fromkeys(self._is_numeric, (np.empty(0), None))
        return {
            name: (numbers_and_mask if numeric else cells_of)(get_column(table, name, _HINT))
            for name, numeric in self._is_numeric.items()
        }

    def read(self, table: Table, ebv: np.ndarray | None = None) -> np.ndarray:
        """Return a whole table as a float32 matrix of inputs x sources."""
        return self.block(self.arrays(table), slice(0, len(table)), ebv).values

    def block(self, arrays: Arrays, rows: slice, ebv: np.ndarray | None = None) -> Block:
        """Read some rows of a table's `arrays`.

        ``ebv`` is a dust map's SFD98 E(B-V) in those rows. It is used only where `needs_dust`.
        """
        fluxes = [band.column for band in self.bands.values() if isinstance(band, Flux)]
        cells = Rows(
            arrays, rows, ebv, fluxes, {band.weight for band in self.bands.values()} - {""}
        )
        count = len(range(rows.start, rows.stop, rows.step or 1))
        values = np.empty((len(self.inputs), count), np.float32)
        with np.errstate(all="ignore"):
            for index, reader in self.readers.items():
                reader.read(cells, values[index])
            values[[index for index in range(len(values)) if index not in self.readers]] = np.nan
            bad = [marks.read(cells) for marks in self.marks]
            return Block(values, self._noisy(cells), np.logical_or.reduce(bad) if bad else None)

    def _noisy(self, cells: Rows) -> np.ndarray | None:
        least: dict[str, np.ndarray] = {}
        for index, band in self.bands.items():
            if band.noise and (item := self.inputs[index]).is_optical:
                errors, other = cells.bands[band.column].errors, least.get(item.band)
                least[item.band] = errors if other is None else np.fmin(errors, other)
        if not least:
            return None
        detected = sum((errors < DETECTION_ERROR).view(np.int8) for errors in least.values())
        known = sum((errors == errors).view(np.int8) for errors in least.values())
        return detected < np.minimum(known, 2)

    def to_json(self) -> dict[str, Any]:
        """Return all that `from_json` needs to read the same numbers again. Do not change it."""
        return self._json

    @cached_property
    def _json(self) -> dict[str, Any]:
        stored = {
            "inputs": [
                [index, *(getattr(self.inputs[index], n) for n in _STORED_FIELDS), encode(reader)]
                for index, reader in self.readers.items()
            ],
            "marks": encode(self.marks),
            "arrays": self.arrays_of,
        }
        return {key: value for key, value in stored.items() if value}

    @classmethod
    def from_json(
        cls, stored: Mapping[str, Any], inputs: Sequence[Input] | None = None
    ) -> "ColumnPlan":
        """Undo `to_json`, with no look at any table.

        Without the model's ``inputs``, the plan reads only those that had a column.
        """
        try:
            readers = {index: decode(reader) for index, *_, reader in stored["inputs"]}
            own = {
                index: _stored_input(details, readers[index])
                for index, *details, _ in stored["inputs"]
            }
            marks, arrays_of = decode(stored.get("marks", [])), dict(stored.get("arrays", {}))
            if inputs is None:
                filled = tuple(own.get(index, _UNKNOWN) for index in range(MAX_INPUTS))
                plan = cls(filled, readers, marks, arrays_of)
                return replace(plan.only(plan.found), marks=marks)
            if all(inputs[index].name == item.name for index, item in own.items()):
                return cls(tuple(inputs), readers, marks, arrays_of)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            pass
        raise ValueError("The result's record of its columns is damaged, or is another model's.")


def _stored_input(details: Sequence[Any], reader: Reader) -> Input:
    known = dict(zip(_STORED_FIELDS, details, strict=True))
    return Input(**known, softening=getattr(reader, "softening", 0.0), column=reader.column)


class _Decided:
    """The plan of one table, and what must be checked in another of the same columns."""

    def __init__(self, table: Table, models: Models, columns: Mapping[str, str] | None) -> None:
        made = decide(table, models, columns)
        self.name, self._names = made.model, made.names
        self._names.table = Table()  # The user's must not stay in memory.
        self._models = [*map(tuple, models.values())]  # The layout has their inputs' identities.
        self.plan = ColumnPlan(tuple(models[self.name]), *made[1:6])
        self.plan.to_json()  # Once for all its copies.
        self._check = ColourCheck(made.readings)
        self._main = self.plan.only(band.number for band in self._check.bands)

    def holds_for(self, table: Table) -> bool:
        """Whether another table's values lead to the same plan. They may instead refuse it."""
        names = self._names.of_table(table)
        return all(is_same(names) for is_same in self._names.looks)

    def check_colours(self, table: Table) -> None:
        some = slice(0, len(table), len(table) // CHECKED_ROWS + 1)
        self._check(self._main.block(self._main.arrays(table), some).values)


# Matching would be half the time of a small call, so a loop over tables does it once.
_DECIDED: dict[object, _Decided] = {}
_MAX_LAYOUTS = 64


def _layout(table: Table, models: Models, columns: Mapping[str, str]) -> tuple[object, ...]:
    """Return all that a plan may depend on, but for the rows."""
    layout: list[object] = [*columns.items(), bool(find_meta(table, Key.DEREDDENED))]
    layout += [(name, *map(id, inputs)) for name, inputs in models.items()]
    for name, column in table.columns.items():
        unit = getattr(column, "unit", None)
        layout += (
            name,
            getattr(column, "dtype", None),
            column.shape[1:],
            getattr(unit, "name", unit),
        )
    return tuple(layout)
