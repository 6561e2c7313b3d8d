import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import astrosheep

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def ax():
    return Figure(figsize=(9, 4), dpi=40).add_subplot()


@pytest.fixture(scope="package")
def _result():
    table = astrosheep.simulate(3000, seed=1)
    for name in table.colnames:  # The first rows have too little photometry.
        if "Mag" in name or "mpro" in name or "_m_" in name:
            table[name][:7] = np.nan
    result = astrosheep.redshift_pdf(
        astrosheep.classify(table, ignore="dust"), np.linspace(0, 5, 101)
    )
    noise = np.random.default_rng(0).normal(0, 0.1, (3, len(result)))
    for name, values in zip(("parallax", "pmra", "pmdec"), noise, strict=True):
        result[name] = values + 5 * (result["class"] == "STAR")
    return result


@pytest.fixture
def result(_result):
    """Simulated sources, classified, with p(z) and made-up astrometry in which stars move by 5."""
    return _result.copy()


@pytest.fixture
def confident(result):
    """Which rows are drawn as each class."""
    sure = result["confidence"].filled(0) >= np.float32(0.7)
    predicted = result["class_pred"].filled("")
    return {name: np.array(sure & (predicted == name)) for name in ("GALAXY", "QSO", "STAR")}
