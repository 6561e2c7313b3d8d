"""A write either finishes or leaves things as they were."""

import subprocess
import sys

import pytest
from astropy.table import Table

from astrosheep.catalog import read, write, write_chunks
from astrosheep.catalog._atomic import atomic_path

TABLE = Table({"a": [1, 2]})


@pytest.mark.parametrize("name", ["t.fits", "t.vot", "t.parquet", "t.ecsv", "t.csv.gz"])
def test_an_interrupted_write_keeps_the_old_file(tmp_path, name):
    def chunks():
        yield TABLE
        raise KeyboardInterrupt

    (path := tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_chunks(chunks(), path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("old.fits", FileExistsError, "overwrite"),
        ("absent/t.fits", FileNotFoundError, "no folder"),
        ("t.xlsx", ValueError, "Use .fits"),
    ],
)
def test_bad_destinations(tmp_path, name, error, message):
    (tmp_path / "old.fits").write_text("old")
    with pytest.raises(error, match=message):
        write(TABLE, tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_metadata_that_no_file_can_hold(tmp_path):
    with pytest.raises(ValueError, match="The metadata holds"):
        write(Table(TABLE, meta={"call": print}), tmp_path / "t.fits")
    assert not list(tmp_path.iterdir())


def test_a_name_taken_meanwhile_is_kept(tmp_path):
    def race():
        with atomic_path(tmp_path / "t") as temporary:
            temporary.write_text("ours")
            (tmp_path / "t").write_text("theirs")

    with pytest.raises(FileExistsError):
        race()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]


def test_replacing_keeps_links_and_permissions(tmp_path):
    (private := tmp_path / "private.fits").touch(0o600)
    (link := tmp_path / "link.fits").symlink_to(private)
    write(TABLE, link, overwrite=True)
    assert read(private)["a"].tolist() == [1, 2]
    assert private.stat().st_mode & 0o777 == 0o600


def test_the_next_write_clears_what_a_killed_one_left(tmp_path):
    script = (
        "import os, sys; from astrosheep.catalog._atomic import atomic_path\n"
        "with atomic_path(sys.argv[1]) as path: path.write_text('half'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "t.fits"], check=False)
    assert [file.read_text() for file in tmp_path.rglob("t.fits")] == ["half"]
    assert not (tmp_path / "t.fits").exists()
    write(TABLE, tmp_path / "t.fits")
    assert [file.name for file in tmp_path.iterdir()] == ["t.fits"]


def test_a_writer_at_work_is_left_alone(tmp_path):
    with atomic_path(path := tmp_path / "t.fits", overwrite=True) as temporary:
        temporary.write_text("slow")
        write(TABLE, path)
        assert read(path)["a"].tolist() == [1, 2]
    assert [file.read_text() for file in tmp_path.iterdir()] == ["slow"]


def test_a_folder_that_only_looks_like_ours_is_kept(tmp_path):
    (theirs := tmp_path / ".partial-0-t.fits").mkdir()
    (theirs / "notes").write_text("kept")
    write(TABLE, tmp_path / "t.fits")
    assert [file.read_text() for file in theirs.iterdir()] == ["kept"]
