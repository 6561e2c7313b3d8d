"""One loop from file to file, which never loses an input or another program's file."""

import numpy as np
import pytest
from astropy.table import Table

from astrosheep.catalog import _formats as formats
from astrosheep.catalog import read, write
from astrosheep.catalog._catalogue import Catalogue
from astrosheep.catalog._formats import delimited
from astrosheep.catalog._stream import Addition, guarded_output, stream

TABLE = Table({"id": np.arange(300), "r": np.arange(300) / 8})


def doubled(chunk):
    return Table(dict(chunk.columns) | {"twice": 2 * chunk["r"]})


def has_twice(existing):
    return "twice" in existing.head.colnames


@pytest.mark.parametrize("suffix", ["fits", "csv"])
@pytest.mark.parametrize("is_small", [True, False])
def test_results_come_in_order(tmp_path, monkeypatch, suffix, is_small):
    write(TABLE, source := tmp_path / f"in.{suffix}")
    if not is_small:
        monkeypatch.setattr(formats, "CHUNK_ROWS", 20)
        monkeypatch.setattr(delimited, "CHUNK_BYTES", 600)
    seen = []
    adds = Addition(["r"], ["twice"], lambda result: seen.extend(result["twice"]))
    stream(Catalogue(source), doubled, out := tmp_path / f"out.{suffix}", adds=adds, threads=3)
    assert read(out).as_array().tolist() == doubled(TABLE).as_array().tolist()
    assert seen == list(2 * TABLE["r"])


def test_an_input_is_never_replaced_by_any_name(tmp_path):
    (folder := tmp_path / "tiles").mkdir()
    write(TABLE, tile := folder / "a.fits")
    (link := tmp_path / "link.fits").symlink_to(tile)
    for source, others in (folder, []), ([tile], []), (TABLE, [None, folder]):
        with pytest.raises(ValueError, match="is an input"):
            stream(Catalogue(source), doubled, link, overwrite=True, also_reads=others)
    late = Catalogue(iter([TABLE, tile]))
    with pytest.raises(ValueError, match="is an input"):
        stream(late, doubled, tile, overwrite=True)
    assert read(tile).colnames == TABLE.colnames


def test_only_an_earlier_output_is_replaced(tmp_path):
    write(TABLE, raw := tmp_path / "raw.fits")
    (image := tmp_path / "image.fits").write_bytes(b"\x89PNG\0")
    for path in raw, image:
        with pytest.raises(FileExistsError, match="not an earlier output"):
            stream(Catalogue(TABLE), pytest.fail, path, overwrite=True, replaces=has_twice)
    (own := tmp_path / "own.fits").touch()
    for rows in (5, 7):
        stream(Catalogue(TABLE[:rows]), doubled, own, overwrite=True, replaces=has_twice)
    assert len(read(own)) == 7


def test_a_failure_leaves_the_old_output(tmp_path):
    (path := tmp_path / "map.txt").write_text("old")
    with pytest.raises(ZeroDivisionError), guarded_output(path, overwrite=True) as temporary:
        temporary.write_text(f"{temporary.write_text('new') / 0}")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
