"""The looks at a table's values that decide whether a column is what its name says.

Names, units and types decide how a table is read. Values can only refuse that reading, or set
aside a namesake that could give no row a number, so any subset of the rows reads alike.
"""

from collections.abc import Sequence

import numpy as np

from ..catalog._columns import get_column, list_names
from ..catalog._values import as_floats
from ._cells import are_codes
from ._inputs import Input
from ._matching import Match
from ._names import (
    CHECKED_ROWS,
    FAINTEST,
    REDSHIFT_CEILING,
    Names,
    ambiguous,
    are_not_magnitudes,
    are_redshifts,
    by_values,
)
from ._units import is_stated, stated_kind
from .surveys._types import Candidate, Codes, Rival, Shapes

_WIDEST_COLOUR = 6.0


class OtherSurveyError(ValueError):
    """A table's columns are not of the survey that a model reads."""


@by_values
def chosen_column(names: Names, item: Input, match: Match) -> str | None:
    """Return a band's column, or None if it is a redshift, which no row reads as a magnitude.

    Raise if a name that anything might have holds something else.
    """
    candidate, is_z = match.candidate, may_be_redshift(match)
    if not (is_z or (candidate.least_bands and item.is_optical)):
        return names.one_of(match.columns, match.name)
    if columns := [column for column in match.columns if not _is_namesake(names, column)]:
        column = names.one_of(columns, match.name)
        if is_z and not len(names.values(column)) and any(len(names.values(c)) for c in columns):
            raise ambiguous(columns, match.name)
        return column
    values = names.values(column := match.columns[0])
    held = "does not hold magnitudes, according to its unit"
    if is_z and are_redshifts(values):
        if candidate.requires or not candidate.least_bands:  # The other bands do not rest on it.
            return None
        held = "holds redshifts, not magnitudes"
    elif are_not_magnitudes(values):
        held = f"does not hold apparent magnitudes: its median is {np.median(values):.4g}"
    raise OtherSurveyError(
        f"Column {column!r} {held}, so it cannot be read as {item.name}. If another column has "
        f"that band, name it with columns={{{item.name!r}: ...}} (--column); if none has, "
        "rename this one and map the other bands."
    )


def may_be_redshift(match: Match) -> bool:
    """Whether a band's column has the name that a redshift's often has."""
    return match.name.lower() == "z"


def _is_namesake(names: Names, column: str) -> bool:
    kind = stated_kind(column, unit := names.unit(column))
    if is_stated(unit) and kind != "magnitude":
        return kind is None
    return kind != "flux" and are_not_magnitudes(names.values(column))


@by_values
def shape_columns(names: Names, columns: Sequence[str], shapes: Shapes) -> tuple[str, ...]:
    """Return those of some columns that hold a survey's morphology, or raise if one only may."""
    kept = []
    for column in columns:
        cells = names.cells(column)
        if cells[0].ndim != 1:
            continue
        verdicts = are_codes(*cells, shapes.point) | are_codes(*cells, shapes.extended)
        others = np.count_nonzero(~(verdicts | are_codes(*cells, shapes.unknown)))
        if others > 1 and 0 < np.count_nonzero(verdicts) <= 2 * others:
            raise ValueError(
                f"Column {column!r} has the name of the survey's morphology, but many of its "
                "values are not the survey's codes. Rename it, or name the column of morphology "
                "with columns= (--column)."
            )
        if verdicts.any() or not others:
            kept.append(column)
    return tuple(kept)


def has_rival(names: Names, match: Match) -> bool:
    """Whether `check_survey` might refuse a match, which its names alone show."""
    candidate = match.candidate
    rivals = (candidate.name.format(rival.band) for rival in _rivals(names, candidate))
    return bool(candidate.confirmed_by or names.present(rivals))


@by_values
def check_survey(names: Names, matches: Sequence[Match]) -> None:
    """Raise if the values of other columns show generic names to be another survey's."""
    doubtful = {id(m.candidate): m for m in matches[::-1] if m.preset and has_rival(names, m)}
    for match in doubtful.values():
        candidate, survey = match.candidate, match.preset and match.preset.survey
        signs = [_rival_band(names, candidate.name, rival) for rival in _rivals(names, candidate)]
        if candidate.confirmed_by:
            columns = [
                column for name in candidate.requires for column in names.columns_named(name)
            ]
            if not any(_mostly(names, column, candidate.confirmed_by) for column in columns):
                signs.append(columns[0] if columns else None)
        if sign := next(filter(None, signs), None):
            raise OtherSurveyError(
                f"Column {sign!r} suggests a survey other than {survey}, so columns such as "
                f"{match.columns[0]!r} are not read. The table has "
                f"{list_names(names.table.colnames, 60)}. If they are from {survey}, map each with "
                "columns= (--column). For another survey's filters, train a model: "
                "astrosheep.train (astrosheep train)."
            )


def _rivals(names: Names, candidate: Candidate) -> list[Rival]:
    return [rival for rival in candidate.rivals if not names.columns_named(rival.unless)]


def _rival_band(names: Names, pattern: str, rival: Rival) -> str | None:
    """Return a column that behaves as a band, which a pixel ``y`` or a Johnson ``V`` does not."""

    def magnitudes(column: str | None) -> np.ndarray:
        if not column:
            return np.array(np.nan)
        values = as_floats(get_column(names.table, column)[:: len(names.table) // CHECKED_ROWS + 1])
        return np.where((values > REDSHIFT_CEILING) & (values < FAINTEST), values, np.nan)

    def gaps(column: str, bands: str) -> np.ndarray:
        blue, red = (magnitudes(names.present([pattern], band)) for band in bands)
        return np.abs(magnitudes(column) - (blue + red) / 2)

    for column in names.columns_named(pattern.format(rival.band)):
        if _is_namesake(names, column) or not len(names.values(column)):
            continue
        if not rival.between:
            return column
        nearer = gaps(column, rival.between) - gaps(column, rival.namesake_between)
        if np.count_nonzero(nearer <= 0) >= np.count_nonzero(nearer > 0):
            return column
    return None


def _mostly(names: Names, column: str, codes: Codes) -> bool:
    """Whether most of a column's cells that are not empty hold some codes."""
    cells = names.cells(column)
    if cells[0].ndim != 1:
        return False
    given = ~are_codes(*cells, Codes(words=("",), blank=True))
    return bool(2 * np.count_nonzero(are_codes(*cells, codes)) > np.count_nonzero(given))


@by_values
def check_fluxes(names: Names, columns: Sequence[str]) -> None:
    """Raise if columns that only their keys in ``columns=`` make fluxes look like magnitudes."""
    columns = [column for column in columns if not stated_kind(column, names.unit(column))]
    bands = [values[values != 0] for values in map(names.values, columns)]
    if not (bands := [band for band in bands if len(band)]):
        return
    values = np.concatenate(bands)
    usual = np.mean((values > REDSHIFT_CEILING) & (values < FAINTEST))
    if usual >= 0.9 and np.ptp([np.median(band) for band in bands]) <= _WIDEST_COLOUR:
        raise ValueError(
            f"The columns {list_names(columns)} are mapped to fluxes, but have no unit and look "
            "like magnitudes. Set their unit, or map them to the survey's names for magnitudes."
        )
