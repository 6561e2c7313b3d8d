"""Train the autoencoder and the classifying networks on torch. Only training imports this."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from ...photometry._inputs import Input
from ..gaps import gap_groups
from ..torch_state import one_thread
from .features import centre_and_spread
from .imputer import Imputer, Layers, r_squared

BATCH_ROWS = 256
MAX_BATCHES = 1000  # In an epoch.
CLASSIFIER_WIDTHS = (25, 20, 15, 10, 5)
DROPOUT = 0.1
DROPOUT_LAYERS = 2  # The narrower ones have no unit to spare.
VALIDATION_SHARE = 0.15
PLATEAU_EPOCHS = 7

Arrays = tuple[np.ndarray, ...]  # Each with one entry for each row, along its first axis.


def fit_classifier(
    training: Arrays, validation: Arrays, *, epochs: int, seed: int, device: str
) -> Layers:
    """Fit the network of section 4.3 to features, labels from 0, and weights."""
    rng, count = np.random.default_rng(seed), len(training[0])

    def epoch() -> Arrays:
        rows = _draw_rows(rng, count, fewest_batches=100)
        return tuple(array[rows] for array in training)

    def loss(logits: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        return (nn.functional.cross_entropy(logits, labels, reduction="none") * weights).mean()

    with _isolated(seed, device):
        network = classifier_network(training[0].shape[1], int(training[1].max()) + 1).to(device)
        optimiser = torch.optim.Adam(network.parameters(), lr=1e-2, fused=True)
        _descend(network, optimiser, loss, epoch, validation, epochs)
    return export(network)


def classifier_network(features: int, classes: int) -> nn.Module:
    """Return an untrained classifier. Normalising before each ReLU keeps its units alive."""
    steps: list[nn.Module] = []
    for depth, (before, after) in enumerate(pairwise((features, *CLASSIFIER_WIDTHS))):
        steps += [nn.Linear(before, after), nn.BatchNorm1d(after), nn.ReLU()]
        if depth < DROPOUT_LAYERS:
            steps.append(nn.Dropout(DROPOUT))
    return nn.Sequential(*steps, nn.Linear(CLASSIFIER_WIDTHS[-1], classes))


class Autoencoder(nn.Module):
    """Table 8: an encoder, a decoder, and a last layer that sees the input again."""

    def __init__(self, signals: int, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        sizes = pairwise((signals, *widths, outputs))
        self.coder = nn.Sequential(*(m for size in sizes for m in (nn.Linear(*size), nn.SELU())))
        self.last = nn.Linear(outputs + signals, outputs)

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        """Return rows x outputs."""
        return self.last(torch.cat([self.coder(signal), signal], dim=1))


def fit_imputer(
    inputs: tuple[Input, ...],
    values: np.ndarray,
    *,
    widths: Sequence[int],
    epochs: int,
    seed: int,
    device: str,
    complete_only: bool = False,
    tick: Callable[[], Any] = lambda: None,
) -> Imputer:
    """Fit the autoencoder to recover measured values that are hidden from it at random."""
    groups, chances = _groups_to_hide(inputs, np.isnan(values).mean(axis=1))
    if complete_only:
        values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < 2:
        kind = "every band" if complete_only else "two bands"
        raise ValueError(f"An imputer needs two rows or more with {kind}, not {values.shape[1]}.")
    rng = np.random.default_rng(seed)
    order = rng.permutation(values.shape[1])
    held_out, kept = np.split(order, [math.ceil(VALIDATION_SHARE * len(order))])
    centre, spread = centre_and_spread(values)
    imputer = Imputer(inputs, centre, spread)
    imputer = replace(imputer, scale=np.where(imputer.is_band, 1, spread))

    def masked_batches(rows: np.ndarray) -> Arrays:
        truth = values[:, rows[_draw_rows(rng, len(rows), fewest_batches=40)]]
        hidden = groups @ (rng.random((len(chances), truth.shape[1])) < chances).astype("f4") > 0
        signal, base = imputer.encode(np.where(hidden, np.nan, truth))
        asked = hidden & np.isfinite(truth)
        answers = np.where(asked, (truth - base) / imputer.scale, 0).clip(-100, 100)
        return tuple(np.ascontiguousarray(a.T, "f4") for a in (signal, answers, asked))

    def loss(guesses: torch.Tensor, answers: torch.Tensor, asked: torch.Tensor) -> torch.Tensor:
        miss = guesses - answers
        log_cosh = torch.logaddexp(miss, -miss) - math.log(2)
        return (log_cosh * asked).sum() / asked.sum().clamp(min=1)

    validation = masked_batches(held_out)
    with _isolated(seed, device):
        network = Autoencoder(validation[0].shape[1], widths, len(inputs)).to(device)
        optimiser = torch.optim.NAdam(network.parameters(), lr=4e-3, foreach=True)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=PLATEAU_EPOCHS)

        def has_settled(validation_loss: float) -> bool:
            tick()
            plateau.step(validation_loss)
            return float(plateau.get_last_lr()[0]) < 1e-5

        _descend(
            network, optimiser, loss, lambda: masked_batches(kept), validation, epochs, has_settled
        )
    return _scored(replace(imputer, layers=export(network)), values[:, held_out[:100_000]])


def export(network: nn.Module) -> Layers:
    """Return a network's layers as arrays, with each batch normalisation folded in."""
    layers = []
    for module in network.cpu().eval().modules():
        if isinstance(module, nn.Linear):
            layers.append(module)
        elif isinstance(module, nn.BatchNorm1d):
            layers[-1] = nn.utils.fuse_linear_bn_eval(layers[-1], module)
    return tuple(torch.column_stack([a.weight, a.bias]).detach().numpy() for a in layers)


def _groups_to_hide(inputs: Sequence[Input], gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return inputs x groups that are hidden together, and each group's chance, as a column.

    A band is hidden as often as it is missing, as in the paper, but often enough to learn. Whole
    families of magnitudes are hidden too, since tables lack whole columns.
    """
    singles, families = gap_groups(inputs)
    several = families if len(families) > 1 else []
    groups = np.array([np.isin(range(len(inputs)), rows) for rows in singles + several], "f4")
    chances = [np.clip(gaps[rows[0]], 0.15, 0.5) for rows in singles] + [0.04] * len(several)
    return groups.T, np.array(chances)[:, None]


def _scored(imputer: Imputer, values: np.ndarray) -> Imputer:
    scores: dict[str, list[Any]] = {"band": [], "rows": [], "r2": []}
    for index, sources, hidden in imputer.hide_each_band(values):
        scores["band"].append(imputer.inputs[index].name)
        scores["rows"].append(len(sources))
        scores["r2"].append(r_squared(values[index, sources], imputer.fill(hidden)[index]))
    return replace(imputer, scores=scores)


def _draw_rows(rng: np.random.Generator, rows: int, *, fewest_batches: int) -> np.ndarray:
    """Return an epoch's shuffled rows: repeated for a small table, and only some of a large one."""
    count = min(max(rows // BATCH_ROWS, fewest_batches), MAX_BATCHES) * BATCH_ROWS
    return rng.choice(max(rows, count), count, replace=False) % rows


def _descend(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    loss: Callable[..., torch.Tensor],
    epoch: Callable[[], Arrays],
    validation: Arrays,
    epochs: int,
    should_stop: Callable[[float], bool] = lambda _: False,
) -> None:
    """Train, and leave the network as it was at the lowest validation loss."""
    device = next(network.parameters()).device
    held_out, *answers = (torch.as_tensor(array, device=device) for array in validation)
    lowest, best = math.inf, network.state_dict()
    for _ in range(epochs):
        network.train()
        batches = (torch.as_tensor(array, device=device).split(BATCH_ROWS) for array in epoch())
        for signal, *targets in zip(*batches, strict=True):
            optimiser.zero_grad()
            loss(network(signal), *targets).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            current = float(loss(network(held_out), *answers))
        if current < lowest:
            lowest, best = current, copy.deepcopy(network.state_dict())
        if should_stop(current):
            break
    network.load_state_dict(best)


@contextmanager
def _isolated(seed: int, device: str) -> Iterator[None]:
    """Seed torch and limit it to one thread, which suits networks this small; then undo both."""
    gpus = [] if device == "cpu" else [torch.device(device).index or 0]
    with torch.random.fork_rng(gpus, device_type="cuda"), one_thread():
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield
