"""The scores of classes and redshifts, on arrays, as the SHEEP paper defines them."""

import numpy as np

from ..catalog.classes import CLASSES
from .estimator import OUTLIER_THRESHOLD

PROBABILITY_FLOOR = 1e-6
NMAD_FACTOR = 1.48


def confusion_counts(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Count rows by true class (first axis) and predicted class; a last column is for none."""
    width = len(CLASSES) + 1
    cells = truth.astype(np.intp) * width + predicted % width
    return np.bincount(cells, minlength=len(CLASSES) * width).reshape(len(CLASSES), width)


def class_scores(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """Return each class's precision, recall and F1; NaN where no row defines one."""
    hits = confusion.diagonal()
    true, predicted = confusion.sum(axis=1), confusion.sum(axis=0)[: len(CLASSES)]
    with np.errstate(invalid="ignore"):
        return {
            "precision": hits / predicted,
            "recall": hits / true,
            "f1": 2 * hits / (true + predicted),
        }


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Return the mean F1 of the classes that occur."""
    return float(np.nanmean(class_scores(confusion_counts(truth, predicted))["f1"]))


def log_losses(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return each row's log-loss, for probabilities given as classes x rows."""
    return -np.log(probabilities[truth, np.arange(len(truth))].clip(PROBABILITY_FLOOR))


def redshift_errors(z_phot: np.ndarray, z_true: np.ndarray) -> np.ndarray:
    """Return (z_phot - z) / (1 + z)."""
    return (z_phot - z_true) / (1 + z_true)


def redshift_scores(z_phot: np.ndarray, z_true: np.ndarray) -> dict[str, float]:
    """Return NMAD, bias, outlier fraction and R2. A missing ``z_phot`` is an outlier."""
    errors = redshift_errors(z_phot, z_true)
    misses, given = np.nan_to_num(np.abs(errors), nan=np.inf, posinf=np.inf), np.isfinite(errors)
    spread = np.var(z_true[given]) if given.any() else 0.0
    return {
        "nmad": float(NMAD_FACTOR * np.median(misses)),
        "bias": float(np.median(errors[given])) if given.any() else np.nan,
        "outliers": float(np.mean(misses > OUTLIER_THRESHOLD)),
        "r2": float(1 - np.mean((z_phot - z_true)[given] ** 2) / spread) if spread else np.nan,
    }
