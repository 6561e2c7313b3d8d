"""Bare DECam sources: the real ones, and SDSS's through colour terms."""

from dataclasses import replace

import numpy as np

from astrosheep._models.field.dimming import dimmed
from astrosheep._models.ranges import enough_photometry
from astrosheep._models.sample import Sample
from astrosheep._schema.classes import CLASSES, GALAXY
from astrosheep.photometry._units import asinh_magnitude

from . import donors
from . import tables as sdss
from .colour_terms import NEAREST, ColourTerms, panstarrs_to_decam
from .decam_layouts import (
    EXTENDED,
    FIBRE,
    GRZ,
    INPUTS,
    MAIN,
    STAR_FIBRE,
    WISE,
    G,
    I,
    R,
    Y,
    Z,
    fluxes,
    magnitudes,
)
from .panstarrs_pairs import PSF, Pairs

_I_FROM_Z = 0.6  # The i band lies about this far from r to z.


class Sources:
    """The real DECam tables, from which other sources take what they lack.

    Attributes
    ----------
    desi, des : Sample
        DESI's spectra in the Legacy Surveys, and DES's galaxies, as measured.
    bare_desi : Sample
        Those of DESI's that have every column, as bare sources.
    """

    def __init__(self, tables: sdss.Tables) -> None:
        desi, des = (tables.measured(name, INPUTS) for name in ("desi_legacy", "des_galaxies"))
        self.desi = desi[enough_photometry(INPUTS, desi.values)]
        redshifts = np.asarray(tables.table("des_galaxies")["redshift"], desi.redshifts.dtype)
        self.des = replace(des, classes=np.full(len(des), GALAXY, np.int8), redshifts=redshifts)
        pairs = Pairs(tables)
        self._terms = ColourTerms.fit(pairs.sdss, panstarrs_to_decam(pairs.real.values[PSF]))

        bare = desi[np.isfinite(desi.values[np.r_[GRZ, FIBRE, WISE]]).all(axis=0)]
        in_fibre = fluxes(bare.values[[FIBRE.start + 1] * 5])[R] / fluxes(bare.values[MAIN])[R]
        bare.values[EXTENDED] = (-2.5 * np.log10(in_fibre) - STAR_FIBRE).clip(0)
        self.bare_desi = bare

    def from_sdss(self, sample: Sample) -> Sample:
        """Return SDSS's sources in DECam's filters, with the noise and the shapes that they had."""
        own, values = sample.values, np.full((len(INPUTS), len(sample)), np.nan, "f4")
        flux = donors.fluxes(own[sdss.MAIN])[NEAREST]
        values[MAIN] = magnitudes(flux * 10 ** (-0.4 * self._terms(own[sdss.MAIN])))
        shape = donors.concentration(own)
        values[EXTENDED] = shape * (shape > donors.POINT_LIMIT)
        for band, item in enumerate(INPUTS[WISE]):
            ab = own[sdss.W1 + band] + sdss.INPUTS[sdss.W1 + band].vega_offset
            values[WISE.start + band] = asinh_magnitude(10 ** (0.4 * (22.5 - ab)), item.softening)
        return replace(sample, inputs=INPUTS, values=values)

    def with_wise(self, sample: Sample, rng: np.random.Generator) -> Sample:
        """Return sources with WISE fluxes, from DESI's like them where they had none."""
        values, lacks = sample.values.copy(), np.isnan(sample.values[WISE]).any(axis=0)
        chosen = _like(sample[lacks], self.bare_desi, rng)
        dimming = values[Z, lacks] - chosen[Z] + rng.normal(0, 0.12, chosen.shape[1])
        values[WISE, lacks] = dimmed(INPUTS[WISE], chosen[WISE], np.nan_to_num(dimming), rng)
        return replace(sample, values=values)


def with_i_and_y(sample: Sample, known: Sample, rng: np.random.Generator) -> Sample:
    """Return sources with the i and Y bands of others of their class, colours and redshift."""
    values = sample.values.copy()
    chosen = _like(sample, known[np.isfinite(known.values[: Z + 1]).all(axis=0)], rng)
    shifts = values[MAIN] - chosen[MAIN]
    values[I] = chosen[I] + (1 - _I_FROM_Z) * shifts[R] + _I_FROM_Z * shifts[Z]
    values[Y] = chosen[Y] + shifts[Z]
    return replace(sample, values=values)


def _like(sample: Sample, known: Sample, rng: np.random.Generator) -> np.ndarray:
    """Return, for each source, the inputs of a known one of its class that is near to it."""

    def place(of: Sample, code: int, by_redshift: bool) -> np.ndarray:
        g, r, z = of.values[[G, R, Z]]
        depth = (0.3 if code == GALAXY else 0.05) * r
        redshifts = 4 * np.log1p(of.redshifts) if by_redshift else np.zeros(len(of))
        return np.array([g - r, r - z, depth, redshifts])

    chosen = np.empty_like(sample.values)
    for code in range(len(CLASSES)):
        pool = known[known.classes == code]
        for by_redshift in (False, True):
            rows = (sample.classes == code) & ((sample.redshifts > 0.002) == by_redshift)
            if rows.any():
                places = (place(of, code, by_redshift) for of in (pool, sample[rows]))
                chosen[:, rows] = pool.values[:, donors.nearest(next(places), next(places), rng)]
    return chosen
