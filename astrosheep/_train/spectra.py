"""Make a training table for an unlabelled catalogue, from the public spectra of its sources."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from astropy.table import Table

from .._models.devices import choose_device
from .._models.field.counts import count_magnitudes
from .._models.model import ModelLike
from .._models.ranges import enough_photometry
from .._runtime import require
from .._schema.classes import CLASSES, class_codes
from .._schema.terms import checked_terms
from ..archives import spectra
from ..catalog._columns import find_name
from ..catalog._values import as_floats, as_text
from ..photometry._inputs import Input
from ..photometry._plan import ColumnPlan
from ..sky._positions import positions
from .samples import usable_inputs
from .training import checked_method, field_area, starting_model

# A model that lacked a class would give all such sources of a field to the other two.
MIN_MATCHES, MIN_MATCHES_OF_A_CLASS = 100, 10
_OWN_SUFFIX = "_catalogue"


def check_field(
    catalogue: Table,
    *,
    method: str,
    start: ModelLike,
    area: float | None,
    holdout: float | None,
    seed: int,
    device: str,
    ignore: Iterable[str] = (),
    **options: Any,
) -> tuple[Input, ...]:
    """Return what a model of a catalogue will read, or raise now what would waste a download.

    The keywords are those of `train`.
    """
    named = {kind: options.pop(kind, None) for kind in ("magnitudes", "fluxes", "extra")}
    checked_method(method, options, seed, holdout)
    checked_terms(ignore)
    base = starting_model(start, method, named)
    inputs = base.inputs if base else usable_inputs([catalogue], **named)
    if count_magnitudes(inputs, ColumnPlan.match(catalogue, inputs).read(catalogue[:1])) is None:
        raise ValueError(
            "Calibrating to a field needs magnitudes, or fluxes with a unit. Name some with "
            "--magnitudes, or set the fluxes' unit."
        )
    positions(catalogue)
    field_area(catalogue, area)
    require("train", "torch")
    choose_device(device, gpu_pays=False)
    return inputs


def spectroscopic_labels(
    catalogue: Table, inputs: Sequence[Input], radius: Any, **query: Any
) -> Table:
    """Return the rows that have photometry and a spectrum, each spectrum once, with its labels.

    ``query`` has the keywords of `astrosheep.archives.spectra`. A column of the catalogue that
    has the name of one of the labels' is kept under that name with "_catalogue" added.
    """
    values = ColumnPlan.match(catalogue, inputs).read(catalogue)
    usable = np.flatnonzero(enough_photometry(inputs, values))
    ra, dec = positions(catalogue)
    found = spectra(Table({"ra": ra[usable], "dec": dec[usable]}), radius, **query)
    # Rows that shared a spectrum could fall on both sides of a split, so the nearest keeps it.
    matched = np.flatnonzero(found["spectra_matched"])
    matched = matched[np.argsort(as_floats(found["separation"])[matched], kind="stable")]
    names = np.strings.add(
        *(as_text(found[n])[matched] for n in ("spectrum_survey", "spectrum_id"))
    )
    kept = np.sort(matched[np.unique(names, return_index=True)[1]])

    labelled, labels = catalogue[usable[kept]], found[kept]
    labels.remove_columns(["ra", "dec", "spectra_matched"])
    for column in labels.itercols():
        while own := find_name(labelled.colnames, column.name):
            labelled.rename_column(own, own + _OWN_SUFFIX)
        labelled[column.name] = column
    labelled.meta.update(labels.meta)
    return labelled


def labels_text(labelled: Table) -> str:
    """Return how many spectra a labelled table has, in all and of each class."""
    each = ", ".join(f"{n:,} {name}" for name, n in zip(CLASSES, _counts(labelled), strict=True))
    return f"{len(labelled):,} spectra ({each})"


def check_labels(labelled: Table, radius: Any) -> None:
    """Raise unless there are enough labels for a model of a field."""
    if len(labelled) < MIN_MATCHES or _counts(labelled).min() < MIN_MATCHES_OF_A_CLASS:
        raise ValueError(
            f"Too few matches to train on: {labels_text(labelled)} lie within {radius} of a row "
            f"with photometry. A model needs {MIN_MATCHES}, and {MIN_MATCHES_OF_A_CLASS} of each "
            "class. Give more sky where SDSS or DESI observed, or check the positions and --radius."
        )


def _counts(labelled: Table) -> np.ndarray:
    return np.bincount(class_codes(labelled["class"]), minlength=len(CLASSES))
