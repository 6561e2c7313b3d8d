"""The classify command, with real signals and a real limit on the size of files."""

import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from astrosheep import read, simulate, write
from astrosheep._cli import build_parser, main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(simulate(2000), "in.fits")


def files():
    return sorted(path.name for path in Path().iterdir())


def test_options_reach_the_result(capsys):
    table = read("in.fits")
    table.rename_column("modelMag_u", "my u")
    write(table, "renamed.csv")
    options = ["--column", "modelMag_u=my u", "--prior", "GALAXY=.7,QSO=.05,STAR=.25"]
    options += ["--prefix", "x_", "--format", "parquet", "--threads", "1", "--device", "cpu"]
    assert main(["classify", "renamed.csv", "out", *options]) == 0
    result = read("out")
    assert result.meta["X_AS_PRIOR"] == "GALAXY=0.7,QSO=0.05,STAR=0.25"
    assert "modelMag_u=my u" in result.meta["X_AS_BANDS"]
    assert f"{(result['x_class_pred'] == 'QSO').sum():,}" in capsys.readouterr().out


def test_many_files_and_a_rerun(capsys):
    write(simulate(10), "more.vot")
    for expected in ("written: 2. Already done: 0", "written: 0. Already done: 2"):
        assert main(["classify", "in.fits", "more.vot", "out"]) == 0
        assert expected in capsys.readouterr().out
    assert len(read("out/more.vot")) == 10


def test_real_targets(shared, capsys):
    assert main(["classify", str(shared / "data/sdss_wise_test.fits"), "out.fits"]) == 0
    assert "Population: targets" in capsys.readouterr().out
    assert (read("out.fits")["class_pred"] == read("out.fits")["class"]).mean() > 0.95


def test_a_real_sdss_frame(shared, capsys):
    assert main(["classify", str(shared / "formats/photoObj-000109-4-0153.fits.gz"), "o.fits"]) == 0
    assert "Population: field" in capsys.readouterr().out
    frame = read("o.fits")
    good = (frame["MODE"] == 1) & (frame["CLEAN"] == 1)
    assert not (frame["warning_flag"][~good] == 0).any()
    safe = frame[frame["warning_flag"] == 0]
    assert len(safe) > 200
    assert ((safe["class_pred"] == "GALAXY") == (safe["OBJC_TYPE"] == 3)).mean() > 0.9
    assert 1 < safe["p_qso"].sum() < 12  # The sky has 6 to this depth in the frame.


def test_one_of_a_files_tables_is_chosen():
    from astropy.io import fits

    tables = [fits.table_to_hdu(simulate(rows)) for rows in (3, 7)]
    fits.HDUList([fits.PrimaryHDU(), *tables]).writeto("two.fits")
    assert main(["classify", "two.fits", "out.fits", "--table", "2"]) == 0
    assert len(read("out.fits")) == 7


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("in.fits", "Give either IN or --cone"),
        ("absent.fits out.fits", "No such file"),
        ("in.fits in.fits --overwrite", "is an input"),
        ("in.fits old.fits --overwrite", "never replaced"),
        ("in.fits out.txt", "Use .fits"),
        ("in.fits out.fits --format excel", "Unknown format"),
        ("in.fits old.fits out.fits", "OUT is a folder"),
        ("old.fits out.fits", "Cannot read old.fits"),
        ("in.fits out.fits --prior most", "GALAXY=0.7"),
        ("in.fits out.fits --column u", "modelMag_u=my_u"),
        ("in.fits out.fits --model old.fits", "old.fits"),
        ("in.fits out.fits --threads 0", "1 or more"),
        ("in.fits out.fits --release 17", "go with --cone"),
    ],
)
def test_a_mistake_gets_one_line(capsys, words, message):
    Path("old.fits").write_bytes(b"\0old")
    assert main(["classify", *words.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert files() == ["in.fits", "old.fits"]


@pytest.mark.parametrize("dec", ["-2.2", "-.5", "-02:12:00", "-2d12m"])
def test_a_southern_cone_is_not_an_option(dec):
    arguments = build_parser().parse_args(["classify", "--cone", "150", dec, "1arcmin", "o.fits"])
    assert ([word.strip() for word in arguments.cone], arguments.paths) == (
        ["150", dec, "1arcmin"],
        ["o.fits"],
    )


def test_a_cone_checks_its_output_before_fetching(capsys, monkeypatch):
    monkeypatch.setattr("requests.Session.request", lambda *_, **__: pytest.fail("It fetched."))
    assert main(["classify", "--cone", "150", "2", "1arcmin", "in.fits"]) == 1
    assert "exists" in capsys.readouterr().err


# The command, held up after its third chunk so that a signal finds it in mid-file.
HELD = """
import itertools, signal, sys, time
from astrosheep.catalog import _formats as formats, _stream as stream
from astrosheep._cli import main

def hold(chunk, chunks=itertools.count()):
    if next(chunks) == 3:
        print("writing", flush=True)
        for _ in range(3000):  # A signal that another thread receives does not end a sleep.
            time.sleep(0.1)
    return chunk

formats.CHUNK_ROWS, write = 200, stream.write_tables
stream.write_tables = lambda tables, *rest: write(map(hold, tables), *rest)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_in_mid_file_harms_nothing(name):
    Path("out.fits").write_text("old")
    command = [sys.executable, "-c", HELD, "classify", "in.fits", "out.fits", "--overwrite"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"writing\n"
        process.send_signal(getattr(signal, name))
        _, errors = process.communicate(timeout=300)
    assert Path("out.fits").read_text() == "old"
    if name != "SIGKILL":
        assert (process.returncode, errors) == (130, b"astrosheep: interrupted\n")
        assert files() == ["in.fits", "out.fits"]


@pytest.mark.parametrize("name", ["out.fits", "out.parquet", "out.csv.gz"])
def test_a_full_disk_harms_nothing(name):
    Path(name).write_text("old")
    done = subprocess.run(
        [sys.executable, "-B", "-m", "astrosheep", "classify", "in.fits", name, "--overwrite"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "too large" in line, name in line) == (1, True, True)
    assert (Path(name).read_text(), files()) == ("old", ["in.fits", name])
