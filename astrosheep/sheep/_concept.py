"""The proof of concept of the paper's section 4: whether a redshift helps to classify."""

from collections.abc import Sequence

import numpy as np
from astropy.table import Table

from .._models.boosters import BOOSTERS, Rows, as_matrix
from .._models.sample import Sample
from .._models.sheep.folds import check_size
from .._runtime import require, thread_count
from .._train import read_sample, usable_inputs
from ..photometry._inputs import band_indices, reference_index
from ._paper import Finding, beside_paper, class_figures, split

TREES = 200
XGBOOST_SETTINGS = {"learning_rate": 0.08, "max_depth": 6}


def proof_of_concept(
    table: Table,
    *,
    label: str = "class",
    redshift: str | None = "redshift",
    magnitudes: Sequence[str] | None = None,
    fluxes: Sequence[str] | None = None,
    extra: Sequence[str] | None = None,
    seed: int = 0,
) -> Table:
    """Compare a random forest and XGBoost, each without and with the spectroscopic redshift.

    Both have fixed settings and the features of Clarke et al. (2020), and are trained on one
    half of the table and scored on the other.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry and labels. With no redshifts, only the first half of the test is run.
    label, redshift, magnitudes, fluxes, extra, seed
        As in `~astrosheep.train`.

    Returns
    -------
    `~astropy.table.Table`
        A row for each ``experiment`` and ``metric``, with ``ours``, ``paper`` (masked where
        its text gives no figure) and the test ``rows``.
    """
    require("train", "sklearn", "xgboost")
    halves = split(table, label, 0.5, seed)
    inputs = usable_inputs([table], magnitudes=magnitudes, fluxes=fluxes, extra=extra)
    training, test = (
        read_sample([half], inputs, label=label, redshift=redshift) for half in halves
    )
    check_size(training)
    redshifts = np.isfinite(training.redshifts).any() and np.isfinite(test.redshifts).any()

    findings: list[Finding] = []
    best = []
    for spec_z in (False, True)[: 1 + redshifts]:
        case = "with spec-z" if spec_z else "without spec-z"
        known, unknown = (clarke_features(sample, spec_z) for sample in (training, test))
        forest, boosted = (
            class_figures(test.classes, classify(known, training.classes, unknown, seed))
            for classify in (_forest, _xgboost)
        )
        findings += [
            (f"forest, {case}", forest, len(test)),
            (f"XGBoost, {case}", boosted, len(test)),
            (f"XGBoost minus forest, {case}", _gain(boosted, forest), len(test)),
        ]
        best.append(max(forest, boosted, key=lambda figures: figures["f1"]))
    if redshifts:
        findings.append(("gain from spec-z, best of each", _gain(best[1], best[0]), len(test)))
    return beside_paper(findings)


def clarke_features(sample: Sample, spec_z: bool) -> np.ndarray:
    """Return psf and WISE magnitudes, and abs(psf - cModel) in r, or the nearest that there are."""
    inputs, values = sample.inputs, sample.values

    def prefer(band: list[int], family: str) -> int:
        return next((index for index in band if inputs[index].family == family), band[0])

    bands = band_indices(inputs)
    bands = [band for band in bands if inputs[band[0]].survey != "2MASS"] or bands
    features = [values[prefer(band, "psf")] for band in bands]
    for band in bands:
        if band[0] == reference_index(inputs) and len(band) > 1:
            point = prefer(band[::-1], "psf")
            total = prefer([index for index in band if index != point], "cModel")
            features.append(np.abs(values[point] - values[total]))
    features += [values[index] for index, item in enumerate(inputs) if item.kind == "extra"]
    return np.array([*features, sample.redshifts] if spec_z else features)


def _forest(known: np.ndarray, classes: np.ndarray, unknown: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        TREES, class_weight="balanced", n_jobs=thread_count(), random_state=seed % 2**32
    )
    return forest.fit(as_matrix(known), classes).predict(as_matrix(unknown))


def _xgboost(known: np.ndarray, classes: np.ndarray, unknown: np.ndarray, seed: int) -> np.ndarray:
    booster = BOOSTERS["xgboost"].fit(
        Rows(known, classes),
        "multiclass",
        XGBOOST_SETTINGS,
        trees=TREES,
        seed=seed,
        threads=thread_count(),
    )
    return booster.predict(unknown).argmax(axis=0)


def _gain(after: dict[str, float], before: dict[str, float]) -> dict[str, float]:
    return {metric: after[metric] - before[metric] for metric in after}
