"""The UMAP view of a labelled catalogue, as in appendix B of VEXAS DR2, and its suspect labels."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes

from .._runtime import require
from .._schema.classes import CLASSES, class_codes
from ..catalog._catalogue import Source
from ..catalog._new_columns import ColumnSpec
from ..catalog._values import as_floats
from ..photometry._inputs import colour_pairs, reference_index, shape_pairs
from ._diagram import Diagram, tallied
from ._rows import Layout, Rows
from ._style import COLOUR, LEGEND, PLURAL, new_axes, split

NEIGHBOURS = 15
SUSPECT_VOTES = 12  # Of the neighbours, for one other class.
_WELL_MEASURED = 0.8  # A feature that a smaller share of the rows have is not used.
_FEWEST_ROWS = 2 * NEIGHBOURS
_COLUMNS = {
    "row": ColumnSpec("Row in the catalogue, from 0", "meta.record", None, "i8"),
    "umap_x": ColumnSpec("First UMAP coordinate", "stat.param"),
    "umap_y": ColumnSpec("Second UMAP coordinate", "stat.param"),
    "label": ColumnSpec("The catalogue's label", "src.class", None, "U6"),
    "neighbour_label": ColumnSpec("Commonest label of its neighbours", "src.class", None, "U6"),
    "agreement": ColumnSpec("Share of its neighbours with its label", "arith.ratio", ".2f"),
    "suspect": ColumnSpec("Its neighbours agree on another class", "meta.code.qual", None, "?"),
}


def suspect_labels(
    table: Source, *, label: str = "class", max_rows: int = 20_000, seed: int = 0, prefix: str = ""
) -> Table:
    """Project labelled photometry with UMAP, and mark the labels that lie among another class.

    This needs the extra ``astrosheep[umap]``. The projection uses neighbouring colours,
    differences such as psf - model, and one magnitude. It drops bands that under 80% of the rows
    have, and then rows with any other gap. Run `~astrosheep.impute` first to keep them.

    Parameters
    ----------
    table : `~astropy.table.Table`, iterable of tables, or path
        A labelled catalogue, classified or not.
    label : str, optional
        The column of classes.
    max_rows : int, optional
        A larger catalogue is sampled at random, down to this many labelled rows.
    seed : int, optional
        The same seed gives the same sample and projection.
    prefix : str, optional
        The prefix that the table was classified with, if it was.

    Returns
    -------
    `~astropy.table.Table`
        For each projected ``row`` of the catalogue: ``umap_x``, ``umap_y``, its ``label``, the
        ``neighbour_label`` that is commonest among its 15 nearest, their ``agreement`` with its
        own, and ``suspect`` where 12 or more of them have one other label.
    """
    return tallied(
        lambda layout: Embedding(layout, max_rows, seed), table, label=label, prefix=prefix
    ).table


def umap_view(
    table: Source,
    *,
    label: str = "class",
    max_rows: int = 20_000,
    seed: int = 0,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw a UMAP projection with a panel for each label, and ring the suspect sources.

    Parameters
    ----------
    table : `~astropy.table.Table`, iterable of tables, or path
        A labelled catalogue or, to project only once, the result of `suspect_labels`.
    label, max_rows, seed, prefix : optional
        As for `suspect_labels`.
    ax : `~matplotlib.axes.Axes`, optional
        By default, those of a new figure.

    Returns
    -------
    `~matplotlib.axes.Axes`
        The first panel.
    """
    if not (isinstance(table, Table) and set(_COLUMNS) <= set(table.colnames)):
        table = suspect_labels(table, label=label, max_rows=max_rows, seed=seed, prefix=prefix)
    ax = ax or new_axes(Embedding.size)
    _draw(table, ax)
    return ax


class Embedding(Diagram):
    """A random sample of the labelled rows, which does not depend on the size of the chunks."""

    threaded = False
    size = (9.6, 3.6)

    def __init__(self, layout: Layout, max_rows: int = 20_000, seed: int = 0) -> None:
        require("umap", "umap")
        if max_rows < _FEWEST_ROWS:
            raise ValueError(f"max_rows must be {_FEWEST_ROWS} or more, not {max_rows}.")
        layout.need_labels()
        self._bands, self._max_rows, self._seed = layout.bands.every, max_rows, seed
        layout.need_bands(*self._bands)
        self._random, self._seen = np.random.default_rng(seed), 0
        # Each kept row's lot, number and class, and then its magnitudes.
        self._sample = np.empty((3 + len(self._bands), 0))

    def add(self, rows: Rows) -> None:
        """Keep the rows with the lowest lots so far."""
        codes = rows.labels(rows.layout.label)
        lots = self._random.random(len(codes))
        bar = self._sample[0].max() if self._sample.shape[1] == self._max_rows else 1
        entrants = np.flatnonzero((codes >= 0) & (lots < bar))
        entrants = entrants[np.argsort(lots[entrants])[: self._max_rows]]
        some = Rows(rows.table[entrants], rows.layout)
        magnitudes = [some.magnitude(band) for band in self._bands]
        new = np.vstack([lots[entrants], entrants + self._seen, codes[entrants], *magnitudes])
        both = np.hstack([self._sample, new])
        self._sample = both[:, np.argsort(both[0])[: self._max_rows]]
        self._seen += len(codes)

    @property
    def shown(self) -> int:
        """How many rows are in the sample."""
        return self._sample.shape[1]

    @cached_property
    def table(self) -> Table:
        """The result of `suspect_labels`."""
        sample = self._sample[:, np.argsort(self._sample[1])]
        features, complete = self._features(sample[3:])
        numbers, codes = sample[1:3, complete].astype(np.int64)

        points = _project(features, self._seed)
        votes, names = _neighbour_votes(points, codes), np.array(CLASSES)
        commonest, own = votes.argmax(axis=1), votes[np.arange(len(codes)), codes]
        suspect = (commonest != codes) & (votes.max(axis=1) >= SUSPECT_VOTES)
        values = numbers, *points.T, names[codes], names[commonest], own / NEIGHBOURS, suspect
        return Table([s.column(n, v) for (n, s), v in zip(_COLUMNS.items(), values, strict=True)])

    def _features(self, magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return scaled colours, shapes and one magnitude for the rows with all, and those rows."""
        enough = np.isfinite(magnitudes).sum(axis=1) >= _WELL_MEASURED * magnitudes.shape[1]
        inputs = [band.input for band, kept in zip(self._bands, enough, strict=True) if kept]
        complete = np.isfinite(magnitudes[enough]).all(axis=0)
        if len(inputs) < 2 or complete.sum() < _FEWEST_ROWS:
            raise ValueError(
                f"UMAP needs {_FEWEST_ROWS} labelled rows or more that share two measured bands."
            )
        values = magnitudes[enough][:, complete]
        differences = [values[a] - values[b] for a, b in colour_pairs(inputs) + shape_pairs(inputs)]
        features = np.array([*differences, values[reference_index(inputs)]]).T
        low, median, high = np.quantile(features, [0.16, 0.5, 0.84], axis=0)
        return np.arcsinh(2 * (features - median) / np.maximum(high - low, 1e-3)), complete

    def draw(self, ax: Axes) -> None:
        """Project the sample and draw it."""
        _draw(self.table, ax)


def _project(features: np.ndarray, seed: int) -> np.ndarray:
    from scipy.spatial import KDTree
    from umap import UMAP

    # Exact neighbours are found sooner than UMAP compiles its own approximate search.
    distances, nearest = KDTree(features).query(features, NEIGHBOURS)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "precomputed_knn")  # That new rows cannot be added.
        return UMAP(
            NEIGHBOURS,
            precomputed_knn=(nearest.astype("i4"), distances.astype("f4")),
            compatibility_layout=True,
            random_state=seed,
            n_jobs=1,
        ).fit_transform(features)


def _neighbour_votes(points: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return how many of each point's nearest others are of each class, as points x classes."""
    from scipy.spatial import KDTree

    nearest = KDTree(points).query(points, NEIGHBOURS + 1)[1][:, 1:]
    return (codes[nearest, None] == np.arange(len(CLASSES))).sum(axis=1)


def _draw(projection: Table, ax: Axes) -> None:
    points = np.array([as_floats(projection["umap_x"]), as_floats(projection["umap_y"])])
    codes, suspect = class_codes(projection["label"]), np.asarray(projection["suspect"], bool)
    size = float(np.clip(200 / np.sqrt(len(codes) or 1), 1.2, 4))
    dot: dict[str, Any] = {"marker": ".", "linestyle": "", "markeredgewidth": 0, "rasterized": True}
    for code, panel in enumerate(split(ax, 1, len(CLASSES))[0]):
        members = codes == code
        panel.plot(*points[:, ~members], color="0.82", markersize=size, **dot)
        panel.plot(*points[:, members], color=COLOUR[code], markersize=size, **dot)
        ringed = points[:, members & suspect]
        rings: dict[str, Any] = {
            "markersize": 3.5,
            "markeredgewidth": 0.6,
            "markeredgecolor": "black",
        }
        panel.plot(
            *ringed, "o", color=COLOUR[code], label=f"Suspect ({ringed.shape[1]:,})", **rings
        )
        panel.set_title(f"{PLURAL[code]}, by label ({members.sum():,})", fontsize="medium")
        panel.set(xticks=[], yticks=[], xlabel="UMAP 1")
        panel.legend(handletextpad=0, **LEGEND)
    ax.set_ylabel("UMAP 2")
