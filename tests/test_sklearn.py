import numpy as np
import pytest
from astropy.table import QTable, Table
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from astrosheep import classify, simulate, write
from astrosheep.sklearn import Classifier

BANDS = [f"modelMag_{band}" for band in "ugriz"]


def quick(**keywords):
    return Classifier(options={"epochs": 60}, **keywords)


@parametrize_with_checks(
    [Classifier(options={"epochs": 30})],
    expected_failed_checks=lambda _: {"check_dtype_object": "It has four classes."},
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def table():
    return simulate(600, seed=2)


@pytest.fixture(scope="module")
def fitted(table):
    return quick().fit(table, table["class"])


@pytest.mark.parametrize("form", ["records", "frame", "array", "pipeline"])
def test_cross_validation_beats_guessing(table, form):
    array = table[BANDS].to_pandas().to_numpy()
    estimator, rows = {
        "records": (quick(), table.as_array()),
        "frame": (quick(), table.to_pandas()),
        "array": (quick(names=BANDS), array),
        "pipeline": (make_pipeline(StandardScaler(), quick()), np.diff(array)),
    }[form]
    guess = np.unique(table["class"], return_counts=True)[1].max() / len(table)
    scores = cross_val_score(estimator, rows, table["class"], cv=2, error_score="raise")
    assert scores.mean() > guess + 0.05


def test_only_photometry_is_read_and_every_form_gives_classifys_answer(table, fitted, tmp_path):
    model = fitted.model_
    assert not {"id", "ra", "class", "redshift"} & {item.column for item in model.inputs}
    result = classify(table, model, population="targets", prior=model.prior)
    write(table, tmp_path / "table.fits")
    for rows in table, QTable(table), table.to_pandas(), tmp_path / "table.fits", result:
        np.testing.assert_allclose(fitted.predict_proba(rows)[:, 1], result["p_qso"], atol=1e-5)
    assert fitted.predict(table).tolist() == result["class_pred"].tolist()


def test_a_table_goes_through_a_pipeline(table):
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[BANDS]), quick())
    assert pipeline.fit(table, table["class"]).score(table, table["class"]) > 0.8
    assert [item.name for item in pipeline[-1].model_.inputs if item.band] == BANDS


def test_a_row_with_no_photometry_gets_the_class_mix(table, fitted):
    blank = Table({name: [np.nan, table[name][0]] for name in BANDS})
    assert fitted.predict_proba(blank)[0] == pytest.approx(list(fitted.model_.prior.values()))


def test_named_classes_keep_their_places_and_other_labels_their_type(table):
    two = table[table["class"] != "GALAXY"]
    named = quick().fit(two, np.char.lower(two["class"]).astype("S"))
    assert named.classes_.tolist() == ["qso", "star"]
    assert named.model_.training["rows"]["GALAXY"] == 0
    assert quick().fit(two, two["class"] == "QSO").score(two, two["class"] == "QSO") > 0.8


def test_a_plain_feature_may_not_be_left_out():
    frame = Table(np.random.default_rng(0).random((20, 2)), names=["a", "b"]).to_pandas()
    with pytest.raises(ValueError, match="no column 'b'"):
        quick().fit(frame, [0, 1] * 10).predict(frame[["a"]])


@pytest.mark.parametrize(
    ("keywords", "labels", "words"),
    [
        ({}, [0, 1, 2, 3], "two or three classes, not 4"),
        ({}, ["QSO", "qso", "STAR", "STAR"], "two names for the same class"),
        ({}, np.ma.array([0, 0, 1, 1], mask=[0, 0, 0, 1]), "masked"),
        ({"names": ["g"]}, [0, 0, 1, 1], "1 names, but X has 4 columns"),
        ({"population": "sky"}, [0, 0, 1, 1], "population must be"),
    ],
)
def test_bad_input_is_refused(keywords, labels, words):
    with pytest.raises(ValueError, match=words):
        quick(**keywords).fit(np.eye(4), labels)
