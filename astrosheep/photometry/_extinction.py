"""Galactic extinction: where a table gives it, and whether it has been taken out already."""

from dataclasses import dataclass, replace

import numpy as np
from astropy.table import Table

from .._keys import Key
from ..catalog._columns import find_meta
from ._cells import Rows, is_text
from ._inputs import Input
from ._matching import Matcher
from ._names import Names
from ._records import Record
from ._units import POGSON, magnitude_scale
from .surveys import CORRECTED_TABLES, REDDENING_NAMES, SURVEYS
from .surveys._types import ExtinctionColumn

# This column says for each row what Key.DEREDDENED does, and survives formats with no metadata.
MARK_COLUMN = "dereddened"
# Beyond these, or below 0, a value marks missing data: 9.99 is one such marker.
_MAX_REDDENING, _MAX_EXTINCTION = 9.9, 90.0


@dataclass(frozen=True)
class Extinction(Record):
    """A band's extinction in magnitudes, which is 0 in a row where it is not known."""

    column: str  #: What it is in proportion to; empty for E(B-V) from a dust map.
    factor: float = 1.0
    largest: float = _MAX_EXTINCTION  #: A value of this or more is a marker.
    mark: str = ""  #: A column that is 1 in rows that are corrected already.
    minus: str = ""  #: A column to subtract from the first.
    is_transmission: bool = False  #: Whether the column is the share of the light that arrives.

    @property
    def columns(self) -> list[str]:
        """The columns that are read."""
        return [name for name in (self.column, self.minus, self.mark) if name]

    def read(self, rows: Rows) -> np.ndarray | None:
        """Return the extinction in some rows, or None if it needs a dust map and has none."""
        key = self.column, self.minus, self.largest
        if key not in rows.kept:  # All bands share one E(B-V).
            rows.kept[key] = self._known(rows) if self.column or rows.ebv is not None else None
        known = rows.kept[key]
        return known if known is None or self.factor == 1 else known * np.float32(self.factor)

    def _known(self, rows: Rows) -> np.ndarray:
        values = rows.numbers(self.column) if self.column else np.asarray(rows.ebv, np.float32)
        if self.is_transmission:
            values = -POGSON * np.log(values)
        known = (values >= 0) & (values < self.largest)
        if self.minus:
            known &= np.abs(rows.numbers(self.minus)) < self.largest
            values = values - rows.numbers(self.minus)
        if self.mark:
            known &= rows.numbers(self.mark) != 1
        return values if known.all() else np.where(known, values, np.float32(0))


class Dust:
    """What a table says about extinction.

    Its ``reddening`` is E(B-V), from a column of that or else from one band's extinction.
    """

    def __init__(self, matcher: Matcher) -> None:
        self._matcher, names = matcher, matcher.names
        self.is_applied = bool(find_meta(names.table, Key.DEREDDENED))
        self._mark = _mark_column(names)
        self._by_band: dict[tuple[str, str], Extinction] = {}
        self.reddening = own = None if self.is_applied else self._own_reddening()
        for survey in () if self.is_applied else SURVEYS.values():
            for source in survey.extinction:
                if source.is_transmission and own:  # Made from it, and costs a logarithm.
                    continue
                for band, constants in survey.presets[0].filters.items():
                    if (survey.name, band) in self._by_band:
                        continue
                    if found := self._in_band(survey.name, source, band):
                        self._by_band[survey.name, band] = found
                        if not self.reddening and constants.extinction:
                            self.reddening = _scaled(found, 1 / constants.extinction)
        self.is_applied |= not self.reddening and bool(names.present(CORRECTED_TABLES))

    @property
    def is_known(self) -> bool:
        """Whether the table is corrected already, or says how to correct any band."""
        return bool(self.is_applied or self.reddening or self._mark)

    def in_band(self, item: Input) -> Extinction | None:
        """Return the extinction in a column that is not corrected by its name."""
        if found := self._by_band.get((item.survey, item.band)):
            return found
        if self.is_applied or not item.extinction:
            return None
        return _scaled(self.reddening or Extinction("", mark=self._mark), item.extinction)

    def _own_reddening(self) -> Extinction | None:
        names = self._matcher.names
        column, factor = names.find(REDDENING_NAMES), 1.0
        for name, scale in (pair for s in SURVEYS.values() for pair in s.reddening.items()):
            if not column:
                column, factor = names.find([name]), scale
        if not column:
            return None
        scale = self._to_magnitudes(column) or 1.0
        return Extinction(column, scale * factor, _MAX_REDDENING / scale, self._mark)

    def _in_band(self, survey: str, source: ExtinctionColumn, band: str) -> Extinction | None:
        names, name = self._matcher.names, source.name.format(band)
        if source.minus and not names.columns_named(source.minus.format(band)):
            return None
        if not (column := names.find([name])):
            return None
        if source.needs_band and all(p.survey != survey for p in self._matcher.recognised):
            return None
        if not (scale := self._to_magnitudes(column)):
            return None
        minus = names.find([source.minus.format(band)]) if source.minus else None
        return Extinction(
            column, scale, _MAX_EXTINCTION / scale, self._mark, minus or "", source.is_transmission
        )

    def _to_magnitudes(self, column: str) -> float | None:
        return magnitude_scale(self._matcher.names.unit(column))


def is_dereddened(table: Table) -> bool:
    """Whether `deredden` made a table, or its metadata says that it is corrected."""
    mark = _mark_column(names := Names(table))
    return bool(find_meta(table, Key.DEREDDENED) or (mark and (names.values(mark) == 1).any()))


def has_extinction(table: Table) -> bool:
    """Whether a table is not corrected, and says how to correct it."""
    return not is_dereddened(table) and Dust(Matcher(table)).reddening is not None


def _mark_column(names: Names) -> str:
    column = names.find([MARK_COLUMN])
    return column if column and not is_text(names.table[column]) else ""


def _scaled(extinction: Extinction, factor: float) -> Extinction:
    return replace(extinction, factor=round(extinction.factor * factor, 9))
