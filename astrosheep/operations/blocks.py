"""Run a function over blocks of rows, one block to a thread."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from .._runtime import thread_count

_lock = threading.Lock()
_limits: list[Any] = []


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is the process's, so overlapping calls share a stack."""
    with _lock:
        _limits.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()


def for_each_block(
    work: Callable[[slice], None], rows: int, block_rows: int, threads: int | None = None
) -> None:
    """Call ``work`` with slices that cover the rows, none of them empty."""
    blocks = [slice(start, min(start + block_rows, rows)) for start in range(0, rows, block_rows)]
    workers = min(thread_count(threads), len(blocks))
    with _one_blas_thread():
        if workers <= 1:
            for block in blocks:
                work(block)
            return
        pool = ThreadPoolExecutor(workers)
        try:
            list(pool.map(work, blocks))
        finally:
            pool.shutdown(cancel_futures=True)
