"""The pretrained DECam model: the tables that it reads."""

import numpy as np
import pytest
from astropy import units as u
from astropy.table import Table

import astrosheep
from astrosheep import classify
from tests.helpers import assert_same_results

# A made-up galaxy, quasar and star, in AB magnitudes.
AB = {
    "g": np.array([20.6, 20.2, 19.9]),
    "r": np.array([19.4, 20.05, 19.0]),
    "i": np.array([18.95, 19.95, 18.68]),
    "z": np.array([18.65, 19.9, 18.5]),
    "y": np.array([18.55, 19.88, 18.46]),
    "w1": np.array([18.4, 18.9, 19.4]),
    "w2": np.array([18.8, 18.4, 20.0]),
}
KINDS = ["GALAXY", "QSO", "STAR"]
LEGACY_BANDS = ("g", "r", "z", "w1", "w2")


def magnitudes(pattern, bands="grizy", shift=0.0):
    return {pattern.format(band): AB[band] + shift for band in bands}


def fluxes(pattern, bands=LEGACY_BANDS, shift=0.0):
    return {n: 10 ** (0.4 * (22.5 - m)) for n, m in magnitudes(pattern, bands, shift).items()}


def assert_same(left, right, **options):
    assert_same_results(classify(Table(left), **options), classify(Table(right)), atol=2e-3)


LEGACY, DES = fluxes("flux_{}"), magnitudes("mag_auto_{}")


@pytest.mark.parametrize(
    "shape",
    [
        fluxes("fiberflux_{}", "grz", np.array([1.4, 0.273, 0.273])),
        {"type": ["DEV", "PSF", "PSF"]},
        {"TYPE": np.array([b"REX ", b"PSF ", b"PSF "])},
        {"MORPHTYPE": np.array(["SER", "PSF", "PSF"], object)},
    ],
)
def test_each_morphology_of_the_legacy_surveys(shape):
    result = classify(Table(LEGACY | shape))
    assert result["class_pred"].tolist() == KINDS
    assert (result.meta["AS_MNAME"], result["warning_flag"].tolist()) == ("decam", [0, 0, 0])
    assert all(f"={name}" in result.meta["AS_BANDS"] for name in shape)


@pytest.mark.parametrize(
    "shape",
    [
        magnitudes("wavg_mag_psf_{}", shift=np.array([1.1, 0, 0])),
        magnitudes("mag_psf_{}", "griz", np.array([1.1, 0, 0])),
        {"spread_model_i": [0.02, 0.0004, -0.0007]},
        {"EXTENDED_CLASS_COADD": [3, 0, 1]},
        {"EXT_MASH": [4, 0, 0]},
    ],
)
def test_each_morphology_of_des_and_delve(shape):
    result = classify(Table(DES | shape))
    assert result["class_pred"].tolist() == KINDS
    assert all(f"={name}" in result.meta["AS_BANDS"] for name in shape)


def test_a_type_that_is_not_the_tractors_changes_nothing():
    assert_same(LEGACY | {"type": ["LRG", "ELG", "BGS"]}, LEGACY)
    assert_same(LEGACY | {"type": [3, 6, 6]}, LEGACY)


@pytest.mark.parametrize(
    "table",
    [
        fluxes("dered_flux_{}") | {"ebv": [0.2] * 3},
        magnitudes("dered_mag_{}", LEGACY_BANDS) | {"ebv": [0.2] * 3},
        magnitudes("mag_{}", LEGACY_BANDS) | {"ls_id": [1, 2, 3]},
        {name: flux * 3.631 * u.uJy for name, flux in LEGACY.items()},
        {n: f / 2 for n, f in LEGACY.items()}
        | {f"mw_transmission_{band}": [0.5] * 3 for band in LEGACY_BANDS},
        fluxes("flux_{}", "grz") | {"w1mpro": AB["w1"] - 2.699, "w2mpro": AB["w2"] - 3.339},
    ],
)
def test_spellings_of_the_legacy_surveys(table):
    assert_same(table, LEGACY)


def test_the_tractors_types_vouch_for_plain_magnitudes():
    types = {"type": ["DEV", "PSF", "PSF"]}
    assert_same(magnitudes("mag_{}", LEGACY_BANDS) | types, LEGACY | types)


@pytest.mark.parametrize(
    "table",
    [
        magnitudes("mag_auto_{}_dered") | {"ebv_sfd98": [0.2] * 3},
        magnitudes("sof_cm_mag_corrected_{}"),
        magnitudes("BDF_MAG_{}_CORRECTED"),
        magnitudes("{}mag") | {"CoadID": [1, 2, 3]},
    ],
)
def test_spellings_of_des(table):
    assert_same(table, DES)


@pytest.mark.parametrize("marker", [37.5, 37.43, -9.999e9, 99.0])
def test_the_markers_of_des(marker):
    table = magnitudes("bdf_mag_{}_corrected") | {"bdf_mag_g_corrected": [marker] * 3}
    assert_same(table, magnitudes("mag_auto_{}", "rizy"))


def test_columns_maps_magnitudes_or_fluxes_and_the_result_remembers():
    mapping = {f"mag_auto_{band}": band for band in "grizy"}
    assert_same(magnitudes("{}"), DES, columns=mapping)
    result, grid = classify(Table(magnitudes("{}")), columns=mapping), np.linspace(0, 4, 41)
    np.testing.assert_allclose(
        astrosheep.redshift_pdf(result, grid, "decam")["z_pdf"],
        astrosheep.redshift_pdf(classify(Table(DES)), grid)["z_pdf"],
        atol=1e-3,
    )
    assert_same(fluxes("my_{}"), LEGACY, columns={f"flux_{b}": f"my_{b}" for b in LEGACY_BANDS})


def test_one_pipelines_fibre_is_not_set_against_anothers_total():
    table = DES | fluxes("fiberflux_{}", "grz")
    assert_same(table, DES)
    assert "fiberflux_g" in classify(Table(table)).meta["AS_OMIT"]


def test_a_fault_in_the_table_is_named_and_not_taken_for_another_survey():
    with pytest.raises(ValueError, match=r"w1mpro.* is typically"):
        classify(Table(DES | {"w1mpro": AB["w1"] + 1}))


def test_flag_0_ends_where_the_checks_do():
    result = classify(Table(magnitudes("mag_auto_{}", shift=np.array([4.6, 2.8, -4.5]))))
    assert result["warning_flag"].tolist() == [1, 0, 1]


def test_a_file_with_worded_types_is_read_as_the_table_is(tmp_path):
    table = Table(LEGACY | {"type": ["DEV", "PSF", "PSF"]})
    for suffix in ("fits", "csv"):
        table.write(path := tmp_path / f"sweep.{suffix}")
        assert_same_results(classify(path), classify(table))
