"""S-PLUS and J-PLUS, whose broad bands have names like SkyMapper's."""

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
    "u": interpolated(0.354, 21.0),
    "g": interpolated(0.475, 21.3),
    "r": interpolated(0.626, 21.3),
    "i": interpolated(0.769, 20.9),
    "z": interpolated(0.883, 20.1),
} | _NARROW_BANDS
_JPLUS = {
    "uJAVA": interpolated(0.349, 20.8),
    "gSDSS": interpolated(0.480, 21.8),
    "rSDSS": interpolated(0.625, 21.8),
    "iSDSS": interpolated(0.766, 21.3),
    "zSDSS": interpolated(0.911, 20.5),
} | _NARROW_BANDS
_FAMILIES = ("auto", "petro", "psf")
NARROW_BAND_COLUMNS = tuple(f"{band}_{family}" for band in _NARROW_BANDS for family in _FAMILIES)
_ONLY_IN_JPLUS = tuple(f"{band}SDSS_{family}" for band in "gri" for family in _FAMILIES[:2])


def _splus(family: str) -> Preset:
    candidates = named(f"{{}}_{family}", requires=NARROW_BAND_COLUMNS, forbids=_ONLY_IN_JPLUS)
    return Preset("S-PLUS", family, _SPLUS, candidates)


def _jplus(family: str) -> Preset:
    candidates = named(f"{{}}_{family}", requires=_ONLY_IN_JPLUS)
    return Preset("J-PLUS", family, _JPLUS, candidates, errors=(f"{{}}_{family}_err",))


SPLUS = Survey("S-PLUS", tuple(map(_splus, _FAMILIES)))
JPLUS = Survey("J-PLUS", tuple(map(_jplus, _FAMILIES[:2])))
