"""A user's model on a field: calibrated to one, held to the sky's count, or flagged."""

from dataclasses import replace

import numpy as np
import pytest

import astrosheep
from astrosheep import classify, simulate, train
from astrosheep._models.estimator import METHODS
from astrosheep._models.field import fitting
from astrosheep._models.field.counts import quasars_brighter_than
from astrosheep._schema.result import Result
from astrosheep.catalog._values import as_floats
from recipes.scoring import quasar_excess
from tests.helpers import assert_same_results, quick_train

OPTICAL = [f"modelMag_{band}" for band in "ugriz"]
TARGETS = simulate(900, seed=1)[*OPTICAL, "class", "redshift"]
FIELD, OTHER = (simulate(9000, population="field", seed=s)["ra", "dec", *OPTICAL] for s in (2, 3))


def excess(result):
    return quasar_excess(result, as_floats(result["modelMag_i"]), OTHER.meta["AS_AREA"], 22)


@pytest.fixture(scope="module")
def plain():
    return quick_train(TARGETS, "joint")


@pytest.mark.parametrize("method", METHODS)
def test_a_catalogue_calibrates_every_method(method, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_DRAWS", 24_000)
    monkeypatch.setattr("astrosheep._models.joint.logits.STEPS", 400)
    model = quick_train(TARGETS, method, catalogue=FIELD)
    model.write(tmp_path / "m.sheep")
    result = classify(OTHER[OPTICAL], tmp_path / "m.sheep")
    assert (model.populations, result.meta["AS_POP"]) == (("field", "targets"), "field")
    assert 0.5 < excess(result) < 1.7
    assert excess(classify(OTHER, model, population="targets", prior=model.prior)) > 3
    assert_same_results(classify(OTHER[OPTICAL][:7], model), result[:7])
    assert classify(simulate(500, seed=5), model).meta["AS_POP"] == "targets"


def test_a_model_of_targets_is_held_to_the_skys_count(plain):
    result = classify(OTHER, plain)
    assert (result.meta["AS_POP"], "AS_PODDS" in result.meta) == ("field", True)
    assert 0.5 < excess(result) < 1.7
    assert 7 not in result["warning_flag"]


def test_the_limit_is_kept_when_candidates_are_classified_again(plain):
    result = classify(OTHER, plain)
    best = result[np.argsort(np.ma.filled(result["p_qso"], 0))[-200:]]
    assert_same_results(classify(best, plain, overwrite=True), best, atol=1e-3)


def test_a_field_listed_at_eight_epochs_keeps_its_quasars(plain):
    epochs = classify(OTHER[np.tile(np.arange(len(OTHER)), 8)], plain)
    assert 0.5 < excess(epochs[: len(OTHER)]) < 1.7


def test_a_dense_download_of_spectra_has_no_limit(plain):
    spectra = simulate(len(OTHER), seed=8)
    spectra["ra"], spectra["dec"] = OTHER["ra"], OTHER["dec"]
    for table in spectra, spectra["ra", "dec", *OPTICAL]:
        result = classify(table, plain, ignore=["position"])
        assert_same_results(result, classify(table, plain, population="targets"))


@pytest.mark.parametrize("thinned", [False, True])
def test_with_no_area_a_field_is_flagged(plain, thinned):
    table = OTHER[OPTICAL]
    if thinned:  # As a random thousandth of a survey would lie.
        table["ra"], table["dec"] = (OTHER["ra"] - 140) * 30, OTHER["dec"] * 30
    result = classify(table, plain)
    assert set(result["warning_flag"]) <= {3, 7}
    with pytest.raises(ValueError, match="No purity"):
        astrosheep.select(result, "QSO", purity=0.5, include_flagged=True)
    assert not Result(result).provenance.population.trusted


@pytest.mark.parametrize("mix", [None, {"GALAXY": 0.05, "QSO": 0.9, "STAR": 0.05}])
def test_targets_of_any_mix_are_not_flagged(plain, mix):
    result = classify(simulate(2000, mix=mix, seed=7), plain)
    assert (result.meta["AS_POP"], result.meta["AS_PFROM"]) == ("targets", "model")
    without = simulate(2000, mix=mix, seed=7)["ra", "dec", *OPTICAL]
    assert_same_results(classify(without, plain, ignore=["position"]), result)
    assert np.mean(result["warning_flag"] == 0) > 0.95


def test_a_catalogue_needs_an_area():
    with pytest.raises(ValueError, match="area="):
        train(TARGETS, catalogue=FIELD[OPTICAL])
    with pytest.warns(UserWarning, match="not a whole field"):
        assert train(TARGETS, catalogue=FIELD, area=500, epochs=1).populations == ("targets",)


def test_distributions_follow_a_result_however_it_is_cut_or_saved(tmp_path):
    result, grid = classify(OTHER), np.linspace(0, 5, 51)
    rows = np.argsort(np.ma.filled(result["p_qso"], 0))[-150:]
    expected = astrosheep.redshift_pdf(OTHER, grid)["z_pdf"][rows]
    astrosheep.write(result[rows], tmp_path / "quasars.csv")
    for sample in (result[rows], tmp_path / "quasars.csv"):
        found = astrosheep.redshift_pdf(sample, grid)
        assert found.meta["AS_ZPOP"] == "field"
        np.testing.assert_allclose(found["z_pdf"], expected, rtol=0.01, atol=1e-3)


def test_a_csv_of_targets_keeps_its_population(tmp_path):
    astrosheep.write(classify(TARGETS, population="targets")[:5], tmp_path / "few.csv")
    assert astrosheep.redshift_pdf(tmp_path / "few.csv", [0, 1]).meta["AS_ZPOP"] == "targets"


def test_the_record_of_a_population_reads_back(plain):
    population = Result(result := classify(OTHER, plain)).provenance.population
    assert (population.name, len(population.quasar_odds)) == ("field", 9)
    assert population.reason == result.meta["AS_PWHY"]


def test_the_counts_are_those_of_the_luminosity_function(shared):
    table = np.loadtxt(shared / "sky" / "quasar_counts.csv", delimiter=",", skiprows=1)
    for limit in (19, 20, 21, 22, 23):
        rows = table[table[:, 0] <= limit + 1e-6]
        expected = np.trapezoid(rows[:, 1:].sum(axis=1), rows[:, 0])
        assert quasars_brighter_than(limit) == pytest.approx(expected, rel=0.12)


def test_real_fields_and_a_users_model(shared, real):
    model = train(real("sdss_wise_train"), epochs=30, catalogue=shared / "sky/willman1_train.fits")
    field = astrosheep.read(shared / "sky/leo_psf_test.fits")
    uncalibrated = replace(model, by_population={"targets": model.for_population("targets")})
    for result in classify(field[field.colnames[2:]], model), classify(field, uncalibrated):
        for limit in (21, 22):
            assert 0.5 < quasar_excess(result, field["modelMag_i"], field.meta["AREA"], limit) < 1.7
    assert classify(real("sdss_wise_test"), model).meta["AS_POP"] == "targets"


def test_a_weak_models_fitted_mix_does_not_run_away():
    model = train(TARGETS, epochs=3)
    fitted = Result(classify(TARGETS, model, prior="estimate")).provenance.population.shares
    assert fitted == pytest.approx(list(model.prior.values()), abs=0.02)
