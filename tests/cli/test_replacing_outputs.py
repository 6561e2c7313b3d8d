"""With --overwrite, map, match and report replace only their own earlier outputs."""

from pathlib import Path

import pytest

import astrosheep
from astrosheep._cli import main


@pytest.fixture
def result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw = astrosheep.simulate(300, population="field")
    astrosheep.write(classified := astrosheep.classify(raw), "in.fits")
    for name in "raw.fits", "raw.csv":
        astrosheep.write(raw["ra", "dec", "modelMag_r"], name)
    Path("mine.html").write_text("<html><table><tr><td>My notes</td></tr></table></html>")
    return classified


@pytest.mark.parametrize(
    ("words", "other"),
    [
        ("map in.fits {}", "raw.fits"),
        ("map in.fits {} --nside 1024", "raw.fits"),
        ("match in.fits in.fits {} --radius 1arcsec", "raw.fits"),
        ("match in.fits in.fits {} --radius 1arcsec", "raw.csv"),
        ("report in.fits {}", "mine.html"),
    ],
)
def test_only_an_earlier_output_is_replaced(result, capsys, words, other):
    before, own = Path(other).read_bytes(), "out" + Path(other).suffix
    assert main([*words.format(other).split(), "--overwrite"]) == 1
    assert "not an earlier output" in capsys.readouterr().err
    assert Path(other).read_bytes() == before
    for _ in range(2):
        assert main([*words.format(own).split(), "--overwrite"]) == 0


def test_a_sample_beside_its_parent_is_not_mapped_twice(result, capsys):
    Path("both").mkdir()
    astrosheep.write(result, "both/all.fits")
    astrosheep.write(astrosheep.select(result, "STAR", purity=0.8), "both/stars.fits")
    assert main(["map", "both", "map.fits"]) == 1
    assert "stars.fits" in capsys.readouterr().err
    assert not Path("map.fits").exists()
