"""Check a model on rows that its training held out, and record a finished one's reports."""

from dataclasses import replace

import numpy as np

from astrosheep import Model, read
from astrosheep._models.field.counts import count_magnitudes
from astrosheep._models.held_out import held_out_scores, predict_all, score_rows
from astrosheep._models.importances import importance_reports
from astrosheep._schema.population import FIELD
from astrosheep.photometry._plan import ColumnPlan

from .camera import Camera
from .field import as_labelled
from .field_rows import field_rows
from .libraries import SKY, Library
from .scoring import field_scores, labelled_scores, peaks, show
from .sky import Sky
from .tables import Tables, as_sample
from .targets import target_rows

_IMPORTANCE_ROWS = 40_000


def check(model: Model, camera: Camera, tables: Tables) -> None:
    """Print the scores on a camera's real fields, and on the held-out rows of its libraries.

    The fields are too small to spare rows, so training saw most of theirs, though with no labels.
    """
    for release in camera.releases:
        for field in release.fields:
            table = read(tables.path(field.table))
            values = ColumnPlan.match(table, model.inputs).read(table)
            i = np.asarray(count_magnitudes(model.inputs, values))
            scores = field_scores(model, table, i, camera.faintest)
            show(field.table, scores | peaks(model, table[i < camera.faintest]))
    for library in map(Library.named, SKY["libraries"]):
        if library.columns and library.is_through([*camera.filters.values()]):
            table = replace(tables, held_out=True).table(library.name)
            for population in model.populations if "redshift" in table.colnames else ():
                scores = labelled_scores(model, table, population=population)
                show(f"{library.name} as {population}", scores)


def with_importances(model: Model, camera: Camera, tables: Tables) -> Model:
    """Return a model with what each network relies on, in rows drawn as its training's were."""
    rng = np.random.default_rng(0)
    sky = Sky(tables, [*camera.filters.values()], rng)
    for name, part in model.by_population.items():
        if name == FIELD:
            rows = field_rows(sky, camera, _IMPORTANCE_ROWS, rng)
            sample = as_labelled(rows.take(~rows.is_artefact), camera.inputs)
        else:
            sample = target_rows(tables, sky, camera, _IMPORTANCE_ROWS, rng)[0]
        reports = importance_reports(part.estimator, sample, 0, _IMPORTANCE_ROWS, by_input=True)
        part.estimator.reports = reports
    return replace(model)  # Whose checksum is made anew.


def with_test_scores(model: Model, camera: Camera, tables: Tables) -> Model:
    """Return a model with its scores on a test table of spectra, if its survey has one."""
    if not camera.test:
        return model
    sample = as_sample(read(tables.folder / "data" / f"{camera.test}.fits"), model.inputs, 0)
    scores = score_rows(held_out_scores(sample, predict_all(model.estimator, sample.values)))
    return replace(model, training=model.training | {"scores": scores, "scored_on": camera.test})
