import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table

import astrosheep
from astrosheep import plots
from astrosheep.plots import _skymap as skymap
from astrosheep.plots._diagram import tallied
from astrosheep.sky._map_table import pixels_and_counts


def field(ra, dec, rows=40_000):
    """Quasars spread evenly over a box."""
    rng = np.random.default_rng(0)
    sines = rng.uniform(*np.sin(np.radians(dec)), rows)
    table = Table({"ra": rng.uniform(*ra, rows) % 360, "dec": np.degrees(np.arcsin(sines))})
    table["class_pred"], table["confidence"] = "QSO", 1.0
    return table


@pytest.mark.parametrize(("ra", "dec"), [((10, 10.1), (0, 0.1)), ((-20, 15), (40, 60))])
def test_a_small_field_is_zoomed_to_with_east_left_and_its_true_density(ra, dec, ax):
    plots.sky_density(field(ra, dec), "quasar", ax=ax)
    assert ax.get_xlim() == pytest.approx(ra[::-1], abs=0.15 * np.ptp(ra))
    assert ax.get_ylim() == pytest.approx(dec, abs=0.15 * np.ptp(dec))
    area = np.ptp(ra) * np.degrees(np.ptp(np.sin(np.radians(dec))))
    assert np.ma.median(ax.images[0].get_array()) == pytest.approx(40_000 / area, rel=0.06)
    assert not ax.xaxis.get_major_formatter()(-10, 0).startswith("-")


def test_a_wide_field_is_shown_in_its_place_on_the_whole_sky(ax):
    plots.sky_density(field((0, 200), (0, 90)), "QSO", ax=ax)
    filled = ~ax.images[0].get_array().mask
    height, width = filled.shape
    assert filled.mean() == pytest.approx(np.pi / 4 * 200 / 720, rel=0.2)
    assert filled[2 * height // 3, 3 * width // 4]  # RA falls to the right, from 180 in the middle.
    assert not filled[2 * height // 3, width // 4]
    assert not filled[: height // 3].any()


def test_the_galactic_frame_finds_the_galactic_centre(ax):
    plots.sky_density(field((266, 266.8), (-29.3, -28.6)), "QSO", frame="galactic", ax=ax)
    assert np.abs([*ax.get_xlim(), *ax.get_ylim()]).max() < 0.7
    assert ax.get_xlabel() == "Galactic longitude (deg)"


def test_the_map_stays_small_and_exact_whatever_the_order_of_the_rows(monkeypatch):
    monkeypatch.setattr(skymap, "_MAX_PIXELS", 500)
    table = field((0, 90), (0, 50), 9000)
    table.sort("ra")
    chunks = [table[start : start + 1500] for start in range(0, len(table), 1500)]
    density = tallied(skymap.SkyDensity, chunks)
    nside, pixels, counts = density.map
    expected = pixels_and_counts(astrosheep.density_map(table, nside))
    assert 500 / 4 < len(density._sums.totals()[1]) <= 500
    assert (pixels == expected[0]).all()
    assert (counts[:3] == expected[1][:3]).all()
    assert (counts.sum(axis=0) == expected[1][3]).all()


def test_a_chosen_nside_is_kept_and_a_wrong_one_refused(ax):
    plots.sky_density(field((10, 11), (10, 11), 100), "QSO", nside=1, ax=ax)
    assert ax.images[0].get_array().max() == pytest.approx(100 / (41252.96 / 12))
    with pytest.raises(ValueError, match="power of two"):
        plots.sky_density(field((10, 11), (10, 11), 100), nside=3)


def test_gaia_medians_are_in_mas_whatever_the_columns_unit(result, ax):
    result["parallax"] = result["parallax"].value / 1000 * u.arcsec
    plots.gaia_astrometry(result, label="class", ax=ax)
    for panel in ax.figure.axes:
        medians = [np.nanmedian(line.get_ydata()) for line in panel.lines[1:]]
        assert medians == pytest.approx([0, 0, 5], abs=0.1)
    assert ax.get_xlabel() == "r (mag)"


def test_real_quasars_stand_still_and_real_stars_do_not(shared, ax):
    plots.gaia_astrometry(shared / "data/gaia_edr3_labelled.fits", label="class", ax=ax)
    quasars, stars = (line.get_ydata() for line in ax.lines[1:])
    assert np.nanmax(np.abs(quasars)) < 0.1 < 0.5 < np.nanmin(stars)
    assert ax.get_xlabel() == "G (mag)"
