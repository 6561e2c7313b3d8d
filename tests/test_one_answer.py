"""A source's answer depends on its own row and its table's columns, and on no other row."""

import numpy as np
import pytest
from astropy.table import vstack
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import astrosheep
from astrosheep import classify, read, simulate, write
from astrosheep._schema.classes import CLASSES
from astrosheep._schema.result import Result
from astrosheep.catalog import _formats as formats
from tests.helpers import across_the_sky, assert_same_results, routes, with_gaia

RESULTS = ["p_galaxy", "p_qso", "p_star", "warning_flag", "z_phot_galaxy", "z_phot_qso"]
LABELS = ["class", "redshift"]


def unlabelled(table):
    table = table[[name for name in table.colnames if name not in LABELS]]
    table.meta.clear()
    return table


TABLES = {
    "field": unlabelled(simulate(1500, population="field", seed=1)),
    "targets with no spectra": unlabelled(simulate(1500, seed=2)),
    "targets": simulate(1500, seed=3),
    "other camera": unlabelled(simulate(1500, survey="legacy", population="field", seed=4)),
    "all terms": with_gaia(across_the_sky(unlabelled(simulate(1500, seed=5)))),
}


@pytest.mark.parametrize("kind", TABLES)
@settings(max_examples=4, phases=[Phase.generate])
@given(
    seed=st.integers(0, 999),
    size=st.sampled_from([1, 3, 20, 99, 100, 700]),
    by=st.sampled_from([None, *RESULTS[:3]]),
)
def test_any_subset_in_any_order_by_any_route(tmp_path_factory, kind, seed, size, by):
    pytest.importorskip("dask.dataframe")
    whole, rng = classify(table := TABLES[kind]), np.random.default_rng(seed)
    pool = np.argsort(np.ma.filled(whole[by], 0))[-size:] if by else len(table)
    rows = rng.choice(pool, size)  # With repeats, as in a stack of epochs.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "CHUNK_ROWS", 200)
        for route in routes(table[rows], tmp_path_factory.mktemp("routes")):
            assert_same_results(route(), whole[rows], RESULTS, atol=1e-3)
    assert_same_results(classify(whole[rows], overwrite=True), whole[rows], RESULTS, atol=1e-3)


@pytest.mark.parametrize(
    ("columns", "population"),
    [
        ({}, "field"),
        ({"class": "QSO"}, "targets"),
        ({"SPECTYPE": "galaxy"}, "targets"),
        ({"z_spec": 0.3}, "targets"),
        ({"specObjID": 2**60}, "targets"),
        ({"specObjID": "299489677444933632"}, "targets"),
        ({"specObjID": 0}, "field"),
        ({"class": 3}, "field"),
        ({"class": ""}, "field"),
        ({"class": "candidate"}, "field"),
        ({"redshift": -9999.0}, "field"),
    ],
)
@pytest.mark.parametrize("rows", [1, 300])
def test_only_a_table_with_its_spectra_is_targets(columns, population, rows):
    table = TABLES["targets with no spectra"][:rows]
    for name, value in columns.items():
        table[name] = [value] * rows
    meta = classify(table).meta
    assert (meta["AS_POP"], meta["AS_PFROM"]) == (population, "model")


def test_a_field_with_a_few_spectra_or_all_of_them_is_a_field():
    table = simulate(2000, population="field")
    table.meta.clear()
    assert classify(table).meta["AS_POP"] == "field"
    table = simulate(2000)
    table["class"][:300], table["redshift"][:300] = "", np.nan
    assert classify(table).meta["AS_POP"] == "field"


def test_a_result_keeps_its_population_under_any_prefix():
    first = classify(TABLES["targets with no spectra"], population="targets")
    assert classify(first[:5], prefix="new_").meta["NEW_AS_POP"] == "targets"
    assert classify(first, overwrite=True, population="field").meta["AS_POP"] == "field"


def test_each_file_is_decided_alone(tmp_path):
    paths = {kind: tmp_path / f"{n}.fits" for n, kind in enumerate(TABLES)}
    for kind, path in paths.items():
        write(TABLES[kind], path)
    summary = str(astrosheep.classify_files(paths.values(), tmp_path / "out"))
    for kind, path in paths.items():
        assert_same_results(read(tmp_path / "out" / path.name), classify(TABLES[kind]))
    assert all(text in summary for text in ("Population: field", "Population: targets", "(decam)"))


def test_equal_odds_leave_the_evidence_alone():
    """Classes that differ only in their counts cannot be told apart by their evidence."""
    rng, rows = np.random.default_rng(0), 6000
    r = rng.uniform(16, 22, rows)
    table = astrosheep.simulate(rows)["modelMag_g", "modelMag_r", "modelMag_i", "class"]
    for name in table.colnames[:3]:
        table[name] = r + rng.normal(0, 0.1, rows)
    table["class"] = np.where(rng.random(rows) < 1 / (1 + np.exp(19 - r)), "GALAXY", "STAR")
    model = astrosheep.train(table, epochs=15)
    assert np.ptp(np.quantile(classify(table, model)["p_star"], [0.05, 0.95])) > 0.7
    equal = classify(table, model, prior="equal")
    assert np.abs(np.quantile(equal["p_star"], [0.05, 0.95]) - 0.5).max() < 0.15
    assert equal["p_qso"].max() < 1e-6
    assert equal.meta["AS_PFROM"] == "equal"


def test_a_fitted_mix_moves_smoothly_with_the_length_of_a_list():
    quasars = simulate(101, mix={"GALAXY": 0, "QSO": 1, "STAR": 0})
    shares = [
        Result(classify(quasars[:n], prior="estimate")).provenance.population.shares[1]
        for n in (1, 2, 10, 99, 100)
    ]
    own = astrosheep.Model.pretrained("sdss").prior["QSO"]
    assert own < shares[0] < shares[1] < own + 0.2 < shares[2] < shares[3]
    assert 0.85 < shares[3] == pytest.approx(shares[4], abs=0.005)


def test_the_summary_says_what_was_given_and_how_to_choose():
    summary = astrosheep.Summary()
    summary.add(classify(TABLES["field"][:9]))
    assert "as given" not in str(summary)
    assert "--population targets" in str(summary)
    with pytest.raises(ValueError, match="population="):
        classify(TABLES["field"], prior="field")


def test_a_colour_cut_of_real_spectra_keeps_its_promise(real):
    table = real("sdss_wise_train")
    g, r = (np.ma.filled(table[f"modelMag_{band}"], np.nan) for band in "gr")
    sample = astrosheep.select(classify(table[(g - r < 0.5) & (r > 20)]), "QSO", purity=0.95)
    assert np.mean(sample["class"] == "QSO") == pytest.approx(sample.meta["AS_PURE"], abs=0.04)


def test_real_tables_get_their_population(shared, real):
    field = read(shared / "sky" / "willman1_train.fits")
    assert classify(field).meta["AS_POP"] == "field"
    assert classify(shared / "sky" / "cnoc2_test.fits").meta["AS_POP"] == "field"
    spectra = real("sdss_ugriz_train")
    for name in CLASSES:
        own = spectra[spectra["class"] == name]
        for some in own[:1], own[:20], own[:99], vstack([own[:2]] * 100), own:
            assert classify(some).meta["AS_POP"] == "targets"
