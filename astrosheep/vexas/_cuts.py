"""The input tables of section 2: their bands, their cuts and their coverage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from astropy.table import Table

from .._keys import Key, as_ascii
from .._train import usable_inputs
from ..catalog._catalogue import as_table
from ..catalog._columns import find_name, get_column, list_names
from ..catalog._extending import set_values, with_columns
from ..catalog._values import as_floats
from ..photometry._inputs import Input, main_indices
from ..photometry._plan import ColumnPlan
from ..photometry._recognition import choose_inputs, preset_inputs


class Cuts(NamedTuple):
    """The bands of a survey that the paper uses, each with its faintest magnitude."""

    faintest: Mapping[str, float]
    largest_error: float | None = None


OPTICAL = {
    "DES": Cuts(dict.fromkeys("grizy", 25.0)),
    "Pan-STARRS": Cuts({"g": 23.3, "r": 23.2, "i": 23.1, "z": 22.3, "y": 21.4}, largest_error=1.0),
    "SkyMapper": Cuts(dict.fromkeys("ugriz", 25.0)),
}
INFRARED = {"VISTA": Cuts({"J": 25.0, "KS": 25.0}), "WISE": Cuts({"w1": 25.0, "w2": 25.0})}
_CUTS = OPTICAL | INFRARED


def input_cuts(
    table: Table,
    survey: str | None = None,
    *,
    limits: Mapping[str, float] | None = None,
    drop: bool = True,
) -> Table:
    """Remove the sources that are too faint, or in Pan-STARRS too uncertain, in any band.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry. The cuts apply after any extinction correction that its columns allow.
    survey : {"DES", "Pan-STARRS", "SkyMapper"}, optional
        Needed only if the table has the bands of several.
    limits : dict, optional
        The faintest magnitude by column name, for further columns or in place of the paper's.
    drop : bool
        If False, keep every row and set only the offending magnitudes to NaN.

    Returns
    -------
    `~astropy.table.Table`
        A band that is missing fails no cut. ``meta["AS_NCUT"]`` counts the affected rows, and
        ``meta["AS_CUTS"]`` gives each cut and the rows that failed it.
    """
    given = {get_column(as_table(table), c).info.name: m for c, m in (limits or {}).items()}
    own_only = given and not survey and not _optical_surveys(table)
    paper = [] if own_only else paper_bands(table, survey)
    faintest = {item.column: _CUTS[item.survey].faintest[item.band] for item in paper} | given
    # The cuts must see the magnitudes with large errors, which a model would take for missing.
    inputs = [replace(i, max_error=np.inf) for i in choose_inputs(table, magnitudes=list(faintest))]

    failures, record, own = {}, [], {item.column for item in paper}
    for item, magnitudes in zip(inputs, ColumnPlan.match(table, inputs).read(table), strict=True):
        tests = {f"{item.column}>{faintest[item.column]:g}": magnitudes > faintest[item.column]}
        largest = _CUTS[item.survey].largest_error if item.column in own else None
        if largest and (error := item.error_column):
            too_large = as_floats(table[error]) > largest
            tests[f"{error}>{largest:g}"] = too_large & np.isfinite(magnitudes)
        elif largest:
            record.append(f"{item.column}: no error column")
        record += [f"{test}: {failed.sum()}" for test, failed in tests.items()]
        failures[item.column] = np.any(list(tests.values()), axis=0)

    touched = np.any(list(failures.values()), axis=0)
    meta = {Key.CUT_ROWS: int(touched.sum()), Key.CUTS: as_ascii("; ".join(record))}
    result = with_columns(table[~touched] if drop else table, [], meta, overwrite=False)
    if not drop:
        for name, failed in failures.items():
            set_values(result, name, failed, np.nan)
    return result


def paper_columns(table: Table, survey: str | None = None) -> dict[str, list[str]]:
    """Name the paper's nine bands and its stellarity, leaving out Y, H, W3, W4 and the rest.

    Parameters
    ----------
    table : `~astropy.table.Table`
        A table with VEXAS's columns.
    survey : {"DES", "Pan-STARRS", "SkyMapper"}, optional
        Needed only if the table has the bands of several.

    Returns
    -------
    dict
        The ``magnitudes`` and ``extra`` keywords of `~astrosheep.train` and `train_imputer`.
    """
    return {
        "magnitudes": [item.column for item in paper_bands(as_table(table), survey)],
        "extra": [item.column for item in preset_inputs(table) if item.kind == "extra"],
    }


def band_coverage(table: Table, *, magnitudes: Sequence[str] | None = None) -> Table:
    """Count the rows that are measured in each band, as in table 3.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry.
    magnitudes : list of str, optional
        Columns to use in place of those that the presets find.

    Returns
    -------
    `~astropy.table.Table`
        ``band``, ``measured`` and ``fraction``, blue to red.
    """
    inputs = usable_inputs([as_table(table)], magnitudes=magnitudes)
    counts = np.isfinite(ColumnPlan.match(table, inputs).read(table)).sum(axis=1)
    main = main_indices(inputs)
    bands = [inputs[index].column for index in main]
    return Table({"band": bands, "measured": counts[main], "fraction": counts[main] / len(table)})


def paper_bands(table: Table, survey: str | None) -> list[Input]:
    """Return the main magnitude of each band that the paper uses and the table has."""
    present = _optical_surveys(table)
    chosen = [find_name(OPTICAL, survey)] if survey else present
    if len(chosen) != 1 or chosen[0] not in present:
        raise ValueError(
            f"This needs the optical bands of {survey or 'one of ' + ', '.join(OPTICAL)}, and the "
            f"table has those of {list_names(present)}; its columns are "
            f"{list_names(table.colnames)}. With several, choose one with survey=."
        )
    inputs = preset_inputs(table)
    main = (inputs[index] for index in main_indices(inputs))
    return [
        item
        for item in main
        if item.survey in (*chosen, *INFRARED) and item.band in _CUTS[item.survey].faintest
    ]


def _optical_surveys(table: Table) -> list[str]:
    found = {item.survey for item in preset_inputs(table)}
    return [survey for survey in OPTICAL if survey in found]
