import numpy as np
import pytest
from astropy import units as u
from astropy.table import MaskedColumn, QTable, Table

import astrosheep
from astrosheep.photometry import ColumnPlan, choose_inputs
from tests.helpers import assert_same_results, bands, matrix

MODEL = bands("modelMag_{}", "ugriz")


def repeated(rows):
    return Table(MODEL | {"w1mpro": [15.0], "w2mpro": [14.2]})[[0] * rows]


def test_every_way_of_missing_gives_one_answer():
    markers = [99, -99, -9999, 9999, -999, np.nan, np.inf, 1e40, 0, 21]
    table = repeated(len(markers))
    table["modelMag_u"] = MaskedColumn(markers, mask=np.arange(len(markers)) == len(markers) - 1)
    absent = repeated(len(markers))
    del absent["modelMag_u"]
    assert_same_results(astrosheep.classify(table), astrosheep.classify(absent))


def test_an_upper_limit_is_no_measurement():
    table = repeated(3)
    table["w3mpro"], table["w3sigmpro"] = [10.0, 10.0, np.nan], [0.1, np.nan, np.nan]
    result = astrosheep.classify(table, population="targets")
    assert_same_results(result[1:2], result[2:])
    assert result["p_qso"][0] != result["p_qso"][1]


def test_without_error_columns_only_w3_is_left_out():
    table = repeated(1)
    table["w3mpro"] = 12.0
    result = astrosheep.classify(table)
    assert_same_results(result, astrosheep.classify(repeated(1)))
    assert "w3mpro" in result.meta["AS_OMIT"]
    assert "w1mpro" in result.meta["AS_BANDS"]


def test_a_huge_error_never_acts_as_a_tiny_one():
    table = repeated(4)
    table["w1sigmpro"] = [0, 99, 1e6, -9999]
    np.testing.assert_array_equal(matrix(table)["w1mpro"], [15, np.nan, np.nan, np.nan])


@pytest.mark.parametrize("suffix", ["fits", "vot", "ecsv", "parquet"])
def test_ab_and_vega_magnitudes_agree_after_saving(tmp_path, suffix):
    table = repeated(1)
    table["w1mpro"] = [17.699] * u.ABmag
    astrosheep.write(table, tmp_path / f"ab.{suffix}")
    for version in (table, QTable(table), astrosheep.read(tmp_path / f"ab.{suffix}")):
        assert_same_results(astrosheep.classify(version), astrosheep.classify(repeated(1)))


@pytest.mark.parametrize("like", [MODEL, bands("flux_{}", "gr")], ids=["magnitudes", "fluxes"])
@pytest.mark.parametrize("value", [10 * u.nanomaggy, 36.31 * u.uJy, 20 * u.ABmag, 20 * u.mag])
def test_one_brightness_in_any_unit(like, value):
    name = list(like)[1]
    table = Table({"mine": [value.value]}, units={"mine": value.unit})
    assert matrix(table, like, {name: "mine"})[name] == pytest.approx(20, abs=1e-3)


def test_a_flux_with_no_unit_needs_one_or_a_preset():
    with pytest.raises(ValueError, match="'my_flux' has no unit"):
        matrix({"my_flux": [10.0]}, MODEL, {"modelMag_r": "my_flux"})
    assert matrix({"flux_r": [10.0]})["flux_r"] == pytest.approx(20, abs=1e-3)


def test_named_fluxes_keep_to_their_training_unit():
    bare, in_jansky = Table({"f": [1.0, 5.0]}), Table({"f": [1.0, 5.0] * u.mJy})
    assert np.isfinite(ColumnPlan.match(bare, choose_inputs(bare, fluxes=["f"])).read(bare)).all()
    for trained, given in [(bare, in_jansky), (in_jansky, bare)]:
        with pytest.raises(ValueError, match="Set its unit"):
            ColumnPlan.match(given, choose_inputs(trained, fluxes=["f"]))


def test_an_extra_is_converted_to_its_training_unit():
    inputs = choose_inputs(Table({"size": [2.0] * u.arcsec}), extra=["size"])
    table = Table({"size": [1.0] * u.arcmin})
    assert ColumnPlan.match(table, inputs).read(table).item() == pytest.approx(60)


def test_a_negative_flux_is_a_measurement():
    values = matrix({"flux_w1": [1.0, 0.0, -1.0, -9999], "flux_ivar_w1": [1.0] * 4})["flux_w1"]
    assert values[0] < values[1] < values[2]
    assert np.isnan(values[3])


def test_no_weight_is_no_measurement_unless_the_flux_came_from_elsewhere():
    columns = {"flux_g": [0.0, 5, 0], "flux_ivar_g": [0.0, 0, 0], "flux_r": [3.0, 3, 3]}
    values = matrix(columns | {"flux_ivar_r": [100.0, 0, 0]})
    assert np.isfinite(values["flux_g"]).tolist() == [False, True, False]


def test_numbers_typed_as_text_are_read_and_words_are_refused():
    table = repeated(3)
    table["modelMag_u"] = [" 20.0", "null", ""]
    np.testing.assert_array_equal(matrix(table)["modelMag_u"], [20, np.nan, np.nan])
    table["modelMag_u"] = ["20.0", "faint", "21"]
    with pytest.raises(ValueError, match=r"'modelMag_u' must hold numbers.*faint"):
        astrosheep.classify(table)
