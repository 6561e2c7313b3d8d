import shutil
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose

import astrosheep
from astrosheep._cli import main
from astrosheep.samp import Connection, Server

VOTABLE = "table.load.votable"
needs_stilts = pytest.mark.skipif(not shutil.which("stilts"), reason="stilts is not installed")


@pytest.fixture(scope="module")
def photometry():
    """Three simulated rows, the second with no usable band."""
    table = astrosheep.simulate(3)["id", "ra", "dec", *(f"modelMag_{band}" for band in "ugriz")]
    for name in table.colnames[3:]:
        table[name][1] = -9999
    return table


@pytest.fixture
def url(photometry, tmp_path):
    photometry.write(tmp_path / "sent.xml", format="votable")
    return (tmp_path / "sent.xml").as_uri()


@pytest.mark.parametrize("format", ["votable", "fits"])
def test_table_comes_back_classified_with_true_nulls(peer, photometry, tmp_path, format):
    mtype = f"table.load.{format}"
    photometry.write(tmp_path / "sent", format=format)
    peer.take(mtype)
    with Server(population="field"):
        assert peer.ask(mtype, url=(tmp_path / "sent").as_uri(), name="mine") is None
        load = peer.next()
        result = Table.read(urlsplit(load["url"]).path, format=format)
    assert load["name"] == "mine (classified)"
    expected = astrosheep.classify(photometry, population="field")
    for name in "p_galaxy", "p_qso", "p_star", "confidence", "z_phot":
        assert result[name].mask.tolist() == [False, True, False]
        assert_allclose(result[name].filled(np.nan), expected[name].filled(np.nan), atol=1e-6)
    assert result["warning_flag"][1] == 3


def test_server_survives_what_it_cannot_classify_and_says_why(peer, url, tmp_path):
    Table({"x": [1.0]}).write(tmp_path / "other.xml", format="votable")
    (tmp_path / "cut.xml").write_text("<VOTABLE><RESOURCE>")
    other, cut = ((tmp_path / name).as_uri() for name in ("other.xml", "cut.xml"))
    lines = []
    with Server(report=lines.append):
        assert "No program" in peer.ask(VOTABLE, url=url)
        peer.take(VOTABLE, "samp.app.status")
        assert "optical bands were recognised" in peer.ask(VOTABLE, url=other)
        assert "Cannot read" in peer.ask(VOTABLE, url=cut)
        assert "no table file" in peer.ask(VOTABLE, url=f"{url}.gone")
        assert "Only file:" in peer.ask(VOTABLE)
        peer.enotify_all(VOTABLE, url=other)
        assert "optical bands were recognised" in peer.next()["txt"]
        assert peer.ask(VOTABLE, url=url) is None
    assert [line.split()[0] for line in lines] == ["Could"] * 6 + ["Returned"]


def test_command_with_no_hub(lockfile, capsys, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    assert main(["samp"]) == 1
    assert "Start TOPCAT" in capsys.readouterr().err


@pytest.mark.parametrize("ending", ["hub stops", "terminal closes"])
def test_command(hub, photometry, ending):
    command = [sys.executable, "-m", "astrosheep", "samp", "--prefix", "my_"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "Connected" in process.stdout.readline()
            with Connection() as python:
                python.send_table(photometry, to="astrosheep")
                assert python.receive_table(timeout=120)["my_warning_flag"][1] == 3
            hub.stop() if ending == "hub stops" else process.send_signal(signal.SIGHUP)
            assert process.wait(120) == 0
            assert ending == "hub stops" or len(hub._private_keys) == 1  # Only the hub is left.
        finally:
            process.kill()
        assert "Returned astrosheep: 3 rows." in process.stdout.read()


def stilts(*words):
    done = subprocess.run(["stilts", *words], capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


@needs_stilts
def test_stilts_finds_our_votable_valid(photometry, tmp_path):
    astrosheep.write(astrosheep.classify(photometry), tmp_path / "result.vot")
    complaints = stilts("votlint", "ucd=true", str(tmp_path / "result.vot"))
    assert complaints.strip() == ""


@needs_stilts
@pytest.mark.parametrize("suffix", ["fits", "vot"])
def test_stilts_shows_our_ucds_descriptions_and_nulls(photometry, tmp_path, suffix):
    result, path = astrosheep.classify(photometry), tmp_path / f"result.{suffix}"
    astrosheep.write(result, path)
    seen = stilts("tpipe", f"in={path}", "cmd=stats Name UCD Description NBad", "ofmt=csv")
    seen = {row["Name"]: list(row)[1:] for row in Table.read(seen, format="csv")}
    for name in result.colnames[len(photometry.colnames) :]:
        column = result[name]
        assert seen[name] == [column.meta["ucd"], column.description, name != "warning_flag"]
