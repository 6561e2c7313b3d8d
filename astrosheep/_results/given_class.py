"""A result's redshifts if its sources are of one class, whatever class each was given."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from astropy.table import MaskedColumn, Table

from .._blocks import for_each_block
from .._classify.plan import Plan
from .._keys import Key
from .._schema.classes import CLASSES, PROBABILITY_COLUMNS, STAR, class_codes
from .._schema.provenance import Provenance
from .._schema.result import Result
from .._schema.terms import ASTROMETRY, POSITION
from ..catalog._extending import set_values
from ..catalog._new_columns import table_of
from ..catalog._values import as_floats

FOLLOW_CLASS = ("z_phot", "z_phot_lo", "z_phot_hi", "p_z_outlier")
_FARTHEST = 1e4  # Stands for a range with no upper end.
# Rows less likely than this to be of a class hold under one member in 10,000 rows.
_NEGLIGIBLE = 1e-4
_CERTAIN = 1e5  # Log odds that outweigh any other term.
_SAME_REDSHIFT = 0.01  # Saving a table with two decimals changes a redshift by less.


class RedshiftRange(NamedTuple):
    """The redshifts between two limits."""

    low: float
    high: float

    @classmethod
    def of(cls, limits: Any) -> "RedshiftRange":
        """Return a pair, or text such as "2.2:3.5". An end that is None or blank is open."""
        try:
            low, high = limits.split(":") if isinstance(limits, str) else limits
            found = cls(float(low or 0), math.inf if high in (None, "") else float(high))
        except (TypeError, ValueError):
            found = None
        if not (found and 0 <= found.low < found.high):
            raise ValueError(
                "A range of redshift is a lower limit of 0 or more and a higher one, as in "
                f"redshift=(2.2, 3.5) or --redshift 2.2:3.5, not {limits!r}."
            )
        return found

    @property
    def text(self) -> str:
        """The range as the metadata and the command line give it."""
        return f"{self.low:g}:{self.high:g}"

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"z > {self.low:g}"
        return f"{self.low:g} < z < {self.high:g}" if self.low else f"z < {self.high:g}"

    def probabilities(self, plan: Plan, table: Table, code: int, p: np.ndarray) -> np.ndarray:
        """Return each row's probability of being of a class and in the range, given the first."""
        plan = replace(plan, sky=plan.sky.without(POSITION, ASTROMETRY))  # They move only classes.
        read, estimator = plan.reader(table), plan.part.estimator
        redshifts, weights = np.array([0, *self]).clip(max=_FARTHEST), np.eye(STAR, dtype="f4")
        # A number that is no probability stays as it is, to be refused when the cut is made.
        both = np.where((p >= 0) & (p < _NEGLIGIBLE), np.float32(0), p)

        def work(rows: slice) -> None:
            if len(likely := np.flatnonzero((both[rows] > 0) & (both[rows] < 1.001))):
                values = read(rows).photometry.values.take(likely, axis=1)
                negative, low, high = estimator.redshift_cdf(
                    values, redshifts, weights[:, [code]]
                ).T
                # As in redshift_pdf, the distribution starts at 0.
                both[rows][likely] *= ((high - low) / np.maximum(1 - negative, 1e-6)).clip(0, 1)

        for_each_block(work, len(table), estimator.block_rows)
        return both


def certain_of(code: int) -> np.ndarray:
    """Return the log odds, as classes x 1, that leave one class alone possible."""
    return np.where(np.arange(len(CLASSES)) == code, 0, -_CERTAIN).astype("f4")[:, None]


def following_columns(view: Result, made: Provenance) -> list[str]:
    """Return those of a result's columns that hold for ``class_pred`` alone."""
    recorded = made.columns or [n for n in ("z_phot_lo", "z_phot_qso") if view.has(n)]
    by_class = {"z_phot_lo", "z_phot_qso"} & {*recorded}
    return list(filter(view.has, FOLLOW_CLASS)) if by_class else []


def rows_of_other_classes(view: Result, code: int) -> np.ndarray:
    """Return the numbers of the rows whose `following_columns` are another class's."""
    if earlier := view.recorded(Key.SELECTED):
        return np.arange(0 if earlier == CLASSES[code] else len(view.table))
    other = view.floats(PROBABILITY_COLUMNS[code]) <= 0.5
    if view.has("class_pred") and other.any():
        other[other] = class_codes(view.column("class_pred")[other]) != code
    if view.has("z_phot") and (own := _class_redshifts(view, code)) is not None:
        other |= np.abs(view.floats("z_phot") - own) > 0  # A sample that was saved as CSV.
    return np.flatnonzero(other)


def give_class(view: Result, rows: np.ndarray, code: int, plan: Plan | None) -> int:
    """Set some rows' `following_columns` to a class's, and return how many had to be masked.

    The result holds each class's redshift, but its interval needs the model and the photometry.
    """
    found = {name: np.full(len(rows), np.nan, "f4") for name in FOLLOW_CLASS}
    if plan:
        p = view.floats(PROBABILITY_COLUMNS[code])[rows]
        columns = {
            name: view.table[name][rows] for name in view.table.colnames if name in plan.reads
        }
        _predict(plan, table_of(columns, view.table.meta), code, p, found)
    lost = np.isnan(found["z_phot"])
    if (own := _class_redshifts(view, code)) is not None:
        # Another redshift means that the model or the photometry has changed since.
        lost |= np.abs(found["z_phot"] - own[rows]) > _SAME_REDSHIFT
        found = {name: np.where(lost, np.nan, values) for name, values in found.items()}
        found["z_phot"] = own[rows]
    for column in filter(view.has, FOLLOW_CLASS):
        (name,) = view.names(column)
        set_values(view.table, name, rows, found[column])
        if np.isnan(found[column]).any():
            missing = np.isnan(as_floats(view.table[name]))
            view.table.replace_column(name, MaskedColumn(view.table[name], mask=missing))
    return int(lost.sum())


def _class_redshifts(view: Result, code: int) -> np.ndarray | None:
    if code == STAR:
        return np.zeros(len(view.table), "f4")
    name = f"z_phot_{CLASSES[code].lower()}"
    return view.floats(name) if view.has(name) else None


def _predict(
    plan: Plan, table: Table, code: int, p: np.ndarray, found: dict[str, np.ndarray]
) -> None:
    """Fill in what the model gives when the class, whose probability is ``p``, is the likeliest."""
    read, estimator = plan.reader(table), plan.part.estimator
    others = certain_of(code) < 0

    def work(rows: slice) -> None:
        sources, own = read(rows), p[rows].clip(1e-30, 0.75)
        values, odds = sources.photometry.values, sum(sources.terms.values())
        certain = estimator.predict(values, certain_of(code)).columns
        likely = estimator.predict(values, odds + np.log(own / (1 - own) / 3) * others)
        # p_z_outlier allows for a wrong class. It is linear in the class's probability, so two
        # answers in which the class wins give its value at the probability that the class has.
        doubt = np.maximum(1 - likely.probabilities[code], 1e-6)
        slope = (likely.columns["p_z_outlier"] - certain["p_z_outlier"]) / doubt
        outlier = (certain["p_z_outlier"] + slope * (1 - p[rows])).clip(0, 1)
        certain["p_z_outlier"] = np.where(likely.classes == code, outlier, np.nan)
        for name, column in found.items():
            column[rows] = certain[name]

    for_each_block(work, len(table), estimator.block_rows)
