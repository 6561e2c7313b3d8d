"""Rows are freed when a call is done with them, without waiting for the garbage collector."""

import gc

import numpy as np
import pytest
from astropy.table import Table

import astrosheep
from astrosheep._cli import main
from astrosheep.catalog import _formats as formats

GRID = np.linspace(0, 3, 31)
CALLS = {
    "classify": lambda source: astrosheep.classify(source, overwrite=True),
    "select": lambda source: astrosheep.select(source, "QSO", purity=0.5, redshift=(1, 3)),
    "redshift_pdf": lambda source: astrosheep.redshift_pdf(source, GRID),
    "density_map": astrosheep.density_map,
    "evaluate": astrosheep.evaluate,
    "explain": lambda source: astrosheep.explain(source, 5),
}
COMMANDS = [
    "classify in.fits out.parquet --prefix new_",
    "pdf in.fits out.fits --grid 0:3:31",
    "pdf in.fits out.hdf5 --grid 0:3:31",
    "select in.fits out.fits --class QSO --purity 0.5",
    "map in.fits out.fits",
    "info in.fits",
]


@pytest.fixture(autouse=True)
def result(sdss, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(formats, "CHUNK_ROWS", 50)
    astrosheep.write(table := astrosheep.classify(sdss), "in.fits")
    return table


def tables_left_by(call):
    def count():
        return sum(type(item) is Table for item in gc.get_objects())

    call()  # The first call fills caches, and its imports leave cycles of their own.
    gc.collect()
    gc.disable()
    try:
        before = count()
        call()
        return count() - before
    finally:
        gc.enable()


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("from_file", [False, True])
def test_a_call_keeps_no_table(result, name, from_file):
    assert tables_left_by(lambda: CALLS[name]("in.fits" if from_file else result.copy())) == 0


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_keeps_no_table(command):
    def run():
        assert main([*command.split(), *["--overwrite"] * ("out." in command)]) == 0

    assert tables_left_by(run) == 0
