"""Make the reader of each input that was matched: its column, unit, errors and extinction."""

from collections.abc import Mapping, Sequence
from typing import Any

from astropy import units as u
from astropy.table import Table

from ._cells import cells_of
from ._checks import chosen_column, may_be_redshift, shape_columns
from ._extinction import Dust
from ._inputs import Input
from ._matching import Match, Matcher, Matches, as_surveyed, error_names
from ._names import FAINTEST
from ._readers import (
    Band,
    Constant,
    Error,
    Extra,
    Flux,
    Magnitude,
    Marks,
    Morphology,
    Noise,
    Reader,
)
from ._units import flux_unit, is_stated, magnitude_scale, magnitude_system, stated_kind
from .surveys import SURVEYS
from .surveys._types import Candidate, Codes, Preset

_BRIGHTEST_INFRARED = -9.0  # Stars pass 0 in Vega magnitudes.
_BRIGHTEST_Z = 10.0  # In a column called z, a smaller value may be a redshift.
# A band's errors have these names only if the other bands' do, since a redshift's have them too.
_REDSHIFT_ERRORS = {"zerr": "rerr", "z_err": "r_err", "e_z": "e_r", "err_z": "err_r"}


class ReaderMaker:
    """Makes readers for one table. ``given`` has the user's columns of errors and extinction."""

    def __init__(self, matcher: Matcher, given: Mapping[str, str] | None = None) -> None:
        self._names, self._given = matcher.names, given or {}
        self.dust = Dust(matcher, given)

    def readers(
        self, inputs: Sequence[Input], matches: Matches
    ) -> tuple[dict[int, Reader], dict[str, str]]:
        """Return the reader of each input, and the reason for each match that must not be read."""
        readers, left_out = dict[int, Reader](), dict[str, str]()
        substitute, main = matches.substitute, dict[tuple[str, str], Match]()
        knows_families = matches.is_mapped or any(item.is_aperture for item in inputs)
        for index, match in matches.found.items():
            if not (reader := self.reader(item := inputs[index], match)):
                continue
            first = main.setdefault((item.survey, item.band or item.name), match)
            is_unlike = first.candidate.is_corrected and not match.candidate.is_corrected
            if item.needs_error and isinstance(reader, Magnitude) and not reader.noise:
                left_out[reader.column] = "no error column to identify the upper limits"
            elif is_unlike and not self.dust.is_known:
                other = first.columns[0]
                left_out[reader.column] = f"{other} is corrected for extinction, and this cannot be"
            elif (
                first is not match
                and substitute
                and not (substitute.keeps_shapes or knows_families)
            ):
                other = substitute.preset.family
                left_out[reader.column] = f"this model cannot compare it with {other} magnitudes"
            else:
                readers[index] = reader
        for index, item in enumerate(inputs):
            if item.is_aperture and substitute:
                readers[index] = Constant("", substitute.aperture)
            elif item.is_error and (error := _error_reader(item, inputs, readers)):
                readers[index] = error
        return dict(sorted(readers.items())), left_out

    def marks(
        self, inputs: Sequence[Input], found: Mapping[int, Match], bands: Mapping[int, Band]
    ) -> tuple[Marks, ...]:
        """Return the quality marks of the surveys and bands that are read."""
        presets = {index: match.preset for index, match in found.items() if match.preset}
        wanted = [
            (codes, name, "")
            for survey in dict.fromkeys(preset.survey for preset in presets.values())
            for name, codes in SURVEYS[survey].marks.items()
        ] + [
            (codes, name.format(inputs[index].band), band.column)
            for index, band in bands.items()
            for name, codes in (presets[index].marks if index in presets else {}).items()
        ]
        by_codes: dict[Codes, dict[str, str]] = {}
        for codes, name, band_column in wanted:
            for column in self._names.spelled(name):
                if cells_of(self._names.table[column])[0].ndim == 1:
                    by_codes.setdefault(codes, {}).setdefault(column, band_column)
        return tuple(Marks(codes, tuple(columns.items())) for codes, columns in by_codes.items())

    def reader(self, item: Input, match: Match) -> Reader | None:
        """Return an input's reader, or None if its columns are another quantity's namesakes."""
        if match.preset and (shapes := match.preset.shapes):
            columns = shape_columns(self._names, match.columns, shapes)
            if not columns:
                return None
            return Morphology(columns[0], shapes.point, shapes.extended, tuple(columns[1:]))
        if item.kind != "extra":
            column = chosen_column(self._names, item, match)
            return self._band(item, match, column) if column else None
        column = self._names.one_of(match.columns, match.name)
        unit = self._names.unit(column)
        return Extra(column, _scale_to(item, column, unit) if unit and item.unit else 1.0)

    def _band(self, item: Input, match: Match, column: str) -> Band:
        """Return the reader of a magnitude or a flux, or raise if its unit leaves that open."""
        own, unit = as_surveyed(item, match), self._names.unit(column)
        unit = unit if is_stated(unit) else _assumed_unit(own, match, column)
        system = magnitude_system(unit) if item.unit == "nanomaggy" else None
        if system == "Vega" and own.survey and not own.vega_offset:
            system = None
        scale = 1.0 if system else _flux_scale(item, column, unit)
        scale *= 10 ** (-0.4 * match.candidate.vega_offsets.get(item.band, 0))
        noise, weight = self._noise(own, match, column, None if system else scale)
        shared: dict[str, Any] = {
            "column": column,
            "extinction": None if match.candidate.is_corrected else self.dust.in_band(own),
            "noise": noise,
            "weight": weight,
        }
        if noise and own.kind == "magnitude" and (system or item.kind == "magnitude"):
            shared |= {"max_error": own.max_error, "has_upper_limits": own.has_upper_limits}
        elif noise:
            shared["max_error"] = 0
        if not system:
            offset = item.vega_offset if item.kind == "magnitude" else None
            return Flux(**shared, softening=item.softening, scale=scale, vega_offset=offset)
        brightest = 0 if own.is_optical else _BRIGHTEST_INFRARED
        return Magnitude(
            **shared,
            softening=item.softening if item.kind == "flux" else 0,
            offset=(0 if system == "AB" else own.vega_offset) - item.vega_offset,
            brightest=_BRIGHTEST_Z if may_be_redshift(match) else brightest,
            faintest=match.preset.faintest if match.preset else FAINTEST,
        )

    def named_band(self, item: Input, column: str) -> Band:
        """Return the reader of a column that is known to be a band, whatever its name."""
        return self._band(item, Match([column], column, item.preset, Candidate(column)), column)

    def _noise(
        self, own: Input, match: Match, column: str, flux_scale: float | None
    ) -> tuple[Noise | None, str]:
        """Return a column's errors in the best form that the table has, and its weights."""
        preset = match.preset or Preset("", "", {})

        def find(patterns: Sequence[str]) -> str:
            return self._beside(column, preset.spellings(patterns, own.band)) if patterns else ""

        # A survey's magnitudes stand without its fluxes' weights, unless they are made from them.
        weight = find(preset.weights) if flux_scale or own.kind == "flux" else ""
        if flux_scale and (error := find(preset.flux_errors)):
            return Noise(error, "flux", flux_scale), weight
        error = self._error_column(own, match, column)
        if error and (scale := magnitude_scale(self._names.unit(error))):
            return Noise(error, scale=scale), weight
        if weight:
            return Noise(weight, "weight", flux_scale or flux_unit(preset.flux_unit)[1]), weight
        ratio = find(preset.signal_to_noise)
        return Noise(ratio, "ratio") if ratio else None, ""

    def _error_column(self, own: Input, match: Match, column: str) -> str:
        if not (preset := match.preset):
            return self._beside(column, [own.error_column])
        names = preset.spellings((*preset.errors, f"e_{match.candidate.name}"), own.band)
        names = [
            name
            for name in (*names, own.error_column)
            if name not in _REDSHIFT_ERRORS or self._names.spelled(_REDSHIFT_ERRORS[name])
        ]
        keys = error_names(preset, own.band) if self._given else []
        return self._users(keys) or self._beside(column, names)

    def _beside(self, column: str, names: Sequence[str]) -> str:
        return self._users(names) or self._names.find(names, beside=column) or ""

    def _users(self, names: Sequence[str]) -> str:
        given = self._given
        return next((given[n.lower()] for n in names if n.lower() in given), "") if given else ""


def named_bands(
    table: Table,
    inputs: Sequence[Input],
    named: Mapping[int, str],
    columns: Mapping[str, str] | None,
) -> dict[int, Band]:
    """Return the readers of the columns ``named`` for some inputs, given a user's ``columns``."""
    matcher = Matcher(table)
    maker = ReaderMaker(matcher, matcher.match(inputs, columns).given)
    return {index: maker.named_band(inputs[index], column) for index, column in named.items()}


def _error_reader(
    item: Input, inputs: Sequence[Input], readers: Mapping[int, Reader]
) -> Error | None:
    own_first = sorted(readers, key=lambda index: inputs[index].preset is not item.preset)
    errors = {
        reader.column: reader.noise.column
        for index in own_first
        if isinstance(reader := readers[index], Band) and reader.noise
        if (inputs[index].survey, inputs[index].band) == (item.survey, item.band)
    }
    return Error(next(iter(errors.values())), tuple(errors)) if errors else None


def _assumed_unit(own: Input, match: Match, column: str) -> str | None:
    """Return the unit of a column that states none, or None if nothing says."""
    if match.candidate.unit:
        return match.candidate.unit
    kind = stated_kind(column, None)
    if own.kind == "flux" and match.preset:
        return "mag" if kind == "magnitude" else match.preset.flux_unit
    is_magnitude = own.kind == "magnitude" and (kind != "flux" or column == own.column)
    return "mag" if is_magnitude else None


def _flux_scale(item: Input, column: str, unit: Any) -> float:
    name, scale = flux_unit(unit)
    return scale if name == item.unit == "nanomaggy" else _scale_to(item, column, unit)


def _scale_to(item: Input, column: str, unit: Any) -> float:
    if (str(unit) if unit else None) == item.unit:
        return 1.0
    try:
        return float(u.Unit(unit).to(item.unit))
    except (ValueError, TypeError):
        has = f"is in {unit}" if unit else "has no unit"
        wanted = {"nanomaggy": "mag, mag(AB), nanomaggy or a multiple of Jy", None: "no unit"}
        raise ValueError(
            f"Column {column!r} {has}, so it cannot be read as {item.name}. "
            f"Set its unit: the model takes {wanted.get(item.unit, item.unit)}."
        ) from None
