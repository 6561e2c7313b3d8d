import numpy as np
import pytest

from astrosheep._models.ranges import SafeRanges
from astrosheep.photometry._inputs import survey_inputs
from astrosheep.photometry._plan import Block

INPUTS = survey_inputs("SDSS", "model", "gr")


def sources(count, brightest, faintest):
    rng = np.random.default_rng(0)
    r = rng.uniform(brightest, faintest, count)
    return np.array([r + rng.uniform(0, 2, count), r], "f4")


def test_a_few_bad_rows_do_not_stretch_a_colour_range():
    values = sources(10_000, 15, 21)
    values[0, :4] += [12, -10, 9, -8]
    block = Block(np.array([[19, 24, 13], [18, 18, 18]], "f4"), None, None)
    flags = SafeRanges.fit(INPUTS, values).flags(block)
    assert flags.tolist() == [0, 2, 2]


def test_a_thin_faint_tail_is_not_safe():
    values = np.hstack([sources(10_000, 15, 21), sources(30, 24, 25)])
    assert SafeRanges.fit(INPUTS, values).reference[2] == pytest.approx(21, abs=0.1)


def test_the_safe_range_ends_where_the_catalogue_outnumbers_training_a_thousandfold():
    catalogue = np.hstack([sources(1000, 15, 21), sources(1_000_000, 20, 21)])
    ranges = SafeRanges.fit(INPUTS, sources(2000, 15, 21), catalogue)
    assert ranges.reference == ("modelMag_r", 15, 20)
    with pytest.raises(ValueError, match="no magnitude is safe"):
        SafeRanges.fit(INPUTS, sources(100, 20, 21), catalogue)


def test_a_row_without_the_reference_is_held_to_its_range_in_the_nearest_band():
    inputs = survey_inputs("SDSS", "model", "gri") + survey_inputs("SDSS", "psf", "gr")
    limits = np.array([[10, 30], [14, 22], [10, 30], [10, 30], [14, 23]], "f4")
    ranges = SafeRanges(inputs, limits, np.tile(np.float32([-9, 9]), (4, 1)))
    gap = np.nan
    rows = [
        [13, gap, 12, gap, gap],
        [23, gap, 21, gap, gap],
        [23, gap, 21, gap, 22.5],
        [gap, gap, gap, 23, 22.5],
    ]
    assert ranges.flags(Block(np.float32(rows).T, None, None)).tolist() == [1, 0, 1, 0]
