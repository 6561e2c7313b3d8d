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
    """Some of the values that a column of types or of quality marks can hold.

    Attributes
    ----------
    ranges : tuple of pairs
        The least and the greatest number of each range.
    words : tuple of str
        Compared by their first three characters, in any letter case.
    set_bits, unset_bits : int
        A number counts if it has any of the first, or none of the second.
    blank : bool
        Whether an empty cell counts.
    """

    ranges: tuple[tuple[float, float], ...] = ()
    words: tuple[str, ...] = ()
    set_bits: int = 0
    unset_bits: int = 0
    blank: bool = False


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

    Attributes
    ----------
    name : str
        Such as ``"psfMag_{}"``.
    requires, forbids : tuple of str
        The table must have one of the first columns, if any are listed, and none of the second.
    least_bands : int
        For a generic name, which any survey might use, the optical bands (or else the bands)
        that must have it. Such a column's values are checked before they are read.
    rivals : tuple of Rival
        Bands beside which a generic name is refused, unless their values show them to be namesakes.
    confirmed_by : Codes, optional
        What the required column must hold, or the table is refused.
    unit : str
        The unit of a column that states none, if it is not the family's.
    vega_offsets : mapping
        For fluxes in Vega nanomaggies, AB minus Vega in each band.
    is_corrected : bool
        Whether extinction is taken out already. Such a column is preferred.
    is_text : bool
        Whether only a column of text counts.
    """

    name: str
    requires: tuple[str, ...] = ()
    forbids: tuple[str, ...] = ()
    least_bands: int = 0
    rivals: tuple[Rival, ...] = ()
    confirmed_by: Codes | None = None
    unit: str = ""
    vega_offsets: Mapping[str, float] = field(default_factory=dict)
    is_corrected: bool = False
    is_text: bool = False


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

    Attributes
    ----------
    survey, family : str
        Such as "SDSS" and "psf".
    filters : mapping
        Each band's constants.
    candidates : tuple of Candidate
        Its names, best first. The first is the one that models and ``columns=`` use.
    kind : {"magnitude", "flux", "extra"}
        As in `Input`.
    errors, flux_errors, weights, signal_to_noise : tuple of str
        Names of its errors in magnitudes, in the flux's unit, as inverse variances (in which 0
        marks no measurement) and as ratios. ``e_`` before a column's name is always its error.
    marks : mapping
        Columns that mark one band as bad, each with the values that do. They count only in rows
        where that band is measured.
    flux_unit : str
        The unit of a flux that states none.
    faintest : float
        A magnitude of this or more marks a non-detection.
    has_upper_limits : bool
        Whether a null error marks an upper limit.
    mostly_limits : tuple of str
        Bands that are left out when there is no error column to identify the limits.
    shapes : Shapes, optional
        For morphology, what the values mean.
    substitutes : tuple of Substitute
        Families that can be read in its place, best first. One with no candidates has only these.
    enough_bands : int
        Of it and its substitutes, the first with this many bands is read, or else the fullest.
    suggested : str
        The name that the survey's own archive has, if that is not the first.
    """

    survey: str
    family: str
    filters: Mapping[str, Filter]
    candidates: tuple[Candidate, ...] = ()
    kind: Kind = "magnitude"
    errors: tuple[str, ...] = ()
    flux_errors: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    signal_to_noise: tuple[str, ...] = ()
    marks: Mapping[str, Codes] = field(default_factory=dict)
    flux_unit: str = "nanomaggy"
    faintest: float = 40.0
    has_upper_limits: bool = False
    mostly_limits: tuple[str, ...] = ()
    shapes: Shapes | None = None
    substitutes: tuple[Substitute, ...] = ()
    enough_bands: int = 3
    suggested: str = ""

    @property
    def name(self) -> str:
        """The name of its inputs."""
        return self.candidates[0].name if self.candidates else self.substitutes[0].preset.name

    @property
    def usual_name(self) -> str:
        """The name to suggest to a user whose table lacks it."""
        return self.suggested or self.name

    def spellings(self, names: Sequence[str], band: str) -> list[str]:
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
    """A survey's families of measurements, and what holds for all of them.

    Attributes
    ----------
    name : str
        As in its presets.
    presets : tuple of Preset
        The first that a table has gives the colours, and the others give shapes.
    marks : mapping
        Columns by which it marks unclean or repeated rows, each with the values that do.
    extinction : tuple of ExtinctionColumn
        Best first.
    reddening : mapping
        Its own names for E(B-V), each with the factor that brings it to SFD98's scale.
    exact_names : tuple of str
        Columns that differ from other quantities by letter case alone.
    labels : tuple of str
        What a cross-match may call it, in the suffix that it puts on every column.
    sees_whole_source : bool
        Whether its magnitudes hold all of a galaxy's light.
    """

    name: str
    presets: tuple[Preset, ...]
    marks: Mapping[str, Codes] = field(default_factory=dict)
    extinction: tuple[ExtinctionColumn, ...] = ()
    reddening: Mapping[str, float] = field(default_factory=dict)
    exact_names: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    sees_whole_source: bool = True


NO_BAND = {"": Filter(0, 0)}
FALSE = Codes(((0, 0),), ("false", "f", "0"))
TRUE = Codes(((1, 1),), ("true", "t", "1"))
NEGATIVE = Codes(((-1e30, -0.2),), blank=True)
# For a number that runs from 0 for a point source to 1 for an extended one, and the reverse.
EXTENDEDNESS = Shapes(Codes(((0, 0.5),)), Codes(((0.5, 1),)), NEGATIVE)
STELLARITY = Shapes(Codes(((0.5, 1),)), Codes(((0, 0.5),)), NEGATIVE)
# From 4 upwards SExtractor's flags mean saturation or worse. Some surveys give 99 for no band.
SEXTRACTOR_FLAGS = Codes(((4, 98), (100, 2**31)))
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


def at_least(number: float) -> Codes:
    """Return the numbers from one upwards."""
    return Codes(((number, 1e30),))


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
