import pytest
from astropy.table import Table

import astrosheep
from astrosheep.photometry import PRESETS, choose_inputs
from astrosheep.photometry._redshifts import find_redshift
from tests.helpers import assert_same_results, bands, matrix

MODEL = bands("modelMag_{}", "ugriz")


def families(columns):
    return {(item.survey, item.family) for item in choose_inputs(Table(columns))}


@pytest.mark.parametrize(
    "preset",
    [
        p
        for p in PRESETS
        if p.family != "morphology" and "MAG_GAAP_r" not in p.candidates[0].requires
    ],
    ids=lambda preset: f"{preset.survey} {preset.family}",
)
def test_every_name_of_every_preset_is_read_as_that_preset_alone(preset):
    for pattern in [c.name for c in preset.candidates if not (c.least_bands and c.requires)]:
        columns = bands(pattern, preset.filters)
        assert families(columns) == {(preset.survey, preset.family)}, pattern
        assert len(choose_inputs(Table(columns))) == len(preset.filters)


@pytest.mark.parametrize("pattern", ["{}", "{}mag", "dered_{}", "modelmag_{}"])
@pytest.mark.parametrize("case", [str, str.upper])
def test_sdss_spellings_give_one_answer(pattern, case):
    table = Table({case(name): value for name, value in bands(pattern, "ugriz").items()})
    assert_same_results(astrosheep.classify(table), astrosheep.classify(Table(MODEL)))


def test_vizier_tells_psf_from_petrosian_and_gaia_from_sdss_by_case():
    columns = bands("{}mag", "ugriz") | bands("{}pmag", "ugriz", 21) | bands("{}Pmag", "ugriz", 19)
    values = matrix(columns | {"Gmag": [3.0]})
    assert [values[f"{family}Mag_g"][0] for family in ("model", "psf", "petro")] == pytest.approx(
        [20.1, 21.1, 19.1]
    )


@pytest.mark.parametrize(
    "optical",
    [
        bands("{}", "grizy"),
        bands("{}", "ugrizy"),
        bands("{}mag", "uvgriz"),
        bands("{}mag", "griz"),
        bands("{}mag", "grizy"),
        bands("mag_{}", "grizy"),
        bands("mag_auto_{}", "ugriz"),
        bands("flux_{}", "ugriz"),
        {},
    ],
)
def test_the_pretrained_models_refuse_other_surveys_even_with_wise(optical):
    table = Table(optical | {"w1mpro": [15.0], "w2mpro": [14.5]})
    with pytest.raises(ValueError, match=r"w1mpro, w2mpro.*columns=.*train"):
        astrosheep.classify(table)


def test_a_redshift_called_z_is_not_the_z_band():
    table = Table(bands("{}", "ugri") | {"z": [0.4]})
    with pytest.raises(ValueError, match="'z' holds redshifts"):
        astrosheep.classify(table)
    assert find_redshift(table) == "z"
    assert matrix(MODEL | {"z": [0.4]})["modelMag_z"] == pytest.approx(20.4)


def test_the_z_band_is_not_a_redshift():
    table = Table(bands("{}", "ugriz"))
    assert find_redshift(table) is None
    with pytest.raises(ValueError, match="cannot be the redshift"):
        find_redshift(table, "z")


def test_a_band_and_a_redshift_that_differ_by_case_are_told_apart():
    for band, redshift in ["zZ", "Zz"]:
        table = Table(bands("{}", "ugri") | {redshift: [0.4], band: [20.4]})
        assert find_redshift(table) == redshift
        assert matrix(table)["modelMag_z"] == pytest.approx(20.4)


def test_columns_maps_bands_and_errors(sdss):
    renamed = sdss.copy()
    renamed.rename_columns(["modelMag_u", "w3mpro", "w3sigmpro"], ["my_u", "my_w3", "my_error"])
    mapping = {"modelmag_U": "my_u", "w3mpro": "my_w3", "w3sigmpro": "my_error"}
    result = astrosheep.classify(renamed, columns=mapping)
    assert_same_results(result, astrosheep.classify(sdss))
    assert "modelMag_u=my_u" in result.meta["AS_BANDS"]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [({"modelMag_q": "ra"}, "model reads modelMag_u"), ({"modelMag_u": "nil"}, "no column 'nil'")],
)
def test_a_wrong_mapping_is_refused(sdss, mapping, message):
    with pytest.raises(ValueError, match=message):
        astrosheep.classify(sdss, columns=mapping)


def test_names_that_differ_only_by_case_are_ambiguous():
    columns = bands("modelMag_{}", "griz") | {"MODELMAG_U": [20.0], "modelmag_u": [21.0]}
    with pytest.raises(ValueError, match="could each be"):
        astrosheep.classify(Table(columns))


def test_positions_and_redshifts_are_inputs_only_when_named(sdss):
    assert not {"id", "ra", "dec", "redshift"} & {item.name for item in choose_inputs(sdss)}
    assert choose_inputs(sdss, extra=["ra"])[-1].name == "ra"
    assert len(choose_inputs(sdss, extra=["ra"])) == len(choose_inputs(sdss)) + 1
    named = choose_inputs(sdss, magnitudes=["modelMag_g", "w1mpro"])
    assert [(item.survey, item.band) for item in named] == [("SDSS", "g"), ("WISE", "w1")]
