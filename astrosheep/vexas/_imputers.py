"""Train the imputer of appendix C on unlabelled rows, and test it on hidden magnitudes."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from astropy.table import Table, vstack

from .._impute import ImputerLike, as_imputer, read_measured
from .._models.devices import choose_device
from .._models.ranges import enough_photometry
from .._models.vexas.ensemble import IMPUTER_EPOCHS, IMPUTER_WIDTHS, checked_counts
from .._models.vexas.imputer import Imputer, r_squared
from .._runtime import progress_bar, require
from .._schema.classes import CLASSES, UNLABELLED, class_codes
from .._train import usable_inputs
from ..catalog._catalogue import as_table
from ..catalog._columns import find_name
from ..photometry._inputs import reference_index
from ..photometry._plan import ColumnPlan

__all__ = ["Imputer", "imputation_trials", "score_imputer", "train_imputer"]

BASELINE_ROWS = 50_000  # More would not move a linear fit.
MAGNITUDE_BINS = (-np.inf, 16, 18, 20, 22, 24, np.inf)

Fill = Callable[[np.ndarray], np.ndarray]


def train_imputer(
    table: Table,
    *,
    magnitudes: Sequence[str] | None = None,
    fluxes: Sequence[str] | None = None,
    extra: Sequence[str] | None = None,
    widths: Sequence[int] = IMPUTER_WIDTHS,
    epochs: int = IMPUTER_EPOCHS,
    complete_only: bool = False,
    seed: int = 0,
    device: str = "cpu",
    progress: bool = True,
) -> Imputer:
    """Train the autoencoder that fills gaps in photometry. It needs no labels.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry.
    magnitudes, fluxes, extra : list of str, optional
        The columns, as in `~astrosheep.train`.
    widths : tuple of int
        The hidden layers. The paper's are ``(7, 5, 7)``.
    epochs : int
        The maximum number of epochs. Training ends sooner if the loss stops improving.
    complete_only : bool
        Whether to learn only from rows with every band, as the paper does.
    seed : int
        The same seed and table give the same imputer.
    device : {"cpu", "cuda", "auto"}
        Where to train. "auto" is the CPU, since the batches are too small to fill a GPU.
    progress : bool
        Whether to show a progress bar on a terminal.

    Returns
    -------
    Imputer
        For `~astrosheep.impute`, or the ``imputer`` option of ``train(method="vexas")``.

    Notes
    -----
    The SELU layers, skip connection, log-cosh loss, NAdam optimiser, batches of 256, 85 : 15 split
    and decreasing learning rate are the paper's. The loss is taken on the measured values that
    training hides. Each band is hidden in at least 15% of rows, because the paper hid W1 in only
    0.1% and recovered it worst. The paper's inputs are magnitude / 25, with zeros for gaps.
    """
    require("train", "torch")
    from .._models.vexas.networks import fit_imputer

    checked_counts(epochs=epochs, **{f"widths[{i}]": width for i, width in enumerate(widths)})
    inputs = usable_inputs([as_table(table)], magnitudes=magnitudes, fluxes=fluxes, extra=extra)
    values = read_measured(table, ColumnPlan.match(table, inputs))
    with progress_bar("Training", epochs, "epochs", show=progress) as bar:
        return fit_imputer(
            inputs,
            values[:, enough_photometry(inputs, values)],
            widths=widths,
            epochs=epochs,
            seed=seed,
            device=choose_device(device, gpu_pays=False),
            complete_only=complete_only,
            tick=bar.update,
        )


def imputation_trials(
    table: Table,
    model: ImputerLike,
    *,
    label: str = "class",
    columns: Mapping[str, str] | None = None,
) -> Table:
    """Hide each measured band of each source in turn, and impute it, as for figures 15 to 17.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry that the imputer did not train on.
    model : Model, Imputer, str or path-like
        As in `~astrosheep.impute`.
    label : str
        The column of classes, if there is one.
    columns : dict, optional
        As in `~astrosheep.classify`.

    Returns
    -------
    `~astropy.table.Table`
        For each trial the ``band``, its ``true`` and ``imputed`` magnitude, and the source's
        ``class`` and ``magnitude`` in the band nearest to r (or the middle band, for unknown
        filters). `~astrosheep.plots.imputed_against_true` plots this table.
    """
    imputer = as_imputer(model)
    return vstack(list(_trials(table, imputer, imputer.fill, label, columns)))


def score_imputer(
    table: Table,
    model: ImputerLike,
    *,
    training: Table | None = None,
    bins: Sequence[float] = MAGNITUDE_BINS,
    label: str = "class",
    columns: Mapping[str, str] | None = None,
) -> Table:
    """Score `imputation_trials` beside a median fill and scikit-learn's ``IterativeImputer``.

    Parameters
    ----------
    table, model, label, columns
        As in `imputation_trials`.
    training : `~astropy.table.Table`, optional
        The rows used to fit the two baselines. The default, ``table``, favours them.
    bins : list of float
        The edges of the bins in the band nearest to r.

    Returns
    -------
    `~astropy.table.Table`
        ``rows``, ``r2`` and ``rmse`` for each ``method`` ("autoencoder", "median", "iterative")
        and ``band``: over all sources, by ``class``, and from ``mag_min`` to ``mag_max``.
    """
    imputer = as_imputer(model)
    training = as_table(table if training is None else training)
    known = read_measured(training, ColumnPlan.match(training, imputer.inputs, columns))
    rows = []
    for method, fill in {"autoencoder": imputer.fill, **_baselines(known)}.items():
        for trials in _trials(table, imputer, fill, label, columns):
            for subset, chosen in _subsets(trials, bins):
                if chosen.sum() > 1:
                    true, imputed = (np.asarray(trials[c])[chosen] for c in ("true", "imputed"))
                    scores = r_squared(true, imputed), np.sqrt(np.mean((imputed - true) ** 2))
                    rows.append((method, trials["band"][0], *subset, len(true), *scores))
    names = ["method", "band", "class", "mag_min", "mag_max", "rows", "r2", "rmse"]
    result = Table(rows=rows or None, names=names)
    for name in ("mag_min", "mag_max"):
        result[name] = np.ma.masked_where(np.isnan(result[name]), result[name])
    return result


def _trials(
    table: Table, imputer: Imputer, fill: Fill, label: str, columns: Mapping[str, str] | None
) -> Iterator[Table]:
    """Yield each band's trials."""
    values = read_measured(as_table(table), ColumnPlan.match(table, imputer.inputs, columns))
    name = find_name(table.colnames, label)
    codes = class_codes(table[name]) if name else np.full(len(table), UNLABELLED)
    index = None
    for index, sources, hidden in imputer.hide_each_band(values):
        blocks = np.array_split(hidden, len(sources) // 8192 + 1, axis=1)
        yield Table(
            {
                "band": np.full(len(sources), imputer.inputs[index].name),
                "true": values[index, sources],
                "imputed": np.concatenate([fill(block)[index] for block in blocks]),
                "class": np.array([*CLASSES, ""])[codes[sources]],
                "magnitude": values[reference_index(imputer.inputs), sources],
            }
        )
    if index is None:
        raise ValueError("No row has three measured bands: one to hide, and two to impute it from.")


def _subsets(trials: Table, bins: Sequence[float]) -> Iterator[tuple[tuple[Any, ...], np.ndarray]]:
    """Yield each class and range of magnitude, and which trials are in it."""
    magnitudes, classes = np.asarray(trials["magnitude"]), np.asarray(trials["class"])
    yield ("all", np.nan, np.nan), np.ones(len(trials), bool)
    for name in CLASSES:
        yield (name, np.nan, np.nan), classes == name
    for low, high in pairwise(bins):
        yield ("all", low, high), (magnitudes >= low) & (magnitudes < high)


def _baselines(known: np.ndarray) -> dict[str, Fill]:
    require("train", "sklearn")
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, SimpleImputer

    rows = known[:, :: known.shape[1] // BASELINE_ROWS + 1].T.astype(float)
    median = SimpleImputer(strategy="median", keep_empty_features=True).fit(rows)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        iterative = IterativeImputer(keep_empty_features=True, random_state=0).fit(rows)
    return {
        "median": lambda values: median.transform(values.T).T,
        "iterative": lambda values: iterative.transform(values.T.astype(float)).T,
    }
