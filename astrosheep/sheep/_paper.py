"""The figures in the text of Cunha & Humphrey (2022), and tables that set ours beside them."""

from collections.abc import Iterable, Mapping

import numpy as np
from astropy.table import MaskedColumn, Table

from .._models.metrics import class_scores, confusion_counts
from .._models.sample import stratified_split
from .._schema.classes import CLASSES, UNLABELLED, class_codes
from ..catalog._catalogue import as_table
from ..catalog._columns import get_column

SOURCES = 3_497_864
CLASS_COUNTS = (2_401_787, 473_954, 599_177)
_TEST_ROWS = 1_748_932


def _gains(*values: float) -> dict[str, float]:
    return dict(zip(("accuracy", "precision", "recall", "f1"), values, strict=True))


FIGURES: dict[str, dict[str, float]] = {
    "XGBoost minus forest, without spec-z": _gains(0.004, 0.003, 0.010, 0.006),
    "XGBoost minus forest, with spec-z": _gains(0.005, 0.002, 0.010, 0.007),
    "gain from spec-z, best of each": _gains(0.007, 0.009, 0.012, 0.011),
    "photo-z, level two": {"nmad": 0.010, "bias": 0.007, "outliers": 0.02, "r2": 0.916},
    "monitor": {"f1_outlier": 0.56, "f1_other": 0.99, "recall_outlier": 0.57},
    "multi-class, confident rows": {"f1": 0.98389},
    "one-versus-all, confident rows": {"f1": 0.98398},
    "share of rows, by claim": {
        "uncertain": 5285 / _TEST_ROWS,
        "GALAXY+QSO": 801 / _TEST_ROWS,
        "GALAXY+STAR": 814 / _TEST_ROWS,
        "QSO+STAR": 288 / _TEST_ROWS,
        "NONE": 3382 / _TEST_ROWS,
    },
    "meta-learner, uncertain rows": {"precision": 0.585, "recall": 0.592, "f1": 0.583},
    "one-versus-all with meta-learner": {
        "precision": 0.985,
        "recall": 0.979,
        "f1": 0.982,
        "f1_galaxy": 0.992,
        "f1_qso": 0.967,
        "f1_star": 0.985,
    },
}

# An experiment's name, its scores by metric, and the number of rows behind them.
Finding = tuple[str, Mapping[str, float], int]


def beside_paper(findings: Iterable[Finding]) -> Table:
    """Return a row for each score, with the paper's figure where its text has one."""
    rows = [
        (experiment, metric, value, FIGURES.get(experiment, {}).get(metric, np.nan), count)
        for experiment, scores, count in findings
        for metric, value in scores.items()
    ]
    table = Table(rows=rows, names=("experiment", "metric", "ours", "paper", "rows"))
    for name in ("ours", "paper"):
        table[name] = MaskedColumn(table[name], mask=np.isnan(table[name]), format=".4f")
    return table


def class_figures(
    truth: np.ndarray, predicted: np.ndarray, *, by_class: bool = False
) -> dict[str, float]:
    """Return the accuracy, and precision, recall and F1 as means over the classes that occur."""
    if not len(truth):
        return _gains(*[np.nan] * 4)
    scores = class_scores(confusion_counts(truth, predicted))
    occurring = np.isfinite(scores["f1"])
    figures = {"accuracy": float(np.mean(truth == predicted))}
    figures |= {name: float(np.nan_to_num(one[occurring]).mean()) for name, one in scores.items()}
    if by_class:
        figures |= {f"f1_{name.lower()}": scores["f1"][code] for code, name in enumerate(CLASSES)}
    return figures


def labels_of(table: Table, label: str) -> np.ndarray:
    """Return the class codes of a table's rows."""
    return class_codes(get_column(as_table(table), label, "Name the classes with label=."))


def split(table: Table, label: str, test_share: float, seed: int) -> tuple[Table, Table]:
    """Return the labelled rows as a training and a test table, with the same class mix."""
    codes = labels_of(table, label)
    labelled = np.flatnonzero(codes != UNLABELLED)
    training, test = stratified_split(codes[labelled], (1 - test_share, test_share), seed)
    return table[labelled[training]], table[labelled[test]]


def sample_caveat(table: Table, label: str) -> str:
    """Say how a table's size and class mix differ from those of the paper's sample."""
    codes = labels_of(table, label)
    counts = np.bincount(codes[codes != UNLABELLED], minlength=len(CLASSES))
    rows = max(int(counts.sum()), 1)
    ours, theirs = (
        " : ".join(f"{100 * count / max(sum(mix), 1):.0f}" for count in mix)
        for mix in (counts.tolist(), CLASS_COUNTS)
    )
    smaller = f", {SOURCES / rows:,.0f} times fewer" if 2 * rows < SOURCES else ""
    return (
        f"The paper used {SOURCES:,} SDSS + WISE sources, with galaxies, quasars and stars in "
        f"the mix {theirs}. This table has {counts.sum():,}{smaller}, in the mix {ours}. Scores "
        "depend on the size, the mix and the bands, so the two columns are not directly comparable."
    )
