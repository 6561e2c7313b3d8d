"""Find each preset's columns in a table, and so each input's, by names and types alone."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from astropy.table import Table

from ..catalog._columns import column_name, find_name, get_column, list_names
from ._cells import is_text
from ._inputs import Input, named_input
from ._names import Names
from ._units import stated_kind
from .surveys import PRESETS, SURVEYS
from .surveys._types import Candidate, Preset, Substitute


class Match(NamedTuple):
    """The columns that have one of an input's names."""

    columns: Sequence[str]
    name: str
    preset: Preset | None
    candidate: Candidate


Bands = dict[str, Match]


class UnknownKeyError(ValueError):
    """A key of ``columns=`` is none of a model's inputs."""


@dataclass
class Matches:
    """What a table has of one model's inputs.

    Attributes
    ----------
    found : dict
        The match of each input that the table has, by the input's index.
    substitute : Substitute or None
        The family that gave the main magnitudes, if several could have.
    given : dict
        The user's own columns of errors and extinction, by their usual names in lower case.
    is_mapped : set
        The inputs whose columns the user named.
    """

    found: dict[int, Match] = field(default_factory=dict)
    substitute: Substitute | None = None
    given: dict[str, str] = field(default_factory=dict)
    is_mapped: set[int] = field(default_factory=set)


class Matcher:
    """Recognises the presets in a table once, for any number of models."""

    def __init__(self, table: Table) -> None:
        self.names = names = Names(table)
        index = _presets_by_name()
        possible = {preset for name in names.lower_case for preset in index.get(name, ())}
        recognised = {p: find_bands(names, p) for p in PRESETS if p in possible}
        self.recognised = {preset: bands for preset, bands in recognised.items() if bands}

    def match(self, inputs: Sequence[Input], columns: Mapping[str, str] | None = None) -> Matches:
        """Return what the table has of a model's inputs, given the user's own ``columns``."""
        families: dict[Preset | None, list[int]] = {}
        for index, item in enumerate(inputs):
            if not item.is_aperture and not item.is_error:
                families.setdefault(item.preset, []).append(index)
        mapped, given = self._mapping(inputs, columns) if columns else ({}, {})
        matches = Matches(given=given, is_mapped=set(mapped))
        pipelines: dict[str, str] = {}
        for preset, indices in families.items():
            bands: Bands = {}
            if preset:
                first, own = inputs[indices[0]], {inputs[n].band: n for n in indices}
                options = [Substitute(preset)] if preset.candidates else []
                options += [s for s in preset.substitutes if s.preset not in families]
                chosen = {band: mapped[n] for band, n in own.items() if n in mapped}
                if first.is_optical and not chosen and (survey := pipelines.get(preset.survey)):
                    # Against another pipeline's total magnitude, a psf magnitude is no shape.
                    options = [option for option in options if option.preset.survey == survey]
                option, bands = self._best(preset, options, list(own), chosen)
                if option and first.is_optical and preset.survey not in pipelines:
                    pipelines[preset.survey] = option.preset.survey
                    if len(options) > 1 and not matches.substitute:
                        matches.substitute = option
            for index in indices:
                item = inputs[index]
                if match := mapped.get(index) or bands.get(item.band) or self._as_trained(item):
                    matches.found[index] = match
        taken = {match.columns[0] for match in mapped.values()}
        matches.found = {
            index: match
            for index, match in sorted(matches.found.items())
            if index in mapped or not taken.issuperset(match.columns)
        }
        return matches

    def _best(
        self, preset: Preset, options: Sequence[Substitute], wanted: Sequence[str], mapped: Bands
    ) -> tuple[Substitute | None, Bands]:
        """Return the one of a family and its substitutes that is read, and its bands."""
        best: tuple[Substitute | None, Bands] = None, {}
        best_rank = False, 0
        for option in options:
            found = self.recognised.get(option.preset, {})
            if mapped:
                is_users = next(iter(mapped.values())).preset is option.preset
                found = find_bands(self.names, option.preset, mapped) if is_users else {}
            found = {band: found[band] for band in wanted if band in found}
            is_sure = bool(found) and not any(m.candidate.confirmed_by for m in found.values())
            if (rank := (is_sure, min(len(found), preset.enough_bands))) > best_rank:
                best, best_rank = (option, found), rank
        return best

    def _as_trained(self, item: Input) -> Match | None:
        """Return the column that has the name that it had in training, unless it is another's."""
        preset = item.preset
        if not item.column or (preset and (preset.shapes or not preset.candidates)):
            return None
        if item.kind == "extra":
            column = find_name(self.names.table.colnames, item.column)
            columns = [column] if column else []
        else:
            columns = self.names.spelled(item.column)
        if not columns or (preset and self._is_other_surveys(columns[0], preset)):
            return None
        candidate = preset and _candidate_of(self.names, preset, item.band, columns[0])
        return Match(columns, item.column, preset, candidate or Candidate(item.column))

    def _is_other_surveys(self, column: str, preset: Preset) -> bool:
        return any(
            column in match.columns
            for other, bands in self.recognised.items()
            if other.survey != preset.survey
            for match in bands.values()
        )

    def _mapping(
        self, inputs: Sequence[Input], columns: Mapping[str, str]
    ) -> tuple[dict[int, Match], dict[str, str]]:
        """Return ``columns=`` as inputs by index, and as errors and extinction by name."""
        keys: dict[str, tuple[int, Preset | None]] = {}
        for index, item in reversed(list(enumerate(inputs))):
            for source in reversed(sources(item)):
                keys |= {
                    c.name.format(item.band).lower(): (index, source) for c in source.candidates
                }
        for index, item in enumerate(inputs):
            keys[item.name.lower()] = index, next(iter(sources(item)), None)
        mapped, given, companions = dict[int, Match](), {}, _companion_names(inputs)
        for key, name in columns.items():
            column = column_name(self.names.table, name)
            index, source = keys.get(key.lower(), (None, None))
            if key.lower() in companions:
                given[key.lower()] = column
            elif index is None or inputs[index].is_error:
                known = list_names(item.name for item in inputs if not item.is_error)
                raise UnknownKeyError(f"columns= names {key!r}, but the model reads {known}.")
            elif any(match.columns == [column] for match in mapped.values()):
                raise ValueError(f"columns= gives {column!r} for two inputs. A column is one.")
            elif not self._is_read_by_own_name(inputs, inputs[index], column):
                mapped[index] = self._users_match(inputs[index], source, column)
        return mapped, given

    def _is_read_by_own_name(self, inputs: Sequence[Input], item: Input, column: str) -> bool:
        """Whether a model that knows every family reads a column as another than the user says."""
        others = (
            i for i in inputs if i is not item and (i.survey, i.band) == (item.survey, item.band)
        )
        return any(i.is_aperture for i in inputs) and any(
            other.preset
            and other.preset is not item.preset
            and _candidate_of(self.names, other.preset, item.band, column)
            for other in others
        )

    def _users_match(self, item: Input, by_key: Preset | None, column: str) -> Match:
        """Return the family as which a user's column is read: by its name, its type or its key."""
        for source in sources(item):
            candidate = _candidate_of(self.names, source, item.band, column)
            if candidate and not candidate.least_bands:
                return Match([column], column, source, candidate)
        cells = get_column(self.names.table, column)
        fitting = [
            source
            for source in ([by_key, *sources(item)] if by_key else [])
            if source.kind == stated_kind(column, self.names.unit(column))
            or (source.shapes and source.candidates[0].is_text == is_text(cells))
        ]
        is_corrected = "dered" in column.lower() or "corrected" in column.lower()
        candidate = Candidate(column, is_corrected=is_corrected)
        return Match([column], column, fitting[0] if fitting else by_key, candidate)


def find_bands(names: Names, preset: Preset, mapped: Bands | None = None) -> Bands:
    """Return the bands of a preset that a table has. The user's own also complete a generic set."""
    found = dict(mapped or {})
    for candidate in sorted(preset.candidates, key=lambda candidate: not candidate.is_corrected):
        bands = candidate_bands(names, preset, candidate)
        if not bands or not _has_enough(preset, candidate, bands.keys() | (mapped or {}).keys()):
            continue
        for band, match in bands.items():
            if not is_allowed(names, candidate, band):
                continue
            if band not in found:
                found[band] = match
            elif preset.shapes and not mapped:  # Each row takes the first verdict that it has.
                found[band] = match._replace(columns=[*found[band].columns, *match.columns])
    return {band: found[band] for band in preset.filters if band in found}


def candidate_bands(names: Names, preset: Preset, candidate: Candidate) -> Bands:
    """Return the bands that have a candidate's name, whatever else the table has."""
    bands: Bands = {}
    for band, name in _spellings(preset, candidate.name):
        if band not in bands and (columns := names.spelled(name)):
            if candidate.is_text:
                columns = [column for column in columns if is_text(names.table[column])]
            if columns:
                bands[band] = Match(columns, name, preset, candidate)
    return bands


def is_allowed(names: Names, candidate: Candidate, band: str) -> bool:
    """Whether a table has a column that a candidate requires, and none that it forbids."""
    if candidate.forbids and names.present(name.format(band) for name in candidate.forbids):
        return False
    return not candidate.requires or bool(names.present(n.format(band) for n in candidate.requires))


def sources(item: Input) -> list[Preset]:
    """Return the presets whose columns can give an input, best first."""
    if not (preset := item.preset):
        return []
    return [p for p in (preset, *(s.preset for s in preset.substitutes)) if p.candidates]


def as_surveyed(item: Input, match: Match) -> Input:
    """Return the input as the survey that gave it defines it, if that is not the input's own."""
    source = match.preset
    if source and source is not item.preset and not (item.preset and item.preset.candidates):
        return (
            named_input(source.survey, source.family, item.band)
            if item.band in source.filters
            else item
        )
    return item


def error_names(preset: Preset, band: str) -> list[str]:
    """Return every name of a band's errors in magnitudes."""
    patterns = (*preset.errors, *(f"e_{candidate.name}" for candidate in preset.candidates))
    return preset.spellings(patterns, band)


def _has_enough(preset: Preset, candidate: Candidate, bands: set[str]) -> bool:
    if not candidate.least_bands:
        return True
    optical = {b for b in preset.filters if named_input(preset.survey, preset.family, b).is_optical}
    return len(bands & (optical or bands)) >= candidate.least_bands


def _candidate_of(names: Names, preset: Preset, band: str, column: str) -> Candidate | None:
    """Return the candidate whose name a column has, and best one that the table allows."""
    fitting = [
        candidate
        for candidate in preset.candidates
        if (match := candidate_bands(names, preset, candidate).get(band))
        and column in match.columns
    ]
    return max(fitting, key=lambda candidate: is_allowed(names, candidate, band), default=None)


def _companion_names(inputs: Sequence[Input]) -> set[str]:
    """Return the keys of ``columns=`` that are no inputs, in lower case."""
    names = ["ebv"]
    for item in inputs:
        for source in sources(item):
            dust = (column.name for column in SURVEYS[source.survey].extinction if not column.minus)
            patterns = (*source.flux_errors, *source.weights, *source.signal_to_noise, *dust)
            names += [*error_names(source, item.band), *(p.format(item.band) for p in patterns)]
    return {name.lower() for name in names}


@functools.cache
def _spellings(preset: Preset, name: str) -> list[tuple[str, str]]:
    return [
        (band, spelled) for band in preset.filters for spelled in preset.spellings([name], band)
    ]


@functools.cache
def _presets_by_name() -> dict[str, list[Preset]]:
    """Return the presets that have each lower-case name, so that no others need be tried."""
    index: dict[str, list[Preset]] = {}
    for preset in PRESETS:
        for candidate in preset.candidates:
            for _, name in _spellings(preset, candidate.name):
                index.setdefault(name.lower(), []).append(preset)
    return index
