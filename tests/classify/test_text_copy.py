"""CSV to CSV, where the user's own text is kept and the new cells follow it."""

import gzip
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from astrosheep import classify, classify_file, read
from astrosheep.catalog._formats import delimited
from tests.helpers import assert_same_results

NAMES = "id,note,modelMag_u,modelMag_g,modelMag_r,modelMag_i,modelMag_z"


def rows(count, note="plain"):
    """Made-up magnitudes, spelled as no writer of ours would."""
    magnitudes = np.random.default_rng(0).normal([21, 19.6, 18.8, 18.4, 18.2], 0.2, (count, 5))
    return [
        f"{number:05},{note}," + ",".join(f"{m:.2f}0" for m in row)
        for number, row in enumerate(magnitudes)
    ]


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "CHUNK_BYTES", 6000)
        yield


def classified(folder, text, name="out.csv", **options):
    """Return the output's path, having checked it against the result in memory."""
    (source := folder / "in.csv").write_bytes(text.encode())
    classify_file(source, output := folder / name, **options)
    own, found = read(source), read(output)
    expected = classify(own, **options)
    assert found.colnames == expected.colnames
    for column in own.colnames:
        if column in found.colnames and not column.startswith(("p_", "z_", "conf")):
            assert (found[column].dtype, found[column].tolist()) == (
                own[column].dtype,
                own[column].tolist(),
            )
    assert_same_results(found, expected, atol=1e-4)
    return output


def test_each_row_begins_with_the_users_own_text(tmp_path):
    own = [NAMES, *rows(300)]
    lines = classified(tmp_path, "\n".join(own)).read_text().splitlines()
    assert [line[: len(start) + 1] for line, start in zip(lines, own, strict=True)] == [
        f"{start}," for start in own
    ]


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\n\n", "\n# a comment\n", f"\n{NAMES}\n"])
def test_what_lies_between_rows_is_left_out(tmp_path, ending):
    output = classified(tmp_path, f"\ufeff{NAMES}\n" + ending.join(rows(150)) + ending)
    assert len(output.read_bytes().split(b"\n")) == 152
    assert b"\r" not in output.read_bytes()


@pytest.mark.parametrize(
    "note", ['"two\nlines"', '"a, ""b"""', '5" away', "\N{GREEK SMALL LETTER ALPHA} Cen", "", "'=1"]
)
@pytest.mark.parametrize("place", [0, 299])
def test_an_odd_cell_keeps_its_row(tmp_path, note, place):
    own = rows(300)
    own[place] = own[place].replace("plain", note)
    classified(tmp_path, "\n".join([NAMES, *own]))


@pytest.mark.parametrize("others", ["plain", "1.50", "7"])
@pytest.mark.parametrize("formula", ["=1+1", "@SUM(A1)", "-A1", '" +A1"'])
def test_a_formula_stays_text_though_no_sample_has_it(tmp_path, monkeypatch, others, formula):
    monkeypatch.setattr("astrosheep.catalog._sampling.SAMPLE_ROWS", 2)
    own = rows(300, others)
    own[250] = own[250].replace(f",{others},", f",{formula},", 1)
    text = classified(tmp_path, "\n".join([NAMES, *own])).read_text()
    assert f""""'{formula.strip('" ')}\"""" in text


@pytest.mark.parametrize("gap", ["-", "--", "null", "NA", ""])
@pytest.mark.parametrize("sample_rows", [2, 10_000])
def test_a_band_that_whole_blocks_lack(tmp_path, monkeypatch, gap, sample_rows):
    monkeypatch.setattr("astrosheep.catalog._sampling.SAMPLE_ROWS", sample_rows)
    own = [f"{row.rpartition(',')[0]},{gap}" for row in rows(300)]
    own[250] = rows(300)[250]
    classified(tmp_path, "\n".join([NAMES, *own]))


def test_late_gaps_in_the_photometry(tmp_path, monkeypatch):
    monkeypatch.setattr("astrosheep.catalog._sampling.SAMPLE_ROWS", 2)
    own = [*rows(300), "1,a,null,19.5,--,18.1,", "2,b,,,,,"]
    assert read(classified(tmp_path, "\n".join([NAMES, *own])))["warning_flag"][-1] == 3


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("\n".join([NAMES, *rows(150)]).replace(",", "\t"), "out.tsv"),
        ("\n".join([NAMES, *rows(150)]).replace(",", "\t"), "out.csv"),
        ("\n".join([NAMES, *rows(150)]).replace(",", ";").replace(".", ","), "out.csv"),
        (",\n".join([NAMES, *rows(150), ""]), "out.csv"),
        ("\n".join([NAMES.removeprefix("id"), *rows(150)]), "out.csv"),
        (NAMES, "out.csv"),
    ],
    ids=["tabs", "tabs to commas", "semicolons", "an empty column", "pandas' index", "no rows"],
)
def test_other_layouts(tmp_path, text, name):
    classified(tmp_path, text, name)


def test_compression_and_classifying_again(tmp_path):
    text = gzip.decompress(
        classified(tmp_path, "\n".join([NAMES, *rows(150)]), "out.csv.gz").read_bytes()
    ).decode()
    assert read(classified(tmp_path, text, overwrite=True)).colnames.count("p_qso") == 1
    assert "new_p_qso" in read(classified(tmp_path, text, "more.csv", prefix="new_")).colnames


@pytest.mark.parametrize(
    ("row", "message"),
    [("1,a,20,19", "in.csv: a row does not match"), ("1,a,20,19,faint,18,18", "must hold numbers")],
)
def test_a_late_fault_leaves_no_output(tmp_path, monkeypatch, row, message):
    monkeypatch.setattr("astrosheep.catalog._sampling.SAMPLE_ROWS", 2)
    (source := tmp_path / "in.csv").write_text("\n".join([NAMES, *rows(300), row]))
    with pytest.raises(ValueError, match=message):
        classify_file(source, tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [source]


@settings(max_examples=15)
@given(st.lists(st.text(alphabet='a1 ,"\n=-#é', max_size=5), min_size=1, max_size=4))
def test_any_quoted_text_survives(tmp_path_factory, notes):
    own = rows(100)
    for place, note in enumerate(notes):
        own[60 + place] = own[60 + place].replace("plain", '"' + note.replace('"', '""') + '"')
    classified(tmp_path_factory.mktemp("text"), "\n".join([NAMES, *own]))


def test_one_long_cell_does_not_widen_every_row(tmp_path):
    own = rows(3000)
    own[5] = own[5].replace("plain", "x" * 200_000)
    (source := tmp_path / "in.csv").write_text("\n".join([NAMES, *own]))
    tracemalloc.start()
    classify_file(source, tmp_path / "out.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 200_000 / 5
