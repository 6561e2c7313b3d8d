import shutil
import tracemalloc

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from astrosheep import Model, classify, crossmatch, read, select, simulate, write
from astrosheep._cli import main
from astrosheep.catalog import _formats
from tests.helpers import STORED, assert_same_results


@pytest.fixture(autouse=True)
def in_small_chunks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_formats, "CHUNK_ROWS", 70)


@pytest.fixture
def run(capsys):
    """Run a command that is to end with some status, and give its words on one line."""

    def call(line, status=0):
        assert main(line.split()) == status
        return " ".join("".join(capsys.readouterr()).split())

    return call


@pytest.fixture(scope="module")
def result():
    return classify(simulate(300, seed=3))


@pytest.mark.parametrize("suffix", ["fits", "csv", "parquet", "vot"])
@pytest.mark.parametrize("goal", ["purity", "completeness"])
def test_select_gives_the_rows_and_keys_of_the_call(run, result, suffix, goal):
    write(result, f"in.{suffix}")
    printed = run(f"select in.{suffix} out.fits --class galaxy --{goal} 0.8")
    expected, sample = select(f"in.{suffix}", "GALAXY", **{goal: 0.8}), read("out.fits")
    assert_same_results(sample, expected, expected.colnames, atol=0)
    assert dict(sample.meta) == dict(expected.meta)
    assert f"Selected {len(sample)} of 300 rows as GALAXY" in printed
    assert f"Expected purity: {sample.meta['AS_PURE']:.1%}" in printed


def test_select_cuts_a_folder_as_one_catalogue(run, tmp_path):
    result = classify(simulate(200), prefix="my_")
    result.sort("my_p_star")  # The first tile has no member.
    (tmp_path / "tiles").mkdir()
    write(result[:50], "tiles/1.fits")
    write(result[50:], "tiles/2.fits")
    run("select tiles out.ecsv --class STAR --completeness 0.7 --prefix my_")
    expected = select(result, "STAR", completeness=0.7, prefix="my_")
    assert read("out.ecsv")["id"].tolist() == expected["id"].tolist()
    line = "select tiles tiles/1.fits --class STAR --purity 0.5 --prefix my_"
    assert "never replaced" in run(line, 1)


def test_select_takes_a_range_of_redshift(run, result):
    write(result, "in.csv")
    printed = run("select in.csv out.vot --class QSO --completeness 0.9 --redshift 1.5:")
    expected = select("in.csv", "QSO", completeness=0.9, redshift=(1.5, None))
    assert_same_results(read("out.vot"), expected, expected.colnames, atol=0)
    assert f"Selected {len(expected)} of 300 rows as QSO at z > 1.5" in printed


def test_select_counts_the_intervals_that_need_the_model(run, result):
    own = result.copy()
    own.meta |= {"AS_MODEL": "0123456789abcdef", "AS_MNAME": "mine"}
    write(own, "in.fits")
    printed = run("select in.fits out.fits --class QSO --completeness 0.999")
    masked = np.count_nonzero(read("out.fits")["z_phot_lo"].mask)
    assert f"masked redshift intervals: {masked}." in printed


def test_select_holds_no_whole_column(run, monkeypatch):
    monkeypatch.setattr(_formats, "CHUNK_ROWS", 2**16)
    monkeypatch.setattr("astrosheep._results.selection._SPOOL_BYTES", 2**18)
    monkeypatch.setattr("astrosheep._blocks._KEPT_BYTES", 0)  # It is never touched, but is traced.
    p = np.random.default_rng(0).random(3_000_000, "f4")
    write(Table({"p_qso": p}), "in.fits")
    tracemalloc.start()
    try:
        run("select in.fits out.fits --class QSO --purity 0.6")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < p.nbytes / 2
    assert read("out.fits")["p_qso"].mean(dtype=float) == pytest.approx(0.6, abs=1e-6)


def test_select_promises_no_purity_if_a_late_row_has_flag_7(run, result):
    doubtful = result.copy()
    doubtful["warning_flag"][-1] = 7
    write(doubtful, "in.fits")
    assert "Flagged rows left out" in run("select in.fits safe.fits --class QSO --purity 0.5")
    command = "select in.fits o.fits --class QSO --include-flagged"
    assert "No purity can be promised" in run(f"{command} --purity 0.5", 1)
    assert "purity is unknown" in run(f"{command} --completeness 0.5")
    assert not {"AS_PURE", "AS_PLAST"} & {*read("o.fits").meta}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("select in.fits in.fits --class QSO --purity 0.5 --overwrite", "never replaced"),
        ("select in.fits old.fits --class QSO --purity 0.5", "old.fits exists"),
        ("select in.fits out.fits --class QSO --purity 1", "the best is"),
        ("select in.fits out.fits --class QSO --purity 90", "above 0 and up to 1"),
        ("select in.fits out.fits --class AGN --purity 0.5", "Unknown class 'AGN'"),
        ("select old.fits out.fits --class QSO --purity 0.5", "it has a. Classify it first"),
        ("match in.fits old.fits old.fits --radius 1arcsec --overwrite", "never replaced"),
        ("match in.fits old.fits in.fits --radius 1arcsec --overwrite", "never replaced"),
        ("match in.fits in.fits out.fits --radius 1", "an angle with a unit"),
        ("match old.fits in.fits out.fits --radius 1arcsec", "no sky positions"),
        ("info nothing", "neither a file nor a pretrained model"),
        ("info sdss --model sdss", "go with a catalogue"),
        ("info old.fits --model sdss", "The model needs SDSS photometry"),
    ],
)
def test_a_refusal_changes_no_file(run, result, tmp_path, line, words):
    write(result, "in.fits")
    write(Table({"a": [1]}), "old.fits")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert words in run(line, 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_match_gives_the_rows_of_the_call(run, result):
    right = result["id", "ra", "dec", "class"][:100:-3]  # The first chunk has no match.
    right.rename_columns(["ra", "dec"], ["x", "y"])
    write(result, "left.fits")
    write(right, "right.csv")
    printed = run("match left.fits right.csv out.fits --radius 0.1arcsec --right-columns x y")
    expected = crossmatch("left.fits", "right.csv", "0.1arcsec", right_columns=("x", "y"))
    assert_same_results(read("out.fits"), expected, expected.colnames, atol=0)
    assert read("out.fits").meta["AS_XMRAD"] == 0.1
    assert f"Matched {len(right)} of 300 rows" in printed


def test_info_prints_a_models_card(run):
    card = " ".join(str(Model.pretrained("sdss")).split())
    assert run("info sdss") == card
    assert card in run("info")
    shutil.copy(STORED / "format1_joint.sheep", "no_suffix")
    assert Model.read("no_suffix").checksum in run("info no_suffix")


def test_info_says_what_classify_would_do(run, sdss):
    sdss["gaia_mag"] = 18.0
    sdss.rename_column("modelMag_u", "mine")
    write(sdss, "in.fits")
    printed = run("info in.fits --column modelMag_u=mine")
    meta = classify(sdss, columns={"modelMag_u": "mine"}).meta
    assert f"{meta['AS_MODEL']} (sdss) Population {meta['AS_POP']} ({meta['AS_PWHY']})" in printed
    assert "200 rows" in printed
    assert "Read mine as modelMag_u, modelMag_g" in printed
    assert "gaia_mag: its name matches none of the model's inputs" in printed


def test_info_says_why_no_model_fits_and_what_a_sample_is(run, result):
    write(select(result["id", "p_qso"], "QSO", completeness=0.5), "in.vot")
    printed = run("info in.vot")
    assert "No pretrained model fits." in printed
    assert "Selected class (AS_SELEC): QSO" in printed


def test_info_warns_of_a_files_other_tables(tmp_path, sdss):
    tables = [fits.table_to_hdu(Table(sdss, meta={})) for _ in range(2)]
    fits.HDUList([fits.PrimaryHDU(), *tables]).writeto(path := tmp_path / "two.fits")
    with pytest.warns(UserWarning, match="several tables"):
        assert main(["info", str(path)]) == 0
