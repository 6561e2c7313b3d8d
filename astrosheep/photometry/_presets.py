"""The surveys that astrosheep knows: their filters and their column names, as data."""

import functools
from typing import Any

from ._further_presets import FURTHER_PRESETS, NARROW_BAND_COLUMNS, UKIDSS_COLUMNS
from ._inputs import MORPHOLOGY, Input
from ._survey import Filter, Preset, SurveyFlag

# The extinction coefficients go with unscaled SFD98 E(B-V); docs/photometry.rst has the sources.
_SDSS = {
    "u": Filter(0.355, 4.239, softening=0.14, depth=22.1),
    "g": Filter(0.477, 3.303, softening=0.09, depth=23.2),
    "r": Filter(0.623, 2.285, softening=0.12, depth=23.0),
    "i": Filter(0.763, 1.698, softening=0.18, depth=22.5),
    "z": Filter(0.913, 1.263, softening=0.74, depth=21.0),
}
_DES = {
    "g": Filter(0.481, 3.186, depth=24.7),
    "r": Filter(0.642, 2.140, depth=24.4),
    "i": Filter(0.781, 1.569, depth=23.8),
    "z": Filter(0.917, 1.196, depth=23.1),
    "y": Filter(0.990, 1.048, depth=21.8),
}
_PANSTARRS = {
    "g": Filter(0.487, 3.172, depth=23.3),
    "r": Filter(0.622, 2.271, depth=23.2),
    "i": Filter(0.755, 1.682, depth=23.1),
    "z": Filter(0.868, 1.322, depth=22.3),
    "y": Filter(0.963, 1.087, depth=21.4),
}
_SKYMAPPER = {
    "u": Filter(0.349, 4.31, depth=20.5),
    "v": Filter(0.384, 4.01, depth=20.5),
    "g": Filter(0.510, 3.00, depth=21.7),
    "r": Filter(0.617, 2.31, depth=21.7),
    "i": Filter(0.779, 1.60, depth=20.7),
    "z": Filter(0.916, 1.22, depth=19.7),
}
_VISTA = {
    "Z": Filter(0.878, 1.30, 0.502, depth=22.5),
    "Y": Filter(1.021, 1.00, 0.600, depth=21.5),
    "J": Filter(1.254, 0.705, 0.916, depth=21.2),
    "H": Filter(1.646, 0.459, 1.366, depth=20.8),
    "KS": Filter(2.149, 0.312, 1.827, depth=20.6),
}
_TWOMASS = {
    "j": Filter(1.235, 0.705, 0.91, depth=17.6),
    "h": Filter(1.662, 0.459, 1.39, depth=17.3),
    "k": Filter(2.159, 0.312, 1.85, depth=17.1, aliases=("ks",)),
}
_WISE = {
    "w1": Filter(3.4, 0.184, 2.699, depth=19.8),
    "w2": Filter(4.6, 0.113, 3.339, depth=19.3),
    "w3": Filter(12.0, 0.0241, 5.174, depth=16.7),
    "w4": Filter(22.0, 0.0091, 6.620, depth=14.6),
}
# These softenings are our own choice, near the noise in each band.
_DECAM = {
    "g": Filter(0.481, 3.214, softening=0.03, depth=24.7),
    "r": Filter(0.642, 2.165, softening=0.05, depth=24.0),
    "i": Filter(0.781, 1.592, softening=0.07, depth=23.6),
    "z": Filter(0.917, 1.211, softening=0.1, depth=23.1),
}
_FORCED_WISE = {
    "w1": _WISE["w1"]._replace(vega_offset=0.0, softening=0.5, depth=21.3),
    "w2": _WISE["w2"]._replace(vega_offset=0.0, softening=1.0, depth=20.7),
    "w3": _WISE["w3"]._replace(vega_offset=0.0, softening=30.0),
    "w4": _WISE["w4"]._replace(vega_offset=0.0, softening=250.0),
}
_NO_BAND = {"": Filter(0, 0)}
# Of DES DR2, Y6 Gold, Y3 Gold, VizieR and DELVE; then the measure that those classes rest on.
_DES_MORPHOLOGIES = (
    *("extended_class_coadd", "ext_mash", "extended_class_mash_sof", "ExtClsCoad"),
    *(
        f"{stem}_{band}"
        for stem in ("extended_class", "spread_model", "wavg_spread_model")
        for band in "irzg"
    ),
)


def _sdss(family: str, *vizier: str, **details: Any) -> Preset:
    """Return a family of SDSS magnitudes, under SkyServer's, the files' and VizieR's names."""
    errors = [f"e_{name}" for name in (*vizier, *details.get("shared", ()))]
    return Preset(
        "SDSS",
        family,
        _SDSS,
        (f"{family}Mag_{{}}", *vizier),
        fluxes=(f"{family}Flux_{{}}",),
        errors=(f"{family}MagErr_{{}}", *errors, *details.pop("errors", ())),
        weights=(f"{family}FluxIvar_{{}}", f"{family}Flux_ivar_{{}}"),
        **details,
    )


# Within a survey, the first family that a table has gives the colours.
PRESETS = (
    _sdss(
        "model",
        corrected=("dered_{}",),
        shared=("{}mag", "{}"),
        errors=("err_{}", "{}_err", "{}err"),
        # The one v is SkyMapper's, and its namesake Johnson's V.
        excluding_bands={"y": ("z", ""), "v": ("ug", "gr")},
        stand_ins=("cModel", "petro"),
    ),
    _sdss("cModel"),
    _sdss("petro", "{}Pmag"),
    _sdss("psf", "{}pmag"),
    Preset("SDSS", MORPHOLOGY, _NO_BAND, ("type", "objc_type", "cl"), kind="extra"),
    Preset(
        "DES",
        "auto",
        _DES,
        ("mag_auto_{}_DES", "mag_auto_{}"),
        corrected=("mag_auto_{}_dered",),
        vouched=("{}mag",),
        evidence=("CoadID", "ClCoad", "ExtClsCoad"),
        errors=("magerr_auto_{}_DES", "magerr_auto_{}", "e_{}mag"),
    ),
    Preset(
        "DES",
        "fitted",
        _DES,
        ("bdf_mag_{}", "sof_cm_mag_{}"),
        corrected=("bdf_mag_{}_corrected", "sof_cm_mag_corrected_{}"),
        errors=("bdf_mag_err_{}", "sof_cm_mag_err_{}"),
    ),
    Preset("DES", "aperture", _DES, ("mag_aper_4_{}",), errors=("magerr_aper_4_{}",)),
    Preset(
        "DES",
        "psf",
        _DES,
        ("wavg_mag_psf_{}",),
        corrected=("wavg_mag_psf_{}_dered",),
        vouched=("mag_psf_{}",),
        evidence=("quick_object_id", "mag_auto_r"),
        errors=("wavg_magerr_psf_{}", "magerr_psf_{}"),
    ),
    Preset("DES", MORPHOLOGY, _NO_BAND, _DES_MORPHOLOGIES, kind="extra"),
    Preset(
        "Pan-STARRS",
        "petro",
        _PANSTARRS,
        ("{}petMag_PS", "{}petMag"),
        errors=("{}petMagErr_PS", "{}petMagErr"),
    ),
    Preset(
        "Pan-STARRS",
        "kron",
        _PANSTARRS,
        ("{}MeanKronMag", "{}KronMag", "{}Kmag"),
        errors=("{}MeanKronMagErr", "{}KronMagErr", "e_{}Kmag"),
    ),
    Preset(
        "Pan-STARRS",
        "psf",
        _PANSTARRS,
        ("{}MeanPSFMag", "{}PSFMag"),
        vouched=("{}mag",),
        evidence=(*(f"{band}Kmag" for band in _PANSTARRS), "f_objID", "nDetections"),
        errors=("{}MeanPSFMagErr", "{}PSFMagErr", "e_{}mag"),
    ),
    Preset(
        "SkyMapper",
        "petro",
        _SKYMAPPER,
        ("{}_petro_SM", "{}_petro", "{}Petro"),
        errors=("e_{}_petro_SM", "e_{}_petro", "e_{}Petro"),
        excluding_columns=NARROW_BAND_COLUMNS,
    ),
    Preset(
        "SkyMapper",
        "psf",
        _SKYMAPPER,
        ("{}_psf", "{}PSF"),
        errors=("e_{}_psf", "e_{}PSF"),
        excluding_columns=NARROW_BAND_COLUMNS,
    ),
    Preset(
        "Legacy Surveys",
        "model",
        _DECAM | _FORCED_WISE,
        ("flux_{}",),
        corrected=("dered_flux_{}", "dered_mag_{}"),
        vouched=("mag_{}",),
        evidence=("ls_id", "brickid", "brickname", "flux_ivar_r", "mw_transmission_r"),
        weights=("flux_ivar_{}",),
        kind="flux",
    ),
    Preset(
        "Legacy Surveys", "fiber", _DECAM, ("fiberflux_{}",), weights=("flux_ivar_{}",), kind="flux"
    ),
    Preset("Legacy Surveys", MORPHOLOGY, _NO_BAND, ("morphtype", "type"), kind="extra"),
    Preset(
        "VISTA",
        "petro",
        _VISTA,
        ("{}_VISTA", "{}PetroMag", "{}pmag"),
        errors=("E{}_VISTA", "{}PetroMagErr", "e_{}pmag"),
        excluding_columns=UKIDSS_COLUMNS,
    ),
    Preset(
        "VISTA",
        "aperture",
        _VISTA,
        ("{}AperMag3", "{}ap3"),
        errors=("{}AperMag3Err", "e_{}ap3"),
        excluding_columns=UKIDSS_COLUMNS,
    ),
    Preset("VISTA", "stellarity", _NO_BAND, ("PSTAR_VISTA", "pStar"), kind="extra"),
    Preset(
        "2MASS",
        "default",
        _TWOMASS,
        ("{}_m_2mass", "{}_m", "{}s_m"),
        shared=("{}mag",),
        excluding_bands={"y": ("j", "")},
        errors=("{}_msig_2mass", "{}_msigcom", "{}s_msigcom", "{}_cmsig", "e_{}mag", "e_{}smag"),
        has_upper_limits=True,
    ),
    Preset(
        "WISE",
        "profile",
        _WISE,
        ("{}mpro", "{}mag", "{}mproPM", "{}mpro_pm", "{}_mag", "mag_{}_vg"),
        fluxes=("{}_nanomaggies",),
        errors=(
            *("{}sigmpro", "e_{}mag", "e_{}mproPM", "{}sigmpro_pm", "{}mpro_error", "{}_mag_err"),
        ),
        weights=("{}_nanomaggies_ivar",),
        has_upper_limits=True,
        mostly_limits=("w3", "w4"),
    ),
    *FURTHER_PRESETS,
)


def _decam(family: str, filters: dict[str, Filter], name: str, *sources: tuple[str, str]) -> Preset:
    """Return a family of DECam fluxes. Neither survey has a u band, which marks another's."""
    others = ("flux_u", "mag_auto_u", "mag_psf_u")
    return Preset(
        "DECam", family, filters, (name,), excluding_columns=others, sources=sources, kind="flux"
    )


_GRIZY = _DECAM | {"y": _DES["y"]._replace(softening=0.4)}
_LEGACY = "Legacy Surveys"
# What the pretrained DECam model reads. No table is recognised as these, only as their sources.
COMBINED_PRESETS = (
    _decam("total", _GRIZY, "flux_{}", (_LEGACY, "model"), ("DES", "auto"), ("DES", "fitted")),
    _decam("fiber", {band: _GRIZY[band] for band in "grz"}, "fiberflux_{}", (_LEGACY, "fiber")),
    _decam("psf", _GRIZY, "wavg_mag_psf_{}", ("DES", "psf")),
    Preset(
        "DECam",
        MORPHOLOGY,
        _NO_BAND,
        ("morphtype",),
        sources=((_LEGACY, MORPHOLOGY), ("DES", MORPHOLOGY)),
        kind="extra",
    ),
    Preset(
        "WISE",
        "forced",
        {band: _FORCED_WISE[band] for band in ("w1", "w2")},
        ("flux_{}",),
        sources=((_LEGACY, "model"), ("WISE", "profile")),
        kind="flux",
    ),
)

# VizieR tells SDSS's psf magnitudes from its Petrosian ones by letter case alone.
CASE_SENSITIVE: tuple[str, ...] = ("{}pmag", "{}Pmag", "e_{}pmag", "e_{}Pmag")
CASE_SENSITIVE += ("Gmag", "RPmag", "e_Gmag", "e_RPmag")  # And Gaia's from SDSS's.
SDSS_EXTINCTION = "extinction_{}"
REDDENING_NAMES = ("ebv", "ebv_sfd98", "ebv_sfd", "ebmv_sfd", "e_bv", "E(B-V)", "E_B-V_", "ebmv")
TRANSMISSION = "mw_transmission_{}"
REDSHIFT_NAMES = ("redshift", "z_spec", "zspec", "spec_z", "specz", "zsp")
EXTENDED_TYPE, POINT_TYPE = 3, 6  # SDSS's codes of morphology.
SURVEY_FLAGS = {
    "SDSS": (
        SurveyFlag("clean", 1, good=1),
        SurveyFlag("mode", 4, good=1),
        SurveyFlag("resolve_status", 2**16, good=256, is_bit=True),  # SURVEY_PRIMARY.
    ),
    "Pan-STARRS": (
        # What was seen in only one or two exposures is often no source at all.
        SurveyFlag("nDetections", 9999, good=3, or_more=True),
        SurveyFlag("Nd", 9999, good=3, or_more=True),
        SurveyFlag("primaryDetection", 255, good=1),
    ),
}


def preset_of(item: Input) -> Preset | None:
    """Return the preset that an input comes from, if any."""
    return named_preset(item.survey, item.family)


@functools.cache
def named_preset(survey: str, family: str) -> Preset | None:
    """Return a survey's preset of one family, if there is one."""
    every = (*PRESETS, *COMBINED_PRESETS)
    return next((p for p in every if p.survey == survey and p.family == family), None)


def source_presets(preset: Preset) -> list[Preset]:
    """Return the presets that can give a combined one, best first."""
    return [source for key in preset.sources if (source := named_preset(*key))]


def stand_in_presets(preset: Preset) -> list[Preset]:
    """Return the presets of a family's stand-ins, best first."""
    return [p for p in PRESETS if p.survey == preset.survey and p.family in preset.stand_ins]
