"""One call's dealings with an archive: timeouts, retries, rate limit and provenance."""

import html
import re
import threading
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
from astropy.table import Table
from astropy.utils.exceptions import AstropyUserWarning

from .._version import __version__

TIMEOUT = 660.0  # Just over the 600 s after which SkyServer gives up by itself.
RETRY_WAITS = (1.0, 2.0, 4.0)
MINUTE = 60.0

_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_SIZE_STATUSES = {413, 414, 431}
_SIZE_WORDS = re.compile(r"too (long|large|big)|exceed|length|\d ?(k?b|bytes|characters)\b", re.I)
_RATE_WORDS = re.compile(r"queries.{0,20} minute", re.I)
_NOT_THE_REASON = re.compile(
    r"<(script|style|(?:\w+:)?(?:DESCRIPTION|TABLEDATA))\b.*?</\1>"
    r"|<INFO\b(?![^>]*name=.(?:Error|QUERY_STATUS))[^>]*?(?:/>|>.*?</INFO>)",
    re.I | re.S,
)
_recent_requests: defaultdict[str, deque[float]] = defaultdict(deque)
_rate_lock = threading.Lock()


class ServiceError(OSError):
    """An archive could not be reached, refused a query, or did not answer it in full."""


class RefusalError(ServiceError):
    """A query that the archive will not run."""


class RequestTooLargeError(RefusalError):
    """A refusal that a smaller request may avoid."""


class PassingError(ServiceError):
    """A fault that may have gone after ``wait`` seconds."""

    wait = 0.0


class TruncatedResultWarning(AstropyUserWarning):
    """A result does not, or may not, hold every row. Its ``AS_TRUNC`` metadata says so too."""


class Reply(NamedTuple):
    """The rows of one answer, and whether the service said that there are more."""

    table: Table
    overflow: bool


class Service(requests.Session):
    """The HTTP session that is lent to an astroquery or pyvo client for one call."""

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
        self.first_query = ""
        self.longest_reply = 0
        self.truncation = ""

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
            cause: BaseException = error
            while cause.__context__:  # The outer messages repeat the whole query.
                cause = cause.__context__
            lasting = isinstance(error, requests.exceptions.SSLError | requests.TooManyRedirects)
            kind = ServiceError if lasting else PassingError
            raise self.error(f"gave no whole answer: {cause}.", kind) from error
        if not response.ok:
            raise self._http_error(response)
        return response

    def ask(self, query: str, attempt: Callable[[], Reply]) -> Reply:
        """Return the reply to a query, trying again after a passing fault."""
        self.first_query = self.first_query or query
        waits = iter(RETRY_WAITS)
        while True:
            try:
                return attempt()
            except PassingError as fault:
                if (wait := next(waits, None)) is None:
                    raise ServiceError(f"{fault} Tried {len(RETRY_WAITS) + 1} times.") from fault
                time.sleep(max(wait, fault.wait))

    def error(self, what: str, kind: type[ServiceError] = ServiceError) -> ServiceError:
        """Return an error that names this service."""
        return kind(f"{self.name} at {self.host} {what}")

    def refusal(self, body: bytes, what: str = "refused the query") -> ServiceError:
        """Return the kind of error that the server's own reason calls for."""
        reason = server_reason(body)
        if _RATE_WORDS.search(reason):
            return self._passing(f"{what}: {reason}", MINUTE / len(RETRY_WAITS) + 0.1)
        kind = RequestTooLargeError if _SIZE_WORDS.search(reason) else RefusalError
        return self.error(f"{what}: {reason}", kind)

    def record(self, table: Table, release: str) -> Table:
        """Note in a result where it came from, after any earlier query, and warn if it was cut."""
        notes = {
            "AS_QSERV": self.name,
            "AS_QURL": self.address,
            "AS_QREL": release,
            "AS_QUERY": self.first_query or "none needed",
            "AS_QDATE": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
        if self.truncation:
            notes["AS_TRUNC"] = self.truncation
            message = f"The {self.name} result {self.truncation}."
            warnings.warn(message, TruncatedResultWarning, stacklevel=3)
        for key, note in notes.items():
            note = note.encode("ascii", "backslashreplace").decode()
            table.meta[key] = f"{table.meta[key]} | {note}" if key in table.meta else note
        return table

    def _http_error(self, response: requests.Response) -> ServiceError:
        status = response.status_code
        what = f"answered {status} {response.reason}"
        explained = f"{what}: {server_reason(response.content)}"
        if status == 403:
            return self.error(f"{explained} Not tried again: ask its help desk to lift any ban.")
        if status in _PASSING_STATUSES:
            wait = response.headers.get("Retry-After", "")
            return self._passing(explained, min(int(wait), MINUTE) if wait.isdecimal() else 0)
        if status in _SIZE_STATUSES:
            return self.error(explained, RequestTooLargeError)
        return self.refusal(response.content, what)

    def _passing(self, what: str, wait: float) -> PassingError:
        fault = PassingError(self.error(what))
        fault.wait = wait
        return fault

    def _keep_to_rate(self) -> None:
        """Wait until this process may send the host another request."""
        if self.requests_a_minute:
            with _rate_lock:
                sent = _recent_requests[self.host]
                if len(sent) >= self.requests_a_minute:  # The margin is for time on the way.
                    time.sleep(max(sent.popleft() + 1.05 * MINUTE - time.monotonic(), 0))
                sent.append(time.monotonic())


def server_reason(body: bytes) -> str:
    """Return the words of an error page, VOTable or text as one short, printable sentence."""
    text = body[:100_000].decode("utf-8", "replace")
    text = _NOT_THE_REASON.sub(" ", text)
    text = re.sub(r'<[^<>]*name="Error"[^<>]*value="([^"]*)"[^<>]*>', r" \1 ", text, flags=re.I)
    text = re.sub(r"<!\[CDATA\[(.*?)]]>", lambda match: html.escape(match[1]), text, flags=re.S)
    text = html.unescape(re.sub(r"<[/!?\w][^<>]*>", " ", text))
    words = "".join(char if char.isprintable() else " " for char in text).split()
    return (" ".join(words)[:600].rstrip(".") or "no reason given") + "."
