import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import astrosheep
from astrosheep import classify, redshift_pdf, stacked_nz

GRID = np.linspace(0, 5, 101)
EDGES = [0, 0.2, 0.5, 9]


@pytest.fixture(scope="module")
def result():
    table = astrosheep.simulate(600, seed=2)
    for name in table.colnames[3:-2]:
        table[name][1] = np.nan
    result = redshift_pdf(classify(table), GRID)
    result["w"] = np.random.default_rng(0).uniform(0, 2, len(result))
    return result


def test_the_stack_counts_the_sources_that_are_not_stars(result):
    stack = stacked_nz([result[:50], result[50:]], resamples=0)
    assert stack.colnames == ["z", "n", "z_mean"]
    assert np.trapezoid(stack["n"], GRID) == pytest.approx((1 - result["p_star"]).sum(), 1e-4)
    assert stack["z_mean"][0] == pytest.approx(
        np.trapezoid(stack["n"] * GRID, GRID) / np.trapezoid(stack["n"], GRID)
    )


def test_bins_and_weights_for_one_class(result, tmp_path):
    galaxies = redshift_pdf(result, GRID, given="GALAXY", overwrite=True)
    astrosheep.write(galaxies, tmp_path / "pdf.fits")
    stack = stacked_nz(tmp_path / "pdf.fits", by="z_phot_galaxy", bins=EDGES, weights="w")
    places = np.digitize(galaxies["z_phot_galaxy"].filled(-1), EDGES)
    for place, low in enumerate(EDGES[:-1], 1):
        rows = galaxies[places == place]
        expected = np.array(rows["w"] * rows["p_galaxy"]) @ np.array(rows["z_pdf"])
        assert_allclose(stack["n"][stack["bin_low"] == low], expected, rtol=1e-5)


@given(st.lists(st.integers(0, 600), max_size=4).map(sorted))
def test_chunks_change_neither_the_stack_nor_its_errors(result, cuts):
    options = {"by": "z_phot", "bins": EDGES, "weights": result["w"].value, "resamples": 10}
    chunks = (result[start:stop] for start, stop in zip([0, *cuts], [*cuts, 600], strict=True))
    whole, chunked = stacked_nz(result, **options), stacked_nz(chunks, **options)
    for name in "n", "n_error", "z_mean", "z_mean_error":
        assert_allclose(chunked[name], whole[name], rtol=1e-4 if "error" in name else 1e-7)


def test_errors_are_those_of_drawing_the_rows_again(result):
    rows, rng = result[2:], np.random.default_rng(1)
    each = np.array(1 - rows["p_star"])[:, None] * np.array(rows["z_pdf"])
    drawn = rng.poisson(1, (2000, len(rows))) @ each
    means = np.trapezoid(drawn * GRID, GRID) / np.trapezoid(drawn, GRID)
    stack = stacked_nz(rows, resamples=1000, keep_resamples=True)
    assert_allclose(stack["n_error"][:40], drawn.std(axis=0)[:40], rtol=0.15)
    assert stack["z_mean_error"][0] == pytest.approx(means.std(), rel=0.1)
    assert_allclose(stack["n_resampled"].std(axis=1, ddof=1), stack["n_error"])


def test_an_empty_bin_is_zero_and_has_no_mean(result):
    stack = stacked_nz(result, by="z_phot", bins=[20, 30])
    assert not stack["n"].any()
    assert np.isnan(stack["z_mean"]).all()


@pytest.mark.parametrize("other", [{"grid": GRID + 1}, {"grid": GRID, "given": "QSO"}])
def test_unlike_chunks_are_refused(result, other):
    with pytest.raises(ValueError, match="different grids"):
        stacked_nz([result, redshift_pdf(result[:5], overwrite=True, **other)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": np.ones(599)}, "one for each row"),
        ({"weights": np.ones(601)}, "one for each row"),
        ({"weights": -np.ones(600)}, "0 or more"),
        ({"weights": "z_phot"}, "row 1 is nan"),
        ({"resamples": 1}, "2 or more"),
    ],
)
def test_mistakes(result, options, message):
    with pytest.raises(ValueError, match=message):
        stacked_nz(result, **options)


def test_tomographic_bins_have_the_mean_redshifts_of_their_spectra(shared):
    result = classify(shared / "sky" / "cnoc2_test.fits")
    galaxies = result[(result["modelMag_r"] < 21.5) & (result["class"] == "GALAXY")]
    stack = stacked_nz(redshift_pdf(galaxies, given="GALAXY"), by="z_phot_galaxy", bins=3)
    bins = stack[stack["z"] == 0]
    places = np.digitize(galaxies["z_phot_galaxy"], bins["bin_low"][1:])
    spectra = [galaxies["redshift"][places == place].mean() for place in range(3)]
    assert_allclose(bins["z_mean"], spectra, rtol=0, atol=0.04)
