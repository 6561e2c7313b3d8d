"""A few sentences for a paper, from what a result records of how it was made."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._keys import Key
from .._schema.classes import CLASSES
from .._schema.population import FIELD
from .._schema.provenance import Provenance
from .._schema.result import Result
from .._schema.terms import ASTROMETRY, DUST, POSITION
from ..catalog._catalogue import Catalogue, Source
from ..photometry._inputs import MORPHOLOGY, Input, family_indices
from ..photometry._plan import ColumnPlan
from .band_names import band_label, column_pattern
from .given_class import RedshiftRange

REFERENCES = {
    "Cunha & Humphrey 2022": "A&A 666, A87",
    "Gaia Collaboration 2016": "A&A 595, A1",
    "Hopkins, Richards & Hernquist 2007": "ApJ 654, 731",
    "Juric et al. 2008": "ApJ 673, 864",
    "Khramtsov et al. 2021": "arXiv:2103.09257",
    "Saerens et al. 2002": "Neural Computation 14, 21",
    "Schlegel, Finkbeiner & Davis 1998": "ApJ 500, 525",
}
_METHODS = {
    "joint": "a neural network",
    "sheep": "an ensemble of boosted trees by the SHEEP method (Cunha & Humphrey 2022)",
    "vexas": "an ensemble of classifiers by the VEXAS DR2 method (Khramtsov et al. 2021)",
}
_PLURAL = dict(zip(CLASSES, ("galaxies", "quasars", "stars"), strict=True))
_QUASAR_COUNTS = "Hopkins, Richards & Hernquist 2007"


class Methods(NamedTuple):
    """A paragraph, and the references that it cites."""

    paragraph: str
    references: list[str]

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.paragraph, "\n".join(self.references)]))


def methods_paragraph(result: Source, *, prefix: str = "") -> str:
    """Return a few sentences for a paper on how a result or a sample was made, with references.

    They come from the metadata alone, so add any cuts that you made yourself.

    Parameters
    ----------
    result : `~astropy.table.Table`, DataFrame or path
        From `classify` or `select`.
    prefix : str
        The one given to `classify`.

    Returns
    -------
    str

    Raises
    ------
    ValueError
        If the table has no record of its classification, as in a CSV file.
    """
    return str(methods_of(Result(Catalogue(result).head, prefix)))


def methods_of(view: Result) -> Methods:
    """Return the paragraph for a result's first rows."""
    made = view.provenance
    if not made.model:
        raise ValueError(
            "The table has no record of how it was classified. Give its prefix if it has one. "
            "CSV files lose the record, and FITS, Parquet, VOTable and ECSV keep it."
        )
    classifies = not _has_only_redshifts(view)
    plan = ColumnPlan.from_json(made.column_plan) if made.column_plan else None
    sentences = [_model(made, classifies), _inputs(made, plan), *_corrections(view, made, plan)]
    if classifies:
        sentences += [*_prior(made), *_terms(made), *_selection(view)]
    if view.recorded(Key.SIMULATED):
        sentences.append("The data are simulated.")
    paragraph = " ".join(filter(None, sentences))
    return Methods(
        paragraph, [f"{n}, {where}" for n, where in REFERENCES.items() if n in paragraph]
    )


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _has_only_redshifts(view: Result) -> bool:
    if not (view.has("p_galaxy") and view.has("z_phot")):
        return False
    return bool(
        np.isnan(view.floats("p_galaxy")).all() and np.isfinite(view.floats("z_phot")).any()
    )


def _model(made: Provenance, classifies: bool) -> str:
    done = "Galaxy, quasar and star probabilities" if classifies else "Photometric redshifts"
    if classifies and "z_phot" in made.columns:
        done += " and photometric redshifts"
    whose = f'its pretrained "{made.model_name}" model' if made.model_name else "a custom model"
    method = f", which is {_METHODS[made.method]}" if made.method in _METHODS else ""
    program = f"astrosheep {made.version}".strip()
    return f"{done} were computed with {program}, using {whose} (checksum {made.model}){method}."


def _inputs(made: Provenance, plan: ColumnPlan | None) -> str:
    if not plan:
        return f"It read the columns {_listed([*made.inputs.values()])}." if made.inputs else ""
    surveys: dict[str, list[list[Input]]] = {}
    shapes, others = [], []
    for family in ([plan.inputs[n] for n in found] for found in family_indices(plan.inputs)):
        if family[0].family == MORPHOLOGY:
            shapes.append(f"the morphology ({family[0].column})")
        elif family[0].wavelength:
            surveys.setdefault(family[0].survey, []).append(family)
        elif not family[0].is_error:
            others += [item.column for item in family]
    parts = [_photometry(survey, families) for survey, families in surveys.items()] + shapes
    if any(name.endswith("_error") for name in made.inputs.keys() - {*others}):
        parts.append("the photometric errors")
    if others:
        parts.append(f"the column{'s' * (len(others) > 1)} {', '.join(others)}")
    return f"It read {_listed(parts)}."


def _photometry(survey: str, families: list[list[Input]]) -> str:
    items = sorted((item for family in families for item in family), key=lambda i: i.wavelength)
    bands = list(dict.fromkeys(map(band_label, items)))
    joint = "" if all(len(band) == 1 for band in bands) else "/"
    columns = ", ".join(column_pattern([item.column for item in family]) for family in families)
    return f"{survey} {joint.join(bands)} photometry ({columns})"


def _corrections(view: Result, made: Provenance, plan: ColumnPlan | None) -> Iterator[str]:
    optical = [band for n, band in plan.bands.items() if plan.inputs[n].is_optical] if plan else []
    sources = [f"the table's own {column_pattern(made.extinction)}"] if made.extinction else []
    if made.sky and DUST in made.sky.used:
        sources.append("a low-resolution dust map (Schlegel, Finkbeiner & Davis 1998)")
    if not any(band.extinction for band in optical) if optical else view.recorded(Key.DEREDDENED):
        rest = f", and the rest was corrected with {_listed(sources)}" if sources else ""
        which = "optical photometry" if optical else "photometry"
        yield f"The {which} had already been corrected for Galactic extinction{rest}."
    elif sources:
        yield f"Galactic extinction was corrected with {_listed(sources)}."
    else:
        yield "It applied no correction for Galactic extinction."
    if view.recorded(Key.IMPUTED_ROWS):
        yield "Some of the table's magnitudes are imputed."


def _prior(made: Provenance) -> Iterator[str]:
    if not (population := made.population):
        return
    kind = "a photometric field" if population.name == FIELD else "a spectroscopic sample"
    shares = _listed(
        [f"{100 * s:.3g}% {n}" for n, s in zip(_PLURAL.values(), population.shares, strict=True)]
    )
    priors = {
        "equal": "equal prior odds for the classes at every magnitude",
        "given": f"an assumed class mix of {shares}",
        "estimated": "a class mix fitted to it by expectation-maximisation (Saerens et al. 2002)",
    }
    own = "the model's own class mix as the prior"
    if made.model_name and population.name == FIELD:
        own = f"the model's number counts as the prior (for quasars, those of {_QUASAR_COUNTS})"
    yield f"The table was treated as {kind}, with {priors.get(population.origin, own)}."
    if population.quasar_odds:
        yield f"Quasar probabilities were scaled down to the expected counts ({_QUASAR_COUNTS})."
    if not population.trusted:
        yield "The table is unlike the training set, so the probabilities may be wrong."


def _terms(made: Provenance) -> Iterator[str]:
    used = made.sky.used if made.sky else ()
    if POSITION in used:
        yield (
            "The odds of a star were adjusted for each source's Galactic position with a model of "
            "the disc and halo (Juric et al. 2008)."
        )
    if ASTROMETRY in used:
        yield (
            "Where a source had Gaia astrometry (Gaia Collaboration 2016), its likelihood for "
            "stars and for extragalactic sources was included."
        )


def _selection(view: Result) -> Iterator[str]:
    if not (name := view.recorded(Key.SELECTED)):
        return
    what = {"QSO": "quasar"}.get(name, str(name).lower())
    if limits := view.recorded(Key.SELECTED_REDSHIFTS):
        what += f" at {RedshiftRange.of(str(limits))}"
    flagged = "" if view.recorded(Key.FLAGGED_ROWS) is None else "no warning flag and "
    cut = f"a probability of at least {float(view.recorded(Key.CUT) or 0):.4g}"
    yield f"We selected sources with {flagged}{cut} of being a {what}."
    expected = [
        f"a {word} of {100 * float(share):.3g}%"
        for word, key in (("purity", Key.PURITY), ("completeness", Key.COMPLETENESS))
        if (share := view.recorded(key)) is not None
    ]
    if expected:
        yield f"Among the sources considered, the probabilities imply {_listed(expected)}."
