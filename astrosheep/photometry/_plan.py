"""Decide once how a catalogue's columns give a model's inputs, and read any rows that way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table

from ..catalog._columns import column_of, get_column
from ..catalog._values import numbers_and_mask
from ._bands import Band, Error, Flux
from ._cells import Arrays, Rows, cells_of
from ._checks import CHECKED_ROWS, Reading, check_colours, check_fluxes, check_survey, has_rival
from ._extinction import Dust
from ._inputs import Input
from ._matching import Matcher, Matches, UnknownKeyError
from ._messages import refusal, unread_columns, would_help
from ._readers import Context, Marks, Reader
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
        models: Mapping[str, Sequence[Input]],
        columns: Mapping[str, str] | None = None,
    ) -> tuple[str, "ColumnPlan"]:
        """Do `match` for the first of some models that reads most of a table, and name it."""
        matcher, fitting, wrong_keys = Matcher(table, columns), dict[str, Matches](), []
        for name, inputs in models.items():
            try:
                matches = matcher.match(inputs)
            except UnknownKeyError as error:
                wrong_keys.append(error)
                continue
            is_optical = any(item.is_optical for item in inputs)
            if any(inputs[index].is_optical or not is_optical for index in matches.found):
                fitting[name] = matches
        if not fitting:
            raise wrong_keys[0] if len(wrong_keys) == len(models) else refusal(matcher, models)

        def rank(name: str) -> tuple[bool, int]:
            optical = [m for n, m in fitting[name].found.items() if models[name][n].is_optical]
            return not any(has_rival(matcher.names, match) for match in optical), len(optical)

        best = max(fitting, key=rank) if len(fitting) > 1 else next(iter(fitting))
        plan = _planned(matcher, tuple(models[best]), fitting.pop(best))
        for name, matches in fitting.items():
            others = {column_of(table, c) for m in matches.found.values() for c in m.columns}
            reason = f"the {best} model was used, and model={name} would read this"
            plan.left_out |= {column: reason for column in plan.left_out if column in others}
        return best, plan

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
        """Every column or element that is read, and whether it must hold numbers."""
        marks = {name: False for marks in self.marks for name, _ in marks.columns}
        read = {n: is_so for reader in self.readers.values() for n, is_so in reader.columns.items()}
        return read | marks | read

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
        """Return all that `from_json` needs to read the same numbers again."""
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


def _planned(matcher: Matcher, inputs: tuple[Input, ...], matches: Matches) -> ColumnPlan:
    """Make the readers of what was matched, and refuse what the values contradict."""
    names, table = matcher.names, matcher.names.table
    check_survey(names, matches.found.values())
    context = Context(names, Dust(matcher), inputs, matches)
    plan = ColumnPlan(inputs, context.make_readers(), Marks.make_all(context))
    plan.arrays_of = {n: column_of(table, n) for n in plan._is_numeric if n not in table.columns}
    explained = {*plan.columns, *(column_of(table, name) for name in context.left_out)}
    plan.left_out = context.left_out | unread_columns(matcher, inputs, explained)
    read = {index: match for index, match in matches.found.items() if index in plan.readers}
    plan.would_help = would_help(inputs, read)

    mapped = (plan.bands.get(index) for index, match in matches.mapped.items() if match.preset)
    check_fluxes(names, [band.column for band in mapped if isinstance(band, Flux)])
    some = slice(0, len(table), len(table) // CHECKED_ROWS + 1)
    values, readings = plan.block(plan.arrays(table), some).values, []
    for index, band in plan.bands.items():
        own = read[index].as_surveyed(inputs[index])
        magnitudes = values[index] - (own.vega_offset - inputs[index].vega_offset)
        readings.append(Reading(own, band.column, magnitudes, names.unit(band.column)))
    check_colours(readings)
    return plan
