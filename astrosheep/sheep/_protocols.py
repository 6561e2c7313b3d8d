"""The paper's two hold-out tests: 70:30 for the photo-z, and 50:50 for the class."""

from typing import Any

import numpy as np
from astropy.table import Table

from .._classify.classifier import classify
from .._models.metrics import redshift_errors, redshift_scores
from .._models.model import Model
from .._models.sheep.reports import binary_scores
from .._models.sheep.stages import MULTI_CLASS, ONE_VERSUS_ALL, SUSPECT
from .._schema.columns import OUTLIER_THRESHOLD
from .._schema.population import TARGETS
from .._schema.result import Result
from .._schema.terms import ASTROMETRY, DUST
from .._train import train
from ..catalog._columns import column_name, find_name
from ..catalog._values import as_floats, as_text
from ..photometry._redshifts import find_redshift, read_redshifts
from ._paper import FIGURES, Finding, beside_paper, class_figures, labels_of, split

# The prefix keeps results apart from any columns of an earlier classification.
_PREFIX = "sheep_"
_AS_OBSERVED: dict[str, Any] = {"ignore": [DUST]}  # The paper uses no dust map.


def redshift_protocol(
    table: Table,
    *,
    label: str = "class",
    redshift: str | None = "redshift",
    sdss_photoz: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Table:
    """Train on 70% of a table and score both levels of photo-z on the rest (section 6.1).

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry, labels and redshifts.
    label, redshift, seed
        As in `~astrosheep.train`.
    sdss_photoz : str, optional
        The column of SDSS's own photo-z, which is scored beside ours on the rows that have
        it. The default is ``photoz``, if the table has that.
    **options
        For `~astrosheep.train`.

    Returns
    -------
    `~astropy.table.Table`
        As from `proof_of_concept`.
    """
    training, test = split(table, label, 0.3, seed)
    theirs = find_sdss_photoz(table, sdss_photoz)
    z = read_redshifts(test, find_redshift(table, redshift))
    test, z = test[np.isfinite(z)], z[np.isfinite(z)]
    if not len(z):
        raise ValueError("The photo-z protocol needs redshifts. Name their column with redshift=.")
    # The classes are not scored here, so they are learned in the cheaper way.
    options |= {"label": label, "redshift": redshift, "seed": seed, "approach": MULTI_CLASS}
    model = train(training, "sheep", **_AS_OBSERVED | options)
    if not model.settings["photo_z"]:
        raise ValueError("The table has too few redshifts for the photo-z protocol.")
    result = _classified(test, model)
    first, second = (as_floats(result.column(name)) for name in ("z_phot_level1", "z_phot"))
    every, codes = np.ones(len(z), bool), labels_of(test, label)
    cases = [("photo-z, level one", first, every), ("photo-z, level two", second, every)]
    cases += [
        (f"photo-z, level two, {name}", second, codes == code)
        for code, name in enumerate(("galaxies", "quasars"))
    ]
    if theirs:
        sdss = read_redshifts(test, theirs)
        cases.append(("SDSS's photo-z", sdss, np.isfinite(sdss)))
        cases.append(("photo-z, level two, where SDSS has one", second, np.isfinite(sdss)))
    return beside_paper(
        (name, redshift_scores(z_phot[rows], z[rows]), rows.sum())
        for name, z_phot, rows in cases
        if rows.any()
    )


def find_sdss_photoz(table: Table, name: str | None) -> str | None:
    """Return the column of SDSS's own photo-z: the one named, or else the usual one if any."""
    return column_name(table, name) if name else find_name(table.colnames, "photoz")


def classification_protocol(
    table: Table,
    *,
    label: str = "class",
    redshift: str | None = "redshift",
    seed: int = 0,
    **options: Any,
) -> Table:
    """Train both approaches on half of a table and score them on the rest (section 6.2).

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry and labels, with or without redshifts.
    label, redshift, seed
        As in `~astrosheep.train`.
    **options
        For `~astrosheep.train`.

    Returns
    -------
    `~astropy.table.Table`
        As from `proof_of_concept`. Precision, recall and F1 are means over the classes.
    """
    training, test = split(table, label, 0.5, seed)
    options |= {"label": label, "redshift": redshift, "seed": seed, "approach": ONE_VERSUS_ALL}
    options = _AS_OBSERVED | options
    options.setdefault("threshold", 0)  # The paper's meta-learner decides every uncertain row.
    model = train(training, "sheep", **options)
    options |= {"approach": MULTI_CLASS, "settings": model.settings}  # One photo-z serves both.
    result, rival = _classified(test, model), _classified(test, train(training, "sheep", **options))
    truth = labels_of(test, label)
    binary, multi = result.classes, rival.classes

    def scored(name: str, predicted: np.ndarray, rows: np.ndarray | None = None) -> Finding:
        if rows is None:
            return name, class_figures(truth, predicted, by_class=True), len(truth)
        return name, class_figures(truth[rows], predicted[rows]), rows.sum()

    findings = [scored("multi-class", multi)]
    if model.settings["photo_z"]:
        suspects = as_floats(result.column("p_z_outlier")) > SUSPECT
        z = read_redshifts(test, find_redshift(table, redshift))
        errors = redshift_errors(as_floats(result.column("z_phot")), z)
        findings += [scored("multi-class, suspects left out", multi, ~suspects)]
        findings += [_monitor(errors, suspects)]

    certainty, claimed = (as_text(result.column(name)) for name in ("certainty", "claimed_by"))
    confident, uncertain = certainty == "confident", np.isin(certainty, ["uncertain", "unresolved"])
    shares = {claim: np.mean(claimed == claim) for claim in FIGURES["share of rows, by claim"]}
    findings += [
        scored("multi-class, confident rows", multi, confident),
        scored("one-versus-all, confident rows", binary, confident),
        ("share of rows, by claim", shares | {"uncertain": uncertain.mean()}, len(truth)),
        scored("meta-learner, uncertain rows", binary, certainty == "uncertain"),
        scored("one-versus-all with meta-learner", binary),
    ]
    return beside_paper(findings)


def _classified(table: Table, model: Model) -> Result:
    """Classify under the training mix, as the paper does."""
    as_trained: dict[str, Any] = {
        "population": TARGETS,
        "prior": model.prior,
        "ignore": [ASTROMETRY],
    }
    return Result(classify(table, model, prefix=_PREFIX, overwrite=True, **as_trained), _PREFIX)


def _monitor(errors: np.ndarray, suspects: np.ndarray) -> Finding:
    known = np.isfinite(errors)
    outliers, suspects = np.abs(errors[known]) > OUTLIER_THRESHOLD, suspects[known]
    found, spared = binary_scores(outliers, suspects), binary_scores(~outliers, ~suspects)
    scores = {"f1_outlier": found["f1"], "f1_other": spared["f1"]}
    return "monitor", scores | {"recall_outlier": found["recall"]}, known.sum()
