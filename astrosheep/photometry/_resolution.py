"""Decide which of a catalogue's columns a model reads, and say why the rest are left out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from astropy.table import Table

from .._schema.keys import Key
from ..catalog._columns import column_name, column_of, find_meta, find_name, get_column, list_names
from ._combined import match_combined
from ._extinction import Dust, Terms, is_corrected
from ._inputs import APERTURE, MORPHOLOGY, Input
from ._names import Names, are_magnitudes, are_redshifts
from ._presets import (
    PRESETS,
    SDSS_EXTINCTION,
    SURVEY_FLAGS,
    preset_of,
    source_presets,
    stand_in_presets,
)
from ._recognition import error_names, excluding_band, family_columns, shared_columns
from ._survey import Preset, SurveyFlag
from ._units import Conversion, conversion, is_photometric

_PHOTOMETRY = re.compile(
    r"(?<!i)mag|^imag$|flux|mpro|nmgy|^dered_|(psf|petro|auto|aper|kron|ap\d|_vista)$|^[jhk]s?_m(_|$)"
    r"|^([ugrizyjhkbv]|ks|w[1-4]|[fn]uv)(_\w+)?$"
)
_NOT_PHOTOMETRY = re.compile(
    r"err|sig|ivar|unc|snr|flag|^e_|^dflux|_imputed$|extinc|ebv|b[-_]v|^a_|^z_(phot|pdf|spec)"
)


class OtherSurveyError(ValueError):
    """A table, or the names in ``columns=``, are not of the survey that a model reads."""


@dataclass(frozen=True)
class InputColumns:
    """The columns from which one input is made."""

    column: str
    conversion: Conversion
    error: str | None = None
    weight: str | None = None
    extinction: Terms = ()
    flux_error: str | None = None

    @property
    def columns(self) -> list[str]:
        """Every column that is read."""
        names = [self.column, self.error, self.weight, *(term.column for term in self.extinction)]
        return [name for name in (*names, self.flux_error) if name]


@dataclass
class Resolution:
    """What a catalogue's columns are to one model.

    Attributes
    ----------
    dust : Dust
        What it says about extinction.
    read_as : tuple of Input
        The model's inputs, with the survey's own in place of each that several surveys can give.
    sources : dict
        The columns of each input that the catalogue has, by the input's index.
    constants : dict
        The value of each input that is the same in all rows.
    survey_flags : dict
        The columns in which the survey marks bad rows, each with its rule.
    left_out : dict
        The reason for each column that looks like photometry and is not read.
    """

    dust: Dust
    read_as: tuple[Input, ...]
    sources: dict[int, InputColumns] = field(default_factory=dict)
    constants: dict[int, float] = field(default_factory=dict)
    survey_flags: dict[str, SurveyFlag] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def elements(self) -> list[str]:
        """Every column, or element of an array column, that is read."""
        read = [name for source in self.sources.values() for name in source.columns]
        return list(dict.fromkeys([*read, *self.survey_flags]))


# A loop over small tables would spend a fifth of its time matching the same columns again.
_BY_LAYOUT: dict[object, Resolution] = {}
_MAX_LAYOUTS = 64


def resolve_columns(
    table: Table, inputs: Sequence[Input], columns: Mapping[str, str] | None = None
) -> Resolution:
    """Match a model's inputs to a table, or raise if it lacks the model's optical bands."""
    layout = _layout(table), tuple(inputs), tuple((columns or {}).items())
    if not (resolution := _BY_LAYOUT.get(layout)):
        resolution = _resolve(names := Names(table), inputs, columns or {})
        if len(_BY_LAYOUT) >= _MAX_LAYOUTS:
            _BY_LAYOUT.clear()
        if not names.has_read_cells:
            _BY_LAYOUT[layout] = resolution
    return replace(resolution, sources=dict(resolution.sources), left_out=dict(resolution.left_out))


def _layout(table: Table) -> tuple[object, ...]:
    """Return all that a resolution may depend on, but for the rows."""
    units = [getattr(column, "unit", None) for column in table.itercols()]
    kinds = ((getattr(c, "dtype", None), c.shape[1:]) for c in table.itercols())
    spelled = ((type(unit), str(unit)) for unit in units)
    return *table.colnames, *kinds, *spelled, bool(find_meta(table, Key.DEREDDENED))


def _resolve(names: Names, inputs: Sequence[Input], columns: Mapping[str, str]) -> Resolution:
    table = names.table
    mapped, companions = _user_mapping(table, inputs, columns)
    matched, stand_in = _match_inputs(names, inputs, mapped)
    combined, own, place = match_combined(names, inputs, mapped)
    matched, stand_in = matched | combined, stand_in if place is None else place
    read_as = tuple(own.get(index, item) for index, item in enumerate(inputs))
    resolution = Resolution(dust := Dust.of(table, companions, names), read_as)
    apertures = [index for index, item in enumerate(inputs) if item.family == APERTURE]
    if stand_in is not None:
        resolution.constants = dict.fromkeys(apertures, float(stand_in))

    for index, column in sorted(matched.items()):
        source = _with_companions(names, read_as[index], column, companions, dust)
        main = next(n for n in sorted(matched) if _same_band(inputs[n], inputs[index]))
        if inputs[index].needs_error and not (source.error or source.conversion.is_flux):
            resolution.left_out[column] = "no error column to tell upper limits apart"
        elif main != index and (
            reason := _reason_to_omit(read_as[main], matched[main], read_as[index], column, dust)
            or (stand_in == 2 and not apertures and "this model cannot take psf - Petrosian")
        ):
            resolution.left_out[column] = reason
        else:
            resolution.sources[index] = source

    for survey in {inputs[index].survey for index in resolution.sources} & {*SURVEY_FLAGS}:
        for flag in SURVEY_FLAGS[survey]:
            if marks := names.find([flag.name], check=flag.fits):
                resolution.survey_flags[marks] = flag
    _explain_unread(names, read_as, resolution)
    _check_survey(names, inputs, resolution)
    return resolution


def _same_band(one: Input, other: Input) -> bool:
    return one is other or (bool(one.band) and (one.survey, one.band) == (other.survey, other.band))


def _user_mapping(
    table: Table, inputs: Sequence[Input], columns: Mapping[str, str]
) -> tuple[dict[int, str], dict[str, str]]:
    """Return ``columns=`` as inputs by index, and as errors and extinction by lower-case name."""
    known, mapped, companions = [item.name for item in inputs], dict[int, str](), {}
    aliases = {
        pattern.format(item.band).lower(): item.name
        for item in inputs
        for source in _presets_of(item)[1:]
        for pattern in source.names
    }
    for name, column in columns.items():
        column = column_name(table, column)
        if key := find_name(known, name) or aliases.get(name.lower()):
            if column in mapped.values():
                raise ValueError(f"columns= gives {column!r} for two inputs. A column is one.")
            mapped[known.index(key)] = column
        elif name.lower() in _companion_names(inputs):
            companions[name.lower()] = column
        else:
            raise OtherSurveyError(
                f"columns= names {name!r}, but the model reads {list_names(known)}."
            )
    return mapped, companions


def _presets_of(item: Input) -> list[Preset]:
    """Return an input's own preset, if it has one, and then those that can give it."""
    return [preset, *source_presets(preset)] if (preset := preset_of(item)) else []


def _companion_names(inputs: Sequence[Input]) -> set[str]:
    names = {"ebv"}
    for item in inputs:
        for preset in _presets_of(item):
            patterns = (*preset.errors, *preset.weights, SDSS_EXTINCTION)
            names.update(pattern.format(item.band).lower() for pattern in patterns)
    return names


def _match_inputs(
    names: Names, inputs: Sequence[Input], mapped: dict[int, str]
) -> tuple[dict[int, str], int | None]:
    """Return each input's column, and the place among its stand-ins of the main family read."""
    if mapped and any(item.family == APERTURE for item in inputs):
        # This model knows every family, so a psf magnitude is read as one whatever its key.
        for preset in PRESETS:
            own = {(preset.survey, band, c) for band, c in _quietly(names, preset).items()}
            mapped = {
                n: c
                for n, c in mapped.items()
                if inputs[n].family == preset.family
                or (inputs[n].survey, inputs[n].band, c) not in own
            }
    families: dict[Preset | None, list[int]] = {}
    for index, item in enumerate(inputs):
        families.setdefault(preset_of(item), []).append(index)
    matched, stand_in = {}, None
    for family, indices in families.items():
        found: dict[str, str] = {}
        if family and family.sources:
            continue
        if family:
            given = {inputs[index].band: mapped[index] for index in indices if index in mapped}
            found = family_columns(names, family, given)
            # The family with the most bands, since a lone modelMag_r gives no colours.
            others = [p for p in stand_in_presets(family) if p not in families]
            choices = [found]
            if len(found) < len(family.filters) and not given:
                choices += [family_columns(names, other) for other in others]
            found = max(choices, key=len)
            if family.stand_ins and found:
                place = choices.index(found)
                stand_in = place and 1 + family.stand_ins.index(others[place - 1].family)
        for index in indices:
            item = inputs[index]
            if column := found.get(item.band) or _as_in_training(names, item, family):
                matched[index] = column
    taken = set(mapped.values())
    return {n: column for n, column in matched.items() if column not in taken} | mapped, stand_in


def _quietly(names: Names, preset: Preset) -> dict[str, str]:
    """Return `family_columns` of a preset that is not being read, so that ties are no error."""
    try:
        return family_columns(names, preset)
    except ValueError:
        return {}


def _as_in_training(names: Names, item: Input, preset: Preset | None) -> str | None:
    """Return the column with the name that it had in training, unless it is another survey's."""
    if not item.column or (preset and item.family == MORPHOLOGY):
        return None
    if item.kind == "extra":
        return find_name(names.table.colnames, item.column)
    if preset and _other_survey(names, preset):
        return None
    return names.find([item.column], check=are_magnitudes if item.column.lower() == "z" else None)


def _other_survey(names: Names, preset: Preset) -> str | None:
    """Return a column that shows names like a preset's to be another survey's."""
    signs = (
        excluding_band(names, preset, pattern, shared_columns(names, preset, pattern))
        for pattern in preset.shared
    )
    return names.find(preset.excluding_columns) or next(filter(None, signs), None)


def _with_companions(
    names: Names, item: Input, column: str, given: Mapping[str, str], dust: Dust
) -> InputColumns:
    """Find an input's unit, and its columns of errors, weights and extinction."""
    preset = preset_of(item)
    for other in stand_in_presets(preset) if preset else ():
        if column in (names.find([p], item.band) for p in other.names + other.fluxes):
            preset = other

    def companion(patterns: Sequence[str]) -> str | None:
        mapped = (given.get(pattern.format(item.band).lower()) for pattern in patterns)
        return next(filter(None, mapped), None) or names.find(patterns, item.band, beside=column)

    unit = get_column(names.table, column).unit or (preset and preset.assumed_unit(column))
    if preset and not unit and column in (names.find([p], item.band) for p in preset.fluxes):
        unit = "nanomaggy"
    reading = conversion(item, column, unit)
    if reading.is_flux and (offset := _vega_flux_offset(names, item, column)):
        reading = replace(reading, scale=reading.scale * 10 ** (-0.4 * offset))
    error = companion(
        (*(error_names(names, preset, item.band) if preset else ()), item.error_column)
    )
    weight = (
        companion(preset.weights) if preset and (reading.is_flux or not preset.fluxes) else None
    )
    flux_error = companion(preset.flux_errors) if preset and reading.is_flux else None
    return InputColumns(column, reading, error, weight, dust.terms(item, column), flux_error)


def _vega_flux_offset(names: Names, item: Input, column: str) -> float:
    """Return AB - Vega if a WISE flux is in Vega nanomaggies, as unWISE's and SDSS's are."""
    wise = next((p for p in PRESETS if p.survey == "WISE" and item.band in p.filters), None)
    if wise and (
        re.match(r"w\d_nanomaggies|fw\d", column, re.IGNORECASE) or names.find([f"d{column}"])
    ):
        return wise.filters[item.band].vega_offset
    return 0.0


def _reason_to_omit(main: Input, main_column: str, item: Input, column: str, dust: Dust) -> str:
    """Say why a magnitude's difference from its band's main one would mislead, if it would."""
    if is_corrected(main, main_column) and not is_corrected(item, column) and not dust.is_known:
        return f"{main_column} is corrected for extinction, and this cannot be"
    return ""


def _explain_unread(names: Names, inputs: Sequence[Input], resolution: Resolution) -> None:
    """Give a reason for every other column that looks like photometry."""
    table = names.table
    explained = {column_of(table, name) for name in (*resolution.elements, *resolution.left_out)}
    unread = [
        name
        for name in table.colnames
        if name not in explained and _looks_like_photometry(names, name)
    ]
    reasons: dict[str, str] = {}
    for preset in PRESETS if unread else ():
        reason = f"the model does not read {preset.survey} {preset.family}"
        if any(preset_of(item) is preset for item in inputs):
            reason = "the model does not read this band, or has it from another column"
        found = _quietly(names, preset)
        for pattern in preset.shared:
            shared = shared_columns(names, preset, pattern)
            if len(shared) > 1 and not shared.keys() <= found.keys():
                other = excluding_band(names, preset, pattern, shared)
                sign = f"beside {other}" if other else "without all its bands"
                unsure = f"may not be {preset.survey}'s {sign}; if it is, map it with columns="
                reasons |= dict.fromkeys(shared.values(), unsure)
        reasons |= {column_of(table, column): reason for column in found.values()}
    for name in unread:
        resolution.left_out[name] = reasons.get(name, "not one of the model's inputs by its name")


def _looks_like_photometry(names: Names, name: str) -> bool:
    word, column = name.strip().lower(), names.table[name]
    if _NOT_PHOTOMETRY.search(word):
        return False
    if is_photometric(getattr(column, "unit", None)):
        return True
    if not _PHOTOMETRY.search(word):
        return False
    return bool(re.search("mag|flux", word)) or names.passes(name, are_magnitudes)


def _check_survey(names: Names, inputs: Sequence[Input], resolution: Resolution) -> None:
    optical = [item for item in inputs if item.is_optical]
    if any(inputs[index].is_optical or not optical for index in resolution.sources):
        return
    wanted = optical or inputs
    survey = f"{wanted[0].survey} photometry" if wanted[0].survey else "the columns"
    notes = ""
    if z := names.find(["z"], check=are_redshifts):
        notes += f" Column {z!r} holds redshifts, not magnitudes."
    if (preset := preset_of(wanted[0])) and (other := _other_survey(names, preset)):
        notes += f" Column {other!r} suggests another survey's filters."
    raise OtherSurveyError(
        f"The model needs {survey} ({list_names([item.name for item in wanted], 10)}), but the "
        f"table has {list_names(names.table.colnames, 60)}.{notes} If those bands are there "
        f"under other names, map them with columns={{{wanted[0].name!r}: ...}} (--column). "
        "For another survey's filters, train a model: astrosheep.train or astrosheep train."
    )
