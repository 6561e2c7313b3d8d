"""From the network's outputs to the columns that users see, on NumPy and torch arrays alike."""

from typing import Any

import numpy as np

from ..._schema.classes import PROBABILITY_COLUMNS
from ..._schema.columns import OUTLIER_THRESHOLD
from . import network as net
from .features import Array


def forward(
    xp: Any, network: net.Network, values: Array, log_prior: Array, *, redshifts: bool
) -> dict[str, Array]:
    """Return the probabilities, the class's code and any `JOINT_REDSHIFTS`, by name."""
    count = net.MIXTURE_LOGITS.stop if redshifts else net.LOGITS.stop
    outputs = network.outputs(xp, network.features(xp, values), count)
    p = net.softmax(xp, outputs[net.LOGITS] + log_prior)
    best = xp.amax(p, axis=0)
    galaxy = p[0] == best
    quasar = (p[1] == best) & ~galaxy
    # Sums over these 0s and 1s pick by class, several times faster than indexing does.
    chosen = xp.asarray(xp.stack([galaxy, quasar, ~(galaxy | quasar)]), dtype=xp.float32)
    named = dict(zip(PROBABILITY_COLUMNS, p, strict=True)) | {"class": chosen[1] + 2 * chosen[2]}
    if not redshifts:
        return named

    centres = net.estimates(xp, outputs)
    # The interval of the chosen class alone, which for a star is 0 to 0.
    own = xp.einsum("cs,cs->s", centres, chosen[:2])
    reaches = xp.einsum("cks,cs->ks", net.per_class(outputs, net.INTERVALS), chosen[:2])
    low, high = net.interval(xp, own, reaches)
    logs = xp.stack([own, centres[0], centres[1], low, high * (1 - chosen[2])])
    # Without AVX-512, expm1 and tanh take ten times as long as exp.
    z_phot, z_galaxy, z_qso, z_low, z_high = xp.exp(logs.clip(0, net.MAX_LOG_REDSHIFT)) - 1
    logits = xp.einsum("cks,ks->cs", net.per_class(outputs, net.OUTLIER_LOGITS), chosen)
    missed = p[:2] / (1 + xp.exp(-logits.clip(-40, 40)))
    outlier = missed[0] + missed[1] + p[2] * (z_phot > OUTLIER_THRESHOLD)
    return named | {
        "unfamiliar": outputs[net.UNFAMILIAR],
        "z_phot": z_phot,
        "z_phot_galaxy": z_galaxy,
        "z_phot_qso": z_qso,
        "z_phot_lo": z_low,
        "z_phot_hi": z_high,
        "p_z_outlier": outlier.clip(0, 1),
    }


def redshift_cdf(
    network: net.Network, values: np.ndarray, shares: np.ndarray, redshifts: np.ndarray
) -> np.ndarray:
    """Return the distribution function of the galaxy's and quasar's mixtures together."""
    outputs = network.outputs(np, network.features(np, values))
    logits, means, scales = net.mixture(np, outputs)
    weights, slopes, means = (
        part.reshape(2 * net.COMPONENTS, -1).T
        for part in (net.softmax(np, logits) * shares[:, None], 0.5 / scales, means)
    )
    lines = np.stack([slopes, -slopes * means], axis=-1)
    grid = np.array([np.log1p(redshifts), np.ones_like(redshifts)], np.float32)
    halves = np.ascontiguousarray(weights[:, None] / 2)
    cdf = np.empty((len(weights), 1, len(redshifts)), np.float32)
    step = max(400_000 // (lines.shape[1] * len(redshifts)), 1)  # Rows that stay in the cache.
    for start in range(0, len(cdf), step):
        rows = slice(start, start + step)
        curves = lines[rows].reshape(-1, 2) @ grid
        np.tanh(curves, out=curves)
        np.matmul(halves[rows], curves.reshape(-1, lines.shape[1], len(redshifts)), out=cdf[rows])
    cdf += 0.5
    return cdf[:, 0]
