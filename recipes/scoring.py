"""Put a finished model's scores on its card. Nothing is fitted to the test tables."""

from dataclasses import replace
from pathlib import Path

from astrosheep._models.held_out import held_out_scores, predict_all, score_rows
from astrosheep._models.model import Model
from astrosheep._train.samples import read_sample
from astrosheep.catalog import read

_TEST_TABLES = {"sdss": "sdss_ugriz_test", "decam": "desi_legacy_test"}


def with_test_scores(model: Model, folder: Path) -> Model:
    """Return a model with its scores on spectroscopic targets, if its survey has any."""
    if not (name := _TEST_TABLES.get(model.training["name"])):
        return model
    sample = read_sample([read(folder / "data" / f"{name}.fits")], model.inputs)
    report = held_out_scores(sample, predict_all(model.estimator, sample.values))
    scores = score_rows(report)
    return replace(model, training=model.training | {"scores": scores, "scored_on": name})
