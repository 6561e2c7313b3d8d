"""What the benchmarks share: side-by-side timing and the real data's place."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from astropy.table import Table


def data_folder():
    if "ASTROSHEEP_DATA" not in os.environ:
        raise SystemExit("Set ASTROSHEEP_DATA to the folder that holds data/sdss_wise_train.fits.")
    return Path(os.environ["ASTROSHEEP_DATA"]) / "data"


def resampled(table, rows, path):
    """Rows drawn at random, as Table.read gives them from FITS."""
    table[np.random.default_rng(0).integers(len(table), size=rows)].write(path, overwrite=True)
    return Table.read(path)


def timed(call):
    """Return what a call returns, and its seconds."""
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def python(*arguments):
    """Return a call that runs Python in a new process."""
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def compare(label, ours, theirs, repeats=3):
    """Time two calls in turn, print their medians and return how many times faster ours is."""
    runs = [(timed(ours)[1], timed(theirs)[1]) for _ in range(repeats)]
    our_time, their_time = map(statistics.median, zip(*runs, strict=True))
    ratio = their_time / our_time
    print(
        f"{label}: astrosheep {our_time:.4g} s, peer {their_time:.4g} s, {ratio:.2f}x", flush=True
    )
    return ratio
