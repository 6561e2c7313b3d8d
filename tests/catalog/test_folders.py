"""A folder of tiles, or of HATS partitions, reads as one catalogue."""

import numpy as np
import pytest
from astropy.table import Table, vstack

from astrosheep.catalog import count_rows, read, read_chunks, write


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
    (tmp_path / "old").mkdir()
    write(tile(0), tmp_path / "old/tile.0.fits")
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
