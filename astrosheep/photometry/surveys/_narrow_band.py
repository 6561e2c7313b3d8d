"""S-PLUS and J-PLUS, whose broad bands have names like SkyMapper's.

The coefficients are interpolated, and S-PLUS's agree with its own client's. The names and
wavelengths are from users' public scripts.
"""

from ._types import Preset, Survey, interpolated, named

_NARROW_BANDS = {
    "J0378": interpolated(0.377, 20.3),
    "J0395": interpolated(0.394, 19.9),
    "J0410": interpolated(0.409, 20.0),
    "J0430": interpolated(0.429, 20.0),
    "J0515": interpolated(0.513, 20.2),
    "J0660": interpolated(0.661, 21.1),
    "J0861": interpolated(0.861, 19.9),
}
_SPLUS = {
    "u": interpolated(0.354, 21.0, aliases=("uJAVA",)),
    "g": interpolated(0.475, 21.3),
    "r": interpolated(0.626, 21.3),
    "i": interpolated(0.769, 20.9),
    "z": interpolated(0.883, 20.1),
    # DR1 and DR2 have F378 for J0378.
    **{band: f._replace(aliases=(f"F{band[2:]}",)) for band, f in _NARROW_BANDS.items()},
}
_JPLUS = {
    "uJAVA": interpolated(0.349, 20.8),
    "gSDSS": interpolated(0.480, 21.8),
    "rSDSS": interpolated(0.625, 21.8),
    "iSDSS": interpolated(0.766, 21.3),
    "zSDSS": interpolated(0.911, 20.5),
} | _NARROW_BANDS
_FAMILIES = ("auto", "petro", "psf")
_OWN_BANDS = (*_NARROW_BANDS, *(f"F{band[2:]}" for band in _NARROW_BANDS), "uJAVA", "s2n_r")
_NARROW_BAND_COLUMNS = tuple(f"{band}_{family}" for band in _OWN_BANDS for family in _FAMILIES)
NOT_IN_SKYMAPPER = (*_NARROW_BAND_COLUMNS, "r_auto", "er_petro", "PhotoFlag")
_ONLY_IN_JPLUS = tuple(f"{band}SDSS_{family}" for band in "gri" for family in _FAMILIES[:2])


def _splus(family: str) -> Preset:
    candidates = named(f"{{}}_{family}", requires=_NARROW_BAND_COLUMNS, forbids=_ONLY_IN_JPLUS)
    return Preset("S-PLUS", family, _SPLUS, candidates, errors=(f"e{{}}_{family}",))


def _jplus(family: str) -> Preset:
    candidates = named(f"{{}}_{family}", requires=_ONLY_IN_JPLUS)
    return Preset("J-PLUS", family, _JPLUS, candidates, errors=(f"{{}}_{family}_err",))


SPLUS = Survey(
    "S-PLUS", tuple(map(_splus, _FAMILIES)), reddening={"EBV_SCH": 1.0}, labels=("splus",)
)
JPLUS = Survey("J-PLUS", tuple(map(_jplus, _FAMILIES[:2])))
