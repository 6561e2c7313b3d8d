from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import astrosheep
from astrosheep import classify, pdf_grid, redshift_pdf
from astrosheep._cli import main
from astrosheep._results import pdf_files

GRID = np.linspace(0, 6, 301)
# qp leaves its files open.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(autouse=True)
def table(sdss, tmp_path, monkeypatch):
    """A catalogue in in.fits, which is read in several chunks, with one row of no photometry."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pdf_files, "chunk_rows", lambda row_bytes: 45)
    for name in sdss.colnames[3:-2]:
        sdss[name][1] = np.nan
    sdss["name"] = [f"J{number**2}" for number in range(len(sdss))]
    astrosheep.write(sdss, "in.fits")
    return sdss


def assert_same_pdfs(path, expected):
    written = astrosheep.read(path)
    assert written.colnames == expected.colnames
    assert_allclose(pdf_grid(written), pdf_grid(expected))
    # Normalising magnifies float32's rounding where little of a p(z) lies on the grid.
    assert_allclose(written["z_pdf"].filled(-1), expected["z_pdf"].filled(-1), 2e-3, 5e-4)
    for key in "AS_ZPOP", "AS_ZPRIO", "AS_ZGIVE":
        assert written.meta.get(key) == expected.meta.get(key)


@pytest.mark.parametrize("suffix", ["fits", "parquet"])
def test_a_fitted_class_mix_is_that_of_the_whole_file(table, suffix, capsys):
    assert main(["pdf", "in.fits", f"out.{suffix}", "--prior", "estimate"]) == 0
    assert_same_pdfs(f"out.{suffix}", expected := redshift_pdf(table, prior="estimate"))
    alone = redshift_pdf(table[:45], prior="estimate")
    assert expected.meta["AS_ZPRIO"] != alone.meta["AS_ZPRIO"]
    assert np.diff(pdf_grid(expected)).max() < 0.0101 < 7 <= pdf_grid(expected)[-1]
    assert "199 rows" in capsys.readouterr().out


@pytest.mark.parametrize("given", [None, "qso"])
def test_a_classified_file_is_followed(table, given):
    result = classify(table, population="field", prior={"GALAXY": 1, "QSO": 5, "STAR": 1})
    astrosheep.write(result, "result.fits")
    option = ["--given", given] if given else []
    assert main(["pdf", "result.fits", "out.fits", "--grid", "0:6:301", *option]) == 0
    assert_same_pdfs("out.fits", expected := redshift_pdf(result, GRID, given=given))
    assert (expected.meta["AS_ZPOP"], expected.meta["AS_ZPRIO"]) == (
        "field",
        result.meta["AS_PRIOR"],
    )


@pytest.mark.parametrize("suffix", ["hdf5", "fits", "pq"])
@pytest.mark.parametrize("route", ["call", "command"])
def test_qp_reads_the_export(table, suffix, route):
    qp = pytest.importorskip("qp")
    result, name = redshift_pdf(table, GRID), f"pz.{suffix}"
    if route == "call":
        astrosheep.write_qp([result[:9], result[9:]], name, ancillary=["id", "name"])
    else:
        options = ["--grid", "0:6:301", "--ancillary", "id", "name", *["--qp"] * (suffix != "hdf5")]
        assert main(["pdf", "in.fits", name, *options]) == 0
    ensemble, rows = qp.read(name), np.delete(np.arange(len(table)), 1)
    assert ensemble.ancil["row"].tolist() == ensemble.ancil["id"].tolist() == rows.tolist()
    assert_array_equal(np.array(ensemble.ancil["name"]).astype(str), table["name"][rows])
    assert_allclose(ensemble.pdf(GRID), result["z_pdf"][rows], rtol=0.02, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.fits", "--overwrite"], "never replaced"),
        (["in.fits", "--overwrite", "--qp"], "never replaced"),
        (["out.csv"], "no place for the grid"),
        (["out.vot", "--qp"], "suffix"),
        (["out.fits", "--grid", "0:1"], "FIRST:LAST:POINTS"),
        (["out.fits", "--grid", "0:1:99999"], "10,000"),
        (["out.fits", "--given", "STAR"], "no redshift"),
        (["out.fits", "--ancillary", "id"], "qp's formats"),
        (["out.pq", "--qp", "--ancillary", "absent"], "no column"),
        (["out.fits", "--device", "cuda"], "CPU"),
    ],
)
def test_mistakes_leave_only_the_input(arguments, message, capsys):
    before = Path("in.fits").read_bytes()
    assert main(["pdf", "in.fits", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_neither_an_input_nor_a_users_column_is_replaced(table, capsys):
    astrosheep.write(table, "pzdata.pq")
    assert main(["pdf", "pzdata.pq", "pz.pq", "--qp", "--overwrite"]) == 1
    assert "never replaced" in capsys.readouterr().err
    table["z_pdf"] = 1.0
    astrosheep.write(table, "own.fits")
    assert main(["pdf", "own.fits", "out.fits", "--overwrite"]) == 1
    assert "its own z_pdf" in capsys.readouterr().err
