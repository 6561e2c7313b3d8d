import numpy as np
import pytest
from astropy.table import MaskedColumn, QTable, Table
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from astrosheep import classify, redshift_pdf, select, simulate, write
from astrosheep._results.cut import Goal, find_cut
from astrosheep._results.given_class import FOLLOW_CLASS
from astrosheep.catalog import _formats

EQUAL = "GALAXY=1,QSO=1,STAR=1"


def calibrated(mix, rows=60_000):
    """Made-up probabilities that are exact for the mix of their rows."""
    rng = np.random.default_rng(0)
    codes = rng.choice(3, rows, p=mix)
    odds = np.exp(2.5 * rng.normal(2.5 * np.eye(3)[codes])) * mix
    table = Table(odds / odds.sum(1, keepdims=True), names=["p_galaxy", "p_qso", "p_star"])
    table["is_qso"] = codes == 1
    table.meta = {"AS_PRIOR": EQUAL, "AS_PFROM": "model"}
    return table


@pytest.mark.parametrize("purity", [0.8, 0.95])
def test_purity_holds(purity):
    table = calibrated([0.45, 0.05, 0.5])
    sample = select(table, "qso", purity=purity)
    assert sample["is_qso"].mean() == pytest.approx(purity, abs=0.015)
    assert sample.meta["AS_PURE"] == pytest.approx(purity, abs=1e-3)
    completeness = sample["is_qso"].sum() / table["is_qso"].sum()
    assert sample.meta["AS_COMPL"] == pytest.approx(completeness, abs=0.02)
    assert "AS_PURE" not in table.meta


def test_a_filtered_result_is_not_fitted_again():
    table = calibrated([0.45, 0.05, 0.5])
    sample = select(table[table["p_qso"] > 0.5], "QSO", purity=0.95)
    assert len(sample) == len(select(table, "QSO", purity=0.95))


def test_completeness():
    table = calibrated([0.45, 0.05, 0.5])
    sample = select(table, "QSO", completeness=0.9)
    assert sample["is_qso"].sum() / table["is_qso"].sum() == pytest.approx(0.9, abs=0.015)


@pytest.fixture
def stated():
    p = np.array([0.6, 0.9, np.nan, 0.8, 0.6])
    columns = {"p_galaxy": 1 - p, "p_qso": p, "p_star": 0 * p}
    return Table(columns, meta={"AS_PRIOR": EQUAL, "AS_PFROM": "given"})


def test_a_stated_prior_is_kept_and_ties_stay_together(stated):
    assert select(stated, "QSO", purity=0.75)["p_qso"].tolist() == [0.9, 0.8]
    assert select(stated, "QSO", completeness=1)["p_qso"].tolist() == [0.6, 0.9, 0.8, 0.6]


def test_a_purity_out_of_reach_gives_the_best(stated):
    with pytest.raises(ValueError, match=r"the best is 0\.9"):
        select(stated, "QSO", purity=0.95)


@pytest.mark.parametrize("options", [{}, {"purity": 95}, {"purity": 0.9, "completeness": 0.9}])
def test_exactly_one_share_is_asked_for(stated, options):
    with pytest.raises(ValueError, match="one of purity= and completeness="):
        select(stated, "QSO", **options)


def test_a_result_needs_no_metadata(stated):
    stated.meta.clear()
    assert select(stated, "QSO", purity=0.75)["p_qso"].tolist() == [0.9, 0.8]


def test_a_prefix_goes_on_the_keys(stated):
    stated.rename_columns(stated.colnames, [f"new_{name}" for name in stated.colnames])
    meta = select(stated, "QSO", purity=0.75, prefix="new_").meta
    assert (meta["NEW_AS_PURE"], "AS_PURE" in meta) == (0.85, False)


def test_no_purity_is_promised_for_an_unknown_population(stated):
    stated["warning_flag"] = [7, 7, 3, 7, 7]
    with pytest.raises(ValueError, match="Every row has a warning flag"):
        select(stated, "QSO", completeness=0.5)
    with pytest.raises(ValueError, match="No purity can be promised"):
        select(stated, "QSO", purity=0.5, include_flagged=True)
    assert "AS_PURE" not in select(stated, "QSO", completeness=0.5, include_flagged=True).meta


def by_sorting(p, goal):
    """The textbook cut, at each distinct probability."""
    values, counts = (a[::-1] for a in np.unique(np.minimum(p, 1 - 1e-6), return_counts=True))
    members = np.cumsum(values.astype(float) * counts)
    if goal.purity:
        return values[members / counts.cumsum() >= goal.purity][-1:]
    return values[members / members[-1] >= goal.completeness][:1]


@pytest.mark.parametrize("kind", ["purity", "completeness"])
@given(
    p=hnp.arrays("f4", st.integers(1, 60), elements=st.floats(2**-20, 1, width=32)),
    share=st.floats(0.01, 1),
    spread=st.sampled_from([0, 1e-3, 0.5]),
)
def test_the_cut_is_that_of_a_sort_however_the_rows_come(kind, p, share, spread):
    p = (p * (1 - spread * np.random.default_rng(0).random((50, 1)))).astype("f4").ravel()
    goal = Goal(**{"purity": None, "completeness": None, kind: share})
    if not len(expected := by_sorting(p, goal)):
        with pytest.raises(ValueError, match="the best is"):
            find_cut(lambda: [p], goal, "QSO")
        return
    cut = find_cut(lambda: [p], goal, "QSO")
    assert (cut.probability, cut.rows) == (expected[0], np.count_nonzero(p >= expected[0]))
    assert find_cut(lambda: np.array_split(p[::-1], 7), goal, "QSO") == cut


def test_a_sample_says_what_it_is():
    table = calibrated([0.45, 0.05, 0.5])
    sample = select(table, "QSO", purity=0.9)
    p = np.sort(sample["p_qso"])
    assert sample.meta["AS_GOAL"] == "purity=0.9"
    assert np.count_nonzero(table["p_qso"].astype("f4") >= sample.meta["AS_CUT"]) == len(sample)
    assert sample.meta["AS_PLAST"] == pytest.approx(p[: len(p) // 10].mean(), abs=2e-3)
    last = np.argsort(sample["p_qso"])[: len(p) // 10]
    assert sample["is_qso"][last].mean() == pytest.approx(sample.meta["AS_PLAST"], abs=0.08)


@pytest.mark.parametrize("value", [-99, 85, np.inf])
def test_a_number_that_is_no_probability_is_refused(stated, value):
    stated["p_qso"][0] = value
    with pytest.raises(ValueError, match="not from 0 to 1"):
        select(stated, "QSO", purity=0.5)


@pytest.mark.parametrize("p", [[], [np.nan], [0, -0.0]])
def test_a_table_with_no_member_is_refused(p):
    with pytest.raises(ValueError, match="No row of the table can be a QSO"):
        select(Table({"p_qso": np.array(p, float)}), "QSO", completeness=0.5)


def test_flagged_rows_are_left_out_and_counted():
    result = Table({"p_qso": [0.99, 0.98, 0.9, 0.7, 0.1], "warning_flag": [1, 6, 0, 0, 0]})
    sample = select(result, "QSO", purity=0.75)
    assert sample["p_qso"].tolist() == [0.9, 0.7]
    assert (sample.meta["AS_PURE"], sample.meta["AS_NFLAG"]) == (pytest.approx(0.8), 2)
    every = select(result, "QSO", purity=0.75, include_flagged=True)
    assert (len(every), "AS_NFLAG" in every.meta) == (4, False)


@pytest.mark.parametrize("form", ["table", "qtable", "fits", "strided"])
def test_a_large_sample_has_its_own_copy_of_the_right_rows(form, tmp_path):
    table = calibrated([0.3, 0.4, 0.3], 30_000)
    number = np.arange(len(table))
    table["n"] = MaskedColumn(number, mask=number % 3 == 0, fill_value=-1, meta={"ucd": "meta.id"})
    table["name"], table["pair"] = number.astype(str), number[:, None] * [1.0, 2.0]
    table["pair"].unit = "mag"
    table.write(tmp_path / "table.fits")
    forms = {"table": table, "qtable": QTable(table), "strided": table[::2]}
    table = forms[form] if form in forms else Table.read(tmp_path / "table.fits")
    sample = select(table, "QSO", completeness=0.99)
    expected = table[table["p_qso"].astype("f4") >= sample.meta["AS_CUT"]]
    assert type(sample) is type(table)
    for name in table.colnames:
        assert np.ma.array(sample[name].data).tolist() == np.ma.array(expected[name].data).tolist()
        assert not np.shares_memory(sample[name], table[name])
    assert (sample["pair"].unit, sample["n"].fill_value) == ("mag", table["n"].fill_value)
    sample["n"].meta["ucd"] = "edited"
    sample.sort("p_qso")
    assert table["n"].meta["ucd"] == "meta.id"
    assert sample["name"].astype(int).tolist() == np.asarray(sample["pair"])[:, 0].tolist()


@pytest.fixture(scope="module")
def field():
    return classify(simulate(6000, seed=2, population="field"))


def inside(result, name, low, high):
    """p(class) x P(range | class), by adding up a fine p(z)."""
    edges = np.arange(0, 30.001, 0.01)
    pdf = np.array(redshift_pdf(result, edges[1:] - 0.005, given=name)["z_pdf"])
    cells = (edges[1:] > low + 0.005) & (edges[1:] < high + 0.005)
    return result[f"p_{name.lower()}"] * pdf[:, cells].sum(axis=1) / pdf.sum(axis=1)


@pytest.mark.parametrize(
    ("name", "limits", "low", "high"),
    [("QSO", (2.2, 3.5), 2.2, 3.5), ("QSO", (1, None), 1, 99), ("GALAXY", (None, 0.3), 0, 0.3)],
)
def test_a_range_cuts_on_the_class_and_the_redshift_together(field, name, limits, low, high):
    result = field[:2000].copy()
    result["number"] = np.arange(len(result))
    sample = select(result, name, completeness=0.8, redshift=limits)
    expected = np.where(result["warning_flag"] == 0, inside(result, name, low, high), 0)
    rows = np.asarray(sample["number"])
    np.testing.assert_allclose(sample["p_selected"], expected[rows], atol=5e-3)
    assert np.delete(expected, rows).max() < sample.meta["AS_CUT"] + 5e-3
    assert sample.meta["AS_COMPL"] == pytest.approx(expected[rows].sum() / expected.sum(), abs=5e-3)
    assert sample.meta["AS_PURE"] == pytest.approx(sample["p_selected"].mean(), abs=1e-5)


@pytest.mark.parametrize("limits", [(3, 2), (-1, 2), 2.2, (1, 2, 3), (np.nan, 2), "2.2", ("a", 1)])
def test_a_bad_range_is_refused(field, limits):
    with pytest.raises(ValueError, match="A range of redshift is"):
        select(field, "QSO", purity=0.5, redshift=limits)


def test_a_range_needs_redshifts_and_the_photometry(field):
    with pytest.raises(ValueError, match="Stars have no redshift"):
        select(field, "STAR", purity=0.5, redshift=(0, 1))
    with pytest.raises(ValueError, match="modelMag_u"):
        select(field["id", "p_galaxy", "p_qso", "p_star"], "QSO", purity=0.5, redshift=(0, 1))
    with pytest.raises(ValueError, match="not classified with this model"):
        select(field, "QSO", purity=0.5, model="decam")


@pytest.mark.parametrize("form", ["fits", "csv", "parquet", "frame", "chunks"])
def test_every_route_gives_one_sample(field, form, tmp_path, monkeypatch):
    monkeypatch.setattr(_formats, "CHUNK_ROWS", 700)
    source = {"frame": field.to_pandas(), "chunks": iter([field[:900], field[900:]])}.get(form)
    if source is None:
        write(field, source := tmp_path / f"result.{form}")
    found, expected = (select(s, "QSO", completeness=0.9, redshift=(1, 3)) for s in (source, field))
    assert list(found["id"]) == list(expected["id"])
    for name in ("p_selected", *FOLLOW_CLASS):
        np.testing.assert_allclose(found[name], expected[name], atol=2e-3)


def test_p_selected_goes_with_its_selection(field):
    sample = select(field, "QSO", completeness=0.9, redshift=(1, 3))
    assert sample.meta["AS_SELZ"] == "1:3"
    narrower = select(sample, "QSO", completeness=1, redshift=(1, 2))
    assert narrower["p_selected"].sum() < sample["p_selected"].sum()
    for later in select(sample, "QSO", completeness=0.5), classify(sample, overwrite=True):
        assert ("p_selected" in later.colnames, "AS_SELZ" in later.meta) == (False, False)
    del sample.meta["AS_SELZ"]
    with pytest.raises(ValueError, match="its own p_selected"):
        select(sample, "QSO", completeness=1, redshift=(1, 2))


@pytest.mark.parametrize("name", ["GALAXY", "QSO", "STAR"])
def test_a_samples_redshifts_are_those_of_its_class(field, name):
    before = field.copy()
    sample = select(field, name, completeness=0.999)
    prior = {other: float(other == name) for other in ("GALAXY", "QSO", "STAR")}
    certain = classify(field, prior=prior, overwrite=True)[np.isin(field["id"], sample["id"])]
    others = np.asarray(sample["class_pred"] != name)
    assert others.sum() > 5
    for column in FOLLOW_CLASS[:3]:
        np.testing.assert_allclose(sample[column], certain[column], atol=1e-4)
    assert sample["z_phot_lo"].description.endswith(f"given {name}")
    assert (field["z_phot_lo"] == before["z_phot_lo"]).all()
    assert field["z_phot_lo"].description == before["z_phot_lo"].description
    if name == "QSO":  # A star is an outlier from any quasar's redshift.
        distant = sample[others & (sample["z_phot"] > 0.2)]
        assert (distant["p_z_outlier"] > distant["p_star"] - 1e-3).all()


def test_the_outlier_probability_is_the_results_own_where_the_class_is_likeliest(field):
    quasars = field[(field["class_pred"] == "QSO") & (field["warning_flag"] == 0)]
    quasars.meta["AS_SELEC"] = "STAR"  # So that every row is computed again.
    again = select(quasars, "QSO", completeness=1)
    np.testing.assert_allclose(again["p_z_outlier"], quasars["p_z_outlier"], atol=2e-3)


@pytest.mark.parametrize("loss", ["model", "earlier model", "photometry", "edit"])
def test_an_interval_that_cannot_be_computed_is_masked(field, loss):
    result = field.copy()
    if loss == "model":
        result.meta |= {"AS_MODEL": "0123456789abcdef", "AS_MNAME": ""}
    elif loss == "earlier model":
        result.meta["AS_MODEL"] = "0123456789abcdef"
    elif loss == "photometry":
        result.keep_columns(["id", "class_pred", "p_qso", "z_phot_qso", *FOLLOW_CLASS])
    else:
        result["z_phot_qso"][result["class_pred"] != "QSO"] += 0.5
    sample = select(result, "QSO", completeness=0.95)
    others = (sample["class_pred"] != "QSO").tolist()
    assert all(sample[name].mask.tolist() == others for name in FOLLOW_CLASS[1:])
    assert sample["z_phot"].tolist() == sample["z_phot_qso"].tolist()


def test_the_purity_in_a_range_is_reached_on_real_spectra(real):
    sample = select(classify(real("sdss_wise_train")), "QSO", purity=0.85, redshift=(2.2, 3.5))
    right = (sample["class"] == "QSO") & (np.abs(sample["redshift"] - 2.85) < 0.65)
    assert 0.8 < right.mean() < 0.95  # Training rows flatter the model.
