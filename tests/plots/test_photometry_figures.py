import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from matplotlib.colors import to_hex
from matplotlib.path import Path

import astrosheep
from astrosheep import plots
from astrosheep._keys import Key
from astrosheep.plots._bands import Bands


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_contours_hold_the_shares_that_they_claim(ax):
    g, r, i = np.random.default_rng(0).normal(20, 0.4, (3, 20_000))
    table = Table({"modelMag_g": g, "modelMag_r": r, "modelMag_i": i, "kind": ["qso"] * len(g)})
    plots.colour_colour(table, label="kind", ax=ax)
    points = np.column_stack([g - r, r - i])
    for rings, share in zip(ax.collections[0].allsegs, (0.9, 0.75, 0.5), strict=True):
        outline = Path(max(rings, key=len))
        assert outline.contains_points(points).mean() == pytest.approx(share, abs=0.01)
    assert to_hex(ax.lines[0].get_color()).upper() == plots.CLASS_COLOURS["QSO"]
    assert legend(ax) == ["Quasars (20,000)"]


def test_identical_rows_can_be_drawn(result, ax):
    plots.colour_colour(result[[10] * 100], min_confidence=0, ax=ax)
    ax.figure.draw_without_rendering()
    assert legend(ax)[0].endswith("(100)")


def test_bands_go_by_their_names_or_columns_and_faint_is_down(result, ax):
    plots.colour_magnitude(result, ("w1", "W2MPRO"), "psfMag_r", ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("W1 \N{MINUS SIGN} W2 (mag)", "psfMag_r (mag)")
    assert ax.yaxis_inverted()


@pytest.mark.parametrize(
    ("colour", "message"), [(("g", "q"), "no band 'q'; it has u, g, r"), ("gr", "two bands")]
)
def test_a_wrong_colour_is_refused(result, colour, message):
    with pytest.raises(ValueError, match=message):
        plots.colour_colour(result, colour)


def test_the_magnitude_histogram_has_exact_counts_safe_range_and_outliers(result, confident, ax):
    result["warning_flag"][100:400] = 2
    plots.magnitude_histogram(result, ax=ax)
    r = np.array(result["modelMag_r"])
    everything, *classes, safe = ax.patches
    counts, edges, _ = everything.get_data()
    assert (counts == np.histogram(r, edges)[0]).all()
    for steps, rows in zip(classes, confident.values(), strict=True):
        assert (steps.get_data().values == np.histogram(r[rows], edges)[0]).all()
    low, high = map(float, result.meta["AS_SAFE"].split("=")[1].split(":"))
    assert (safe.get_x(), safe.get_width()) == pytest.approx((low, high - low))
    outliers = np.histogram(r[result["warning_flag"] == 2], edges)[0]
    shares = ax.figure.axes[1].patches[-1].get_data().values
    assert shares == pytest.approx(outliers / counts.clip(1))


def test_only_the_reference_band_has_a_safe_range(result, ax):
    assert "Safe range" not in legend(plots.magnitude_histogram(result, "g", ax=ax))


def test_markers_masks_and_upper_limits_are_not_magnitudes():
    table = Table(
        {
            "modelMag_r": np.ma.array([20, 99, -9999, np.nan, 20], mask=[0, 0, 0, 0, 1]),
            "w3mpro": [12.0] * 5,
            "w3sigmpro": [0.1, np.nan, 9999, 0.1, 0.1],
        }
    )
    bands = Bands(table)
    assert np.isfinite(bands["r"].read(table)).tolist() == [True, False, False, False, False]
    assert np.isfinite(bands["W3"].read(table)).tolist() == [True, False, False, True, True]


def test_fluxes_are_drawn_as_magnitudes():
    table = Table({"flux_g": [1.0], "flux_r": [36.31] * u.uJy})
    assert Bands(table).reference.read(table) == pytest.approx(20, abs=1e-3)


def test_columns_that_the_user_mapped_are_found_through_the_metadata(ax):
    table = astrosheep.simulate(300)
    columns = {f"modelMag_{band}": f"mí {band}" for band in "ugriz"}
    table.rename_columns(list(columns), list(columns.values()))
    plots.magnitude_histogram(astrosheep.classify(table, columns=columns), ax=ax)
    assert ax.figure.axes[1].get_xlabel() == "r (mag)"
    assert legend(ax)[0] == f"All ({np.count_nonzero(table['mí r'] > 0)})"


def test_a_band_is_read_as_classify_read_it():
    table = astrosheep.simulate(100)
    table.remove_columns([name for name in table.colnames if name.startswith("extinction")])
    table["dust, mine"] = 0.5
    table.rename_column("modelMag_r", "r, total")
    result = astrosheep.classify(table, columns={"ebv": "dust, mine", "modelMag_r": "r, total"})
    result.remove_column("modelMag_u")
    bands = Bands(result)
    assert np.nanmedian(table["r, total"] - bands["r"].read(result)) == pytest.approx(1.1425, 1e-3)
    with pytest.raises(ValueError, match="no band 'modelMag_u'"):
        bands["modelMag_u"]


def test_a_result_that_recorded_no_plan_is_matched_again():
    table = astrosheep.simulate(100)
    table.rename_column("modelMag_r", "mine")
    result = astrosheep.classify(table, columns={"modelMag_r": "mine"})
    expected = Bands(result)["r"].read(result)
    del result.meta[Key.COLUMN_PLAN]
    np.testing.assert_array_equal(Bands(result)["r"].read(result), expected)


def test_a_models_own_columns_are_drawn_by_kind_and_their_names_stay_text(ax):
    table = astrosheep.simulate(400)
    table = Table(
        {
            r"$\oops{$": table["modelMag_g"],
            "counts": 10 ** (0.4 * (22.5 - table["modelMag_r"].value.clip(0))),
            "size": table["psfMag_r"].value - table["modelMag_r"].value,
            "class": table["class"],
        }
    )
    inputs = {"magnitudes": [r"$\oops{$"], "fluxes": ["counts"], "extra": ["size"]}
    result = astrosheep.classify(table, astrosheep.train(table, epochs=1, **inputs))
    bands = Bands(result)
    assert [band.label for band in bands.main] == [r"$\oops{$", "counts"]
    assert 17 < np.nanmedian(bands["counts"].read(result)) < 22
    plots.colour_magnitude(result, min_confidence=0, ax=ax)
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel().startswith(r"$\oops{$")


def test_imputed_magnitudes_get_a_panel_and_an_rmse_for_each_band(ax):
    true = np.linspace(15, 22, 300)
    bands = np.tile(["u", "$g^$", "r"], 100)
    imputed = true + np.where(bands == "u", 0.5, -0.25)
    imputed[:3] = np.nan
    plots.imputed_against_true(Table({"band": bands, "true": true, "imputed": imputed}), ax=ax)
    ax.figure.draw_without_rendering()
    panels = ax.figure.axes[:3]
    notes = [panel.texts[0].get_text() for panel in panels]
    assert notes == ["u\nRMSE 0.500", "$g^$\nRMSE 0.250", "r\nRMSE 0.250"]
    assert [panel.collections[0].get_array().sum() for panel in panels] == [99] * 3


def test_too_many_imputed_bands_are_refused():
    numbers = np.arange(40.0)
    with pytest.raises(ValueError, match="At most 30 bands"):
        plots.imputed_against_true(Table({"band": numbers, "true": numbers, "imputed": numbers}))
