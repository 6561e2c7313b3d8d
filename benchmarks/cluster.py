"""Classify on a Dask cluster of two worker processes, against a CatBoost script on the same one.

python -m benchmarks.cluster [--rows N] [--folder FOLDER]

Inputs and the peer's fit are kept in FOLDER and used again.
"""

import argparse
import pickle
import tempfile
from pathlib import Path

import dask.dataframe as dd
from astropy.table import Table
from distributed import LocalCluster

import astrosheep
from astrosheep import distributed

from .files import catalogue
from .streaming import peer_fit
from .timing import compare

PART_ROWS = 250_000


def parts(folder, rows, suffix):
    paths = [folder / f"part{number}.{suffix}" for number in range(rows // PART_ROWS)]
    for path in paths:
        if not path.exists():
            astrosheep.write(catalogue(PART_ROWS), path)
    return paths


def script_on_partition(frame, script):
    result = script(Table.from_pandas(frame))
    return frame.assign(**{name: result[name] for name in result.colnames[frame.shape[1] :]})


def script_on_file(source, script, folder):
    script(Table.read(source)).write(Path(folder, source.name))


def time_frames(client, paths, fit, repeats):
    frame = dd.read_parquet(paths)
    script = client.submit(pickle.loads, fit)
    meta = script_on_partition(frame.head(), pickle.loads(fit))
    compare(
        f"DataFrame, {len(paths) * PART_ROWS:,} rows",
        lambda: distributed.classify(frame)["p_qso"].sum().compute(),
        lambda: (
            frame.map_partitions(script_on_partition, script, meta=meta)["p_qso"].sum().compute()
        ),
        repeats,
    )


def time_files(client, paths, fit, repeats):
    script = client.submit(pickle.loads, fit)

    def ours():
        with tempfile.TemporaryDirectory(dir=paths[0].parent) as folder:
            distributed.classify_files(paths, folder, scheduler=client)

    def theirs():
        with tempfile.TemporaryDirectory(dir=paths[0].parent) as folder:
            client.gather(client.map(script_on_file, paths, script=script, folder=folder))

    compare(f"FITS files, {len(paths) * PART_ROWS:,} rows", ours, theirs, repeats)


def main(folder, rows, repeats):
    fit = peer_fit(folder).read_bytes()
    cases = {time_frames: parts(folder, rows, "parquet"), time_files: parts(folder, rows, "fits")}
    options = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        for run, paths in cases.items():
            print("Warming up. ", end="")
            run(client, paths[:2], fit, 1)
            run(client, paths, fit, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.folder or Path(scratch), arguments.rows, arguments.repeats)
