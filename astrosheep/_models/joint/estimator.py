"""The joint network behind the interface that every method has."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np

from ..._runtime import require
from ..._schema.classes import CLASSES, GALAXY, PROBABILITY_COLUMNS, QSO
from ..._schema.columns import JOINT_REDSHIFTS
from ...photometry._inputs import Input
from ..estimator import Estimator, Parts, Prediction, Report
from ..held_out import HELD_OUT, held_out_scores, predict_all
from ..importances import importance_reports
from ..sample import Sample
from ..shares import log_shares
from .network import NEVER, SCALES, TILE, UNFAMILIAR, Network, softmax
from .prediction import forward, redshift_cdf

_IMPORTANCE_ROWS = 20_000
# For 64 units. With smaller blocks threads wait for Python's lock, and larger ones leave the cache.
_BLOCK_ROWS = 10 * TILE


class JointEstimator(Estimator):
    """One network for p(class) and p(z | class). It trains on torch and predicts on NumPy."""

    method = "joint"

    def __init__(
        self, network: Network, settings: dict[str, Any], reports: dict[str, Report]
    ) -> None:
        self.network, self.settings, self.reports = network, settings, reports
        self._prior = np.array(settings["prior"], "f4")[:, None]
        self.block_rows = _BLOCK_ROWS * 64 // max(64, *map(len, network.layers))
        self._has_redshifts = np.array([name in settings["redshifts"] for name in CLASSES])
        self._classifies = np.count_nonzero(self._prior) > 1
        self._network_for = lru_cache(64)(lambda key: network.restricted(np.frombuffer(key, bool)))

    @classmethod
    def fit(
        cls,
        sample: Sample,
        *,
        seed: int,
        device: str,
        progress: bool,
        epochs: int | None = None,
        hidden: Sequence[int] = (64, 64, 64),
        validation: float = 0.1,
        teachers: int = 0,
        start: "JointEstimator | None" = None,
        smooth_redshifts: bool = False,
    ) -> Self:
        """Train ``hidden`` layers for some ``epochs``, stopping early on a ``validation`` share.

        With ``teachers``, that many larger networks learn the labels and this one learns from
        them. With ``start``, it fine-tunes that estimator's network. ``smooth_redshifts`` keeps
        the walls in the galaxies' n(z) out of the answers.
        """
        require("train", "torch")
        from .training import NetworkOptions, Training

        options = NetworkOptions(
            hidden, epochs, validation, teachers, start.network if start else None, smooth_redshifts
        )
        z = sample.redshifts
        known = [CLASSES[c] for c in (GALAXY, QSO) if np.isfinite(z[sample.classes == c]).any()]
        training = Training(sample, options, seed, device)
        network = training.run(redshifts=bool(known), progress=progress)
        settings = {
            "prior": sample.prior.tolist(),
            "redshifts": known,
            "hidden": [len(layer) for layer in network.layers[:-1]],
            "teachers": teachers,
            "smooth_redshifts": smooth_redshifts,
        }
        estimator = cls(network, settings, {"validation": training.report()})
        estimator.reports |= importance_reports(
            estimator, sample, seed, _IMPORTANCE_ROWS, by_input=True
        )
        if not teachers:  # Between them, they see every row.
            unseen = training.split()[1]
            prediction = predict_all(estimator, unseen.values)
            estimator.reports[HELD_OUT] = held_out_scores(unseen, prediction)
        return estimator

    @property
    def outputs(self) -> tuple[str, ...]:
        """The redshift columns, unless training had no redshifts."""
        return JOINT_REDSHIFTS if self.settings["redshifts"] else ()

    def predict(self, values: np.ndarray, log_odds: np.ndarray | None = None) -> Prediction:
        """Answer for a block of inputs x sources."""
        own = log_shares(self._prior)
        named = self._forward(values, own if log_odds is None else own + log_odds)
        classes = named["class"].astype(np.intp)
        columns = {name: named[name] for name in self.outputs}
        for code in (GALAXY, QSO):
            if columns and not self._has_redshifts[code]:  # Training taught it nothing of these.
                columns[f"z_phot_{CLASSES[code].lower()}"][:] = np.nan
                for name in ("z_phot", "z_phot_lo", "z_phot_hi", "p_z_outlier"):
                    columns[name][classes == code] = np.nan
        if not self._classifies:
            columns |= _no_classes(len(classes))
        unfamiliar = named["unfamiliar"] > 0 if self.outputs else None
        return Prediction(
            np.array([named[n] for n in PROBABILITY_COLUMNS]), classes, columns, unfamiliar
        )

    def _own_probabilities(self, values: np.ndarray) -> np.ndarray:
        return softmax(np, self.network.logits(values) + log_shares(self._prior))

    def redshift_cdf(
        self, values: np.ndarray, redshifts: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return the distribution function of the classes whose redshifts training had."""
        weights = weights * self._has_redshifts[:2, None]
        if not weights.any():
            known = " and ".join(self.settings["redshifts"])
            raise ValueError(
                f"This model learned redshifts for {known} only."
                if known
                else "This model was trained without redshifts, so it gives none."
            )
        return redshift_cdf(self.network, values, weights / weights.sum(axis=0), redshifts)

    def on_gpu(self, device: str) -> "JointEstimator":
        """Return an estimator that runs the same forward pass on torch."""
        from .accelerated import TorchEstimator

        return TorchEstimator(self, device)

    def parts(self) -> Parts:
        """Return the network's arrays."""
        return self.network.parts()

    @classmethod
    def from_parts(
        cls,
        inputs: tuple[Input, ...],
        settings: dict[str, Any],
        reports: dict[str, Report],
        parts: Parts,
    ) -> Self:
        """Rebuild the network."""
        features, (*hidden, last), offsets = Network.from_parts(parts)
        if len(offsets) < SCALES.stop:  # Formats 1 and 2 find no colours unfamiliar.
            last = np.insert(last, UNFAMILIAR, 0, axis=0)
            offsets = np.insert(offsets, UNFAMILIAR, NEVER, axis=0)
        return cls(Network(features, [*hidden, last], offsets), settings, reports)

    def _forward(self, values: np.ndarray, log_prior: np.ndarray) -> dict[str, np.ndarray]:
        network = self._network_for((values == values).any(axis=1).tobytes())
        return forward(np, network, values, log_prior, redshifts=bool(self.outputs))


def _no_classes(count: int) -> dict[str, np.ndarray]:
    """Return the class columns of a redshift model: blank, as it only assumes a galaxy."""
    unknown = np.full(count, np.nan, np.float32)
    blank: dict[str, np.ndarray] = {"class_pred": np.full(count, "")}
    return blank | dict.fromkeys((*PROBABILITY_COLUMNS, "confidence"), unknown)
