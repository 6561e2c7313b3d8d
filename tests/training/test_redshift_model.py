"""Models of galaxies alone. The tables are simulated unless a test takes ``real``."""

import numpy as np
import pytest

import astrosheep
from astrosheep import classify, simulate, train
from astrosheep._cli import main
from astrosheep._models.metrics import redshift_scores

GALAXIES = {"GALAXY": 1, "QSO": 0, "STAR": 0}


def galaxies(rows, seed=0):
    table = simulate(rows, survey="legacy", mix=GALAXIES, seed=seed)
    del table["class"]
    return table


@pytest.fixture(scope="module")
def model():
    return train(galaxies(600), epochs=60)


def test_it_gives_redshifts_and_no_classes(model, tmp_path):
    model.write(tmp_path / "z.sheep")
    table = galaxies(400, seed=1)
    result = classify(table, tmp_path / "z.sheep")
    assert set(result["class_pred"]) == {""}
    for name in ("p_galaxy", "p_qso", "p_star", "confidence", "z_phot_qso"):
        assert result[name].mask.all()
    np.testing.assert_array_equal(result["z_phot"], result["z_phot_galaxy"])
    z = np.asarray(table["redshift"])
    guess = redshift_scores(np.full(len(z), np.median(z)), z)["nmad"]
    assert redshift_scores(np.asarray(result["z_phot"]), z)["nmad"] < 0.7 * guess
    grid = np.linspace(0, 3, 301)
    with_pdf = astrosheep.redshift_pdf(result, grid, model)
    assert np.trapezoid(astrosheep.stacked_nz(with_pdf)["n"], grid) == pytest.approx(400, rel=0.01)
    assert {"nmad", "accuracy"} & set(astrosheep.evaluate(result)["metric"]) == {"nmad"}
    densities = np.asarray(with_pdf["z_pdf"])
    assert np.median(np.abs(grid[densities.argmax(axis=1)] - result["z_phot"])) < 0.03


def test_its_scores_and_importances_are_of_redshifts(model):
    metrics = {row[0] for row in model.training["scores"]}
    assert metrics == {"nmad", "bias", "outliers", "coverage_68"}
    assert set(astrosheep.model_report(model, "group_importances")["learner"]) == {"redshift"}
    assert astrosheep.model_report(model)["importance"].sum() == pytest.approx(1, abs=1e-3)


def test_a_column_that_says_galaxy_changes_nothing():
    table = galaxies(100)
    table["redshift"][:7] = -99
    plain = train(table, epochs=2)
    assert plain.training["rows"] == {"GALAXY": 93, "QSO": 0, "STAR": 0}
    table["class"] = "GALAXY"
    assert train(table, epochs=2).checksum == plain.checksum


def test_classes_under_another_name_are_not_taken_for_galaxies(sdss):
    sdss.rename_column("class", "spectype")
    with pytest.raises(ValueError, match=r"'spectype' holds classes.*label=None"):
        train(sdss)
    assert train(sdss, label=None, epochs=1).prior == GALAXIES


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (10, {}, "needs 20 rows that have a redshift"),
        (30, {"holdout": 0.5}, "has 15 once holdout=0.5"),
        (50, {"method": "sheep"}, "method 'joint' gives a model of redshifts"),
        (50, {"label": None, "redshift": None}, "The table has 0"),
    ],
)
def test_what_cannot_give_redshifts_is_refused(rows, options, message):
    with pytest.raises(ValueError, match=message):
        train(galaxies(rows), **options)


def test_a_catalogue_sets_its_safe_magnitudes_only():
    field = simulate(300, survey="legacy", population="field")
    del field["ra", "dec"]
    with_field, without = (train(galaxies(100), epochs=1, catalogue=c) for c in (field, None))
    assert with_field.populations == ("targets",)
    assert with_field.ranges.reference != without.ranges.reference


def test_the_command_says_what_it_made(tmp_path, capsys):
    astrosheep.write(galaxies(100), source := str(tmp_path / "galaxies.fits"))
    assert main(["train", source, str(tmp_path / "z.sheep"), "--option", "epochs=2"]) == 0
    printed = capsys.readouterr().out
    assert "100 GALAXY. It gives redshifts only" in printed
    assert "nmad" in printed
    assert "accuracy" not in printed


def test_des_galaxies(real):
    test = real("des_galaxies_test")
    result = classify(test, train(real("des_galaxies_train")))
    z = np.asarray(test["redshift"])
    z_phot, low, high = (
        np.ma.filled(result[name], np.nan) for name in ("z_phot_galaxy", "z_phot_lo", "z_phot_hi")
    )
    assert redshift_scores(z_phot, z)["nmad"] <= 0.0306  # 0.0299, and twice the scatter of seeds.
    assert 0.64 <= np.mean((low <= z) & (z <= high)) <= 0.72
