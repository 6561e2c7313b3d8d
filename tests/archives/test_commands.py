import numpy as np
import pytest
from astropy.table import Table

import astrosheep
from astrosheep._cli import main
from astrosheep._schema.classes import class_codes
from tests.archives import skies
from tests.archives.mocks import ERROR_PAGE, DataLab, Gaia, Irsa, SkyServer, Tap, XMatch
from tests.archives.skies import FIRST_GAIA_ID, FIRST_ID

CONE = "--cone 150.1 -2.2 10arcmin"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and return its status and what it printed."""
    monkeypatch.chdir(tmp_path)
    return lambda words: (main(words.split()), *capsys.readouterr())


def test_classify_a_cone(run, serve):
    server = serve(SkyServer, skies.sdss(51))
    status, out, _ = run(f"classify {CONE} field.fits --release dr15 --url {server.url}")
    result = astrosheep.read("field.fits")
    assert (status, set(server.releases)) == (0, {15})
    assert result["objID"].tolist() == [FIRST_ID + n for n in range(51)]
    assert np.allclose(result["p_galaxy"] + result["p_qso"] + result["p_star"], 1, atol=1e-5)
    assert not np.ma.is_masked(result["class_pred"])  # With or without WISE.
    fetched = astrosheep.archives.sdss(skies.CENTER, "10arcmin", url=server.url)
    assert np.allclose(result["p_qso"], astrosheep.classify(fetched, population="field")["p_qso"])
    assert result.meta["AS_QREL"] == "DR15"
    assert all(band in result.meta["AS_BANDS"] for band in ("modelMag_u", "psfMag_r", "w1mpro"))
    assert "51" in out

    assert run(f"classify --cone 10 10 1arcmin empty.fits --url {server.url}")[0] == 0
    assert astrosheep.read("empty.fits").colnames == result.colnames
    server.faults["all"] = 200, ERROR_PAGE
    status, _, error = run(f"classify {CONE} failed.fits --url {server.url}")
    assert (status, error.count("\n"), "database is resting" in error) == (1, 1, True)


@pytest.mark.parametrize(
    ("name", "kind"), [("sdss", SkyServer), ("wise", Irsa), ("gaia", Gaia), ("vexas", Tap)]
)
def test_query_a_cone(run, serve, name, kind):
    url = serve(kind, getattr(skies, name)(12)).url
    command = f"query {name} --cone 10:00:24 -02:12:00 1arcmin out.vot --url {url}"
    assert run(command) == (0, "Wrote 12 rows to out.vot.\n", "")
    assert astrosheep.read("out.vot").meta["AS_QURL"].startswith(url)
    status, _, warning = run(f"{command} --limit 10 --overwrite")
    assert (status, warning.count("\n"), "limit of 10" in warning) == (0, 1, True)
    assert "AS_TRUNC" in astrosheep.read("out.vot").meta


def test_query_identifiers_and_training_sets(run, serve, tmp_path):
    url = serve(SkyServer, skies.sdss(12)).url
    (tmp_path / "ids.csv").write_text(f"objid\n{FIRST_ID + 3}\n7\n")
    _, out, _ = run(f"query sdss --ids ids.csv out.fits --photoz --all-detections --url {url}")
    assert out == "Wrote 2 rows, 1 of them matched, to out.fits.\n"
    assert astrosheep.read("out.fits")["photoz"].tolist() == [0.25, None]
    assert run(f"query training sheep set.parquet --url {url}")[1].startswith("Wrote 8 rows")
    url = serve(Tap, skies.vexas(6)).url
    assert run(f"query vexas --survey spec --column redshift J_VISTA spec.fits --url {url}")[0] == 0
    assert astrosheep.read("spec.fits")["redshift"][0] == 17


@pytest.mark.parametrize("name", ["mine.fits", "mine.csv"])
def test_a_query_replaces_only_an_earlier_query(run, serve, name):
    command = f"query wise {CONE} {{}} --overwrite --url {serve(Irsa, skies.wise(3)).url}".format
    astrosheep.write(skies.positions(4), name)
    assert "not an earlier output" in run(command(name))[2]
    assert astrosheep.read(name).colnames == ["ra", "dec"]
    assert [run(command(f"new_{name}"))[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("dec", ["-2.2", "-22e-1", "-02d12m00s", "-2:12"])
def test_negative_declination_is_not_an_option(run, serve, dec):
    url = serve(SkyServer, skies.sdss(4)).url
    command = f"query sdss --cone 150.1 {dec} 1arcmin out.fits --release 18 --wise forced"
    assert run(f"{command} --url {url}") == (0, "Wrote 4 rows to out.fits.\n", "")
    assert astrosheep.read("out.fits")["w1_mag"].tolist() == [None, None, 15, 15]


@pytest.mark.parametrize(("survey", "kind"), [("sdss", SkyServer), ("desi", DataLab)])
def test_query_spectra(run, serve, survey, kind):
    astrosheep.write(skies.positions(4), "mine.fits")
    url = serve(kind, getattr(skies, survey)(3)).url
    command = f"query spectra --match mine.fits 1arcsec out.vot --survey {survey} --url {url}"
    assert run(command) == (0, "Wrote 4 rows, 3 of them matched, to out.vot.\n", "")
    assert class_codes(astrosheep.read("out.vot")["class"]).tolist() == [0, 1, 2, -1]


def test_match_to_gaia_and_validate(run, serve):
    table = Table(skies.points(4), names=("RAJ2000", "DEJ2000"))
    table["class_pred"] = ["QSO", "QSO", "STAR", "GALAXY"]
    table["DEJ2000"][1] += 1
    astrosheep.write(table, "classified.fits")
    url = serve(XMatch, skies.gaia(4, xmatch=True)).url
    assert run(f"query gaia --match classified.fits 1.5arcsec gaia.fits --url {url}")[0] == 0
    status, out, _ = run("query validate gaia.fits summary.ecsv --flagged flagged.fits")
    assert (status, out.splitlines()[3].split()) == (0, ["QSO", "2", "1", "1", "1", "1.0000"])
    flagged = astrosheep.read("flagged.fits")
    assert flagged["motion_flag"].tolist() == [1, None, 0, 1]
    assert flagged["source_id"].tolist()[:3] == [FIRST_GAIA_ID, None, FIRST_GAIA_ID + 2]
    assert astrosheep.read("summary.ecsv")["n_matched"][:3].tolist() == [1, 1, 1]
    assert "is an input" in run("query validate gaia.fits gaia.fits --overwrite")[2]
    assert "a file each" in run("query validate gaia.fits a.fits --flagged a.fits")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"sdss {CONE} taken.fits", "exists"),
        (f"sdss {CONE} out.pdf", "not a known format"),
        ("sdss --cone 150.1 2.2 10 out.fits", "with a unit"),
        ("wise --match absent.fits 1arcsec out.fits", "absent.fits"),
        ("training goat out.fits", "sheep, vexas"),
        ("training sheep nowhere/out.fits", "no folder"),
        ("vexas out.fits", "Give a position"),
    ],
)
def test_mistakes_get_one_line_before_any_request(run, serve, tmp_path, words, message):
    server = serve(SkyServer, skies.sdss(1))
    (tmp_path / "taken.fits").touch()
    status, _, error = run(f"query {words} --url {server.url}")
    assert (status, error.count("\n"), server.requests) == (1, 1, [])
    assert message in error
