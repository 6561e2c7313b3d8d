import numpy as np
import pytest
from astropy.table import vstack

import astrosheep
from astrosheep.catalog._catalogue import Catalogue
from astrosheep.sky._area import covered_area, field_area


def area_of(table, band="modelMag_i"):
    sample = Catalogue(table).sample()
    magnitudes = np.ma.filled(sample.table[band].value, np.nan).astype(float)
    return field_area(sample, np.where((magnitudes > 0) & (magnitudes < 40), magnitudes, np.nan))


@pytest.fixture(scope="module")
def simulated():
    return astrosheep.simulate(4000, population="field")["ra", "dec", "modelMag_g", "modelMag_i"]


@pytest.mark.parametrize("rows", [1000, 30_000])
def test_the_area_follows_from_the_positions(rows):
    field = astrosheep.simulate(rows, population="field")
    assert covered_area(field) == pytest.approx(field.meta["AS_AREA"], rel=0.06)
    assert area_of(field) == pytest.approx(field.meta["AS_AREA"], rel=0.06)


def test_a_small_field_has_a_rough_area():
    for seed in range(10):
        field = astrosheep.simulate(300, population="field", seed=seed)
        field["ra"] += seed
        assert covered_area(field) == pytest.approx(field.meta["AS_AREA"], rel=0.3)


def test_no_area_without_distinct_positions(simulated):
    for table in simulated[[0, 1] * 100], simulated[:0], simulated[:20], simulated[["modelMag_i"]]:
        assert covered_area(table) is None
        assert area_of(table) is None


def test_part_of_a_field_is_not_a_field(simulated):
    colour = simulated["modelMag_g"] - simulated["modelMag_i"]
    assert area_of(simulated[::10]) is None
    assert area_of(simulated[np.ma.argsort(colour)[:600]]) is None
    assert area_of(astrosheep.simulate(4000)) is None


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("epochs", [2, 8])
def test_each_epoch_of_a_field_counts_its_area(simulated, epochs, together):
    rows = np.arange(len(simulated))
    repeated = simulated[rows.repeat(epochs) if together else np.tile(rows, epochs)]
    repeated["dec"] += np.random.default_rng(0).normal(0, 0.1 / 3600, len(repeated))
    assert area_of(repeated) == pytest.approx(epochs * simulated.meta["AS_AREA"], rel=0.15)


def test_repeats_are_counted_in_a_small_sample_of_a_large_field(simulated):
    tiles = [simulated.copy() for _ in range(25)]
    for number, tile in enumerate(tiles):
        tile["ra"] += number * np.ptp(simulated["ra"])
    field = vstack(tiles)
    assert area_of(field) == pytest.approx(25 * simulated.meta["AS_AREA"], rel=0.15)
    assert area_of(field[np.arange(len(field)).repeat(8)]) == pytest.approx(
        200 * simulated.meta["AS_AREA"], rel=0.25
    )


@pytest.mark.parametrize(
    ("name", "band"),
    [
        ("delve_field_train", "mag_psf_r"),
        ("des_field_train", "mag_auto_i_dered"),
        ("egs_train", "modelMag_i"),
        ("frames_train", "modelMag_i"),
        ("gaia_field_train", "phot_g_mean_mag"),
        ("leo_psf_test", "modelMag_i"),
        ("leo_test", "i"),
        ("low_latitude_train", "modelMag_i"),
        ("panstarrs_field_train", "iMeanPSFMag"),
        ("point_sources_train", "modelMag_i"),
        ("willman1_train", "modelMag_i"),
    ],
)
def test_real_fields_are_fields(shared, name, band):
    field = astrosheep.read(shared / "sky" / f"{name}.fits")
    assert area_of(field, band) == pytest.approx(field.meta["AREA"], rel=0.12)


def test_real_spectra_are_not(real):
    assert area_of(real("sdss_wise_train")) is None
    assert area_of(real("boss_candidates_train"), "psfMag_i") is None
