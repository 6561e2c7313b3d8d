"""How a method's training grows with the table. The rows are simulated.

python -m benchmarks.training METHOD ROWS [ROWS ...] [--survey NAME] [--device DEVICE]

Each size runs in a new process, whose peak memory includes the table.
"""

import argparse
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import astrosheep

from .timing import timed

CLASSIFIED_ROWS = 200_000


def cost(method, rows, survey, device):
    table = astrosheep.simulate(rows, survey=survey)
    model, training = timed(lambda: astrosheep.train(table, method, device=device))
    with tempfile.TemporaryDirectory() as folder:
        model.write(path := Path(folder, "model.sheep"))
        size = path.stat().st_size / 1e6
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    fresh = astrosheep.simulate(CLASSIFIED_ROWS, survey=survey, seed=1)
    astrosheep.classify(fresh[:100], model)
    result, seconds = timed(lambda: astrosheep.classify(fresh, model, device=device))
    scores = astrosheep.evaluate(result).iterrows("metric", "subset", "value")
    shown = [f"{m} {v:.4f}" for m, s, v in scores if s == "all" and m in ("log_loss", "nmad")]
    return (
        f"train {training:.0f} s, peak {peak:.2f} GB, file {size:.2f} MB, "
        f"classify {CLASSIFIED_ROWS / seconds:,.0f} rows/s, {', '.join(shown)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["joint", "sheep", "vexas"])
    parser.add_argument("rows", type=int, nargs="+")
    parser.add_argument("--survey", default="sdss")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    for rows in arguments.rows:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            run = fresh.submit(cost, arguments.method, rows, arguments.survey, arguments.device)
            print(f"{arguments.method}, {rows:,} simulated rows: {run.result()}", flush=True)


if __name__ == "__main__":
    main()
