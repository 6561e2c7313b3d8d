"""Choose whether a catalogue is a field or a spectroscopic sample."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from astropy.table import Table

from .._models.model import Model
from .._schema.population import FIELD, TARGETS
from .._schema.result import recorded_population
from ..catalog._sampling import RowSample
from ..photometry._inputs import band_indices, band_magnitudes
from .spectra import has_spectra, spectrum_columns


class Sampled(Protocol):
    """What deciding needs of a catalogue, which a `Catalogue` and Dask's partitions both give."""

    @property
    def head(self) -> Table:
        """The first rows, with the metadata."""

    def sample(self) -> RowSample:
        """Return rows from all through it. That may cost a reading, so it is asked for last."""


def choose_population(
    catalogue: Sampled, model: Model, prefix: str, photometry: Callable[[], np.ndarray]
) -> tuple[str, str]:
    """Return a catalogue's population and the reason, given a way to read its sample."""
    if TARGETS not in model.populations:
        return FIELD, "the model is for fields only"
    if recorded := recorded_population(catalogue.head, prefix):
        return recorded, "as the table's metadata records"
    if not is_labelled(catalogue):
        return FIELD, "fewer than nine rows in ten have a spectrum"
    bands = band_indices(model.inputs)
    if model.detector and model.detector.shows_field(band_magnitudes(bands, photometry())):
        return FIELD, "the table has spectra, but the magnitudes and colours of a field"
    return TARGETS, "at least nine rows in ten have a spectrum"


def is_labelled(catalogue: Sampled) -> bool:
    """Return whether a catalogue has its spectra. Only one with such columns is sampled."""
    marks = spectrum_columns(catalogue.head)
    return bool(marks) and has_spectra(catalogue.sample().table, marks)
