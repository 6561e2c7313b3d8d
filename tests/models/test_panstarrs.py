"""The pretrained Pan-STARRS model: the tables that it reads."""

import numpy as np
import pytest
from astropy.table import Table

from astrosheep import classify
from tests.helpers import assert_same_results

# A made-up galaxy, quasar and star, as bands x sources.
PSF = np.array(
    [
        [20.9, 19.8, 19.35, 19.1, 18.95],
        [19.7, 19.6, 19.6, 19.5, 19.5],
        [19.8, 19, 18.65, 18.5, 18.4],
    ]
).T
KRON = PSF + np.array([-0.8, 0.08, 0.07])
WISE = {"w1mpro": [15.2, 15.6, 16.7], "w2mpro": [15.0, 14.4, 16.7]}


def columns(pattern, values):
    return dict(zip(map(pattern.format, "grizy"), values, strict=True))


MEAN = columns("{}MeanPSFMag", PSF) | columns("{}MeanKronMag", KRON)


@pytest.mark.parametrize("population", ["field", "targets"])
@pytest.mark.parametrize("wise", [{}, WISE], ids=["optical", "WISE"])
def test_plain_sources(wise, population):
    result = classify(Table(MEAN | wise), population=population)
    assert result["class_pred"][::2].tolist() == ["GALAXY", "STAR"]
    # Without WISE, a blue star has nearly the same colours.
    assert result["p_qso"][1] > (0.9 if wise else 0.3)
    assert (result.meta["AS_MNAME"], result["warning_flag"].tolist()) == ("panstarrs", [0, 0, 0])


@pytest.mark.parametrize(("psf", "kron"), [("{}PSFMag", "{}KronMag"), ("{}mag", "{}Kmag")])
def test_spellings(psf, kron):
    table = Table(columns(psf, PSF) | columns(kron, KRON))
    assert_same_results(classify(table), classify(Table(MEAN)))


def test_viziers_names_need_evidence_and_an_sdss_set_is_left_to_sdss():
    bare = columns("{}mag", PSF)
    with pytest.raises(ValueError, match="columns="):
        classify(Table(bare))
    assert classify(Table(bare | {"f_objID": [1, 2, 3]})).meta["AS_MNAME"] == "panstarrs"
    joined = bare | {"umag": PSF[0] + 1} | columns("{}Kmag", KRON)
    assert "gMeanPSFMag=" not in classify(Table(joined), "panstarrs").meta["AS_BANDS"]


@pytest.mark.parametrize(
    "marks", [{"nDetections": [2, 3, 60]}, {"Nd": [1, 3, 60]}, {"primaryDetection": [0, 1, 1]}]
)
def test_spurious_and_repeated_rows_are_flagged(marks):
    assert classify(Table(MEAN | marks))["warning_flag"].tolist() == [6, 0, 0]


def test_a_table_that_fits_two_models_says_which_was_used():
    sdss = dict(zip((f"modelMag_{b}" for b in "ugriz"), [PSF[0] + 1, *PSF[:4]], strict=True))
    meta = classify(Table(MEAN | sdss)).meta
    assert meta["AS_MNAME"] == "panstarrs"
    assert "modelMag_z: the panstarrs model was used, and model=sdss would" in meta["AS_OMIT"]
    assert classify(Table(MEAN | sdss), "sdss").meta["AS_MNAME"] == "sdss"


@pytest.mark.parametrize("band", "grizy")
def test_one_kron_band_says_nearly_what_five_do(band):
    one = {name: MEAN[name] for name in MEAN if "PSF" in name or name.startswith(band)}
    found, whole = (classify(Table(table))["p_galaxy"] for table in (one, MEAN))
    assert found.tolist() == pytest.approx(whole.tolist(), abs=0.05)
