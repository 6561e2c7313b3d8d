"""Lay out the result of `evaluate` for a terminal."""

from astropy.table import Table

from .._results.evaluation import SUBSETS
from ..catalog._catalogue import Catalogue


def scores_text(scores: Table, by: str | None = None) -> str:
    """Return a line for each metric and a column for each subset, in a block for each bin."""
    if by is None:
        return _block(scores)
    names = dict.fromkeys(scores["bin"].tolist())
    return "\n\n".join(f"{by}: {name}\n{_block(scores[scores['bin'] == name])}" for name in names)


def _block(scores: Table) -> str:
    lines = {"": {subset: subset for subset in SUBSETS}, "rows": {}}
    for metric, subset, value, rows, *errors in scores.iterrows(*scores.colnames[:5]):
        cell = f"{value:z.4f}" + "".join(f" +- {error:.4f}" for error in errors)
        if metric.startswith("predicted"):
            cell = f"{value:.0f}"
        elif metric in ("recall", "accuracy", "nmad"):
            lines["rows"].setdefault(subset, str(rows))
        lines.setdefault(metric, {})[subset] = cell
    return "\n".join(
        f"{metric:<16}" + "".join(f"{cells.get(subset, ''):>19}" for subset in SUBSETS).rstrip()
        for metric, cells in lines.items()
    )


def are_scores(existing: Catalogue) -> bool:
    """Return whether a file is a table of scores, which a command may then replace."""
    return "metric" in existing.head.colnames
