"""The DECam model, for the Legacy Surveys, DES and DELVE."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from astrosheep._models.field.calibration import FieldCalibration

from astrosheep._models.field.fitting import fit_detector
from astrosheep._models.joint.estimator import JointEstimator
from astrosheep._models.model import Model
from astrosheep._models.ranges import enough_photometry
from astrosheep._models.sample import Sample
from astrosheep._schema.classes import GALAXY, QSO
from astrosheep.photometry._inputs import band_indices, band_magnitudes

from .assembly import at_prior, covering_ranges, fit_network, named_model
from .decam_field import field_sample
from .decam_layouts import DES, FAMILY, GRZ, INPUTS, PSF, WISE, R, shown
from .decam_sources import Sources, with_i_and_y
from .field import oversampling
from .field_sources import Weighted, square_degree
from .polishing import polished
from .tables import Tables, stacked
from .targets import labelled_targets

# DECam saturates near the one. SDSS's fields, which are the only check, end at the other.
SAFE_R = (15.0, 22.0)
# Copies of DESI's rows, which are too few to bear more, and of DES's.
_AS_MEASURED, _IN_OTHER_LAYOUTS, _DES_COPIES = 3, 4, 9
_SHARES, _JITTERS = (0.22, 0.66, 0.12), (1.3, 0, 1)  # Of DESI's, DES's and SDSS's, in polishing.
_HELD_OUT = 0.04  # The share of sources that no step trains on, which calibrate the network.


def build(folder: Path) -> Model:
    """Train the model on the training tables in a folder."""
    tables = Tables(folder)
    targets, (field, densities) = targets_rows(tables), field_rows(tables, square_degree(tables))
    return assembled(targets, densities, field, fit_targets(targets), fit_field(field))


def fit_targets(rows: Sample) -> JointEstimator:
    """Train the network for targets."""
    rough = fit_network(rows, epochs=70, validation=_HELD_OUT)
    return polished(rough, *rows.split(_HELD_OUT, 0), _SHARES, _JITTERS, steps=9000)


def fit_field(rows: Sample) -> JointEstimator:
    """Train the network for fields."""
    return fit_network(rows, epochs=65, validation=0.05)


def targets_rows(tables: Tables) -> Sample:
    """Return DESI's rows, as they are and in other layouts, then DES's, then SDSS's moved.

    Each survey is an origin of its own, so DES's table of galaxies teaches redshifts alone.
    """
    rng, sources = np.random.default_rng(6), Sources(tables)
    spectra = labelled_targets(tables, rng)[1]
    moved = sources.from_sdss(spectra[(spectra.origins == 0) | (spectra.classes == QSO)])
    known = stacked([sources.des, moved[moved.classes != GALAXY]])
    desi = stacked([sources.bare_desi] * _IN_OTHER_LAYOUTS)
    parts = [
        stacked([sources.desi] * _AS_MEASURED + [_in_layouts(with_i_and_y(desi, known, rng), rng)]),
        stacked([sources.des] * _DES_COPIES),
        _in_layouts(sources.with_wise(moved[moved.origins == 0], rng), rng),
    ]
    rows = stacked([replace(p, origins=np.full(len(p), n, np.int16)) for n, p in enumerate(parts)])
    return replace(rows, prior=sources.desi.mixes[0])[enough_photometry(INPUTS, rows.values)]


def _in_layouts(bare: Sample, rng: np.random.Generator) -> Sample:
    values = shown(bare.values, rng.random(len(bare)) < 0.65, rng)
    # Where DES's own galaxies give the redshifts, others that were chosen differently must not.
    as_des = (values[FAMILY] == DES) & np.isnan(values[WISE.start]) & (bare.classes == GALAXY)
    return replace(bare, values=values, redshifts=np.where(as_des, np.nan, bare.redshifts))


def field_rows(tables: Tables, sources: Weighted) -> tuple[Sample, np.ndarray]:
    """Return the training rows for fields, and each class's number in a square degree."""
    return field_sample(tables, Sources(tables), sources, np.random.default_rng(7))


def assembled(
    targets: Sample,
    densities: np.ndarray,
    field: Sample,
    for_targets: JointEstimator,
    for_field: JointEstimator,
) -> Model:
    """Return the two networks as one model, with its detector and its safe ranges."""
    rng, bands = np.random.default_rng(8), band_indices(INPUTS)
    mixed, real = at_prior(field, rng), targets[targets.origins < 2]
    real = real[real.balanced_rows()]
    # The bright rows stay somewhat oversampled, so that a field of any depth is like this one.
    sky = mixed[rng.random(len(mixed)) < 0.3 / oversampling(mixed.values[R])]
    detector = fit_detector(INPUTS, _grz(sky).values, sky.classes == GALAXY, _grz(real), rng)

    usual = [bands[band] for band in GRZ]
    quasars = field[field.classes == QSO]
    safe = (s[band_magnitudes(bands, s.values)[R] < SAFE_R[1]] for s in (mixed, quasars))
    field_ranges = covering_ranges(usual, *safe)
    field_ranges.magnitudes[R] = SAFE_R
    field_ranges.magnitudes[PSF.start + R] = SAFE_R[0], SAFE_R[1] + 0.7  # For psf magnitudes alone.
    calibration = FieldCalibration(
        densities / densities.sum(), field_ranges, detector, estimator=for_field, is_modelled=True
    )
    ranges = covering_ranges(usual, *(targets[targets.origins == n] for n in range(3)))
    return named_model("decam", targets, field, ranges, for_targets, calibration)


def _grz(sample: Sample) -> Sample:
    """Return total magnitudes in the bands that every survey has, which mark no population."""
    values = np.full_like(sample.values, np.nan)
    values[GRZ] = sample.values[GRZ]
    return replace(sample, values=values)
