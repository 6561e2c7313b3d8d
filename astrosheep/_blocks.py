"""Run a function over blocks of rows, one block to a thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from ._runtime import thread_count


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def block_slices(rows: int, block_rows: int) -> list[slice]:
    """Return slices that cover some rows, none of them empty."""
    return [slice(start, min(start + block_rows, rows)) for start in range(0, rows, block_rows)]


def for_each_block(
    work: Callable[[slice], None], rows: int, block_rows: int, threads: int | None = None
) -> None:
    """Call ``work`` with each of the `block_slices`."""
    blocks = block_slices(rows, block_rows)
    workers = min(thread_count(threads), len(blocks))
    # glibc keeps freed memory in proportion to the largest array yet freed, up to 32 MiB. Without
    # this untouched one, each block's arrays go back to the system and the work takes far longer.
    np.empty(24 * 2**20, np.uint8)
    with _blas().limit(limits=1):
        if workers <= 1:
            for block in blocks:
                work(block)
            return
        pool = ThreadPoolExecutor(workers)
        try:
            list(pool.map(work, blocks))
        finally:
            pool.shutdown(cancel_futures=True)
