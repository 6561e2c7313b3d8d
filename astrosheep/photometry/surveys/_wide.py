"""SDSS, Pan-STARRS and SkyMapper.

The coefficients of SDSS and Pan-STARRS are from Schlafly & Finkbeiner (2011). SkyMapper's follow
the Fitzpatrick (1999) law for a 7000 K source.
"""

from typing import Any

from ._decam import DES_AT_VIZIER
from ._infrared import INFRARED_PSF
from ._narrow_band import NOT_IN_SKYMAPPER
from ._types import (
    FALSE,
    SEXTRACTOR_FLAGS,
    STELLARITY,
    Candidate,
    Codes,
    ExtinctionColumn,
    Filter,
    Preset,
    Rival,
    Shapes,
    Substitute,
    Survey,
    in_bands,
    morphology,
    named,
)

_SDSS = {
    "u": Filter(0.355, 4.239, softening=0.14, depth=22.1),
    "g": Filter(0.477, 3.303, softening=0.09, depth=23.2),
    "r": Filter(0.623, 2.285, softening=0.12, depth=23.0),
    "i": Filter(0.763, 1.698, softening=0.18, depth=22.5),
    "z": Filter(0.913, 1.263, softening=0.74, depth=21.0),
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
# Columns that only one survey's tables have.
_SDSS_AT_VIZIER = ("q_mode", "rpmag", "rPmag", *in_bands("SDSS{}", ("8", "9", "12", "16")))
_SDSS_BY_NAME = in_bands("psfMag_{}", "gri")
_PANSTARRS_AT_VIZIER = (*in_bands("{}Kmag", _PANSTARRS), "f_objID")
# A y beside an x is a position. The one v is SkyMapper's, and its namesake Johnson's V.
_UGRIZ: dict[str, Any] = {
    "least_bands": 5,
    "rivals": (Rival("y", unless="x"), Rival("v", "ug", "gr")),
}


def _sdss(family: str, *others: Candidate, errors: tuple[str, ...] = (), **details: Any) -> Preset:
    flux = Candidate(f"{family}Flux_{{}}", unit="nanomaggy")
    return Preset(
        "SDSS",
        family,
        _SDSS,
        (Candidate(f"{family}Mag_{{}}"), flux, *others),
        errors=(f"{family}MagErr_{{}}", *errors),
        weights=(f"{family}FluxIvar_{{}}", f"{family}Flux_ivar_{{}}"),
        **details,
    )


_CMODEL, _PETROSIAN = _sdss("cModel"), _sdss("petro", Candidate("{}Pmag"))
SDSS = Survey(
    "SDSS",
    (
        _sdss(
            "model",
            Candidate("dered_{}", is_corrected=True),
            Candidate("{}mag", requires=_SDSS_AT_VIZIER, least_bands=5),
            Candidate("{}mag", forbids=(*_PANSTARRS_AT_VIZIER, *DES_AT_VIZIER), **_UGRIZ),
            Candidate("{}", _SDSS_BY_NAME, **_UGRIZ),
            Candidate("{}", **_UGRIZ),
            errors=("err_{}", "{}_err", "{}err"),
            substitutes=(Substitute(_CMODEL, 1), Substitute(_PETROSIAN, 2, keeps_shapes=False)),
            enough_bands=5,
        ),
        _CMODEL,
        _PETROSIAN,
        _sdss("psf", Candidate("{}pmag")),
        morphology(
            "SDSS",
            Shapes(Codes(((6, 6),)), Codes(((3, 3),)), Codes(((-1e30, 0), (99, 1e30)), blank=True)),
            (*named("type", "objc_type", "cl"), Candidate("class", ("rmag", "rpmag", "rPmag"))),
        ),
    ),
    marks={
        "clean": FALSE,
        "q_mode": Codes(((0, 0),), ("0",), blank=True),  # A clean row has a plus sign.
        "mode": Codes(((0, 0), (2, 4))),
        "resolve_status": Codes(unset_bits=256),  # SURVEY_PRIMARY.
    },
    extinction=(
        ExtinctionColumn("extinction_{}"),
        *(ExtinctionColumn(name, minus="dered_{}") for name in ("modelMag_{}", "{}mag", "{}")),
    ),
    exact_names=tuple(n for s in ("{}pmag", "{}Pmag", "fiberFlux_{}") for n in in_bands(s, _SDSS)),
    labels=("sdss",),
)

# What was seen in only one or two exposures is often no source at all.
_TOO_FEW_DETECTIONS = Codes(((0, 2),))
_PANSTARRS_IDS = Codes(((7e16, 2.2e17),))  # They begin with a zone of declination.
_NOT_GRIZY = ("umag", *DES_AT_VIZIER)
PANSTARRS = Survey(
    "Pan-STARRS",
    (
        Preset(
            "Pan-STARRS",
            "petro",
            _PANSTARRS,
            named("{}petMag_PS", "{}petMag"),
            errors=("{}petMagErr_PS", "{}petMagErr"),
        ),
        Preset(
            "Pan-STARRS",
            "kron",
            _PANSTARRS,
            named("{}MeanKronMag", "{}KronMag", "{}Kmag"),
            errors=("{}MeanKronMagErr", "{}KronMagErr"),
        ),
        Preset(
            "Pan-STARRS",
            "psf",
            _PANSTARRS,
            (
                *named("{}MeanPSFMag", "{}_mean_psf_mag"),
                Candidate("{}PSFMag", forbids=INFRARED_PSF),
                Candidate("{}PSFMag", in_bands("{}PSFMag", "gri"), bands="griz"),
                Candidate("{}mag", (*_PANSTARRS_AT_VIZIER, "nDetections", "Nd"), _NOT_GRIZY, 4),
                Candidate("{}mag", ("Qual", "Ns"), _NOT_GRIZY, 5),
                Candidate("{}mag", ("f_objID",), _SDSS_AT_VIZIER, 4),
                Candidate("{}mag", ("objID",), _NOT_GRIZY, 5, confirmed_by=_PANSTARRS_IDS),
            ),
            errors=("{}MeanPSFMagErr", "{}PSFMagErr", "{}_mean_psf_mag_error"),
        ),
    ),
    marks={
        **dict.fromkeys(("nDetections", "n_detections", "Nd"), _TOO_FEW_DETECTIONS),
        # With no good measurement, or with a suspect or bad stack.
        **dict.fromkeys(("qualityFlag", "quality_flag", "Qual"), Codes(set_bits=192, unset_bits=4)),
        "primaryDetection": Codes(((0, 0), (2, 255))),
    },
    labels=("ps", "panstarrs", "pan_starrs"),
)


def _skymapper(family: str, *names: str) -> Preset:
    return Preset("SkyMapper", family, _SKYMAPPER, named(*names, forbids=NOT_IN_SKYMAPPER))


SKYMAPPER = Survey(
    "SkyMapper",
    (
        _skymapper("petro", "{}_petro_SM", "{}_petro", "{}Petro"),
        _skymapper("psf", "{}_psf", "{}PSF"),
        morphology("SkyMapper", STELLARITY, named("class_star", "ClassStar")),
    ),
    marks={"flags": SEXTRACTOR_FLAGS},
    labels=("skymapper", "smss"),
)
