"""Every route gives one answer or one refusal, on simulated catalogues in many layouts."""

import itertools

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import astrosheep
from astrosheep import classify, simulate, write
from astrosheep.catalog import _formats as formats
from astrosheep.catalog import _sampling as sampling
from astrosheep.catalog._catalogue import Catalogue
from astrosheep.catalog._frames import frame_to_table
from tests.helpers import STORED, assert_same_results, routes

pytest.importorskip("dask.dataframe")
SDSS = [f"modelMag_{band}" for band in "ugriz"]
RESULTS = ["class_pred", "p_qso", "warning_flag", "z_phot"]


def bare(table):
    table.rename_columns(SDSS, list("ugriz"))


def late_redshift(table):
    """A redshift called z, of which the first chunks have none."""
    bare(table)
    table["z"] = np.where(np.arange(len(table)) < 0.25 * len(table), np.nan, table["redshift"])


def marked_redshift(table):
    bare(table)
    table["z"] = np.where(np.arange(len(table)) % 5, -1.0, 0.3)


def zeros_in_z(table):
    bare(table)
    table["z"][np.arange(len(table)) % 5 > 0] = 0


def wise_in_ab(table):
    for name, offset in ("w1mpro", 2.699), ("w2mpro", 3.339):
        table[name] += offset


def pixels(table):
    bare(table)
    table["y"] = np.linspace(1, 1400, len(table))


def y_band(table):
    bare(table)
    table["y"] = table["z"] - 0.1
    table.remove_columns([f"psfMag_{band}" for band in "ugriz"])


def typed(table):
    table["type"] = np.where(table["class"] == "GALAXY", 3, 6)
    table["clean"] = np.arange(len(table)) % 7 > 0


@pytest.mark.parametrize(
    "layout", [bare, late_redshift, marked_redshift, zeros_in_z, wise_in_ab, pixels, y_band, typed]
)
@settings(max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 99), population=st.sampled_from(["field", "targets"]))
def test_every_route_agrees(tmp_path_factory, layout, seed, population):
    table = simulate(900, population=population, seed=seed)
    layout(table)
    answers = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "CHUNK_ROWS", 200)
        patch.setattr(sampling, "SAMPLE_ROWS", 400)
        for route in routes(table, tmp_path_factory.mktemp("routes")):
            try:
                answers.append(route())
            except ValueError as error:
                answers.append(str(error))
    first, *others = answers
    if layout in (wise_in_ab, y_band):
        assert all(("mag(AB)" if layout is wise_in_ab else "'y' suggests") in a for a in answers)
        return
    assert ("modelMag_z=" in first.meta["AS_BANDS"]) == (
        layout in (bare, zeros_in_z, pixels, typed)
    )
    for other in others:
        # A first chunk with no redshift lists z as read, though it gives no row a magnitude.
        for key in ("AS_POP", "AS_PRIOR", "AS_BANDS")[: 2 if layout is late_redshift else 3]:
            assert other.meta[key] == first.meta[key]
        for name in RESULTS[1:]:
            values = (np.ma.filled(t[name].astype(float), np.nan) for t in (first, other))
            np.testing.assert_allclose(*values, atol=1e-3, rtol=1e-3)


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=12))
def test_a_sample_does_not_depend_on_the_chunks(lengths):
    table, starts = Table({"n": np.arange(sum(lengths))}), np.cumsum([0, *lengths])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "SAMPLE_ROWS", 300)
        whole = Catalogue(table).sample()
        pieces = Catalogue(table[a:b] for a, b in itertools.pairwise(starts)).sample()
    assert (pieces.table["n"].tolist(), pieces.total) == (whole.table["n"].tolist(), len(table))
    assert len(whole.table) == pytest.approx(min(len(table), 300), abs=60)


@pytest.mark.parametrize("suffix", ["fits", "fits.gz", "parquet", "csv", "ecsv"])
@settings(max_examples=4)
@given(rows=st.integers(0, 3000), earlier=st.integers(0, 5000))
def test_a_files_sample_is_its_tables(tmp_path_factory, suffix, rows, earlier):
    table = Table({"n": np.arange(rows), "name": np.arange(rows).astype("U4") + "a"})
    astrosheep.write(table, path := tmp_path_factory.mktemp("sample") / f"rows.{suffix}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "SAMPLE_ROWS", 300)
        patch.setattr(formats, "CHUNK_ROWS", 700)
        patch.setattr("astrosheep.catalog._formats.delimited.CHUNK_BYTES", 9000)
        for before in [], [table[np.arange(earlier if rows else 0) % max(rows, 1)]]:
            ours, theirs = (Catalogue([*before, part]).sample() for part in (path, table))
            assert (ours.total, ours.table["name"].tolist()) == (
                theirs.total,
                theirs.table["name"].tolist(),
            )


CALLS = {
    "classify": classify,
    "classify a list": lambda table: classify([table]),
    "redshift_pdf": lambda table: astrosheep.redshift_pdf(table, [0, 1, 2]),
    "impute": lambda table: astrosheep.impute(table, STORED / "format1_vexas.sheep"),
    "deredden": astrosheep.deredden,
    "select": lambda table: astrosheep.select(table, "QSO", completeness=1, prefix="old_"),
    "crossmatch": lambda table: astrosheep.crossmatch(table, table["ra", "dec"], "1arcsec"),
}


def cells(table):
    return [repr(table[name].tolist()) for name in table.colnames if name != "where"], [
        table["where"].ra.deg.tolist(),
        repr(table.meta),
        repr(table["ra"].meta),
    ]


@pytest.mark.parametrize("call", CALLS)
@settings(max_examples=4)
@given(edit_result=st.booleans(), column=st.sampled_from(["ra", "modelMag_r", "gappy"]))
def test_no_edit_of_a_result_or_its_input_touches_the_other(call, edit_result, column):
    table = classify(simulate(30), prefix="old_")
    table["ebv"], table["where"] = 0.05, SkyCoord(table["ra"], table["dec"])
    table["gappy"] = MaskedColumn(np.arange(30.0)[::-1], mask=np.arange(30) % 2)
    table.meta["nested"] = {"list": [1]}
    result = CALLS[call](table)
    edited, other = (result, table) if edit_result else (table, result)
    before = cells(other)
    edited.sort(column)
    edited[column][0], edited["gappy"].mask[:] = 5, True
    edited.meta["nested"]["list"].append(2)
    edited["ra"].meta["note"] = "edited"
    assert cells(other) == before


def test_a_dataframe_keeps_its_index_and_identifiers(sdss):
    frame = sdss.to_pandas().set_index(np.arange(len(sdss))[::-1] * 3)
    frame["id"] += 2**60
    result = classify(frame)
    assert result.index.equals(frame.index)
    assert result["id"].equals(frame["id"])
    assert "class_pred" not in frame
    assert_same_results(frame_to_table(result), classify(sdss), RESULTS[1:3])
    quasars = astrosheep.select(result, "QSO", completeness=0.5)
    assert quasars.equals(result.loc[quasars.index])
    assert quasars.attrs["AS_SELEC"] == "QSO"


def test_a_path_serves_every_call(sdss, tmp_path):
    write(result := classify(sdss), path := tmp_path / "result.fits")
    assert_same_results(classify(path, overwrite=True), result)
    assert len(astrosheep.select(path, "QSO", completeness=1)) == len(result)
    assert astrosheep.evaluate(path)["value"][0] == astrosheep.evaluate(result)["value"][0]
    assert len(astrosheep.crossmatch(path, path, "1arcsec")) == len(result)


def test_array_columns_go_through_dask(sdss):
    import dask.dataframe as dd

    frame = sdss["id", "ra"].to_pandas()
    frame["MODELMAG"] = list(np.array([sdss[name] for name in SDSS]).T)
    with pytest.importorskip("dask").config.set({"dataframe.convert-string": False}):
        lazy = astrosheep.distributed.classify(dd.from_pandas(frame, npartitions=3))
    assert_same_results(frame_to_table(lazy.compute()), classify(sdss[SDSS]), RESULTS[1:3])
