"""How a survey's filters, columns and quality marks are described. ``{}`` stands for a band."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

Kind = Literal["magnitude", "flux", "extra"]
MORPHOLOGY = "morphology"  # The family of an input that is 1 if extended and 0 for a point source.


class Filter(NamedTuple):
    """The constants of one band, as `Input` defines them, and its other names."""

    wavelength: float
    extinction: float
    vega_offset: float = 0.0
    softening: float = 0.0
    depth: float = 0.0
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Codes:
    """Some of the values that a column of types or of quality marks can hold."""

    ranges: tuple[tuple[float, float], ...] = ()  #: The least and the greatest of each.
    words: tuple[str, ...] = ()  #: Compared by their first three characters, in any letter case.
    set_bits: int = 0  #: A number counts if it has any of these.
    unset_bits: int = 0  #: And if it has none of these.
    blank: bool = False  #: Whether an empty cell counts.


class Shapes(NamedTuple):
    """What the values in a survey's column of morphology mean."""

    point: Codes
    extended: Codes
    unknown: Codes


class Rival(NamedTuple):
    """A band that a survey lacks, and how to distinguish it from a namesake."""

    band: str
    between: str = ""  #: The survey's two bands that it would lie between.
    namesake_between: str = ""
    unless: str = ""  #: A column beside which it is no band.


@dataclass(frozen=True)
class Candidate:
    """A name that tables give to a family's columns, and when it means that family.

    A generic name, which any survey might use, counts only if it names ``least_bands`` of the
    optical bands (or of the bands, if none is optical). Its values are checked before it is read.
    """

    name: str
    requires: tuple[str, ...] = ()  #: The table must have one of these columns, if any are listed.
    forbids: tuple[str, ...] = ()  #: It must have none of these.
    least_bands: int = 0
    bands: str = ""  #: The only bands that it can name, if not all.
    rivals: tuple[Rival, ...] = ()  #: Beside these it is refused, unless they are namesakes.
    confirmed_by: Codes | None = None  #: What the required column must hold, or it is refused.
    unit: str = ""  #: Of a column that states none, if it is not the family's.
    vega_offsets: Mapping[str, float] = field(default_factory=dict)  #: For Vega nanomaggies.
    is_corrected: bool = False  #: Whether extinction is taken out already, which is preferred.
    is_text: bool = False  #: Whether only a column of text counts.


class Substitute(NamedTuple):
    """A family that can be read in place of another.

    A model's ``aperture`` input then has this value. A model with no such input reads no other
    family in the same bands, unless their differences from this one still measure shape.
    """

    preset: "Preset"
    aperture: int = 0
    keeps_shapes: bool = True


@dataclass(frozen=True, eq=False)
class Preset:
    """One family of a survey's measurements, such as SDSS's psf magnitudes.

    Of it and its substitutes, the first that has ``enough_bands`` is read, or else the fullest.
    """

    survey: str
    family: str
    filters: Mapping[str, Filter]
    candidates: tuple[Candidate, ...] = ()  #: Best first. Models use the first one's name.
    kind: Kind = "magnitude"
    errors: tuple[str, ...] = ()  #: In magnitudes. So is ``e_`` before a column's own name.
    flux_errors: tuple[str, ...] = ()  #: In the flux's unit.
    weights: tuple[str, ...] = ()  #: Inverse variances, in which 0 marks no measurement.
    signal_to_noise: tuple[str, ...] = ()
    marks: Mapping[str, Codes] = field(default_factory=dict)  #: For a band, if it is measured.
    flux_unit: str = "nanomaggy"  #: Of a flux that states none.
    faintest: float = 40.0  #: A magnitude of this or more marks a non-detection.
    has_upper_limits: bool = False  #: Whether a null error marks an upper limit.
    mostly_limits: tuple[str, ...] = ()  #: Bands that are left out if they have no errors.
    shapes: Shapes | None = None  #: For morphology.
    substitutes: tuple[Substitute, ...] = ()  #: Best first. With no candidates, it has only these.
    enough_bands: int = 3
    suggested: str = ""  #: The name in the survey's own archive, if that is not the first.

    @property
    def name(self) -> str:
        """The name of its inputs."""
        return self.candidates[0].name if self.candidates else self.substitutes[0].preset.name

    @property
    def all_errors(self) -> tuple[str, ...]:
        """Every name of its errors in magnitudes."""
        return *self.errors, *(f"e_{candidate.name}" for candidate in self.candidates)

    def names_in_band(self, names: Sequence[str], band: str) -> list[str]:
        """Return some names in one band, under each of that band's own names."""
        labels = (band, *self.filters[band].aliases) if band in self.filters else (band,)
        return [name.replace("{}", label) for name in names for label in labels]


class ExtinctionColumn(NamedTuple):
    """A column that gives a band's extinction: as it is, less another, or as a transmission."""

    name: str
    minus: str = ""
    is_transmission: bool = False
    needs_band: bool = False  #: Whether the name counts only beside the survey's photometry.


@dataclass(frozen=True)
class Survey:
    """A survey's families of measurements, and what holds for all of them."""

    name: str
    presets: tuple[Preset, ...]  #: The first that a table has gives the colours, the rest shapes.
    marks: Mapping[str, Codes] = field(default_factory=dict)  #: Of unclean or repeated rows.
    extinction: tuple[ExtinctionColumn, ...] = ()  #: Best first.
    reddening: Mapping[str, float] = field(default_factory=dict)  #: E(B-V), with factors to SFD98.
    exact_names: tuple[str, ...] = ()  #: They differ from other quantities' by letter case alone.
    labels: tuple[str, ...] = ()  #: How the suffix of a cross-match's columns may begin.
    sees_whole_source: bool = True  #: Whether its magnitudes hold all of a galaxy's light.


NO_BAND = {"": Filter(0, 0)}
FALSE = Codes(((0, 0),), ("false", "f", "0"))
TRUE = Codes(((1, 1),), ("true", "t", "1"))
NEGATIVE = Codes(((-1e30, -0.2),), blank=True)
# For a number that runs from 0 for a point source to 1 for an extended one, and the reverse.
EXTENDEDNESS = Shapes(Codes(((0, 0.5),)), Codes(((0.5, 1),)), NEGATIVE)
STELLARITY = Shapes(Codes(((0.5, 1),)), Codes(((0, 0.5),)), NEGATIVE)
# From 4 upwards SExtractor's flags mean saturation or worse. Some surveys give 99 for no band.
SEXTRACTOR_FLAGS = Codes(((4, 98), (100, 9998), (10_000, 2**31)))
NOT_ZERO = Codes(((1, 98), (100, 9998), (10_000, 2**31)))
# Wavelengths and Schlafly & Finkbeiner's (2011) coefficients, of SDSS's and UKIRT's filters.
_EXTINCTION_CURVE = np.log(
    [
        [0.355, 0.477, 0.623, 0.763, 0.913, 1.248, 1.631, 2.201],
        [4.239, 3.303, 2.285, 1.698, 1.263, 0.709, 0.449, 0.302],
    ]
)


def named(*names: str, **details: Any) -> tuple[Candidate, ...]:
    """Return candidates that differ only by name."""
    return tuple(Candidate(name, **details) for name in names)


def in_bands(name: str, bands: Iterable[str]) -> tuple[str, ...]:
    """Return a name in each of some bands."""
    return tuple(name.format(band) for band in bands)


def extra(survey: str, family: str, *names: str, **details: Any) -> Preset:
    """Return the preset of a column that is no band, and reaches a model as it is."""
    return Preset(survey, family, NO_BAND, named(*names, **details), "extra")


def morphology(survey: str, shapes: Shapes, candidates: tuple[Candidate, ...]) -> Preset:
    """Return the preset of a survey's verdict on whether a source is extended."""
    return Preset(survey, MORPHOLOGY, NO_BAND, candidates, "extra", shapes=shapes)


def interpolated(wavelength: float, depth: float, **details: Any) -> Filter:
    """Return a filter with no published coefficient, which takes that of its wavelength."""
    extinction = np.exp(np.interp(np.log(wavelength), *_EXTINCTION_CURVE))
    return Filter(wavelength, round(float(extinction), 3), depth=depth, **details)


def softened(filters: Mapping[str, Filter]) -> dict[str, Filter]:
    """Return filters whose asinh magnitudes turn linear at the noise, a fifth of the depth."""
    return {
        band: constants._replace(softening=round(10 ** (0.4 * (22.5 - constants.depth)) / 5, 5))
        for band, constants in filters.items()
    }
