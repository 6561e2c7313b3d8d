"""The SDSS model's training rows for spectroscopic targets."""

from dataclasses import replace

import numpy as np

from astrosheep._models.sample import Sample

from . import donors, layouts
from .tables import INFRARED, MAIN, Tables, stacked

PRIOR = np.array([0.6, 0.19, 0.21])  # The mix of SDSS's spectra.
_AS_MEASURED = 3  # Copies of each row as it is, for one in another layout.


def labelled_targets(tables: Tables, rng: np.random.Generator) -> tuple[Sample, Sample]:
    """Return the two labelled tables as they are, and their complete rows with psf magnitudes."""
    wise, ugriz = tables.sample("sdss_wise"), tables.sample("sdss_ugriz")
    labelled = stacked([wise, replace(ugriz, origins=ugriz.origins + 1)])
    full = labelled[np.isfinite(labelled.values[MAIN]).all(axis=0)]
    residuals = tables.sample("panstarrs_sdss_pairs").values
    for code in range(len(PRIOR)):
        # The shape comes from a target of the same class, and u and z from a field source.
        rows, shapes = full.classes == code, wise.values[:, wise.classes == code]
        values = donors.with_shape(full.values[:, rows], shapes, rng)
        full.values[:, rows] = donors.with_psf(values, residuals, rng)
    return labelled, full


def targets_sample(tables: Tables, rng: np.random.Generator) -> Sample:
    """Return the two labelled tables as they are, and again in the layouts that neither has."""
    labelled, full = labelled_targets(tables, rng)
    main = rng.choice(5, len(full), p=[0.35, 0.1, 0.3, 0.2, 0.05])
    psf = rng.choice([layouts.NO_PSF, layouts.PSF_ALL], len(full), p=[0.3, 0.7])
    shown = layouts.Layouts(tables)(full.values, main, psf, rng)
    shown[INFRARED, rng.random(len(full)) < 0.4] = np.nan
    return replace(stacked([labelled] * _AS_MEASURED + [replace(full, values=shown)]), prior=PRIOR)
