"""Score a model on any table, by what the table has: an area, classes or redshifts."""

from typing import Any

import numpy as np
from astropy.table import Table
from scipy.ndimage import gaussian_filter1d
from sklearn.metrics import roc_auc_score

from astrosheep import classify, evaluate, redshift_pdf
from astrosheep._models.field.counts import quasars_brighter_than
from astrosheep._models.model import ModelLike
from astrosheep._schema.classes import GALAXY, QSO, class_codes
from astrosheep.catalog._values import as_floats

Scores = dict[str, float]

_GRID = np.linspace(0, 2, 201)
_RANGES = [(0, 0.5), (0.5, 2.2), (2.2, 3.5), (3.5, 4.5), (4.5, 8)]
_FEWEST = 20  # Sources, for a share of them to be given.
_SHOWN = ("macro_f1", "log_loss", "ece", "nmad", "outliers", "coverage_68")


def p_quasar(result: Table) -> np.ndarray:
    """Return ``p_qso``, which is 0 for a row with no answer."""
    return np.nan_to_num(as_floats(result["p_qso"]))


def is_galaxy(result: Table) -> np.ndarray:
    """Return the rows that are called galaxies."""
    return class_codes(result["class_pred"]) == GALAXY


def quasar_excess(result: Table, i: np.ndarray, area: float, limit: float) -> float:
    """Return the quasars that a result expects down to an i magnitude, over the sky's count."""
    return p_quasar(result)[(i > 0) & (i < limit)].sum() / area / quasars_brighter_than(limit)


def field_scores(model: ModelLike, table: Table, i: np.ndarray, faintest: float) -> Scores:
    """Return what a real field shows, down to an i magnitude."""
    result, area = classify(table, model), table.meta.get("AREA", np.nan)
    limits, within = (faintest - 1, faintest), (i > 17) & (i < faintest)
    scores = {f"quasars to {limit:g}": quasar_excess(result, i, area, limit) for limit in limits}
    scores["called quasars"] = np.sum(class_codes(result["class_pred"]) == QSO) / area
    return scores | {f"flag {n}": np.mean(result["warning_flag"][within] == n) for n in (0, 2)}


def peaks(model: ModelLike, table: Table) -> Scores:
    """Return how far the galaxies' n(z) stands above a blurred copy of itself.

    Photometric redshifts cannot resolve a true wall, so a narrow peak is a false one.
    """
    result = classify(table, model)
    galaxies = result[is_galaxy(result)]
    pdfs = redshift_pdf(galaxies, _GRID, model, given="GALAXY")["z_pdf"]
    curves = {
        "stack peak": np.nansum(np.ma.filled(pdfs, 0), axis=0),
        "z_phot peak": np.histogram(as_floats(galaxies["z_phot_galaxy"]), _GRID)[0] * 1.0,
    }
    scores = {}
    for name, curve in curves.items():
        narrow, wide = (gaussian_filter1d(curve, width, mode="nearest") for width in (1.5, 6))
        scores[name] = (narrow / wide.clip(1e-9))[wide >= 0.4 * wide.max()].max()
    return scores


def quasar_scores(p: np.ndarray, table: Table) -> Scores:
    """Return the share of quasars over one half, and how they rank against the other rows."""
    z, quasars = as_floats(table["redshift"]), class_codes(table["class"]) == QSO
    scores = {"over 0.5": np.mean(p[quasars] > 0.5)} if quasars.any() else {}
    for low, high in _RANGES:
        if (rows := quasars & (z > low) & (z <= high)).sum() >= _FEWEST:
            scores[f"to z = {high:g}"] = np.mean(p[rows] > 0.5)
    if quasars.any() and not quasars.all():
        scores["AUC"] = roc_auc_score(quasars, p)
    return scores


def galaxy_scores(result: Table) -> Scores:
    """Return the classes and redshifts of true galaxies. A row with no answer is an outlier."""
    z, estimate, low, high = (
        as_floats(result[name]) for name in ("redshift", "z_phot_galaxy", "z_phot_lo", "z_phot_hi")
    )
    errors = np.nan_to_num(np.abs(estimate - z) / (1 + z), nan=np.inf)
    return {
        "called galaxies": is_galaxy(result).mean(),
        "nmad": 1.48 * np.median(errors),
        "outliers": np.mean(errors > 0.15),
        "coverage_68": np.mean((low <= z) & (z <= high)),
    }


def labelled_scores(model: ModelLike, table: Table, **options: Any) -> Scores:
    """Return the scores of a table with spectra, classified with some options."""
    result = classify(table, model, **options)
    if "class" not in table.colnames:
        return galaxy_scores(result)
    found = {(row["metric"], row["subset"]): row["value"] for row in evaluate(result)}
    scores = {name: found[name, "all"] for name in _SHOWN if (name, "all") in found}
    scores |= {f"nmad {c}": found["nmad", c] for c in ("GALAXY", "QSO") if ("nmad", c) in found}
    return scores | quasar_scores(p_quasar(result), table)


def show(label: str, scores: Scores) -> None:
    """Print one line of scores."""
    cells = (f"{name} {value:.3g}" for name, value in scores.items())
    print(f"{label}:", ", ".join(cells), flush=True)
