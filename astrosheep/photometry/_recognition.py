"""Choose what a new model will read: every column that a preset knows, or those that are named."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from astropy.table import Table

from ..catalog._columns import column_name, get_column
from ._bands import find_noise
from ._checks import OtherSurveyError, check_survey, chosen_column, shape_columns
from ._inputs import Input, survey_inputs
from ._matching import Match, Matcher
from ._names import Names, measured_values
from ._units import flux_unit

MAX_INPUTS = 500


def preset_matches(matcher: Matcher) -> dict[Input, Match]:
    """Return an input for every column that a preset knows, with how it was matched."""
    matches: dict[Input, Match] = {}
    for preset, bands in matcher.recognised.items():
        if preset.shapes and all(item.survey != preset.survey for item in matches):
            continue
        inputs = survey_inputs(preset.survey, preset.family, list(bands))
        with contextlib.suppress(OtherSurveyError):
            check_survey(matcher.names, list(bands.values()))
            found = {_with_columns(matcher.names, i, bands[i.band]): bands[i.band] for i in inputs}
            taken = {"", *(item.column for item in matches)}
            matches |= {item: match for item, match in found.items() if item.column not in taken}
    return matches


def _with_columns(names: Names, item: Input, match: Match) -> Input:
    if match.preset and (shapes := match.preset.shapes):
        return replace(item, column=next(iter(shape_columns(names, match.columns, shapes)), ""))
    column = chosen_column(names, item, match) or ""
    noise = find_noise(names, item, match, column, flux_scale=0)[0]
    error = noise.column if noise and noise.form == "magnitude" else ""
    return replace(item, column=column, error_column=error)


def preset_inputs(table: Table) -> list[Input]:
    """Return an input for every column that a preset knows."""
    return list(preset_matches(Matcher(table)))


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
