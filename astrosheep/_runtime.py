"""What the process has to work with: optional libraries, cores and a terminal."""

import importlib.util
import os
from typing import Any


def require(extra: str, *modules: str) -> None:
    """Raise, with the install command, unless the modules of an extra can be imported."""
    missing = [module for module in modules if importlib.util.find_spec(module) is None]
    if missing:
        raise ModuleNotFoundError(
            f"This needs {', '.join(missing)}, from the extra astrosheep[{extra}]. "
            f'In the astrosheep source folder, run: pip install ".[{extra}]"'
        )


def thread_count(threads: int | None = None) -> int:
    """Return the number of threads asked for or, by default, the cores that we may use."""
    if threads is None:
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        allowed = os.environ.get("OMP_NUM_THREADS", "")  # As batch systems and Dask set it.
        return min(cores, max(int(allowed), 1)) if allowed.isdigit() else cores
    if threads < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}.")
    return threads


def progress_bar(description: str, total: int | None, unit: str, *, show: bool = True) -> Any:
    """Return a tqdm bar that is drawn only on a terminal, once the work has taken a moment."""
    from tqdm import tqdm

    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        unit_scale=total is None or total > 9999,
        disable=None if show else True,
        delay=0.5,
        leave=False,
    )
