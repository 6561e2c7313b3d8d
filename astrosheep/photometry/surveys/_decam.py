"""DES, DELVE and the Legacy Surveys, and the families that any of them can give.

The coefficients are from DES DR1 and from the Legacy Surveys' catalogue pages. DES Gold's
"corrected" magnitudes include more than dust, so the extinction is never derived from them.
"""

from typing import Any

from ._infrared import WISE_FILTERS, WISE_OFFSETS, WISE_PROFILE
from ._types import (
    FALSE,
    MORPHOLOGY,
    NEGATIVE,
    NO_BAND,
    NOT_ZERO,
    SEXTRACTOR_FLAGS,
    Candidate,
    Codes,
    ExtinctionColumn,
    Filter,
    Preset,
    Shapes,
    Substitute,
    Survey,
    in_bands,
    morphology,
    named,
)

_DES = {
    "g": Filter(0.481, 3.186, depth=24.7),
    "r": Filter(0.642, 2.140, depth=24.4),
    "i": Filter(0.781, 1.569, depth=23.8),
    "z": Filter(0.917, 1.196, depth=23.1),
    "y": Filter(0.990, 1.048, depth=21.8),
}
# These softenings are our own choice, near the noise in each band.
_DECAM = {
    "g": Filter(0.481, 3.214, softening=0.03, depth=24.7),
    "r": Filter(0.642, 2.165, softening=0.05, depth=24.0),
    "i": Filter(0.781, 1.592, softening=0.07, depth=23.6),
    "z": Filter(0.917, 1.211, softening=0.1, depth=23.1),
}
_FORCED_WISE = {
    "w1": WISE_FILTERS["w1"]._replace(vega_offset=0.0, softening=0.5, depth=21.3),
    "w2": WISE_FILTERS["w2"]._replace(vega_offset=0.0, softening=1.0, depth=20.7),
    "w3": WISE_FILTERS["w3"]._replace(vega_offset=0.0, softening=30.0),
    "w4": WISE_FILTERS["w4"]._replace(vega_offset=0.0, softening=250.0),
}
DES_AT_VIZIER = ("CoadID", "ClCoad", "ExtClsCoad", "rmagPSF")


_BAND_MARKS = {
    **dict.fromkeys(("flags_{}", "sextractor_flags_{}", "{}Flag"), SEXTRACTOR_FLAGS),
    **dict.fromkeys(("imaflags_iso_{}", "{}Iso"), NOT_ZERO),
}


def _des(family: str, *candidates: Candidate, **details: Any) -> Preset:
    # The Gold catalogues give a non-detection 37.5, less any extinction.
    return Preset("DES", family, _DES, candidates, faintest=35.0, marks=_BAND_MARKS, **details)


# Neither survey has a u band, which therefore marks the same names as another survey's.
_AUTO = _des(
    "auto",
    Candidate("mag_auto_{}_DES"),
    Candidate("mag_auto_{}", forbids=("mag_auto_u",)),
    Candidate("mag_auto_{}_dered", forbids=("mag_auto_u", "mag_auto_u_dered"), is_corrected=True),
    Candidate("{}mag", DES_AT_VIZIER, ("umag",), least_bands=4),
    errors=("magerr_auto_{}_DES", "magerr_auto_{}"),
    suggested="mag_auto_{}",
)
_FITTED = _des(
    "fitted",
    *named("bdf_mag_{}", "sof_cm_mag_{}"),
    *named("bdf_mag_{}_corrected", "sof_cm_mag_corrected_{}", is_corrected=True),
    errors=("bdf_mag_err_{}", "sof_cm_mag_err_{}"),
)
_PSF = _des(
    "psf",
    Candidate("wavg_mag_psf_{}", forbids=("mag_auto_u",)),
    Candidate("wavg_mag_psf_{}_dered", is_corrected=True),
    Candidate("mag_psf_{}", ("quick_object_id", "mag_auto_r"), ("mag_psf_u",), least_bands=4),
    Candidate("{}magPSF", DES_AT_VIZIER, ("umagPSF", "umag")),
    errors=("wavg_magerr_psf_{}", "magerr_psf_{}"),
)
# The classes are 0 and 1 for stars and 2 to 4 for galaxies. They rest on spread_model, which is
# over 0.003 for an extended source.
_CLASSES = morphology(
    "DES",
    Shapes(Codes(((-0.2, 0.003), (1, 1))), Codes(((0.003, 0.2), (2, 4))), NEGATIVE),
    named(
        *("extended_class_coadd", "ext_mash", "extended_class_mash_sof", "ExtClsCoad", "ClCoad"),
        *("ext_coadd", "extended_class_wavg", "ext_wavg", "ExtClsWavg"),
        *in_bands("extended_class_{}", "irzg"),
        *in_bands("spread_model_{}", "irzg"),
        *in_bands("wavg_spread_model_{}", "irzg"),
    ),
)
DES = Survey(
    "DES",
    (
        _AUTO,
        _FITTED,
        _des("aperture", Candidate("mag_aper_4_{}"), errors=("magerr_aper_4_{}",)),
        _PSF,
        _CLASSES,
    ),
    marks={"flags_gold": NOT_ZERO, **dict.fromkeys(in_bands("flags_{}", "griz"), SEXTRACTOR_FLAGS)},
    labels=("des", "delve"),
    # Not so for the Gold catalogues, whose corrections also hold apertures and zero points.
    extinction=(
        ExtinctionColumn("mag_auto_{}", minus="mag_auto_{}_dered"),
        ExtinctionColumn("wavg_mag_psf_{}", minus="wavg_mag_psf_{}_dered"),
    ),
)

# The Tractor's models. SIMP and COMP are from the early releases, and those in G from Gaia alone.
_EXTENDED = ("REX", "EXP", "DEV", "SER", "SIMP", "COMP")
_NO_MODEL = ("DUP", "GPSF", "GGAL")
_TYPES = ("morphtype", "type")
_ONLY_IN_LEGACY = ("ls_id", "brickid", "brickname", "flux_ivar_r", "mw_transmission_r")


def _legacy(family: str, filters: dict[str, Filter], *names: Candidate, **details: Any) -> Preset:
    weights = ("flux_ivar_{}",)
    return Preset("Legacy Surveys", family, filters, names, "flux", weights=weights, **details)


_MODEL = _legacy(
    "model",
    _DECAM | _FORCED_WISE,
    Candidate("flux_{}", forbids=("flux_u", "dflux_{}")),
    Candidate("flux_{}", (*_ONLY_IN_LEGACY, "release"), ("dflux_{}",)),  # DR5 has an empty flux_u.
    Candidate("flux_{}", ("dflux_{}",), ("flux_u",), vega_offsets=WISE_OFFSETS),  # unWISE's.
    Candidate("dered_flux_{}", is_corrected=True),
    Candidate("dered_mag_{}", unit="mag", is_corrected=True),
    Candidate("mag_{}", _ONLY_IN_LEGACY, ("mag_u",), least_bands=3, unit="mag"),
    Candidate(
        "mag_{}",
        _TYPES,
        ("mag_u",),
        least_bands=3,
        unit="mag",
        confirmed_by=Codes(words=("PSF", *_EXTENDED, *_NO_MODEL)),
    ),
    signal_to_noise=("snr_{}",),
    marks={"allmask_{}": NOT_ZERO},
)
# SDSS has fibre fluxes too.
_IN_SDSS = (
    "fiberflux_u",
    "fiberFluxIvar_r",
    *in_bands("{}_r", ("modelMag", "modelFlux", "psfMag")),
)
_TOTALS = ("flux_r", "dered_flux_r", "dered_mag_r")
_FIBRE = _legacy(
    "fiber",
    _DECAM,
    Candidate("fiberflux_{}", forbids=(*_IN_SDSS, "flux_u")),
    Candidate("fiberflux_{}", _TOTALS, (*_IN_SDSS[:2], "flux_u")),
    Candidate("fiberflux_{}", _ONLY_IN_LEGACY, _IN_SDSS[:2]),
)
_TRACTOR = morphology(
    "Legacy Surveys",
    Shapes(Codes(words=("PSF",)), Codes(words=_EXTENDED), Codes(words=_NO_MODEL, blank=True)),
    named(*_TYPES, is_text=True),
)
LEGACY = Survey(
    "Legacy Surveys",
    (_MODEL, _FIBRE, _TRACTOR),
    marks={
        "brick_primary": FALSE,
        # Not primary, by a bright star, saturated, wholly masked, not fitted, or in a cluster.
        "maskbits": Codes(set_bits=sum(2**bit for bit in (*range(8), 10, 13, 14, 15))),
        **dict.fromkeys(_TYPES, Codes(words=("DUP",))),
    },
    labels=("legacy", "ls", "decals", "tractor", "desi"),
    extinction=(ExtinctionColumn("mw_transmission_{}", is_transmission=True),),
)


def _any_of(survey: str, family: str, filters: dict[str, Filter], *sources: Preset) -> Preset:
    substitutes = tuple(Substitute(source, min(n, 1)) for n, source in enumerate(sources))
    kind: Any = "extra" if family == MORPHOLOGY else "flux"
    return Preset(survey, family, filters, kind=kind, substitutes=substitutes)


_GRIZY = _DECAM | {"y": _DES["y"]._replace(softening=0.4)}
# What the pretrained DECam model reads. No table is recognised as these, only as their sources.
DECAM = (
    _any_of("DECam", "total", _GRIZY, _MODEL, _AUTO, _FITTED),
    _any_of("DECam", "fiber", {band: _GRIZY[band] for band in "grz"}, _FIBRE),
    _any_of("DECam", "psf", _GRIZY, _PSF),
    _any_of("DECam", MORPHOLOGY, NO_BAND, _TRACTOR, _CLASSES),
    _any_of("WISE", "forced", {b: _FORCED_WISE[b] for b in ("w1", "w2")}, _MODEL, WISE_PROFILE),
)
