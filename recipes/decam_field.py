"""The DECam model's training rows for fields. No real field is among them.

Most are a deep square degree, whose sources are well measured ones moved to the sky's counts and
given DECam's noise. The rest are SDSS's own square degree, which stands for shallow imaging.
"""

from dataclasses import replace

import numpy as np

from astrosheep._models.field.counts import GRID, quasar_counts
from astrosheep._models.field.dimming import dimmed, draw_quasars
from astrosheep._models.ranges import enough_photometry
from astrosheep._models.sample import Sample
from astrosheep._schema.classes import GALAXY, QSO, STAR

from . import deep_galaxies as deep
from . import donors
from . import tables as sdss
from .decam_layouts import EXTENDED, INPUTS, MAIN, POINT_LIMIT, WISE, G, I, R, shown
from .decam_sources import Sources, with_i_and_y
from .field import oversampling
from .field_sources import Weighted, sure_quasars
from .tables import Tables, stacked

_ROWS = (450_000, 220_000, 230_000)  # Of each class; an offset in the logits undoes this mix.
_SHALLOW = 0.2  # The weight of SDSS's square degree against the deep one.
# SDSS's counts are complete to this i. Beyond it their logarithms rise by these for a magnitude.
_COMPLETE, _SLOPES = 21.0, {GALAXY: 0.36, STAR: 0.08}
# The share of sources that is listed, over surveys from DELVE's depth to DES's.
_DETECTED = 1 / (1 + np.exp((GRID - 23.5) / 0.4))
_BOOST = oversampling(GRID + 0.3) ** 1.5  # The same for every class, so it biases no probability.
# The share of galaxies that look like points, by r. The faint end is that of DESI's galaxies.
_R_NODES, _UNRESOLVED = [19, 21, 22, 23, 24, 25], [0.002, 0.01, 0.03, 0.12, 0.35, 0.6]
_WINDOW, _FEWEST_TEMPLATES = 0.3, 400
_BLENDED = 0.02  # The share of rows whose WISE fluxes are a neighbour's.
_DESI_QUASARS = 0.2  # Of the deep quasars. They are few, but have the colours of faint ones.


def field_sample(
    tables: Tables, sources: Sources, square_degree: Weighted, rng: np.random.Generator
) -> tuple[Sample, np.ndarray]:
    """Return rows in every layout, and how many of each class the deep square degree has.

    The rows' ``prior`` makes their probabilities those of the sky.
    """
    spectra = stacked([tables.sample(name) for name in ("sdss_wise", "sdss_ugriz")])
    spectra = spectra[np.isfinite(spectra.values[sdss.MAIN]).all(axis=0)]
    parts, totals, densities = [], [], []
    for code, count in enumerate(_ROWS):
        own = square_degree(square_degree.sample.classes == code)
        boosts = np.interp(own.sample.values[sdss.I], GRID, _BOOST)
        shallow = Weighted(own.sample, _SHALLOW * own.weights * boosts)
        counts = _counts(own, code) * _DETECTED
        total = counts @ _BOOST + shallow.weights.sum()
        n_deep = round(count * (counts @ _BOOST) / total)
        if code == QSO:
            drawn, dimming = _quasars(sources, spectra, n_deep, rng)
        else:
            wanted = rng.choice(GRID, n_deep, p=counts * _BOOST / (counts @ _BOOST))
            wanted += rng.uniform(-0.025, 0.025, n_deep)
            if code == GALAXY:
                drawn, dimming = _galaxies(tables, sources, own, wanted, rng)
            else:
                drawn, dimming = _stars(sources, own, wanted, rng)
        made = _observed(sources, drawn, dimming, rng)
        parts += [made, sources.from_sdss(shallow.drawn(count - n_deep, rng))]
        parts[-1].values[WISE] = np.nan  # These have the gaps and the noise of no real survey.
        totals.append(total)
        densities.append(counts.sum())
    rows = sources.with_wise(stacked(parts), rng)
    blended = np.flatnonzero(rng.random(len(rows)) < _BLENDED)
    rows.values[WISE, blended] = rng.choice(sources.bare_desi.values[WISE], len(blended), axis=1)
    values = shown(rows.values, rng.random(len(rows)) < 0.5, rng)
    rows = replace(rows, values=values, prior=np.array(totals) / sum(totals))
    return rows[enough_photometry(INPUTS, values)], np.array(densities)


def _counts(own: Weighted, code: int) -> np.ndarray:
    """Return one class's sources in a square degree, on `GRID`."""
    if code == QSO:
        return quasar_counts().sum(axis=0)
    edges = np.arange(GRID[0] - 0.025, _COMPLETE + 0.1, 0.5)
    found = np.histogram(own.sample.values[sdss.I], edges, weights=own.weights)[0]
    centres, in_a_cell = edges[1:] - 0.25, found * (GRID[1] - GRID[0]) / 0.5
    beyond = 10 ** (_SLOPES[code] * (GRID - centres[-1]).clip(0))
    return np.interp(GRID, centres, in_a_cell) * beyond


def _near(pool: Sample, wanted: np.ndarray, rng: np.random.Generator) -> Sample:
    """Return a source of nearly each i magnitude, or one of the nearest if there are few."""
    pool = pool[np.isfinite(pool.values[I])]
    order = np.argsort(pool.values[I], kind="stable")
    first, last = (np.searchsorted(pool.values[I, order], wanted + s) for s in (-_WINDOW, _WINDOW))
    last = last.clip(_FEWEST_TEMPLATES)
    return pool[order[rng.integers(np.minimum(first, last - _FEWEST_TEMPLATES), last)]]


def _galaxies(
    tables: Tables, sources: Sources, own: Weighted, wanted: np.ndarray, rng: np.random.Generator
) -> tuple[Sample, np.ndarray]:
    """Return galaxies whose redshifts are fair for their photometry, and the dimming of each."""
    field = own.drawn(60_000, rng)
    zcosmos, deep2 = (
        sources.from_sdss(deep.in_sdss_filters(read(tables), field.values, (19, 21.2), rng))
        for read in (deep.zcosmos, deep.deep2)
    )
    desi = sources.bare_desi
    desi = desi[(desi.classes == GALAXY) & (desi.values[R] < 19.5)]  # Complete to here.
    bright = own(own.sample.values[sdss.R] < 20).drawn(60_000, rng)
    # Each sample, with its share against i. DES's is a fair one only as far as GAMA goes.
    samples = [
        (sources.from_sdss(bright), [17, 18, 19.3], [1, 0.2, 0]),
        (with_i_and_y(desi, sources.des, rng), [16.5, 17.5, 18.7, 19.1], [0, 0.15, 0.15, 0]),
        (sources.des, [16, 18, 19, 19.5, 23, 24], [0, 0.7, 0.7, 0.25, 0.25, 0.5]),
        (zcosmos, [18.5, 19.7, 22.2, 22.7], [0, 0.6, 0.5, 0]),
        (deep2, [19, 21, 22.2, 22.7], [0, 0.2, 0.3, 0.7]),
    ]
    shares = np.cumsum([np.interp(wanted, nodes, share) for _, nodes, share in samples], axis=0)
    which = (shares < shares[-1] * rng.random(len(wanted))).sum(axis=0)
    drawn = stacked([_near(s[0], wanted[which == n], rng) for n, s in enumerate(samples)])
    scatter = (1 + drawn.redshifts) * rng.normal(0, 0.005, len(drawn))  # It smooths out clusters.
    drawn = replace(drawn, redshifts=np.abs(drawn.redshifts + scatter))
    return drawn, wanted[np.argsort(which, kind="stable")] - drawn.values[I]


def _stars(
    sources: Sources, own: Weighted, wanted: np.ndarray, rng: np.random.Generator
) -> tuple[Sample, np.ndarray]:
    """Return well measured stars, with the g - i of the field's stars at each magnitude."""
    stars = sources.from_sdss(own(own.sample.values[sdss.I] < _COMPLETE).drawn(150_000, rng))
    drawn = _near(stars, wanted.clip(max=_COMPLETE - _WINDOW), rng)
    sure = own.sample.values[sdss.R] < 19.8
    bright = sources.from_sdss(own.sample[sure & (own.weights > 0.02)])

    def colour(of: Sample) -> np.ndarray:
        return (of.values[G] - of.values[I])[None] + rng.normal(0, 0.01, len(of))

    chosen = bright[donors.nearest(colour(bright), colour(drawn), rng)]
    is_faint = drawn.values[R] > 19.5
    order = np.argsort(is_faint, kind="stable")
    drawn = stacked([drawn[~is_faint], chosen[is_faint]])
    drawn.values[WISE] = np.nan
    return drawn, wanted[order] - drawn.values[I]


def _quasars(
    sources: Sources, spectra: Sample, count: int, rng: np.random.Generator
) -> tuple[Sample, np.ndarray]:
    """Return SDSS's well measured quasars and DESI's, to the sky's counts, and their dimming."""
    moved = sources.from_sdss(sure_quasars(spectra[spectra.classes == QSO]))
    desi = sources.bare_desi[sources.bare_desi.classes == QSO]
    real = with_i_and_y(stacked([desi] * 8), moved, rng)
    n_real = round(_DESI_QUASARS * count)
    parts = [
        draw_quasars(pool, pool.values[I], _DETECTED * _BOOST, rows, rng)
        for pool, rows in [(moved[moved.values[I] < 20.6], count - n_real), (real, n_real)]
    ]
    return stacked([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _observed(
    sources: Sources, drawn: Sample, dimming: np.ndarray, rng: np.random.Generator
) -> Sample:
    """Return sources dimmed, with DECam's noise and the shapes of DESI's that are as faint."""
    values, count, desi = drawn.values.copy(), len(drawn), sources.bare_desi
    r, resolved = values[R] + dimming, desi.values[EXTENDED] > POINT_LIMIT
    if drawn.classes[0] == GALAXY:
        shapes = desi.values[:, (desi.classes == GALAXY) & resolved]
    else:
        shapes = desi.values[:, desi.classes != GALAXY]
    nearly = np.nan_to_num(r, nan=25) + rng.normal(0, 0.3, count)
    excess = shapes[EXTENDED, donors.nearest(shapes[[R]], nearly[None], rng)]
    excess *= rng.lognormal(0, 0.12, count)
    if drawn.classes[0] == GALAXY:
        excess *= rng.random(count) > np.interp(r, _R_NODES, _UNRESOLVED)
    elif drawn.classes[0] == STAR:  # What is resolved among those is mostly quasars' hosts.
        excess *= rng.random(count) < 0.4
    else:
        hosted = rng.random(count) < np.interp(drawn.redshifts, [0.4, 1], [0.7, 0])
        excess = np.where(hosted, rng.uniform(0.1, 0.9, count), excess * (drawn.redshifts < 1.8))
    values[EXTENDED] = excess
    values[MAIN] += 0.012 * rng.standard_t(4, values[MAIN].shape)  # Of calibration and deblending.
    noise = donors.noise_factor(excess)
    after = noise * rng.lognormal(0.15, 0.35, count)
    values[MAIN] = dimmed(INPUTS[MAIN], values[MAIN], dimming, rng, 0.7 * noise, after)
    values[WISE] = dimmed(INPUTS[WISE], values[WISE], dimming, rng)
    return replace(drawn, values=values)
