"""What holds for every figure of a catalogue."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from astropy.table import QTable
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import astrosheep
from astrosheep import plots
from astrosheep.plots import _diagram as diagram

NAMES = [
    "sky_density",
    "probability_triangle",
    "colour_colour",
    "colour_magnitude",
    "magnitude_histogram",
    "redshift_histogram",
    "photoz_against_specz",
    "stacked_redshifts",
    "confusion_matrix",
    "reliability",
    "pit_histogram",
    "gaia_astrometry",
]
every_figure = pytest.mark.parametrize("draw", [getattr(plots, name) for name in NAMES], ids=NAMES)


def picture(draw, source, **options):
    canvas = FigureCanvasAgg(Figure(figsize=(9, 4), dpi=40))
    ax = canvas.figure.add_subplot()
    assert draw(source, ax=ax, **options) is ax
    canvas.draw()
    return np.array(canvas.buffer_rgba(), int)


@every_figure
def test_a_table_its_file_and_its_chunks_give_one_picture(draw, result, tmp_path, monkeypatch):
    before = result.copy()
    whole = picture(draw, result)
    assert whole.std() > 10
    assert not plt.get_fignums()
    assert result.pformat(max_lines=30) == before.pformat(max_lines=30)

    monkeypatch.setattr(diagram, "_CHUNK_ROWS", 1100)
    monkeypatch.setattr(diagram, "_BLOCK_ROWS", 500)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    astrosheep.write(result, tmp_path / "result.fits")
    chunks = (QTable(result[start:stop]) for start, stop in [(0, 9), (9, 9), (9, None)])
    for source in tmp_path / "result.fits", chunks:
        assert np.abs(picture(draw, source) - whole).mean() < 1e-3


@every_figure
@pytest.mark.parametrize("rows", [slice(0), slice(7), slice(7, 8), slice(20)], ids=str)
def test_few_rows_or_none_draw_without_a_warning(draw, result, rows):
    assert picture(draw, result[rows]).std() > 1


@every_figure
def test_an_unclassified_table_is_refused_with_the_remedy(draw):
    with pytest.raises(ValueError, match=r"Classify it first|redshift_pdf"):
        draw(astrosheep.simulate(10))
    assert not plt.get_fignums()


def test_without_axes_a_pyplot_figure_is_made(result):
    assert plots.probability_triangle(result).figure is plt.gcf()


def test_panels_stay_inside_the_axes_that_were_given(result):
    figure = Figure()
    ax = figure.add_axes((0.5, 0.5, 0.4, 0.4))
    plots.photoz_against_specz(result, ax=ax)
    corners = np.array([panel.get_position().extents for panel in figure.axes])
    assert len(corners) == 6
    assert ((corners > 0.499) & (corners < 0.901)).all()


def test_a_prefix_chooses_between_two_classifications(result):
    both = astrosheep.classify(result, population="field", prefix="field_")
    alone = astrosheep.classify(result, population="field", overwrite=True)
    prefixed = picture(plots.magnitude_histogram, both, prefix="field_")
    assert (prefixed == picture(plots.magnitude_histogram, alone)).all()
    assert (prefixed != picture(plots.magnitude_histogram, both)).any()


def test_used_up_chunks_are_refused():
    with pytest.raises(ValueError, match="used up"):
        plots.sky_density(iter([]))
