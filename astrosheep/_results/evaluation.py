"""Score a classified table against its own labels and redshifts."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from astropy.table import Table, vstack
from numpy.typing import ArrayLike

from .._models import metrics
from .._schema.classes import CLASSES, GALAXY, STAR, UNLABELLED, class_codes
from .._schema.columns import OUTLIER_THRESHOLD, RESULT_COLUMNS
from .._schema.result import Result
from ..catalog._catalogue import Source, as_chunks
from ..catalog._columns import find_name, get_column
from ..catalog._values import as_floats
from ..photometry._redshifts import find_redshift, read_redshifts
from ..photometry.surveys import REDSHIFT_NAMES
from .bins import choose_bins, stored_name
from .distributions import pdf_blocks, pdf_grid

PIT_BINS = 1000
STELLAR_REDSHIFT = 0.002  # A source with no label is taken for a star below this.
SUBSETS = (*CLASSES, "all")  # Stars flatter the overall figures, so those come last.
_Row = tuple[str, str, float, int, float]


def evaluate(
    result: Source,
    *,
    by: str | None = None,
    bins: ArrayLike | None = None,
    label: str = "class",
    redshift: str | None = "redshift",
    prefix: str = "",
    max_p_z_outlier: float | None = None,
) -> Table:
    """Score a classified table against its spectroscopic classes and redshifts.

    A row with no predicted class counts as wrong, and one with no photometric redshift
    as an outlier. Rows with no label are ignored. A table with no class column has only its
    redshifts scored. Sources below z = 0.002 then count as stars, and are left out of the scores
    for intervals and p(z).

    Parameters
    ----------
    result : `~astropy.table.Table`, DataFrame, iterable of tables, or path
        From `classify`, whole or in chunks. PIT and CDE loss need `redshift_pdf` too.
    by : str, optional
        A column whose bins are scored separately.
    bins : int or array-like, optional
        Increasing edges, or a number of equally populated bins, up to 200. The default is five
        bins, or one for each value of a text column or of up to 20 integers. Each bin includes its
        lower edge, and the last includes both. Rows outside the edges, or with no value, are
        ignored. Chunks that can be read only once need explicit edges.
    label, redshift : str
        The columns with the truth. Redshifts are scored if the table has them.
    prefix : str
        The one given to `classify`.
    max_p_z_outlier : float, optional
        Leave out the rows whose ``p_z_outlier`` is above this, as the SHEEP paper does at 0.5.

    Returns
    -------
    `~astropy.table.Table`
        A row for each ``metric`` and ``subset`` (a true class, then "all"), with its ``value``,
        the number of ``rows`` behind it and its sampling ``error``. With ``by``, these come for
        each ``bin`` that has labelled rows, which runs from ``bin_low`` to ``bin_high``.

    Notes
    -----
    ``error`` is one standard deviation. It is half the Wilson interval for a fraction, the
    standard error for a mean, taken from the neighbouring ranks for a median, and propagated to
    first order for F1 and ``r2``. Medians are exact for up to two million rows over all bins, and
    accurate to 0.02% beyond. The log-loss clips probabilities at 1e-6.
    """
    binning = choose_bins(result, by, bins)
    count = len(binning) if binning else 1
    evaluations = [
        Evaluation(
            label=label,
            redshift=redshift,
            prefix=prefix,
            max_p_z_outlier=max_p_z_outlier,
            shared_by=count,
        )
        for _ in range(count)
    ]

    def needed(first: Table) -> list[str]:
        return [*evaluations[0].columns, *([stored_name(first, by)] if by else [])]

    for chunk in as_chunks(result, needed):
        members = binning.members(chunk) if binning else [None]
        for evaluation, rows in zip(evaluations, members, strict=True):
            evaluation.add(chunk, rows)
    if not binning:
        return evaluations[0].scores()
    scored = {n: one.scores() for n, one in enumerate(evaluations) if one.has_rows}
    if not scored:
        raise ValueError(f"No row with {evaluations[0].truth} is in the bins of {by!r}.")
    table = vstack(list(scored.values()))
    binning.label(table, np.repeat(list(scored), [len(part) for part in scored.values()]))
    return table


class Evaluation:
    """The running totals behind `evaluate`, which takes the same options.

    ``shared_by`` is how many such share the memory within which medians are exact.

    Attributes
    ----------
    confusion : ndarray
        Rows by true and predicted class; the last column counts those with no prediction.
    reliability : Reliability
        How often the likeliest class was right.
    truth : str
        What a row needs to be scored, in words.
    pit : ndarray
        Galaxies and quasars in `PIT_BINS` equal bins of their PIT.
    """

    def __init__(
        self,
        *,
        label: str = "class",
        redshift: str | None = "redshift",
        prefix: str = "",
        max_p_z_outlier: float | None = None,
        shared_by: int = 1,
    ) -> None:
        self._label, self._redshift, self._prefix = label, redshift, prefix
        self._max_p_z_outlier = max_p_z_outlier
        self.truth = f"a label in column {label!r}"
        self.confusion = np.zeros((len(CLASSES), len(CLASSES) + 1), np.int64)
        self.reliability = metrics.Reliability()
        self.pit = np.zeros(PIT_BINS, np.int64)
        self._outlier_reliability = metrics.Reliability()
        self._redshift_scores: dict[str, metrics.RedshiftScores] = defaultdict(
            lambda: metrics.RedshiftScores(shared_by)
        )
        self._sums: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(3))

    @property
    def columns(self) -> list[str]:
        """Every column that may be read."""
        truths = (self._label, self._redshift, *REDSHIFT_NAMES, "z")
        return [*filter(None, truths), *map(Result(Table(), self._prefix).name, RESULT_COLUMNS)]

    @property
    def has_rows(self) -> bool:
        """Whether any row has been scored."""
        return bool(self.confusion.any() or self._redshift_scores)

    def add(self, chunk: Table, members: np.ndarray | None = None) -> None:
        """Take in a classified table or a chunk of one, or only some ``members`` of it."""
        if members is not None:
            wanted = {name.lower() for name in self.columns}
            names = [name for name in chunk.colnames if name.strip().lower() in wanted]
            columns = [chunk[name][members] for name in names]
            chunk = Table(columns, names=names, meta=chunk.meta, copy=False)
        view = Result(chunk, self._prefix)
        predicted, rows = view.classes, np.ones(len(chunk), bool)
        if self._max_p_z_outlier is not None:
            rows &= ~(as_floats(view.column("p_z_outlier")) > self._max_p_z_outlier)
        name = find_redshift(chunk, self._redshift)
        z = read_redshifts(chunk, name)
        if (
            name
            and view.has("z_phot")
            and self._label == "class"
            and not find_name(chunk.colnames, "class")
        ):
            self.truth = f"a redshift in column {name!r}"
            # A model of redshifts alone is for galaxies. Otherwise, only a star is known by its z.
            is_galaxy = (predicted == UNLABELLED) & np.isfinite(view.floats("z_phot"))
            truth = np.full(len(chunk), GALAXY if is_galaxy.any() else UNLABELLED, np.int8)
            extragalactic = z > STELLAR_REDSHIFT
        else:
            hint = "Name the true classes with label=, or the true redshifts with redshift=."
            truth = class_codes(get_column(chunk, self._label, hint))
            rows &= truth != UNLABELLED
            self._add_classes(
                truth[rows], predicted[rows], view.probabilities.compress(rows, axis=1)
            )
            extragalactic = truth != STAR
        rows &= np.isfinite(z)
        self._add_redshifts(view, rows, truth[rows], z[rows], extragalactic[rows])
        self._add_distributions(view, rows & extragalactic, truth, z)

    def _add_classes(self, truth: np.ndarray, predicted: np.ndarray, p: np.ndarray) -> None:
        p = np.where(np.isnan(p), 1 / len(CLASSES), p.astype(float))
        self.confusion += metrics.confusion_counts(truth, predicted)
        self.reliability.add(p.max(axis=0), p.argmax(axis=0) == truth)
        self._add_mean("log_loss", metrics.log_losses(truth, p), truth)

    def _add_redshifts(
        self,
        view: Result,
        rows: np.ndarray,
        truth: np.ndarray,
        z: np.ndarray,
        extragalactic: np.ndarray,
    ) -> None:
        z_phot, low, high, p_outlier = (
            as_floats(view.column(name))[rows] if view.has(name) else None
            for name in ("z_phot", "z_phot_lo", "z_phot_hi", "p_z_outlier")
        )
        if z_phot is None or not len(z):
            return
        for subset, members in _subsets(truth):
            self._redshift_scores[subset].add(z_phot[members], z[members])
        if low is not None and high is not None:
            self._add_mean(
                "coverage_68", ((low <= z) & (z <= high))[extragalactic], truth[extragalactic]
            )
        if p_outlier is not None:
            given = np.isfinite(p_outlier)
            outliers = np.abs(metrics.redshift_errors(z_phot, z)) > OUTLIER_THRESHOLD
            self._outlier_reliability.add(p_outlier[given], outliers[given])

    def _add_distributions(
        self, view: Result, rows: np.ndarray, truth: np.ndarray, z: np.ndarray
    ) -> None:
        if not view.has("z_pdf"):
            return
        grid = pdf_grid(view.table, prefix=self._prefix)
        for block, densities in pdf_blocks(view.table, rows, self._prefix):
            pit, losses = metrics.density_scores(densities, grid, z[block])
            self.pit += np.histogram(pit, PIT_BINS, (0, 1))[0]
            self._add_mean("cde_loss", losses, truth[block])

    def _add_mean(self, metric: str, values: np.ndarray, truth: np.ndarray) -> None:
        for subset, members in _subsets(truth):
            own = values[members].astype(float)
            self._sums[metric, subset] += [len(own), own.sum(), own @ own]

    def scores(self) -> Table:
        """Return the scores so far, as `evaluate` does."""
        table = Table(rows=self._rows(), names=("metric", "subset", "value", "rows", "error"))
        table["error"][~np.isfinite(table["value"])] = np.nan
        table["value"].format = table["error"].format = ".4f"
        return table[np.argsort([SUBSETS.index(name) for name in table["subset"]], kind="stable")]

    def table(self) -> Table:
        """Return the scores without their errors, in the order of their metrics."""
        return Table(
            rows=[r[:-1] for r in self._rows()], names=("metric", "subset", "value", "rows")
        )

    def _rows(self) -> list[_Row]:
        if not self.has_rows:
            raise ValueError(f"No row with {self.truth} is left to score.")
        only_redshifts = self._redshift_scores and not self.confusion[:, :-1].any()
        classes = () if only_redshifts else self._class_rows()
        rows = [row for row in (*classes, *self._redshift_rows()) if row[3]]
        order = list(dict.fromkeys(row[0] for row in rows))
        return sorted(rows, key=lambda row: (order.index(row[0]), SUBSETS.index(row[1])))

    def _class_rows(self) -> Iterator[_Row]:
        by_class, total = self.confusion.sum(axis=1), int(self.confusion.sum())
        scores, errors = metrics.class_scores(self.confusion), metrics.class_errors(self.confusion)
        accuracy, f1_error = self.confusion.trace() / total, metrics.macro_f1_error(self.confusion)
        yield "accuracy", "all", accuracy, total, float(metrics.share_error(accuracy, total))
        yield "macro_f1", "all", np.nanmean(scores["f1"]), total, f1_error
        yield "ece", "all", self.reliability.error, total, self.reliability.noise
        for name, counts in zip((*CLASSES, "none"), self.confusion.T, strict=True):
            scores[metric := f"predicted_{name.lower()}"] = counts
            errors[metric] = total * metrics.share_error(counts / total, total)
        for metric, values in scores.items():
            for code, name in enumerate(CLASSES):
                yield metric, name, float(values[code]), int(by_class[code]), errors[metric][code]

    def _redshift_rows(self) -> Iterator[_Row]:
        for (metric, subset), (count, total, squares) in self._sums.items():
            mean = total / max(count, 1)
            if metric == "coverage_68":
                error = float(metrics.share_error(mean, count))
            elif count > 1:
                error = np.sqrt(max(squares / count - mean**2, 0) / (count - 1))
            else:
                error = np.nan
            yield metric, subset, mean, int(count), error
        for subset, scores in self._redshift_scores.items():
            errors = scores.errors()
            for metric, value in scores.values().items():
                if (metric, subset) != ("r2", "STAR"):
                    yield metric, subset, value, scores.rows, errors[metric]
        outliers = self._outlier_reliability
        yield "outlier_ece", "all", outliers.error, int(outliers.rows.sum()), outliers.noise
        count = int(self.pit.sum())
        below = np.cumsum(self.pit) / max(count, 1)
        gaps = np.abs(below - np.arange(1, PIT_BINS + 1) / PIT_BINS)
        error = float(metrics.share_error(below[gaps.argmax()], count))
        yield "pit_ks", "all", gaps.max(), count, error


def _subsets(truth: np.ndarray) -> Iterator[tuple[str, np.ndarray | slice]]:
    yield "all", slice(None)
    for code, name in enumerate(CLASSES):
        yield name, np.flatnonzero(truth == code)
