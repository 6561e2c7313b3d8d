import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from numpy.testing import assert_allclose

from astrosheep.sky import density_map, mean_density, threshold_counts


def test_threshold_counts_by_hand():
    result = Table(
        {
            "class_pred": MaskedColumn(
                ["QSO", "QSO", "STAR", "GALAXY", "QSO"], mask=[0, 0, 0, 0, 1]
            ),
            "confidence": MaskedColumn([0.7, 0.9, 0.55, 0.4, 1], mask=[0, 0, 0, 0, 1], dtype="f4"),
        }
    )
    counts = threshold_counts([result[:2], result[2:]], np.array([0.5, 0.7, 0.9]))
    assert counts.colnames == ["threshold", "n_galaxy", "n_qso", "n_star"]
    assert counts.as_array().tolist() == [(0.5, 0, 2, 1), (0.7, 0, 2, 0), (0.9, 0, 1, 0)]


@pytest.mark.parametrize(
    ("half_width", "nside"),
    [(4, 64), (4, 8192), (180, 64), (0.2, 64)],
    ids=["edges", "sparse pixels", "whole sky", "within a pixel"],
)
def test_field_of_known_density(field, half_width, nside):
    result = field(200_000, half_width)
    census = mean_density(density_map(result, nside), result)
    expected = 200_000 / result.meta["area"] * np.array([0.5, 0.2, 0.3]) / 2
    assert np.all(abs(census["density"] - expected) < 3 * census["density_error"])
    assert_allclose(census["density"], expected, rtol=0.02)
    assert census.meta["AS_AREA"] == pytest.approx(result.meta["area"], rel=0.01)


def test_edges_and_a_hole_would_bias_a_plain_mean(field):
    result = field(200_000, 8)
    truth = len(result) / result.meta["area"] * 0.5
    result = result[(result["ra"] > 3) | (abs(result["dec"]) > 2)]
    sky_map = density_map(result, min_confidence=0)
    assert sky_map["density_galaxy"].mean() < 0.9 * truth
    assert mean_density(sky_map)["density"][0] == pytest.approx(truth, rel=0.015)


@pytest.mark.parametrize(("rows", "half_width"), [(0, 1), (3, 1), (100, 0)])
def test_no_density_without_an_interior(field, rows, half_width):
    result = field(rows, half_width)
    census = mean_density(density_map(result, min_confidence=0), result)
    assert census["count"].sum() == rows
    assert census["density"].mask.all()
    assert "AS_AREA" not in census.meta
