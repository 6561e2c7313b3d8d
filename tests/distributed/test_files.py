import os
import signal
import socket
from pathlib import Path

import pytest
from astropy.table import Table, vstack
from numpy.testing import assert_allclose, assert_array_equal

import astrosheep
from astrosheep._cli import main

pytest.importorskip("distributed")
from astrosheep.distributed import _clients as clients
from astrosheep.distributed import classify_files


@pytest.fixture
def sources(table, tmp_path):
    """Six files, of which one is empty."""
    paths = [tmp_path / f"part{number}.fits" for number in range(6)]
    for number, path in enumerate(paths):
        astrosheep.write(table[number * 120 : number * 120 + 120], path)
    return paths


def assert_whole(folder, expected):
    result = vstack([astrosheep.read(path) for path in sorted(folder.glob("part*.fits"))])
    assert_array_equal(result["id"], expected["id"])
    assert_allclose(result["p_qso"].filled(-1), expected["p_qso"].filled(-1), atol=2e-5)


def test_command_uses_the_cluster_and_skips_what_is_done(cluster, sources, table, tmp_path, capsys):
    command = ["classify", *map(str, sources), str(tmp_path / "out"), "--prior", "equal"]
    command += ["--scheduler", cluster.scheduler_address]
    assert main(command) == 0
    assert "Classified 600 rows" in capsys.readouterr().out
    assert_whole(tmp_path / "out", astrosheep.classify(table, prior="equal"))
    (tmp_path / "out/part2.fits").unlink()
    assert main(command) == 0
    assert "Files written: 1. Already done: 5." in capsys.readouterr().out


def test_a_worker_killed_as_it_finishes_a_file(client, sources, table, tmp_path):
    def sabotage(marker=str(tmp_path / "died")):
        from astrosheep._classify.batches import FileJob

        def run(job, *arguments, original=FileJob.run, **options):
            summary = original(job, *arguments, **options)
            if job.source == Path(marker).with_name("part3.fits") and not Path(marker).exists():
                Path(marker).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return summary

        FileJob.run = run

    client.run(sabotage)
    batch = classify_files(sources, tmp_path / "out", scheduler=client)
    assert (tmp_path / "died").exists()
    assert [path.name for path in batch.written] == [path.name for path in sources]
    assert "Classified 600 rows" in str(batch)
    assert_whole(tmp_path / "out", astrosheep.classify(table))


def test_a_bad_file_is_named(client, sources, tmp_path):
    astrosheep.write(Table({"x": [1.0]}), sources[4], overwrite=True)
    with pytest.raises(ValueError, match=r"part4\.fits.*optical bands were recognised"):
        classify_files(sources, tmp_path / "out", scheduler=client)
    assert not (tmp_path / "out/part4.fits").exists()


def test_no_scheduler(sources, tmp_path, monkeypatch):
    monkeypatch.setattr(clients, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ConnectionError, match="dask scheduler"):
            classify_files(sources, tmp_path / "out", scheduler=address)
    assert not (tmp_path / "out").exists()
