"""Every kind of source is one catalogue, with the same rows, sample and checks."""

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import Column, MaskedColumn, QTable, Table
from astropy.time import Time

import astrosheep
from astrosheep.catalog import _formats as formats
from astrosheep.catalog import _sampling as sampling
from astrosheep.catalog import write
from astrosheep.catalog._catalogue import Catalogue
from astrosheep.catalog._extending import with_columns
from astrosheep.catalog._file import File
from astrosheep.catalog._rows import take_rows

BIG = 1237653651835781245
TABLE = Table({"id": BIG + np.arange(300), "r": np.arange(300) / 8})
PARTS = [TABLE[:0], TABLE[:70], TABLE[70:71], TABLE[71:]]


@pytest.fixture
def sources(tmp_path):
    (folder := tmp_path / "tiles").mkdir()
    paths = [folder / name for name in ("0.csv", "1.fits", "2.vot", "3.parquet")]
    for part, path in zip(PARTS, paths, strict=True):
        write(part, path)
    write(TABLE, tmp_path / "all.csv")
    return {
        "table": TABLE,
        "frame": TABLE.to_pandas(),
        "file": str(tmp_path / "all.csv"),
        "folder": folder,
        "files": paths,
        "iterator of files": iter(paths),
        "iterator of tables": iter(PARTS),
        "mixture": iter([paths[0], PARTS[1], paths[2], PARTS[3]["r", "id"].to_pandas()]),
    }


def test_every_source_gives_the_same_head_sample_and_rows(sources, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 40)
    monkeypatch.setattr(formats, "CHUNK_ROWS", 50)
    expected = TABLE[sampling.sampled_rows(0, 300, 300)].as_array().tolist()
    for name, source in sources.items():
        catalogue = Catalogue(source)
        assert Catalogue(catalogue) is catalogue
        assert catalogue.head["id"][0] == BIG, name
        assert catalogue.sample().table.as_array().tolist() == expected, name
        assert catalogue.sample().total == catalogue.rows == 300
        assert catalogue.read().as_array().tolist() == TABLE.as_array().tolist(), name
        assert catalogue.owned == ("file" in name or name == "folder")


def test_an_iterator_is_never_read_in_part(sources):
    catalogue = Catalogue(sources["mixture"])
    assert len(catalogue.read()) == 300
    with pytest.raises(ValueError, match="used up"):
        catalogue.read()


def test_an_iterator_names_its_files_before_they_are_read(sources):
    assert Catalogue(sources["iterator of files"]).paths == sources["files"]


@pytest.mark.parametrize("rows", [50, 1000])
def test_the_head_is_not_read_again(tmp_path, monkeypatch, rows):
    write(TABLE, path := tmp_path / "t.fits")
    monkeypatch.setattr(formats, "CHUNK_ROWS", rows)
    calls, tables = [], File.tables
    monkeypatch.setattr(File, "tables", lambda *a, **k: calls.append(1) or tables(*a, **k))
    catalogue = Catalogue(path)
    assert len(catalogue.head) == min(rows, 300)
    assert (sum(map(len, catalogue.chunks())), len(calls)) == (300, 1)
    assert sum(map(len, catalogue.chunks(["R"], rows=7))) == 300


def test_a_list_of_files_with_other_units_is_refused(tmp_path):
    for unit in ("nmgy", "nJy"):
        write(Table({"flux_r": [1.5]}, units={"flux_r": unit}), tmp_path / f"{unit}.fits")
    for call in (Catalogue.read, Catalogue.sample, lambda catalogue: list(catalogue.chunks())):
        with pytest.raises(ValueError, match="flux_r must be in both, with the same units"):
            call(Catalogue(sorted(tmp_path.iterdir())))


def test_joining_keeps_masks_details_and_mixins():
    part = QTable({"when": Time([1.5], format="mjd"), "far": [2.0] * u.kpc}, meta={"bands": ["r"]})
    part["n"] = Column([1], description="A number", meta={"ucd": "meta.number"})
    other = part.copy()
    other["n"] = MaskedColumn([2], mask=True)
    whole = Catalogue([part, other]).read()
    assert (type(whole), whole.meta) == (QTable, {"bands": ["r"]})
    assert (whole["when"].mjd.tolist(), whole["far"].unit) == ([1.5, 1.5], u.kpc)
    assert (whole["n"].tolist(), whole["n"].description) == ([1, None], "A number")


@pytest.mark.parametrize("source", [[], iter([])])
def test_no_tables_at_all(source):
    with pytest.raises(ValueError, match="no table"):
        Catalogue(source).read()


@pytest.mark.parametrize("cells", [[{"a": 1}, {}], [None, [1, 2]], [[1, [2]], [3]], [{1}, "x"]])
def test_a_frame_may_hold_any_objects(cells):
    frame = astrosheep.simulate(2).to_pandas().assign(notes=pd.Series(cells, dtype=object))
    assert astrosheep.classify(frame)["notes"].tolist() == cells


@pytest.mark.parametrize("read", [Table.read, astrosheep.read])
def test_copies_have_the_same_rows_and_share_nothing(tmp_path, read):
    table = astrosheep.simulate(9000)
    table["bands"] = np.arange(45_000).reshape(-1, 5)
    write(table, tmp_path / "t.fits")
    table, rows = read(tmp_path / "t.fits")[100:], np.arange(8900)[::-2]
    for found, expected in [
        (take_rows(table, rows), table[rows]),
        (with_columns(table, [], {}, overwrite=False), table),
    ]:
        assert found.as_array().tobytes() == expected.as_array().tobytes()
        assert found.info(out=None).pformat() == expected.info(out=None).pformat()
        assert not any(np.may_share_memory(found[name], table[name]) for name in table.colnames)


def test_a_copy_keeps_its_indices():
    table = TABLE.copy()
    table.add_index("r")
    table.add_index("id", unique=True)
    result = with_columns(table, [Column(np.arange(300), "n")], {}, overwrite=False)
    assert result.loc[2.0]["n"] == 16
    assert len(result.indices) == 2
    result["r"][16] = -1
    assert table.loc[2.0]["id"] == result.loc[-1]["id"] == BIG + 16
