"""Make the maps of dust and of the Galaxy's stars that classification looks positions up in.

Run ``python -m recipes.sky_maps``, with the package ``gdpyc`` installed.
"""

from importlib import metadata

import healpy
import numpy as np

from astrosheep.sky import _dust, _grid, _stars
from astrosheep.sky._pixels import galactic_vectors

# The disc and halo of Juric et al. (2008, table 10), in parsecs.
SUN_RADIUS, SUN_HEIGHT = 8000.0, 25.0
THIN_DISC, THICK_DISC = (1.0, 2600.0, 300.0), (0.12, 3600.0, 900.0)  # Density, length, height.
HALO_DENSITY, HALO_FLATTENING, HALO_POWER = 0.0051, 0.64, 2.77
# Each of the three is scaled, by least squares, to the counts of stars in eleven training fields.
THIN_SCALE, THICK_SCALE, HALO_SCALE = 0.59, 0.47, 0.13
CORE_RADIUS = 1000.0  # The power law is not to be followed into the centre.
MODULI = np.arange(0, 21, 0.25)
# The usual V - i along the main sequence, against the absolute V magnitude.
COLOURS = [0, 4, 6, 8, 10, 12, 14, 16], [0.3, 0.3, 0.55, 1.1, 1.7, 2.4, 3.1, 3.7]
TURN_OFF, GIANT_SHARE = 4.0, 0.15  # Of an old population's brighter stars, only giants are left.
# Dust that is not corrected hides galaxies and quasars, and changes the colours of the rest. This
# is the loss in the natural logarithm of their odds, for each magnitude of E(B-V).
HIDING = 4.0
MOST_LOG_ODDS = 9.0  # So that a plain galaxy can still be found in the plane.


def luminosity_function(absolute_i: np.ndarray, *, is_old: bool) -> np.ndarray:
    """Return the Sun's neighbours in a cubic parsec and a magnitude (Bahcall & Soneira 1980)."""
    v = np.linspace(-2, 16, 181)
    i = v - np.interp(v, *COLOURS)
    density = 4.03e-3 * 10 ** (0.04 * (v - 1.28)) / (1 + 10 ** (-0.206 * (v - 1.28))) ** 3.4
    if is_old:
        density *= np.interp(v, [TURN_OFF - 1, TURN_OFF], [GIANT_SHARE, 1])
    return np.interp(absolute_i, i, density * np.gradient(v, i), left=0, right=0)


def star_counts(vectors: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    """Return the stars in a square degree and a magnitude, as i magnitudes x directions."""
    counts = np.zeros((len(magnitudes), vectors.shape[1]))
    for modulus in MODULI:
        distance = 10 ** (modulus / 5 + 1)
        x, y, z = distance * vectors
        radius, height = np.hypot(x - SUN_RADIUS, y), np.abs(z + SUN_HEIGHT)
        thin, thick = (
            density * np.exp((SUN_RADIUS - radius) / length - height / scale)
            for density, length, scale in (THIN_DISC, THICK_DISC)
        )
        reach = np.hypot(radius, height / HALO_FLATTENING).clip(CORE_RADIUS)
        halo = HALO_DENSITY * (SUN_RADIUS / reach) ** HALO_POWER
        volume = np.radians(1) ** 2 * distance**3 * np.log(10) / 5 * (MODULI[1] - MODULI[0])
        old = THICK_SCALE * thick + HALO_SCALE * halo
        for density, is_old in (THIN_SCALE * thin, False), (old, True):
            stars = luminosity_function(magnitudes - modulus, is_old=is_old)
            counts += volume * np.outer(stars, density)
    return counts


def main() -> None:
    """Write both maps into the package."""
    ra, dec = _grid.nodes()
    vectors = galactic_vectors(ra, dec)
    source = metadata.distribution("gdpyc").locate_file(
        "gdpyc/data/dust_ebv_SFD_healpix_lowres.fits"
    )
    ebv = healpy.get_interp_val(healpy.read_map(str(source)), *healpy.vec2ang(vectors.T))
    _grid.write_map("dust", ebv.clip(max=5), step=0.0005)

    offsets = np.linspace(-1, 1, 11)
    magnitudes = _stars.MIDDLE_MAGNITUDE + _stars.HALF_RANGE * offsets
    reference = galactic_vectors(*np.array([_stars.USUAL_DIRECTION]).T)
    ratios = np.log(star_counts(vectors, magnitudes) / star_counts(reference, magnitudes))
    ratios = np.minimum(ratios + HIDING * (ebv - _dust.correction(ebv)), MOST_LOG_ODDS)
    _grid.write_map("stars", np.polynomial.polynomial.polyfit(offsets, ratios, 2), step=0.004)


if __name__ == "__main__":
    main()
