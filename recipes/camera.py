"""A camera is data: a file in ``cameras``, whose keys are the attributes of these classes."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from astrosheep.photometry._inputs import APERTURE, MORPHOLOGY, Input, error_input, survey_inputs

from .spectra import Filter

FOLDER = Path(__file__).parent / "cameras"


@dataclass(frozen=True)
class Measure:
    """One family of magnitudes, such as psf or Kron.

    Attributes
    ----------
    chance : float
        The share of users' tables that have it.
    aperture : float
        How much of a galaxy it takes in, as a psf fit would in this many times the seeing. It
        is 0 for a total magnitude.
    fitted : bool
        Whether it is a model's fit, which is never fainter than the psf magnitude.
    offset : float
        What it adds to a bright star's magnitude.
    noise, growth : float
        Its noise over a psf fit's, and the power of the total over the psf flux that scales that.
    shared : float
        How much of that further noise is the psf fit's own, magnified, and so tells nothing new.
    scatter : float
        Its own scatter in each band at any brightness, in magnitudes.
    galaxy_scatter : float
        What fitting and deblending add to that for a well resolved galaxy.
    """

    chance: float
    aperture: float = 0
    fitted: bool = False
    offset: float = 0
    noise: float = 1
    growth: float = 0
    shared: float = 0
    scatter: float = 0.01
    galaxy_scatter: float = 0


@dataclass(frozen=True)
class RealField:
    """A table of a real field, whose sources take the place of some simulated ones.

    Attributes
    ----------
    share : float
        The share of the release's rows that are given this table's columns.
    reddening : float
        Its E(B-V), if it has no positions and no extinction of its own.
    stars : float
        How many times the sky's stars it has.
    classes : list of str
        The classes of which it is a fair sample.
    """

    table: str
    share: float
    reddening: float = 0
    stars: float = 1
    classes: Sequence[str] = ("GALAXY", "STAR")


@dataclass(frozen=True)
class Release:
    """One kind of table that a camera gives.

    Attributes
    ----------
    share : float
        Its share of the training rows.
    depths, depth_scatter : list of float, float
        Each band's psf magnitude at five times the noise, and its scatter across the sky.
    seeing : float
        In arcseconds.
    measures : dict of Measure
        By the family of inputs that each gives.
    aperture_code : int
        What the reader's ``aperture`` input says of its main family.
    detection, listing : float
        The signal to noise that a source needs in its best band, and that a magnitude needs.
    band_chances : list of float
        The share of tables that have each band; by default, all.
    morphology, errors, wise, twomass, forced_wise : float
        The share that have each of these; the last is among those with WISE.
    extended_above : (float, float)
        A source is extended if psf - total passes the first, plus the second times its noise.
    wrong_type : float
        The share of sources whose morphology is wrong whatever their shape.
    """

    name: str
    share: float
    depths: Sequence[float]
    seeing: float
    measures: Mapping[str, Measure]
    depth_scatter: float = 0.25
    aperture_code: int = 0
    detection: float = 5
    listing: float = -99
    band_chances: Sequence[float] | float = 1
    morphology: float = 0.4
    errors: float = 0.5
    wise: float = 0.3
    twomass: float = 0
    forced_wise: float = 0.3
    extended_above: Sequence[float] = (0.145, 0)
    wrong_type: float = 0.004
    fields: Sequence[RealField] = ()


@dataclass(frozen=True)
class Spectra:
    """A library of spectroscopic targets, and how it enters their training.

    Attributes
    ----------
    measured, simulated : float
        The shares of the rows that are its own, and that are its sources observed anew.
    jitter : float
        How much noise is added to its own rows, so that a small table is not learned by heart.
    releases : list of str
        Those through which it is observed; by default, all.
    """

    library: str
    measured: float = 0
    simulated: float = 0
    jitter: float = 1
    releases: Sequence[str] = ()


@dataclass(frozen=True)
class Camera:
    """All that makes one pretrained model differ from another.

    Attributes
    ----------
    filters, to_ab : dict, list of float
        Each band's curve, and what is added to the survey's magnitudes to make them AB.
    families : list of list
        The model's inputs, as arguments of ``survey_inputs``. The main family comes first.
    errors : str
        The family whose errors are inputs.
    usual_bands : str
        The bands of which a source needs half for flag 0.
    faintest : float
        The i magnitude to which its fields are checked, and their classes counted.
    safe : dict
        The magnitudes between which a field's sources get flag 0, by the name of an input.
    targets, target_shares : list of Spectra, list of float
        The rows for spectroscopic samples, if the survey has any, and their mix of classes.
    teachers : int
        How many larger networks learn those rows first. They pay where the rows are real.
    interval_scale : float
        A factor on their redshift intervals, which teachers make too wide. ``check`` shows it.
    test : str
        The table of spectra whose scores go on the finished model's card.
    seed : int
        Of the network for fields. Its rarest quasars rest on few rows, so ``check`` a few seeds.
    field_effort : float
        A factor on that network's rows and steps. More of them find more of the distant quasars.
    histogram_weight : float
        How firmly galaxies' point estimates are spread over the true n(z). That flattens false
        peaks, but adds to their scatter where the photometry is noisy.
    """

    name: str
    filters: Mapping[str, Filter]
    families: Sequence[Sequence[Any]]
    errors: str
    usual_bands: str
    faintest: float
    safe: Mapping[str, Sequence[float]]
    releases: Sequence[Release]
    to_ab: Sequence[float] | float = 0
    teachers: int = 0
    interval_scale: float = 1
    test: str = ""
    seed: int = 1
    field_effort: float = 1
    histogram_weight: float = 1.5
    targets: Sequence[Spectra] = ()
    target_shares: Sequence[float] = (0.6, 0.19, 0.21)

    @classmethod
    def read(cls, path: Path) -> "Camera":
        """Open a camera's file. Its ``every_release`` has what its releases do not say."""
        keys = tomllib.loads(path.read_text())
        common, releases = keys.pop("every_release", {}), []
        for name, own in keys.pop("releases").items():
            both = common | own
            measures = common.get("measures", {}) | own.get("measures", {})
            both["measures"] = {family: Measure(**one) for family, one in measures.items()}
            both["fields"] = [RealField(**one) for one in own.get("fields", ())]
            releases.append(Release(name, **both))
        targets = [Spectra(**one) for one in keys.pop("targets", ())]
        return cls(path.stem, releases=releases, targets=targets, **keys)

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        """What the model reads."""
        inputs: list[Input] = []
        for survey, family, *bands in self.families:
            aperture = Input(APERTURE, "extra", survey, APERTURE)
            inputs += [aperture] if family == APERTURE else survey_inputs(survey, family, *bands)
        return (*inputs, *(error_input(item) for item in inputs if item.family == self.errors))

    def rows(self, family: str) -> list[int]:
        """Return the positions of one family's inputs."""
        return [n for n, item in enumerate(self.inputs) if item.family == family]

    def bands(self, rows: Sequence[int]) -> list[int]:
        """Return the positions among `filters` of some optical inputs."""
        return [list(self.filters).index(self.inputs[n].band) for n in rows]

    @cached_property
    def optical(self) -> list[str]:
        """The families of optical magnitudes, with the main one first."""
        survey = self.inputs[0].survey
        names = [family for own, family, *_ in self.families if own == survey]
        return [name for name in names if name not in (APERTURE, MORPHOLOGY)]
