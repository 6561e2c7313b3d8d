"""Fit a network's weights on torch, with early stopping, and calibrate it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from ..sample import Sample
from . import network as net
from .features import Array, Features
from .losses import REDSHIFT_WEIGHT, Labels, total_loss
from .muon import Muon

CHECKS = 30  # Times that the validation loss is measured.
PATIENCE = 10  # Checks without gain, after which training stops.
_STEPS_A_DRAW = 32

# Given a number of rows, returns fresh inputs x rows and their labels.
Draw = Callable[[int], tuple[np.ndarray, Any]]


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train."""

    steps: int
    batch_rows: int
    rate: float = 0.01
    decay: float = 0.2
    dropout: float = 0.0
    redshift_weight: float = REDSHIFT_WEIGHT


def random_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
    """Return weights that keep the scale of their inputs, but for small ones in the last layer."""
    layers = [rng.normal(0, fan_in**-0.5, (size, fan_in)) for fan_in, size in pairwise(sizes)]
    layers[-1] *= 0.05
    return [layer.astype("f4") for layer in layers]


def new_network(
    features: Features, sample: Sample, hidden: Sequence[int], rng: np.random.Generator
) -> net.Network:
    """Return random weights, with each mixture's components spread over its class's redshifts."""
    layers = random_layers([features.size, *hidden, net.SCALES.stop], rng)
    offsets = np.zeros((net.SCALES.stop, 1))
    offsets[net.SCALES] = offsets[net.INTERVALS] = -3
    offsets[net.UNFAMILIAR] = net.NEVER
    labels, levels = Labels.of(sample), (np.arange(net.COMPONENTS) + 0.5) / net.COMPONENTS
    for means, z, weights in zip(
        net.per_class(offsets, net.MEANS), labels.redshifts, labels.weights, strict=True
    ):
        means[:, 0] = np.quantile(z[weights > 0], levels) if weights.any() else levels
    offsets[net.MEANS] /= net.MEAN_UNIT
    return net.Network(features, layers, offsets.astype("f4"))


class Trainer:
    """Runs the optimisation on one device, for the first ``count`` of the network's outputs."""

    def __init__(
        self, device: str, count: int, seed: int, bar: Any, loss: Callable[..., Array] = total_loss
    ) -> None:
        self._device, self._count, self._bar, self._objective = device, count, bar, loss
        self._generator = torch.Generator(device).manual_seed(seed)

    def fit(
        self,
        start: net.Network,
        draw: Draw,
        schedule: Schedule,
        validation: tuple[np.ndarray, Labels] | None = None,
    ) -> tuple[net.Network, list[float]]:
        """Return the weights with the least validation loss, or else the last, and the losses."""
        network = start.converted(self._tensor)
        *hidden, last = (layer.requires_grad_() for layer in network.layers)
        settings: dict[str, Any] = {"lr": schedule.rate, "weight_decay": schedule.decay}
        optimisers = [
            Muon(hidden, **settings),
            torch.optim.AdamW([last], fused=True, **settings),
        ]
        held_out = self._prepared(network, *validation) if validation else None
        best, losses = start, [self._loss(network, *held_out)] if held_out else []
        checks = set(np.linspace(0, schedule.steps, CHECKS + 1).astype(int)[1:].tolist())
        for step, (features, labels) in enumerate(self._batches(network, draw, schedule), 1):
            share = step / schedule.steps
            dropout = self._dropout(schedule.dropout)
            outputs = network.outputs(torch, features, self._count, dropout)
            self._objective(outputs, labels, schedule.redshift_weight).backward()
            torch.nn.utils.clip_grad_norm_(network.layers, 1.0)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = schedule.rate * min(20 * share, 1.001 - share)
                optimiser.step()
                optimiser.zero_grad()
            self._bar.update()
            if held_out and step in checks:
                losses.append(self._loss(network, *held_out))
                if losses[-1] <= min(losses):
                    best = network.converted(_array)
                # The loss is noisy while the rate is high, so the first half always runs.
                elif share > 0.5 and len(losses) - 1 - np.argmin(losses) >= PATIENCE:
                    self._bar.update(schedule.steps - step)
                    break
        return (best if held_out else network.converted(_array)), losses

    def calibrate(self, network: net.Network, values: np.ndarray, labels: Labels) -> net.Network:
        """Fit a temperature, and shifts of the widths and outlier odds, to held-out rows."""
        on_device = network.converted(self._tensor)
        features, labels = self._prepared(on_device, values, labels)
        outputs = on_device.outputs(torch, features, self._count)
        # One param for the temperature, then for each class's interval, outliers and mixture.
        effects = np.zeros((net.SCALES.stop, 7), "f4")
        for param, rows in enumerate([net.INTERVALS, net.OUTLIER_LOGITS, net.SCALES]):
            net.per_class(effects, rows)[[0, 1], :, [1 + 2 * param, 2 + 2 * param]] = 1
        is_logit = self._tensor(np.arange(net.SCALES.stop)[:, None] < net.LOGITS.stop)
        params, shifts = (
            self._tensor(np.zeros((7, 1), "f4")).requires_grad_(),
            self._tensor(effects),
        )
        # A penalty on any change, which is firm when the held-out rows are too few to trust.
        l2_penalty = max(1, 2000 / outputs.shape[1]) / outputs.shape[1]
        optimiser = torch.optim.Adam([params], 0.03)
        for step in range(60):
            gain, shift = (params[0] * is_logit).exp(), shifts @ params
            loss = self._objective(outputs * gain[: self._count] + shift[: self._count], labels)
            (loss + l2_penalty * params.square().sum()).backward()
            optimiser.param_groups[0]["lr"] = 0.03 * (1 - step / 60)
            optimiser.step()
            optimiser.zero_grad()
        layers = [*network.layers[:-1], network.layers[-1] * _array(gain)]
        return net.Network(network.features, layers, network.offsets * _array(gain) + _array(shift))

    def _batches(
        self, network: net.Network, draw: Draw, schedule: Schedule
    ) -> Iterator[tuple[Array, Labels]]:
        rows = schedule.batch_rows
        for done in range(0, schedule.steps, _STEPS_A_DRAW):
            count = min(_STEPS_A_DRAW, schedule.steps - done) * rows
            features, labels = self._prepared(network, *draw(count))
            for start in range(0, count, rows):
                yield features[:, start : start + rows], labels(slice(start, start + rows))

    def _prepared(
        self, network: net.Network, values: np.ndarray, labels: Labels
    ) -> tuple[Array, Labels]:
        on_device = type(labels)(*map(self._tensor, labels))
        return network.features(torch, self._tensor(values)), on_device

    def _loss(self, network: net.Network, features: Array, labels: Labels) -> float:
        with torch.no_grad():
            loss = self._objective(network.outputs(torch, features, self._count), labels).item()
        return loss if math.isfinite(loss) else math.inf

    def _dropout(self, rate: float) -> Callable[[Array], Array] | None:
        def drop(hidden: Array) -> Array:
            # Eight stretches of a batch share one mask, which is much quicker to draw.
            units, rows = hidden.shape
            draws = torch.rand(units, 1, rows // 8, generator=self._generator, device=self._device)
            return (hidden.view(units, 8, -1) * ((draws >= rate) / (1 - rate))).view(units, rows)

        return drop if rate else None

    def _tensor(self, array: np.ndarray) -> Array:
        return torch.tensor(np.ascontiguousarray(array), device=self._device)


def _array(tensor: Array) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
