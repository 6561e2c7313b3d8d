import numpy as np
import pytest
from astropy.table import MaskedColumn, QTable, Table
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from astrosheep import select
from astrosheep._results.cut import Goal, find_cut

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
