"""The bands that a classified table has, as clean magnitudes."""

from dataclasses import dataclass, replace

import numpy as np
from astropy.table import Table

from .._schema.provenance import Provenance
from .._schema.result import Result
from ..catalog._columns import column_name, column_of, find_name, list_names
from ..photometry import PRESETS, ColumnPlan, Input, choose_inputs
from ..photometry._inputs import main_indices, reference_index, survey_inputs

_PRESET_INPUTS = {item.name: item for p in PRESETS for item in survey_inputs(p.survey, p.family)}


@dataclass(frozen=True)
class Band:
    """One magnitude, read as a model reads it: corrected for dust, with NaN if not measured."""

    input: Input
    label: str
    reader: ColumnPlan

    def read(self, table: Table) -> np.ndarray:
        """Return the magnitude of each row."""
        return self.reader.read(table)[0]


class Bands:
    """The magnitudes that the presets know, and those that the metadata says a model read.

    Attributes
    ----------
    reader : `~astrosheep.photometry.ColumnPlan`
        Reads them all.
    main : list of Band
        Each band's main magnitude, from blue to red.
    reference : Band
        The one that has a safe range, or else the one nearest to the r band.
    safe_range : tuple or None
        The range of the reference magnitude that training covered.
    """

    def __init__(self, table: Table, prefix: str = "") -> None:
        self._table, made = table, Result(table, prefix).provenance
        found = _inputs(table, made)
        if not found:
            raise ValueError(
                f"The table has no magnitudes that astrosheep knows: {list_names(table.colnames)}."
            )
        readable = _reader(table, found).found
        inputs = [item for index, item in enumerate(found) if index in readable]
        self.reader = _reader(table, inputs)
        self.main = [self._band(inputs[index], main=True) for index in main_indices(inputs)]
        self.reference = self.main[reference_index([band.input for band in self.main]) or 0]
        self.safe_range = None
        if made.safe_range and made.safe_range[0] in [item.name for item in inputs]:
            self.reference, self.safe_range = self[made.safe_range[0]], made.safe_range[1:]

    def __getitem__(self, name: str) -> Band:
        """Return a band by its own name, such as "r" or "W1", or by that of its column."""
        by_name = {band.label: band for band in self.main}
        for item in self.reader.inputs:
            if name.lower() in (item.name.lower(), item.column.lower()):
                main = next((band for band in self.main if band.input == item), None)
                return main or self._band(item, main=False)
        if found := find_name(by_name, name):
            return by_name[found]
        raise ValueError(f"The table has no band {name!r}; it has {list_names(by_name)}.")

    def near(self, microns: float) -> Band | None:
        """Return the band at a wavelength, if there is one."""
        return next((b for b in self.main if abs(b.input.wavelength / microns - 1) < 0.1), None)

    def _band(self, item: Input, *, main: bool) -> Band:
        name = item.band if item.is_optical else item.band.capitalize()
        return Band(item, (main and name) or item.column, _reader(self._table, [item]))


def _reader(table: Table, inputs: list[Input]) -> ColumnPlan:
    return ColumnPlan.match(table, inputs, {item.name: item.column for item in inputs})


def _inputs(table: Table, made: Provenance) -> list[Input]:
    """Return the inputs that are bands, each with its column in this table."""
    fluxes, extras = made.softenings, made.extras
    inputs, known = {}, {item.column: item for item in choose_inputs(table)}
    for name, recorded in made.inputs.items():
        if name in extras or not find_name(table.colnames, column_of(table, recorded) or recorded):
            continue
        column = column_name(table, recorded)
        if name in fluxes:
            item = replace(choose_inputs(table, fluxes=[column])[0], softening=float(fluxes[name]))
        else:
            item = _PRESET_INPUTS.get(name) or Input(name, unit="nanomaggy")
            if column in known and known[column].survey != item.survey:
                item = known[column]  # One input of the DECam model takes several surveys' columns.
        inputs[name] = replace(item, name=name, column=column)
    taken = {item.column for item in inputs.values()}
    others = [i for i in known.values() if i.name not in inputs and i.column not in taken]
    return [item for item in [*inputs.values(), *others] if item.kind != "extra"]
