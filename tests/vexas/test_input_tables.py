"""Cuts, saturation and offsets, on simulated and made-up rows."""

import numpy as np
import pytest
from astropy import units as u
from astropy.table import QTable, Table

import astrosheep
from astrosheep import vexas


@pytest.mark.parametrize("survey", ["vexas-des", "vexas-ps", "vexas-sm"])
def test_the_three_layouts(survey):
    table = astrosheep.simulate(2000, survey=survey)
    table["H_VISTA"], table["W3mag"], table["e_W3mag"] = 26.0, 26.0, 0.1
    names = vexas.paper_columns(table)
    assert names["magnitudes"][5:] == ["J_VISTA", "KS_VISTA", "W1mag", "W2mag"]
    assert names["extra"] == ["PSTAR_VISTA"]
    table["J_VISTA"][:7] = 25.1
    kept = vexas.input_cuts(table)
    assert kept["id"].min() >= 7
    assert len(kept) > 1500
    assert kept.meta["AS_NCUT"] == len(table) - len(kept)
    assert "J_VISTA>25: 7" in kept.meta["AS_CUTS"]
    assert vexas.input_cuts(kept).meta["AS_NCUT"] == 0
    assert "AS_NCUT" not in table.meta
    assert len(vexas.input_cuts(table[:0])) == 0


def test_pan_starrs_limits_and_errors():
    table = Table(
        {
            "gpetMag_PS": [23.29, 23.31, 20, -999, 20],
            "gpetMagErr_PS": [0.1, 0.1, 1.1, 5, -999],
            "ypetMag_PS": [21.3, 20, 20, 20, 21.5],
        }
    )
    kept = vexas.input_cuts(table)
    assert list(kept["gpetMag_PS"]) == [23.29, -999]
    assert "ypetMag_PS: no error column" in kept.meta["AS_CUTS"]
    blanked = vexas.input_cuts(table, "pan-starrs", drop=False)
    np.testing.assert_array_equal(blanked["gpetMag_PS"], [23.29, np.nan, np.nan, -999, 20])
    assert blanked.meta["AS_NCUT"] == 3
    assert table["gpetMag_PS"][1] == 23.31


def test_cuts_apply_to_corrected_magnitudes_and_to_named_columns():
    table = Table({"mag_auto_g_DES": [25.1, 25.1, 99], "ebv": [0.1, 0, 0], "m": [1, 2, 30.0]})
    assert list(vexas.input_cuts(table)["m"]) == [1, 30]
    assert list(vexas.input_cuts(astrosheep.deredden(table))["m"]) == [1, 30]
    assert list(vexas.input_cuts(table, limits={"m": 24})["m"]) == [1]
    assert list(vexas.input_cuts(table[["m"]], limits={"m": 24})["m"]) == [1, 2]


def test_the_survey_must_be_clear():
    both = Table({"mag_auto_g_DES": [20.0], "g_petro_SM": [26.0]})
    assert len(vexas.input_cuts(both, "DES")) == 1
    for table, survey in [(both, None), (both, "Pan-STARRS"), (astrosheep.simulate(3), None)]:
        with pytest.raises(ValueError, match="needs the optical bands"):
            vexas.input_cuts(table, survey)


def test_band_coverage():
    table = Table({"W1mag": [15.0, 14.0], "mag_auto_g_DES": [99, 20.0]})
    coverage = vexas.band_coverage(table)
    assert list(coverage.iterrows()) == [("mag_auto_g_DES", 1, 0.5), ("W1mag", 2, 1.0)]


@pytest.fixture
def bright():
    return Table(
        {
            "ra": [1.0, 2, 3, 4, 5],
            "dec": np.zeros(5),
            "mag_auto_r_DES": [14, 16, 19, 99, 14],
            "mag_auto_z_DES": [13.5, 16, 19, 14, 14],
            "r_petro_SM": [10.4, 16, 17, 10, np.nan],
            "z_petro_SM": [10, 15.5, 17, 14, -9999],
        }
    )


def test_saturation_is_corrected_once_and_only_where_the_surveys_disagree(bright, tmp_path):
    result = vexas.correct_saturation(bright)
    np.testing.assert_allclose(result["mag_auto_r_DES"], [10.5, 16, 19, 99, 14])
    np.testing.assert_allclose(result["mag_auto_z_DES"], [10.2, 16, 19, 14, 14])
    assert (result.meta["AS_NSAT"], bright["mag_auto_r_DES"][0]) == (1, 14)
    assert list(result["saturation_corrected"]) == [True, False, False, False, False]
    result["r_petro_SM"][0] = 8
    result.write(tmp_path / "t.csv")
    again = vexas.correct_saturation(Table.read(tmp_path / "t.csv"))
    assert (again.meta["AS_NSAT"], again["mag_auto_r_DES"][0]) == (0, 10.5)


def test_saturation_from_a_second_table(bright):
    des, skymapper = bright[bright.colnames[:4]], bright["ra", "dec", "r_petro_SM"][[3, 0]]
    result = vexas.correct_saturation(des, skymapper)
    np.testing.assert_allclose(result["mag_auto_r_DES"], [10.5, 16, 19, 99, 14])
    with pytest.raises(ValueError, match="optical bands of SkyMapper"):
        vexas.correct_saturation(des)


def test_offsets_go_either_way_once():
    table = QTable({"gpetMag_PS": [18, -999] * u.mag, "zpetMag_PS": [17, -999] * u.mag})
    table["ypetMag_PS"], table["z_petro_SM"] = [17.0, 17.0] * u.mag, [16.3, 16.3] * u.mag
    moved = vexas.apply_offsets(table, "Pan-STARRS")
    values = [moved[name].value for name in table.colnames]
    np.testing.assert_allclose(values, [[17.8, -999], [16.3, -999], [17, 17], [16.3, 16.3]])
    assert moved.meta["AS_NOFFS"] == 1
    assert vexas.apply_offsets(moved, "SkyMapper").meta["AS_NOFFS"] == 0
    np.testing.assert_allclose(vexas.apply_offsets(table, "SkyMapper")["z_petro_SM"].value, 17)
    with pytest.raises(ValueError, match="not DES"):
        vexas.apply_offsets(astrosheep.simulate(2, survey="vexas-des"))
