"""The recipes at a tiny size, and the physics that they rest on."""

import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("speclite")
pytest.importorskip("kcorrect")

import astrosheep
from astrosheep._models.model import PRETRAINED
from astrosheep._schema.classes import GALAXY, QSO, STAR
from recipes.camera import FOLDER, Camera
from recipes.field_rows import field_rows
from recipes.libraries import SKY, flux_of
from recipes.sky import KIND_CLASSES, Sky
from recipes.spectra import transferred
from recipes.tables import Tables

SDSS, DECAM = (SKY["systems"][name]["filters"] for name in ("sdss", "decam"))


def moved(code, redshift, magnitudes, wanted):
    """The mean magnitudes of one SDSS source through other filters."""
    fluxes = np.tile(flux_of(np.array(magnitudes, float))[:, None], 200)
    rng, z = np.random.default_rng(0), np.full(200, redshift)
    found = transferred(code, z, fluxes, 0.01 + 0.01 * fluxes, SDSS, wanted, rng)[0]
    return 22.5 - 2.5 * np.log10(found.mean(axis=1))


@pytest.mark.parametrize(("code", "redshift"), [(GALAXY, 0.3), (QSO, 2.0), (STAR, 0)])
def test_the_filters_that_measured_a_source_get_its_magnitudes_back(code, redshift):
    magnitudes = [20.5, 19.4, 18.6, 18.3, 18.1]
    assert moved(code, redshift, magnitudes, SDSS) == pytest.approx(magnitudes, abs=0.01)


def test_a_lyman_break_moves_as_no_colour_term_would_move_it():
    """DECam's i starts redder than SDSS's, so it misses less of a quasar at z = 5.3."""
    magnitudes = [26, 25, 21.6, 19.8, 19.5]
    quasar, star = (moved(*kind, magnitudes, DECAM) for kind in [(QSO, 5.3), (STAR, 0)])
    assert quasar[2] < magnitudes[3] - 0.1
    assert quasar[1] > star[1] + 0.1


@pytest.mark.parametrize("name", PRETRAINED)
def test_each_shipped_model_reads_what_its_camera_says(name):
    inputs = Camera.read(FOLDER / f"{name}.toml").inputs
    shipped = astrosheep.Model.pretrained(name).inputs
    assert [replace(item, column="") for item in shipped] == [replace(i, column="") for i in inputs]


def test_no_test_table_can_be_opened_and_held_out_rows_are_apart(shared):
    tables = Tables(shared)
    with pytest.raises(FileNotFoundError):
        tables.table("sdss_wise_test")
    ids = [set(one.table("sdss_wise")["objID"]) for one in (tables, replace(tables, held_out=True))]
    assert not ids[0] & ids[1]


def test_the_rows_stand_for_a_sky_with_smooth_counts(shared):
    rng, camera = np.random.default_rng(0), Camera.read(FOLDER / "sdss.toml")
    rows = field_rows(Sky(Tables(shared, most_rows=3000), SDSS, rng), camera, 150_000, rng)
    rows = rows.take(abs(rows.magnitudes - 20) < 0.5)
    counts = np.bincount(KIND_CLASSES[rows.kinds], 1 / np.choose(rows.kinds, rows.boosts))
    assert counts / counts[STAR] == pytest.approx([1950 / 750, 40 / 750, 1], rel=0.15)
    # zCOSMOS has twice as many galaxies at z = 0.35 as on either side.
    n_z = np.histogram(rows.redshifts[rows.kinds == 0], np.arange(0.24, 0.45, 0.04))[0]
    assert n_z.max() < 1.35 * n_z.min()


@pytest.mark.parametrize(
    ("name", "options"), [("sdss", []), ("skymapper", []), ("decam", ["--no-real-rows"])]
)
def test_the_command_makes_a_model_that_classifies(shared, tmp_path, monkeypatch, name, options):
    monkeypatch.setattr("astrosheep._models.joint.logits.STEPS", 30)
    path, tiny = tmp_path / "model.sheep", ["--effort", "0.008", "--most-rows", "600"]
    monkeypatch.setattr(sys, "argv", ["", "make", name, str(shared), str(path), *tiny, *options])
    runpy.run_module("recipes", run_name="__main__")
    model = astrosheep.Model.read(path)
    assert model.populations == (
        ("field",) if options else astrosheep.Model.pretrained(name).populations
    )
    rows = astrosheep.read(FOLDER.parents[1] / "tests" / "models" / "pinned" / f"{name}.parquet")
    result = astrosheep.classify(rows, model, population="field")
    assert np.mean(result["class_pred"] == rows["field_class_pred"]) > 0.5
