import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astrosheep import simulate
from astrosheep._models.sheep.features import Features
from astrosheep._models.sheep.folds import deal_folds, with_gap_copies
from astrosheep._models.sheep.tuning import SPACES, search
from astrosheep._models.sheep.voting import calibrated, claims, fit_calibration, hard_vote
from astrosheep._train import read_sample, usable_inputs
from astrosheep.photometry._inputs import Input, survey_inputs
from astrosheep.photometry.surveys import PRESETS

TABLE = simulate(400)
SAMPLE = read_sample([TABLE], usable_inputs([TABLE]))


def inputs_of(*families):
    presets = [p for p in PRESETS if p.survey in ("SDSS", "WISE") and p.family in families]
    return [item for p in presets for item in survey_inputs(p.survey, p.family)]


def test_features_are_those_of_section_5_1():
    names = Features(inputs_of("model", "cModel", "psf", "profile")).names
    expected = {"modelMag_u-modelMag_z", "cModelMag_g-cModelMag_i", "psfMag_r-psfMag_z"}
    expected |= {"w1mpro-w4mpro", "psfMag_u-w3mpro", "psfMag_r-modelMag_r", "psfMag_r-cModelMag_r"}
    assert expected <= set(names)
    # Magnitudes, colours within families, psf - WISE, shapes, and z - W1 to join the surveys.
    assert len(set(names)) == len(names) == 19 + 36 + 20 + 15 + 1


def test_colours_keep_their_sign_and_gaps_and_extras_have_none():
    features = Features([Input("b"), Input("v"), Input("radio", "extra")])
    assert features.names == ["b", "v", "radio", "b-v"]
    values = np.array([[20, 20], [21, np.nan], [5, 5]], "f4")
    np.testing.assert_array_equal(features(values)[3], [-1, np.nan])


def test_many_bands_give_a_bounded_number_of_colours():
    assert len(Features([Input(f"band{n}") for n in range(60)]).names) < 300


@given(st.integers(0, 1000), st.floats(0, 1))
def test_folds_share_out_each_class_and_the_redshifts(seed, known_share):
    rng, sample = np.random.default_rng(seed), SAMPLE[np.arange(len(SAMPLE))]
    sample.redshifts[rng.random(len(sample)) > known_share] = np.nan
    folds = deal_folds(sample, rng)
    for code in range(3):
        for rows in sample.classes == code, (sample.classes == code) & (sample.redshifts > -1):
            assert np.ptp(np.bincount(folds[rows], minlength=5)) <= 1


def test_gap_copies_follow_the_rows_and_only_lose_values():
    rows, originals = with_gap_copies(SAMPLE, 0.5, np.random.default_rng(0))
    assert len(SAMPLE) < len(rows) <= 1.5 * len(SAMPLE)
    np.testing.assert_array_equal(rows.values[:, : len(SAMPLE)], SAMPLE.values)
    np.testing.assert_array_equal(rows.classes, SAMPLE.classes[originals])
    kept = np.isfinite(rows.values)
    np.testing.assert_array_equal(rows.values[kept], SAMPLE.values[:, originals][kept])


@pytest.mark.parametrize(
    ("learners", "winner"),
    [
        ([[0.4, 0.3, 0.3], [0.4, 0.3, 0.3], [0, 0, 1]], 0),  # The mean class number is nearest 1.
        ([[0.4, 0.3, 0.3], [0.3, 0.4, 0.3], [0, 0.1, 0.9]], 2),
    ],
)
def test_a_hard_vote_is_a_majority_and_the_mean_breaks_a_tie(learners, winner):
    assert hard_vote(np.array(learners)[..., None]) == [winner]


def test_a_claim_needs_two_of_three_learners():
    learners = np.array([[0.51, 0.99], [0.51, 0.49], [0.01, 0.49]])[..., None]
    assert claims(learners).ravel().tolist() == [True, False]


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    true = rng.dirichlet([1, 1, 1], 20_000).T
    labels = (rng.random(20_000) > true.cumsum(axis=0)).sum(axis=0)
    bold = (true**2 / (true**2).sum(axis=0))[None]
    calibration = fit_calibration(bold, labels, np.ones(20_000))
    np.testing.assert_allclose(calibrated(bold, calibration), true, atol=0.02)


@pytest.mark.parametrize("learner", SPACES)
def test_the_search_improves_on_its_start_within_the_limits(learner):
    trials = list(search(learner, lambda s: abs(s["learning_rate"] - 0.2), 30, None, seed=0))
    assert len(trials) == 30
    assert min(loss for _, loss in trials) < trials[0][1] / 2
    for name, (low, _, high) in SPACES[learner].items():
        assert all(0.999 * low <= settings[name] <= 1.001 * high for settings, _ in trials)
