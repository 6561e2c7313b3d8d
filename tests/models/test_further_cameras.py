"""The pretrained models that have no spectra of their own, on a made-up galaxy, quasar and star."""

import numpy as np
import pytest
from astropy.table import Table

from astrosheep import Model, classify, model_report
from astrosheep._models.model import PRETRAINED

KINDS = ["GALAXY", "QSO", "STAR"]
AB = {
    "u": np.array([22.2, 20.3, 21.9]),
    "v": np.array([21.9, 20.25, 21.5]),
    "g": np.array([20.6, 20.2, 19.9]),
    "r": np.array([19.45, 20.05, 19.05]),
    "i": np.array([19.0, 19.9, 18.7]),
    "z": np.array([18.75, 19.9, 18.55]),
    "y": np.array([18.6, 19.85, 18.48]),
}
MISSED = np.array([1.1, 0, 0])  # By a psf fit.


def nanojanskys(family, shift=0):
    return {f"{b}_{family}Flux": 10 ** (0.4 * (31.4 - AB[b] - shift)) for b in "ugrizy"}


@pytest.mark.parametrize(
    "table",
    [
        nanojanskys("cModel") | nanojanskys("psf", MISSED),
        nanojanskys("cModel") | {"refExtendedness": [1.0, 0.0, 0.0]},
        nanojanskys("gaap1p0", 0.7 * MISSED) | {"refExtendedness": [1.0, 0.0, 0.0]},
        {f"mag_{band}_lsst": AB[band] for band in "ugrizy"},
    ],
    ids=["psf", "extendedness", "GAaP", "RAIL"],
)
def test_rubin(table):
    result = classify(Table(table))
    assert (result.meta["AS_MNAME"], result["class_pred"].tolist()) == ("rubin", KINDS)
    assert result["warning_flag"].tolist() == [0, 0, 0]
    assert result["z_phot"][0] == pytest.approx(0.22, abs=0.1)


def test_rubins_flag_0_ends_with_the_real_galaxies():
    shifts = np.array([4.4, 3.7, 0])
    result = classify(Table({f"mag_{band}_lsst": AB[band] + shifts for band in "ugrizy"}))
    assert result["warning_flag"].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("hsc", {f"{band}_psfflux_mag": AB[band] + MISSED for band in "grizy"}),
        ("hsc", {"i_extendedness_value": [1.0, 0.0, 0.0]}),
        ("kids", {"MAG_AUTO": AB["r"] - 0.7 * MISSED + 0.05}),
        ("kids", {"CLASS_STAR": [0.03, 0.98, 0.98]}),
    ],
)
def test_hsc_and_kids(name, shape):
    pattern, bands = ("{}_cmodel_mag", "grizy") if name == "hsc" else ("MAG_GAAP_{}", "ugriZY")
    table = {pattern.format(band): AB[band.lower()] for band in bands} | shape
    result = classify(Table(table | {"w1mpro": [16.0, 16.0, 16.9], "w2mpro": [15.8, 14.8, 16.95]}))
    assert (result.meta["AS_MNAME"], result["class_pred"].tolist()) == (name, KINDS)
    assert result["warning_flag"].tolist() == [0, 0, 0]
    assert result["z_phot"][0] == pytest.approx(0.22, abs=0.1)


def test_skymapper():
    table = {f"{band}_psf": AB[band] - 3 + MISSED for band in "uvgriz"}
    table |= {f"{band}_petro": AB[band] - 3 for band in "uvgriz"}
    table |= {"w1mpro": [13.0, 13.0, 13.9], "w2mpro": [12.85, 11.8, 13.95]}
    result = classify(Table(table))
    assert (result.meta["AS_MNAME"], result["class_pred"].tolist()) == ("skymapper", KINDS)
    assert result["warning_flag"].tolist() == [0, 0, 0]


@pytest.mark.parametrize("name", PRETRAINED)
def test_each_network_has_its_importances(name):
    model = Model.pretrained(name)
    for part in model.by_population.values():
        table = model_report(model.with_estimator(part.estimator), "importances")
        assert table["feature"].tolist() == [item.name for item in model.inputs]
        assert table["importance"].sum() == pytest.approx(1, abs=1e-3)
