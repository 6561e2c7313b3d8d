"""Fetch a large result in pieces: pages by key, and batches of positions or identifiers."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from astropy.table import Table

from .._checks import whole_number
from .._runtime import progress_bar
from ..catalog._joining import join
from ..catalog._new_columns import ColumnSpec
from ._errors import QueryTimeoutError, RequestTooLargeError, ServiceError
from ._service import Reply, Service


def pages(
    service: Service, fetch: Callable[[Any], Reply], key: str, after: Any = None
) -> Iterator[Table]:
    """Yield every row once, in one or more pages that never split the rows of a key.

    ``fetch(after)`` asks for the rows with a key above ``after``, in the key's order.
    A service may cut a reply without saying so. A reply therefore counts as the last only
    if the service has already sent a longer one.
    """
    previous, whole = None, 0
    while True:
        reply = fetch(after)
        page = reply.table
        if np.ma.is_masked(page[key]):
            yield unpaged(service, reply)
            return
        if previous is not None and after in page[key]:  # The service ignores the condition.
            unpaged(service, reply)
            yield previous[whole:]
            return
        if not len(page) or (len(page) < service.longest_reply and not reply.overflow):
            yield page
            return
        service.longest_reply = max(service.longest_reply, len(page))
        # The last key's rows may run on into the next page, which will bring them all.
        keys = np.asarray(page[key])
        whole = int(np.sum(keys != keys[-1]))
        if not whole:
            whole = len(unpaged(service, reply))
        previous, after = page, page[key][whole - 1]
        yield page[:whole]


def shrinking(
    fetch: Callable[[Any], Iterator[Table]], key: str | None, after: Any = None
) -> Iterator[Table]:
    """Yield the pages of ``fetch(after)``, going on from the last key after each time-out.

    The service halves its page size at a time-out, and gives up after too many.
    """
    while True:
        try:
            for page in fetch(after):
                after = page[key][-1] if key and len(page) else after
                yield page
            return
        except QueryTimeoutError:
            if key is None:  # Smaller pages would only cut the result.
                raise


def unpaged(service: Service, reply: Reply, limit: int | None = None) -> Table:
    """Return the rows of a reply that cannot be paged, and raise or note if it was cut."""
    rows = len(reply.table)
    if limit and rows > limit:  # The remainder is not wanted.
        return reply.table
    if reply.overflow:
        raise service.error(
            f"reported an overflow after {rows:,} rows. Ask for a smaller region, or set a limit.",
            RequestTooLargeError,
        )
    if looks_capped(rows):
        service.truncation = f"may be truncated: {rows} rows is a usual cap"
    return reply.table


def looks_capped(rows: int) -> bool:
    """Say whether a count is of the round kind that services stop at, such as 50 or 2,000,000."""
    return rows >= 50 and bool(re.fullmatch("[1-9]0+|999+", str(rows)))


def rows_to_ask(limit: int | None, page_rows: int) -> int:
    """Return the page size, reduced if only ``limit`` rows are wanted."""
    return page_rows if limit is None else min(2 * limit + 21, page_rows)


def up_to(limit: int | None, service: Service, tables: Iterable[Table]) -> Iterator[Table]:
    """Yield pages under a progress bar until they hold ``limit`` rows, noting if more exist."""
    room = math.inf if limit is None else limit
    with progress_bar(service.name, limit, "rows") as bar:
        for table in tables:
            if len(table) > room:
                service.truncation = f"was truncated at the limit of {limit} rows"
                yield table[:room]
                return
            room -= len(table)
            bar.update(len(table))
            yield table


def empty_table(columns: Mapping[str, ColumnSpec]) -> Table:
    """Return a table of these columns with no rows."""
    nothing = np.zeros(0, bool)
    return Table([spec.column(name, nothing, nothing) for name, spec in columns.items()])


def in_batches(
    service: Service,
    items: np.ndarray,
    size: int,
    fetch: Callable[[np.ndarray], Table],
    empty: Table,
) -> Table:
    """Fetch the rows for some positions or identifiers, ``size`` of them at a time.

    A batch that is too large or times out is halved.
    """
    size, finished, start = whole_number("batch_size", size), [empty], 0
    with progress_bar(service.name, len(items), "rows") as bar:
        while len(batch := items[start : start + size]):
            try:
                finished.append(fetch(batch))
            except ServiceError as error:
                if len(batch) == 1 or not isinstance(error, RequestTooLargeError):
                    number, total = len(finished), len(finished) + (len(items) - start - 1) // size
                    raise ServiceError(f"{error} This was batch {number} of {total}.") from error
                size = math.ceil(len(batch) / 2)
            else:
                start += len(batch)
                bar.update(len(batch))
    return join(finished)
