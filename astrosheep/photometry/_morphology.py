"""Read each survey's own verdict on whether a source is extended."""

import numpy as np

from ..catalog._columns import as_text, values_and_mask
from ._names import Names
from ._presets import EXTENDED_TYPE, POINT_TYPE
from ._survey import Preset

# The Tractor's models, by their first three letters. SIMP and COMP are from the early releases.
_TRACTOR_TYPES = {"PSF": POINT_TYPE} | dict.fromkeys(
    ("REX", "EXP", "DEV", "SER", "SIM", "COM"), EXTENDED_TYPE
)
# Above the one, spread_model shows a source to be extended. Beyond the other it is a marker.
_SPREAD_LIMIT, _LARGEST_SPREAD = 0.003, 0.2
_CHECKED_ROWS = 500


def morphology_column(names: Names, preset: Preset) -> str | None:
    """Return a survey's column of morphology, and never another that shares its name."""
    if preset.survey == "Legacy Surveys":
        return tractor_column(names)
    return names.find(preset.names, check=_are_types if preset.survey == "SDSS" else _are_classes)


def tractor_column(names: Names) -> str | None:
    """Return the column that holds the Legacy Surveys' types, which are words."""
    for name in names.spelled("morphtype") + names.spelled("type"):
        some = names.cells(name, _CHECKED_ROWS)
        if is_text(some):
            given = np.count_nonzero(as_text(some) != "")
            if 2 * np.isfinite(tractor_codes(some)).sum() > given:
                return name
    return None


def is_text(column: object) -> bool:
    """Tell whether a column holds one word for each row."""
    values = values_and_mask(column)[0]
    return values.ndim == 1 and values.dtype.kind in "SUOT"


def tractor_codes(column: object) -> np.ndarray:
    """Return the Tractor's types as SDSS's codes, with NaN for any other word."""
    values, mask = values_and_mask(column)
    is_plain = values.dtype.kind in "SU"  # These compare far faster than they decode.
    stems = values.astype(f"{values.dtype.kind}3") if is_plain else as_text(column).astype("U3")
    codes = np.full(len(stems), np.nan, np.float32)
    for word, code in _TRACTOR_TYPES.items():
        codes[stems == np.array(word, stems.dtype)] = code
    return codes if mask is None else np.where(mask, np.float32(np.nan), codes)


def extendedness(survey: str, values: np.ndarray) -> np.ndarray:
    """Return 1 for an extended source, 0 for a point source and NaN if the survey does not say."""
    if survey == "DES":  # Its classes are 0 and 1 for stars and 2 to 4 for galaxies.
        is_spread = np.abs(values) < _LARGEST_SPREAD
        extended = np.isin(values, (2, 3, 4)) | (is_spread & (values > _SPREAD_LIMIT))
        return np.where(extended, 1, np.where(is_spread | (values == 1), 0, np.nan))
    return np.where(values == EXTENDED_TYPE, 1, np.where(values == POINT_TYPE, 0, np.nan))


def _are_types(values: np.ndarray) -> bool:
    """Tell SDSS's morphological codes from another column that is called ``type``."""
    usual = np.count_nonzero((values == EXTENDED_TYPE) | (values == POINT_TYPE))
    return bool(2 * usual > len(values) and ((values >= 0) & (values <= 9)).all())


def _are_classes(values: np.ndarray) -> bool:
    return bool(np.isfinite(extendedness("DES", values)).any())
