"""What the network is trained to minimise."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch.nn import functional

from ..._schema.classes import CLASSES
from ..._schema.columns import OUTLIER_THRESHOLD
from ..sample import Sample
from ..shares import log_shares
from . import network as net
from .features import Array

REDSHIFT_WEIGHT = 0.3
SUMMARY_WEIGHT = 0.1
_UNSHOWN_WEIGHT = 0.1  # Another prior may yet make that class the likelier.
_POINT_SCALE = 0.03
_CELL, _BLURS = 0.002, (0.003, 0.035)  # In log(1 + z): the widths of a wall, and of the blur.
_MOST_WEIGHT = 5.0


class Labels(NamedTuple):
    """What is true of each row, by a label or by a teacher.

    Attributes
    ----------
    classes : array
        Probabilities, as classes x rows.
    log_mix : array
        The log class mix for which they hold.
    redshifts, weights : array
        The log(1 + z) if it is a galaxy and if it is a quasar, and how much each counts.
    """

    classes: Array
    log_mix: Array
    redshifts: Array
    weights: Array

    @classmethod
    def of(cls, sample: Sample) -> "Labels":
        """Return a sample's labels."""
        classes = np.eye(len(CLASSES), dtype="f4")[:, sample.classes]
        z = sample.redshifts
        redshifts = np.tile(np.nan_to_num(np.log1p(z)).astype("f4"), (2, 1))
        log_mix = log_shares(sample.mixes).T[:, sample.origins]
        return cls(classes, log_mix, redshifts, classes[:2] * np.isfinite(z))

    def smoothed(self) -> "Labels":
        """Return labels whose galaxies count as a blurred copy of their n(z) has it.

        A deep sample is small on the sky, so its n(z) has walls that no other field shares.
        """
        cells = (self.redshifts[0] / _CELL).clip(0, 1000).astype(int)
        counts = np.bincount(cells, self.weights[0])
        own, blurred = (gaussian_filter1d(counts, width / _CELL)[cells] for width in _BLURS)
        factors = (blurred / own.clip(1e-9)).clip(max=_MOST_WEIGHT).astype("f4")
        return self._replace(weights=np.array([self.weights[0] * factors, self.weights[1]]))

    def weighted(self, factors: np.ndarray | None) -> "Labels":
        """Return labels whose losses are multiplied by a factor for each row."""
        if factors is None:
            return self
        return self._replace(classes=self.classes * factors, weights=self.weights * factors)

    def __call__(self, rows: Array) -> "Labels":
        """Return some of the rows."""
        return Labels(*(array[:, rows] for array in self))


def class_loss(outputs: Array, labels: Labels) -> Array:
    """Return the mean log-loss, with each table's logits moved to its own class mix."""
    log_p = (outputs[: len(labels.classes)] + labels.log_mix).log_softmax(0)
    return -(labels.classes * log_p).sum(0).mean()


def density_loss(outputs: Array, labels: Labels) -> Array:
    """Return the mean negative log-likelihood of the redshifts."""
    logits, means, scales = net.mixture(torch, outputs)
    distances = ((labels.redshifts[:, None] - means) / scales).abs().clamp(max=60)
    log_density = -distances - 2 * (-distances).exp().log1p() - scales.log()
    log_p = (logits.log_softmax(1) + log_density).logsumexp(1)
    return -(labels.weights * log_p).sum(0).mean()


def summary_loss(outputs: Array, labels: Labels) -> Array:
    """Return the loss of the outputs that spare `classify` from integrating the mixtures."""
    z, estimate = labels.redshifts, net.estimates(torch, outputs)
    centres = estimate.detach()
    low, high = net.interval(torch, centres, net.per_class(outputs, net.INTERVALS))
    # A class's interval is shown where it is the likelier, and must then hold the redshifts of
    # the other class's sources too. These are true class x interval's class x rows.
    odds = (outputs[:2] + labels.log_mix[:2]).detach()
    is_shown = (odds >= odds.flip(0)).float()
    own = torch.eye(2, device=outputs.device)[:, :, None]
    shown = is_shown + _UNSHOWN_WEIGHT * own * (1 - is_shown)
    pinball = 0.16 * (high - low) + (low - z[:, None]).relu() + (z[:, None] - high).relu()
    # Dividing by the width makes narrow and wide intervals count alike.
    widths = (high - low + 0.01).detach()
    pinball = (pinball * shown / widths).sum(1)
    guesses = torch.cat([centres, torch.zeros_like(centres[:1])])
    missed = ((guesses - z[:, None]).expm1().abs() > OUTLIER_THRESHOLD).float()
    outlier_bce = functional.binary_cross_entropy_with_logits(
        net.per_class(outputs, net.OUTLIER_LOGITS), missed, reduction="none"
    )
    # A Cauchy loss draws the estimate to the main peak, and is hardly moved by the others.
    point = 0.7 * ((estimate - z) / _POINT_SCALE).square().log1p()
    return (labels.weights * (3 * pinball + outlier_bce.sum(1) + point)).sum(0).mean()


def total_loss(outputs: Array, labels: Labels, redshift_weight: float = REDSHIFT_WEIGHT) -> Array:
    """Return the loss for the outputs given: all of them, or the class logits alone."""
    loss = class_loss(outputs, labels)
    if len(outputs) == len(labels.classes):
        return loss
    redshift = density_loss(outputs, labels) * redshift_weight
    return loss + redshift + summary_loss(outputs, labels) * SUMMARY_WEIGHT
