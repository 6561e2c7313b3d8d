"""Separated text as archives, spreadsheets and people save it."""

import csv
import gzip
from unittest import mock

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table, vstack
from hypothesis import given, settings
from hypothesis import strategies as st

from astrosheep.catalog import read, read_chunks, write
from astrosheep.catalog.formats import delimited

CLEAN = "id,ra,g,name\n1237653651835781245,10.5,19.25,NGC 1\n2,0.125,,b\n3,7,-9999,\n"
HEAD, BODY = CLEAN.split("\n", 1)
VARIANTS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": ' id ra  g name\n1237653651835781245 10.5\t19.25 "NGC 1" \n2 .125 - b\n3 7 -9999 ""',
    "padded": CLEAN.replace(",", " ,  "),
    "quoted": "\n".join('"' + row.replace(",", '", "') + '"' for row in CLEAN.splitlines()),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "null": CLEAN.replace(",,", ",null,").replace(",\n", ",NULL\n"),
    "not available": CLEAN.replace(",,", ",#N/A,"),
    "signs": CLEAN.replace("10.5", "+10.5").replace("-9", "\N{MINUS SIGN}9"),
    "title": "My sources, March 2024\n\n" + CLEAN,
    "padded title": "My sources,,,\nExported,2024,,\n,,,\n" + CLEAN,
    "skyserver": "#Table1,,,\n" + CLEAN,
    "commented names": "# Made by hand\n# " + CLEAN,
    "units": f"{HEAD}\n,[deg],mag,-\n{BODY}",
    "comments": f"{HEAD}\n# note\n{BODY}# end,,,\n",
    "repeated header": CLEAN.replace("\n2,", f"\n#Table1\n{HEAD}\n2,"),
    "empty last column": CLEAN.replace("\n", ",\n"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "in.csv").write_bytes(text.encode())
        return tmp_path / "in.csv"

    return save


@pytest.mark.parametrize("text", [CLEAN, *VARIANTS.values()], ids=["clean", *VARIANTS])
def test_variants_read_as_the_clean_file(saved, text):
    table = read(saved(text))
    assert {name: table[name].tolist() for name in table.colnames} == {
        "id": [1237653651835781245, 2, 3],
        "ra": [10.5, 0.125, 7],
        "g": [19.25, None, -9999],
        "name": ["NGC 1", "b", None],
    }
    assert not table.meta


def test_compression_and_format_come_from_the_content(tmp_path):
    (tmp_path / "download").write_bytes(gzip.compress(CLEAN.encode()))
    assert read(tmp_path / "download")["ra"].tolist() == [10.5, 0.125, 7]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "9223372036854775809"], [1, 2**63 + 1]),
        (["NaN", "1237653651835781245"], [None, 1237653651835781245]),
        (["-1", "9223372036854775809"], ["-1", "9223372036854775809"]),
        (["1", "99999999999999999999"], ["1", "99999999999999999999"]),
        (["1.2E+18", "1237653651835781245"], ["1.2E+18", "1237653651835781245"]),
        (["1237653651835781245.0"], ["1237653651835781245.0"]),
        (["1.5D+02", "-nan"], [150, None]),
        (["+", "-"], ["+", "-"]),
        (["-", "-"], ["-", "-"]),
        (["-", "1"], [None, 1]),
        (["-0", "+1"], ["-0", "+1"]),
        (["007", "12"], ["007", "12"]),
        (["007.5", "012"], [7.5, 12]),
        (["0x1F", "2"], ["0x1F", "2"]),
        (["TRUE", "false"], [True, False]),
        (["00 24 05.2", "-00:30:00"], ["00 24 05.2", "-00:30:00"]),
        (["2024-01-02", "NA"], ["2024-01-02", "NA"]),
        (["#12", '5" away'], ["#12", '5" away']),
        (['"a\n\n# b"', '"""c"""'], ["a\n\n# b", '"c"']),
    ],
)
def test_cells_keep_their_meaning(saved, cells, values):
    table = read(saved("a,b\n" + "".join(f"{cell},1.5\n" for cell in cells)))
    assert table["a"].tolist() == values


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("1,2.5\n3,4.5\n", "no line names the 2 columns"),
        ("NGC1,2.5,3\nNGC2,4.5,5\n", "no line names the 3 columns"),
        ("a,b\n1,2,3\n4,5,6\n", "no line names the 3 columns"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8\n", "Expected 3 columns, got 2: 7,8"),
        ("u,z,z\n1,2,3\n", "two columns are named 'z'"),
        ('a,b\n1,x\n2,"y\n3,z\n', "quote is never closed"),
        ("<html><head><title>Skyserver Error", "web page"),
    ],
)
def test_ambiguous_text_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(saved(text))


def test_other_encodings_are_refused(tmp_path):
    (tmp_path / "in.csv").write_bytes("a,b\né,1\n".encode("latin-1"))
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        read(tmp_path / "in.csv")


def test_a_late_change_of_type_reaches_every_chunk(saved, monkeypatch, assert_same):
    early = "1,5,a,,1,true,1237653651835781245\n" * 200
    path = saved(
        f'n,code,name,late,id,ok,big\n{early}1.5,x,"long\ner",2,{2**63},maybe,0.5\n{early}'
    )
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 3000)
    chunks, whole = list(read_chunks(path)), read(path)
    assert len(chunks) > 5
    assert {chunk.dtype for chunk in chunks} == {whole.dtype}
    assert [whole[name].dtype.kind for name in whole.colnames] == list("fUUiuUU")
    assert_same(vstack(chunks), whole)


CELLS = ["", "-", "nan", "NA", "1", "-1", "+2", "07", "1.5", "inf", "true", "x", str(2**63), "1e30"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4))
def test_types_do_not_depend_on_chunks(tmp_path_factory, assert_same, cells):
    path = tmp_path_factory.mktemp("cells") / "in.csv"
    path.write_text("a,b\n" + "".join(f"{cell},1.5\n" for cell in cells))
    whole = read(path)
    with mock.patch.object(delimited, "CHUNK_BYTES", 3):
        assert_same(vstack(list(read_chunks(path))), whole)


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_formulas_stay_text_in_a_spreadsheet(tmp_path, suffix):
    runs = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "'=already"]
    table = Table({"=name": [*runs, "-07:46:12", "it's"], "x": np.full(7, -1.5)})
    write(table, path := tmp_path / f"t.{suffix}")
    rows = csv.reader(path.read_text().splitlines(), delimiter="," if suffix == "csv" else "\t")
    assert [row[0] for row in rows] == [*(f"'{c}" for c in ["=name", *runs]), "-07:46:12", "it's"]
    assert read(path).as_array().tolist() == table.as_array().tolist()


@pytest.mark.parametrize("columns", [1, 3])
def test_a_wholly_masked_row_is_not_a_blank_line(tmp_path, columns):
    table = Table([MaskedColumn([1.5, 2, 3], mask=[False, True, False])] * columns)
    write(table, tmp_path / "t.csv")
    assert read(tmp_path / "t.csv")["col0"].tolist() == [1.5, None, 3]


@pytest.mark.parametrize("format", ["ascii.ipac", "ascii.commented_header", "ascii.fixed_width"])
def test_astropys_other_text_formats(tmp_path, format):
    write(Table({"ra": [1.5, 2.5], "n": [1, 2]}), tmp_path / "t.txt", format=format)
    assert read(tmp_path / "t.txt").as_array().tolist() == [(1.5, 1), (2.5, 2)]


def test_sextractor(saved):
    table = read(
        saved("#   1 NUMBER  Running number\n#   2 MAG_AUTO  Kron [mag]\n 1 19.5\n 2 20\n")
    )
    assert table["MAG_AUTO"].tolist() == [19.5, 20]
