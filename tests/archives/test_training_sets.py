import weakref
from pathlib import Path

import numpy as np
import pytest
from astropy.config import get_cache_dir
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import astrosheep
from astrosheep import archives, catalog
from astrosheep.archives import _paging as paging
from astrosheep.archives import _skyserver as skyserver
from astrosheep.archives._service import Reply, Service
from astrosheep.catalog._joining import join
from tests.archives import skies
from tests.archives.mocks import SkyServer
from tests.archives.skies import FIRST_ID

SHEEP = [n for n in range(100) if n % 4 and n % 10 != 9]
VEXAS = [n for n in range(100) if n % 10 not in (7, 9)]


def numbers(result):
    return (result["objID"] - FIRST_ID).tolist()


@pytest.mark.parametrize(
    ("paper", "release", "kept", "page_rows"),
    [("sheep", 15, SHEEP, 21), ("sheep", 15, SHEEP, 500_000), ("VEXAS", 16, VEXAS, 22)],
)
def test_each_object_of_the_papers_cut_comes_once(serve, paper, release, kept, page_rows):
    server = serve(SkyServer, skies.sdss(100))
    result = archives.training_set(paper, page_rows=page_rows, url=server.url)
    assert (numbers(result), set(server.releases)) == (kept, {release})
    assert result["w1mpro"].tolist() == [15 if n % 4 else None for n in kept]
    assert result["class"].tolist() == [("GALAXY", "QSO", "STAR")[n % 3] for n in kept]
    assert np.allclose(result["redshift"], [(0.2, 1.5, 0)[n % 3] for n in kept])
    assert result.meta["AS_QREL"] == f"DR{release}"
    assert not list(Path(get_cache_dir(), "astrosheep").iterdir())


@given(st.lists(st.integers(1, 3), max_size=20), st.integers(4, 9), st.booleans())
def test_paging_neither_loses_nor_repeats_a_row(repeats, cap, marks_overflow):
    keys = np.repeat(np.arange(len(repeats)), repeats)
    table = Table({"key": keys, "row": np.arange(len(keys))})

    def fetch(after):
        rest = table[keys > (-1 if after is None else after)]
        return Reply(rest[:cap], marks_overflow and len(rest) > cap)

    pages = list(paging.pages(Service("test", "http://127.0.0.1", 1), fetch, "key"))
    assert join(pages)["row"].tolist() == list(range(len(keys)))
    assert sum(len(set(page["key"])) for page in pages) == len(repeats)


def test_repeated_spectra_of_an_object_fall_on_one_side_of_the_split(serve):
    url = serve(SkyServer, skies.sdss(600)).url
    repeated = archives.training_set(all_spectra=True, page_rows=200, url=url)
    assert len(set(repeated["specObjID"])) == len(repeated) > len(set(repeated["objID"]))
    train, test = (set(repeated["objID"][repeated["split"] == side]) for side in ("train", "test"))
    assert not train & test
    assert 0.17 < len(test) / len(train | test) < 0.23
    other = archives.training_set("vexas", url=url)
    assert not train & set(other["objID"][other["split"] == "test"])


@pytest.mark.parametrize("suffix", ["fits", "vot", "parquet", "csv", "ecsv"])
def test_every_digit_of_an_identifier_reaches_the_file(serve, tmp_path, suffix):
    tables, path = skies.sdss(30), tmp_path / f"set.{suffix}"
    tables["SpecPhotoAll"]["specObjID"][1] = "9223372036854775809"
    url = serve(SkyServer, tables).url
    assert archives.download_training_set("vexas", path, page_rows=10, url=url) == 24
    result = astrosheep.read(path)
    assert [str(value) for value in result["specObjID"][:2]] == ["1", "9223372036854775809"]
    assert numbers(result) == VEXAS[:24]
    assert result["w1mpro"].mask[0]
    assert suffix == "csv" or result.meta["AS_QSERV"] == "SDSS SkyServer"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("interrupted", [False, True])
def test_download_resumes(serve, tmp_path, monkeypatch, interrupted):
    server, path = serve(SkyServer, skies.sdss(100)), tmp_path / "set.fits"
    path.write_text("old")
    options = {"page_rows": 20, "url": server.url}
    with pytest.raises(FileExistsError):
        archives.download_training_set("sheep", path, **options)
    assert not server.requests

    def press_control_c(_):
        raise KeyboardInterrupt

    server.faults = dict.fromkeys(range(3, 7), (503, b"Down for the night"))
    failure = pytest.raises(archives.ServiceError, match=r"Down for the night.*run it again")
    with monkeypatch.context() as patch:
        if interrupted:
            patch.setattr("time.sleep", press_control_c)
        with pytest.raises(KeyboardInterrupt) if interrupted else failure:
            archives.download_training_set("sheep", path, overwrite=True, **options)
    assert path.read_text() == "old"
    failed, before, server.faults = server.requests[2], len(server.requests), {}
    archives.download_training_set("sheep", path, overwrite=True, **options)
    assert server.requests[before] == failed
    assert numbers(astrosheep.read(path)) == SHEEP
    assert list(tmp_path.iterdir()) == [path]


def test_pages_of_another_query_are_not_resumed(serve, tmp_path):
    server, path = serve(SkyServer, skies.sdss(100)), tmp_path / "set.fits"
    server.faults[2] = 403, b"No"
    with pytest.raises(archives.ServiceError):
        archives.download_training_set("sheep", path, page_rows=20, url=server.url)
    archives.download_training_set("vexas", path, release=15, url=server.url)
    assert numbers(astrosheep.read(path)) == VEXAS


def test_limit_and_no_rows(serve):
    url = serve(SkyServer, skies.sdss(100)).url
    with pytest.warns(archives.TruncatedResultWarning):
        result = archives.training_set(limit=25, page_rows=10, url=url)
    assert (numbers(result), "AS_TRUNC" in result.meta) == (SHEEP[:25], True)
    assert (
        archives.training_set(url=serve(SkyServer, skies.sdss(1)).url).colnames == result.colnames
    )
    with pytest.raises(ValueError, match="page_rows must be a whole number from 10 to 500,000"):
        archives.training_set(page_rows=500_001, url=url)


def test_a_download_holds_only_a_few_pages_at_once(serve, tmp_path, monkeypatch):
    url, made, most = serve(SkyServer, skies.sdss(120)).url, [], []

    def counted(make):
        def page(*args):
            made.append(weakref.ref(table := make(*args)))
            most.append(sum(reference() is not None for reference in made))
            return table

        return page

    monkeypatch.setattr(skyserver.SkyServer, "_read", counted(skyserver.SkyServer._read))
    monkeypatch.setattr(catalog, "read", counted(catalog.read))
    archives.download_training_set("vexas", tmp_path / "set.fits", page_rows=15, url=url)
    assert len(made) > 16
    assert max(most) <= 4


def test_training_set_goes_straight_into_train(serve):
    pytest.importorskip("torch")
    table = archives.training_set("vexas", url=serve(SkyServer, skies.sdss(400)).url)
    model = astrosheep.train(table[table["split"] == "train"], epochs=30)
    result = astrosheep.classify(table[table["split"] == "test"], model)
    assert (
        np.mean(result["class_pred"] == result["class"]) > 2 / 3
    )  # Twice chance, from a brief fit.
    assert "redshift" not in result.meta["AS_BANDS"]
