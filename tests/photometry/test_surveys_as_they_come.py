"""Surveys' own files: their gaps, marks and names. The values are made up unless shared."""

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

import astrosheep
from astrosheep import Model, classify
from astrosheep.photometry import ColumnPlan, choose_inputs
from astrosheep.photometry._inputs import error_input, survey_inputs
from tests.helpers import assert_same_results, bands, matrix

MODELS = {name: Model.pretrained(name).inputs for name in ("sdss", "decam", "panstarrs")}
GALAXY = dict(zip("ugrizy", [21.9, 20.6, 19.4, 18.95, 18.65, 18.5], strict=True))
LEGACY = {"flux_g": [5.8], "flux_r": [17.4], "flux_z": [34.7], "type": ["DEV"]}


def named(pattern, letters, shift=0.0):
    return {pattern.format(band): [GALAXY[band.lower()] + shift] for band in letters}


DES, SDSS = named("mag_auto_{}", "grizy"), named("{}mag", "ugriz")
PANSTARRS = named("{}MeanPSFMag", "grizy")


def plan_of(columns):
    return ColumnPlan.choose(Table(columns), MODELS)[1]


def read(columns):
    return plan_of(columns).read(Table(columns))


def is_rejected(columns, inputs=None):
    table = Table(columns)
    plan = ColumnPlan.match(table, inputs or choose_inputs(table))
    rejected = plan.block(plan.arrays(table), slice(0, 1)).rejected
    return rejected is not None and rejected.item()


def surveys(columns):
    return {item.column: item.survey for item in choose_inputs(Table(columns))}


@pytest.mark.parametrize(
    "unobserved",
    [
        {"flux_i": [0.0]},
        {"flux_i": [0], "flux_ivar_i": [0]},
        {"dered_flux_i": [0.0], "snr_i": [0.0]},
        {"flux_w1": [0.0], "flux_w2": [0.0]},
        {"fiberflux_g": [0.0], "fiberflux_r": [0.0]},
        {"flux_u": [0.0], "flux_Y": [0.0], "flux_i": [0.0], "brickid": [4]},
    ],
)
def test_a_band_that_was_not_observed_is_missing(unobserved):
    np.testing.assert_array_equal(read(LEGACY | unobserved), read(LEGACY))


@pytest.mark.parametrize("marker", [0, -1, -99])
@pytest.mark.parametrize("with_weights", [False, True])
def test_a_row_with_no_photometry_gets_flag_3(marker, with_weights):
    names = ["flux_{}", "flux_ivar_{}"][: 1 + with_weights]
    table = {n.format(b): [marker, 20] for n in names for b in ("g", "r", "z", "w1", "w2")}
    assert (classify(Table(table))["warning_flag"] == 3).tolist() == [True, False]


def test_a_flux_of_minus_one_or_of_ones_own_zero_is_a_measurement():
    assert np.isfinite(matrix(LEGACY | {"flux_w2": [-1.0]})["flux_w2"])
    table = Table({"counts": [0.0, 5.0]})
    assert np.isfinite(
        ColumnPlan.match(table, choose_inputs(table, fluxes="counts")).read(table)
    ).all()


RUBIN = {f"{band}_cModelFlux": [5000.0] for band in "gri"}
HSC, KIDS = named("{}_cmodel_mag", "gri"), named("MAG_GAAP_{}", "ugri")


@pytest.mark.parametrize(
    ("photometry", "name", "good", "bad"),
    [
        (LEGACY, "BRICK_PRIMARY", [True, 1, "True", "t"], [False, 0, "False", "f"]),
        (LEGACY, "maskbits", [0, 2**8, 2**11, 2**12, -99], [1, 2, 2**4, 2**10, 2**13, 2**15]),
        (LEGACY, "type", ["PSF", "rex "], ["DUP", b"DUP"]),
        (DES, "FLAGS_I", [0, 3, 99], [4, 27]),
        (DES, "imaflags_iso_r", [0], [1, 64]),
        (DES, "flags_gold", [0, np.nan], [8, 1.0]),
        (SDSS, "q_mode", ["+", 1], ["", " ", 0, np.nan]),
        (PANSTARRS, "n_detections", [3, -999], [2]),
        (PANSTARRS, "qualityFlag", [52, 61], [32, 180]),
        (named("{}_psf", "gri"), "flags", [3], [4, 512]),
        (RUBIN, "r_cModel_flag", [False, "false"], [True, "True"]),
        (RUBIN, "i_pixelFlags_saturatedCenter", [False], [True]),
        (RUBIN, "detect_isPrimary", [True], [False]),
        (HSC, "isprimary", [True], [False]),
        (KIDS, "MASK", [0, 2], [4, 16384]),
        (KIDS, "FLAG_GAAP_r", [0], [1]),
    ],
)
def test_quality_marks(photometry, name, good, bad):
    marked = [is_rejected(photometry | {name: [value]}) for value in good + bad]
    assert marked == [False] * len(good) + [True] * len(bad)


def test_a_mark_counts_only_for_its_own_survey_and_a_measured_band():
    assert not is_rejected(RUBIN | {"u_cModelFlux": [np.nan], "u_cModel_flag": [True]})
    assert not is_rejected(SDSS | {"flags": [2**40], "maskbits": [1]})
    assert is_rejected(SDSS | {"q_mode": MaskedColumn(["+"], mask=[True])})


@pytest.mark.parametrize(
    ("given", "usual"),
    [
        (SDSS | {"class": [3]}, SDSS | {"type": [3]}),
        (SDSS | {"class": ["GALAXY"]}, SDSS),
        (named("{}mag", "grizY") | {"ClCoad": [3]}, DES | {"extended_class_coadd": [3]}),
        (
            named("{}mag", "grizY") | named("{}magPSF", "grizY", 0.5),
            DES | named("wavg_mag_psf_{}", "grizy", 0.5),
        ),
        (named("{}_mean_psf_mag", "grizy"), PANSTARRS),
        (named("{}mag", "grizy") | {"Nd": [60]}, PANSTARRS),
        (named("{}mag", "grizy") | {"objID": [110401500000000001]}, PANSTARRS),
        (named("{}mag", "ugrizy") | {"f_objID": [1]}, PANSTARRS),
        (SDSS | {"i_err": [2.0], "e_i": [2.0]}, SDSS),
        (SDSS | {"Ymag": [18.0], "q_mode": ["+"]}, SDSS),
        ({name: [values] for name, values in PANSTARRS.items()}, PANSTARRS),
    ],
)
def test_other_names_give_the_usual_numbers(given, usual):
    np.testing.assert_array_equal(read(given), read(usual))


@pytest.mark.parametrize("photometry", [PANSTARRS, DES | {"ebv": [0.1]}, LEGACY])
@pytest.mark.parametrize(
    ("suffix", "others"),
    [("_left", {"n": [1]}), ("_mine_v2", {}), ("_x5", {"dec_x5": [1.0], "dec_gaia": [1.0]})],
)
def test_a_suffix_on_every_column(photometry, suffix, others):
    table = {name + suffix: values for name, values in photometry.items()} | others
    np.testing.assert_array_equal(read(table), read(photometry))


def test_a_suffix_says_whose_a_generic_name_is():
    table = named("{}mag_sdss", "ugriz") | {"e_gmag_ps1": [5.0], "mode_ps1": [2]}
    table |= named("{}mag_ps1", "griz", 0.3) | {"Nd_ps1": [60]}
    np.testing.assert_array_equal(read(table), read(SDSS))
    assert not is_rejected(table, MODELS["sdss"])
    assert surveys(table)["gmag_ps1"] == "Pan-STARRS"
    assert not surveys(named("{}_cfht", "ugriz") | {"dec_cfht": [1.0]})
    assert not surveys(named("modelMag_{}_err", "ugriz") | {"dec_err": [1.0]})


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (bands("{}PsfMag", ["y", "j_1", "h", "k"]), {"UKIDSS"}),
        (bands("{}PsfMag", ["z", "y", "j", "ks"]), set()),
        (bands("{}_petro", ["uJAVA", "F378", "F660", *"griz"]), {"S-PLUS"}),
        (bands("{}_petro", "griz") | {"r_auto": [20.0]}, set()),
        (bands("fiberFlux_{}", "gri"), set()),
        (bands("fiberflux_{}", "ugriz"), set()),
        (bands("fiberflux_{}", "gri") | bands("modelmag_{}", "gri"), {"SDSS"}),
        (bands("flux_{}", "ugriz") | bands("fiberflux_{}", "grz"), set()),
        (named("{}mag", "grizy") | {"objID": [17]}, set()),
    ],
)
def test_no_column_is_taken_for_another_surveys(columns, expected):
    assert set(surveys(columns).values()) == expected


def test_ukidss_beside_pan_starrs_gives_it_no_band():
    found = surveys(named("{}PSFMag", "griz") | bands("{}PsfMag", "yk"))
    assert list(found) == [f"{band}PSFMag" for band in "griz"]


@pytest.mark.parametrize(
    ("columns", "model", "message"),
    [
        (
            named("{}_petro", "ugri") | {"J0378_petro": [21.0]},
            None,
            r"^The table has S-PLUS.*train a model",
        ),
        (named("{}petMag", "gri"), None, "^The table has Pan-STARRS petro photometry"),
        (DES, "sdss", "^The table has DES photometry.*needs SDSS.*Leave out model="),
    ],
)
def test_a_refusal_names_the_survey_and_advises_no_mapping(columns, model, message):
    with pytest.raises(ValueError, match=message) as refusal:
        ColumnPlan.choose(Table(columns), {"": MODELS[model]} if model else MODELS)
    assert "columns=" not in str(refusal.value)


def test_a_table_with_no_optical_bands_is_told_how_to_add_them():
    with pytest.raises(ValueError, match=r"only WISE photometry \(w1mpro\).*astrosheep query"):
        plan_of({"w1mpro": [15.0]})


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        (SDSS, ["type or psfMag_r", "w1mpro and w2mpro"]),
        (named("modelMag_{}", "griz") | {"type": [3], "w1mpro": [15.0]}, ["modelMag_u ("]),
        (DES, ["extended_class_coadd or wavg_mag_psf_r", "w1mpro and w2mpro"]),
        (LEGACY, ["flux_w1 and flux_w2"]),
        (PANSTARRS | {"w1mpro": [15.0]}, ["rMeanKronMag ("]),
        (LEGACY | {"flux_w1": [40.0]}, []),
    ],
)
def test_the_columns_that_would_help(columns, names):
    sentence = plan_of(columns).would_help
    assert all(name in sentence for name in names)
    assert sentence.count(" (") == len(names)


def test_kids_releases():
    assert matrix(named("MAG_GAAP_{}", "gr") | {"MAG_GAAP_i1": [19.0]})["MAG_GAAP_i"] == 19
    third = named("MAG_GAAP_{}", "gr") | {"EXT_SFD_R": [0.2], "ZPT_OFFSET_R": [-0.05]}
    assert matrix(third)["MAG_GAAP_r"] == pytest.approx(GALAXY["r"] - 0.25)


def test_euclids_northern_bands():
    names = ["u_ext_megacam", "g_ext_hsc", "r_ext_megacam", "i_ext_panstarrs", "z_ext_hsc"]
    assert len(surveys(bands("flux_{}_2fwhm_aper", names))) == 5


def test_splus_has_its_own_names_for_reddening_and_errors():
    columns = bands("{}_auto", ["F660", "r"]) | {"EBV_SCH": [0.1], "eF660_auto": [2.0]}
    values = matrix(columns)
    assert values["r_auto"] == pytest.approx(20.1 - 0.227, abs=1e-3)
    assert np.isnan(values["J0660_auto"])


def test_golds_correction_is_not_taken_for_dust():
    gold = {"bdf_mag_r": [20.0], "bdf_mag_r_corrected": [19.7], "wavg_mag_psf_r": [20.5]}
    assert matrix(gold | {"ebv_sfd98": [0.05]})["wavg_mag_psf_r"] == pytest.approx(20.5 - 0.107)


def test_a_dust_map_leaves_vexas_alone():
    table = astrosheep.simulate(10, survey="vexas-des")
    assert not ColumnPlan.match(table, choose_inputs(table)).needs_dust


def test_rubins_fluxes_and_rails_magnitudes_agree():
    inputs = survey_inputs("Rubin", "cModel", "gri")
    inputs += (error_input(inputs[1]), *survey_inputs("Rubin", "morphology"))
    fluxes = Table(RUBIN | {"r_cModelFluxErr": [500.0], "refExtendedness": [1.0]})
    rail = {f"mag_{band}_lsst": [31.4 - 2.5 * np.log10(5000)] for band in "gri"}
    rail = Table(rail | {"mag_err_r_lsst": [0.10857], "i_extendedness": [1]})
    first, second = (ColumnPlan.match(table, inputs).read(table) for table in (fluxes, rail))
    np.testing.assert_allclose(first, second, atol=1e-3, equal_nan=False)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("legacy_marks.csv", [0, 6, 6, 6, 6]),
        ("legacy_no_photometry.csv", [0, 3, 3]),
        ("des_marks.csv", [0, 6]),
        ("vizier_sdss_unclean.csv", [0, 6]),
        ("datalab_snr.csv", [0, 5]),
        ("inclination_error.ecsv", [0, 0]),
        ("legacy_dr5.csv", [0, 0]),
        ("gaia_archive_panstarrs.csv", [0]),
        ("vizier_panstarrs_trimmed.csv", [0]),
        ("panstarrs_saturated_no_r.csv", [1, 1]),
        ("casjobs_one_element.fits", [0, 0]),
    ],
)
def test_the_shared_cases_flags(shared, name, flags):
    assert classify(shared / "cases" / name)["warning_flag"].tolist() == flags


def test_real_rows_with_an_unobserved_band_keep_their_answers(shared):
    table = astrosheep.read(shared / "data" / "desi_legacy_train.fits")[:500]
    expected = classify(table)
    table["flux_i"] = 0.0
    assert_same_results(classify(table), expected)
