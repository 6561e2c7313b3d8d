import importlib.util

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

from astrosheep import classify, evaluate, read, redshift_pdf, simulate, write
from astrosheep._cli import main
from astrosheep._models import metrics
from tests.helpers import score


@pytest.fixture
def by_hand():
    nan = np.nan
    return Table(
        {
            "class": ["GALAXY", "galaxy", "QSO", "STAR", "QSO", ""],
            "redshift": [1.0, 0.0, 3.0, 0.0, 1.0, 1.0],
            "class_pred": MaskedColumn(
                ["GALAXY", "QSO", "QSO", "STAR", "STAR", "QSO"], mask=[0, 0, 0, 0, 1, 0]
            ),
            "p_galaxy": [0.9, 0.25, 0.0, 0.0, nan, 0.0],
            "p_qso": [0.1, 0.75, 1.0, 0.0, nan, 1.0],
            "p_star": [0.0, 0.0, 0.0, 1.0, nan, 0.0],
            "z_phot": [1.1, 1.0, 2.6, 0.0, nan, 5.0],
            "z_phot_lo": [0.9, 0.5, 2.0, 0.0, nan, 0.0],
            "z_phot_hi": [1.2, 1.5, 3.1, 0.0, nan, 9.0],
            "p_z_outlier": [0.1, 0.9, 0.1, 0.0, nan, 0.0],
        }
    )


@pytest.mark.parametrize(
    ("metric", "subset", "expected"),
    [
        ("accuracy", "all", 3 / 5),
        ("precision", "QSO", 1 / 2),
        ("recall", "GALAXY", 1 / 2),
        ("f1", "GALAXY", 2 / 3),
        ("macro_f1", "all", (2 / 3 + 1 / 2 + 1) / 3),
        ("predicted_qso", "GALAXY", 1),
        ("predicted_none", "QSO", 1),
        ("log_loss", "all", -np.log(0.9 * 0.25 / 3) / 5),
        ("ece", "all", (0.1 + 0.75 + 1 / 3) / 5),
        ("nmad", "all", 1.48 * 0.1),
        ("bias", "all", 0.025),
        ("outliers", "all", 2 / 5),
        ("r2", "all", 1 - (0.01 + 1 + 0.16) / 6),
        ("coverage_68", "all", 2 / 4),
    ],
)
def test_scores_worked_by_hand(by_hand, metric, subset, expected):
    assert score(evaluate(by_hand), metric, subset) == pytest.approx(expected)


def test_suspects_can_be_left_out(by_hand):
    assert score(evaluate(by_hand, max_p_z_outlier=0.5), "accuracy") == 3 / 4


def test_chunks_score_as_the_whole_does():
    result = classify(simulate(1000), prefix="a_")
    whole = evaluate(result, prefix="a_")
    chunked = evaluate((result[n : n + 300] for n in range(0, 1500, 300)), prefix="a_")
    np.testing.assert_allclose(chunked["value"], whole["value"])


@pytest.fixture(scope="module")
def result():
    return redshift_pdf(classify(simulate(1500, seed=3)), np.linspace(0, 6, 61))


def test_galaxies_and_quasars_come_first(result):
    subsets = evaluate(result)["subset"].tolist()
    assert subsets == sorted(subsets, key=["GALAXY", "QSO", "STAR", "all"].index)


@given(st.lists(st.integers(17, 22), min_size=2, max_size=3, unique=True).map(sorted))
def test_each_bin_scores_as_its_rows_alone_do(result, edges):
    scores = evaluate(iter([result[:700], result[700:]]), by="modelmag_r", bins=edges)
    r = np.ma.filled(result["modelMag_r"], np.nan)
    alone = evaluate(result[(edges[0] <= r) & (r < edges[1])])
    first = scores[scores["bin_low"] == edges[0]]
    for name in "value", "rows", "error":
        np.testing.assert_allclose(first[name], alone[name], atol=1e-6)


def test_bins_are_chosen_from_the_column(result, by_hand):
    scores = evaluate(result, by="modelMag_r", bins=3)
    rows = scores["rows"][scores["metric"] == "accuracy"]
    assert rows.sum() == (abs(result["modelMag_r"]) < 99).sum()
    assert np.ptp(rows) <= 2
    by_hand["field"], by_hand["run"] = list("nnnsss"), [10, 10, 9, 9, 9, 9]
    for by, names, accuracy in ("field", "ns", [2 / 3, 1 / 2]), ("run", ["9", "10"], [2 / 3, 0.5]):
        scores = evaluate(by_hand, by=by)
        scores = scores[scores["metric"] == "accuracy"]
        assert (scores["bin"].tolist(), scores["value"].tolist()) == (list(names), accuracy)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 3}, "goes with by="),
        ({"by": "absent"}, "no column"),
        ({"by": "z_phot", "bins": [2, 1]}, "rising"),
        ({"by": "z_phot", "bins": 0}, "whole number"),
        ({"by": "z_phot", "bins": [50, 60]}, "in the bins"),
        ({"by": "class", "bins": 2}, "must hold numbers"),
    ],
)
def test_bad_bins_are_refused(by_hand, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(by_hand, **options)
    with pytest.raises(ValueError, match="only once"):
        evaluate(iter([by_hand]), by="z_phot")


def test_errors_are_the_scatter_between_samples():
    rng, rows, names = np.random.default_rng(0), 600, np.array(["GALAXY", "QSO", "STAR"])

    def sample():
        p, z = rng.dirichlet([0.4] * 3, rows), rng.uniform(0, 1, rows)
        truth = (rng.random((rows, 1)) > p.cumsum(axis=1)).sum(axis=1)
        z_phot = z + rng.normal(0, 0.15, rows)
        columns = {"class": names[truth], "redshift": z, "class_pred": names[p.argmax(axis=1)]}
        columns |= {"z_phot": z_phot, "z_phot_lo": z_phot - 0.15, "z_phot_hi": z_phot + 0.15}
        return Table(columns | dict(zip(["p_galaxy", "p_qso", "p_star"], p.T, strict=True)))

    runs = [evaluate(sample()) for _ in range(120)]
    kept = ~np.isin(runs[0]["metric"], ["ece", "predicted_none"])
    values, errors = (np.array([run[name][kept] for run in runs]) for name in ("value", "error"))
    np.testing.assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.25)


def test_the_command_scores_in_bins(result, tmp_path, capsys):
    write(result, source := str(tmp_path / "in.fits"))
    options = ["--by", "modelMag_r", "--bins", "14", "19", "25", "--output", f"{source}.ecsv"]
    assert main(["evaluate", source, *options]) == 0
    expected = evaluate(result, by="modelMag_r", bins=[14, 19, 25])
    np.testing.assert_allclose(read(f"{source}.ecsv")["value"], expected["value"], atol=1e-6)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "modelMag_r: 14 to 19"
    assert lines[1].split() == ["GALAXY", "QSO", "STAR", "all"]
    assert f"{expected['value'][0]:.4f} +- {expected['error'][0]:.4f}" in lines[3]
    assert main(["evaluate", source, "--by", "modelMag_r", "--bins", "few"]) == 1


def test_the_median_of_many_values_stays_close_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(metrics.Median, "EXACT_ROWS", 1000)
    values, median = np.random.default_rng(0).normal(-0.3, 1, 200_001), metrics.Median()
    for chunk in np.array_split(values, 50):
        median.add(chunk)
    assert median.value() == pytest.approx(np.median(values), rel=3e-4)
    assert len(median._values) < len(values) / 2


def test_pit_and_cde_loss_of_a_uniform_density():
    grid = np.linspace(0, 2, 21)
    pit, loss = metrics.density_scores(np.full((2, 21), 0.5), grid, np.array([0.5, 3.0]))
    np.testing.assert_allclose([pit, loss], [[0.25, 1], [-0.5, 0.5]])


def test_a_table_that_cannot_be_scored_says_why(by_hand):
    with pytest.raises(ValueError, match="Classify it first"):
        evaluate(by_hand["class", "redshift"])
    with pytest.raises(ValueError, match="No row with a label"):
        evaluate(by_hand[5:])


def test_an_independent_scorer_agrees(shared, real):
    spec = importlib.util.spec_from_file_location("scorer", shared / "yardstick" / "score.py")
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)
    result = classify(scorer.with_gaps(real("sdss_wise_test"), share=0.6))
    ours, theirs = evaluate(result), scorer.score(result)
    assert (result["warning_flag"] == 3).any()
    for metric in ("macro_f1", "log_loss", "ece", "coverage_68"):
        assert score(ours, metric) == pytest.approx(theirs[metric], abs=1e-4)
    for metric in ("nmad", "outliers"):
        assert score(ours, metric, "QSO") == pytest.approx(theirs[f"{metric}_qso"], abs=1e-4)


def test_redshifts_are_scored_with_no_column_of_classes():
    result = redshift_pdf(classify(simulate(600, seed=4)))
    labelled = evaluate(result)
    del result["class"]
    scores = evaluate(result)
    assert {*scores["subset"]} == {"all"}
    assert "accuracy" not in scores["metric"]
    for metric in ("nmad", "outliers", "coverage_68", "pit_ks"):
        assert score(scores, metric) == pytest.approx(score(labelled, metric), abs=0.01)
    assert len({*evaluate(result, by="class_pred")["bin"]}) == 3
    with pytest.raises(ValueError, match="no column 'kind'"):
        evaluate(result, label="kind")
    del result["redshift"]
    with pytest.raises(ValueError, match="or the true redshifts with redshift="):
        evaluate(result)
