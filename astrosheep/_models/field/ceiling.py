"""Scale down the odds of quasars until a catalogue has no more than the sky holds."""

import numpy as np

from ..._schema.classes import CLASSES, QSO
from .counts import GRID, completeness, quasar_counts

_NODES = np.arange(16.0, 25.0)  # Magnitudes, between which the factor's logarithm is linear.
# The counts are uncertain and quasars cluster, so only an excess beyond both is acted on.
_CLEAR_FACTOR, _CLEAR_SIGMAS = 1.5, 4

QuasarOdds = tuple[tuple[float, float], ...]


def fit_quasar_odds(p_qso: np.ndarray, magnitudes: np.ndarray, area: float) -> QuasarOdds:
    """Return a factor on the odds at each of some magnitudes, or none if there is no excess."""
    known = np.isfinite(magnitudes)
    p, weights = p_qso[known].astype(float).clip(1e-9, 1 - 1e-6), _node_weights(magnitudes[known])
    sky = _node_weights(GRID) @ (area * quasar_counts().sum(axis=0) * completeness(magnitudes))
    found, held = np.cumsum(weights @ p), np.cumsum(sky)
    if not (found > _CLEAR_FACTOR * held + _CLEAR_SIGMAS * np.sqrt(held + 1)).any():
        return ()
    allowed = sky + 0.5 * np.sqrt(sky + 1)  # Or one bright quasar in a small field is too many.
    log_odds, log_factors = np.log(p / (1 - p)), np.zeros(len(_NODES))
    for _ in range(60):
        expected = weights @ (1 / (1 + np.exp(-log_odds - log_factors @ weights)))
        log_factors = (log_factors + np.log(allowed / (expected + 1e-9))).clip(-25, 0)
    # Rounded as the metadata has them.
    return tuple(
        (float(m), float(f"{np.exp(f):.4g}")) for m, f in zip(_NODES, log_factors, strict=True)
    )


def quasar_log_odds(odds: QuasarOdds, magnitudes: np.ndarray) -> np.ndarray:
    """Return classes x sources. A source with no magnitude is likely faint, and takes the least."""
    nodes, factors = np.array(odds).T
    terms, logs = np.zeros((len(CLASSES), len(magnitudes)), np.float32), np.log(factors)
    terms[QSO] = np.nan_to_num(np.interp(magnitudes, nodes, logs), nan=logs.min())
    return terms


def _node_weights(magnitudes: np.ndarray) -> np.ndarray:
    """Return nodes x sources, which shares each source between the nodes on either side."""
    return (1 - np.abs(magnitudes.clip(_NODES[0], _NODES[-1]) - _NODES[:, None])).clip(0)
