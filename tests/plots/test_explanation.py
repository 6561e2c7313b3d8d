import numpy as np
import pytest

import astrosheep
from astrosheep import plots
from astrosheep.plots._colours import colour_contours
from astrosheep.plots._diagram import tallied
from tests.helpers import STORED


def panels(ax):
    return {panel.get_xlabel().split(" of ")[0]: panel for panel in ax.figure.axes}


@pytest.mark.parametrize("alone", [False, True])
def test_the_figure_shows_the_sources_own_numbers(result, alone, ax):
    bright = (result["class_pred"] == "QSO") & (result["w2mpro"] < 16)
    table = astrosheep.classify(result, overwrite=True, ignore="dust")
    row = int(np.flatnonzero(bright.filled(False))[0])
    source = table[row]
    table, row = (table[[row]], 0) if alone else (table, row)
    found = panels(plots.explanation(table, row, ax=ax))
    assert f"{source['ra']:.5f}" in ax.texts[0].get_text()
    fluxes = found["Wavelength (\N{MICRO SIGN}m)"].lines[0].get_ydata()
    assert fluxes[0] == pytest.approx(source["modelMag_u"], abs=1e-4)
    star = found["u \N{MINUS SIGN} g"].lines[-1].get_xydata()[0]
    assert star == pytest.approx(-np.diff([source[f"modelMag_{b}"] for b in "ugr"]), abs=1e-4)
    assert len(found["u \N{MINUS SIGN} g"].collections) == 3
    terms = astrosheep.explain(table, row)
    bars = [bar.get_width() for bar in found["log$_{10}$"].containers[1]][:-1]
    assert bars == pytest.approx(np.clip((terms["qso"] - terms["star"]) / np.log(10), -6, 6))
    z, density = found["Redshift"].lines[-1].get_data()
    assert np.trapezoid(density, z) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("bands", ["gr", "gri"])
def test_a_source_with_few_bands_is_drawn(result, bands, ax):
    table = astrosheep.classify(result[[f"modelMag_{band}" for band in "ugriz"]])
    for band in "ugriz":
        table[f"modelMag_{band}"][10] = 19 if band in bands else np.nan
    plots.explanation(astrosheep.classify(table, overwrite=True), 10, ax=ax)
    assert len(ax.figure.axes) == 2 + len(bands)
    assert "Flag" in ax.texts[0].get_text() or len(bands) == 3


@pytest.mark.parametrize("path", sorted(STORED.glob("format1_*.sheep")))
def test_every_method_is_drawn(path, sdss, ax):
    result = astrosheep.classify(sdss, path)
    plots.explanation(result, 0, path, ax=ax)
    assert ("Redshift" in panels(ax)) == ("z_phot_qso" in result.colnames)


def test_figures_use_the_dust_map_as_classify_did(sdss):
    sdss["ra"], sdss["dec"] = 60.0, 10.0  # Behind about a quarter of a magnitude of reddening.
    spans = [
        tallied(
            colour_contours, astrosheep.classify(sdss, ignore=ignore), drawn_by="class"
        ).histogram.span(1, 0.4)
        for ignore in ([], ["dust"])
    ]
    assert 0.1 < spans[1][0] - spans[0][0] < 0.4
