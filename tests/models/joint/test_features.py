import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from astrosheep import Model, simulate
from astrosheep._models.joint.losses import Labels
from astrosheep._models.joint.scaling import fit_features
from astrosheep._train import read_sample

INPUTS = Model.pretrained("sdss").inputs
VALUES = read_sample([simulate(400)], INPUTS).values
FEATURES = fit_features(INPUTS, VALUES)
MODEL, PSF = ([n for n, i in enumerate(INPUTS) if i.family == name] for name in ("model", "psf"))


@given(st.lists(st.booleans(), min_size=len(INPUTS), max_size=len(INPUTS)))
def test_leaving_out_the_work_on_absent_inputs_changes_nothing(measured):
    values = np.where(np.array(measured)[:, None], VALUES, np.nan)
    fewer, kept = FEATURES.restricted(np.array(measured))
    whole = FEATURES(np, values)
    np.testing.assert_allclose(fewer(np, values), whole[kept], atol=2e-4)
    assert not np.delete(whole, kept, axis=0).any()


def test_torch_gives_the_same_features():
    on_torch = FEATURES._make(map(torch.tensor, FEATURES))
    np.testing.assert_allclose(
        on_torch(torch, torch.tensor(VALUES)), FEATURES(np, VALUES), atol=2e-4
    )


@pytest.mark.parametrize("family", [MODEL, PSF], ids=["model", "psf"])
def test_one_band_of_a_family_says_what_all_do(family):
    values = np.full((len(INPUTS), 1), np.nan, "f4")
    values[MODEL, 0] = [21, 19.5, 18.6, 18.2, 17.9]
    values[PSF] = values[MODEL] + 0.8
    fewer = values.copy()
    fewer[np.delete(family, 2)] = np.nan
    np.testing.assert_allclose(FEATURES(np, fewer), FEATURES(np, values), atol=0.01)


def test_smoothing_takes_a_wall_out_of_the_galaxies_redshifts():
    rng = np.random.default_rng(0)
    z = np.r_[rng.uniform(0.1, 0.9, 20_000), rng.normal(0.35, 0.004, 1500)]
    targets = Labels(None, None, np.tile(np.log1p(z), (2, 1)), np.ones((2, len(z)), "f4"))
    weights = targets.smoothed().weights
    before, after = (
        np.histogram(z, np.arange(0.24, 0.5, 0.02), weights=w)[0] for w in weights[::-1]
    )
    assert before.max() > 3 * np.median(before)
    assert after.max() < 1.4 * np.median(after)
