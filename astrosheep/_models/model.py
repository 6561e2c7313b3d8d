"""A trained model of any method."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .._schema.population import FIELD, TARGETS, as_shares, by_class
from ..photometry._inputs import Input
from ..photometry._plan import Block
from . import storage
from .card import Card, model_card
from .estimator import Estimator, estimator_class, parts_under, prefixed
from .field.calibration import FieldCalibration
from .field.profile import TrainingProfile
from .ranges import SafeRanges

# Each is a file in the package's data folder. A table that fits two takes the earlier.
PRETRAINED = ("sdss", "decam", "panstarrs")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model, from `~astrosheep.train`, `Model.read` or `Model.pretrained`.

    Attributes
    ----------
    inputs : tuple of `~astrosheep.photometry.Input`
        What it reads from a table.
    prior : dict
        The class mix of the targets that it was trained for.
    ranges : SafeRanges
        The magnitudes and colours that training covered.
    estimator : Estimator
        The fitted method.
    training : dict
        The astrosheep version, seed, device and rows of each class that made it.
    field : FieldCalibration or None
        What it knows of fields, if it was trained with a ``catalogue``.
    profile : TrainingProfile or None
        What its training rows looked like.
    """

    inputs: tuple[Input, ...]
    prior: dict[str, float]
    ranges: SafeRanges
    estimator: Estimator
    training: dict[str, Any]
    field: FieldCalibration | None = None
    profile: TrainingProfile | None = None

    @classmethod
    def pretrained(cls, name: str = "sdss") -> "Model":
        """Return one of the models that come with astrosheep.

        Parameters
        ----------
        name : {"sdss", "decam", "panstarrs"}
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
        return (FIELD, TARGETS) if self.field else (TARGETS,)

    @property
    def method(self) -> str:
        """One of "joint", "sheep" and "vexas"."""
        return self.estimator.method

    @property
    def settings(self) -> dict[str, Any]:
        """What the method chose in training."""
        return self.estimator.settings

    @cached_property
    def checksum(self) -> str:
        """Sixteen hexadecimal digits that identify this model; results record them."""
        return storage.checksum(self._members)

    def __repr__(self) -> str:
        return self._card().text()

    def _repr_html_(self) -> str:
        return self._card().html()

    def _card(self) -> Card:
        ranges = {FIELD: self.field.ranges} if self.field else {}
        ranges |= {TARGETS: self.ranges}
        return model_card(self.checksum, self.estimator, ranges, self.training)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model._from_members, (self._members,)

    def write(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Save the model. A failed write leaves any old file whole.

        Parameters
        ----------
        path : str or path-like
            The file, by custom with the suffix ``.sheep``.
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
            trial = model.ranges.magnitudes.mean(axis=1, keepdims=True)
            model.ranges.flags(Block(trial, None, None))
            if not np.isfinite(model.estimator.predict(trial).probabilities).all():
                raise ValueError("it gives no probabilities")
        except storage.DAMAGE as error:
            raise storage.damaged(path, error) from error
        return model

    @cached_property
    def _members(self) -> storage.Members:
        field, field_parts = self.field.stored() if self.field else (None, {})
        profile = self.profile and {k: v.tolist() for k, v in vars(self.profile).items()}
        manifest = self.estimator.manifest() | {
            "prior": self.prior,
            "training": self.training,
            "inputs": self.inputs,
            "ranges": self.ranges.to_json(),
            "profile": profile,
            "field": field,
        }
        return storage.pack(manifest, self.estimator.parts() | prefixed("field/", field_parts))

    @classmethod
    def _from_members(cls, members: storage.Members) -> "Model":
        manifest, parts = storage.unpack(members)
        if manifest["method"] == "imputer":
            raise ValueError("it holds only an imputer, which is for astrosheep.impute")
        inputs, field, profile = manifest["inputs"], manifest["field"], manifest["profile"]
        model = cls(
            inputs,
            by_class(as_shares(manifest["prior"])),
            SafeRanges.from_json(inputs, manifest["ranges"]),
            estimator_class(manifest["method"]).from_parts(
                inputs, manifest["settings"], manifest["reports"], parts
            ),
            manifest["training"],
            field and FieldCalibration.from_stored(inputs, field, parts_under("field/", parts)),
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


@cache
def _pretrained(name: str) -> Model:
    return Model.read(Path(__file__).parents[1] / "data" / f"{name}.sheep")
