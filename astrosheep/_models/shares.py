"""Move probabilities from one class mix to another, and fit a mix to a catalogue."""

import numpy as np


def shares_odds(wanted: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Return the log odds, as classes x 1, that move probabilities from one mix to another."""
    ratio = np.divide(wanted, trained, out=np.zeros(len(trained)), where=trained > 0)
    if not ratio.any():
        raise ValueError("The prior gives all its weight to a class that the model never saw.")
    return log_shares(ratio)[:, None]


def log_shares(shares: np.ndarray) -> np.ndarray:
    """Return the logarithm of class shares; that of 0 is too low for any logit to make up."""
    return np.where(shares > 0, np.log(np.maximum(shares, 1e-30)), -1e4).astype("f4")


def reweight(probabilities: np.ndarray, log_odds: np.ndarray | None) -> np.ndarray:
    """Return probabilities (classes x sources) with terms added to their log odds."""
    if log_odds is None:
        return probabilities
    factors = np.exp(log_odds - log_odds.max(axis=0)).astype(probabilities.dtype)
    weighted = np.maximum(probabilities, 1e-12) * factors
    return weighted / weighted.sum(axis=0)


def fit_shares(
    likelihoods: np.ndarray,
    start: np.ndarray,
    counts: np.ndarray | float = 1.0,
    tolerance: float = 1e-5,
    start_weight: float = 1.0,
) -> np.ndarray:
    """Return the likeliest mix, by expectation-maximisation (Saerens et al. 2002).

    ``likelihoods`` is components x sources, and ``counts`` says how often each source occurs.
    ``start`` counts for ``start_weight`` sources, which keeps a handful from ruling out a class.
    """
    likelihoods, shares = likelihoods.astype(float) + 1e-12, start
    for _ in range(1000):
        expected = shares * (likelihoods @ (counts / (shares @ likelihoods))) + start_weight * start
        shares, before = expected / expected.sum(), shares
        if np.abs(shares - before).max() < tolerance:
            break
    return shares
