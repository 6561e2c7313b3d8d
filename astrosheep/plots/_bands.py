"""The bands that a classified table has, as clean magnitudes."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from astropy.table import Table

from .._models.model import as_model
from .._results.band_names import band_label
from .._schema.provenance import Provenance
from .._schema.result import Result
from ..catalog._columns import find_name, list_names
from ..photometry import ColumnPlan, Input, choose_inputs
from ..photometry._inputs import main_indices, reference_index


@dataclass(frozen=True)
class Band:
    """One magnitude, read as a model reads it: corrected for dust, with NaN if not measured."""

    input: Input
    label: str
    plan: ColumnPlan

    def read(self, table: Table, ebv: np.ndarray | None = None) -> np.ndarray:
        """Return the magnitude of each row, given any E(B-V) from the dust map."""
        return self.plan.read(table, ebv)[0]


class Bands:
    """The magnitudes that the model read, and any others that the presets know.

    Attributes
    ----------
    every : list of Band
        All of them, labelled by column.
    main : list of Band
        Each band's main magnitude, from blue to red, labelled by band.
    reference : Band
        The one that has a safe range, or else the one nearest to the r band.
    safe_range : tuple or None
        The range of the reference magnitude that training covered.
    """

    def __init__(self, table: Table, prefix: str = "") -> None:
        made, by_column = Result(table, prefix).provenance, dict[str, Band]()
        for plan in _plans(table, made):
            for index, column in plan.found.items():
                band = Band(replace(plan.inputs[index], column=column), column, plan.only([index]))
                if band.input.kind != "extra" and set(band.plan.columns) <= set(table.colnames):
                    by_column.setdefault(column, band)
        if not by_column:
            raise ValueError(
                f"The table has no magnitudes that astrosheep knows: {list_names(table.colnames)}."
            )
        self.every = list(by_column.values())
        main, by_label = main_indices([band.input for band in self.every]), dict[str, Band]()
        for index in sorted(main):  # Of two surveys' r bands, the model's comes first.
            label = band_label(self.every[index].input)
            by_label.setdefault(label, replace(self.every[index], label=label))
        self.main = sorted(by_label.values(), key=lambda band: band.input.wavelength or np.inf)
        self.reference = self.main[reference_index([band.input for band in self.main]) or 0]
        self.safe_range = None
        if made.safe_range and made.safe_range[0] in [band.input.name for band in self.every]:
            self.reference, self.safe_range = self[made.safe_range[0]], made.safe_range[1:]

    def __getitem__(self, name: str) -> Band:
        """Return a band by its own name, such as "r" or "W1", or by that of its column."""
        for band in *self.main, *self.every:
            if name.lower() in (band.input.name.lower(), band.input.column.lower()):
                return band
        by_label = {band.label: band for band in self.main}
        if found := find_name(by_label, name):
            return by_label[found]
        raise ValueError(f"The table has no band {name!r}; it has {list_names(by_label)}.")

    def near(self, microns: float) -> Band | None:
        """Return the band at a wavelength, if there is one."""
        return next((b for b in self.main if abs(b.input.wavelength / microns - 1) < 0.1), None)


def _plans(table: Table, made: Provenance) -> Iterator[ColumnPlan]:
    """Yield the plan that `classify` followed, if it is known, and then the presets' own."""
    with contextlib.suppress(ValueError):  # An old result may have lost columns since.
        if made.column_plan:
            yield ColumnPlan.from_json(made.column_plan)
        elif made.model_name:
            inputs = as_model(made.model_name).inputs
            named = {i.name: made.inputs[i.name] for i in inputs if i.name in made.inputs}
            yield ColumnPlan.match(table, inputs, named)
    with contextlib.suppress(ValueError):
        if inputs := choose_inputs(table):
            yield ColumnPlan.match(table, inputs, {item.name: item.column for item in inputs})
