"""Run a function over blocks of rows, one block to a thread."""

import collections
import contextlib
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from ._runtime import thread_count

_KEPT_BYTES = 24 * 2**20
_SETTING = threading.Lock()
T = TypeVar("T")
U = TypeVar("U")


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS to one thread, since blocks have a thread each.

    Some libraries have a setting for each thread, and others one for the process. One that is at
    1 already is left alone, so that no call puts back what another call had set.
    """
    with _SETTING:
        loose = [lib.filepath for lib in _blas().lib_controllers if lib.num_threads != 1]
        held = contextlib.ExitStack()
        if loose:
            held.enter_context(_blas().select(filepath=loose).limit(limits=1))
    try:
        yield
    finally:
        with _SETTING:
            held.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def keep_freed_memory() -> None:
    """Stop each block's arrays from going back to the system, which makes work far slower.

    glibc keeps freed memory in proportion to the largest array yet freed, up to 32 MiB.
    """
    np.empty(_KEPT_BYTES, np.uint8)


def block_slices(rows: int, block_rows: int) -> list[slice]:
    """Return slices that cover some rows, none of them empty."""
    return [slice(start, min(start + block_rows, rows)) for start in range(0, rows, block_rows)]


def even_block_rows(rows: int, most: int, threads: int | None = None) -> int:
    """Return a size of block that gives each thread as many, unless they would be too small."""
    workers = max(min(thread_count(threads), 3 * rows // most), 1)
    size = math.ceil(rows / (workers * max(math.ceil(rows / most / workers), 1)))
    return min(size + (16 - size) % 32, most)  # At a power of two, rows collide in the cache.


def for_each_block(
    work: Callable[[slice], None], rows: int, block_rows: int, threads: int | None = None
) -> None:
    """Call ``work`` with each of the `block_slices`."""
    blocks = block_slices(rows, block_rows)
    workers = min(thread_count(threads), len(blocks))
    keep_freed_memory()
    with single_threaded_blas():
        if workers <= 1:
            for block in blocks:
                work(block)
            return
        pool = ThreadPoolExecutor(workers)
        try:
            list(pool.map(single_threaded_blas()(work), blocks))
        finally:
            pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def prefetch(items: Iterator[T]) -> Iterator[Iterator[T]]:
    """Give the same items, with another thread making the next while one is in use."""
    with in_order(lambda _: next(items, None), itertools.count(), 1) as made:
        yield itertools.takewhile(lambda item: item is not None, made)  # type: ignore[arg-type]


@contextlib.contextmanager
def in_order(work: Callable[[T], U], items: Iterable[T], threads: int) -> Iterator[Iterator[U]]:
    """Give ``map(work, items)``, with some threads at work on the next few."""

    def results() -> Iterator[U]:
        pending = collections.deque[Future[U]]()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    pool = ThreadPoolExecutor(threads)
    try:
        yield results()
    finally:
        pool.shutdown(cancel_futures=True)
