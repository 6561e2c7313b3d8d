"""However a file is laid out, its chunks are small and add up to the table."""

import gzip
import re
import textwrap

import numpy as np
import pytest
from astropy.io import fits, votable
from astropy.table import MaskedColumn, Table, vstack
from hypothesis import given
from hypothesis import strategies as st

from astrosheep.catalog import _formats as formats
from astrosheep.catalog import read, read_chunks, write
from astrosheep.catalog._formats import votable_xml

ROWS = 60


def chunks_of(path, size):
    """Return the chunks of a file when each has about ``size`` bytes."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (formats, votable_xml):
            patch.setattr(module, "CHUNK_BYTES", size)
        return list(read_chunks(path))


def gappy():
    number = np.arange(ROWS)
    return Table(
        {
            "name": np.array(["Gaia " * (n % 4) + str(n) if n % 7 else "" for n in number], object),
            "id": MaskedColumn(2**62 + number, mask=number % 5 == 0, fill_value=-1),
            "r": MaskedColumn(number / 8 - 2, mask=number % 3 == 0, unit="mag"),
            "note": np.array(["é" * (n % 3) for n in number], object),
        }
    )


def save_votable(table, path, form, text=("name", "note")):
    document = votable.from_table(table)
    element = document.get_first_table()
    element.get_field_by_id_or_name("id").values.null = -1
    assert {field.name for field in element.fields if field.arraysize == "*"} == set(text)
    document.to_xml(str(path), tabledata_format=form)


@pytest.mark.parametrize("form", ["tabledata", "binary", "binary2"])
@pytest.mark.parametrize(
    "names", [("name", "id", "r", "note"), ("id", "note", "name", "r"), ("id", "r")]
)
@given(size=st.integers(10, 1000))
def test_votables_cut_anywhere(cells, tmp_path_factory, form, names, size):
    table, path = gappy()[names], tmp_path_factory.mktemp("cut") / "t.vot"
    save_votable(table, path, form, set(names) - {"id", "r"})
    chunks = chunks_of(path, size)
    assert len(chunks) > 1
    assert cells(vstack(chunks)) == cells(read(path)) == cells(table)
    assert {str(chunk["r"].unit) for chunk in chunks} == {"mag"}


@pytest.mark.parametrize("suffix", ["vot", "vot.gz"])
def test_every_chunk_of_our_votable_has_the_metadata(tmp_path, assert_same, suffix):
    table = Table({"flag": np.arange(ROWS, dtype="u2")}, meta={"cuts": {"r": [14, 22]}})
    write(table, path := tmp_path / f"t.{suffix}")
    first, *_ = chunks = chunks_of(path, 100)
    assert_same(first, table[: len(first)])
    assert 0 < len(first) < ROWS == sum(map(len, chunks))


@given(size=st.integers(10, 400))
def test_tabledata_with_comments_and_arrays(cells, tmp_path_factory, size):
    rows = "".join(
        f"<TR><TD><![CDATA[</TD><TD></TR>{n}]]></TD><TD>{n} 1</TD></TR><!-- <TR><TD/><TD/></TR> -->"
        for n in range(8)
    )
    (path := tmp_path_factory.mktemp("odd") / "t.vot").write_text(
        '<VOTABLE><RESOURCE><TABLE nrows="8"><FIELD name="a" datatype="char" arraysize="*"/>'
        '<FIELD name="b" datatype="int" arraysize="2"/>'
        f"<DATA><TABLEDATA>{rows}</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>"
    )
    expected = {"a": [f"</TD><TD></TR>{n}" for n in range(8)], "b": [[n, 1] for n in range(8)]}
    assert cells(vstack(chunks_of(path, size))) == expected


@pytest.mark.parametrize(
    "dress", [lambda text: "&#13;\n".join(textwrap.wrap(text, 10)), "<![CDATA[{}]]>".format]
)
def test_a_stream_in_other_spellings_of_xml(cells, tmp_path, dress):
    save_votable(gappy(), path := tmp_path / "t.vot", "binary2")
    path.write_text(re.sub(r'(?<=base64">)[^<]*', lambda found: dress(found[0]), path.read_text()))
    assert cells(vstack(chunks_of(path, 46))) == cells(gappy())


@pytest.mark.parametrize("form", ["tabledata", "binary", "binary2"])
def test_a_votable_with_no_rows(tmp_path, form):
    save_votable(gappy(), path := tmp_path / "t.vot", form)
    head, opening, rest = path.read_text().partition("<TABLEDATA>" if form[0] == "t" else '64">')
    path.write_text(head + opening + rest[rest.index("</TABLEDATA" if form[0] == "t" else "</") :])
    (chunk,) = read_chunks(path)
    assert (len(chunk), chunk.colnames) == (0, gappy().colnames)


@pytest.mark.parametrize("form", ["binary", "binary2"])
def test_a_stream_that_lost_its_end_is_refused(tmp_path, form):
    save_votable(gappy(), path := tmp_path / "t.vot", form)
    head, closing, tail = path.read_text().partition("</STREAM>")
    path.write_text(head.rstrip()[:-8] + closing + tail)
    with pytest.raises(ValueError, match="ends within a row"):
        list(read_chunks(path))


@pytest.mark.parametrize("name", ["t.fits", "t.fits.gz"])
@pytest.mark.parametrize("descriptor", "PQ")
def test_fits_arrays_of_differing_lengths(cells, tmp_path, name, descriptor):
    expected = {
        "flux": [[n + 0.5] * (n % 4) for n in range(ROWS)],
        "mjd": [[n] * (n % 3) for n in range(ROWS)],
        "note": ["x" * (n % 5 + 1) for n in range(ROWS)],
    }
    columns = [
        fits.Column(column, f"{descriptor}{letter}()", array=np.array(values, object))
        for (column, values), letter in zip(expected.items(), "EJA", strict=True)
    ]
    columns.append(fits.Column("id", "K", array=np.arange(ROWS)))
    fits.BinTableHDU.from_columns(columns).writeto(path := tmp_path / name)
    chunks = chunks_of(path, 5000)
    assert len(chunks) > 5
    assert cells(vstack(chunks)) == cells(read(path)) == expected | {"id": list(range(ROWS))}


def test_fits_arrays_of_bits_logicals_and_unsigned_numbers(tmp_path):
    cards = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": 32, "NAXIS2": 1}
    cards |= {"PCOUNT": 15, "GCOUNT": 1, "TFIELDS": 4, "THEAP": 36, "TZERO3": 32768}
    cards |= {f"TFORM{n}": form for n, form in enumerate(["PX", "PL", "PI", "PB"], 1)}
    row = np.array([3, 0, 2, 1, 2, 3, 4, 7], ">i4").tobytes()
    data = row + b"gap!" + b"\xa0" + b"TF" + b"\x7f\xff\x80\x00" + b"\1\2\3\4"
    headers = fits.PrimaryHDU().header, fits.Header(cards | {"TDIM4": "(2,2)"})
    (path := tmp_path / "t.fits").write_bytes(
        "".join(h.tostring() for h in headers).encode() + data
    )
    found = [cell.tolist() for cell in read(path)[0]]
    assert found == [[True, False, True], [True, False], [65535, 0], [[1, 2], [3, 4]]]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="ends within its arrays"):
        read(path)


def test_fits_ascii_table(cells, tmp_path):
    number = np.arange(ROWS)
    columns = [
        fits.Column("n", "I4", array=number, null=7),
        fits.Column("r", "D12.4", array=number / 4),
        fits.Column("name", "A5", array=[f"s{n}" for n in number]),
    ]
    fits.TableHDU.from_columns(columns).writeto(path := tmp_path / "t.fits")
    chunks = chunks_of(path, 1000)
    assert len(chunks) > 3
    assert cells(vstack(chunks)) == {
        "n": [None if n == 7 else n for n in number],
        "r": list(number / 4),
        "name": [f"s{n}" for n in number],
    }


@pytest.mark.parametrize("names", [("name", "id", "r"), ("note", "r", "id")])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_ipac_agrees_with_astropy(cells, tmp_path, names, line_end):
    table = gappy()[names]
    table[names[0]] = table[names[0]].astype(str)
    table.meta = {"keywords": {"RowsRetrieved": {"value": ROWS}}, "comments": ["AllWISE"]}
    table.write(plain := tmp_path / "t.tbl", format="ascii.ipac")
    text = plain.read_text().replace("\n", line_end)
    (path := tmp_path / "t.tbl.gz").write_bytes(gzip.compress(text.encode()))
    chunks, expected = chunks_of(path, 1000), Table.read(plain, format="ascii.ipac")
    assert len(chunks) > 2
    assert len({chunk.dtype for chunk in chunks}) == 1
    assert (
        cells(vstack(chunks, metadata_conflicts="silent")) == cells(read(path)) == cells(expected)
    )
    assert (chunks[-1].meta, chunks[-1]["r"].unit) == (expected.meta, "mag")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("  1.5-12.25", "under a bar"),
        ("  1.5  12.255", "under a bar"),
        ("  1.5  12.5", "Column n failed to convert"),
    ],
)
def test_ipac_rows_that_do_not_fit_their_header(tmp_path, row, message):
    (path := tmp_path / "t.tbl").write_text(f"|   r|    n|\n|real|  int|\n{row}\n")
    with pytest.raises(ValueError, match=message):
        read(path)


def test_ipac_with_no_rows(tmp_path):
    (path := tmp_path / "t.tbl").write_text("\\fixlen = T\n|   r|    n|name|\n|real|  int|char|\n")
    assert read(path).dtype == [("r", "f8"), ("n", "i8"), ("name", "U4")]
