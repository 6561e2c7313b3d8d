"""astrosheep's methods as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from astropy.table import Table

from ._classify.classifier import classify
from ._runtime import require
from ._schema.classes import CLASSES, class_code
from ._schema.population import TARGETS, by_class, check_population
from ._schema.result import Result
from ._train import train
from .catalog._catalogue import as_table
from .catalog._columns import get_column, list_names
from .catalog._frames import is_frame
from .catalog._parts import is_path
from .catalog._rows import take_rows
from .catalog._values import as_text
from .photometry import ColumnPlan, choose_inputs

require("train", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils import Tags, check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import (  # noqa: E402
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

__all__ = ["Classifier"]

_LABEL, _PREFIX = "astrosheep label", "astrosheep "  # Names that no catalogue has.
_NUMBERS = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier that trains a `~astrosheep.Model` for up to three classes.

    It reads the same photometry as `~astrosheep.train`. If none is named or recognised, as in an
    array, every column is used as a plain feature. NaN and masks are missing values.

    Parameters
    ----------
    method : {"joint", "sheep", "vexas"}
        As for `~astrosheep.train`.
    magnitudes, fluxes, extra : list of str, optional
        As for `~astrosheep.train`.
    names : list of str, optional
        The names of an array's columns, so that they are read as photometry.
    population : {"targets", "field"}
        Whether the rows to predict resemble the training rows, or are a whole field. A row's
        probabilities never depend on the other rows.
    ignore : list of str, optional
        As for `~astrosheep.classify`. It applies to training too.
    options : dict, optional
        Further keywords of `~astrosheep.train`, such as ``{"epochs": 50}``. The model learns
        redshifts only if these name the column, as in ``{"redshift": "z_spec"}``.
    random_state : int, RandomState or None
        The seed, or where to draw it from.

    Attributes
    ----------
    model_ : `~astrosheep.Model`
        The trained model, which can be saved or passed to `~astrosheep.classify`. Labels with
        other names are mapped to GALAXY, QSO and STAR in sorted order.
    classes_ : `~numpy.ndarray`
        The labels, sorted.
    n_features_in_ : int
        How many columns `fit` was given.
    feature_names_in_ : `~numpy.ndarray`
        Their names, if they had any.

    Notes
    -----
    `fit` takes no ``sample_weight``. The limit of three classes fails one of scikit-learn's
    estimator checks, ``check_dtype_object``, which uses four.

    Examples
    --------
    >>> import astrosheep
    >>> from astrosheep.sklearn import Classifier
    >>> table = astrosheep.simulate(300)
    >>> Classifier(options={"epochs": 5}).fit(table, table["class"]).predict_proba(table).shape
    (300, 3)
    """

    def __init__(
        self,
        method: str = "joint",
        *,
        magnitudes: Sequence[str] | None = None,
        fluxes: Sequence[str] | None = None,
        extra: Sequence[str] | None = None,
        names: Sequence[str] | None = None,
        population: str = TARGETS,
        ignore: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.magnitudes = magnitudes
        self.fluxes = fluxes
        self.extra = extra
        self.names = names
        self.population = population
        self.ignore = ignore
        self.options = options
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Train on some rows.

        Parameters
        ----------
        X : `~astropy.table.Table`, DataFrame, path or array-like
            The photometry or the features, with a row for each source. scikit-learn cannot split
            a Table into folds, so give its own tools ``table.as_array()`` or a DataFrame.
        y : array-like
            Each row's label, of two or three kinds.

        Returns
        -------
        Classifier
        """
        check_population(self.population)
        if np.ma.is_masked(y):
            raise ValueError("Some labels are masked. Leave those rows out.")
        if getattr(getattr(y, "dtype", None), "kind", "") == "S":  # As Astropy reads FITS.
            y = as_text(y)
        y = validate_data(self, y=y)
        check_classification_targets(y)
        table = _catalogue(X)
        if table is None:
            values = validate_data(self, _filled(X), **_NUMBERS, ensure_min_samples=2)
            plain = [f"x{n}" for n in range(values.shape[1])]
            table = _named(values, plain if self.names is None else list(self.names))
        else:
            self.n_features_in_ = len(table.columns)
            self.feature_names_in_ = np.array(table.colnames, object)
        check_consistent_length(np.empty(len(table)), y)
        labels, which = np.unique(y, return_inverse=True)
        codes = _class_codes(labels)

        named = {"magnitudes": self.magnitudes, "fluxes": self.fluxes, "extra": self.extra}
        self._features = [] if choose_inputs(table, **named) else table.colnames
        named["extra"] = self._features or self.extra
        labelled = table.copy(copy_data=False)
        labelled[_LABEL] = np.array(CLASSES)[codes[which]]
        options: dict[str, Any] = {
            "redshift": None,
            "progress": False,
            "seed": self._seed(),
            "ignore": self.ignore,
            **named,
        }
        options |= self.options or {}
        self.model_ = train(labelled, self.method, label=_LABEL, **options)
        self.classes_, self._codes, self._columns = labels, codes, table.colnames
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability of each of ``classes_``.

        Parameters
        ----------
        X : `~astropy.table.Table`, DataFrame, path or array-like
            As for `fit`. A catalogue's columns are found by name, and an array's by position.

        Returns
        -------
        `~numpy.ndarray`
            Rows x classes. A row with too little photometry gets the population's class mix.
        """
        check_is_fitted(self, "model_")
        if (table := _catalogue(X)) is None:
            table = _named(validate_data(self, _filled(X), **_NUMBERS, reset=False), self._columns)
        for name in self._features:  # Unlike a survey's bands, none of these is optional.
            get_column(table, name, "It was one of the features in training.")
        # BLAS rounds by a row's place, so rows go in an order that their own values decide.
        values = ColumnPlan.match(table, self.model_.inputs).read(table)
        order = np.argsort(np.nansum(values, axis=0, dtype=float))
        shares = self.model_.for_population(self.population).shares
        classified = classify(
            take_rows(table, order),
            self.model_,
            population=self.population,
            # A mix that is given spares a model with no field its limit on the count of quasars.
            prior=None if self.population in self.model_.populations else by_class(shares),
            ignore=self.ignore,
            prefix=_PREFIX,
        )
        found = np.empty((len(table), len(CLASSES)))
        found[order] = Result(classified, _PREFIX).probabilities.T
        found = np.where(np.isnan(found), shares, found)[:, self._codes]
        return found / found.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable label.

        Parameters
        ----------
        X : `~astropy.table.Table`, DataFrame, path or array-like
            As for `predict_proba`.

        Returns
        -------
        `~numpy.ndarray`
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


def _catalogue(X: Any) -> Table | None:
    """Return rows whose columns have names as a table, and None for an array."""
    if isinstance(X, np.ndarray) and X.dtype.names:
        return Table(X, copy=False)
    is_named = is_frame(X) and all(isinstance(name, str) for name in X.columns)
    return as_table(X) if is_named or isinstance(X, Table) or is_path(X) else None


def _filled(X: Any) -> Any:
    """Return masked values as NaN, since scikit-learn would use the numbers beneath."""
    return np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X


def _named(values: np.ndarray, names: Sequence[str]) -> Table:
    if len(names) != values.shape[1]:
        raise ValueError(f"names has {len(names)} names, but X has {values.shape[1]} columns.")
    return Table(list(values.T), names=names, copy=False)


def _class_codes(labels: np.ndarray) -> np.ndarray:
    """Return the class that stands for each label: its own if they are named, or else the next."""
    if not 2 <= len(labels) <= len(CLASSES):
        raise ValueError(
            f"The labels must be of two or three classes, not {len(labels)} "
            f"class{'es' * (len(labels) != 1)}: {list_names(map(repr, labels.tolist()), 6)}."
        )
    try:
        codes = [class_code(label) for label in labels]
    except ValueError:
        return np.arange(len(labels))
    if len(set(codes)) < len(codes):
        raise ValueError(f"The labels {list_names(labels)} have two names for the same class.")
    return np.array(codes)
