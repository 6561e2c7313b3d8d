"""The HTTP session of one call to an archive: time-outs, retries, rate limit and provenance."""

import contextlib
import threading
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
from astropy.table import Table

from .._keys import Key
from .._version import __version__
from ._errors import (
    GatewayTimeoutError,
    QueryTimeoutError,
    ServiceError,
    TransientError,
    TruncatedResultWarning,
    error_type,
    server_reason,
)

TIMEOUT = 660.0  # Just over the 600 s after which SkyServer gives up by itself.
PAGE_ROWS = 50_000  # The most that Gaia sends an anonymous user.
MIN_PAGE_ROWS = 10
MAX_TIMEOUTS = 8
RETRY_WAITS = (1.0, 2.0, 4.0)
MINUTE = 60.0
_CERTIFICATES = (
    " If its certificate is unknown, set REQUESTS_CA_BUNDLE to a file that has its root."
)

_recent_requests: defaultdict[str, deque[float]] = defaultdict(deque)
_rate_lock = threading.Lock()
_report_truncation: ContextVar[Callable[[str], object] | None] = ContextVar("report", default=None)


class Reply(NamedTuple):
    """The rows of one answer, and whether there may be more."""

    table: Table
    overflow: bool


class Service(requests.Session):
    """A session with one archive, at one address.

    astroquery and pyvo build the requests, and all are sent from here. astroquery's own sending
    takes addresses and caching from settings that the whole process shares.
    """

    requests_a_minute: int | None = None

    def __init__(self, name: str, url: str, timeout: float) -> None:
        super().__init__()
        parts = urlsplit(url if "://" in url else f"https://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"url must be an http:// or https:// address, not {url!r}.")
        if not timeout > 0:
            raise ValueError(f"timeout must be above 0 seconds, not {timeout}.")
        self.name, self.timeout = name, timeout
        self.url = parts._replace(path=parts.path.rstrip("/"), query="", fragment="").geturl()
        self.host = parts.netloc.rpartition("@")[2]
        self.headers["User-Agent"] = f"astrosheep/{__version__}"
        self.page_rows = PAGE_ROWS
        self.first_query = ""
        self.longest_reply = 0
        self.truncation = ""
        self._timeouts = 0

    @property
    def address(self) -> str:
        """The address without any password, for metadata."""
        return urlsplit(self.url)._replace(netloc=self.host).geturl()

    def request(self, *args: Any, **kwargs: Any) -> requests.Response:
        """Send one request and read its whole answer, or raise a `ServiceError`."""
        self._keep_to_rate()
        kwargs |= {"timeout": (min(self.timeout, 30), self.timeout), "stream": False}
        try:
            response = super().request(*args, **kwargs)
        except requests.RequestException as error:
            raise self._connection_error(error) from error
        if not response.ok:
            raise self._http_error(response)
        return response

    def ask(self, query: str, attempt: Callable[[], Reply]) -> Reply:
        """Return the reply to a query, trying again after a transient failure.

        A query that runs out of time is not repeated. The page size is halved, and
        `QueryTimeoutError` means that the caller should ask for less.
        """
        self.first_query = self.first_query or query
        waits, failure = iter(RETRY_WAITS), None
        while True:
            try:
                return attempt()
            except QueryTimeoutError as error:
                raise self._timed_out(error) from error
            except TransientError as error:
                if type(error) is failure is GatewayTimeoutError:  # Twice, so it is the query.
                    raise self._timed_out(error) from error
                if (wait := next(waits, None)) is None:
                    raise ServiceError(f"{error} Tried {len(RETRY_WAITS) + 1} times.") from error
                failure = type(error)
                time.sleep(max(wait, error.wait))

    def error(self, what: str, kind: type[ServiceError] = ServiceError) -> ServiceError:
        """Return an error that names this service."""
        return kind(f"{self.name} at {self.host} {what}")

    def refusal(
        self, body: bytes, what: str = "refused the query", status: int = 200
    ) -> ServiceError:
        """Return the error for a server's explanation of a failure."""
        reason = server_reason(body)
        return self.error(f"{what}: {reason}", error_type(status, reason))

    def record(self, table: Table, release: str) -> Table:
        """Note in a result where it came from, after any earlier query, and warn if it was cut."""
        notes = {
            Key.SERVICE: self.name,
            Key.SERVICE_URL: self.address,
            Key.RELEASE: release,
            Key.QUERY: self.first_query or "none needed",
            Key.QUERY_DATE: datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
        if self.truncation:
            notes[Key.TRUNCATED] = self.truncation
            message = f"The {self.name} result {self.truncation}."
            if report := _report_truncation.get():
                report(message)
            else:
                warnings.warn(message, TruncatedResultWarning, stacklevel=3)
        for key, note in notes.items():
            note = note.encode("ascii", "backslashreplace").decode()
            table.meta[key] = f"{table.meta[key]} | {note}" if key in table.meta else note
        return table

    def _timed_out(self, error: ServiceError) -> ServiceError:
        self._timeouts += 1
        if self._timeouts > MAX_TIMEOUTS:
            return ServiceError(f"{error} The request was made smaller {MAX_TIMEOUTS} times.")
        self.page_rows = max(self.page_rows // 2, MIN_PAGE_ROWS)
        return QueryTimeoutError(str(error))

    def _connection_error(self, error: requests.RequestException) -> ServiceError:
        cause: BaseException = error
        while cause.__context__:  # The outer messages repeat the whole query.
            cause = cause.__context__
            if isinstance(cause, TimeoutError) and not isinstance(error, requests.ConnectTimeout):
                return self.error(f"timed out after {self.timeout:g} s.", QueryTimeoutError)
        lasting = isinstance(error, requests.exceptions.SSLError | requests.TooManyRedirects)
        advice = _CERTIFICATES * isinstance(error, requests.exceptions.SSLError)
        kind = ServiceError if lasting else TransientError
        return self.error(f"gave an incomplete answer: {cause}.{advice}", kind)

    def _http_error(self, response: requests.Response) -> ServiceError:
        status = response.status_code
        error = self.refusal(response.content, f"answered {status} {response.reason}", status)
        if status == 403:
            return ServiceError(f"{error} Not tried again: ask its help desk to lift any ban.")
        wait = response.headers.get("Retry-After", "")
        if isinstance(error, TransientError) and wait.isdecimal():
            error.wait = min(int(wait), MINUTE)
        return error

    def _keep_to_rate(self) -> None:
        """Wait until this process may send the host another request."""
        if self.requests_a_minute:
            with _rate_lock:
                sent = _recent_requests[self.host]
                if len(sent) >= self.requests_a_minute:  # The margin is for time on the way.
                    time.sleep(max(sent.popleft() + 1.05 * MINUTE - time.monotonic(), 0))
                sent.append(time.monotonic())


@contextlib.contextmanager
def reporting_truncation(report: Callable[[str], object]) -> Iterator[None]:
    """Send this thread's notices of truncated results to a function, in place of a warning."""
    token = _report_truncation.set(report)
    try:
        yield
    finally:
        _report_truncation.reset(token)
