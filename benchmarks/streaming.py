"""Time ``astrosheep classify`` from file to file, and measure its peak memory.

python -m benchmarks.streaming [--rows N ...] [--formats FORMAT ...] [--peer] [--folder FOLDER]

By default CSV has a million rows, and FITS and Parquet ten million. Each run is a new process, and
the two take turns. FOLDER keeps the inputs and the peer's fit.
"""

import argparse
import compileall
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from astropy.table import Table

import astrosheep
from astrosheep.catalog import write_chunks

from .files import catalogue
from .timing import data_folder, timed

ROWS = {"csv": 10**6, "fits": 10**7, "parquet": 10**7}
PEER = """
import pickle, sys
from astropy.table import Table
with open(sys.argv[1], "rb") as fit:
    pickle.load(fit)(Table.read(sys.argv[2])).write(sys.argv[3])
"""
ON_POLARS = """
import pickle, sys, polars as pl
with open(sys.argv[1], "rb") as fit:
    script = pickle.load(fit)
if sys.argv[2].endswith("csv"):
    script.on_polars(pl.read_csv(sys.argv[2])).write_csv(sys.argv[3])
else:
    script.on_polars(pl.read_parquet(sys.argv[2])).write_parquet(sys.argv[3])
"""
# Linux counts a parent's memory in its child's peak, so a small process starts each run.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def source(folder, rows, suffix):
    path = folder / f"{rows}.{suffix}"
    if not path.exists():
        part = catalogue(min(rows, 500_000))
        write_chunks((part[: rows - start] for start in range(0, rows, len(part))), path)
    return path


def peer_fit(folder):
    path = folder / "catboost.pkl"
    if not path.exists():
        from .peers import CatBoostScript

        script = CatBoostScript(Table.read(data_folder() / "sdss_wise_train.fits"))
        path.write_bytes(pickle.dumps(script))
    return path


def compile_package():
    """Write the package's bytecode, as installing it does. The peers' libraries have theirs."""
    compileall.compile_dir(Path(astrosheep.__file__).parent, quiet=1)


def run(*arguments):
    """Run Python, and return its seconds and megabytes."""
    command = [sys.executable, "-c", LAUNCHER, *map(str, arguments)]
    megabytes, seconds = timed(lambda: float(subprocess.check_output(command)))
    return seconds, megabytes


def text(runs):
    seconds, megabytes = zip(*runs, strict=True)
    return f"{median(seconds):.2f} s, {max(megabytes):.0f} MB"


def measure_readers(classified):
    """Time the commands that take a classified file."""
    for command, *name in [("evaluate",), ("map", "map.fits"), ("report", "report.html")]:
        outputs = [classified.with_name(name[0]), "--overwrite"] if name else []
        print(f"  {command}:", text([run("-m", "astrosheep", command, classified, *outputs)]))


def measure(path, fit, readers, repeats):
    output, ours, theirs = path.with_stem("output"), [], []
    peer = ON_POLARS if path.suffix in (".csv", ".parquet") else PEER
    for _ in range(repeats):
        if fit:
            output.unlink(missing_ok=True)
            theirs.append(run("-c", peer, fit, path, output))
        output.unlink(missing_ok=True)
        ours.append(run("-m", "astrosheep", "classify", path, output))
    ratio = fit and median(t for t, _ in theirs) / median(t for t, _ in ours)
    beside = f"; peer {text(theirs)}; {ratio:.2f}x" if fit else ""
    print(f"{path.name}: astrosheep {text(ours)}{beside}", flush=True)
    if readers:
        measure_readers(output)
    output.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows",
        type=int,
        nargs="+",
    )
    parser.add_argument("--formats", nargs="+", default=list(ROWS))
    parser.add_argument("--peer", action="store_true", help="time the script too")
    parser.add_argument("--repeats", type=int, help="default: 3, or 1 from ten million rows")
    parser.add_argument("--readers", action="store_true", help="time evaluate, map and report too")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--prepare", action="store_true", help="only fill the folder")
    arguments = parser.parse_args()
    compile_package()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        fit = peer_fit(folder) if arguments.peer else None
        for suffix in arguments.formats:
            for rows in arguments.rows or [ROWS.get(suffix, 10**5)]:
                path = source(folder, rows, suffix)
                if not arguments.prepare:
                    repeats = arguments.repeats or (3 if rows < 10**7 else 1)
                    measure(path, fit, arguments.readers, repeats)


if __name__ == "__main__":
    main()
