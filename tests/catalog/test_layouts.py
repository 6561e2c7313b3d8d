"""Files with several tables, and tables that are not laid out in rows."""

import json
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from astropy.io import fits, votable
from astropy.table import Table, vstack
from astropy.utils.exceptions import AstropyUserWarning

from astrosheep.catalog import _formats as formats
from astrosheep.catalog import count_rows, read, read_chunks, write
from astrosheep.catalog._values import as_floats

TABLES = {"sdss": {"ra": [1.5, 2.5], "g": [19, 20]}, "wise": {"ra": [3.5], "w1": [14]}}


def save_fits(path):
    hdus = [fits.BinTableHDU(Table(columns), name=name) for name, columns in TABLES.items()]
    fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(np.ones(3)), *hdus]).writeto(path)


def save_votable(path):
    document = votable.tree.VOTableFile()
    for (name, columns), form in zip(TABLES.items(), ["binary2", "tabledata"], strict=True):
        document.resources.append(resource := votable.tree.Resource())
        element = votable.tree.TableElement.from_table(document, Table(columns))
        element.name, element.format = name, form
        resource.tables.append(element)
    document.to_xml(str(path))


def save_vizier(path, separator="\t"):
    lines = ["#", "#RESOURCE=yCat", "#Table\tempty:", ""]
    for name, columns in TABLES.items():
        lines += ["#RESOURCE=yCat", f"#Table\t{name}:"]
        lines += [f"#Column\t{column}\t(F9.3)\tvalue\t[ucd=meta.number]" for column in columns]
        rows = [list(columns), [" ", " "], ["--", "-"], *zip(*columns.values(), strict=True)]
        lines += [*(separator.join(map(str, row)) for row in rows), ""]
    path.write_text("\n".join(lines))


def save_hdf5(path):
    Table(TABLES["sdss"]).write(path, format="hdf5", path="sdss")
    with h5py.File(path, "a") as file:
        for name, values in TABLES["wise"].items():
            file[f"wise/{name}"] = values


def save_skyserver_json(path):
    parts = [
        {
            "TableName": name,
            "Rows": [dict(zip(c, r, strict=True)) for r in zip(*c.values(), strict=True)],
        }
        for name, c in TABLES.items()
    ]
    path.write_text(json.dumps([*parts, {"TableName": "SqlQuery", "Rows": [{"query": "x"}]}]))


@pytest.mark.parametrize(
    "save",
    [
        save_fits,
        save_votable,
        save_vizier,
        lambda p: save_vizier(p, ";"),
        save_hdf5,
        save_skyserver_json,
    ],
)
def test_a_table_is_chosen_by_name_or_place(tmp_path, cells, save):
    save(path := tmp_path / "download")
    with pytest.warns(AstropyUserWarning, match=r"(?i)Table 1 \(sdss\) was read, and not 2 \(wise"):
        assert cells(read(path)) == TABLES["sdss"]
    assert cells(read(path, table=1)) == TABLES["sdss"]
    for choice in (2, "2", "Wise"):
        assert cells(vstack(list(read_chunks(path, table=choice)))) == TABLES["wise"]
    assert count_rows(path, table=2) in (1, None)
    with pytest.raises(ValueError, match=r"(?i)no table 3, only 1 \(sdss\), 2 \(wise\)"):
        read(path, table=3)


def test_skyservers_csv_with_two_tables(tmp_path, cells):
    (path := tmp_path / "t.csv").write_text(
        "#Table1\nra,g\n1.5,19\n2.5,20\n#Table2\nra,w1\n3.5,14\n"
    )
    assert [cells(read(path, table=name)) for name in ("Table1", 2)] == list(TABLES.values())


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "parquet"])
def test_a_format_with_one_table_has_no_second(tmp_path, suffix):
    write(Table(TABLES["sdss"]), path := tmp_path / f"t.{suffix}")
    assert len(read(path, table=1)) == 2
    with pytest.raises(ValueError, match="no table 2, only 1"):
        read(path, table=2)


def sources():
    mags = np.arange(20, dtype="f4").reshape(4, 5)
    return Table({"id": 2**62 + np.arange(4), "mag": mags, "name": ["a", "bb", "c", "d"]})


def test_column_wise_fits(tmp_path, cells, monkeypatch):
    table = sources()
    fits.BinTableHDU(Table({name: table[name].data[None] for name in table.colnames})).writeto(
        path := tmp_path / "t.fits"
    )
    monkeypatch.setattr(formats, "CHUNK_ROWS", 3)
    assert cells(read(path)) == cells(vstack(list(read_chunks(path)))) == cells(table)
    assert count_rows(path) == 4


@pytest.mark.parametrize("rows", [1, 3])
def test_casjobs_declares_each_number_an_array_of_one(tmp_path, rows):
    columns = [fits.Column(name, "1E", dim="(1)", array=np.ones((rows, 1))) for name in "gr"]
    fits.BinTableHDU.from_columns(columns).writeto(path := tmp_path / "t.fits")
    assert read(path)["g"].tolist() == as_floats(Table.read(path)["g"]).tolist() == [1] * rows


def test_our_one_row_of_arrays_is_not_column_wise(tmp_path):
    write(Table({"a": np.ones((1, 5)), "b": np.ones((1, 5))}), tmp_path / "t.fits")
    assert read(tmp_path / "t.fits")["a"].shape == (1, 5)


@pytest.mark.skipif(not shutil.which("stilts"), reason="needs STILTS, TOPCAT's table library")
@pytest.mark.parametrize("format", ["colfits-plus", "votable-binary2-inline"])
def test_files_that_topcat_saved(tmp_path, cells, format):
    write(sources(), tmp_path / "t.fits")
    command = ["stilts", "tcopy", "t.fits", "copy", f"ofmt={format}"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert cells(read(tmp_path / "copy")) == cells(sources())


def test_hdf5_columns_in_chunks(tmp_path, cells, monkeypatch):
    with h5py.File(path := tmp_path / "t.hdf5", "w") as file:
        for name, column in sources().columns.items():
            file[f"photometry/{name}"] = column.tolist() if name == "name" else column.data
        file["photometry/mag"].attrs["unit"] = "mag"
    monkeypatch.setattr(formats, "CHUNK_ROWS", 3)
    chunks = list(read_chunks(path))
    assert [len(chunk) for chunk in chunks] == [3, 1]
    assert (cells(vstack(chunks)), chunks[1]["mag"].unit) == (cells(sources()), "mag")


def test_astropys_hdf5_keeps_its_details(tmp_path, assert_same):
    table = Table(sources(), units={"mag": "mag"}, meta={"cuts": {"r": 22}}, masked=True)
    table["id"].mask[1] = True
    table.write(path := tmp_path / "t.h5", path="a/b", serialize_meta=True)
    assert_same(read(path), table)


def test_hdf5_with_no_table_names_the_way_on(tmp_path):
    with h5py.File(path := tmp_path / "t.hdf5", "w") as file:
        file["a"], file["b"] = np.ones(2), np.ones(3)
    with pytest.raises(ValueError, match=r"no group of datasets of one length.*h5py"):
        read(path)


ROWS = [{"id": 2**63 + 1, "r": None}, {"id": 2, "r": 19.5}]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS, indent=2),
        "\n".join(map(json.dumps, ROWS)),
        json.dumps({"fields": [{"name": "id"}, {"name": "r"}], "data": ROWS}),
        json.dumps(
            {"info": [{"name": "id"}, {"name": "r"}], "data": [[*r.values()] for r in ROWS]}
        ),
        json.dumps(
            {"metadata": [{"name": "id"}, {"name": "r"}], "data": [[*r.values()] for r in ROWS]}
        ),
    ],
)
def test_layouts_of_json(tmp_path, cells, text):
    (path := tmp_path / "t.json").write_text(text)
    assert cells(read(path)) == {"id": [2**63 + 1, 2], "r": [None, 19.5]}


@pytest.mark.parametrize("text", ['{"r": {"0": 19.5}}', "[[1, 2]]", '[{"r": [1]}]'])
def test_other_json_names_the_way_on(tmp_path, text):
    (path := tmp_path / "t.json").write_text(text)
    with pytest.raises(ValueError, match=r"it is JSON, but .* pandas\.read_json"):
        read(path)
