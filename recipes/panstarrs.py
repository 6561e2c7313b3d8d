"""The Pan-STARRS model: SDSS's targets and its square degree, moved by the real pairs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from astrosheep._models.field.calibration import FieldCalibration

from astrosheep._models.field.fitting import fit_detector
from astrosheep._models.joint.estimator import JointEstimator
from astrosheep._models.model import Model
from astrosheep._models.ranges import enough_photometry
from astrosheep._models.sample import Sample
from astrosheep._schema.classes import GALAXY, QSO, STAR
from astrosheep.photometry._inputs import band_indices, band_magnitudes

from . import tables as sdss
from .assembly import at_prior, covering_ranges, fit_network, named_model
from .field import add_infrared, oversampling, wise_donors
from .field_sources import Weighted, evenly, joined, square_degree
from .panstarrs_pairs import INPUTS, KRON, MEAN_LIMITS, OPTICAL, PSF, WISE, I, Pairs, R, shown
from .tables import Tables, stacked
from .targets import PRIOR, labelled_targets

# Pan-STARRS saturates at the one, and the checks end at the other, in PSF magnitudes.
SAFE_R = (14.5, 21.5)
_ROWS = (330_000, 200_000, 270_000)  # Of each class; an offset in the logits undoes this mix.
_WITH_WISE, _SPURIOUS = 0.3, 0.02  # Shares of the field's rows.
_TARGET_COPIES = 5
# CFHT's morphology calls many compact sources points that SDSS's calls extended. Neither is the
# truth, so down to this i, such a source with no redshift counts as a star this often.
_CFHT_LIMIT, _CFHT_TRUST = 21.5, 0.9
# Sources too faint for SDSS: how many a square degree has, and the stars among their points.
_FAINT_DENSITY, _FAINT_STARS = 9000.0, 0.25
# Pan-STARRS reaches lower latitudes than SDSS, so its fields get more stars. With
# these odds, the training pairs agree with both of their morphologies by similar margins.
_ODDS = np.array([1, 1, 1.3])


def build(folder: Path) -> Model:
    """Train the model on the training tables in a folder."""
    tables = Tables(folder)
    sources = square_degree(tables)
    targets, field = targets_rows(tables), field_rows(tables, sources)
    return assembled(targets, sources, field, fit_targets(targets), fit_field(field))


def fit_targets(rows: Sample) -> JointEstimator:
    """Train the network for targets."""
    return fit_network(rows, epochs=55, validation=0.05)


def fit_field(rows: Sample) -> JointEstimator:
    """Train the network for fields."""
    return fit_network(rows, epochs=100, validation=0.05)


def targets_rows(tables: Tables) -> Sample:
    """Return copies of SDSS's labelled targets, each with the residuals of another pair."""
    rng = np.random.default_rng(3)
    moved = Pairs(tables).moved(stacked([labelled_targets(tables, rng)[1]] * _TARGET_COPIES), rng)[
        0
    ]
    rows = replace(moved, values=shown(moved.values, rng), prior=PRIOR)
    rows.values[WISE, rng.random(len(rows)) < 0.3] = np.nan
    return rows[enough_photometry(INPUTS, rows.values)]


def field_rows(tables: Tables, sources: Weighted) -> Sample:
    """Return rows in every layout, whose ``prior`` makes their probabilities those of the sky."""
    rng, pairs, wise = np.random.default_rng(4), Pairs(tables), wise_donors(tables)
    weights = sources.weights * oversampling(sources.sample.values[sdss.R])
    parts = []
    for code, count in enumerate(_ROWS):
        own = Weighted(sources.sample, weights)(sources.sample.classes == code)
        drawn = own.drawn(count, rng)
        add_infrared(drawn.values, code, wise, rng)
        moved, chosen = pairs.moved(drawn, rng)
        if code == GALAXY:
            doubted = ~pairs.extended[chosen] & (drawn.values[sdss.I] < _CFHT_LIMIT)
            doubted &= np.isnan(drawn.redshifts) & (rng.random(count) < _CFHT_TRUST)
            moved.classes[doubted] = STAR
        parts.append(evenly(moved, own.weights.sum()))
    parts.append(_too_faint_for_sdss(pairs, rng))

    pool = joined(parts)
    by_class = [pool(pool.sample.classes == code) for code in range(len(_ROWS))]
    rows = stacked([own.drawn(count, rng) for own, count in zip(by_class, _ROWS, strict=True)])
    values = shown(rows.values, rng)
    values[WISE, rng.random(len(rows)) > _WITH_WISE] = np.nan
    spurious = (rows.classes != QSO) & (rng.random(len(rows)) < _SPURIOUS)
    values[:, spurious] = _spurious(int(spurious.sum()), rng)
    rows = replace(rows, values=values, redshifts=np.where(spurious, np.nan, rows.redshifts))
    rows = rows[enough_photometry(INPUTS, values)]
    totals = np.array([own.weights.sum() for own in by_class]) * np.bincount(rows.classes) / _ROWS
    return replace(rows, prior=totals / totals.sum())


def _too_faint_for_sdss(pairs: Pairs, rng: np.random.Generator) -> Weighted:
    """Return the stacks' faintest real sources, which must not be taken for quasars."""
    rows = np.isnan(pairs.sdss[sdss.R]) & (pairs.real.values[I] > _CFHT_LIMIT)
    is_star = ~pairs.extended & (rng.random(len(rows)) < _FAINT_STARS)
    faint = replace(pairs.real, classes=np.where(is_star, STAR, GALAXY).astype(np.int8))[rows]
    return evenly(faint, _FAINT_DENSITY * float(oversampling(np.array(23.0))))


def _spurious(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return artefacts: unrelated magnitudes near the limit, in two or three bands."""
    values = np.full((len(INPUTS), count), np.nan)
    psf = MEAN_LIMITS - rng.exponential(0.9, count) + rng.normal(0, 0.5, (5, count))
    psf[rng.random((5, count)).argsort(axis=0) >= rng.choice([2, 2, 3], count)] = np.nan
    values[PSF], values[KRON] = psf, psf + rng.normal(0, 0.4, psf.shape)
    values[KRON, rng.random(count) < 0.3] = np.nan
    return values


def assembled(
    targets: Sample,
    sources: Weighted,
    field: Sample,
    for_targets: JointEstimator,
    for_field: JointEstimator,
) -> Model:
    """Return the two networks as one model, with its detector and its safe ranges."""
    rng, bands = np.random.default_rng(5), band_indices(INPUTS)
    mixed = at_prior(field, rng)
    r = band_magnitudes(bands, mixed.values)[R]
    as_on_sky = mixed[rng.random(len(mixed)) < 0.5 / oversampling(r)]
    optical = replace(targets, values=targets.values[OPTICAL])
    extended = as_on_sky.classes == GALAXY
    detector = fit_detector(INPUTS[OPTICAL], as_on_sky.values[OPTICAL], extended, optical, rng)

    usual = [[index] for index in range(PSF.stop)]  # Kron magnitudes alone give poor colours.
    safe = (rows[rows.values[R] < SAFE_R[1]] for rows in (mixed, field[field.classes == QSO]))
    field_ranges, ranges = covering_ranges(usual, *safe), covering_ranges(usual, targets)
    field_ranges.magnitudes[R] = SAFE_R
    ranges.magnitudes[R] = SAFE_R[0], SAFE_R[1] + 0.5
    densities = np.bincount(sources.sample.classes, sources.weights) * _ODDS
    settings = for_field.settings | {
        "prior": (field.prior * _ODDS / (field.prior @ _ODDS)).tolist()
    }
    for_field = JointEstimator(for_field.network, settings, for_field.reports)
    calibration = FieldCalibration(
        densities / densities.sum(), field_ranges, detector, estimator=for_field, is_modelled=True
    )
    return named_model("panstarrs", targets, field, ranges, for_targets, calibration)
