"""The part of a model that is for one population."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._schema.population import as_shares, by_class
from ..photometry._inputs import Input
from .class_counts import ClassCounts
from .estimator import Estimator, Parts, estimator_class, parts_under, prefixed
from .joint.network import Network
from .ranges import SafeRanges


class Correction(NamedTuple):
    """A network on some of the inputs, whose logits move any method's answer to a field."""

    network: Network
    indices: Sequence[int]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Return what to add to the log odds, as classes x sources."""
        return self.network.logits(values[list(self.indices)])


@dataclass(frozen=True)
class PopulationModel:
    """How a model answers for a field, or for spectroscopic targets.

    Attributes
    ----------
    estimator : Estimator
        The fitted method. Two populations may share one.
    ranges : SafeRanges
        The magnitudes and colours that can be trusted.
    shares : ndarray
        The population's class mix.
    counts : ClassCounts
        That mix against magnitude.
    correction : Correction, optional
        For an estimator that was trained on another population.
    """

    estimator: Estimator
    ranges: SafeRanges
    shares: np.ndarray
    counts: ClassCounts
    correction: Correction | None = None

    def stored(self, main: Estimator) -> tuple[dict[str, Any], Parts]:
        """Return what a model file holds of this, beside the model's ``main`` estimator."""
        own, correction = None if self.estimator is main else self.estimator, self.correction
        manifest = {
            "shares": by_class(self.shares),
            "counts": self.counts.to_json(),
            "ranges": self.ranges.to_json(),
            "estimator": own and own.manifest(),
            "corrected_inputs": list(correction.indices) if correction else [],
        }
        parts = prefixed("estimator/", own.parts()) if own else {}
        parts |= prefixed("correction/", correction.network.parts()) if correction else {}
        return manifest, parts

    @classmethod
    def from_stored(
        cls, inputs: tuple[Input, ...], main: Estimator, manifest: dict[str, Any], parts: Parts
    ) -> "PopulationModel":
        """Undo `stored`."""
        estimator, correction = main, None
        if own := manifest["estimator"]:
            estimator = stored_estimator(inputs, own, parts_under("estimator/", parts))
        if indices := manifest["corrected_inputs"]:
            correction = Correction(Network.from_parts(parts_under("correction/", parts)), indices)
        return cls(
            estimator,
            SafeRanges.from_json(inputs, manifest["ranges"]),
            as_shares(manifest["shares"]),
            ClassCounts.from_json(manifest["counts"]),
            correction,
        )


def stored_estimator(
    inputs: tuple[Input, ...], manifest: dict[str, Any], parts: Parts
) -> Estimator:
    """Rebuild an estimator from its `Estimator.manifest` and `Estimator.parts`."""
    return estimator_class(manifest["method"]).from_parts(
        inputs, manifest["settings"], manifest["reports"], parts
    )
