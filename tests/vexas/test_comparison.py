"""Comparisons of classified tables, on made-up rows."""

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from astrosheep import vexas


def classified(ra, p_star, prefix=""):
    p_star = np.array(p_star)
    names = np.where(p_star > 0.5, "STAR", "GALAXY")
    table = Table({"ra": np.array(ra, float), "dec": np.zeros(len(ra))})
    table[f"{prefix}class_pred"] = MaskedColumn(names, mask=np.isnan(p_star))
    for name, values in {"galaxy": 1 - p_star, "qso": 0 * p_star, "star": p_star}.items():
        table[f"{prefix}p_{name}"] = values
    return table


def test_common_sources_are_mutual_and_classified_in_both():
    left = classified([1, 1.0003, 2, 3, 4, 9], [0.9, 0.1, 0.9, 0.2, 0.5, 0.5])
    right = classified([4, 3, 2, 1.0001], [np.nan, 0.0, 0.1, 0.85], "ps_")
    comparison = vexas.compare(left, right, right_prefix="ps_")
    assert list(comparison.iterrows("left_row", "right_row")) == [(0, 3), (2, 2), (3, 1)]
    np.testing.assert_allclose(comparison["dp_star"], [0.05, 0.8, 0.2], atol=1e-6)
    np.testing.assert_allclose(comparison["separation"], [0.36, 0, 0], atol=1e-5)
    summary = vexas.agreement(comparison)
    np.testing.assert_allclose(summary["same_class"], [2 / 3, 1, 2 / 3, 2 / 3])
    np.testing.assert_allclose(summary["over_0p1"], [2 / 3, 0, 2 / 3, 2 / 3])
    np.testing.assert_allclose(summary["over_0p5"], [1 / 3, 0, 1 / 3, 1 / 3])


def test_row_by_row_and_nothing_in_common():
    left, right = classified([1, 2], [0.9, 0.2]), classified([5, 6], [0.9, 0.7])
    assert list(vexas.compare(left, right, None)["class_right"]) == ["STAR", "STAR"]
    assert len(vexas.compare(left, right[:0])) == len(vexas.compare(left[:0], right)) == 0
    with pytest.raises(ValueError, match="no classified source in common"):
        vexas.agreement(vexas.compare(left, right))
    with pytest.raises(ValueError, match="need a radius"):
        vexas.compare(left, right[:1], None)


def test_faint_test_counts_only_sources_measured_to_be_faint():
    result = classified([1, 2, 3, 4, 5, 5.0003], [0.1, 0.9, 0.9, 0.1, 0.1, 0.1])
    result["mag_auto_r_DES"], result["mag_auto_i_DES"] = [23, 23, 23, 99, 21, 23], 23.0
    result["class"] = "QSO"  # Not the labels to test against.
    vvds = Table({"ALPHA": [1.0, 2, 3, 4, 5], "DELTA": np.zeros(5), "Z": [1, 1, 0, 1, 1.0]})
    vvds["ZFLAGS"] = 4
    spectra = vexas.clean_spectra(vvds, "VVDS")
    matrix = vexas.faint_test(result, spectra)
    assert list(matrix[0]) == ["GALAXY", 2, 1, 0, 1, 0.5]
    assert list(matrix["recall"].filled(-1)) == [0.5, -1, 1]
    assert vexas.faint_test(result, spectra, magnitude="mag_auto_i_DES")["rows"].sum() == 5
    assert vexas.faint_test(result, spectra, fainter_than=24)["rows"].sum() == 0
