"""Messages about a table's columns: why some are not read, and which would help."""

import re
from collections.abc import Collection, Mapping, Sequence

from ..catalog._columns import column_of, list_names
from ._checks import OtherSurveyError
from ._inputs import MORPHOLOGY, Input, band_indices, reference_index, survey_inputs
from ._matching import Match, Matcher, candidate_bands, sources
from ._names import Names, are_not_magnitudes, by_values
from ._units import is_stated, stated_kind
from .surveys._types import Preset

_PHOTOMETRY = re.compile(
    r"(?<!i)mag|^imag$|flux|mpro|nmgy|^dered_|(psf|petro|auto|aper|kron|ap\d|_vista)$|^[jhk]s?_m(_|$)"
    r"|^([ugrizyjhkbv]|ks|f?w[1-4]|[fn]uv)(_\w+)?$"
)
_NOT_PHOTOMETRY = re.compile(
    r"err|sig|ivar|unc|snr|flag|^e_|^dflux|_imputed$|extinc|ebv|b[-_]v|^a_|^z_(phot|pdf|spec)"
)
_TRAIN = "train a model: astrosheep.train (astrosheep train), or astrosheep train-from-spectra"


def unread_columns(
    matcher: Matcher, inputs: Sequence[Input], read: Collection[str]
) -> dict[str, str]:
    """Return the reason for each column that looks like photometry and is not ``read``."""
    names = matcher.names
    unread = [n for n in names.table.columns if n not in read and _looks_like_photometry(names, n)]
    if not unread:
        return {}
    reasons, own = dict[str, str](), {source for item in inputs for source in sources(item)}
    for source in own:
        doubts = _doubts(names, source).items()
        reasons |= {column: f"{doubt}; if it is, map it with columns=" for column, doubt in doubts}
    for column, (_, _, preset, _) in matcher.owners.items():
        reason = "the model does not use this band, or reads it from another column"
        if preset and all(item.preset is not preset for item in inputs):
            reason = f"the model does not read {preset.survey} {preset.family}"
        reasons[column_of(names.table, column)] = reason
    return {
        name: reasons.get(name, "its name matches none of the model's inputs") for name in unread
    }


def _doubts(names: Names, preset: Preset) -> dict[str, str]:
    """Return why generic names that a preset also uses may not be its own."""
    doubts: dict[str, str] = {}
    for candidate in preset.candidates:
        bands = candidate_bands(names, preset, candidate) if candidate.least_bands else {}
        if len(bands) > 1 and not candidate.requires:
            other = names.present(candidate.forbids)
            sign = f"the table has {other}" if other else "some of its bands are absent"
            reason = f"may not be from {preset.survey}, since {sign}"
            if other or len(bands) < candidate.least_bands:
                doubts |= {column: reason for m in bands.values() for column in m.columns}
    return doubts


@by_values
def _looks_like_photometry(names: Names, name: str) -> bool:
    word, unit = name.strip().lower(), getattr(names.table.columns[name], "unit", None)
    if _NOT_PHOTOMETRY.search(word):
        return False
    if is_stated(unit) and stated_kind(name, unit):
        return True
    if not _PHOTOMETRY.search(word):
        return False
    if stated_kind(name, None):
        return True
    return bool(len(values := names.values(name))) and not are_not_magnitudes(values)


def refusal(matcher: Matcher, models: Mapping[str, Sequence[Input]]) -> OtherSurveyError:
    """Return the error for a table that none of some models can read. A user's has no name."""
    wanted = [[item for item in inputs if item.is_optical] or inputs for inputs in models.values()]
    presets = [source for items in wanted for source in sources(items[0])]
    surveys = _either(list(dict.fromkeys(preset.survey for preset in presets)))
    columns = f"The table has {list_names(matcher.names.table.colnames, 60)}."
    keys = f"columns= (--column), by keys such as {_either([repr(i[0].name) for i in wanted])}"
    needs, instead = f"The pretrained models read {surveys}.", "For this photometry,"
    if "" in models:
        what = f"{surveys} photometry" if surveys else "the columns"
        needs = f"The model needs {what} ({list_names([item.name for item in wanted[0]], 10)})."
        instead = "Leave out model= (--model) to try the pretrained models, or"
    if not surveys:
        return OtherSurveyError(
            f"{needs} {columns} If it has them under other names, map them with {keys}."
        )
    if optical := _described(matcher, presets, is_optical=True):
        return OtherSurveyError(f"The table has {optical}. {needs} {instead} {_TRAIN}.")
    only = f", only {others}" if (others := _described(matcher, presets, is_optical=False)) else ""
    doubts = {c: doubt for preset in presets for c, doubt in _doubts(matcher.names, preset).items()}
    note = f" {list_names(doubts)} {next(iter(doubts.values()))}." if doubts else ""
    return OtherSurveyError(
        f"No survey's optical bands were recognised{only}. {columns}{note} {needs} If the table "
        f"has the same filters under other names, map them with {keys}. If it has no optical "
        f"bands, add them by position with astrosheep query. For any other filters, {_TRAIN}."
    )


def _described(matcher: Matcher, readable: Sequence[Preset], *, is_optical: bool) -> str:
    """Name a table's optical photometry, or the rest, by family where its survey has a model."""
    seen: dict[str, list[str]] = {}
    for preset, bands in matcher.recognised.items():
        inputs = survey_inputs(preset.survey, preset.family, list(bands))
        if preset.kind != "extra" and any(item.is_optical for item in inputs) == is_optical:
            has_model = is_optical and any(other.survey == preset.survey for other in readable)
            name = f"{preset.survey} {preset.family}" if has_model else preset.survey
            seen.setdefault(name, []).extend(match.columns[0] for match in bands.values())
    return " and ".join(f"{name} photometry ({list_names(c, 6)})" for name, c in seen.items())


def would_help(inputs: Sequence[Input], matches: Mapping[int, Match]) -> str:
    """Return a sentence on the absent columns that would help most, or nothing."""
    surveys = {match.preset.survey for match in matches.values() if match.preset}

    def names_of(indices: Sequence[int], *, anywhere: bool = False) -> list[str]:
        """Name inputs as the table's own survey does, or else as any that can be matched to it."""
        names = []
        for item in (inputs[index] for index in indices):
            known = [source for source in sources(item) if source.survey in surveys]
            known = [source for source in known if item.band in source.filters]
            known += sources(item)[-1:] if anywhere else []
            names += [(source.suggested or source.name).format(item.band) for source in known[:1]]
        return names

    bands = band_indices(inputs)
    optical = [band for band in bands if inputs[band[0]].is_optical]
    verdicts = [index for index, item in enumerate(inputs) if item.family == MORPHOLOGY]
    advice = []
    if not matches.keys() & {*verdicts} and all(len(matches.keys() & {*b}) < 2 for b in optical):
        reference = next((band for band in optical if band[0] == reference_index(inputs)), [])
        absent = [index for index in reference if index not in matches]
        if shapes := names_of(verdicts) + (names_of(absent)[:1] if absent != reference else []):
            cost = "stars and galaxies are separated by colour alone, and are often confused"
            advice.append(f"{_either(shapes)} (with no measure of shape, {cost})")
    lacking = [band[0] for band in optical if not matches.keys() & {*band}]
    is_short = lacking and (lacking[0] == optical[0][0] or len(optical) - len(lacking) < 3)
    if is_short and (names := names_of(lacking)):
        advice.append(f"{list_names(names)} (for all classes and redshifts)")
    infrared = [band[0] for band in bands if inputs[band[0]].is_mid_infrared]
    if not matches.keys() & {*infrared} and (names := names_of(infrared, anywhere=True)):
        advice.append(f"{' and '.join(names)} (to separate quasars from stars)")
    return f"These columns would help most: {'; '.join(advice)}." if advice else ""


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
