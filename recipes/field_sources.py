"""A square degree of SDSS as labelled sources, each weighted by how many it stands for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from astrosheep._models.field.counts import GRID
from astrosheep._models.field.dimming import dimmed, draw_quasars
from astrosheep._models.field.fitting import draw, log_density_ratio, not_quasar_share
from astrosheep._models.sample import Sample
from astrosheep._schema.classes import GALAXY, QSO, STAR

from . import deep_galaxies as deep
from . import donors
from .tables import EXTENDED, INFRARED, INPUTS, MAIN, PSF, G, I, R, Tables, stacked

# The fields, with a weight on each. Low latitudes count double, since so little of them is here.
FIELDS = {"egs": 1, "willman1": 1, "frames": 1, "low_latitude": 2}
_POINTS_COMPLETE = 21.5  # The table of point sources is complete to this r.
# The chance that a source is a star, by r and by SDSS's type, as the Stripe 82 coadd has it.
_R_NODES = [20.0, 21.0, 21.75, 22.25, 23.0]
_STAR_IF_POINT = [0.995, 0.94, 0.8, 0.55, 0.4]
_STAR_IF_EXTENDED = [0.003, 0.015, 0.08, 0.15, 0.2]
_SHAPE_SLOPE = 20.0  # In log-odds for each magnitude of psf - model.
_HALF_DETECTED, _DETECTION_WIDTH = 22.45, 0.2  # In r, for point sources.
_LABELLED_STARS, _LABELLED_GALAXIES = 30.0, 10.0  # Added to a square degree, for the rare kinds.
_DIMMED_STARS, _WITH_REDSHIFTS = 0.3, 0.5  # The shares of stars and galaxies that are made.
_BINS = np.r_[13, np.arange(16, 23.1, 0.25)]
_OPTICAL = slice(0, PSF.stop)


class Weighted(NamedTuple):
    """Sources, and how many each stands for in a square degree."""

    sample: Sample
    weights: np.ndarray

    def __call__(self, rows: np.ndarray) -> "Weighted":
        """Return some of the sources."""
        return Weighted(self.sample[rows], self.weights[rows])

    def drawn(self, count: int, rng: np.random.Generator) -> Sample:
        """Return sources drawn by their weights."""
        return self.sample[draw(np.arange(len(self.weights))[None], self.weights, count, rng)[0]]


def joined(parts: Sequence[Weighted]) -> Weighted:
    """Return several sets of sources together."""
    return Weighted(stacked([p.sample for p in parts]), np.concatenate([p.weights for p in parts]))


def evenly(sample: Sample, density: float) -> Weighted:
    """Return sources that together stand for some in a square degree."""
    return Weighted(sample, np.full(len(sample), density / len(sample)))


def real_field(tables: Tables, rng: np.random.Generator) -> Weighted:
    """Return the training fields as one, with no labels, and with a type and psf magnitudes."""
    fields = {name: _complete(tables.sample(name)) for name in FIELDS}
    area = sum(tables.table(name).meta["AREA"] * weight for name, weight in FIELDS.items())
    pairs, points = (_complete(tables.sample(n)) for n in ("panstarrs_sdss_pairs", "point_sources"))
    points = points[points.values[R] < _POINTS_COMPLETE]

    def bright(sample: Sample) -> int:
        return int(np.count_nonzero((sample.values[R] > 19) & (sample.values[R] < 21)))

    # The pairs come with no area, so their count of sources gives one.
    area *= 1 + bright(pairs) / sum(bright(fields[name]) * w for name, w in FIELDS.items())
    sample = stacked([*fields.values(), pairs, points])
    weights = np.repeat([*FIELDS.values(), 1, 1], list(map(len, [*fields.values(), pairs, points])))
    values = sample.values
    by_shape = donors.concentration(values) > donors.POINT_LIMIT
    values[EXTENDED] = np.where(np.isnan(values[EXTENDED]), by_shape, values[EXTENDED])
    for extended in (0, 1):
        rows = values[EXTENDED] == extended
        values[:, rows] = donors.with_shape(values[:, rows], values[:, rows], rng)
    more_area = tables.table("point_sources").meta["AREA"]
    covered = area + more_area * ((values[EXTENDED] == 0) & (values[R] < _POINTS_COMPLETE))
    return Weighted(
        replace(sample, values=donors.with_psf(values, pairs.values, rng)), weights / covered
    )


def labelled_field(
    tables: Tables,
    field: Weighted,
    rng: np.random.Generator,
    star_log_odds: np.ndarray | float = 0.0,
) -> Weighted:
    """Return the field's own galaxies and stars, others with spectra, and the sky's quasars.

    ``star_log_odds`` is what is known of each field source beyond its type and its colours.
    """
    spectra = stacked(
        [_complete(tables.sample(n)) for n in ("sdss_wise", "sdss_ugriz", "sdss_psf_model")]
    )
    by_type = _labelled_by_type(field, star_log_odds)
    stars, galaxies = (
        by_type(by_type.sample.classes == c).drawn(60_000, rng) for c in (STAR, GALAXY)
    )
    quasars = _quasars(spectra[spectra.classes == QSO], stars.values, rng)
    left = not_quasar_share(
        INPUTS[_OPTICAL],
        field.sample.values[_OPTICAL],
        field.weights,
        quasars.drawn(40_000, rng).values[_OPTICAL],
        quasars.weights.sum(),
        rng,
    )
    field = Weighted(field.sample, field.weights * left)
    with_redshifts = _galaxies_with_redshifts(tables, spectra, galaxies, rng)
    faint_stars = _dimmed_stars(field, stars.values, rng)
    by_colour = _star_log_odds(field, faint_stars, with_redshifts, rng)
    real = _labelled_by_type(field, star_log_odds + by_colour)

    parts = [quasars]
    for code, made, share, density in [
        (STAR, faint_stars, _DIMMED_STARS, _LABELLED_STARS),
        (GALAXY, with_redshifts, _WITH_REDSHIFTS, _LABELLED_GALAXIES),
    ]:
        own = real(real.sample.classes == code)
        # Bright galaxies have plenty of spectra; the faintest sources are mostly not real.
        shares = np.interp(
            _BINS[1:], [17, 19, 22.5, 23.1], [0.85 if code == GALAXY else 0, share, share, 0]
        )
        made = _with_counts(made, shares * _counts(own))
        replaced = np.r_[0, _counts(made) / _counts(own).clip(1e-9), 0]
        own = Weighted(
            own.sample, own.weights * (1 - replaced[np.digitize(own.sample.values[R], _BINS)])
        )
        rare = spectra[spectra.classes == code]
        values = donors.with_shape(rare.values, rare.values, rng)
        # These were chosen by colour and by WISE, so their redshifts are not a field's.
        rare = replace(
            rare,
            values=donors.with_psf(values, field.sample.values, rng),
            redshifts=rare.redshifts * np.nan,
        )
        parts += [own, made, evenly(rare, density)]
    return joined(parts)


def odds_by_shape(values: np.ndarray) -> np.ndarray:
    """Return what psf - model adds to the log-odds that a faint point source is a star.

    In the coadd, half of those above 0.04 are galaxies, and a seventh of the rest.
    """
    shape = np.nan_to_num(donors.concentration(values)).clip(0, donors.POINT_LIMIT)
    applies = (values[EXTENDED] == 0) * np.interp(values[R], [20, 20.7, 22.3, 23], [0, 1, 1, 0])
    return _SHAPE_SLOPE * (0.03 - shape) * applies


def square_degree(tables: Tables) -> Weighted:
    """Return SDSS's labelled sources for other surveys' models, whose seeing is not SDSS's."""
    rng = np.random.default_rng(1)
    return labelled_field(tables, real_field(tables, rng), rng)


def _complete(sample: Sample) -> Sample:
    return sample[np.isfinite(sample.values[MAIN]).all(axis=0)]


def _counts(sources: Weighted) -> np.ndarray:
    return np.histogram(sources.sample.values[R], _BINS, weights=sources.weights)[0]


def _with_counts(sources: Weighted, wanted: np.ndarray) -> Weighted:
    """Return sources weighted to some counts in bins of r, in the bins that have enough."""
    bins = np.digitize(sources.sample.values[R], _BINS)
    rows = np.bincount(bins[sources.weights > 0], minlength=len(_BINS) + 1)[1:-1]
    factors = np.where(rows >= 200, wanted / _counts(sources).clip(1e-12), 0)
    weighted = Weighted(sources.sample, sources.weights * np.r_[0, factors, 0][bins])
    return weighted(weighted.weights > 0)


def _labelled_by_type(field: Weighted, log_odds: np.ndarray | float) -> Weighted:
    """Return each source as a star and as a galaxy, weighted by its type and by further odds."""
    values = field.sample.values
    chances = (np.interp(values[R], _R_NODES, p) for p in (_STAR_IF_EXTENDED, _STAR_IF_POINT))
    p = np.where(values[EXTENDED] == 1, *chances)
    p = 1 / (1 + (1 - p) / p * np.exp(-log_odds))
    return joined(
        [
            Weighted(
                replace(field.sample, classes=np.full(len(p), code, np.int8)), field.weights * share
            )
            for code, share in [(STAR, p), (GALAXY, 1 - p)]
        ]
    )


def _star_log_odds(
    field: Weighted, stars: Weighted, galaxies: Weighted, rng: np.random.Generator
) -> np.ndarray:
    """Return what colours add to the odds of a faint source being a star, whatever its type."""
    flat = (_BINS[1:] > 20.5).astype(float)
    over, under = (_with_counts(s, flat).drawn(60_000, rng).values[MAIN] for s in (stars, galaxies))
    values = field.sample.values
    logits = log_density_ratio(INPUTS[MAIN], over, under, rng).logits(values[MAIN])
    # Brighter than this the type is sure, and fainter the colours are noise.
    return (logits[1] - logits[0]).clip(-3, 3) * np.interp(
        values[R], [20, 21.3, 23, 23.5], [0, 1, 1, 0]
    )


def _reobserved(
    sample: Sample, dimming: np.ndarray, shapes: np.ndarray, rng: np.random.Generator
) -> Sample:
    """Return point sources dimmed, with the psf magnitudes of stars that are as faint."""
    values = dimmed(
        INPUTS[MAIN], sample.values[MAIN], dimming, rng, 1.0, rng.lognormal(0.05, 0.15, len(sample))
    )
    full = np.full_like(sample.values, np.nan)
    full[MAIN], full[INFRARED] = values, sample.values[INFRARED] + dimming
    return replace(sample, values=donors.with_shape(full, shapes, rng))


def _dimmed_stars(field: Weighted, shapes: np.ndarray, rng: np.random.Generator) -> Weighted:
    """Return sure stars made fainter, which fill in the field's few rows at each colour."""
    values = field.sample.values
    sure = field((values[EXTENDED] == 0) & (values[R] < 21.3)).drawn(200_000, rng)
    stars = _reobserved(sure, rng.uniform(0.3, 1.8, len(sure)), shapes, rng)
    return evenly(replace(stars, classes=np.full(len(stars), STAR, np.int8)), 1)


def sure_quasars(labelled: Sample) -> Sample:
    """Return labelled quasars, less those that are likely mislabelled or have no redshift."""
    values, z = labelled.values, labelled.redshifts
    shape, g_r, r_i = donors.concentration(values), values[G] - values[R], values[R] - values[I]
    # The pipeline gave quasars' redshifts to some red galaxies, which are known by shape or colour.
    mislabelled = ((shape > 0.35) & (z > 1)) | ((r_i - g_r / 8 > 0.5) & (g_r > 0.9) & (z < 4.3))
    return labelled[~mislabelled & np.isfinite(z)]


def _quasars(labelled: Sample, star_shapes: np.ndarray, rng: np.random.Generator) -> Weighted:
    """Return quasars in the sky's numbers, as many as SDSS detects."""
    labelled = sure_quasars(labelled)
    drawn, dimming, density = draw_quasars(
        labelled, labelled.values[I], 1.0 * (GRID < 23.4), 250_000, rng
    )
    quasars = _reobserved(drawn, dimming, star_shapes, rng)
    # A quasar that was hardly dimmed keeps its own shape, and a near one may show its host.
    own = np.isfinite(donors.concentration(drawn.values)) & (dimming < 0.4)
    quasars.values[PSF, own] = (drawn.values[PSF] - drawn.values[MAIN] + quasars.values[MAIN])[
        :, own
    ]
    hosted = ~own & (quasars.redshifts < 0.8)
    bare = quasars.values[:, hosted]
    bare[PSF] = np.nan
    quasars.values[:, hosted] = donors.with_shape(
        bare, labelled.values[:, labelled.redshifts < 0.8], rng
    )
    quasars = replace(quasars, values=donors.with_psf(quasars.values, star_shapes, rng))
    return Weighted(quasars, density / len(quasars) * detected(quasars.values[R]))


def detected(r: np.ndarray) -> np.ndarray:
    """Return the share of point sources that SDSS lists."""
    return 0.5 - 0.5 * np.tanh((r - _HALF_DETECTED) / (2 * _DETECTION_WIDTH))


def _galaxies_with_redshifts(
    tables: Tables, spectra: Sample, field: Sample, rng: np.random.Generator
) -> Weighted:
    """Return galaxies whose redshifts are fair for their photometry, at every magnitude."""
    shapes = field.values
    faint = [
        deep.in_sdss_filters(read(tables), shapes, (19, 21.2), rng)
        for read in (deep.zcosmos, deep.deep2)
    ]
    # SDSS chose these by its own photometry alone, so their p(z) at given colours is unbiased.
    sdss = spectra[
        (spectra.classes == GALAXY) & (spectra.values[I] < 19.9) & (spectra.redshifts > 0.002)
    ]
    values = donors.with_psf(donors.with_shape(sdss.values, sdss.values, rng), shapes, rng)
    sdss = replace(sdss, values=values)
    with_u = stacked([sdss[sdss.values[R] < 17.8], *(f[f.values[R] < 21.5] for f in faint)])
    gama = deep.with_u(
        deep.in_sdss_filters(deep.gama(tables), shapes, (17.8, 19.4), rng), with_u, rng
    )
    r = _BINS[1:]
    parts = [
        (sdss, np.interp(r, [17.75, 18, 20.5, 21.5], [1, 0.25, 0.12, 0.03]) * (r < 21.6)),
        (deep.observed(gama, 2, shapes, rng), 0.6 * ((r > 17.8) & (r < 19.6))),
        (deep.observed(faint[0], 16, shapes, rng), np.interp(r, [18, 19.75], [0, 0.7])),
        (deep.observed(faint[1], 12, shapes, rng), np.interp(r, [19, 21, 23], [0, 0.25, 0.6])),
    ]
    return joined([_with_counts(evenly(sample, 1), shares) for sample, shares in parts])
