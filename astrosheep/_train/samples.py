"""Read training rows from tables: their photometry, classes, redshifts and weights."""

from collections.abc import Mapping, Sequence

import numpy as np
from astropy.table import Column, MaskedColumn, Table
from numpy.typing import ArrayLike

from .._models.ranges import enough_photometry
from .._models.sample import Sample
from .._schema.classes import CLASSES, GALAXY, UNLABELLED, class_codes
from .._schema.population import as_shares
from ..catalog._columns import find_name, get_column, list_names
from ..catalog._values import as_floats
from ..photometry._inputs import Input
from ..photometry._plan import ColumnPlan
from ..photometry._recognition import choose_inputs
from ..photometry._redshifts import find_redshift, read_redshifts
from ..sky._dust import read_photometry
from ..sky._positions import coordinate_columns, coordinate_reader
from ..sky._stars import Direction, typical_direction

Weights = str | ArrayLike | None


def usable_inputs(tables: Sequence[Table], **named: Sequence[str] | None) -> tuple[Input, ...]:
    """Return the inputs for which some table has a measurement; ``named`` is as in `train`."""
    found: dict[str, Input] = {}
    for table in sorted(tables, key=lambda table: -len(table.columns)):
        if inputs := choose_inputs(table, **named):
            reader = ColumnPlan.match(table, inputs)
            for item, values in zip(inputs, reader.read(table), strict=True):
                if np.isfinite(values).any():
                    found.setdefault(item.name, item)
    if not found:
        raise ValueError(
            "The table has no measurements in any recognised column; it has "
            f"{list_names(name for table in tables for name in table.colnames)}. "
            "Name your photometry with magnitudes=, fluxes= or extra= (--magnitudes)."
        )
    return tuple(found.values())


def can_deredden(tables: Sequence[Table], inputs: Sequence[Input]) -> bool:
    """Return whether most rows are corrected for extinction, or have what a correction needs."""
    rows = sum(
        len(table)
        for table in tables
        if coordinate_columns(table) or not ColumnPlan.match(table, inputs).needs_dust
    )
    return 2 * rows > sum(map(len, tables))


def direction_of(tables: Sequence[Table]) -> Direction | None:
    """Return a direction with the density of stars that is typical of some tables' positions."""
    found = [
        coordinate_reader(table, columns)(slice(None))
        for table in tables
        if (columns := coordinate_columns(table))
    ]
    return typical_direction(*np.hstack(found)) if found else None


def find_label(tables: Sequence[Table], label: str | None, redshift: str | None) -> str | None:
    """Return the column of classes, or None if the tables are galaxies with redshifts alone."""
    if label is None:
        return None
    hint = "Name the column of classes with label= (--label)."
    if label == "class" and not any(find_name(table.colnames, label) for table in tables):
        # Stars and quasars must not pass for galaxies because their column has another name.
        if others := [name for table in tables for name in _columns_of_classes(table)]:
            raise ValueError(
                f"The table has no column 'class', but {others[0]!r} holds classes. {hint} "
                "To treat every row as a galaxy, give label=None (--no-label)."
            )
        if all(find_redshift(table, redshift) for table in tables):
            return None
        hint += " Galaxies alone need no classes, but then a redshift= (--redshift)."
    for table in tables:
        get_column(table, label, hint)
    return label


def _columns_of_classes(table: Table) -> list[str]:
    """Return the columns of text that call some row a quasar or a star."""

    def holds_classes(column: Column) -> bool:
        try:
            return bool((class_codes(column) > GALAXY).any())
        except ValueError:
            return False

    plain = (one for one in table.itercols() if isinstance(one, Column) and one.ndim == 1)
    return [one.name for one in plain if one.dtype.kind in "SUO" and holds_classes(one)]


def read_sample(
    tables: Sequence[Table],
    inputs: tuple[Input, ...],
    *,
    label: str | None = "class",
    redshift: str | None = "redshift",
    weights: Weights = None,
    prior: Mapping[str, float] | None = None,
    keep_all: bool = False,
    dust: bool = False,
) -> Sample:
    """Return the rows of some tables, labelled or not, that have enough photometry.

    With no ``label``, each row that has a redshift is a galaxy. Rows of weight 0 are left out.
    With ``dust``, the map corrects a table that has no extinction of its own.
    """
    pieces, layouts = [], dict[tuple[int, ...], int]()
    for table in tables:
        reader = ColumnPlan.match(table, inputs)
        # Tables with the same inputs are one sample, however it was cut into files.
        layout = layouts.setdefault(tuple(reader.found), len(layouts))
        origins = np.full(len(table), layout, np.int16)
        photometry = read_photometry(table, reader, dust=dust)
        pieces.append((photometry, *_truth(table, label, redshift), origins))
    values, classes, redshifts, origins = (
        np.concatenate(arrays, axis=-1) for arrays in zip(*pieces, strict=True)
    )
    usable = enough_photometry(inputs, values) | keep_all
    labelled = usable & (classes != UNLABELLED)
    row_weights = None if weights is None else _read_weights(tables, weights, labelled)
    if row_weights is not None:
        usable &= row_weights > 0
    counts = np.zeros((len(layouts), len(CLASSES)))
    each = 1 if row_weights is None else row_weights[labelled]
    np.add.at(counts, (origins[labelled], classes[labelled]), each)
    totals = counts.sum(axis=0)
    # A group's own mix is added to its logits, so one that lacks a class teaches nothing of it.
    # Such groups are therefore taken together.
    lacking = np.flatnonzero(((counts == 0) & (totals > 0)).any(axis=1))
    if len(lacking):
        origins[np.isin(origins, lacking)] = lacking[0]
    mix = totals if prior is None else as_shares(prior) * (totals > 0)
    if prior is not None and (mix[totals > 0] == 0).any():
        raise ValueError("A training prior needs a share above 0 for each class in the table.")
    mix = mix / (mix.sum() or 1)
    return Sample(inputs, values, classes, redshifts, origins, mix, row_weights=row_weights)[usable]


def _truth(table: Table, label: str | None, redshift: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Return a table's classes and redshifts."""
    name = label and find_name(table.colnames, label)
    classes = class_codes(table[name]) if name else np.full(len(table), UNLABELLED, np.int8)
    redshifts = read_redshifts(table, find_redshift(table, redshift), classes)
    if label is None:
        classes[np.isfinite(redshifts)] = GALAXY
    return classes, redshifts


def _read_weights(tables: Sequence[Table], weights: Weights, used: np.ndarray) -> np.ndarray:
    """Return weights that average 1 in the rows that are used, and are 0 in the others."""
    if isinstance(weights, str):
        hint = "weights= (--weights) names a column that every table has."
        columns = [get_column(table, weights, hint) for table in tables]
    else:
        columns = [MaskedColumn(np.atleast_1d(np.ma.asarray(weights)), name="weights")]
    values = np.concatenate([as_floats(column) for column in columns])
    if values.shape != used.shape:
        raise ValueError(
            f"weights needs a number for each of the {len(used):,} rows, not {values.size:,}."
        )
    values = np.where(used, values, 0)
    if bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0))).tolist():
        raise ValueError(
            f"{len(bad):,} of the weights are missing, infinite or negative, the first in row "
            f"{bad[0]}. Give a row the weight 0 to leave it out."
        )
    if used.any() and not values.any():
        raise ValueError("The weights are 0 in every labelled row, so there is nothing to learn.")
    return (values / values[values > 0].mean() if values.any() else values).astype("f4")
