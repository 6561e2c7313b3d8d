"""Inspect a trained "vexas" model: its members' scores, member 25 alone, and its split."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from astropy.table import Table

from .._models.model import Model, ModelLike, as_model
from .._models.ranges import enough_photometry
from .._models.vexas.ensemble import Ensemble
from .._models.vexas.splitting import PAPER_SHARES, split_rows
from .._schema.classes import CLASSES, UNLABELLED, class_codes
from ..catalog._catalogue import as_table
from ..catalog._columns import get_column
from ..photometry._plan import ColumnPlan
from ..sky._dust import read_photometry


def member_scores(
    table: Table,
    model: ModelLike,
    *,
    label: str = "class",
    columns: Mapping[str, str] | None = None,
) -> Table:
    """Score each of a model's 32 members, and their stack, on a labelled table.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry and labels that the model did not train on.
    model : Model, str or path-like
        A "vexas" model.
    label : str
        The column of classes.
    columns : dict, optional
        As in `~astrosheep.classify`.

    Returns
    -------
    `~astropy.table.Table`
        Each member's accuracy, macro precision, recall and F1, and log-loss, on its own class
        problem. ``same_as`` is the member whose fit it shares. The last row is the stack's.
    """
    model, ensemble = _as_ensemble(model)
    _, values, classes = _labelled_rows(table, model, label, columns)
    if not len(classes):
        raise ValueError(f"No row has both a class in {label!r} and photometry in two bands.")
    return Table(ensemble.scores(values, classes)["members"])


def without_imputation(model: ModelLike) -> Model:
    """Return a model that classifies with member 25 alone, a CatBoost with no imputation.

    Parameters
    ----------
    model : Model, str or path-like
        A "vexas" model.

    Returns
    -------
    Model
        For `~astrosheep.classify`. Give a ``prefix`` to keep the stack's columns too.
    """
    model, ensemble = _as_ensemble(model)
    settings = ensemble.settings | {"imputation": False}
    return model.with_estimator(replace(ensemble, settings=settings))


def split(
    table: Table, model: ModelLike = None, *, label: str = "class", seed: int = 0
) -> tuple[Table, ...]:
    """Split labelled rows 60 : 20 : 20 within each class, as `~astrosheep.train` does.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Labelled rows; those with no label are left out.
    model : Model, str or path-like, optional
        A "vexas" model trained on this table, to recover the split that it used.
    label : str
        The column of classes.
    seed : int
        The seed, if there is no model.

    Returns
    -------
    training, validation, test : `~astropy.table.Table`
    """
    if model is None:
        classes, shares = class_codes(get_column(as_table(table), label)), PAPER_SHARES
        rows = np.flatnonzero(classes != UNLABELLED)
        classes = classes[rows]
    else:
        model, ensemble = _as_ensemble(model)
        rows, _, classes = _labelled_rows(table, model, label, None)
        shares, seed = ensemble.settings["split"], model.training["seed"]
        counts = np.bincount(classes, minlength=len(CLASSES)).tolist()
        if counts != [model.training["rows"][name] for name in CLASSES]:
            raise ValueError(f"The model was trained on {model.training['rows']}, not this table.")
    return tuple(table[rows[part]] for part in split_rows(classes, shares, seed))


def _as_ensemble(model: ModelLike) -> tuple[Model, Ensemble]:
    model = as_model(model)
    if not isinstance(model.estimator, Ensemble):
        raise ValueError(
            f"This needs a model from train(method='vexas'), not a {model.method} one."
        )
    return model, model.estimator


def _labelled_rows(
    table: Table, model: Model, label: str, columns: Mapping[str, str] | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows that training would use, their input matrix and their classes."""
    classes = class_codes(get_column(as_table(table), label))
    plan = ColumnPlan.match(table, model.inputs, columns)
    values = read_photometry(table, plan, dust=model.takes_dust_map)
    rows = np.flatnonzero((classes != UNLABELLED) & enough_photometry(model.inputs, values))
    return rows, values[:, rows], classes[rows]
