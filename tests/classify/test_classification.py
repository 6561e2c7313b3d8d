import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import QTable
from threadpoolctl import threadpool_info

import astrosheep
from astrosheep import classify
from astrosheep._schema.columns import CLASS_COLUMNS
from astrosheep._schema.summary import Summary
from tests.helpers import STORED, assert_same_results


def test_a_name_clash_in_any_case_names_both_ways_out(sdss):
    sdss["P_QSO"] = 1
    with pytest.raises(ValueError, match=r"P_QSO.*prefix.*overwrite"):
        classify(sdss)
    assert "P_QSO" not in classify(sdss, overwrite=True).colnames
    assert {"P_QSO", "new_p_qso"} <= set(classify(sdss, prefix="new_").colnames)
    assert (sdss["P_QSO"] == 1).all()


def test_a_second_result_keeps_the_first_ones_record(sdss):
    first = classify(sdss)
    both = classify(first, prefix="field_", population="field")
    assert first.meta.items() <= both.meta.items()
    assert both.meta["FIELD_AS_POP"] == "field"


def test_overwriting_drops_a_record_that_no_longer_holds(sdss):
    first = classify(sdss[[name for name in sdss.colnames if name != "w3sigmpro"]])
    first["w3sigmpro"] = sdss["w3sigmpro"]
    assert "AS_OMIT" in first.meta
    assert "AS_OMIT" not in classify(first, overwrite=True).meta


def test_a_qtable_with_mixins_stays_one(sdss):
    table = QTable(sdss)
    table["where"] = SkyCoord(table["ra"], table["dec"])
    result = classify(table)
    assert isinstance(result, QTable)
    assert isinstance(result["where"], SkyCoord)
    assert result["modelMag_r"].unit == u.mag
    assert_same_results(result, classify(sdss))


def test_results_go_through_astropys_own_fits_writer(sdss, tmp_path):
    sdss.rename_column("modelMag_u", "ультра")
    result = classify(sdss, columns={"modelMag_u": "ультра"})
    del result["ультра"]
    result.write(tmp_path / "plain.fits")
    assert astrosheep.read(tmp_path / "plain.fits").meta["AS_BANDS"] == result.meta["AS_BANDS"]


@pytest.mark.parametrize(
    "options",
    [
        {"prior": {"GALAXY": 1}},
        {"prior": {"GALAXY": 1, "QSO": -1, "STAR": 1}},
        {"prior": {"GALAXY": 0, "QSO": 0, "STAR": 0}},
        {"prior": {"GALAXY": 1, "QSO": np.nan, "STAR": 1}},
        {"prior": {"GALAXY": 1, "AGN": 1, "STAR": 1}},
        {"prior": "guess"},
        {"population": "sky"},
        {"prior": "field"},
        {"threads": 0},
        {"device": "tpu"},
    ],
)
def test_bad_options_are_refused(sdss, options):
    with pytest.raises(ValueError, match=r"population|prior|class|threads|device"):
        classify(sdss, **options)


def test_a_class_with_no_share_is_never_predicted(sdss):
    result = classify(sdss, prior={"galaxy": 70, "qso": 0, "star": 30})
    assert result["p_qso"].max() < 1e-20
    assert "QSO" not in result["class_pred"].tolist()


def test_what_is_no_table_is_refused():
    with pytest.raises(TypeError, match="Table, a pandas DataFrame or a path, not dict"):
        classify({"u": [20.0]})


def test_memory_beyond_the_result_does_not_grow(sdss, monkeypatch):
    monkeypatch.setattr("astrosheep._blocks._KEPT_BYTES", 0)  # It would hide any growth below it.

    def overhead(rows):
        table = sdss[np.arange(rows) % len(sdss)]
        tracemalloc.start()
        result = classify(table, threads=1)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(result) == rows
        return peak - kept

    block = astrosheep.Model.pretrained("sdss").estimator.block_rows
    assert overhead(12 * block) < overhead(2 * block) + 1_000_000


def test_the_summary_gives_the_counts_the_population_and_what_was_left(sdss):
    sdss["fiberMag_r"] = sdss["psfMag_r"]
    summary = Summary()
    summary.add(result := classify(sdss, population="field"))
    assert summary.classes["STAR"] == (result["class_pred"] == "STAR").sum()
    assert summary.flags[0] == (result["warning_flag"] == 0).sum()
    assert "Population: field (as given)" in str(summary)
    assert "Left out: fiberMag_r" in str(summary)


@pytest.mark.parametrize("suffix", ["fits", "csv"])
def test_an_earlier_result_goes_whole_and_a_users_column_stays(sdss, tmp_path, suffix):
    sdss["certainty"] = 1
    first = astrosheep.redshift_pdf(classify(sdss), [0, 1, 2])
    first = first if suffix == "fits" else first[first.colnames[:-1]]
    astrosheep.write(first, path := tmp_path / f"first.{suffix}")
    second = classify(path, STORED / "format1_vexas.sheep", overwrite=True)
    assert second.colnames == [*sdss.colnames, *CLASS_COLUMNS]
    assert "AS_ZGRID" not in second.meta


def test_replacing_a_file_costs_no_column_of_the_users(sdss, tmp_path):
    sdss["z_phot"] = 0.5
    astrosheep.write(sdss, tmp_path / "in.fits")
    with pytest.raises(ValueError, match=r"its own z_phot.*prefix"):
        astrosheep.classify_file(tmp_path / "in.fits", tmp_path / "out.fits", overwrite=True)


def test_a_call_leaves_the_process_as_it_found_it(sdss):
    def threads():
        return {library["filepath"]: library["num_threads"] for library in threadpool_info()}

    classify(sdss)
    before = threads(), list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: classify(sdss), range(24)))
    assert (threads(), warnings.filters) == before
    assert_same_results(results[0], results[-1])
