"""Simulated labelled catalogues for demos, tests and benchmarks. They back no accuracy claim."""

from typing import NamedTuple

import numpy as np
from astropy.table import Column, Table

from .._checks import whole_number
from .._keys import Key
from .._models.field.dimming import SHAPE_NOISE
from .._schema.classes import CLASSES
from .._schema.population import FIELD, as_shares, check_population
from ..photometry._units import asinh_magnitude
from ..photometry.surveys import PRESETS
from ..photometry.surveys._types import Preset
from ..sky._dust import reddening
from .field import draw_field, field_counts
from .toy_seds import Sources, draw_targets, with_details

SPECTROSCOPIC_MIX = {"GALAXY": 0.60, "QSO": 0.19, "STAR": 0.21}
_BATCH_ROWS = 250_000
_SDSS_DEPTH = 23.0  # In r.


class _Instrument(NamedTuple):
    """One preset as a simulated table has it."""

    survey: str
    families: tuple[str, ...]
    bands: str
    missing: float  # What the survey writes for a missing value.
    error: str = ""
    name: str = ""


_VEXAS_INFRARED = (
    _Instrument("VISTA", ("petro",), "J KS", np.nan, "E{}_VISTA"),
    _Instrument("WISE", ("profile",), "w1 w2", np.nan, "e_{}mag", "{}mag"),
)
SURVEYS = {
    "sdss": (
        _Instrument("SDSS", ("model", "psf"), "u g r i z", -9999),
        _Instrument("2MASS", ("default",), "j h k", 9999, "{}_msig_2mass"),
        _Instrument("WISE", ("profile",), "w1 w2 w3", 9999, "{}sigmpro"),
    ),
    "vexas-des": (
        _Instrument("DES", ("auto",), "g r i z y", 99, "magerr_auto_{}_DES"),
        *_VEXAS_INFRARED,
    ),
    "vexas-ps": (
        _Instrument("Pan-STARRS", ("petro",), "g r i z y", -999, "{}petMagErr_PS"),
        *_VEXAS_INFRARED,
    ),
    "vexas-sm": (
        _Instrument("SkyMapper", ("petro",), "u g r i z", np.nan, "e_{}_petro_SM"),
        *_VEXAS_INFRARED,
    ),
    "legacy": (
        _Instrument("Legacy Surveys", ("model", "fiber"), "g r z w1 w2", 0, "flux_ivar_{}"),
    ),
}


def simulate(
    rows: int,
    *,
    survey: str = "sdss",
    population: str = "targets",
    mix: dict[str, float] | None = None,
    seed: int = 0,
) -> Table:
    """Make a labelled catalogue from toy spectra, with a survey's noise, gaps and column names.

    Sources are reddened by the dust map at their positions, except in the VEXAS layouts.

    Parameters
    ----------
    rows : int
        How many sources.
    survey : {"sdss", "vexas-des", "vexas-ps", "vexas-sm", "legacy"}
        The layout. "sdss" has model and psf magnitudes, 2MASS and WISE.
    population : {"targets", "field"}
        Sources as bright as those given spectra, or all that the survey detects. A field has the
        sky's counts, so most of it is faint and noisy, and it fills as much sky as it would.
    mix : dict, optional
        The share of each class. The default is that of SDSS spectra, or of the sky for a field.
    seed : int
        The same seed gives the same table.

    Returns
    -------
    `~astropy.table.Table`
        With ``id``, ``ra``, ``dec``, ``class`` and ``redshift``; its metadata says that it
        is simulated, and gives a field's population as ``AS_POP`` and its square degrees as
        ``AS_AREA``.
    """
    if survey not in SURVEYS:
        raise ValueError(f"Unknown survey {survey!r}: simulate knows {', '.join(SURVEYS)}.")
    rows, rng = whole_number("rows", rows, 0), np.random.default_rng(seed)
    check_population(population)
    shares = None if mix is None else as_shares(mix)
    table = Table({"id": np.arange(rows)}, meta={Key.SIMULATED: f"simulated {survey}, seed {seed}"})
    area, counts = (
        None,
        field_counts(_presets(SURVEYS[survey][0])[0].filters["r"].depth - _SDSS_DEPTH),
    )
    if population == FIELD:
        table.meta[Key.POPULATION] = FIELD  # Or a few of its labelled rows would pass for targets.
        area = table.meta[Key.AREA] = float(rows / counts.sum())
        counts *= 1 if shares is None else (shares / counts.sum(axis=1))[:, None]
    shares = as_shares(SPECTROSCOPIC_MIX) if shares is None else shares
    for start in range(0, max(rows, 1), _BATCH_ROWS):
        count = min(_BATCH_ROWS, rows - start)
        drawn = draw_field(count, counts, rng) if area else draw_targets(count, shares, rng)
        columns = _observe(
            with_details(*drawn, area, rng), survey, rng, is_field=population == FIELD
        )
        for column, (values, unit) in columns.items():
            if not start:
                table.add_column(
                    Column(np.empty(rows, values.dtype), column, unit=unit), copy=False
                )
            table[column][start : start + _BATCH_ROWS] = values
    return table


_Columns = dict[str, tuple[np.ndarray, str | None]]


def _presets(instrument: _Instrument) -> list[Preset]:
    return [p for p in PRESETS if p.survey == instrument.survey and p.family in instrument.families]


def _observe(
    sources: Sources, survey: str, rng: np.random.Generator, *, is_field: bool
) -> _Columns:
    columns: _Columns = {"ra": (sources.ra, "deg"), "dec": (sources.dec, "deg")}
    ebv = reddening(Table({"ra": sources.ra, "dec": sources.dec}, copy=False))
    if ebv is None or survey.startswith("vexas"):  # Its magnitudes are released corrected.
        ebv = np.zeros(len(sources.ra))
    for instrument in SURVEYS[survey]:
        presets = _presets(instrument)
        for band in instrument.bands.split():
            columns |= _measure(sources, ebv, instrument, presets, band, rng, is_field)
    if survey.startswith("vexas"):
        extent = sources.extent + rng.normal(0, 0.06, len(sources.extent))
        columns["PSTAR_VISTA"] = (np.exp(-((extent.clip(0) / 0.25) ** 2)).astype("f4"), None)
    columns["class"] = (np.array(CLASSES)[sources.classes], None)
    columns["redshift"] = (sources.redshift.astype("f4"), None)
    return columns


def _measure(
    sources: Sources,
    ebv: np.ndarray,
    instrument: _Instrument,
    presets: list[Preset],
    band: str,
    rng: np.random.Generator,
    is_field: bool,
) -> _Columns:
    """Return one band's columns: the total brightness, the central one, and the error."""
    constants, count = presets[0].filters[band], len(sources.classes)
    noise = 10 ** (0.4 * (22.5 - constants.depth)) / 5
    if is_field:  # An extended source takes in more of the sky's noise.
        noise = noise * 10 ** (0.2 * sources.extent * (constants.wavelength < 1))
    magnitudes = sources.magnitude(constants.wavelength) + constants.extinction * ebv
    true_flux = 10 ** (0.4 * (22.5 - magnitudes))
    flux = true_flux * rng.normal(1, 0.02, count) + rng.normal(0, noise, count)
    observed = rng.random(count) > 0.003
    label = band.upper() if instrument.name else band

    columns: _Columns = {}
    for preset in (preset for preset in presets if band in preset.filters):
        seen = flux
        if preset is not presets[0]:
            seen = flux * 10 ** (-0.4 * (sources.extent + rng.normal(0, 0.02, count)))
            seen += is_field * SHAPE_NOISE * rng.normal(0, noise, count)
        if preset.kind == "flux":
            values, error, unit = seen, np.ones(count) / noise**2, "nanomaggy"
        else:
            detected = (seen > 2 * noise) | (constants.softening > 0)
            floored = np.where(detected, seen, 2 * noise)
            values = asinh_magnitude(floored, constants.softening) - constants.vega_offset
            error, unit = np.where(detected, 0.02 + 1.086 * noise / floored, np.nan), "mag"
            # WISE lists an upper limit, with no error, for the targets that it was matched to.
            if is_field or instrument.survey != "WISE":
                observed = observed & detected
        name = (instrument.name or preset.name).format(label)
        columns[name] = (np.where(observed, values, instrument.missing).astype("f4"), unit)
    if instrument.error:
        error = np.where(observed & np.isfinite(error), error, instrument.missing)
        columns[instrument.error.format(label)] = (
            error.astype("f4"),
            unit if unit == "mag" else None,
        )
    return columns
