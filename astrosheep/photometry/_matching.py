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

    def as_surveyed(self, item: Input) -> Input:
        """Return an input as the survey that gave it defines it, which may not be its own."""
        source, own = self.preset, item.preset
        if source and own and not own.candidates and item.band in source.filters:
            return named_input(source.survey, source.family, item.band)
        return item


Bands = dict[str, Match]


class UnknownKeyError(ValueError):
    """A key of ``columns=`` is none of a model's inputs."""


@dataclass
class Matches:
    """What a table has of one model's inputs, by their indices."""

    mapped: dict[int, Match]  #: Those whose columns the user named.
    found: dict[int, Match] = field(default_factory=dict)
    substitute: Substitute | None = None  #: What gave the main magnitudes, if several could.


class Matcher:
    """Recognises the presets in a table once, for any number of models.

    ``columns`` is the user's own column for any input, error or extinction.
    """

    def __init__(self, table: Table, columns: Mapping[str, str] | None = None) -> None:
        given = {key: column_name(table, name) for key, name in (columns or {}).items()}
        self._mapped = {key: c for key, c in given.items() if key.lower() not in _companions()}
        self.names = names = Names(table, {k: c for k, c in given.items() if k not in self._mapped})
        possible = {p for name in names.lower_case for p in _presets_by_name().get(name, ())}
        self.recognised = {
            p: bands for p in PRESETS if p in possible and (bands := _find_bands(names, p, {}))
        }
        matches = (match for bands in self.recognised.values() for match in bands.values())
        self.owners = {column: match for match in matches for column in match.columns}

    def match(self, inputs: Sequence[Input]) -> Matches:
        """Return what the table has of a model's inputs."""
        families: dict[Preset | None, dict[int, Input]] = {}
        for index, item in enumerate(inputs):
            if not (item.is_aperture or item.is_error):
                families.setdefault(item.preset, {})[index] = item
        matches, pipelines = Matches(self._mapping(inputs)), dict[str, str]()
        taken = {match.columns[0] for match in matches.mapped.values()}
        for preset, items in families.items():
            mapped = {items[n].band: match for n, match in matches.mapped.items() if n in items}
            first, bands = next(iter(items.values())), Bands()
            if preset:
                options = [Substitute(preset)] if preset.candidates else []
                options += [s for s in preset.substitutes if s.preset not in families]
                if first.is_optical and not mapped and (survey := pipelines.get(preset.survey)):
                    # Against another pipeline's total magnitude, a psf magnitude is no shape.
                    options = [option for option in options if option.preset.survey == survey]
                option, bands = self._best(options, preset.enough_bands, items, mapped)
                if option and first.is_optical and preset.survey not in pipelines:
                    pipelines[preset.survey] = option.preset.survey
                    matches.substitute = matches.substitute or (option if options[1:] else None)
            for index, item in items.items():
                match = bands.get(item.band) or self._as_trained(item)
                if match and not taken.issuperset(match.columns):
                    matches.found[index] = match
        matches.found = dict(sorted((matches.found | matches.mapped).items()))
        return matches

    def _best(
        self, options: Sequence[Substitute], enough: int, items: Mapping[int, Input], mapped: Bands
    ) -> tuple[Substitute | None, Bands]:
        """Return the one of a family and its substitutes that is read, and its bands."""
        best, best_bands, best_rank = None, Bands(), (False, 0)
        for option in options:
            found = self.recognised.get(option.preset, {})
            if mapped:
                is_users = next(iter(mapped.values())).preset is option.preset
                found = _find_bands(self.names, option.preset, mapped) if is_users else {}
            if found := {i.band: found[i.band] for i in items.values() if i.band in found}:
                is_sure = not any(match.candidate.confirmed_by for match in found.values())
                if (rank := (is_sure, min(len(found), enough))) > best_rank:
                    best, best_bands, best_rank = option, found, rank
        return best, best_bands

    def _as_trained(self, item: Input) -> Match | None:
        """Return the column with the name that it had in training, unless another survey's."""
        preset, name = item.preset, item.column
        if not name or (preset and (preset.shapes or not preset.candidates)):
            return None
        if item.kind == "extra":
            column = find_name(self.names.table.colnames, name)
            return Match([column], name, preset, Candidate(name)) if column else None
        if not (columns := self.names.columns_named(name)):
            return None
        owner = self.owners.get(columns[0])
        if preset and owner and owner.preset and owner.preset.survey != preset.survey:
            return None
        return Match(columns, name, preset, _candidate_named(preset, item.band, name))

    def _mapping(self, inputs: Sequence[Input]) -> dict[int, Match]:
        mapped: dict[int, Match] = {}
        knows_families = self._mapped and any(item.is_aperture for item in inputs)
        for key, column in self._mapped.items():
            index, by_key = _keyed_input(inputs, key)
            if list(self._mapped.values()).count(column) > 1:
                raise ValueError(f"columns= gives {column!r} for two inputs. Use it for only one.")
            item, owner = inputs[index], self.owners.get(column)
            if owner and owner.preset in sources(item) and not owner.candidate.least_bands:
                mapped[index] = owner._replace(columns=[column], name=column)
            elif not (knows_families and owner and _is_other_family(inputs, item, owner)):
                mapped[index] = self._users_match(item, by_key, column)
        return mapped

    def _users_match(self, item: Input, by_key: Preset | None, column: str) -> Match:
        """Return the family as which a column is read: by its unit, name or type, or by its key."""
        cells = get_column(self.names.table, column)
        fitting = (
            source
            for source in ([by_key, *sources(item)] if by_key else [])
            if source.kind == stated_kind(column, self.names.unit(column))
            or (source.shapes and source.candidates[0].is_text == is_text(cells))
        )
        is_corrected = "dered" in column.lower() or "corrected" in column.lower()
        candidate = Candidate(column, is_corrected=is_corrected)
        return Match([column], column, next(fitting, by_key), candidate)


def candidate_bands(names: Names, preset: Preset, candidate: Candidate) -> Bands:
    """Return the bands that have a candidate's name, whatever else the table has."""
    bands: Bands = {}
    for band, name in _band_names(preset, candidate.name):
        columns = names.columns_named(name)
        if candidate.is_text:
            columns = [column for column in columns if is_text(names.table[column])]
        if candidate.least_bands:
            sure = bool(candidate.requires)
            columns = [c for c in columns if names.may_be_of(c, preset.survey, unless_other=sure)]
        if columns and band in (candidate.bands or band):
            bands.setdefault(band, Match(columns, name, preset, candidate))
    return bands


def sources(item: Input) -> list[Preset]:
    """Return the presets whose columns can give an input, best first."""
    if not (preset := item.preset):
        return []
    return [p for p in (preset, *(s.preset for s in preset.substitutes)) if p.candidates]


def _find_bands(names: Names, preset: Preset, mapped: Bands) -> Bands:
    """Return the bands of a preset that a table has. The user's own also complete a generic set."""
    found = dict(mapped)
    for candidate in sorted(preset.candidates, key=lambda candidate: not candidate.is_corrected):
        bands = candidate_bands(names, preset, candidate)
        if candidate.least_bands and _count_main(preset, bands | mapped) < candidate.least_bands:
            continue
        for band, match in bands.items():
            if candidate.requires and not names.present(candidate.requires, band, match.columns[0]):
                continue
            if names.present(candidate.forbids, band, match.columns[0]):
                continue
            if band not in found:
                found[band] = match
            elif preset.shapes and not mapped:  # Each row takes the first verdict that it has.
                found[band] = match._replace(columns=[*found[band].columns, *match.columns])
    return {band: found[band] for band in preset.filters if band in found}


def _count_main(preset: Preset, bands: Bands) -> int:
    """Count the optical bands among some, or all of them if the preset has none."""
    optical = {b for b in preset.filters if named_input(preset.survey, preset.family, b).is_optical}
    return len(optical & bands.keys() if optical else bands)


def _keyed_input(inputs: Sequence[Input], key: str) -> tuple[int, Preset | None]:
    """Return the input that a key of ``columns=`` names, and the preset whose name it is."""
    keyed = {index: item for index, item in enumerate(inputs) if not item.is_error}
    for index, item in keyed.items():
        if key.lower() == item.name.lower():
            return index, next(iter(sources(item)), None)
    for index, item in keyed.items():
        for source in sources(item):
            if _candidate_named(source, item.band, key) in source.candidates:
                return index, source
    known = list_names(item.name for item in keyed.values())
    raise UnknownKeyError(f"columns= names {key!r}, but the model reads {known}.")


def _is_other_family(inputs: Sequence[Input], item: Input, owner: Match) -> bool:
    """Whether a column is another of the model's inputs in this band, as psf is to model."""
    others = (other for other in inputs if other.preset is owner.preset is not item.preset)
    return any((other.survey, other.band) == (item.survey, item.band) for other in others)


def _candidate_named(preset: Preset | None, band: str, name: str) -> Candidate:
    """Return the last, and so least demanding, of a preset's candidates that have a name."""
    for candidate in reversed(preset.candidates if preset else ()):
        if preset and name.lower() in map(str.lower, preset.names_in_band([candidate.name], band)):
            return candidate
    return Candidate(name)


@functools.cache
def _band_names(preset: Preset, name: str) -> list[tuple[str, str]]:
    return [(band, s) for band in preset.filters for s in preset.names_in_band([name], band)]


@functools.cache
def _presets_by_name() -> dict[str, list[Preset]]:
    """Return the presets that have each lower-case name, so that no others need be tried."""
    index: dict[str, list[Preset]] = {}
    for preset in PRESETS:
        for candidate in preset.candidates:
            for _, name in _band_names(preset, candidate.name):
                index.setdefault(name.lower(), []).append(preset)
    return index


@functools.cache
def _companions() -> set[str]:
    """Return the keys of ``columns=`` that are no inputs, in lower case."""
    names = {"ebv"}
    for p in PRESETS:
        dust = (column.name for column in SURVEYS[p.survey].extinction if not column.minus)
        for name in (*p.all_errors, *p.flux_errors, *p.weights, *p.signal_to_noise, *dust):
            names.update(written.lower() for _, written in _band_names(p, name))
    return names
