"""A folder of tiles, or of HATS partitions, reads as one catalogue."""

import numpy as np
import pytest
from astropy.table import Table, vstack
from astropy.utils.exceptions import AstropyUserWarning

import astrosheep
from astrosheep.catalog import count_rows, read, read_chunks, write, write_chunks


def tile(number):
    ids = np.arange(3) + 3 * number
    return Table({"id": ids, "r": ids / 2}, units={"r": "mag"}, meta={"bands": ["r"]})


@pytest.fixture
def folder(tmp_path):
    for number in range(12):
        names = ("id", "r") if number % 5 < 4 else ("r", "id")
        write(tile(number)[names], tmp_path / f"tile.{number}.{'fits' if number % 2 else 'pq'}")
    for name in ("README.txt", "._tile.1.fits", "_metadata"):
        (tmp_path / name).write_text("no table")
    return tmp_path


def test_tiles_come_in_the_order_of_their_numbers(folder):
    table = read(folder)
    assert table["id"].tolist() == list(range(36))
    assert (table.colnames, table["r"].unit, table.meta) == (["id", "r"], "mag", {"bands": ["r"]})
    assert count_rows(folder) == 36
    assert vstack(list(read_chunks(folder, columns=["R"], rows=2)))["r"].sum() == 315


@pytest.mark.parametrize(
    ("name", "stray", "message"),
    [
        ("tile.1.vot.gz", tile(1), "would count twice"),
        ("zmap.fits", Table({"id": [1]}), "r must be in both"),
        ("zflux.fits", Table(tile(1), units={"r": "Jy"}), "same units"),
    ],
)
def test_a_stray_file_is_named(folder, name, stray, message):
    write(stray, folder / name)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        list(read_chunks(folder))


def test_what_is_not_read_is_named(folder):
    (folder / "south").mkdir()
    for name in ("south/b.fits", "b.ldac", "b.zip"):
        write(tile(0), folder / name, format="fits")
    with pytest.warns(AstropyUserWarning, match=r"not read: b\.ldac, b\.zip, south/\. "):
        assert len(read(folder)) == 36


def test_a_sample_beside_its_parent_is_refused(tmp_path):
    result = astrosheep.classify(astrosheep.simulate(300))
    for number, name in enumerate(["STAR", "GALAXY"]):
        write(astrosheep.select(result, name, completeness=0.9), tmp_path / f"{number}.fits")
    assert len(read(tmp_path)) < 300
    write(result, tmp_path / "whole.fits")
    with pytest.raises(ValueError, match=r"0\.fits and .*whole\.fits is a selected sample"):
        read(tmp_path)


def test_results_may_each_have_an_estimated_mix(tmp_path):
    for number in range(2):
        meta = {"AS_PRIOR": f"QSO=0.{number}", "AS_PFROM": "estimated"}
        write(Table(tile(number), meta=meta), tmp_path / f"{number}.fits")
    assert len(read(tmp_path)) == 6


def test_an_empty_folder(tmp_path):
    with pytest.raises(ValueError, match="folder with no FITS"):
        read(tmp_path)


def test_hats_without_its_margin_or_thumbnail(tmp_path):
    (tmp_path / "collection.properties").write_text("#HATS\nhats_primary_table_url=main\n")
    names = ["Norder=0/Dir=0/Npix=4.parquet", "Norder=1/Dir=0/Npix=2/part.parquet"]
    for number, name in enumerate([*names, "data_thumbnail.parquet"]):
        for catalogue in ("main", "main_5arcs"):
            (path := tmp_path / catalogue / "dataset" / name).parent.mkdir(0o777, True, True)
            write(tile(number), path)
    properties = "hats_col_ra=r\r\nAS_DUST=\r\nMY_AS_BANDS = g\\=a\\\\b\\u00e9\r\n"
    (tmp_path / "main/hats.properties").write_text(properties)
    table = read(tmp_path)
    assert table["id"].tolist() == list(range(6))
    assert table.meta == {"bands": ["r"], "AS_DUST": "", "MY_AS_BANDS": "g=a\\bé"}
    assert table["r"].meta["ucd"] == "pos.eq.ra;meta.main"


BIG = 1237653651835781245


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("other", "ids"),
    [
        ("", []),
        (",1.5\n", [None]),
        (f"{2**63 + 1},1.5\n", [2**63 + 1]),
        ("0.5,1.5\n", ["0.5"]),
        ("x,1.5\n", ["x"]),
    ],
)
def test_no_identifier_passes_through_a_float(tmp_path, first, other, ids):
    (folder := tmp_path / "tiles").mkdir()
    (folder / f"{first}.csv").write_text(f"id,r\n{BIG},2\n")
    (folder / f"{1 - first}.csv").write_text(f"id,r\n{other}")
    own = [str(BIG) if ids and isinstance(ids[0], str) else BIG]
    expected = ids + own if first else own + ids
    assert read(folder)["id"].tolist() == expected
    write_chunks(read_chunks(folder), tmp_path / "all.fits")
    assert read(tmp_path / "all.fits")["id"].tolist() == expected


@pytest.mark.parametrize("blank", ["a.csv", "c.csv"])
def test_a_csv_tile_with_no_results_at_all(tmp_path, blank):
    (tmp_path / "b.csv").write_text('class_pred,ok,z_phot,warning_flag\n"QSO",true,1.5,0\n')
    (tmp_path / blank).write_text("class_pred,ok,z_phot,warning_flag\n,,,3\n")
    table = read(tmp_path)
    table.sort("warning_flag")
    assert table.as_array().tolist() == [("QSO", True, 1.5, 0), (None, None, None, 3)]


def test_text_tiles_are_not_passed_over(tmp_path):
    formats = {"tbl": "ascii.ipac", "txt": "ascii.basic", "dat.gz": "ascii.commented_header"}
    for number, (suffix, format) in enumerate(formats.items()):
        write(Table({"id": [number], "r": [1.5]}), tmp_path / f"{number}.{suffix}", format=format)
    (tmp_path / "md5sums.txt").write_text("no table")
    assert read(tmp_path)["id"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("key", ["AS_MODEL", "AS_METH", "MY_AS_PRIOR", "AS_POP"])
@pytest.mark.parametrize("other", ["b", None])
def test_unlike_results_are_refused(tmp_path, key, other):
    write(Table(tile(0), meta={key: "a", "AS_VERS": "1"}), tmp_path / "0.fits")
    write(Table(tile(1), meta={key: "a", "AS_VERS": "2"}), tmp_path / "1.parquet")
    assert len(read(tmp_path)) == 6
    write(Table(tile(2), meta={key: other} if other else {"n": 1}), tmp_path / "2.fits")
    with pytest.raises(
        ValueError, match=f"2.fits cannot be combined, because they differ in {key}"
    ):
        list(read_chunks(tmp_path, columns=["id"]))
