"""VISTA, UKIDSS, 2MASS and WISE, all in Vega magnitudes.

VISTA's coefficients follow the Fitzpatrick (1999) law for a 7000 K source, with Z and Y
interpolated, and 2MASS takes VISTA's. UKIDSS's are from Schlafly & Finkbeiner (2011), quoted, with
Y interpolated, and its AB - Vega is from Hewett et al. (2006), quoted. WISE's are from the Legacy
Surveys' catalogue pages.
"""

from ._types import Candidate, Filter, Preset, Survey, extra, in_bands, interpolated, named

_VISTA = {
    "Z": Filter(0.878, 1.30, 0.502, depth=22.5),
    "Y": Filter(1.021, 1.00, 0.600, depth=21.5),
    "J": Filter(1.254, 0.705, 0.916, depth=21.2),
    "H": Filter(1.646, 0.459, 1.366, depth=20.8),
    "KS": Filter(2.149, 0.312, 1.827, depth=20.6),
}
_UKIDSS = {
    "y": interpolated(1.031, 20.8, vega_offset=0.634),
    "j": Filter(1.248, 0.709, 0.938, depth=20.5, aliases=("j_1",)),  # The first of two epochs.
    "h": Filter(1.631, 0.449, 1.379, depth=20.2),
    "k": Filter(2.201, 0.302, 1.900, depth=20.1),
}
_TWOMASS = {
    "j": Filter(1.235, 0.705, 0.91, depth=17.6),
    "h": Filter(1.662, 0.459, 1.39, depth=17.3),
    "k": Filter(2.159, 0.312, 1.85, depth=17.1, aliases=("ks",)),
}
WISE_FILTERS = {
    "w1": Filter(3.4, 0.184, 2.699, depth=19.8),
    "w2": Filter(4.6, 0.113, 3.339, depth=19.3),
    "w3": Filter(12.0, 0.0241, 5.174, depth=16.7),
    "w4": Filter(22.0, 0.0091, 6.620, depth=14.6),
}
WISE_OFFSETS = {band: constants.vega_offset for band, constants in WISE_FILTERS.items()}
# UKIDSS has VISTA's names, but K for Ks.
_ONLY_IN_UKIDSS = ("kAperMag3", "j_1AperMag3", "kPetroMag", "j_1PetroMag", "kPsfMag", "j_1PsfMag")
# Both name their psf magnitudes as Pan-STARRS does.
INFRARED_PSF = in_bands("{}PsfMag", ("j", "j_1", "h", "k", "ks"))


def _vista(family: str, *names: str, errors: tuple[str, ...]) -> Preset:
    return Preset("VISTA", family, _VISTA, named(*names, forbids=_ONLY_IN_UKIDSS), errors=errors)


def _ukidss(family: str, name: str, forbids: tuple[str, ...] = ()) -> Preset:
    candidates = named(name, requires=_ONLY_IN_UKIDSS, forbids=forbids)
    return Preset("UKIDSS", family, _UKIDSS, candidates, errors=(f"{name}Err",))


VISTA = Survey(
    "VISTA",
    (
        _vista("petro", "{}_VISTA", "{}PetroMag", "{}pmag", errors=("E{}_VISTA", "{}PetroMagErr")),
        _vista("aperture", "{}AperMag3", "{}ap3", errors=("{}AperMag3Err",)),
        extra("VISTA", "stellarity", "PSTAR_VISTA", "pStar"),
    ),
    exact_names=("Zpmag",),
    labels=("vista", "vhs", "viking"),
)
UKIDSS = Survey(
    "UKIDSS",
    (
        _ukidss("petro", "{}PetroMag"),
        _ukidss("aperture", "{}AperMag3"),
        _ukidss("psf", "{}PsfMag", forbids=in_bands("{}PSFMag", "gri")),
    ),
    labels=("ukidss", "ulas"),
)
TWOMASS = Survey(
    "2MASS",
    (
        Preset(
            "2MASS",
            "default",
            _TWOMASS,
            (*named("{}_m_2mass", "{}_m"), Candidate("{}mag", forbids=("Ymag",), least_bands=3)),
            errors=("{}_msig_2mass", "{}_msigcom", "{}_cmsig"),
            has_upper_limits=True,
        ),
    ),
    labels=("2mass", "tmass", "twomass"),
)
WISE_PROFILE = Preset(
    "WISE",
    "profile",
    WISE_FILTERS,
    (
        *named("{}mpro", "{}mag", "{}mproPM", "{}mpro_pm", "{}_mag", "mag_{}_vg"),
        *named("{}_nanomaggies", "F{}", unit="nanomaggy", vega_offsets=WISE_OFFSETS),
    ),
    errors=("{}sigmpro", "{}sigmpro_pm", "{}mpro_error", "{}_mag_err"),
    weights=("{}_nanomaggies_ivar",),
    has_upper_limits=True,
    mostly_limits=("w3", "w4"),
)
WISE = Survey("WISE", (WISE_PROFILE,), labels=("wise", "allwise", "catwise", "unwise"))
