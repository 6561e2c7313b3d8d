"""The part of a model that is for fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...photometry._inputs import Input
from ..estimator import Estimator, Parts, estimator_class, parts_under, prefixed
from ..joint.network import Network, softmax
from ..ranges import SafeRanges
from .detector import Detector


@dataclass(frozen=True)
class FieldCalibration:
    """How to tell a field from targets, and what to answer for one.

    Attributes
    ----------
    prior : ndarray
        The class mix of the field that it was made for.
    ranges : SafeRanges
        What can be trusted in a field.
    detector : Detector
        Tells which of the two populations a catalogue is.
    correction : Network, optional
        From the inputs at ``indices``, the logarithm of each class's prior in the field
        over that among targets. It serves every method.
    estimator : Estimator, optional
        A model of the field itself, which takes the place of a correction.
    is_modelled : bool
        Whether its field was made from other surveys' rows, so that its quasars need a ceiling.
    """

    prior: np.ndarray
    ranges: SafeRanges
    detector: Detector
    correction: Network | None = None
    indices: Sequence[int] = ()
    estimator: Estimator | None = None
    is_modelled: bool = False

    def prior_ratio(self, values: np.ndarray) -> np.ndarray | None:
        """Return classes x sources: what turns the answer for targets into that for a field."""
        return self.correction and softmax(np, self.correction.logits(values[list(self.indices)]))

    def stored(self) -> tuple[dict[str, Any], Parts]:
        """Return what a model file holds of this."""
        manifest = {
            "prior": self.prior.tolist(),
            "ranges": self.ranges.to_json(),
            "indices": list(self.indices),
            "estimator": self.estimator and self.estimator.manifest(),
            "is_modelled": self.is_modelled,
        }
        parts: Parts = {}
        for name in ("detector", "correction", "estimator"):
            if member := getattr(self, name):
                parts |= prefixed(f"{name}/", member.parts())
        return manifest, parts

    @classmethod
    def from_stored(
        cls, inputs: tuple[Input, ...], manifest: dict[str, Any], parts: Parts
    ) -> "FieldCalibration":
        """Undo `stored`."""
        estimator = correction = None
        if own := manifest["estimator"]:
            estimator = estimator_class(own["method"]).from_parts(
                inputs, own["settings"], own["reports"], parts_under("estimator/", parts)
            )
        if manifest["indices"]:
            correction = Network.from_parts(parts_under("correction/", parts))
        return cls(
            np.array(manifest["prior"], float),
            SafeRanges.from_json(inputs, manifest["ranges"]),
            Detector.from_parts(parts_under("detector/", parts)),
            correction,
            manifest["indices"],
            estimator,
            bool(manifest.get("is_modelled")),
        )
