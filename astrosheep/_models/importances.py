"""What a fitted method relies on: how much worse it does with an input or a group missing."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from .._schema.classes import GALAXY, STAR
from .._schema.columns import OUTLIER_THRESHOLD
from ..photometry._inputs import Input
from .estimator import Estimator, Report
from .held_out import predict_all
from .metrics import log_losses, redshift_errors
from .reports import report_of
from .sample import Sample

CLASS, REDSHIFT = "class", "redshift"
Groups = Mapping[str, Sequence[int]]


def input_groups(inputs: Sequence[Input]) -> dict[str, list[int]]:
    """Return the inputs of each family, such as "SDSS psf", or of a survey that has only one."""
    families: dict[tuple[str, str], list[int]] = {}
    for index, item in enumerate(inputs):
        if re.fullmatch(r"w\d", item.band):  # Also where another survey's table carries it.
            key = "WISE", ""
        elif item.survey:
            key = item.survey, item.family
        else:
            key = {"magnitude": "magnitudes", "flux": "fluxes"}.get(item.kind, item.name), ""
        if not item.is_aperture:
            families.setdefault(key, []).append(index)
    surveys = [survey for survey, _ in families]
    return {
        f"{survey} {family}" if surveys.count(survey) > 1 else survey: indices
        for (survey, family), indices in families.items()
    }


def importance_reports(
    estimator: Estimator, sample: Sample, seed: int, most_rows: int, *, by_input: bool
) -> dict[str, Report]:
    """Return "group_importances" and, if ``by_input``, the reports for single inputs."""
    rows = np.random.default_rng(seed).permutation(sample.balanced_rows())[:most_rows]
    some = sample[rows]
    groups = _rises(estimator, some, input_groups(sample.inputs))
    reports = {"group_importances": _report(groups)}
    if by_input:
        rises = _rises(estimator, some, {item.name: [n] for n, item in enumerate(sample.inputs)})
        main = CLASS if CLASS in rises else REDSHIFT
        for name, task in [("importances", main), ("redshift_importances", REDSHIFT)]:
            if task in rises:
                reports[name] = _report({estimator.method: rises[task]})
    return reports


def _rises(estimator: Estimator, sample: Sample, groups: Groups) -> dict[str, dict[str, float]]:
    """Return how far each task's loss rises without each group."""
    before = _losses(estimator, sample, sample.values)
    rises: dict[str, dict[str, float]] = {task: {} for task in before}
    for name, indices in groups.items():
        without = sample.values.copy()
        without[indices] = np.nan
        for task, loss in _losses(estimator, sample, without).items():
            rises[task][name] = max(loss - before[task], 0.0)
    return rises


def _losses(estimator: Estimator, sample: Sample, values: np.ndarray) -> dict[str, float]:
    prediction, losses = predict_all(estimator, values), {}
    weights = np.ones(len(sample)) if sample.row_weights is None else sample.row_weights
    if sample.has_classes:
        each = log_losses(sample.classes, prediction.probabilities)
        losses[CLASS] = float(np.average(each, weights=weights))
    rows, columns = np.isfinite(sample.redshifts) & (sample.classes != STAR), prediction.columns
    if "z_phot" in columns and rows.any():
        z_phot = columns["z_phot"]
        if "z_phot_qso" in columns:  # So that a mistaken class does not count a second time.
            is_galaxy = sample.classes == GALAXY
            z_phot = np.where(is_galaxy, columns["z_phot_galaxy"], columns["z_phot_qso"])
        each = np.fmin(np.abs(redshift_errors(z_phot, sample.redshifts)), OUTLIER_THRESHOLD)
        losses[REDSHIFT] = float(np.average(each[rows], weights=weights[rows]))
    return losses


def _report(rises: Mapping[str, Mapping[str, float]]) -> Report:
    rows = [
        (learner, name, round(rise / (sum(by_name.values()) or 1), 5), round(rise, 5))
        for learner, by_name in rises.items()
        for name, rise in by_name.items()
    ]
    return report_of(rows, "learner", "feature", "importance", "loss_rise")
