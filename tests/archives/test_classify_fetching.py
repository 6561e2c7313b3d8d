"""From a name, a cone or a list of positions to a result, in one command."""

from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

import astrosheep
from astrosheep._classify.options import Options
from astrosheep._classify.replay import replay
from astrosheep._cli import fetching, main
from astrosheep.archives import _gathering as gathering
from astrosheep.catalog._catalogue import Catalogue
from tests.archives import skies
from tests.archives.mocks import DataLab, Gaia, Irsa, Sesame, SkyServer, Vizier, XMatch
from tests.archives.skies import CENTER, FIRST_GAIA_ID, FIRST_LS_ID, positions

CONE = "--cone 150.1 -2.2 1arcmin"
ROWS = 12
DOWN = 503, b"Down for repairs"


@pytest.fixture
def servers(serve):
    return {
        "legacy": serve(DataLab, skies.legacy(ROWS)),
        "des": serve(DataLab, skies.des(ROWS)),
        "sdss": serve(SkyServer, skies.sdss(ROWS)),
        "panstarrs": serve(Vizier, skies.panstarrs(ROWS)),
        "gaia": serve(Gaia, skies.gaia(ROWS - 2)),
        "wise": serve(Irsa, skies.wise(ROWS - 4)),
        "sesame": serve(Sesame, {"M67": CENTER, "NGC 2682 & co": CENTER}),
    }


@pytest.fixture
def run(servers, tmp_path, monkeypatch, capsys):
    """Run classify with every mirror named, and return its status and what it printed."""
    monkeypatch.chdir(tmp_path)

    def start(words, *more):
        urls = [f"--url={name}={server.url}" for name, server in servers.items()]
        return main(["classify", *words.split(), *more, *urls]), *capsys.readouterr()

    return start


def empty(server):
    (name,) = (name for name in server.tables if "." in name or name == "PhotoObjAll")
    server.database.execute(f"DELETE FROM {name}")


def asked(servers):
    return [name for name, server in servers.items() if server.requests]


def test_the_options_name_what_can_be_fetched():
    assert (
        (*gathering.SURVEYS,),
        (*gathering.ADDITIONS,),
    ) == (fetching.SURVEYS, fetching.ADDITIONS)


def test_from_a_name_to_a_result(run, servers):
    status, out, error = run("--name M67 1arcmin out.fits --survey panstarrs --with gaia wise")
    result = astrosheep.read("out.fits")
    assert (status, error, len(result)) == (0, "", ROWS)
    assert asked(servers) == ["panstarrs", "gaia", "wise", "sesame"]
    assert "M67 is at RA 150.10000, Dec -2.20000" in out
    assert "Matched 10 of 12 rows to Gaia" in out
    assert result["source_id"].tolist() == [*(FIRST_GAIA_ID + np.arange(10)), None, None]
    assert result["wise_matched"].tolist() == [True] * 8 + [False] * 4
    assert result.meta["AS_QREL"] == "Pan-STARRS DR1 | DR3 | AllWISE"
    assert not np.ma.is_masked(result["class_pred"])
    photometry = result[result.colnames[: result.colnames.index("class_pred")]]
    photometry.meta = {}
    assert np.allclose(astrosheep.classify(photometry)["p_qso"], result["p_qso"], atol=1e-6)


@pytest.mark.parametrize("survey", fetching.SURVEYS)
def test_classify_reads_gaias_astrometry_whole(run, survey):
    assert run(f"{CONE} out.fits --survey {survey} --with gaia wise")[0] == 0
    read = set(replay(Catalogue("out.fits"), None, Options()).reads)
    motions = [name + end for name in ("parallax", "pmra", "pmdec") for end in ("", "_error")]
    correlations = ["parallax_pmra_corr", "parallax_pmdec_corr", "pmra_pmdec_corr"]
    assert read >= {*motions, *correlations, "ruwe"}
    assert read >= ({"flux_w1", "flux_w2"} if survey == "legacy" else {"w1mpro", "w2sigmpro"})


def test_a_name_stays_text_and_an_unknown_one_is_an_error(run, servers):
    assert run("out.fits --survey des --name", "NGC 2682 & co", "1arcmin")[0] == 0
    status, _, error = run("--name Atlantis 1arcmin other.fits")
    assert (status, error.count("\n"), "no position for 'Atlantis'" in error) == (1, 1, True)
    servers["sesame"].close()
    assert "no position for 'M67'" in run("--name M67 1arcmin other.fits")[2]
    assert asked(servers) == ["des", "sesame"]


@pytest.mark.parametrize("place", range(4))
def test_the_deepest_survey_with_rows_is_taken_and_named(run, servers, place):
    for name in fetching.SURVEYS[:place]:
        empty(servers[name])
    status, out, _ = run(f"{CONE} out.fits")
    assert (status, asked(servers)) == (0, list(fetching.SURVEYS[: place + 1]))
    assert f"(--survey {fetching.SURVEYS[place]}), which is the deepest" in out
    assert len(astrosheep.read("out.fits")) == ROWS


def test_only_a_survey_that_the_model_reads_is_taken(run, servers):
    assert run(f"{CONE} out.fits --model panstarrs")[0] == 0
    assert asked(servers) == ["panstarrs"]


def test_a_cone_that_no_survey_covers_is_empty(run):
    status, out, _ = run("--cone 10 10 1arcmin out.fits --with gaia")
    assert (status, out.count("Found 0 sources"), len(astrosheep.read("out.fits"))) == (0, 4, 0)


def test_a_service_that_fails_is_reported_and_costs_only_its_own_columns(run, servers):
    servers["legacy"].faults["all"] = servers["gaia"].faults["all"] = DOWN
    status, _, error = run(f"{CONE} out.fits --with gaia wise")
    result = astrosheep.read("out.fits")
    assert (status, len(result), result["wise_matched"].sum()) == (0, ROWS, 8)
    assert ("coadd_object_id" in result.colnames, "parallax" in result.colnames) == (True, False)
    for text in error, result.meta["AS_TRUNC"]:
        assert "Skipped the Legacy Surveys" in text
        assert "without Gaia" in text
        assert text.count("Down for repairs") == 2


@pytest.mark.parametrize("words", [f"{CONE} --survey legacy", "--cone 10 10 1arcmin"])
def test_a_failure_is_not_taken_for_an_empty_sky(run, servers, words):
    servers["legacy"].faults["all"] = DOWN
    status, _, error = run(f"{words} out.fits")
    assert (status, "Down for repairs" in error, Path("out.fits").exists()) == (1, True, False)


def test_a_wise_source_goes_only_to_its_nearest_optical_one(run, servers, serve):
    tables = skies.des(3)
    table = tables["des_dr2.main"]
    table["ra"][1], table["dec"][1] = table["ra"][0], table["dec"][0] + 1.5 / 3600
    servers["des"] = serve(DataLab, tables)
    assert run(f"{CONE} out.fits --survey des --with wise")[0] == 0
    assert astrosheep.read("out.fits")["wise_matched"].tolist() == [True, False, True]


@pytest.mark.parametrize("survey", fetching.SURVEYS)
def test_a_list_of_positions_gets_classes_and_keeps_all_its_own(run, servers, serve, survey):
    servers["panstarrs"] = serve(XMatch, skies.panstarrs(ROWS))
    ra, dec = skies.points(6)
    mine = Table({"name": list("abcdef"), "RAJ2000": ra, "DEJ2000": dec + 3 / 3600})
    mine["type"], mine["mode"], mine["ebv"], mine["rmag"] = "SN Ia", 2, 5.0, 14.0
    mine["DEJ2000"][2] += 1
    astrosheep.write(mine, "mine.csv")
    words = f"mine.csv out.fits --survey {survey} --with gaia wise --radius 4arcsec"
    status, out, error = run(words)
    result = astrosheep.read("out.fits")
    assert (status, error, "Found 5 of 6 positions" in out) == (0, "", True)
    assert result[mine.colnames].pformat() == mine.pformat()
    assert result["warning_flag"][2] == 3
    # Gaia is matched to the counterpart, since the list's own positions are 3 arcsec off.
    assert result["gaia_matched"].tolist() == [True, True, False, True, True, True]

    servers["panstarrs"] = serve(Vizier, skies.panstarrs(ROWS))
    assert run(f"{CONE} cone.fits --survey {survey} --with gaia wise")[0] == 0
    rows, cone = [0, 1, 3, 4, 5], astrosheep.read("cone.fits")
    assert np.allclose(result["p_galaxy"][rows], cone["p_galaxy"][rows], atol=1e-3)
    assert result["warning_flag"][rows].tolist() == cone["warning_flag"][rows].tolist()


def test_a_lists_own_infrared_bands_and_astrometry_are_read(run):
    mine = positions(3)
    mine["w1mpro"], mine["w2mpro"], mine["pmra"], mine["pmra_error"] = 15.0, 15.0, 30.0, 0.1
    mine["z"], mine["gmag"] = 0.0, 12.0
    astrosheep.write(mine, "mine.fits")
    assert run("mine.fits out.fits --survey des")[0] == 0
    read = set(replay(Catalogue("out.fits"), None, Options()).reads)
    assert read & set(mine.colnames[2:]) == {"w1mpro", "w2mpro", "pmra", "pmra_error"}


def test_a_bare_list_takes_the_deepest_survey_that_matches_half_of_it(run, servers):
    servers["legacy"].database.execute(f"DELETE FROM ls_dr10.tractor WHERE ls_id > {FIRST_LS_ID}")
    astrosheep.write(positions(6), "mine.fits")
    status, out, _ = run("mine.fits out.fits --with gaia")
    assert (status, asked(servers)) == (0, ["legacy", "des", "gaia"])
    assert "Found 1 of 6 positions in the Legacy Surveys" in out
    assert astrosheep.read("out.fits")["des_matched"].all()


def test_a_list_with_no_match_at_all_keeps_its_rows(run):
    astrosheep.write(Table({"ra": [10.0, np.nan], "dec": [5.0, 5.0]}), "mine.fits")
    assert run("mine.fits out.fits --survey legacy --with gaia wise")[0] == 0
    assert astrosheep.read("out.fits")["warning_flag"].tolist() == [3, 3]


def test_a_table_with_its_own_photometry_only_gains_the_additions(run, servers):
    astrosheep.write(skies.panstarrs(ROWS)["II/349/ps1"], "mine.fits")
    assert run("mine.fits out.fits --with wise")[0] == 0
    assert asked(servers) == ["wise"]
    assert "w1mpro" in astrosheep.read("out.fits").meta["AS_BANDS"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--name M67 10 out.fits", "with a unit"),
        ("--name M67 1arcmin mine.fits --overwrite", "not an earlier output"),
        (f"{CONE} out.fits --radius 1arcsec", "has its own"),
        (f"{CONE} out.fits --survey deepest --release 2", "what --release is for"),
        (f"{CONE} out.fits --survey des --release 9", "one of DR2"),
        (f"{CONE} out.fits --url simbad=http://127.0.0.1", "not 'simbad'"),
        (f"{CONE} out.fits --prior some", "prior"),
        ("mine.fits mine.fits --survey des --overwrite", "is an input"),
        ("mine.fits mine.fits out/ --survey des", "one IN"),
        ("mine.fits out.fits --survey des --radius 1deg", "180 arcsec"),
        ("mine.fits out.fits --survey des --with gaia", "matched already"),
    ],
)
def test_a_mistake_is_found_before_any_request(run, servers, words, message):
    table = positions(2)
    table["gaia_matched"] = True
    astrosheep.write(table, "mine.fits")
    status, _, error = run(words)
    assert (status, error.count("\n"), asked(servers)) == (1, 1, [])
    assert message in error
