"""Separated text as archives, spreadsheets and people save it."""

import bz2
import csv
import gzip
import zipfile
from unittest import mock

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table, vstack
from astropy.utils.exceptions import AstropyUserWarning
from hypothesis import example, given, settings
from hypothesis import strategies as st

from astrosheep.catalog import read, read_chunks, write
from astrosheep.catalog._formats import delimited
from astrosheep.catalog._missing import MISSING_WORDS
from astrosheep.catalog._values import as_floats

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
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "fits types": f"#{HEAD}\n# K ,D,E ,10A\n{BODY}",
    "pipes": CLEAN.replace(",", "|"),
    "spaces": ' id ra  g name\n1237653651835781245 10.5\t19.25 "NGC 1" \n2 .125 - b\n3 7 -9999 ""',
    "padded": CLEAN.replace(",", " ,  "),
    "quoted": "\n".join('"' + row.replace(",", '", "') + '"' for row in CLEAN.splitlines()),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n  \n"),
    "null": CLEAN.replace(",,", ",null,").replace(",\n", ",NULL\n"),
    "not available": CLEAN.replace(",,", ",#N/A,"),
    "signs": CLEAN.replace("10.5", "+10.5").replace("-9", "\N{MINUS SIGN}9"),
    "title": "My sources, March 2024\n\n" + CLEAN,
    "padded title": "My sources,,,\nExported,2024,,\n,,,\n" + CLEAN,
    "skyserver": "#Table1,,,\n" + CLEAN,
    "commented names": "# Made by hand\n# " + CLEAN,
    "units": f"{HEAD}\n,[deg],mag,-\n{BODY}",
    "types": f"{HEAD}\ninteger,ra,float,string\n{BODY}",
    "types and units": f"{HEAD}\nlong,double,float,char\n,deg,mag,\n{BODY}",
    "units and types": f"{HEAD}\n,deg,mag,\nlong,double,float,char\n{BODY}",
    "markdown": f"{HEAD}\n---,---,---,---\n{BODY}".replace(",", "|"),
    "indef": CLEAN.replace(",,", ",INDEF,"),
    "sql types": f"{HEAD}\nbigint,real,float64,varchar(20)\n{BODY}",
    "rdb": f"# c\n{HEAD}\n19N,N,N,5S\n{BODY}  # end\n".replace(",", "\t"),
    "commented units and rule": f"{HEAD}\n#,deg,mag,\n#----,----,----,----\n{BODY}",
    "units and rule": f"{HEAD}\n,J2000,AB,\n----,----,----,----\n{BODY}",
    "commented names and units": f"# {HEAD}\n# none,deg,mag,none\n{BODY}",
    "commented names and a comment": f"# {HEAD}\n# made,by,hand,today\n{BODY}",
    "commented-out rows": f"{HEAD}\n#4,1.5,2,x\n{BODY}#5,1.5,2,y\n",
    "commented names and row": f"#{HEAD}\n#4,1.5,2,x\n{BODY}",
    "quoted comment": '"# Made by me, today",,,\n' + CLEAN,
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
        (['"two\nlines, and more"', '", "'], ["two\nlines, and more", ","]),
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
        ("a,b\n1,2,3\n4,5,6\n", "line 1, 'a,b', does not name the 3 columns"),
        ("a,b,c\n1,2,3\n\nd,e\n4,5\n6,7\n", "line 2, '1,2,3', does not name the 2 columns"),
        ("a,b\nx,y,z\np,q,r\n", "line 1, 'a,b', does not name the 3 columns"),
        ("ra,dec\nRight ascension,Declination\n1,2\n", "line 2, .* words above numbers"),
        ("# one two\n# three four\n1 2\n", "line 1, .* and line 2 could each name"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8\n", "Expected 3 columns, got 2: 7,8"),
        ('a,b\n1,x\n2,"y\n3,z\n', "quote is never closed in line 3"),
        ('a\tb\n1\tx\n2\t"\n3\t"\n4\ty\n', "line 3, .* ditto mark"),
        ('a\tb\tc\n1\tx\ty\n2\t"\t"\n3\tx\ty\n', "line 3, .* ditto mark"),
        ('a,b,c\n1,x,y\n\n2,"x,y\n3,x,y\n4,5",y\n', "never closed in line 4"),
        ("<html><head><title>Skyserver Error", "web page"),
    ],
)
def test_ambiguous_text_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(saved(text))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("name,note\na,mag\nb,1.0\n", ["name", "note"], [("a", "mag"), ("b", "1.0")]),
        ("r,g,flag\n,,A\n1,2,B\n", ["r", "g", "flag"], [(None, None, "A"), (1, 2, "B")]),
        ("r,n\n,m\n1,2\n", ["r", "n"], [(None, "m"), (1, "2")]),
        ("r,g\n,\n1,2\n,\n", ["r", "g"], [(None, None), (1, 2), (None, None)]),
        ("r\tg\n1\t2\n\t\n", ["r", "g"], [(1, 2), (None, None)]),
        ("r,g\n-,-\n1,2\n", ["r", "g"], [(None, None), (1, 2)]),
        ("r,g\n#N/A,1\n3,2\n", ["r", "g"], [(None, 1), (3, 2)]),
        ("ns\tew\nN\tS\nS\tN\n", ["ns", "ew"], [("N", "S"), ("S", "N")]),
        (
            "kind,type\nreal,long\nfake,short\n",
            ["kind", "type"],
            [("real", "long"), ("fake", "short")],
        ),
        ("#ID,kind\nx,QSO\ny,STAR\n", ["ID", "kind"], [("x", "QSO"), ("y", "STAR")]),
        ("# id ra\nabc -\ndef 1.5\n", ["id", "ra"], [("abc", None), ("def", 1.5)]),
        ("# ra dec\ndeg deg\n1 2\n", ["ra", "dec"], [(1, 2)]),
        ("# ra dec\n", ["ra", "dec"], []),
        ("# a b c\n1 2 bad\n3 4 5\n", ["a", "b", "c"], [(1, 2, "bad"), (3, 4, "5")]),
        ("# name r\nVega bad\nSpica 1\n", ["name", "r"], [("Vega", "bad"), ("Spica", "1")]),
        ("id,2020,2021\n1,1.5,2\n", ["id", "2020", "2021"], [(1, 1.5, 2)]),
    ],
)
def test_no_row_is_taken_for_part_of_the_header(saved, text, names, rows):
    table = read(saved(text))
    assert (table.colnames, table.as_array().tolist()) == (names, rows)


@pytest.mark.parametrize(
    "text",
    [
        "# ra u\n# deg mag\n1 2\n",
        "ra\tu\n#deg\tmag\n#---\t----\n1\t2\n",
        "ra,u\n(deg),[mag]\n1,2\n",
    ],
)
def test_units_below_the_names(saved, text):
    assert [(c.name, c.unit, c[0]) for c in read(saved(text)).itercols()] == [
        ("ra", "deg", 1),
        ("u", "mag", 2),
    ]


@pytest.mark.parametrize(
    ("text", "warning", "names", "rows"),
    [
        ("1,2.5\n3,4.5\n", "no line of names", ["col1", "col2"], [(1, 2.5), (3, 4.5)]),
        ("M1 2.5\nM2 4.5\n", "no line of names", ["col1", "col2"], [("M1", 2.5), ("M2", 4.5)]),
        ("z,z_2,z,z\n1,2,3,4\n", "as z_3, z_4", ["z", "z_2", "z_3", "z_4"], [(1, 2, 3, 4)]),
        ("name,r\nM1,1\n#M2,2\n", "commented out, such as '#M2,2'", ["name", "r"], [("M1", 1)]),
    ],
)
def test_what_is_mended_is_warned_of(saved, text, warning, names, rows):
    with pytest.warns(AstropyUserWarning, match=warning):
        table = read(saved(text))
    assert (table.colnames, table.as_array().tolist()) == (names, rows)


WORDS = st.sampled_from(["a", "mag", "deg", "float", "#x", "x, y", "+----", "N", 'a"b', None])
NUMBERS = st.sampled_from([1.5, -2.0, None])


@settings(max_examples=150)
@given(
    names=st.permutations(["#ID", "ra", "mag", "a b"]),
    rows=st.lists(st.tuples(WORDS, WORDS, NUMBERS, NUMBERS), min_size=1, max_size=4),
    order=st.permutations(range(4)),
    suffix=st.sampled_from(["csv", "tsv"]),
)
def test_our_csv_gives_back_every_row(tmp_path_factory, names, rows, order, suffix):
    rows = [tuple(row[n] for n in order) for row in rows]
    columns = [
        MaskedColumn(
            [cell or ("" if n < 2 else 0.0) for cell in cells], mask=[not c for c in cells]
        )
        for n, cells in zip(order, zip(*rows, strict=True), strict=True)
    ]
    write(Table(columns, names=names), path := tmp_path_factory.mktemp("rows") / f"t.{suffix}")
    table = read(path)
    assert (table.colnames, table.as_array().tolist()) == (names, rows)


@pytest.mark.parametrize("level", range(1, 10))
def test_every_level_of_bzip2(tmp_path, level):
    (tmp_path / "t.csv.bz2").write_bytes(bz2.compress(CLEAN.encode(), level))
    assert read(tmp_path / "t.csv.bz2")["ra"].tolist() == [10.5, 0.125, 7]


def test_a_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", CLEAN)
    assert read(path)["ra"].tolist() == [10.5, 0.125, 7]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(ValueError, match="zip of several files"):
        read(path)


def test_gaias_null_in_ecsv(saved):
    types = {"n": "int16", "ok": "bool", "r": "float32", "lib": "string"}
    head = "".join(f"# - {{name: {name}, datatype: {kind}}}\n" for name, kind in types.items())
    rows = 'n,ok,r,lib\nnull,null,null,null\n4,"False",NaN,"null"\n'
    table = read(saved(f"# %ECSV 1.0\n# ---\n# delimiter: ','\n# datatype:\n{head}{rows}"))
    assert table["n", "ok", "lib"].as_array().tolist() == [(None,) * 3, (4, False, "null")]
    assert table["r"].mask[0]


@pytest.mark.parametrize(
    "header",
    [
        "|  ra|      when|",
        "|--ra|------when|\n|real|      date|",
        "|  ra|      when|\n|   d|      date|\n| deg|          |\n|null|      null|",
    ],
)
def test_ipac_with_names_only_dashes_or_dates(saved, header):
    table = read(
        saved(f"\\a = 1\n{header}\n  1.5 2020-01-02\n    - 2021-03-04\n-12.5 2022-05-06\n")
    )
    assert table["ra"].tolist() == [1.5, None, -12.5]
    assert table["when"][0] == "2020-01-02"


def test_cds_with_dashes_or_a_readme(tmp_path):
    rule = "-" * 80
    description = (
        f"Title: made up\nByte-by-byte Description of file: table*.dat\n{rule}\n"
        f"   Bytes Format Units  Label     Explanations\n{rule}\n"
        "   1-  3 I3     ---    ID        Number\n   4-  8 F5.2   mag    rmag      Magnitude\n"
        f"{rule}\n"
    )
    (tmp_path / "ReadMe").write_text(description)
    (tmp_path / "table1.dat").write_text("  117.25\n  2  ---\n")
    (tmp_path / "joined.txt").write_text(f"{description}  117.25\n  2  ---\n")
    for name in ("table1.dat", "joined.txt"):
        table = read(tmp_path / name)
        assert (table.as_array().tolist(), table["rmag"].unit) == ([(1, 17.25), (2, None)], "mag")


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


def test_signed_numbers_and_names_come_back_as_written(tmp_path):
    table = Table({"-logp": ["-8.956e-06", "+1.5E+3", "low"], "x": [1.5] * 3})
    write(table, path := tmp_path / "t.csv")
    assert [row[0] for row in csv.reader(path.read_text().splitlines())][1:] == [*table["-logp"]]
    assert read(path).colnames == table.colnames


def test_commas_that_may_mark_thousands_stay_text_and_are_named(saved):
    table = read(saved("g\tr\n19,253\t18,125\n"))
    with pytest.raises(ValueError, match=r"19,253.* decimal comma"):
        as_floats(table["g"])


@pytest.mark.parametrize("word", sorted(MISSING_WORDS))
def test_every_word_for_missing_is_a_gap_by_any_route(saved, word):
    path = saved(f"g,n\n19.5,1\n{word.upper()},2\n")
    for table in read(path), Table.read(path):
        np.testing.assert_equal(as_floats(table["g"]), [19.5, np.nan])


@pytest.mark.parametrize("unit", ["uJy", "mag(AB)", "rad"])
def test_csv_warns_of_a_unit_that_matters(tmp_path, unit):
    units = {"a": unit, "b": "mag", "c": "nmgy", "d": "deg"}
    with pytest.warns(AstropyUserWarning, match=r"units, so a \([^,]*\) may be misread"):
        write(Table({name: [1.5] for name in units}, units=units), tmp_path / "t.csv")


@pytest.mark.parametrize("columns", [1, 3])
def test_a_wholly_masked_row_is_not_a_blank_line(tmp_path, columns):
    table = Table([MaskedColumn([1.5, 2, 3], mask=[False, True, False])] * columns)
    write(table, tmp_path / "t.csv")
    assert read(tmp_path / "t.csv")["col0"].tolist() == [1.5, None, 3]


@pytest.mark.parametrize(
    "format",
    [
        "aastex",
        "basic",
        "commented_header",
        "fixed_width",
        "fixed_width_two_line",
        "html",
        "ipac",
        "latex",
        "mrt",
        "rdb",
        "rst",
        "tab",
    ],
)
def test_astropys_other_text_formats(tmp_path, format):
    table = Table({"ra": [1.5, 2.5], "n": [1, 2], "name": ["NGC 1", "b"]})
    write(table, path := tmp_path / "t.txt", format=f"ascii.{format}")
    assert read(path).colnames == table.colnames
    assert read(path).as_array().tolist() == [(1.5, 1, "NGC 1"), (2.5, 2, "b")]


def test_sextractor(saved):
    table = read(
        saved("#   1 NUMBER  Running number\n#   2 MAG_AUTO  Kron [mag]\n 1 19.5\n 2 20\n")
    )
    assert table["MAG_AUTO"].tolist() == [19.5, 20]


@given(
    st.sampled_from([32, 64]).flatmap(
        lambda width: st.tuples(
            st.just(f"f{width // 8}"),
            st.lists(st.none() | st.floats(width=width, allow_nan=False), min_size=1, max_size=12),
        )
    ),
    st.sampled_from(["csv", "tsv", "ecsv"]),
)
@example(("f8", [9.1e15, 1.0]), "csv")
@example(("f4", [None, 1.0, None]), "tsv")
def test_every_float_is_spelled_so_that_it_comes_back(tmp_path_factory, typed, suffix):
    dtype, values = typed
    column = np.ma.array([v or 0 for v in values], dtype, mask=[v is None for v in values])
    table = Table({"a": column, "b": column[::-1], "n": np.arange(len(values)), "c": column})
    write(table, path := tmp_path_factory.mktemp("floats") / f"rows.{suffix}")
    found = read(path)
    for name in "abc":
        assert found[name].astype(dtype).tolist() == table[name].tolist()
