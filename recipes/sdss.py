"""The SDSS model: one network for targets, one for fields, and a detector that chooses."""

from pathlib import Path

import numpy as np
from astrosheep._models.field.calibration import FieldCalibration

from astrosheep._models.field.fitting import fit_detector
from astrosheep._models.joint.estimator import JointEstimator
from astrosheep._models.model import Model
from astrosheep._models.ranges import SafeRanges
from astrosheep._models.sample import Sample
from astrosheep._schema.classes import GALAXY, QSO
from astrosheep.photometry._inputs import band_indices, band_magnitudes

from .assembly import covering_ranges, fit_network, named_model
from .field import field_sample, oversampling
from .field_sources import Weighted, labelled_field, odds_by_shape, real_field
from .tables import EXTENDED, INPUTS, MAIN, PSF, R, Tables, stacked
from .targets import targets_sample

# SDSS saturates at the one, and beyond the other its types and its quasar counts are unchecked.
SAFE_R = (14.0, 22.0)


def build(folder: Path) -> Model:
    """Train the model on the training tables in a folder."""
    tables = Tables(folder)
    targets, (sources, field) = targets_rows(tables), field_rows(tables)
    networks = (
        fit_network(targets, teachers=12, epochs=1800),
        fit_network(field, teachers=5, epochs=500),
    )
    return assembled(tables, targets, sources, field, *networks)


def targets_rows(tables: Tables) -> Sample:
    """Return the training rows for targets."""
    return targets_sample(tables, np.random.default_rng(0))


def field_rows(tables: Tables) -> tuple[Weighted, Sample]:
    """Return a square degree's labelled sources, and the training rows that are drawn from them."""
    rng = np.random.default_rng(1)
    field = real_field(tables, rng)
    sources = labelled_field(tables, field, rng, odds_by_shape(field.sample.values))
    return sources, field_sample(tables, sources, rng)


def assembled(
    tables: Tables,
    targets: Sample,
    sources: Weighted,
    field: Sample,
    for_targets: JointEstimator,
    for_field: JointEstimator,
) -> Model:
    """Return the two networks as one model, with its detector and its safe ranges."""
    rng = np.random.default_rng(2)
    densities = np.bincount(sources.sample.classes, sources.weights)
    r = band_magnitudes(band_indices(INPUTS), field.values)[R]
    chances = (field.prior / field.mixes[0])[field.classes]
    as_on_sky = field[rng.random(len(field)) < chances / chances.max() * 0.3 / oversampling(r)]
    # Where the type is hidden, the class says nearly the same.
    types = as_on_sky.values[EXTENDED]
    extended = np.where(np.isnan(types), as_on_sky.classes == GALAXY, types == 1)
    others = [tables.sample(name) for name in ("sdss_psf_model", "sdss_red_targets")]
    detector = fit_detector(INPUTS, as_on_sky.values, extended, stacked([targets, *others]), rng)

    safe = field[(r < SAFE_R[1]) & (rng.random(len(field)) < chances / chances.max())]
    field_ranges = _ranges(safe, field[(field.classes == QSO) & (r < SAFE_R[1])])
    field_ranges.magnitudes[R] = SAFE_R
    field_ranges.magnitudes[PSF.start + R] = SAFE_R[0], SAFE_R[1] + 0.7  # For psf magnitudes alone.
    calibration = FieldCalibration(
        densities / densities.sum(), field_ranges, detector, estimator=for_field
    )
    return named_model("sdss", targets, field, _ranges(targets), for_targets, calibration)


def _ranges(*samples: Sample) -> SafeRanges:
    """Return ranges that cover each sample. Any family of magnitudes gives an optical band."""
    return covering_ranges(band_indices(INPUTS)[MAIN], *samples)
