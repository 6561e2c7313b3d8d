"""Observe sources through a camera, and show them as users' tables have them."""

import numpy as np

from astrosheep.photometry._inputs import APERTURE, MORPHOLOGY, R_BAND_MICRONS
from astrosheep.photometry._units import asinh_flux, asinh_magnitude, magnitude_error

from .camera import Camera, Release
from .libraries import CALIBRATION, INFRARED, TWOMASS, WISE, Sources, flux_of

_SDSS_SEEING, _SEEING_SCATTER, _BAND_SEEING = 1.3, 0.13, 0.05
# A correction for dust is off by the first E(B-V). A share of tables have none, and the last.
_DUST_ERROR, _UNCORRECTED, _REDDENING = 0.012, 0.3, 0.035
_SHAPE_FLOOR, _SHAPE_NOISE = 0.012, 0.8  # Of psf - total: in magnitudes, and over the flux's own.
# AB depths of 2MASS and of WISE's All-Sky release. Later ones and forced fluxes go further.
_INFRARED_DEPTHS, _DEEPER_WISE = np.array([17.9, 17.5, 17.3, 19.8, 19.3]), (0, 1.6)
_INFRARED_LISTING = np.array([4, 3, 3, 3, 2])
_BLENDED = 0.05  # The share of sources that have a neighbour in WISE's beam.
_SOME_BANDS, _ONE_BAND, _GAPPY = 0.3, 0.1, 0.15  # Shares of the rows.


def sky_noise(release: Release, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return bands x sources: the noise in a psf flux, which differs from place to place."""
    depths = np.array(release.depths)[:, None] + release.depth_scatter * rng.standard_normal(count)
    return flux_of(depths + 0.6 * release.depth_scatter * rng.standard_normal(depths.shape)) / 5


def observe(
    sources: Sources, camera: Camera, release: Release, noise: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return all of the inputs but the errors, and which sources are detected."""
    inputs, count = camera.inputs, noise.shape[1]
    values = np.full((len(inputs), count), np.nan, "f4")
    main = [inputs[row] for row in camera.rows(camera.optical[0])]
    extinction, microns = np.array([(one.extinction, one.wavelength) for one in main]).T[..., None]
    ebv = rng.gamma(3, _REDDENING / 3, count) * (rng.random(count) < _UNCORRECTED)
    shifts = np.reshape(camera.to_ab, (-1, 1)) - extinction * rng.normal(ebv, _DUST_ERROR)
    shifts += 0.006 * rng.standard_t(4, noise.shape).clip(-60, 60)
    flux = sources.fluxes[: len(noise)] * 10 ** (0.4 * shifts)
    seeing = release.seeing * rng.lognormal(0, _SEEING_SCATTER, count)
    # Each band has its own seeing, so the psf colours of a galaxy are poor ones.
    band_seeing = (microns / R_BAND_MICRONS) ** -0.2 * rng.lognormal(0, _BAND_SEEING, noise.shape)

    def missed(aperture: np.ndarray | float) -> np.ndarray:
        return 2.5 * np.log10(1 + sources.sizes * (_SDSS_SEEING / seeing / aperture) ** 1.5)

    def added(factor: np.ndarray | float) -> np.ndarray:
        """Return the variance that is still to be added to a source's own."""
        return ((factor * noise) ** 2 + (CALIBRATION * flux) ** 2 - sources.noise**2).clip(0)

    shape, photons = missed(1), np.sqrt(added(1)) * rng.standard_normal(noise.shape)
    ratios = (flux * 10 ** (-0.4 * shape) + photons) / noise
    shape_noise = _SHAPE_NOISE / np.linalg.norm(ratios.clip(0), axis=0).clip(2)
    seen_shape = shape + np.hypot(shape_noise, _SHAPE_FLOOR) * rng.standard_t(5, count)
    for family, measure in release.measures.items():
        aperture = measure.aperture * (band_seeing if family == "psf" else 1)
        lost = missed(aperture) if measure.aperture else np.zeros(count)
        lost += (shape - seen_shape.clip(0)) * measure.fitted + measure.offset
        scatter = measure.scatter + 0.015 * lost.clip(0) * bool(measure.aperture)
        scatter += measure.galaxy_scatter * shape.clip(0, 1)
        lost = lost + scatter * (
            rng.standard_t(4, noise.shape).clip(-30, 30) + rng.standard_normal(count)
        )
        factor = measure.noise * 10 ** (0.4 * measure.growth * seen_shape.clip(0, 2.5))
        common = 1 + measure.shared * (factor - 1)
        own_noise = np.sqrt((added(factor) - common**2 * added(1)).clip(0) + (0.08 * noise) ** 2)
        seen = flux * 10 ** (-0.4 * lost) + common * photons
        seen += own_noise * rng.standard_normal(noise.shape)
        seen[seen < release.listing * factor * noise] = np.nan
        rows = camera.rows(family)
        for row, band in zip(rows, camera.bands(rows), strict=True):
            values[row] = asinh_magnitude(seen[band], inputs[row].softening)

    limit, significance = release.extended_above
    extended = seen_shape > limit + significance * shape_noise
    values[camera.rows(MORPHOLOGY)] = extended ^ (rng.random(count) < release.wrong_type)
    values[camera.rows(APERTURE)] = release.aperture_code
    infrared = dict(zip(INFRARED, _infrared(sources, release, rng), strict=True))
    for row, item in enumerate(inputs):
        if item.band in infrared:
            own = infrared[item.band] * 10 ** (0.4 * item.vega_offset)
            values[row] = asinh_magnitude(own, item.softening)
    return values, ratios.max(axis=0) > release.detection * rng.lognormal(0, 0.1, count)


def _infrared(sources: Sources, release: Release, rng: np.random.Generator) -> np.ndarray:
    """Return 2MASS's and WISE's fluxes, which are missing where a catalogue would list none."""
    flux = sources.fluxes[TWOMASS.start :].astype(float)
    count, forced = flux.shape[1], rng.random(flux.shape[1]) < release.forced_wise
    # The colours are borrowed, and other years' light: quasars vary.
    flux *= 10 ** (0.4 * (0.1 * rng.standard_t(5, count) + rng.normal(0, 0.04, flux.shape)))
    neighbours = flux_of(20.8 - rng.exponential(0.9, count)) * (rng.random(count) < _BLENDED)
    flux[WISE] += neighbours * [[1], [0.65]]
    depths = np.tile(_INFRARED_DEPTHS[:, None], count)
    depths[WISE] += np.where(forced, rng.normal(1.4, 0.2, count), rng.uniform(*_DEEPER_WISE, count))
    noise = flux_of(depths) / 5
    flux += noise * rng.standard_normal(flux.shape)
    listed = flux > noise * _INFRARED_LISTING[:, None]
    listed[WISE] = (listed[WISE] & listed[WISE.start]) | forced
    # Without errors, a table's upper limits in W2 are read as measurements.
    limits = listed[-2] & ~listed[-1] & (rng.random(count) < 0.5)
    flux[-1, limits], listed[-1] = (2 * noise[-1] + flux[-1].clip(0))[limits], listed[-1] | limits
    return np.where(listed, flux, np.nan)


def add_errors(
    values: np.ndarray,
    camera: Camera,
    release: Release,
    noise: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Give some sources errors, and blank the magnitudes that the reader would then leave out."""
    count, errors = values.shape[1], np.full(noise.shape, np.nan)
    given, floor = rng.random(count) < release.errors, rng.uniform(0, 0.025, count)
    for family in sorted(release.measures, key=lambda name: name != camera.errors):
        rows = camera.rows(family)
        factor = release.measures[family].noise * rng.lognormal(0, 0.15, count)
        for row, band in zip(rows, camera.bands(rows), strict=True):
            item = camera.inputs[row]
            flux = asinh_flux(values[row].astype(float), item.softening)
            error = magnitude_error(flux, factor * noise[band], item.softening)
            error = np.hypot(error, floor) * rng.lognormal(0, 0.12, count)
            if item.kind == "magnitude" or release.listing > 0:
                values[row, given & (error >= item.max_error)] = np.nan
            fills = given & np.isnan(errors[band]) & np.isfinite(values[row])
            errors[band, fills] = error[fills]
    rows = camera.rows(f"{camera.errors} error")
    values[rows] = errors[camera.bands(rows)]


def hide_columns(
    values: np.ndarray, camera: Camera, release: Release, rng: np.random.Generator
) -> np.ndarray:
    """Blank what users' tables may lack, and return the rows that are still of use."""
    count, (main, *further) = values.shape[1], camera.optical

    def chosen(chance: float | np.ndarray, bands: int = 1) -> np.ndarray:
        return rng.random((bands, count)) < chance

    def keep(rows: list[int], kept: np.ndarray) -> None:
        values[rows] = np.where(kept, values[rows], np.nan)

    def one_band(bands: int) -> np.ndarray:
        return np.arange(bands)[:, None] == rng.integers(bands, size=count)

    n_bands, has_further = len(camera.filters), np.zeros(count, bool)
    for family in (name for name in further if name in release.measures):
        keep(camera.rows(family), chosen(release.measures[family].chance))
        has_further |= np.isfinite(values[camera.rows(family)]).any(axis=0)
    has_main = chosen(release.measures[main].chance) | ~has_further
    only_one = chosen(_ONE_BAND / 2) & has_further
    keep(camera.rows(main), has_main & (~only_one | one_band(n_bands)))
    keep(camera.rows(APERTURE), has_main)
    bands = chosen(np.reshape(release.band_chances, (-1, 1)), n_bands)
    bands &= ~(chosen(_GAPPY) & chosen(0.2, n_bands))
    for family in camera.optical:
        rows = camera.rows(family)
        keep(rows, bands[camera.bands(rows)])
        if family != main:
            some = one_band(len(rows)) | (chosen(0.6, len(rows)) & ~chosen(_ONE_BAND / _SOME_BANDS))
            keep(rows, some | ~chosen(_SOME_BANDS) | ~has_main | only_one)
    keep(camera.rows(MORPHOLOGY), chosen(release.morphology))

    wise, twomass = (
        [n for n, item in enumerate(camera.inputs) if item.survey == name]
        for name in ("WISE", "2MASS")
    )
    has_wise, has_twomass = chosen(release.wise), chosen(release.twomass)
    keep(wise, has_wise & ~chosen(0.03, len(wise)))
    keep(twomass, has_twomass)
    # A source that an infrared survey missed looks as if its table had no such columns. Leaving
    # it out keeps the lack of them from saying anything about the class.
    return np.isfinite(values[wise + twomass]).any(axis=0) | ~(has_wise | has_twomass)[0]
