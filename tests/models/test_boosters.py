import numpy as np
import pytest

from astrosheep._models.boosters import BOOSTERS, DeviceWarning, Rows
from astrosheep._models.boosters.base import Fit
from astrosheep._models.boosters.catboost_trees import catboost_settings

FEATURES = np.random.default_rng(0).normal(size=(4, 400)).astype("f4")
TARGETS = {
    "squared": FEATURES[2],
    "absolute": FEATURES[2],
    "binary": FEATURES[2] > 0,
    "multiclass": np.digitize(FEATURES[2], [-0.5, 0.5]),
}
FAST = {"learning_rate": 0.3}


@pytest.fixture(params=BOOSTERS)
def kind(request):
    return BOOSTERS[request.param]


def fit(kind, objective="binary", features=FEATURES, **options):
    return kind.fit(
        Rows(features, TARGETS[objective], bins=32), objective, FAST, trees=20, **options
    )


@pytest.mark.parametrize("objective", TARGETS)
def test_each_objective_learns_and_reloads(kind, objective):
    booster = fit(kind, objective)
    predicted = booster.predict(FEATURES)
    if objective == "multiclass":
        np.testing.assert_allclose(predicted.sum(axis=0), 1, atol=1e-6)
    answers = predicted.argmax(axis=0) if objective == "multiclass" else predicted
    assert np.abs(answers - TARGETS[objective]).mean() < 0.15
    assert booster.importances().argmax() == 2
    assert booster.importances().sum() == pytest.approx(1)
    np.testing.assert_array_equal(kind(booster.content, objective).predict(FEATURES), predicted)
    np.testing.assert_array_equal(booster.predict(FEATURES[:, :1]), predicted[..., :1])


def test_one_seed_gives_the_same_bytes_on_any_number_of_threads(kind):
    assert fit(kind, threads=1).content == fit(kind, threads=2).content


@pytest.mark.parametrize("dtype", [">f4", ">f8"])
def test_byte_order_changes_nothing(kind, dtype):
    swapped = FEATURES.astype(dtype)
    booster = fit(kind)
    assert fit(kind, features=swapped).content == booster.content
    np.testing.assert_array_equal(booster.predict(swapped), booster.predict(FEATURES))
    assert swapped.dtype == dtype
    assert FEATURES.flags.writeable


def test_masks_and_infinities_are_missing(kind):
    booster, gaps = fit(kind), FEATURES > 1
    expected = booster.predict(np.where(gaps, np.nan, FEATURES))
    for features in np.ma.array(FEATURES, mask=gaps), np.where(gaps, np.inf, FEATURES):
        np.testing.assert_array_equal(booster.predict(features), expected)


def test_early_stopping_keeps_the_best_trees_and_counts_them(kind):
    noisy = FEATURES[2] + np.random.default_rng(1).normal(size=400)
    rows, held = (Rows(FEATURES[:, part], noisy[part]) for part in (np.s_[:300], np.s_[300:]))
    stopped = kind.fit(rows, "squared", FAST, trees=500, validation=held, patience=5)
    assert stopped.trees < 100
    again = kind.fit(rows, "squared", FAST, trees=stopped.trees)
    np.testing.assert_allclose(again.predict(FEATURES), stopped.predict(FEATURES), atol=1e-6)


def test_a_gpu_that_cannot_be_used_is_reported(kind):
    from catboost.utils import get_gpu_device_count

    if get_gpu_device_count():
        pytest.skip("this machine has a GPU")
    with pytest.warns(DeviceWarning, match=f"{kind.learner} trained on the CPU, not on cuda"):
        booster = fit(kind, device="cuda")
    assert booster.device == "cpu"
    assert booster.content == fit(kind).content


def test_bad_bytes_and_shapes_are_value_errors(kind):
    with pytest.raises(ValueError, match="cannot read its trees"):
        kind(b"these are not trees", "binary")
    with pytest.raises(ValueError, match=r"(?i)feature"):
        fit(kind).predict(FEATURES[:2])


@pytest.mark.parametrize("label", [0, 1])
def test_rows_of_one_class_give_that_class(kind, label):
    booster = kind.fit(Rows(FEATURES, np.full(400, label)), "binary", FAST, trees=20)
    np.testing.assert_allclose(booster.predict(FEATURES), label, atol=0.1)


def test_catboost_fits_by_one_method_on_every_device():
    request = Fit(Rows(FEATURES, FEATURES[0]), "absolute", {}, 10, None, 0, 0, 1)
    on_cpu, on_gpu = (catboost_settings(request, device) for device in ("cpu", "cuda"))
    assert on_cpu.items() <= on_gpu.items()
    assert (on_gpu["leaf_estimation_method"], on_gpu["boosting_type"]) == ("Exact", "Plain")
