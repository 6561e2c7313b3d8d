"""Training an imputer, filling gaps with it and scoring it. Tables are simulated unless named."""

import numpy as np
import pytest
from astropy import units as u
from astropy.table import MaskedColumn, QTable, Table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score

import astrosheep
from astrosheep import vexas
from astrosheep._models import storage
from astrosheep.photometry import ColumnPlan

G, J = "mag_auto_g_DES", "J_VISTA"


@pytest.fixture(scope="module")
def training():
    table = astrosheep.simulate(3000, survey="vexas-des")
    table.remove_columns(["class", "redshift"])
    return table


@pytest.fixture(scope="module")
def imputer(training):
    return vexas.train_imputer(training, epochs=25)


@pytest.fixture
def table():
    return astrosheep.simulate(500, survey="vexas-des", seed=1)


def test_gaps_are_filled_and_flagged_and_nothing_else_changes(table, imputer):
    truth = table[J].copy()
    table[J][:200] = np.nan
    before = table.copy()
    result = astrosheep.impute(table, imputer)
    bands = vexas.paper_columns(table)["magnitudes"]
    assert result.colnames == table.colnames + [f"{name}_imputed" for name in bands]
    for name in table.colnames:
        np.testing.assert_array_equal(table[name], before[name])
        kept = ~result[f"{name}_imputed"] if name in bands else slice(None)
        np.testing.assert_array_equal(result[name][kept], table[name][kept])
        assert (result[name].unit, result[name].dtype) == (table[name].unit, table[name].dtype)
    np.testing.assert_array_equal(result[f"{J}_imputed"], np.isnan(table[J]))
    assert np.nanmedian(np.abs(result[J] - truth)[:200]) < 0.15
    assert result.meta["AS_NIMP"] == np.any([result[f"{b}_imputed"] for b in bands], axis=0).sum()
    assert len(astrosheep.impute(table[:0], imputer).colnames) == len(result.colnames)


def test_every_way_to_be_missing_gives_one_answer(table, imputer):
    rows = table[[0] * 4]
    rows[G] = MaskedColumn([99, -9999, np.nan, 20], mask=[0, 0, 0, 1])
    answers = list(astrosheep.impute(rows, imputer)[G])
    assert rows[G].mask[3]
    rows[G] = 99
    answers += list(astrosheep.impute(rows, imputer)[G])
    answers += list(
        astrosheep.impute(QTable(table[:1], copy=True)[table.colnames[4:]], imputer)[G].value
    )
    assert len(set(map(float, answers))) == 1
    assert answers[0] == pytest.approx(table[G][0], abs=0.7)


def test_an_indexed_table_keeps_its_index(table, imputer):
    table[G][0] = 99
    table.add_index(G)
    assert astrosheep.impute(table, imputer)[G][0] < 30
    assert 0 in np.atleast_1d(table.loc[99]["id"])


def test_an_upper_limit_is_replaced_and_a_row_of_one_band_is_not(table, imputer):
    table["W2mag"][0], table["e_W2mag"][0] = 5, np.nan
    for name in vexas.paper_columns(table)["magnitudes"][1:]:
        table[name][1] = np.nan
    result = astrosheep.impute(table[:2], imputer)
    assert list(result["W2mag_imputed"]) == [True, False]
    assert result["W2mag"][0] > 10
    assert np.isnan(result["W2mag"][1])


@pytest.mark.parametrize("unit", [u.mag, u.ABmag, u.uJy])
def test_values_come_in_the_columns_own_unit_and_extinction(table, imputer, unit):
    table["ebv"], table[J] = 0.3, np.full(len(table), np.nan) * unit
    reader = ColumnPlan.match(table, imputer.inputs)
    row = [item.name for item in imputer.inputs].index(J)
    read_back = reader.read(astrosheep.impute(table, imputer))[row]
    np.testing.assert_allclose(read_back, imputer.fill(reader.read(table))[row], atol=1e-4)


def test_fluxes_and_their_negative_values():
    table = astrosheep.simulate(400, survey="legacy")
    imputer = vexas.train_imputer(table, epochs=2)
    table["flux_w2"][:2], table["flux_ivar_w2"][:2] = [-1, np.nan], 1
    result = astrosheep.impute(table, imputer)
    assert (result["flux_w2"][0], list(result["flux_w2_imputed"][:2])) == (-1, [False, True])
    reader = ColumnPlan.match(table, imputer.inputs)
    expected = imputer.fill(reader.read(table))[:, 1]
    np.testing.assert_allclose(reader.read(result)[:, 1], expected, atol=1e-4)


@pytest.mark.parametrize("suffix", ["fits", "csv"])
def test_imputed_values_never_pass_for_measured(table, imputer, tmp_path, suffix):
    table[J][:50] = np.nan
    once = astrosheep.impute(table, imputer)
    once.write(tmp_path / f"once.{suffix}")
    twice = astrosheep.impute(Table.read(tmp_path / f"once.{suffix}"), imputer)
    np.testing.assert_array_equal(twice[f"{J}_imputed"], once[f"{J}_imputed"])
    np.testing.assert_allclose(twice[J], once[J], atol=1e-4)
    assert len(vexas.imputation_trials(once, imputer)) == len(
        vexas.imputation_trials(table, imputer)
    )


@pytest.mark.parametrize("value", [20.0, "mine"])
def test_a_users_column_with_a_flags_name_is_not_lost(table, imputer, value):
    table[f"{J}_imputed"] = value
    for rows in (table, table[[name for name in table.colnames if name != J]]):
        with pytest.raises(ValueError, match="not a flag from impute"):
            astrosheep.impute(rows, imputer)


@given(st.integers(0, 2**32 - 1), st.integers(1, 40))
def test_a_row_does_not_depend_on_its_block(imputer, seed, size):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((10, 60)) < 0.3, np.nan, rng.normal(19, 2, (10, 60))).astype("f4")
    np.testing.assert_array_equal(imputer.fill(values[:, :size]), imputer.fill(values)[:, :size])


def test_the_file(table, training, imputer, tmp_path):
    path = tmp_path / "imputer.sheep"
    imputer.write(path)
    np.testing.assert_array_equal(*(astrosheep.impute(table, m)[G] for m in (imputer, path)))
    assert vexas.Imputer.read(path).scores == imputer.scores
    with pytest.raises(FileExistsError):
        imputer.write(path)

    members = storage.read_members(path)
    del members["imputer/layer1.npy"]
    storage.write_members(members, path, overwrite=True)
    with pytest.raises(ValueError, match="damaged"):
        astrosheep.impute(table, path)
    storage.write_members(storage.pack({"method": "joint", "inputs": []}, {}), path, overwrite=True)
    for model in (path, None):
        with pytest.raises(ValueError, match="has no imputer"):
            astrosheep.impute(table, model)


def test_the_papers_settings_and_one_seed(training):
    options = {"widths": (7, 5, 7), "complete_only": True, "epochs": 2}
    first, second = (vexas.train_imputer(training, **options) for _ in range(2))
    assert [len(layer) for layer in first.layers] == [7, 5, 7, 10, 10]
    np.testing.assert_equal(first.layers, second.layers)
    with pytest.raises(ValueError, match="two rows or more with every band"):
        vexas.train_imputer(training[:1], **options)


def test_scores_agree_with_the_trials(table, training, imputer):
    trials = vexas.imputation_trials(table, imputer)
    scores = vexas.score_imputer(table, imputer, training=training, bins=[18, 20])
    by_key = {(*list(row)[:3], bool(row["mag_min"])): row["r2"] for row in scores.filled(0)}
    of_j = trials[trials["band"] == J]
    stars, middling = of_j["class"] == "STAR", (of_j["magnitude"] >= 18) & (of_j["magnitude"] < 20)
    for key, rows in [(("STAR", False), of_j[stars]), (("all", True), of_j[middling])]:
        expected = r2_score(rows["true"], rows["imputed"])
        assert by_key["autoencoder", J, *key] == pytest.approx(expected, abs=1e-5)
    assert by_key["median", J, "all", False] < 0.05
    assert min(by_key[method, J, "all", False] for method in ("autoencoder", "iterative")) > 0.9


def test_real_des_vista_wise(shared):
    table = Table.read(shared / "data" / "des_vista_wise.fits")
    bands = [f"{band}_mag" for band in ("g", "r", "i", "z", "Y", "J", "K", "W1", "W2")]
    imputer = vexas.train_imputer(table[::2], magnitudes=bands, epochs=30)
    result = astrosheep.impute(table, imputer)
    assert (result["g_mag_imputed"].sum(), result["r_mag_imputed"].sum()) == (1886, 37)
    assert result.meta["AS_NIMP"] == 1887
    assert result["g_mag"].max() < 32
    scores = vexas.score_imputer(table[1::2], imputer, bins=[])
    r2 = {m: scores["r2"][scores["method"] == m].mean() for m in ("autoencoder", "iterative")}
    assert r2["autoencoder"] > max(r2["iterative"], 0.8)
