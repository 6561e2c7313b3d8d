"""Units of brightness, and the conversions between them."""

import math
from typing import Any

import numpy as np
from astropy import units as u

from ._inputs import Input

POGSON = 2.5 / math.log(10)
_JANSKYS_IN_A_NANOMAGGY = 3.631e-6
# Spellings that FITS and VOTable parsers leave unrecognised.
_NONE = {"", "none", "---"}
_NANOMAGGY = {"nanomaggy", "nanomaggies", "nanomaggie", "nmgy"}
_MICROJANSKY = {"mujy", "microjy", "microjansky"}
_SYSTEMS = (
    dict.fromkeys(("mag", "mags", "magnitude", "magnitudes"), "own")
    | dict.fromkeys(("ab", "mag(ab)", "abmag", "magab", "mag_ab"), "AB")
    | dict.fromkeys(("vega", "mag(vega)", "vegamag", "magvega", "mag_vega"), "Vega")
)


def _spelling(unit: Any) -> str:
    text = unit.name if isinstance(unit, u.NamedUnit) else str(unit)  # Formatting one is slow.
    return text.lower().replace(" ", "").strip("'\"")


def is_stated(unit: Any) -> bool:
    """Whether a column's unit says anything."""
    return _spelling(unit) not in _NONE


def magnitude_system(unit: Any) -> str | None:
    """Return "AB", "Vega" or the survey's "own" for a unit of magnitudes, and None for others."""
    return _SYSTEMS.get(_spelling(unit))


def magnitude_scale(unit: Any) -> float | None:
    """Return what brings an error or an extinction to magnitudes, or None if it is neither."""
    if not is_stated(unit) or magnitude_system(unit) or isinstance(unit, u.UnrecognizedUnit):
        return 1.0
    return float(unit.to(u.mag)) if unit.is_equivalent(u.mag) else None


def flux_unit(unit: Any) -> tuple[str | None, float]:
    """Return ("nanomaggy", the factor to it) for a flux density, else the unit's name and 1."""
    if (spelling := _spelling(unit)) in _NONE:
        return None, 1.0
    if spelling in _NANOMAGGY:
        return "nanomaggy", 1.0
    if spelling in _SYSTEMS:  # Astropy would take "AB" for a unit of its own.
        return spelling, 1.0
    parsed = u.Unit("uJy" if spelling in _MICROJANSKY else unit, parse_strict="silent")
    if isinstance(parsed, u.UnitBase):
        for known, size in [(u.Jy, _JANSKYS_IN_A_NANOMAGGY), (u.mgy, 1e-9)]:
            if parsed.is_equivalent(known):
                return "nanomaggy", float(parsed.to(known) / size)
    return str(unit), 1.0


def scale_to(item: Input, column: str, unit: Any) -> float:
    """Return what brings a flux or an extra to an input's unit, or raise."""
    name, scale = flux_unit(unit)
    if name == item.unit or str(unit) == item.unit:
        return scale if name == item.unit else 1.0
    try:
        return float(u.Unit(unit).to(item.unit))
    except (ValueError, TypeError):
        has = f"is in {unit}" if unit else "has no unit"
        wanted = {"nanomaggy": "mag, mag(AB), nanomaggy or a multiple of Jy", None: "no unit"}
        raise ValueError(
            f"Column {column!r} {has}, so it cannot be read as {item.name}. "
            f"Set its unit: the model takes {wanted.get(item.unit, item.unit)}."
        ) from None


def stated_kind(column: str, unit: Any) -> str | None:
    """Return "magnitude" or "flux" if a column's unit, or else its name, says which it is."""
    if is_stated(unit):
        is_flux = flux_unit(unit)[0] == "nanomaggy"
        return "magnitude" if magnitude_system(unit) else "flux" if is_flux else None
    name = column.lower()
    if ("flux" in name and "flux_mag" not in name) or "maggies" in name:  # Not g_psfflux_mag.
        return "flux"
    return "magnitude" if "mag" in name or "mpro" in name else None


def nanomaggies(magnitudes: np.ndarray) -> np.ndarray:
    """Return the flux of ordinary AB magnitudes."""
    return np.exp((22.5 - magnitudes) * (1 / POGSON))


def asinh_magnitude(flux: np.ndarray, softening: float) -> np.ndarray:
    """Return the magnitude of nanomaggies (Lupton et al. 1999); Pogson's if unsoftened."""
    if not softening:  # No magnitude stands for a flux that is not positive.
        return 22.5 - POGSON * np.log(np.where(flux > 0, flux, np.nan))
    # By way of the logarithm, since np.arcsinh is several times slower on most processors.
    ratio = np.abs(flux * (0.5 / softening))
    arcsinh = np.copysign(np.log(ratio + np.sqrt(ratio * ratio + 1)), flux)
    return 22.5 - POGSON * math.log(softening) - POGSON * arcsinh


def asinh_flux(magnitude: np.ndarray, softening: Any) -> np.ndarray:
    """Undo `asinh_magnitude`."""
    flux = nanomaggies(magnitude)
    return flux - softening**2 / flux


def magnitude_error(flux: np.ndarray, noise: np.ndarray, softening: Any) -> np.ndarray:
    """Return the error of an asinh magnitude, from the noise in its flux."""
    return POGSON * noise / np.sqrt(flux * flux + 4 * softening**2)
