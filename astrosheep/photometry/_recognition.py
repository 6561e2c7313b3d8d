"""Choose what a new model will read: every column that a preset knows, or those that are named."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from astropy.table import Table

from ..catalog._columns import column_name, get_column
from ._building import ReaderMaker
from ._checks import OtherSurveyError, check_survey
from ._inputs import MORPHOLOGY, Input, named_input
from ._matching import Matcher
from ._names import measured_values
from ._readers import Band, Reader
from ._units import flux_unit

MAX_INPUTS = 500


def preset_readers(matcher: Matcher, maker: ReaderMaker) -> dict[Input, Reader]:
    """Return an input and its reader for every column that a preset knows."""
    readers: dict[Input, Reader] = {}
    for preset, bands in matcher.recognised.items():
        inputs = {named_input(preset.survey, preset.family, b): m for b, m in bands.items()}
        if preset.family == MORPHOLOGY and all(item.survey != preset.survey for item in readers):
            continue
        try:
            check_survey(matcher.names, bands.values())
            made = {item: maker.reader(item, match) for item, match in inputs.items()}
        except OtherSurveyError:
            continue
        for item, reader in made.items():
            if reader:
                noise = reader.noise if isinstance(reader, Band) else None
                error = noise.column if noise and noise.form == "magnitude" else ""
                readers[replace(item, column=reader.column, error_column=error)] = reader
    return readers


def preset_inputs(table: Table) -> list[Input]:
    """Return an input for every column that a preset knows."""
    return list(preset_readers(matcher := Matcher(table), ReaderMaker(matcher)))


def choose_inputs(
    table: Table,
    *,
    magnitudes: Sequence[str] | None = None,
    fluxes: Sequence[str] | None = None,
    extra: Sequence[str] | None = None,
) -> tuple[Input, ...]:
    """Decide what a model trained on a table will read.

    Parameters
    ----------
    table : `~astropy.table.Table`
        The training table.
    magnitudes, fluxes : list of str, optional
        Columns to use in place of those that the presets know, best given blue to red.
    extra : list of str, optional
        Further columns that are not bands.

    Returns
    -------
    tuple of Input
        Empty if nothing was named and no preset fits.
    """
    known = preset_inputs(table)
    named = {
        column_name(table, name): kind
        for kind, listed in [("magnitude", magnitudes), ("flux", fluxes), ("extra", extra)]
        for name in ([listed] if isinstance(listed, str) else listed or ())
    }
    chosen = [
        item
        for item in known
        if named.get(item.column, None if magnitudes or fluxes else item.kind) == item.kind
    ]
    taken = {item.column for item in chosen}
    chosen += [_own_input(table, name, kind) for name, kind in named.items() if name not in taken]
    if len(chosen) > MAX_INPUTS:
        raise ValueError(f"A model reads at most {MAX_INPUTS} columns, not {len(chosen)}.")
    return tuple(chosen)


def _own_input(table: Table, name: str, kind: str) -> Input:
    unit = get_column(table, name).unit
    if kind == "magnitude":
        return Input(name, unit="nanomaggy", column=name)
    if kind == "extra":
        return Input(name, "extra", unit=unit and str(unit), column=name)
    unit_name, scale = flux_unit(unit)
    sizes = np.abs(measured_values(table, name))
    faint = np.quantile(sizes[sizes > 0], 0.1) * scale if sizes.any() else 1.0
    return Input(name, "flux", softening=float(faint / 2), unit=unit_name, column=name)
