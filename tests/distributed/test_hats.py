"""From one HATS folder to another, on the command line."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import astrosheep
from astrosheep._cli import main

lsdb = pytest.importorskip("lsdb")
pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword in NestedFrame")


@pytest.fixture(scope="module")
def source(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hats") / "photometry"
    catalog = lsdb.from_dataframe(table.to_pandas(), highest_order=0, margin_threshold=3600)
    catalog.write_catalog(folder, default_columns=["id", "ra", "dec"], progress_bar=False)
    return folder


def run(*words):
    return main([str(word) for word in words])


def assert_classified(folder, table, **options):
    expected = astrosheep.classify(table, **options)
    found = astrosheep.read(folder)
    found.sort("id")
    assert_array_equal(found["id"], expected["id"])
    assert_allclose(found["p_qso"].filled(-1), expected["p_qso"].filled(-1), atol=2e-5)
    assert found.meta == {key: text for key, text in expected.meta.items() if key not in table.meta}


def test_the_result_is_a_hats_catalogue_that_other_commands_read(source, table, tmp_path, capsys):
    out = tmp_path / "out"
    assert run("classify", source, out, "--population", "field") == 0
    expected = astrosheep.classify(table, population="field")
    printed = capsys.readouterr()
    assert "Classified 600 rows with joint model" in printed.out
    assert f"{np.sum(expected['class_pred'] == 'STAR'):>13,}" in printed.out
    assert not printed.err
    assert_classified(out, table, population="field")
    catalog = lsdb.open_catalog(out)
    assert catalog.get_healpix_pixels() == lsdb.open_catalog(source).get_healpix_pixels()
    assert "z_phot" in catalog.margin.columns

    assert run("map", out, tmp_path / "map.fits", "--nside", 2, "--include-flagged") == 0
    assert "600 sources" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["map.fits", "out"]


def test_on_a_cluster(client, source, table, tmp_path):
    def tasks_run(dask_worker):
        return dask_worker.state.executed_count

    before = sum(client.run(tasks_run).values())
    assert run("classify", source, tmp_path, "--scheduler", client.scheduler.address) == 0
    assert sum(client.run(tasks_run).values()) > before + 12
    assert_classified(tmp_path, table)


def test_only_an_old_catalogue_is_replaced_and_only_by_a_whole_one(source, table, tmp_path, capsys):
    (out := tmp_path / "out").mkdir()
    (out / "thesis.tex").write_text("kept")
    for destination, message in [
        (out, "not a HATS"),
        (source, "overlaps"),
        (source / "a", "overlaps"),
    ]:
        assert run("classify", source, destination, "--overwrite") == 1
        assert message in capsys.readouterr().err
    (out / "hats.properties").touch()
    assert run("classify", source, out) == 1
    assert run("classify", source, out, "--overwrite", "--column", "modelMag_u=absent") == 1
    assert (out / "thesis.tex").read_text() == "kept"
    assert run("classify", source, out, "--overwrite") == 0
    assert_classified(out, table)
    assert list(tmp_path.iterdir()) == [out]


def test_an_interrupt_during_the_swap_puts_the_old_catalogue_back(source, tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    (out / "hats.properties").write_text("old")
    rename = Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    assert run("classify", source, out, "--overwrite") == 130
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["old"]


def test_classifying_again_keeps_the_record_of_both(source, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    assert run("classify", source, first, "--prefix", "old_", "--population", "field") == 0
    assert run("classify", first, second, "--population", "targets") == 0
    meta = astrosheep.read(second).meta
    assert (meta["OLD_AS_POP"], meta["AS_POP"]) == ("field", "targets")
