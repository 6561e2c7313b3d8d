import numpy as np
import pytest
from astropy.table import Table

import astrosheep
from tests.helpers import bands, matrix

SDSS = dict(zip("ugriz", [4.239, 3.303, 2.285, 1.698, 1.263], strict=True))
OBSERVED = {f"{family}Mag_{band}": [20.0] for family in ("model", "psf") for band in SDSS}
EXTINCTION = {f"extinction_{band}": [0.1 * ratio] for band, ratio in SDSS.items()}
DERED = {f"dered_{band}": [20 - 0.1 * ratio] for band, ratio in SDSS.items()}
DUST = [{"ebv": [0.1]}, EXTINCTION, {"extinction_g": [0.3303]}, DERED, DERED | EXTINCTION]


@pytest.mark.parametrize("dust", DUST)
def test_a_model_sees_every_magnitude_corrected_once(dust):
    table = Table(OBSERVED | dust | {"w1mpro": [15.0]})
    for version in (table, astrosheep.deredden(table)):
        values = matrix(version)
        assert [values["modelMag_r"][0], values["psfMag_r"][0]] == pytest.approx([19.7715] * 2)
        assert values["w1mpro"] == pytest.approx(15 - 0.0184)


@pytest.mark.parametrize("suffix", ["fits", "vot", "csv"])
def test_deredden_happens_once_across_a_save(tmp_path, suffix):
    table = Table(OBSERVED | {"ebv": [0.1]})
    once = astrosheep.deredden(table)
    assert (once.meta["AS_NDRED"], table["modelMag_r"][0]) == (1, 20)
    assert "ebv" in once.meta["AS_DERED"]
    astrosheep.write(once, tmp_path / f"once.{suffix}")
    twice = astrosheep.deredden(astrosheep.read(tmp_path / f"once.{suffix}"))
    assert twice["modelMag_r"][0] == pytest.approx(19.7715)
    assert twice.meta["AS_NDRED"] == 0


def test_corrected_columns_are_not_corrected_again():
    result = astrosheep.deredden(Table(DERED | EXTINCTION))
    assert result["dered_r"][0] == pytest.approx(19.7715)


def test_psf_is_left_out_when_only_model_magnitudes_can_be_corrected():
    result = astrosheep.classify(Table(DERED | bands("psfMag_{}", "gri")))
    assert "psfMag_r" in result.meta["AS_OMIT"]


def test_markers_and_rows_of_unknown_reddening_are_left_alone():
    table = Table({"modelMag_r": [20.0, -9999, 20.0], "ebv": [0.1, 0.1, -9999]})
    result = astrosheep.deredden(table)
    np.testing.assert_allclose(result["modelMag_r"], [19.7715, -9999, 20])
    assert result["dereddened"].tolist() == [1, 0, 0]


def test_fluxes_brighten_and_keep_their_signal_to_noise():
    table = Table({"flux_r": [10.0], "flux_ivar_r": [4.0], "ebv": [0.1]})
    result = astrosheep.deredden(table)
    assert result["flux_r"][0] == pytest.approx(10 * 10 ** (0.4 * 0.2165))
    assert result["flux_r"][0] * result["flux_ivar_r"][0] ** 0.5 == pytest.approx(20)
    assert matrix(result)["flux_r"] == pytest.approx(matrix(table)["flux_r"])


def test_own_columns_need_their_coefficients():
    table = Table({"blue": [20.0], "dust": [0.1]})
    assert astrosheep.deredden(table, ebv="dust", coefficients={"blue": 4})["blue"][0] == 19.6
    with pytest.raises(ValueError, match=r"ebv=.*coefficients="):
        astrosheep.deredden(table)
