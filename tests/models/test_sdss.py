"""The pretrained SDSS model, on real fields and on plain sources."""

import numpy as np
import pytest
from astropy.table import Table

import astrosheep
from astrosheep import classify
from astrosheep.catalog._values import as_floats as floats
from recipes.scoring import quasar_excess


@pytest.fixture(scope="module", params=["leo", "leo_psf", "abell1942"])
def field(request, shared):
    return astrosheep.read(shared / "sky" / f"{request.param}_test.fits")


def optical(table, band):
    name = next(n for n in (f"modelMag_{band}", f"petroMag_{band}", band) if n in table.colnames)
    return floats(table[name])


def test_a_field_that_is_cut_on_its_photometry_keeps_its_probabilities(field):
    whole = classify(field)
    u, g, r = (optical(field, band) for band in "ugr")
    point = floats(whole["p_galaxy"]) < 0.5
    for rows in (r < 21, r < 19.5, point & (u - g < 0.6), point & (g - r < 0.4) & (r < 22)):
        cut = classify(field[rows])
        assert cut.meta["AS_POP"] == "field"
        np.testing.assert_allclose(floats(cut["p_qso"]), floats(whole["p_qso"])[rows], atol=1e-4)


def test_a_field_with_made_up_wise_magnitudes_is_still_a_field(field):
    """Each source gets the WISE colours that are usual for a class drawn from its probabilities."""
    rng, plain, table = np.random.default_rng(0), classify(field), field.copy()
    p = np.nan_to_num([floats(plain[name]) for name in ("p_galaxy", "p_qso")])
    classes = (rng.random(len(table)) > p.cumsum(axis=0)).sum(axis=0)
    red = (optical(field, "r") - optical(field, "z")).clip(0, 2.5)
    w1 = optical(field, "z") - np.choose(classes, [2.6 + 0.6 * red, 3.7, 1.1 + 0.6 * red])
    w1 += rng.normal(0, 0.15, len(table))
    w2 = w1 - np.choose(classes, [0.15, 1.05, 0]) + rng.normal(0, 0.1, len(table))
    seen = w1 < 17
    table["w1mpro"], table["w2mpro"] = np.where(seen, [w1, w2], np.nan)
    result, cut = classify(table), classify(table[seen])
    assert result.meta["AS_POP"] == cut.meta["AS_POP"] == "field"
    assert 0.65 < quasar_excess(result, optical(field, "i"), field.meta["AREA"], 22) < 1.7
    assert np.nansum(floats(cut["p_qso"])) == pytest.approx((classes[seen] == 1).sum(), rel=0.35)


def test_faint_sources_are_flagged_and_most_bright_ones_are_not(field):
    flags, r = classify(field, ignore=["dust"])["warning_flag"], optical(field, "r")
    errors = floats(field["petroMagErr_r"]) if "petroMagErr_r" in field.colnames else 0 * r
    assert not (flags[(r > 22.01) & (errors < 1)] == 0).any()
    assert np.mean(flags[(r > 15) & (r < 21)] == 0) > 0.85


def test_psf_magnitudes_alone(real):
    table = real("sdss_psf_model_train")
    result = classify(
        table[[name for name in table.colnames if "dered" not in name]], prior="estimate"
    )
    for name in ("GALAXY", "QSO", "STAR"):
        assert np.mean(result["class_pred"][table["class"] == name] == name) > 0.6
    assert np.mean(result["class_pred"] == table["class"]) > 0.93


def test_a_sweep_of_point_sources(shared):
    result = classify(shared / "formats" / "calibObj-004510-4-star.fits.gz")
    bright = result[result["PSFFLUX"][:, 2] > 4]
    assert (result.meta["AS_POP"], len(bright) > 100) == ("field", True)
    assert np.mean(bright["class_pred"] == "STAR") > 0.9


def test_typical_sources():
    rows = [[19.85, 17.92, 16.98, 16.56, 16.22], [19.32, 19.15, 19.02, 18.82, 18.84]]
    table = Table(rows=[*rows, [18.45, 17.38, 17.02, 16.9, 16.86]], names=list("ugriz"))
    for population in ("field", "targets"):
        result = classify(table, population=population)
        assert result["class_pred"].tolist() == ["GALAXY", "QSO", "STAR"]
        assert result["z_phot"].tolist() == pytest.approx([0.09, 1.55, 0], rel=0.25)


@pytest.mark.parametrize(
    ("ugriz", "redshift"),
    [
        ([21.4, 19.4, 19.15, 19.05, 19.0], 3.2),
        ([24, 20.9, 19.4, 19.3, 19.25], 4.0),
        ([25, 23.6, 20.8, 19.3, 19.15], 4.8),
    ],
)
def test_distant_quasars_are_found_in_a_field(ugriz, redshift):
    table = Table(rows=[[*ugriz, 6]], names=[*(f"psfMag_{b}" for b in "ugriz"), "type"])
    (row,) = classify(table)
    assert (row["class_pred"], row["warning_flag"]) == ("QSO", 0)
    assert row["z_phot"] == pytest.approx(redshift, abs=0.3)


def test_a_colour_far_from_every_class_gets_flag_2():
    """Each of these colours is common by itself."""
    colours = [[2.6, -0.1, 0.0, 1.1], [2.5, 0.0, 1.4, 0.0], [0.2, 0.1, 1.5, -0.1]]
    table = Table(rows=19.5 - np.c_[np.zeros(3), np.cumsum(colours, axis=1)], names=list("ugriz"))
    assert classify(table)["warning_flag"].tolist() == [2, 2, 2]


def test_wise_makes_no_class_worse(real):
    table = real("sdss_wise_test")
    optical_only = table[[name for name in table.colnames if "Mag_" in name]]
    results = (classify(rows, population="field") for rows in (optical_only, table))
    before, after = (result["class_pred"] == table["class"] for result in results)
    for name in ("GALAXY", "QSO", "STAR"):
        own = table["class"] == name
        assert after[own].mean() > before[own].mean() - 0.005
