"""A trained model of any method."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .._schema.population import FIELD, TARGETS, by_class
from ..photometry._inputs import Input
from ..photometry._plan import Block
from ..sky._stars import USUAL_DIRECTION, Direction
from . import storage
from .card import Card, model_card
from .estimator import Estimator, parts_under, prefixed
from .field.detector import Detector
from .field.profile import TrainingProfile
from .population_model import PopulationModel, stored_estimator
from .ranges import SafeRanges

# Each is a file in the package's data folder. A table that fits two takes the earlier.
PRETRAINED = ("sdss", "decam", "panstarrs", "rubin", "skymapper", "hsc", "kids")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model, from `~astrosheep.train`, `Model.read` or `Model.pretrained`.

    Attributes
    ----------
    inputs : tuple of `~astrosheep.photometry.Input`
        What it reads from a table.
    by_population : dict
        The part of the model for each of its `populations`.
    training : dict
        The astrosheep version, seed, device and rows of each class that made it, whether those
        were ``dereddened``, and the ``direction`` (RA and Dec) whose density of stars it holds.
    detector : Detector or None
        What recognises a field by its photometry, if it was trained with a ``catalogue``.
    profile : TrainingProfile or None
        What its training rows looked like.
    """

    inputs: tuple[Input, ...]
    by_population: Mapping[str, PopulationModel]
    training: dict[str, Any]
    detector: Detector | None = None
    profile: TrainingProfile | None = None

    @classmethod
    def pretrained(cls, name: str = "sdss") -> "Model":
        """Return one of the models that come with astrosheep.

        Parameters
        ----------
        name : {"sdss", "decam", "panstarrs", "rubin", "skymapper", "hsc", "kids"}
            The filters that it reads. "decam" is for the Legacy Surveys, DES and DELVE.

        Returns
        -------
        Model

        Examples
        --------
        >>> from astrosheep import Model
        >>> Model.pretrained("sdss").populations
        ('field', 'targets')
        """
        if name not in PRETRAINED:
            raise ValueError(f"The pretrained models are {', '.join(PRETRAINED)}, not {name!r}.")
        return _pretrained(name)

    @property
    def populations(self) -> tuple[str, ...]:
        """The populations that it was trained for."""
        return tuple(name for name in (FIELD, TARGETS) if name in self.by_population)

    def for_population(self, name: str) -> PopulationModel:
        """Return the part that answers for a population, or else the only part that it has."""
        return self.by_population[name if name in self.by_population else self.populations[0]]

    @property
    def estimator(self) -> Estimator:
        """The fitted method, for a spectroscopic sample."""
        return self.for_population(TARGETS).estimator

    def with_estimator(self, estimator: Estimator) -> "Model":
        """Return the model with another estimator in place of `estimator`."""
        parts = {
            name: replace(part, estimator=estimator) if part.estimator is self.estimator else part
            for name, part in self.by_population.items()
        }
        return replace(self, by_population=parts)

    @property
    def prior(self) -> dict[str, float]:
        """The class mix of the spectroscopic sample that it was trained for."""
        return by_class(self.for_population(TARGETS).shares)

    @property
    def ranges(self) -> SafeRanges:
        """The magnitudes and colours that training covered."""
        return self.for_population(TARGETS).ranges

    @property
    def method(self) -> str:
        """One of "joint", "sheep" and "vexas"."""
        return self.estimator.method

    @property
    def settings(self) -> dict[str, Any]:
        """What the method chose in training."""
        return self.estimator.settings

    @property
    def takes_dust_map(self) -> bool:
        """Whether it expects photometry that is corrected for extinction, by the map if need be."""
        return bool(self.training.get("dereddened"))

    @cached_property
    def direction(self) -> Direction:
        """The RA and Dec whose density of stars its probabilities hold."""
        match self.training.get("direction", USUAL_DIRECTION):
            case [int() | float() as ra, int() | float() as dec] if (
                0 <= ra <= 360 and abs(dec) <= 90
            ):
                return ra, dec
        raise ValueError("its direction is not on the sky")

    @cached_property
    def checksum(self) -> str:
        """Sixteen hexadecimal digits that identify this model; results record them."""
        return storage.checksum(self._members)

    def __repr__(self) -> str:
        return self._card().text()

    def _repr_html_(self) -> str:
        return self._card().html()

    def _card(self) -> Card:
        ranges = {name: self.by_population[name].ranges for name in self.populations}
        return model_card(self.checksum, self.estimator, ranges, self.training)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model._from_members, (self._members,)

    def write(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Save the model. A failed write leaves any old file intact.

        Parameters
        ----------
        path : str or path-like
            The file, usually with the suffix ``.sheep``.
        overwrite : bool
            Whether to replace a file that exists.
        """
        storage.write_members(self._members, path, overwrite=overwrite)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Model":
        """Open a model file, which runs no code from it.

        Parameters
        ----------
        path : str or path-like
            A file made by `Model.write`.

        Returns
        -------
        Model

        Raises
        ------
        ValueError
            If the file is damaged, too large or from a newer astrosheep.
        """
        members = storage.read_members(Path(path).expanduser())
        try:
            model = cls._from_members(members)
            _ = model.direction
            for part in model.by_population.values():
                trial = part.ranges.magnitudes.mean(axis=1, keepdims=True)
                part.ranges.flags(Block(trial, None, None))
                if not np.isfinite(part.estimator.predict(trial).probabilities).all():
                    raise ValueError("it gives no probabilities")
        except storage.DAMAGE as error:
            raise storage.damaged(path, error) from error
        return model

    @cached_property
    def _members(self) -> storage.Members:
        parts, populations = self.estimator.parts(), {}
        for name in self.populations:
            populations[name], own = self.by_population[name].stored(self.estimator)
            parts = parts | prefixed(f"{name}/", own)
        manifest = self.estimator.manifest() | {
            "training": self.training,
            "inputs": self.inputs,
            "populations": populations,
            "profile": self.profile and {k: v.tolist() for k, v in vars(self.profile).items()},
        }
        detector = self.detector.parts() if self.detector else {}
        return storage.pack(manifest, parts | prefixed("detector/", detector))

    @classmethod
    def _from_members(cls, members: storage.Members) -> "Model":
        manifest, parts = storage.unpack(members)
        if manifest["method"] == "imputer":
            raise ValueError("it holds only an imputer, which is for astrosheep.impute")
        inputs, profile, stored = manifest["inputs"], manifest["profile"], manifest["populations"]
        if not (isinstance(stored, dict) and stored and stored.keys() <= {FIELD, TARGETS}):
            raise ValueError("it lists no populations")
        main, detector = stored_estimator(inputs, manifest, parts), parts_under("detector/", parts)
        model = cls(
            inputs,
            {
                name: PopulationModel.from_stored(inputs, main, own, parts_under(f"{name}/", parts))
                for name, own in stored.items()
            },
            manifest["training"],
            Detector.from_parts(detector) if detector else None,
            profile and TrainingProfile(np.array(profile["edges"]), np.array(profile["counts"])),
        )
        vars(model)["_members"] = members  # The checksum stays that of the file.
        return model


ModelLike = Model | str | os.PathLike[str] | None


def as_model(model: ModelLike) -> Model:
    """Return a model given as itself, by a pretrained one's name or as a path.

    None is the first pretrained model, for callers that have no table to choose by.
    """
    if model is None or model in PRETRAINED:
        return _pretrained(model or PRETRAINED[0])
    return model if isinstance(model, Model) else Model.read(model)


def model_files(model: ModelLike) -> list[str | os.PathLike[str]]:
    """Return the user's file that `as_model` reads, if it reads one."""
    return [] if model is None or isinstance(model, Model) or model in PRETRAINED else [model]


@cache
def _pretrained(name: str) -> Model:
    return Model.read(Path(__file__).parents[1] / "data" / f"{name}.sheep")
