"""A class for each kind of input, which finds how to read one and then reads it from any rows.

A new kind is one more subclass of `Reader`. Magnitudes and fluxes are in `_bands`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ._cells import Rows, blank, cells_of, is_number
from ._checks import shape_columns
from ._extinction import Dust
from ._inputs import MORPHOLOGY, Input
from ._matching import Matches
from ._names import Names
from ._records import Record
from ._units import scale_to
from .surveys import SURVEYS
from .surveys._types import Codes


@dataclass
class Context:
    """What a reader is made from: a table's names and extinction, and a model's matches."""

    names: Names
    dust: Dust
    inputs: Sequence[Input]
    matches: Matches
    readers: dict[int, "Reader"] = field(default_factory=dict)  #: Those that are made so far.
    left_out: dict[str, str] = field(default_factory=dict)  #: Why a match is not read.

    def make_readers(self) -> dict[int, "Reader"]:
        """Make the reader of each input that the table has, with the bands first."""
        for index, item in sorted(enumerate(self.inputs), key=lambda pair: pair[1].kind == "extra"):
            kinds = (kind for kind in Reader.__subclasses__() if kind.reads(item))
            if reader := next(kinds, Extra).make(index, self):
                self.readers[index] = reader
        return self.readers


@dataclass(frozen=True)
class Reader(Record):
    """Makes one input from a row's own cells."""

    column: str

    @staticmethod
    def reads(item: Input) -> bool:
        """Whether an input is of this kind."""
        return False

    @classmethod
    def make(cls, index: int, context: Context) -> "Reader | None":
        """Return the reader of a model's input, or None if the table does not have it."""
        raise NotImplementedError

    @property
    def columns(self) -> dict[str, bool]:
        """The columns that are read, and whether each must hold numbers."""
        return {self.column: True} if self.column else {}

    def read(self, rows: Rows, out: np.ndarray) -> None:
        """Write the input, with NaN where it is missing."""
        raise NotImplementedError


@dataclass(frozen=True)
class Extra(Reader):
    """A column of no other kind, in the unit that it had in training."""

    scale: float = 1.0

    @classmethod
    def make(cls, index: int, context: Context) -> Reader | None:
        item, match = context.inputs[index], context.matches.found.get(index)
        if not match:
            return None
        unit = context.names.unit(column := context.names.one_of(match.columns, match.name))
        return cls(column, scale_to(item, column, unit) if unit and item.unit else 1.0)

    def read(self, rows: Rows, out: np.ndarray) -> None:
        values = rows.numbers(self.column)
        np.multiply(values, self.scale, out=out)
        blank(out, is_number(values))


@dataclass(frozen=True)
class Morphology(Reader):
    """1 for an extended source and 0 for a point source, by the first column with a verdict."""

    point: Codes
    extended: Codes
    others: tuple[str, ...] = ()

    @staticmethod
    def reads(item: Input) -> bool:
        return item.family == MORPHOLOGY

    @classmethod
    def make(cls, index: int, context: Context) -> Reader | None:
        match = context.matches.found.get(index)
        if not (match and match.preset and (shapes := match.preset.shapes)):
            return None
        columns = shape_columns(context.names, match.columns, shapes)
        return cls(columns[0], shapes.point, shapes.extended, columns[1:]) if columns else None

    @property
    def columns(self) -> dict[str, bool]:
        return dict.fromkeys([self.column, *self.others], False)

    def read(self, rows: Rows, out: np.ndarray) -> None:
        known = extended = np.zeros(len(out), bool)
        for column in self.columns:
            is_point, is_extended = rows.are(column, self.point), rows.are(column, self.extended)
            extended = extended | (is_extended & ~(known | is_point))
            if (known := known | is_point | is_extended).all():
                break
        out[:] = extended
        blank(out, known)


@dataclass(frozen=True)
class Aperture(Reader):
    """Which family gave the main magnitudes. It has no column, and is the same in every row."""

    value: float = 0.0

    @staticmethod
    def reads(item: Input) -> bool:
        return item.is_aperture

    @classmethod
    def make(cls, index: int, context: Context) -> Reader | None:
        return cls("", substitute.aperture) if (substitute := context.matches.substitute) else None

    def read(self, rows: Rows, out: np.ndarray) -> None:
        out[:] = self.value


@dataclass(frozen=True)
class Marks(Record):
    """Columns of quality marks that share their codes, each with its band's column, if any."""

    codes: Codes
    columns: tuple[tuple[str, str], ...]

    @classmethod
    def make_all(cls, context: Context) -> tuple["Marks", ...]:
        """Return the marks of the surveys and bands that are read."""
        wanted: dict[tuple[str, Codes], tuple[str, str]] = {}
        for index, reader in context.readers.items():
            if (match := context.matches.found.get(index)) and (preset := match.preset):
                wanted |= dict.fromkeys(SURVEYS[preset.survey].marks.items(), (reader.column, ""))
                for name, codes in preset.marks.items():
                    in_band = name.format(context.inputs[index].band)
                    wanted.setdefault((in_band, codes), (reader.column,) * 2)
        by_codes: dict[Codes, dict[str, str]] = {}
        for (name, codes), (beside, band) in wanted.items():
            for column in context.names.columns_named(name, beside):
                if cells_of(context.names.table[column])[0].ndim == 1:
                    by_codes.setdefault(codes, {})[column] = band
        return tuple(cls(codes, tuple(columns.items())) for codes, columns in by_codes.items())

    def read(self, rows: Rows) -> np.ndarray:
        """Return the rows that are marked as bad. The bands are read first."""
        marked = [rows.are(column, self.codes) for column, _ in self.columns]
        for bad, (_, band) in zip(marked, self.columns, strict=True):
            if band and bad.any():
                bad &= ~np.isnan(rows.bands[band].magnitudes)
        return np.logical_or.reduce(marked)


def columns_read(readers: Iterable[Reader], marks: Iterable[Marks]) -> dict[str, bool]:
    """Return every column or element that is read, and whether it must hold numbers."""
    read = {name: is_so for reader in readers for name, is_so in reader.columns.items()}
    return read | {name: read.get(name, False) for mark in marks for name, _ in mark.columns}
