import json
import time
import zipfile
from collections import Counter

import numpy as np
import pytest
from astropy.table import Table

import astrosheep
from astrosheep._models.boosters import Booster, DeviceWarning
from astrosheep._models.sheep import ESTIMATOR, crossfit, tuning
from astrosheep._models.sheep.crossfit import CrossFitter
from astrosheep._models.sheep.stages import LEARNERS
from astrosheep._train import read_sample, usable_inputs

BANDS = [f"modelMag_{band}" for band in "ugriz"]
EVEN = {"GALAXY": 1, "QSO": 1, "STAR": 1}
TABLE, UNSEEN = (
    astrosheep.simulate(rows, mix=EVEN, seed=rows)["ra", "dec", *BANDS, "class", "redshift"]
    for rows in (300, 1500)
)
PROBABILITIES = ("p_galaxy", "p_qso", "p_star")
CHEAPEST = {"approach": "multi-class", "redshift": None}


def train(table=TABLE, **options):
    return astrosheep.train(
        table, "sheep", **{"trials": 1, "max_trees": 12, "threshold": 0} | options
    )


def score(model, stage, metric, learner="vote"):
    scores = astrosheep.model_report(model, "scores")
    return {tuple(row)[:3]: row["value"] for row in scores}[stage, learner, metric]


def as_trained(table, model):
    """Classify under the training mix, which is the paper's way."""
    return astrosheep.classify(table, model, population="targets", prior=model.prior)


def probabilities(result):
    return np.array([result[name] for name in PROBABILITIES])


@pytest.fixture(scope="module")
def model():
    return train(trials=3)


@pytest.fixture(scope="module")
def result(model):
    return as_trained(UNSEEN, model)


def test_it_learns_classes_and_redshifts(model, result):
    assert np.mean(result["class_pred"] == result["class"]) > 0.7
    assert np.corrcoef(result["z_phot"], result["redshift"])[0, 1] > 0.5
    assert (result["z_phot"] != result["z_phot_level1"]).any()
    assert 0 < score(model, "photo-z 2", "nmad") < score(model, "photo-z 1", "nmad")


def test_the_monitor_flags_outliers_and_no_row_is_dropped(result):
    outliers = np.abs(result["z_phot"] - result["redshift"]) / (1 + result["redshift"]) > 0.15
    assert len(result) == len(UNSEEN)
    assert result["p_z_outlier"][outliers].mean() > result["p_z_outlier"][~outliers].mean() + 0.05
    kept, every = (
        next(row["value"] for row in scores if tuple(row)[:2] == ("outliers", "all"))
        for scores in (astrosheep.evaluate(result, max_p_z_outlier=cut) for cut in (0.5, None))
    )
    assert kept < every


def test_one_claim_is_confident_and_decides_the_class(result):
    confident = result["certainty"] == "confident"
    assert 0 < confident.sum() < len(result)
    assert (result["claimed_by"] == result["class_pred"])[confident].all()
    assert set(result["certainty"][~confident]) == {"uncertain"}
    assert all(claim == "NONE" or "+" in claim for claim in result["claimed_by"][~confident])


def test_the_default_threshold_is_no_worse_out_of_fold_than_zero():
    def accuracy(one):
        scores = astrosheep.model_report(one, "scores")
        return scores["value"][(scores["stage"] == "final") & (scores["metric"] == "accuracy")][0]

    chosen, fixed = (train(gap_copies=0, threshold=value) for value in (None, 0))
    assert 0 <= chosen.settings["threshold"] < 1
    assert accuracy(chosen) >= accuracy(fixed)


def test_a_threshold_leaves_doubtful_rows_unresolved(model, result, tmp_path):
    astrosheep.sheep.with_threshold(model, 1).write(tmp_path / "strict.sheep")
    strict = as_trained(UNSEEN, astrosheep.Model.read(tmp_path / "strict.sheep"))
    doubtful = result["certainty"] == "uncertain"
    np.testing.assert_array_equal(strict["certainty"] == "unresolved", doubtful)
    likeliest = probabilities(strict).max(axis=0)
    np.testing.assert_array_equal(strict["confidence"][doubtful], likeliest[doubtful])
    assert (strict["class_pred"] == result["class_pred"])[~doubtful].all()
    assert model.settings["threshold"] == 0


def test_with_a_prior_the_likeliest_class_replaces_the_vote(model, result):
    rare = astrosheep.classify(UNSEEN, model, prior={"GALAXY": 0.5, "QSO": 0.01, "STAR": 0.49})
    np.testing.assert_array_equal(rare["confidence"], probabilities(rare).max(axis=0))
    assert np.sum(rare["class_pred"] == "QSO") < np.sum(result["class_pred"] == "QSO")


def test_each_booster_reports_its_features_and_trials(model):
    importances = astrosheep.model_report(model, "importances").group_by("learner")
    features = {group["learner"][0]: set(group["feature"]) for group in importances.groups}
    assert len(features) == 3 + 3 + 1 + 9 + 1
    assert features["photo-z 2/xgboost"] - features["photo-z 1/xgboost"] == {"z_level1"}
    added = features["QSO versus all/catboost"] - features["photo-z 1/catboost"]
    assert added == {"imp_z", "oof_flag_outlier"}
    assert not {"ra", "dec", "redshift"} & set(importances["feature"])
    for group in astrosheep.model_report(model, "trials").group_by(["stage", "learner"]).groups:
        assert len(set(group["settings"])) == 3
        best = json.loads(group["settings"][np.argmin(group["loss"])])
        record = model.settings["stages"][group["stage"][0]].get(group["learner"][0])
        assert record is None or best.items() <= record["settings"].items()


def test_a_delay_in_each_trial_changes_nothing(model, monkeypatch):
    predict = Booster.predict
    monkeypatch.setattr(Booster, "predict", lambda *given: time.sleep(0.003) or predict(*given))
    assert train(trials=3).checksum == model.checksum
    assert model.settings["repeatable"]


@pytest.mark.parametrize(("fold_rows", "learned"), [(None, 240), (150, 150)])
def test_a_large_table_is_tuned_on_a_subsample_and_fitted_whole(monkeypatch, fold_rows, learned):
    fit, sizes = CrossFitter._train, []

    def counting_fit(self, learner, task, rows, *others):
        sizes.append(len(rows.target))
        return fit(self, learner, task, rows, *others)

    monkeypatch.setattr(CrossFitter, "_train", counting_fit)
    monkeypatch.setattr(crossfit, "TUNING_ROWS", 100)
    monkeypatch.setattr(crossfit, "SIDE_BY_SIDE_ROWS", 200)
    model = train(trials=2, gap_copies=0, fold_rows=fold_rows, **CHEAPEST)
    # For each learner: two trials, five folds, of which the first counts the trees, and all rows.
    assert Counter(sizes) == {100: 3 * 2, learned: 3 * 5, 300: 3}
    assert score(model, "final", "accuracy") > 0.8


def test_a_large_table_refits_to_the_same_boosters(monkeypatch):
    """A refit trains the first fold afresh, where tuning kept the booster that it stopped early."""
    monkeypatch.setattr(crossfit, "TUNING_ROWS", 100)
    monkeypatch.setattr(crossfit, "PATIENCE", 1)
    monkeypatch.setattr(crossfit, "_BLOCK_ROWS", 50)
    monkeypatch.setattr(tuning, "_BASE_RATE_ROWS", 100)
    model = train(fold_rows=100, max_trees=40)
    records = [record for stage in model.settings["stages"].values() for record in stage.values()]
    assert all(record["fold_rounds"] <= record["rounds"] <= 40 for record in records)
    assert any(record["fold_rounds"] < record["rounds"] for record in records)
    # The one trial had a rate of 0.06.
    assert model.settings["stages"]["photo-z 1"]["xgboost"]["settings"]["learning_rate"] > 0.1
    assert train(settings=model.settings).estimator.parts() == model.estimator.parts()


def test_fits_side_by_side_print_nothing_and_leave_no_files(model, monkeypatch, capfd, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(crossfit, "thread_count", lambda: 6)
    assert train(trials=3).checksum == model.checksum
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_a_time_budget_is_labelled_and_its_choices_can_be_refitted():
    timed = train(trials=None, time_budget=0.5, **CHEAPEST)
    assert not timed.settings["repeatable"]
    again = train(settings=timed.settings, redshift=None)
    assert again.estimator.parts() == timed.estimator.parts()


def test_a_saved_model_reloads_and_refits_from_its_settings(model, result, tmp_path):
    model.write(tmp_path / "a.sheep")
    loaded = astrosheep.Model.read(tmp_path / "a.sheep")
    assert all(as_trained(UNSEEN, loaded) == result)
    refit = train(settings=loaded.settings, max_trees=None)
    assert not len(astrosheep.model_report(refit, "trials"))
    assert score(refit, "final", "log_loss") == score(loaded, "final", "log_loss")
    assert refit.estimator.parts() == model.estimator.parts()


def test_the_file_holds_native_formats_with_the_recorded_trees(model, tmp_path):
    import catboost
    import lightgbm
    import xgboost

    counters = {
        "catboost": lambda content: catboost.CatBoost().load_model(blob=content).tree_count_,
        "lightgbm": lambda content: lightgbm.Booster(
            model_str=content.decode()
        ).current_iteration(),
        "xgboost": lambda content: xgboost.Booster(
            None, [], bytearray(content)
        ).num_boosted_rounds(),
    }
    model.write(tmp_path / "a.sheep")
    with zipfile.ZipFile(tmp_path / "a.sheep") as archive:
        for name in set(archive.namelist()) - {"model.json"}:
            stage, learner = name.split("/")
            recorded = model.settings["stages"][stage][learner]["trees"]
            assert counters[learner](archive.read(name)) == recorded


def test_rows_read_back_from_fits_give_the_same_answers(model, result, tmp_path):
    UNSEEN[:5].write(tmp_path / "five.fits")
    table = Table.read(tmp_path / "five.fits")
    again = as_trained(table, model)
    assert table[BANDS[0]].dtype.byteorder == ">"
    for name in (*PROBABILITIES, "z_phot"):
        np.testing.assert_array_equal(again[name], result[name][:5])


def test_no_booster_in_training_predicts_a_row_that_it_learned(monkeypatch):
    """Later stages get only what `Booster.predict` returns, so none sees an in-fold value."""
    fit, predict, stages = CrossFitter._train, Booster.predict, set()

    def identities(features):
        return {row.tobytes() for row in features[: len(BANDS)].T}

    def remembering_fit(self, learner, task, rows, *others):
        booster = fit(self, learner, task, rows, *others)
        booster.stage, booster.learned = task.name, identities(rows.matrix.T)
        return booster

    def checking_predict(self, features):
        if self.stage != "meta-learner":  # It is last, and its features identify no row.
            assert not self.learned & identities(features)
        stages.add(self.stage)
        return predict(self, features)

    monkeypatch.setattr(CrossFitter, "_train", remembering_fit)
    monkeypatch.setattr(Booster, "predict", checking_predict)
    # These look at the finished model's answers for its own rows, and feed no stage.
    monkeypatch.setattr(
        "astrosheep._models.sheep.estimator.importance_reports", lambda *_, **__: {}
    )
    monkeypatch.setattr("astrosheep._train.training._mean_probabilities", lambda *_: [1 / 3] * 3)
    assert set(train(gap_copies=0).settings["stages"]) == stages


def test_random_labels_score_no_better_than_chance_out_of_fold():
    """Boosters that memorise would show any leak, such as a row's copy in another fold."""
    noise = TABLE.copy()
    order = np.random.default_rng(0).permutation(len(noise))
    noise["class"], noise["redshift"] = noise["class"][order], noise["redshift"][order]
    greedy = {name: {"settings": {"learning_rate": 1}, "rounds": 40} for name in LEARNERS}
    stages = dict.fromkeys(["photo-z 1", "photo-z 2", "multi-class"], greedy)
    model = train(noise, approach="multi-class", gap_copies=1, settings={"stages": stages})
    assert score(model, "final", "accuracy") < 0.43
    assert score(model, "photo-z 2", "r2") < 0.05
    assert np.mean(astrosheep.classify(noise, model)["class_pred"] == noise["class"]) > 0.7


def test_two_classes_and_extras_alone():
    table = TABLE[TABLE["class"] != "QSO"]["ra", "dec", "class"]
    table["radio"] = np.where(table["class"] == "STAR", 0.0, 5.0) + table["ra"] / 360
    model = train(table, extra=["radio", "ra", "dec"])
    result = astrosheep.classify(table, model)
    assert (result["class_pred"] == table["class"]).all()
    assert np.mean(result["claimed_by"] == table["class"]) > 0.98
    assert not any("QSO" in claim for claim in result["claimed_by"])
    assert not result["p_qso"].any()
    assert "z_phot" not in result.colnames
    assert "dec" in astrosheep.model_report(model)["feature"]


def test_some_redshifts_are_enough_and_stars_need_none():
    table = TABLE.copy()
    table["redshift"][(table["class"] == "STAR") | (np.arange(len(table)) % 2 == 0)] = np.nan
    result = astrosheep.classify(UNSEEN, train(table, approach="multi-class"))
    medians = [np.median(result["z_phot"][result["class"] == name]) for name in ("STAR", "QSO")]
    assert 2 * medians[0] < medians[1]
    assert "certainty" not in result.colnames


def test_redshifts_with_no_outliers_give_no_suspects():
    table = TABLE[:30].copy()
    table["redshift"] = 0.1
    result = astrosheep.classify(UNSEEN, train(table, approach="multi-class"))
    np.testing.assert_allclose(result["z_phot"], 0.1, atol=1e-3)
    assert result["p_z_outlier"].max() < 0.5


def test_a_handful_of_redshifts_gives_a_warning_and_classes_alone():
    table = TABLE.copy()
    table["redshift"][10:] = np.nan
    with pytest.warns(UserWarning, match="Only 10 rows have a redshift"):
        assert "z_phot" not in train(table, approach="multi-class").estimator.outputs


def test_a_training_prior_weights_the_rows():
    mix = {"GALAXY": 0.8, "QSO": 0.1, "STAR": 0.1}
    result = as_trained(UNSEEN, train(prior=mix, **CHEAPEST))
    means = [result["p_galaxy"][result["class"] == name].mean() for name in mix]
    assert np.dot(means, list(mix.values())) == pytest.approx(0.8, abs=0.05)


def test_each_fall_back_from_a_gpu_is_reported_once_and_recorded():
    from catboost.utils import get_gpu_device_count

    if get_gpu_device_count():
        pytest.skip("this machine has a GPU")
    sample = read_sample([TABLE], usable_inputs([TABLE]), redshift=None)
    options = {"trials": 1, "max_trees": 5, "approach": "multi-class"}
    with pytest.warns(DeviceWarning) as caught:
        fitted = ESTIMATOR.fit(sample, seed=0, device="cuda", progress=False, **options)
    assert sorted(str(warning.message).split()[0] for warning in caught) == sorted(LEARNERS)
    assert fitted.settings["devices"] == dict.fromkeys(LEARNERS, "cpu")


def test_a_table_too_small_for_five_folds_is_refused():
    quasars = TABLE["class"] == "QSO"
    for table in TABLE[:25], TABLE[~quasars | (quasars.cumsum() < 5)]:
        with pytest.raises(ValueError, match="too small for the 5 folds"):
            train(table)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("approach", "both"),
        ("threshold", 1.5),
        ("trials", 0),
        ("trials", "many"),
        ("max_trees", 2.5),
        ("fold_rows", 5),
        ("time_budget", -1),
        ("gap_copies", 2),
        ("settings", "mine.sheep"),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        train(**{name: value})


@pytest.mark.parametrize(("name", "least"), [("sdss_wise", 0.9), ("desi_legacy", 0.85)])
def test_real_magnitudes_and_fluxes(shared, name, least):
    table = Table.read(shared / "data" / f"{name}_train.fits")
    result = astrosheep.classify(table[1000:3000], train(table[:1000], max_trees=30))
    right = result["class_pred"] == np.char.strip(np.asarray(result["class"], str))
    assert right.mean() > least
    assert np.mean(result["confidence"]) == pytest.approx(right.mean(), abs=0.03)
