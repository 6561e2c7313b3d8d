"""Classifying files as streams, with the shipped model on simulated catalogues."""

import dataclasses
import os
import tracemalloc

import numpy as np
import pytest
from astropy import units as u

from astrosheep import classify, classify_file, classify_files, read, simulate, write
from astrosheep._models.model import as_model
from astrosheep.catalog import _formats as formats
from astrosheep.catalog._formats import delimited
from tests.helpers import assert_same_results


@pytest.fixture(scope="module")
def catalogue():
    table = simulate(600, seed=1)
    table["name"] = ["a"] * 599 + ["a much longer name"]
    table["code"] = ["7"] * 599 + ["x"]
    table["count"] = np.ma.array(np.arange(600), mask=np.arange(600) == 500)
    for name in table.colnames:  # A late row with no photometry.
        if table[name].dtype == "f4":
            table[name][550] = np.nan
    table.meta["origin"] = {"survey": "simulated"}
    return table


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(formats, "CHUNK_ROWS", 200)
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 150_000)


def assert_equal_results(found, expected):
    assert (found.colnames, found.dtype, found.meta) == (
        expected.colnames,
        expected.dtype,
        expected.meta,
    )
    for ours, theirs in zip(found.itercols(), expected.itercols(), strict=True):
        assert np.array_equal(np.ma.getmaskarray(ours), np.ma.getmaskarray(theirs))
        assert (ours.unit, ours.description) == (theirs.unit, theirs.description)
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), rtol=1e-3, atol=1e-5)
        else:
            assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize(
    ("source", "suffix", "options"),
    [
        ("fits", "fits", {}),
        ("fits.gz", "vot", {"prior": "estimate"}),
        ("parquet", "parquet", {"prefix": "new_", "population": "field"}),
        ("csv", "fits", {"prior": "estimate", "threads": 1}),
        ("csv", "csv", {}),
        ("ecsv", "parquet", {}),
        ("vot", "ecsv", {}),
    ],
)
def test_output_equals_the_result_in_memory(
    tmp_path, catalogue, small_chunks, source, suffix, options
):
    write(catalogue, source := tmp_path / f"in.{source}")
    summary = classify_file(source, tmp_path / f"streamed.{suffix}", **options)
    write(classify(read(source), **options), tmp_path / f"whole.{suffix}")
    assert_equal_results(read(tmp_path / f"streamed.{suffix}"), read(tmp_path / f"whole.{suffix}"))
    assert "600 rows" in str(summary)
    assert "1 with too little photometry" in str(summary)


@pytest.mark.parametrize("rows", [0, 1, 9, 10, 11, 20])
def test_no_row_is_lost_at_the_edge_of_a_chunk(tmp_path, catalogue, monkeypatch, rows):
    monkeypatch.setattr(formats, "CHUNK_ROWS", 10)
    write(catalogue[:rows], tmp_path / "in.fits")
    classify_file(tmp_path / "in.fits", tmp_path / "out.fits")
    assert_equal_results(read(tmp_path / "out.fits"), classify(read(tmp_path / "in.fits")))


def test_memory_follows_the_chunk_not_the_file(tmp_path, catalogue, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK_ROWS", 5000)
    peaks = []
    for rows in (20_000, 200_000):
        write(catalogue[np.arange(rows) % 600], tmp_path / "in.fits", overwrite=True)
        tracemalloc.start()
        classify_file(tmp_path / "in.fits", tmp_path / f"{rows}.fits")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + (tmp_path / "in.fits").stat().st_size / 4


def test_a_late_fault_leaves_no_output(tmp_path, catalogue, small_chunks):
    write(catalogue, source := tmp_path / "in.fits")
    os.truncate(source, source.stat().st_size - 6000)
    with pytest.raises(ValueError, match="cut short"):
        classify_file(source, tmp_path / "out.fits")
    assert list(tmp_path.iterdir()) == [source]


def test_an_input_is_never_replaced(tmp_path, catalogue):
    write(catalogue, source := tmp_path / "in.fits")
    (tmp_path / "link.fits").symlink_to(source)
    with pytest.raises(ValueError, match="is an input"):
        classify_file(source, tmp_path / "link.fits", overwrite=True)
    with pytest.raises(ValueError, match="is an input"):
        classify_files([source], tmp_path, overwrite=True)


@pytest.fixture
def tiles(tmp_path, catalogue):
    paths = [tmp_path / name for name in ("a.fits", "b.csv", "c.v2.parquet")]
    for number, path in enumerate(paths):
        write(catalogue[number * 200 :][:200], path)
    return paths


def test_a_rerun_does_only_what_is_left(tmp_path, tiles, catalogue):
    outputs = classify_files(tiles, tmp_path / "out").written
    assert outputs == [tmp_path / "out" / tile.name for tile in tiles]
    outputs[0].unlink()
    rerun = classify_files(tiles, tmp_path / "out")
    assert (rerun.written, rerun.skipped) == (outputs[:1], outputs[1:])

    write(catalogue[205:400], tiles[1], overwrite=True)
    outputs[2].write_text("edited")
    with pytest.raises(FileExistsError, match="not made from this input"):
        classify_files(tiles, tmp_path / "out")
    assert classify_files(tiles, tmp_path / "out", overwrite=True).written == outputs[1:]
    assert len(read(outputs[1])) == 195


def test_another_model_or_option_is_not_taken_as_done(tmp_path, tiles):
    classify_files(tiles[:1], tmp_path / "out")
    other = dataclasses.replace(as_model(None), training={})
    changes = {
        "model": other,
        "population": "field",
        "prefix": "x_",
        "columns": {"w1mpro": "w2mpro"},
    }
    for name, value in changes.items():
        with pytest.raises(FileExistsError):
            classify_files(tiles[:1], tmp_path / "out", **{name: value})


def test_a_mix_is_estimated_for_each_file(tmp_path, tiles, catalogue):
    batch = classify_files(tiles, tmp_path / "out", prior="estimate", format="fits")
    assert [path.name for path in batch.written] == ["a.fits", "b.fits", "c.v2.fits"]
    for tile, path in zip(tiles, batch.written, strict=True):
        assert_same_results(read(path), classify(tile, prior="estimate"))
    assert not classify_files(tiles, tmp_path / "out", prior="estimate", format="fits").written


def test_another_tile_or_version_is_not_taken_as_done(tmp_path, tiles, catalogue, monkeypatch):
    options = {"folder": tmp_path / "out", "population": "field"}
    classify_files(tiles[:1], **options)
    with monkeypatch.context() as patch, pytest.raises(FileExistsError):  # noqa: PT012
        patch.setattr("astrosheep._classify.batches.__version__", "later")
        classify_files(tiles[:1], **options)
    before = tiles[0].stat()
    write(catalogue[200:400], tiles[0], overwrite=True)
    os.utime(tiles[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tiles[0].stat().st_size == before.st_size
    with pytest.raises(FileExistsError):
        classify_files(tiles[:1], **options)


def test_each_file_is_read_as_it_would_be_alone(tmp_path, catalogue):
    renamed = catalogue[300:].copy()
    renamed.rename_columns([f"modelMag_{band}" for band in "ugriz"], list("ugriz"))
    renamed["w1mpro"] = (renamed["w1mpro"].value + 2.699) * u.ABmag
    write(catalogue[:300], tmp_path / "a.fits")
    write(renamed, tmp_path / "b.ecsv")
    outputs = classify_files([tmp_path / "a.fits", tmp_path / "b.ecsv"], tmp_path / "out").written
    assert_same_results(read(outputs[1]), classify(catalogue)[300:], atol=1e-3)


def test_outputs_may_not_collide(tmp_path, tiles, catalogue):
    write(catalogue, twin := tmp_path / "A.csv")
    with pytest.raises(ValueError, match="would both be written"):
        classify_files([*tiles, twin], tmp_path / "out", format="fits")
    assert not (tmp_path / "out").exists()


def test_an_error_names_its_file_and_keeps_those_before(tmp_path, tiles):
    tiles[1].write_text("ra,dec\n1,2\n")
    with pytest.raises(ValueError, match=r"b\.csv"):
        classify_files(tiles, tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [".astrosheep", "a.fits"]
