"""Score a model on any table, by what the table has: an area, classes or redshifts."""

from typing import Any

import numpy as np
from astropy.table import Table
from scipy.ndimage import gaussian_filter1d
from scipy.stats import rankdata

from astrosheep import Model, classify, evaluate, read, redshift_pdf
from astrosheep._models.field.counts import count_magnitudes, quasars_brighter_than
from astrosheep._schema.classes import GALAXY, QSO, class_codes
from astrosheep.catalog._values import as_floats
from astrosheep.photometry._inputs import MORPHOLOGY
from astrosheep.photometry._plan import ColumnPlan

from .camera import Camera
from .libraries import SKY, Library
from .tables import Tables

_GRID = np.linspace(0, 2, 201)
_RANGES = [(0, 0.5), (0.5, 2.2), (2.2, 3.5), (3.5, 4.5), (4.5, 8)]
_FEWEST = 20  # Sources, for a share of them to be given.


def field_scores(model: Model, table: Table, faintest: float) -> dict[str, float]:
    """Return what a real field shows, down to an i magnitude."""
    values = ColumnPlan.match(table, model.inputs).read(table)
    i, result = (
        np.asarray(count_magnitudes(model.inputs, values)),
        classify(table, model, population="field"),
    )
    p, area = np.nan_to_num(as_floats(result["p_qso"])), table.meta.get("AREA", np.nan)
    within, flags = (i > 16) & (i < faintest), np.asarray(result["warning_flag"])
    scores = {
        f"quasars to {m:g}": p[i < m].sum() / area / quasars_brighter_than(m)
        for m in (faintest - 2, faintest - 1, faintest)
    }
    scores["over 0.5 per deg2"] = np.sum(p[within] > 0.5) / area
    scores |= {f"flag {flag}": np.mean(flags[within] == flag) for flag in (0, 2)}

    galaxies = result[within & (class_codes(result["class_pred"]) == GALAXY)]
    stack = np.nansum(
        np.ma.filled(redshift_pdf(galaxies, _GRID, model, given="GALAXY")["z_pdf"], 0), axis=0
    )
    points = np.histogram(as_floats(galaxies["z_phot_galaxy"]), _GRID)[0]
    scores |= {"stack peak": _peak(stack), "z_phot peak": _peak(points)}

    shapes = [n for n, item in enumerate(model.inputs) if item.family == MORPHOLOGY]
    if shapes and (known := np.isfinite(values[shapes[0]]) & within & (i < faintest - 1)).any():
        extended, values[shapes] = values[shapes[0]] == 1, np.nan
        blind = model.for_population("field").estimator.probabilities(values).argmax(axis=0)
        scores["against hidden shape"] = np.mean(((blind == GALAXY) != extended)[known])
    return scores


def _peak(curve: np.ndarray) -> float:
    """Return how far n(z) stands above a blurred copy of itself. No true wall can be resolved."""
    narrow, wide = (gaussian_filter1d(curve * 1.0, width, mode="nearest") for width in (1.5, 6))
    return float((narrow / wide.clip(1e-9))[wide >= 0.4 * wide.max()].max())


def labelled_scores(model: Model, table: Table, **options: Any) -> dict[str, float]:
    """Return the scores of a table with spectra, classified with some options."""
    table = table.copy(copy_data=False)
    if "class" not in table.colnames:
        table["class"] = "GALAXY"
    result = classify(table, model, **options)
    found = {(row["metric"], row["subset"]): row["value"] for row in evaluate(result)}
    shown = [
        ("accuracy", "all"),
        ("macro_f1", "all"),
        ("log_loss", "all"),
        ("nmad", "GALAXY"),
        ("nmad", "QSO"),
        ("outliers", "all"),
        ("coverage_68", "all"),
    ]
    scores = {" ".join(key).removesuffix(" all"): found[key] for key in shown if key in found}
    scores["flag 2"] = np.mean(result["warning_flag"] == 2)
    z, p = as_floats(table["redshift"]), np.nan_to_num(as_floats(result["p_qso"]))
    quasars = class_codes(table["class"]) == QSO
    for low, high in _RANGES:
        if (rows := quasars & (z > low) & (z <= high)).sum() >= _FEWEST:
            scores[f"over 0.5, z to {high:g}"] = np.mean(p[rows] > 0.5)
    if quasars.any() and not quasars.all():
        scores["quasar AUC"] = (rankdata(p)[quasars].mean() - (quasars.sum() + 1) / 2) / (
            ~quasars
        ).sum()
    return scores


def check(model: Model, camera: Camera, held_out: Tables) -> None:
    """Print the scores on a camera's real fields, and on the held-out rows of its libraries.

    The fields are too small to spare rows, so training saw most of theirs, though with no labels.
    """
    for release in camera.releases:
        for field in release.fields:
            table = read(held_out.path(field.table))
            show(field.table, field_scores(model, table, camera.faintest))
    for library in map(Library.named, SKY["libraries"]):
        if library.columns and library.is_through([*camera.filters.values()]):
            table = held_out.table(library.name)
            for population in model.populations if "redshift" in table.colnames else ():
                scores = labelled_scores(model, table, population=population)
                show(f"{library.name} as {population}", scores)


def show(label: str, scores: dict[str, float]) -> None:
    """Print one line of scores."""
    print(
        f"{label}:", ", ".join(f"{name} {value:.3g}" for name, value in scores.items()), flush=True
    )
