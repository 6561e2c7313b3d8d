"""What a model knows about each of its inputs. A matrix of photometry is inputs x sources."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .surveys import BY_FAMILY, SURVEYS
from .surveys._types import MORPHOLOGY as MORPHOLOGY
from .surveys._types import Kind, Preset

R_BAND_MICRONS = 0.62
APERTURE = "aperture"  # The family of an input that says which family gave the main magnitudes.
_ERROR = " error"  # Ends the family of an input that is a band's error.


@dataclass(frozen=True)
class Input:
    """One quantity that a model reads. Fluxes reach the model as asinh magnitudes.

    A model stores these, so what a column means to it never changes with the presets.

    Attributes
    ----------
    name : str
        The survey's own column name, which is the key to use in ``columns=``.
    kind : {"magnitude", "flux", "extra"}
        How the survey gives it. An extra is any feature that is not a band.
    survey, family, band : str
        Such as "SDSS", "psf" and "r". They are empty for a column with no preset.
    wavelength : float
        In microns; 0 if unknown.
    extinction : float
        Magnitudes of extinction for each unit of SFD98 E(B-V).
    vega_offset : float
        AB minus the survey's own magnitude.
    softening : float
        The flux below which the asinh magnitude turns linear, in `unit`.
    depth : float
        Roughly the AB magnitude at five times the noise, to scale simulated noise; 0 if unknown.
    unit : str or None
        The unit of a flux or an extra.
    column, error_column : str
        The columns that it was read from in training.
    max_error : float
        A magnitude with an error of this or more is a non-detection, and counts as missing.
    has_upper_limits : bool
        Whether a magnitude with a null error is an upper limit.
    needs_error : bool
        Whether most values are upper limits, so that it is left out if there are no errors.
    """

    name: str
    kind: Kind = "magnitude"
    survey: str = ""
    family: str = ""
    band: str = ""
    wavelength: float = 0.0
    extinction: float = 0.0
    vega_offset: float = 0.0
    softening: float = 0.0
    depth: float = 0.0
    unit: str | None = None
    column: str = ""
    error_column: str = ""
    max_error: float = 1.0
    has_upper_limits: bool = False
    needs_error: bool = False

    @property
    def is_optical(self) -> bool:
        """Whether this is a known filter at visible wavelengths."""
        return 0.3 < self.wavelength < 1.01 and not self.vega_offset

    @property
    def is_mid_infrared(self) -> bool:
        """Whether this is a known filter at 3 to 5 microns, where quasars stand out."""
        return 3 < self.wavelength < 5

    @property
    def is_comparable(self) -> bool:
        """Whether this is a known filter that sees a whole source, as Gaia's of a galaxy do not."""
        survey = SURVEYS.get(self.survey)
        return bool(self.wavelength) and (survey is None or survey.sees_whole_source)

    @property
    def is_aperture(self) -> bool:
        """Whether this says which family gave the main magnitudes. Aperture magnitudes do not."""
        return self.family == APERTURE and self.kind == "extra"

    @property
    def is_error(self) -> bool:
        """Whether this is a band's error."""
        return self.family.endswith(_ERROR)

    @property
    def preset(self) -> Preset | None:
        """The preset that this comes from or, for an error, that its band does."""
        return BY_FAMILY.get((self.survey, self.family.removesuffix(_ERROR)))


@functools.cache
def named_input(survey: str, family: str, band: str = "") -> Input:
    """Return the input of one band in one family of a survey's measurements."""
    preset = BY_FAMILY[survey, family]
    return Input(
        preset.name.format(band),
        preset.kind,
        survey,
        family,
        band,
        *preset.filters[band][:5],
        unit=None if preset.kind == "extra" else "nanomaggy",
        has_upper_limits=preset.has_upper_limits,
        needs_error=band in preset.mostly_limits,
    )


def survey_inputs(
    survey: str, family: str, bands: Sequence[str] | None = None
) -> tuple[Input, ...]:
    """Return `named_input` for some bands, or else for all that the family has."""
    bands = bands or list(BY_FAMILY[survey, family].filters)
    return tuple(named_input(survey, family, band) for band in bands)


def error_input(item: Input) -> Input:
    """Return the input that is a band's error, in the magnitudes that the model is given.

    Where this family has none, it is that of the model's next family in the same band.
    """
    return Input(f"{item.name}_error", "extra", item.survey, item.family + _ERROR, item.band)


def band_indices(inputs: Sequence[Input]) -> list[list[int]]:
    """Return the inputs of each band, blue to red, with its main magnitude first."""
    bands: dict[tuple[str, str], list[int]] = {}
    for index, item in enumerate(inputs):
        if item.kind != "extra":
            bands.setdefault((item.survey, item.band or item.name), []).append(index)
    return sorted(bands.values(), key=lambda band: inputs[band[0]].wavelength or float("inf"))


def main_indices(inputs: Sequence[Input]) -> list[int]:
    """Return the main magnitude of each band, blue to red."""
    return [band[0] for band in band_indices(inputs)]


def family_indices(inputs: Sequence[Input]) -> list[list[int]]:
    """Return the inputs that tables have or lack together, such as all psf magnitudes."""
    families: dict[tuple[str, str], list[int]] = {}
    for index, item in enumerate(inputs):
        families.setdefault((item.survey, item.family or item.name), []).append(index)
    return list(families.values())


def colour_pairs(inputs: Sequence[Input]) -> list[tuple[int, int]]:
    """Return the main magnitudes of each two neighbouring bands."""
    return list(pairwise(main_indices(inputs)))


def shape_pairs(inputs: Sequence[Input]) -> list[tuple[int, int]]:
    """Return each further magnitude and its band's main one, as in psf - model."""
    return [(index, band[0]) for band in band_indices(inputs) for index in band[1:]]


def reference_index(inputs: Sequence[Input], microns: float = R_BAND_MICRONS) -> int | None:
    """Return the main magnitude nearest to a wavelength, or the middle one if none is known."""
    main = main_indices(inputs)
    known = [index for index in main if inputs[index].wavelength]
    if any(inputs[index].is_optical for index in known):
        known = [index for index in known if inputs[index].is_comparable]
    if known:
        return min(known, key=lambda index: abs(inputs[index].wavelength - microns))
    return main[len(main) // 2] if main else None


def band_magnitudes(bands: Sequence[Sequence[int]], values: np.ndarray) -> np.ndarray:
    """Return bands x sources: the first magnitude that a source has in each of `band_indices`."""
    return np.array([first_known(values, band) for band in bands]).reshape(
        len(bands), values.shape[1]
    )


def first_known(
    values: np.ndarray, order: Sequence[int], offsets: Sequence[float] | None = None
) -> np.ndarray:
    """Return the first of some inputs that each source has, plus that input's offset."""
    offsets = offsets or [0] * len(order)
    known = values[order[0]] + offsets[0]
    rows = np.flatnonzero(known != known) if order[1:] else np.empty(0, np.intp)
    for index, offset in zip(order[1:], offsets[1:], strict=True):
        if not len(rows):
            break
        if len(rows) == len(known):
            known = found = values[index] + offset
        else:
            known[rows] = found = values[index].take(rows, mode="wrap") + offset
        rows = rows.compress(found != found)
    return known
