import numpy as np
import pytest
from astropy.table import Table

import astrosheep
from astrosheep import plots


@pytest.fixture
def scores(result):
    return {(row[0], row[1]): row[2] for row in astrosheep.evaluate(result)}


def test_the_triangle_puts_each_certain_class_in_its_own_corner(ax):
    p = np.repeat(np.eye(3), [1, 2, 3], axis=0)
    plots.probability_triangle(Table(p, names=["p_galaxy", "p_qso", "p_star"]), ax=ax)
    mesh = ax.collections[0]
    corners = {text.get_text(): text.xy for text in ax.texts}
    for count, name in enumerate(["GALAXY", "QSO", "STAR"], 1):
        (cell,) = np.argwhere(mesh.get_array().filled(0) == count)
        assert mesh.get_coordinates()[*cell].tolist() == pytest.approx(corners[name], abs=0.04)


def test_the_confusion_matrix_has_every_row_and_the_unclassified_too(result, ax):
    plots.confusion_matrix(result, ax=ax)
    predicted, names = result["class_pred"].filled(""), ["GALAXY", "QSO", "STAR"]
    expected = [
        ((result["class"] == a) & (predicted == b)).sum() for a in names for b in [*names, ""]
    ]
    assert [int(text.get_text().split()[1].replace(",", "")) for text in ax.texts] == expected
    assert sum(expected) == len(result)


def test_reliability_shows_overconfidence(ax):
    table = Table({"class": ["QSO"] * 60 + ["STAR"] * 40})
    table["class_pred"], table["p_galaxy"], table["p_qso"], table["p_star"] = "QSO", 0.0, 0.9, 0.1
    plots.reliability(table, ax=ax)
    assert ax.lines[1].get_xydata()[0] == pytest.approx([0.9, 0.6])
    assert ax.get_title().endswith("0.3000")


def test_photoz_panels_quote_what_evaluate_gives(result, scores, ax):
    plots.photoz_against_specz(result, ax=ax)
    for panel, name in zip(ax.figure.axes, ["GALAXY", "QSO"], strict=False):
        assert f"NMAD {scores['nmad', name]:.3f}" in panel.texts[0].get_text()
        assert f"Outliers {scores['outliers', name]:.1%}" in panel.texts[0].get_text()


def test_photoz_is_up_and_specz_across_and_needs_no_labels(ax):
    table = Table({"zspec": [1.0] * 20, "z_phot": [0.5] * 20, "class_pred": ["QSO"] * 20})
    plots.photoz_against_specz(table, "QSO", ax=ax)
    mesh = ax.collections[0]
    (cell,) = np.argwhere(mesh.get_array().filled(0) == 20)
    assert mesh.get_coordinates()[*cell].tolist() == pytest.approx([1, 0.5], abs=0.05)
    assert np.nanmax(ax.figure.axes[1].lines[1].get_ydata()) == pytest.approx(-0.25, abs=0.003)
    assert "as predicted" in ax.get_title()


def test_a_z_band_is_not_taken_for_a_redshift(result):
    del result["redshift"]
    result["z"] = result["modelMag_z"]
    with pytest.raises(ValueError, match="no spectroscopic redshifts"):
        plots.photoz_against_specz(result)


def test_the_redshift_histogram_has_exact_counts_and_no_stars(result, confident, ax):
    plots.redshift_histogram(result, redshift=None, ax=ax)
    for steps, name in zip(ax.patches, ["GALAXY", "QSO"], strict=True):
        counts, edges, _ = steps.get_data()
        assert (counts == np.histogram(np.array(result["z_phot"])[confident[name]], edges)[0]).all()


def test_the_stack_adds_up_to_the_expected_galaxies_and_quasars(result, ax):
    plots.stacked_redshifts(result, ax=ax)
    z, n = ax.lines[0].get_data()
    assert np.trapezoid(n, z) == pytest.approx((1 - result["p_star"]).sum(), rel=1e-4)
    density, edges, _ = ax.patches[0].get_data()
    assert density @ np.diff(edges) == pytest.approx((result["class"] != "STAR").sum(), rel=0.01)


def test_the_pit_histogram_is_a_density_and_quotes_evaluate(result, scores, ax):
    plots.pit_histogram(result, ax=ax)
    assert ax.patches[0].get_data().values.mean() == pytest.approx(1)
    assert f"{scores['pit_ks', 'all']:.3f}" in ax.texts[0].get_text()


@pytest.mark.parametrize("form", ["two tables", "comparison", "crossmatch"])
def test_probability_differences_give_the_shares_that_disagree(form, ax):
    left = Table({"ra": np.arange(10.0), "dec": np.zeros(10)})
    left["class_pred"], left["p_galaxy"], left["p_qso"], left["p_star"] = "GALAXY", 1.0, 0.0, 0.0
    right = left.copy()
    right["p_galaxy"][:3], right["p_star"][:3] = [0, 0.8, 0.8], [1, 0.2, 0.2]
    tables = {
        "two tables": lambda: (left, right[::-1]),
        "comparison": lambda: [astrosheep.vexas.compare(left, right)],
        "crossmatch": lambda: [astrosheep.crossmatch(left, right, "1arcsec")],
    }
    plots.probability_differences(*tables[form](), ax=ax)
    galaxy, qso, _ = (panel.texts[0].get_text().split()[4::5] for panel in ax.figure.axes)
    assert (galaxy, qso) == (["30.0%", "10.0%"], ["0.0%", "0.0%"])
    counts, edges, _ = ax.patches[0].get_data()
    assert (counts.sum(), counts[edges[:-1] > 0].sum()) == (10, 3)


def test_importances_are_shares_in_falling_order_and_names_stay_text(ax):
    table = Table(
        {"learner": ["_$a^$"] * 3, "feature": ["a", "$b_$", "c"], "importance": [1, 6, 3]}
    )
    plots.feature_importance(table, top=2, ax=ax)
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_yticklabels()] == ["$b_$", "c"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.6, 0.3])
    assert ax.get_legend().get_texts()[0].get_text() == "_$a^$"


def test_many_learners_are_averaged_and_one_can_be_chosen(ax):
    table = Table({"learner": list("abcd"), "feature": list("xxxy"), "importance": [1, 2, 3, 4]})
    plots.feature_importance(table, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == [0.75, 0.25]
    assert plots.feature_importance(table, learner="d").get_yticklabels()[0].get_text() == "y"
    with pytest.raises(ValueError, match="The learners are a, b, c, d"):
        plots.feature_importance(table, learner="e")
